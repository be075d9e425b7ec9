//! What `-Rpass-analysis=kernel-resource-usage` would have printed, recovered from the code object.

use std::io::{self, Write};

use super::Entry;
use crate::render::text::escape_control_characters;

const NOT_RECORDED: &str = "unknown (not in the code object)";

struct Remark {
    /// The name in YAML records.
    key: &'static str,
    label: &'static str,
    value: String,
}

fn list_remarks(entry: &Entry) -> Vec<Remark> {
    let used = &entry.resources;
    let format_bounded = |count: u32, is_upper_bound| {
        if is_upper_bound { format!("unknown (at most {count})") } else { count.to_string() }
    };
    let format_recorded =
        |count: Option<u32>| count.map_or(NOT_RECORDED.into(), |count| count.to_string());
    let dynamic_stack =
        used.dynamic_stack.map_or(NOT_RECORDED, |dynamic| if dynamic { "True" } else { "False" });
    let remarks = [
        ("FunctionName", "Function Name", escape_control_characters(entry.kernel).into_owned()),
        ("NumSGPR", "TotalSGPRs", format_bounded(used.sgprs, used.upper_bounds.sgprs)),
        ("NumVGPR", "VGPRs", format_bounded(used.vgprs, used.upper_bounds.vgprs)),
        ("NumAGPR", "AGPRs", format_bounded(used.agprs, used.upper_bounds.agprs)),
        ("ScratchSize", "ScratchSize [bytes/lane]", used.scratch_bytes_per_lane.to_string()),
        ("DynamicStack", "Dynamic Stack", dynamic_stack.into()),
        (
            "Occupancy",
            "Occupancy [waves/SIMD]",
            entry.occupancy.occupancy.compiler_waves_per_simd.to_string(),
        ),
        ("SGPRSpill", "SGPRs Spill", format_recorded(used.sgpr_spills)),
        ("VGPRSpill", "VGPRs Spill", format_recorded(used.vgpr_spills)),
        (
            "BytesLDS",
            "LDS Size [bytes/block]",
            entry.kernel_ref.kernel.static_lds_bytes().to_string(),
        ),
    ];
    let applicable =
        remarks.into_iter().filter(|(key, ..)| *key != "NumAGPR" || entry.target.has_agprs());
    applicable.map(|(key, label, value)| Remark { key, label, value }).collect()
}

impl Remark {
    fn format_prefix(&self) -> String {
        format!("{}{}: ", if self.key == "FunctionName" { "" } else { "    " }, self.label)
    }
}

pub fn write_remarks(out: &mut dyn Write, entry: &Entry) -> io::Result<()> {
    list_remarks(entry)
        .iter()
        .try_for_each(|remark| writeln!(out, "{}{}", remark.format_prefix(), remark.value))
}

/// The records of `-fsave-optimization-record`.
pub fn write_yaml_remarks(out: &mut dyn Write, entry: &Entry) -> io::Result<()> {
    let quote = |text: &str| format!("'{}'", text.replace('\'', "''"));
    for remark in list_remarks(entry) {
        writeln!(out, "--- !Analysis")?;
        writeln!(out, "Pass:            kernel-resource-usage")?;
        writeln!(out, "Name:            {}", remark.key)?;
        writeln!(out, "Function:        {}", quote(&escape_control_characters(entry.kernel)))?;
        writeln!(out, "Args:")?;
        writeln!(out, "  - String:          {}", quote(&remark.format_prefix()))?;
        writeln!(out, "  - {:<17}{}", format!("{}:", remark.key), quote(&remark.value))?;
        writeln!(out, "...")?;
    }
    Ok(())
}
