//! The summary of a program's report, as text.

use std::{
    collections::BTreeSet,
    io::{self, Write},
    path::Path,
};

use wavetank_emu::Mode;
use wavetank_isa::occupancy::Occupancy;

use super::{KernelReport, Message, ProgramFinding, ProgramReport, UnfinishedLaunch};
use crate::{
    input::{get_short_kernel_name, strip_namespaces},
    metrics::Metrics,
    occupancy::explain::get_limiter_name,
    render::{
        Summary,
        text::{
            Align::{self, *},
            escape_control_characters, format_thousands, pluralize, write_table,
        },
        units::{format_number, format_size, format_time},
        wrap::{compute_last_column_width, elide_middle, write_wrapped},
    },
    run_report::{describe_finding, describe_time_caveats},
};

/// Further kernels, findings and errors appear only in the JSON and HTML reports.
const MAX_LISTED_KERNEL_COUNT: usize = 25;
const MAX_LISTED_FINDING_COUNT: usize = 10;
const MAX_LISTED_ERROR_COUNT: usize = 10;
const MAX_LISTED_ADVICE_COUNT: usize = 5;
const MAX_ADVICE_NAME_WIDTH: usize = 40;
/// The leading columns, which fast mode omits.
const TIME_COLUMN_COUNT: usize = 2;

pub(super) const COLUMNS: [(&str, Align); 8] = [
    ("Time", Right),
    ("Share", Right),
    ("Launches", Right),
    ("Waves", Right),
    ("Limited by", Left),
    ("Spills", Right),
    ("CAS retries", Right),
    ("Kernel", Left),
];

pub(super) fn format_kernel_name(mangled: &str) -> String {
    escape_control_characters(&get_short_kernel_name(mangled)).into()
}

/// Shortens `name` to `width` characters: first its namespaces go, then its template arguments.
pub(super) fn abbreviate_kernel_name(name: &str, width: usize) -> String {
    let fits = |name: &&str| name.chars().count() <= width;
    let unqualified = strip_namespaces(name);
    if let Some(name) = [name, unqualified].into_iter().find(fits) {
        return name.into();
    }
    let (base, arguments) =
        unqualified.split_at(unqualified.find('<').unwrap_or(unqualified.len()));
    match width.checked_sub(base.chars().count()).filter(|&rest| rest >= "<...".len()) {
        Some(arguments_width) => format!("{base}{}", elide_middle(arguments, arguments_width)),
        None => elide_middle(base, width),
    }
}

impl ProgramReport {
    /// Writes the kernels, the advice, and last whatever makes the run fail.
    pub fn write_summary(&self, out: &mut dyn Write) -> io::Result<()> {
        write_wrapped(out, "", [format!("wavetank: {}", self.format_heading())])?;
        let kernels = &self.kernels[..self.kernels.len().min(MAX_LISTED_KERNEL_COUNT)];
        if !kernels.is_empty() {
            writeln!(out)?;
            self.write_kernel_table(out, kernels)?;
            let omitted = describe_omitted(self.kernels.len() - kernels.len(), "more kernel");
            write_wrapped(out, "", omitted)?;
            writeln!(out)?;
        }
        write_wrapped(out, "To try", self.list_advice())?;
        self.write_findings(out)?;
        let Summary(sections) = self.build_summary(MAX_LISTED_ERROR_COUNT);
        sections.iter().try_for_each(|(label, lines)| write_wrapped(out, label, lines))
    }

    fn write_kernel_table(&self, out: &mut dyn Write, kernels: &[KernelReport]) -> io::Result<()> {
        let first_column = if self.time_us.is_some() { 0 } else { TIME_COLUMN_COUNT };
        let columns = &COLUMNS[first_column..];
        let mut rows: Vec<_> =
            kernels.iter().map(|kernel| self.format_row(kernel).split_off(first_column)).collect();
        let width = compute_last_column_width(columns, &rows);
        for name in rows.iter_mut().filter_map(|row| row.last_mut()) {
            *name = abbreviate_kernel_name(name, width);
        }
        write_table(out, columns, &rows)
    }

    /// The first advice of the costliest kernels. Equal advice is listed once.
    pub(super) fn list_advice(&self) -> Vec<String> {
        let mut groups: Vec<(&String, &KernelReport, u64)> = Vec::new();
        for kernel in &self.kernels {
            let Some(advice) = kernel.advice.first() else { continue };
            if let Some((.., other_count)) = groups.iter_mut().find(|group| group.0 == advice) {
                *other_count += 1;
            } else if groups.len() < MAX_LISTED_ADVICE_COUNT {
                groups.push((advice, kernel, 0));
            }
        }
        let lines = groups.into_iter().map(|(advice, kernel, other_count)| {
            let name = format_kernel_name(&kernel.report.kernel);
            let name = abbreviate_kernel_name(&name, MAX_ADVICE_NAME_WIDTH);
            match other_count {
                0 => format!("{name}: {advice}"),
                _ => format!("{name} and {}: {advice}", pluralize(other_count, "other kernel")),
            }
        });
        lines.collect()
    }

    pub(super) fn format_heading(&self) -> String {
        let Some(first) = self.kernels.first() else {
            let outcome =
                if self.unfinished_launches.is_empty() { "was launched" } else { "finished" };
            return format!("no kernel {outcome}");
        };
        let launch_count: u64 = self.kernels.iter().map(|kernel| kernel.launch_count).sum();
        let is_estimate = self.kernels.iter().any(|kernel| kernel.report.mode == Mode::Estimate);
        let time = match self.time_us.map(format_time) {
            Some(time) if is_estimate => format!("{time} of modelled time, estimated from samples"),
            Some(time) => format!("{time} of modelled time"),
            None => "in fast mode".into(),
        };
        format!(
            "{} launch{} of {} on {} ({}), {time}",
            format_thousands(launch_count),
            if launch_count == 1 { "" } else { "es" },
            pluralize(self.kernels.len() as u64, "kernel"),
            self.device,
            first.report.target
        )
    }

    pub(super) fn format_row(&self, kernel: &KernelReport) -> Vec<String> {
        let (metrics, occupancy) =
            (Metrics::from_report(&kernel.report), &kernel.report.occupancy.limit);
        let share = metrics.time_us.zip(self.time_us).map(|(time, total)| 100.0 * time / total);
        vec![
            metrics.time_us.map_or("-".into(), format_time),
            share.map_or("-".into(), |share| format!("{share:.0}%")),
            format_thousands(kernel.launch_count),
            format!(
                "{}/{}",
                format_number(occupancy.waves_per_simd),
                occupancy.wave_slots_per_simd
            ),
            get_main_limiter_name(occupancy).into(),
            format_size(metrics.spill_bytes),
            format_thousands(metrics.retry_count),
            format_kernel_name(&metrics.kernel),
        ]
    }

    fn write_findings(&self, out: &mut dyn Write) -> io::Result<()> {
        // One defect can cause hundreds of non-fatal findings, which must not hide a fault.
        let (fatal, non_fatal): (Vec<_>, Vec<_>) =
            self.findings.iter().partition(|entry| entry.finding.is_fatal);
        let listed: Vec<_> = (non_fatal.iter().take(MAX_LISTED_FINDING_COUNT))
            .chain(fatal.iter().take(MAX_LISTED_FINDING_COUNT))
            .collect();
        for entry in &listed {
            writeln!(out)?;
            write_wrapped(out, "Finding", entry.describe())?;
        }
        write_wrapped(
            out,
            "",
            describe_omitted(self.findings.len() - listed.len(), "more finding"),
        )?;
        if listed.is_empty() { Ok(()) } else { writeln!(out) }
    }

    /// Everything except the kernels and the findings.
    pub(super) fn build_summary(&self, max_error_count: usize) -> Summary {
        let mut notes = self.notes.clone();
        let mut add_note = |note: String| {
            if !notes.contains(&note) {
                notes.push(note);
            }
        };
        for KernelReport { report, .. } in &self.kernels {
            if report.device != self.device {
                add_note(format!(
                    "a process with code for {} ran on {}",
                    report.target, report.device
                ));
            }
            describe_time_caveats(report).into_iter().for_each(&mut add_note);
        }
        let unfinished =
            self.unfinished_launches.iter().map(|UnfinishedLaunch { kernel, launch }| {
                let name = format_kernel_name(kernel);
                format!("launch {launch} of {name}, which the figures exclude")
            });
        let unsupported = (self.unsupported.iter())
            .map(|name| format!("wavetank does not implement {}", name.describe()));
        let errors = (self.errors.iter().take(max_error_count).map(Message::describe)).chain(
            describe_omitted(self.errors.len().saturating_sub(max_error_count), "more error"),
        );
        let toolchains: BTreeSet<_> =
            self.kernels.iter().flat_map(|kernel| &kernel.toolchain).collect();
        let violations = self.violations.as_deref();
        let are_budgets_kept = violations.is_some_and(<[_]>::is_empty) && !self.has_option_error;
        let verdict = are_budgets_kept.then(|| "all kept".into());
        Summary(vec![
            ("Built by", toolchains.into_iter().map(ToString::to_string).collect()),
            ("Note", notes),
            ("Captured", Vec::from_iter(self.describe_captures())),
            ("Unfinished", unfinished.collect()),
            ("Program", Vec::from_iter(self.describe_exit())),
            ("Error", errors.collect()),
            ("Unsupported", unsupported.collect()),
            ("Budgets", verdict.into_iter().chain(self.margins.iter().cloned()).collect()),
            ("Broken", violations.into_iter().flatten().map(ToString::to_string).collect()),
        ])
    }

    fn describe_captures(&self) -> Option<String> {
        let path = self.kernels.iter().find_map(|kernel| kernel.first_capture.as_ref())?;
        let capture_count: u64 = self.kernels.iter().map(|kernel| kernel.capture_count).sum();
        let working_directory = std::env::current_dir().unwrap_or_default();
        let relative_path =
            Path::new(path).strip_prefix(working_directory).ok().and_then(Path::to_str);
        let path = shlex::try_quote(relative_path.unwrap_or(path)).ok()?;
        Some(format!("{}; try: wavetank run {path}", pluralize(capture_count, "launch file")))
    }

    fn describe_exit(&self) -> Option<String> {
        match (self.outcome.signal, self.outcome.exit_code) {
            (Some(signal), _) => Some(format!("ended by signal {signal}")),
            (None, 0) => None,
            (None, exit_code) => Some(format!("exited with code {exit_code}")),
        }
    }
}

impl ProgramFinding {
    pub(super) fn describe(&self) -> Vec<String> {
        let repeats = match self.launch_count {
            ..2 => String::new(),
            launch_count => format!("; {} launches in all", format_thousands(launch_count)),
        };
        let name = format_kernel_name(&self.kernel);
        let mut lines = describe_finding(&self.finding);
        lines.insert(1, format!("in launch {} of {name}{repeats}", self.launch));
        lines
    }
}

impl Message {
    fn describe(&self) -> String {
        match self.count {
            ..2 => self.message.clone(),
            count => format!("{} ({} times)", self.message, format_thousands(count)),
        }
    }
}

fn describe_omitted(omitted_count: usize, noun: &str) -> Option<String> {
    (omitted_count > 0)
        .then(|| format!("--report and --html list {}", pluralize(omitted_count as u64, noun)))
}

fn get_main_limiter_name(occupancy: &Occupancy) -> &'static str {
    if occupancy.waves_per_simd == f64::from(occupancy.wave_slots_per_simd) {
        return "wave slots";
    }
    occupancy.limiters.first().copied().map_or("-", get_limiter_name)
}
