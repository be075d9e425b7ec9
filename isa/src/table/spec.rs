//! The instruction descriptor, and the properties derived from it.

use super::{
    Access, Addressing, Arithmetic, CompareResult, Control, Effect, Encoding, Flags, Immediate,
    Matrix, Opcode, OperandConstraint, OperandSpec, Role, Space, Transfer, Type,
};
use crate::set::InstructionSetMask;

/// One row of the table.
#[derive(Debug)]
pub struct InstructionDesc {
    /// The name of the [`Op`](super::Op), which some instruction sets replace.
    pub name: &'static str,
    /// In the order of the assembly text.
    pub operands: &'static [OperandSpec],
    pub immediate: Option<Immediate>,
    pub effect: Effect,
    pub sched_class: SchedClass,
    /// The flags of the opcode; `Instruction::get_flags` adds those that modifiers imply.
    pub flags: Flags,
    pub arithmetic: Option<Arithmetic>,
    pub(super) opcodes: &'static [Opcode],
    pub(super) aliases: &'static [Alias],
}

impl InstructionDesc {
    pub fn find_operand(&self, role: Role) -> Option<&OperandSpec> {
        self.operands.iter().find(|operand| operand.role == role)
    }

    pub fn get_access(&self) -> Option<Access> {
        match self.effect {
            Effect::Memory { access, .. } => Some(access),
            _ => None,
        }
    }

    pub fn get_control(&self) -> Option<Control> {
        match self.effect {
            Effect::Control(control) => Some(control),
            _ => None,
        }
    }

    pub fn get_matrix(&self) -> Option<Matrix> {
        match self.effect {
            Effect::Matrix(matrix) => Some(matrix),
            _ => None,
        }
    }

    /// `v_fma_mix` and `v_mad_mix`: in VOP3P, but with sources that are not packed.
    pub fn is_mixed_precision(&self) -> bool {
        self.opcodes.iter().all(|opcode| opcode.encoding == Encoding::Vop3p)
            && self.find_operand(Role::Src0).is_some_and(|source| source.ty == Type::F16)
    }

    /// `v_accvgpr_read`, `v_accvgpr_write` and `v_accvgpr_mov`.
    pub(crate) fn moves_agpr(&self) -> bool {
        self.operands.iter().any(|operand| operand.constraint == OperandConstraint::Agpr)
    }

    /// `v_cmpx`.
    pub fn compares_to_exec(&self) -> bool {
        matches!(self.effect, Effect::Compare { result: CompareResult::Exec, .. })
    }

    pub(crate) fn has_two_offsets(&self) -> bool {
        matches!(
            self.get_access(),
            Some(
                Access::Load(Transfer { addressing: Addressing::Pair { .. }, .. })
                    | Access::Store(Transfer { addressing: Addressing::Pair { .. }, .. })
                    | Access::Atomic { addressing: Addressing::Pair { .. }, .. }
            )
        )
    }

    pub(crate) fn always_loads_to_lds(&self) -> bool {
        matches!(self.get_access(), Some(Access::Load(_))) && self.find_operand(Role::Dst).is_none()
    }

    /// An atomic outside LDS, whose cache policy selects whether it returns the old value.
    pub(crate) fn has_optional_return(&self) -> bool {
        matches!(self.effect, Effect::Memory { space, .. } if space != Space::Lds)
            && self.find_operand(Role::Dst).is_some()
            && self.find_operand(Role::Data0).is_some()
    }
}

/// The unit that an instruction occupies, and its rate there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SchedClass {
    /// Retired by the instruction buffer: no-ops, waits, barriers.
    Internal,
    Branch,
    Scalar,
    Vector,
    /// 32-bit integer multiplies.
    VectorMultiply,
    /// 64-bit integer shifts, adds and comparisons.
    VectorWide,
    Transcendental,
    Double,
    DoubleTranscendental,
    Matrix,
    ScalarMemory,
    Lds,
    VectorMemory,
}

/// The mnemonic of an instruction in the instruction sets that rename it.
#[derive(Debug)]
pub(super) struct Alias {
    pub sets: InstructionSetMask,
    pub name: &'static str,
}
