//! Compares two runs of one launch, new or saved.

use maud::{Markup, html};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use wavetank_emu::Mode;
use wavetank_isa::object::{CodeObject, demangle};

use super::{
    input::{ComparisonInput, Content},
    report::{ComparisonReport, MetricChange},
    time::TimeComparison,
};
use crate::{
    Error, Result,
    input::Input,
    launch::Job,
    metrics::{Metrics, get_field},
    outputs::{ESTIMATE_SKIP_REASON, OutputComparison},
    render::{
        SCHEMA_VERSION, Summary, html,
        text::{self, Align::*},
        units,
    },
    saved_report::{make_format_error, to_json},
    validation::{EXPECTED_OUTPUT_RULE, Expectations, OutputCheck, RunReport, Violation},
};

/// The report of `compare` with a launch.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "compare_runs")]
pub(crate) struct RunComparison<'a> {
    schema: u32,
    #[serde(rename = "a")]
    #[schemars(with = "crate::run_report::JsonReport<'static>")]
    baseline: &'a Value,
    #[serde(rename = "b")]
    #[schemars(with = "crate::run_report::JsonReport<'static>")]
    candidate: &'a Value,
    changes: &'a [MetricChange],
    outputs: &'a OutputComparison,
    /// Absent unless both runs were timed and have no finding.
    #[serde(flatten)]
    time: Option<TimeComparison>,
}

struct Run<'a> {
    report: Value,
    metrics: Metrics,
    /// The buffers, or why they hold no results.
    results: std::result::Result<Job<'a>, &'static str>,
    /// The violations, and a workload's mismatch.
    failures: Vec<String>,
}

/// `None` for a saved report.
fn open_input(source: &ComparisonInput) -> Result<Option<Input>> {
    match &source.content {
        Content::Saved(..) => Ok(None),
        Content::Build(build) => build.spec.open_input().map(Some),
    }
}

impl<'a> Run<'a> {
    /// `budgets` apply to a saved report.
    fn load_or_run(
        source: &ComparisonInput,
        budgets: Option<&Expectations>,
        input: Option<&'a Input>,
        objects: &'a [CodeObject<'a>],
    ) -> Result<Self> {
        let (build, input) = match &source.content {
            Content::Build(build) => (build, input.expect("a build is opened")),
            Content::Saved(path, report) => {
                let reject = |error| make_format_error(path, "run --json", error);
                let metrics = Metrics::from_json(report).map_err(reject)?;
                let violations: Option<Vec<Violation>> =
                    get_field(report, "/breaches").map_err(reject)?;
                let mut violations = violations.unwrap_or_default();
                if let Some(budgets) = budgets {
                    // The report holds no buffers, so its output violations are kept.
                    violations.retain(|violation| violation.rule == EXPECTED_OUTPUT_RULE);
                    violations.extend(budgets.validate_budgets(&metrics));
                }
                let failures = violations.iter().map(ToString::to_string).collect();
                let results = Err("a saved report does not hold them");
                return Ok(Self { report: report.clone(), metrics, results, failures });
            }
        };
        let mut job = Job::new(input, input.kernel(objects)?, build.spec.launch.clone())?;
        let options = &build.spec.simulation.to_options()?;
        let (outcome, violations) =
            build.expectations.run_and_validate(&mut job, options, |job| job.run(options))?;
        let mut failures: Vec<_> = violations.iter().map(ToString::to_string).collect();
        if let Some(OutputComparison::Differs(mismatch)) =
            outcome.workload.as_ref().map(|workload| &workload.comparison)
        {
            failures.push(format!("against the host's computation, {mismatch}"));
        }
        let results = match outcome.report.mode {
            _ if !outcome.report.findings.is_empty() => Err("there is a finding"),
            Mode::Estimate => Err(ESTIMATE_SKIP_REASON),
            _ => Ok(job),
        };
        let report = to_json(&RunReport::new(&outcome, &violations));
        Ok(Self { report, metrics: Metrics::from_report(&outcome.report), results, failures })
    }

    fn list_failures(&self, label: &str) -> Vec<String> {
        let failures = self.metrics.findings.iter().chain(&self.failures);
        failures.map(|failure| format!("{label}: {failure}")).collect()
    }
}

/// Calls `before_runs` once both inputs are open.
pub(super) fn compare_runs(
    sources: &[ComparisonInput; 2],
    output_check: &OutputCheck,
    before_runs: impl FnOnce() -> Result,
) -> Result<ComparisonReport> {
    let inputs = [open_input(&sources[0])?, open_input(&sources[1])?];
    before_runs()?;
    let budgets = sources.iter().find_map(ComparisonInput::get_budgets);
    let parse_objects =
        |index: usize| inputs[index].as_ref().map_or(Ok(Vec::new()), Input::objects);
    let objects = [parse_objects(0)?, parse_objects(1)?];
    let run = |index: usize| {
        Run::load_or_run(&sources[index], budgets, inputs[index].as_ref(), &objects[index])
    };
    let (baseline, candidate) = (run(0)?, run(1)?);
    if let Content::Saved(path, _) = &sources[1].content
        && let Some(key) =
            budgets.and_then(|budgets| budgets.find_unmeasured_key(&candidate.metrics))
    {
        return Err(Error::usage(format!(
            "cannot judge {key} on {}, which is a report from --mode fast; save one from --mode timed",
            path.display()
        )));
    }
    let outputs = match (&baseline.results, &candidate.results) {
        (Ok(baseline), Ok(candidate)) => output_check.compare_jobs(baseline, candidate)?,
        (Err(reason), _) | (_, Err(reason)) => OutputComparison::unchecked(*reason),
    };

    let changes = list_changes(&baseline.metrics, &candidate.metrics);
    let time = compare_times(&baseline.metrics, &candidate.metrics);
    // The baseline's failures do not count, since the candidate may be their fix.
    let has_failed = outputs.differs() || !candidate.list_failures("B").is_empty();
    let output_summary = match &outputs {
        OutputComparison::Same { element_count } => {
            format!("the same in {}", text::pluralize(*element_count, "element"))
        }
        OutputComparison::Differs(mismatch) => format!("differ: in B, {mismatch}"),
        OutputComparison::Unchecked { reason } => format!("not compared, because {reason}"),
    };
    let row = |change: &MetricChange| {
        let [baseline, candidate] = change.format_values();
        vec![change.label.into(), baseline, candidate, change.format_delta()]
    };
    Ok(ComparisonReport {
        title: format!("{} on {}", demangle(&candidate.metrics.kernel), candidate.metrics.device),
        summary: Summary(vec![
            ("A", vec![sources[0].name.clone()]),
            ("B", vec![sources[1].name.clone()]),
            ("Time", time.as_ref().map_or_default(TimeComparison::describe)),
            ("Outputs", vec![output_summary]),
            ("Faults", [baseline.list_failures("A"), candidate.list_failures("B")].concat()),
            ("Note", list_setup_differences(&baseline.metrics, &candidate.metrics)),
        ]),
        has_failed,
        columns: &[("", Left), ("A", Right), ("B", Right), ("Change", Left)],
        rows: changes
            .iter()
            .filter(|change| change.baseline.or(change.candidate).is_some())
            .map(row)
            .collect(),
        chart: html::render_section("A against B", render_bars(&changes)),
        json: to_json(&RunComparison {
            schema: SCHEMA_VERSION,
            baseline: &baseline.report,
            candidate: &candidate.report,
            changes: &changes,
            outputs: &outputs,
            time,
        }),
    })
}

pub(super) fn list_changes(baseline: &Metrics, candidate: &Metrics) -> Vec<MetricChange> {
    let change = |metric, label, get_value: fn(&Metrics) -> Option<f64>| MetricChange {
        metric,
        label,
        baseline: get_value(baseline),
        candidate: get_value(candidate),
    };
    let mut changes =
        MetricChange::from_resources(&baseline.resources, &candidate.resources).to_vec();
    changes.extend([
        change("achieved_waves_per_simd", "Waves, on average", |metrics| {
            metrics.achieved_waves_per_simd
        }),
        change("spill_bytes", "Spill traffic, bytes", |metrics| Some(metrics.spill_bytes as f64)),
        change("retries", "CAS retries", |metrics| Some(metrics.retry_count as f64)),
        change("instructions", "Instructions", |metrics| Some(metrics.instruction_count as f64)),
        change("cycles", "Cycles", |metrics| metrics.cycle_count.map(|cycles| cycles as f64)),
        change("time_us", "Time, us", |metrics| metrics.time_us),
    ]);
    changes
}

fn compare_times(baseline: &Metrics, candidate: &Metrics) -> Option<TimeComparison> {
    let finished = baseline.findings.is_empty() && candidate.findings.is_empty();
    let times_us = baseline.time_us.zip(candidate.time_us).filter(|_| finished)?;
    Some(TimeComparison::new(times_us, [baseline, candidate]))
}

/// Lists the differences in kernel, device, mode and launch dimensions.
fn list_setup_differences(baseline: &Metrics, candidate: &Metrics) -> Vec<String> {
    let list_properties = |metrics: &Metrics| {
        let shape = format!("grid {:?}, block {:?}", metrics.grid, metrics.block);
        [
            demangle(&metrics.kernel).into_owned(),
            metrics.device.clone(),
            metrics.mode.clone(),
            shape,
        ]
    };
    let pairs = ["kernel", "device", "mode", "launch"]
        .into_iter()
        .zip(list_properties(baseline).into_iter().zip(list_properties(candidate)));
    pairs
        .filter(|(_, (baseline, candidate))| baseline != candidate)
        .map(|(property, (baseline, candidate))| {
            format!("the {property} differs: {baseline} in A, {candidate} in B")
        })
        .collect()
}

/// A pair of bars for each metric, scaled to the larger of the two.
fn render_bars(changes: &[MetricChange]) -> Markup {
    const ROW_HEIGHT: usize = 34;
    let drawn: Vec<_> = changes
        .iter()
        .filter_map(|change| {
            Some((
                change,
                change.get_values().filter(|&(baseline, candidate)| baseline + candidate > 0.0)?,
            ))
        })
        .collect();
    html! {
        svg role="img" width="720" viewBox={ "0 0 720 " (drawn.len() * ROW_HEIGHT) } {
            title { "Each figure of A and of B" }
            @for (row, &(change, (baseline, candidate))) in drawn.iter().enumerate() {
                text.end x="140" y=(row * ROW_HEIGHT + 18) { (change.label) }
                @for (half, name, value, colour) in [(0, "A", baseline, "faint"), (1, "B", candidate, "line")] {
                    @let (y, width) = (row * ROW_HEIGHT + half * 14 + 2, (440.0 * value / baseline.max(candidate)).round());
                    rect x="150" y=(y) width=(width) height="11" style={ "fill: var(--" (colour) ")" } {}
                    text x=(156.0 + width) y=(y + 10) { (name) " " (units::format_number(value)) }
                }
            }
        }
    }
}
