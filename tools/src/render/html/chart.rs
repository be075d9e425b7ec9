//! A line chart in inline SVG.

use maud::{Markup, html};

use crate::render::text::format_thousands;

const HEIGHT: f64 = 220.0;
const LEFT: f64 = 64.0;
const RIGHT: f64 = 20.0;
const TOP: f64 = 36.0;
const BOTTOM: f64 = 40.0;
/// A marked point's label is drawn above the plot, where the line cannot cross it.
const LABEL_Y: f64 = TOP - 10.0;

/// Both axes start from zero.
#[derive(Clone, Debug)]
pub struct Chart<'a> {
    pub x_label: &'a str,
    pub y_label: &'a str,
    /// In pixels: about 350 for three charts in a row, or 720 for one.
    pub width: f64,
    /// The vertices of the polyline, in order.
    pub line: Vec<(f64, f64)>,
    pub points: Vec<Point>,
}

/// A marker, which need not be on the line.
#[derive(Clone, Debug)]
pub struct Point {
    pub x: f64,
    pub y: f64,
    /// A tooltip, which is also drawn above the plot if `is_marked`.
    pub label: String,
    pub is_marked: bool,
}

impl Chart<'_> {
    pub fn render_svg(&self) -> Markup {
        let iter_coordinates =
            || self.line.iter().copied().chain(self.points.iter().map(|point| (point.x, point.y)));
        let (right, bottom) = (self.width - RIGHT, HEIGHT - BOTTOM);
        let x_axis = Axis::new(iter_coordinates().map(|(x, _)| x), LEFT, right);
        let y_axis = Axis::new(iter_coordinates().map(|(_, y)| y), bottom, TOP);
        let vertices: Vec<_> = self
            .line
            .iter()
            .map(|&(x, y)| format!("{},{}", x_axis.to_pixel(x), y_axis.to_pixel(y)))
            .collect();
        html! {
            svg.chart role="img" width=(self.width) viewBox={ "0 0 " (self.width) " " (HEIGHT) } {
                title { (self.y_label) " against " (self.x_label) }
                @for (y, label) in y_axis.iter_ticks() {
                    line.grid x1=(LEFT) x2=(right) y1=(y) y2=(y) {}
                    text.end x=(LEFT - 6.0) y=(y + 4.0) { (label) }
                }
                @for (x, label) in x_axis.iter_ticks() {
                    text.middle x=(x) y=(bottom + 16.0) { (label) }
                }
                text x="8" y="12" { (self.y_label) }
                text.middle x=((LEFT + right) / 2.0) y=(HEIGHT - 6.0) { (self.x_label) }
                polyline.curve points=(vertices.join(" ")) {}
                @for point in &self.points {
                    @let (x, y) = (x_axis.to_pixel(point.x), y_axis.to_pixel(point.y));
                    @let radius = if point.is_marked { 5 } else { 3 };
                    @if point.is_marked {
                        line.leader x1=(x) x2=(x) y1=(LABEL_Y + 4.0) y2=(y) {}
                        text.marked.end[x > (LEFT + right) / 2.0] x=(x) y=(LABEL_Y) { (point.label) }
                    }
                    circle.marked[point.is_marked] cx=(x) cy=(y) r=(radius) { title { (point.label) } }
                }
            }
        }
    }
}

/// A linear scale that maps zero to `start_pixel` and `max_value` to `end_pixel`.
pub struct Axis {
    max_value: f64,
    start_pixel: f64,
    end_pixel: f64,
}

impl Axis {
    pub fn new(values: impl IntoIterator<Item = f64>, start_pixel: f64, end_pixel: f64) -> Self {
        let max_value = values.into_iter().filter(|value| value.is_finite()).fold(0.0, f64::max);
        Self { max_value: if max_value > 0.0 { max_value } else { 1.0 }, start_pixel, end_pixel }
    }

    /// Rounds to a tenth of a pixel, which keeps the page small.
    pub fn to_pixel(&self, value: f64) -> f64 {
        (10.0 * (self.start_pixel + (self.end_pixel - self.start_pixel) * value / self.max_value))
            .round()
            / 10.0
    }

    /// Yields the pixel position and label of at most six ticks at round values.
    pub fn iter_ticks(&self) -> impl Iterator<Item = (f64, String)> {
        let exponent = (self.max_value / 5.0).log10().floor();
        let steps = [1.0, 2.0, 5.0, 10.0].map(|digit| digit * 10f64.powf(exponent));
        let step =
            steps.into_iter().find(|step| self.max_value / step < 6.0).unwrap_or(self.max_value);
        let decimals = (-step.log10().floor()).max(0.0) as usize;
        (0..=(self.max_value / step) as u32).map(move |tick| {
            let value = f64::from(tick) * step;
            let label = match decimals {
                0 => format_thousands(value.round() as u64),
                _ => format!("{value:.decimals$}"),
            };
            (self.to_pixel(value), label)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_are_at_round_values() {
        let get_labels = |max_value| {
            Axis::new([max_value], 0.0, 1.0)
                .iter_ticks()
                .map(|(_, label)| label)
                .collect::<Vec<_>>()
        };
        assert_eq!(get_labels(8.0), ["0", "2", "4", "6", "8"]);
        assert_eq!(get_labels(65536.0), ["0", "20,000", "40,000", "60,000"]);
        assert_eq!(get_labels(0.35), ["0.0", "0.1", "0.2", "0.3"]);
    }
}
