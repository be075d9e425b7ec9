//! Synchronization between the threads of one simulation.
//!
//! Waking a thread takes longer than most quanta, so threads spin instead of blocking.

use std::collections::VecDeque;
use std::mem::DropGuard;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, MutexGuard, TryLockError};

use crossbeam_utils::{Backoff, CachePadded};

pub const POISONED: &str = "another simulation thread panicked";

/// A mutex on host cache lines of its own, which avoids false sharing.
#[derive(Default)]
pub struct PaddedMutex<T>(CachePadded<Mutex<T>>);

impl<T> PaddedMutex<T> {
    pub fn new(value: T) -> Self {
        Self(CachePadded::new(Mutex::new(value)))
    }

    #[inline]
    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().expect(POISONED)
    }

    #[inline]
    pub fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        match self.0.try_lock() {
            Ok(guard) => Some(guard),
            Err(TryLockError::WouldBlock) => None,
            Err(TryLockError::Poisoned(_)) => panic!("{POISONED}"),
        }
    }

    pub fn into_inner(self) -> T {
        self.0.into_inner().into_inner().expect(POISONED)
    }
}

/// Spins until `condition` returns true. Calls `run_idle_task` between polls, and backs off while
/// that returns false.
#[inline]
pub fn spin_until(condition: impl Fn() -> bool, mut run_idle_task: impl FnMut() -> bool) {
    let backoff = Backoff::new();
    while !condition() {
        if run_idle_task() { backoff.reset() } else { backoff.snooze() }
    }
}

/// Task indices that the coordinator pushes and pops, and that workers can steal.
#[derive(Default)]
pub struct TaskQueue {
    tasks: PaddedMutex<VecDeque<usize>>,
    has_stealable_tasks: CachePadded<AtomicBool>,
    active_worker_count: CachePadded<AtomicUsize>,
}

impl TaskQueue {
    /// Workers ignore `tasks` unless `is_stealable`.
    pub fn push_tasks(&self, tasks: impl IntoIterator<Item = usize>, is_stealable: bool) {
        self.tasks.lock().extend(tasks);
        if is_stealable {
            self.has_stealable_tasks.store(true, Release);
        }
    }

    pub fn has_stealable_tasks(&self) -> bool {
        self.has_stealable_tasks.load(Relaxed)
    }

    /// The coordinator pops from the front and workers from the back, so that each thread mostly
    /// gets the same tasks as in the previous quantum.
    fn iter_tasks(&self, is_coordinator: bool) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || {
            let mut tasks = self.tasks.lock();
            if tasks.len() == 1 && self.has_stealable_tasks() {
                self.has_stealable_tasks.store(false, Relaxed);
            }
            if is_coordinator { tasks.pop_front() } else { tasks.pop_back() }
        })
    }

    /// Pops the remaining tasks for the coordinator.
    pub fn drain_tasks(&self) -> impl Iterator<Item = usize> {
        self.iter_tasks(true)
    }

    /// Whether all stolen tasks are complete. Valid once [`Self::drain_tasks`] is exhausted.
    pub fn is_done(&self) -> bool {
        self.active_worker_count.load(Acquire) == 0
    }

    /// Passes the stealable tasks to `run_tasks`. Returns whether there were any.
    pub fn steal_tasks(&self, run_tasks: impl FnOnce(&mut dyn Iterator<Item = usize>)) -> bool {
        if !self.has_stealable_tasks() {
            return false;
        }
        self.active_worker_count.fetch_add(1, AcqRel);
        // Also decrements on a panic, after which the coordinator would otherwise spin forever.
        let _guard = DropGuard::new((), |()| _ = self.active_worker_count.fetch_sub(1, Release));
        let mut tasks = self.iter_tasks(false).peekable();
        tasks.peek().is_some().then(|| run_tasks(&mut tasks)).is_some()
    }
}
