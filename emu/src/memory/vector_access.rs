//! Loads and stores that are in bounds. The regular ones move sixteen lanes' data at once.

use fearless_simd::{prelude::*, u8x64, u32x16};

use super::GuestSlice;
use super::element::{Element, GROUP_LANE_COUNT};
use crate::host::lanes;
use crate::state::{MAX_LANE_COUNT, VectorRegister, iter_active_lanes};

const GROUP_COUNT: usize = MAX_LANE_COUNT / GROUP_LANE_COUNT;

/// The bytes that two vectors hold.
const PERMUTE_BYTES: usize = 2 * size_of::<[u32; GROUP_LANE_COUNT]>();

/// A buffer of at most this many bytes gains nothing from a prefetch.
pub const PREFETCH_MIN_BUFFER_BYTES: usize = 1 << 20;

/// The prefetch distance, in whole waves' accesses.
pub const PREFETCH_DISTANCE_WAVES: usize = 4;

/// Lanes that access `slice` at their offsets plus `displacement`.
///
/// A load or store executes for all lanes, or has no effect and returns `None`.
pub struct VectorAccess<'a, S: Simd> {
    simd: S,
    slice: GuestSlice<'a>,
    displacement: i64,
    lane_mask: u64,
    /// A copy, since a load may overwrite its address register.
    offsets: [u32x16<S>; GROUP_COUNT],
    /// The offset of each group's first active lane.
    first_offsets: [u32; GROUP_COUNT],
}

/// Runs the body for each group that has active lanes. A loop might not be unrolled.
macro_rules! for_each_group {
    ($wave_mask:expr, |$group:ident, $lane_mask:pat_param| $body:block) => {
        for_each_group!($wave_mask, $group, $lane_mask, $body, 0 1 2 3)
    };
    ($wave_mask:expr, $group:ident, $lane_mask:pat_param, $body:block, $($index:literal)*) => {$(
        let ($group, lane_mask) = ($index, ($wave_mask >> (GROUP_LANE_COUNT * $index)) as u16);
        if lane_mask != 0 {
            let $lane_mask = lane_mask;
            $body
        }
    )*};
}

impl<'a, S: Simd> VectorAccess<'a, S> {
    #[inline(always)]
    pub fn new(
        simd: S,
        slice: GuestSlice<'a>,
        register: &VectorRegister,
        displacement: i64,
        lane_mask: u64,
    ) -> Self {
        let (mut offsets, mut first_offsets) =
            ([u32x16::splat(simd, 0); GROUP_COUNT], [0; GROUP_COUNT]);
        for_each_group!(lane_mask, |group, lane_mask| {
            let group_offsets = &register.0.as_chunks::<GROUP_LANE_COUNT>().0[group];
            offsets[group] = u32x16::from_slice(simd, group_offsets);
            first_offsets[group] =
                group_offsets[lane_mask.trailing_zeros() as usize % GROUP_LANE_COUNT];
        });
        Self { simd, slice, displacement, lane_mask, offsets, first_offsets }
    }

    #[inline(always)]
    pub fn offsets(&self) -> VectorRegister {
        let mut register = VectorRegister::ZERO;
        for_each_group!(self.lane_mask, |group, _| {
            self.offsets[group]
                .store_slice(&mut register.0.as_chunks_mut::<GROUP_LANE_COUNT>().0[group]);
        });
        register
    }

    #[inline(always)]
    pub fn load<T: Element>(&self, registers: &mut [VectorRegister]) -> Option<()> {
        if let Some(starts) = self.match_stride(size_of::<T>(), size_of::<[T; GROUP_LANE_COUNT]>())
        {
            for_each_group!(self.lane_mask, |group, lane_mask| {
                self.prefetch_next::<T>(starts[group]);
                T::write_registers(
                    starts[group].read_vectors(self.simd, 0)?,
                    registers,
                    group,
                    lane_mask,
                );
            });
        } else if let Some(starts) = self.match_stride(0, size_of::<T>()) {
            for_each_group!(self.lane_mask, |group, lane_mask| {
                T::write_registers(
                    [starts[group].read(0)?; GROUP_LANE_COUNT],
                    registers,
                    group,
                    lane_mask,
                );
            });
        } else if self.load_permuted::<T>(registers).is_none() {
            let registers = &mut registers[..T::DWORDS];
            self.transfer_lanes::<T>(
                #[inline(always)]
                |lane, slice, offset| {
                    slice.read::<T>(offset)?.write_lane(registers, lane);
                    Some(())
                },
            )?;
        }
        Some(())
    }

    #[inline(always)]
    pub fn store<T: Element>(&self, registers: &[VectorRegister]) -> Option<()> {
        let Some(starts) = self.match_stride(size_of::<T>(), size_of::<[T; GROUP_LANE_COUNT]>())
        else {
            return self.transfer_lanes::<T>(
                #[inline(always)]
                |lane, slice, offset| slice.write(offset, T::read_lane(registers, lane)),
            );
        };
        for_each_group!(self.lane_mask, |group, lane_mask| {
            self.prefetch_next::<T>(starts[group]);
            let data = T::read_registers(registers, group);
            if lane_mask == u16::MAX {
                starts[group].write_vectors(self.simd, 0, data)?;
            } else {
                for lane in iter_active_lanes(lane_mask.into()) {
                    starts[group]
                        .write((lane * size_of::<T>()) as u32, data[lane % GROUP_LANE_COUNT])?;
                }
            }
        });
        Some(())
    }

    /// Calls `transfer` with the offset of each lane's `T`. The host's gathers are no faster.
    #[inline(always)]
    fn transfer_lanes<T>(
        &self,
        mut transfer: impl FnMut(usize, GuestSlice, u32) -> Option<()>,
    ) -> Option<()> {
        let min_offset = u32::try_from((-self.displacement).max(0)).ok()?;
        let last = self.slice.len() as i64 - size_of::<T>() as i64 - self.displacement;
        let max_offset = u32::try_from(last.min(u32::MAX.into())).ok()?;
        let mut offsets = [[0; GROUP_LANE_COUNT]; GROUP_COUNT];
        for_each_group!(self.lane_mask, |group, lane_mask| {
            let is_outside =
                self.offsets[group].simd_lt(min_offset) | self.offsets[group].simd_gt(max_offset);
            if is_outside.to_bitmask() as u16 & lane_mask != 0 {
                return None;
            }
            (self.offsets[group] - min_offset).store_slice(&mut offsets[group]);
        });
        let (slice, offsets) =
            (self.slice.skip_bytes(self.displacement.max(0) as usize), offsets.as_flattened());
        if matches!(self.lane_mask, u64::MAX | 0xffff_ffff) {
            for chunk in 0..self.lane_mask.count_ones() as usize / 8 {
                for lane in 0..8 {
                    transfer(chunk % 8 * 8 + lane, slice, offsets[chunk % 8 * 8 + lane])?;
                }
            }
        } else {
            for lane in iter_active_lanes(self.lane_mask) {
                transfer(lane % MAX_LANE_COUNT, slice, offsets[lane % MAX_LANE_COUNT])?;
            }
        }
        Some(())
    }

    /// Waves mostly stream through a large buffer, too slowly for the host's hardware prefetcher.
    #[inline(always)]
    fn prefetch_next<T>(&self, group: GuestSlice) {
        if self.slice.len() > PREFETCH_MIN_BUFFER_BYTES {
            group.prefetch(
                PREFETCH_DISTANCE_WAVES * size_of::<[T; MAX_LANE_COUNT]>(),
                size_of::<[T; GROUP_LANE_COUNT]>(),
            );
        }
    }

    /// The `bytes` at `offset`, if they are in bounds and no 32-bit offset among them wraps.
    #[inline(always)]
    fn get_range(&self, offset: i64, bytes: usize) -> Option<GuestSlice<'a>> {
        let wraps = offset as u64 > (1 << 32) - bytes as u64;
        self.slice.get_range((offset + self.displacement) as usize, bytes).filter(|_| !wraps)
    }

    /// The `bytes` from each group's lane 0, if its active lanes lie `stride` apart.
    #[inline(always)]
    fn match_stride(&self, stride: usize, bytes: usize) -> Option<[GuestSlice<'a>; GROUP_COUNT]> {
        let lane_offsets = u32x16::from_slice(self.simd, &lanes::LANE_INDICES) * stride as u32;
        let mut starts = [GuestSlice::EMPTY; GROUP_COUNT];
        for_each_group!(self.lane_mask, |group, lane_mask| {
            let start = i64::from(self.first_offsets[group])
                - i64::from(lane_mask.trailing_zeros()) * stride as i64;
            if self.offsets[group].simd_ne(lane_offsets + start as u32).to_bitmask() as u16
                & lane_mask
                != 0
            {
                return None;
            }
            starts[group] = self.get_range(start, bytes)?;
        });
        Some(starts)
    }

    /// Lanes in any order within two vectors, as a butterfly or a stride of two has them.
    #[inline(always)]
    fn load_permuted<T: Element>(&self, registers: &mut [VectorRegister]) -> Option<()> {
        // A narrower unit would take longer over the shuffle than over the lanes.
        if T::DWORDS > 1 || S::u32s::LEN < GROUP_LANE_COUNT {
            return None;
        }
        let last = self.slice.len() as i64 - PERMUTE_BYTES as i64 - self.displacement;
        let mut values = self.offsets;
        for_each_group!(self.lane_mask, |group, lane_mask| {
            let start =
                i64::from(self.first_offsets[group] & !(PERMUTE_BYTES as u32 / 2 - 1)).min(last);
            let relative_offsets = self.offsets[group] - start as u32;
            if relative_offsets.simd_gt((PERMUTE_BYTES - size_of::<T>()) as u32).to_bitmask() as u16
                & lane_mask
                != 0
            {
                return None;
            }
            let [low, high] = self
                .get_range(start, PERMUTE_BYTES)?
                .read_vectors::<[[u8; PERMUTE_BYTES / 2]; 2]>(self.simd, 0)?;
            let bytes = relative_offsets * 0x0101_0101 + 0x0302_0100;
            let (low, high) =
                (u8x64::from_slice(self.simd, &low), u8x64::from_slice(self.simd, &high));
            values[group] =
                self.simd.concat_swizzle_dyn_u8x64(low, high, bytes.bitcast()).bitcast();
        });
        for_each_group!(self.lane_mask, |group, lane_mask| {
            let mut data = [T::zeroed(); GROUP_LANE_COUNT];
            for (element, &dword) in data.iter_mut().zip(values[group].as_slice()) {
                *element = T::from_dwords(|_| dword);
            }
            T::write_registers(data, registers, group, lane_mask);
        });
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use fearless_simd::{Level, dispatch};

    use super::*;

    const MEMORY_BYTES: usize = 2048;

    /// Near the patterns, near the slice's ends, and near where offsets wrap.
    fn generate_access<T>(random: &mut Rng) -> (VectorRegister, i64, u64) {
        let size = size_of::<T>() as u32;
        let origin = [0, 0, 1 << 20, 0u32.wrapping_sub(300)][random.usize(..4)];
        let first = [0, 0, 4, 64, 130, 1000, 1790, 1990][random.usize(..8)];
        let (stride, jump) = ([0, size, size, 2 * size][random.usize(..4)], random.u32(..2) * 20);
        let shuffle = random.u32(..2) * random.u32(..MAX_LANE_COUNT as u32);
        let mut offsets = VectorRegister::from_fn(|lane| {
            origin.wrapping_add(first + (lane as u32 ^ shuffle) * stride + lane as u32 / 16 * jump)
        });
        offsets.0[random.usize(..MAX_LANE_COUNT)] ^=
            u32::from(random.u8(..4) == 0) << random.u32(..12);
        let lane_mask =
            [u64::MAX, u64::MAX, 0xffff_ffff, random.u64(1..), u64::MAX << 3][random.usize(..5)];
        (offsets, [0, 0, -8, 24][random.usize(..4)] - i64::from(origin), lane_mask)
    }

    fn check_against_scalar_access<S: Simd, T: Element>(simd: S) {
        let (mut random, mut in_bounds_count) = (Rng::with_seed(9), 0);
        for _ in 0..2000 {
            let (offsets, displacement, lane_mask) = generate_access::<T>(&mut random);
            let memory: Vec<_> = (0..MEMORY_BYTES).map(|_| random.u8(..)).collect();
            let registers =
                [(); 4].map(|()| VectorRegister(std::array::from_fn(|_| random.u32(..))));
            let get_lane_range = |lane: usize| {
                let start = usize::try_from(i64::from(offsets.0[lane]) + displacement).ok()?;
                Some(start..start + size_of::<T>()).filter(|bytes| bytes.end <= MEMORY_BYTES)
            };
            let is_in_bounds =
                iter_active_lanes(lane_mask).all(|lane| get_lane_range(lane).is_some());
            let (mut expected_registers, mut expected_memory) = (registers, memory.clone());
            for (lane, bytes) in iter_active_lanes(lane_mask)
                .filter_map(|lane| Some((lane, get_lane_range(lane)?)))
                .filter(|_| is_in_bounds)
            {
                bytemuck::pod_read_unaligned::<T>(&memory[bytes.clone()])
                    .write_lane(&mut expected_registers, lane);
                expected_memory[bytes]
                    .copy_from_slice(bytemuck::bytes_of(&T::read_lane(&registers, lane)));
            }

            let (mut actual_registers, mut actual_memory) = (registers, memory);
            let access = VectorAccess::new(
                simd,
                GuestSlice::new(&mut actual_memory),
                &offsets,
                displacement,
                lane_mask,
            );
            let results = [access.load::<T>(&mut actual_registers), access.store::<T>(&registers)];
            assert_eq!(
                results,
                [is_in_bounds.then_some(()); 2],
                "{offsets:?} {displacement} {lane_mask:x}"
            );
            assert!(
                actual_registers == expected_registers && actual_memory == expected_memory,
                "{offsets:?} {displacement} {lane_mask:x}"
            );
            in_bounds_count += usize::from(is_in_bounds);
        }
        assert!(
            (500..1900).contains(&in_bounds_count),
            "{in_bounds_count} accesses were in bounds"
        );
    }

    #[test]
    fn vector_access_matches_per_lane_access() {
        dispatch!(Level::new(), simd => {
            check_against_scalar_access::<_, i8>(simd);
            check_against_scalar_access::<_, u16>(simd);
            check_against_scalar_access::<_, [u32; 1]>(simd);
            check_against_scalar_access::<_, [u32; 2]>(simd);
            check_against_scalar_access::<_, [u32; 4]>(simd);
        });
    }
}
