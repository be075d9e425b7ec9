//! Floats narrower than 32 bits, which are computed as `f32` and rounded back.

use super::{Float, Rounding};
use crate::ir::{Domain, Lane, constant};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Minifloat {
    exponent_bits: u32,
    pub(super) fraction_bits: u32,
    pub(super) bias: u32,
    specials: Specials,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Specials {
    /// The top exponent holds infinities and NaNs.
    Ieee,
    /// All ones is NaN, and nothing is infinite.
    AllOnesIsNan,
    /// Negative zero is NaN, and nothing is infinite.
    MinusZeroIsNan,
    /// Every encoding is finite, and overflow saturates.
    None,
}

impl Minifloat {
    pub const F16: Self = Self::new(5, 10, Specials::Ieee);
    pub const BF16: Self = Self::new(8, 7, Specials::Ieee);
    /// The Open Compute Project's formats, on gfx950 and gfx12.
    pub const FP8: Self = Self::new(4, 3, Specials::AllOnesIsNan);
    pub const BF8: Self = Self::new(5, 2, Specials::Ieee);
    /// gfx942's formats, whose bias is one more.
    pub const FP8_FNUZ: Self = Self { bias: 8, ..Self::new(4, 3, Specials::MinusZeroIsNan) };
    pub const BF8_FNUZ: Self = Self { bias: 16, ..Self::new(5, 2, Specials::MinusZeroIsNan) };
    /// The Open Compute Project's microscaling formats.
    pub const FP6: Self = Self::new(2, 3, Specials::None);
    pub const BF6: Self = Self::new(3, 2, Specials::None);
    pub const FP4: Self = Self::new(2, 1, Specials::None);
    /// The fields of packed color formats, which have no sign bit.
    pub const F11: Self = Self::new(5, 6, Specials::Ieee);
    pub const F10: Self = Self::new(5, 5, Specials::Ieee);

    const fn new(exponent_bits: u32, fraction_bits: u32, specials: Specials) -> Self {
        Self { exponent_bits, fraction_bits, bias: (1 << (exponent_bits - 1)) - 1, specials }
    }

    #[inline(always)]
    pub const fn bits(self) -> u32 {
        1 + self.exponent_bits + self.fraction_bits
    }

    #[inline(always)]
    pub(super) const fn sign_bit(self) -> u32 {
        1 << (self.bits() - 1)
    }

    #[inline(always)]
    pub(super) fn has_infinity(self) -> bool {
        self.specials == Specials::Ieee
    }

    /// The bits of the largest finite value.
    #[inline(always)]
    pub(super) const fn get_max_finite_bits(self) -> u32 {
        match self.specials {
            Specials::Ieee => self.sign_bit() - (1 << self.fraction_bits) - 1,
            Specials::AllOnesIsNan => self.sign_bit() - 2,
            Specials::MinusZeroIsNan | Specials::None => self.sign_bit() - 1,
        }
    }

    #[inline(always)]
    pub fn min_normal(self) -> f32 {
        f32::power_of_two(1 - self.bias as i32)
    }

    /// The value of the low bits of `bits`. A signaling NaN stays one.
    #[inline(always)]
    pub fn widen<D: Domain>(self, bits: Lane<D, u32>) -> Lane<D, f32> {
        let fraction_shift = 23 - self.fraction_bits;
        if self.exponent_bits == 8 {
            return (bits << fraction_shift).reinterpret();
        }
        let (magnitude, sign) = (bits & (self.sign_bit() - 1), bits & self.sign_bit());
        let unit = f32::power_of_two(1 - (self.bias + self.fraction_bits) as i32);
        let denormal = (magnitude.cast::<i32>().convert::<f32>() * unit).reinterpret::<u32>();
        let normal = (magnitude << fraction_shift) + ((127 - self.bias) << 23);
        let finite = magnitude.lt(1 << self.fraction_bits).select(denormal, normal);
        let special = magnitude << fraction_shift | f32::INFINITY.to_bits();
        let wide = magnitude.gt(self.get_max_finite_bits()).select(special, finite);
        let is_nan = magnitude.eq(0) & sign.ne(0) & (self.specials == Specials::MinusZeroIsNan);
        (is_nan.select(f32::NAN.to_bits(), wide) | sign << (32 - self.bits())).reinterpret()
    }

    /// Replaces a denormal with zero of the same sign.
    #[inline(always)]
    pub fn flush<D: Domain>(self, bits: Lane<D, u32>) -> Lane<D, u32> {
        let is_tiny = (bits & (self.sign_bit() - 1)).lt(1 << self.fraction_bits);
        is_tiny.select(bits & self.sign_bit(), bits)
    }

    /// Replaces `x` with zero of the same sign if it is [tiny](super::underflow) in this format.
    #[inline(always)]
    pub fn flush_tiny<D: Domain>(self, x: Lane<D, f32>, rounding: Rounding) -> Lane<D, f32> {
        let min_normal = self.min_normal();
        let ulp = min_normal * f32::power_of_two(-1 - self.fraction_bits as i32);
        let threshold = match rounding {
            Rounding::Nearest => constant(min_normal - ulp / 2.0),
            _ => rounding
                .rounds_away_from_zero(x.is_negative())
                .select((min_normal - ulp).next_up(), min_normal),
        };
        x.flush_if(x.abs().lt(threshold))
    }

    /// Clears the quiet bit of `bits` if they were narrowed from a signaling NaN `x`, which must
    /// have been widened from this format.
    #[inline(always)]
    pub fn keep_signaling<D: Domain>(self, bits: Lane<D, u32>, x: Lane<D, f32>) -> Lane<D, u32> {
        bits ^ x.is_signaling().select(1 << (self.fraction_bits - 1), 0)
    }

    /// To nearest, ties to even.
    #[inline(always)]
    pub fn narrow<D: Domain>(self, x: Lane<D, f32>) -> Lane<D, u32> {
        self.round(x, Rounding::Nearest, false)
    }

    /// With `saturate`, a finite value never overflows.
    #[inline(always)]
    pub fn round<D: Domain>(
        self,
        x: Lane<D, f32>,
        rounding: Rounding,
        saturate: bool,
    ) -> Lane<D, u32> {
        let (significand, below_normal) = self.align_significand(x);
        let dropped_bit_count = (below_normal + (23 - self.fraction_bits)).min(31);
        let dropped_mask = (constant(1) << dropped_bit_count) - 1;
        let carry = match rounding {
            Rounding::Nearest => (dropped_mask >> 1) + (significand >> dropped_bit_count & 1),
            _ => rounding.rounds_away_from_zero(x.is_negative()).select(dropped_mask, 0),
        };
        let saturates = !rounding.overflows_to_infinity(x.is_negative()) | saturate;
        self.encode_fields(x, (significand + carry) >> dropped_bit_count, saturates)
    }

    /// Adds the top bits of `random` to the bits that are dropped.
    #[inline(always)]
    pub fn round_stochastically<D: Domain>(
        self,
        x: Lane<D, f32>,
        random: Lane<D, u32>,
        saturate: bool,
    ) -> Lane<D, u32> {
        let ((significand, below_normal), dropped_bit_count) =
            (self.align_significand(x), 23 - self.fraction_bits);
        let sum = (significand >> below_normal.min(31)) + (random >> (32 - dropped_bit_count));
        self.encode_fields(x, sum >> dropped_bit_count, constant(saturate))
    }

    /// Returns the significand of `x`, and the number of binades by which it is below this format's
    /// normal range.
    #[inline(always)]
    fn align_significand<D: Domain>(self, x: Lane<D, f32>) -> (Lane<D, u32>, Lane<D, u32>) {
        let significand =
            x.reinterpret::<u32>() & 0x7f_ffff | x.get_exponent().ne(0).select(1 << 23, 0);
        (significand, (constant(self.get_min_exponent()) - x.get_exponent().max(1)).max(0).cast())
    }

    /// The exponent field of an `f32` that is this format's smallest normal number.
    #[inline(always)]
    fn get_min_exponent(self) -> i32 {
        128 - self.bias as i32
    }

    #[inline(always)]
    fn encode_fields<D: Domain>(
        self,
        x: Lane<D, f32>,
        significand: Lane<D, u32>,
        saturates: Lane<D, bool>,
    ) -> Lane<D, u32> {
        // The significand's leading one, or a carry out of it, adds to the exponent.
        let exponent = (x.get_exponent() - self.get_min_exponent()).max(0).cast::<u32>();
        let magnitude = (exponent << self.fraction_bits) + significand;
        let sign = x.is_negative().select(self.sign_bit(), 0);
        let is_out_of_range =
            magnitude.gt(self.get_max_finite_bits()) & !saturates | x.get_exponent().eq(0xff);
        let finite = sign | magnitude.min(self.get_max_finite_bits());
        match self.specials {
            Specials::Ieee => {
                let fraction = x.reinterpret::<u32>() & 0x7f_ffff | 1 << 22;
                let payload = x.is_nan().select(fraction >> (23 - self.fraction_bits), 0);
                is_out_of_range.select(sign | (self.get_max_finite_bits() + 1) | payload, finite)
            }
            Specials::AllOnesIsNan => {
                is_out_of_range.select(sign | (self.get_max_finite_bits() + 1), finite)
            }
            Specials::MinusZeroIsNan => {
                is_out_of_range.select(self.sign_bit(), magnitude.eq(0).select(0, finite))
            }
            Specials::None => finite,
        }
    }
}
