//! Run-time selection of the host's SIMD instruction set.

use fearless_simd::{Level, Simd};

/// A SIMD instruction set that this host has. On one host, all levels give the same results, except
/// for the payload of a NaN from a matrix instruction.
#[derive(Clone, Copy, Debug)]
pub struct SimdLevel(SimdUnit);

#[derive(Clone, Copy, Debug)]
pub(crate) enum SimdUnit {
    None,
    #[cfg(target_arch = "x86_64")]
    Avx2(fearless_simd::Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(fearless_simd::Avx512),
    #[cfg(target_arch = "aarch64")]
    Neon(fearless_simd::Neon),
}

impl SimdLevel {
    /// The levels of this host, slowest first.
    pub fn available() -> Vec<Self> {
        let units = [
            Some(SimdUnit::None),
            #[cfg(target_arch = "x86_64")]
            Level::new().as_avx2().map(SimdUnit::Avx2),
            #[cfg(target_arch = "x86_64")]
            Level::new().as_avx512().map(SimdUnit::Avx512),
            #[cfg(target_arch = "aarch64")]
            Level::new().as_neon().map(SimdUnit::Neon),
        ];
        units.into_iter().flatten().map(Self).collect()
    }

    pub fn name(self) -> &'static str {
        match self.0 {
            SimdUnit::None => "scalar",
            #[cfg(target_arch = "x86_64")]
            SimdUnit::Avx2(_) => "avx2",
            #[cfg(target_arch = "x86_64")]
            SimdUnit::Avx512(_) => "avx512",
            #[cfg(target_arch = "aarch64")]
            SimdUnit::Neon(_) => "neon",
        }
    }

    /// Calls `body` with this level's target features. It must be an `#[inline(always)]` closure.
    #[inline(always)]
    pub(crate) fn vectorize<T>(self, body: impl FnOnce() -> T) -> T {
        match self.0 {
            SimdUnit::None => body(),
            #[cfg(target_arch = "x86_64")]
            SimdUnit::Avx2(simd) => simd.vectorize(body),
            #[cfg(target_arch = "x86_64")]
            SimdUnit::Avx512(simd) => simd.vectorize(body),
            #[cfg(target_arch = "aarch64")]
            SimdUnit::Neon(simd) => simd.vectorize(body),
        }
    }

    #[inline(always)]
    pub(crate) fn unit(self) -> SimdUnit {
        self.0
    }
}

/// Evaluates `$body` with `$simd` bound to the token of `$level`, and with its target features.
macro_rules! with_simd {
    ($level:expr, |$simd:ident| $body:expr) => {{
        use fearless_simd::Simd;
        use $crate::host::SimdUnit;
        match $level.unit() {
            SimdUnit::None => with_simd!(@ fearless_simd::Fallback::new(), $simd, $body),
            #[cfg(target_arch = "x86_64")]
            SimdUnit::Avx2(token) => with_simd!(@ token, $simd, $body),
            #[cfg(target_arch = "x86_64")]
            SimdUnit::Avx512(token) => with_simd!(@ token, $simd, $body),
            #[cfg(target_arch = "aarch64")]
            SimdUnit::Neon(token) => with_simd!(@ token, $simd, $body),
        }
    }};
    (@ $token:expr, $simd:ident, $body:expr) => {{
        let $simd = $token;
        $simd.vectorize(#[inline(always)] || $body)
    }};
}
pub(crate) use with_simd;

impl Default for SimdLevel {
    /// The fastest level of this host.
    fn default() -> Self {
        Self::available().pop().unwrap_or(Self(SimdUnit::None))
    }
}
