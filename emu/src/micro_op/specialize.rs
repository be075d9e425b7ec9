//! Monomorphizes a micro-op for each SIMD level of the host.

use fearless_simd::{Fallback, Simd};

use super::MicroOp;
use crate::fault::ExecResult;
use crate::host::{SimdLevel, SimdUnit};
use crate::memory::ExecContext;
use crate::state::Wave;

/// A micro-op body that is generic over the SIMD level. `execute` and all its callees must be
/// `#[inline(always)]`: an outlined function is compiled without the target features, and is
/// several times slower.
pub trait SimdMicroOp: Send + 'static {
    fn execute<S: Simd>(&self, simd: S, wave: &mut Wave, context: &mut ExecContext) -> ExecResult;
}

impl SimdLevel {
    pub(crate) fn specialize(self, body: impl SimdMicroOp) -> MicroOp {
        self.specialize_or(body, |body| {
            MicroOp::new(move |wave, context| body.execute(Fallback::new(), wave, context))
        })
    }

    /// `create_fallback` creates the micro-op for the scalar level.
    pub(crate) fn specialize_or<B: SimdMicroOp>(
        self,
        body: B,
        create_fallback: impl FnOnce(B) -> MicroOp,
    ) -> MicroOp {
        match self.unit() {
            SimdUnit::None => create_fallback(body),
            #[cfg(target_arch = "x86_64")]
            SimdUnit::Avx2(simd) => specialize_for_avx2(simd, body),
            #[cfg(target_arch = "x86_64")]
            SimdUnit::Avx512(simd) => specialize_for_avx512(simd, body),
            #[cfg(target_arch = "aarch64")]
            SimdUnit::Neon(simd) => {
                MicroOp::new(move |wave, context| body.execute(simd, wave, context))
            }
        }
    }
}

// A closure inherits the target features of the function it is written in.
fearless_simd::kernel!(
    fn specialize_for_avx2(simd: Avx2, body: impl SimdMicroOp) -> MicroOp {
        MicroOp::new(move |wave, context| body.execute(simd, wave, context))
    }
);

fearless_simd::kernel!(
    fn specialize_for_avx512(simd: Avx512, body: impl SimdMicroOp) -> MicroOp {
        MicroOp::new(move |wave, context| body.execute(simd, wave, context))
    }
);
