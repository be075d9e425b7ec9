//! Compare-and-swap loops, and the native float atomics that can replace them.

use std::ops::Range;

use super::ControlFlowGraph;
use crate::{
    instruction::{InlineFloat, Instruction, Operand, Role},
    set::InstructionSet,
    table::{Access, Arithmetic, AtomicOp, Effect, Op, Space, Type},
};

/// A compare-and-swap whose result decides whether it runs again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CasLoop {
    /// The address of the compare-and-swap.
    pub address: u64,
    pub instruction: &'static str,
    /// From the loop's lowest address to the end of its highest instruction.
    pub extent: Range<u64>,
    pub space: Space,
    /// The width of the swapped value.
    pub width_bits: u32,
    /// The loop's update, if it is a single recognizable operation.
    pub update: Option<Update>,
}

/// An atomic on floats that the hardware does in one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FloatAtomic {
    pub address: u64,
    pub instruction: &'static str,
    pub space: Space,
    pub update: Update,
}

/// The operation that an atomic or a compare-and-swap loop applies to the value in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Update {
    pub arithmetic: Arithmetic,
    /// Every integer narrower than the word that is swapped is given as [`Type::U16`].
    pub ty: Type,
}

impl Update {
    pub fn is_float(self) -> bool {
        self.ty.is_float()
    }
}

/// The space and update of an atomic instruction other than a swap.
fn get_native_update(op: Op) -> Option<(Space, Update)> {
    let Effect::Memory { space, access: Access::Atomic { op, ty, .. } } = op.spec().effect else {
        return None;
    };
    let arithmetic = match op {
        AtomicOp::Add => Arithmetic::Add,
        AtomicOp::Sub => Arithmetic::Subtract,
        AtomicOp::Min => Arithmetic::Min,
        AtomicOp::Max => Arithmetic::Max,
        AtomicOp::And => Arithmetic::And,
        AtomicOp::Or => Arithmetic::Or,
        AtomicOp::Xor => Arithmetic::Xor,
        _ => return None,
    };
    Some((space, Update { arithmetic, ty }))
}

/// The instruction of `set` that does `update` in `space` without a loop.
pub fn find_native_atomic(set: InstructionSet, space: Space, update: Update) -> Option<Op> {
    Op::ALL
        .iter()
        .copied()
        .find(|&op| get_native_update(op) == Some((space, update)) && op.exists_in(set))
}

/// The native atomics on floats, by address.
pub fn find_float_atomics(graph: &ControlFlowGraph) -> Vec<FloatAtomic> {
    let atomics = graph.instructions.iter().filter_map(|(address, instruction)| {
        let (space, update) =
            get_native_update(instruction.op).filter(|(_, update)| update.is_float())?;
        Some(FloatAtomic { address: *address, instruction: instruction.name(), space, update })
    });
    atomics.collect()
}

/// Recognizes the operation that `chain` applies to a value of `dword_count` dwords.
pub(super) fn recognize_update(mut chain: Vec<&Instruction>, dword_count: u32) -> Option<Update> {
    use Op::*;
    chain.retain(|instruction| !only_quiets_nans(instruction));
    let word_type = if dword_count == 2 { Type::U64 } else { Type::U32 };
    let get_update = |instruction: &Instruction, integer| {
        let computed = Update {
            arithmetic: get_arithmetic(instruction)?,
            ty: instruction.get_operand_type(Role::Dst)?,
        };
        Some(if computed.is_float() { computed } else { Update { ty: integer, ..computed } })
    };
    match chain[..] {
        [single] => get_update(single, word_type),
        [first, second] if (first.op, second.op) == (v_and_b32, v_not_b32) => {
            Some(Update { arithmetic: Arithmetic::Nand, ty: word_type })
        }
        // A narrow value is extracted from the word, updated and merged back.
        [.., merge]
            if matches!(
                merge.op,
                v_or_b32 | v_and_or_b32 | v_lshl_or_b32 | v_bfi_b32 | v_perm_b32
            ) =>
        {
            let moves_bits = |op| {
                matches!(
                    op,
                    v_and_b32 | v_lshrrev_b32 | v_lshlrev_b32 | v_bfe_u32 | v_bfe_i32 | v_mov_b16
                ) || op == merge.op
            };
            chain.retain(|instruction| !moves_bits(instruction.op));
            let [single] = chain[..] else { return None };
            get_update(single, Type::U16)
        }
        _ => None,
    }
}

/// Compilers put `max(x, x)` or `1.0 * x` before a float minimum or maximum.
fn only_quiets_nans(instruction: &Instruction) -> bool {
    match get_arithmetic(instruction) {
        Some(Arithmetic::Max) => {
            instruction.get_operand(Role::Src0) == instruction.get_operand(Role::Src1)
        }
        Some(Arithmetic::Multiply) => {
            instruction.get_operand(Role::Src0) == Some(Operand::Float(InlineFloat::One))
        }
        _ => false,
    }
}

fn get_arithmetic(instruction: &Instruction) -> Option<Arithmetic> {
    match instruction.op.spec().arithmetic? {
        Arithmetic::Add if instruction.modifiers.neg != 0 => Some(Arithmetic::Subtract),
        arithmetic => Some(arithmetic),
    }
}
