//! Speculative execution of a copy of a wave.

use super::{ExitReason, Interpreter, ObservedBlock, Observer};
use crate::block_cache::{BlockCache, BlockResult, BlockSplit, KernelCode};
use crate::fault::FaultRecord;
use crate::memory::{AccessLog, ExecContext, ExecutionKind, MemoryView};
use crate::state::{Wave, Workgroup};

/// An interpreter that faults instead of changing global memory. Its statistics are discarded.
pub struct Probe<'a> {
    pub interpreter: Interpreter<'a>,
    /// The accesses of the last block.
    pub log: AccessLog,
}

impl<'a> Probe<'a> {
    pub fn new(code: &KernelCode, memory: &MemoryView<'a>) -> Self {
        let block_cache = BlockCache::new(code.clone(), BlockSplit::AtMemoryOps);
        Self {
            interpreter: Interpreter::new(block_cache, memory.create_view(false), None),
            log: AccessLog { execution_kind: ExecutionKind::Probe, ..AccessLog::default() },
        }
    }

    /// Only the first instruction of a block can access memory.
    pub fn execute_block(
        &mut self,
        wave: &mut Wave,
        workgroup: &mut Workgroup,
    ) -> Result<ExitReason, Box<FaultRecord>> {
        self.log.clear();
        self.interpreter.execute_wave(wave, workgroup, 1, &mut self.log)
    }
}

impl Observer for AccessLog {
    fn execute_block(
        &mut self,
        observed: ObservedBlock,
        wave: &mut Wave,
        context: &mut ExecContext,
    ) -> BlockResult {
        observed
            .block
            .micro_ops
            .execute(wave, &mut ExecContext { log: Some(self), ..context.reborrow() })
    }
}
