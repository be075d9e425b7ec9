//! The arithmetic against `half`, `rustc_apfloat`, the standard library and definitions.

use fastrand::Rng;
use half::{bf16, f16};

use super::Rounding::{self, *};
use super::*;
use crate::ir::concrete;

const ROUNDINGS: [Rounding; 4] = [Nearest, Up, Down, TowardZero];

#[track_caller]
fn assert_identical(actual: f32, expected: f32, input: impl std::fmt::Debug) {
    let is_identical =
        actual.to_bits() == expected.to_bits() || actual.is_nan() && expected.is_nan();
    assert!(is_identical, "input {input:x?}: expected {expected:e}, got {actual:e}");
}

fn generate_floats(count: usize) -> impl Iterator<Item = f32> {
    let mut random = Rng::with_seed(4);
    (0..count).map(move |_| f32::from_bits(random.u32(..)))
}

#[test]
fn widening_16_bit_floats_matches_the_half_crate() {
    for bits in 0..=u16::MAX {
        assert_identical(
            Minifloat::F16.widen(concrete(bits.into())).get(),
            f16::from_bits(bits).to_f32(),
            bits,
        );
        assert_identical(
            Minifloat::BF16.widen(concrete(bits.into())).get(),
            bf16::from_bits(bits).to_f32(),
            bits,
        );
    }
}

#[test]
fn narrowing_to_16_bit_floats_matches_the_half_crate() {
    let edges = [f32::INFINITY, -f32::INFINITY, f32::MAX, 65519.996, 65520.0, -0.0];
    for x in generate_floats(100_000).chain(edges) {
        assert_eq!(
            Minifloat::F16.narrow(concrete(x)).get(),
            u32::from(f16::from_f32(x).to_bits()),
            "{x:e}"
        );
        assert_eq!(
            Minifloat::BF16.narrow(concrete(x)).get(),
            u32::from(bf16::from_f32(x).to_bits()),
            "{x:e}"
        );
    }
}

/// Each format with its fraction bits, bias and largest value, from its specification.
const FORMATS: [(Minifloat, u32, i32, f32); 9] = [
    (Minifloat::F16, 10, 15, 65504.0),
    (Minifloat::BF16, 7, 127, bf16::MAX.to_f32_const()),
    (Minifloat::FP8, 3, 7, 448.0),
    (Minifloat::BF8, 2, 15, 57344.0),
    (Minifloat::FP8_FNUZ, 3, 8, 240.0),
    (Minifloat::BF8_FNUZ, 2, 16, 57344.0),
    (Minifloat::FP6, 3, 1, 7.5),
    (Minifloat::BF6, 2, 3, 28.0),
    (Minifloat::FP4, 1, 1, 6.0),
];

/// The positive values of a format, in the order of their codes.
fn list_values(fraction_bits: u32, bias: i32, max_value: f32) -> Vec<f32> {
    let value = |code: u32| {
        let (exponent, unit) = ((code >> fraction_bits) as i32, 1 << fraction_bits);
        let significand = f64::from(code % unit) / f64::from(unit) + f64::from(exponent.min(1));
        (significand * 2f64.powi(exponent.max(1) - bias)) as f32
    };
    (0..).map(value).take_while(|&value| value <= max_value).collect()
}

#[test]
fn values_between_adjacent_codes_round_as_the_mode_requires() {
    for (format, fraction_bits, bias, max_value) in FORMATS {
        let (values, sign) =
            (list_values(fraction_bits, bias, max_value), 1 << (format.bits() - 1));
        for (code, &[low, high]) in (0..).zip(values.array_windows()) {
            let middle = low + (high - low) / 2.0;
            assert_identical(format.widen(concrete(code + 1)).get(), high, (format, code));
            assert_identical(
                format.widen(concrete((code + 1) | sign)).get(),
                -high,
                (format, code),
            );
            for (x, rounding, increment) in [
                (low, Up, 0),
                (middle.next_down(), Nearest, 0),
                (middle, Nearest, code & 1),
                (middle.next_up(), Nearest, 1),
                (low.next_up(), Up, 1),
                (high.next_down(), Down, 0),
                (high.next_down(), TowardZero, 0),
                (-low.next_up(), Down, sign + 1),
            ] {
                assert_eq!(
                    format.round(concrete(x), rounding, false).get(),
                    code + increment,
                    "{format:?} {x:e}"
                );
            }
            let round_with = |random| {
                format.round_stochastically(concrete(middle), concrete(random), false).get()
            };
            assert_eq!([0x7fff_ffff, 0x8000_0000].map(round_with), [code, code + 1], "{format:?}");
        }
        assert_identical(
            format.widen(concrete(format.round(concrete(f32::MAX), Nearest, true).get())).get(),
            max_value,
            format,
        );
        assert_identical(
            format.widen(concrete(format.round(concrete(f32::MAX), TowardZero, false).get())).get(),
            max_value,
            format,
        );
    }
}

#[test]
fn small_formats_overflow_to_infinity_nan_or_their_maximum() {
    let codes = |format: Minifloat| [1e9, -1e9, -0.0].map(|x| format.narrow(concrete(x)).get());
    assert_eq!(codes(Minifloat::FP8), [0x7f, 0xff, 0x80]);
    assert_eq!(codes(Minifloat::BF8), [0x7c, 0xfc, 0x80]);
    assert_eq!(codes(Minifloat::FP8_FNUZ), [0x80, 0x80, 0]);
    assert_eq!(codes(Minifloat::FP4), [7, 15, 8]);
    assert!(
        Minifloat::FP8.widen(concrete(0xff)).get().is_nan()
            && Minifloat::BF8_FNUZ.widen(concrete(0x80)).get().is_nan()
    );
}

#[test]
fn stochastic_rounding_gives_zero_far_below_the_smallest_denormal() {
    assert_eq!(
        Minifloat::FP8.round_stochastically(concrete(1e-30), concrete(u32::MAX), false).get(),
        0
    );
    assert_eq!(
        Minifloat::F16.round_stochastically(concrete(1e-30), concrete(u32::MAX), false).get(),
        0
    );
}

#[test]
fn ldexp_rounds_once() {
    let mut random = Rng::with_seed(5);
    for x in generate_floats(50_000) {
        let power = random.i32(-300..300);
        assert_identical(
            ldexp(concrete(x), concrete(power)).get(),
            (f64::from(x) * 2f64.powi(power)) as f32,
            (x, power),
        );
        let (x, power) = (f64::from_bits(random.u64(..) >> 2), random.i32(-2200..2200));
        assert_eq!(
            ldexp(concrete(x), concrete(power)).get(),
            Nearest.convert::<f64, f64>(x, power),
            "{x:e} {power}"
        );
    }
    assert_eq!(
        [i32::MIN, i32::MAX].map(|power| ldexp(concrete(1f32), concrete(power)).get()),
        [0.0, f32::INFINITY]
    );
}

#[test]
fn frexp_splits_exactly() {
    for x in generate_floats(50_000).filter(|x| x.is_finite()) {
        let (mantissa, exponent) = frexp(concrete(x));
        let (mantissa, exponent) = (mantissa.get(), exponent.get());
        assert!((0.5..1.0).contains(&mantissa.abs()), "{x:e}");
        assert_eq!(f64::from(mantissa) * 2f64.powi(exponent), f64::from(x));
    }
}

#[test]
fn conversions_to_integers_saturate_as_casts_do() {
    for x in generate_floats(50_000).map(f64::from) {
        assert_eq!(
            (to_i32(concrete(x)).get(), to_u32(concrete(x)).get()),
            (x as i32 as u32, x as u32),
            "{x:e}"
        );
    }
}

#[test]
fn f16_fma_rounds_once() {
    use rustc_apfloat::{Float as _, ieee::Half};
    let mut random = Rng::with_seed(6);
    for _ in 0..50_000 {
        let bits = [(); 3].map(|()| random.u16(..));
        let [a, b, c] = bits.map(|bits| Half::from_bits(bits.into()));
        let expected = f16::from_bits(a.mul_add(b, c).value.to_bits() as u16);
        let sum = narrow_mul_add(bits.map(|bits| concrete(f16::from_bits(bits).to_f32()))).get();
        assert_identical(f16::from_f32(sum).to_f32(), expected.to_f32(), bits);
    }
}

#[test]
fn directed_products_bracket_the_exact_product() {
    for (a, b) in
        generate_floats(5000).zip(generate_floats(5001).skip(1)).filter(|(a, b)| !(a * b).is_nan())
    {
        let exact = f64::from(a) * f64::from(b);
        let [nearest, up, down, zero] = ROUNDINGS.map(|rounding| rounding.mul(a, b));
        assert!(f64::from(down) <= exact && exact <= f64::from(up) && up <= down.next_up());
        assert_eq!((nearest, zero), (a * b, if exact < 0.0 { up } else { down }));
    }
}

#[test]
fn transcendentals_are_within_one_ulp() {
    use std::f64::consts::TAU;
    use transcendental::{cos, exp2, log2, sin};
    let mut random = Rng::with_seed(7);
    for _ in 0..20_000 {
        let (x, positive) =
            (random.f32() * 250.0 - 125.0, f32::from_bits(random.u32(1 << 23..255 << 23)));
        let angle = f64::from(x).fract() * TAU;
        for (actual, exact) in [
            (exp2(concrete(x)).get(), f64::from(x).exp2()),
            (log2(concrete(positive)).get(), f64::from(positive).log2()),
            (sin(concrete(x)).get(), angle.sin()),
            (cos(concrete(x)).get(), angle.cos()),
        ] {
            let ulp = f64::from(actual.abs().next_up() - actual.abs()).max(1e-15);
            assert!(
                (f64::from(actual) - exact).abs() < 0.51 * ulp + 1e-15,
                "{x} {positive:e}: {actual} for {exact}"
            );
        }
    }
}
