//! The types that a lane can hold.

use std::ops::Div;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Bool,
    U32,
    I32,
    F32,
    U64,
    I64,
    F64,
}

impl Type {
    pub const fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::U32 | Self::I32 | Self::F32 => 32,
            Self::U64 | Self::I64 | Self::F64 => 64,
        }
    }

    /// The dwords that a value occupies in a lane. A `bool` is a bit of a lane mask.
    pub const fn count_dwords(self) -> usize {
        self.bits() as usize / 32
    }

    pub const fn all_ones(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    pub const fn is_wide(self) -> bool {
        self.bits() == 64
    }

    pub const fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    pub const fn is_signed(self) -> bool {
        matches!(self, Self::I32 | Self::I64)
    }
}

pub trait Number: Copy + PartialOrd + Send + 'static {
    const TYPE: Type;

    /// The bit pattern, zero-extended.
    fn bits(self) -> u64;
    /// Reinterprets the low bits of `bits`.
    fn of_bits(bits: u64) -> Self;
    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    fn to_f32(self) -> f32;
    fn to_f64(self) -> f64;
}

/// Arithmetic wraps, and a shift uses only the low bits of its count.
pub trait Integer: Number + Ord {
    /// The value as 64 bits, sign-extended if the type is signed.
    fn extend_to_u64(self) -> u64;
    fn shift_left(self, shift_count: u32) -> Self;
    fn shift_right(self, shift_count: u32) -> Self;
    fn leading_zeros(self) -> u32;
    fn count_ones(self) -> u32;
}

pub trait Real: Number + Div<Output = Self> {
    fn convert_from(value: impl Number) -> Self;
    fn mul_add(self, b: Self, c: Self) -> Self;
    fn sqrt(self) -> Self;
    fn floor(self) -> Self;
    fn trunc(self) -> Self;
    fn round_ties_even(self) -> Self;
}

/// Methods that are one expression each, and always inlined.
macro_rules! methods {
    ($(fn $name:ident($($parameters:tt)*) -> $result:ty { $body:expr })*) => {$(
        #[inline(always)]
        fn $name($($parameters)*) -> $result {
            $body
        }
    )*};
}

macro_rules! integers {
    ($($integer:ty: $name:ident),*) => {$(
        impl Number for $integer {
            const TYPE: Type = Type::$name;

            methods! {
                fn bits(self) -> u64 { self as u64 & Self::TYPE.all_ones() }
                fn of_bits(bits: u64) -> Self { bits as Self }
                fn plus(self, other: Self) -> Self { self.wrapping_add(other) }
                fn minus(self, other: Self) -> Self { self.wrapping_sub(other) }
                fn times(self, other: Self) -> Self { self.wrapping_mul(other) }
                fn to_f32(self) -> f32 { self as f32 }
                fn to_f64(self) -> f64 { self as f64 }
            }
        }

        impl Integer for $integer {
            methods! {
                fn extend_to_u64(self) -> u64 { self as u64 }
                fn shift_left(self, shift_count: u32) -> Self { self.wrapping_shl(shift_count) }
                fn shift_right(self, shift_count: u32) -> Self { self.wrapping_shr(shift_count) }
                fn leading_zeros(self) -> u32 { self.leading_zeros() }
                fn count_ones(self) -> u32 { self.count_ones() }
            }
        }
    )*};
}

integers!(u32: U32, i32: I32, u64: U64, i64: I64);

#[inline(always)]
fn is_nan<F: Real>(x: F) -> bool {
    x.partial_cmp(&x).is_none()
}

/// Returns `first` if it is a NaN, and otherwise `second`. Of two NaNs, compiled code propagates
/// the first, but Rust may commute operands. A result must not depend on whether its block was
/// compiled.
#[inline(always)]
fn propagate_first_nan<F: Real>(first: F, second: F) -> F {
    if cfg!(target_arch = "x86_64") && is_nan(first) { first } else { second }
}

/// The NaN that a GPU returns: the first NaN of `operands`, quieted, or else the negative default
/// NaN. A `result` that is not a NaN is returned unchanged.
#[inline(always)]
fn select_nan<F: Real, const N: usize>(result: F, operands: [F; N]) -> F {
    let quiet_bit = if F::TYPE.is_wide() { 51 } else { 22 };
    let mut nan_bits = !0 << quiet_bit;
    for index in (0..N).rev() {
        if is_nan(operands[index]) {
            nan_bits = operands[index].bits() | 1 << quiet_bit;
        }
    }
    if is_nan(result) { F::of_bits(nan_bits) } else { result }
}

/// [`select_nan`] on the hosts that need it. x86-64 arithmetic follows the same rule.
#[inline(always)]
pub(super) fn normalize_nan<F: Real, const N: usize>(result: F, operands: [F; N]) -> F {
    if cfg!(target_arch = "x86_64") { result } else { select_nan(result, operands) }
}

/// `a * b + c`, rounded once. Unlike on x86-64, an invalid product takes priority over a NaN `c`.
#[inline(always)]
pub(super) fn fuse_mul_add<F: Real>(a: F, b: F, c: F) -> F {
    let (product, sum) = (a.times(b), normalize_nan(a.mul_add(b, c), [c]));
    if is_nan(product) { product } else { sum }
}

macro_rules! reals {
    ($($real:ty: $name:ident shift_count $convert:ident),*) => {$(
        impl Number for $real {
            const TYPE: Type = Type::$name;

            methods! {
                fn bits(self) -> u64 { self.to_bits().into() }
                fn of_bits(bits: u64) -> Self { Self::from_bits(bits as _) }
                fn plus(self, other: Self) -> Self { normalize_nan(self + propagate_first_nan(self, other), [self, other]) }
                fn minus(self, other: Self) -> Self { normalize_nan(self - other, [self, other]) }
                fn times(self, other: Self) -> Self { normalize_nan(self * propagate_first_nan(self, other), [self, other]) }
                fn to_f32(self) -> f32 { self as f32 }
                fn to_f64(self) -> f64 { self as f64 }
            }
        }

        impl Real for $real {
            methods! {
                fn convert_from(value: impl Number) -> Self { value.$convert() }
                fn mul_add(self, b: Self, c: Self) -> Self { self.mul_add(b, c) }
                fn sqrt(self) -> Self { normalize_nan(self.sqrt(), [self]) }
                fn floor(self) -> Self { self.floor() }
                fn trunc(self) -> Self { self.trunc() }
                fn round_ties_even(self) -> Self { self.round_ties_even() }
            }
        }
    )*};
}

reals!(f32: F32 shift_count to_f32, f64: F64 shift_count to_f64);

/// A 1-bit integer.
impl Number for bool {
    const TYPE: Type = Type::Bool;

    methods! {
        fn bits(self) -> u64 { self.into() }
        fn of_bits(bits: u64) -> Self { bits & 1 != 0 }
        fn plus(self, other: Self) -> Self { self ^ other }
        fn minus(self, other: Self) -> Self { self ^ other }
        fn times(self, other: Self) -> Self { self & other }
        fn to_f32(self) -> f32 { self.into() }
        fn to_f64(self) -> f64 { self.into() }
    }
}

#[cfg(test)]
mod tests {
    use super::select_nan;

    #[test]
    fn select_nan_returns_the_first_nan_operand_or_the_default_nan() {
        let select =
            |operands: [u32; 2]| select_nan(f32::NAN, operands.map(f32::from_bits)).to_bits();
        assert_eq!(select([0x7fc0_0111, 0xff80_0222]), 0x7fc0_0111);
        assert_eq!(select([0x3f80_0000, 0xff80_0222]), 0xffc0_0222);
        assert_eq!(select([0, 0x7f80_0000]), 0xffc0_0000);
        assert_eq!(select_nan(f64::NAN, [-1.0]).to_bits(), 0xfff8 << 48);
        assert_eq!(select_nan(2.0, [4f64]), 2.0);
    }
}
