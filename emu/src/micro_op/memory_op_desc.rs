//! The description of a load or a store, and the profile of its lane addresses, for the JIT.

use crate::fault::AccessKind;
use crate::memory::{ExecContext, GROUP_LANE_COUNT, PREFETCH_MIN_BUFFER_BYTES};
use crate::state::{SgprIndex, VgprIndex, Wave, join_dwords};

/// The address is the sum of `base`, `scalar`, `offset` and a per-lane term.
#[derive(Clone, Copy)]
pub struct MemoryOpDesc {
    pub is_lds: bool,
    /// The first of a pair.
    pub base: Option<SgprIndex>,
    pub scalar: Option<SgprIndex>,
    pub offset: i64,
    pub data: DataOperand,
}

#[derive(Clone, Copy)]
pub enum DataOperand {
    /// Loaded from the address rounded down to a dword.
    Scalar {
        first: SgprIndex,
        dword_count: usize,
    },
    Vector(VectorData),
}

#[derive(Clone, Copy)]
pub struct VectorData {
    /// The low and the high dword of the per-lane address term.
    pub addresses: [VgprIndex; 2],
    /// Holds the mask of the active lanes.
    pub mask: [SgprIndex; 2],
    pub lane_count: usize,
    pub first: VgprIndex,
    /// For each lane: a power of two. Narrow loads clear the rest of their register.
    pub size_bytes: usize,
    pub is_load: bool,
}

/// All lanes are active, and form groups in which their addresses have a constant stride.
#[derive(Clone, Copy)]
pub struct AccessPattern {
    pub group_lane_count: usize,
    /// The element size, or zero.
    pub stride: usize,
}

/// A value profile of the lane addresses of one instruction.
#[derive(Clone, Copy, Default)]
pub struct AccessProfile {
    sample_count: u32,
    /// How many samples matched each of [`VectorData::list_patterns`].
    match_counts: [u32; 4],
    /// Whether its buffer is too large to stay in the host's cache.
    pub is_streaming: bool,
}

impl VectorData {
    /// In order of decreasing cost.
    fn list_patterns(&self) -> [AccessPattern; 4] {
        [
            (GROUP_LANE_COUNT, self.size_bytes),
            (GROUP_LANE_COUNT, 0),
            (self.lane_count, self.size_bytes),
            (self.lane_count, 0),
        ]
        .map(|(group_lane_count, stride)| AccessPattern { group_lane_count, stride })
    }
}

impl AccessProfile {
    /// `wave` must be about to execute the access.
    pub fn record_sample(&mut self, desc: &MemoryOpDesc, wave: &Wave, context: &ExecContext) {
        let DataOperand::Vector(data) = desc.data else { return };
        self.sample_count += 1;
        if wave.sgprs.read_pair(data.mask).count_ones() as usize != data.lane_count {
            return;
        }
        let [low, high] = data.addresses.map(|vgpr| &wave.vgprs[vgpr].0);
        let get_lane_address = |lane: usize| join_dwords(low[lane], high[lane]);
        for (count, AccessPattern { group_lane_count, stride }) in
            self.match_counts.iter_mut().zip(data.list_patterns())
        {
            let is_strided = |lane| {
                get_lane_address(lane).wrapping_sub(get_lane_address(lane - 1)) == stride as u64
            };
            *count += u32::from(
                (1..data.lane_count).all(|lane| lane % group_lane_count == 0 || is_strided(lane)),
            );
        }
        let base = desc.base.map_or(0, |base| wave.sgprs.read_pair(base.pair()));
        let (buffer, _) = context
            .memory
            .find_slice_and_offset(base.wrapping_add(get_lane_address(0)), AccessKind::Read);
        self.is_streaming |= !desc.is_lds && buffer.len() > PREFETCH_MIN_BUFFER_BYTES;
    }

    /// The most frequent pattern, if it matched more than half of the samples.
    pub fn get_dominant_pattern(&self, data: &VectorData) -> Option<AccessPattern> {
        let dominant =
            self.match_counts.into_iter().zip(data.list_patterns()).max_by_key(|&(count, _)| count);
        dominant.filter(|&(count, _)| 2 * count > self.sample_count).map(|(_, pattern)| pattern)
    }
}
