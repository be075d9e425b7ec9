//! Arithmetic in any rounding mode, in software. Kernels rarely leave round-to-nearest.

use rustc_apfloat::ieee::Quad;
use rustc_apfloat::{Float as _, FloatConvert, Round};

use super::{Float, underflow};
use crate::ir::{Domain, Lane, concrete};
use crate::state::Rounding;

impl Rounding {
    /// Whether every inexact value of this sign moves away from zero.
    #[inline(always)]
    pub fn rounds_away_from_zero<D: Domain>(self, negative: Lane<D, bool>) -> Lane<D, bool> {
        !negative & (self == Self::Up) | negative & (self == Self::Down)
    }

    /// Whether a value of this sign that is too large becomes infinite.
    #[inline(always)]
    pub fn overflows_to_infinity<D: Domain>(self, negative: Lane<D, bool>) -> Lane<D, bool> {
        self.rounds_away_from_zero(negative) | (self == Self::Nearest)
    }

    fn to_soft(self) -> Round {
        match self {
            Self::Nearest => Round::NearestTiesToEven,
            Self::Up => Round::TowardPositive,
            Self::Down => Round::TowardNegative,
            Self::TowardZero => Round::TowardZero,
        }
    }

    pub fn add<F: Float>(self, a: F, b: F) -> F {
        select_nan_or(a.plus(b), F::from_soft(a.to_soft().add_r(b.to_soft(), self.to_soft()).value))
    }

    pub fn mul<F: Float>(self, a: F, b: F) -> F {
        select_nan_or(
            a.times(b),
            F::from_soft(a.to_soft().mul_r(b.to_soft(), self.to_soft()).value),
        )
    }

    pub fn mul_add<F: Float>(self, a: F, b: F, c: F) -> F {
        let sum = a.to_soft().mul_add_r(b.to_soft(), c.to_soft(), self.to_soft()).value;
        select_nan_or(concrete(a).mul_add(b, c).get(), F::from_soft(sum))
    }

    /// `(a * b + c) * 2^power`, rounded once.
    pub fn scaled_mul_add<F: Float>(self, [a, b, c]: [F; 3], power: i32) -> F
    where
        Quad: FloatConvert<F::Soft>,
    {
        let sum = to_quad(a).mul_add_r(to_quad(b), to_quad(c), Round::TowardZero);
        if !sum.value.is_finite_non_zero() {
            return self.mul_add(a, b, c);
        }
        // Rounding the wide sum to odd preserves which side of a tie it is on.
        let inexact = sum.status.contains(rustc_apfloat::Status::INEXACT);
        self.narrow(Quad::from_bits(sum.value.to_bits() | u128::from(inexact)), power)
    }

    /// `x * 2^power` in another format, or the same.
    pub fn convert<From: Float, To: Float>(self, x: From, power: i32) -> To
    where
        Quad: FloatConvert<To::Soft>,
    {
        select_nan_or(concrete(x).convert::<To>().quiet().get(), self.narrow(to_quad(x), power))
    }

    /// With `flush`, a [tiny](super::underflow) result becomes zero.
    pub fn mul_flushing<F: Float>(self, a: F, b: F, flush: bool) -> F {
        flush_if_tiny(self.mul(a, b), flush, || self.mul(a + a, b))
    }

    pub fn mul_add_flushing<F: Float>(self, [a, b, c]: [F; 3], flush: bool) -> F {
        flush_if_tiny(self.mul_add(a, b, c), flush, || self.mul_add(a + a, b, c + c))
    }

    pub fn convert_flushing<From: Float, To: Float>(self, x: From, power: i32, flush: bool) -> To
    where
        Quad: FloatConvert<To::Soft>,
    {
        flush_if_tiny(self.convert(x, power), flush, || self.convert(x, power.saturating_add(1)))
    }

    /// Rounds to an integral value.
    pub fn round_to_integral(self, x: f32) -> f32 {
        f32::from_soft(x.to_soft().round_to_integral(self.to_soft()).value)
    }

    fn narrow<F: Float>(self, x: Quad, power: i32) -> F
    where
        Quad: FloatConvert<F::Soft>,
    {
        // This range overflows or underflows any `f64`, and is well within that of a `Quad`.
        let scaled = x.scalbn(power.clamp(-4096, 4096));
        F::from_soft(scaled.convert_r(self.to_soft(), &mut false).value)
    }
}

fn to_quad<F: Float>(x: F) -> Quad {
    x.to_soft().convert(&mut false).value
}

/// The software library chooses other NaNs than the GPU, so a NaN comes from `nearest`, the same
/// operation's result in round-to-nearest.
fn select_nan_or<F: Float>(nearest: F, rounded: F) -> F {
    if concrete(nearest).is_nan().get() { nearest } else { rounded }
}

/// `compute_doubled` gives the result for twice the exact value.
fn flush_if_tiny<F: Float>(result: F, flush: bool, compute_doubled: impl FnOnce() -> F) -> F {
    match flush {
        true if concrete(result).abs().get() == F::MIN_NORMAL => {
            underflow::flush_tiny(concrete(result), concrete(compute_doubled())).get()
        }
        true => result.flushed(),
        false => result,
    }
}
