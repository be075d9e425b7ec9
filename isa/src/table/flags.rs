//! The `flags` column: properties of an instruction that its operands do not show.

use bitflags::bitflags;

use super::{
    Access, BranchCondition, CompareResult, Control, Effect, InstructionDesc, OperandSpec, Space,
};

bitflags! {
    /// The properties of an instruction. `READS_*` and `WRITES_*` are its implicit register
    /// accesses; a register that an operand names has no flag.
    ///
    /// A table row lists only the flags that its effect does not imply.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Flags: u32 {
        const READS_SCC = 1 << 0;
        const READS_VCC = 1 << 1;
        const READS_EXEC = 1 << 2;
        const READS_M0 = 1 << 3;
        /// May depend on the rounding, denormal or GPR indexing mode.
        const READS_MODE = 1 << 4;
        /// Always overwrites SCC.
        const WRITES_SCC = 1 << 5;
        const WRITES_EXEC = 1 << 6;
        const WRITES_M0 = 1 << 7;
        /// May change MODE, or the set of operands that GPR indexing applies to.
        const WRITES_MODE = 1 << 8;
        /// May enable GPR indexing, which adds M0 to the VGPR operands of later instructions.
        const ENABLES_INDEXING = 1 << 9;
        /// Adds M0 to the index of a register operand.
        const INDEXED = 1 << 10;
        /// Moves register data between lanes, or accesses a lane that it selects.
        const CROSS_LANE = 1 << 11;
        /// Is not masked by EXEC.
        const IGNORES_EXEC = 1 << 12;
        /// A load that distributes the data of each address across several lanes.
        const TRANSPOSES = 1 << 13;
        /// May return a clock value, depending on its immediate.
        const READS_CLOCK = 1 << 14;
        const SLEEPS = 1 << 15;
        /// Invalidates, discards or writes back a data cache.
        const CACHE_MAINTENANCE = 1 << 16;
        /// GFX8's form of a 16-bit instruction on GFX9: it clears the destination's high half.
        const LEGACY_16_BIT = 1 << 17;
        /// Only copies, selects, shifts or merges bits, as the copy of a structure does.
        const MOVES_BITS = 1 << 18;
    }
}

/// The single arithmetic operation that a vector instruction or an atomic performs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    MultiplyAdd,
    Min,
    Max,
    And,
    Or,
    Xor,
    Nand,
}

impl InstructionDesc {
    /// Adds the flags that follow from the effect and the operand types.
    pub(super) const fn with_implied_flags(mut self) -> Self {
        use BranchCondition::*;
        const SCALAR_COMPARE: Flags = Flags::IGNORES_EXEC.union(Flags::WRITES_SCC);
        const MATRIX: Flags = Flags::IGNORES_EXEC.union(Flags::CROSS_LANE).union(Flags::READS_MODE);
        self.flags = self.flags.union(match self.effect {
            Effect::Vector | Effect::Compare { result: CompareResult::Mask, .. } => {
                Flags::READS_MODE
            }
            Effect::Compare { result: CompareResult::Exec, .. } => {
                Flags::READS_MODE.union(Flags::WRITES_EXEC)
            }
            Effect::Compare { result: CompareResult::Scc, .. } => SCALAR_COMPARE,
            Effect::Matrix(_) => MATRIX,
            Effect::Control(Control::Branch(condition)) => {
                Flags::IGNORES_EXEC.union(match condition {
                    SccClear | SccSet => Flags::READS_SCC,
                    VccZero | VccNonZero => Flags::READS_VCC,
                    ExecZero | ExecNonZero => Flags::READS_EXEC,
                    Always | Debugging => Flags::empty(),
                })
            }
            Effect::Scalar
            | Effect::Control(_)
            | Effect::Hint
            | Effect::Memory {
                space: Space::Scalar | Space::ScalarBuffer | Space::ScalarScratch,
                ..
            } => Flags::IGNORES_EXEC,
            Effect::Memory { access: Access::Atomic { ty, .. }, .. } if ty.is_float() => {
                Flags::READS_MODE
            }
            Effect::Memory { .. } | Effect::Graphics => Flags::empty(),
        });
        if !self.flags.contains(Flags::IGNORES_EXEC) {
            self.flags = self.flags.union(Flags::READS_EXEC);
        }
        if has_float_operand(self.operands) {
            self.flags = self.flags.union(Flags::READS_MODE);
        }
        self
    }
}

const fn has_float_operand(operands: &[OperandSpec]) -> bool {
    match operands {
        [] => false,
        [first, rest @ ..] => first.ty.is_float() || has_float_operand(rest),
    }
}
