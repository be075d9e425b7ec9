//! The cache of a kernel's basic blocks, which are lowered when a wave first reaches them.

mod block;
mod builder;
mod kernel_code;
mod micro_op_sequence;
mod ordering;
mod polling;
mod terminator;
mod tier_up;

use std::collections::HashMap;
use std::sync::Arc;

pub use self::block::Block;
pub use self::builder::BlockSplit;
pub use self::kernel_code::{KernelCode, decode_kernel};
pub use self::micro_op_sequence::{BlockResult, MicroOpSequence};
pub use self::ordering::OrderingClass;
pub use self::polling::may_poll;
pub use self::terminator::Terminator;
pub use self::tier_up::{TierUpAction, TierUpConfig};
use crate::fault::Fault;
use crate::state::{BlockId, ModeRegister, Wave};
use crate::statistics::{MemoryOpStats, Statistics};

/// Deeper calls are omitted from a backtrace.
const MAX_CALL_DEPTH: usize = 1 << 12;

/// One thread's blocks of one kernel. It can be reused across launches: execution counts and
/// compiled code persist, and affect neither results nor statistics.
pub struct BlockCache {
    pub code: KernelCode,
    pub split: BlockSplit,
    pub blocks: Vec<Block>,
    /// The maximum number of temporary vector registers that a block uses.
    pub temporary_count: usize,
    /// The blocks that have reached half of the JIT threshold and are not compiled.
    warm_blocks: Vec<BlockId>,
    block_ids: HashMap<(u64, ModeRegister), BlockId>,
    /// By `MemoryOpId`.
    memory_op_pcs: Vec<u64>,
}

impl BlockCache {
    /// Lowers the kernel's first block, which is [`BlockId::ENTRY`].
    pub fn new(code: KernelCode, split: BlockSplit) -> Self {
        let (entry_pc, entry_mode) = (code.entry_pc, code.entry_mode);
        let mut cache = Self {
            code,
            split,
            blocks: Vec::new(),
            temporary_count: 0,
            warm_blocks: Vec::new(),
            block_ids: HashMap::new(),
            memory_op_pcs: Vec::new(),
        };
        cache.get_or_lower_block(entry_pc, entry_mode, &mut Vec::new());
        cache
    }

    pub fn get_block(&self, id: BlockId) -> &Block {
        &self.blocks[id.0 as usize]
    }

    /// Gives `memory_op_stats` an element for each `MemoryOpId`.
    pub fn resize_memory_op_stats(&self, memory_op_stats: &mut Vec<MemoryOpStats>) {
        memory_op_stats.resize(self.memory_op_pcs.len(), MemoryOpStats::default());
    }

    pub fn get_or_lower_block(
        &mut self,
        pc: u64,
        mode: ModeRegister,
        memory_op_stats: &mut Vec<MemoryOpStats>,
    ) -> BlockId {
        if let Some(&id) = self.block_ids.get(&(pc, mode)) {
            return id;
        }
        let (id, block) = (BlockId(self.blocks.len() as u32), self.build_block(pc, mode));
        self.blocks.push(block);
        self.block_ids.insert((pc, mode), id);
        self.resize_memory_op_stats(memory_op_stats);
        id
    }

    /// Finds the successor of the block that `wave` has just executed, and chains the two. An error
    /// holds the `pc` of the fault.
    #[inline(never)]
    pub fn link_successor(
        &mut self,
        predecessor: BlockId,
        wave: &mut Wave,
        memory_op_stats: &mut Vec<MemoryOpStats>,
    ) -> Result<BlockId, (Fault, u64)> {
        let (block, base_address) = (self.get_block(predecessor), self.code.base_address);
        let (mut pc, mut mode, mut is_taken) = (block.end, block.mode, false);
        match block.terminator {
            Terminator::Branch(branch) if branch.is_taken(wave) => {
                (pc, is_taken) = (branch.target, true)
            }
            Terminator::NewMode => {
                mode = ModeRegister::from_sgprs(&wave.sgprs, self.code.config.dialect)
            }
            Terminator::Call(target) => {
                if wave.return_addresses.len() < MAX_CALL_DEPTH {
                    wave.return_addresses.push(block.end);
                }
                pc = target.read_uniform(&wave.sgprs).wrapping_sub(base_address);
            }
            Terminator::Jump(target) => {
                pc = target.read_uniform(&wave.sgprs).wrapping_sub(base_address);
                wave.return_addresses.pop_if(|return_pc| *return_pc == pc);
            }
            Terminator::Fault(ref fault) => return Err((fault.clone(), block.end)),
            _ => {}
        }
        let is_successor =
            |&id: &BlockId| (self.get_block(id).start, self.get_block(id).mode) == (pc, mode);
        let successor = match block.predicted_target.filter(is_successor) {
            Some(id) => id,
            None if self.code.is_valid_pc(pc) => self.get_or_lower_block(pc, mode, memory_op_stats),
            None => {
                let last_pc = block.pcs.last().copied().unwrap_or(block.start);
                return Err((Fault::InvalidPc(base_address.wrapping_add(pc)), last_pc));
            }
        };
        wave.vgprs.reserve_temporaries(self.temporary_count);
        let block = &mut self.blocks[predecessor.0 as usize];
        *match block.terminator {
            Terminator::NewMode | Terminator::Call(_) | Terminator::Jump(_) => {
                &mut block.predicted_target
            }
            _ if is_taken => &mut block.taken,
            _ => &mut block.next,
        } = Some(successor);
        Ok(successor)
    }

    /// Moves the counts since the last call to `statistics`.
    pub fn take_statistics(
        &mut self,
        memory_op_stats: &mut [MemoryOpStats],
        statistics: &mut Statistics,
    ) {
        for block in
            self.blocks.iter_mut().filter(|block| block.execution_count > block.reported_count)
        {
            statistics
                .blocks
                .push((Arc::clone(&block.pcs), block.execution_count - block.reported_count));
            block.reported_count = block.execution_count;
        }
        let nonzero = self
            .memory_op_pcs
            .iter()
            .zip(memory_op_stats)
            .filter(|(_, stats)| **stats != MemoryOpStats::default());
        statistics.memory_ops.extend(nonzero.map(|(&pc, stats)| (pc, std::mem::take(stats))));
    }
}
