//! Derives the changes to try from a kernel's report.

use wavetank_emu::{
    Report,
    report::{Bottleneck, Cause, Resource},
};
use wavetank_isa::{
    object::SourceLines,
    occupancy::{Advice, Launch},
};

use super::text::describe_bottleneck;
use crate::{
    input::KernelRef,
    inspect::atomics::suggest_loop_replacement,
    occupancy::explain::{describe_gains, get_limiter_name, get_unit_name},
    render::text::{format_list, format_source_line, pluralize},
};

/// A cost below this share of the attempts or of the wave cycles is listed last.
const MIN_SIGNIFICANT_SHARE: f64 = 0.05;

/// What the report covers, which decides the commands that the advice names.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum AdviceScope {
    Launch,
    Program,
}

/// Each entry names a limit and then a change, most promising first. Empty after a fault, when the
/// counters cover only part of a launch.
pub(crate) fn list_advice(
    kernel_ref: KernelRef,
    lines: &SourceLines,
    report: &Report,
    scope: AdviceScope,
) -> Vec<String> {
    if report.findings.iter().any(|finding| finding.is_fatal) {
        return Vec::new();
    }
    let is_significant =
        |part: u64, total: u64| part as f64 >= MIN_SIGNIFICANT_SHARE * total as f64;
    let timing = report.timing.as_ref();
    let has_significant_scratch = timing
        .is_none_or(|timing| is_significant(timing.causes[Cause::Scratch], timing.wave_cycles));
    let has_significant_retries = report.cas.failures >= report.launch.waves
        && is_significant(report.cas.failures, report.cas.attempts);
    let grid_advice = advise_on_grid(report);
    // More resident waves help only if there are more waves, and if no unit is saturated.
    let occupancy = &report.occupancy;
    let needs_occupancy = grid_advice.is_none()
        && (occupancy.achieved_waves_per_simd)
            .is_none_or(|waves| waves >= occupancy.limit.waves_per_simd / 2.0)
        && timing.is_none_or(|timing| matches!(timing.bound, Bottleneck::Latency(_)));
    let mut advice = [
        (has_significant_retries, advise_on_retries(kernel_ref, lines, report)),
        (has_significant_scratch, advise_on_spills(kernel_ref, report, scope)),
        (has_significant_scratch, advise_on_private_arrays(report)),
        (true, grid_advice),
        (true, needs_occupancy.then(|| advise_on_occupancy(kernel_ref, report)).flatten()),
        (true, advise_on_bottleneck(report, scope)),
    ];
    advice.sort_by_key(|(is_significant, _)| !is_significant);
    advice.into_iter().filter_map(|(_, text)| text).collect()
}

fn advise_on_retries(
    kernel_ref: KernelRef,
    lines: &SourceLines,
    report: &Report,
) -> Option<String> {
    let loops = report.cas.loops.iter().filter(|cas_loop| cas_loop.failures > 0);
    let cas_loop = loops.max_by_key(|cas_loop| cas_loop.failures)?;
    let location = lines.find_line(cas_loop.pc).map(format_source_line);
    let replacement = suggest_loop_replacement(kernel_ref, cas_loop.pc);
    Some(format!(
        "{:.0}% of the attempts of the CAS loop at {} fail; combine a workgroup's values first{}",
        100.0 * cas_loop.failures as f64 / cas_loop.attempts as f64,
        location.unwrap_or_else(|| format!("pc {:#x}", cas_loop.pc)),
        replacement.map_or_default(|replacement| format!("; {replacement}"))
    ))
}

fn advise_on_spills(kernel_ref: KernelRef, report: &Report, scope: AdviceScope) -> Option<String> {
    let spill_bytes = report.scratch.spill_load_bytes + report.scratch.spill_store_bytes;
    let block = report.occupancy.limit.block;
    let max_block = kernel_ref.kernel.metadata.get_max_workgroup_size();
    let change = match scope {
        _ if block < max_block => format!(
            "it is compiled for blocks of {max_block}, so __launch_bounds__({block}) can give it \
             more registers"
        ),
        AdviceScope::Launch => "find the fastest register budget with `wavetank sweep`".into(),
        AdviceScope::Program => {
            "save a launch with --capture, and find the fastest register budget with `wavetank sweep`".into()
        }
    };
    (spill_bytes > 0).then(|| format!("registers spill to scratch; {change}"))
}

fn advise_on_private_arrays(report: &Report) -> Option<String> {
    let scratch = &report.scratch;
    (scratch.load_bytes > scratch.spill_load_bytes).then(|| {
        "private arrays or the stack are in scratch; unroll loops so that indices are constant, \
         and inline calls"
            .into()
    })
}

fn advise_on_grid(report: &Report) -> Option<String> {
    let unit = report.occupancy.limit.unit;
    let unit_count = report.compute_unit_count / unit.compute_unit_count();
    let workgroup_count =
        report.launch.grid.into_iter().map(u64::from).fold(1, u64::saturating_mul);
    (workgroup_count < u64::from(unit_count)).then(|| {
        format!(
            "a grid of {} leaves some of the {} idle; launch more workgroups",
            pluralize(workgroup_count, "workgroup"),
            pluralize(unit_count, get_unit_name(unit))
        )
    })
}

fn advise_on_occupancy(kernel_ref: KernelRef, report: &Report) -> Option<String> {
    let (demand, occupancy) = (report.get_demand(kernel_ref.kernel), &report.occupancy.limit);
    let dynamic_lds = report.resources.lds_bytes.saturating_sub(demand.static_lds_bytes);
    let advice = Advice::compute(&demand, Launch { block: occupancy.block, dynamic_lds });
    let gains = describe_gains(&demand, occupancy, &advice).join("; ");
    let limiters = format_list(occupancy.limiters.iter().copied().map(get_limiter_name));
    let preposition = if advice.gain.is_some() { "for " } else { "" };
    (!gains.is_empty()).then(|| format!("occupancy is limited by {limiters}; {preposition}{gains}"))
}

fn advise_on_bottleneck(report: &Report, scope: AdviceScope) -> Option<String> {
    use Resource::*;
    let timing = report.timing.as_ref()?;
    let change = match timing.bound {
        Bottleneck::Throughput(Dispatcher) => "give each work-item more work",
        Bottleneck::Throughput(Lds) | Bottleneck::Latency(Cause::Lds) => {
            "avoid bank conflicts, and keep reused values in registers"
        }
        Bottleneck::Throughput(L1 | Array | L2 | L3 | Dram)
        | Bottleneck::Latency(Cause::MemoryQueue) => "coalesce the accesses, or reuse data in LDS",
        Bottleneck::Throughput(Atomics) => "combine a workgroup's values first",
        Bottleneck::Latency(Cause::Data | Cause::Scratch) => {
            "issue several independent loads before the first use"
        }
        Bottleneck::Latency(Cause::Barrier) => "do more work between barriers",
        _ if scope == AdviceScope::Launch => "execute fewer instructions in the hottest lines",
        _ => "execute fewer instructions; `run --profile` on a --capture shows the costliest",
    };
    Some(format!("{}; {change}", describe_bottleneck(report, timing)))
}
