//! Findings, each with its disassembly context.

use std::io::{self, Write};

use wavetank_emu::report::{Finding, Related};
use wavetank_isa::object::SourceLine;

use crate::render::text::{escape_control_characters, format_thousands, pluralize, write_labelled};

/// One defect can cause findings at hundreds of instructions, so only the first are listed.
const MAX_LISTED_FINDING_COUNT: usize = 10;

/// Further lane ranges are abbreviated.
const MAX_LISTED_RANGE_COUNT: usize = 4;

pub fn write_findings(out: &mut dyn Write, findings: &[Finding]) -> io::Result<()> {
    let (fatal, non_fatal): (Vec<_>, Vec<_>) =
        findings.iter().partition(|finding| finding.is_fatal);
    for finding in non_fatal.iter().take(MAX_LISTED_FINDING_COUNT).chain(&fatal) {
        write_labelled(out, "Finding", describe_finding(finding))?;
        writeln!(out)?;
    }
    if non_fatal.len() > MAX_LISTED_FINDING_COUNT {
        writeln!(
            out,
            "--json lists {}.\n",
            pluralize((non_fatal.len() - MAX_LISTED_FINDING_COUNT) as u64, "more finding")
        )?;
    }
    if !fatal.is_empty() {
        writeln!(out, "The figures below are those up to the finding.\n")?;
    }
    Ok(())
}

pub fn describe_finding(finding: &Finding) -> Vec<String> {
    let Finding { kind, message, pc, workgroup: [x, y, z], wave, .. } = finding;
    let repeats = match finding.count {
        ..2 => String::new(),
        occurrence_count => format!("; {} times in all", format_thousands(occurrence_count)),
    };
    let mut lines = vec![
        format!("{}: {}", <&str>::from(*kind), escape_control_characters(message)),
        format!("at {}", format_location(*pc, &finding.source, &finding.instruction)),
        format!("in workgroup {x},{y},{z}, wave {wave}{}{repeats}", format_lanes(&finding.lanes)),
    ];
    lines.extend(finding.related.iter().map(|Related { role, pc, instruction, source }| {
        format!(
            "{}, at {}",
            escape_control_characters(role),
            format_location(*pc, source, instruction)
        )
    }));
    lines.extend(finding.listing.iter().map(|line| {
        let mark = if line.pc == *pc { '>' } else { ' ' };
        format!("  {mark} {:#06x}  {}", line.pc, line.instruction)
    }));
    lines
}

fn format_location(pc: u64, source: &Option<SourceLine>, instruction: &Option<String>) -> String {
    let source = source
        .as_ref()
        .map(|line| format!(" ({})", escape_control_characters(&line.to_string())))
        .unwrap_or_default();
    let instruction = instruction.as_ref().map(|text| format!(": {text}")).unwrap_or_default();
    format!("pc {pc:#x}{source}{instruction}")
}

/// ", lanes 0-31, 40".
fn format_lanes(lanes: &[u32]) -> String {
    let ranges = lanes.chunk_by(|a, b| a + 1 == *b).map(|range| match range {
        [first, .., last] => format!("{first}-{last}"),
        _ => range[0].to_string(),
    });
    match lanes {
        [] => String::new(),
        [lane] => format!(", lane {lane}"),
        _ if ranges.clone().count() > MAX_LISTED_RANGE_COUNT => {
            format!(
                ", {} lanes: {}, ...",
                lanes.len(),
                ranges.take(MAX_LISTED_RANGE_COUNT).collect::<Vec<_>>().join(", ")
            )
        }
        _ => format!(", lanes {}", ranges.collect::<Vec<_>>().join(", ")),
    }
}
