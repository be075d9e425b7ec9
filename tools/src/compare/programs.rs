//! Compares two reports of `exec` kernel by kernel.

use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use wavetank_isa::object::demangle;

use super::{
    kernels::{format_names, pair_by_key},
    report::{ComparisonReport, MetricChange},
    runs::list_changes,
    time::TimeComparison,
};
use crate::{
    Error, Result,
    input::{filter_by_kernel_name, get_short_kernel_name},
    metrics::{Metrics, get_field},
    render::{
        SCHEMA_VERSION, Summary,
        text::{
            Align::{self, *},
            escape_control_characters, format_thousands, pluralize,
        },
        units::{format_number, format_size, format_time},
    },
    saved_report::{make_format_error, to_json},
    validation::KernelViolation,
};

const COLUMNS: [(&str, Align); 8] = [
    ("Time in A", Right),
    ("Time in B", Right),
    ("Change", Right),
    ("Launches", Right),
    ("Waves", Right),
    ("Spills", Right),
    ("CAS retries", Right),
    ("Kernel", Left),
];

/// The report of `compare` on two reports of `exec`.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "compare_programs")]
pub(crate) struct ProgramComparison<'a> {
    schema: u32,
    /// The sum over the kernels of each program, except those that the other ran in fast mode.
    time_us: MetricChange,
    /// Absent unless both programs were timed and complete.
    #[serde(flatten)]
    time: Option<TimeComparison>,
    #[serde(rename = "matched")]
    matched_count: usize,
    /// The matched kernels in which any figure differs, largest increase in time first.
    changed: &'a [KernelPair<'a>],
    only_in_a: &'a [&'a str],
    only_in_b: &'a [&'a str],
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "ProgramKernelPair")]
struct KernelPair<'a> {
    kernel: &'a str,
    demangled: &'a str,
    changes: Vec<MetricChange>,
    #[serde(skip)]
    entries: [&'a KernelEntry; 2],
}

struct KernelEntry {
    demangled: String,
    launch_count: u64,
    metrics: Metrics,
}

struct SavedProgram {
    device: String,
    kernels: Vec<KernelEntry>,
    /// The findings and the violated budgets.
    failures: Vec<String>,
    /// The reasons why the report may not cover the whole program.
    caveats: Vec<String>,
    /// False if there is a finding or a caveat, after which the times are not comparable.
    is_complete: bool,
}

impl SavedProgram {
    fn from_json(report: &Value) -> serde_json::Result<Self> {
        let read_list = |pointer| get_field::<Option<Vec<Value>>>(report, pointer);
        let mut kernels = Vec::new();
        for entry in &get_field::<Vec<Value>>(report, "/kernels")? {
            let metrics = Metrics::from_json(entry)?;
            let (demangled, launch_count) =
                (demangle(&metrics.kernel).into(), get_field(entry, "/launch_count")?);
            kernels.push(KernelEntry { demangled, launch_count, metrics });
        }
        let mut failures = Vec::new();
        for finding in read_list("/findings")?.iter().flatten() {
            let read_text = |pointer| get_field::<String>(finding, pointer);
            let name = get_short_kernel_name(&read_text("/kernel")?);
            failures.push(format!("{name}: {}: {}", read_text("/kind")?, read_text("/message")?));
        }
        let has_findings = !failures.is_empty();
        let violations: Option<Vec<KernelViolation>> = get_field(report, "/breaches")?;
        failures.extend(violations.iter().flatten().map(ToString::to_string));
        let exit_code = get_field::<Option<u8>>(report, "/exit_code")?.filter(|&code| code != 0);
        let mut caveats = Vec::from_iter(exit_code.map(|code| format!("exited with code {code}")));
        if read_list("/unsupported")?.is_some_and(|names| !names.is_empty()) {
            caveats.push("used a function that wavetank does not implement".into());
        }
        let is_complete = !has_findings && caveats.is_empty();
        Ok(Self { device: get_field(report, "/device")?, kernels, failures, caveats, is_complete })
    }

    fn select_kernels(&self, pattern: Option<&str>) -> Vec<&KernelEntry> {
        let kernels: Vec<_> = self.kernels.iter().collect();
        filter_by_kernel_name(&kernels, pattern.unwrap_or("*"), |entry| &entry.metrics.kernel)
    }
}

/// `pattern` restricts the comparison to the kernels that match it.
pub(super) fn compare_programs(
    reports: [(&Path, &Value); 2],
    pattern: Option<&str>,
) -> Result<ComparisonReport> {
    let [baseline, candidate] = reports.map(|(path, report)| {
        SavedProgram::from_json(report)
            .map_err(|error| make_format_error(path, "exec --report", error))
    });
    let programs = [baseline?, candidate?];
    let kernels = programs.each_ref().map(|program| program.select_kernels(pattern));
    if let Some(pattern) = pattern.filter(|_| kernels.iter().all(Vec::is_empty)) {
        return Err(Error::usage(format!("no kernel in either report matches {pattern:?}")));
    }
    let (matches, unmatched) = pair_by_key(kernels, |entry| &entry.metrics.kernel);
    let [baseline_time, candidate_time] = [0, 1].map(|side| {
        // A kernel that only one report timed would look like a change in speed.
        let timed = matches.iter().filter(|pair| pair[1 - side].metrics.time_us.is_some());
        let entries = timed.map(|pair| pair[side]).chain(unmatched[side].iter().copied());
        entries.filter_map(|entry| entry.metrics.time_us).reduce(|a, b| a + b)
    });
    let [removed, added] = unmatched
        .map(|entries| entries.iter().map(|entry| entry.demangled.as_str()).collect::<Vec<_>>());

    let mut notes = Vec::new();
    let [baseline, candidate] = &programs;
    if baseline.device != candidate.device {
        notes.push(format!(
            "the device differs: {} in A, {} in B",
            baseline.device, candidate.device
        ));
    }
    let mode_count = matches.iter().filter(|[a, b]| a.metrics.mode != b.metrics.mode).count();
    if mode_count > 0 {
        notes.push(format!("the mode differs for {}", pluralize(mode_count as u64, "kernel")));
    }
    let mut failures = Vec::new();
    for (label, program) in ["A", "B"].into_iter().zip(&programs) {
        notes.extend(program.caveats.iter().map(|caveat| format!("{label} {caveat}")));
        failures.extend(program.failures.iter().map(|failure| format!("{label}: {failure}")));
    }

    let matched_count = matches.len();
    let mut pairs: Vec<_> = matches.into_iter().map(KernelPair::new).collect();
    pairs.retain(|pair| pair.changes.iter().any(|change| change.baseline != change.candidate));
    pairs.sort_by(|a, b| b.compute_time_delta().total_cmp(&a.compute_time_delta()));
    let changed = format!(
        "{} of {} in both",
        format_thousands(pairs.len() as u64),
        pluralize(matched_count as u64, "kernel")
    );
    let is_complete = programs.iter().all(|program| program.is_complete);
    let runs = programs.iter().flat_map(|program| &program.kernels).map(|entry| &entry.metrics);
    let time = baseline_time
        .zip(candidate_time)
        .filter(|_| is_complete)
        .map(|times_us| TimeComparison::new(times_us, runs));
    Ok(ComparisonReport {
        title: "Kernel by kernel, over all launches".into(),
        summary: Summary(vec![
            ("A", vec![reports[0].0.display().to_string()]),
            ("B", vec![reports[1].0.display().to_string()]),
            ("Time", time.as_ref().map_or_default(TimeComparison::describe)),
            ("Changed", vec![changed]),
            ("Only in A", format_names(&removed)),
            ("Only in B", format_names(&added)),
            ("Faults", failures),
            ("Note", notes),
        ]),
        // The baseline's failures do not count, since the candidate may be their fix.
        has_failed: !candidate.failures.is_empty(),
        columns: &COLUMNS,
        rows: pairs.iter().map(KernelPair::format_row).collect(),
        chart: maud::html! {},
        json: to_json(&ProgramComparison {
            schema: SCHEMA_VERSION,
            time_us: MetricChange {
                metric: "time_us",
                label: "Time, us",
                baseline: baseline_time,
                candidate: candidate_time,
            },
            time,
            matched_count,
            changed: &pairs,
            only_in_a: &removed,
            only_in_b: &added,
        }),
    })
}

impl<'a> KernelPair<'a> {
    fn new(entries @ [baseline, candidate]: [&'a KernelEntry; 2]) -> Self {
        let mut changes = list_changes(&baseline.metrics, &candidate.metrics);
        changes.push(MetricChange {
            metric: "launch_count",
            label: "Launches",
            baseline: Some(baseline.launch_count as f64),
            candidate: Some(candidate.launch_count as f64),
        });
        let (kernel, demangled) = (&candidate.metrics.kernel, &candidate.demangled);
        Self { kernel, demangled, changes, entries }
    }

    fn get_times(&self) -> Option<(f64, f64)> {
        self.entries[0].metrics.time_us.zip(self.entries[1].metrics.time_us)
    }

    fn compute_time_delta(&self) -> f64 {
        self.get_times().map_or(0.0, |(baseline, candidate)| candidate - baseline)
    }

    fn format_row(&self) -> Vec<String> {
        let format_cell = |format: fn(&KernelEntry) -> String| match self.entries.map(format) {
            [baseline, candidate] if baseline == candidate => candidate,
            [baseline, candidate] => format!("{baseline} -> {candidate}"),
        };
        let [baseline_time, candidate_time] =
            self.entries.map(|entry| entry.metrics.time_us.map_or("-".into(), format_time));
        let format_change = |(a, b): (f64, f64)| format!("{:+.1}%", 100.0 * (b - a) / a);
        vec![
            baseline_time,
            candidate_time,
            self.get_times().map_or("-".into(), format_change),
            format_cell(|entry| format_thousands(entry.launch_count)),
            format_cell(|entry| format_number(entry.metrics.resources.waves_per_simd)),
            format_cell(|entry| format_size(entry.metrics.spill_bytes)),
            format_cell(|entry| format_thousands(entry.metrics.retry_count)),
            escape_control_characters(&get_short_kernel_name(self.kernel)).into(),
        ]
    }
}
