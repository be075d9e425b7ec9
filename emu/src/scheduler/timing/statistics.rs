//! The stall, traffic and utilization counters of a launch.

use std::collections::BTreeMap;
use std::ops::Range;

use enum_map::EnumMap;

use super::Cycle;
use super::block_schedule::{OpKind, ScheduleOp, ScheduleTable};
use super::metrics::{MemoryLevelId, Resource, Stalls, Traffic};
use crate::timeline::Cause;
use crate::trace::{Request, SECTOR_BYTES};

#[derive(Clone, Copy, Debug, Default)]
pub struct LevelTraffic {
    pub data: Traffic,
    pub scratch: Traffic,
    /// The total size of the lines allocated, including those evicted since.
    pub allocated_bytes: u64,
}

impl LevelTraffic {
    /// Counts a read of `request`, of which the sectors in `missed` were not in this level.
    #[inline(always)]
    pub(super) fn count_read(&mut self, request: Request, missed: Request) {
        let (traffic, hit_mask) =
            (self.select_traffic(request), request.sector_mask() & !missed.sector_mask());
        traffic.read_bytes += request.sector_count() * SECTOR_BYTES;
        traffic.hit_bytes += request.with_sector_mask(hit_mask).sector_count() * SECTOR_BYTES;
    }

    #[inline(always)]
    pub(super) fn count_write(&mut self, request: Request) {
        self.select_traffic(request).write_bytes += request.sector_count() * SECTOR_BYTES;
    }

    #[inline(always)]
    fn select_traffic(&mut self, request: Request) -> &mut Traffic {
        if request.is_scratch() { &mut self.scratch } else { &mut self.data }
    }

    pub(super) fn add_traffic(&mut self, other: &Self) {
        self.add_delta(&Self::default(), other, |_, to| to);
    }

    /// Adds to each counter the result of `compute_delta` on its values in `from` and `to`.
    fn add_delta(&mut self, from: &Self, to: &Self, compute_delta: impl Fn(u64, u64) -> u64) {
        self.allocated_bytes += compute_delta(from.allocated_bytes, to.allocated_bytes);
        let parts =
            [(&mut self.data, from.data, to.data), (&mut self.scratch, from.scratch, to.scratch)];
        for (sum, from, to) in parts {
            sum.read_bytes += compute_delta(from.read_bytes, to.read_bytes);
            sum.hit_bytes += compute_delta(from.hit_bytes, to.hit_bytes);
            sum.write_bytes += compute_delta(from.write_bytes, to.write_bytes);
        }
    }
}

/// A snapshot of all counters.
#[derive(Clone, Default)]
pub struct TimingStatistics {
    pub cycles: Cycle,
    /// Indexed like [`ScheduleTable::ops`].
    pub stalls: Vec<Stalls>,
    pub traffic: EnumMap<MemoryLevelId, LevelTraffic>,
    /// The busy cycles of each resource, averaged over its instances.
    pub busy: EnumMap<Resource, f64>,
}

impl TimingStatistics {
    /// Adds `(to - from) * factor` to each counter.
    pub fn add_scaled_delta(&mut self, from: &Self, to: &Self, factor: f64) {
        let scale_delta = |from: u64, to: u64| ((to - from) as f64 * factor).round() as u64;
        self.cycles += scale_delta(from.cycles, to.cycles);
        self.stalls.resize(self.stalls.len().max(to.stalls.len()), Stalls::default());
        for (op_index, (stalls, to)) in self.stalls.iter_mut().zip(&to.stalls).enumerate() {
            let from = from.stalls.get(op_index).copied().unwrap_or_default();
            stalls.iter_mut().for_each(|(cause, sum)| *sum += scale_delta(from[cause], to[cause]));
        }
        for (level, sum) in &mut self.traffic {
            sum.add_delta(&from.traffic[level], &to.traffic[level], scale_delta);
        }
        for (resource, sum) in &mut self.busy {
            *sum += (to.busy[resource] - from.busy[resource]) * factor;
        }
    }

    /// Adds `other * factor` to each counter.
    pub fn add_scaled(&mut self, other: &Self, factor: f64) {
        self.add_scaled_delta(&Self::default(), other, factor);
    }

    /// The wave instructions that have issued, derived from the issue cycles of each op.
    pub fn count_instructions(&self, schedules: &ScheduleTable, issue_interval: u32) -> f64 {
        let ops = self.stalls.iter().zip(&schedules.ops).zip(&schedules.issue_cycles);
        let count_op = |((stalls, op), instructions): ((&Stalls, &ScheduleOp), &Vec<_>)| {
            let cycles = match op.kind {
                OpKind::Alu(group) => u32::from(group.cycles).max(1),
                _ => issue_interval,
            };
            stalls[Cause::Issue] as f64 / f64::from(cycles) * instructions.len() as f64
        };
        ops.map(count_op).sum()
    }

    pub fn sum_stalls(&self) -> Stalls {
        Stalls::from_fn(|cause| self.stalls.iter().map(|stalls| stalls[cause]).sum())
    }

    /// Returns the stall cycles by PC. The cycles of an ALU group are divided among its
    /// instructions in proportion to their issue cycles; its fetch cycles go to the first.
    pub fn build_profile(&self, schedules: &ScheduleTable) -> BTreeMap<u64, Stalls> {
        let mut profile = BTreeMap::<u64, Stalls>::new();
        // The code cache also holds blocks that only earlier launches have executed.
        let is_executed = |ops: &Range<usize>| {
            self.stalls[ops.clone()].iter().any(|stalls| *stalls != Stalls::default())
        };
        let blocks =
            schedules.blocks.iter().map(|block| block.ops.start as usize..block.ops.end as usize);
        for op_index in blocks.filter(is_executed).flatten() {
            let issue_cycles = &schedules.issue_cycles[op_index];
            let mut remaining_weight: u32 = issue_cycles.iter().map(|&(_, weight)| weight).sum();
            let mut remaining_stalls = self.stalls[op_index];
            for &(pc, weight) in issue_cycles {
                let sums = profile.entry(pc).or_default();
                for (cause, remaining_cycles) in &mut remaining_stalls {
                    let cycles = match (cause, remaining_weight) {
                        (Cause::Fetch, _) | (_, 0) => *remaining_cycles,
                        _ => {
                            (u128::from(*remaining_cycles) * u128::from(weight)
                                / u128::from(remaining_weight)) as u64
                        }
                    };
                    *remaining_cycles -= cycles;
                    sums[cause] += cycles;
                }
                remaining_weight -= weight;
            }
        }
        profile
    }
}
