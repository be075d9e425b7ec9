//! The addressing modes of vector memory instructions.

use fearless_simd::Simd;
use wavetank_isa::set::Dialect;

use crate::fault::ExecResult;
use crate::memory::{
    BufferDescriptor, BufferLanes, BufferView, ExecContext, FlatAddresses, LoadStoreUnit, MemoryOp,
};
use crate::micro_op::{SimdMicroOp, Source32, Source64};
use crate::state::{SgprIndex, VectorRegister, VgprIndex, Wave};
use crate::statistics::MemoryOpId;

pub trait Address: Send + 'static {
    fn execute_access<S: Simd>(
        &self,
        unit: &mut LoadStoreUnit<S>,
        op: &MemoryOp,
        lane_mask: u64,
    ) -> ExecResult;
}

pub struct Access<A> {
    pub address: A,
    pub op: MemoryOp,
    pub lane_mask: [SgprIndex; 2],
    pub dialect: Dialect,
    pub op_id: MemoryOpId,
}

impl<A: Address> SimdMicroOp for Access<A> {
    #[inline(always)]
    fn execute<S: Simd>(&self, simd: S, wave: &mut Wave, context: &mut ExecContext) -> ExecResult {
        let lane_mask = wave.sgprs.read_pair(self.lane_mask);
        if lane_mask == 0 {
            return Ok(());
        }
        let mut unit =
            LoadStoreUnit { simd, wave, context, dialect: self.dialect, op_id: self.op_id };
        self.address.execute_access(&mut unit, &self.op, lane_mask)
    }
}

/// `flat_*` and `global_*`: 64 bits for each lane, or a base in SGPRs and 32 bits for each lane.
#[derive(Clone, Copy)]
pub struct Flat {
    pub vaddr: [VgprIndex; 2],
    pub base: Source64,
    pub offset: i32,
    pub apertures: bool,
}

impl Flat {
    #[inline(always)]
    pub fn compute_uniform_base(&self, wave: &Wave) -> u64 {
        self.base.read_uniform(&wave.sgprs).wrapping_add_signed(self.offset.into())
    }
}

impl Address for Flat {
    #[inline(always)]
    fn execute_access<S: Simd>(
        &self,
        unit: &mut LoadStoreUnit<S>,
        op: &MemoryOp,
        lane_mask: u64,
    ) -> ExecResult {
        let base = self.compute_uniform_base(unit.wave);
        let addresses = FlatAddresses::new(
            base,
            &unit.wave.vgprs[self.vaddr[0]],
            &unit.wave.vgprs[self.vaddr[1]],
        );
        unit.access_flat(op, &addresses, lane_mask, self.apertures)
    }
}

/// `scratch_*`: an offset into the lane's private segment.
pub struct Private {
    pub lane: Option<VgprIndex>,
    pub scalar: Source32,
    pub offset: i32,
}

impl Address for Private {
    #[inline(always)]
    fn execute_access<S: Simd>(
        &self,
        unit: &mut LoadStoreUnit<S>,
        op: &MemoryOp,
        lane_mask: u64,
    ) -> ExecResult {
        let offset = self.scalar.read_uniform(&unit.wave.sgprs).wrapping_add_signed(self.offset);
        match self.lane {
            None => {
                unit.access_uniform_scratch(op, unit.get_flat_scratch_base(), offset, lane_mask)
            }
            Some(vgpr) => unit.access_scratch(
                op,
                unit.get_flat_scratch_base(),
                &unit.wave.vgprs[vgpr].add_scalar(offset),
                lane_mask,
            ),
        }
    }
}

/// `buffer_*`: a descriptor, and a record and an offset for each lane.
#[derive(Clone, Copy)]
pub struct Buffer {
    pub descriptor: SgprIndex,
    pub index: Option<VgprIndex>,
    pub lane: Option<VgprIndex>,
    pub scalar: Source32,
    pub offset: i32,
}

#[inline(always)]
pub fn read_descriptor(first: SgprIndex, wave: &Wave, dialect: Dialect) -> BufferDescriptor {
    let read_dword = |index| wave.sgprs[first.offset_by(index)];
    BufferDescriptor {
        words: [read_dword(0), read_dword(1), read_dword(2), read_dword(3)],
        set: dialect.set,
    }
}

impl Buffer {
    /// The view of an unformatted access.
    #[inline(always)]
    pub fn read_view(&self, wave: &Wave, dialect: Dialect) -> BufferView {
        BufferView {
            descriptor: read_descriptor(self.descriptor, wave, dialect),
            soffset: self.scalar.read_uniform(&wave.sgprs),
            is_indexed: self.index.is_some(),
            is_formatted: false,
        }
    }

    #[inline(always)]
    pub fn read_lanes(&self, wave: &Wave, view: BufferView) -> BufferLanes {
        let indices = self.index.map(|vgpr| wave.vgprs[vgpr]);
        BufferLanes { view, indices, offsets: self.compute_offsets(wave) }
    }

    #[inline(always)]
    fn compute_offsets(&self, wave: &Wave) -> VectorRegister {
        wave.vgprs[self.lane.unwrap_or(VgprIndex::ZERO)].add_scalar(self.offset as u32)
    }
}

impl Address for Buffer {
    #[inline(always)]
    fn execute_access<S: Simd>(
        &self,
        unit: &mut LoadStoreUnit<S>,
        op: &MemoryOp,
        lane_mask: u64,
    ) -> ExecResult {
        let view = self.read_view(unit.wave, unit.dialect);
        if unit.is_private(&view) {
            return match self.lane {
                None => {
                    unit.access_uniform_scratch(op, view.get_base(), self.offset as u32, lane_mask)
                }
                Some(_) => unit.access_scratch(
                    op,
                    view.get_base(),
                    &self.compute_offsets(unit.wave),
                    lane_mask,
                ),
            };
        }
        unit.access_buffer(op, &self.read_lanes(unit.wave, view), lane_mask)
    }
}

/// `ds_*`. Beyond the allocation the hardware reads zero and discards writes. A write that
/// indicates missing dynamic LDS is reported as a fault.
#[derive(Clone, Copy)]
pub struct Lds {
    pub address: Source32,
    pub offset: i32,
    /// The end of the addressable LDS, which is M0 on gfx8.
    pub limit: Source32,
}

impl Address for Lds {
    #[inline(always)]
    fn execute_access<S: Simd>(
        &self,
        unit: &mut LoadStoreUnit<S>,
        op: &MemoryOp,
        lane_mask: u64,
    ) -> ExecResult {
        let offsets = self.address.read_lanes(unit.wave).add_scalar(self.offset as u32);
        unit.access_lds(op, &offsets, lane_mask, self.limit.read_uniform(&unit.wave.sgprs))
            .map(drop)
    }
}
