//! Routes a wave's addresses to global memory, LDS or its scratch.
//!
//! The lanes in one allocation execute together. An irregular access, such as a dword that
//! straddles two rows of a swizzle, executes byte by byte.

mod buffer;
mod bytewise;
mod scratch;

use std::sync::atomic::{Ordering, fence};

use fearless_simd::Simd;
use wavetank_isa::set::Dialect;

use super::layout::{PRIVATE_APERTURE, SHARED_APERTURE, is_scratch};
use super::operation::LaneAddresses;
use super::{AccessRecord, ExecutionKind, GuestSlice, MemoryOp, Offsets};
use crate::fault::{AccessKind, ExecResult, Fault, InvalidAccess};
use crate::host::lanes;
use crate::memory::ExecContext;
use crate::state::{LaneAccess, MAX_LANE_COUNT, VectorRegister, Wave, join_dwords, split_dwords};
use crate::statistics::{MemoryOpId, MemoryOpStats};

/// The span of the low dword of an address.
const PAGE_BYTES: u64 = 1 << 32;

/// One execution of one memory instruction, with at least one active lane.
pub struct LoadStoreUnit<'a, 'c, S> {
    pub simd: S,
    pub wave: &'a mut Wave,
    pub context: &'a mut ExecContext<'c>,
    pub dialect: Dialect,
    pub op_id: MemoryOpId,
}

/// A 64-bit address for each lane: a page of 4 GiB, and an offset in it.
pub struct FlatAddresses {
    offsets: VectorRegister,
    pages: VectorRegister,
}

impl FlatAddresses {
    /// Adds `base` to each lane's two dwords.
    #[inline(always)]
    pub fn new(base: u64, low: &VectorRegister, high: &VectorRegister) -> Self {
        let [base_low, base_high] = split_dwords(base);
        let offsets = low.add_scalar(base_low);
        let get_page = |lane: usize| {
            high.0[lane].wrapping_add(base_high).wrapping_add((offsets.0[lane] < base_low).into())
        };
        Self { pages: VectorRegister::from_fn(get_page), offsets }
    }
}

impl<S: Simd> LoadStoreUnit<'_, '_, S> {
    #[inline(always)]
    fn get_stats(&mut self) -> &mut MemoryOpStats {
        &mut self.context.memory_op_stats[self.op_id.0]
    }

    fn get_execution_kind(&self) -> ExecutionKind {
        self.context.log.as_ref().map_or(ExecutionKind::Real, |log| log.execution_kind)
    }

    /// Returns the lanes outside the first `limit_bytes`; they read zero and write nothing.
    #[inline(always)]
    pub fn access_lds(
        &mut self,
        op: &MemoryOp,
        offsets: &VectorRegister,
        lane_mask: u64,
        limit_bytes: u32,
    ) -> ExecResult<u64> {
        let (context, bounds) = (&mut *self.context, &self.wave.lds_bounds);
        // A checked run reports an overflow from its log, and continues.
        if op.get_access_kind() != AccessKind::Read
            && lane_mask & !lanes::find_below(self.simd, &offsets.0, bounds.get_offset_limit(op))
                != 0
            && context.log.is_none()
            && let Some(overflow) = bounds.find_overflow(op, offsets, lane_mask, self.wave.index)
        {
            return Err(Fault::LdsOverflow(overflow).into());
        }
        if let Some(listener) = &mut context.listener {
            listener.record_lds_access(&LaneAccess {
                offsets,
                displacement: 0,
                lane_mask,
                size_bytes: op.size_bytes(),
                is_atomic: matches!(op, MemoryOp::Atomic(_)),
            });
        }
        if let Some(log) =
            context.log.as_mut().filter(|log| log.execution_kind != ExecutionKind::Shadow)
        {
            log.lds.push(AccessRecord { op: *op, lane_mask, offsets: Offsets::Lanes(*offsets) });
        }
        let size = context.lds.len().min(limit_bytes as usize);
        let addresses =
            LaneAddresses { slice: GuestSlice::new(&mut context.lds[..size]), offsets, lane_mask };
        Ok(op.execute(
            self.simd,
            &addresses,
            &mut self.wave.vgprs,
            &mut context.memory_op_stats[self.op_id.0],
        ))
    }

    /// Only a `flat` instruction sees the apertures.
    #[inline(always)]
    pub fn access_flat(
        &mut self,
        op: &MemoryOp,
        addresses: &FlatAddresses,
        mut lane_mask: u64,
        is_flat: bool,
    ) -> ExecResult {
        let FlatAddresses { offsets, pages } = addresses;
        while lane_mask != 0 {
            let page = pages.0[lane_mask.trailing_zeros() as usize % MAX_LANE_COUNT];
            let page_mask = lane_mask & lanes::find_equal(self.simd, &pages.0, page);
            lane_mask &= !page_mask;
            let start = join_dwords(0, page);
            if is_scratch(start) || is_flat && matches!(start, SHARED_APERTURE | PRIVATE_APERTURE) {
                self.access_aperture(op, start, offsets, page_mask)?;
            } else {
                self.access_global(op, start, offsets, page_mask)?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn access_global(
        &mut self,
        op: &MemoryOp,
        start: u64,
        offsets: &VectorRegister,
        lane_mask: u64,
    ) -> ExecResult {
        let address = |lane: usize| start + u64::from(offsets.0[lane % MAX_LANE_COUNT]);
        if let Some(log) = &mut self.context.log {
            log.record_global_access(lane_mask, address(lane_mask.trailing_zeros() as usize));
            match (log.execution_kind, op.get_access_kind()) {
                (ExecutionKind::Real, _) | (ExecutionKind::Probe, AccessKind::Read) => {}
                (ExecutionKind::Shadow, _) => return Ok(()),
                (ExecutionKind::Probe, _) => {
                    return self.access_bytewise(op, lane_mask, &|lane, byte| {
                        Some(address(lane) + u64::from(byte))
                    });
                }
            }
        }
        if let MemoryOp::Atomic(atomic) = op {
            let misaligned_mask = lane_mask
                & lanes::find_with_any_bit(self.simd, &offsets.0, atomic.size_bytes() - 1);
            if misaligned_mask != 0 {
                return Err(
                    Fault::MisalignedAtomic(describe_access(op, misaligned_mask, address)).into()
                );
            }
        }
        let context = &mut *self.context;
        if let Some(listener) = &mut context.listener {
            listener.record_access(
                start,
                &LaneAccess {
                    offsets,
                    displacement: 0,
                    lane_mask,
                    size_bytes: op.size_bytes(),
                    is_atomic: matches!(op, MemoryOp::Atomic(_)),
                },
            );
        }
        // A wave's accesses stay in order for other threads, on hosts that would reorder them.
        fence(Ordering::AcqRel);
        let (mut remaining_mask, mut out_of_bounds_mask) = (lane_mask, 0);
        while remaining_mask != 0 {
            let first_mask = remaining_mask.isolate_lowest_one();
            let first_address = address(remaining_mask.trailing_zeros() as usize);
            let Some(allocation) = self.context.memory.find_allocation(first_address) else {
                (remaining_mask, out_of_bounds_mask) =
                    (remaining_mask ^ first_mask, out_of_bounds_mask | first_mask);
                continue;
            };
            // The part of the allocation that lies in this page, and the lanes that start in it.
            let base = allocation.start.max(start);
            let size_bytes = allocation.end.min(start + PAGE_BYTES) - base;
            let offsets = offsets.add_scalar((base as u32).wrapping_neg());
            let lane_mask = match u32::try_from(size_bytes) {
                Ok(size_bytes) => {
                    remaining_mask & lanes::find_below(self.simd, &offsets.0, size_bytes)
                }
                Err(_) => remaining_mask,
            };
            remaining_mask &= !lane_mask;
            out_of_bounds_mask |= self.access_allocation(op, base, &offsets, lane_mask);
        }
        match out_of_bounds_mask {
            0 => Ok(()),
            _ if self.context.memory.discards_writes
                && op.get_access_kind() != AccessKind::Read =>
            {
                Ok(())
            }
            out_of_bounds_mask => {
                Err(Fault::OutOfBounds(describe_access(op, out_of_bounds_mask, address)).into())
            }
        }
    }

    /// Accesses `offsets` from the address `base`. Returns the lanes that end past its allocation.
    #[inline(always)]
    fn access_allocation(
        &mut self,
        op: &MemoryOp,
        base: u64,
        offsets: &VectorRegister,
        lane_mask: u64,
    ) -> u64 {
        let (simd, memory, registers) = (self.simd, self.context.memory, &mut self.wave.vgprs);
        let stats = &mut self.context.memory_op_stats[self.op_id.0];
        if let MemoryOp::Atomic(atomic) = op
            && let Some(out_of_bounds_mask) =
                memory.privatize_atomic(base, atomic, lane_mask.count_ones() as usize, |slice| {
                    atomic.execute(&LaneAddresses { slice, offsets, lane_mask }, registers, stats)
                })
        {
            return out_of_bounds_mask;
        }
        let mut slice = memory.get_slice(base, op.get_access_kind());
        // An atomic on a byte or a short is a CAS loop on its dword, inside which a buffer may end.
        if !slice.len().is_multiple_of(4)
            && op.size_bytes() == 4
            && op.get_access_kind() != AccessKind::Write
            && lane_mask & lanes::find_with_any_bit(simd, &offsets.0, 3) == 0
        {
            slice = memory.get_padded_slice(base, op.get_access_kind());
        }
        op.execute(simd, &LaneAddresses { slice, offsets, lane_mask }, registers, stats)
    }

    /// A 64-bit address in LDS or scratch.
    #[inline(never)]
    fn access_aperture(
        &mut self,
        op: &MemoryOp,
        start: u64,
        offsets: &VectorRegister,
        lane_mask: u64,
    ) -> ExecResult {
        let address = |lane: usize| start + u64::from(offsets.0[lane]);
        match start {
            SHARED_APERTURE => {
                let mut op = *op;
                if let MemoryOp::Atomic(atomic) = &mut op {
                    atomic.float_rules = atomic.aperture_float_rules;
                }
                match self.access_lds(&op, offsets, lane_mask, u32::MAX)? {
                    0 => Ok(()),
                    out_of_bounds_mask => {
                        Err(Fault::OutOfBounds(describe_access(&op, out_of_bounds_mask, address))
                            .into())
                    }
                }
            }
            PRIVATE_APERTURE => {
                self.access_scratch(op, self.get_flat_scratch_base(), offsets, lane_mask)
            }
            _ => self.access_bytewise(op, lane_mask, &|lane, byte| {
                Some(address(lane) + u64::from(byte))
            }),
        }
    }
}

/// Describes the access of the first lane of `lane_mask`.
#[cold]
fn describe_access(op: &MemoryOp, lane_mask: u64, address: impl Fn(usize) -> u64) -> InvalidAccess {
    let lane = lane_mask.trailing_zeros();
    InvalidAccess {
        lane: Some(lane),
        address: address(lane as usize),
        size_bytes: op.size_bytes(),
        kind: op.get_access_kind(),
    }
}
