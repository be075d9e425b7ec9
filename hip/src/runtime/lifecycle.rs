//! What happens to the runtime at a device reset, a fork and the process's exit.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{MutexGuard, TryLockError};
use std::time::{Duration, Instant};

use super::stream::wait_for_all_streams;
use super::{CONTEXT, IS_CONTEXT_LOST, State, lock_context, lock_state};
use crate::abi::{Error, Status};
use crate::diagnostics::{catch_panic, report_error};
use crate::ffi::process::{register_exit_handler, register_fork_handlers};

/// How long an exiting process waits for pending work, before and after it cancels that work.
const EXIT_TIMEOUT: Duration = Duration::from_secs(2);

/// Ends running kernels and waits. Set only at exit.
pub(super) static IS_CANCELLED: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// Held across a fork, so that the child's tables are consistent.
    static FORK_GUARD: ManuallyDrop<Cell<Option<MutexGuard<'static, State>>>> = ManuallyDrop::default();
}

/// Called at the first use of the runtime, so the exit handler runs after any that the program
/// registers later.
pub(super) fn register_process_handlers() {
    register_exit_handler(finish_pending_work);
    register_fork_handlers(prepare_fork, resume_parent, resume_child);
}

fn wait_until_idle() -> bool {
    let start = Instant::now();
    while !lock_state().streams.is_idle() {
        if start.elapsed() >= EXIT_TIMEOUT {
            return false;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    true
}

/// Deferred work may be waiting for the program, which will never continue.
extern "C" fn finish_pending_work() {
    _ = catch_panic("the exit handler", || {
        if !wait_until_idle() {
            let message = "the program exited without synchronizing, and its unfinished stream work was cancelled";
            report_error(Error::Deinitialized, message);
            IS_CANCELLED.store(true, Relaxed);
            wait_until_idle();
        }
    });
}

extern "C" fn prepare_fork() {
    FORK_GUARD.with(|guard| guard.set(Some(lock_state())));
}

extern "C" fn resume_parent() {
    FORK_GUARD.with(|guard| guard.set(None));
}

/// The child continues with a copy of the device, unless the parent had work in progress.
extern "C" fn resume_child() {
    let Some(mut state) = FORK_GUARD.with(|guard| guard.take()) else { return };
    let is_locked = CONTEXT
        .get()
        .is_some_and(|context| matches!(context.try_lock(), Err(TryLockError::WouldBlock)));
    if is_locked || !state.streams.is_idle() {
        IS_CONTEXT_LOST.store(true, Relaxed);
        for event in state.events.values() {
            event
                .get_completion()
                .into_iter()
                .flatten()
                .for_each(|completion| completion.complete());
        }
    }
    state.streams.abandon_work();
}

/// Destroys everything that the program has created. Module variables get their initial values.
pub fn reset_device() -> Status {
    wait_for_all_streams();
    let mut context = lock_context()?;
    let mut state = lock_state();
    state.release_all_allocations(&mut context);
    state.reset_modules(&mut context);
    context.reset_caches();
    let State { allocations, modules, programs, .. } = std::mem::take(&mut *state);
    *state = State { allocations, modules, programs, ..State::default() };
    Ok(())
}
