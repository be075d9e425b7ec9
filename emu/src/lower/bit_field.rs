//! Bit fields that are packed across consecutive registers. A field may straddle two.

use crate::micro_op::Source32;
use crate::state::{VectorRegister, Wave};

/// Reads each lane's 32 bits from `bit_offset` upwards.
#[inline(always)]
pub fn read_bit_field(dwords: &[Source32], wave: &Wave, bit_offset: usize) -> VectorRegister {
    let (low, shift) = (dwords[bit_offset / 32].read_lanes(wave), bit_offset % 32);
    let high = dwords.get(bit_offset / 32 + 1).unwrap_or(&Source32::ZERO).read_lanes(wave);
    VectorRegister::from_fn(
        #[inline(always)]
        |lane| low.0[lane] >> shift | high.0[lane] << 1 << (31 - shift),
    )
}

/// Replaces `width` bits from `bit_offset` upwards with `values`, whose other bits must be zero.
#[inline(always)]
pub fn write_bit_field(
    registers: &mut [VectorRegister],
    bit_offset: usize,
    width: usize,
    values: &VectorRegister,
) {
    let (mask, shift) = (u32::MAX >> (32 - width), bit_offset % 32);
    for (old, new) in registers[bit_offset / 32].0.iter_mut().zip(&values.0) {
        *old = *old & !(mask << shift) | new << shift;
    }
    if shift + width > 32 {
        for (old, new) in registers[bit_offset / 32 + 1].0.iter_mut().zip(&values.0) {
            *old = *old & !(mask >> (32 - shift)) | new >> (32 - shift);
        }
    }
}
