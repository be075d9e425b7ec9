//! A wave's register files, including the pseudo-registers that lowered code uses.

use crate::host::lanes::LANE_BIT;
use std::ops::{Index, IndexMut};

use bytemuck::{Pod, Zeroable};

use super::{Arena, ArenaSlice};

pub const MAX_LANE_COUNT: usize = 64;

/// Lanes are computed 32 at a time, so that wave32, or an inactive half, costs half as much.
pub const HALF_LANE_COUNT: usize = 32;

pub type HalfRegister = [u32; HALF_LANE_COUNT];

/// One vector register: a dword for each lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct VectorRegister(pub [u32; MAX_LANE_COUNT]);

impl VectorRegister {
    pub const ZERO: Self = Self([0; MAX_LANE_COUNT]);

    #[inline(always)]
    pub fn from_fn(get_lane: impl Fn(usize) -> u32) -> Self {
        let mut register = Self::ZERO;
        for (lane, value) in register.0.iter_mut().enumerate() {
            *value = get_lane(lane);
        }
        register
    }

    /// Adds `addend` to every lane.
    #[inline(always)]
    pub fn add_scalar(&self, addend: u32) -> Self {
        Self::from_fn(|lane| self.0[lane].wrapping_add(addend))
    }

    #[inline(always)]
    pub fn get_half(&self, half: usize) -> &HalfRegister {
        &self.0.as_chunks().0[half]
    }

    #[inline(always)]
    pub fn get_half_mut(&mut self, half: usize) -> &mut HalfRegister {
        &mut self.0.as_chunks_mut().0[half]
    }

    /// Copies the lanes in `lane_mask` from `new`.
    #[inline(always)]
    pub fn merge_lanes(&mut self, new: &VectorRegister, lane_mask: u64) {
        for half in 0..2 {
            merge_lanes(
                self.get_half_mut(half),
                new.get_half(half),
                (lane_mask >> (HALF_LANE_COUNT * half)) as u32,
            );
        }
    }
}

/// Copies the lanes in `lane_mask` from `new`, for up to 32 lanes.
#[inline(always)]
pub fn merge_lanes<const N: usize>(old: &mut [u32; N], new: &[u32; N], lane_mask: u32) {
    if lane_mask == u32::MAX >> (HALF_LANE_COUNT - N) {
        *old = *new;
    } else {
        for lane in 0..N {
            let select_mask = if lane_mask & LANE_BIT[lane] != 0 { !0 } else { 0 };
            old[lane] = new[lane] & select_mask | old[lane] & !select_mask;
        }
    }
}

/// The set bits of a mask, lowest first.
#[inline(always)]
pub fn iter_active_lanes(mut lane_mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (lane_mask != 0).then(|| lane_mask.trailing_zeros() as usize);
        lane_mask &= lane_mask.wrapping_sub(1);
        lane
    })
}

/// An index in the [`VectorRegisterFile`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VgprIndex(pub u16);

impl VgprIndex {
    pub const ZERO: Self = Self(0);
    /// Holds each lane's index.
    pub const LANE: Self = Self(1);
    /// The AGPRs follow the VGPRs, and temporaries follow those.
    pub const FIRST_VGPR: Self = Self(2);

    #[inline(always)]
    pub const fn offset_by(self, offset: usize) -> Self {
        Self(self.0 + offset as u16)
    }

    #[inline(always)]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone)]
pub struct VectorRegisterFile {
    storage: ArenaSlice,
    register_count: usize,
}

impl VectorRegisterFile {
    /// The maximum number of temporaries that an instruction needs.
    pub const MAX_TEMPORARY_COUNT: usize = 30;

    pub fn new(register_count: usize, temporary_count: usize, arena: &mut Arena) -> Self {
        let storage =
            arena.allocate_zeroed(VgprIndex::FIRST_VGPR.index() + register_count + temporary_count);
        let mut file = Self { storage, register_count };
        file[VgprIndex::LANE] = VectorRegister::from_fn(|lane| lane as u32);
        file
    }

    /// A timed launch holds thousands of waves, so each has only the temporaries that its code
    /// needs.
    #[inline(always)]
    pub fn reserve_temporaries(&mut self, temporary_count: usize) {
        let required_count = VgprIndex::FIRST_VGPR.index() + self.register_count + temporary_count;
        if self.storage.len() < required_count {
            self.storage.grow_into(ArenaSlice::zeroed(required_count));
        }
    }

    /// The VGPRs, then any AGPRs.
    pub fn registers(&self) -> &[VectorRegister] {
        self.get_range(VgprIndex::FIRST_VGPR, self.register_count)
    }

    pub fn registers_mut(&mut self) -> &mut [VectorRegister] {
        self.get_range_mut(VgprIndex::FIRST_VGPR, self.register_count)
    }

    #[inline(always)]
    pub fn get_range(&self, first: VgprIndex, count: usize) -> &[VectorRegister] {
        &self.storage[first.index()..][..count]
    }

    #[inline(always)]
    pub fn get_range_mut(&mut self, first: VgprIndex, count: usize) -> &mut [VectorRegister] {
        &mut self.storage[first.index()..][..count]
    }
}

impl Index<VgprIndex> for VectorRegisterFile {
    type Output = VectorRegister;

    #[inline(always)]
    fn index(&self, index: VgprIndex) -> &VectorRegister {
        &self.storage[index.index()]
    }
}

impl IndexMut<VgprIndex> for VectorRegisterFile {
    #[inline(always)]
    fn index_mut(&mut self, index: VgprIndex) -> &mut VectorRegister {
        &mut self.storage[index.index()]
    }
}

/// An index in the [`ScalarRegisterFile`]. An SGPR has its architectural index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SgprIndex(pub u8);

impl SgprIndex {
    pub const VCC: Self = Self(106);
    pub const TTMP: Self = Self(108);
    pub const M0: Self = Self(124);
    pub const EXEC: Self = Self(126);
    pub const FLAT_SCRATCH: Self = Self(128);
    pub const XNACK_MASK: Self = Self(130);
    pub const SCC: Self = Self(132);
    pub const MODE: Self = Self(133);
    /// Holds 1, the mask of lane 0.
    pub const ONE: Self = Self(134);
    /// Nonzero while the wave waits at a global wave sync barrier.
    pub const GWS_WAIT: Self = Self(135);
    /// The registers below this index are reinitialized for each wave.
    pub const STATE_END: Self = Self(136);
    /// Sixteen zeros, the widest scalar operand.
    pub const ZERO: Self = Self(136);
    /// Sixteen registers that receive writes to `null`.
    pub const SINK: Self = Self(152);
    pub const FIRST_TEMPORARY: Self = Self(168);

    #[inline(always)]
    pub const fn offset_by(self, offset: usize) -> Self {
        Self(self.0.wrapping_add(offset as u8))
    }

    pub const fn pair(self) -> [Self; 2] {
        [self, self.offset_by(1)]
    }
}

/// Has a register for every `u8`, so that indexing needs no bounds check.
#[derive(Clone, Debug)]
#[repr(C, align(64))]
pub struct ScalarRegisterFile(pub [u32; 256]);

impl ScalarRegisterFile {
    #[inline(always)]
    pub fn read_pair(&self, [low, high]: [SgprIndex; 2]) -> u64 {
        join_dwords(self[low], self[high])
    }

    #[inline(always)]
    pub fn write_pair(&mut self, [low, high]: [SgprIndex; 2], value: u64) {
        [self[low], self[high]] = split_dwords(value);
    }
}

impl Default for ScalarRegisterFile {
    fn default() -> Self {
        let mut file = Self([0; 256]);
        file[SgprIndex::ONE] = 1;
        file
    }
}

impl Index<SgprIndex> for ScalarRegisterFile {
    type Output = u32;

    #[inline(always)]
    fn index(&self, index: SgprIndex) -> &u32 {
        &self.0[usize::from(index.0)]
    }
}

impl IndexMut<SgprIndex> for ScalarRegisterFile {
    #[inline(always)]
    fn index_mut(&mut self, index: SgprIndex) -> &mut u32 {
        &mut self.0[usize::from(index.0)]
    }
}

#[inline(always)]
pub const fn join_dwords(low: u32, high: u32) -> u64 {
    low as u64 | (high as u64) << 32
}

#[inline(always)]
pub const fn split_dwords(value: u64) -> [u32; 2] {
    [value as u32, (value >> 32) as u32]
}
