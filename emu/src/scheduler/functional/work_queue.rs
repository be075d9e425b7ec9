//! What the workers of a launch share: the workgroups to start, and the rounds of a spinning grid.
//!
//! Workgroups normally run one after another. A worker whose wave spins requests a *round*: every
//! worker starts the workgroups that the device would hold, and gives each one time slice. The wave
//! polls again only after that, so no host scheduling can exhaust a bounded number of polls.

use std::ops::Range;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};

use crossbeam_utils::{Backoff, CachePadded};

/// Balances the load of the threads against the cost of merging the statistics of chunks.
const CHUNKS_PER_THREAD: u64 = 32;

/// The completed round of a worker that is not running, which no other worker waits for.
const IDLE: u64 = u64::MAX;

pub struct WorkQueue {
    workgroup_count: u64,
    chunk_size: u64,
    next_index: AtomicU64,
    /// The lowest index of a workgroup that has faulted, or `u64::MAX`.
    first_fault_index: AtomicU64,
    /// May lag; workers add to it in each round and when they stop.
    finished_count: AtomicU64,
    requested_round: AtomicU64,
    /// By worker.
    completed_rounds: Box<[CachePadded<AtomicU64>]>,
    /// Whether a worker has stopped because all its workgroups wait for another worker's.
    pub has_blocked_worker: AtomicBool,
}

impl WorkQueue {
    pub fn new(workgroup_count: u64, worker_count: usize) -> Self {
        let chunk_count =
            if worker_count == 1 { 1 } else { worker_count as u64 * CHUNKS_PER_THREAD };
        Self {
            workgroup_count,
            chunk_size: workgroup_count.div_ceil(chunk_count),
            next_index: 0.into(),
            first_fault_index: u64::MAX.into(),
            finished_count: 0.into(),
            requested_round: 0.into(),
            completed_rounds: (0..worker_count).map(|_| AtomicU64::new(IDLE).into()).collect(),
            has_blocked_worker: false.into(),
        }
    }

    /// The next chunk in index order, unless it starts at or after `end_index`.
    pub fn claim_chunk(&self, end_index: u64) -> Option<Range<u64>> {
        let end_index = end_index.min(self.workgroup_count);
        let advance = |start: u64| (start < end_index).then_some(start + self.chunk_size);
        let start = self.next_index.try_update(SeqCst, SeqCst, advance).ok()?;
        Some(start..(start + self.chunk_size).min(self.workgroup_count))
    }

    pub fn record_fault(&self, workgroup_index: u64) {
        self.first_fault_index.fetch_min(workgroup_index, Relaxed);
    }

    /// `u64::MAX` if no workgroup has faulted.
    pub fn get_first_fault_index(&self) -> u64 {
        self.first_fault_index.load(Relaxed)
    }

    /// Returns the total over all workers.
    pub fn add_finished(&self, workgroup_count: u64) -> u64 {
        self.finished_count.fetch_add(workgroup_count, SeqCst) + workgroup_count
    }

    pub fn request_round(&self, round: u64) {
        self.requested_round.fetch_max(round, SeqCst);
    }

    #[inline]
    pub fn get_requested_round(&self) -> u64 {
        self.requested_round.load(Relaxed)
    }

    pub fn complete_round(&self, worker_index: usize, round: u64) {
        self.completed_rounds[worker_index].store(round, SeqCst);
    }

    pub fn set_idle(&self, worker_index: usize) {
        self.complete_round(worker_index, IDLE);
    }

    /// The caller must have completed `round` itself.
    pub fn wait_for_round(&self, round: u64) {
        let backoff = Backoff::new();
        for completed in &self.completed_rounds {
            while completed.load(SeqCst) < round {
                backoff.snooze();
            }
        }
    }
}
