//! The state that a micro-op can access besides its wave.

use super::{AccessLog, MemoryView};
use crate::state::{AccessListener, VectorRegister};
use crate::statistics::MemoryOpStats;

pub struct ExecContext<'a> {
    pub memory: &'a MemoryView<'a>,
    pub lds: &'a mut [u8],
    /// The maximum barrier count of the workgroup's waves.
    pub barrier_count: &'a mut u32,
    pub memory_op_stats: &'a mut Vec<MemoryOpStats>,
    /// Holds the widened operands of a matrix instruction, and the temporaries of compiled code.
    pub workspace: &'a mut [VectorRegister],
    /// If present, records each access in full, which disables the fast paths.
    pub log: Option<&'a mut AccessLog>,
    pub listener: Option<&'a mut (dyn AccessListener + 'static)>,
}

impl ExecContext<'_> {
    /// The same context for a shorter lifetime, in which `log` or `listener` can be replaced.
    #[inline(always)]
    pub fn reborrow(&mut self) -> ExecContext<'_> {
        ExecContext {
            memory: self.memory,
            lds: self.lds,
            barrier_count: self.barrier_count,
            memory_op_stats: self.memory_op_stats,
            workspace: self.workspace,
            log: self.log.as_deref_mut(),
            listener: self.listener.as_deref_mut(),
        }
    }
}
