//! Arithmetic that rounds to nearest and flushes tiny results.
//!
//! A result is *tiny* if it is below the smallest normal number when rounded with an unbounded
//! exponent. That includes some results that would round up to that number as denormals. Twice
//! such a result is in the normal range, so the functions here compute it to decide.

use super::{Float, ldexp};
use crate::ir::{Domain, Lane};

/// Flushes `result` if it is tiny, given the same operation's result for twice the exact value.
#[inline(always)]
pub fn flush_tiny<D: Domain, F: Float>(result: Lane<D, F>, doubled: Lane<D, F>) -> Lane<D, F> {
    result.flush_if(doubled.abs().lt(F::MIN_NORMAL + F::MIN_NORMAL))
}

#[inline(always)]
pub fn multiply<D: Domain, F: Float>(a: Lane<D, F>, b: Lane<D, F>) -> Lane<D, F> {
    flush_tiny(a * b, (a + a) * b)
}

/// `c` must not be a denormal, which would survive where `a + a` overflows and `b` is zero.
#[inline(always)]
pub fn multiply_add<D: Domain, F: Float>([a, b, c]: [Lane<D, F>; 3]) -> Lane<D, F> {
    flush_tiny(a.mul_add(b, c), (a + a).mul_add(b, c + c))
}

/// `x * 2^power`.
#[inline(always)]
pub fn scale<D: Domain, F: Float>(x: Lane<D, F>, power: Lane<D, i32>) -> Lane<D, F> {
    // Only a significand of all ones can round up to the smallest normal number.
    let can_round_up = x.abs().with_exponent(1).eq(F::of_bits(2 * F::MIN_NORMAL.bits() - 1));
    let result = ldexp(x, power);
    result.flush_if(result.abs().lt(F::MIN_NORMAL) | result.abs().eq(F::MIN_NORMAL) & can_round_up)
}

#[inline(always)]
pub fn convert_to_f32<D: Domain>(x: Lane<D, f64>) -> Lane<D, f32> {
    flush_tiny(x.convert(), (x + x).convert())
}
