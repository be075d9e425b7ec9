//! One thread's scheduling of the workgroups that it claims.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::resident::ResidentWorkgroup;
use super::work_queue::WorkQueue;
use crate::block_cache::{BlockSplit, OrderingClass};
use crate::dispatch::Dispatch;
use crate::fault::{BlockedWave, FaultRecord};
use crate::memory::MemoryView;
use crate::scheduler::hang_detector::{HANG_CHECK_INTERVAL, HangDetector};
use crate::scheduler::{CodeCache, Executor};
use crate::statistics::Statistics;

/// The result of the chunk that starts at workgroup `first_index`.
pub struct ChunkResult {
    pub first_index: u64,
    pub statistics: Statistics,
    pub fault: Option<Box<FaultRecord>>,
}

pub struct Worker<'a> {
    index: usize,
    dispatch: &'a Dispatch,
    queue: &'a WorkQueue,
    progress: Option<&'a AtomicU64>,
    pub executor: Executor<'a>,
    hang_detector: HangDetector<'a>,
    results: Vec<ChunkResult>,
    /// The first workgroup of the current chunk, and those that have yet to start.
    first_index: u64,
    pending: Range<u64>,
    /// Not empty while every resident workgroup is blocked.
    pub blocked_waves: Vec<BlockedWave>,
    /// Doubles, up to 64 times [`HANG_CHECK_INTERVAL`], while no wave polls.
    hang_check_interval: u64,
    /// The instruction count at which the next hang check is due.
    next_hang_check: u64,
    completed_round: u64,
    /// Whether a wave has spun on global memory since the last round.
    is_spinning: bool,
    /// At most one, unless waves spin on global memory.
    residents: Vec<ResidentWorkgroup>,
    free_workgroup: ResidentWorkgroup,
    /// Workgroups that have finished since the last [`Worker::publish_progress`].
    unpublished_count: u64,
    published_instruction_count: u64,
}

impl<'a> Worker<'a> {
    pub fn new(
        index: usize,
        dispatch: &'a Dispatch,
        queue: &'a WorkQueue,
        memory: MemoryView<'a>,
        cache: &mut CodeCache,
        progress: Option<&'a AtomicU64>,
    ) -> Self {
        Self {
            index,
            dispatch,
            queue,
            progress,
            hang_detector: HangDetector::new(&memory),
            executor: Executor::new(dispatch, memory, BlockSplit::AtBranches, cache),
            results: Vec::new(),
            first_index: 0,
            pending: 0..0,
            blocked_waves: Vec::new(),
            hang_check_interval: HANG_CHECK_INTERVAL,
            next_hang_check: 0,
            completed_round: 0,
            is_spinning: false,
            residents: Vec::new(),
            free_workgroup: ResidentWorkgroup::default(),
            unpublished_count: 0,
            published_instruction_count: 0,
        }
    }

    #[inline]
    pub fn get_instruction_count(&self) -> u64 {
        self.executor.interpreter.instruction_count
    }

    pub fn is_finished(&self) -> bool {
        self.residents.is_empty()
    }

    pub fn is_blocked_or_finished(&self) -> bool {
        !self.blocked_waves.is_empty() || self.is_finished()
    }

    /// Makes spinning workers wait for this one, even before its thread has started.
    pub fn set_active(&self) {
        self.queue.complete_round(self.index, self.completed_round);
    }

    pub fn into_results(mut self, cache: &mut CodeCache) -> Vec<ChunkResult> {
        if !self.is_finished() {
            self.end_chunk(None);
        }
        self.executor.save_cache(cache);
        self.results
    }

    /// Runs until no workgroup is left, or until its workgroups wait for those of a stopped worker.
    pub fn run_chunks(&mut self) {
        let (queue, index) = (self.queue, self.index);
        self.set_active();
        // Also on a panic, which would otherwise leave the other workers waiting.
        let _idle_guard = std::mem::DropGuard::new((), |()| queue.set_idle(index));
        loop {
            if self.is_finished() {
                let Some(chunk) = queue.claim_chunk(queue.get_first_fault_index()) else { return };
                (self.first_index, self.pending) = (chunk.start, chunk);
            }
            let fault = self.run_chunk().err();
            if fault.is_none() && !self.is_finished() {
                self.publish_progress();
                queue.has_blocked_worker.store(true, Relaxed);
                return;
            }
            self.end_chunk(fault);
        }
    }

    fn end_chunk(&mut self, fault: Option<Box<FaultRecord>>) {
        if let Some(fault) = &fault {
            self.queue.record_fault(fault.workgroup_index);
        }
        self.publish_progress();
        self.residents.clear();
        // A fault in `start_workgroup` leaves the waves that had started.
        self.free_workgroup.waves.clear();
        self.blocked_waves.clear();
        self.is_spinning = false;
        let statistics = self.executor.take_statistics();
        self.results.push(ChunkResult { first_index: self.first_index, statistics, fault });
    }

    /// Leaves resident workgroups only if they wait for another worker.
    fn run_chunk(&mut self) -> Result<(), Box<FaultRecord>> {
        if !self.blocked_waves.is_empty() {
            self.check_for_hang()?;
        }
        self.next_hang_check = self.get_instruction_count() + self.hang_check_interval;
        while self.blocked_waves.is_empty() {
            if self.executor.interpreter.memory.host.is_cancelled() {
                return Err(FaultRecord::from_cancellation());
            }
            self.executor.interpreter.max_ordering_class = OrderingClass::None;
            if self.residents.is_empty() {
                match self.pending.next() {
                    Some(index) if index < self.queue.get_first_fault_index() => {
                        self.next_hang_check =
                            self.get_instruction_count() + self.hang_check_interval;
                        self.start_workgroup(index)?;
                    }
                    _ => break,
                }
            } else {
                self.run_residents()?;
            }
            let is_hang_check_due = self.get_instruction_count() > self.next_hang_check;
            // A loop whose polls never repeat exactly may still wait for another workgroup.
            let is_spinning = (std::mem::take(&mut self.is_spinning)
                || is_hang_check_due
                    && self.executor.interpreter.max_ordering_class >= OrderingClass::Poll)
                && !self.residents.is_empty();
            let first_fault_index = self.queue.get_first_fault_index();
            if first_fault_index < self.first_index || is_spinning && first_fault_index != u64::MAX
            {
                self.residents.clear();
                break;
            }
            if is_spinning && self.queue.has_blocked_worker.load(Relaxed) {
                return self.check_for_hang();
            }
            if is_spinning || self.queue.get_requested_round() > self.completed_round {
                self.join_round(is_spinning)?;
            }
            if is_hang_check_due {
                self.check_for_hang()?;
                self.hang_check_interval = match is_spinning {
                    true => HANG_CHECK_INTERVAL,
                    false => (2 * self.hang_check_interval).min(64 * HANG_CHECK_INTERVAL),
                };
                self.next_hang_check = self.get_instruction_count() + self.hang_check_interval;
            }
        }
        Ok(())
    }

    #[cold]
    fn join_round(&mut self, is_spinning: bool) -> Result<(), Box<FaultRecord>> {
        let round = self.queue.get_requested_round().max(self.completed_round + 1);
        self.queue.request_round(round);
        self.admit_workgroups()?;
        self.completed_round = round;
        self.queue.complete_round(self.index, round);
        if is_spinning {
            self.queue.wait_for_round(round);
            // A worker that has just gone idle may have freed slots for this one's workgroups.
            self.admit_workgroups()?;
        }
        Ok(())
    }

    /// Fills `waiting` if every resident workgroup is blocked and no other can start.
    fn check_for_hang(&mut self) -> Result<(), Box<FaultRecord>> {
        loop {
            self.executor.interpreter.memory.flush_private_atomics(false);
            let workgroups = self.residents.iter().map(|ResidentWorkgroup { state, waves }| {
                (state, waves.iter().map(|(wave, exit_reason)| (&**wave, *exit_reason)).collect())
            });
            self.blocked_waves = self
                .hang_detector
                .find_deadlock(&self.executor.interpreter.block_cache, workgroups)?
                .unwrap_or_default();
            if self.blocked_waves.is_empty() || !self.admit_workgroups()? {
                return Ok(());
            }
        }
    }

    /// Starts the workgroups that the device would have dispatched by now. Returns whether any did.
    fn admit_workgroups(&mut self) -> Result<bool, Box<FaultRecord>> {
        let end_index = (self.publish_progress() + self.dispatch.count_resident_workgroups())
            .min(self.queue.get_first_fault_index());
        let mut has_started = false;
        loop {
            if self.pending.is_empty() {
                self.pending = self.queue.claim_chunk(end_index).unwrap_or_default();
            }
            if self.pending.is_empty() || self.pending.start >= end_index {
                return Ok(has_started);
            }
            self.pending.start += 1;
            self.start_workgroup(self.pending.start - 1)?;
            has_started = true;
        }
    }

    fn start_workgroup(&mut self, index: u64) -> Result<(), Box<FaultRecord>> {
        let (resident, wave_count) =
            (&mut self.free_workgroup, self.dispatch.occupancy.waves_per_workgroup);
        self.is_spinning |= resident.start_waves(&mut self.executor, index, wave_count)?;
        if resident.waves.is_empty() {
            self.finish_workgroup();
        } else {
            self.residents.push(std::mem::take(resident));
        }
        Ok(())
    }

    /// Gives each resident workgroup one time slice, in dispatch order.
    fn run_residents(&mut self) -> Result<(), Box<FaultRecord>> {
        let mut live_count = 0;
        for index in 0..self.residents.len() {
            self.is_spinning |= self.residents[index].run_time_slice(&mut self.executor)?;
            if self.residents[index].waves.is_empty() {
                self.free_workgroup = std::mem::take(&mut self.residents[index]);
                self.finish_workgroup();
            } else {
                self.residents.swap(live_count, index);
                live_count += 1;
            }
        }
        self.residents.truncate(live_count);
        Ok(())
    }

    fn finish_workgroup(&mut self) {
        self.unpublished_count += 1;
        if self.get_instruction_count() - self.published_instruction_count > HANG_CHECK_INTERVAL {
            self.publish_progress();
        }
    }

    /// Returns the number of finished workgroups that all workers have published.
    fn publish_progress(&mut self) -> u64 {
        let finished_count = std::mem::take(&mut self.unpublished_count);
        if let Some(progress) = self.progress {
            progress.fetch_add(finished_count, Relaxed);
        }
        self.published_instruction_count = self.get_instruction_count();
        self.queue.add_finished(finished_count)
    }
}
