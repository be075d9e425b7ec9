//! The value type of lane functions, and its operations.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Not, Shl, Shr, Sub};

use super::number::{fuse_mul_add, normalize_nan};
use super::{Integer, Number, Opcode, Real, Type};

/// What a [`Lane`] tracks in addition to its value.
pub trait Domain: Copy {
    /// The domain of a constant.
    const CONSTANT: Self;

    /// Records an operation on `operands` of type `ty`, each with the bits of its value.
    fn record(opcode: Opcode, ty: Type, operands: &[(Self, u64)]) -> Self;

    /// Records that the value is never a denormal, so that flushing it again can be omitted.
    #[inline(always)]
    fn mark_flushed(self) {}

    #[inline(always)]
    fn is_flushed(self) -> bool {
        false
    }
}

impl Domain for () {
    const CONSTANT: Self = ();

    #[inline(always)]
    fn record(_: Opcode, _: Type, _: &[(Self, u64)]) {}
}

/// One lane's `T`. Integers wrap, and a shift uses only the low bits of its count.
#[derive(Clone, Copy)]
pub struct Lane<D, T> {
    pub(super) value: T,
    pub(super) domain: D,
}

pub type Concrete<T> = Lane<(), T>;

#[inline(always)]
pub fn concrete<T: Number>(value: T) -> Concrete<T> {
    constant(value)
}

#[inline(always)]
pub fn constant<D: Domain, T: Number>(value: T) -> Lane<D, T> {
    Lane { value, domain: D::CONSTANT }
}

impl<T> Concrete<T> {
    #[inline(always)]
    pub fn get(self) -> T {
        self.value
    }
}

/// A lane, or a plain number as a constant.
pub trait Operand<D>: Copy {
    type Number: Number;
    fn lane(self) -> Lane<D, Self::Number>;
}

impl<D: Domain, T: Number> Operand<D> for Lane<D, T> {
    type Number = T;

    #[inline(always)]
    fn lane(self) -> Self {
        self
    }
}

impl<D: Domain, T: Number> Operand<D> for T {
    type Number = T;

    #[inline(always)]
    fn lane(self) -> Lane<D, T> {
        constant(self)
    }
}

/// Records `$opcode` on the operands, and returns a lane that holds `$value`.
macro_rules! apply {
    ($opcode:expr, $($operand:ident),* => $value:expr) => {{
        let domain = D::record($opcode, T::TYPE, &[$(($operand.domain, $operand.value.bits())),*]);
        $(let $operand = $operand.value;)*
        Lane { value: $value, domain }
    }};
}

macro_rules! operators {
    ($($trait:ident::$method:ident for $bound:ident and $other:ty: |$a:ident, $b:ident| $value:expr;)*) => {$(
        impl<D: Domain, T: $bound, B: Operand<D, Number = $other>> $trait<B> for Lane<D, T> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: B) -> Self {
                let ($a, $b) = (self, other.lane());
                apply!(Opcode::$trait, $a, $b => $value)
            }
        }
    )*};
}

operators! {
    Add::add for Number and T: |a, b| a.plus(b);
    Sub::sub for Number and T: |a, b| a.minus(b);
    Mul::mul for Number and T: |a, b| a.times(b);
    Div::div for Real and T: |a, b| normalize_nan(a / b, [a, b]);
    BitAnd::bitand for Number and T: |a, b| T::of_bits(a.bits() & b.bits());
    BitOr::bitor for Number and T: |a, b| T::of_bits(a.bits() | b.bits());
    BitXor::bitxor for Number and T: |a, b| T::of_bits(a.bits() ^ b.bits());
    Shl::shl for Integer and u32: |a, shift_count| a.shift_left(shift_count);
    Shr::shr for Integer and u32: |a, shift_count| a.shift_right(shift_count);
}

impl<D: Domain, T: Number> Not for Lane<D, T> {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        self ^ T::of_bits(!0)
    }
}

macro_rules! binary {
    ($($method:ident -> $result:ty: $opcode:ident |$a:ident, $b:ident| $value:expr;)*) => {$(
        #[inline(always)]
        pub fn $method(self, other: impl Operand<D, Number = T>) -> Lane<D, $result> {
            let ($a, $b) = (self, other.lane());
            apply!(Opcode::$opcode, $a, $b => $value)
        }
    )*};
}

macro_rules! unary {
    ($($method:ident: $opcode:ident;)*) => {$(
        #[inline(always)]
        pub fn $method(self) -> Self {
            let x = self;
            apply!(Opcode::$opcode, x => x.$method())
        }
    )*};
}

impl<D: Domain, T: Number> Lane<D, T> {
    binary! {
        lt -> bool: Less |a, b| a < b;
        le -> bool: LessOrEqual |a, b| a <= b;
        eq -> bool: Equal |a, b| a == b;
        ne -> bool: NotEqual |a, b| a != b;
    }

    #[inline(always)]
    pub fn gt(self, other: impl Operand<D, Number = T>) -> Lane<D, bool> {
        other.lane().lt(self)
    }

    #[inline(always)]
    pub fn ge(self, other: impl Operand<D, Number = T>) -> Lane<D, bool> {
        other.lane().le(self)
    }

    /// A bit cast to another type of the same width.
    #[inline(always)]
    pub fn reinterpret<U: Number>(self) -> Lane<D, U> {
        const { assert!(T::TYPE.bits() == U::TYPE.bits()) };
        Lane { value: U::of_bits(self.value.bits()), domain: self.domain }
    }

    /// Converts a 32-bit integer or another float, rounding to nearest.
    #[inline(always)]
    pub fn convert<F: Real>(self) -> Lane<D, F> {
        let x = self;
        apply!(Opcode::Convert(F::TYPE), x => F::convert_from(x))
    }
}

impl<D: Domain, T: Integer> Lane<D, T> {
    binary! {
        min -> T: Min |a, b| a.min(b);
        max -> T: Max |a, b| a.max(b);
    }

    /// Truncates or extends, as `as` does.
    #[inline(always)]
    pub fn cast<U: Integer>(self) -> Lane<D, U> {
        let x = self;
        apply!(Opcode::Convert(U::TYPE), x => U::of_bits(x.extend_to_u64()))
    }

    #[inline(always)]
    pub fn clamp(self, min: T, max: T) -> Self {
        self.max(min).min(max)
    }

    #[inline(always)]
    pub fn leading_zeros(self) -> Self {
        let x = self;
        apply!(Opcode::LeadingZeros, x => T::of_bits(x.leading_zeros().into()))
    }

    #[inline(always)]
    pub fn count_ones(self) -> Self {
        let x = self;
        apply!(Opcode::CountOnes, x => T::of_bits(x.count_ones().into()))
    }
}

impl<D: Domain, T: Real> Lane<D, T> {
    unary! {
        sqrt: Sqrt;
        floor: Floor;
        trunc: Trunc;
        round_ties_even: RoundTiesEven;
    }

    /// See [`Domain::mark_flushed`].
    #[inline(always)]
    pub fn mark_flushed(self) -> Self {
        self.domain.mark_flushed();
        self
    }

    #[inline(always)]
    pub fn is_marked_flushed(self) -> bool {
        self.domain.is_flushed()
    }

    /// `self * b + c`, rounded once.
    #[inline(always)]
    pub fn mul_add(self, b: impl Operand<D, Number = T>, c: impl Operand<D, Number = T>) -> Self {
        let (a, b, c) = (self, b.lane(), c.lane());
        apply!(Opcode::MulAdd, a, b, c => fuse_mul_add(a, b, c))
    }

    /// Evaluates the polynomial whose coefficients, in ascending order, are `terms`. Every NaN in
    /// it is the same, so it omits NaN selection.
    #[inline(always)]
    pub fn evaluate_polynomial<const N: usize>(self, terms: [T; N]) -> Self {
        let mut sum = constant(terms[N - 1]);
        for index in 1..N {
            let (partial_sum, x, term): (Self, Self, Self) =
                (sum, self, constant(terms[N - 1 - index]));
            sum = apply!(Opcode::MulAdd, partial_sum, x, term => partial_sum.mul_add(x, term));
        }
        sum
    }
}

impl<D: Domain> Lane<D, bool> {
    #[inline(always)]
    pub fn select<T: Number>(
        self,
        if_true: impl Operand<D, Number = T>,
        if_false: impl Operand<D, Number = T>,
    ) -> Lane<D, T> {
        let (condition, a, b) = (self, if_true.lane(), if_false.lane());
        apply!(Opcode::Select, condition, a, b => if condition { a } else { b })
    }

    /// One or zero.
    #[inline(always)]
    pub fn count(self) -> Lane<D, u32> {
        self.select(1, 0)
    }
}

impl<D: Domain> Lane<D, u32> {
    /// Builds 64 bits with `self` as the low dword.
    #[inline(always)]
    pub fn join(self, high: Self) -> Lane<D, u64> {
        let domain = D::record(
            Opcode::Join,
            Type::U32,
            &[(self.domain, self.value.into()), (high.domain, high.value.into())],
        );
        Lane { value: u64::from(self.value) | u64::from(high.value) << 32, domain }
    }
}
