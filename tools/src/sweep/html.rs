//! A sweep as an HTML page.

use std::io::{self, Write};

use maud::{Markup, html};

use super::{
    report::{Analysis, Point},
    summary::COLUMNS,
};
use crate::render::html::{self, Chart};

impl Analysis {
    pub fn write_html(&self, out: &mut dyn Write) -> io::Result<()> {
        html::write_page(out, &self.format_heading(), render_body(self))
    }
}

fn render_body(analysis: &Analysis) -> Markup {
    html! {
        (analysis.build_summary().render_html(analysis.has_failed()))
        @for points in analysis.sweep.group_by_device() {
            (html::render_section(&format!("On {}", points[0].metrics.device), html! {
                @if points[0].metrics.time_us.is_some() {
                    (render_chart(analysis, points, "time, us", |point| point.metrics.time_us.unwrap_or_default()))
                }
                (render_chart(analysis, points, "spill traffic, KiB", |point| point.metrics.spill_bytes as f64 / 1024.0))
            }))
        }
        (html::render_section("Points", html::render_table(&COLUMNS, &analysis.format_rows())))
    }
}

/// Plots against the one setting that varies if it is a number, and otherwise against the occupancy.
fn render_chart(
    analysis: &Analysis,
    points: &[Point],
    y_label: &str,
    y: fn(&Point) -> f64,
) -> Markup {
    let parse_only_setting = |point: &Point| {
        let mut settings = point.settings.iter().filter(|(name, _)| *name != "device");
        let (_, value) = settings.next().filter(|_| settings.next().is_none())?;
        value.parse::<f64>().ok().filter(|value| value.is_finite() && *value >= 0.0)
    };
    let name = points[0].settings.keys().find(|name| *name != "device");
    let name = name.filter(|name| {
        *name != "budget" && points.iter().all(|point| parse_only_setting(point).is_some())
    });
    let x = |point: &Point| {
        name.and(parse_only_setting(point)).unwrap_or(point.metrics.resources.waves_per_simd)
    };

    // The line follows the lowest point at each x.
    let mut line: Vec<_> = points.iter().map(|point| (x(point), y(point))).collect();
    line.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
    line.dedup_by_key(|corner| corner.0);
    let to_chart_point = |point: &Point| html::Point {
        x: x(point),
        y: y(point),
        label: point.format_label(),
        is_marked: analysis
            .recommendations
            .iter()
            .any(|recommendation| recommendation.fastest == point.index),
    };
    let x_label = name.map_or("waves per SIMD", String::as_str);
    Chart {
        x_label,
        y_label,
        width: 520.0,
        line,
        points: points.iter().map(to_chart_point).collect(),
    }
    .render_svg()
}
