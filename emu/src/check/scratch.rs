//! The checks on a scratch access: which lane owns the bytes, and which store wrote them.

use super::BlockChecker;
use super::instruction_info::{InstructionInfo, MemoryOpInfo};
use super::shadow::{OriginInfo, StoreRecord};
use crate::fault::{AccessKind, Origin, UnscaledSoffset, Violation};
use crate::memory::{AccessLog, Offsets};
use crate::state::{SgprIndex, iter_active_lanes};

/// The stack, frame and base pointers of the calling convention.
const FRAME_REGISTERS: [SgprIndex; 3] = [SgprIndex(32), SgprIndex(33), SgprIndex(34)];

/// A compiler moves no smaller offset from the instruction to `soffset`, since the widest spill
/// still fits in 12 bits.
const MIN_FOLDED_OFFSET: u32 = 4096 - 128;

impl BlockChecker<'_, '_, '_> {
    #[inline(always)]
    pub(super) fn check_scratch(
        &mut self,
        info: &InstructionInfo,
        memory: &MemoryOpInfo,
        log: &AccessLog,
        origin_info: Option<OriginInfo>,
    ) {
        let lane_count = self.checker.config.dialect.wave.lane_count();
        let (get_owner_lane, get_row_index) = (
            |offset: u32| (offset / 4) & (lane_count - 1),
            |offset: u32| offset >> (4 * lane_count).ilog2(),
        );
        let unscaled = memory
            .soffset
            .filter(|_| !log.scratch.is_empty())
            .and_then(|sgpr| self.find_unscaled_soffset(sgpr));
        let mut is_reported = false;
        for access in &log.scratch {
            let first_lane = access.lane_mask.trailing_zeros();
            let (offset, access_kind) =
                (access.get_offset(first_lane as usize), access.op.get_access_kind());
            // All lanes share the descriptor and `soffset`, so the first lane is representative.
            if (get_owner_lane(offset) != first_lane || unscaled.is_some())
                && !std::mem::replace(&mut is_reported, true)
            {
                self.report_violation(
                    info,
                    Violation::ScratchCrossLane {
                        kind: access_kind,
                        owner_lane: get_owner_lane(offset),
                        offset: 4 * get_row_index(offset),
                        unscaled,
                    },
                    access.lane_mask,
                );
            }
            let store = StoreRecord { pc: info.pc, lane_mask: access.lane_mask, origin_info };
            match access.offsets {
                _ if access_kind == AccessKind::Read => {}
                Offsets::Row(start) => self.shadow.stores[get_row_index(start) as usize] = store,
                Offsets::Lanes(_) if origin_info.is_none() => {}
                Offsets::Lanes(_) => iter_active_lanes(access.lane_mask).for_each(|lane| {
                    self.shadow.stores[get_row_index(access.get_offset(lane)) as usize] = store
                }),
            }
        }
    }

    /// `Some` if `soffset` is plausible as a per-lane frame offset, but not as a per-wave offset.
    #[inline(always)]
    fn find_unscaled_soffset(&self, sgpr: SgprIndex) -> Option<UnscaledSoffset> {
        let (soffset, lane_count) =
            (self.wave.sgprs[sgpr], self.checker.config.dialect.wave.lane_count());
        let is_aligned = soffset.is_multiple_of(4 * lane_count);
        if is_aligned && (soffset < MIN_FOLDED_OFFSET || FRAME_REGISTERS.contains(&sgpr)) {
            return None;
        }
        let frames = FRAME_REGISTERS
            .map(|sgpr| self.wave.sgprs[sgpr])
            .into_iter()
            .filter(|_| !self.wave.return_addresses.is_empty());
        let is_in_frame = |&frame: &u32| {
            frame.is_multiple_of(4 * lane_count)
                && frame <= soffset
                && (soffset - frame) as usize * (lane_count as usize) < self.wave.scratch_bytes
        };
        let frame = frames
            .chain([0])
            .filter(is_in_frame)
            .filter(|frame| !is_aligned || soffset - frame >= MIN_FOLDED_OFFSET)
            .max()?;
        (!is_aligned || soffset < MIN_FOLDED_OFFSET * lane_count)
            .then_some(UnscaledSoffset { soffset, frame })
    }

    pub(super) fn get_scratch_origin(
        &self,
        info: &InstructionInfo,
        swizzled_offset: u32,
        lane: usize,
    ) -> OriginInfo {
        let row_index = swizzled_offset / (4 * self.checker.config.dialect.wave.lane_count());
        let (store, load_pc, offset) =
            (self.shadow.stores[row_index as usize], info.pc, 4 * row_index);
        let origin = match (store.lane_mask >> lane & 1 != 0, store.origin_info) {
            (true, Some(origin_info)) => return origin_info,
            (false, _) if store.lane_mask != 0 => {
                Origin::NarrowSpill { load_pc, offset, store_pc: store.pc }
            }
            _ => Origin::Scratch { load_pc, offset },
        };
        OriginInfo::new(origin)
    }
}
