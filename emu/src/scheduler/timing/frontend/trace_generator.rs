//! Executes waves ahead of simulated time, in the order in which the replay requests them.

use super::WorkgroupHandle;
use crate::block_cache::{BlockSplit, OrderingClass, Terminator};
use crate::dispatch::Dispatch;
use crate::fault::FaultRecord;
use crate::interpreter::ExitReason;
use crate::memory::MemoryView;
use crate::scheduler::hang_detector::{HANG_CHECK_INTERVAL, HangDetector};
use crate::scheduler::timing::Cycle;
use crate::scheduler::timing::block_schedule::BlockSchedule;
use crate::scheduler::{CodeCache, Executor};
use crate::state::{
    Arena, BarrierPhase, Wave, Workgroup, iter_active_lanes, join_dwords, split_dwords,
};
use crate::statistics::Statistics;
use crate::trace::{BankModel, MAX_TRACE_WORDS, RunAheadLimit, Trace, TraceBuffer};

/// The approximate number of instructions per wave that a job executes.
const RUN_AHEAD_INSTRUCTION_COUNT: u64 = 1024;

/// A request to execute more of a workgroup.
#[derive(Clone, Copy)]
pub struct Job {
    pub handle: WorkgroupHandle,
    /// A bit for each wave that is to run.
    pub wave_mask: u64,
    pub task: Task,
}

#[derive(Clone, Copy)]
pub enum Task {
    /// Starts the workgroup with this linear index in the grid.
    Start(u64),
    Continue,
    /// The replay has reached the wave's next instruction at this time, so it executes
    /// unconditionally.
    Synchronized(Cycle),
}

/// The output of one job.
#[derive(Default)]
pub struct Traces {
    /// Trace segments, each after a header word that holds its wave index and length.
    words: TraceBuffer,
    /// `None` after a fault.
    pub paused_waves: Option<PausedWaves>,
}

/// The state of a workgroup's waves after a job, with a bit for each wave.
#[derive(Clone, Copy, Default)]
pub struct PausedWaves {
    /// The waves that can execute further ahead.
    pub runnable_mask: u64,
    /// The waves whose next instruction is a compare-and-swap outside LDS.
    pub cas_mask: u64,
}

impl Traces {
    fn append_segment(&mut self, wave: usize, words: &[u64], arena: &mut Arena) {
        self.words.extend(&[join_dwords(wave as u32, words.len() as u32)], arena);
        self.words.extend(words, arena);
    }

    #[inline]
    pub fn for_each_segment(&self, mut visit: impl FnMut(usize, &[u64])) {
        let mut words = &self.words[..];
        while let Some(&header) = words.split_off_first() {
            let [wave, length] = split_dwords(header).map(|half| half as usize);
            visit(wave, words.split_off(..length).unwrap_or_default());
        }
    }
}

/// A workgroup that has started and not ended.
#[derive(Default)]
struct LiveWorkgroup {
    state: Workgroup,
    /// Whether its LDS still has its initial contents.
    is_lds_zeroed: bool,
    /// Whether the replay has reached it. A workgroup starts executing before it has a slot.
    is_resident: bool,
    waves: Vec<WaveState>,
}

enum WaveState {
    Unstarted,
    Paused(Box<Wave>, ExitReason),
    Ended,
}

impl LiveWorkgroup {
    /// Returns `None` if all waves have ended.
    fn get_barrier_phase(&self) -> Option<BarrierPhase> {
        let barrier_counts = self.waves.iter().filter_map(|state| match state {
            WaveState::Unstarted => Some(0),
            WaveState::Paused(wave, _) => Some(wave.barrier_count),
            WaveState::Ended => None,
        });
        BarrierPhase::from_counts(barrier_counts)
    }

    /// The waves that have not ended, once all have started.
    fn list_paused_waves(&self) -> Option<Vec<(&Wave, ExitReason)>> {
        let waves = self.waves.iter().filter_map(|state| match state {
            WaveState::Unstarted => Some(None),
            WaveState::Paused(wave, exit_reason) => Some(Some((&**wave, *exit_reason))),
            WaveState::Ended => None,
        });
        waves.collect()
    }
}

pub struct TraceGenerator<'a> {
    dispatch: &'a Dispatch,
    executor: Executor<'a>,
    trace: Trace,
    run_ahead_limit: RunAheadLimit,
    groups: Vec<LiveWorkgroup>,
    /// A LIFO free list, so that a reused entry is still in the host's cache.
    free_groups: Vec<LiveWorkgroup>,
    /// For each wave, the trace words and the instructions of the current job.
    job_totals: Vec<(usize, u64)>,
    scheduled_block_count: usize,
    stop: Option<Box<FaultRecord>>,
    hang_detector: HangDetector<'a>,
    started_count: u64,
    /// The instruction count at which the next hang check runs.
    next_hang_check: u64,
}

impl<'a> TraceGenerator<'a> {
    pub fn new(
        dispatch: &'a Dispatch,
        memory: &MemoryView<'a>,
        cache: &mut CodeCache,
        scheduled_block_count: usize,
    ) -> Self {
        Self {
            dispatch,
            executor: Executor::new(
                dispatch,
                memory.create_view(false),
                BlockSplit::AtMemoryOps,
                cache,
            ),
            trace: Trace::new(
                BankModel::new(dispatch.device.parameters(), dispatch.config.dialect),
                dispatch.config.simd_level,
            ),
            run_ahead_limit: RunAheadLimit::new(dispatch.may_poll),
            groups: Vec::new(),
            free_groups: Vec::new(),
            job_totals: vec![(0, 0); dispatch.occupancy.waves_per_workgroup as usize],
            scheduled_block_count,
            stop: None,
            hang_detector: HangDetector::new(memory),
            started_count: 0,
            next_hang_check: HANG_CHECK_INTERVAL,
        }
    }

    pub fn into_results(mut self, cache: &mut CodeCache) -> (Statistics, Option<Box<FaultRecord>>) {
        let statistics = self.executor.take_statistics();
        self.executor.save_cache(cache);
        (statistics, self.stop)
    }

    pub fn instruction_count(&self) -> u64 {
        self.executor.interpreter.instruction_count
    }

    /// Runs nothing after a fault, so that the counts do not depend on when a thread observes it.
    pub fn run_job(&mut self, job: Job, traces: &mut Traces) {
        traces.words.clear();
        traces.paused_waves = None;
        if self.stop.is_none() {
            traces.paused_waves =
                self.generate_traces(job, traces).map_err(|stop| self.stop = Some(stop)).ok();
        }
    }

    /// Builds the schedules of the blocks that are new since the last call.
    pub fn build_new_schedules(&mut self) -> impl Iterator<Item = BlockSchedule> {
        let (block_cache, device) =
            (&self.executor.interpreter.block_cache, self.dispatch.device.parameters());
        let scheduled_count =
            std::mem::replace(&mut self.scheduled_block_count, block_cache.blocks.len());
        let code = &block_cache.code;
        block_cache.blocks[scheduled_count..].iter().map(move |block| {
            let next_pc = matches!(block.terminator, Terminator::Next).then_some(block.end);
            let next = next_pc.and_then(|pc| code.decode_at(pc).ok());
            BlockSchedule::new(code.decode_block(block), next, device)
        })
    }

    fn generate_traces(
        &mut self,
        job: Job,
        traces: &mut Traces,
    ) -> Result<PausedWaves, Box<FaultRecord>> {
        if self.executor.interpreter.memory.host.is_cancelled() {
            return Err(FaultRecord::from_cancellation());
        }
        let handle = job.handle.0 as usize;
        let mut group = match job.task {
            Task::Start(index) => self.start_workgroup(index),
            _ => std::mem::take(&mut self.groups[handle]),
        };
        self.job_totals.fill((0, 0));
        let mut synchronized_time =
            if let Task::Synchronized(now) = job.task { Some(now) } else { None };
        group.is_resident |= synchronized_time.is_some();
        // Each iteration runs the waves to their next barrier.
        let mut pending_mask = job.wave_mask;
        while let Some(phase) = group.get_barrier_phase().filter(|_| pending_mask != 0) {
            let mut has_progressed = false;
            for wave_index in iter_active_lanes(pending_mask) {
                let can_run = match &group.waves[wave_index] {
                    WaveState::Paused(wave, ExitReason::Barrier) => {
                        synchronized_time.is_some() || phase.is_released(wave.barrier_count)
                    }
                    _ => true,
                };
                if can_run {
                    has_progressed = true;
                    if !self.run_wave(&mut group, wave_index, synchronized_time.take(), traces)? {
                        pending_mask &= !(1 << wave_index);
                    }
                }
            }
            if !has_progressed {
                break;
            }
        }
        let mut paused = PausedWaves::default();
        for (wave_index, state) in group.waves.iter().enumerate() {
            if let WaveState::Paused(wave, _) = state {
                paused.runnable_mask |=
                    u64::from(!self.requires_synchronization(wave)) << wave_index;
                let block = self.executor.interpreter.block_cache.get_block(wave.block);
                paused.cas_mask |=
                    u64::from(block.ordering_class == OrderingClass::CompareSwap) << wave_index;
            }
        }
        if group.get_barrier_phase().is_some() {
            self.groups.resize_with(self.groups.len().max(handle + 1), LiveWorkgroup::default);
            self.groups[handle] = group;
        } else {
            self.free_groups.push(group);
        }
        if self.executor.interpreter.instruction_count > self.next_hang_check {
            self.check_for_hang()?;
        }
        Ok(paused)
    }

    /// Whether the wave's next instruction must execute at its simulated time.
    fn requires_synchronization(&mut self, wave: &Wave) -> bool {
        self.run_ahead_limit
            .requires_synchronization(self.executor.interpreter.block_cache.get_block(wave.block))
    }

    #[cold]
    fn check_for_hang(&mut self) -> Result<(), Box<FaultRecord>> {
        let executed = self.executor.interpreter.instruction_count;
        self.next_hang_check =
            executed + (executed / 4).clamp(HANG_CHECK_INTERVAL, 16 * HANG_CHECK_INTERVAL);
        let iter_live_groups = || self.groups.iter().filter(|group| !group.waves.is_empty());
        let resident_capacity = self.dispatch.count_resident_workgroups() as usize;
        // While resident workgroups fill the device, no other workgroup can run until one ends.
        let is_blocked =
            iter_live_groups().filter(|group| group.is_resident).count() >= resident_capacity;
        let groups = iter_live_groups().filter(|group| group.is_resident || !is_blocked);
        let groups =
            groups.map(|group| (&group.state, group.list_paused_waves().unwrap_or_default()));
        let is_full = iter_live_groups().count() >= resident_capacity;
        match self.hang_detector.find_deadlock(&self.executor.interpreter.block_cache, groups)? {
            Some(waiting) if is_full || self.started_count == self.dispatch.workgroup_count => {
                Err(FaultRecord::from_hang(waiting))
            }
            _ => Ok(()),
        }
    }

    fn start_workgroup(&mut self, index: u64) -> LiveWorkgroup {
        let mut group = self.free_groups.pop().unwrap_or_default();
        self.started_count += 1;
        // Clearing LDS that is allocated only to limit occupancy would take longer than the kernel.
        if std::mem::replace(&mut group.is_lds_zeroed, !self.dispatch.is_checked) {
            self.dispatch.assign_workgroup_id(&mut group.state, index);
        } else {
            self.executor.start_workgroup(&mut group.state, index);
        }
        group.is_resident = false;
        group.waves.clear();
        group.waves.resize_with(self.job_totals.len(), || WaveState::Unstarted);
        group
    }

    /// Executes a wave until it pauses. Returns whether it should continue in this job.
    fn run_wave(
        &mut self,
        group: &mut LiveWorkgroup,
        wave_index: usize,
        synchronized_time: Option<Cycle>,
        traces: &mut Traces,
    ) -> Result<bool, Box<FaultRecord>> {
        let mut wave = match std::mem::replace(&mut group.waves[wave_index], WaveState::Ended) {
            WaveState::Unstarted => self.executor.start_wave(&group.state, wave_index as u32),
            WaveState::Paused(wave, _) => wave,
            WaveState::Ended => return Ok(false),
        };
        match synchronized_time {
            Some(now) => wave.clock = now,
            None if self.requires_synchronization(&wave) => {
                group.waves[wave_index] = WaveState::Paused(wave, ExitReason::Yielded);
                return Ok(false);
            }
            None => {}
        }

        let ((words, instruction_count), initial_count) =
            (&mut self.job_totals[wave_index], self.executor.interpreter.instruction_count);
        self.trace.begin_wave(wave.scratch_address);
        let exit_reason = self.executor.trace_wave(
            &mut wave,
            &mut group.state,
            RUN_AHEAD_INSTRUCTION_COUNT,
            &mut self.trace,
            &mut self.run_ahead_limit,
        )?;
        group.is_lds_zeroed &= !std::mem::take(&mut self.trace.has_accessed_lds);
        traces.append_segment(wave_index, self.trace.words(), &mut self.executor.arena);
        *words += self.trace.words().len();
        *instruction_count += self.executor.interpreter.instruction_count - initial_count;

        match exit_reason {
            ExitReason::Ended => self.executor.free_wave(wave),
            _ => group.waves[wave_index] = WaveState::Paused(wave, exit_reason),
        }
        Ok(exit_reason == ExitReason::Barrier
            && *instruction_count < RUN_AHEAD_INSTRUCTION_COUNT
            && *words < MAX_TRACE_WORDS)
    }
}
