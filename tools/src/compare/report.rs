//! The result of a comparison, and its text and HTML forms.

use std::io::{self, Write};

use maud::{Markup, html};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    metrics::ResourceMetrics,
    render::{
        Summary, html,
        text::{self, Align},
        units,
    },
};

/// A comparison of runs or of kernels.
pub struct ComparisonReport {
    /// Whether the outputs differ, or the candidate has a finding or a violation.
    pub has_failed: bool,
    pub json: serde_json::Value,
    pub(super) title: String,
    pub(super) summary: Summary,
    pub(super) columns: &'static [(&'static str, Align)],
    pub(super) rows: Vec<Vec<String>>,
    /// The part of the page between the summary and the table.
    pub(super) chart: Markup,
}

impl ComparisonReport {
    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{}\n", text::escape_control_characters(&self.title))?;
        if !self.rows.is_empty() {
            text::write_table(out, self.columns, &self.rows)?;
            writeln!(out)?;
        }
        self.summary.write_text(out)
    }

    pub fn write_html(&self, out: &mut dyn Write) -> io::Result<()> {
        let table = html::render_section("Figures", html::render_table(self.columns, &self.rows));
        let body = html! {
            (self.summary.render_html(self.has_failed)) (self.chart)
            @if !self.rows.is_empty() { (table) }
        };
        html::write_page(out, &self.title, body)
    }
}

/// One metric of both inputs; `None` where an input does not have it.
#[derive(Clone, Copy, Serialize, JsonSchema)]
pub(crate) struct MetricChange {
    #[serde(rename = "figure")]
    pub metric: &'static str,
    #[serde(skip)]
    pub label: &'static str,
    #[serde(rename = "a")]
    pub baseline: Option<f64>,
    #[serde(rename = "b")]
    pub candidate: Option<f64>,
}

impl MetricChange {
    /// The occupancy comes first, the spills to memory second, and those to AGPRs third.
    pub fn from_resources(baseline: &ResourceMetrics, candidate: &ResourceMetrics) -> [Self; 9] {
        let change = |metric, label, get_value: fn(&ResourceMetrics) -> Option<f64>| Self {
            metric,
            label,
            baseline: get_value(baseline),
            candidate: get_value(candidate),
        };
        [
            change("waves_per_simd", "Waves per SIMD", |used| Some(used.waves_per_simd)),
            change("vgpr_spills", "VGPR spills", |used| used.vgpr_spill_count.map(f64::from)),
            change("vgpr_spills_to_agprs", "Spills to AGPRs", |used| {
                used.agpr_spill_count.map(f64::from)
            }),
            change("sgpr_spills", "SGPR spills", |used| used.sgpr_spill_count.map(f64::from)),
            change("vgprs", "VGPRs", |used| Some(used.vgpr_count.into())),
            change("agprs", "AGPRs", |used| Some(used.agpr_count.into())),
            change("sgprs", "SGPRs", |used| Some(used.sgpr_count.into())),
            change("lds_bytes", "LDS bytes", |used| Some(used.lds_bytes.into())),
            change("scratch_bytes_per_lane", "Scratch bytes a lane", |used| {
                Some(used.scratch_bytes_per_lane.into())
            }),
        ]
    }

    /// The baseline's value and the candidate's, if both exist.
    pub fn get_values(&self) -> Option<(f64, f64)> {
        self.baseline.zip(self.candidate)
    }

    pub fn compute_delta(&self) -> f64 {
        self.get_values().map_or(0.0, |(baseline, candidate)| candidate - baseline)
    }

    pub fn format_values(&self) -> [String; 2] {
        [self.baseline, self.candidate].map(|value| value.map_or("-".into(), units::format_number))
    }

    /// "+24 (+37.5%)", or nothing.
    pub fn format_delta(&self) -> String {
        let delta = self.compute_delta();
        if delta.abs() < 0.005 {
            return String::new();
        }
        let percentage = (self.baseline.filter(|&baseline| baseline > 0.0))
            .map_or_default(|baseline| format!(" ({:+.1}%)", 100.0 * delta / baseline));
        let sign = if delta > 0.0 { '+' } else { '-' };
        format!("{sign}{}{percentage}", units::format_number(delta.abs()))
    }
}
