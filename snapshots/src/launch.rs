//! Describes one launch, and runs it.

use std::{ffi::OsString, fmt::Display, num::NonZeroUsize, path::PathBuf, str::FromStr};

use wavetank_emu::{Mode, Options};
use wavetank_tools::{
    Error, Result,
    input::Assignment,
    launch::{Extent, Job, RunSpec},
    launch_file::apply_launch_file,
    run_report::describe_finding,
};

use crate::{Argument, Summary, argument::Contents};

/// The size of a grid or a block: a `u32`, or an array of two or three.
pub trait Size {
    fn to_sizes(&self) -> &[u32];
}

impl Size for u32 {
    fn to_sizes(&self) -> &[u32] {
        std::slice::from_ref(self)
    }
}

impl<const N: usize> Size for [u32; N] {
    fn to_sizes(&self) -> &[u32] {
        self
    }
}

/// One launch of one kernel. The methods have the meaning of the options of `wavetank run`.
#[must_use = "a launch does nothing until it is run"]
pub struct Launch<'a> {
    spec: RunSpec,
    /// For each argument.
    contents: Vec<Contents<'a>>,
    is_checked: bool,
    /// The first invalid setting, which the run reports.
    error: Option<Error>,
}

impl<'a> Launch<'a> {
    /// `input` is a source, a code object, a Triton kernel, a launch file or a workload's name.
    /// Under `cargo test`, a relative path starts from the package's directory.
    pub fn new(input: impl Into<PathBuf>) -> Self {
        let mut spec = RunSpec::default();
        spec.input.path = input.into();
        Self { spec, contents: Vec::new(), is_checked: false, error: None }
    }

    /// A mangled or demangled name, or a glob, for an input with several kernels.
    pub fn kernel(mut self, name: &str) -> Self {
        self.spec.input.kernel = Some(name.into());
        self
    }

    /// A GPU such as `mi210`, or the path of a device file.
    pub fn device(mut self, name: &str) -> Self {
        self.spec.simulation.device = self.parse_setting("device", name);
        self
    }

    /// A chip such as `gfx942`, in place of a device.
    pub fn target(mut self, name: &str) -> Self {
        self.spec.input.target = self.parse_setting("target", name);
        self
    }

    /// In workgroups.
    pub fn grid(mut self, size: impl Size) -> Self {
        self.spec.launch.grid = self.parse_extent("grid", size);
        self
    }

    pub fn block(mut self, size: impl Size) -> Self {
        self.spec.launch.block = self.parse_extent("block", size);
        self
    }

    /// The dynamic LDS of each workgroup.
    pub fn lds(mut self, size_bytes: u32) -> Self {
        self.spec.launch.dynamic_lds_bytes = Some(size_bytes);
        self
    }

    /// Adds the next argument. See [`Argument`] for the types.
    pub fn argument(mut self, argument: impl Into<Argument<'a>>) -> Self {
        let Argument { spec, contents } = argument.into();
        let spec = self.record_error(spec);
        self.spec.launch.arguments.extend(spec);
        self.contents.push(contents);
        self
    }

    /// Adds a flag for the clang that builds a source, such as `-DTILE=16`.
    pub fn clang_flag(mut self, flag: impl Into<OsString>) -> Self {
        self.spec.input.clang_flags.push(flag.into());
        self
    }

    /// Sets a parameter of a built-in workload.
    pub fn set(mut self, key: &str, value: impl Display) -> Self {
        self.spec.input.set_parameter(Assignment { key: key.into(), value: value.to_string() });
        self
    }

    /// Runs without the timing model. Workgroups then run one after another on one thread, so they
    /// cause each other no retries.
    pub fn fast(mut self) -> Self {
        self.spec.simulation.mode = Some(Mode::Fast);
        self.spec.simulation.thread_count = Some(NonZeroUsize::MIN);
        self
    }

    /// Enables the checks of `wavetank check`.
    pub fn check(self) -> Self {
        Self { is_checked: true, ..self }
    }

    /// [`Self::try_run`] for a test.
    ///
    /// # Panics
    /// With the message of any error.
    #[track_caller]
    pub fn run(self) -> Summary {
        match self.try_run() {
            Ok(summary) => summary,
            Err(error) => panic!("{error}"),
        }
    }

    /// Runs the kernel, and copies its results to the mutable slices. A finding, a violated budget
    /// and an unexpected output are errors, and leave the slices as they were.
    pub fn try_run(self) -> Result<Summary> {
        let Self { mut spec, mut contents, is_checked, error } = self;
        error.map_or(Ok(()), Err)?;
        let expectations = apply_launch_file(&mut spec, Mode::Timed)?;
        let options = Options { check: is_checked, ..spec.simulation.to_options()? };
        let input = spec.open_input()?;
        let objects = input.objects()?;
        let mut job = Job::new(&input, input.kernel(&objects)?, spec.launch)?;
        for (argument, contents) in job.launch.arguments.iter_mut().zip(&contents) {
            match (argument, contents) {
                (wavetank_emu::Argument::Buffer(buffer), Contents::Input(bytes)) => {
                    buffer.copy_from_slice(bytes)
                }
                (wavetank_emu::Argument::Buffer(buffer), Contents::InputAndOutput(bytes)) => {
                    buffer.copy_from_slice(bytes)
                }
                _ => {}
            }
        }

        let (outcome, violations) =
            expectations.run_and_validate(&mut job, &options, |job| job.run(&options))?;
        if outcome.has_failed() || !violations.is_empty() {
            let mut causes: Vec<_> =
                outcome.report.findings.iter().flat_map(describe_finding).collect();
            causes.extend(violations.iter().map(ToString::to_string));
            let has_output_mismatch =
                outcome.workload.is_some_and(|workload| workload.comparison.differs());
            causes.extend(has_output_mismatch.then(|| "its output differs from the host's".into()));
            return Err(Error::usage(format!("{} failed:\n{}", input.name, causes.join("\n"))));
        }
        for (index, contents) in contents.iter_mut().enumerate() {
            if let (Contents::InputAndOutput(bytes), Some(buffer)) =
                (contents, job.get_buffer(index))
            {
                bytes.copy_from_slice(buffer);
            }
        }
        Ok(Summary::new(outcome.report))
    }

    fn parse_extent(&mut self, name: &str, size: impl Size) -> Option<Extent> {
        let sizes: Vec<_> = size.to_sizes().iter().map(u32::to_string).collect();
        self.parse_setting(name, &sizes.join(","))
    }

    fn parse_setting<T: FromStr<Err: Display>>(&mut self, name: &str, text: &str) -> Option<T> {
        let value = text.parse().map_err(|cause| Error::usage(format!("{name} {text:?}: {cause}")));
        self.record_error(value)
    }

    fn record_error<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| _ = self.error.get_or_insert(error)).ok()
    }
}
