//! The table and the summary that the text and the HTML report of a sweep share.

use std::collections::BTreeSet;

use serde::Deserialize;
use wavetank_isa::object::demangle;

use super::report::{Analysis, Point, Recommendation, SweepKind, format_label};
use crate::{
    accuracy::describe_validation,
    input::Provenance,
    outputs::OutputComparison,
    render::{
        Summary,
        text::{
            Align::{self, *},
            escape_control_characters, format_list, format_thousands, pluralize,
        },
        units,
    },
};

pub const COLUMNS: [(&str, Align); 10] = [
    ("Point", Left),
    ("Waves", Right),
    ("VGPRs", Right),
    ("AGPRs", Right),
    ("Scratch", Right),
    ("Spill traffic", Right),
    ("Retries", Right),
    ("Cycles", Right),
    ("Time", Right),
    ("", Left),
];

impl Analysis {
    pub(super) fn format_heading(&self) -> String {
        let mut devices: Vec<_> =
            self.sweep.points.iter().map(|point| &point.metrics.device).collect();
        devices.dedup();
        let kernel =
            self.sweep.points.first().map_or(&self.sweep.input, |point| &point.metrics.kernel);
        let points = pluralize(self.sweep.points.len() as u64, "point");
        escape_control_characters(&format!(
            "{} on {}: {points}",
            demangle(kernel),
            format_list(devices)
        ))
        .into()
    }

    pub(super) fn format_rows(&self) -> Vec<Vec<String>> {
        self.sweep.points.iter().map(|point| self.format_row(point)).collect()
    }

    fn format_row(&self, point: &Point) -> Vec<String> {
        let (metrics, resources) = (&point.metrics, &point.metrics.resources);
        vec![
            point.format_label(),
            metrics.resources.waves_per_simd.to_string(),
            resources.vgpr_count.to_string(),
            resources.agpr_count.to_string(),
            resources.scratch_bytes_per_lane.to_string(),
            units::format_size(metrics.spill_bytes),
            format_thousands(metrics.retry_count),
            metrics.cycle_count.map_or("-".into(), format_thousands),
            metrics.time_us.map_or("-".into(), units::format_time),
            self.format_remark(point),
        ]
    }

    fn format_remark(&self, point: &Point) -> String {
        let violations = format!(
            "breaks {}",
            format_list(
                point.violations.iter().map(|violation| escape_control_characters(&violation.rule))
            )
        );
        let (index, iter_recommendations) = (point.index, || self.recommendations.iter());
        let remarks = [
            (!point.metrics.findings.is_empty(), "finding"),
            (point.outputs.differs(), "outputs differ"),
            (!point.violations.is_empty(), &violations),
            (
                iter_recommendations().any(|recommendation| recommendation.fastest == index),
                "fastest",
            ),
            (
                iter_recommendations()
                    .any(|recommendation| recommendation.within_margin.contains(&index)),
                "too close to call",
            ),
        ];
        remarks.into_iter().find(|&(applies, _)| applies).map_or("", |(_, remark)| remark).into()
    }

    /// Labelled paragraphs, with the recommendations first.
    pub(super) fn build_summary(&self) -> Summary {
        let mut paragraphs: Vec<_> = self
            .recommendations
            .iter()
            .flat_map(|recommendation| self.describe_recommendation(recommendation))
            .collect();
        if paragraphs.is_empty() {
            let is_timed = self.sweep.points.iter().any(|point| point.metrics.time_us.is_some());
            let cause = if is_timed { "no point is free of faults" } else { "no point was timed" };
            paragraphs.push(("Fastest", vec![format!("none, because {cause}")]));
        }
        let collect_lines = |lines: fn(&Point) -> Vec<String>| -> Vec<String> {
            let prefix_lines = |point: &Point| {
                let label = point.format_label();
                lines(point).into_iter().map(move |line| format!("{label}: {line}"))
            };
            self.sweep.points.iter().flat_map(prefix_lines).collect()
        };
        let findings = collect_lines(|point| point.metrics.findings.clone());
        let skipped = self.sweep.skipped.iter().map(|point| {
            let cause = point.reason.lines().find(|line| line.contains("error: "));
            let cause = cause.or(point.reason.lines().next()).unwrap_or_default();
            format!("{}: {cause}", format_label(&point.settings))
        });
        // With a point to recommend, the table's remarks cover the others.
        let violations =
            collect_lines(|point| point.violations.iter().map(ToString::to_string).collect());
        let violations = if self.recommendations.is_empty() { violations } else { Vec::new() };
        let toolchains: BTreeSet<_> = (self.sweep.points.iter())
            .filter_map(|point| Provenance::deserialize(&point.run["toolchain"]).ok())
            .collect();
        paragraphs.extend([
            ("Outputs", self.describe_outputs()),
            ("Findings", findings),
            ("Broken", violations),
            ("Not run", skipped.collect()),
            ("Note", self.list_notes()),
            ("Built by", toolchains.iter().map(ToString::to_string).collect()),
        ]);
        Summary(paragraphs)
    }

    fn describe_recommendation(
        &self,
        recommendation: &Recommendation,
    ) -> [(&'static str, Vec<String>); 4] {
        let fastest = self.get_point(recommendation.fastest);
        let time = |point: &Point| point.metrics.time_us.unwrap_or_default();
        let spills = match fastest.metrics.spill_bytes {
            0 => "no spill traffic".into(),
            bytes => format!("{} of spill traffic", units::format_size(bytes)),
        };
        let (waves, duration) =
            (fastest.metrics.resources.waves_per_simd, units::format_time(time(fastest)));
        let plural = if waves == 1.0 { "" } else { "s" };
        let mut result_lines = vec![format!(
            "{}: {duration}, {waves} wave{plural} per SIMD, {spills}",
            fastest.format_label()
        )];
        let mut source_changes = format_list(&recommendation.source_changes);
        let baseline = self.sweep.points.iter().find(|point| {
            point.source_changes.is_empty()
                && point.metrics.device == recommendation.device
                && !point.has_failed()
        });
        match baseline {
            _ if source_changes.is_empty() => source_changes = "the kernel as it is".into(),
            Some(point) if recommendation.within_margin.contains(&point.index) => {
                source_changes += ", or leave the kernel as it is";
            }
            Some(point) => {
                result_lines
                    .push(format!("{:.2} times as fast as written", time(point) / time(fastest)));
            }
            None => {}
        }
        let ties = format_list(
            recommendation.within_margin.iter().map(|&index| self.get_point(index).format_label()),
        );
        let ties = (!ties.is_empty())
            .then(|| format!("{ties}, within {}%", recommendation.margin_percent));
        let validation =
            describe_validation(&recommendation.device, fastest.metrics.validated_error_percent);
        [
            ("Fastest", result_lines),
            ("Use", vec![source_changes]),
            ("Too close", Vec::from_iter(ties)),
            ("Model", vec![validation]),
        ]
    }

    fn describe_outputs(&self) -> Vec<String> {
        let is_workload = self.sweep.points.iter().any(|point| point.run.get("workload").is_some());
        let reference = if is_workload { "the host's computation" } else { "the first point's" };
        let (mut match_count, mut lines) = (0u64, Vec::new());
        for point in &self.sweep.points {
            let line = match &point.outputs {
                OutputComparison::Same { .. } => {
                    match_count += 1;
                    continue;
                }
                OutputComparison::Differs(mismatch) => {
                    format!("{}: {mismatch}", point.format_label())
                }
                OutputComparison::Unchecked { .. } if !point.metrics.findings.is_empty() => {
                    continue;
                }
                OutputComparison::Unchecked { reason } => format!("not checked, because {reason}"),
            };
            if !lines.contains(&line) {
                lines.push(line);
            }
        }
        if match_count == self.sweep.points.len() as u64 {
            return vec![format!("the same as {reference} at every point")];
        }
        if match_count > 0 {
            lines.insert(
                0,
                format!("the same as {reference} at {}", pluralize(match_count, "point")),
            );
        }
        if !is_workload && self.sweep.points.iter().any(|point| point.outputs.differs()) {
            lines.push(
                "if that is meant, or atomics reorder sums, give --tolerance or --ignore-arg"
                    .into(),
            );
        }
        lines
    }

    fn list_notes(&self) -> Vec<String> {
        let find_max = |get_value: fn(&Point) -> Option<f64>| {
            self.sweep.points.iter().filter_map(get_value).reduce(f64::max)
        };
        let max_waves =
            find_max(|point| Some(point.metrics.resources.waves_per_simd)).unwrap_or_default();
        let achieved = find_max(|point| point.metrics.achieved_waves_per_simd);
        let small_grid_note = achieved.filter(|&achieved| achieved < max_waves / 2.0).map(|_| {
            "the grid does not fill the device, so a larger one may favour more waves".into()
        });
        let binary_note = (self.sweep.kind == SweepKind::ResidentWaves).then(|| {
            "built code keeps its registers, so only the resident waves were swept, with unused LDS\nto try register budgets, sweep the source (for Triton, the .llir)".into()
        });
        let over_budget = |point: &&Point| {
            let budget = point.settings.get("budget").and_then(|text| text.parse().ok());
            budget.is_some_and(|budget: u32| point.metrics.resources.vgpr_count > budget)
        };
        let ignored_budgets =
            format_list(self.sweep.points.iter().filter(over_budget).map(Point::format_label));
        let ignored_budgets = (!ignored_budgets.is_empty())
            .then(|| format!("the compiler did not keep to {ignored_budgets}"));
        let is_flat = self.sweep.kind == SweepKind::Budgets
            && self.sweep.points.iter().any(|point| !point.settings.contains_key("budget"))
            && self.sweep.points.iter().all(|point| {
                point.metrics.spill_bytes == 0
                    && point.metrics.resources.waves_per_simd == max_waves
            });
        let flat_note = is_flat.then(|| "these points all have the same occupancy and no spills, so registers are not what to tune".into());
        let is_scratch_limited = |point: &&Point| point.metrics.resources.is_scratch_limited;
        let scratch = format_list(
            self.sweep.points.iter().filter(is_scratch_limited).map(Point::format_label),
        );
        let scratch = (!scratch.is_empty())
            .then(|| format!("the runtime's scratch slots limit the waves of {scratch}"));
        let notes: [Option<String>; _] =
            [binary_note, flat_note, ignored_budgets, scratch, small_grid_note];
        notes.iter().flatten().flat_map(|note| note.lines()).map(Into::into).collect()
    }
}
