//! The options, the execution and the result of a launch in a context.

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU64};

use wavetank_isa::object::{CodeObject, Kernel};

use super::{Context, Function};
use crate::dispatch::{
    Dispatch, DispatchOptions, KernelArguments, LaunchConfig, LoadedKernel, Mode,
};
use crate::error::Error;
use crate::memory::HostPort;
use crate::output::OutputSink;
use crate::report::{Finding, LaunchRecord, LaunchTotals, Report, build_findings};
use crate::scheduler::CodeCache;
use crate::scheduler::timing::TimingCache;
use crate::services::{self, HostcallServer};
use crate::timeline::Timeline;

/// How to run one launch in a [`Context`].
#[derive(Clone, Copy, Debug, Default)]
pub struct LaunchOptions<'a> {
    pub mode: Mode,
    /// Enables every correctness check.
    pub check: bool,
    /// Fills in [`Report::profile`] and [`Timing::profile`](crate::report::Timing::profile).
    pub profile: bool,
    /// The launch ends with a `hang` finding before it exceeds this many wave instructions.
    pub max_instruction_count: Option<u64>,
    /// Receives the intervals of each simulated wave.
    pub timeline: Option<Timeline<'a>>,
    /// Counts the finished workgroups, for another thread to read.
    pub progress: Option<&'a AtomicU64>,
    /// Once it is set, the launch ends with [`Error::Cancelled`]. Memory keeps the writes so far.
    pub cancel: Option<&'a AtomicBool>,
    /// Receives the text of `printf` and `assert`, which is otherwise discarded.
    pub output: Option<OutputSink<'a>>,
}

/// The outcome of [`Context::launch_kernel`].
pub struct LaunchResult {
    pub(super) function: Function,
    pub(super) record: LaunchRecord,
}

impl LaunchResult {
    /// Empty if the kernel ran to its end and violated no check.
    pub fn findings(&self) -> &[Finding] {
        &self.record.findings
    }

    /// The modelled duration on the device; `None` in fast mode.
    pub fn cycles(&self) -> Option<u64> {
        self.record.get_cycles()
    }

    /// Adds the counters to those of the kernel's earlier launches, without analyzing the code.
    pub fn add_to_totals(&self, totals: &mut LaunchTotals) {
        totals.add_record(&self.record);
    }

    /// Merges the statistics and analyzes the code, which can take longer than a short launch.
    pub fn build_report(&self) -> Report {
        Report::new(self.function.module().object(), self.function.kernel(), &self.record)
    }
}

impl fmt::Debug for LaunchResult {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        (formatter.debug_struct("LaunchResult").field("kernel", &self.function.kernel().name))
            .field("cycles", &self.cycles())
            .field("findings", &self.findings())
            .finish_non_exhaustive()
    }
}

/// What a context keeps between the launches of one kernel.
pub(super) struct KernelState {
    pub loaded: LoadedKernel,
    /// For fast mode, by worker thread.
    pub code_caches: Vec<CodeCache>,
    pub timing_cache: TimingCache,
    /// The hash of the previous fast launch's grid and arguments, if it was short. A repeat of it runs
    /// on the calling thread alone.
    pub short_launch_hash: Option<u64>,
}

pub(super) struct LaunchRequest<'a> {
    pub object: &'a CodeObject<'a>,
    pub kernel: &'a Kernel,
    pub config: &'a LaunchConfig,
    pub arguments: KernelArguments<'a>,
    /// In estimate mode, simulates the same sample as the previous launch did.
    pub repeats_estimate: bool,
}

impl LaunchRequest<'_> {
    /// Validates the launch, and maps its segments.
    pub fn create_dispatch(
        &self,
        context: &mut Context,
        state: &mut KernelState,
        options: &LaunchOptions,
    ) -> Result<Dispatch, Error> {
        let LaunchOptions { mode, check: is_checked, max_instruction_count, .. } = *options;
        let is_single_launch = context.is_single_launch;
        let options = DispatchOptions { mode, is_checked, is_single_launch, max_instruction_count };
        let dispatch =
            Dispatch::new(self.kernel, &mut state.loaded, self.config, self.arguments, options)?;
        let (thread_count, address_space) =
            (context.thread_count.get(), &mut context.address_space);
        dispatch.map_segments(address_space)?;
        services::map_service_segments(self.kernel, &dispatch, thread_count, address_space)?;
        Ok(dispatch)
    }
}

impl Context {
    pub(super) fn execute_launch(
        &mut self,
        state: &mut KernelState,
        request: &LaunchRequest,
        options: &LaunchOptions,
    ) -> Result<LaunchRecord, Error> {
        let mut dispatch = request.create_dispatch(self, state, options)?;
        dispatch.recorder = self.recorder.take();
        let LaunchOptions { mode, profile, cancel, output, .. } = *options;
        let is_warm = self.timing_state.is_some();
        let server = HostcallServer::new(output);
        let host = HostPort { cancel, interrupt_handler: Some(&server) };
        let mut execution = match mode {
            Mode::Fast => self.execute_fast(&dispatch, state, host, options)?,
            Mode::Timed => self.execute_timed(&dispatch, state, host, options),
            Mode::Estimate => self.execute_estimate(
                &mut dispatch,
                state,
                host,
                options,
                request.repeats_estimate,
            )?,
        };
        if let Some(record) = &mut execution.fault {
            server.attach_assertions(record);
        }
        let (statistics, fault) = (&execution.statistics, execution.fault.as_deref());
        let find_allocation = &|address| self.address_space.find_nearest(address);
        let findings = build_findings(
            request.object,
            request.kernel,
            &dispatch,
            find_allocation,
            statistics,
            fault,
        );
        if fault.is_some() {
            services::discard_hostcall_buffer(&mut self.address_space);
        }
        services::flush_printf_buffer(request.object, &mut self.address_space, output)?;
        let findings = findings?;
        Ok(LaunchRecord { dispatch, execution, findings, mode, is_warm, has_profile: profile })
    }
}
