//! Every SIMD level, interpreted and compiled, gives the same registers as per-lane execution.

use std::collections::HashSet;

use fastrand::Rng;
use wavetank_isa::instruction::{Instruction, Operand, Role};
use wavetank_isa::table::{Effect, Element, Flags, Op};

use super::generator::{
    add_random_modifiers, generate_instructions, generate_with_vgpr_count, iter_compute_ops,
    iter_dialects,
};
use super::machine::{Machine, has_jit, lower};
use crate::fault::Fault;
use crate::host::SimdLevel;
use crate::state::{SgprIndex, VectorRegister, Wave, join_dwords};

/// Sets all bits of each NaN in a matrix result, because its payload depends on the host's
/// compiler.
fn unify_nans(instruction: &Instruction, registers: &mut [VectorRegister]) {
    let Some(matrix) = instruction.op.spec().get_matrix() else { return };
    let first = match instruction.get_operand(Role::Dst) {
        Some(Operand::Vgpr(index)) => usize::from(index),
        Some(Operand::Agpr(index)) => usize::from(index) + registers.len() / 2,
        _ => return,
    };
    let vgprs = &mut registers[first..][..instruction.count_dwords(Role::Dst) as usize];
    let (fields, infinity): (&[u32], u32) = match matrix.accumulator {
        Element::F16 => (&[0xffff, !0xffff], 0x7c00_7c00),
        Element::Bf16 => (&[0xffff, !0xffff], 0x7f80_7f80),
        Element::F32 => (&[!0], 0x7f80_0000),
        Element::F64 => {
            for [low, high] in vgprs.as_chunks_mut().0 {
                for (low, high) in low.0.iter_mut().zip(&mut high.0) {
                    if f64::from_bits(join_dwords(*low, *high)).is_nan() {
                        (*low, *high) = (!0, !0);
                    }
                }
            }
            return;
        }
        _ => return,
    };
    for bits in bytemuck::cast_slice_mut::<VectorRegister, u32>(vgprs) {
        for field in fields {
            let magnitude_mask = field >> 1 & field;
            *bits |= if *bits & magnitude_mask > infinity & magnitude_mask { *field } else { 0 };
        }
    }
}

fn capture_state(code: &[Instruction], mut wave: Wave) -> Vec<u32> {
    let registers = wave.vgprs.registers_mut();
    code.iter().for_each(|instruction| unify_nans(instruction, registers));
    [bytemuck::cast_slice(registers), &wave.sgprs.0[..usize::from(SgprIndex::STATE_END.0)]].concat()
}

/// Returns the levels at which `code` gives other registers than per-lane execution does.
fn find_mismatching_levels(
    machine: &Machine,
    code: &[Instruction],
    compiled_count: &mut usize,
) -> Vec<String> {
    let levels = SimdLevel::available();
    assert!(levels.len() > 1, "the host has no SIMD level to compare with {}", levels[0].name());
    let capture = |result: Result<Wave, Fault>| result.map(|wave| capture_state(code, wave));
    let (expected, mut mismatches) = (capture(machine.interpret(code, levels[0])), Vec::new());
    for &level in &levels[1..] {
        if capture(machine.interpret(code, level)) != expected {
            mismatches.push(level.name().to_owned());
        }
        if capture(machine.run_compiled(code, level, compiled_count)) != expected {
            mismatches.push(format!("{}, compiled", level.name()));
        }
    }
    mismatches
}

#[test]
fn each_opcode_matches_per_lane_execution_at_every_level() {
    let mut random = Rng::with_seed(2);
    let (mut machine, mut seen) = (Machine::new(&mut random), HashSet::new());
    let (mut mismatches, mut compiled_count) = (Vec::new(), 0);
    for dialect in iter_dialects() {
        for op in iter_compute_ops(dialect.set) {
            let is_alu = matches!(
                op.spec().effect,
                Effect::Scalar | Effect::Vector | Effect::Compare { .. } | Effect::Matrix(_)
            );
            if !is_alu || !seen.insert((op, dialect.generation(), dialect.wave)) {
                continue;
            }
            let plain =
                generate_instructions(op, dialect, &mut random).take(100_000).flatten().next();
            let plain = plain.unwrap_or_else(|| panic!("{op:?} cannot be built"));
            let variants = [add_random_modifiers(plain.clone(), &mut random), plain];
            for instruction in variants {
                // Indexing would move the result away from the registers that `unify_nans` examines.
                machine.randomize_sgprs_without_indexing(&mut random);
                let levels = find_mismatching_levels(
                    &machine,
                    std::slice::from_ref(&instruction),
                    &mut compiled_count,
                );
                mismatches.extend(levels.iter().map(|level| format!("`{instruction}` at {level}")));
            }
        }
    }
    assert!(mismatches.is_empty(), "{mismatches:#?}");
    assert!(seen.len() > 3000, "only {} operations were compared", seen.len());
    assert!(compiled_count > 2000 || !has_jit(), "only {compiled_count} functions were compiled");
}

fn is_arithmetic(op: Op) -> bool {
    matches!(op.spec().effect, Effect::Scalar | Effect::Vector | Effect::Compare { .. })
        && !op.spec().flags.contains(Flags::WRITES_MODE)
}

/// Long blocks run out of host registers, and short ones read what they have just written.
#[test]
fn compiled_blocks_match_per_lane_execution() {
    let mut random = Rng::with_seed(8);
    let (mut machine, mut compiled_count) = (Machine::new(&mut random), 0);
    for dialect in iter_dialects() {
        let ops: Vec<_> = iter_compute_ops(dialect.set).filter(|&op| is_arithmetic(op)).collect();
        for _ in 0..8 {
            for (length, vgpr_count) in [(4, 2), (8, 2), (16, 4), (32, 4), (200, 60)] {
                machine.randomize_sgprs_without_indexing(&mut random);
                // Few opcodes per block, so that some blocks are compiled entirely.
                let block_ops: Vec<_> = (0..8).map(|_| ops[random.usize(..ops.len())]).collect();
                let generate = |_| {
                    let op = block_ops[random.usize(..block_ops.len())];
                    let can_lower = |instruction: &_| {
                        lower(instruction, SimdLevel::default(), &machine.sgprs).is_ok()
                    };
                    generate_with_vgpr_count(vgpr_count, op, dialect, &mut random)
                        .take(500)
                        .flatten()
                        .find(can_lower)
                };
                let code: Vec<_> = (0..length).filter_map(generate).collect();
                let listing: Vec<_> = code.iter().map(ToString::to_string).collect();
                assert_eq!(
                    find_mismatching_levels(&machine, &code, &mut compiled_count),
                    [""; 0],
                    "{dialect:?} {listing:#?}"
                );
            }
        }
    }
    assert!(compiled_count > 1000 || !has_jit(), "only {compiled_count} functions were compiled");
}
