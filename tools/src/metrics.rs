//! The metrics that budgets, sweeps and comparisons use, from a typed report or a saved one.

use serde::de::{DeserializeOwned, Error};
use serde_json::Value;
use wavetank_emu::{Mode, Report};
use wavetank_isa::{
    object::Resources,
    occupancy::{Limiter, Occupancy},
};

/// The metrics of a kernel that need no run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ResourceMetrics {
    pub waves_per_simd: f64,
    pub is_scratch_limited: bool,
    pub vgpr_count: u32,
    pub agpr_count: u32,
    pub sgpr_count: u32,
    pub lds_bytes: u32,
    pub scratch_bytes_per_lane: u32,
    pub vgpr_spill_count: Option<u32>,
    pub sgpr_spill_count: Option<u32>,
    /// The VGPRs that are spilled to AGPRs.
    pub agpr_spill_count: Option<u32>,
}

/// The metrics of a run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Metrics {
    pub kernel: String,
    pub device: String,
    pub mode: String,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub resources: ResourceMetrics,
    /// `None` in fast mode, like `time_us` and `achieved_waves_per_simd`.
    pub cycle_count: Option<u64>,
    pub time_us: Option<f64>,
    pub achieved_waves_per_simd: Option<f64>,
    /// `None` in fast mode, and for a device that is not validated.
    pub validated_error_percent: Option<f64>,
    pub instruction_count: u64,
    /// The sum of the stores and the loads.
    pub spill_bytes: u64,
    /// The compare-and-swap operations that failed.
    pub retry_count: u64,
    /// Each as `kind: message`.
    pub findings: Vec<String>,
}

impl ResourceMetrics {
    pub fn new(resources: &Resources, occupancy: &Occupancy) -> Self {
        Self {
            waves_per_simd: occupancy.waves_per_simd,
            is_scratch_limited: occupancy.limiters.contains(&Limiter::Scratch),
            vgpr_count: resources.vgprs,
            agpr_count: resources.agprs,
            sgpr_count: resources.sgprs,
            lds_bytes: resources.lds_bytes,
            scratch_bytes_per_lane: resources.scratch_bytes_per_lane,
            vgpr_spill_count: resources.vgpr_spills,
            sgpr_spill_count: resources.sgpr_spills,
            agpr_spill_count: resources.vgpr_spills_to_agprs,
        }
    }

    /// `report` is that of a run, or one kernel's entry in that of `inspect`.
    pub fn from_json(report: &Value) -> serde_json::Result<Self> {
        let limiters: Option<Vec<String>> = get_field(report, "/occupancy/limiters")?;
        Ok(Self {
            waves_per_simd: get_field(report, "/occupancy/waves_per_simd")?,
            is_scratch_limited: limiters.iter().flatten().any(|name| name == "scratch"),
            vgpr_count: get_field(report, "/resources/vgprs")?,
            agpr_count: get_field(report, "/resources/agprs")?,
            sgpr_count: get_field(report, "/resources/sgprs")?,
            lds_bytes: get_field(report, "/resources/lds_bytes")?,
            scratch_bytes_per_lane: get_field(report, "/resources/scratch_bytes_per_lane")?,
            vgpr_spill_count: get_field(report, "/resources/vgpr_spills")?,
            sgpr_spill_count: get_field(report, "/resources/sgpr_spills")?,
            agpr_spill_count: get_field(report, "/resources/vgpr_spills_to_agprs")?,
        })
    }
}

impl Metrics {
    pub fn from_report(report: &Report) -> Self {
        let mode = match report.mode {
            Mode::Timed => "timed",
            Mode::Fast => "fast",
            Mode::Estimate => "estimate",
        };
        let findings = report.findings.iter();
        Self {
            kernel: report.kernel.clone(),
            device: report.device.clone(),
            mode: mode.into(),
            grid: report.launch.grid,
            block: report.launch.block,
            resources: ResourceMetrics::new(&report.resources, &report.occupancy.limit),
            cycle_count: report.cycles,
            time_us: report.time_us,
            achieved_waves_per_simd: report.occupancy.achieved_waves_per_simd,
            validated_error_percent: (report.timing.as_ref())
                .and_then(|timing| timing.validated_error_percent),
            instruction_count: report.instructions.total,
            spill_bytes: report
                .scratch
                .spill_load_bytes
                .saturating_add(report.scratch.spill_store_bytes),
            retry_count: report.cas.failures,
            findings: findings
                .map(|finding| format_finding(finding.kind.into(), &finding.message))
                .collect(),
        }
    }

    pub fn from_json(report: &Value) -> serde_json::Result<Self> {
        let read_finding = |finding: &Value| {
            let kind: String = get_field(finding, "/kind")?;
            Ok(format_finding(&kind, &get_field::<String>(finding, "/message")?))
        };
        Ok(Self {
            kernel: get_field(report, "/kernel")?,
            device: get_field(report, "/device")?,
            mode: get_field(report, "/mode")?,
            grid: get_field(report, "/launch/grid")?,
            block: get_field(report, "/launch/block")?,
            resources: ResourceMetrics::from_json(report)?,
            cycle_count: get_field(report, "/cycles")?,
            time_us: get_field(report, "/time_us")?,
            achieved_waves_per_simd: get_field(report, "/occupancy/achieved_waves_per_simd")?,
            validated_error_percent: get_field(report, "/timing/validated_error_percent")?,
            instruction_count: get_field(report, "/instructions/total")?,
            spill_bytes: get_field::<u64>(report, "/scratch/spill_load_bytes")?
                .saturating_add(get_field(report, "/scratch/spill_store_bytes")?),
            retry_count: get_field(report, "/cas/failures")?,
            findings: get_field::<Vec<Value>>(report, "/findings")?
                .iter()
                .map(read_finding)
                .collect::<serde_json::Result<_>>()?,
        })
    }
}

fn format_finding(kind: &str, message: &str) -> String {
    format!("{kind}: {message}")
}

/// The value at the JSON `pointer`. Only an `Option` can be absent.
pub(crate) fn get_field<T: DeserializeOwned>(
    report: &Value,
    pointer: &'static str,
) -> serde_json::Result<T> {
    match report.pointer(pointer) {
        Some(value) => T::deserialize(value),
        None => T::deserialize(&Value::Null).map_err(|_| Error::missing_field(&pointer[1..])),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        input::InputSpec,
        launch::{Job, LaunchSpec},
        saved_report::to_json,
    };

    #[test]
    fn saved_and_typed_reports_give_equal_metrics() {
        let input = InputSpec { path: "spill".into(), ..InputSpec::default() }.open(None).unwrap();
        let objects = input.objects().unwrap();
        let launch = LaunchSpec { grid: Some(1.into()), ..LaunchSpec::default() };
        let mut job = Job::new(&input, input.kernel(&objects).unwrap(), launch).unwrap();
        for (mode, max_instructions) in [(Mode::Timed, None), (Mode::Fast, Some(10))] {
            let options = wavetank_emu::Options { mode, max_instructions, ..Default::default() };
            let report = job.run(&options).unwrap().report;
            let metrics = Metrics::from_report(&report);
            assert_eq!(metrics.findings.is_empty(), max_instructions.is_none());
            assert_eq!(Metrics::from_json(&to_json(&report)).unwrap(), metrics);
        }
    }
}
