//! Compares a baseline (A) with a candidate (B): two builds, saved reports or libraries.

mod input;
mod kernels;
mod programs;
mod report;
mod runs;
mod time;

use std::path::PathBuf;

use self::input::ComparisonInput;
pub use self::{input::CandidateOverrides, report::ComparisonReport};
pub(crate) use self::{
    kernels::KernelComparison, programs::ProgramComparison, runs::RunComparison,
};
use crate::{Error, Result, launch::RunSpec, validation::OutputCheck};

/// What to compare.
#[derive(Clone, Default)]
pub struct ComparisonSpec {
    /// Its input can also be a launch file, or a JSON report of a run, a program or an inspection.
    pub baseline: RunSpec,
    /// Replaces the baseline's input. If only one of the two is a launch file, both use its launch.
    pub candidate_path: PathBuf,
    pub overrides: CandidateOverrides,
    pub output_check: OutputCheck,
}

/// Runs both inputs if either has a launch. Otherwise it compares their kernels: by their totals in
/// two reports of programs, or else by their resources.
/// `on_inputs_resolved` receives every file that was read, before any run.
pub fn run_comparison(
    spec: ComparisonSpec,
    on_inputs_resolved: impl FnOnce(&[PathBuf]) -> Result,
) -> Result<ComparisonReport> {
    let inputs = ComparisonInput::load_pair(&spec)?;
    let report_inputs = || on_inputs_resolved(&spec.baseline.input.files.list_paths());
    if inputs.iter().any(ComparisonInput::has_launch) {
        return runs::compare_runs(&inputs, &spec.output_check, report_inputs);
    }
    if !spec.baseline.launch.arguments.is_empty() {
        return Err(Error::usage(
            "--arg needs a launch: give the number of workgroups with --grid",
        ));
    }
    let report = match inputs.each_ref().map(ComparisonInput::get_program_report) {
        [Some(baseline), Some(candidate)] => programs::compare_programs(
            [baseline, candidate],
            spec.baseline.input.kernel.as_deref(),
        )?,
        _ => kernels::compare_kernels(&inputs)?,
    };
    report_inputs().map(|()| report)
}
