//! The raw counters of a kernel's launches, from which every report is built.

use serde::{Deserialize, Serialize};
use wavetank_isa::analysis::measure_resources;
use wavetank_isa::object::{CodeObject, Kernel};
use wavetank_isa::occupancy::{Demand, Launch, Occupancy};

use super::timing::TimingTotals;
use super::{
    Code, Executed, Finding, LaunchDimensions, LaunchRecord, OccupancyReport, Profile,
    RegisterSpillCounts, Report, Timing,
};
use crate::device::Device;
use crate::dispatch::Mode;
use crate::statistics::CounterTotals;

/// The counters of any number of launches of one kernel on one device. Adding a launch is cheap,
/// and the size does not depend on the launch count. The serialized form is private to one version.
///
/// The report's counts and cycles are sums; its cycles cover only the launches that were timed. Its
/// grid, block, LDS size and occupancy are those of the launch with the most waves.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LaunchTotals {
    /// `None` before the first launch.
    summary: Option<LaunchSummary>,
    counters: CounterTotals,
    timing: Option<TimingTotals>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct LaunchSummary {
    launch_count: u64,
    workgroup_count: u64,
    wave_count: u64,
    largest_shape: LaunchShape,
    has_mixed_shapes: bool,
    min_waves_per_simd: f64,
    max_lds_bytes: u32,
    simd_count: u32,
    mode: Mode,
    has_profile: bool,
}

/// The order is total, so the largest shape does not depend on the order of merging.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct LaunchShape {
    wave_count: u64,
    block: [u32; 3],
    grid: [u32; 3],
    lds_bytes: u32,
    uses_scratch: bool,
}

impl LaunchSummary {
    fn from_record(record: &LaunchRecord) -> Self {
        let dispatch = &record.dispatch;
        let occupancy = &dispatch.occupancy;
        let wave_count = dispatch.workgroup_count * u64::from(occupancy.waves_per_workgroup);
        Self {
            launch_count: 1,
            workgroup_count: dispatch.workgroup_count,
            wave_count,
            largest_shape: LaunchShape {
                wave_count,
                block: dispatch.block,
                grid: dispatch.grid,
                lds_bytes: dispatch.lds_bytes,
                uses_scratch: dispatch.scratch_bytes_per_lane > 0,
            },
            has_mixed_shapes: false,
            min_waves_per_simd: occupancy.waves_per_simd,
            max_lds_bytes: dispatch.lds_bytes,
            simd_count: dispatch.count_units() * occupancy.simds_per_unit,
            mode: record.mode,
            has_profile: record.has_profile,
        }
    }

    fn combine(self, other: Self) -> Self {
        Self {
            launch_count: self.launch_count + other.launch_count,
            workgroup_count: self.workgroup_count.saturating_add(other.workgroup_count),
            wave_count: self.wave_count.saturating_add(other.wave_count),
            largest_shape: self.largest_shape.max(other.largest_shape),
            has_mixed_shapes: self.has_mixed_shapes
                || other.has_mixed_shapes
                || self.largest_shape != other.largest_shape,
            min_waves_per_simd: self.min_waves_per_simd.min(other.min_waves_per_simd),
            max_lds_bytes: self.max_lds_bytes.max(other.max_lds_bytes),
            simd_count: self.simd_count,
            mode: match (self.mode, other.mode) {
                (Mode::Fast, mode) | (_, mode @ Mode::Estimate) | (mode, _) => mode,
            },
            has_profile: self.has_profile || other.has_profile,
        }
    }
}

impl LaunchTotals {
    pub fn launch_count(&self) -> u64 {
        self.summary.map_or(0, |summary| summary.launch_count)
    }

    /// Whether the launches differ in grid, block or LDS size.
    pub fn has_mixed_shapes(&self) -> bool {
        self.summary.is_some_and(|summary| summary.has_mixed_shapes)
    }

    /// The lowest theoretical occupancy of any launch, or 0 if there is none.
    pub fn min_waves_per_simd(&self) -> f64 {
        self.summary.map_or(0.0, |summary| summary.min_waves_per_simd)
    }

    /// The largest static and dynamic LDS size of any launch.
    pub fn max_lds_bytes(&self) -> u32 {
        self.summary.map_or(0, |summary| summary.max_lds_bytes)
    }

    pub(crate) fn add_record(&mut self, record: &LaunchRecord) {
        let execution = &record.execution;
        self.add_summary(LaunchSummary::from_record(record));
        execution.statistics.iter().for_each(|part| self.counters.add_statistics(part));
        if let Some(timing) = &execution.timing {
            let timing = TimingTotals::from_launch(timing, record.is_warm);
            self.timing.get_or_insert_default().merge(&timing);
        }
    }

    /// Adds the launches of `other`, which must be of the same kernel and device.
    pub fn merge(&mut self, other: &Self) {
        let Some(summary) = other.summary else { return };
        self.add_summary(summary);
        self.counters.merge(&other.counters);
        if let Some(timing) = &other.timing {
            self.timing.get_or_insert_default().merge(timing);
        }
    }

    fn add_summary(&mut self, summary: LaunchSummary) {
        self.summary = Some(self.summary.map_or(summary, |earlier| earlier.combine(summary)));
    }

    /// Analyzes the code of `kernel`, whose launches on `device` these are. `None` if there are none.
    pub fn build_report(
        &self,
        object: &CodeObject,
        kernel: &Kernel,
        device: &Device,
        findings: Vec<Finding>,
    ) -> Option<Report> {
        let summary = self.summary?;
        let LaunchShape { block, grid, lds_bytes, uses_scratch, .. } = summary.largest_shape;
        let stats_by_pc = &self.counters.to_stats_by_pc();
        let executed = Executed { code: Code { object, dialect: kernel.dialect()? }, stats_by_pc };
        let (spills, spill_source) = executed.find_spills(kernel);
        let dynamic_lds = lds_bytes - kernel.static_lds_bytes();
        let demand = Demand { uses_scratch, ..Demand::from_kernel(kernel) }
            .with_device(device.target, device.parameters().wave_slots);
        let cycles = self.timing.as_ref().map(|timing| timing.cycles);
        let timing = self.timing.as_ref().map(|timing| Timing::new(timing, device));
        Some(Report {
            kernel: kernel.name.clone(),
            target: kernel.target(),
            device: device.name.clone(),
            device_target: device.target,
            compute_unit_count: device.parameters().compute_units,
            mode: summary.mode,
            cycles,
            time_us: cycles.map(|cycles| cycles as f64 / f64::from(device.parameters().clock_mhz)),
            launch: LaunchDimensions {
                grid,
                block,
                waves: summary.wave_count,
                workgroup_count: summary.workgroup_count,
            },
            resources: measure_resources(object, kernel, dynamic_lds),
            occupancy: OccupancyReport {
                limit: Occupancy::of(
                    &demand,
                    Launch { block: block.iter().product(), dynamic_lds },
                ),
                achieved_waves_per_simd: timing.as_ref().zip(cycles).map(|(timing, cycles)| {
                    timing.wave_cycles as f64 / (cycles as f64 * f64::from(summary.simd_count))
                }),
            },
            instructions: executed.count_instructions(),
            scratch: executed.count_scratch_traffic(&spills, spill_source),
            parked: RegisterSpillCounts::count_total(&executed),
            cas: executed.count_compare_and_swaps(),
            timing,
            profile: summary.has_profile.then(|| Profile::new(&executed, &spills)),
            findings,
        })
    }
}
