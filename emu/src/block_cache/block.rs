//! A basic block: instructions that execute in sequence, in one mode.

use std::sync::Arc;

use super::{MicroOpSequence, OrderingClass, Terminator};
use crate::jit::{CompileRequest, LiveOut};
use crate::state::{BlockId, ModeRegister};
use crate::statistics::MemoryOpId;

/// Addresses are offsets in the image.
pub struct Block {
    pub start: u64,
    pub mode: ModeRegister,
    pub pcs: Arc<[u64]>,
    pub micro_ops: MicroOpSequence,
    pub terminator: Terminator,
    /// The address after the last instruction.
    pub end: u64,
    /// The fall-through and the branch successor, once they are linked.
    pub next: Option<BlockId>,
    pub taken: Option<BlockId>,
    /// The inline cache for the successor of an indirect branch or a mode change.
    pub(super) predicted_target: Option<BlockId>,
    /// The maximum over its instructions.
    pub ordering_class: OrderingClass,
    /// The counters of the first instruction that has an ordering class.
    pub first_memory_op: Option<MemoryOpId>,
    /// Over all launches that have used the cache.
    pub execution_count: u64,
    /// The part of `execution_count` that has been taken as statistics.
    pub(super) reported_count: u64,
    /// The `execution_count` at which [`BlockCache::check_tier_up`](super::BlockCache::check_tier_up) is due.
    pub next_tier_up_count: u64,
}

impl Block {
    pub(super) fn create_compile_request(&self) -> CompileRequest<'_> {
        CompileRequest {
            micro_ops: &self.micro_ops.ops,
            instruction_indices: &self.micro_ops.instruction_indices,
            ranges: self.micro_ops.list_compilable_ranges(),
            live_out: match self.terminator {
                Terminator::End => LiveOut::Nothing,
                _ => LiveOut::Unknown,
            },
        }
    }
}
