//! The lines of a run's report that come from the cycle model.

use wavetank_emu::Mode;
use wavetank_emu::report::{
    Bottleneck, Cause, MemoryLevel, MemoryLevelId, Report, Resource, Timing, Traffic,
};
use wavetank_isa::target::Family;

use crate::{
    accuracy::describe_validation,
    render::{
        text::{escape_control_characters, format_thousands, pluralize},
        units::format_precise_size,
    },
};

const CAUSES_PER_LINE: usize = 4;
/// The share of the wave cycles from which cold misses dominate a run.
const MIN_COLD_MISS_SHARE: f64 = 0.4;
/// A bound on the stall of a taken branch, which counts as a wait for instructions but is no miss.
const MAX_BRANCH_CYCLES: u64 = 32;

pub fn describe_estimate(report: &Report) -> Option<String> {
    let timing = report.timing.as_ref().filter(|_| report.mode == Mode::Estimate)?;
    let workgroup_count = report.launch.workgroup_count;
    Some(match timing.sampling_error {
        Some(error) => format!(
            "The figures are estimates, from {} of {}; the sampling error is about {:.1}%.",
            format_thousands(timing.simulated_workgroups),
            pluralize(workgroup_count, "workgroup"),
            100.0 * error
        ),
        None => "This estimate left no workgroup out.".into(),
    })
}

pub fn describe_time(report: &Report) -> Vec<String> {
    let (Some(cycles), Some(time), Some(timing)) = (report.cycles, report.time_us, &report.timing)
    else {
        return vec!["not modelled in fast mode".into()];
    };
    let caches = if timing.warm { "warm" } else { "cold" };
    let mut lines = vec![
        format!("{}, {time:.2} us, with {caches} caches", pluralize(cycles, "cycle")),
        describe_bottleneck(report, timing),
    ];
    lines.extend(describe_time_caveats(report));
    lines
}

/// How far the modelled time can be trusted. Empty in fast mode.
pub fn describe_time_caveats(report: &Report) -> Vec<String> {
    let Some(timing) = &report.timing else { return Vec::new() };
    let (mut lines, device) = (Vec::new(), escape_control_characters(&report.device));
    if !report.target.runs_on(report.device_target) {
        let (code_target, device_target) = (report.target, report.device_target);
        lines.push(format!(
            "no {code_target} device is described, so this borrows {device}, a {device_target}"
        ));
    }
    if timing.device_is_measured || timing.validated_error_percent.is_some() {
        lines.push(describe_validation(&device, timing.validated_error_percent));
    } else {
        lines.push(format!("no measurements stand behind {device}: its latencies are guesses"));
    }
    lines
}

/// `None` unless misses that an earlier launch would have removed dominate the run.
pub fn suggest_warm_run(report: &Report) -> Option<&'static str> {
    let timing =
        report.timing.as_ref().filter(|timing| !timing.warm && report.findings.is_empty())?;
    let dram = timing.memory.iter().find(|level| level.level == MemoryLevelId::Dram)?.data;
    // Atomics bypass the first level, so it need not have the most requests.
    let requested_bytes = timing.memory.iter().map(|level| level.data.read_bytes).max()?;
    let miss_rate = dram.read_bytes as f64 / requested_bytes.max(1) as f64;
    let data_cycles = timing.causes[Cause::Data] + timing.causes[Cause::MemoryQueue];
    let branch_cycles = report.instructions.control.saturating_mul(MAX_BRANCH_CYCLES);
    let fetch_cycles = timing.causes[Cause::Fetch].saturating_sub(branch_cycles);
    let miss_cycles = fetch_cycles as f64 + miss_rate * data_cycles as f64;
    let is_dominant = miss_cycles >= MIN_COLD_MISS_SHARE * timing.wave_cycles as f64;
    let fits_cache = dram.read_bytes + dram.write_bytes <= timing.cache_capacity_bytes;
    (is_dominant && fits_cache)
        .then_some("cold caches dominate this run; --warm times a launch that follows another")
}

pub fn describe_bottleneck(report: &Report, timing: &Timing) -> String {
    match timing.bound {
        Bottleneck::Throughput(resource) => {
            let resource_name = match resource {
                Resource::Dispatcher => "the rate at which waves are launched",
                Resource::ScalarAlu => "the scalar units",
                Resource::VectorAlu => "the vector units",
                Resource::Transcendental => "the transcendental units",
                Resource::Matrix => "the matrix units",
                Resource::Lds => "LDS bandwidth",
                Resource::L1 => "the vector caches' rate",
                Resource::Array => "the shader arrays' caches",
                Resource::L2 => "L2 bandwidth",
                Resource::L3 => "the last-level cache's bandwidth",
                Resource::Dram => "DRAM bandwidth",
                Resource::Atomics => "atomics that take turns on one line",
            };
            format!("bound by {resource_name}, {:.0}% busy", 100.0 * timing.utilisation[resource])
        }
        Bottleneck::Latency(cause) => {
            let share = format_percent(timing.causes[cause], timing.wave_cycles);
            let waiting =
                if matches!(cause, Cause::Issue | Cause::Barrier) { "" } else { "waiting " };
            format!(
                "bound by latency: no unit is full, and waves spend {share} of their time {waiting}{}",
                get_cause_phrase(report, cause)
            )
        }
    }
}

fn get_cause_phrase(report: &Report, cause: Cause) -> &'static str {
    let scratch = &report.scratch;
    let only_spills = (scratch.load_bytes, scratch.store_bytes)
        == (scratch.spill_load_bytes, scratch.spill_store_bytes);
    match cause {
        Cause::Issue => "issuing",
        Cause::Unit => "for a unit",
        Cause::Fetch => "for instructions",
        Cause::Data => "for data",
        Cause::Scratch if only_spills => "for spills",
        Cause::Scratch => "for scratch",
        Cause::Lds => "for LDS",
        Cause::MemoryQueue => "for the memory queue",
        Cause::Barrier => "at a barrier",
    }
}

pub fn describe_causes(report: &Report) -> Vec<String> {
    let Some(timing) = &report.timing else { return Vec::new() };
    let mut causes: Vec<_> = timing.causes.into_iter().filter(|&(_, cycles)| cycles > 0).collect();
    causes.sort_by_key(|&(_, cycles)| std::cmp::Reverse(cycles));
    let format_cause = |&(cause, cycles): &(Cause, u64)| {
        format!(
            "{} {}",
            format_percent(cycles, timing.wave_cycles),
            get_cause_phrase(report, cause)
        )
    };
    let format_line = |causes: &[_]| causes.iter().map(format_cause).collect::<Vec<_>>().join(", ");
    causes.chunks(CAUSES_PER_LINE).map(format_line).collect()
}

/// The scalar cache appears only in the JSON report.
pub fn describe_memory(report: &Report) -> Vec<String> {
    let is_rdna = report.device_target.family() >= Family::Gfx10;
    let format_line = |MemoryLevel { level, hit_rate, data, scratch }: &MemoryLevel| {
        let name = match level {
            MemoryLevelId::Scalar => return None,
            MemoryLevelId::L1 if is_rdna => "L0",
            MemoryLevelId::L1 | MemoryLevelId::Array => "L1",
            MemoryLevelId::L2 => "L2",
            MemoryLevelId::L3 => "L3",
            MemoryLevelId::Dram => "DRAM",
        };
        let format_traffic = |traffic: &Traffic| {
            format!(
                "{} read, {} written",
                format_precise_size(traffic.read_bytes),
                format_precise_size(traffic.write_bytes)
            )
        };
        let hits = hit_rate.map(|rate| format!("{:3.0}% hits", 100.0 * rate)).unwrap_or_default();
        let scratch_suffix = if *scratch == Traffic::default() {
            String::new()
        } else {
            format!("; scratch {}", format_traffic(scratch))
        };
        Some(format!("{name:<4}{hits:<11}{}{scratch_suffix}", format_traffic(data)))
    };
    report.timing.iter().flat_map(|timing| &timing.memory).filter_map(format_line).collect()
}

fn format_percent(part: u64, total: u64) -> String {
    match 100.0 * part as f64 / total.max(1) as f64 {
        ..0.5 => "<1%".into(),
        share => format!("{share:.0}%"),
    }
}
