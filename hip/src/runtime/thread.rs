//! The state that HIP keeps for each host thread.

use std::cell::RefCell;
use std::mem::ManuallyDrop;

use crate::abi::version::get_major_version;
use crate::abi::{Error, ErrorCode, Status, StreamHandle};

/// The configuration of a `<<<...>>>` launch, between its push and its pop.
pub struct CallConfiguration {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_lds_bytes: u64,
    pub stream: StreamHandle,
    /// Written by `hipSetupArgument`.
    pub arguments: Vec<u8>,
}

#[derive(Default)]
pub struct ThreadState {
    /// What `hipGetLastError` returns.
    pub last_error: ErrorCode,
    /// What `hipExtGetLastError` returns.
    pub last_result: ErrorCode,
    pub call_configurations: Vec<CallConfiguration>,
    pub capture_mode: u32,
    pub context_depth: usize,
    /// Set during a call to an `_spt` function.
    pub is_null_stream_per_thread: bool,
    per_thread_stream: Option<StreamHandle>,
}

thread_local! {
    /// Never dropped, because exit handlers run after the destructors of thread-local variables.
    static THREAD: ManuallyDrop<RefCell<ThreadState>> = ManuallyDrop::default();
}

pub fn with_thread_state<T>(access: impl FnOnce(&mut ThreadState) -> T) -> T {
    THREAD.with(|thread| access(&mut thread.borrow_mut()))
}

/// The handle also identifies the thread.
pub fn get_per_thread_stream() -> StreamHandle {
    with_thread_state(|thread| *thread.per_thread_stream.get_or_insert_with(StreamHandle::generate))
}

/// Before HIP 7, every call replaces the last error. Since then, only an error does.
pub fn record_result(status: Status) {
    let is_error = status.is_err_and(|error| error != Error::NotReady);
    with_thread_state(|thread| {
        thread.last_result = status.into();
        if is_error || get_major_version() < 7 {
            thread.last_error = status.into();
        }
    });
}
