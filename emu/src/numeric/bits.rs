//! Integer and bit-field arithmetic.

use crate::ir::{Domain, Integer, Lane, concrete, constant};

/// The field of `width` bits, from 1 to 32, at `offset`.
#[inline(always)]
pub fn extract_field<D: Domain>(
    x: Lane<D, u32>,
    offset: u32,
    width: u32,
    signed: bool,
) -> Lane<D, u32> {
    let top = x << (32 - offset - width);
    if signed { (top.cast::<i32>() >> (32 - width)).cast() } else { top >> (32 - width) }
}

#[inline(always)]
pub fn create_low_mask<D: Domain>(count: Lane<D, u32>) -> Lane<D, u32> {
    (constant(1) << count) - 1
}

#[inline(always)]
pub fn zero_extend_24<D: Domain>(x: Lane<D, u32>) -> Lane<D, i64> {
    (x & 0xff_ffff).cast()
}

#[inline(always)]
pub fn sign_extend_24<D: Domain>(x: Lane<D, u32>) -> Lane<D, i64> {
    extract_field(x, 0, 24, true).cast::<i32>().cast()
}

/// The high half of the product of two 32-bit integers.
#[inline(always)]
pub fn mul_hi<D: Domain, T: Integer>(a: Lane<D, T>, b: Lane<D, T>) -> Lane<D, u32> {
    ((a.cast::<u64>() * b.cast::<u64>()) >> 32).cast()
}

/// A result, and whether it wrapped.
type Overflowing<D, T> = (Lane<D, T>, Lane<D, bool>);

#[inline(always)]
pub fn add_with_carry<D: Domain>(
    a: Lane<D, u32>,
    b: Lane<D, u32>,
    carry: Lane<D, bool>,
) -> Overflowing<D, u32> {
    let sum = a + b + carry.count();
    (sum, sum.lt(a) | sum.eq(a) & carry)
}

#[inline(always)]
pub fn sub_with_borrow<D: Domain>(
    a: Lane<D, u32>,
    b: Lane<D, u32>,
    borrow: Lane<D, bool>,
) -> Overflowing<D, u32> {
    (a - b - borrow.count(), a.lt(b) | a.eq(b) & borrow)
}

#[inline(always)]
pub fn signed_add<D: Domain>(a: Lane<D, i32>, b: Lane<D, i32>) -> Overflowing<D, i32> {
    let sum = a + b;
    (sum, ((sum ^ a) & (sum ^ b)).lt(0))
}

#[inline(always)]
pub fn signed_sub<D: Domain>(a: Lane<D, i32>, b: Lane<D, i32>) -> Overflowing<D, i32> {
    let difference = a - b;
    (difference, ((a ^ b) & (a ^ difference)).lt(0))
}

/// Replaces a result that overflowed with the limit of its range.
#[inline(always)]
pub fn saturate_overflow<D: Domain>((wrapped, overflowed): Overflowing<D, i32>) -> Lane<D, i32> {
    overflowed.select(wrapped >> 31 ^ i32::MIN, wrapped)
}

/// Counts the zeros above the highest set bit, or returns -1 if no bit is set.
#[inline(always)]
pub fn find_first_bit_high<D: Domain, T: Integer>(x: Lane<D, T>) -> Lane<D, u32> {
    x.eq(T::of_bits(0)).select(!0, x.leading_zeros().cast::<u32>())
}

/// The position of the lowest bit that is set, or -1 when none is.
#[inline(always)]
pub fn find_first_bit_low<D: Domain, T: Integer>(x: Lane<D, T>) -> Lane<D, u32> {
    x.eq(T::of_bits(0)).select(!0, (!x & (x - T::of_bits(1))).count_ones().cast::<u32>())
}

/// Counts the leading bits that equal the sign bit, or returns -1 if all do.
#[inline(always)]
pub fn count_leading_signs<D: Domain, T: Integer>(x: Lane<D, T>) -> Lane<D, u32> {
    find_first_bit_high(x ^ x >> (T::TYPE.bits() - 1))
}

#[inline(always)]
pub fn reverse_bits<D: Domain>(mut x: Lane<D, u32>) -> Lane<D, u32> {
    for (shift, low) in [(1, 0x5555_5555), (2, 0x3333_3333), (4, 0x0f0f_0f0f), (8, 0x00ff_00ff)] {
        x = x >> shift & low | (x & low) << shift;
    }
    x >> 16 | x << 16
}

/// The low half of `high:low`, shifted right by less than 32.
#[inline(always)]
pub fn funnel_shift_right<D: Domain>(
    high: Lane<D, u32>,
    low: Lane<D, u32>,
    shift: Lane<D, u32>,
) -> Lane<D, u32> {
    low >> shift | high << 1 << !shift
}

#[inline(always)]
pub fn select_median<D: Domain, T: Integer>(
    a: Lane<D, T>,
    b: Lane<D, T>,
    c: Lane<D, T>,
) -> Lane<D, T> {
    a.min(b).max(a.max(b).min(c))
}

#[inline(always)]
pub fn pack_halves<D: Domain>(low: Lane<D, u32>, high: Lane<D, u32>) -> Lane<D, u32> {
    low & 0xffff | high << 16
}

/// `s_bfe`: `layout` has the offset in its low bits and the width from bit 16. The width is limited
/// to that of `T`.
#[inline(always)]
pub fn extract_scalar_field<D: Domain, T: Integer>(
    x: Lane<D, T>,
    layout: Lane<D, u32>,
) -> Lane<D, T> {
    let width = (layout >> 16 & 0x7f).min(T::TYPE.bits());
    let unused_bit_count = constant(T::TYPE.bits()) - width;
    width.eq(0).select(T::of_bits(0), x >> layout << unused_bit_count >> unused_bit_count)
}

/// The lowest bit of each group of four that has any bit set.
fn find_nonzero_quads(x: u64) -> u64 {
    (x | x >> 1 | x >> 2 | x >> 3) & 0x1111_1111_1111_1111
}

/// Sets each group of four bits that has any set.
pub fn expand_to_whole_quads(x: u64) -> u64 {
    find_nonzero_quads(x) * 0xf
}

/// One bit for each group of four.
pub fn compute_quad_mask(x: u64) -> u64 {
    (0..16).map(|quad| (find_nonzero_quads(x) >> (4 * quad) & 1) << quad).sum()
}

pub fn replicate_bits(x: u32) -> u64 {
    (0..32).map(|bit| (u64::from(x >> bit & 1) * 3) << (2 * bit)).sum()
}

/// `v_perm_b32`: each byte of `selectors` picks a byte of `high:low`, a sign, or a constant.
#[inline(always)]
pub fn permute_bytes<D: Domain>(
    high: Lane<D, u32>,
    low: Lane<D, u32>,
    selectors: Lane<D, u32>,
) -> Lane<D, u32> {
    let mut result = constant(0);
    for offset in [0, 8, 16, 24] {
        let selector = selectors >> offset & 0xff;
        let byte = (selector & 4).eq(0).select(low, high) >> (selector << 3) & 0xff;
        let signed = (selector & 2).eq(0).select(low, high) >> (selector << 4);
        let is_ones = selector.lt(12).select((signed & 0x8000).ne(0), selector.ne(12));
        result = result | selector.lt(8).select(byte, is_ones.select(0xff, 0)) << offset;
    }
    result
}

/// The sum of the products of `WIDTH`-bit fields.
#[inline(always)]
pub fn compute_dot<D: Domain, const WIDTH: u32>(
    a: Lane<D, u32>,
    b: Lane<D, u32>,
    signed: [bool; 2],
) -> Lane<D, i64> {
    let mut sum = constant(0);
    for index in 0..32 / WIDTH {
        let element =
            |x, signed| extract_field(x, index * WIDTH, WIDTH, signed).cast::<i32>().cast::<i64>();
        sum = sum + element(a, signed[0]) * element(b, signed[1]);
    }
    sum
}

/// The sum of absolute differences of `width`-bit fields; `masked` skips those where `b` is zero.
#[inline(always)]
pub fn sum_absolute_differences<D: Domain>(
    a: Lane<D, u32>,
    b: Lane<D, u32>,
    width: u32,
    masked: bool,
) -> Lane<D, i64> {
    let mut sum = constant(0u32);
    for index in 0..32 / width {
        let (a, b) = (
            extract_field(a, index * width, width, false),
            extract_field(b, index * width, width, false),
        );
        sum = sum + (b.eq(0) & masked).select(0, a.max(b) - a.min(b));
    }
    sum.cast()
}

/// `v_qsad_pk_u16_u8`: four sums, as `b` slides along `a` a byte at a time.
pub fn compute_sliding_sad(a: u64, b: u32, sums: u64, masked: bool, saturate: bool) -> u64 {
    let sum = |index: u32| {
        let difference =
            sum_absolute_differences(concrete((a >> (8 * index)) as u32), concrete(b), 8, masked)
                .get();
        let sum = (sums >> (16 * index) & 0xffff) + difference as u64;
        if saturate { sum.min(0xffff) } else { sum & 0xffff }
    };
    (0..4).map(|index| sum(index) << (16 * index)).sum()
}

/// The average of each pair of bytes, rounded up where `round` has that byte's low bit.
pub fn average_bytes(a: u32, b: u32, round: u32) -> u32 {
    let average =
        |offset: u32| ((a >> offset & 0xff) + (b >> offset & 0xff) + (round >> offset & 1)) / 2;
    (0..4).map(|byte| average(8 * byte) << (8 * byte)).sum()
}

/// Bit `4a + 2b + c` of `table`, for each bit position.
#[inline(always)]
pub fn apply_truth_table<D: Domain>(table: u8, [a, b, c]: [Lane<D, u32>; 3]) -> Lane<D, u32> {
    let entry = |offset: u32| constant(0u32.wrapping_sub(u32::from(table) >> offset & 1));
    let blend =
        |mask: Lane<D, u32>, clear: Lane<D, u32>, set: Lane<D, u32>| clear & !mask | set & mask;
    let blend_by_c = |offset: u32| blend(c, entry(offset), entry(offset + 1));
    blend(a, blend(b, blend_by_c(0), blend_by_c(2)), blend(b, blend_by_c(4), blend_by_c(6)))
}

/// Advances the linear-feedback shift register of `v_prng_b32` and stochastic rounding.
#[inline(always)]
pub fn advance_lfsr<D: Domain>(x: Lane<D, u32>) -> Lane<D, u32> {
    x << 1 ^ (x >> 31).ne(0).select(197, 0)
}
