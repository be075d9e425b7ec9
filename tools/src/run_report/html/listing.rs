//! The executed instructions with their source lines, shaded by their share of the run.

use maud::{Markup, html};

use super::SourceFiles;
use crate::{
    profile::{Instruction, Profile, Table, format_inline_chain},
    render::text::{Align, escape_control_characters, format_thousands},
};

/// A longer kernel shows only its hottest instructions.
const MAX_ROW_COUNT: usize = 1500;
const SHADE_COUNT: f64 = 4.0;

pub fn render_listing(profile: &Profile, source_files: &SourceFiles) -> Markup {
    let mut listed: Vec<_> = profile.instructions.iter().take(MAX_ROW_COUNT).collect();
    let max_weight =
        listed.first().map_or(1, |instruction| instruction.cost.get_weight().max(1)) as f64;
    listed.sort_by_key(|instruction| instruction.pc);
    let named_costs = listed.iter().map(|instruction| {
        (instruction.cost, format!("{:#x} {}", instruction.pc, instruction.instruction))
    });
    let Table { columns, rows, .. } =
        profile.build_table(String::new(), "Instruction", named_costs);
    let mut rows = rows.into_iter();
    let has_lines = !profile.lines.is_empty();

    // The square root keeps other instructions visible when one wait dominates.
    let compute_shade = |instruction: &Instruction| {
        (SHADE_COUNT * (instruction.cost.get_weight() as f64 / max_weight).sqrt()).round()
    };
    html! {
        p.note {
            @if listed.len() < profile.instructions.len() {
                "The hottest " (format_thousands(listed.len() as u64)) " of the " (format_thousands(profile.instructions.len() as u64))
            } @else { "The" }
            " instructions that ran, by address. A bar in the margin marks a spill or a reload."
            @if !has_lines { " The code has no source lines." }
        }
        div.scroll { table.listing {
            tr {
                @for (heading, align) in &columns { th.number[*align == Align::Right] { (heading) } }
                @if has_lines { th { "Source" } }
            }
            @for group in listed.chunk_by(|a, b| (&a.function, a.loop_header) == (&b.function, b.loop_header)) {
                tr.part { th colspan=(columns.len() + usize::from(has_lines)) {
                    (escape_control_characters(&group[0].function))
                    @if let Some(header) = group[0].loop_header { (format!(", loop {header:#x}")) }
                } }
                @for line in group.chunk_by(|a, b| a.source == b.source) {
                    @for (index, (instruction, cells)) in line.iter().zip(&mut rows).enumerate() {
                        tr class={ "heat" (compute_shade(instruction)) @if instruction.cost.get_spill_bytes() > 0 { " spill" } } {
                            @for (cell, (_, align)) in cells.iter().zip(&columns) {
                                @if *align == Align::Right { td { (cell) } } @else { td.words { (cell) } }
                            }
                            @if has_lines && index == 0 {
                                td.source rowspan=(line.len()) {
                                    (source_files.get_line_text(&instruction.source)) " " span.note { (format_inline_chain(&instruction.source)) }
                                }
                            }
                        }
                    }
                }
            }
        } }
    }
}
