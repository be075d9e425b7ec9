//! The float dot products of gfx11 and gfx12, which are not IEEE arithmetic and ignore MODE.
//!
//! The exact products and the accumulator are aligned to one exponent, added as integers and
//! rounded once. The rules are those that rocjitsu's authors inferred from gfx1100 and gfx1201.

use super::{Float, Minifloat, Rounding};
use crate::ir::{Domain, Lane, constant};

/// Bits that alignment keeps below the sum of the largest product's two exponents.
const PRODUCT_FRACTION_BITS: u32 = 24;
/// Bits that alignment keeps below the accumulator's exponent.
const ACCUMULATOR_FRACTION_BITS: u32 = 26;
/// The exponent of a zero product, below that of every other term.
const ZERO_EXPONENT: i32 = -1024;

// A set of infinite terms. Both bits together mark an invalid operation.
const POSITIVE_INFINITY: u32 = 1;
const NEGATIVE_INFINITY: u32 = 2;
const INVALID: u32 = POSITIVE_INFINITY | NEGATIVE_INFINITY;

/// `magnitude * 2^exponent`, with a sign that zero also has.
#[derive(Clone, Copy)]
struct Term<D> {
    magnitude: Lane<D, i32>,
    exponent: Lane<D, i32>,
    is_negative: Lane<D, bool>,
}

impl<D: Domain> Term<D> {
    /// Decodes the low bits of `bits`. Infinities and NaNs decode as large numbers.
    #[inline(always)]
    fn decode(bits: Lane<D, u32>, format: Minifloat, flush: bool) -> Self {
        let unsigned = (bits & (format.sign_bit() - 1)).cast::<i32>();
        let field = unsigned >> format.fraction_bits;
        let significand = unsigned - ((field.max(1) - 1) << format.fraction_bits);
        Self {
            magnitude: (field.eq(0) & flush).select(0, significand),
            exponent: field.max(1) - (format.bias + format.fraction_bits) as i32,
            is_negative: (bits & format.sign_bit()).ne(0),
        }
    }

    /// The magnitude in units of `2^exponent`, rounded toward zero.
    #[inline(always)]
    fn align_magnitude(self, exponent: Lane<D, i32>) -> Lane<D, i32> {
        shift_right(self.magnitude, exponent - self.exponent)
    }

    /// The value in units of `2^exponent`, rounded toward negative infinity.
    #[inline(always)]
    fn align_value(self, exponent: Lane<D, i32>) -> Lane<D, i32> {
        shift_right(negate_if(self.is_negative, self.magnitude), exponent - self.exponent)
    }
}

#[inline(always)]
fn shift_right<D: Domain>(value: Lane<D, i32>, count: Lane<D, i32>) -> Lane<D, i32> {
    value >> count.min(31).cast::<u32>()
}

#[inline(always)]
fn negate_if<D: Domain>(condition: Lane<D, bool>, value: Lane<D, i32>) -> Lane<D, i32> {
    condition.select(constant(0) - value, value)
}

/// The products of one instruction.
struct Products<D, const COUNT: usize> {
    terms: [Term<D>; COUNT],
    max_exponent: Lane<D, i32>,
    infinities: Lane<D, u32>,
    has_nan_factor: Lane<D, bool>,
}

/// The formats of a dot product.
#[derive(Clone, Copy)]
pub struct DotProduct {
    pub factors: [Minifloat; 2],
    /// `None` for `f32`. [`DotProduct::narrow_result`] converts the `f32` sum to this format.
    pub result: Option<Minifloat>,
}

impl DotProduct {
    /// gfx11 adds magnitudes relative to the accumulator's sign. It negates a term of the other
    /// sign, even zero, by one's complement, so `1 * 1 + 0 * -1 + 0` is just below 1. It flushes
    /// `bf16` and `f32` denormals.
    #[inline(always)]
    pub fn compute_gfx11<D: Domain>(self, [a, b, c]: [Lane<D, u32>; 3]) -> Lane<D, f32> {
        let products = self.multiply::<D, 2>([a, b], self.factors[0] == Minifloat::BF16);
        let accumulator = decode_accumulator(c.reinterpret::<f32>().flushed());
        let exponent = self.compute_sum_exponent(&products, accumulator);
        let mut sum = accumulator.align_magnitude(exponent);
        for term in products.terms {
            let magnitude = term.align_magnitude(exponent);
            sum = sum + (term.is_negative ^ accumulator.is_negative).select(!magnitude, magnitude);
        }
        let sum = self.round_to_odd(negate_if(accumulator.is_negative, sum));
        // Rounding to 24 bits precedes the test for underflow.
        let value = sum.convert::<f32>().convert::<f64>() * Lane::<D, f64>::power_of_two(exponent);
        let flushed = value.abs().lt(f64::from(f32::MIN_NORMAL)).select(0.0, value);
        self.apply_non_finite(flushed.convert(), &products, c.reinterpret())
    }

    /// gfx12 adds the `COUNT` products to each other, then to the accumulator, and rounds toward
    /// negative infinity at each alignment.
    #[inline(always)]
    pub fn compute_gfx12<D: Domain, const COUNT: usize>(
        self,
        [a, b, c]: [Lane<D, u32>; 3],
    ) -> Lane<D, f32> {
        let products = self.multiply::<D, COUNT>([a, b], false);
        let accumulator = decode_accumulator(c.reinterpret());
        let exponent = self.compute_sum_exponent(&products, accumulator);
        let mut sum = constant(0);
        for term in products.terms {
            sum = sum + term.align_value(products.max_exponent);
        }
        let is_negligible =
            accumulator.align_magnitude(exponent).eq(0) & exponent.gt(self.get_min_exponent());
        let sum = shift_right(sum, exponent - products.max_exponent)
            + is_negligible.select(0, accumulator.align_value(exponent));
        let value =
            self.round_to_odd(sum).convert::<f64>() * Lane::<D, f64>::power_of_two(exponent);
        let rounded = value.convert::<f32>();
        self.apply_non_finite(rounded.eq(0.0).select(0.0, rounded), &products, c.reinterpret())
    }

    /// `f16` rounds to nearest, and with `saturate` does not overflow. `bf16` truncates.
    #[inline(always)]
    pub fn narrow_result<D: Domain>(self, sum: Lane<D, f32>, saturate: bool) -> Lane<D, u32> {
        if self.has_f16_result() {
            let bits = Minifloat::F16.round(sum, Rounding::Nearest, saturate);
            bits.eq(Minifloat::F16.sign_bit()).select(0, bits)
        } else {
            sum.reinterpret::<u32>() >> 16
        }
    }

    #[inline(always)]
    fn has_f16_result(self) -> bool {
        self.result == Some(Minifloat::F16)
    }

    /// The exponent of the result format's smallest normal number.
    #[inline(always)]
    fn get_min_exponent(self) -> i32 {
        1 - self.result.map_or(f32::BIAS, |format| format.bias as i32)
    }

    #[inline(always)]
    fn multiply<D: Domain, const COUNT: usize>(
        self,
        dwords: [Lane<D, u32>; 2],
        flush: bool,
    ) -> Products<D, COUNT> {
        let zero = Term {
            magnitude: constant(0),
            exponent: constant(ZERO_EXPONENT),
            is_negative: constant(false),
        };
        let mut products = Products {
            terms: [zero; COUNT],
            max_exponent: zero.exponent,
            infinities: constant(0),
            has_nan_factor: constant(false),
        };
        let padding =
            PRODUCT_FRACTION_BITS - self.factors[0].fraction_bits - self.factors[1].fraction_bits;
        for index in 0..COUNT {
            let (mut factors, mut is_non_finite) = ([zero; 2], constant(false));
            for side in 0..2 {
                let (format, bits) =
                    (self.factors[side], dwords[side] >> (32 / COUNT * index) as u32);
                let unsigned = bits & (format.sign_bit() - 1);
                let max_number = format.get_max_finite_bits() + u32::from(format.has_infinity());
                products.has_nan_factor = products.has_nan_factor | unsigned.gt(max_number);
                is_non_finite = is_non_finite | unsigned.gt(format.get_max_finite_bits());
                factors[side] = Term::decode(bits, format, flush);
            }
            let [a, b] = factors;
            let magnitude = (a.magnitude * b.magnitude) << padding;
            let (is_zero, is_negative) = (magnitude.eq(0), a.is_negative ^ b.is_negative);
            let exponent = is_zero.select(ZERO_EXPONENT, a.exponent + b.exponent - padding as i32);
            let infinity =
                is_zero.select(INVALID, is_negative.select(NEGATIVE_INFINITY, POSITIVE_INFINITY));
            products.terms[index] = Term { magnitude, exponent, is_negative };
            products.max_exponent = products.max_exponent.max(exponent);
            products.infinities = products.infinities | is_non_finite.select(infinity, 0);
        }
        products
    }

    /// The exponent of the sum's least significant bit.
    #[inline(always)]
    fn compute_sum_exponent<D: Domain, const COUNT: usize>(
        self,
        products: &Products<D, COUNT>,
        accumulator: Term<D>,
    ) -> Lane<D, i32> {
        let min_exponent = self.get_min_exponent() - ACCUMULATOR_FRACTION_BITS as i32;
        products.max_exponent.max(accumulator.exponent).max(min_exponent)
    }

    /// For an `f16` result, reduces `sum` to 24 bits so that only the final conversion rounds.
    #[inline(always)]
    fn round_to_odd<D: Domain>(self, sum: Lane<D, i32>) -> Lane<D, i32> {
        let is_wide = (sum + (1 << 24)).cast::<u32>().ge(1 << 25) & self.has_f16_result();
        is_wide.select((sum | ((sum & 63) + 63)) & !63, sum)
    }

    /// In order of precedence: a NaN factor, invalid products, a NaN accumulator, infinities.
    #[inline(always)]
    fn apply_non_finite<D: Domain, const COUNT: usize>(
        self,
        finite: Lane<D, f32>,
        products: &Products<D, COUNT>,
        accumulator: Lane<D, f32>,
    ) -> Lane<D, f32> {
        // These narrow to 0xfe3d and 0xfffd.
        let factor_nan = f32::from_bits(match self.result {
            None => 0xffc0_0a3d,
            Some(Minifloat::F16) => 0xffc7_a000,
            Some(_) => 0xfffd_0000,
        });
        let invalid_nan = if self.factors[0].bits() == 8 { factor_nan } else { f32::DEFAULT_NAN };
        let infinities = products.infinities
            | accumulator.eq(f32::INFINITY).select(POSITIVE_INFINITY, 0)
            | accumulator.eq(f32::NEG_INFINITY).select(NEGATIVE_INFINITY, 0);
        let mut result = infinities.eq(POSITIVE_INFINITY).select(f32::INFINITY, finite);
        result = infinities.eq(NEGATIVE_INFINITY).select(f32::NEG_INFINITY, result);
        result = accumulator.is_nan().select(accumulator.quiet(), result);
        result = infinities.eq(INVALID).select(invalid_nan, result);
        products.has_nan_factor.select(factor_nan, result)
    }
}

#[inline(always)]
fn decode_accumulator<D: Domain>(value: Lane<D, f32>) -> Term<D> {
    let fraction_bits = f32::FRACTION_BITS as u32;
    let field = value.get_exponent().max(1);
    let significand = value.abs().reinterpret::<i32>() - ((field - 1) << fraction_bits);
    Term {
        magnitude: significand << (ACCUMULATOR_FRACTION_BITS - fraction_bits),
        exponent: field - (f32::BIAS + ACCUMULATOR_FRACTION_BITS as i32),
        is_negative: value.is_negative(),
    }
}
