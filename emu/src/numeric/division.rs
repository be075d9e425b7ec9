//! The steps around a Newton-Raphson division: `v_div_scale`, `v_div_fmas` and `v_div_fixup`.
//!
//! The manuals' pseudocode does not divide correctly as printed; docs/semantics.md lists the changes.

use rustc_apfloat::{FloatConvert, ieee::Quad};

use super::{Float, Rounding};
use crate::ir::{Domain, Lane, concrete};

/// The power of two that scales operands away from the limits of the exponent range.
fn get_scale_power<F: Float>() -> i32 {
    if F::BIAS == f32::BIAS { 64 } else { 128 }
}

/// Scales `x`, which is one of the other two. The flag says that the quotient must be scaled back.
#[inline(always)]
pub fn scale<D: Domain, F: Float>(
    [x, denominator, numerator]: [Lane<D, F>; 3],
) -> (Lane<D, F>, Lane<D, bool>) {
    let (denominator_exponent, numerator_exponent) =
        (denominator.get_exponent(), numerator.get_exponent());
    let (difference, limit) = (numerator_exponent - denominator_exponent, (F::BIAS + 1) / 4 * 3);
    let (huge_quotient, tiny_quotient) = (difference.ge(limit), difference.le(-limit));
    let huge_denominator = denominator_exponent.ge(2 * F::BIAS - 1);
    let tiny_numerator = numerator_exponent.le(if F::BIAS == f32::BIAS { 24 } else { 53 });
    let (up, down) =
        (F::power_of_two(get_scale_power::<F>()), F::power_of_two(-get_scale_power::<F>()));
    let scale_if = |scaled: Lane<D, F>, factor: F| x.eq(scaled).select(factor, F::ONE);

    // Each case overrides those before it.
    let mut factor = tiny_numerator.select(up, F::ONE);
    factor = tiny_quotient.select(scale_if(numerator, up), factor);
    factor =
        huge_denominator.select(tiny_quotient.select(scale_if(denominator, down), down), factor);
    factor = denominator_exponent.eq(0).select(up, factor);
    factor = huge_quotient.select(scale_if(denominator, up), factor);
    let zero = denominator.eq(F::ZERO) | numerator.eq(F::ZERO);
    (zero.select(F::DEFAULT_NAN, x * factor), huge_quotient | tiny_quotient)
}

/// The last refinement of a quotient `c`, which undoes [`scale`] where it set its flag.
pub fn refine_quotient<F: Float>([a, b, c]: [F; 3], rescale: bool, rounding: Rounding) -> F
where
    Quad: FloatConvert<F::Soft>,
{
    match (rescale, rounding) {
        (false, Rounding::Nearest) => concrete(a).mul_add(b, c).get(),
        (false, _) => rounding.mul_add(a, b, c),
        (true, _) if concrete(c).get_exponent().get() > F::BIAS => {
            rounding.scaled_mul_add([a, b, c], get_scale_power::<F>())
        }
        (true, _) => rounding.scaled_mul_add([a, b, c], -get_scale_power::<F>()),
    }
}

/// Sets the sign of `quotient`, and replaces it in the special cases. A quotient out of range is
/// rounded by `overflow` or `underflow`.
#[inline(always)]
pub fn fix_up<D: Domain, F: Float>(
    [quotient, denominator, numerator]: [Lane<D, F>; 3],
    overflow: Rounding,
    underflow: Rounding,
) -> Lane<D, F> {
    let (d, n) = (denominator.abs(), numerator.abs());
    let negative = denominator.is_negative() ^ numerator.is_negative();
    let overflowed = quotient.get_exponent().gt(2 * F::BIAS);
    let underflows = (n.get_exponent() - d.get_exponent()).lt(-(F::BIAS + F::FRACTION_BITS));

    // Each case overrides those before it.
    let mut magnitude = quotient.abs();
    magnitude = overflowed
        .select(overflow.overflows_to_infinity(negative).select(F::INFINITY, F::MAX), magnitude);
    magnitude = underflows.select(
        underflow.rounds_away_from_zero(negative).select(F::MIN_DENORMAL, F::ZERO),
        magnitude,
    );
    magnitude = (d.eq(F::INFINITY) | n.eq(F::ZERO)).select(F::ZERO, magnitude);
    magnitude = (d.eq(F::ZERO) | n.eq(F::INFINITY)).select(F::INFINITY, magnitude);
    let mut result = negative.select(-magnitude, magnitude);
    result = (d.eq(n) & (d.eq(F::ZERO) | d.eq(F::INFINITY))).select(F::DEFAULT_NAN, result);
    result = denominator.is_nan().select(denominator.quiet(), result);
    numerator.is_nan().select(numerator.quiet(), result)
}
