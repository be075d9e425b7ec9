//! The functional front end, which produces the trace of each wave.
//!
//! Jobs run in submission order, on whichever thread is available. So the thread count affects when
//! a job runs, but never its result.

mod trace_generator;

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crossbeam_utils::CachePadded;

pub use self::trace_generator::{Job, PausedWaves, Task};
use self::trace_generator::{TraceGenerator, Traces};
use super::block_schedule::{BlockSchedule, ScheduleTable};
use super::sync::{POISONED, PaddedMutex, spin_until};
use crate::dispatch::Dispatch;
use crate::fault::FaultRecord;
use crate::memory::MemoryView;
use crate::scheduler::CodeCache;
use crate::statistics::Statistics;

/// The approximate number of instructions that a waiting thread executes between two polls.
const BATCH_INSTRUCTION_COUNT: u64 = 2048;

/// The index of a live workgroup's state, from before it starts until it completes.
#[derive(Clone, Copy, Debug, Default)]
pub struct WorkgroupHandle(pub u32);

/// A wave has faulted, and no further instruction executes.
pub struct Faulted;

/// Holds the traces of a workgroup's outstanding job, of which there is at most one.
#[derive(Default)]
#[repr(align(64))]
struct TraceChannel {
    is_full: AtomicBool,
    traces: Mutex<Traces>,
}

/// The code and the block schedules that timed launches of one kernel on one device share.
#[derive(Default)]
pub struct TimingCache {
    code: CodeCache,
    /// For unchecked and for checked launches, indexed by their block ids in `code`.
    schedules: [Vec<BlockSchedule>; 2],
}

pub struct Frontend<'a> {
    submitted_jobs: PaddedMutex<VecDeque<Job>>,
    /// Whether there are jobs that no thread is waiting for yet.
    has_stealable_jobs: CachePadded<AtomicBool>,
    /// The generator, and the jobs that it has moved out of `submitted_jobs`.
    generator: PaddedMutex<(TraceGenerator<'a>, VecDeque<Job>)>,
    /// Indexed by [`WorkgroupHandle`].
    channels: Box<[TraceChannel]>,
    /// Indexed by block id.
    schedules: PaddedMutex<Vec<BlockSchedule>>,
    is_checked: bool,
}

impl<'a> Frontend<'a> {
    /// Takes the contents of `cache`, which [`Self::into_results`] restores.
    pub fn new(
        dispatch: &'a Dispatch,
        memory: &MemoryView<'a>,
        cache: &mut TimingCache,
        handle_count: usize,
    ) -> Self {
        let schedules = std::mem::take(&mut cache.schedules[usize::from(dispatch.is_checked)]);
        let generator = TraceGenerator::new(dispatch, memory, &mut cache.code, schedules.len());
        Self {
            submitted_jobs: PaddedMutex::default(),
            has_stealable_jobs: CachePadded::default(),
            generator: PaddedMutex::new((generator, VecDeque::new())),
            channels: (0..handle_count).map(|_| TraceChannel::default()).collect(),
            schedules: PaddedMutex::new(schedules),
            is_checked: dispatch.is_checked,
        }
    }

    pub fn into_results(self, cache: &mut TimingCache) -> (Statistics, Option<Box<FaultRecord>>) {
        cache.schedules[usize::from(self.is_checked)] = self.schedules.into_inner();
        self.generator.into_inner().0.into_results(&mut cache.code)
    }

    /// Submits jobs that the caller is about to collect, and therefore runs itself.
    pub fn submit_jobs(&self, jobs: impl IntoIterator<Item = Job>) {
        self.submitted_jobs.lock().extend(jobs);
    }

    /// Submits jobs that a worker can run in the background.
    pub fn submit_stealable_jobs(&self, jobs: impl ExactSizeIterator<Item = Job>) {
        if jobs.len() > 0 {
            self.submit_jobs(jobs);
            self.has_stealable_jobs.store(true, Release);
        }
    }

    /// Waits for the job of `handle`, and calls `append_trace` with the wave index and words of
    /// each trace segment.
    #[inline]
    pub fn collect_traces(
        &self,
        handle: WorkgroupHandle,
        append_trace: impl FnMut(usize, &[u64]),
    ) -> Result<PausedWaves, Faulted> {
        let channel = &self.channels[handle.0 as usize];
        spin_until(|| channel.is_full.load(Acquire), || self.run_job_batch());
        let traces = channel.traces.lock().expect(POISONED);
        let paused_waves = traces.paused_waves.ok_or(Faulted)?;
        channel.is_full.store(false, Relaxed);
        traces.for_each_segment(append_trace);
        Ok(paused_waves)
    }

    pub fn copy_new_schedules(&self, schedules: &mut ScheduleTable) {
        self.schedules.lock()[schedules.blocks.len()..]
            .iter()
            .for_each(|schedule| schedules.push_block(schedule));
    }

    /// Runs stealable jobs while `should_continue` returns true. Returns whether it ran any.
    pub fn steal_jobs(&self, should_continue: impl Fn() -> bool) -> bool {
        self.has_stealable_jobs.load(Relaxed) && self.run_jobs_while(|_| should_continue())
    }

    /// Runs a batch of jobs, unless another thread holds the generator. Returns whether it ran any.
    pub fn run_job_batch(&self) -> bool {
        self.run_jobs_while(|instruction_count| instruction_count < BATCH_INSTRUCTION_COUNT)
    }

    fn run_jobs_while(&self, should_continue: impl Fn(u64) -> bool) -> bool {
        let Some(mut guard) = self.generator.try_lock() else { return false };
        let (generator, jobs) = &mut *guard;
        let (initial_count, mut has_run_job) = (generator.instruction_count(), false);
        while should_continue(generator.instruction_count() - initial_count) {
            if jobs.is_empty() {
                let mut submitted_jobs = self.submitted_jobs.lock();
                std::mem::swap(jobs, &mut submitted_jobs);
                if jobs.is_empty() && self.has_stealable_jobs.load(Relaxed) {
                    self.has_stealable_jobs.store(false, Relaxed);
                }
            }
            let Some(job) = jobs.pop_front() else { break };
            let channel = &self.channels[job.handle.0 as usize];
            generator.run_job(job, &mut channel.traces.lock().expect(POISONED));
            generator
                .build_new_schedules()
                .for_each(|schedule| self.schedules.lock().push(schedule));
            channel.is_full.store(true, Release);
            has_run_job = true;
        }
        has_run_job
    }
}
