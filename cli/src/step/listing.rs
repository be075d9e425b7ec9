//! The disassembly of the kernel and its callees.

use ratatui::{style::Stylize, text::Line};
use wavetank_emu::stepper::{Status, StepperConfig, WaveStatus};
use wavetank_isa::{
    analysis::decode_kernel_and_callees,
    instruction::{Instruction, WaitCounts},
    object::SourceLines,
};
use wavetank_tools::{
    profile::format_inline_chain,
    render::text::{escape_control_characters, format_list, pluralize},
};

pub struct Listing<'a> {
    pub name: String,
    /// Those of the kernel and of the functions that it calls, by address.
    pub instructions: Vec<(u64, Instruction)>,
    lines: SourceLines,
    spills: &'a [u64],
}

impl<'a> Listing<'a> {
    pub fn new(config: &StepperConfig<'a>) -> Self {
        let functions = decode_kernel_and_callees(config.object, config.kernel).unwrap_or_default();
        let mut instructions: Vec<_> =
            functions.into_iter().flat_map(|(_, body)| body.instructions).collect();
        instructions.sort_by_key(|&(pc, _)| pc);
        Self {
            name: escape_control_characters(&config.kernel.demangled_name()).into_owned(),
            instructions,
            lines: config.object.read_source_lines().unwrap_or_default(),
            spills: config.spills,
        }
    }

    pub fn find_index(&self, pc: u64) -> Option<usize> {
        self.instructions.binary_search_by_key(&pc, |&(pc, _)| pc).ok()
    }

    /// The line for instruction `index`, with an arrow if it is at `next_pc`.
    pub fn render_line(&self, index: usize, next_pc: u64) -> Line<'static> {
        let (pc, instruction) = &self.instructions[index];
        let mut line =
            Line::from(format!("{}{pc:x} {instruction}", if *pc == next_pc { '>' } else { ' ' }));
        if let Some(target) = instruction.get_branch_target(*pc) {
            line.push_span(format!(" ; to {target:x}").dim());
        }
        if self.spills.binary_search(pc).is_ok() {
            line.push_span(" ; spill".red());
        }
        if let Some(source) = self.lines.find_line(*pc) {
            line.push_span(
                format!(" ; {}", format_inline_chain(std::slice::from_ref(source))).dim(),
            );
        }
        if *pc == next_pc { line.reversed() } else { line }
    }

    /// What a wave waits for, or on a GPU would at its next instruction.
    pub fn describe_wait(&self, position: WaveStatus) -> String {
        match position.status {
            Status::Ended => "ended".into(),
            Status::AtBarrier(pending_count) => {
                format!("barrier: {}", pluralize(pending_count as u64, "wave"))
            }
            Status::Ready => {
                let waits = self
                    .find_index(position.pc)
                    .map(|index| self.instructions[index].1.get_wait_counts());
                let WaitCounts { vector_load, vector_store, lds, scalar, .. } =
                    waits.unwrap_or_default();
                let counters = [
                    (vector_load.or(vector_store), "memory"),
                    (
                        lds.or(scalar),
                        if lds == scalar { "LDS/scalar" } else { lds.map_or("scalar", |_| "LDS") },
                    ),
                ];
                match format_list(
                    counters.into_iter().filter_map(|(limit, name)| limit.and(Some(name))),
                ) {
                    names if names.is_empty() => "ready".into(),
                    awaited => format!("waits: {awaited}"),
                }
            }
        }
    }
}
