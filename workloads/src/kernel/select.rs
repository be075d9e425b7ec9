//! Instruction selection and operand legalization.
//!
//! GFX9's rules are applied on every target: a vector instruction reads at most one scalar value,
//! and only its 32-bit encoding can hold a literal.

use wavetank_isa::{
    instruction::{Encoding, Operand, RegisterFile},
    table::Op,
};

use super::Kernel;
use crate::program::{MachineOperand, VReg};

/// The instructions for one binary operator.
#[derive(Clone, Copy)]
pub struct BinaryOp {
    pub vector: Op,
    /// For operands that are the same in every lane.
    pub scalar: Option<Op>,
    pub order: OperandOrder,
}

/// How the vector instruction takes its operands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OperandOrder {
    Commutative,
    AsWritten,
    Reversed,
}

fn is_literal(operand: MachineOperand) -> bool {
    matches!(operand, MachineOperand::Fixed(Operand::Literal(_)))
}

fn uses_constant_bus(operand: MachineOperand) -> bool {
    !operand.is_vector() && !matches!(operand, MachineOperand::Fixed(Operand::Integer(_)))
}

impl Kernel {
    pub(super) fn emit_binary_op(
        &self,
        binary: BinaryOp,
        left: MachineOperand,
        right: MachineOperand,
    ) -> VReg {
        if let Some(op) = binary.scalar.filter(|_| !left.is_vector() && !right.is_vector()) {
            let left = if is_literal(right) { self.materialize_literal(left) } else { left };
            return self.emit_scalar_op(op, 1, &[left, right]);
        }
        // The short encoding needs its second operand in a VGPR.
        let swap = binary.order == OperandOrder::Reversed
            || binary.order == OperandOrder::Commutative && !right.is_vector();
        self.emit_vector_op(binary.vector, if swap { [right, left] } else { [left, right] })
    }

    pub(super) fn emit_scalar_op(&self, op: Op, dwords: u8, sources: &[MachineOperand]) -> VReg {
        let result = self.create_register(RegisterFile::Scalar, dwords);
        self.emit_alu(op, result, sources);
        result
    }

    pub(super) fn emit_vector_op<const N: usize>(
        &self,
        op: Op,
        sources: [MachineOperand; N],
    ) -> VReg {
        let sources = self.legalize_sources(op, sources);
        let result = self.create_register(RegisterFile::Vector, 1);
        self.emit_alu(op, result, &sources);
        result
    }

    pub(super) fn count_mask_dwords(&self) -> u8 {
        self.machine.lane_count() as u8 / 32
    }

    pub(super) fn legalize_sources<const N: usize>(
        &self,
        op: Op,
        mut sources: [MachineOperand; N],
    ) -> [MachineOperand; N] {
        // Iterates in reverse, so that a lane mask keeps the constant bus.
        let mut is_bus_used = false;
        for source in sources.iter_mut().rev().filter(|source| uses_constant_bus(**source)) {
            if std::mem::replace(&mut is_bus_used, true) {
                *source = self.move_to_vgpr(*source).into();
            }
        }
        let has_short_form = op.find_opcode(self.machine.dialect().set, Encoding::Vop2).is_some();
        let is_short = N == 1 || N == 2 && has_short_form && sources[1].is_vector();
        if is_short { sources } else { sources.map(|source| self.materialize_literal(source)) }
    }

    pub(super) fn move_to_vgpr(&self, operand: MachineOperand) -> VReg {
        match operand {
            MachineOperand::VReg(register) if register.is_vector() => register,
            uniform => self.emit_copy(uniform),
        }
    }

    pub(super) fn emit_copy(&self, operand: MachineOperand) -> VReg {
        self.emit_vector_op(Op::v_mov_b32, [operand])
    }

    pub(super) fn materialize_literal(&self, operand: MachineOperand) -> MachineOperand {
        if is_literal(operand) {
            self.emit_scalar_op(Op::s_mov_b32, 1, &[operand]).into()
        } else {
            operand
        }
    }
}
