//! Runs a dispatch in each mode.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use super::launch::KernelState;
use super::{Context, LaunchOptions};
use crate::dispatch::Dispatch;
use crate::error::Error;
use crate::memory::{HostPort, MemoryView};
use crate::scheduler::timing::{EstimateRequest, TimingOptions, TimingState};
use crate::scheduler::{CodeCache, Execution, functional};

/// A launch of up to this many wave instructions takes about as long as waking a worker thread.
const MAX_SHORT_INSTRUCTION_COUNT: u64 = 8192;

impl KernelState {
    fn reserve_code_caches(&mut self, worker_count: usize) {
        self.code_caches.resize_with(self.code_caches.len().max(worker_count), CodeCache::default);
    }
}

impl Context {
    pub(super) fn execute_fast(
        &mut self,
        dispatch: &Dispatch,
        state: &mut KernelState,
        host: HostPort,
        options: &LaunchOptions,
    ) -> Result<Execution, Error> {
        let launch_hash = FixedState::default().hash_one((dispatch.global_size, &dispatch.kernarg));
        let worker_count = match state.short_launch_hash == Some(launch_hash) {
            true => 1,
            false => functional::get_thread_count(dispatch, self.thread_count.get()),
        };
        state.reserve_code_caches(worker_count);
        let memory = MemoryView::new(&mut self.address_space, worker_count > 1).with_host(host);
        let code_caches = &mut state.code_caches[..worker_count];
        let execution = functional::run_launch(dispatch, &memory, code_caches, options.progress)
            .map_err(Error::Threads)?;
        let is_short = execution.count_instructions() <= MAX_SHORT_INSTRUCTION_COUNT;
        state.short_launch_hash = is_short.then_some(launch_hash);
        Ok(execution)
    }

    pub(super) fn execute_timed(
        &mut self,
        dispatch: &Dispatch,
        state: &mut KernelState,
        host: HostPort,
        options: &LaunchOptions,
    ) -> Execution {
        let options = self.create_timing_options(options);
        let memory = MemoryView::new(&mut self.address_space, false).with_host(host);
        (self.timing_state.get_or_insert_with(|| TimingState::new(&self.device))).simulate_launch(
            dispatch,
            &memory,
            &mut state.timing_cache,
            &options,
        )
    }

    /// Later launches need this one's results, unless it is a single launch. So the estimate leaves
    /// memory unchanged, and fast mode then runs the whole grid.
    pub(super) fn execute_estimate(
        &mut self,
        dispatch: &mut Dispatch,
        state: &mut KernelState,
        host: HostPort,
        options: &LaunchOptions,
        is_repeat: bool,
    ) -> Result<Execution, Error> {
        // A recorder must see each workgroup execute exactly once.
        if dispatch.recorder.is_some() {
            return Ok(self.execute_timed(dispatch, state, host, options));
        }
        let needs_results = !self.is_single_launch;
        let timing_options = TimingOptions {
            progress: options.progress.filter(|_| !needs_results),
            ..self.create_timing_options(options)
        };
        state.reserve_code_caches(1);
        let request = EstimateRequest {
            probe_cache: &mut state.code_caches[0],
            buffer_bytes: self.address_space.buffer_bytes(),
            is_repeat,
            preserves_memory: needs_results,
        };
        let memory = MemoryView::new(&mut self.address_space, false).with_host(host);
        let estimate = (self.timing_state.get_or_insert_with(|| TimingState::new(&self.device)))
            .estimate_launch(dispatch, &memory, &mut state.timing_cache, &timing_options, request);
        drop(memory);
        Ok(match estimate {
            None => self.execute_timed(dispatch, state, host, options),
            Some(estimate) if needs_results => {
                attach_estimate(self.execute_fast(dispatch, state, host, options)?, estimate)
            }
            Some(estimate) => estimate,
        })
    }

    fn create_timing_options<'a>(&self, options: &LaunchOptions<'a>) -> TimingOptions<'a> {
        let LaunchOptions { timeline, progress, profile, .. } = *options;
        TimingOptions { thread_count: self.thread_count, timeline, progress, profile }
    }
}

/// Gives `exact` the timing of `estimate`, whose error grows by that of its instruction count.
fn attach_estimate(exact: Execution, estimate: Execution) -> Execution {
    let [exact_count, estimated_count] =
        [&exact, &estimate].map(|execution| execution.count_instructions() as f64);
    let mut timing = estimate.timing;
    if let Some(timing) = &mut timing
        && exact_count != estimated_count
    {
        let count_error = (exact_count / estimated_count - 1.0).abs();
        *timing.error_cycles.get_or_insert(0.0) += count_error * timing.statistics.cycles as f64;
    }
    Execution { timing, ..exact }
}
