//! One compute unit's waves over time, coloured by stall cause.

use std::fmt::Write;

use maud::{Markup, html};
use wavetank_emu::{Report, report::Cause};

use super::render_legend_entry;
use crate::{
    occupancy::explain::get_unit_name,
    render::{html::Axis, text::pluralize},
    timeline::{Raster, find_dominant_cause, get_cause_name},
};

const LEFT: f64 = 52.0;
const RIGHT: f64 = 1070.0;
const ROW_HEIGHT: u32 = 8;

pub fn render_timeline(raster: &Raster, report: &Report) -> Markup {
    let Some(timing) = &report.timing else {
        return html! { p.note { "Fast mode has no time; --mode timed draws the waves here." } };
    };
    let column_count = raster.rows.values().map(Vec::len).max().unwrap_or(0);
    let x_axis = Axis::new([column_count as f64 * raster.column_cycles as f64], LEFT, RIGHT);
    // An empty row separates SIMDs.
    let rows: Vec<_> = raster
        .rows
        .iter()
        .zip(0..)
        .map(|((track, cells), index)| {
            (track, index + track.simd, cells.iter().map(find_dominant_cause).collect::<Vec<_>>())
        })
        .collect();
    let bottom = rows.last().map_or(0, |(_, row, _)| (row + 1) * ROW_HEIGHT) + 4;
    let build_path = |cause: Cause| {
        let mut path_data = String::new();
        for (_, row, cells) in &rows {
            let mut column = 0;
            for run in cells.chunk_by(PartialEq::eq) {
                if run[0] == Some(cause) {
                    _ = write!(path_data, "M{column} {row}h{}", run.len());
                }
                column += run.len();
            }
        }
        path_data
    };
    let scale = (RIGHT - LEFT) / column_count.max(1) as f64;
    html! {
        p.note {
            "A row is a wave slot of " (get_unit_name(report.occupancy.limit.unit)) " " (Raster::UNIT)
            ", and each " (pluralize(raster.column_cycles, "cycle"))
            " take the colour of their main cause. The shares are the whole device's."
        }
        svg.timeline role="img" width="1100" viewBox={ "0 0 1100 " (bottom + 24) } {
            title { "Waves against cycles" }
            @for (x, label) in x_axis.iter_ticks() {
                line.grid x1=(x) x2=(x) y2=(bottom + 4) {}
                text.middle x=(x) y=(bottom + 18) { (label) }
            }
            text y=(bottom + 18) { "Cycle" }
            @for (track, row, _) in rows.iter().filter(|(track, ..)| track.slot == 0) {
                text y=(row * ROW_HEIGHT + 10) { "SIMD " (track.simd) }
            }
            g transform={ "translate(" (LEFT) " 6) scale(" (format!("{scale:.4}")) " " (ROW_HEIGHT) ")" } {
                @for (cause, _) in timing.causes {
                    path class=(get_cause_name(cause)) d=(build_path(cause)) { title { (get_cause_label(cause)) } }
                }
            }
        }
        p {
            @for (cause, cycles) in timing.causes.into_iter().filter(|&(_, cycles)| cycles > 0) {
                @let share = 100.0 * cycles as f64 / timing.wave_cycles as f64;
                (render_legend_entry(get_cause_name(cause), &format!("{} {share:.1}%", get_cause_label(cause))))
            }
        }
    }
}

fn get_cause_label(cause: Cause) -> &'static str {
    match cause {
        Cause::Issue => "issuing",
        Cause::Unit => "busy unit",
        Cause::Fetch => "instruction fetch",
        Cause::Data => "global data",
        Cause::Scratch => "scratch",
        Cause::Lds => "LDS",
        Cause::MemoryQueue => "memory queue",
        Cause::Barrier => "barrier",
    }
}
