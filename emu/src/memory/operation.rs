//! Moves data between a wave's registers and one slice of memory.

use fearless_simd::Simd;

use super::{Atomic, Element, GuestSlice, VectorAccess};
use crate::fault::AccessKind;
use crate::state::{VectorRegister, VectorRegisterFile, VgprIndex, iter_active_lanes};
use crate::statistics::MemoryOpStats;

/// What each lane does at its address.
#[derive(Clone, Copy, Debug)]
pub enum MemoryOp {
    Load { width: Width, to: VgprIndex },
    Store { width: Width, from: VgprIndex },
    Atomic(Atomic),
}

#[derive(Clone, Copy, Debug)]
pub struct Width {
    /// 1, 2, 4, 8, 12 or 16.
    pub size_bytes: u8,
    pub is_signed: bool,
}

impl Width {
    pub const DWORD: Self = Self { size_bytes: 4, is_signed: false };
}

impl MemoryOp {
    #[inline(always)]
    pub fn size_bytes(&self) -> u32 {
        match self {
            Self::Load { width, .. } | Self::Store { width, .. } => width.size_bytes.into(),
            Self::Atomic(atomic) => atomic.size_bytes(),
        }
    }

    #[inline]
    pub fn get_access_kind(&self) -> AccessKind {
        match self {
            Self::Load { .. } => AccessKind::Read,
            Self::Store { .. } => AccessKind::Write,
            Self::Atomic(_) => AccessKind::ReadModifyWrite,
        }
    }

    /// The part of a load or store for the dword at `dword_index`.
    #[inline(always)]
    pub fn get_dword_op(&self, dword_index: usize) -> Self {
        let narrowed = |width: Width| Width { size_bytes: width.size_bytes.min(4), ..width };
        match *self {
            Self::Load { width, to } => {
                Self::Load { width: narrowed(width), to: to.offset_by(dword_index) }
            }
            Self::Store { width, from } => {
                Self::Store { width: narrowed(width), from: from.offset_by(dword_index) }
            }
            atomic => atomic,
        }
    }

    /// Lanes execute in order. Returns the mask of those outside the slice, which read zero.
    #[inline(always)]
    pub fn execute<S: Simd>(
        &self,
        simd: S,
        addresses: &LaneAddresses,
        registers: &mut VectorRegisterFile,
        stats: &mut MemoryOpStats,
    ) -> u64 {
        macro_rules! specialize_width {
            ($transfer:ident, $width:expr, $register:expr) => {
                match ($width.size_bytes, $width.is_signed) {
                    (4, _) => $transfer::<S, [u32; 1]>(simd, addresses, registers, $register),
                    (8, _) => $transfer::<S, [u32; 2]>(simd, addresses, registers, $register),
                    (12, _) => $transfer::<S, [u32; 3]>(simd, addresses, registers, $register),
                    (16, _) => $transfer::<S, [u32; 4]>(simd, addresses, registers, $register),
                    (2, false) => $transfer::<S, u16>(simd, addresses, registers, $register),
                    (2, true) => $transfer::<S, i16>(simd, addresses, registers, $register),
                    (_, false) => $transfer::<S, u8>(simd, addresses, registers, $register),
                    (_, true) => $transfer::<S, i8>(simd, addresses, registers, $register),
                }
            };
        }
        match *self {
            Self::Load { width, to } => specialize_width!(load, width, to),
            Self::Store { width, from } => specialize_width!(store, width, from),
            Self::Atomic(ref atomic) => atomic.execute(addresses, registers, stats),
        }
    }
}

/// The offsets in `slice` that the lanes of `lane_mask` access.
#[derive(Clone, Copy)]
pub struct LaneAddresses<'a> {
    pub slice: GuestSlice<'a>,
    pub offsets: &'a VectorRegister,
    pub lane_mask: u64,
}

impl LaneAddresses<'_> {
    /// For an access of which some lanes are outside the slice. Returns those for which `transfer` fails.
    #[cold]
    fn access_partially_in_bounds(
        &self,
        mut transfer: impl FnMut(usize, u32) -> Option<()>,
    ) -> u64 {
        let out_of_bounds = iter_active_lanes(self.lane_mask)
            .filter(|&lane| transfer(lane, self.offsets.0[lane]).is_none());
        out_of_bounds.map(|lane| 1 << lane).sum()
    }
}

fn load<S: Simd, T: Element>(
    simd: S,
    addresses: &LaneAddresses,
    registers: &mut VectorRegisterFile,
    to: VgprIndex,
) -> u64 {
    let (LaneAddresses { slice, offsets, lane_mask }, registers) =
        (*addresses, registers.get_range_mut(to, T::DWORDS));
    let result = simd.vectorize(
        #[inline(always)]
        || VectorAccess::new(simd, slice, offsets, 0, lane_mask).load::<T>(registers),
    );
    match result {
        Some(()) => 0,
        None => addresses.access_partially_in_bounds(|lane, offset| {
            let element = slice.read::<T>(offset);
            element.unwrap_or(T::zeroed()).write_lane(registers, lane);
            element.map(drop)
        }),
    }
}

fn store<S: Simd, T: Element>(
    simd: S,
    addresses: &LaneAddresses,
    registers: &mut VectorRegisterFile,
    from: VgprIndex,
) -> u64 {
    let (LaneAddresses { slice, offsets, lane_mask }, registers) =
        (*addresses, registers.get_range(from, T::DWORDS));
    let result = simd.vectorize(
        #[inline(always)]
        || VectorAccess::new(simd, slice, offsets, 0, lane_mask).store::<T>(registers),
    );
    match result {
        Some(()) => 0,
        None => addresses.access_partially_in_bounds(|lane, offset| {
            slice.write(offset, T::read_lane(registers, lane))
        }),
    }
}
