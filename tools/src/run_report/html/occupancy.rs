//! Occupancy diagrams: a step chart for each resource, and the VGPR file.

use maud::{Markup, html};
use wavetank_emu::Report;
use wavetank_isa::{
    object::Kernel,
    occupancy::{
        LimitRow, Limiter, build_lds_table, build_sgpr_table, build_vgpr_table, clamp_to_wave_slots,
    },
};

use super::render_legend_entry;
use crate::render::{
    html::{Chart, Point},
    text::{format_thousands, pluralize},
};

/// The width of the VGPR file diagram, in pixels.
const FILE_WIDTH: f64 = 1100.0;

pub fn render_step_charts(kernel: &Kernel, report: &Report) -> Markup {
    let (demand, occupancy) = (report.get_demand(kernel), &report.occupancy.limit);
    let allocation = occupancy.find_limit(Limiter::Vgprs).and_then(|limit| limit.allocation);
    let vgprs = allocation.map_or(demand.count_used_vgprs(), |allocation| allocation.used);
    let clamp = |rows| clamp_to_wave_slots(rows, demand.get_wave_slot_count());
    let resources = [
        (Limiter::Vgprs, "VGPRs", clamp(build_vgpr_table(demand.target, demand.wave)), vgprs),
        (Limiter::Sgprs, "SGPRs", clamp(build_sgpr_table(demand.target)), demand.sgprs),
        (
            Limiter::Lds,
            "LDS bytes",
            build_lds_table(&demand, occupancy.block),
            report.resources.lds_bytes,
        ),
    ];
    html! {
        p.note { "Each staircase is what one resource would allow alone, and the dot is this kernel." }
        @for (resource, name, rows, used) in resources {
            (render_step_chart(name, &rows, used, occupancy.limiters.contains(&resource)))
        }
        @if let Some(limit) = occupancy.find_limit(Limiter::Scratch) {
            p.note {
                "The kernel uses scratch, and the scratch slots allow " (limit.waves_per_simd)
                " waves per SIMD at most."
            }
        }
    }
}

fn render_step_chart(name: &str, rows: &[LimitRow], used: u32, is_limit: bool) -> Markup {
    let iter_steps = || rows.iter().filter(|row| row.is_reachable());
    let get_vertices =
        |row: &LimitRow| [row.min.saturating_sub(1), row.max].map(|x| (x.into(), row.waves));
    let build_marker = |row: &LimitRow| Point {
        x: used.into(),
        y: row.waves,
        label: format!("{}{}", format_thousands(used), if is_limit { ": a limit" } else { "" }),
        is_marked: true,
    };
    let step = iter_steps().find(|row| used <= row.max).or(rows.last());
    let (line, points) = (
        iter_steps().flat_map(get_vertices).collect(),
        step.map(build_marker).into_iter().collect(),
    );
    Chart { x_label: name, y_label: "Waves/SIMD", width: 360.0, line, points }.render_svg()
}

/// The VGPR file of the SIMD with the most waves, with a cell for each granule.
pub fn render_register_file(kernel: &Kernel, report: &Report) -> Markup {
    let (demand, occupancy) = (report.get_demand(kernel), &report.occupancy.limit);
    let file = demand.target.vgpr_file(demand.wave);
    let allocation = occupancy.find_limit(Limiter::Vgprs).and_then(|limit| limit.allocation);
    let Some(allocation) = allocation else { return html! {} };
    let (wave_count, vgprs_per_wave) =
        (occupancy.waves_per_simd.ceil() as u32, allocation.allocated);
    let to_x = |registers: u32| {
        format!("{:.1}", f64::from(registers) * FILE_WIDTH / f64::from(file.register_count))
    };
    html! {
        p.note {
            "One SIMD has " (format_thousands(file.register_count)) " VGPRs, given out " (file.granule) " at a time. It holds "
            (pluralize(wave_count, "wave")) " of " (vgprs_per_wave) ", which leaves "
            (format_thousands(file.register_count.saturating_sub(wave_count * vgprs_per_wave))) " free."
        }
        svg.registers role="img" width=(FILE_WIDTH) viewBox={ "0 0 " (FILE_WIDTH) " 48" } {
            title { "The VGPR file" }
            rect.free width=(FILE_WIDTH) height="30" {}
            @for (wave, first_vgpr) in (0..wave_count).map(|wave| (wave, wave * vgprs_per_wave)) {
                rect.wasted x=(to_x(first_vgpr)) width=(to_x(vgprs_per_wave)) height="30" {}
                rect.used x=(to_x(first_vgpr)) width=(to_x(allocation.used.min(vgprs_per_wave))) height="30" {}
                text x=(to_x(first_vgpr)) y="44" { @if wave == 0 && vgprs_per_wave * 20 > file.register_count { "wave " } (wave) }
            }
            @for edge in (0..file.register_count).step_by(file.granule as usize) {
                @let starts_wave = edge <= wave_count * vgprs_per_wave && edge.is_multiple_of(vgprs_per_wave);
                line.gap.wide[starts_wave] x1=(to_x(edge)) x2=(to_x(edge)) y2="30" {}
            }
        }
        p { (render_legend_entry("used", "in use")) (render_legend_entry("wasted", "allocated, not used")) (render_legend_entry("free", "free")) }
    }
}
