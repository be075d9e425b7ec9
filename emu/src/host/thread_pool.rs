//! The process-wide thread pool, which both schedulers and parallel buffer fills use.
//!
//! A call takes idle workers from a free list, starts a thread for each one that is missing, and
//! returns them to the list when it ends. So a call that needs no worker starts no thread, and all
//! tasks of a call run at the same time, even if other calls are in progress.

#![allow(unsafe_code)]

use std::mem::DropGuard;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Sender};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};
use std::{io, process};

use crossbeam_utils::{Backoff, CachePadded};

/// How long a polling worker spins without a task before it starts to park between polls.
const SPIN_DURATION: Duration = Duration::from_micros(500);
const PARK_TIMEOUT: Duration = Duration::from_micros(200);

/// Calls `work` on all `items` concurrently: on the calling thread for the first, and on one worker
/// for each other item. If a thread cannot be started, `work` is not called at all.
pub fn run_on_each<T: Send>(items: &mut [T], work: impl Fn(&mut T) + Sync) -> io::Result<()> {
    let Some((first, others)) = items.split_first_mut() else { return Ok(()) };
    if others.is_empty() {
        work(first);
        return Ok(());
    }
    let mut lease = WorkerLease::default();
    lease.acquire_workers(others.len())?;
    let others: Vec<_> = others.iter_mut().map(Mutex::new).collect();
    let run_task = |index: usize| work(&mut lock_ignoring_poison(&others[index]));
    lease.run_tasks(&run_task, || work(first));
    Ok(())
}

/// Runs `main` while up to `worker_count` workers call `poll` with their index in a loop. `poll`
/// returns whether it found a task. `main` must be able to finish without any worker, because
/// threads that cannot be started are omitted.
///
/// This suits tasks that take less time than waking a thread does.
pub fn run_with_polling_workers(
    worker_count: usize,
    poll: impl Fn(usize) -> bool + Sync,
    main: impl FnOnce(),
) {
    if worker_count == 0 {
        return main();
    }
    let is_finished = CachePadded::new(AtomicBool::new(false));
    let poll_until_finished = |index| {
        let (backoff, mut idle_start) = (Backoff::new(), None);
        while !is_finished.load(Relaxed) {
            if poll(index) {
                backoff.reset();
                idle_start = None;
            } else if backoff.is_completed()
                && idle_start.get_or_insert_with(Instant::now).elapsed() >= SPIN_DURATION
            {
                thread::park_timeout(PARK_TIMEOUT);
            } else {
                backoff.snooze();
            }
        }
    };
    let mut lease = WorkerLease::default();
    _ = lease.acquire_workers(worker_count);
    lease.run_tasks(&poll_until_finished, || {
        let _stop_guard = DropGuard::new((), |()| {
            is_finished.store(true, Relaxed);
            lease.workers.iter().for_each(|worker| worker.thread.unpark());
        });
        main();
    });
}

struct Task {
    /// Valid only until the worker sends to `result_sender`.
    work: &'static (dyn Fn(usize) + Sync),
    index: usize,
    caller_cpu: Option<usize>,
    result_sender: Sender<thread::Result<()>>,
}

struct Worker {
    task_sender: Sender<Task>,
    thread: Thread,
    /// The child of a `fork` inherits the free list, but not its threads.
    process_id: u32,
}

static IDLE_WORKERS: Mutex<Vec<Worker>> = Mutex::new(Vec::new());

impl Worker {
    fn spawn(process_id: u32) -> io::Result<Self> {
        let (task_sender, tasks) = mpsc::channel::<Task>();
        let handle = thread::Builder::new().name("wavetank-worker".into()).spawn(move || {
            for task in tasks {
                if let Some(cpu) = task.caller_cpu {
                    migrate_from_cpu(cpu);
                }
                let result = panic::catch_unwind(AssertUnwindSafe(|| (task.work)(task.index)));
                _ = task.result_sender.send(result);
            }
        })?;
        Ok(Self { task_sender, thread: handle.thread().clone(), process_id })
    }
}

/// Workers that one call has taken from the free list. Dropping it returns them.
#[derive(Default)]
struct WorkerLease {
    workers: Vec<Worker>,
}

impl WorkerLease {
    fn acquire_workers(&mut self, worker_count: usize) -> io::Result<()> {
        let process_id = process::id();
        while self.workers.len() < worker_count {
            let idle_worker = lock_ignoring_poison(&IDLE_WORKERS).pop();
            match idle_worker {
                Some(worker) if worker.process_id == process_id => self.workers.push(worker),
                // Closing its channel would try to wake a thread that does not exist.
                Some(worker) => std::mem::forget(worker),
                None => self.workers.push(Worker::spawn(process_id)?),
            }
        }
        Ok(())
    }

    /// Runs `work` on each worker and `main` on this thread, waits for all of them, and then
    /// propagates the first panic.
    fn run_tasks(&self, work: &(dyn Fn(usize) + Sync), main: impl FnOnce()) {
        // SAFETY: only the lifetime changes. Each task holds a clone of `result_sender` until it
        // has finished with `work`, and this function neither returns nor unwinds before every
        // clone has been dropped.
        let work = unsafe {
            std::mem::transmute::<&(dyn Fn(usize) + Sync), &'static (dyn Fn(usize) + Sync)>(work)
        };
        let (result_sender, results) = mpsc::channel();
        let mut result = panic::catch_unwind(AssertUnwindSafe(move || {
            let caller_cpu = get_current_cpu();
            for (index, worker) in self.workers.iter().enumerate() {
                let task = Task { work, index, caller_cpu, result_sender: result_sender.clone() };
                worker.task_sender.send(task).expect("a worker runs until its channel is closed");
            }
            // A worker that was placed on this CPU must run before it can migrate.
            thread::yield_now();
            main();
        }));
        for worker_result in results.iter().collect::<Vec<_>>() {
            result = result.and(worker_result);
        }
        if let Err(payload) = result {
            panic::resume_unwind(payload);
        }
    }
}

impl Drop for WorkerLease {
    fn drop(&mut self) {
        // Reversed, so that the next call gives each worker the same index.
        lock_ignoring_poison(&IDLE_WORKERS).extend(self.workers.drain(..).rev());
    }
}

fn lock_ignoring_poison<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn get_current_cpu() -> Option<usize> {
    cfg_select! {
        target_os = "linux" => Some(rustix::thread::sched_getcpu()),
        _ => None,
    }
}

/// Moves this thread to another CPU if it is on `cpu`, and then restores its affinity mask.
///
/// Linux often places a thread on the CPU of the thread that starts or wakes it. The two then share
/// that CPU for several milliseconds while another is idle, which is longer than many launches.
#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
fn migrate_from_cpu(cpu: usize) {
    #[cfg(target_os = "linux")]
    {
        use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
        if get_current_cpu() == Some(cpu)
            && cpu < CpuSet::MAX_CPU
            && let Ok(allowed_cpus) = sched_getaffinity(None)
        {
            let mut other_cpus = allowed_cpus;
            other_cpus.unset(cpu);
            _ = sched_setaffinity(None, &other_cpus)
                .and_then(|()| sched_setaffinity(None, &allowed_cpus));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn items_run_concurrently_on_distinct_threads_with_the_first_on_the_caller() {
        let (barrier, mut thread_ids) = (Barrier::new(4), [None; 4]);
        run_on_each(&mut thread_ids, |thread_id| {
            barrier.wait();
            *thread_id = Some(thread::current().id());
        })
        .unwrap();
        assert_eq!(thread_ids[0], Some(thread::current().id()));
        assert_eq!(thread_ids.iter().flatten().collect::<HashSet<_>>().len(), 4);
    }

    #[test]
    fn worker_panic_reaches_the_caller_after_the_other_items_finish() {
        let mut items = [0, 1, 2];
        let result = panic::catch_unwind(AssertUnwindSafe(|| {
            run_on_each(&mut items, |item| {
                assert_ne!(*item, 1);
                *item += 10;
            })
        }));
        assert!(result.is_err());
        assert_eq!(items, [10, 1, 12]);
    }

    #[test]
    fn every_polling_worker_polls_while_main_runs() {
        let has_polled = [const { AtomicBool::new(false) }; 2];
        let poll = |index: usize| !has_polled[index].swap(true, Relaxed);
        let is_complete = || has_polled.iter().all(|flag| flag.load(Relaxed));
        let start = Instant::now();
        run_with_polling_workers(2, poll, || {
            while !is_complete() && start.elapsed() < Duration::from_secs(60) {
                thread::yield_now();
            }
        });
        assert!(is_complete());
    }
}
