//! Classifies instructions by how they depend on the order in which waves execute.

use wavetank_isa::instruction::{Instruction, Role};
use wavetank_isa::table::{Access, AtomicOp, Effect, Flags, Op, Space};

/// How other waves can affect an instruction's result, in increasing order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum OrderingClass {
    None,
    /// An ordinary access to LDS, which a correct kernel orders with barriers.
    Lds,
    /// An ordinary access to other memory.
    Memory,
    /// An atomic that returns nothing, or a store that bypasses the caches.
    Update,
    /// A clock read, a returning atomic, or a load that bypasses the caches: a possible poll.
    Poll,
    LdsCompareSwap,
    CompareSwap,
}

impl OrderingClass {
    pub fn from_instruction(instruction: &Instruction) -> Self {
        let Effect::Memory { space, access } = instruction.op.spec().effect else {
            let depends_on_time =
                instruction.get_flags().intersects(Flags::SLEEPS | Flags::READS_CLOCK);
            return if depends_on_time { Self::Poll } else { Self::None };
        };
        let coherent_class =
            if instruction.get_operand(Role::Dst).is_some() { Self::Poll } else { Self::Update };
        match (space, access) {
            _ if instruction.op == Op::ds_gws_barrier => Self::Poll,
            (
                Space::Lds,
                Access::Atomic { op: AtomicOp::CompareSwap | AtomicOp::CompareStore, .. },
            ) => Self::LdsCompareSwap,
            (_, Access::Atomic { op: AtomicOp::CompareSwap, .. }) => Self::CompareSwap,
            (_, Access::Atomic { .. }) => coherent_class,
            (Space::Lds, _) => Self::Lds,
            (Space::Scratch, _) => Self::Memory,
            _ if instruction.get_cache_scope().is_coherent() => coherent_class,
            _ => Self::Memory,
        }
    }
}
