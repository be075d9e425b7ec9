//! The tag array of a set-associative cache with sectored lines and LRU replacement.

use bytemuck::Zeroable;

use crate::host::prefetch;
use crate::scheduler::timing::Cycle;

const WAY_COUNT: usize = 16;

/// The LRU order of an unused set: way 0 is the most recent, then way 1.
const INITIAL_LRU_ORDER: u64 = 0xfedc_ba98_7654_3210;

const NIBBLE_ONES: u64 = 0x1111_1111_1111_1111;

/// 2^64 divided by the golden ratio, for Fibonacci hashing.
const GOLDEN_RATIO_MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

/// A fill time that seems further in the future than this is a past one whose 32 bits have wrapped.
const MAX_FILL_CYCLES: u32 = 1 << 20;

/// Above this time base the fill times are cleared, long before their 32 bits wrap around.
const MAX_TIME_BASE: Cycle = 1 << 24;

/// Hashes `key` to `0..count`.
#[inline]
pub fn hash_to_range(key: u64, count: usize) -> usize {
    (((key.wrapping_mul(GOLDEN_RATIO_MULTIPLIER) >> 32) * count as u64) >> 32) as usize
}

/// `set_count` must be a power of two. Unless `is_index_hashed`, an aligned range of `set_count`
/// lines maps to distinct sets.
#[inline(always)]
pub fn get_set_index(line: u64, set_count: usize, is_index_hashed: bool) -> usize {
    let hash = if is_index_hashed { line } else { line >> set_count.trailing_zeros() }
        .wrapping_mul(GOLDEN_RATIO_MULTIPLIER);
    line.wrapping_add((hash ^ hash >> 32).wrapping_mul(GOLDEN_RATIO_MULTIPLIER) >> 40) as usize
        & (set_count - 1)
}

/// Folds in the high bits of `line`, in which buffers differ. The result is never zero.
#[inline(always)]
pub fn get_tag(line: u64) -> u32 {
    (line as u32).wrapping_add(((line >> 30) as u32).wrapping_mul(0x9e37_79b9)) | 1 << 31
}

/// Returns the way that holds `tag`. Building a bit mask, unlike an early exit, compiles to SIMD
/// comparisons.
#[inline(always)]
pub fn find_way<const N: usize>(tags: &[u32; N], tag: u32) -> Option<usize> {
    let add_match = |mask, (way, &other): (usize, &u32)| mask | u32::from(other == tag) << way;
    tags.iter().enumerate().fold(0, add_match).lowest_one().map(|way| way as usize)
}

/// All zeros is an empty set, so a large cache costs only the host pages that launches access.
#[derive(Clone, Copy, Zeroable)]
struct Set {
    tags: [u32; WAY_COUNT],
    /// The ways from most to least recent, a nibble each, XORed with [`INITIAL_LRU_ORDER`].
    lru_order: u64,
    /// A nibble for each way: a valid bit for each of two sectors, then a dirty bit for each.
    sectors: u64,
}

pub struct Cache {
    sets: Box<[Set]>,
    /// The low 32 bits of the time at which each line's latest fill arrives.
    fill_times: Box<[[u32; WAY_COUNT]]>,
    /// The latest fill time of this launch.
    max_fill_time: Cycle,
    /// Added to the values in `fill_times`, so that those of earlier launches are in the past.
    time_base: Cycle,
    way_count: u32,
    is_index_hashed: bool,
}

/// A line that is in the cache.
#[derive(Clone, Copy)]
pub struct Entry {
    set: usize,
    way: usize,
    /// Whether this access allocated it.
    pub is_new: bool,
}

impl Entry {
    #[inline(always)]
    pub fn has_same_location(self, other: Self) -> bool {
        (self.set, self.way) == (other.set, other.way)
    }
}

impl Cache {
    /// Unless `is_index_hashed`, `line_count` consecutive lines fit without conflict misses.
    pub fn new(line_count: u64, is_index_hashed: bool) -> Self {
        let set_count = line_count.div_ceil(WAY_COUNT as u64).next_power_of_two();
        Self {
            sets: bytemuck::zeroed_slice_box(set_count as usize),
            fill_times: bytemuck::zeroed_slice_box(set_count as usize),
            max_fill_time: 0,
            time_base: 0,
            way_count: (line_count / set_count).max(1) as u32,
            is_index_hashed,
        }
    }

    pub fn count_lines(&self) -> u64 {
        self.sets.len() as u64 * u64::from(self.way_count)
    }

    /// Completes all pending fills and restarts time at 0, in amortized constant time.
    pub fn complete_fills(&mut self) {
        self.time_base += std::mem::take(&mut self.max_fill_time);
        if self.time_base > MAX_TIME_BASE {
            (self.fill_times, self.time_base) = (bytemuck::zeroed_slice_box(self.sets.len()), 0);
        }
    }

    /// Whether [`Self::set_fill_time`] has been called since [`Self::complete_fills`].
    pub fn has_fills(&self) -> bool {
        self.max_fill_time > 0
    }

    pub fn invalidate_lines(&mut self) {
        self.sets = bytemuck::zeroed_slice_box(self.sets.len());
    }

    #[inline(always)]
    pub fn prefetch(&self, line: u64, includes_fill_times: bool) {
        let set_index = get_set_index(line, self.sets.len(), self.is_index_hashed);
        prefetch::prefetch_bytes(std::ptr::from_ref(&self.sets[set_index]).cast(), 128);
        if includes_fill_times {
            prefetch::prefetch_value(&self.fill_times[set_index]);
        }
    }

    /// Looks up `line` and allocates it on a miss. A non-temporal access keeps the LRU order.
    #[inline(always)]
    pub fn access_line(&mut self, line: u64, is_non_temporal: bool) -> Entry {
        let set_index = get_set_index(line, self.sets.len(), self.is_index_hashed);
        let (set, tag) = (&mut self.sets[set_index], get_tag(line));
        let (hit_way, lru_order) = (find_way(&set.tags, tag), set.lru_order ^ INITIAL_LRU_ORDER);
        let (way, rank) = if let Some(way) = hit_way {
            let way = way as u64;
            let differences = lru_order ^ (way * NIBBLE_ONES);
            let zero_nibbles =
                differences.wrapping_sub(NIBBLE_ONES) & !differences & (NIBBLE_ONES << 3);
            (way, zero_nibbles.trailing_zeros() / 4)
        } else {
            let way = lru_order >> (4 * (self.way_count - 1)) & 0xf;
            set.tags[way as usize] = tag;
            set.sectors &= !(0xf << (4 * way));
            (way, self.way_count - 1)
        };
        if !is_non_temporal {
            let newer_mask = (1 << (4 * rank)) - 1;
            set.lru_order = (lru_order & !newer_mask << 4 | (lru_order & newer_mask) << 4 | way)
                ^ INITIAL_LRU_ORDER;
        }
        Entry { set: set_index, way: way as usize % WAY_COUNT, is_new: hit_way.is_none() }
    }

    /// Marks `sectors` valid, and returns those that were not.
    #[inline(always)]
    pub fn mark_valid(&mut self, entry: Entry, sectors: u8) -> u8 {
        self.set_sector_bits(entry, sectors)
    }

    /// Marks `sectors` valid and dirty, and returns those that were clean.
    #[inline(always)]
    pub fn mark_dirty(&mut self, entry: Entry, sectors: u8) -> u8 {
        self.set_sector_bits(entry, sectors << 2 | sectors) >> 2
    }

    #[inline(always)]
    fn set_sector_bits(&mut self, entry: Entry, bits: u8) -> u8 {
        let sectors = &mut self.sets[entry.set].sectors;
        let new_bits = bits & !(*sectors >> (4 * entry.way)) as u8;
        *sectors |= u64::from(bits) << (4 * entry.way);
        new_bits
    }

    #[inline(always)]
    pub fn set_fill_time(&mut self, entry: Entry, fill_time: Cycle) {
        self.fill_times[entry.set][entry.way] = (self.time_base + fill_time) as u32;
        self.max_fill_time = self.max_fill_time.max(fill_time);
    }

    /// Returns `earliest`, or the line's fill time if that is later.
    #[inline(always)]
    pub fn get_ready_time(&self, entry: Entry, earliest: Cycle) -> Cycle {
        if earliest >= self.max_fill_time {
            return earliest;
        }
        let delay =
            self.fill_times[entry.set][entry.way].wrapping_sub((self.time_base + earliest) as u32);
        earliest + if delay < MAX_FILL_CYCLES { Cycle::from(delay) } else { 0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn set_evicts_least_recently_used_line(
            way_count in 1..=WAY_COUNT,
            lines in proptest::collection::vec(0..24u64, 0..300),
        ) {
            let (mut cache, mut lru_lines) = (Cache::new(way_count as u64, false), Vec::new());
            for line in lines {
                assert_eq!(cache.access_line(line, false).is_new, !lru_lines.contains(&line));
                lru_lines.retain(|&other| other != line);
                lru_lines.insert(0, line);
                lru_lines.truncate(way_count);
            }
        }
    }

    #[test]
    fn consecutive_lines_up_to_capacity_do_not_conflict() {
        let mut cache = Cache::new(12 * 64, false);
        let mut count_misses =
            || (0..12 * 64).filter(|&line| cache.access_line(line, false).is_new).count();
        assert_eq!([count_misses(), count_misses()], [12 * 64, 0]);
    }

    #[test]
    fn complete_fills_keeps_lines_and_moves_their_fill_times_into_the_past() {
        let mut cache = Cache::new(16, false);
        for fill_time in [500, 700, MAX_TIME_BASE, 300] {
            let [old, new] = [fill_time, fill_time + 1].map(|line| cache.access_line(line, false));
            cache.set_fill_time(old, fill_time);
            cache.complete_fills();
            cache.set_fill_time(new, 900);
            assert!(!cache.access_line(fill_time, false).is_new);
            assert_eq!([old, new].map(|entry| cache.get_ready_time(entry, 10)), [10, 900]);
        }
    }
}
