//! The observer that records a trace.

use super::Trace;
use crate::block_cache::{Block, BlockCache, BlockResult, OrderingClass};
use crate::interpreter::{ObservedBlock, Observer};
use crate::memory::ExecContext;
use crate::state::{BlockId, Wave};

/// The minimum ordering class of the instructions that must execute at their simulated time.
pub struct RunAheadLimit(OrderingClass);

impl RunAheadLimit {
    pub fn new(may_poll: bool) -> Self {
        // The time of an update is unobservable unless a wave can poll for it.
        Self(if may_poll { OrderingClass::Update } else { OrderingClass::Poll })
    }

    /// Whether `block` must execute at its simulated time. A compare-and-swap lowers the limit,
    /// since its loop starts with an ordinary load, which must be synchronized too.
    #[inline(always)]
    pub fn requires_synchronization(&mut self, block: &Block) -> bool {
        match block.ordering_class {
            OrderingClass::CompareSwap => self.0 = self.0.min(OrderingClass::Memory),
            OrderingClass::LdsCompareSwap => self.0 = OrderingClass::Lds,
            _ => {}
        }
        block.ordering_class >= self.0
    }
}

/// Records the blocks that `inner` executes, which must be split at memory operations.
pub struct Tracer<'a, O> {
    pub trace: &'a mut Trace,
    pub limit: &'a mut RunAheadLimit,
    pub inner: &'a mut O,
}

impl<O: Observer> Observer for Tracer<'_, O> {
    #[inline(always)]
    fn should_yield_before(&mut self, block: &Block) -> bool {
        self.limit.requires_synchronization(block)
            || self.trace.is_full()
            || self.inner.should_yield_before(block)
    }

    #[inline(always)]
    fn execute_block(
        &mut self,
        observed: ObservedBlock,
        wave: &mut Wave,
        context: &mut ExecContext,
    ) -> BlockResult {
        let id = observed.id;
        let context = &mut ExecContext { listener: Some(&mut *self.trace), ..context.reborrow() };
        self.inner.execute_block(observed, wave, context)?;
        self.trace.finish_block(id);
        Ok(())
    }

    fn compile_blocks(&mut self, cache: &mut BlockCache, ids: &[BlockId]) {
        self.inner.compile_blocks(cache, ids);
    }
}
