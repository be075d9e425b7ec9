//! Opcodes, text and bytes, compared with LLVM's for every instruction set.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use wavetank_isa::codec::decode;
use wavetank_isa::set::{Dialect, InstructionSet};
use wavetank_isa::table::{Effect, Encoding, Op};

use crate::formats::{self, Format};
use crate::llvm_mc::LlvmMc;
use crate::{encode_to_bytes, get_default_dialect, iter_dialects};

const SDWA: u128 = 0xf9;
const LITERAL: u128 = 0xff;

/// An opcode that LLVM knows, with the words that hold it.
struct ProbedOpcode {
    name: String,
    words: Vec<u128>,
}

fn probe_opcodes(llvm: LlvmMc, formats: &[Format]) -> BTreeMap<(Encoding, u16), ProbedOpcode> {
    let mut probes = Vec::new();
    for format in formats {
        for opcode in format.opcodes.clone() {
            probes.extend(format.iter_probes(opcode).map(|word| (format.encoding, opcode, word)));
        }
    }
    let inputs: Vec<_> = probes.iter().map(|&(.., word)| pad_word(word)).collect();
    let mut probed = BTreeMap::new();
    for ((encoding, opcode, word), text) in probes.into_iter().zip(llvm.disassemble(&inputs)) {
        if let Some(name) = text.and_then(|text| parse_mnemonic(encoding, &text)) {
            probed
                .entry((encoding, opcode))
                .or_insert(ProbedOpcode { name, words: vec![] })
                .words
                .push(word);
        }
    }
    probed
}

/// LLVM crashes if the word after the instruction is truncated.
fn pad_word(word: u128) -> Vec<u8> {
    [&word.to_le_bytes()[..], &[0; 8]].concat()
}

fn parse_mnemonic(encoding: Encoding, text: &str) -> Option<String> {
    let name = text.rsplit(":: ").next()?.split(' ').next()?.replace("v_dual_", "v_");
    let name = name.trim_end_matches("_e32").trim_end_matches("_e64");
    let is_only_the_prefix = encoding == Encoding::Vop3pScaled && name == "v_mfma_ld_scale_b32";
    (!is_only_the_prefix).then(|| name.to_string())
}

#[test]
#[ignore = "needs LLVM 22"]
fn table_opcodes_match_llvm() {
    let mut changes = Vec::new();
    for set in InstructionSet::ALL {
        let llvm = match set {
            // Without this, LLVM hides `v_swap_b16`.
            InstructionSet::Gfx1200 => {
                LlvmMc::new(get_default_dialect(set)).with_feature("real-true16")
            }
            _ => LlvmMc::new(get_default_dialect(set)),
        };
        let expected = probe_opcodes(llvm, &formats::list_formats(set.generation()));
        let actual: BTreeMap<_, _> = (Op::ALL.iter())
            .flat_map(|op| op.iter_opcodes(set).map(move |opcode| (opcode, op.name(set))))
            .collect();
        for key in expected.keys().chain(actual.keys()).collect::<BTreeSet<_>>() {
            let entry = format!("{:?} {set:?}={:#04x}", key.0, key.1);
            let entry = entry.replace("Scaled", "_scaled").to_lowercase();
            match (expected.get(key), actual.get(key)) {
                (Some(ProbedOpcode { name, .. }), None) => {
                    changes.push(format!("add to {name}: {entry}"))
                }
                (None, Some(name)) => changes.push(format!("remove from {name}: {entry}")),
                (Some(ProbedOpcode { name, .. }), Some(actual)) if name != actual => {
                    changes.push(format!("rename {actual} to {name}: {entry}"));
                }
                _ => {}
            }
        }
    }
    assert!(changes.is_empty(), "the table needs these changes:\n{}", changes.join("\n"));
}

/// A known word with other operands and modifiers, which may or may not be valid.
fn mutate_word(format: &Format, word: u128, random: &mut TestRng) -> u128 {
    let mut noise = || u128::from(random.next_u64()) << 64 | u128::from(random.next_u64());
    // Sparse bit flips preserve more of the fields that must be zero.
    let mask_count = noise() % 4;
    let flips = (0..mask_count).fold(noise(), |flips, _| flips & noise());
    let word = word ^ flips & format.get_free_bits();

    let (src0_shift, width) = match format.encoding {
        Encoding::Vop3 | Encoding::Vop3p => (32, 9),
        Encoding::Vop1 | Encoding::Vop2 | Encoding::Vopc | Encoding::Vopd => (0, 9),
        Encoding::Sop1 | Encoding::Sop2 | Encoding::Sopc => (0, 8),
        _ => return word,
    };
    // SDWA, DPP16, DPP8, literals and inline floats are too rare in random words.
    match [SDWA, 0xfa, 0xe9, LITERAL, 0xf2, 0xf8].get(noise() as usize % 10) {
        Some(code) => word & !(((1 << width) - 1) << src0_shift) | code << src0_shift,
        None => word,
    }
}

/// Filters the LLVM crashes that are too frequent to bisect: on SDWA's reserved selectors, and on a
/// literal in the VOP3 of gfx8 and GFX9. LLVM also decodes the dwords after an instruction.
fn crashes_llvm(word: u128) -> bool {
    [0, 32, 64, 96].into_iter().map(|shift| word >> shift).any(|word| {
        let is_reserved =
            word >> 43 & 3 == 3 || [40, 48, 56].iter().any(|shift| word >> shift & 7 == 7);
        let has_literal = [32, 41, 50].iter().any(|shift| word >> shift & 0x1ff == LITERAL);
        word & 0x8000_01ff == SDWA && is_reserved
            || word & 0xfc00_0000 == 0xd000_0000 && has_literal
    })
}

/// Excludes text that LLVM prints but no supported chip executes: operands that LLVM annotates, two
/// gfx1250 modifiers, and read-only destinations.
fn is_valid(text: &str) -> bool {
    let mut words = text.split(' ');
    let writes_read_only =
        text.starts_with("v_") && words.nth(1).is_some_and(|dst| dst.starts_with("src_"));
    !writes_read_only
        && !text.contains("/*")
        && !words.any(|word| matches!(word, "nv" | "scale_offset"))
}

/// Valid instructions as LLVM encodes them: those that survive its disassembler and assembler.
fn generate_instructions(dialect: Dialect, variation_count: usize) -> Vec<Vec<u8>> {
    let formats = formats::list_formats(dialect.generation());
    let mut random = TestRng::deterministic_rng(RngAlgorithm::XorShift);
    let mut inputs = Vec::new();
    for ((encoding, _), probed) in probe_opcodes(LlvmMc::new(dialect), &formats) {
        let format = formats.iter().find(|format| format.encoding == encoding).unwrap();
        let seeds = probed.words.iter().rev().cycle().take(variation_count);
        let varied = seeds.map(|&word| mutate_word(format, word, &mut random));
        let varied = varied.filter(|&word| !crashes_llvm(word));
        inputs.extend(varied.chain(probed.words.iter().copied()).map(pad_word));
    }
    let texts = LlvmMc::new(dialect).disassemble(&inputs).into_iter().flatten();
    let source: String = texts.filter(|text| is_valid(text)).map(|text| text + "\n").collect();
    LlvmMc::new(dialect).assemble(&source)
}

fn compare_with_llvm(dialect: Dialect, bytes: &[u8], text: &str) -> Result<(), Box<dyn Error>> {
    let decoded = decode(dialect, bytes)?;
    let is_graphics = decoded.op.spec().effect == Effect::Graphics;
    let expected =
        if is_graphics { parse_mnemonic(decoded.encoding, text).unwrap() } else { text.into() };
    if decoded.to_string() != expected {
        return Err(format!("prints as\n    {decoded}").into());
    }
    let mut forms = vec![("encodes", decoded.clone())];
    if !is_graphics {
        // The builder starts from the operands and modifiers, with none of the original bits.
        forms.push(("is built", decoded.to_builder().encoding(decoded.encoding).build()?));
    }
    for (form_name, instruction) in forms {
        let actual = encode_to_bytes(&instruction)?;
        if actual != bytes {
            return Err(format!("{form_name} as\n    {actual:02x?}").into());
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs LLVM 22"]
fn text_and_bytes_match_llvm() {
    let variation_count =
        std::env::var("WAVETANK_VARIATIONS").map_or(10, |count| count.parse().unwrap());
    let mut differences = BTreeMap::new();
    let mut covered_ops = BTreeSet::new();
    for dialect in iter_dialects() {
        let inputs = generate_instructions(dialect, variation_count);
        covered_ops.extend(inputs.iter().filter_map(|bytes| Some(decode(dialect, bytes).ok()?.op)));
        for (bytes, text) in inputs.iter().zip(LlvmMc::new(dialect).disassemble(&inputs)) {
            let text = text.expect("LLVM should read what it wrote");
            if let Err(error) = compare_with_llvm(dialect, bytes, &text) {
                let name = text.split(' ').next().unwrap().to_string();
                differences
                    .insert(name, format!("{dialect:?} {bytes:02x?}\n    {text}\n  {error}"));
            }
        }
    }
    let report: Vec<_> = differences.into_values().collect();
    assert!(report.is_empty(), "one difference for each mnemonic:\n{}", report.join("\n"));

    let is_compute = |op: &&Op| op.spec().effect != Effect::Graphics;
    let uncovered_ops: Vec<_> =
        Op::ALL.iter().filter(is_compute).filter(|op| !covered_ops.contains(op)).collect();
    assert!(uncovered_ops.is_empty(), "no valid instruction was generated for {uncovered_ops:?}");
}
