//! The runtime's state, and the execution of the program's work on one emulated device.
//!
//! There are two locks. [`lock_state`] guards the tables and is held briefly, so that queries never
//! wait for a kernel. [`lock_context`] guards the emulator and is held for a whole launch. A thread
//! that needs both takes the context first.

pub mod allocation;
pub mod capture;
pub mod compiler;
pub mod device;
pub mod endpoint;
pub mod event;
pub mod executable;
pub mod graph;
mod image;
pub mod kernel;
pub mod lifecycle;
pub mod memory;
pub mod module;
pub mod operation;
pub mod pool;
pub mod stream;
pub mod thread;
pub mod transfer;

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, MutexGuard, OnceLock, PoisonError};

use wavetank_emu::Context;

use crate::abi::{CaptureId, Error, EventHandle, ProgramHandle, Status};
use crate::diagnostics::get_recorder;

#[derive(Default)]
pub struct State {
    pub allocations: allocation::AllocationTable,
    pub pools: pool::PoolTable,
    pub modules: module::ModuleTable,
    pub streams: stream::StreamTable,
    pub events: HashMap<EventHandle, event::Event>,
    pub captures: HashMap<CaptureId, capture::Capture>,
    pub graphs: graph::GraphTable,
    pub programs: HashMap<ProgramHandle, compiler::Program>,
    pub settings: device::Settings,
    /// The first asynchronous error that no synchronizing call has returned yet.
    fault: Option<Error>,
}

/// Statics are never dropped, so exit handlers and static destructors can use the runtime.
static STATE: LazyLock<Mutex<State>> = LazyLock::new(|| {
    lifecycle::register_process_handlers();
    Mutex::default()
});
static CONTEXT: OnceLock<Mutex<Context>> = OnceLock::new();
/// Set in a child process that was forked while another thread was using the context.
static IS_CONTEXT_LOST: AtomicBool = AtomicBool::new(false);

pub fn lock_state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn lock_context() -> Status<MutexGuard<'static, Context>> {
    if IS_CONTEXT_LOST.load(Relaxed) {
        return Err(Error::NotInitialized);
    }
    let (device, recorder) = (device::get_device()?, get_recorder()?);
    let context = CONTEXT
        .get_or_init(|| Mutex::new(Context::new(device.clone(), recorder.get_context_options())));
    Ok(context.lock().unwrap_or_else(PoisonError::into_inner))
}

/// Keeps `error` for the next synchronizing call.
fn record_fault(error: Error) {
    lock_state().fault.get_or_insert(error);
}

pub fn take_fault() -> Status {
    lock_state().fault.take().map_or(Ok(()), Err)
}
