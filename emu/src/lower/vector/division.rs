//! `v_div_scale`, `v_div_fmas` and `v_div_fixup`.

use rustc_apfloat::{FloatConvert, ieee::Quad};
use wavetank_isa::table::Op::*;
use wavetank_isa::table::Type;

use super::result::ResultMode;
use crate::lower::Lowering;
use crate::lower::emit::{Computed, lanewise};
use crate::micro_op::{MicroOp, Source64};
use crate::numeric::{Float, division};
use crate::state::{Rounding, SgprIndex, VgprIndex};

impl Lowering<'_> {
    pub(super) fn lower_division<F: Float>(
        &mut self,
        sources: [Source64; 3],
        ty: Type,
    ) -> Option<Computed>
    where
        Quad: FloatConvert<F::Soft>,
    {
        let ResultMode { rounding, flush, .. } = self.get_result_mode(ty);
        let computed = match self.instruction.op {
            v_div_scale_f32 | v_div_scale_f64 => {
                lanewise!(self, &sources, |x: F, denominator: F, numerator: F| {
                    division::scale([x, denominator, numerator])
                })
            }
            v_div_fmas_f32 | v_div_fmas_f64 => self.finish_division::<F>(sources, rounding),
            // A denormal quotient passes through unflushed.
            v_div_fixup_f16 | v_div_fixup_legacy_f16 | v_div_fixup_f32 | v_div_fixup_f64 => {
                // An `f16` overflows when it is narrowed, which takes `FP16_OVFL` into account.
                let overflow = if ty == Type::F16 { Rounding::TowardZero } else { rounding };
                let underflow = if flush { Rounding::TowardZero } else { rounding };
                return Some(lanewise!(
                    self,
                    &sources,
                    |quotient: F, denominator: F, numerator: F| {
                        division::fix_up([quotient, denominator, numerator], overflow, underflow)
                    }
                ));
            }
            _ => return None,
        };
        Some(self.flush_result::<F>(computed, ty))
    }

    /// `v_div_fmas` is a plain FMA unless VCC marks a lane whose operands were scaled.
    fn finish_division<F: Float>(&mut self, sources: [Source64; 3], rounding: Rounding) -> Computed
    where
        Quad: FloatConvert<F::Soft>,
    {
        let ([a, b, c], vcc, lane_mask) =
            (sources, self.config.get_mask_sgprs(SgprIndex::VCC), self.lane_mask);
        let exact = self.compute_per_lane(
            &[a, b, c, Source64::from_sgprs(vcc)],
            move |a: F, b: F, c: F, rescale: bool| {
                division::refine_quotient([a, b, c], rescale, rounding)
            },
        );
        // A zero numerator sets VCC too. It is common, and its quotient is a NaN at this point.
        let scaled_mask = self.allocate_sgpr_pair();
        let flag = std::mem::replace(&mut self.flag_sgprs, scaled_mask);
        let test = lanewise!(self, &[c, Source64::from_sgprs(vcc)], |c: F, rescale: bool| rescale
            & !c.is_nan());
        self.flag_sgprs = flag;
        match (self.compute_fma::<F>(sources), test, exact) {
            (
                Computed::Pending { dword_count, build_op: plain },
                Computed::Pending { build_op: test, .. },
                Computed::Pending { build_op: exact, .. },
            ) if rounding == Rounding::Nearest => {
                let build_op = Box::new(move |vgpr| -> MicroOp {
                    let (plain, test, exact) = (plain(vgpr), test(VgprIndex::ZERO), exact(vgpr));
                    MicroOp::new(move |wave, context| {
                        if wave.sgprs.read_pair(vcc) & wave.sgprs.read_pair(lane_mask) != 0 {
                            test.execute(wave, context)?;
                            if wave.sgprs.read_pair(scaled_mask) != 0 {
                                return exact.execute(wave, context);
                            }
                        }
                        plain.execute(wave, context)
                    })
                });
                Computed::Pending { dword_count, build_op }
            }
            (_, _, exact) => exact,
        }
    }
}
