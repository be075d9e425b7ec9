//! Permutations of a wave's lanes.

use crate::lower::Lowering;
use crate::state::{MAX_LANE_COUNT, VectorRegister};

/// For each lane, the lane that it reads.
pub type LaneMap = [u8; MAX_LANE_COUNT];

pub fn build_lane_map(get_source: impl Fn(usize) -> usize) -> LaneMap {
    std::array::from_fn(|lane| get_source(lane) as u8)
}

pub fn build_lane_mask(is_set: impl Fn(usize) -> bool) -> u64 {
    (0..MAX_LANE_COUNT).map(|lane| u64::from(is_set(lane)) << lane).sum()
}

/// Returns the lanes whose source lane is in `source_mask`.
pub fn compute_readable_mask(sources: &LaneMap, source_mask: u64) -> u64 {
    if source_mask == !0 {
        !0
    } else {
        build_lane_mask(|lane| source_mask >> (sources[lane] & 63) & 1 != 0)
    }
}

/// Lanes outside `readable_mask` read zero.
pub fn permute_lanes(
    values: &VectorRegister,
    sources: &LaneMap,
    readable_mask: u64,
) -> VectorRegister {
    let mut permuted = VectorRegister::from_fn(|lane| values.0[usize::from(sources[lane] & 63)]);
    if readable_mask != !0 {
        permuted.merge_lanes(&VectorRegister::ZERO, !readable_mask);
    }
    permuted
}

impl Lowering<'_> {
    /// The lanes of a register that are beyond the wave size.
    pub(super) fn get_absent_lane_mask(&self) -> u64 {
        !0u64 << 1 << (self.get_lane_count() - 1)
    }
}
