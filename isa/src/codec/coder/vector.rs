//! The vector ALU's operands and modifiers.

use super::{Coder, CodingError, Result};
use crate::codec::field::Field;
use crate::codec::field_codec::FieldCodec;
use crate::codec::layout;
use crate::instruction::operand_code::FIRST_VGPR;
use crate::instruction::{Operand, OutputScale, Role, Special};
use crate::set::Generation;
use crate::table::{Encoding, Op, OperandConstraint, OperandSpec, Type};

const VCC: Operand = Operand::Special(Special::VccLo);
const EXEC_CODE: u32 = 126;

/// In a short encoding, this bit of a 16-bit operand's register index selects the high half.
const HIGH_HALF: u32 = 0x80;

impl<W: FieldCodec> Coder<'_, W> {
    pub(super) fn exchange_vector_alu(&mut self) -> Result {
        self.refine_layout();
        self.exchange_sdwa_or_dpp()?;
        // A short encoding has no field for this; its operands carry the bits.
        let op_sel = self.instruction.modifiers.op_sel;
        if self.layout.size_bytes() > 4 {
            self.exchange_alu_modifiers()?;
        }

        // Exchange the AGPR bits first: exchanging an operand resets its file to VGPRs.
        let is_matrix = self.layout.has_field(Field::Acc0);
        let in_agprs = [
            (Role::Src0, is_matrix && self.exchange_agpr_flag(Field::Acc0, &[Role::Src0])),
            (Role::Src1, is_matrix && self.exchange_agpr_flag(Field::Acc1, &[Role::Src1])),
            (Role::Dst, is_matrix && self.accumulates_in_agprs()),
        ];
        self.for_each_operand(|coder, operand| coder.exchange_vector_operand(operand, op_sel))?;
        for (role, _) in in_agprs.into_iter().filter(|&(_, is_agpr)| is_agpr) {
            self.move_to_agpr(role);
            if role == Role::Dst && !self.spec.get_matrix().is_some_and(|matrix| matrix.sparse) {
                self.move_to_agpr(Role::Src2);
            }
        }

        if self.accumulates_in_half() {
            let op_sel = &mut self.instruction.modifiers.op_sel;
            *op_sel = *op_sel & !0b100 | *op_sel >> 1 & 0b100;
        }
        Ok(())
    }

    fn is_short(&self) -> bool {
        !self.layout.has_field(Field::Src2)
    }

    fn accumulates_in_agprs(&mut self) -> bool {
        self.exchange_agpr_flag(Field::Acc, &[Role::Dst]) || !self.layout.has_field(Field::Acc)
    }

    /// The addend of `v_fmac_f16` is the destination half, and has no separate `op_sel` bit.
    fn accumulates_in_half(&self) -> bool {
        let last = self.spec.operands.last();
        last.is_some_and(|last| {
            last.constraint == OperandConstraint::SameAs(Role::Dst) && last.ty.is_16_bit()
        })
    }

    /// Some instructions give other meanings to the modifier bits of a long encoding.
    fn refine_layout(&mut self) {
        match self.layout.encoding {
            Encoding::Vop3 if self.spec.find_operand(Role::CarryOut).is_some() => {
                self.layout = layout::with_carry(self.layout);
            }
            Encoding::Vop3
                if matches!(self.instruction.op, Op::v_bitop3_b16 | Op::v_bitop3_b32) =>
            {
                self.layout = layout::with_truth_table(self.layout);
            }
            Encoding::Vop3p
                if self.spec.get_matrix().is_some() && self.generation == Generation::Gfx9 =>
            {
                self.layout = layout::with_matrix(self.layout, self.instruction.dialect.set);
            }
            Encoding::Vop3p if self.spec.is_mixed_precision() => {
                self.layout = layout::with_mixed_precision(self.layout);
            }
            Encoding::Vop3p if self.spec.moves_agpr() => {
                self.write_default(Field::OpSelHi, u32::MAX);
                self.write_default(Field::OpSelHi2, u32::MAX);
                self.layout = self.layout.without(&[Field::OpSelHi, Field::OpSelHi2]);
            }
            Encoding::Vop3pScaled => {
                self.write_default(Field::Abid, 1);
                self.layout = self.layout.without(&[Field::Abid]);
            }
            _ => {}
        }
    }

    fn exchange_alu_modifiers(&mut self) -> Result {
        use Field::*;
        use OutputScale::*;
        let mut modifiers = self.instruction.modifiers;
        if self.accumulates_in_half() {
            modifiers.op_sel &= !0b100;
        }
        modifiers.neg = self.exchange_byte(Neg, modifiers.neg)
            | self.exchange_split_field(Neg1, 1, modifiers.neg);
        modifiers.abs = self.exchange_byte(Abs, modifiers.abs)
            | self.exchange_split_field(Abs1, 1, modifiers.abs);
        modifiers.neg_hi = self.exchange_byte(NegHi, modifiers.neg_hi);
        modifiers.op_sel = self.exchange_byte(OpSel, modifiers.op_sel);
        modifiers.op_sel_hi = self.exchange_byte(OpSelHi, modifiers.op_sel_hi)
            | self.exchange_split_field(OpSelHi2, 2, modifiers.op_sel_hi);
        modifiers.clamp = self.exchange_flag(Clamp, modifiers.clamp);
        modifiers.omod = self.exchange_enum(Omod, &[One, Two, Four, Half], modifiers.omod)?;
        modifiers.truth_table = self.exchange_byte(Truth, modifiers.truth_table)
            | self.exchange_split_field(Truth3, 3, modifiers.truth_table)
            | self.exchange_split_field(Truth6, 6, modifiers.truth_table);
        modifiers.cbsz = self.exchange_byte(Cbsz, modifiers.cbsz);
        modifiers.abid = self.exchange_byte(Abid, modifiers.abid);
        modifiers.blgp = self.exchange_byte(Blgp, modifiers.blgp);
        self.instruction.modifiers = modifiers;
        Ok(())
    }

    #[inline]
    fn exchange_vector_operand(&mut self, operand: &OperandSpec, op_sel: u8) -> Result {
        let role = operand.role;
        if operand.ty == Type::Mask {
            return self.exchange_lane_mask(role);
        }
        let is_short = self.is_short();
        let (field, is_vgpr) = match role {
            Role::Dst => (Field::Dst, operand.constraint != OperandConstraint::Sgpr),
            Role::Src0 if self.layout.has_field(Field::Vsrc0) => {
                (Field::Vsrc0, !self.exchange_scalar_flag(role)?)
            }
            Role::Src0 => (Field::Src0, false),
            // `Src2` takes this field when `Src1` is a literal.
            Role::Src1 | Role::Src2 if is_short => {
                (Field::Vsrc1, !self.exchange_scalar_flag(role)?)
            }
            Role::Src1 => (Field::Src1, false),
            Role::Src2 => (Field::Src2, false),
            Role::Scale0 => (Field::Scale0, false),
            _ => (Field::Scale1, false),
        };

        let has_halves = is_short && operand.ty.is_16_bit() && self.generation >= Generation::Gfx11;
        let mut code = self.get_operand_code(role)?;
        if has_halves && op_sel & role.op_sel_bit() != 0 && code >= FIRST_VGPR {
            code |= HIGH_HALF;
        }
        code = if role == Role::Dst && self.layout.has_field(Field::PairedDst) {
            self.exchange(field, code >> 1) << 1 | self.peek(Field::PairedDst) ^ 1
        } else {
            self.exchange(field, code)
        };
        if is_vgpr {
            code += FIRST_VGPR;
        }
        if has_halves && code >= FIRST_VGPR && code & HIGH_HALF != 0 {
            self.instruction.modifiers.op_sel |= role.op_sel_bit();
            code &= !HIGH_HALF;
        }
        self.set_operand(role, code)?;
        if operand.constraint == OperandConstraint::Agpr {
            self.move_to_agpr(role);
        }
        Ok(())
    }

    /// SDWA has a bit that lets a VGPR's field hold a scalar operand.
    #[inline]
    fn exchange_scalar_flag(&mut self, role: Role) -> Result<bool> {
        let field = if role == Role::Src0 { Field::Scalar0 } else { Field::Scalar1 };
        Ok(self.exchange_flag(field, self.get_operand_code(role)? < FIRST_VGPR))
    }

    fn exchange_lane_mask(&mut self, role: Role) -> Result {
        if self.spec.compares_to_exec() && self.generation >= Generation::Gfx10 {
            self.write_default(Field::Dst, EXEC_CODE);
            self.instruction.operands[role] = None;
            return Ok(());
        }
        let is_other = self.instruction.get_operand(role).is_some_and(|mask| mask != VCC);
        if self.is_short() && !self.exchange_flag(Field::HasDst, is_other) {
            self.instruction.operands[role] = Some(VCC);
            return Ok(());
        }
        // An omitted mask is VCC, as in a short encoding.
        self.instruction.operands[role].get_or_insert(VCC);
        self.exchange_operand(
            role,
            if role == Role::Src2 { Field::Src2 } else { Field::ScalarDst },
        )?;
        match self.instruction.get_operand(role) {
            Some(Operand::Vgpr(_)) => Err(CodingError::Operand(role)),
            _ => Ok(()),
        }
    }
}
