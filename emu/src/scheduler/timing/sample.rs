//! Selects the workgroups that a simulation dispatches, and extrapolates to those that it omits.
//!
//! Each phase of the grid has a *window* of consecutive workgroups, which run on the whole device, so
//! they share caches and bandwidth as in the full launch. A *batch* is the number of workgroups that
//! can be resident at once. A window omits whole batches, so the sample has the same ramp-up and the
//! same partial last batch as the grid. They are assumed to behave like the window's last interval.

use std::ops::{Range, RangeInclusive};

use super::Cycle;
use super::block_schedule::ScheduleTable;
use super::fabric::{DispatchWindow, Dispatcher};
use super::memory::Hierarchy;
use super::metrics::MemoryLevelId;
use super::sched_model::get_issue_interval;
use super::statistics::TimingStatistics;
use super::truncation::Truncation;
use crate::dispatch::Dispatch;
use crate::timeline::Cause;

/// A phase of up to this many batches is simulated in full.
pub const MIN_BATCH_COUNT: u64 = 4;

/// The minimum size of a window. *Work* is issue cycles divided by the issue interval.
const MIN_WORK: f64 = 200_000.0;

/// Up to this much work, a window grows until its throughput is steady and it has filled L2.
const MAX_WARMUP_WORK: f64 = 1_000_000.0;

/// Up to this much work, it grows until the last-level cache writes back.
const MAX_WRITEBACK_WORK: f64 = 16_000_000.0;

/// The largest relative difference in throughput between two intervals that counts as steady.
pub const STEADY_STATE_TOLERANCE: f64 = 0.02;

/// Consecutive workgroups that one window can represent.
pub struct Phase {
    pub range: Range<u64>,
    /// An interval is extrapolated only if its instructions per workgroup are in this range. If that is not
    /// known, workgroups may wait for earlier ones, so the window starts at the first.
    pub typical_counts: Option<RangeInclusive<f64>>,
}

/// The state at the time when `launched_count` workgroups had been launched.
struct Checkpoint {
    launched_count: u64,
    work: f64,
    instruction_count: f64,
    statistics: TimingStatistics,
}

/// The increase of a metric per workgroup.
fn compute_rate(
    from: &Checkpoint,
    to: &Checkpoint,
    get_metric: impl Fn(&Checkpoint) -> f64,
) -> f64 {
    (get_metric(to) - get_metric(from)) / (to.launched_count - from.launched_count) as f64
}

/// The relative change of the cycles per workgroup between two intervals.
fn compute_rate_change([before, from, to]: &[Checkpoint; 3]) -> f64 {
    let get_cycles = |checkpoint: &Checkpoint| checkpoint.statistics.cycles as f64;
    compute_relative_change(
        compute_rate(before, from, get_cycles),
        compute_rate(from, to, get_cycles),
    )
}

pub fn compute_relative_change(a: f64, b: f64) -> f64 {
    (a - b).abs() / a.max(b).max(f64::MIN_POSITIVE)
}

/// For each phase, the number of checkpoints after which its window ended, if it omitted any.
pub type SampleSizes = Vec<Option<usize>>;

#[derive(Default)]
pub struct Sampler {
    batch_size: u64,
    issue_interval: u32,
    buffer_bytes: u64,
    capacities: Vec<(MemoryLevelId, u64)>,
    phases: Vec<Phase>,
    /// By phase.
    windows: Vec<DispatchWindow>,
    /// Of the phases before the current one.
    pub sample_sizes: SampleSizes,
    /// Those of an earlier launch, which this one repeats.
    repeated_sizes: SampleSizes,
    /// The launched workgroup count at the next checkpoint; `None` once the sample is fixed.
    next_checkpoint: Option<u64>,
    /// Of the current phase.
    checkpoints: Vec<Checkpoint>,
    /// The work before the current phase, approximately.
    earlier_work: f64,
    /// The estimated statistics of the omitted workgroups, and the error of their cycles.
    omitted: TimingStatistics,
    error_cycles: f64,
    truncation: Option<Truncation>,
}

impl Sampler {
    pub fn for_whole_grid(dispatch: &Dispatch) -> Self {
        let count = dispatch.workgroup_count;
        let window = DispatchWindow { range: 0..count, first_offset: 0, count };
        Self { windows: vec![window], ..Self::default() }
    }

    /// For one batch, which need not run to its end.
    pub fn for_batch(window: DispatchWindow, truncation: Truncation) -> Self {
        Self { windows: vec![window], truncation: Some(truncation), ..Self::default() }
    }

    /// Samples the middle of each phase, which is more typical than its edges. `buffer_bytes` is the
    /// total size of the buffers.
    pub fn for_phases(
        dispatch: &Dispatch,
        hierarchy: &Hierarchy,
        phases: Vec<Phase>,
        buffer_bytes: u64,
        repeated_sizes: SampleSizes,
    ) -> Self {
        let batch_size = dispatch.count_resident_workgroups();
        let die_count = u64::from(dispatch.device.parameters().dies);
        let create_window = |Phase { range, typical_counts }: &Phase| {
            let count = range.end - range.start;
            let middle_offset = count.saturating_sub(MIN_BATCH_COUNT * batch_size) / 2;
            let first_offset =
                if typical_counts.is_some() { middle_offset / die_count * die_count } else { 0 };
            DispatchWindow { range: range.clone(), first_offset, count }
        };
        let mut sampler = Self {
            batch_size,
            issue_interval: get_issue_interval(dispatch.config.dialect),
            buffer_bytes,
            capacities: hierarchy.iter_persistent_capacities().collect(),
            windows: phases.iter().map(create_window).collect(),
            phases,
            repeated_sizes,
            ..Self::default()
        };
        sampler.begin_next_phase();
        sampler
    }

    pub fn windows(&self) -> &[DispatchWindow] {
        &self.windows
    }

    pub fn count_simulated_workgroups(&self) -> u64 {
        self.windows.iter().map(|window| window.count).sum()
    }

    pub fn next_checkpoint(&self) -> Option<u64> {
        self.next_checkpoint
    }

    /// The launched workgroup counts during the current phase, if it omits nothing.
    fn get_launch_range(&self) -> Range<u64> {
        let (earlier, later) = self.windows.split_at(self.sample_sizes.len());
        let start = earlier.iter().map(|window| window.count).sum();
        start..start + later[0].count
    }

    /// Passes over the short phases. The first checkpoint is in the second batch, half a batch before
    /// a possible end of the window.
    fn begin_next_phase(&mut self) {
        self.earlier_work = self.checkpoints.last().map_or(0.0, |last| last.work);
        self.checkpoints.clear();
        self.next_checkpoint = None;
        while let Some(&DispatchWindow { count, .. }) = self.windows.get(self.sample_sizes.len()) {
            if count > MIN_BATCH_COUNT * self.batch_size {
                let offset = self.batch_size + 1 + (count + self.batch_size / 2) % self.batch_size;
                self.next_checkpoint = Some(self.get_launch_range().start + offset);
                return;
            }
            self.sample_sizes.push(None);
        }
    }

    pub fn record_checkpoint(
        &mut self,
        launched_count: u64,
        statistics: TimingStatistics,
        schedules: &ScheduleTable,
        dispatcher: &mut Dispatcher,
    ) {
        let work = statistics.sum_stalls()[Cause::Issue] as f64 / f64::from(self.issue_interval);
        let instruction_count = statistics.count_instructions(schedules, self.issue_interval);
        self.checkpoints.push(Checkpoint { launched_count, work, instruction_count, statistics });
        let (phase_index, launches) = (self.sample_sizes.len(), self.get_launch_range());
        let batch_count = (launched_count - launches.start) / self.batch_size;
        let next_checkpoint = launched_count + batch_count.div_ceil(2) * self.batch_size;
        let has_converged = match self.repeated_sizes.get(phase_index) {
            Some(&size) => size == Some(self.checkpoints.len()),
            None => self.has_converged(launches.end.saturating_sub(launched_count)),
        };
        if has_converged {
            let remaining_count = launches.end.saturating_sub(dispatcher.started_count);
            self.omit_workgroups(remaining_count / self.batch_size * self.batch_size);
            dispatcher.set_windows(&self.windows);
        }
        if has_converged || next_checkpoint >= launches.end {
            self.sample_sizes.push(has_converged.then_some(self.checkpoints.len()));
            self.begin_next_phase();
        } else {
            self.next_checkpoint = Some(next_checkpoint);
        }
        dispatcher.next_checkpoint = self.next_checkpoint;
    }

    fn omit_workgroups(&mut self, count: u64) {
        let Some(checkpoints @ [_, from, to]) = self.checkpoints.last_chunk() else { return };
        let factor = count as f64 / (to.launched_count - from.launched_count) as f64;
        self.omitted.add_scaled_delta(&from.statistics, &to.statistics, factor);
        let cycles = factor * (to.statistics.cycles - from.statistics.cycles) as f64;
        self.error_cycles += compute_rate_change(checkpoints) * cycles;
        self.windows[self.sample_sizes.len()].count -= count;
    }

    fn has_converged(&self, remaining_count: u64) -> bool {
        let Some(checkpoints @ [_, from, to]) = self.checkpoints.last_chunk() else { return false };
        let work = to.work - self.earlier_work;
        let typical_counts = &self.phases[self.sample_sizes.len()].typical_counts;
        let instruction_count = compute_rate(from, to, |checkpoint| checkpoint.instruction_count);

        let is_level_warm = |&(level, capacity): &(MemoryLevelId, u64)| {
            let get_allocated_bytes = |checkpoint: &Checkpoint| {
                checkpoint.statistics.traffic[level].allocated_bytes as f64
            };
            let projected_bytes =
                compute_rate(from, to, get_allocated_bytes) * remaining_count as f64;
            let (capacity, buffer_bytes) = (capacity as f64, self.buffer_bytes as f64);
            // The buffers would be fetched repeatedly at this rate, but they may fit in the cache.
            if projected_bytes > 1.5 * buffer_bytes && buffer_bytes <= 2.0 * capacity {
                return get_allocated_bytes(to) >= 2.0 * capacity;
            }
            // Until a cache is full it absorbs writes, and the level behind it appears too fast.
            let traffic = to.statistics.traffic[level];
            let is_written = traffic.data.write_bytes + traffic.scratch.write_bytes > 0;
            let needs_filling = match level {
                MemoryLevelId::L2 => work < MAX_WARMUP_WORK,
                _ => is_written && work < MAX_WRITEBACK_WORK,
            };
            !needs_filling
                || get_allocated_bytes(from) >= capacity
                || get_allocated_bytes(to) + projected_bytes <= capacity
        };
        work >= MIN_WORK
            && (compute_rate_change(checkpoints) < STEADY_STATE_TOLERANCE
                || work >= MAX_WARMUP_WORK)
            && typical_counts.as_ref().is_none_or(|range| range.contains(&instruction_count))
            && self.capacities.iter().all(is_level_warm)
    }

    /// The truncation, if it must see the progress at time `now`.
    #[inline]
    pub fn get_due_truncation(&mut self, now: Cycle) -> Option<&mut Truncation> {
        self.truncation.as_mut().filter(|truncation| truncation.next_check <= now)
    }

    /// Extends the `statistics` of the simulation by what it omitted. Returns their error in cycles.
    pub fn extrapolate_timing(&self, statistics: &mut TimingStatistics) -> f64 {
        if let Some((batch, error_cycles)) =
            self.truncation.as_ref().and_then(Truncation::extrapolate_timing)
        {
            *statistics = batch;
            return error_cycles;
        }
        statistics.add_scaled(&self.omitted, 1.0);
        self.error_cycles
    }
}
