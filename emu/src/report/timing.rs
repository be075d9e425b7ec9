//! The stall cycles, utilization and bottleneck of a timed launch.

use std::collections::BTreeMap;

use enum_map::EnumMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::device::Device;
use crate::scheduler::timing::{self, MemoryLevelId, Resource, Stalls, Traffic};
use crate::timeline::Cause;

/// A resource with this utilization is the bottleneck.
const SATURATION_THRESHOLD: f64 = 0.7;

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Timing {
    pub bound: Bottleneck,
    /// Whether an earlier launch had filled the caches.
    pub warm: bool,
    /// Whether the device's description is based on measurements of it.
    pub device_is_measured: bool,
    /// The model's mean absolute error of the time, over whole kernels that were measured on the
    /// device. `None` if there are none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub validated_error_percent: Option<f64>,
    /// The size of the device's largest cache level.
    #[serde(skip)]
    pub cache_capacity_bytes: u64,
    /// If fewer than the grid has, every metric of the report is an estimate.
    pub simulated_workgroups: u64,
    /// In an estimate, the likely difference from timed mode, as a fraction of the cycles.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sampling_error: Option<f64>,
    /// The sum of the waves' lifetimes.
    pub wave_cycles: u64,
    /// These sum to `wave_cycles`.
    #[schemars(with = "super::EnumMapSchema<Cause, u64>")]
    pub causes: Stalls,
    /// The fraction of the launch for which each resource was busy, on average over those in use.
    #[schemars(with = "super::EnumMapSchema<Resource, f64>")]
    pub utilisation: EnumMap<Resource, f64>,
    /// The levels that received any request, nearest first.
    pub memory: Vec<MemoryLevel>,
    /// The wave cycles spent at each address, which sum to `causes`.
    /// Present with [`Options::profile`](crate::Options::profile).
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    pub profile: Option<BTreeMap<u64, Stalls>>,
}

/// What would have to change for the kernel to be faster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case", tag = "kind", content = "of")]
pub enum Bottleneck {
    /// This resource is saturated.
    Throughput(Resource),
    /// No resource is saturated, and this is the dominant stall reason.
    Latency(Cause),
}

/// Instruction fetches count as data, from the level behind the instruction cache.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct MemoryLevel {
    pub level: MemoryLevelId,
    /// Of all bytes read; `None` for DRAM, or if nothing was read.
    pub hit_rate: Option<f64>,
    pub data: Traffic,
    pub scratch: Traffic,
}

/// The timing counters of one kernel, summed over launches.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct TimingTotals {
    pub cycles: u64,
    simulated_workgroup_count: u64,
    error_cycles: Option<f64>,
    has_cold_launch: bool,
    causes: Stalls,
    busy_cycles: EnumMap<Resource, f64>,
    /// Of data and of scratch.
    traffic: EnumMap<MemoryLevelId, [Traffic; 2]>,
    profile: Option<BTreeMap<u64, Stalls>>,
}

impl TimingTotals {
    pub fn from_launch(timing: &timing::Timing, is_warm: bool) -> Self {
        let statistics = &timing.statistics;
        Self {
            cycles: statistics.cycles,
            simulated_workgroup_count: timing.workgroup_count,
            error_cycles: timing.error_cycles,
            has_cold_launch: !is_warm,
            causes: statistics.sum_stalls(),
            busy_cycles: statistics.busy,
            traffic: statistics.traffic.map(|_, level| [level.data, level.scratch]),
            profile: timing.profile.clone(),
        }
    }

    pub fn merge(&mut self, other: &Self) {
        let add_stalls = |sums: &mut Stalls, stalls: &Stalls| {
            sums.iter_mut().for_each(|(cause, sum)| *sum += stalls[cause]);
        };
        self.cycles += other.cycles;
        self.simulated_workgroup_count += other.simulated_workgroup_count;
        if let Some(error_cycles) = other.error_cycles {
            *self.error_cycles.get_or_insert(0.0) += error_cycles;
        }
        self.has_cold_launch |= other.has_cold_launch;
        add_stalls(&mut self.causes, &other.causes);
        self.busy_cycles.iter_mut().for_each(|(unit, sum)| *sum += other.busy_cycles[unit]);
        for (sum, traffic) in
            self.traffic.values_mut().flatten().zip(other.traffic.values().flatten())
        {
            sum.read_bytes += traffic.read_bytes;
            sum.hit_bytes += traffic.hit_bytes;
            sum.write_bytes += traffic.write_bytes;
        }
        if let Some(profile) = &other.profile {
            let sums = self.profile.get_or_insert_default();
            profile
                .iter()
                .for_each(|(pc, stalls)| add_stalls(sums.entry(*pc).or_default(), stalls));
        }
    }
}

impl Timing {
    pub(super) fn new(totals: &TimingTotals, device: &Device) -> Self {
        let causes = totals.causes;
        let utilisation = totals.busy_cycles.map(|_, busy| (busy / totals.cycles as f64).min(1.0));
        // Matrix instructions can occupy the vector pipe equally; a tie selects the later resource.
        let busiest = utilisation.into_iter().max_by(|(_, a), (_, b)| a.total_cmp(b));
        let dominant_stall = causes.into_iter().max_by_key(|&(_, cycles)| cycles);
        let levels = totals.traffic.into_iter().map(|(level, [data, scratch])| {
            let (read, hit) =
                (data.read_bytes + scratch.read_bytes, data.hit_bytes + scratch.hit_bytes);
            let hit_rate =
                (read > 0 && level != MemoryLevelId::Dram).then(|| hit as f64 / read as f64);
            MemoryLevel { level, hit_rate, data, scratch }
        });
        let parameters = device.parameters();
        let l2_bytes = (u64::from(parameters.l2_kib) << 10) * u64::from(parameters.dies);
        Self {
            bound: match busiest {
                Some((resource, SATURATION_THRESHOLD..)) => Bottleneck::Throughput(resource),
                _ => Bottleneck::Latency(dominant_stall.map_or(Cause::Issue, |(cause, _)| cause)),
            },
            warm: !totals.has_cold_launch,
            device_is_measured: device.is_measured(),
            validated_error_percent: device.validated_error_percent(),
            cache_capacity_bytes: l2_bytes.max(u64::from(parameters.l3_mib) << 20),
            simulated_workgroups: totals.simulated_workgroup_count,
            sampling_error: totals.error_cycles.map(|cycles| cycles / totals.cycles as f64),
            wave_cycles: causes.values().sum(),
            causes,
            utilisation,
            memory: levels
                .filter(|level| [level.data, level.scratch] != [Traffic::default(); 2])
                .collect(),
            profile: totals.profile.clone(),
        }
    }
}
