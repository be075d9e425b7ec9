//! Dot products within a lane.

use wavetank_isa::feature::{DotProductVersion, Feature};
use wavetank_isa::instruction::{Operand, Role};
use wavetank_isa::table::Op::*;
use wavetank_isa::table::{Encoding, Half, Type};

use super::integer::accumulate_exact;
use crate::lower::Lowering;
use crate::lower::emit::{Computed, lanewise};
use crate::lower::operand::SOURCE_ROLES;
use crate::micro_op::{Source32, Source64};
use crate::numeric::Minifloat;
use crate::numeric::bits::{compute_dot, pack_halves};
use crate::numeric::dot::DotProduct;

const LOW_SIGN: u32 = 1 << 15;
const HIGH_SIGN: u32 = 1 << 31;

impl Lowering<'_> {
    /// The destination's bits, with every output modifier that the instruction supports applied.
    pub(super) fn lower_dot_product(&mut self) -> Option<Computed> {
        let neg = self.instruction.modifiers.neg;
        // In the mixed-sign forms, `neg` says which sources are signed.
        let signed_by_neg = [neg & 1 != 0, neg & 2 != 0];
        Some(match self.instruction.op {
            v_dot2_f32_f16 | v_dot2c_f32_f16 | v_dot2_f32_bf16 | v_dot2c_f32_bf16
                if self.config.dialect.set.get_dot_product_version()
                    == DotProductVersion::Fused =>
            {
                self.lower_fused_dot()
            }
            v_dot2_f32_f16 | v_dot2c_f32_f16 | v_dot2_f16_f16 => self.lower_dot2(Minifloat::F16),
            v_dot2_f32_bf16 | v_dot2c_f32_bf16 | v_dot2_bf16_bf16 => {
                self.lower_dot2(Minifloat::BF16)
            }
            v_dot2_i32_i16 | v_dot2c_i32_i16 => self.lower_integer_dot::<16>([true; 2]),
            v_dot2_u32_u16 => self.lower_integer_dot::<16>([false; 2]),
            v_dot4_i32_i8 | v_dot4c_i32_i8 => self.lower_integer_dot::<8>([true; 2]),
            v_dot4_u32_u8 => self.lower_integer_dot::<8>([false; 2]),
            v_dot4_i32_iu8 => self.lower_integer_dot::<8>(signed_by_neg),
            v_dot8_i32_i4 | v_dot8c_i32_i4 => self.lower_integer_dot::<4>([true; 2]),
            v_dot8_u32_u4 => self.lower_integer_dot::<4>([false; 2]),
            v_dot8_i32_iu4 => self.lower_integer_dot::<4>(signed_by_neg),
            v_dot4_f32_fp8_fp8 => self.lower_float8_dot([Minifloat::FP8, Minifloat::FP8]),
            v_dot4_f32_fp8_bf8 => self.lower_float8_dot([Minifloat::FP8, Minifloat::BF8]),
            v_dot4_f32_bf8_fp8 => self.lower_float8_dot([Minifloat::BF8, Minifloat::FP8]),
            v_dot4_f32_bf8_bf8 => self.lower_float8_dot([Minifloat::BF8, Minifloat::BF8]),
            _ => return None,
        })
    }

    fn lower_integer_dot<const WIDTH: u32>(&mut self, signed: [bool; 2]) -> Computed {
        let sources = [self.select_factors(0), self.select_factors(1), self.sources[2]];
        accumulate_exact!(self, sources, |a, b| compute_dot::<_, WIDTH>(a, b, signed))
    }

    /// Before gfx11: one fused multiply-add for each half.
    fn lower_fused_dot(&mut self) -> Computed {
        if self.has_feature(Feature::DotFlushesDenormals) {
            self.mode.double.flush_inputs = true;
            self.mode.single.flush_inputs = true;
            self.mode.single.flush_results = true;
        }
        let mut accumulator = self.read_dot_accumulator(None);
        if self.mode.single.flush_inputs {
            let flushed = lanewise!(self, &[accumulator], |x: f32| x.flushed());
            accumulator = self.materialize(flushed);
        }
        let mut sum = Computed::from(accumulator);
        for half in [Half::Low, Half::High] {
            let sources = [
                self.prepare_packed_source(0, half),
                self.prepare_packed_source(1, half),
                self.materialize(sum),
            ];
            sum = self.compute_fma::<f32>(sources);
        }
        let sum = self.flush_result::<f32>(sum, Type::F32);
        self.apply_output_modifiers(sum, Type::F32)
    }

    /// From gfx11, where `clamp` and `omod` have no effect.
    fn lower_dot2(&mut self, format: Minifloat) -> Computed {
        let result = self
            .instruction
            .get_operand_type(Role::Dst)
            .is_some_and(Type::is_16_bit)
            .then_some(format);
        let product = DotProduct { factors: [format; 2], result };
        let [a, b] = [0, 1].map(|index| {
            let factors = self.select_factors(index);
            let modifiers = &self.instruction.modifiers;
            let is_packed = self.instruction.encoding == Encoding::Vop3p;
            let neg_hi = if is_packed { modifiers.neg_hi } else { modifiers.neg };
            let get_mask = |bits: u8, signs: u32| u32::from(bits >> index & 1) * signs;
            let flipped = get_mask(modifiers.neg, LOW_SIGN) | get_mask(neg_hi, HIGH_SIGN);
            self.modify_signs(factors, get_mask(modifiers.abs, LOW_SIGN | HIGH_SIGN), flipped)
        });
        let sources = [a, b, self.read_dot_accumulator(result)];
        let sum = match self.config.dialect.set.get_dot_product_version() {
            DotProductVersion::Rdna3 => {
                lanewise!(self, &sources, |a: u32, b: u32, c: u32| product.compute_gfx11([a, b, c]))
            }
            // No subtarget with fused dot products has an instruction that is lowered here.
            DotProductVersion::Rdna4 | DotProductVersion::Fused => {
                lanewise!(self, &sources, |a: u32, b: u32, c: u32| product
                    .compute_gfx12::<_, 2>([a, b, c]))
            }
        };
        if result.is_none() {
            return sum;
        }
        let (sum, saturate) = (self.materialize(sum), self.mode.saturate_narrow);
        lanewise!(self, &[sum], |sum: f32| product.narrow_result(sum, saturate))
    }

    fn lower_float8_dot(&mut self, factors: [Minifloat; 2]) -> Computed {
        let product = DotProduct { factors, result: None };
        let sources =
            [self.select_factors(0), self.select_factors(1), self.read_dot_accumulator(None)];
        lanewise!(self, &sources, |a: u32, b: u32, c: u32| product.compute_gfx12::<_, 4>([a, b, c]))
    }

    fn is_inline_constant(&self, index: usize) -> bool {
        let operand = self.instruction.get_operand(SOURCE_ROLES[index]);
        matches!(operand, Some(Operand::Integer(_) | Operand::Float(_)))
    }

    /// Source `index` with its halves as `op_sel` and `op_sel_hi` choose, whatever the factors' width.
    fn select_factors(&mut self, index: usize) -> Source64 {
        const IDENTITY: [u32; 2] = [0, 16];
        const REPLICATE_LOW: [u32; 2] = [0, 0];
        let (modifiers, is_inline) = (&self.instruction.modifiers, self.is_inline_constant(index));
        let [low, high] = match (
            self.instruction.get_operand_type(SOURCE_ROLES[index]),
            self.instruction.encoding,
        ) {
            (Some(Type::U32), _) if is_inline => IDENTITY,
            (Some(Type::Bf16x2), _) | (Some(Type::F16x2), Encoding::Vop3 | Encoding::Vopd)
                if is_inline =>
            {
                REPLICATE_LOW
            }
            (_, Encoding::Vop3p) => [modifiers.op_sel, modifiers.op_sel_hi]
                .map(|selectors| 16 * u32::from(selectors >> index & 1)),
            _ => IDENTITY,
        };
        let source = self.sources[index];
        if [low, high] == IDENTITY {
            return source;
        }
        let selected = lanewise!(self, &[source], |x: u32| pack_halves(x >> low, x >> high));
        self.materialize(selected)
    }

    /// `Src2` as an `f32` that is not flushed. In VOP3P, its `neg_hi` bit means `abs`.
    fn read_dot_accumulator(&mut self, format: Option<Minifloat>) -> Source64 {
        let modifiers = &self.instruction.modifiers;
        let mut accumulator = self.sources[2];
        if let Some(format) = format {
            // An inline constant fills both halves.
            let is_high = modifiers.op_sel & 4 != 0 && !self.is_inline_constant(2);
            let offset = 16 * u32::from(is_high);
            let widened = lanewise!(self, &[accumulator], |x: u32| format.widen(x >> offset));
            accumulator = self.materialize(widened);
        }
        let [cleared, flipped] = [modifiers.abs | modifiers.neg_hi, modifiers.neg]
            .map(|bits| u32::from(bits >> 2 & 1) * HIGH_SIGN);
        self.modify_signs(accumulator, cleared, flipped)
    }

    fn modify_signs(&mut self, mut value: Source64, cleared: u32, flipped: u32) -> Source64 {
        if cleared != 0 {
            let unsigned = self.compute_and(value.low(), Source32::constant(!cleared));
            value = self.materialize(unsigned);
        }
        value.low().xor_with(flipped).into()
    }
}
