//! The fast path for the most common access: full EXEC, in bounds, and not logged by the checker.

use std::marker::PhantomData;
use std::sync::atomic::{Ordering, fence};

use fearless_simd::Simd;
use wavetank_isa::set::{Dialect, WaveSize};

use super::address::{Buffer, Flat, Lds};
use crate::fault::{AccessKind, ExecResult};
use crate::host::lanes;
use crate::lower::Lowering;
use crate::memory::{Element, ExecContext, GuestSlice, MemoryOp, MemoryView, VectorAccess, Width};
use crate::micro_op::{
    DataOperand, MemoryOpDesc, MicroOp, SimdMicroOp, Source32, Source64, VectorData,
};
use crate::state::{
    AccessListener, LaneAccess, SgprIndex, VectorRegister, VgprIndex, Wave, join_dwords,
    split_dwords,
};

/// Each lane accesses `slice` at its entry in `offsets`, plus `displacement`.
pub struct ResolvedAddress<'a> {
    slice: GuestSlice<'a>,
    offsets: VgprIndex,
    displacement: i64,
    /// The guest address of offset zero, for the trace.
    origin: Origin,
}

#[derive(Clone, Copy)]
enum Origin {
    Lds(u32),
    /// Lane 0's 4 GiB page, and the displacement that makes an offset relative to it.
    Global {
        page: u64,
        displacement: u32,
    },
}

impl Origin {
    #[inline(always)]
    fn from_global_address(address: u64, first_offset: u32) -> Self {
        let [_, page] = split_dwords(address.wrapping_add(first_offset.into()));
        Self::Global { page: join_dwords(0, page), displacement: address as u32 }
    }

    #[inline(always)]
    fn report_access(
        self,
        listener: &mut dyn AccessListener,
        offsets: &VectorRegister,
        lane_mask: u64,
        size_bytes: u32,
    ) {
        let (Self::Lds(displacement) | Self::Global { displacement, .. }) = self;
        let access = &LaneAccess { offsets, displacement, lane_mask, size_bytes, is_atomic: false };
        match self {
            Self::Lds(_) => listener.record_lds_access(access),
            Self::Global { page, .. } => listener.record_access(page, access),
        }
    }
}

/// The state that address resolution needs in addition to the wave.
pub struct AddressContext<'a, S> {
    simd: S,
    memory: &'a MemoryView<'a>,
    lds: &'a mut [u8],
    dialect: Dialect,
    lane_mask: u64,
    kind: AccessKind,
}

pub trait FastAddress: Send + 'static {
    fn resolve<'a, S: Simd>(
        &self,
        wave: &Wave,
        address_context: AddressContext<'a, S>,
    ) -> Option<ResolvedAddress<'a>>;

    /// Describes the access for the JIT, if a descriptor can express it. Fills in the addresses of
    /// `vector_data`.
    fn build_desc(&self, vector_data: VectorData) -> Option<MemoryOpDesc>;
}

impl FastAddress for Flat {
    #[inline(always)]
    fn resolve<'a, S: Simd>(
        &self,
        wave: &Wave,
        address_context: AddressContext<'a, S>,
    ) -> Option<ResolvedAddress<'a>> {
        let (low, high) = (&wave.vgprs[self.vaddr[0]].0, &wave.vgprs[self.vaddr[1]].0);
        if !lanes::is_uniform(
            address_context.simd,
            &high[..address_context.lane_mask.count_ones() as usize],
        ) {
            return None;
        }
        let first = self.compute_uniform_base(wave).wrapping_add(join_dwords(low[0], high[0]));
        let (slice, offset) =
            address_context.memory.find_slice_and_offset(first, address_context.kind);
        let displacement = offset as i64 - i64::from(low[0]);
        Some(ResolvedAddress {
            slice,
            offsets: self.vaddr[0],
            displacement,
            origin: Origin::from_global_address(first.wrapping_sub(low[0].into()), low[0]),
        })
    }

    fn build_desc(&self, vector_data: VectorData) -> Option<MemoryOpDesc> {
        let base = Some(self.base.low().sgpr).filter(|&base| base != SgprIndex::ZERO);
        let data = DataOperand::Vector(VectorData { addresses: self.vaddr, ..vector_data });
        let desc =
            MemoryOpDesc { is_lds: false, base, scalar: None, offset: self.offset.into(), data };
        (self.base == base.map_or(Source64::ZERO, |base| Source64::from_sgprs(base.pair())))
            .then_some(desc)
    }
}

impl FastAddress for Buffer {
    #[inline(always)]
    fn resolve<'a, S: Simd>(
        &self,
        wave: &Wave,
        address_context: AddressContext<'a, S>,
    ) -> Option<ResolvedAddress<'a>> {
        let view = self.read_view(wave, address_context.dialect);
        let range_bytes = view.get_linear_size()? as usize;
        let (base, offsets, displacement) = (view.get_base(), self.lane?, self.offset.into());
        let origin = Origin::from_global_address(
            base.wrapping_add_signed(displacement),
            wave.vgprs[offsets].0[0],
        );
        Some(ResolvedAddress {
            slice: address_context
                .memory
                .get_slice(base, address_context.kind)
                .truncate_to(range_bytes),
            offsets,
            displacement,
            origin,
        })
    }

    fn build_desc(&self, _: VectorData) -> Option<MemoryOpDesc> {
        None
    }
}

impl FastAddress for Lds {
    #[inline(always)]
    fn resolve<'a, S: Simd>(
        &self,
        wave: &Wave,
        address_context: AddressContext<'a, S>,
    ) -> Option<ResolvedAddress<'a>> {
        let limit = self.limit.read_uniform(&wave.sgprs) as usize;
        let slice =
            GuestSlice::new(wave.lds_bounds.truncate(address_context.lds)).truncate_to(limit);
        Some(ResolvedAddress {
            slice,
            offsets: self.address.vgpr,
            displacement: self.offset.into(),
            origin: Origin::Lds(self.offset as u32),
        })
    }

    fn build_desc(&self, vector_data: VectorData) -> Option<MemoryOpDesc> {
        let data = DataOperand::Vector(VectorData {
            addresses: [self.address.vgpr, VgprIndex::ZERO],
            ..vector_data
        });
        let desc = MemoryOpDesc {
            is_lds: true,
            base: None,
            scalar: None,
            offset: self.offset.into(),
            data,
        };
        (self.limit == Source32::constant(!0)).then_some(desc)
    }
}

struct FastPath<A, T, const IS_LOAD: bool, const FULL_MASK: u64> {
    address: A,
    data: VgprIndex,
    lane_mask: [SgprIndex; 2],
    dialect: Dialect,
    slow_path: MicroOp,
    element: PhantomData<T>,
}

impl<A: FastAddress, T: Element, const IS_LOAD: bool, const FULL_MASK: u64>
    FastPath<A, T, IS_LOAD, FULL_MASK>
{
    #[inline(always)]
    fn try_execute<S: Simd>(
        &self,
        simd: S,
        wave: &mut Wave,
        context: &mut ExecContext,
    ) -> Option<()> {
        if wave.sgprs.read_pair(self.lane_mask) != FULL_MASK || context.log.is_some() {
            return None;
        }
        // A wave's accesses stay in order for other threads, on hosts that would reorder them.
        fence(Ordering::AcqRel);
        let ResolvedAddress { slice, offsets, displacement, origin } = self.address.resolve(
            wave,
            AddressContext {
                simd,
                memory: context.memory,
                lds: context.lds,
                dialect: self.dialect,
                lane_mask: FULL_MASK,
                kind: if IS_LOAD { AccessKind::Read } else { AccessKind::Write },
            },
        )?;
        let access = VectorAccess::new(simd, slice, &wave.vgprs[offsets], displacement, FULL_MASK);
        let registers = wave.vgprs.get_range_mut(self.data, T::DWORDS);
        if IS_LOAD { access.load::<T>(registers) } else { access.store::<T>(registers) }?;
        if let Some(listener) = &mut context.listener {
            origin.report_access(*listener, &access.offsets(), FULL_MASK, size_of::<T>() as u32);
        }
        Some(())
    }
}

impl<A: FastAddress, T: Element, const IS_LOAD: bool, const FULL_MASK: u64> SimdMicroOp
    for FastPath<A, T, IS_LOAD, FULL_MASK>
{
    #[inline(always)]
    fn execute<S: Simd>(&self, simd: S, wave: &mut Wave, context: &mut ExecContext) -> ExecResult {
        match self.try_execute(simd, wave, context) {
            Some(()) => Ok(()),
            None => self.slow_path.execute(wave, context),
        }
    }
}

impl Lowering<'_> {
    /// Wraps the last micro-op, which performs `op` at `address`, in a fast path.
    pub(super) fn add_fast_path<A: FastAddress>(&mut self, address: A, op: MemoryOp) {
        macro_rules! dispatch_on_width {
            ($width:expr, $is_load:literal, $data:expr) => {
                match $width {
                    Width { size_bytes: 1, is_signed: false } => {
                        self.wrap_last_op::<A, u8, $is_load>(address, $data)
                    }
                    Width { size_bytes: 2, is_signed: false } => {
                        self.wrap_last_op::<A, u16, $is_load>(address, $data)
                    }
                    Width { size_bytes: 4, .. } => {
                        self.wrap_last_op::<A, [u32; 1], $is_load>(address, $data)
                    }
                    Width { size_bytes: 8, .. } => {
                        self.wrap_last_op::<A, [u32; 2], $is_load>(address, $data)
                    }
                    Width { size_bytes: 16, .. } => {
                        self.wrap_last_op::<A, [u32; 4], $is_load>(address, $data)
                    }
                    _ => {}
                }
            };
        }
        match op {
            MemoryOp::Load { width, to } => dispatch_on_width!(width, true, to),
            MemoryOp::Store { width, from } => dispatch_on_width!(width, false, from),
            MemoryOp::Atomic(_) => {}
        }
    }

    fn wrap_last_op<A: FastAddress, T: Element, const IS_LOAD: bool>(
        &mut self,
        address: A,
        data: VgprIndex,
    ) {
        let Some(slow_path) = self.micro_ops.pop() else { return };
        let (lane_mask, dialect, level) =
            (self.lane_mask, self.config.dialect, self.config.simd_level);
        let desc = address.build_desc(VectorData {
            addresses: [VgprIndex::ZERO; 2],
            mask: lane_mask,
            lane_count: self.get_lane_count(),
            first: data,
            size_bytes: size_of::<T>(),
            is_load: IS_LOAD,
        });
        macro_rules! specialize_for_mask {
            ($full_mask:expr) => {{
                let element = PhantomData;
                let fast_path = FastPath::<A, T, IS_LOAD, $full_mask> {
                    address,
                    data,
                    lane_mask,
                    dialect,
                    slow_path,
                    element,
                };
                level
                    .specialize_or(fast_path, |fast_path| fast_path.slow_path)
                    .with_memory_desc(desc)
            }};
        }
        self.micro_ops.push(match dialect.wave {
            WaveSize::Wave32 => specialize_for_mask!(0xffff_ffff),
            WaveSize::Wave64 => specialize_for_mask!({ u64::MAX }),
        });
    }
}
