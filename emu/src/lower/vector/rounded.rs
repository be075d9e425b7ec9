//! Sums, products and `ldexp`: the arithmetic that follows the rounding mode.
//!
//! Round-to-nearest is written as lane functions, and the other modes use soft-float.

use rustc_apfloat::{FloatConvert, ieee::Quad};
use wavetank_isa::table::Op::*;
use wavetank_isa::table::Type;

use super::float_class::{RoundedOp, is_mixed_to_half};
use super::result::ResultMode;
use crate::ir::concrete;
use crate::lower::Lowering;
use crate::lower::emit::{Computed, lanewise};
use crate::micro_op::Source64;
use crate::numeric::{self, Float, Minifloat, underflow};
use crate::state::Rounding;

/// Scales any `f16` out of its range, but keeps it within that of `f32`.
const MAX_HALF_POWER: i32 = 64;

impl Lowering<'_> {
    pub(super) fn lower_rounded<F: Float>(
        &mut self,
        operation: RoundedOp,
        mut sources: [Source64; 3],
        ty: Type,
    ) -> Computed
    where
        Quad: FloatConvert<F::Soft>,
    {
        let ResultMode { rounding, flush, .. } = self.get_result_mode(ty);
        let is_half = ty == Type::F16;
        let is_mixed = is_mixed_to_half(self.instruction.op);
        // Narrowing flushes an `f16`.
        let flush = flush && !is_half;
        if is_half && matches!(operation, RoundedOp::Ldexp) {
            let power = lanewise!(self, &sources[1..2], |power: i32| {
                power.clamp(-MAX_HALF_POWER, MAX_HALF_POWER)
            });
            sources[1] = self.materialize(power);
        }
        match operation {
            // A sum in the denormal range is exact, so it needs no test for tininess.
            RoundedOp::Add => {
                let sum = match rounding {
                    Rounding::Nearest => lanewise!(self, &sources, |a: F, b: F| a + b),
                    _ => self.compute_per_lane(&sources, move |a: F, b: F| rounding.add(a, b)),
                };
                self.flush_result::<F>(sum, ty)
            }
            RoundedOp::Mul => self.lower_product::<F>(sources, rounding, flush),
            RoundedOp::Fma if is_half && rounding == Rounding::Nearest => match is_mixed {
                true => {
                    lanewise!(self, &sources, |a: f32, b: f32, c: f32| numeric::mixed_mul_add([
                        a, b, c
                    ]))
                }
                false => {
                    lanewise!(self, &sources, |a: f32, b: f32, c: f32| numeric::narrow_mul_add([
                        a, b, c
                    ]))
                }
            },
            RoundedOp::Fma => match (rounding, flush) {
                (Rounding::Nearest, false) => self.compute_fma::<F>(sources),
                (Rounding::Nearest, true) if self.get_float_mode(ty).flush_inputs => {
                    lanewise!(self, &sources, |a: F, b: F, c: F| underflow::multiply_add([a, b, c]))
                }
                _ => self.compute_per_lane(&sources, move |a: F, b: F, c: F| {
                    rounding.mul_add_flushing([a, b, c], flush)
                }),
            },
            RoundedOp::Mad if is_half && !is_mixed => {
                self.compute_per_lane(&sources, move |a: f32, b: f32, c: f32| {
                    let half = |x| {
                        let x = Minifloat::F16.flush_tiny(concrete(x), rounding);
                        Minifloat::F16.widen(Minifloat::F16.round(x, rounding, false)).get()
                    };
                    half(rounding.add(half(rounding.mul(half(a), half(b))), half(c)))
                })
            }
            RoundedOp::Mad => self.lower_unfused(sources, rounding),
            RoundedOp::Ldexp => match (rounding, flush) {
                (Rounding::Nearest, false) => {
                    lanewise!(self, &sources, |x: F, power: i32| numeric::ldexp(x, power))
                }
                (Rounding::Nearest, true) => {
                    lanewise!(self, &sources, |x: F, power: i32| underflow::scale(x, power))
                }
                _ => self.compute_per_lane(&sources, move |x: F, power: i32| {
                    rounding.convert_flushing::<F, F>(x, power, flush)
                }),
            },
        }
    }

    fn lower_product<F: Float>(
        &self,
        sources: [Source64; 3],
        rounding: Rounding,
        flush: bool,
    ) -> Computed {
        match (rounding, flush) {
            (Rounding::Nearest, false) => lanewise!(self, &sources, |a: F, b: F| a * b),
            (Rounding::Nearest, true) => {
                lanewise!(self, &sources, |a: F, b: F| underflow::multiply(a, b))
            }
            _ => self
                .compute_per_lane(&sources, move |a: F, b: F| rounding.mul_flushing(a, b, flush)),
        }
    }

    /// `v_mad_f32`, which rounds its product and keeps no denormals in any mode.
    fn lower_unfused(&self, sources: [Source64; 3], rounding: Rounding) -> Computed {
        if rounding == Rounding::Nearest {
            return lanewise!(self, &sources, |a: f32, b: f32, c: f32| {
                (underflow::multiply(a.flushed(), b.flushed()) + c.flushed()).flushed()
            });
        }
        self.compute_per_lane(&sources, move |a: f32, b: f32, c: f32| {
            let product = rounding.mul_flushing(a.flushed(), b.flushed(), true);
            rounding.add(product, c.flushed()).flushed()
        })
    }

    pub(super) fn compute_fma<F: Float>(&self, sources: [Source64; 3]) -> Computed {
        lanewise!(self, &sources, |a: F, b: F, c: F| a.mul_add(b, c))
    }

    /// The Direct3D 9 products, in which zero times any value is zero.
    pub(super) fn lower_legacy_product(&mut self, [a, b, c]: [Source64; 3]) -> Option<Computed> {
        let op = self.instruction.op;
        let flushes_always = match op {
            v_mul_legacy_f32 | v_mullit_f32 => false,
            v_mad_legacy_f32 | v_mac_legacy_f32 | v_fma_legacy_f32 | v_fmac_legacy_f32 => true,
            _ => return None,
        };
        let ResultMode { rounding, flush, .. } = self.get_result_mode(Type::F32);
        let [left, right] = [[a, b], [b, a]].map(|pair| {
            let factor = lanewise!(self, &pair, |x: f32, other: f32| match flushes_always {
                true => numeric::select_legacy_factor(x.flushed(), other.flushed()),
                false => numeric::select_legacy_factor(x, other),
            });
            self.materialize(factor)
        });
        let sources = [left, right, c];
        Some(match op {
            v_mul_legacy_f32 => self.lower_product::<f32>(sources, rounding, flush),
            v_mullit_f32 => {
                let product = self.lower_product::<f32>(sources, rounding, flush);
                let product = self.materialize(product);
                lanewise!(self, &[product, b, c], |product: f32, b: f32, c: f32| {
                    (b.gt(f32::MIN) & c.gt(0.0)).select(product, f32::MIN)
                })
            }
            v_mad_legacy_f32 | v_mac_legacy_f32 => self.lower_unfused(sources, rounding),
            _ => self.compute_per_lane(&sources, move |a: f32, b: f32, c: f32| {
                rounding.mul_add_flushing([a, b, c.flushed()], true)
            }),
        })
    }
}
