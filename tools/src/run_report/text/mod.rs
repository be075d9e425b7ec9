//! The text report of a run, with the main results first.

mod finding;
mod timing;

use std::io::{self, Write};

use wavetank_emu::report::{CompareAndSwap, Report, SpillSource};
use wavetank_isa::object::demangle;

pub use self::finding::describe_finding;
pub(crate) use self::timing::{describe_bottleneck, describe_time_caveats, suggest_warm_run};
use crate::{
    occupancy::explain,
    render::{
        Summary,
        text::{
            escape_control_characters, format_bytes, format_thousands, pluralize, write_labelled,
        },
    },
};

/// Further compare-and-swap loops appear only in the JSON report.
const MAX_LISTED_LOOP_COUNT: usize = 3;

pub fn write_summary(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    writeln!(out, "{}\n", format_heading(report))?;
    finding::write_findings(out, &report.findings)?;
    if let Some(note) = timing::describe_estimate(report) {
        writeln!(out, "{note}\n")?;
    }
    write_labelled(out, "Occupancy", describe_occupancy(report))?;
    write_labelled(out, "Spills", describe_spills(report))?;
    write_labelled(out, "CAS", describe_cas(&report.cas))?;
    write_labelled(out, "Time", timing::describe_time(report))?;
    writeln!(out)?;
    write_labelled(out, "Wave cycles", timing::describe_causes(report))?;
    write_labelled(out, "Memory", timing::describe_memory(report))?;
    write_labelled(out, "Resources", [describe_resources(report)])?;
    write_labelled(out, "Executed", describe_instruction_counts(report))
}

/// The main results, for the top of a page.
pub(super) fn build_overview(report: &Report) -> Summary {
    let time_lines =
        timing::describe_time(report).into_iter().chain(timing::describe_estimate(report));
    let take_first = |lines: Vec<String>| lines.into_iter().take(1).collect();
    Summary(vec![
        ("Time", time_lines.collect()),
        ("Occupancy", take_first(describe_occupancy(report))),
        ("Spills", take_first(describe_spills(report))),
        ("CAS", take_first(describe_cas(&report.cas))),
        ("Note", Vec::from_iter(suggest_warm_run(report).map(String::from))),
    ])
}

fn format_heading(report: &Report) -> String {
    let format_extent = |extent: [u32; 3]| {
        let last_axis = extent.iter().rposition(|&size| size > 1).unwrap_or(0);
        extent[..=last_axis]
            .iter()
            .map(|&size| format_thousands(size))
            .collect::<Vec<_>>()
            .join(" x ")
    };
    let (launch, name) = (&report.launch, demangle(&report.kernel));
    let (grid, block, waves) =
        (format_extent(launch.grid), format_extent(launch.block), pluralize(launch.waves, "wave"));
    format!(
        "{} on {} ({}): grid {grid}, block {block}, {waves}",
        escape_control_characters(&name),
        escape_control_characters(&report.device),
        report.target
    )
}

fn describe_occupancy(report: &Report) -> Vec<String> {
    let limit = &report.occupancy.limit;
    let mut lines = vec![explain::describe_occupancy(limit)];
    lines.extend(explain::describe_padding(limit));
    if f64::from(limit.compiler_waves_per_simd) != limit.waves_per_simd {
        let corrections = explain::describe_compiler_occupancy(limit).into_iter().enumerate();
        lines.extend(corrections.map(|(index, line)| {
            if index == 0 { format!("the compiler {line}") } else { format!("  {line}") }
        }));
    }
    lines.extend(report.occupancy.achieved_waves_per_simd.map(|achieved| match achieved {
        ..0.005 => "under 0.01 on average in this run, which leaves most of the device idle".into(),
        _ => format!("{achieved:.2} on average in this run"),
    }));
    lines
}

fn describe_spills(report: &Report) -> Vec<String> {
    let (scratch, register_spills) = (&report.scratch, &report.parked);
    let describe_traffic = |stored: u64, loaded: u64| {
        (stored + loaded > 0)
            .then(|| format!("{} stored and {} loaded", format_bytes(stored), format_bytes(loaded)))
    };
    let source_note = match scratch.spill_source {
        SpillSource::Compiler => "",
        SpillSource::Inferred => " (inferred from the addressing)",
    };
    let private_traffic = describe_traffic(
        scratch.store_bytes - scratch.spill_store_bytes,
        scratch.load_bytes - scratch.spill_load_bytes,
    );
    let mut lines =
        vec![match describe_traffic(scratch.spill_store_bytes, scratch.spill_load_bytes) {
            Some(spilled) => format!("{spilled} through scratch{source_note}"),
            None if private_traffic.is_some() => format!("none to scratch{source_note}"),
            None => "none to scratch".into(),
        }];
    lines.extend(
        private_traffic
            .map(|private_traffic| format!("private arrays and stack: {private_traffic}")),
    );
    let describe_moves = |label: &str, write_count: u64, read_count: u64| {
        (write_count + read_count > 0).then(|| {
            format!(
                "{label}: {} and {}",
                pluralize(write_count, "write"),
                pluralize(read_count, "read")
            )
        })
    };
    lines.extend(describe_moves(
        "VGPRs parked in AGPRs",
        register_spills.agpr_writes,
        register_spills.agpr_reads,
    ));
    lines.extend(describe_moves(
        "SGPRs parked in VGPR lanes",
        register_spills.lane_writes,
        register_spills.lane_reads,
    ));
    lines
}

fn describe_cas(cas: &CompareAndSwap) -> Vec<String> {
    if cas.attempts == 0 {
        return vec!["no compare-and-swap".into()];
    }
    let describe_failures = |failures: u64, attempts: u64| {
        format!(
            "{} of {} failed ({:.1}%)",
            format_thousands(failures),
            pluralize(attempts, "attempt"),
            100.0 * failures as f64 / attempts as f64
        )
    };
    let mut loops: Vec<_> = cas.loops.iter().collect();
    loops.sort_by_key(|cas_loop| std::cmp::Reverse(cas_loop.failures));
    let mut lines = vec![describe_failures(cas.failures, cas.attempts)];
    lines.extend(loops.iter().take(MAX_LISTED_LOOP_COUNT).map(|cas_loop| {
        let loop_failures = if loops.len() > 1 {
            format!(", {}", describe_failures(cas_loop.failures, cas_loop.attempts))
        } else {
            String::new()
        };
        format!(
            "{} at pc {:#x}: {}{loop_failures}",
            cas_loop.instruction,
            cas_loop.pc,
            pluralize(cas_loop.rounds, "round")
        )
    }));
    lines
        .extend((loops.len() > MAX_LISTED_LOOP_COUNT).then(|| {
            format!("and {} more; --json lists all", loops.len() - MAX_LISTED_LOOP_COUNT)
        }));
    lines
}

fn describe_resources(report: &Report) -> String {
    let used = &report.resources;
    let agprs = if used.agprs > 0 {
        format!(" and {}", pluralize(used.agprs, "AGPR"))
    } else {
        String::new()
    };
    let stack = if used.dynamic_stack == Some(true) { " and a dynamic stack" } else { "" };
    format!(
        "{}{agprs} ({} allocated), {}, {} of LDS, {} of scratch a lane{stack}",
        pluralize(used.vgprs, "VGPR"),
        used.allocated_vgprs,
        pluralize(used.sgprs, "SGPR"),
        format_bytes(used.lds_bytes),
        format_bytes(used.scratch_bytes_per_lane)
    )
}

fn describe_instruction_counts(report: &Report) -> Vec<String> {
    let counts = &report.instructions;
    let kinds = [
        (counts.vector, "vector"),
        (counts.matrix, "matrix"),
        (counts.scalar, "scalar"),
        (counts.vector_memory + counts.scalar_memory, "memory"),
        (counts.lds, "LDS"),
        (counts.control, "control"),
    ];
    let present: Vec<_> = kinds
        .into_iter()
        .filter(|&(count, _)| count > 0)
        .map(|(count, kind)| format!("{} {kind}", format_thousands(count)))
        .collect();
    std::iter::once(pluralize(counts.total, "wave instruction"))
        .chain((!present.is_empty()).then(|| present.join(", ")))
        .collect()
}
