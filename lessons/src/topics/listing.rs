//! The listing of a kernel with one loop, in three sections, with repetitive code folded.

use serde::Serialize;
use wavetank_isa::{analysis::find_loops, instruction::Instruction};

use crate::run::RunResult;

/// A longer run of one opcode shows only its first and last instructions.
const MAX_UNFOLDED_COUNT: usize = 3;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Section {
    /// The number of spill stores and reloads.
    pub spill_count: usize,
    lines: Vec<(LineKind, String)>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
enum LineKind {
    Code,
    Spill,
    Fold,
}

/// Returns the code before the loop, in it and after it.
pub fn build_sections(result: &RunResult) -> [Section; 3] {
    let spills = &result.report.profile.as_ref().expect("the run has a profile").spills;
    let (code, body) = (&result.code.instructions, &find_loops(&result.code)[0]);
    let start = code.partition_point(|&(pc, _)| pc < body.header);
    let end = code.partition_point(|&(pc, _)| pc <= body.latch);
    [&code[..start], &code[start..end], &code[end..]].map(|code| build_section(code, spills))
}

fn build_section(code: &[(u64, Instruction)], spills: &[u64]) -> Section {
    let is_spill = |pc: &u64| spills.contains(pc);
    let format_line = |(pc, instruction): &(u64, Instruction)| {
        (if is_spill(pc) { LineKind::Spill } else { LineKind::Code }, instruction.to_string())
    };
    let mut lines = Vec::new();
    for run in code.chunk_by(|(_, first), (pc, second)| first.op == second.op && !is_spill(pc)) {
        match run {
            [first, folded @ .., last] if run.len() > MAX_UNFOLDED_COUNT => {
                let fold = (LineKind::Fold, format!("{} more like this", folded.len()));
                lines.extend([format_line(first), fold, format_line(last)]);
            }
            _ => lines.extend(run.iter().map(format_line)),
        }
    }
    Section { spill_count: code.iter().filter(|(pc, _)| is_spill(pc)).count(), lines }
}
