//! `v_exp`, `v_log`, `v_sin`, `v_cos` and `v_trig_preop`.
//!
//! The hardware guarantees 1 ULP, and its tables are unpublished. These are Taylor series in double
//! precision, which are almost correctly rounded, identical on every host, and vectorizable.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, TAU};

use super::{Float, INTEGER_ROUNDING_BIAS, Rounding, clamp_range};
use crate::ir::{Domain, Lane, concrete, constant};

/// `1 / n!` from `n = first`, in strides of `stride`.
const fn compute_inverse_factorials<const N: usize>(first: usize, stride: usize) -> [f64; N] {
    let mut terms = [0.0; N];
    let (mut n, mut factorial) = (0, 1.0);
    while n < first + stride * N {
        if n >= first && (n - first).is_multiple_of(stride) {
            terms[(n - first) / stride] = 1.0 / factorial;
        }
        n += 1;
        factorial *= n as f64;
    }
    terms
}

#[inline(always)]
pub fn exp2<D: Domain>(x: Lane<D, f32>) -> Lane<D, f32> {
    exp2_unrounded(x).convert()
}

#[inline(always)]
pub fn exp2_unrounded<D: Domain>(x: Lane<D, f32>) -> Lane<D, f64> {
    let x = clamp_range(x, -200.0, 200.0).convert::<f64>();
    let aligned = x + INTEGER_ROUNDING_BIAS;
    let power = ((aligned.reinterpret::<u64>() + 1023) << 52).reinterpret::<f64>();
    let remainder = (x - (aligned - INTEGER_ROUNDING_BIAS)) * LN_2;
    remainder.evaluate_polynomial(const { compute_inverse_factorials::<10>(0, 1) }) * power
}

/// `x` must not be a denormal.
#[inline(always)]
pub fn log2<D: Domain>(x: Lane<D, f32>) -> Lane<D, f32> {
    const ODD_INVERSES: [f64; 6] = [1.0, 1.0 / 3.0, 1.0 / 5.0, 1.0 / 7.0, 1.0 / 9.0, 1.0 / 11.0];
    let bits = x.reinterpret::<i32>();
    let exponent = (bits - (FRAC_1_SQRT_2 as f32).to_bits() as i32) >> 23;
    let near_one = (bits - (exponent << 23)).reinterpret::<f32>().convert::<f64>();
    let s = (near_one - 1.0) / (near_one + 1.0);
    let log =
        (s * (2.0 * LOG2_E)).mul_add((s * s).evaluate_polynomial(ODD_INVERSES), exponent.convert());
    let if_positive = x.lt(f32::INFINITY).select(log.convert(), x.quiet());
    x.eq(0.0).select(f32::NEG_INFINITY, x.lt(0.0).select(f32::DEFAULT_NAN, if_positive))
}

/// The sine of an angle in `revolutions`, where 1 is a full circle.
#[inline(always)]
pub fn sin<D: Domain>(revolutions: Lane<D, f32>) -> Lane<D, f32> {
    let fraction = (revolutions - revolutions.round_ties_even()).convert::<f64>();
    let folded =
        fraction.abs().gt(0.25).select(constant(0.5).copysign(fraction) - fraction, fraction);
    revolutions.eq(0.0).select(revolutions, compute_reduced_sin(folded))
}

#[inline(always)]
pub fn cos<D: Domain>(revolutions: Lane<D, f32>) -> Lane<D, f32> {
    let fraction = revolutions - revolutions.round_ties_even();
    // `abs` would change the sign of a NaN.
    compute_reduced_sin(
        constant(0.25) - fraction.lt(0.0).select(-fraction, fraction).convert::<f64>(),
    )
}

/// The sine of at most a quarter of a revolution. A zero result is positive.
#[inline(always)]
fn compute_reduced_sin<D: Domain>(revolutions: Lane<D, f64>) -> Lane<D, f32> {
    let angle = revolutions * TAU;
    let series =
        (-angle * angle).evaluate_polynomial(const { compute_inverse_factorials::<8>(1, 2) });
    angle.mul_add(series, 0.0).convert()
}

/// The first 1184 bits of 2/pi. The manuals say 1201, but the hardware reads zeros after these.
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9836e4e441529,
    0xfc2757d1f534ddc0,
    0xdb6295993c439041,
    0xfe5163abdebbc561,
    0xb7246e3a424dd2e0,
    0x06492eea09d1921c,
    0xfe1deb1cb129a73e,
    0xe88235f52ebb4484,
    0xe99c7026b45f7e41,
    0x3991d639835339f4,
    0x9c845f8bbdf9283b,
    0x1ff897ffde05980f,
    0xef2f118b5a0a6d1f,
    0x6d367ecf27cb09b7,
    0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b,
    0x3d0739f78a5292ea,
    0x6bfb5fb11f8d5d08,
    0x5603304600000000,
];

/// Returns segment `segment` of the bits of 2/pi, 53 bits long, for the range reduction of `x`.
pub fn get_two_over_pi_segment(x: f64, segment: u32) -> f64 {
    let exponent = concrete(x).get_exponent().get();
    let skipped = (segment & 31) as i32 * 53 + (exponent - 1077).max(0);
    let get_qword = |index: i32| u128::from(TWO_OVER_PI.get(index as usize).copied().unwrap_or(0));
    let bits = (get_qword(skipped / 64) << 64 | get_qword(skipped / 64 + 1)) << (skipped % 64);
    let scale_power = if exponent >= 1968 { 128 } else { 0 };
    Rounding::TowardZero.convert((bits >> (128 - 53)) as f64, scale_power - 53 - skipped)
}
