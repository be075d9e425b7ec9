//! From arithmetic to the destination: `omod`, flushing, `clamp`, narrowing and partial writes.

use wavetank_isa::feature::Feature;
use wavetank_isa::instruction::{OutputScale, Role, SdwaDstUnused, SdwaSelect};
use wavetank_isa::table::{Op, Type};

use super::float_class::{is_min_max, is_transcendental};
use super::source::get_bit_range;
use crate::lower::Lowering;
use crate::lower::emit::{Computed, lanewise};
use crate::micro_op::{Source32, Source64};
use crate::numeric::{Float, Minifloat, bits, clamp_to_unit, scale_output};
use crate::state::{ModeRegister, Rounding};

/// The part of a register that a narrow result is written to.
#[derive(Clone, Copy)]
pub struct Insert {
    pub part: SdwaSelect,
    pub unused: SdwaDstUnused,
}

/// How an instruction rounds its float result, given the mode and its `omod`.
#[derive(Clone, Copy)]
pub(super) struct ResultMode {
    pub rounding: Rounding,
    /// A [tiny](crate::numeric::underflow) result becomes zero.
    pub flush: bool,
    /// The power of two of an `omod` that takes effect.
    scale: Option<i32>,
}

impl Lowering<'_> {
    pub(super) fn get_result_mode(&self, ty: Type) -> ResultMode {
        use Op::*;
        let (op, mode) = (self.instruction.op, self.get_float_mode(ty));
        let scale = match self.instruction.modifiers.omod {
            OutputScale::One => None,
            OutputScale::Two => Some(1),
            OutputScale::Four => Some(2),
            OutputScale::Half => Some(-1),
        };
        let ignores_denormal_mode = ty == Type::F32 && is_transcendental(op)
            || matches!(op, v_fma_legacy_f32 | v_fmac_legacy_f32)
            || matches!(op, v_cubeid_f32 | v_cubesc_f32 | v_cubetc_f32 | v_cubema_f32);
        let scale = scale.filter(|_| {
            !self.has_feature(Feature::ConditionalOmod)
                || !self.mode.ieee && (mode.flush_results || ignores_denormal_mode)
        });
        ResultMode {
            rounding: if is_transcendental(op) { Rounding::Nearest } else { mode.rounding },
            flush: mode.flush_results && !is_min_max(op) || scale.is_some(),
            scale,
        }
    }

    /// Flushes a denormal `f32` or `f64` result if the mode says so. Narrowing flushes an `f16`.
    pub(super) fn flush_result<F: Float>(&mut self, computed: Computed, ty: Type) -> Computed {
        if ty.is_16_bit() || !self.get_result_mode(ty).flush {
            return computed;
        }
        let x = self.materialize(computed);
        lanewise!(self, &[x], |x: F| x.flushed())
    }

    /// Applies the output modifiers, and narrows a 16-bit result.
    pub(super) fn apply_output_modifiers(&mut self, computed: Computed, ty: Type) -> Computed {
        let clamp = self.instruction.modifiers.clamp;
        match ty {
            Type::F32 => self.finish_float::<f32>(computed, ty),
            Type::F64 => self.finish_float::<f64>(computed, ty),
            Type::F16 => self.finish_half(computed),
            Type::Bf16 => {
                let computed = self.finish_float::<f32>(computed, ty);
                let wide = self.materialize(computed);
                lanewise!(self, &[wide], |x: f32| Minifloat::BF16.narrow(x))
            }
            Type::U16 if clamp => {
                let wide = self.materialize(computed);
                lanewise!(self, &[wide], |x: u32| x.min(0xffff))
            }
            Type::I16 if clamp => {
                let wide = self.materialize(computed);
                lanewise!(self, &[wide], |x: i32| x.clamp(-0x8000, 0x7fff))
            }
            _ => computed,
        }
    }

    fn finish_float<F: Float>(&mut self, mut computed: Computed, ty: Type) -> Computed {
        let ResultMode { rounding, scale, .. } = self.get_result_mode(ty);
        if let Some(power) = scale {
            let x = self.materialize(computed);
            let min_normal = F::power_of_two(if ty == Type::F16 { -14 } else { 1 - F::BIAS });
            computed = lanewise!(self, &[x], |x: F| scale_output(x, power, min_normal, rounding));
        }
        if self.instruction.modifiers.clamp {
            let (x, nan_is_zero) = (self.materialize(computed), self.mode.dx10_clamp);
            computed = lanewise!(self, &[x], |x: F| clamp_to_unit(x, nan_is_zero));
        }
        computed
    }

    fn finish_half(&mut self, mut computed: Computed) -> Computed {
        let mode = self.get_result_mode(Type::F16);
        // `omod` scales the rounded result.
        if mode.scale.is_some() {
            let narrowed = self.narrow_to_half(computed, mode);
            let bits = self.materialize(narrowed);
            computed = lanewise!(self, &[bits], |bits: u32| Minifloat::F16.widen(bits));
        }
        let computed = self.finish_float::<f32>(computed, Type::F16);
        self.narrow_to_half(computed, mode)
    }

    fn narrow_to_half(&mut self, computed: Computed, mode: ResultMode) -> Computed {
        const HALF: Minifloat = Minifloat::F16;
        let ResultMode { rounding, flush, .. } = mode;
        let ModeRegister { saturate_narrow, quiets_nans, .. } = self.mode;
        let wide = self.materialize(computed);
        if rounding == Rounding::Nearest && !flush && !saturate_narrow && quiets_nans {
            return lanewise!(self, &[wide], |x: f32| HALF.narrow(x));
        }
        lanewise!(self, &[wide], |x: f32| {
            let x = if flush { HALF.flush_tiny(x, rounding) } else { x };
            let bits = HALF.round(x, rounding, saturate_narrow);
            if quiets_nans { bits } else { HALF.keep_signaling(bits, x) }
        })
    }

    pub(super) fn write_result(&mut self, mut computed: Computed) {
        let dword_count = self.instruction.count_dwords(Role::Dst) as usize;
        let vgpr = self.find_vgpr(Role::Dst);
        let indexed = vgpr.filter(|_| self.mode.indexed_operand_mask & 8 != 0);
        let is_16_bit = self.instruction.get_operand_type(Role::Dst).is_some_and(Type::is_16_bit);
        if let Some(insert) = self.get_partial_write(is_16_bit) {
            let old = match indexed {
                Some(vgpr) => self.read_indexed(vgpr, 1),
                None => self.read_operand(Role::Dst),
            };
            let new = self.materialize(computed);
            computed = self.insert_field(new, old, insert);
        }
        match (vgpr, indexed) {
            (_, Some(vgpr)) => {
                let value = self.materialize(computed);
                self.write_indexed(value, vgpr, dword_count);
            }
            (Some(vgpr), _) => self.store_result(computed, vgpr, dword_count),
            _ => {
                let value = self.materialize(computed);
                self.store_first_lane(value.low(), self.get_result_sgprs(Role::Dst)[0]);
            }
        }
    }

    fn get_partial_write(&self, is_16_bit: bool) -> Option<Insert> {
        let instruction = self.instruction;
        let low_half = |unused| Insert { part: SdwaSelect::Word0, unused };
        match instruction.modifiers.sdwa {
            Some(sdwa) if sdwa.dst != SdwaSelect::Dword => {
                Some(Insert { part: sdwa.dst, unused: sdwa.unused })
            }
            _ if !is_16_bit => None,
            Some(_) => Some(low_half(SdwaDstUnused::Pad)),
            None if instruction.modifiers.op_sel & 8 != 0
                || matches!(instruction.op, Op::v_mad_mixhi_f16 | Op::v_fma_mixhi_f16) =>
            {
                Some(Insert { part: SdwaSelect::Word1, unused: SdwaDstUnused::Preserve })
            }
            None if self.find_vgpr(Role::Dst).is_some() && instruction.keeps_other_half() => {
                Some(low_half(SdwaDstUnused::Preserve))
            }
            None => Some(low_half(SdwaDstUnused::Pad)),
        }
    }

    /// Inserts the low bits of `new` into `part` of `old`.
    pub(in crate::lower) fn insert_field(
        &self,
        new: Source64,
        old: Source64,
        Insert { part, unused }: Insert,
    ) -> Computed {
        let (offset, width) = get_bit_range(part);
        let field = u32::MAX >> (32 - width) << offset;
        match unused {
            SdwaDstUnused::Pad if offset == 0 => {
                self.compute_and(new.low(), Source32::constant(field))
            }
            SdwaDstUnused::SignExtend => {
                lanewise!(self, &[new], |new: u32| bits::extract_field(new, 0, width, true)
                    << offset)
            }
            _ => {
                let old = if unused == SdwaDstUnused::Preserve { old } else { Source64::ZERO };
                lanewise!(self, &[new, old], |new: u32, old: u32| new << offset & field
                    | old & !field)
            }
        }
    }
}
