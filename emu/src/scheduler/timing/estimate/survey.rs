//! Measures how work is distributed over the grid, by executing a few workgroups with no timing.
//!
//! A workgroup's *work* is its number of wave instructions. The probes discard their writes.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::FixedState;

use crate::block_cache::OrderingClass;
use crate::scheduler::Executor;
use crate::scheduler::functional::ResidentWorkgroup;
use crate::scheduler::timing::sample::Phase;
use crate::statistics::Statistics;

/// No further round of probes starts after this much work.
const MAX_SURVEY_WORK: u64 = 8 << 20;

/// A longer workgroup may be in a loop that only its discarded writes would end.
const MAX_PROBE_WORK: u64 = 64 << 20;

/// The number of strata in the last round of probes.
const MAX_STRATUM_COUNT: u64 = 512;

/// Two workgroups behave differently if their work has a larger ratio.
const MAX_SIMILAR_RATIO: f64 = 1.25;

/// With more boundaries, the behaviours are taken to be interleaved.
const MAX_BOUNDARY_COUNT: usize = 16;

/// How often a range whose work varies gradually can be halved.
const MAX_SPLIT_DEPTH: u32 = 3;

struct Probe {
    work: u64,
    counts: Statistics,
}

pub struct Survey {
    workgroup_count: u64,
    /// By workgroup index. Each represents the workgroups that are nearest to it.
    probes: BTreeMap<u64, Probe>,
    /// The first index of each range that behaves differently from the preceding one.
    boundaries: Vec<u64>,
}

/// Each method returns `None` if a probe polls, faults or does not end.
impl Survey {
    /// Probes only the middle of the grid.
    pub fn start(executor: &mut Executor) -> Option<Self> {
        let workgroup_count = executor.dispatch.workgroup_count;
        let mut survey = Self { workgroup_count, probes: BTreeMap::new(), boundaries: Vec::new() };
        survey.measure_work(executor, workgroup_count / 2)?;
        Some(survey)
    }

    pub fn probe_grid(&mut self, executor: &mut Executor) -> Option<()> {
        let count = self.workgroup_count;
        self.measure_work(executor, 0)?;
        self.measure_work(executor, count - 1)?;
        let mut stratum_count = 2;
        while stratum_count <= MAX_STRATUM_COUNT.min(count / 16)
            && (stratum_count == 2 || executor.interpreter.instruction_count < MAX_SURVEY_WORK)
        {
            for stratum in 0..stratum_count {
                // A fixed offset in each stratum could alias with the rows of the grid.
                let hash = FixedState::default().hash_one((stratum_count, stratum));
                let offset = hash % (count / stratum_count);
                self.measure_work(executor, stratum * count / stratum_count + offset)?;
            }
            stratum_count *= 2;
        }
        for Range { start, end } in self.list_transitions() {
            let boundary = self.bisect_transition(executor, start, end)?;
            self.boundaries.push(boundary);
        }
        Some(())
    }

    fn measure_work(&mut self, executor: &mut Executor, index: u64) -> Option<u64> {
        if let Some(probe) = self.probes.get(&index) {
            return Some(probe.work);
        }
        let (initial_count, wave_count) = (
            executor.interpreter.instruction_count,
            executor.dispatch.occupancy.waves_per_workgroup,
        );
        let mut workgroup = ResidentWorkgroup::default();
        workgroup.start_waves(executor, index, wave_count).ok()?;
        loop {
            let interpreter = &executor.interpreter;
            let work = interpreter.instruction_count - initial_count;
            if interpreter.max_ordering_class >= OrderingClass::Poll
                || interpreter.memory.host.is_cancelled()
                || work > MAX_PROBE_WORK
            {
                return None;
            }
            if workgroup.waves.is_empty() {
                let counts = executor.interpreter.take_statistics();
                self.probes.insert(index, Probe { work, counts });
                return Some(work);
            }
            workgroup.run_time_slice(executor).ok()?;
        }
    }

    /// The pairs of adjacent probes between two runs of similar ones. A single probe is a run only at
    /// an end of the grid; elsewhere it represents workgroups that are scattered among the others.
    fn list_transitions(&self) -> Vec<Range<u64>> {
        /// Two adjacent runs, each with the index and the work of its probes.
        type RunPair<'a> = [&'a [(u64, u64)]; 2];
        let probes = Vec::from_iter(self.probes.iter().map(|(&index, probe)| (index, probe.work)));
        let runs = Vec::from_iter(probes.chunk_by(|a, b| is_similar(a.1, b.1)));
        let is_edge = |run: &[(u64, u64)]| {
            run.len() == 1 && [0, self.workgroup_count - 1].contains(&run[0].0)
        };
        let list_where = |predicate: &dyn Fn(&RunPair) -> bool| -> Vec<_> {
            let pairs = runs.array_windows().filter(|pair| predicate(pair));
            pairs.map(|[left, right]| left[left.len() - 1].0..right[0].0).collect()
        };
        let has_edge = |pair: &RunPair| pair.iter().any(|run| is_edge(run));
        let transitions =
            list_where(&|pair| has_edge(pair) || pair.iter().all(|run| run.len() > 1));
        if transitions.len() <= MAX_BOUNDARY_COUNT { transitions } else { list_where(&has_edge) }
    }

    /// Returns an index in `low + 1..=high` whose work is nearer to that of `high`, after one that is
    /// nearer to that of `low`.
    fn bisect_transition(
        &mut self,
        executor: &mut Executor,
        mut low: u64,
        mut high: u64,
    ) -> Option<u64> {
        let [low_work, high_work] = [low, high].map(|index| self.probes[&index].work);
        while high - low > 1 && executor.interpreter.instruction_count < 8 * MAX_SURVEY_WORK {
            let middle = low.midpoint(high);
            let work = self.measure_work(executor, middle)?;
            *if work.abs_diff(low_work) < work.abs_diff(high_work) {
                &mut low
            } else {
                &mut high
            } = middle;
        }
        Some(low.midpoint(high) + 1)
    }
}

impl Survey {
    /// Each probe with the workgroups that it represents.
    fn iter_cells(&self) -> impl Iterator<Item = (Range<u64>, &Probe)> {
        let next_indices = self.probes.keys().skip(1).map(Some).chain([None]);
        self.probes.iter().zip(next_indices).scan(0, |start, ((&index, probe), next)| {
            let end = next.map_or(self.workgroup_count, |&next| index.midpoint(next) + 1);
            Some((std::mem::replace(start, end)..end, probe))
        })
    }

    /// The mean work of the workgroups in `range`, and its standard error.
    pub fn estimate_mean_work(&self, range: Range<u64>) -> (f64, f64) {
        let samples = Vec::from_iter(self.iter_cells().filter_map(|(cell, probe)| {
            let overlap = cell.end.min(range.end).checked_sub(cell.start.max(range.start))?;
            Some((overlap as f64 / (range.end - range.start) as f64, probe.work as f64))
        }));
        let mean: f64 = samples.iter().map(|(weight, work)| weight * work).sum();
        // Differences between neighbours, so that a gradual trend does not count as noise.
        let variance: f64 = (samples.array_windows())
            .map(|[a, b]| (a.0.min(b.0) * (a.1 - b.1)).powi(2) / 2.0)
            .sum();
        (mean, variance.sqrt())
    }

    pub fn estimate_total_work(&self) -> f64 {
        self.estimate_mean_work(0..self.workgroup_count).0 * self.workgroup_count as f64
    }

    pub fn is_uniform(&self) -> bool {
        let works = || self.probes.values().map(|probe| probe.work);
        is_similar(works().min().unwrap_or(0), works().max().unwrap_or(0))
    }

    /// The execution counts of the whole grid.
    pub fn estimate_counts(&self) -> Statistics {
        let mut total = Statistics::default();
        for (cell, probe) in self.iter_cells() {
            total.add_scaled_counts(&probe.counts, cell.end - cell.start, 1);
        }
        total
    }

    /// Divides the grid into ranges whose middle is typical of them. `min_size` is the shortest
    /// range that is worth halving.
    pub fn list_phases(&self, min_size: u64) -> Vec<Phase> {
        let starts = [0].into_iter().chain(self.boundaries.iter().copied());
        let ends = self.boundaries.iter().copied().chain([self.workgroup_count]);
        let mut phases = Vec::new();
        for (start, end) in starts.zip(ends).filter(|(start, end)| start < end) {
            let max_size = min_size.max((end - start).div_ceil(1 << MAX_SPLIT_DEPTH));
            self.split_range(start..end, max_size, &mut phases);
        }
        phases
    }

    fn split_range(&self, range: Range<u64>, max_size: u64, phases: &mut Vec<Phase>) {
        let (size, middle) = (range.end - range.start, range.start.midpoint(range.end));
        let (mean, error) = self.estimate_mean_work(range.clone());
        if size > max_size.max(16) {
            let (middle_mean, middle_error) =
                self.estimate_mean_work(middle - size / 16..middle + size / 16);
            if (middle_mean - mean).abs() > 0.02 * mean + 2.0 * middle_error {
                self.split_range(range.start..middle, max_size, phases);
                return self.split_range(middle..range.end, max_size, phases);
            }
        }
        let tolerance = 0.1 * mean + 2.0 * error;
        phases.push(Phase { range, typical_counts: Some(mean - tolerance..=mean + tolerance) });
    }
}

fn is_similar(a: u64, b: u64) -> bool {
    a.max(b) as f64 <= MAX_SIMILAR_RATIO * a.min(b) as f64
}
