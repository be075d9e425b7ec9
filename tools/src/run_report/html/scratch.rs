//! The memory layout of one wave's scratch: a row for each dword, and a column for each lane.

use maud::{Markup, html};
use wavetank_emu::{Report, report::InstructionCounters};

use super::render_legend_entry;
use crate::{
    profile::Profile,
    render::text::{format_bytes, format_thousands, pluralize},
};

const LEFT: u32 = 110;
const GRID_WIDTH: u32 = 640;
const ROW_HEIGHT: u32 = 14;

/// Adjacent dwords of a frame that the same instructions access.
struct RowRange {
    start: u32,
    end: u32,
    counters: InstructionCounters,
}

pub fn render_scratch_layout(report: &Report, profile: &Profile) -> Markup {
    let lane_count = report.occupancy.limit.wave_size;
    let ranges = list_row_ranges(report, profile);
    if ranges.is_empty() {
        return html! { p.note { "The kernel uses no scratch." } };
    }
    let compute_bytes_per_row = |range: &RowRange| {
        let traffic_bytes = range.counters.scratch_load_bytes + range.counters.scratch_store_bytes;
        traffic_bytes as f64 / f64::from(range.end - range.start)
    };
    let max_bytes_per_row = ranges.iter().map(compute_bytes_per_row).fold(1.0, f64::max);
    let bottom = (ranges.len() as u32 + 1) * ROW_HEIGHT;
    html! {
        p.note {
            "Lanes are interleaved dword by dword, so each dword of a lane's frame lies "
            (4 * lane_count) " bytes after the one before. A stronger colour has more of the launch's traffic."
        }
        svg.frame role="img" width="1100" viewBox={ "0 0 1100 " (bottom + 4) } {
            title { "One wave's scratch" }
            text y="10" { "Bytes of a frame" }
            text x=(LEFT) y="10" { "lane 0" }
            text.end x=(LEFT + GRID_WIDTH) y="10" { "lane " (lane_count - 1) }
            @for (range, y) in ranges.iter().zip((1..).map(|row| row * ROW_HEIGHT)) {
                @let (class, traffic) = describe_range(range);
                text y=(y + 11) { (format_thousands(4 * range.start)) " to " (format_thousands(4 * range.end - 1)) }
                @let opacity = if class == "free" { 1.0 } else { 0.25 + 0.75 * compute_bytes_per_row(range) / max_bytes_per_row };
                rect class=(class) opacity=(format!("{opacity:.2}")) x=(LEFT) y=(y) width=(GRID_WIDTH) height=(ROW_HEIGHT - 1) {}
                text x=(LEFT + GRID_WIDTH + 8) y=(y + 11) { (pluralize(range.end - range.start, "row")) ": " (traffic) }
            }
            @for x in (1..lane_count).map(|lane| LEFT + lane * GRID_WIDTH / lane_count) {
                line.gap x1=(x) x2=(x) y1=(ROW_HEIGHT) y2=(bottom) {}
            }
        }
        p { (render_legend_entry("scratch", "spills")) (render_legend_entry("used", "private arrays and stack")) (render_legend_entry("free", "not touched")) }
    }
}

fn describe_range(RowRange { counters, .. }: &RowRange) -> (&'static str, String) {
    let (stored, loaded) = (counters.scratch_store_bytes, counters.scratch_load_bytes);
    let traffic = format!("{} stored, {} loaded", format_bytes(stored), format_bytes(loaded));
    match get_css_class(counters) {
        "free" => ("free", "not touched".into()),
        class => (class, traffic),
    }
}

fn get_css_class(counters: &InstructionCounters) -> &'static str {
    match counters.scratch_load_bytes + counters.scratch_store_bytes {
        0 => "free",
        _ if counters.spill_load_bytes + counters.spill_store_bytes > 0 => "scratch",
        _ => "used",
    }
}

/// Above this count, adjacent ranges are merged: first those of one class, then any.
const MAX_RANGE_COUNT: usize = 24;

fn list_row_ranges(report: &Report, profile: &Profile) -> Vec<RowRange> {
    let accessed_ranges = profile.instructions.iter().filter_map(|instruction| {
        let frame = instruction.frame_bytes.as_ref()?;
        Some(RowRange {
            start: frame.start / 4,
            end: frame.end.div_ceil(4),
            counters: instruction.cost.counters,
        })
    });
    let mut accessed_ranges: Vec<_> = accessed_ranges.collect();
    accessed_ranges.sort_by_key(|range| range.start);
    let mut ranges = Vec::<RowRange>::new();
    let frame_end = report.resources.scratch_bytes_per_lane.div_ceil(4);
    let get_gap = |ranges: &[RowRange], end: u32| {
        let start = ranges.last().map_or(0, |range| range.end);
        (start < end).then(|| RowRange { start, end, counters: InstructionCounters::default() })
    };
    merge_ranges(&mut accessed_ranges, |previous, range| range.start < previous.end);
    for accessed in accessed_ranges {
        ranges.extend(get_gap(&ranges, accessed.start));
        ranges.push(accessed);
    }
    ranges.extend(get_gap(&ranges, frame_end));
    let rows_per_range =
        ranges.last().map_or(0, |range| range.end).div_ceil(MAX_RANGE_COUNT as u32);
    if ranges.len() > MAX_RANGE_COUNT {
        merge_ranges(&mut ranges, |previous, range| {
            get_css_class(&previous.counters) == get_css_class(&range.counters)
                && previous.end - previous.start < rows_per_range
        });
    }
    if ranges.len() > 2 * MAX_RANGE_COUNT {
        merge_ranges(&mut ranges, |previous, _| previous.end - previous.start < rows_per_range);
    }
    ranges
}

fn merge_ranges(ranges: &mut Vec<RowRange>, should_merge: impl Fn(&RowRange, &RowRange) -> bool) {
    ranges.dedup_by(|range, previous| {
        let is_merged = should_merge(previous, range);
        if is_merged {
            previous.end = previous.end.max(range.end);
            previous.counters += range.counters;
        }
        is_merged
    });
}
