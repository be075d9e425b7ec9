//! A profile as tables, for the text and HTML reports.

use std::{
    cmp::Reverse,
    io::{self, Write},
    num::NonZeroUsize,
};

use wavetank_isa::object::SourceLine;

use super::{Cost, Instruction, Profile};
use crate::{
    render::text::{Align, format_source_line, format_thousands, pluralize, write_table},
    timeline::get_cause_name,
};

pub struct Table {
    pub title: String,
    pub columns: Vec<(&'static str, Align)>,
    pub rows: Vec<Vec<String>>,
}

type MetricGetter = fn(&Cost) -> u64;

/// A column is omitted if its total is zero.
const METRIC_COLUMNS: [(&str, MetricGetter); 7] = [
    ("Wave cycles", |cost| cost.wave_cycles.unwrap_or(0)),
    ("Executed", |cost| cost.counters.executions),
    ("Spill bytes", Cost::get_spill_bytes),
    ("Private bytes", |cost| {
        cost.counters.scratch_load_bytes + cost.counters.scratch_store_bytes
            - cost.get_spill_bytes()
    }),
    ("VGPRs in AGPRs", |cost| cost.counters.parked.agpr_writes + cost.counters.parked.agpr_reads),
    ("SGPRs in lanes", |cost| cost.counters.parked.lane_writes + cost.counters.parked.lane_reads),
    ("CAS retries", |cost| cost.counters.cas_failures),
];

impl Profile {
    /// Writes each table, with at most `max_row_count` rows of entries.
    pub fn write_text(&self, out: &mut dyn Write, max_row_count: NonZeroUsize) -> io::Result<()> {
        let max_row_count = max_row_count.get();
        let tables = [
            self.build_loop_table(max_row_count),
            self.build_line_table(max_row_count),
            self.build_hotspot_table(max_row_count),
            self.build_spill_table(max_row_count),
        ];
        for Table { title, columns, rows } in tables.iter().flatten() {
            writeln!(out, "\n{title}")?;
            write_table(out, columns, rows)?;
        }
        if self.lines.is_empty() {
            writeln!(
                out,
                "\nThe code has no source lines; clang adds them with -gline-tables-only."
            )?;
        }
        Ok(())
    }

    pub fn build_loop_table(&self, max_row_count: usize) -> Option<Table> {
        let rows = self.loops.iter().take(max_row_count).map(|entry| {
            let depth =
                if entry.depth > 1 { format!(", depth {}", entry.depth) } else { String::new() };
            let iterations = pluralize(entry.iterations, "iteration");
            let source = format_source_suffix(&entry.source);
            (entry.cost, format!("{:#x}{source}{depth}: {iterations}", entry.header))
        });
        let total_rows =
            [(self.outside_loops, "outside loops".into()), (self.total, "total".into())];
        let title = format_title("Loops, hottest first", self.loops.len(), max_row_count);
        (!self.loops.is_empty()).then(|| self.build_table(title, "Loop", rows.chain(total_rows)))
    }

    pub fn build_line_table(&self, max_row_count: usize) -> Option<Table> {
        let rows = self
            .lines
            .iter()
            .take(max_row_count)
            .map(|line| (line.cost, format_inline_chain(&line.source)));
        let title = format_title("Source lines, hottest first", self.lines.len(), max_row_count);
        (!self.lines.is_empty()).then(|| self.build_table(title, "Line < inlined at", rows))
    }

    pub fn build_hotspot_table(&self, max_row_count: usize) -> Option<Table> {
        self.build_instruction_table(
            "Instructions, hottest first",
            self.instructions.iter().collect(),
            max_row_count,
        )
    }

    fn build_spill_table(&self, max_row_count: usize) -> Option<Table> {
        let mut spills: Vec<_> = self
            .instructions
            .iter()
            .filter(|instruction| instruction.cost.get_spill_bytes() > 0)
            .collect();
        spills.sort_by_key(|instruction| Reverse(instruction.cost.get_spill_bytes()));
        self.build_instruction_table("Spills and reloads, most bytes first", spills, max_row_count)
    }

    fn build_instruction_table(
        &self,
        subject: &str,
        instructions: Vec<&Instruction>,
        max_row_count: usize,
    ) -> Option<Table> {
        let rows = instructions.iter().take(max_row_count).map(|instruction| {
            let loop_suffix =
                instruction.loop_header.map(|header| format!(", in loop {header:#x}"));
            let (source, loop_suffix) =
                (format_source_suffix(&instruction.source), loop_suffix.unwrap_or_default());
            (
                instruction.cost,
                format!("{:#x} {}{source}{loop_suffix}", instruction.pc, instruction.instruction),
            )
        });
        (!instructions.is_empty()).then(|| {
            self.build_table(
                format_title(subject, instructions.len(), max_row_count),
                "Instruction",
                rows,
            )
        })
    }

    /// Each row has its share of the run, its metrics, and its name, under `name_heading`.
    pub fn build_table(
        &self,
        title: String,
        name_heading: &'static str,
        rows: impl Iterator<Item = (Cost, String)>,
    ) -> Table {
        let iter_metrics =
            || METRIC_COLUMNS.into_iter().filter(|(_, get_metric)| get_metric(&self.total) > 0);
        let is_timed = self.total.causes.is_some();
        let mut columns = vec![("Share", Align::Right)];
        columns.extend(iter_metrics().map(|(heading, _)| (heading, Align::Right)));
        columns.extend(is_timed.then_some(("Mostly", Align::Left)));
        columns.push((name_heading, Align::Left));
        let format_row = |(cost, name): (Cost, String)| {
            let share = 100.0 * cost.get_weight() as f64 / self.total.get_weight().max(1) as f64;
            let mut cells = vec![format!("{share:.1}%")];
            cells.extend(iter_metrics().map(|(_, get_metric)| match get_metric(&cost) {
                0 => "-".into(),
                value => format_thousands(value),
            }));
            cells.extend(
                is_timed.then(|| cost.find_dominant_cause().map_or("-", get_cause_name).into()),
            );
            cells.push(name);
            cells
        };
        Table { title, columns, rows: rows.map(format_row).collect() }
    }
}

fn format_title(subject: &str, total_count: usize, max_row_count: usize) -> String {
    if total_count > max_row_count {
        format!("{subject} ({max_row_count} of {})", format_thousands(total_count as u64))
    } else {
        subject.into()
    }
}

/// "math.h:12 < kernel.hip:30": a line and the calls that it was inlined through.
pub fn format_inline_chain(source: &[SourceLine]) -> String {
    match source {
        [] => "no line".into(),
        _ => source.iter().map(format_source_line).collect::<Vec<_>>().join(" < "),
    }
}

fn format_source_suffix(source: &[SourceLine]) -> String {
    if source.is_empty() { String::new() } else { format!(" ({})", format_inline_chain(source)) }
}
