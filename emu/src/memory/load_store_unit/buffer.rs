//! Accesses through a descriptor. Dwords that are out of its range read zero and are not written.

use fearless_simd::Simd;

use super::{FlatAddresses, LoadStoreUnit};
use crate::fault::ExecResult;
use crate::host::lanes;
use crate::memory::{Atomic, BufferLanes, MemoryOp};
use crate::state::VectorRegister;

impl<S: Simd> LoadStoreUnit<'_, '_, S> {
    #[inline(never)]
    pub fn access_buffer(
        &mut self,
        op: &MemoryOp,
        buffer: &BufferLanes,
        mut lane_mask: u64,
    ) -> ExecResult {
        if buffer.view.descriptor.is_ignored() {
            return Ok(());
        }
        if let Some(size_bytes) = buffer.view.get_linear_size() {
            lane_mask = self.simd.vectorize(
                #[inline(always)]
                || {
                    self.access_linear(
                        op,
                        buffer.view.get_base(),
                        size_bytes,
                        &buffer.offsets,
                        lane_mask,
                    )
                },
            )?;
        }
        let (bytes, is_atomic) = (op.size_bytes(), matches!(op, MemoryOp::Atomic(_)));
        self.access_bytewise(op, lane_mask, &|lane, byte| {
            // Each dword is checked separately, but an atomic as a whole.
            let checked_bytes =
                if is_atomic { 0..bytes } else { byte & !3..bytes.min((byte | 3) + 1) };
            buffer.locate_byte(lane, byte, checked_bytes)
        })
    }

    /// Executes the lanes that are wholly inside or outside `range_bytes`, and returns the others.
    #[inline(always)]
    fn access_linear(
        &mut self,
        op: &MemoryOp,
        base: u64,
        range_bytes: u32,
        offsets: &VectorRegister,
        lane_mask: u64,
    ) -> ExecResult<u64> {
        let offset_limit = range_bytes.saturating_sub(op.size_bytes() - 1);
        let inside_mask = lane_mask & lanes::find_below(self.simd, &offsets.0, offset_limit);
        let outside_mask = lane_mask & !lanes::find_below(self.simd, &offsets.0, range_bytes);
        self.access_flat(
            op,
            &FlatAddresses::new(base, offsets, &VectorRegister::ZERO),
            inside_mask,
            false,
        )?;
        if outside_mask != 0 {
            self.zero_out_of_range_lanes(op, outside_mask);
        }
        Ok(lane_mask & !inside_mask & !outside_mask)
    }

    /// Clears the result in the lanes that failed the range check.
    #[inline(always)]
    pub(super) fn zero_out_of_range_lanes(&mut self, op: &MemoryOp, lane_mask: u64) {
        if let MemoryOp::Load { to: result, .. }
        | MemoryOp::Atomic(Atomic { result: Some(result), .. }) = *op
        {
            for register in
                self.wave.vgprs.get_range_mut(result, op.size_bytes().div_ceil(4) as usize)
            {
                register.merge_lanes(&VectorRegister::ZERO, lane_mask);
            }
        }
    }
}
