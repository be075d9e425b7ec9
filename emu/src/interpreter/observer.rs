//! The hooks through which execution is instrumented.

use crate::block_cache::{Block, BlockCache, BlockResult, KernelCode};
use crate::memory::ExecContext;
use crate::state::{BlockId, ObserverState, Wave};

/// A block that a wave is about to execute.
pub struct ObservedBlock<'a> {
    pub id: BlockId,
    pub block: &'a Block,
    pub code: &'a KernelCode,
    pub workgroup_index: u64,
    pub workgroup_state: &'a mut ObserverState,
}

/// The interpreter is monomorphized for each observer, so a default method costs nothing.
pub trait Observer {
    /// Whether a profiling execution may bypass [`Observer::execute_block`].
    const ALLOWS_PROFILING: bool = false;

    /// Called before every block. The result is ignored for the first block of a time slice.
    #[inline(always)]
    fn should_yield_before(&mut self, _block: &Block) -> bool {
        false
    }

    #[inline(always)]
    fn execute_block(
        &mut self,
        observed: ObservedBlock,
        wave: &mut Wave,
        context: &mut ExecContext,
    ) -> BlockResult {
        observed.block.micro_ops.execute(wave, context)
    }

    /// Called once for each block that becomes hot.
    fn compile_blocks(&mut self, cache: &mut BlockCache, ids: &[BlockId]) {
        cache.compile_blocks(ids);
    }
}

pub struct NoObserver;

impl Observer for NoObserver {
    const ALLOWS_PROFILING: bool = true;
}
