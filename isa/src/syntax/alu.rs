//! Vector ALU instructions: the suffix that names the encoding, and the trailing modifiers.

use std::fmt::Result;

use super::{Printer, iter_bit_fields};
use crate::instruction::{
    Dpp, DppPattern, Encoding, OutputScale, Role, Sdwa, SdwaDstUnused, SdwaSelect,
};
use crate::set::Generation;
use crate::table::{Element, Matrix, Op, OperandConstraint, Type};

impl Printer<'_, '_> {
    pub(super) fn write_vector_alu(&mut self) -> Result {
        let (instruction, modifiers) = (self.instruction, &self.instruction.modifiers);
        if instruction.encoding == Encoding::Vopd {
            self.write_text("v_dual_")?;
            self.write_text(instruction.name().trim_start_matches("v_"))?;
            return self.write_operands();
        }
        self.write_text(instruction.name())?;
        self.write_text(self.get_suffix())?;
        self.write_operands()?;
        match (instruction.encoding, instruction.op.spec().get_matrix()) {
            (_, Some(matrix)) => self.write_matrix_modifiers(matrix)?,
            (Encoding::Vop3p, _) => self.write_packed_modifiers()?,
            (Encoding::Vop3, _) => self.write_vop3_modifiers()?,
            _ => {}
        }
        self.write_flag("clamp", modifiers.clamp)?;
        self.write_text(match modifiers.omod {
            OutputScale::One => "",
            OutputScale::Two => " mul:2",
            OutputScale::Four => " mul:4",
            OutputScale::Half => " div:2",
        })?;
        modifiers.sdwa.map_or(Ok(()), |sdwa| self.write_sdwa(sdwa))?;
        modifiers.dpp.map_or(Ok(()), |dpp| self.write_dpp(dpp))
    }

    fn get_suffix(&self) -> &'static str {
        let instruction = self.instruction;
        let (encoding, set) = (instruction.encoding, instruction.dialect.set);
        let (sdwa, dpp) =
            (instruction.modifiers.sdwa.is_some(), instruction.modifiers.dpp.is_some());
        let has_both_lengths = || {
            instruction
                .op
                .iter_opcodes(set)
                .filter(|&(encoding, _)| encoding != Encoding::Vopd)
                .count()
                > 1
        };
        match encoding {
            _ if instruction.op.spec().operands.is_empty() => "",
            Encoding::Vopc if dpp || sdwa && set.generation() == Generation::Gfx8 => "",
            Encoding::Vop3 | Encoding::Vop3p if dpp => "_e64_dpp",
            _ if dpp => "_dpp",
            _ if sdwa => "_sdwa",
            _ if !has_both_lengths() => "",
            Encoding::Vop3 => "_e64",
            _ => "_e32",
        }
    }

    /// The count of sources that appear in the assembly text.
    fn count_sources(&self) -> u32 {
        let operands = self.instruction.op.spec().operands.iter();
        let sources = operands.filter(|operand| Role::SOURCES.contains(&operand.role));
        sources.filter(|source| source.constraint != OperandConstraint::SameAs(Role::Dst)).count()
            as u32
    }

    /// Writes ` name:[1,0,1]`, unless all `count` bits equal `default_bit`.
    fn write_bit_list(&mut self, name: &str, bits: u8, count: u32, default_bit: u32) -> Result {
        if iter_bit_fields(bits, 1, count).all(|bit| bit == default_bit) {
            return Ok(());
        }
        self.write_list(name, iter_bit_fields(bits, 1, count))
    }

    fn write_vop3_modifiers(&mut self) -> Result {
        use Op::*;
        let (instruction, modifiers) = (self.instruction, &self.instruction.modifiers);
        match modifiers.truth_table {
            0..=10 => self.write_named_value("bitop3", modifiers.truth_table)?,
            table => write!(self.out, " bitop3:{table:#x}")?,
        }
        let op_sel = modifiers.op_sel;
        let is_gfx12 = instruction.dialect.generation() == Generation::Gfx12;
        let source_count = match instruction.op {
            _ if op_sel == 0 => return Ok(()),
            v_cndmask_b16 if !is_gfx12 => return Ok(()),
            v_permlane16_swap_b32 | v_permlane32_swap_b32 => {
                self.write_named_value("bound_ctrl", op_sel >> 1 & 1)?;
                return self.write_named_value("fi", op_sel & 1);
            }
            v_permlane16_b32 | v_permlanex16_b32 | v_permlane16_var_b32 | v_permlanex16_var_b32 => {
                return self.write_bit_list("op_sel", op_sel, 2, 0);
            }
            v_cvt_f32_fp8 | v_cvt_f32_bf8 if is_gfx12 => {
                return self.write_named_value("byte_sel", (op_sel & 1) << 1 | op_sel >> 1 & 1);
            }
            v_cvt_sr_fp8_f32 | v_cvt_sr_bf8_f32 if is_gfx12 => {
                return self.write_named_value("byte_sel", op_sel >> 2);
            }
            // These choose a byte of the destination with the bit of a third source.
            v_cvt_sr_fp8_f32 | v_cvt_sr_bf8_f32 => 3,
            v_cvt_scalef32_pk_fp4_f16 | v_cvt_scalef32_pk_fp4_bf16 => 3,
            v_fmac_f16 => 3,
            _ => self.count_sources(),
        };
        let is_dpp_compare =
            modifiers.dpp.is_some() && instruction.get_operand_type(Role::Dst) == Some(Type::Mask);
        let has_dst = instruction.get_operand(Role::Dst).is_some() && !is_dpp_compare;
        let op_sel_bits = op_sel & ((1 << source_count) - 1) | op_sel >> 3 << source_count;
        self.write_bit_list("op_sel", op_sel_bits, source_count + u32::from(has_dst), 0)
    }

    fn write_packed_modifiers(&mut self) -> Result {
        let (spec, modifiers) = (self.instruction.op.spec(), &self.instruction.modifiers);
        if spec.moves_agpr() {
            return Ok(());
        }
        let source_count = self.count_sources();
        let is_packed = !spec.is_mixed_precision();
        self.write_bit_list("op_sel", modifiers.op_sel, source_count, 0)?;
        self.write_bit_list("op_sel_hi", modifiers.op_sel_hi, source_count, is_packed.into())?;
        if is_packed { self.write_negations(source_count) } else { Ok(()) }
    }

    fn write_negations(&mut self, source_count: u32) -> Result {
        self.write_bit_list("neg_lo", self.instruction.modifiers.neg, source_count, 0)?;
        self.write_bit_list("neg_hi", self.instruction.modifiers.neg_hi, source_count, 0)
    }

    fn write_matrix_modifiers(&mut self, matrix: Matrix) -> Result {
        let (instruction, modifiers) = (self.instruction, &self.instruction.modifiers);
        match instruction.dialect.generation() {
            Generation::Gfx9 => {}
            Generation::Gfx11 => {
                self.write_bit_list("op_sel", modifiers.op_sel, 3, 0)?;
                self.write_bit_list("op_sel_hi", modifiers.op_sel_hi, 3, 1)?;
                return self.write_negations(3);
            }
            _ => {
                self.write_named_value("index_key", modifiers.op_sel)?;
                return self.write_negations(3);
            }
        }
        if instruction.encoding == Encoding::Vop3pScaled {
            self.write_bit_list("op_sel", modifiers.op_sel, 3, 0)?;
            self.write_bit_list("op_sel_hi", modifiers.op_sel_hi, 3, 1)?;
        }
        self.write_named_value("cbsz", modifiers.cbsz)?;
        self.write_named_value("abid", modifiers.abid)?;
        if matrix.a == Element::F64 && instruction.dialect.set.is_gfx942_or_950() {
            return self.write_bit_list("neg", modifiers.blgp, 3, 0);
        }
        self.write_named_value("blgp", modifiers.blgp)
    }

    fn write_sdwa(&mut self, sdwa: Sdwa) -> Result {
        use Op::*;
        let instruction = self.instruction;
        let widens_fp8 = matches!(
            instruction.op,
            v_cvt_f32_fp8 | v_cvt_f32_bf8 | v_cvt_pk_f32_fp8 | v_cvt_pk_f32_bf8
        );
        if instruction.encoding != Encoding::Vopc && !widens_fp8 {
            let unused = match sdwa.unused {
                SdwaDstUnused::Pad => "PAD",
                SdwaDstUnused::SignExtend => "SEXT",
                SdwaDstUnused::Preserve => "PRESERVE",
            };
            write!(self.out, " dst_sel:{} dst_unused:UNUSED_{unused}", get_select_name(sdwa.dst))?;
        }
        for (index, part) in (0..self.count_sources()).zip(sdwa.src) {
            write!(self.out, " src{index}_sel:{}", get_select_name(part))?;
        }
        Ok(())
    }

    fn write_dpp(&mut self, dpp: Dpp) -> Result {
        use DppPattern::*;
        let is_gfx9 = self.instruction.dialect.generation() == Generation::Gfx9;
        match dpp.pattern {
            Eight(lanes) => {
                self.write_list("dpp8", iter_bit_fields(lanes, 3, 8))?;
                return self.write_named_value("fi", dpp.fetch_inactive);
            }
            QuadPerm(lanes) => self.write_list("quad_perm", iter_bit_fields(lanes, 2, 4)),
            RowShiftLeft(lanes) => self.write_named_value("row_shl", lanes),
            RowShiftRight(lanes) => self.write_named_value("row_shr", lanes),
            RowRotateRight(lanes) => self.write_named_value("row_ror", lanes),
            WaveShiftLeft => self.write_text(" wave_shl:1"),
            WaveRotateLeft => self.write_text(" wave_rol:1"),
            WaveShiftRight => self.write_text(" wave_shr:1"),
            WaveRotateRight => self.write_text(" wave_ror:1"),
            RowMirror => self.write_text(" row_mirror"),
            RowHalfMirror => self.write_text(" row_half_mirror"),
            RowBroadcast15 => self.write_text(" row_bcast:15"),
            RowBroadcast31 => self.write_text(" row_bcast:31"),
            RowShare(lane) if is_gfx9 => write!(self.out, " row_newbcast:{lane}"),
            RowShare(lane) => write!(self.out, " row_share:{lane}"),
            RowXorMask(mask) => write!(self.out, " row_xmask:{mask}"),
        }?;
        write!(self.out, " row_mask:{:#x} bank_mask:{:#x}", dpp.row_mask, dpp.bank_mask)?;
        self.write_named_value("bound_ctrl", dpp.bound_ctrl)?;
        self.write_named_value("fi", dpp.fetch_inactive)
    }
}

fn get_select_name(part: SdwaSelect) -> &'static str {
    ["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"][part as usize]
}
