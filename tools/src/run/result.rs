//! The result of a run, which owns everything that its reports show.

use std::{
    io::{self, Write},
    num::NonZeroUsize,
};

use wavetank_isa::object::Kernel;

use crate::{
    input::KernelRef,
    launch::{Outcome, write_workload_summary},
    profile::Profile,
    render::text,
    run_report::{
        AdviceScope, HtmlReport, JsonReport, SourceFiles, list_advice, suggest_warm_run,
        write_summary,
    },
    timeline::Raster,
    validation::{RunReport, Violation},
};

pub struct RunResult {
    pub kernel: Kernel,
    pub outcome: Outcome,
    pub violations: Vec<Violation>,
    pub profile: Option<Profile>,
    /// The changes to try, most promising first.
    pub advice: Vec<String>,
    /// A line for each budget that holds, with its margin.
    pub margins: Vec<String>,
    pub(super) source_files: SourceFiles,
    pub(super) has_unsaved_outputs: bool,
}

impl RunResult {
    /// For a profile, reads the source files now unless `source_files` has them.
    pub fn new(
        kernel_ref: KernelRef,
        mut outcome: Outcome,
        source_files: Option<SourceFiles>,
    ) -> Self {
        let profile = Profile::take_from_report(&mut outcome.report, kernel_ref);
        let load_sources = || profile.as_ref().map(|_| SourceFiles::load(kernel_ref.object));
        // Only the advice on retries has a source line, which is optional.
        let lines =
            (outcome.report.cas.failures > 0).then(|| kernel_ref.object.read_source_lines().ok());
        let lines = lines.flatten().unwrap_or_default();
        Self {
            advice: list_advice(kernel_ref, &lines, &outcome.report, AdviceScope::Launch),
            margins: Vec::new(),
            kernel: kernel_ref.kernel.clone(),
            outcome,
            violations: Vec::new(),
            source_files: source_files.or_else(load_sources).unwrap_or_default(),
            profile,
            has_unsaved_outputs: false,
        }
    }

    pub fn has_failed(&self) -> bool {
        self.outcome.has_failed() || !self.violations.is_empty()
    }

    pub fn to_json(&self) -> JsonReport<'_> {
        let run = RunReport::new(&self.outcome, &self.violations);
        JsonReport { run, profile: self.profile.as_ref() }
    }

    /// `row_count` limits each of the profile's tables.
    pub fn write_text(&self, out: &mut dyn Write, row_count: NonZeroUsize) -> io::Result<()> {
        self.write_summary(out)?;
        self.profile.iter().try_for_each(|profile| profile.write_text(out, row_count))
    }

    /// Without `raster`, the page has no timeline.
    pub fn write_page(&self, out: &mut dyn Write, raster: Option<&Raster>) -> io::Result<()> {
        let mut summary = Vec::new();
        self.write_summary(&mut summary)?;
        let page = HtmlReport {
            kernel: &self.kernel,
            report: &self.outcome.report,
            profile: self.profile.as_ref(),
            raster,
            source_files: &self.source_files,
            summary: &String::from_utf8_lossy(&summary),
            advice: &self.advice,
            margins: &self.margins,
            violations: &self.violations,
            has_failed: self.has_failed(),
        };
        page.write_page(out)
    }

    fn write_summary(&self, out: &mut dyn Write) -> io::Result<()> {
        let Outcome { report, workload, toolchain } = &self.outcome;
        write_summary(out, report)?;
        text::write_labelled(out, "Built by", toolchain)?;
        if let Some(workload) = workload {
            write_workload_summary(out, workload, report)?;
        }
        if self.has_unsaved_outputs {
            text::write_labelled(out, "Outputs", ["not saved, because of the findings"])?;
        }
        text::write_labelled(out, "Note", suggest_warm_run(report))?;
        text::write_labelled(out, "Budgets", &self.margins)?;
        let describe = |violation: &Violation| {
            text::escape_control_characters(&violation.to_string()).into_owned()
        };
        text::write_labelled(out, "Broken", self.violations.iter().map(describe))
    }
}
