//! Predicates over all lanes that return a lane mask. Plain loops do not compile to mask
//! instructions.

use fearless_simd::{prelude::*, u32x16};

pub const LANE_INDICES: [u32; 16] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];

/// The bit of each lane in a mask. Testing a mask against this table vectorizes; shifting the mask
/// by the lane index does not.
pub const LANE_BIT: [u32; 32] = {
    let mut bits = [0; 32];
    let mut lane = 0;
    while lane < bits.len() {
        bits[lane] = 1 << lane;
        lane += 1;
    }
    bits
};

macro_rules! lane_predicates {
    ($($(#[$doc:meta])* $name:ident: |$values:ident, $operand:ident| $predicate:expr;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $name<S: Simd>(simd: S, values: &[u32], $operand: u32) -> u64 {
            let mut lane_mask = 0;
            for (chunk_index, chunk) in values.as_chunks::<16>().0.iter().enumerate() {
                let $values = u32x16::from_slice(simd, chunk);
                lane_mask |= $predicate.to_bitmask() << (16 * chunk_index);
            }
            lane_mask
        }
    )*};
}

lane_predicates! {
    find_equal: |values, other| values.simd_eq(other);
    find_below: |values, limit| values.simd_lt(limit);
    /// The lanes that have any of these bits set.
    find_with_any_bit: |values, bits| (values & bits).simd_ne(0);
}

/// The lanes whose value is that of lane 0 plus `stride` times their index.
#[inline(always)]
pub fn find_strided<S: Simd>(simd: S, values: &[u32], stride: u32) -> u64 {
    let mut expected = u32x16::from_slice(simd, &LANE_INDICES) * stride + values[0];
    let mut lane_mask = 0;
    for (chunk_index, chunk) in values.as_chunks::<16>().0.iter().enumerate() {
        lane_mask |=
            u32x16::from_slice(simd, chunk).simd_eq(expected).to_bitmask() << (16 * chunk_index);
        expected += stride.wrapping_mul(16);
    }
    lane_mask
}

#[inline(always)]
pub fn is_uniform<S: Simd>(simd: S, values: &[u32]) -> bool {
    let mut differences = u32x16::splat(simd, 0);
    for chunk in values.as_chunks::<16>().0 {
        differences |= u32x16::from_slice(simd, chunk) ^ values[0];
    }
    differences.simd_ne(0).all_false()
}

/// The minimum and the maximum over `lane_mask`, which must not be empty.
#[inline(always)]
pub fn find_min_max<S: Simd>(simd: S, values: &[u32], lane_mask: u64) -> (u32, u32) {
    let first = u32x16::splat(simd, values[lane_mask.trailing_zeros() as usize]);
    let bits = u32x16::from_slice(simd, &LANE_BIT[..16]);
    let (mut min, mut max) = (first, first);
    for (chunk_index, chunk) in values.as_chunks::<16>().0.iter().enumerate() {
        let is_active = (bits & (lane_mask >> (16 * chunk_index)) as u32).simd_ne(0);
        let active_values = is_active.select(u32x16::from_slice(simd, chunk), first);
        (min, max) = (min.min(active_values), max.max(active_values));
    }
    (min.reduce_min(), max.reduce_max())
}
