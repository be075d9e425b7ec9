//! Scratch accesses. A lane's bytes are swizzled dword by dword with those of the other lanes of its wave.

use fearless_simd::Simd;
use wavetank_isa::feature::Feature;

use super::LoadStoreUnit;
use crate::fault::{ExecResult, Fault};
use crate::host::lanes;
use crate::memory::layout::{Region, is_scratch};
use crate::memory::operation::LaneAddresses;
use crate::memory::{AccessRecord, BufferView, ExecutionKind, GuestSlice, MemoryOp, Offsets};
use crate::state::{
    HalfRegister, LaneAccess, MAX_LANE_COUNT, SgprIndex, VectorRegister, iter_active_lanes,
    join_dwords, merge_lanes,
};

/// Per-lane offsets beyond this are past any scratch, and would overflow when swizzled.
const MAX_LANE_OFFSET: i32 = 1 << 23;

impl<S: Simd> LoadStoreUnit<'_, '_, S> {
    #[inline(always)]
    pub(super) fn get_row_bytes(&self) -> u32 {
        4 * self.dialect.wave.lane_count()
    }

    /// The base of `scratch_*` and private flat addresses.
    #[inline(always)]
    pub fn get_flat_scratch_base(&self) -> u64 {
        let scalars = &self.wave.sgprs;
        let (low, high) =
            (scalars[SgprIndex::FLAT_SCRATCH], scalars[SgprIndex::FLAT_SCRATCH.offset_by(1)]);
        match self.dialect.has_feature(Feature::FlatScratchIsPointer) {
            true => join_dwords(low, high),
            false => Region::Scratch.address() + 256 * u64::from(high),
        }
    }

    /// Whether `view` lays out this wave's scratch as `scratch_*` instructions do.
    #[inline(always)]
    pub fn is_private(&self, view: &BufferView) -> bool {
        is_scratch(view.descriptor.base())
            && view.has_scratch_layout(self.dialect.wave.lane_count())
    }

    /// Every lane accesses the same `offset` of its scratch, as a spill does: whole rows move.
    #[inline(always)]
    pub fn access_uniform_scratch(
        &mut self,
        op: &MemoryOp,
        base: u64,
        offset: u32,
        lane_mask: u64,
    ) -> ExecResult {
        let (row_bytes, dword_count) =
            (u64::from(self.get_row_bytes()), op.size_bytes() as usize / 4);
        let start = base
            .wrapping_sub(self.wave.scratch_address)
            .wrapping_add(u64::from(offset / 4) * row_bytes);
        let end = start.saturating_add(dword_count as u64 * row_bytes);
        let is_aligned =
            offset.is_multiple_of(4) && start.is_multiple_of(size_of::<HalfRegister>() as u64);
        let has_whole_rows = is_aligned && dword_count > 0 && end <= self.wave.scratch_bytes as u64;
        let (MemoryOp::Load { to: first, .. } | MemoryOp::Store { from: first, .. }, true) =
            (*op, has_whole_rows)
        else {
            return self.access_scratch(
                op,
                base,
                &VectorRegister([offset; MAX_LANE_COUNT]),
                lane_mask,
            );
        };

        let memory: &mut [HalfRegister] = bytemuck::cast_slice_mut(&mut self.wave.scratch);
        let mut half_index = start as usize / size_of::<HalfRegister>();
        for row in self.wave.vgprs.get_range_mut(first, dword_count) {
            for half in 0..2 {
                let lane_mask = (lane_mask >> (32 * half)) as u32;
                match op {
                    _ if lane_mask == 0 => {}
                    MemoryOp::Load { .. } => {
                        merge_lanes(row.get_half_mut(half), &memory[half_index + half], lane_mask)
                    }
                    _ => merge_lanes(&mut memory[half_index + half], row.get_half(half), lane_mask),
                }
            }
            half_index += row_bytes as usize / size_of::<HalfRegister>();
        }
        if self.context.listener.is_some() || self.context.log.is_some() {
            self.observe_rows(op, start as u32, lane_mask);
        }
        self.get_stats().record_scratch_access(
            op.get_access_kind(),
            lane_mask,
            op.size_bytes(),
            start as u32..end as u32,
        );
        Ok(())
    }

    #[inline(never)]
    fn observe_rows(&mut self, op: &MemoryOp, start: u32, lane_mask: u64) {
        for dword in 0..op.size_bytes() / 4 {
            let row = start + dword * self.get_row_bytes();
            if let Some(listener) = &mut self.context.listener {
                listener.record_row_access(self.wave.scratch_address + u64::from(row), lane_mask);
            }
            self.log_scratch(op.get_dword_op(dword as usize), lane_mask, || Offsets::Row(row));
        }
    }

    #[inline(always)]
    pub(super) fn log_scratch(
        &mut self,
        op: MemoryOp,
        lane_mask: u64,
        offsets: impl FnOnce() -> Offsets,
    ) {
        if let Some(log) =
            self.context.log.as_mut().filter(|log| log.execution_kind == ExecutionKind::Real)
        {
            log.scratch.push(AccessRecord { op, lane_mask, offsets: offsets() });
        }
    }

    /// Each lane accesses an offset of its scratch, which is swizzled from `base`.
    #[inline(never)]
    pub fn access_scratch(
        &mut self,
        op: &MemoryOp,
        base: u64,
        offsets: &VectorRegister,
        lane_mask: u64,
    ) -> ExecResult {
        self.simd.vectorize(
            #[inline(always)]
            || self.access_swizzled(op, base, offsets, lane_mask),
        )
    }

    #[inline(always)]
    fn access_swizzled(
        &mut self,
        op: &MemoryOp,
        base: u64,
        offsets: &VectorRegister,
        lane_mask: u64,
    ) -> ExecResult {
        let (size_bytes, row_bytes, kind) =
            (op.size_bytes(), self.get_row_bytes(), op.get_access_kind());
        let start = base.wrapping_sub(self.wave.scratch_address);
        let straddles_rows =
            lane_mask & lanes::find_with_any_bit(self.simd, &offsets.0, size_bytes.min(4) - 1) != 0;
        if straddles_rows
            || start > self.wave.scratch_bytes as u64
            || matches!(op, MemoryOp::Atomic(_))
        {
            return self.access_bytewise(op, lane_mask, &|lane, byte| {
                let offset = i64::from(offsets.0[lane].wrapping_add(byte) as i32);
                Some(base.wrapping_add_signed(
                    (offset >> 2) * i64::from(row_bytes) + 4 * lane as i64 + (offset & 3),
                ))
            });
        }
        let mut swizzled = VectorRegister::from_fn(|lane| {
            let offset = (offsets.0[lane] as i32).clamp(-MAX_LANE_OFFSET, MAX_LANE_OFFSET);
            let row_offset = (offset >> 2) * row_bytes as i32 + (offset & 3);
            (row_offset as u32).wrapping_add(4 * lane as u32 + start as u32)
        });
        let (min_offset, max_offset) = lanes::find_min_max(self.simd, &swizzled.0, lane_mask);

        let dword_count = size_bytes.div_ceil(4);
        for dword in 0..dword_count {
            let (dword_op, wave, context) =
                (op.get_dword_op(dword as usize), &mut *self.wave, &mut *self.context);
            if let Some(listener) = &mut context.listener {
                listener.record_access(
                    wave.scratch_address,
                    &LaneAccess {
                        offsets: &swizzled,
                        displacement: 0,
                        lane_mask,
                        size_bytes: dword_op.size_bytes(),
                        is_atomic: false,
                    },
                );
            }
            let addresses = LaneAddresses {
                slice: GuestSlice::from_scratch(&mut wave.scratch, wave.scratch_bytes),
                offsets: &swizzled,
                lane_mask,
            };
            let out_of_bounds_mask = dword_op.execute(
                self.simd,
                &addresses,
                &mut wave.vgprs,
                &mut context.memory_op_stats[self.op_id.0],
            );
            if let Some(lane) = iter_active_lanes(out_of_bounds_mask).next() {
                let offset =
                    (start / u64::from(row_bytes) * 4) as i64 + i64::from(offsets.0[lane] as i32);
                return Err(Fault::ScratchOverflow {
                    lane: Some(lane as u32),
                    offset,
                    size_bytes,
                    kind,
                }
                .into());
            }
            self.log_scratch(dword_op, lane_mask, || Offsets::Lanes(swizzled));
            swizzled = swizzled.add_scalar(row_bytes);
        }
        self.get_stats().record_scratch_access(
            kind,
            lane_mask,
            size_bytes,
            min_offset..max_offset + (dword_count - 1) * row_bytes + 1,
        );
        Ok(())
    }
}
