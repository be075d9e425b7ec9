//! The memory hierarchy that compute units share: caches, TLBs and DRAM, each with queues.
//!
//! A request traverses all levels when it is made, and gets its completion time immediately. A
//! write-back is charged when a sector becomes dirty instead of when it is evicted. The total
//! traffic is the same, and a short launch or a sample sees the same rate as a long launch.

mod atomic_units;
mod cache;
mod fully_associative_cache;
mod level;

use std::ops::Range;

use enum_map::EnumMap;

use self::atomic_units::AtomicUnits;
pub use self::cache::{Cache, Entry};
pub use self::fully_associative_cache::FullyAssociativeCache;
use self::level::{MemoryLevel, PAGE_LINES, Transfer};
use super::Cycle;
use super::metrics::{MemoryLevelId, Resource};
use super::statistics::{LevelTraffic, TimingStatistics};
use crate::device::Parameters;
use crate::trace::{LINE_BYTES, Request};

/// The interval between updates of each level's utilization.
const UTILIZATION_UPDATE_CYCLES: Cycle = 512;

/// The requester and the cache policy of a request.
#[derive(Clone, Copy)]
pub struct RequestSource {
    pub compute_unit: usize,
    /// Whether it bypasses the levels before L2.
    pub is_coherent: bool,
    pub is_non_temporal: bool,
}

pub struct Hierarchy {
    levels: Vec<MemoryLevel>,
    /// The index of L2 in `levels`.
    l2_depth: usize,
    /// The sectors that every miss in L2 fetches.
    l2_fill_mask: u8,
    /// One for each L2.
    tlbs: Vec<Cache>,
    tlb_miss_cycles: Cycle,
    store_latency: Cycle,
    /// The index in `levels` of the level that executes atomics.
    atomic_depth: usize,
    atomic_units: AtomicUnits,
    traffic: EnumMap<MemoryLevelId, LevelTraffic>,
    now: Cycle,
    last_utilization_update: Cycle,
}

impl Hierarchy {
    pub fn new(device: &Parameters) -> Self {
        let page_count = (u64::from(device.tlb_mib) << 20) / (PAGE_LINES * LINE_BYTES);
        let l2_depth = usize::from(device.array_kib > 0);
        Self {
            levels: MemoryLevel::build_levels(device),
            l2_depth,
            l2_fill_mask: Request::get_fill_mask(device.l2_fill_bytes),
            tlbs: (0..device.dies).map(|_| Cache::new(page_count, false)).collect(),
            tlb_miss_cycles: device.tlb_miss_cycles.into(),
            store_latency: device.store_latency.into(),
            atomic_depth: l2_depth + device.atomics_bypass_l2 as usize,
            atomic_units: AtomicUnits::new(device),
            traffic: EnumMap::default(),
            now: 0,
            last_utilization_update: 0,
        }
    }

    /// Restarts time at 0 with idle queues. L2, the levels beyond it and the TLBs keep their lines.
    pub fn begin_launch(&mut self) {
        for (depth, level) in self.levels.iter_mut().enumerate() {
            level.reset_channels();
            for cache in level.caches.iter_mut().filter(|cache| cache.has_fills()) {
                cache.complete_fills();
                if depth < self.l2_depth {
                    cache.invalidate_lines();
                }
            }
        }
        self.atomic_units.reset_queues();
        (self.traffic, self.now, self.last_utilization_update) = Default::default();
    }

    /// Invalidates each persistent cache whose allocations in `statistics` exceed its capacity.
    pub fn invalidate_overflowed_levels(&mut self, statistics: &TimingStatistics) {
        for level in &mut self.levels[self.l2_depth..] {
            if statistics.traffic[level.id].allocated_bytes > level.compute_capacity_bytes() {
                level.caches.iter_mut().for_each(Cache::invalidate_lines);
            }
        }
    }

    /// Iterates over the caches that persist across launches, with the total capacity of each in
    /// bytes.
    pub fn iter_persistent_capacities(&self) -> impl Iterator<Item = (MemoryLevelId, u64)> {
        let caches = self.levels[self.l2_depth..].iter().filter(|level| !level.caches.is_empty());
        caches.map(|level| (level.id, level.compute_capacity_bytes()))
    }

    #[inline]
    pub fn advance_to(&mut self, now: Cycle) {
        self.now = now;
        if now - self.last_utilization_update >= UTILIZATION_UPDATE_CYCLES {
            let elapsed = now - std::mem::replace(&mut self.last_utilization_update, now);
            self.levels.iter_mut().for_each(|level| level.update_utilization(elapsed));
        }
    }

    #[inline(always)]
    pub fn prefetch(&self, compute_unit: usize, line: u64) {
        for (depth, level) in self.levels.iter().enumerate().skip(self.l2_depth) {
            if let Some(cache) = level.caches.get(level.get_instance(compute_unit)) {
                cache.prefetch(line, depth == self.l2_depth);
            }
        }
    }

    /// Returns the completion time of a load that leaves its compute unit at `sent`.
    #[inline(always)]
    pub fn read_line(&mut self, source: RequestSource, request: Request, sent: Cycle) -> Cycle {
        self.read_from_level(
            if source.is_coherent { self.l2_depth } else { 0 },
            source,
            request,
            sent,
        )
    }

    #[inline(never)]
    fn read_from_next_level(
        &mut self,
        depth: usize,
        source: RequestSource,
        request: Request,
        arrival: Cycle,
    ) -> Cycle {
        self.read_from_level(depth + 1, source, request, arrival)
    }

    #[inline(always)]
    fn read_from_level(
        &mut self,
        depth: usize,
        source: RequestSource,
        request: Request,
        arrival: Cycle,
    ) -> Cycle {
        let level = &mut self.levels[depth];
        let (level_id, instance) = (level.id, level.get_instance(source.compute_unit));
        let mut start = level.reserve_channel(instance, request, Transfer::Read, self.now, arrival);
        let mut done = start + level.latency;
        let mut missed = request.with_sector_mask(0);
        if let Some(cache) = level.caches.get_mut(instance) {
            let entry = cache.access_line(request.line(), source.is_non_temporal);
            missed = request.with_sector_mask(cache.mark_valid(entry, request.sector_mask()));
            self.traffic[level_id].allocated_bytes += u64::from(entry.is_new) * LINE_BYTES;
            // L2 merges the misses to one line, so the levels beyond it need not.
            let merges_misses = depth <= self.l2_depth;
            if missed.sector_mask() != 0 {
                if depth == self.l2_depth {
                    let other_mask = cache.mark_valid(entry, self.l2_fill_mask);
                    missed = missed.with_sector_mask(missed.sector_mask() | other_mask);
                    start += self.translate_line(instance, request.line());
                }
                done = self.read_from_next_level(depth, source, missed, start);
                if merges_misses {
                    self.levels[depth].caches[instance].set_fill_time(entry, done);
                }
            } else if merges_misses {
                done = cache.get_ready_time(entry, done);
            }
        }
        self.traffic[level_id].count_read(request, missed);
        done
    }

    /// Returns the acknowledgement time of a store that leaves its compute unit at `sent`. If
    /// `is_partial`, it writes at most half of each sector.
    #[inline(always)]
    pub fn write_line(
        &mut self,
        source: RequestSource,
        request: Request,
        is_partial: bool,
        sent: Cycle,
    ) -> Cycle {
        self.write_from_level(self.l2_depth, source, request, is_partial, sent)
    }

    #[inline(always)]
    fn write_from_level(
        &mut self,
        first_depth: usize,
        source: RequestSource,
        mut request: Request,
        is_partial: bool,
        arrival: Cycle,
    ) -> Cycle {
        let transfer = if is_partial { Transfer::PartialWrite } else { Transfer::Write };
        let mut start = arrival;
        for depth in first_depth..self.levels.len() {
            let level = &mut self.levels[depth];
            let (level_id, instance) = (level.id, level.get_instance(source.compute_unit));
            start = level.reserve_channel(instance, request, transfer, self.now, start);
            self.traffic[level_id].count_write(request);
            let Some(cache) = self.levels[depth].caches.get_mut(instance) else { break };
            let entry = cache.access_line(request.line(), source.is_non_temporal);
            self.traffic[level_id].allocated_bytes += u64::from(entry.is_new) * LINE_BYTES;
            if entry.is_new && depth == self.l2_depth {
                cache.set_fill_time(entry, start);
            }
            request = request.with_sector_mask(cache.mark_dirty(entry, request.sector_mask()));
            if request.sector_mask() == 0 {
                break;
            }
        }
        start + self.store_latency
    }

    /// Returns when an atomic that leaves its compute unit at `sent` starts to execute, less its
    /// travel time, and when it completes.
    pub fn read_modify_write(
        &mut self,
        source: RequestSource,
        request: Request,
        is_cas: bool,
        sent: Cycle,
    ) -> Range<Cycle> {
        let (depth, mut arrival) = (self.atomic_depth, sent);
        if depth > self.l2_depth {
            let die = self.levels[self.l2_depth].get_instance(source.compute_unit);
            arrival += self.translate_line(die, request.line());
        }
        let channel = self.levels[depth].get_channel_index(request.line());
        let execution =
            self.atomic_units.reserve_operations(channel, request, is_cas, self.now, arrival);
        let read_done = self.read_from_level(depth, source, request, arrival);
        self.write_from_level(depth, source, request, false, arrival);
        let queued_done = execution.start + self.levels[depth].latency;
        execution.start..read_done.max(queued_done) + (execution.end - execution.start)
    }

    /// Returns the cycles that the address translation of `line` adds on `die`.
    #[inline(always)]
    fn translate_line(&mut self, die: usize, line: u64) -> Cycle {
        let is_miss = self.tlbs[die].access_line(line / PAGE_LINES, false).is_new;
        if is_miss { self.tlb_miss_cycles } else { 0 }
    }

    pub fn add_statistics(&self, statistics: &mut TimingStatistics) {
        for level in &self.levels {
            statistics.traffic[level.id] = self.traffic[level.id];
            let resource = match level.id {
                MemoryLevelId::Array => Resource::Array,
                MemoryLevelId::L2 => Resource::L2,
                MemoryLevelId::L3 => Resource::L3,
                _ => Resource::Dram,
            };
            statistics.busy[resource] = level.busy_cycles();
        }
        statistics.busy[Resource::Atomics] = self.atomic_units.find_max_busy_cycles();
    }
}
