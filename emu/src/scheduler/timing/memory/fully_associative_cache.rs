//! A fully associative cache. It models the vector L1, where a loop over one line more than the
//! capacity misses on every access.
//!
//! Exact LRU would be slow, so it is approximated. A clock advances for each line that is allocated
//! or refreshed, and a line expires after as many steps as the cache has lines. A hit refreshes a
//! line that is past half its lifetime, so lines in use stay resident.

use std::hint::select_unpredictable;

use bytemuck::Zeroable;

use super::cache::{find_way, get_set_index, get_tag};

const WAY_COUNT: usize = 8;

/// The clock's increment, which leaves the low bits of a timestamp for the line's valid sectors.
const CLOCK_STEP: u32 = 4;

/// A bucket of a hash table whose capacity is twice the cache's line count.
#[derive(Clone, Copy, Zeroable)]
#[repr(align(64))]
struct Bucket {
    tags: [u32; WAY_COUNT],
    timestamps: [u32; WAY_COUNT],
}

pub struct FullyAssociativeCache {
    /// Empty until it is first used.
    buckets: Box<[Bucket]>,
    clock: u32,
    lifetime: u32,
}

impl FullyAssociativeCache {
    pub fn new(line_count: u32) -> Self {
        Self { buckets: Box::default(), clock: 0, lifetime: line_count * CLOCK_STEP }
    }

    #[cold]
    fn allocate_buckets(&mut self) {
        let line_count = (self.lifetime / CLOCK_STEP) as usize;
        self.buckets = bytemuck::zeroed_slice_box((2 * line_count / WAY_COUNT).next_power_of_two());
    }

    #[inline(always)]
    pub fn prefetch(&self, line: u64) {
        if !self.buckets.is_empty() {
            crate::host::prefetch::prefetch_value(
                &self.buckets[get_set_index(line, self.buckets.len(), false)],
            );
        }
    }

    /// Marks `sectors` of `line` valid, and returns those that were not.
    #[inline(always)]
    pub fn access_line(&mut self, line: u64, sectors: u8) -> u8 {
        if self.buckets.is_empty() {
            self.allocate_buckets();
        }
        let (bucket_index, tag, clock) =
            (get_set_index(line, self.buckets.len(), false), get_tag(line), self.clock);
        let Bucket { tags, timestamps } = &mut self.buckets[bucket_index];
        let get_age = |timestamp: u32| clock.wrapping_sub(timestamp & !(CLOCK_STEP - 1));
        let get_age_key =
            |way: usize| (get_age(timestamps[way]) / CLOCK_STEP) << WAY_COUNT.ilog2() | way as u32;
        let oldest_way =
            (0..WAY_COUNT).fold(0, |oldest_way, way| get_age_key(way).max(oldest_way)) as usize;
        let hit_way = find_way(tags, tag);
        let way = hit_way.unwrap_or(oldest_way) % WAY_COUNT;
        // The host's branch predictor cannot predict hits and misses.
        let age = select_unpredictable(hit_way.is_some(), get_age(timestamps[way]), u32::MAX);
        let valid_mask = select_unpredictable(age < self.lifetime, timestamps[way] % CLOCK_STEP, 0);
        let is_refreshed = age >= self.lifetime / 2;
        self.clock = clock.wrapping_add(u32::from(is_refreshed) * CLOCK_STEP);
        tags[way] = tag;
        timestamps[way] =
            select_unpredictable(is_refreshed, self.clock | valid_mask, timestamps[way])
                | u32::from(sectors);
        sectors & !valid_mask as u8
    }
}
