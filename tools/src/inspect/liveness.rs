//! Live registers: the peaks, and the count at each instruction.

use std::io::{self, Write};

use schemars::JsonSchema;
use serde::Serialize;
use wavetank_isa::{
    analysis::{ControlFlowGraph, LiveRegisters, Liveness},
    object::{Field, Function, Kernel, SourceLine, demangle},
};

use super::code::{CodeLocation, KernelCode};
use crate::render::text::{
    escape_control_characters, format_source_line, pluralize, write_labelled,
};

/// The VGPRs that can hold the arguments of a callee.
const ARGUMENT_VGPR_COUNT: u16 = 32;

/// The report on one function.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "FunctionLiveness")]
pub struct Report {
    pub function: String,
    /// Where the most VGPRs and AGPRs are live.
    pub peak: LivePeak,
    /// Where the most SGPRs are live.
    pub sgpr_peak: LivePeak,
    /// Whether the function uses relative register indexing, which these counts ignore.
    pub indexes_registers: bool,
    /// Empty unless the listing was requested.
    pub instructions: Vec<InstructionLiveness>,
}

#[derive(Serialize, JsonSchema)]
pub struct LivePeak {
    #[serde(flatten)]
    pub live: LiveRegisters,
    #[serde(flatten)]
    pub location: CodeLocation,
}

#[derive(Serialize, JsonSchema)]
pub struct InstructionLiveness {
    pub pc: u64,
    pub text: String,
    #[serde(flatten)]
    pub live: LiveRegisters,
    pub source: Option<SourceLine>,
}

pub(super) fn analyze_functions(
    kernel: &Kernel,
    code: &KernelCode,
    include_listing: bool,
) -> Vec<Report> {
    let id_register_count = if kernel.target().has_packed_work_item_ids() {
        1
    } else {
        kernel.descriptor.get(Field::VgprWorkItemId) as u16 + 1
    };
    let analyze_function = |(function, graph): &(Function, ControlFlowGraph)| {
        let liveness = Liveness::analyze(
            graph,
            if function.address == kernel.entry { id_register_count } else { ARGUMENT_VGPR_COUNT },
        );
        let build_peak = |index: usize| LivePeak {
            live: liveness.live[index],
            location: code.get_location(function, graph.instructions[index].0),
        };
        let lines = graph.instructions.iter().zip(&liveness.live).filter(|_| include_listing).map(
            |((pc, instruction), &live)| InstructionLiveness {
                pc: *pc,
                text: instruction.to_string(),
                live,
                source: code.lines.find_line(*pc).cloned(),
            },
        );
        Some(Report {
            function: function.name.to_owned(),
            peak: build_peak(liveness.find_peak()?),
            sgpr_peak: build_peak(liveness.find_sgpr_peak()?),
            indexes_registers: liveness.indexes_registers,
            instructions: lines.collect(),
        })
    };
    code.functions.iter().filter_map(analyze_function).collect()
}

pub(super) fn write_reports(out: &mut dyn Write, reports: &[Report]) -> io::Result<()> {
    write_labelled(out, "Live peak", reports.iter().flat_map(Report::describe_peaks))?;
    reports
        .iter()
        .filter(|report| !report.instructions.is_empty())
        .try_for_each(|report| report.write_listing(out))
}

impl Report {
    fn describe_peaks(&self) -> [String; 2] {
        let LivePeak { live, location } = &self.peak;
        let agprs = if live.agprs > 0 {
            format!(" and {}", pluralize(live.agprs, "AGPR"))
        } else {
            String::new()
        };
        let caveat =
            if self.indexes_registers { ", not counting registers picked by index" } else { "" };
        let sgpr_peak = &self.sgpr_peak;
        [
            format!("{}{agprs} at {location}{caveat}", pluralize(live.vgprs, "VGPR")),
            format!("{} at {}", pluralize(sgpr_peak.live.sgprs, "SGPR"), sgpr_peak.location),
        ]
    }

    fn write_listing(&self, out: &mut dyn Write) -> io::Result<()> {
        let has_agprs = self.instructions.iter().any(|line| line.live.agprs > 0);
        let format_agpr_cell = |cell: &dyn std::fmt::Display| {
            if has_agprs { format!("{cell:>7}") } else { String::new() }
        };
        writeln!(
            out,
            "\n{:>8}  VGPRs{}  SGPRs       Live before each instruction of {}",
            "Address",
            format_agpr_cell(&"AGPRs"),
            escape_control_characters(&demangle(&self.function))
        )?;
        let mut previous_source = None;
        for InstructionLiveness { pc, text, live, source } in &self.instructions {
            let peak = self.peak.live;
            let mark =
                if (live.vgprs, live.agprs) == (peak.vgprs, peak.agprs) { "peak" } else { "" };
            write!(
                out,
                "{pc:>#8x}  {:>5}{}{:>7} {mark:4}  ",
                live.vgprs,
                format_agpr_cell(&live.agprs),
                live.sgprs
            )?;
            match source {
                Some(source) if previous_source.replace(source) != Some(source) => {
                    writeln!(out, "{text:<56}  ; {}", format_source_line(source))?
                }
                _ => writeln!(out, "{text}")?,
            }
        }
        writeln!(out)
    }
}
