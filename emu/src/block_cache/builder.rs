//! Decodes and lowers the instructions of one basic block.

use wavetank_isa::table::Flags;

use super::polling::{self, PollFinder};
use super::{Block, BlockCache, MicroOpSequence, OrderingClass, Terminator};
use crate::lower::Lowering;
use crate::state::ModeRegister;
use crate::statistics::MemoryOpId;

/// Bounds how far a wave executes between two checks of its limits.
const MAX_BLOCK_INSTRUCTION_COUNT: usize = 256;

/// Where blocks are split, besides at branches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BlockSplit {
    AtBranches,
    /// Before each instruction that has an [`OrderingClass`].
    AtMemoryOps,
    EveryInstruction,
}

impl BlockCache {
    pub(super) fn build_block(&mut self, start: u64, mode: ModeRegister) -> Block {
        let (code, config) = (&self.code, &self.code.config);
        let (mut pcs, mut micro_ops) = (Vec::new(), MicroOpSequence::default());
        let MicroOpSequence { ops, instruction_indices, .. } = &mut micro_ops;
        let (mut pc, mut max_ordering_class) = (start, OrderingClass::None);
        let first_memory_op = MemoryOpId(self.memory_op_pcs.len());
        let mut poll_finder = PollFinder::default();
        let terminator = loop {
            let instruction = match code.decode_at(pc) {
                Ok(instruction) => instruction,
                Err(fault) => break Terminator::Fault(fault),
            };
            let (ordering_class, poll_scope) =
                poll_finder.classify_instruction(&instruction, pc, |pc| code.decode_at(pc).ok());
            let starts_block = match self.split {
                BlockSplit::AtBranches => instruction.get_flags().contains(Flags::READS_CLOCK),
                BlockSplit::AtMemoryOps => ordering_class != OrderingClass::None,
                BlockSplit::EveryInstruction => true,
            };
            if pcs.len() == MAX_BLOCK_INSTRUCTION_COUNT || starts_block && !pcs.is_empty() {
                break Terminator::Next;
            }
            let memory_op = MemoryOpId(self.memory_op_pcs.len());
            if ordering_class != OrderingClass::None {
                self.memory_op_pcs.push(pc);
            }
            let (next_pc, first_op_index) = (pc + u64::from(instruction.size_bytes()), ops.len());
            let next_address = code.base_address + next_pc;
            let mut lowering =
                Lowering::new(config, mode, &instruction, next_address, memory_op, ops);
            let jump_target = match lowering.lower() {
                Ok(jump_target) => jump_target,
                Err(fault) => break Terminator::Fault(fault),
            };
            self.temporary_count = self.temporary_count.max(lowering.temporary_count);
            // The other schedulers execute on one thread, and order each poll themselves.
            if self.split == BlockSplit::AtBranches {
                if let Some(scope) = poll_scope {
                    let [before, after] = polling::create_poll_ops(&instruction, pc, scope, config);
                    ops.insert(first_op_index, before);
                    ops.push(after);
                }
                if polling::needs_fence(&instruction, ordering_class) {
                    ops.insert(first_op_index, polling::create_fence_op());
                }
            }
            let terminator = Terminator::from_instruction(&instruction, pc, jump_target, config);
            instruction_indices.resize(ops.len(), pcs.len() as u16);
            pcs.push(pc);
            (pc, max_ordering_class) = (next_pc, max_ordering_class.max(ordering_class));
            if let Some(terminator) = terminator {
                break terminator;
            }
        };
        // Removes the micro-ops of an instruction that failed to lower.
        ops.truncate(instruction_indices.len());
        if self.split != BlockSplit::AtBranches {
            micro_ops.disable_memory_op_compilation();
        }
        Block {
            start,
            mode,
            pcs: pcs.into(),
            micro_ops,
            terminator,
            end: pc,
            next: None,
            taken: None,
            predicted_target: None,
            ordering_class: max_ordering_class,
            first_memory_op: (max_ordering_class != OrderingClass::None).then_some(first_memory_op),
            execution_count: 0,
            reported_count: 0,
            next_tier_up_count: 0,
        }
    }
}
