//! Bandwidth against occupancy, measured and predicted, as SVG.

use std::fmt::{self, Write};

use crate::Outcome;

/// The name of each device, and the maximum of its axis in GB/s.
const DEVICES: [(&str, u32); 4] =
    [("mi100", 1200), ("mi210", 1600), ("mi300a", 3600), ("mi300x", 5200)];

const KERNELS: [(&str, &str); 3] = [("init", "#0072b2"), ("read", "#d55e00"), ("triad", "#009e73")];

const MAX_RESIDENT_WORK_ITEMS: u32 = 2048;

/// The size of one panel's plotting area.
const WIDTH: u32 = 360;
const HEIGHT: u32 = 220;

pub fn render_plot(outcomes: &[Outcome]) -> Result<String, fmt::Error> {
    let mut svg = String::from(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 880 600" font-family="sans-serif" font-size="12">
<rect width="880" height="600" fill="white"/>
"#,
    );
    for (index, (device, max_gb_s)) in (0..).zip(DEVICES) {
        writeln!(
            svg,
            r#"<g transform="translate({},{})">"#,
            55 + index % 2 * 435,
            35 + index / 2 * 295
        )?;
        write_axes(&mut svg, device, max_gb_s)?;
        for (line, (kernel, color)) in (0..).zip(KERNELS) {
            let series = format!("stream_occupancy {device} {kernel} ");
            let series_outcomes: Vec<_> = outcomes
                .iter()
                .filter(|outcome| outcome.case.format_name().starts_with(&series))
                .collect();
            write_curve(&mut svg, &series_outcomes, max_gb_s, color)?;
            writeln!(
                svg,
                r#"<text x="315" y="{}" fill="{color}">{kernel}</text>"#,
                175 + 16 * line
            )?;
        }
        svg += "</g>\n";
    }
    Ok(svg + "</svg>\n")
}

fn write_axes(svg: &mut String, device: &str, max_gb_s: u32) -> fmt::Result {
    writeln!(
        svg,
        r#"<text y="-14" font-size="14">{device}, GB/s: measured (dots) and predicted (lines)</text>"#
    )?;
    writeln!(svg, r#"<path d="M0 0V{HEIGHT}H{WIDTH}" fill="none" stroke="gray"/>"#)?;
    let mut label = |x: i64, y: u32, anchor: &str, text: &dyn fmt::Display| {
        writeln!(svg, r#"<text x="{x}" y="{y}" text-anchor="{anchor}">{text}</text>"#)
    };
    for quarter in 0..=4 {
        label(-6, HEIGHT + 4 - HEIGHT * quarter / 4, "end", &(max_gb_s * quarter / 4))?;
        label(
            (WIDTH * quarter / 4).into(),
            HEIGHT + 16,
            "middle",
            &(MAX_RESIDENT_WORK_ITEMS * quarter / 4),
        )?;
    }
    label((WIDTH / 2).into(), HEIGHT + 33, "middle", &"work-items resident on a compute unit")
}

fn write_curve(svg: &mut String, outcomes: &[&Outcome], max_gb_s: u32, color: &str) -> fmt::Result {
    let y = |nanoseconds_per_byte: f64| {
        f64::from(HEIGHT) * (1.0 - 1.0 / nanoseconds_per_byte / f64::from(max_gb_s))
    };
    let (mut dots, mut line) = (String::new(), String::new());
    for Outcome { case, measured, predicted, .. } in outcomes {
        let x =
            case.row.get_integer("block_threads") * case.row.get_integer("blocks_per_cu") * WIDTH
                / MAX_RESIDENT_WORK_ITEMS;
        write!(dots, "M{x} {:.0}h0", y(*measured))?;
        write!(line, "{x},{:.0} ", y(*predicted))?;
    }
    writeln!(
        svg,
        r#"<path d="{dots}" stroke="{color}" stroke-width="4" stroke-linecap="round"/>"#
    )?;
    writeln!(svg, r#"<polyline points="{line}" fill="none" stroke="{color}"/>"#)
}
