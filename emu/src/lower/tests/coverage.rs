//! Generates docs/coverage.md from the opcodes that decode and lower.

use std::collections::BTreeMap;
use std::{env, fs};

use fastrand::Rng;
use wavetank_isa::codec::decode;
use wavetank_isa::set::{Dialect, InstructionSet, WaveSize};
use wavetank_isa::table::Op;

use super::generator::{generate_instructions, iter_compute_ops};
use super::machine::lower;
use crate::fault::Fault;
use crate::host::SimdLevel;
use crate::state::{ModeRegister, ScalarRegisterFile, SgprIndex};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/coverage.md");

const INTRODUCTION: &str = "# Coverage

A test writes this page by building, decoding and lowering every opcode. To refresh it:

    WAVETANK_REFRESH=1 cargo test -p wavetank-emu --lib coverage

Compute opcodes are all those that LLVM 22 knows ([another test](instruction-table.md) checks that),
less the image, export and interpolation instructions. Each row stands for the chips that share its
instruction set. [Semantics](semantics.md) lists the modifiers and operands that are refused.

| Generation | Instruction set | Compute opcodes | Decode | Execute |
|---|---|---:|---:|---:|
";

const UNSUPPORTED_SECTION: &str = "
## Refused

A wave that reaches one of these ends the run with exit 3 and the instruction's name.

| Instruction sets | Instructions |
|---|---|
";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Support {
    None,
    Decodes,
    Executes,
}

fn measure_support(op: Op, set: InstructionSet) -> Support {
    let (dialect, mut random) = (Dialect { set, wave: WaveSize::Wave64 }, Rng::with_seed(1));
    let mut best = Support::None;
    for built in generate_instructions(op, dialect, &mut random).take(100_000).flatten().take(64) {
        let mut bytes = Vec::new();
        built.encode(&mut bytes).expect("a built instruction encodes");
        let Ok(decoded) = decode(dialect, &bytes) else { continue };
        best = Support::Decodes;
        match lower(&decoded, SimdLevel::default(), &ScalarRegisterFile::default()) {
            Ok(_) | Err(Fault::Trap(_)) => return Support::Executes,
            // These instructions are defined to fault.
            Err(Fault::Illegal(_)) if matches!(op, Op::v_illegal | Op::s_code_end) => {
                return Support::Executes;
            }
            Err(_) => {}
        }
    }
    best
}

fn format_name(value: impl std::fmt::Debug) -> String {
    format!("{value:?}").to_lowercase()
}

#[test]
fn pk32_conversion_is_unsupported_with_gpr_indexing() {
    let dialect = Dialect { set: InstructionSet::Gfx950, wave: WaveSize::Wave64 };
    let mut random = Rng::with_seed(1);
    let built = generate_instructions(Op::v_cvt_scalef32_sr_pk32_fp6_f32, dialect, &mut random)
        .flatten()
        .next();
    let mut sgprs = ScalarRegisterFile::default();
    (sgprs[SgprIndex::MODE], sgprs[SgprIndex::M0]) = (1 << ModeRegister::GPR_INDEXING, 0xf000);
    let lowered = lower(&built.unwrap(), SimdLevel::default(), &sgprs);
    assert!(matches!(lowered, Err(Fault::Unsupported(message)) if message.contains("indexed")));
}

#[test]
fn coverage_page_is_current_and_95_percent_of_opcodes_execute() {
    let (mut page, mut unsupported) = (String::from(INTRODUCTION), BTreeMap::<_, Vec<_>>::new());
    for set in InstructionSet::ALL {
        let ops: Vec<_> = iter_compute_ops(set).map(|op| (op, measure_support(op, set))).collect();
        let [decode, execute] = [Support::Decodes, Support::Executes].map(|min_support| {
            100.0 * ops.iter().filter(|(_, level)| *level >= min_support).count() as f64
                / ops.len() as f64
        });
        assert!(execute >= 95.0, "only {execute:.1}% of {set:?} executes");
        let names = [format_name(set.generation()), format_name(set)].join(" | ");
        page += &format!("| {names} | {} | {decode:.1}% | {execute:.1}% |\n", ops.len());
        for (op, _) in ops.into_iter().filter(|(_, level)| *level < Support::Executes) {
            unsupported.entry(op.name(set)).or_default().push(set);
        }
    }
    let mut by_sets = BTreeMap::<_, Vec<_>>::new();
    for (instruction, sets) in unsupported {
        by_sets.entry(sets).or_default().push(format!("`{instruction}`"));
    }
    page += UNSUPPORTED_SECTION;
    for (sets, instructions) in by_sets {
        let sets: Vec<_> = sets.into_iter().map(format_name).collect();
        page += &format!("| {} | {} |\n", sets.join(", "), instructions.join(", "));
    }

    if env::var_os("WAVETANK_REFRESH").is_some() {
        fs::write(PAGE, &page).expect("docs/coverage.md is writable");
    }
    let committed = fs::read_to_string(PAGE).expect("docs/coverage.md is readable");
    assert!(committed.lines().eq(page.lines()), "docs/coverage.md is stale; it should be:\n{page}");
}
