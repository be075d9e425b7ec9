//! How a running launch and its host signal each other.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::MemoryView;
use crate::fault::ExecResult;

/// Receives `s_sendmsg MSG_INTERRUPT`, on the thread that executes the wave.
pub trait InterruptHandler: Sync {
    fn handle_interrupt(&self, memory: &MemoryView) -> ExecResult;
}

#[derive(Clone, Copy, Default)]
pub struct HostPort<'a> {
    pub cancel: Option<&'a AtomicBool>,
    pub interrupt_handler: Option<&'a dyn InterruptHandler>,
}

impl HostPort<'_> {
    #[inline]
    pub fn is_cancelled(&self) -> bool {
        self.cancel.is_some_and(|flag| flag.load(Relaxed))
    }
}
