//! The general slow path: one lane at a time, with a separate address for each byte.

use bytemuck::Pod;
use fearless_simd::Simd;

use super::LoadStoreUnit;
use crate::fault::{AccessKind, ExecResult, Fault, InvalidAccess};
use crate::memory::layout::{Region, is_scratch};
use crate::memory::operation::LaneAddresses;
use crate::memory::{ExecutionKind, GuestSlice, MemoryOp, Offsets, Width};
use crate::state::{
    MAX_LANE_COUNT, VectorRegister, VgprIndex, iter_active_lanes, join_dwords, split_dwords,
};

impl<S: Simd> LoadStoreUnit<'_, '_, S> {
    /// `get_byte_address` returns the address of each byte of each lane, or `None` where it is out of range.
    #[inline(never)]
    pub(super) fn access_bytewise(
        &mut self,
        op: &MemoryOp,
        lane_mask: u64,
        get_byte_address: &dyn Fn(usize, u32) -> Option<u64>,
    ) -> ExecResult {
        let (bytes, kind) = (op.size_bytes(), op.get_access_kind());
        for lane in iter_active_lanes(lane_mask) {
            match (kind, get_byte_address(lane, 0)) {
                (AccessKind::ReadModifyWrite, None) => self.zero_out_of_range_lanes(op, 1 << lane),
                // Other threads must see an update as atomic.
                (AccessKind::ReadModifyWrite, Some(address))
                    if !is_scratch(address)
                        && self.get_execution_kind() != ExecutionKind::Probe =>
                {
                    let [offset, page] = split_dwords(address);
                    self.access_global(
                        op,
                        join_dwords(0, page),
                        &VectorRegister([offset; MAX_LANE_COUNT]),
                        1 << lane,
                    )?;
                }
                _ => {
                    let staging = &mut [0; 16][..bytes as usize];
                    if kind != AccessKind::Write {
                        self.copy_lane_bytes(Some(lane), AccessKind::Read, staging, &|byte| {
                            get_byte_address(lane, byte)
                        })?;
                    }
                    let addresses = LaneAddresses {
                        slice: GuestSlice::new(staging),
                        offsets: &VectorRegister::ZERO,
                        lane_mask: 1 << lane,
                    };
                    op.execute(
                        self.simd,
                        &addresses,
                        &mut self.wave.vgprs,
                        &mut self.context.memory_op_stats[self.op_id.0],
                    );
                    if kind != AccessKind::Read {
                        self.copy_lane_bytes(Some(lane), AccessKind::Write, staging, &|byte| {
                            get_byte_address(lane, byte)
                        })?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Reads or writes one lane's `data`. `lane` is `None` for the scalar unit.
    pub fn copy_lane_bytes(
        &mut self,
        lane: Option<usize>,
        kind: AccessKind,
        data: &mut [u8],
        get_byte_address: &dyn Fn(u32) -> Option<u64>,
    ) -> ExecResult {
        let (size_bytes, lane_mask, lane) =
            (data.len() as u32, 1 << lane.unwrap_or(0), lane.map(|lane| lane as u32));
        let mut unit_end = 0;
        for byte_index in 0..size_bytes {
            let Some(address) =
                (byte_index >= unit_end).then(|| get_byte_address(byte_index)).flatten()
            else {
                continue;
            };
            if let Some(listener) = &mut self.context.listener {
                listener.record_byte_access(address);
            }
            if Region::find_nearest(address) == Region::Scratch {
                let scratch_offset = address.wrapping_sub(self.wave.scratch_address);
                let offset = (scratch_offset as i64).div_euclid(self.get_row_bytes().into()) * 4;
                let byte = &mut data[byte_index as usize];
                self.copy_scratch_byte(kind, scratch_offset, lane_mask, byte)
                    .ok_or(Fault::ScratchOverflow { lane, offset, size_bytes, kind })?;
                continue;
            }
            // Other threads must not see an aligned access torn.
            let is_contiguous = |byte: u32| {
                get_byte_address(byte_index + byte) == Some(address.wrapping_add(byte.into()))
            };
            let unit_bytes = [8, 4, 2].into_iter().find(|&size| {
                address.is_multiple_of(size.into())
                    && byte_index + size <= size_bytes
                    && (1..size).all(is_contiguous)
            });
            unit_end = byte_index + unit_bytes.unwrap_or(1);
            let unit = &mut data[byte_index as usize..unit_end as usize];
            if self.copy_global_unit(kind, address, lane_mask, unit)?.is_none() {
                let address = address.wrapping_sub(byte_index.into());
                return Err(
                    Fault::OutOfBounds(InvalidAccess { lane, address, size_bytes, kind }).into()
                );
            }
        }
        Ok(())
    }

    fn copy_scratch_byte(
        &mut self,
        kind: AccessKind,
        scratch_offset: u64,
        lane_mask: u64,
        byte: &mut u8,
    ) -> Option<()> {
        let scratch_offset = u32::try_from(scratch_offset).ok()?;
        copy_unit(
            GuestSlice::from_scratch(&mut self.wave.scratch, self.wave.scratch_bytes)
                .skip_bytes(scratch_offset as usize),
            kind,
            std::slice::from_mut(byte),
        )?;
        self.get_stats().record_scratch_access(
            kind,
            lane_mask,
            1,
            scratch_offset..scratch_offset + 1,
        );
        let (width, vgpr) = (Width { size_bytes: 1, is_signed: false }, VgprIndex::ZERO);
        let op = if kind == AccessKind::Read {
            MemoryOp::Load { width, to: vgpr }
        } else {
            MemoryOp::Store { width, from: vgpr }
        };
        self.log_scratch(op, lane_mask, || {
            Offsets::Lanes(VectorRegister([scratch_offset; MAX_LANE_COUNT]))
        });
        Some(())
    }

    fn copy_global_unit(
        &mut self,
        kind: AccessKind,
        address: u64,
        lane_mask: u64,
        unit: &mut [u8],
    ) -> ExecResult<Option<()>> {
        if let Some(log) = &mut self.context.log {
            log.record_global_access(lane_mask, address);
        }
        let slice = self.context.memory.get_slice(address, kind);
        match (self.get_execution_kind(), kind) {
            (_, AccessKind::Write) if self.context.memory.discards_writes => Ok(Some(())),
            (ExecutionKind::Real, _) | (ExecutionKind::Probe, AccessKind::Read) => {
                Ok(copy_unit(slice, kind, unit))
            }
            (ExecutionKind::Probe, _)
                if (0..)
                    .zip(&*unit)
                    .any(|(byte_index, &byte)| slice.read(byte_index) != Some(byte)) =>
            {
                Err(Fault::WouldChangeMemory.into())
            }
            _ => Ok(Some(())),
        }
    }
}

/// Moves a `unit` of 1, 2, 4 or 8 bytes with one host access.
fn copy_unit(slice: GuestSlice, kind: AccessKind, unit: &mut [u8]) -> Option<()> {
    fn copy_as<T: Pod>(slice: GuestSlice, kind: AccessKind, unit: &mut [u8]) -> Option<()> {
        if kind == AccessKind::Read {
            slice.read::<T>(0).map(|value| unit.copy_from_slice(bytemuck::bytes_of(&value)))
        } else {
            slice.write::<T>(0, bytemuck::pod_read_unaligned(unit))
        }
    }
    match unit.len() {
        8 => copy_as::<u64>(slice, kind, unit),
        4 => copy_as::<u32>(slice, kind, unit),
        2 => copy_as::<u16>(slice, kind, unit),
        _ => copy_as::<u8>(slice, kind, unit),
    }
}
