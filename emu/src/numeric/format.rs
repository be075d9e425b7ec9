//! What the `f32` and `f64` formats have in common, and the fields of a float.

use std::ops::{Add, Mul, Neg};

use rustc_apfloat::ieee::{Double, Quad, Single};
use rustc_apfloat::{Float as SoftFloat, FloatConvert};

use crate::ir::{Domain, Integer, Lane, Number, Operand, Real, concrete, constant};

pub trait Float: Real + Add<Output = Self> + Mul<Output = Self> + Neg<Output = Self> {
    /// The signed integer of the same width.
    type Bits: Integer;
    /// The same format in software, for the rounding modes that the host is not set to.
    type Soft: SoftFloat + FloatConvert<Quad>;

    const ZERO: Self;
    const ONE: Self;
    const INFINITY: Self;
    const MAX: Self;
    const MIN_NORMAL: Self;
    const MIN_DENORMAL: Self;
    /// The result of an invalid operation.
    const DEFAULT_NAN: Self;
    const BIAS: i32;
    const FRACTION_BITS: i32;

    fn to_soft(self) -> Self::Soft {
        Self::Soft::from_bits(self.bits().into())
    }

    fn from_soft(soft: Self::Soft) -> Self {
        Self::of_bits(soft.to_bits() as u64)
    }

    /// `2^power`, which must be a normal number.
    #[inline(always)]
    fn power_of_two(power: i32) -> Self {
        Lane::power_of_two(concrete(power)).get()
    }

    #[inline(always)]
    fn flushed(self) -> Self {
        concrete(self).flushed().get()
    }
}

macro_rules! floats {
    ($($float:ident as $bits:ident and $soft:ident),*) => {$(
        impl Float for $float {
            type Bits = $bits;
            type Soft = $soft;

            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const INFINITY: Self = $float::INFINITY;
            const MAX: Self = $float::MAX;
            const MIN_NORMAL: Self = $float::MIN_POSITIVE;
            const MIN_DENORMAL: Self = $float::from_bits(1);
            const DEFAULT_NAN: Self = $float::from_bits(!0 << (Self::FRACTION_BITS - 1));
            const BIAS: i32 = $float::MAX_EXP - 1;
            const FRACTION_BITS: i32 = $float::MANTISSA_DIGITS as i32 - 1;
        }
    )*};
}

floats!(f32 as i32 and Single, f64 as i64 and Double);

#[inline(always)]
fn get_bits<F: Float>(x: F) -> F::Bits {
    F::Bits::of_bits(x.bits())
}

#[inline(always)]
fn get_quiet_bit<F: Float>() -> F::Bits {
    F::Bits::of_bits(1 << (F::FRACTION_BITS - 1))
}

impl<D: Domain, F: Float> Lane<D, F> {
    #[inline(always)]
    fn to_bits(self) -> Lane<D, F::Bits> {
        self.reinterpret()
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        (self.to_bits() & !constant(get_bits(-F::ZERO))).reinterpret()
    }

    #[inline(always)]
    pub fn copysign(self, sign: Self) -> Self {
        (self.abs().to_bits() | sign.to_bits() & get_bits(-F::ZERO)).reinterpret()
    }

    #[inline(always)]
    pub fn is_nan(self) -> Lane<D, bool> {
        self.ne(self)
    }

    #[inline(always)]
    pub fn is_negative(self) -> Lane<D, bool> {
        self.to_bits().lt(get_bits(F::ZERO))
    }

    #[inline(always)]
    pub fn is_signaling(self) -> Lane<D, bool> {
        self.is_nan() & (self.to_bits() & get_quiet_bit::<F>()).eq(get_bits(F::ZERO))
    }

    /// Sets a NaN's quiet bit.
    #[inline(always)]
    pub fn quiet(self) -> Self {
        self.is_nan().select(self.to_bits() | get_quiet_bit::<F>(), self.to_bits()).reinterpret()
    }

    /// The exponent field.
    #[inline(always)]
    pub fn get_exponent(self) -> Lane<D, i32> {
        (self.abs().to_bits() >> F::FRACTION_BITS as u32).cast()
    }

    #[inline(always)]
    pub fn with_exponent(self, field: impl Operand<D, Number = i32>) -> Self {
        let field = field.lane().cast::<F::Bits>() << F::FRACTION_BITS as u32;
        (self.to_bits() & !constant(get_bits(F::INFINITY)) | field).reinterpret()
    }

    /// `2^power`, which must be a normal number.
    #[inline(always)]
    pub fn power_of_two(power: Lane<D, i32>) -> Self {
        constant(F::ZERO).with_exponent(power + F::BIAS)
    }

    /// Replaces a denormal with zero of the same sign.
    #[inline(always)]
    pub fn flushed(self) -> Self {
        if self.is_marked_flushed() {
            return self;
        }
        self.flush_if((self.to_bits() & get_bits(F::INFINITY)).eq(get_bits(F::ZERO)))
    }

    /// Zero of the same sign where `is_tiny`, which must hold for every denormal.
    #[inline(always)]
    pub fn flush_if(self, is_tiny: Lane<D, bool>) -> Self {
        is_tiny.select(constant(F::ZERO).copysign(self), self).mark_flushed()
    }

    /// Whether it is `other` with the quiet bit set.
    #[inline(always)]
    pub fn is_quieted(self, other: Self) -> Lane<D, bool> {
        other.is_nan() & self.to_bits().eq(other.to_bits() | get_quiet_bit::<F>())
    }
}

impl<D: Domain, F: Float> Neg for Lane<D, F> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        (self.to_bits() ^ get_bits(-F::ZERO)).reinterpret()
    }
}
