//! The functional scheduler of fast mode: each thread runs workgroups to completion, in index
//! order.

mod resident;
mod work_queue;
mod worker;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub use self::resident::ResidentWorkgroup;
use self::work_queue::WorkQueue;
use self::worker::Worker;
use crate::dispatch::Dispatch;
use crate::fault::FaultRecord;
use crate::host::thread_pool;
use crate::memory::MemoryView;
use crate::scheduler::{CodeCache, Execution};

/// Additional threads would only cost memory.
const MAX_THREAD_COUNT: usize = 1024;

pub fn get_thread_count(dispatch: &Dispatch, max_thread_count: usize) -> usize {
    // The point at which an instruction limit ends the launch must be deterministic.
    if dispatch.max_instruction_count.is_some() || dispatch.workgroup_count == 1 {
        return 1;
    }
    max_thread_count.min(MAX_THREAD_COUNT).min(dispatch.workgroup_count as usize)
}

/// Runs one worker for each of `caches`, and fails if their threads cannot be started. After a
/// fault, the statistics are those of the workgroups up to the first that faulted.
pub fn run_launch(
    dispatch: &Dispatch,
    memory: &MemoryView,

    caches: &mut [CodeCache],
    progress: Option<&AtomicU64>,
) -> std::io::Result<Execution> {
    let thread_count = caches.len();
    let queue = WorkQueue::new(dispatch.workgroup_count, thread_count);

    // A wave that cannot poll cannot observe when another thread's atomics take effect.
    let privatizes_atomics = thread_count > 1 && !dispatch.may_poll;
    let mut workers: Vec<_> = caches
        .iter_mut()
        .enumerate()
        .map(|(index, cache)| {
            Worker::new(
                index,
                dispatch,
                &queue,
                memory.create_view(privatizes_atomics),
                cache,
                progress,
            )
        })
        .collect();
    let count_instructions =
        |workers: &[Worker]| workers.iter().map(Worker::get_instruction_count).sum::<u64>();
    loop {
        // A worker's proof that it is blocked holds only if no other worker executes afterwards.
        let is_deadlock_suspected = workers.iter().all(Worker::is_blocked_or_finished);
        if !is_deadlock_suspected {
            workers.iter_mut().for_each(|worker| worker.blocked_waves.clear());
        }
        workers.iter().filter(|worker| !worker.is_finished()).for_each(Worker::set_active);
        queue.has_blocked_worker.store(false, Relaxed);
        let initial_count = count_instructions(&workers);
        thread_pool::run_on_each(&mut workers, Worker::run_chunks)?;
        workers
            .iter()
            .for_each(|worker| worker.executor.interpreter.memory.flush_private_atomics(true));
        let is_deadlocked = is_deadlock_suspected && count_instructions(&workers) == initial_count;
        if is_deadlocked || workers.iter().all(Worker::is_finished) {
            break;
        }
    }
    let blocked_waves: Vec<_> =
        workers.iter().flat_map(|worker| &worker.blocked_waves).copied().collect();
    let hang = (!blocked_waves.is_empty() && queue.get_first_fault_index() == u64::MAX)
        .then(|| FaultRecord::from_hang(blocked_waves));
    let mut chunks: Vec<_> = workers
        .into_iter()
        .zip(caches)
        .flat_map(|(worker, cache)| worker.into_results(cache))
        .collect();
    chunks.sort_by_key(|chunk| chunk.first_index);
    if let Some(faulted_index) = chunks.iter().position(|chunk| chunk.fault.is_some()) {
        chunks.truncate(faulted_index + 1);
    }
    let fault = chunks.last_mut().and_then(|chunk| chunk.fault.take()).or(hang);
    let statistics = chunks.into_iter().map(|chunk| chunk.statistics).collect();
    Ok(Execution { statistics, fault, timing: None })
}
