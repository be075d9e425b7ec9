//! The HTML report of a run.

mod hotspots;
mod listing;
mod occupancy;
mod scratch;
mod source_files;
mod timeline;

use std::io::{self, Write};

use maud::{Markup, html};
use wavetank_emu::Report;
use wavetank_isa::object::Kernel;

pub use self::source_files::SourceFiles;
use super::text::build_overview;
use crate::{
    profile::Profile,
    render::html::{render_banner, render_headline, render_section, write_page},
    timeline::Raster,
    validation::{EXPECTED_OUTPUT_RULE, Violation},
};

pub struct HtmlReport<'a> {
    pub kernel: &'a Kernel,
    pub report: &'a Report,
    /// `None` omits the sections on scratch and on the code.
    pub profile: Option<&'a Profile>,
    /// `None` omits the timeline.
    pub raster: Option<&'a Raster<'a>>,
    pub source_files: &'a SourceFiles,
    /// The text report, whose first line becomes the page's heading.
    pub summary: &'a str,
    /// The changes to try, most promising first.
    pub advice: &'a [String],
    /// A line for each budget that holds.
    pub margins: &'a [String],
    pub violations: &'a [Violation],
    pub has_failed: bool,
}

impl HtmlReport<'_> {
    pub fn write_page(&self, out: &mut dyn Write) -> io::Result<()> {
        let Self { kernel, report, profile, raster, source_files, summary, .. } = *self;
        let (heading, metrics) = summary.split_once("\n\n").unwrap_or((summary, ""));
        let body = html! {
            (self.render_verdict(metrics))
            @if let Some(profile) = profile { (hotspots::render_hotspots(profile, source_files)) }
            (render_section("Occupancy", occupancy::render_step_charts(kernel, report)))
            (render_section("Register file", occupancy::render_register_file(kernel, report)))
            @if let Some(raster) = raster {
                (render_section("Wave timeline", timeline::render_timeline(raster, report)))
            }
            @if let Some(profile) = profile {
                (render_section("Scratch", scratch::render_scratch_layout(report, profile)))
                (render_section("Code", listing::render_listing(profile, source_files)))
            }
        };
        write_page(out, heading, body)
    }

    fn render_verdict(&self, text_report: &str) -> Markup {
        let Self { report, advice, violations, .. } = *self;
        // A failure with neither a finding nor a violation is a workload's mismatch.
        let has_output_mismatch =
            violations.iter().any(|violation| violation.rule == EXPECTED_OUTPUT_RULE)
                || self.has_failed && violations.is_empty();
        let headline = match (report.findings.first(), advice.first()) {
            (Some(finding), _) => &format!("the kernel is at fault: {}", finding.message),
            _ if has_output_mismatch => "the kernel is at fault: its output is wrong",
            (None, Some(advice)) => advice.as_str(),
            (None, None) => "fast mode does not show what limits the kernel; try `--mode timed`",
        };
        let is_at_fault = has_output_mismatch || !report.findings.is_empty();
        let mut overview = build_overview(report);
        overview.0.insert(0, ("Broken", violations.iter().map(ToString::to_string).collect()));
        overview.0.extend([
            ("Budgets", self.margins.to_vec()),
            ("Also", advice.iter().skip(1).cloned().collect()),
        ]);
        let body = html! {
            (render_headline(headline))
            @if !is_at_fault { (overview.render_table()) }
            details open[is_at_fault] {
                summary { "The full report" @if !is_at_fault { ", with no finding" } }
                pre { (text_report) }
            }
        };
        render_banner(self.has_failed, body)
    }
}

/// A swatch in the colour of the CSS `class`, with its `label`.
fn render_legend_entry(class: &str, label: &str) -> Markup {
    html! { span.key { i class=(class) {} (label) } " " }
}
