//! Prepares sources for arithmetic: indexing, DPP, sub-dword selects, widening, `abs` and `neg`.

use wavetank_isa::feature::Feature;
use wavetank_isa::instruction::{Operand, SdwaSelect};
use wavetank_isa::table::{Encoding, Half, Op, Type};

use super::float_class::is_min_max;
use super::get_element_type;
use crate::lower::Lowering;
use crate::lower::emit::lanewise;
use crate::lower::operand::SOURCE_ROLES;
use crate::micro_op::{Source32, Source64};
use crate::numeric::{Minifloat, bits};
use crate::state::FloatMode;

/// A part's offset and width in bits.
pub fn get_bit_range(part: SdwaSelect) -> (u32, u32) {
    match part {
        SdwaSelect::Byte0 => (0, 8),
        SdwaSelect::Byte1 => (8, 8),
        SdwaSelect::Byte2 => (16, 8),
        SdwaSelect::Byte3 => (24, 8),
        SdwaSelect::Word0 => (0, 16),
        SdwaSelect::Word1 => (16, 16),
        SdwaSelect::Dword => (0, 32),
    }
}

fn has_bit(bits: u8, index: usize) -> bool {
    bits >> index & 1 != 0
}

/// How to extract one value from an operand.
#[derive(Clone, Copy)]
struct SourceModifiers {
    ty: Type,
    /// A 16-bit value is in the high half.
    high: bool,
    abs: bool,
    neg: bool,
    /// The source's index.
    index: usize,
}

impl Lowering<'_> {
    pub(in crate::lower) fn fetch_sources(&mut self) {
        for (index, role) in SOURCE_ROLES.into_iter().enumerate() {
            self.sources[index] = match self.find_vgpr(role) {
                Some(vgpr) if has_bit(self.mode.indexed_operand_mask, index) => {
                    self.read_indexed(vgpr, self.instruction.count_dwords(role))
                }
                _ => self.read_operand_as(role, self.get_source_type(index)),
            };
        }
        if let Some(dpp) = self.instruction.modifiers.dpp {
            self.apply_dpp(dpp);
        }
    }

    /// Whether the source at `index` keeps its denormals in every mode.
    fn is_never_flushed(&self, index: usize) -> bool {
        use Op::*;
        match self.instruction.op {
            v_div_fmas_f32 | v_div_fmas_f64 | v_cubesc_f32 | v_cubetc_f32 => true,
            v_div_fixup_f16 | v_div_fixup_legacy_f16 | v_div_fixup_f32 | v_div_fixup_f64 => {
                index == 0
            }
            op => !self.has_feature(Feature::MinMaxDenormModes) && is_min_max(op),
        }
    }

    pub(in crate::lower) fn keep_denormal_inputs(&mut self) {
        self.mode.single.flush_inputs = false;
        self.mode.double.flush_inputs = false;
    }

    pub(super) fn get_float_mode(&self, ty: Type) -> FloatMode {
        if ty == Type::F32 { self.mode.single } else { self.mode.double }
    }

    fn get_source_type(&self, index: usize) -> Type {
        use Op::*;
        let instruction = self.instruction;
        match instruction.op {
            v_mad_mix_f32 | v_mad_mixlo_f16 | v_mad_mixhi_f16 | v_fma_mix_f32 | v_fma_mixlo_f16
            | v_fma_mixhi_f16
                if !has_bit(instruction.modifiers.op_sel_hi, index) =>
            {
                Type::F32
            }
            _ => instruction.get_operand_type(SOURCE_ROLES[index]).unwrap_or(Type::U32),
        }
    }

    /// Returns source `index` as a 32- or 64-bit value, with its modifiers applied.
    pub(in crate::lower) fn prepare_source(&mut self, index: usize) -> Source64 {
        let modifiers = &self.instruction.modifiers;
        let (abs, neg) = (has_bit(modifiers.abs, index), has_bit(modifiers.neg, index));
        let mut source_modifiers = SourceModifiers {
            ty: self.get_source_type(index),
            high: has_bit(modifiers.op_sel, index),
            abs,
            neg,
            index,
        };
        let mut value = self.sources[index];
        if let Some(sdwa) = modifiers.sdwa.filter(|_| index < 2) {
            match sdwa.src[index] {
                SdwaSelect::Dword => {}
                part @ (SdwaSelect::Word0 | SdwaSelect::Word1)
                    if source_modifiers.ty.is_16_bit() =>
                {
                    source_modifiers.high = part == SdwaSelect::Word1
                }
                part => {
                    value = self.extract_field(value, get_bit_range(part), sdwa.sign_extend[index])
                }
            }
        }
        self.apply_source_modifiers(value, source_modifiers)
    }

    /// Returns the value of source `index` for one `half` of a packed instruction.
    pub(super) fn prepare_packed_source(&mut self, index: usize, half: Half) -> Source64 {
        let Some(ty) = get_element_type(self.get_source_type(index)) else {
            return self.prepare_source(index);
        };
        let modifiers = &self.instruction.modifiers;
        let is_splat = self.instruction.op == Op::v_pk_fmac_f16
            && self.has_feature(Feature::PkFmacSplatConstant)
            && matches!(self.instruction.get_operand(SOURCE_ROLES[index]), Some(Operand::Float(_)));
        let (high, neg) = match half {
            _ if self.instruction.encoding != Encoding::Vop3p => {
                (half == Half::High && !is_splat, modifiers.neg)
            }
            Half::Low => (has_bit(modifiers.op_sel, index), modifiers.neg),
            Half::High => (has_bit(modifiers.op_sel_hi, index), modifiers.neg_hi),
        };
        let value = self.sources[index];
        let value = if ty.is_16_bit() { value } else { value.0[usize::from(high)].into() };
        self.apply_source_modifiers(
            value,
            SourceModifiers {
                ty,
                high,
                abs: has_bit(modifiers.abs, index),
                neg: has_bit(neg, index),
                index,
            },
        )
    }

    pub(in crate::lower) fn extract_field(
        &mut self,
        value: Source64,
        (offset, width): (u32, u32),
        signed: bool,
    ) -> Source64 {
        let computed = if signed {
            lanewise!(self, &[value], |x: u32| bits::extract_field(x, offset, width, true))
        } else {
            lanewise!(self, &[value], |x: u32| bits::extract_field(x, offset, width, false))
        };
        self.materialize(computed)
    }

    fn apply_source_modifiers(
        &mut self,
        value: Source64,
        source_modifiers: SourceModifiers,
    ) -> Source64 {
        let offset = if source_modifiers.high { 16 } else { 0 };
        let flush = self.get_float_mode(source_modifiers.ty).flush_inputs
            && !self.is_never_flushed(source_modifiers.index);
        let computed = match source_modifiers.ty {
            Type::U16 | Type::I16 => {
                self.extract_field(value, (offset, 16), source_modifiers.ty == Type::I16).into()
            }
            Type::F16 if flush => {
                lanewise!(self, &[value], |x: u32| Minifloat::F16
                    .widen(Minifloat::F16.flush(x >> offset)))
            }
            Type::F16 => lanewise!(self, &[value], |x: u32| Minifloat::F16.widen(x >> offset)),
            Type::Bf16 => {
                lanewise!(self, &[value], |x: u32| Minifloat::BF16.widen(x >> offset))
            }
            Type::F32 if flush => lanewise!(self, &[value], |x: f32| x.flushed()),
            Type::F64 if flush => lanewise!(self, &[value], |x: f64| x.flushed()),
            _ => value.into(),
        };
        let mut value = self.materialize(computed);

        let (sign_dword, sign) = match (source_modifiers.ty, self.instruction.op) {
            (Type::F64, _) => (1, 1 << 31),
            (Type::F16 | Type::Bf16 | Type::F32, _)
            | (Type::U32, Op::v_cndmask_b32 | Op::v_mov_b32)
            | (_, Op::v_movrels_b32 | Op::v_movreld_b32)
            | (_, Op::v_movrelsd_b32 | Op::v_movrelsd_2_b32) => (0, 1 << 31),
            (Type::U16, Op::v_cndmask_b16 | Op::v_mov_b16) => (0, 1 << 15),
            _ => return value,
        };
        if source_modifiers.abs {
            let computed = self.compute_and(value.0[sign_dword], Source32::constant(!sign));
            value.0[sign_dword] = self.materialize(computed).low();
        }
        if source_modifiers.neg {
            value.0[sign_dword] = value.0[sign_dword].xor_with(sign);
        }
        value
    }
}
