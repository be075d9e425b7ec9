//! A sweep as a table, a plot and a recommendation.

use std::io::{self, Write};

use super::{
    report::{Analysis, Point},
    summary::COLUMNS,
};
use crate::render::text::{self, Align::*};

/// The length of the longest bar, in characters.
const BAR_WIDTH: usize = 28;

impl Analysis {
    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{}\n", self.format_heading())?;
        text::write_table(out, &COLUMNS, &self.format_rows())?;
        writeln!(out)?;
        write_plot(out, &self.sweep.points)?;
        writeln!(out)?;
        self.build_summary().write_text(out)
    }
}

fn write_plot(out: &mut dyn Write, points: &[Point]) -> io::Result<()> {
    let format_bars = |get_value: fn(&Point) -> f64| {
        let max_value = points.iter().map(get_value).fold(f64::MIN_POSITIVE, f64::max);
        points.iter().map(move |point| format_bar(get_value(point) / max_value))
    };
    let times = format_bars(|point| point.metrics.time_us.unwrap_or_default());
    let spills = format_bars(|point| point.metrics.spill_bytes as f64);
    let line = |(point, (time, spills)): (&Point, _)| {
        vec![point.format_label(), point.metrics.resources.waves_per_simd.to_string(), time, spills]
    };
    let lines: Vec<_> = points.iter().zip(times.zip(spills)).map(line).collect();
    text::write_table(
        out,
        &[("", Left), ("Waves", Right), ("Time", Left), ("Spill traffic", Left)],
        &lines,
    )
}

/// Any `fraction` above zero is visible.
fn format_bar(fraction: f64) -> String {
    let eighths = (fraction.clamp(0.0, 1.0) * (8 * BAR_WIDTH) as f64).ceil() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}
