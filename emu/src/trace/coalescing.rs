//! Coalesces the lanes of an access into cache line requests, while their addresses are still in
//! the host's vector registers.

use fearless_simd::Simd;

use super::{LINE_BYTES, Request, SECTOR_BYTES, Trace};
use crate::host::{lanes, with_simd};
use crate::memory::layout::is_scratch;
use crate::state::{AccessListener, LaneAccess, MAX_LANE_COUNT, VectorRegister, iter_active_lanes};

/// The address unit coalesces the lanes of an atomic in groups of this many.
const ATOMIC_GROUP_LANE_COUNT: usize = 16;

impl Trace {
    /// Returns `address`, relative to the wave's scratch if it is in scratch, and its request
    /// flags.
    #[inline(always)]
    fn translate_address(&self, address: u64) -> (u64, u64) {
        match is_scratch(address) {
            true => (address.wrapping_sub(self.scratch_address), Request::SCRATCH),
            false => (address, 0),
        }
    }

    /// Merges the sector of `address` into the last request if that is for the same line. Otherwise
    /// appends a request and returns true.
    #[inline(always)]
    fn add_request(&mut self, address: u64, flags: u64) -> bool {
        let Request(new) = Request::new(address / LINE_BYTES, 1 << (address / SECTOR_BYTES % 2));
        match self.words[self.record_index + 1..].last_mut() {
            Some(last) if *last ^ new < Request::LINE => {
                *last |= new;
                false
            }
            _ => {
                self.words.push(new | flags);
                true
            }
        }
    }

    #[inline(always)]
    fn coalesce_access<S: Simd>(
        &mut self,
        simd: S,
        base: u64,
        offsets: &VectorRegister,
        lane_mask: u64,
        size_bytes: u32,
    ) {
        let ((base, flags), lane_count, first) =
            (self.translate_address(base), lane_mask.count_ones(), offsets.0[0]);
        let is_prefix = lane_mask & lane_mask.wrapping_add(1) == 0;
        let span_bytes = match is_prefix {
            true if lane_mask & !lanes::find_strided(simd, &offsets.0, size_bytes) == 0 => {
                lane_count * size_bytes
            }
            true if lane_mask & !lanes::find_strided(simd, &offsets.0, 0) == 0 => size_bytes,
            _ => {
                return simd.vectorize(
                    #[inline(always)]
                    || self.coalesce_scattered(simd, (base, flags), offsets, lane_mask, size_bytes),
                );
            }
        };
        let start = base.wrapping_add(first.into());
        let sector_count = (start % SECTOR_BYTES + u64::from(span_bytes)).div_ceil(SECTOR_BYTES);
        for sector in 0..sector_count {
            self.add_request(start.wrapping_add(sector * SECTOR_BYTES), flags);
        }
        self.cycles += self.bank_model.get_min_cycles(size_bytes);
    }

    #[inline(always)]
    fn coalesce_scattered<S: Simd>(
        &mut self,
        simd: S,
        (base, flags): (u64, u64),
        offsets: &VectorRegister,
        lane_mask: u64,
        size_bytes: u32,
    ) {
        let leader_mask =
            find_sector_leaders(simd, &offsets.add_scalar(base as u32), lane_mask, size_bytes);
        // By hash of a line, the offset of its request from `start`. A collision only costs a
        // second request for one line.
        let (start, mut request_offsets) = (self.words.len(), [0u8; 256]);
        for lane in iter_active_lanes(leader_mask) {
            let first = base.wrapping_add(offsets.0[lane % MAX_LANE_COUNT].into());
            let last = first.wrapping_add(u64::from(size_bytes) - 1);
            let straddles = first / SECTOR_BYTES != last / SECTOR_BYTES;
            for address in [first, last].into_iter().take(1 + usize::from(straddles)) {
                let line = address / LINE_BYTES;
                let Request(new) = Request::new(line, 1 << (address / SECTOR_BYTES % 2));
                let request_offset = &mut request_offsets[hash_to_byte(line)];
                match self.words.get_mut(start + usize::from(*request_offset)) {
                    Some(old) if *old ^ new < Request::LINE => *old |= new,
                    _ => {
                        *request_offset = (self.words.len() - start) as u8;
                        self.words.push(new | flags);
                    }
                }
            }
        }
        let line_count = (self.words.len() - start) as u32;
        self.cycles +=
            self.bank_model.compute_scattered_cycles(offsets, lane_mask, size_bytes, line_count);
    }

    /// Appends a request for each sector. One *operation* on a sector serves consecutive lanes of
    /// a group as long as their addresses differ, and the request counts these operations.
    #[inline(always)]
    fn coalesce_atomic<S: Simd>(&mut self, simd: S, base: u64, access: &LaneAccess) {
        let &LaneAccess { lane_mask, size_bytes, .. } = access;
        let offsets = access.offsets.add_scalar(access.displacement);
        let ((base, flags), start) = (self.translate_address(base), self.words.len());
        let get_address = |lane: usize| base.wrapping_add(offsets.0[lane % MAX_LANE_COUNT].into());
        let create_request = |address: u64| {
            Request::new(address / LINE_BYTES, 1 << (address / SECTOR_BYTES % 2)).0 | flags
        };
        let Some(first_lane) = iter_active_lanes(lane_mask).next() else { return };
        if lane_mask & !lanes::find_equal(simd, &offsets.0, offsets.0[first_lane]) == 0 {
            let repeat_field = u64::from(lane_mask.count_ones() - 1) * Request::REPEAT;
            self.words.push(create_request(get_address(first_lane)) | repeat_field);
            self.cycles += self.bank_model.get_min_cycles(size_bytes);
            return;
        }
        // For each request, the lane group and the dword mask of its latest operation.
        let (mut operations, mut request_offsets) = ([(0u8, 0u16); MAX_LANE_COUNT], [0u8; 256]);
        for lane in iter_active_lanes(lane_mask) {
            let (address, group) = (get_address(lane), (lane / ATOMIC_GROUP_LANE_COUNT) as u8);
            let (new, dword_mask) = (create_request(address), 1 << (address % SECTOR_BYTES / 4));
            let request_offset = &mut request_offsets[hash_to_byte(address / SECTOR_BYTES)];
            match self.words.get_mut(start + usize::from(*request_offset)) {
                Some(old) if *old & !(Request::LINE - Request::REPEAT) == new => {
                    let latest = &mut operations[usize::from(*request_offset) % MAX_LANE_COUNT];
                    if latest.0 != group || latest.1 & dword_mask != 0 {
                        (*old, *latest) = (*old + Request::REPEAT, (group, 0));
                    }
                    latest.1 |= dword_mask;
                }
                _ => {
                    *request_offset = (self.words.len() - start) as u8;
                    operations[usize::from(*request_offset) % MAX_LANE_COUNT] = (group, dword_mask);
                    self.words.push(new);
                }
            }
        }
        let sector_count = (self.words.len() - start) as u32;
        self.cycles +=
            self.bank_model.compute_scattered_cycles(&offsets, lane_mask, size_bytes, sector_count);
    }
}

impl AccessListener for Trace {
    fn record_access(&mut self, base_address: u64, access: &LaneAccess) {
        if access.is_atomic {
            return with_simd!(self.simd_level, |simd| {
                self.coalesce_atomic(simd, base_address, access)
            });
        }
        with_simd!(self.simd_level, |simd| {
            let offsets = access.offsets.add_scalar(access.displacement);
            self.coalesce_access(simd, base_address, &offsets, access.lane_mask, access.size_bytes)
        })
    }

    fn record_lds_access(&mut self, access: &LaneAccess) {
        self.has_accessed_lds = true;
        if access.is_atomic {
            self.cycles += self.bank_model.compute_lds_atomic_cycles(access);
            return;
        }
        self.cycles += with_simd!(self.simd_level, |simd| {
            let offsets = access.offsets.add_scalar(access.displacement);
            self.bank_model.compute_lds_cycles(simd, &offsets, access.lane_mask, access.size_bytes)
        });
    }

    fn record_byte_access(&mut self, address: u64) {
        let (address, flags) = self.translate_address(address);
        self.cycles += u32::from(self.add_request(address, flags));
    }

    fn record_row_access(&mut self, address: u64, lane_mask: u64) {
        let (address, flags) = self.translate_address(address);
        for sector in (0..4).filter(|sector| (lane_mask >> (16 * sector)) as u16 != 0) {
            self.add_request(address.wrapping_add(sector * SECTOR_BYTES), flags);
        }
        self.cycles += self.bank_model.get_min_cycles(4);
    }
}

/// Returns the active lanes that may access another sector than the previous lane.
#[inline(always)]
fn find_sector_leaders<S: Simd>(
    simd: S,
    addresses: &VectorRegister,
    lane_mask: u64,
    size_bytes: u32,
) -> u64 {
    let mut previous = *addresses;
    previous.0[1..].copy_from_slice(&addresses.0[..MAX_LANE_COUNT - 1]);
    let mut differences = VectorRegister::ZERO;
    for lane in 0..MAX_LANE_COUNT {
        differences.0[lane] = addresses.0[lane] ^ previous.0[lane]
            | addresses.0[lane].wrapping_add(size_bytes - 1) ^ previous.0[lane];
    }
    lane_mask & !(lane_mask << 1 & lanes::find_below(simd, &differences.0, SECTOR_BYTES as u32))
}

/// Hashes a line or a sector to a byte.
#[inline(always)]
fn hash_to_byte(key: u64) -> usize {
    ((key as u32).wrapping_mul(0x9e37_79b9) >> 24) as usize
}
