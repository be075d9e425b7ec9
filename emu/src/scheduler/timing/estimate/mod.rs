//! Estimate mode: surveys the grid, simulates a part of it, and extrapolates.
//!
//! A grid of many workgroups is [sampled](super::sample) in each of its phases. If the workgroups are
//! long, one batch is simulated until its [loops are steady](super::truncation).

mod survey;

use std::collections::BTreeMap;

use self::survey::Survey;
use super::fabric::DispatchWindow;
use super::sample::{MIN_BATCH_COUNT, Phase, Sampler};
use super::sched_model::get_issue_interval;
use super::truncation::Truncation;
use super::{Resource, Simulation, TimingCache, TimingOptions, TimingState};
use crate::block_cache::BlockSplit;
use crate::dispatch::Dispatch;
use crate::memory::MemoryView;
use crate::scheduler::{CodeCache, Execution, Executor};
use crate::statistics::{CounterTotals, Statistics};

/// A launch with less work, in wave instructions, is never truncated. Nor is a smaller batch.
const MIN_TRUNCATED_WORK: f64 = 64_000_000.0;
const MIN_TRUNCATED_BATCH_WORK: f64 = 24_000_000.0;

/// A simulation that discards its writes is abandoned at this multiple of the surveyed work.
const MAX_WORK_RATIO: f64 = 4.0;

/// The resources that the SIMDs of a unit share, and those that units share.
const UNIT_RESOURCES: [Resource; 2] = [Resource::Lds, Resource::L1];
const DEVICE_RESOURCES: [Resource; 5] =
    [Resource::Array, Resource::L2, Resource::L3, Resource::Dram, Resource::Atomics];

/// From this utilization, a shared resource limits the throughput.
const SHARED_SATURATION_THRESHOLD: f64 = 0.7;

pub struct EstimateRequest<'a> {
    /// For the probes: a cache of fast mode.
    pub probe_cache: &'a mut CodeCache,
    /// The total size of the buffers.
    pub buffer_bytes: u64,
    /// Selects the sample of the previous launch, which must have had the same dispatch.
    pub is_repeat: bool,
    /// The estimate must not change memory.
    pub preserves_memory: bool,
}

/// What each simulation of one estimate needs.
struct Estimator<'e, 'a> {
    state: &'e mut TimingState,
    dispatch: &'e mut Dispatch,
    memory: &'e MemoryView<'a>,
    cache: &'e mut TimingCache,
    options: &'e TimingOptions<'e>,
}

impl TimingState {
    /// Returns `None` if the launch must be simulated in full. Memory is then unchanged.
    pub fn estimate_launch(
        &mut self,
        dispatch: &mut Dispatch,
        memory: &MemoryView,
        cache: &mut TimingCache,
        options: &TimingOptions,
        request: EstimateRequest,
    ) -> Option<Execution> {
        let EstimateRequest { probe_cache, buffer_bytes, is_repeat, preserves_memory } = request;
        let (count, batch_size) = (dispatch.workgroup_count, dispatch.count_resident_workgroups());
        let has_many_batches = count > MIN_BATCH_COUNT * batch_size;
        let survey = survey_grid(dispatch, memory, probe_cache, has_many_batches);
        let total_work = survey.as_ref().map_or(0.0, Survey::estimate_total_work);
        let long_survey = survey.as_ref().filter(|survey| {
            let batch_work = total_work * (batch_size as f64 / count as f64).min(1.0);
            total_work > MIN_TRUNCATED_WORK
                && batch_work > MIN_TRUNCATED_BATCH_WORK
                && survey.is_uniform()
        });
        // With no survey, the waves may communicate, so they need their writes.
        if long_survey.is_none() && !has_many_batches || survey.is_none() && preserves_memory {
            return None;
        }

        // A workgroup that no probe represents may wait for one that the sample omits.
        let is_speculative = survey.is_some() && (preserves_memory || dispatch.may_poll);
        let instruction_limit = dispatch.max_instruction_count;
        let memory = &if is_speculative {
            let limit = (MAX_WORK_RATIO * total_work).max(MIN_TRUNCATED_WORK) as u64;
            dispatch.max_instruction_count = Some(limit.min(instruction_limit.unwrap_or(limit)));
            memory.create_discarding_view()
        } else {
            memory.create_view(false)
        };
        let mut estimator = Estimator { state: self, dispatch, memory, cache, options };
        let mut simulation = match long_survey {
            Some(survey) => estimator.simulate_batches(survey),
            None => estimator.simulate_phases(survey.as_ref(), buffer_bytes, is_repeat),
        };
        dispatch.max_instruction_count = instruction_limit;
        if simulation.fault.is_some() {
            // The discarded writes may have caused it.
            let simulation =
                Simulation { workgroup_count: count, error_cycles: None, ..simulation };
            return (!is_speculative).then(|| simulation.into_execution(options));
        }
        if simulation.error_cycles.is_some() {
            extrapolate_counts(&mut simulation, survey.as_ref(), count);
            let statistics = &mut simulation.statistics;
            // No resource can be busy for longer than the launch.
            let min_cycles = statistics.busy.values().copied().fold(0.0, f64::max);
            statistics.cycles = statistics.cycles.max(min_cycles.ceil() as u64);
            // The rest of the grid would have evicted the sample from any cache that it overflows.
            self.hierarchy.invalidate_overflowed_levels(statistics);
        }
        Some(simulation.into_execution(options))
    }
}

/// `None` if the probes fail, or the launch is too small for any estimate.
fn survey_grid(
    dispatch: &Dispatch,
    memory: &MemoryView,
    cache: &mut CodeCache,
    has_many_batches: bool,
) -> Option<Survey> {
    let memory = memory.create_discarding_view();
    let mut executor = Executor::new(dispatch, memory, BlockSplit::AtBranches, cache);
    let survey = Survey::start(&mut executor)
        .filter(|survey| has_many_batches || survey.estimate_total_work() > MIN_TRUNCATED_WORK)
        .and_then(|mut survey| survey.probe_grid(&mut executor).map(|()| survey));
    executor.save_cache(cache);
    survey
}

/// Replaces the execution counts of the sample by those of the grid, and keeps its violations.
fn extrapolate_counts(simulation: &mut Simulation, survey: Option<&Survey>, workgroup_count: u64) {
    let mut counts = survey.map_or_default(Survey::estimate_counts);
    if survey.is_none() {
        counts.add_scaled_counts(&simulation.counts, workgroup_count, simulation.workgroup_count);
    }
    counts.violations = std::mem::take(&mut simulation.counts.violations);
    simulation.counts = counts;
}

impl Estimator<'_, '_> {
    fn simulate_sample(&mut self, sampler: &mut Sampler) -> Simulation {
        self.state.simulate_sample(self.dispatch, self.memory, self.cache, self.options, sampler)
    }

    fn simulate_phases(
        &mut self,
        survey: Option<&Survey>,
        buffer_bytes: u64,
        is_repeat: bool,
    ) -> Simulation {
        let (dispatch, state) = (&*self.dispatch, &mut *self.state);
        let phases = match survey {
            Some(survey) => {
                survey.list_phases(4 * MIN_BATCH_COUNT * dispatch.count_resident_workgroups())
            }
            None => vec![Phase { range: 0..dispatch.workgroup_count, typical_counts: None }],
        };
        let sizes = if is_repeat { std::mem::take(&mut state.sample_sizes) } else { Vec::new() };
        let mut sampler =
            Sampler::for_phases(dispatch, &state.hierarchy, phases, buffer_bytes, sizes);
        let mut simulation = self.simulate_sample(&mut sampler);
        if simulation.fault.is_none() && simulation.workgroup_count < self.dispatch.workgroup_count
        {
            simulation.error_cycles = Some(sampler.extrapolate_timing(&mut simulation.statistics));
        }
        self.state.sample_sizes = sampler.sample_sizes;
        simulation
    }

    /// Simulates one full batch for all of them, and then the partial last batch.
    fn simulate_batches(&mut self, survey: &Survey) -> Simulation {
        let (count, batch_size) =
            (self.dispatch.workgroup_count, self.dispatch.count_resident_workgroups());
        let (full_count, last_size) = (count / batch_size, count % batch_size);
        // Each is the first workgroup, the number of workgroups and the number of such batches.
        let batches = [
            (full_count / 2 * batch_size, batch_size, full_count),
            (count - last_size, last_size, 1),
        ];
        let mut total = Simulation::default();
        for (first_offset, size, batch_count) in batches {
            if size * batch_count == 0 {
                continue;
            }
            let batch = self.simulate_batch(survey, first_offset, size);
            if batch.fault.is_some() {
                return batch;
            }
            total.statistics.add_scaled(&batch.statistics, batch_count as f64);
            *total.error_cycles.get_or_insert(0.0) +=
                batch.error_cycles.unwrap_or(0.0) * batch_count as f64;
            total.counts.violations.extend(batch.counts.violations);
            total.workgroup_count += size;
            total.schedules = batch.schedules;
        }
        total
    }

    /// A batch lasts as long as its fullest SIMDs, so it gets workgroups until all are as full.
    fn simulate_batch(&mut self, survey: &Survey, first_offset: u64, size: u64) -> Simulation {
        let (grid_size, occupancy) = (self.dispatch.workgroup_count, &self.dispatch.occupancy);
        let [wave_count, simd_count] =
            [occupancy.waves_per_workgroup, occupancy.simds_per_unit].map(u64::from);
        let unit_count = u64::from(self.dispatch.count_units()).min(size);
        let count_per_unit = size.div_ceil(unit_count);
        let balanced_per_unit =
            (count_per_unit * wave_count).next_multiple_of(simd_count) / wave_count;
        let count = unit_count
            * match count_per_unit {
                1 => 1,
                _ => balanced_per_unit.min(occupancy.workgroups_per_unit.into()),
            };
        let truncation = Truncation::new(
            survey.estimate_total_work() * count as f64 / grid_size as f64,
            compute_work_shares(&survey.estimate_counts()),
            get_issue_interval(self.dispatch.config.dialect),
        );
        let window = DispatchWindow { range: 0..grid_size, first_offset, count };
        let mut sampler = Sampler::for_batch(window, truncation);
        self.dispatch.workgroup_count = count;
        let mut simulation = self.simulate_sample(&mut sampler);
        self.dispatch.workgroup_count = grid_size;
        simulation.error_cycles = Some(sampler.extrapolate_timing(&mut simulation.statistics));

        // The added workgroups count in no statistic. They take time only on a shared bottleneck.
        let balanced = std::mem::take(&mut simulation.statistics);
        simulation.statistics.add_scaled(&balanced, size as f64 / count as f64);
        let is_saturated = |resources: &[Resource]| {
            let threshold_cycles = SHARED_SATURATION_THRESHOLD * balanced.cycles as f64;
            resources.iter().any(|&resource| balanced.busy[resource] >= threshold_cycles)
        };
        let timed_count = if is_saturated(&DEVICE_RESOURCES) {
            size
        } else if is_saturated(&UNIT_RESOURCES) {
            count_per_unit * unit_count
        } else {
            count
        };
        simulation.statistics.cycles =
            (balanced.cycles as f64 * timed_count as f64 / count as f64) as u64;
        simulation
    }
}

/// Each instruction's share of the executed instructions, by pc.
fn compute_work_shares(counts: &Statistics) -> BTreeMap<u64, f64> {
    let mut totals = CounterTotals::default();
    totals.add_statistics(counts);
    let total_count = counts.count_instructions() as f64;
    let stats_by_pc = totals.to_stats_by_pc().into_iter();
    stats_by_pc.map(|(pc, stats)| (pc, stats.execution_count as f64 / total_count)).collect()
}
