//! A launch that is ready to run.

use std::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::Serialize;
use wavetank_emu::{Launch, Options, Report};

use super::{
    LaunchSpec,
    prepare::PreparedLaunch,
    replay::Replay,
    signature::Signature,
    workload::{WorkloadChecker, WorkloadReport},
};
use crate::{
    Error, Result,
    input::{Input, KernelRef, Provenance},
    npy,
};

/// A kernel with its arguments built. An open input can have any number of jobs.
pub struct Job<'a> {
    pub input: &'a Input,
    pub kernel: KernelRef<'a>,
    /// After a run, its buffers hold the results.
    pub launch: Launch,
    /// For each index that [`Job::get_buffer`] accepts, the type and shape of the buffer.
    pub headers: Vec<Option<npy::Header>>,
    pub(crate) signature: Signature<'a>,
    replay: Option<Replay>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Outcome {
    #[serde(flatten)]
    pub report: Report,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workload: Option<WorkloadReport>,
    /// Absent for code that no compiler or linker signed, such as a built-in workload's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub toolchain: Option<Provenance>,
}

impl Outcome {
    /// Whether the run has a finding, or a workload's output differs from the host's computation.
    pub fn has_failed(&self) -> bool {
        !self.report.findings.is_empty()
            || self.workload.as_ref().is_some_and(|workload| workload.comparison.differs())
    }
}

impl<'a> Job<'a> {
    pub fn new(
        input: &'a Input,
        kernel: KernelRef<'a>,
        spec: impl Into<LaunchSpec>,
    ) -> Result<Self> {
        Self::with_thread_count(input, kernel, spec.into(), NonZeroUsize::MIN)
    }

    /// Fills large buffers on up to `thread_count` threads.
    pub fn with_thread_count(
        input: &'a Input,
        kernel: KernelRef<'a>,
        mut spec: LaunchSpec,
        thread_count: NonZeroUsize,
    ) -> Result<Self> {
        let signature = Signature::new(input, kernel);
        if let Some(workload) = &input.workload {
            spec = spec.apply_workload_defaults(workload)?;
        }
        let PreparedLaunch { mut launch, mut headers } = spec.prepare(
            kernel.kernel,
            input.get_triton_metadata(kernel),
            thread_count,
            &signature,
        )?;
        let mut replay = None;
        if let Some(capture) = &spec.capture {
            let replay =
                replay.insert(capture.restore_memory(kernel.object, &mut launch, thread_count)?);
            let (entries, parameters) = (&capture.table.buffers, signature.parameters());
            replay.bind_outputs(entries, kernel.kernel, parameters, &mut launch, &mut headers);
            replay.relocate_pointers(&mut launch);
        }
        Ok(Self { input, kernel, launch, headers, signature, replay })
    }

    /// The buffer of argument `index`. The buffers of a capture follow the arguments.
    pub fn get_buffer(&self, index: usize) -> Option<&[u8]> {
        let argument = self.launch.buffer(index).map(|buffer| &buffer[..]);
        argument.or_else(|| self.replay.as_ref()?.get_buffer(&self.launch, index))
    }

    /// Whether two runs should agree on buffer `index`, and no other index covers it.
    pub(crate) fn is_compared(&self, index: usize) -> bool {
        self.replay.as_ref().is_none_or(|replay| replay.is_compared(index))
    }

    /// Runs the kernel on the current contents of the buffers, and checks a workload's output.
    pub fn run(&mut self, options: &Options) -> Result<Outcome> {
        let Self { input, kernel: KernelRef { object, kernel }, ref mut launch, .. } = *self;
        let checker =
            input.workload.as_ref().map(|workload| WorkloadChecker::new(workload, launch));
        self.replay.iter().for_each(|replay| replay.relocate_pointers(launch));
        let report = wavetank_emu::run(object, kernel, launch, options).map_err(|error| {
            use wavetank_emu::Error::{InvalidAddress, Object, Threads, Unsupported};
            match error {
                Object(error) => input.make_object_error(error),
                InvalidAddress { .. } => Error::usage(format!("the capture is malformed: {error}")),
                Unsupported(_) | Threads(_) => error.into(),
                _ => self.signature.reject(error.to_string()),
            }
        })?;
        self.replay.iter().for_each(|replay| replay.restore_pointers(launch));
        let workload = checker.map(|checker| checker.build_report(kernel, launch, &report));
        Ok(Outcome { report, workload, toolchain: Provenance::from_code_object(object) })
    }

    /// A deep copy of the launch, from which a run can be repeated.
    pub fn copy_launch(&self) -> Result<Launch> {
        self.launch
            .try_clone()
            .map_err(|error| Error::usage(format!("cannot copy the buffers: {error}")))
    }
}
