//! Float operations that are the same for `f32` and `f64`, and conversions to integers.

use super::{Float, Rounding};
use crate::ir::{Domain, Lane, constant};

/// Adding this to an `f64` rounds it to an integer, whose two's complement is in the low bits.
pub(super) const INTEGER_ROUNDING_BIAS: f64 = (3u64 << 51) as f64;

/// Which NaN operands of `min` and `max` make the result a NaN. Two NaNs always do.
#[derive(Clone, Copy)]
pub struct NanRule {
    pub signaling: bool,
    pub quiet: bool,
}

impl NanRule {
    /// IEEE 754-2019 `minimumNumber`, and the older instructions outside IEEE mode.
    pub const NUMBER: Self = Self { signaling: false, quiet: false };
    /// IEEE 754-2019 `minimum`.
    pub const PROPAGATE: Self = Self { signaling: true, quiet: true };

    /// Counts -0 as less than +0.
    #[inline(always)]
    pub fn min<D: Domain, F: Float>(self, a: Lane<D, F>, b: Lane<D, F>) -> Lane<D, F> {
        self.select_operand(a.lt(b) | a.eq(b) & a.is_negative(), a, b)
    }

    #[inline(always)]
    pub fn max<D: Domain, F: Float>(self, a: Lane<D, F>, b: Lane<D, F>) -> Lane<D, F> {
        self.select_operand(a.gt(b) | a.eq(b) & b.is_negative(), a, b)
    }

    #[inline(always)]
    fn select_operand<D: Domain, F: Float>(
        self,
        prefers_first: Lane<D, bool>,
        a: Lane<D, F>,
        b: Lane<D, F>,
    ) -> Lane<D, F> {
        let mut selected = (prefers_first | b.is_nan()).select(a, b);
        for operand in [b, a] {
            let propagates =
                operand.is_nan() & self.quiet | operand.is_signaling() & self.signaling;
            selected = propagates.select(operand, selected);
        }
        selected.quiet()
    }

    /// If any operand is a NaN, returns the minimum of the three.
    #[inline(always)]
    pub fn median<D: Domain, F: Float>(self, [a, b, c]: [Lane<D, F>; 3]) -> Lane<D, F> {
        let (low, high) = (self.min(a, b), self.max(a, b));
        let has_nan = a.is_nan() | b.is_nan() | c.is_nan();
        has_nan.select(self.min(low, c), self.max(low, self.min(high, c)))
    }
}

/// The `clamp` modifier.
#[inline(always)]
pub fn clamp_to_unit<D: Domain, F: Float>(x: Lane<D, F>, nan_is_zero: bool) -> Lane<D, F> {
    clamp_max((x.gt(F::ZERO) | x.is_nan() & !nan_is_zero).select(x, F::ZERO), F::ONE)
}

/// The `omod` modifier: `x * 2^power` for a result `x` that is already rounded to its format, whose
/// smallest normal number is `min_normal`. `rounding` decides only what overflow gives.
#[inline(always)]
pub fn scale_output<D: Domain, F: Float>(
    x: Lane<D, F>,
    power: i32,
    min_normal: F,
    rounding: Rounding,
) -> Lane<D, F> {
    let (magnitude, scaled) = (x.abs(), x * F::power_of_two(power));
    let underflows = magnitude.lt(min_normal * F::power_of_two(-power));
    let finite = rounding
        .overflows_to_infinity(x.is_negative())
        .select(scaled, clamp_range(scaled, -F::MAX, F::MAX));
    let regular = underflows.select(constant(F::ZERO).copysign(x), finite);
    magnitude.lt(min_normal).select(F::ZERO, magnitude.lt(F::INFINITY).select(regular, x))
}

/// Undoes the quieting of a signaling NaN that `result` took from the first such of `sources`.
#[inline(always)]
pub fn restore_signaling<D: Domain, F: Float>(
    result: Lane<D, F>,
    [a, b, c]: [Lane<D, F>; 3],
) -> Lane<D, F> {
    let from_b_or_c = result.is_quieted(b).select(b, result.is_quieted(c).select(c, result));
    result.is_quieted(a).select(a, from_b_or_c)
}

/// Limits `x` to `max`. A NaN is unchanged.
#[inline(always)]
pub fn clamp_max<D: Domain, F: Float>(x: Lane<D, F>, max: F) -> Lane<D, F> {
    x.gt(max).select(max, x)
}

/// Limits `x` to `min..=max`. A NaN is unchanged.
#[inline(always)]
pub fn clamp_range<D: Domain, F: Float>(x: Lane<D, F>, min: F, max: F) -> Lane<D, F> {
    clamp_max(x.lt(min).select(min, x), max)
}

/// Returns a mantissa in `[0.5, 1)` and its exponent. A zero, infinity or NaN is returned
/// unchanged, with exponent 0.
#[inline(always)]
pub fn frexp<D: Domain, F: Float>(x: Lane<D, F>) -> (Lane<D, F>, Lane<D, i32>) {
    let normalizing_power = x.get_exponent().eq(0).select(F::FRACTION_BITS, 0);
    let normal = x * Lane::<D, F>::power_of_two(normalizing_power);
    let is_regular = x.abs().gt(F::ZERO) & x.abs().lt(F::INFINITY);
    (
        is_regular.select(normal.with_exponent(F::BIAS - 1), x),
        is_regular.select(normal.get_exponent() - (F::BIAS - 1) - normalizing_power, 0),
    )
}

/// `x * 2^power`, rounded once.
#[inline(always)]
pub fn ldexp<D: Domain, F: Float>(mut x: Lane<D, F>, power: Lane<D, i32>) -> Lane<D, F> {
    // Each negative scaling stops above the denormals, so that only the last product can round.
    let (min_power, down_power) = (1 - F::BIAS, 2 - F::BIAS + F::FRACTION_BITS);
    let mut remaining_power = power;
    for _ in 0..2 {
        let part = remaining_power
            .lt(min_power)
            .select(down_power, remaining_power.gt(F::BIAS).select(F::BIAS, 0));
        x = x * Lane::<D, F>::power_of_two(part);
        remaining_power = remaining_power - part;
    }
    x * Lane::<D, F>::power_of_two(remaining_power.clamp(min_power, F::BIAS))
}

/// Multiplies or divides by an E8M0 scale, in which 255 is NaN. A finite quotient stays finite,
/// because the narrower destination format decides whether it overflows.
#[inline(always)]
pub fn scale_by_e8m0<D: Domain>(
    x: Lane<D, f32>,
    scale: Lane<D, i32>,
    divide: bool,
) -> Lane<D, f32> {
    let scaled = ldexp(x, if divide { constant(f32::BIAS) - scale } else { scale - f32::BIAS });
    let is_clamped = x.abs().lt(f32::INFINITY) & divide;
    scale
        .eq(255)
        .select(f32::NAN, is_clamped.select(clamp_range(scaled, f32::MIN, f32::MAX), scaled))
}

/// Whether `classes` has the bit for `x`'s class. `min_normal` is that of the source format.
#[inline(always)]
pub fn has_class<D: Domain, F: Float>(
    x: Lane<D, F>,
    classes: Lane<D, u32>,
    min_normal: F,
) -> Lane<D, bool> {
    let magnitude = x.abs();
    let rank = magnitude.gt(F::ZERO).count()
        + magnitude.ge(min_normal).count()
        + magnitude.eq(F::INFINITY).count();
    let number_class = x.is_negative().select(constant(5) - rank, rank + 6);
    let class = x.is_nan().select(x.is_signaling().select(0, 1), number_class);
    (classes >> class & 1).ne(0)
}

/// Returns the bits of `x`, truncated and clamped to `min..=max`. NaN gives zero. Unlike `as`, this
/// vectorizes.
#[inline(always)]
pub fn to_integer<D: Domain, F: Float>(x: Lane<D, F>, min: f64, max: f64) -> Lane<D, u32> {
    let rounded = x.is_nan().select(F::ZERO, x.trunc()).convert::<f64>();
    (clamp_range(rounded, min, max) + INTEGER_ROUNDING_BIAS).reinterpret::<u64>().cast()
}

#[inline(always)]
pub fn to_i32<D: Domain, F: Float>(x: Lane<D, F>) -> Lane<D, u32> {
    to_integer(x, i32::MIN.into(), i32::MAX.into())
}

#[inline(always)]
pub fn to_u32<D: Domain, F: Float>(x: Lane<D, F>) -> Lane<D, u32> {
    to_integer(x, 0.0, u32::MAX.into())
}

/// [`to_i32`], except that a NaN saturates towards its sign. `rounded` is `x` rounded.
#[inline(always)]
pub fn to_i32_saturating_nan<D: Domain, F: Float>(
    x: Lane<D, f32>,
    rounded: Lane<D, F>,
) -> Lane<D, u32> {
    x.is_nan().select(x.is_negative().count() + i32::MAX as u32, to_i32(rounded))
}

/// Converts to a normalized integer: `scale` represents 1, and `min` is 0 or -1.
#[inline(always)]
pub fn to_normalized<D: Domain>(x: Lane<D, f32>, min: f64, scale: f64) -> Lane<D, u32> {
    to_integer((x.convert::<f64>() * scale).round_ties_even(), min * scale, scale)
}

/// The factors of Direct3D 9's product, in which zero times anything is positive zero.
#[inline(always)]
pub fn select_legacy_factor<D: Domain>(factor: Lane<D, f32>, other: Lane<D, f32>) -> Lane<D, f32> {
    (factor.eq(0.0) | other.eq(0.0)).select(0.0, factor)
}

/// Converts `nearest` to the exact value rounded to odd, so that narrowing it rounds only once. The
/// exact value is greater than `nearest` where `is_above`, and less where `is_below`.
#[inline(always)]
fn round_to_odd<D: Domain>(
    nearest: Lane<D, f32>,
    is_above: Lane<D, bool>,
    is_below: Lane<D, bool>,
) -> Lane<D, f32> {
    let inexact = is_above | is_below;
    let is_rounded_away = inexact & (is_below ^ nearest.is_negative());
    ((nearest.reinterpret::<u32>() - is_rounded_away.count()) | inexact.count()).reinterpret()
}

#[inline(always)]
pub fn convert_to_odd<D: Domain>(x: Lane<D, f64>) -> Lane<D, f32> {
    let nearest = x.convert::<f32>();
    round_to_odd(nearest, x.gt(nearest.convert::<f64>()), x.lt(nearest.convert::<f64>()))
}

/// `a * b + c` for widened 16-bit floats, rounded to odd.
#[inline(always)]
pub fn narrow_mul_add<D: Domain>([a, b, c]: [Lane<D, f32>; 3]) -> Lane<D, f32> {
    let product = a * b;
    let sum = product + c;
    let part = sum - product;
    let error = (product - (sum - part)) + (c - part);
    round_to_odd(sum, error.gt(0.0), error.lt(0.0))
}

/// `a * b + c` for any `f32` operands, rounded to odd.
#[inline(always)]
pub fn mixed_mul_add<D: Domain>([a, b, c]: [Lane<D, f32>; 3]) -> Lane<D, f32> {
    let nearest = a.mul_add(b, c);
    let product = a.convert::<f64>() * b.convert::<f64>();
    let (addend, sum) = (c.convert::<f64>(), nearest.convert::<f64>());
    // The term that starts from the greater operand is exact, and neither has the wrong sign.
    let error = ((product - sum) + addend) + ((addend - sum) + product);
    round_to_odd(nearest, error.gt(0.0), error.lt(0.0))
}
