//! The text report on a built-in workload: why it spills, and whether its output is correct.
//!
//! ```text
//! Workload    spill: live=72 rounds=4 budget=64 wave=auto
//! Registers   its live values need 74 VGPRs at once, but the budget is 64, so 11 live in scratch
//! Output      all 65,536 elements match the host's computation
//! ```

use std::io::{self, Write};

use wavetank_emu::Report;
use wavetank_workloads::{MAX_BUDGET, RegisterUse};

use super::WorkloadReport;
use crate::{
    outputs::{Mismatch, OutputComparison},
    render::text::{self, format_thousands, pluralize, write_labelled},
};

pub fn write_workload_summary(
    out: &mut dyn Write,
    workload: &WorkloadReport,
    report: &Report,
) -> io::Result<()> {
    let settings: String =
        workload.parameters.iter().map(|(name, value)| format!(" {name}={value}")).collect();
    writeln!(out)?;
    write_labelled(out, "Workload", [format!("{}:{settings}", workload.name)])?;
    write_labelled(out, "Registers", describe_registers(workload, report))?;
    write_labelled(out, "Output", describe_output(&workload.comparison))
}

fn describe_registers(workload: &WorkloadReport, report: &Report) -> Vec<String> {
    let RegisterUse { wanted_vgprs: required_vgprs, budget, spilled_dwords, .. } =
        workload.registers;
    if spilled_dwords == 0 {
        return vec![format!(
            "its live values fit in {} of the {budget} allowed",
            pluralize(required_vgprs, "VGPR")
        )];
    }
    let work_item_count = u64::from(report.launch.grid[0]) * u64::from(report.launch.block[0]);
    let format_per_work_item = |bytes: u64| text::format_bytes(bytes / work_item_count);
    let cost = format!(
        "each work-item pays for that by storing {} and loading {}",
        format_per_work_item(report.scratch.spill_store_bytes),
        format_per_work_item(report.scratch.spill_load_bytes)
    );
    let current_waves = report.occupancy.limit.waves_per_simd;
    let alternative = match workload.unspilled_waves_per_simd {
        None => format!("no budget avoids it: a wave can name {MAX_BUDGET} VGPRs at most"),
        Some(0.0) => {
            format!(
                "with --set budget={required_vgprs} nothing spills, but this block does not fit"
            )
        }
        Some(waves) if waves > current_waves => {
            format!(
                "with --set budget={required_vgprs} nothing spills, and waves per SIMD rise from {current_waves} to {waves}"
            )
        }
        Some(waves) if waves < current_waves => {
            format!(
                "with --set budget={required_vgprs} nothing spills, but waves per SIMD fall from {current_waves} to {waves}"
            )
        }
        Some(_) => {
            format!("with --set budget={required_vgprs} nothing spills, and as many waves fit")
        }
    };
    let cause = format!(
        "its live values need {required_vgprs} VGPRs, but the budget is {budget}, so it keeps {} in scratch",
        pluralize(spilled_dwords, "dword")
    );
    [Some(cause), report.findings.is_empty().then_some(cost), Some(alternative)]
        .into_iter()
        .flatten()
        .collect()
}

fn describe_output(comparison: &OutputComparison) -> Vec<String> {
    match comparison {
        &OutputComparison::Same { element_count } => {
            vec![format!(
                "matches the host's computation in {}",
                pluralize(element_count, "element")
            )]
        }
        OutputComparison::Differs(Mismatch {
            argument_index,
            element_count,
            mismatch_count,
            element_index,
            expected,
            actual,
        }) => vec![
            format!(
                "wrong: differs from the host's computation in {} of {}",
                format_thousands(*mismatch_count),
                pluralize(*element_count, "element")
            ),
            format!(
                "first at element {element_index} of argument {argument_index}, which is {actual} and should be {expected}"
            ),
        ],
        OutputComparison::Unchecked { reason } => vec![format!("not checked, because {reason}")],
    }
}
