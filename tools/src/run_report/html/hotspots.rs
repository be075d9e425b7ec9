//! The hottest source lines, instructions and loops.

use maud::{Markup, html};

use super::SourceFiles;
use crate::{
    profile::{Profile, Table},
    render::{
        html::{render_section, render_table},
        text::Align,
    },
};

/// Few enough that the tables fit on the first screen.
const MAX_ROW_COUNT: usize = 5;

pub fn render_hotspots(profile: &Profile, source_files: &SourceFiles) -> Markup {
    let line_table = profile.build_line_table(MAX_ROW_COUNT).map(|mut table| {
        table.columns.push(("Source", Align::Left));
        for (row, line) in table.rows.iter_mut().zip(&profile.lines) {
            row.push(source_files.get_line_text(&line.source));
        }
        table
    });
    let tables = [
        line_table,
        profile.build_hotspot_table(MAX_ROW_COUNT),
        profile.build_loop_table(MAX_ROW_COUNT),
    ];
    html! {
        @for Table { title, columns, rows } in tables.iter().flatten() {
            (render_section(title, html! { div.hotspots { (render_table(columns, rows)) } }))
        }
    }
}
