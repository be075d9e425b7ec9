//! Compares two modelled times in the light of the model's error.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    accuracy::{describe_validation, get_margin_percent, is_within_margin},
    metrics::Metrics,
    render::units::{format_number, format_time},
};

#[derive(Serialize, JsonSchema)]
pub(super) struct TimeComparison {
    /// The model's error on the less accurate of the devices.
    margin_percent: f64,
    /// Whether the longer time exceeds the shorter by at most `margin_percent`.
    #[serde(rename = "too_close_to_call")]
    is_within_margin: bool,
    #[serde(skip)]
    times_us: (f64, f64),
    #[serde(skip)]
    validation_lines: Vec<String>,
}

impl TimeComparison {
    /// `times_us` are the baseline's and the candidate's, which `runs` add up to.
    pub fn new<'a>(times_us: (f64, f64), runs: impl IntoIterator<Item = &'a Metrics>) -> Self {
        let (mut margin_percent, mut validation_lines) = (0f64, Vec::new());
        for run in runs.into_iter().filter(|run| run.time_us.is_some()) {
            margin_percent = margin_percent.max(get_margin_percent(run.validated_error_percent));
            let line = describe_validation(&run.device, run.validated_error_percent);
            if !validation_lines.contains(&line) {
                validation_lines.push(line);
            }
        }
        let is_within_margin = is_within_margin(times_us.0, times_us.1, margin_percent);
        Self { margin_percent, is_within_margin, times_us, validation_lines }
    }

    pub fn describe(&self) -> Vec<String> {
        let (before, after) = self.times_us;
        let times = format!("{} against {}", format_time(after), format_time(before));
        let mut lines = vec![match before / after {
            ratio if (ratio - 1.0).abs() < 0.005 => format!("B is as fast as A: {times}"),
            ratio if ratio > 1.0 => format!("B is {ratio:.2} times as fast as A: {times}"),
            ratio => format!("B takes {:.2} times as long as A: {times}", 1.0 / ratio),
        }];
        if self.is_within_margin && before != after {
            let margin = format_number(self.margin_percent);
            lines.push(format!("too close to call: the model cannot resolve less than {margin}%"));
        }
        lines.extend_from_slice(&self.validation_lines);
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn margin_is_that_of_the_less_accurate_device() {
        let is_too_close = |times_us, errors: [Option<f64>; 2]| {
            let runs = errors.map(|validated_error_percent| Metrics {
                validated_error_percent,
                time_us: Some(1.0),
                ..Metrics::default()
            });
            TimeComparison::new(times_us, &runs).describe()[1].starts_with("too close to call")
        };
        assert!(is_too_close((100.0, 109.0), [Some(10.0); 2]));
        assert!(is_too_close((109.0, 100.0), [Some(10.0); 2]));
        assert!(!is_too_close((111.0, 100.0), [Some(10.0); 2]));
        assert!(is_too_close((111.0, 100.0), [Some(12.0), Some(10.0)]));
        assert!(is_too_close((100.0, 129.0), [Some(10.0), None]));
        assert!(!is_too_close((100.0, 131.0), [None; 2]));
    }
}
