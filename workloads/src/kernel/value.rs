//! Typed values, and the arithmetic on them.

use std::{marker::PhantomData, ops};

use wavetank_isa::{instruction::RegisterFile, table::Op};

use super::{
    Kernel,
    select::{BinaryOp, OperandOrder},
};
use crate::program::{MachineOperand, VReg};

mod sealed {
    pub trait Sealed {}
}

/// What a [`Value`] can hold: `u32`, `f32`, or `u64` in a pair of VGPRs.
pub trait Element: Copy + sealed::Sealed {
    /// The type's name in OpenCL.
    const NAME: &str;
    const DWORDS: u8 = size_of::<Self>() as u8 / 4;
}

/// An [`Element`] of one dword.
pub trait Number: Element {
    fn bits(self) -> u32;
}

macro_rules! elements {
    ($($ty:ty = $name:literal),*) => {$(
        impl sealed::Sealed for $ty {}
        impl Element for $ty {
            const NAME: &str = $name;
        }
    )*};
}

elements!(u32 = "uint", f32 = "float", u64 = "ulong");

impl Number for u32 {
    fn bits(self) -> u32 {
        self
    }
}

impl Number for f32 {
    fn bits(self) -> u32 {
        self.to_bits()
    }
}

/// An immutable value for each work-item. Integer arithmetic wraps.
///
/// A wave-uniform integer stays in an SGPR.
#[derive(Clone, Copy)]
#[must_use]
pub struct Value<'k, T> {
    pub(super) kernel: &'k Kernel,
    pub(super) operand: MachineOperand,
    element: PhantomData<T>,
}

/// A [`Value`], or a Rust number that becomes a constant.
pub trait IntoValue<'k, T> {
    fn into_value(self, kernel: &'k Kernel) -> Value<'k, T>;
}

impl<'k, T> IntoValue<'k, T> for Value<'k, T> {
    fn into_value(self, _: &'k Kernel) -> Self {
        self
    }
}

impl<'k, T: Number> IntoValue<'k, T> for T {
    fn into_value(self, kernel: &'k Kernel) -> Value<'k, T> {
        Value::new(kernel, MachineOperand::from_constant(self.bits()))
    }
}

impl<'k, T> Value<'k, T> {
    pub(super) fn new(kernel: &'k Kernel, operand: impl Into<MachineOperand>) -> Self {
        Self { kernel, operand: operand.into(), element: PhantomData }
    }

    fn convert_operand(&self, other: impl IntoValue<'k, T>) -> MachineOperand {
        other.into_value(self.kernel).operand
    }

    fn emit_compare(self, op: Op, other: impl IntoValue<'k, T>) -> Mask<'k> {
        let kernel = self.kernel;
        let sources = kernel.legalize_sources(op, [self.operand, self.convert_operand(other)]);
        Mask { kernel, register: kernel.emit_scalar_op(op, kernel.count_mask_dwords(), &sources) }
    }
}

macro_rules! operators {
    ($($ty:ty: $operator:ident $method:ident = $vector:ident, $scalar:expr, $order:ident;)*) => {$(
        impl<'k, R: IntoValue<'k, $ty>> ops::$operator<R> for Value<'k, $ty> {
            type Output = Self;

            fn $method(self, right: R) -> Self {
                let binary = BinaryOp { vector: Op::$vector, scalar: $scalar, order: OperandOrder::$order };
                Self::new(self.kernel, self.kernel.emit_binary_op(binary, self.operand, self.convert_operand(right)))
            }
        }
    )*};
}

operators! {
    u32: Add add = v_add_u32, Some(Op::s_add_u32), Commutative;
    u32: Sub sub = v_sub_u32, Some(Op::s_sub_u32), AsWritten;
    u32: Mul mul = v_mul_lo_u32, Some(Op::s_mul_i32), Commutative;
    u32: BitAnd bitand = v_and_b32, Some(Op::s_and_b32), Commutative;
    u32: BitOr bitor = v_or_b32, Some(Op::s_or_b32), Commutative;
    u32: BitXor bitxor = v_xor_b32, Some(Op::s_xor_b32), Commutative;
    u32: Shl shl = v_lshlrev_b32, Some(Op::s_lshl_b32), Reversed;
    u32: Shr shr = v_lshrrev_b32, Some(Op::s_lshr_b32), Reversed;
    f32: Add add = v_add_f32, None, Commutative;
    f32: Sub sub = v_sub_f32, None, AsWritten;
    f32: Mul mul = v_mul_f32, None, Commutative;
}

impl<'k> Value<'k, u32> {
    pub fn less_than(self, other: impl IntoValue<'k, u32>) -> Mask<'k> {
        self.emit_compare(Op::v_cmp_lt_u32, other)
    }

    pub fn equals(self, other: impl IntoValue<'k, u32>) -> Mask<'k> {
        self.emit_compare(Op::v_cmp_eq_u32, other)
    }

    pub fn to_f32(self) -> Value<'k, f32> {
        Value::new(self.kernel, self.kernel.emit_vector_op(Op::v_cvt_f32_u32, [self.operand]))
    }

    /// The 64-bit value whose low half this is.
    pub fn with_high(self, high: impl IntoValue<'k, u32>) -> Value<'k, u64> {
        Value::new(self.kernel, self.kernel.emit_pair([self.operand, self.convert_operand(high)]))
    }
}

impl<'k> Value<'k, f32> {
    pub fn less_than(self, other: impl IntoValue<'k, f32>) -> Mask<'k> {
        self.emit_compare(Op::v_cmp_lt_f32, other)
    }

    /// `self * factor + addend`, rounded once.
    pub fn mul_add(self, factor: impl IntoValue<'k, f32>, addend: impl IntoValue<'k, f32>) -> Self {
        let sources = [self.operand, self.convert_operand(factor), self.convert_operand(addend)];
        Self::new(self.kernel, self.kernel.emit_vector_op(Op::v_fma_f32, sources))
    }
}

impl<'k> Value<'k, u64> {
    /// The low half, then the high.
    pub fn halves(self) -> [Value<'k, u32>; 2] {
        let pair = self.kernel.move_to_vgpr(self.operand);
        [0, 1].map(|half| Value::new(self.kernel, pair.dword(half)))
    }
}

/// A boolean for each work-item.
#[derive(Clone, Copy)]
#[must_use]
pub struct Mask<'k> {
    kernel: &'k Kernel,
    pub(super) register: VReg,
}

impl<'k> Mask<'k> {
    /// Selects one of two values for each work-item, without a branch.
    pub fn select<T: Number>(
        self,
        if_true: impl IntoValue<'k, T>,
        if_false: impl IntoValue<'k, T>,
    ) -> Value<'k, T> {
        let kernel = self.kernel;
        let sources = [
            if_false.into_value(kernel).operand,
            if_true.into_value(kernel).operand,
            self.register.into(),
        ];
        Value::new(kernel, kernel.emit_vector_op(Op::v_cndmask_b32, sources))
    }
}

/// A variable for each work-item, which carries a value across iterations or out of a branch.
#[derive(Clone, Copy)]
pub struct Var<'k, T> {
    kernel: &'k Kernel,
    register: VReg,
    element: PhantomData<T>,
}

impl<'k, T: Number> Var<'k, T> {
    /// Returns the current value. A later [`set`](Self::set) does not change the result.
    pub fn get(self) -> Value<'k, T> {
        Value::new(self.kernel, self.kernel.emit_copy(self.register.into()))
    }

    /// Changes the variable in the lanes that are active.
    pub fn set(self, value: impl IntoValue<'k, T>) {
        self.kernel.emit_alu(
            Op::v_mov_b32,
            self.register,
            &[value.into_value(self.kernel).operand],
        );
    }
}

impl Kernel {
    /// Converts `number` to a [`Value`], for use as a left operand.
    pub fn constant<T: Number>(&self, number: T) -> Value<'_, T> {
        number.into_value(self)
    }

    pub fn var<'k, T: Number>(&'k self, initial: impl IntoValue<'k, T>) -> Var<'k, T> {
        let register = self.emit_copy(initial.into_value(self).operand);
        Var { kernel: self, register, element: PhantomData }
    }

    pub(super) fn emit_pair(&self, halves: [MachineOperand; 2]) -> VReg {
        let pair = self.create_register(RegisterFile::Vector, 2);
        for (half, operand) in (0..).zip(halves) {
            self.emit_alu(Op::v_mov_b32, pair.dword(half), &[operand]);
        }
        pair
    }
}
