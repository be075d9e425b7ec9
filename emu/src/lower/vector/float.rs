//! Float arithmetic. 16-bit operands arrive as `f32`, and the result is rounded back afterwards.

use rustc_apfloat::{FloatConvert, ieee::Quad};
use wavetank_isa::table::Op::*;
use wavetank_isa::table::Type;

use super::arithmetic;
use super::float_class::{MinMax, classify_min_max, classify_rounded, is_median, is_mixed_to_half};
use crate::ir::{concrete, constant};
use crate::lower::Lowering;
use crate::lower::emit::{Computed, lanewise};
use crate::micro_op::Source64;
use crate::numeric::{self, Float, NanRule, cube, transcendental};
use crate::state::Rounding;

impl Lowering<'_> {
    pub(super) fn lower_float(&mut self, sources: [Source64; 3], ty: Type) -> Option<Computed> {
        let computed = match ty {
            Type::F64 => self.lower_arithmetic::<f64>(sources, ty),
            _ => self.lower_arithmetic::<f32>(sources, ty),
        };
        computed.or_else(|| self.lower_cube(sources)).or_else(|| {
            arithmetic! { self, sources;
                v_frexp_exp_i16_f16 | v_frexp_exp_i32_f32 => { |x: f32| numeric::frexp(x).1 }
                v_frexp_exp_i32_f64 => { |x: f64| numeric::frexp(x).1 }
            }
        })
    }

    /// Lowers the operations that propagate a NaN source, which is quieted unless the mode disables
    /// that.
    fn lower_arithmetic<F: Float>(&mut self, [a, b, c]: [Source64; 3], ty: Type) -> Option<Computed>
    where
        Quad: FloatConvert<F::Soft>,
    {
        let op = self.instruction.op;
        let negate = |x: Source64| Source64::from(x.low().xor_with(1 << 31));
        let sources = match op {
            v_sub_f16 | v_sub_f32 | s_sub_f16 | s_sub_f32 => [a, negate(b), c],
            v_subrev_f16 | v_subrev_f32 => [negate(a), b, c],
            _ => [a, b, c],
        };
        let computed = (classify_rounded(op))
            .map(|operation| self.lower_rounded::<F>(operation, sources, ty))
            .or_else(|| self.lower_min_max::<F>(sources))
            .or_else(|| self.lower_division::<F>(sources, ty))
            .or_else(|| self.lower_float_part::<F>(sources, ty))
            .or_else(|| self.lower_transcendental(sources, ty))
            .or_else(|| self.lower_legacy_product(sources))?;

        // The `minimum` and `maximum` instructions ignore the IEEE bit.
        let always_quiets =
            is_mixed_to_half(op) || classify_min_max(op, false).is_some_and(|(_, rule)| rule.quiet);
        if self.mode.quiets_nans || always_quiets {
            return Some(computed);
        }
        let [a, b, c] = match op {
            v_div_fixup_f16 | v_div_fixup_legacy_f16 | v_div_fixup_f32 | v_div_fixup_f64 => {
                [c, b, b]
            }
            _ => sources,
        };
        let result = self.materialize(computed);
        Some(lanewise!(self, &[result, a, b, c], |result: F, a: F, b: F, c: F| {
            numeric::restore_signaling(result, [a, b, c])
        }))
    }

    fn lower_min_max<F: Float>(&mut self, sources: [Source64; 3]) -> Option<Computed> {
        let (op, ieee) = (self.instruction.op, self.mode.ieee);
        if is_median(op) {
            let rule = NanRule { signaling: ieee, quiet: false };
            return Some(lanewise!(self, &sources, |a: f32, b: f32, c: f32| rule.median([a, b, c])));
        }
        let (selections, rule) = classify_min_max(op, ieee)?;
        let mut selected = Computed::from(sources[0]);
        for (selection, &next) in selections.iter().zip(&sources[1..]) {
            let pair = [self.materialize(selected), next];
            selected = match selection {
                MinMax::Min => lanewise!(self, &pair, |a: F, b: F| rule.min(a, b)),
                MinMax::Max => lanewise!(self, &pair, |a: F, b: F| rule.max(a, b)),
            };
        }
        Some(selected)
    }

    /// The integral part, the fraction or the mantissa.
    fn lower_float_part<F: Float>(&mut self, sources: [Source64; 3], ty: Type) -> Option<Computed> {
        if matches!(self.instruction.op, v_fract_f16 | v_fract_f32 | v_fract_f64) {
            let fraction_bits = if ty == Type::F16 { 10 } else { F::FRACTION_BITS };
            let below_one = F::ONE.minus(F::power_of_two(-1 - fraction_bits));
            let fraction = match self.get_result_mode(ty).rounding {
                Rounding::Nearest => {
                    lanewise!(self, &sources, |x: F| numeric::clamp_max(x - x.floor(), below_one))
                }
                // An integer gives +0 even when rounding down.
                rounding => self.compute_per_lane(&sources, move |x: F| {
                    let fraction = concrete(rounding.add(x, -x.floor()));
                    fraction.eq(F::ZERO).select(F::ZERO, numeric::clamp_max(fraction, below_one))
                }),
            };
            return Some(self.flush_result::<F>(fraction, ty));
        }
        arithmetic! { self, sources;
            v_floor_f16 | v_floor_f32 | v_floor_f64 | s_floor_f16 | s_floor_f32 => { |x: F| x.floor().quiet() }
            v_ceil_f16 | v_ceil_f32 | v_ceil_f64 | s_ceil_f16 | s_ceil_f32 => { |x: F| -(-x).floor().quiet() }
            v_trunc_f16 | v_trunc_f32 | v_trunc_f64 | s_trunc_f16 | s_trunc_f32 => { |x: F| x.trunc().quiet() }
            v_rndne_f16 | v_rndne_f32 | v_rndne_f64 | s_rndne_f16 | s_rndne_f32 => { |x: F| x.round_ties_even().quiet() }
            v_frexp_mant_f16 | v_frexp_mant_f32 | v_frexp_mant_f64 => { |x: F| numeric::frexp(x).0.quiet() }
        }
    }

    /// The `f32` instructions other than `v_sin_f32` flush denormals in every mode. A widened `f16`
    /// is never a denormal.
    fn lower_transcendental(&mut self, sources: [Source64; 3], ty: Type) -> Option<Computed> {
        let op = self.instruction.op;
        if op == v_trig_preop_f64 {
            let segment = self.compute_per_lane(&sources, transcendental::get_two_over_pi_segment);
            return Some(self.flush_result::<f64>(segment, ty));
        }
        let computed = arithmetic! { self, sources;
            v_rcp_f16 | v_rcp_f32 | v_rcp_iflag_f32 | v_s_rcp_f16 | v_s_rcp_f32 => { |x: f32| (constant(1.0) / x.flushed()).flushed() }
            v_sqrt_f16 | v_sqrt_f32 | v_s_sqrt_f16 | v_s_sqrt_f32 => { |x: f32| x.flushed().sqrt() }
            v_rsq_f16 | v_rsq_f32 | v_s_rsq_f16 | v_s_rsq_f32 => { |x: f32| (constant(1.0) / x.flushed().convert::<f64>().sqrt()).convert::<f32>() }
            v_exp_f16 | v_s_exp_f16 => { |x: f32| x.eq(f32::INFINITY).select(x, numeric::convert_to_odd(transcendental::exp2_unrounded(x))) }
            v_exp_f32 | v_exp_legacy_f32 | v_s_exp_f32 => { |x: f32| transcendental::exp2(x).flushed() }
            v_log_f16 | v_log_f32 | v_log_legacy_f32 | v_s_log_f16 | v_s_log_f32 => { |x: f32| transcendental::log2(x.flushed()) }
            v_sin_f16 | v_sin_f32 => { |x: f32| transcendental::sin(x) }
            v_cos_f16 | v_cos_f32 => { |x: f32| transcendental::cos(x) }
            v_rcp_f64 => { |x: f64| constant(1.0) / x }
            v_sqrt_f64 => { |x: f64| x.sqrt() }
            v_rsq_f64 => { |x: f64| constant(1.0) / x.sqrt() }
        }?;
        Some(match op {
            v_sin_f32 => self.flush_result::<f32>(computed, ty),
            v_rcp_f64 => self.flush_result::<f64>(computed, ty),
            // Only an infinite source gives an infinite result: a pole saturates too.
            _ if ty == Type::F16 && self.mode.saturate_narrow => {
                let result = self.materialize(computed);
                lanewise!(self, &[result, sources[0]], |result: f32, x: f32| {
                    let finite = numeric::clamp_range(result, f32::MIN, f32::MAX);
                    x.abs().lt(f32::INFINITY).select(finite, result)
                })
            }
            _ => computed,
        })
    }

    fn lower_cube(&self, sources: [Source64; 3]) -> Option<Computed> {
        let get_field: fn(cube::Face) -> f32 = match self.instruction.op {
            v_cubeid_f32 => |face| face.id,
            v_cubesc_f32 => |face| face.s,
            v_cubetc_f32 => |face| face.t,
            v_cubema_f32 => |face| face.major_axis,
            _ => return None,
        };
        let (rounding, quiets_nans) = (self.mode.single.rounding, self.mode.quiets_nans);
        Some(self.compute_per_lane(&sources, move |x: f32, y: f32, z: f32| {
            let field = concrete(get_field(cube::select_face(x, y, z, rounding)));
            if quiets_nans { field.quiet() } else { field }
        }))
    }
}
