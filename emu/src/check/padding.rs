//! Distinguishes a structure's padding from other uninitialized bytes.
//!
//! Machine code has no types, so padding is recognized by its layout. It extends from the end of a
//! member to the end of an aligned block that holds that member, is the same in every lane, and is
//! copied unchanged to the same position of a block.

use std::ops::BitOr;

use super::BlockChecker;
use super::instruction_info::MemoryOpInfo;
use super::register::Register;
use super::shadow::OriginInfo;
use crate::fault::Origin;
use crate::memory::AccessRecord;
use crate::state::iter_active_lanes;

/// The largest alignment whose padding is recognized. [`Padding::dword_mask`] covers it.
const MAX_ALIGNMENT_BYTES: u32 = 256;

/// The positions at which an undefined value is padding. By default there are none.
#[derive(Clone, Copy, Default)]
pub struct Padding {
    /// A bit for each dword that lies in it, by address modulo [`MAX_ALIGNMENT_BYTES`].
    dword_mask: u64,
    /// Whether compilers may copy it a dword or less at a time, as they do if it starts inside one.
    pub is_split: bool,
}

impl BitOr for Padding {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self {
            dword_mask: self.dword_mask | other.dword_mask,
            is_split: self.is_split | other.is_split,
        }
    }
}

impl Padding {
    /// A register that only fills a wide store can be any dword of four but the first.
    const FILLER: Self = Self { dword_mask: 0xeeee_eeee_eeee_eeee, is_split: false };

    /// Examines the memory around a load of `size_bytes` that is undefined in all of `lane_mask`.
    /// `get_offset` takes a lane, and `is_undefined` a lane and the offset of a byte.
    fn find(
        lane_mask: u64,
        size_bytes: u32,
        get_offset: impl Fn(usize) -> Option<u32>,
        is_undefined: impl Fn(usize, u32) -> bool,
    ) -> Option<Self> {
        let lane = iter_active_lanes(lane_mask).next()?;
        let offset = get_offset(lane)?;
        let first_undefined =
            (offset..offset.checked_add(size_bytes)?).find(|&byte| is_undefined(lane, byte))?;
        let mut block = first_undefined & !(MAX_ALIGNMENT_BYTES - 1)..first_undefined;
        let member_offset = block.rfind(|&byte| !is_undefined(lane, byte))?;
        let alignment = 2 << (member_offset ^ first_undefined).ilog2();
        let last = first_undefined | (alignment - 1);
        let has_same_shape = |lane| {
            get_offset(lane).is_some_and(|lane_offset| {
                let shift = lane_offset.wrapping_sub(offset);
                shift.is_multiple_of(alignment)
                    && !is_undefined(lane, member_offset.wrapping_add(shift))
                    && is_undefined(lane, last.wrapping_add(shift))
            })
        };
        // The second lane and the last show the stride of an array.
        let mut samples =
            iter_active_lanes(lane_mask).skip(1).take(1).chain([lane_mask.ilog2() as usize]);
        let is_padding = (first_undefined..=last).all(|byte| is_undefined(lane, byte))
            && samples.all(has_same_shape);
        is_padding.then(|| Self {
            dword_mask: (0..u64::BITS)
                .map(|dword| {
                    u64::from((4 * dword) & (alignment - 1) > member_offset % alignment) << dword
                })
                .sum(),
            is_split: !(member_offset + 1).is_multiple_of(4),
        })
    }

    fn contains_address(self, address: u64, is_wide_store: bool) -> bool {
        if !address.is_multiple_of(4) {
            return self.is_split;
        }
        let dword = address % u64::from(MAX_ALIGNMENT_BYTES) / 4;
        self.dword_mask >> dword & 1 != 0 && (is_wide_store || self.is_split)
    }
}

impl BlockChecker<'_, '_, '_> {
    /// The padding that each lane of `access` loads, in `size_bytes` from its offset plus `shift`.
    pub(super) fn find_lds_padding(
        &self,
        access: &AccessRecord,
        shift: u32,
        size_bytes: u32,
    ) -> Option<Padding> {
        let shadow_bytes: &[u8] = bytemuck::cast_slice(&self.workgroup.lds);
        Padding::find(
            access.lane_mask,
            size_bytes,
            |lane| access.get_offset(lane).checked_add(shift),
            |_, offset| self.context.lds.get(offset as usize) != shadow_bytes.get(offset as usize),
        )
    }

    /// The same for scratch. `get_swizzled` returns a lane's offset in the scratch of its wave.
    pub(super) fn find_scratch_padding(
        &self,
        lane_mask: u64,
        size_bytes: u32,
        get_swizzled: impl Fn(usize) -> Option<u32>,
    ) -> Option<Padding> {
        let row_bytes = 4 * self.checker.config.dialect.wave.lane_count();
        let [actual, shadow_bytes]: [&[u8]; 2] =
            [&self.wave.scratch, &self.shadow.shadow_wave.scratch]
                .map(|rows| bytemuck::cast_slice(rows));
        Padding::find(
            lane_mask,
            size_bytes,
            |lane| get_swizzled(lane).map(|offset| offset / row_bytes * 4 + offset % 4),
            |lane, offset| {
                let offset = offset as usize;
                let index = offset / 4 * row_bytes as usize + 4 * lane + offset % 4;
                actual.get(index) != shadow_bytes.get(index)
            },
        )
    }

    /// Whether data register `index` only pads a wide store. The compiler leaves it uninitialized,
    /// or holding other padding.
    fn is_filler(&self, memory: &MemoryOpInfo, index: usize, lane_mask: u64) -> bool {
        let get_origin =
            |index: usize| self.shadow.find_origin(&memory.data[index..=index], lane_mask);
        let Some(origin_info) = get_origin(index).filter(|_| index > 0) else { return false };
        let is_register = matches!(origin_info.origin, Origin::Register(_));
        let has_defined = |index: usize, bits| {
            self.shadow.find_undefined_bits(self.wave, memory.data[index], bits) & lane_mask == 0
        };
        let is_stale = match origin_info.is_computed {
            // Arithmetic on 16 bits leaves the upper half unwritten.
            true => is_register && has_defined(index, 0xffff),
            false => is_register || origin_info.padding.dword_mask != 0,
        };
        // A vector of three is stored as four. The first member may be as narrow as a byte.
        index == 3 && is_register || is_stale && has_defined(0, 0xff) && !memory.is_atomic
    }

    /// The origin that a store of undefined data leaves in LDS or scratch.
    pub(super) fn get_stored_origin(
        &self,
        memory: &MemoryOpInfo,
        lane_mask: u64,
    ) -> Option<OriginInfo> {
        let stores_undefined = |&register: &Register| {
            self.shadow.find_undefined_bits(self.wave, register, memory.data_bits) & lane_mask != 0
        };
        if memory.data_bits != 0 && !memory.data.iter().any(stores_undefined) {
            return None;
        }
        let mut origin_info = self.shadow.find_origin(&memory.data, lane_mask)?;
        if (1..memory.data.len()).any(|index| self.is_filler(memory, index, lane_mask)) {
            origin_info.padding = origin_info.padding | Padding::FILLER;
        }
        Some(origin_info)
    }

    /// The first undefined data of a store to global memory that is not padding, and its lanes.
    /// `address` is that of the first lane in `lane_mask`.
    pub(super) fn find_undefined_data(
        &self,
        memory: &MemoryOpInfo,
        undefined_mask: &[UndefinedData],
        lane_mask: u64,
        address: u64,
    ) -> Option<(Origin, u64)> {
        undefined_mask.iter().find_map(|data| {
            let OriginInfo { origin, is_partly_written, is_computed, padding } = data.origin_info;
            let is_copy = !is_computed && !memory.is_atomic;
            let address = address.wrapping_add(data.byte_offset.into());
            let is_padding = is_partly_written
                || is_copy && padding.contains_address(address, memory.data.len() > 1);
            let undefined_mask = data.lane_mask & lane_mask;
            (undefined_mask != 0 && !is_padding).then_some((origin, undefined_mask))
        })
    }

    /// The registers of a store's data that are undefined in any of `lane_mask`, without fillers.
    pub(super) fn list_undefined_data(
        &self,
        memory: &MemoryOpInfo,
        lane_mask: u64,
    ) -> Vec<UndefinedData> {
        let describe = |(index, &register): (usize, &Register)| {
            let find_undefined_lanes = |bits| {
                lane_mask
                    & self.shadow.find_undefined_bits(self.wave, register, bits & memory.data_bits)
            };
            let undefined_mask = find_undefined_lanes(u32::MAX);
            if undefined_mask == 0 || self.is_filler(memory, index, lane_mask) {
                return None;
            }
            let first_bit = memory.data_bits.trailing_zeros();
            let byte =
                (0..4).find(|byte| find_undefined_lanes((0xff << first_bit) << (8 * byte)) != 0);
            Some(UndefinedData {
                origin_info: self.shadow.notes[register.index()].origin_info,
                lane_mask: undefined_mask,
                byte_offset: 4 * index as u32 + byte.unwrap_or(0),
            })
        };
        memory.data.iter().enumerate().filter_map(describe).collect()
    }
}

/// One register of a store's data.
pub struct UndefinedData {
    origin_info: OriginInfo,
    lane_mask: u64,
    /// The offset of its first undefined byte from the start of the data.
    byte_offset: u32,
}
