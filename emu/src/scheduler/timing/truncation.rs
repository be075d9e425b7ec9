//! Ends the simulation of a batch of long workgroups once their loops are steady.

use std::collections::{BTreeMap, BTreeSet};

use super::Cycle;
use super::block_schedule::ScheduleTable;
use super::sample::{STEADY_STATE_TOLERANCE, compute_relative_change};
use super::statistics::TimingStatistics;
use crate::timeline::Cause;

/// The time of the first check, which then doubles. A multiple of the time that a cluster can be ahead.
const FIRST_CHECK_CYCLES: Cycle = 8192;

/// The work, in wave instructions, before which the waves may still be starting.
const MIN_WORK: f64 = 500_000.0;

/// From this much work, the last interval is extrapolated even if it is not steady.
const MAX_WORK: f64 = 24_000_000.0;

/// An interval is typical if the instructions that it executes do this share of the work.
const MIN_COVERAGE: f64 = 0.95;

struct Checkpoint {
    work: f64,
    /// Whether the interval that ends here is typical.
    is_typical: bool,
    statistics: TimingStatistics,
}

pub struct Truncation {
    /// The work of the batch.
    total_work: f64,
    /// Each instruction's share of the work, by pc.
    work_shares: BTreeMap<u64, f64>,
    issue_interval: u32,
    pub next_check: Cycle,
    checkpoints: Vec<Checkpoint>,
    /// The relative change of throughput between the last two intervals, once the simulation ends.
    rate_change: Option<f64>,
}

impl Truncation {
    pub fn new(total_work: f64, work_shares: BTreeMap<u64, f64>, issue_interval: u32) -> Self {
        Self {
            total_work,
            work_shares,
            issue_interval,
            next_check: FIRST_CHECK_CYCLES,
            checkpoints: Vec::new(),
            rate_change: None,
        }
    }

    /// Returns whether the simulation should end.
    pub fn record_progress(
        &mut self,
        statistics: TimingStatistics,
        schedules: &ScheduleTable,
    ) -> bool {
        self.next_check *= 2;
        let work = statistics.count_instructions(schedules, self.issue_interval);
        // Later, workgroups end and the throughput falls.
        if !(MIN_WORK..0.75 * self.total_work).contains(&work) {
            return false;
        }
        let is_typical = self.checkpoints.last().is_some_and(|from| {
            self.compute_coverage(&from.statistics, &statistics, schedules) >= MIN_COVERAGE
        });
        self.checkpoints.push(Checkpoint { work, is_typical, statistics });
        let [.., before, from, to] = &self.checkpoints[..] else { return false };
        let get_rate = |from: &Checkpoint, to: &Checkpoint| {
            (to.work - from.work) / (to.statistics.cycles - from.statistics.cycles) as f64
        };
        let change = compute_relative_change(get_rate(before, from), get_rate(from, to));
        let is_steady = change < STEADY_STATE_TOLERANCE || work >= MAX_WORK;
        self.rate_change = (from.is_typical && to.is_typical && is_steady).then_some(change);
        self.rate_change.is_some()
    }

    fn compute_coverage(
        &self,
        from: &TimingStatistics,
        to: &TimingStatistics,
        schedules: &ScheduleTable,
    ) -> f64 {
        let get_issue_cycles = |statistics: &TimingStatistics, op_index: usize| {
            statistics.stalls.get(op_index).map_or(0, |stalls| stalls[Cause::Issue])
        };
        let executed_ops = (schedules.issue_cycles.iter().enumerate())
            .filter(|&(index, _)| get_issue_cycles(to, index) > get_issue_cycles(from, index));
        let pcs = BTreeSet::from_iter(executed_ops.flat_map(|(_, op)| op).map(|&(pc, _)| pc));
        pcs.iter().filter_map(|pc| self.work_shares.get(pc)).sum()
    }

    /// The statistics of the whole batch and their error in cycles; `None` if it ran to its end.
    pub fn extrapolate_timing(&self) -> Option<(TimingStatistics, f64)> {
        let (rate_change, [from, to]) = (self.rate_change?, self.checkpoints.last_chunk()?);
        let mut statistics = to.statistics.clone();
        let factor = (self.total_work - to.work) / (to.work - from.work);
        statistics.add_scaled_delta(&from.statistics, &to.statistics, factor);
        let error_cycles = rate_change * (statistics.cycles - to.statistics.cycles) as f64;
        Some((statistics, error_cycles))
    }
}
