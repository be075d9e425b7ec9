//! All of `wavetank run`: one launch, its validation, its output files and its report.
//!
//! ```
//! use wavetank_tools::run::RunRequest;
//!
//! # fn main() -> wavetank_tools::Result {
//! let mut request = RunRequest::default();
//! request.spec.input.path = "spill".into();
//! request.spec.launch.grid = Some(1.into());
//! assert!(!request.execute()?.has_failed());
//! # Ok(()) }
//! ```

mod result;
mod save;
mod views;

use std::sync::atomic::AtomicU64;

use wavetank_emu::{Mode, Options, OutputSink};

use self::views::Views;
pub use self::{result::RunResult, save::Save, views::ViewSpec};
use crate::{
    Result,
    launch::{Job, Outcome, RunSpec},
    launch_file::apply_launch_file,
    output_file::check_outputs,
    run_report::SourceFiles,
};

/// Runs the kernel, and counts its finished workgroups in the argument.
pub type KernelRunner<'a> = &'a mut dyn FnMut(Option<&AtomicU64>) -> Result<Outcome>;

/// A run with its outputs.
#[derive(Clone, Default)]
pub struct RunRequest {
    /// Its input can be a launch file.
    pub spec: RunSpec,
    /// Enables every correctness check, and makes fast mode the default.
    pub is_checked: bool,
    pub saves: Vec<Save>,
    pub views: ViewSpec,
    /// Receives the text of the kernel's `printf` and `assert`.
    pub output: Option<OutputSink<'static>>,
}

impl RunRequest {
    pub fn execute(self) -> Result<RunResult> {
        self.execute_with_progress(|_, run_kernel| run_kernel(None))
    }

    /// `track_progress` receives the number of workgroups, and must call the runner.
    pub fn execute_with_progress(
        self,
        track_progress: impl FnOnce(u64, KernelRunner) -> Result<Outcome>,
    ) -> Result<RunResult> {
        let Self { mut spec, is_checked, saves, views: view_spec, output } = self;
        let default_mode =
            if is_checked && !spec.simulation.is_warm { Mode::Fast } else { Mode::Timed };
        let expectations = apply_launch_file(&mut spec, default_mode)?;
        let options = Options { check: is_checked, ..spec.simulation.to_options()? };
        let thread_count = options.get_thread_count();
        // A build takes seconds, in which an array could be rewritten.
        if spec.input.take_snapshot()? {
            spec.launch.preload_arrays(thread_count)?;
        }
        let input = spec.open_input()?;
        let objects = input.objects()?;
        let kernel_ref = input.kernel(&objects)?;
        let mut job =
            Job::with_thread_count(&input, kernel_ref, spec.launch.clone(), thread_count)?;
        saves.iter().try_for_each(|save| save.validate(&job, &options))?;

        let views = Views::prepare(&view_spec, kernel_ref, &options)?;
        let has_page = view_spec.html_path.is_some();
        let source_files = has_page.then(|| SourceFiles::load(kernel_ref.object));
        spec.record_input_paths();
        spec.input.files.add_paths(source_files.iter().flat_map(SourceFiles::list_paths));
        let save_paths = saves.iter().map(|save| ("--save", save.path.as_path()));
        check_outputs(save_paths.chain(view_spec.iter_paths()), &spec.input.files.list_paths())?;

        let workgroup_count =
            job.launch.grid.into_iter().map(u64::from).fold(1, u64::saturating_mul);
        let (outcome, results) = expectations.run_with_margins(&mut job, &options, |job| {
            track_progress(workgroup_count, &mut |progress| {
                views.record_run(Options { progress, output, ..options.clone() }, |options| {
                    job.run(options)
                })
            })
        })?;
        let has_findings = !outcome.report.findings.is_empty();
        if !has_findings {
            save::save_buffers(&saves, &job)?;
        }
        let mut result = RunResult {
            violations: results.violations,
            margins: results.margins,
            has_unsaved_outputs: has_findings && !saves.is_empty(),
            ..RunResult::new(kernel_ref, outcome, source_files)
        };
        views.save_page(&result)?;
        result.profile.take_if(|_| !view_spec.has_profile);
        Ok(result)
    }
}
