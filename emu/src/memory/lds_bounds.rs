//! Finds the writes past the end of LDS that mean that dynamic LDS is missing.

use super::MemoryOp;
use crate::fault::{AccessKind, LdsOverflow};
use crate::state::{DynamicLds, LdsBounds, VectorRegister, iter_active_lanes};

impl LdsBounds {
    /// The lowest offset at which the store or atomic `op` is out of bounds.
    #[inline(always)]
    pub fn get_offset_limit(&self, op: &MemoryOp) -> u32 {
        // An atomic on a byte or a short is widened to its dword, inside which LDS may end.
        let size_bytes = match op.get_access_kind() {
            AccessKind::ReadModifyWrite => self.size_bytes.next_multiple_of(4),
            _ => self.size_bytes,
        };
        (size_bytes + 1).saturating_sub(op.size_bytes())
    }

    /// Describes the lanes of a store or an atomic that more dynamic LDS would put in bounds.
    #[cold]
    pub fn find_overflow(
        &self,
        op: &MemoryOp,
        offsets: &VectorRegister,
        lane_mask: u64,
        wave_index: u32,
    ) -> Option<LdsOverflow> {
        let overflow_range =
            self.get_offset_limit(op)..=self.max_bytes.checked_sub(op.size_bytes())?;
        let iter_overflowing_lanes = || {
            iter_active_lanes(lane_mask).filter(|&lane| overflow_range.contains(&offsets.0[lane]))
        };
        let is_dynamic = match self.dynamic {
            DynamicLds::Unused => false,
            // An overrun of a static array starts in bounds; a dynamic array lies wholly past them.
            DynamicLds::Unknown => {
                wave_index == 0 && iter_overflowing_lanes().eq(iter_active_lanes(lane_mask))
            }
            DynamicLds::Used => true,
        };
        let lane = iter_overflowing_lanes().next().filter(|_| is_dynamic)?;
        Some(LdsOverflow {
            lane: lane as u32,
            offset: offsets.0[lane],
            kind: op.get_access_kind(),
            required_bytes: iter_overflowing_lanes()
                .map(|lane| offsets.0[lane] + op.size_bytes())
                .max()?,
        })
    }
}
