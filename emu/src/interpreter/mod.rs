//! The block dispatch loop, which executes one wave until it must pause.

mod observer;
mod probe;

pub use self::observer::{NoObserver, ObservedBlock, Observer};
pub use self::probe::Probe;
use crate::block_cache::{BlockCache, OrderingClass, Terminator, TierUpAction};
use crate::fault::{Fault, FaultRecord};
use crate::lower::WORKSPACE_REGISTER_COUNT;
use crate::memory::{ExecContext, MemoryView};
use crate::state::{BlockId, ModeRegister, VectorRegister, Wave, Workgroup};
use crate::statistics::{MemoryOpStats, Statistics};

/// How much `s_memtime` advances for each instruction, unless the timing model sets the clock.
const CYCLES_PER_INSTRUCTION: u64 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExitReason {
    /// The wave waits until its [`BarrierPhase`](crate::state::BarrierPhase) releases it.
    Barrier,
    Ended,
    /// Its time slice has expired, it spins, or the observer has made it yield.
    Yielded,
}

/// The part of an interpreter that does not depend on the launch.
pub struct InterpreterCache {
    block_cache: BlockCache,
    workspace: Box<[VectorRegister]>,
}

impl From<BlockCache> for InterpreterCache {
    fn from(block_cache: BlockCache) -> Self {
        Self { block_cache, workspace: bytemuck::zeroed_slice_box(WORKSPACE_REGISTER_COUNT) }
    }
}

/// One thread's code and counters for one launch.
pub struct Interpreter<'a> {
    pub block_cache: BlockCache,
    pub memory: MemoryView<'a>,
    memory_op_stats: Vec<MemoryOpStats>,
    workspace: Box<[VectorRegister]>,
    /// The instructions that a block executed before it faulted.
    partial_block_stats: Statistics,
    pub instruction_count: u64,
    max_instruction_count: u64,
    /// The maximum over the blocks that have executed since this was last reset.
    pub max_ordering_class: OrderingClass,
}

impl<'a> Interpreter<'a> {
    pub fn new(
        cache: impl Into<InterpreterCache>,
        memory: MemoryView<'a>,
        max_instruction_count: Option<u64>,
    ) -> Self {
        let InterpreterCache { block_cache, workspace } = cache.into();
        let mut memory_op_stats = Vec::new();
        block_cache.resize_memory_op_stats(&mut memory_op_stats);
        Self {
            block_cache,
            memory,
            memory_op_stats,
            workspace,
            partial_block_stats: Statistics::default(),
            instruction_count: 0,
            max_instruction_count: max_instruction_count.unwrap_or(u64::MAX),
            max_ordering_class: OrderingClass::None,
        }
    }

    /// Discards the statistics that have not been taken, so that no later launch reports them.
    pub fn into_cache(mut self) -> InterpreterCache {
        self.take_statistics();
        InterpreterCache { block_cache: self.block_cache, workspace: self.workspace }
    }

    pub fn take_statistics(&mut self) -> Statistics {
        let mut statistics = std::mem::take(&mut self.partial_block_stats);
        self.block_cache.take_statistics(&mut self.memory_op_stats, &mut statistics);
        statistics
    }

    /// Takes the counters of the first memory instruction of `block`, in constant time.
    pub fn take_first_memory_op_stats(&mut self, block: BlockId) -> MemoryOpStats {
        let id = self.block_cache.get_block(block).first_memory_op;
        id.map_or_default(|id| std::mem::take(&mut self.memory_op_stats[id.0]))
    }

    pub fn get_or_lower_block(&mut self, pc: u64, mode: ModeRegister) -> BlockId {
        self.block_cache.get_or_lower_block(pc, mode, &mut self.memory_op_stats)
    }

    /// Executes at least one block, and yields after the block that reaches `time_slice`
    /// instructions.
    pub fn execute_wave<O: Observer>(
        &mut self,
        wave: &mut Wave,
        workgroup: &mut Workgroup,
        time_slice: u64,
        observer: &mut O,
    ) -> Result<ExitReason, Box<FaultRecord>> {
        let workgroup_index = workgroup.index;
        let record_fault =
            |fault, pc, wave: &Wave| Box::new(wave.create_fault_record(fault, pc, workgroup_index));
        let mut context = ExecContext {
            memory: &self.memory,
            lds: bytemuck::cast_slice_mut(&mut workgroup.lds),
            barrier_count: &mut workgroup.barrier_count,
            memory_op_stats: &mut self.memory_op_stats,
            workspace: &mut self.workspace,
            log: None,
            listener: None,
        };
        let (initial_count, mut id, mut is_profiled) = (self.instruction_count, wave.block, false);
        wave.vgprs.reserve_temporaries(self.block_cache.temporary_count);
        loop {
            let block = &mut self.block_cache.blocks[id.0 as usize];
            if block.execution_count == block.next_tier_up_count {
                match self.block_cache.check_tier_up(id) {
                    TierUpAction::Profile => is_profiled = O::ALLOWS_PROFILING,
                    TierUpAction::Compile(ids) => {
                        observer.compile_blocks(&mut self.block_cache, &ids)
                    }
                }
                continue;
            }
            if observer.should_yield_before(block) && self.instruction_count > initial_count {
                return Ok(ExitReason::Yielded);
            }
            let block_length = block.pcs.len() as u64;
            if self.instruction_count + block_length > self.max_instruction_count {
                return Err(record_fault(Fault::InstructionLimit, block.start, wave));
            }
            let result = if std::mem::take(&mut is_profiled) {
                block.micro_ops.execute_with_profiling(wave, &mut context)
            } else {
                let (code, workgroup_state) =
                    (&self.block_cache.code, &mut workgroup.observer_state);
                let observed = ObservedBlock { id, block, code, workgroup_index, workgroup_state };
                observer.execute_block(observed, wave, &mut context)
            };
            if let Err((index, fault)) = result {
                self.partial_block_stats.blocks.push((block.pcs[..=index].into(), 1));
                return Err(record_fault(*fault, block.pcs[index], wave));
            }
            block.execution_count += 1;
            self.instruction_count += block_length;
            // Not `max`: a store after every block stalls the loads that follow it.
            if block.ordering_class > self.max_ordering_class {
                self.max_ordering_class = block.ordering_class;
            }
            wave.clock += block_length * CYCLES_PER_INSTRUCTION;

            let is_at_barrier = matches!(block.terminator, Terminator::Barrier);
            let successor = match block.terminator {
                Terminator::Branch(branch) if branch.is_taken(wave) => {
                    // Keeps this a branch, which the host predicts. With a conditional move, the
                    // next block would have a data dependency on the condition.
                    std::hint::black_box(());
                    block.taken
                }
                _ => block.next,
            };
            id = match successor {
                Some(successor) => successor,
                None if matches!(block.terminator, Terminator::End) => {
                    return Ok(ExitReason::Ended);
                }
                None => (self.block_cache.link_successor(id, wave, context.memory_op_stats))
                    .map_err(|(fault, pc)| record_fault(fault, pc, wave))?,
            };
            wave.block = id;
            if is_at_barrier {
                return Ok(ExitReason::Barrier);
            }
            if self.instruction_count - initial_count >= time_slice || wave.polls.is_spinning() {
                return Ok(ExitReason::Yielded);
            }
        }
    }
}
