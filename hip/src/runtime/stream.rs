//! Streams, and the order in which their operations run.
//!
//! An operation runs on the submitting thread, before the call returns. It is *deferred* to its
//! stream's worker thread only if it might wait for the submitting thread, or for another deferred
//! operation.

use std::collections::HashMap;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, MutexGuard, OnceLock};
use std::time::Duration;

use super::capture::StreamCapture;
use super::graph::NodeKind;
use super::operation::{Operation, read_clock};
use super::thread::{get_per_thread_stream, with_thread_state};
use super::{State, lock_state, record_fault, take_fault};
use crate::abi::constants::hipStreamNonBlocking;
use crate::abi::{Error, Status, StreamHandle};
use crate::diagnostics::catch_panic;

/// How long a call waits for an operation that it has deferred as a precaution. Most end sooner,
/// which keeps the order of execution repeatable.
const DEFERRAL_TIMEOUT: Duration = Duration::from_millis(20);

/// As large as a default thread's, because a worker runs the program's callbacks.
const WORKER_STACK_BYTES: usize = 8 << 20;

/// The end of a submitted operation.
#[derive(Clone)]
pub struct Completion {
    end_time: Arc<OnceLock<Duration>>,
    is_deferred: bool,
}

impl Completion {
    /// The device's clock when the operation ended, or `None` until then.
    pub fn get_end_time(&self) -> Option<Duration> {
        self.end_time.get().copied()
    }

    pub fn is_complete(&self) -> bool {
        self.get_end_time().is_some()
    }

    pub fn wait(&self) {
        self.end_time.wait();
    }

    pub(super) fn complete(&self) {
        _ = self.end_time.set(read_clock());
    }
}

/// Completes when it is dropped, even by a panic.
struct Task {
    operation: Operation,
    dependencies: Vec<Completion>,
    completion: Completion,
    /// Disconnects the channel on which the submitting thread waits.
    _end_signal: Option<Sender<()>>,
}

impl Task {
    fn execute(&self) -> Status {
        self.dependencies.iter().for_each(Completion::wait);
        self.operation.execute()
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.completion.complete();
    }
}

#[derive(Default)]
pub struct Stream {
    pub flags: u32,
    pub priority: i32,
    pub(super) capture: Option<StreamCapture>,
    /// The worker ends when the stream is destroyed and its tasks are complete.
    worker: Option<Sender<Task>>,
}

impl Stream {
    /// Whether the stream and the legacy stream wait for each other.
    pub(super) fn is_blocking(&self) -> bool {
        self.flags & hipStreamNonBlocking == 0
    }

    fn send_to_worker(&mut self, task: Task) -> Status {
        let worker = match &self.worker {
            Some(worker) => worker,
            None => self.worker.insert(spawn_worker()?),
        };
        worker.send(task).map_err(|_| Error::Unknown)
    }
}

fn spawn_worker() -> Status<Sender<Task>> {
    let (sender, receiver) = mpsc::channel::<Task>();
    let execute_tasks = move || {
        for task in receiver {
            if let Err(error) = catch_panic("a stream's worker thread", || task.execute()).flatten()
            {
                record_fault(error);
            }
        }
    };
    let builder =
        std::thread::Builder::new().name("hip-stream".into()).stack_size(WORKER_STACK_BYTES);
    builder.spawn(execute_tasks).map_err(|_| Error::OutOfMemory)?;
    Ok(sender)
}

/// The last operation of a stream that may still have work.
struct PendingWork {
    stream: StreamHandle,
    is_blocking: bool,
    /// Whether this or an earlier operation is a deferred kernel, which may hold the context until
    /// the program continues.
    has_polling_kernel: bool,
    /// Whether this or an earlier operation is a callback or a wait, which other streams can overtake.
    has_host_wait: bool,
    completion: Completion,
}

#[derive(Default)]
pub struct StreamTable {
    streams: HashMap<StreamHandle, Stream>,
    /// Usually has one element, so a submission costs the same with any number of idle streams.
    pending: Vec<PendingWork>,
}

impl StreamTable {
    pub fn create_stream(&mut self, flags: u32, priority: i32) -> StreamHandle {
        let handle = StreamHandle::generate();
        self.streams.insert(handle, Stream { flags, priority, ..Stream::default() });
        handle
    }

    pub(super) fn remove_stream(&mut self, handle: StreamHandle) {
        self.streams.remove(&handle);
    }

    /// Also returns the stream's key, which differs from `handle` for the default streams.
    pub fn resolve(&mut self, handle: StreamHandle) -> Status<(StreamHandle, &mut Stream)> {
        let key = match handle {
            StreamHandle::NULL if with_thread_state(|thread| thread.is_null_stream_per_thread) => {
                get_per_thread_stream()
            }
            StreamHandle::NULL | StreamHandle::LEGACY => StreamHandle::LEGACY,
            StreamHandle::PER_THREAD => get_per_thread_stream(),
            _ => {
                return Ok((
                    handle,
                    self.streams.get_mut(&handle).ok_or(Error::ContextIsDestroyed)?,
                ));
            }
        };
        Ok((key, self.streams.entry(key).or_default()))
    }

    /// The pending work that the next operation of stream `key` follows.
    fn list_dependencies(
        &self,
        key: StreamHandle,
        is_blocking: bool,
        needs_busy_context: bool,
    ) -> Vec<Completion> {
        // Operations that wait for the context would otherwise get it in an arbitrary order.
        let follows_all = needs_busy_context && !self.pending.iter().any(|work| work.has_host_wait);
        let is_ordered = |work: &&PendingWork| {
            let involves_legacy_stream = [key, work.stream].contains(&StreamHandle::LEGACY);
            follows_all
                || work.stream == key
                || work.is_blocking && is_blocking && involves_legacy_stream
        };
        self.pending.iter().filter(is_ordered).map(|work| work.completion.clone()).collect()
    }

    fn add_pending_work(&mut self, work: PendingWork) {
        match self.pending.iter_mut().find(|previous| previous.stream == work.stream) {
            Some(previous) => {
                previous.has_polling_kernel |= work.has_polling_kernel;
                previous.has_host_wait |= work.has_host_wait;
                previous.completion = work.completion;
            }
            None => self.pending.push(work),
        }
    }

    pub(super) fn is_idle(&self) -> bool {
        self.pending.iter().all(|work| work.completion.is_complete())
    }

    /// After a fork, the child has none of the threads that would run the pending work.
    pub(super) fn abandon_work(&mut self) {
        self.pending.drain(..).for_each(|work| work.completion.complete());
        self.streams.values_mut().for_each(|stream| std::mem::forget(stream.worker.take()));
    }
}

/// Adds `operation` to the stream, or to the graph that the stream is capturing.
pub fn submit(stream: StreamHandle, operation: Operation) -> Status {
    submit_or_capture(stream, operation).map(drop)
}

/// [`submit`] for a synchronous function: it waits for the operation.
pub fn submit_and_wait(stream: StreamHandle, operation: Operation) -> Status {
    lock_state().reject_during_capture(stream)?;
    submit_or_capture(stream, operation)?.iter().for_each(Completion::wait);
    take_fault()
}

fn submit_or_capture(stream: StreamHandle, mut operation: Operation) -> Status<Option<Completion>> {
    let mut state = lock_state();
    operation.resolve(&state.allocations)?;
    if state.is_capturing(stream)? {
        return state.capture_node(stream, NodeKind::Operation(operation)).map(|()| None);
    }
    // The program may reuse pageable memory as soon as the call returns.
    let is_synchronous = matches!(&operation, Operation::Copy(copy) if copy.uses_pageable_memory());
    let completion = enqueue(state, stream, operation, None)?;
    if is_synchronous {
        completion.wait();
    }
    Ok(Some(completion))
}

/// Runs or defers a resolved operation, after the stream's earlier work and after `dependency`.
pub(super) fn enqueue(
    mut state: MutexGuard<State>,
    stream: StreamHandle,
    operation: Operation,
    dependency: Option<Completion>,
) -> Status<Completion> {
    let (key, stream) = state.streams.resolve(stream)?;
    let is_blocking = stream.is_blocking();
    state.check_legacy_stream_use(key)?;
    let may_wait_for_host = operation.may_wait_for_host(&state.allocations);

    let table = &mut state.streams;
    table.pending.retain(|work| !work.completion.is_complete());
    let needs_busy_context =
        operation.uses_context() && table.pending.iter().any(|work| work.has_polling_kernel);
    let mut dependencies = table.list_dependencies(key, is_blocking, needs_busy_context);
    dependencies.extend(dependency.filter(|completion| !completion.is_complete()));
    let is_blocked =
        needs_busy_context || dependencies.iter().any(|completion| completion.is_deferred);

    let completion =
        Completion { end_time: Arc::default(), is_deferred: is_blocked || may_wait_for_host };
    table.add_pending_work(PendingWork {
        stream: key,
        is_blocking,
        has_polling_kernel: may_wait_for_host && operation.uses_context(),
        has_host_wait: may_wait_for_host && !operation.uses_context(),
        completion: completion.clone(),
    });

    let (end_signal, end_receiver) = (may_wait_for_host && !is_blocked).then(mpsc::channel).unzip();
    let task =
        Task { operation, dependencies, completion: completion.clone(), _end_signal: end_signal };
    if completion.is_deferred {
        state.streams.resolve(key)?.1.send_to_worker(task)?;
        drop(state);
        if let Some(receiver) = end_receiver {
            _ = receiver.recv_timeout(DEFERRAL_TIMEOUT);
        }
    } else {
        drop(state);
        task.execute()?;
    }
    Ok(completion)
}

/// The work that must end before the stream is idle.
pub fn list_stream_work(stream: StreamHandle) -> Status<Vec<Completion>> {
    let mut state = lock_state();
    state.reject_during_capture(stream)?;
    let (key, _) = state.streams.resolve(stream)?;
    let is_included =
        |work: &&PendingWork| work.stream == key || key == StreamHandle::LEGACY && work.is_blocking;
    Ok(state
        .streams
        .pending
        .iter()
        .filter(is_included)
        .map(|work| work.completion.clone())
        .collect())
}

/// Waits for the work that has been submitted to any stream.
pub fn wait_for_all_streams() {
    let work: Vec<Completion> =
        lock_state().streams.pending.iter().map(|work| work.completion.clone()).collect();
    work.iter().for_each(Completion::wait);
}
