//! Generates random instructions from the instruction table.

use fastrand::Rng;
use wavetank_isa::feature::Feature;
use wavetank_isa::instruction::{
    Dpp, DppPattern, InlineFloat, Instruction, Modifiers, Operand, OutputScale, Sdwa,
    SdwaDstUnused, SdwaSelect, Special,
};
use wavetank_isa::set::{Dialect, InstructionSet, WaveSize};
use wavetank_isa::table::{Effect, Op, OperandConstraint};

use super::machine::generate_value;

pub fn iter_dialects() -> impl Iterator<Item = Dialect> {
    InstructionSet::ALL.into_iter().flat_map(|set| {
        let sizes = [WaveSize::Wave64, WaveSize::Wave32];
        let count = if set.has_feature(Feature::WavefrontSize32) { 2 } else { 1 };
        sizes.into_iter().take(count).map(move |wave| Dialect { set, wave })
    })
}

pub fn iter_compute_ops(set: InstructionSet) -> impl Iterator<Item = Op> {
    let ops = Op::ALL.iter().copied();
    ops.filter(move |op| op.exists_in(set) && op.spec().effect != Effect::Graphics)
}

fn choose<T: Copy, const N: usize>(random: &mut Rng, choices: [T; N]) -> T {
    choices[random.usize(..N)]
}

fn generate_operand(random: &mut Rng, vgpr_count: u16) -> Option<Operand> {
    let register = 4 * random.u8(..4);
    match random.u8(..14) {
        0..4 => Some(Operand::Vgpr(4 * random.u16(..vgpr_count))),
        4..7 => Some(Operand::Sgpr(register)),
        7 => Some(Operand::Agpr(register.into())),
        8 => Some(Operand::Literal(generate_value(random))),
        9 => Some(Operand::Integer(-1)),
        10 => Some(Operand::Float(InlineFloat::Half)),
        11 => Some(Operand::Special(Special::VccLo)),
        12 if random.u8(..4) == 0 => Some(Operand::Special(Special::ExecLo)),
        _ => None,
    }
}

/// An endless sequence of `op` without modifiers. An item is `None` if its operands are not
/// encodable.
pub fn generate_instructions(
    op: Op,
    dialect: Dialect,
    random: &mut Rng,
) -> impl Iterator<Item = Option<Instruction>> {
    // Few enough registers that operands often overlap.
    generate_with_vgpr_count(4, op, dialect, random)
}

pub fn generate_with_vgpr_count(
    vgpr_count: u16,
    op: Op,
    dialect: Dialect,
    random: &mut Rng,
) -> impl Iterator<Item = Option<Instruction>> {
    std::iter::repeat_with(move || {
        let mut builder = Instruction::builder(op, dialect);
        for spec in op.spec().operands {
            let operand = match spec.constraint {
                OperandConstraint::SameAs(_) => None,
                OperandConstraint::Literal => Some(Operand::Literal(generate_value(random))),
                _ => generate_operand(random, vgpr_count),
            };
            if let Some(operand) = operand {
                builder = builder.with(spec.role, operand);
            }
        }
        if op.spec().immediate.is_some() {
            builder = builder.immediate(choose(random, [0, 1, 3, 0x83]));
        }
        let paired = || {
            let mov = Instruction::builder(Op::v_mov_b32, dialect).dst(Operand::Vgpr(1));
            builder.clone().paired_with(mov.sources([Operand::Vgpr(0)])).build().ok()
        };
        (random.u8(..4) == 0).then(paired).flatten().or_else(|| builder.clone().build().ok())
    })
}

/// Applies a few random modifiers, and keeps those that are encodable.
pub fn add_random_modifiers(mut instruction: Instruction, random: &mut Rng) -> Instruction {
    for _ in 0..12 {
        let builder =
            instruction.to_builder().modify(|modifiers| mutate_modifiers(modifiers, random));
        instruction = builder.build().unwrap_or(instruction);
    }
    instruction
}

fn mutate_modifiers(modifiers: &mut Modifiers, random: &mut Rng) {
    use {DppPattern::*, OutputScale::*, SdwaSelect::*};
    let mut part = || choose(random, [Byte0, Byte1, Byte2, Byte3, Word0, Word1, Dword]);
    let (dst, src) = (part(), [part(), part()]);
    match random.u8(..12) {
        0 => modifiers.neg ^= 1 << random.u8(..3),
        1 => modifiers.abs ^= 1 << random.u8(..3),
        2 => modifiers.neg_hi ^= 1 << random.u8(..3),
        3 => modifiers.op_sel ^= 1 << random.u8(..4),
        4 => modifiers.op_sel_hi ^= 1 << random.u8(..3),
        5 => modifiers.clamp = true,
        6 => modifiers.omod = choose(random, [Two, Four, Half]),
        7 => modifiers.truth_table = random.u8(..),
        8 => [modifiers.cbsz, modifiers.abid, modifiers.blgp] = [(); 3].map(|()| random.u8(..5)),
        9 => {
            let unused = choose(
                random,
                [SdwaDstUnused::Pad, SdwaDstUnused::SignExtend, SdwaDstUnused::Preserve],
            );
            modifiers.sdwa = Some(Sdwa { dst, unused, src, sign_extend: [random.bool(), false] });
        }
        _ => {
            let pattern =
                choose(random, [QuadPerm(0x1b), RowShiftRight(3), RowShare(5), Eight(0o1357)]);
            modifiers.dpp = Some(Dpp { bound_ctrl: random.bool(), ..Dpp::new(pattern) });
        }
    }
}
