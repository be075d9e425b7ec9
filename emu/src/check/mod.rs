//! The correctness checks: an observer that executes a block one instruction at a time.

mod block_checker;
mod clocks;
mod compiled_sequence;
mod history;
mod instruction_info;
mod lds;
mod memory;
mod padding;
mod races;
pub mod register;
mod replay;
mod roles;
mod scratch;
mod shadow;
mod speculation;
mod waits;

use std::collections::HashMap;
use std::mem::Discriminant;

use self::block_checker::BlockChecker;
use self::compiled_sequence::CompiledSequence;
use self::instruction_info::InstructionInfo;
use self::roles::AccessRoles;
use self::shadow::{Shadow, WorkgroupShadow};
use self::speculation::Speculator;
use crate::block_cache::{Block, BlockCache, BlockResult, KernelCode};
use crate::fault::{Fault, Violation, ViolationRecord};
use crate::interpreter::{ObservedBlock, Observer};
use crate::jit::{self, CompileRequest, LiveOut};
use crate::lower::KernelConfig;
use crate::memory::{AccessLog, ExecContext, ExecutionKind, MemoryView};
use crate::state::{BlockId, VectorRegisterFile, Wave, Workgroup};
use crate::statistics::MemoryOpStats;

/// The checker's analyses and compiled code for the blocks of one block cache.
#[derive(Default)]
pub struct CheckerCache {
    block_infos: Vec<Box<[InstructionInfo]>>,
}

/// One thread's checker for one launch.
pub struct Checker<'d> {
    config: KernelConfig,
    /// Static and dynamic LDS, before rounding to the allocation granule.
    lds_bytes: u32,
    log: AccessLog,
    shadow_log: AccessLog,
    /// Receives the counters of shadow accesses, which are discarded.
    shadow_stats: Vec<MemoryOpStats>,
    violations: Vec<ViolationRecord>,
    /// The index in `violations` by pc, kind and, for a race, the other access's pc.
    violation_indices: HashMap<(u64, Discriminant<Violation>, Option<u64>), usize>,
    roles: AccessRoles,
    speculator: Speculator<'d>,
    /// By [`BlockId`]; empty for a block that has not executed.
    block_infos: Vec<Box<[InstructionInfo]>>,
}

impl<'d> Checker<'d> {
    pub fn new(
        code: &KernelCode,
        lds_bytes: u32,
        memory: &MemoryView<'d>,
        cache: CheckerCache,
    ) -> Self {
        // Findings must not depend on the earlier launches.
        let memory_infos =
            cache.block_infos.iter().flatten().filter_map(|info| info.memory.as_ref());
        memory_infos.for_each(|memory| memory.has_executed.set(false));
        let shadow_log =
            AccessLog { execution_kind: ExecutionKind::Shadow, ..AccessLog::default() };
        Self {
            config: code.config,
            lds_bytes,
            block_infos: cache.block_infos,
            log: AccessLog::default(),
            shadow_log,
            shadow_stats: Vec::new(),
            violations: Vec::new(),
            violation_indices: HashMap::new(),
            roles: AccessRoles::default(),
            speculator: Speculator::new(code, memory),
        }
    }

    pub fn into_cache(self) -> CheckerCache {
        CheckerCache { block_infos: self.block_infos }
    }

    /// In order of first occurrence.
    pub fn take_violations(&mut self) -> Vec<ViolationRecord> {
        self.violation_indices.clear();
        self.violations.retain(|ViolationRecord { first, .. }| {
            !matches!(&first.fault, Fault::Violation(violation) if self.roles.is_synchronization(first.pc, violation))
        });
        std::mem::take(&mut self.violations)
    }

    /// Marks all of the workgroup's LDS as undefined.
    pub fn start_workgroup(&self, workgroup: &mut Workgroup) {
        let state =
            workgroup.observer_state.get_or_insert_with(|| Box::new(WorkgroupShadow::default()));
        downcast_state::<WorkgroupShadow>(state).reset(workgroup.lds.len());
    }

    /// Marks scratch as undefined, and all registers after the first `sgpr_count` and `vgpr_count`.
    pub fn start_wave(&self, wave: &mut Wave, sgpr_count: usize, vgpr_count: usize) {
        let mut state = wave.observer_state.take().unwrap_or_else(|| {
            // The interpreter adds temporaries on demand, but not to the shadow wave.
            wave.vgprs.reserve_temporaries(VectorRegisterFile::MAX_TEMPORARY_COUNT);
            Box::new(Shadow::new(wave, &self.config))
        });
        downcast_state::<Shadow>(&mut state).reset(wave, &self.config, sgpr_count, vgpr_count);
        wave.observer_state = Some(state);
    }

    #[inline(always)]
    fn get_or_analyze_block(
        &mut self,
        id: BlockId,
        block: &Block,
        code: &KernelCode,
    ) -> &mut Box<[InstructionInfo]> {
        let index = id.0 as usize;
        if self.block_infos.get(index).is_none_or(|infos| infos.is_empty()) {
            self.block_infos.resize_with(self.block_infos.len().max(index + 1), Box::default);
            self.block_infos[index] = analyze_block(block, code);
        }
        &mut self.block_infos[index]
    }
}

#[cold]
fn analyze_block(block: &Block, code: &KernelCode) -> Box<[InstructionInfo]> {
    let analyze = |(index, (pc, instruction))| {
        InstructionInfo::new(
            pc,
            &instruction,
            block.micro_ops.find_op_range(index),
            &code.config,
            block.mode,
        )
    };
    code.decode_block(block).enumerate().map(analyze).collect()
}

const MISSING_SHADOW: &str = "the checker must start each wave and workgroup that it observes";

#[inline(always)]
fn downcast_state<T: 'static>(state: &mut Box<dyn std::any::Any + Send>) -> &mut T {
    state.downcast_mut().expect(MISSING_SHADOW)
}

/// The compiled code is the checker's, so no unchecked launch may use its block cache.
impl Observer for Checker<'_> {
    fn execute_block(
        &mut self,
        observed: ObservedBlock,
        wave: &mut Wave,
        context: &mut ExecContext,
    ) -> BlockResult {
        let ObservedBlock { id, block, code, workgroup_index, workgroup_state } = observed;
        let infos = std::mem::take(self.get_or_analyze_block(id, block, code));
        let mut wave_state = wave.observer_state.take().expect(MISSING_SHADOW);
        self.shadow_stats.resize(context.memory_op_stats.len(), MemoryOpStats::default());
        let mut block_checker = BlockChecker {
            checker: self,
            wave,
            shadow: downcast_state(&mut wave_state),
            workgroup: downcast_state(workgroup_state.as_mut().expect(MISSING_SHADOW)),
            workgroup_index,
            context,
        };
        let result = code.config.simd_level.vectorize(
            #[inline(always)]
            || block_checker.check_block(&infos, &block.micro_ops.ops),
        );
        wave.observer_state = Some(wave_state);
        self.block_infos[id.0 as usize] = infos;
        result
    }

    fn compile_blocks(&mut self, cache: &mut BlockCache, ids: &[BlockId]) {
        ids.iter()
            .for_each(|id| cache.blocks[id.0 as usize].micro_ops.disable_memory_op_compilation());
        let create_request = |&id: &BlockId| {
            let block = cache.get_block(id);
            let infos = self.get_or_analyze_block(id, block, &cache.code);
            CompileRequest {
                micro_ops: &block.micro_ops.ops,
                instruction_indices: &block.micro_ops.instruction_indices,
                ranges: CompiledSequence::list_op_ranges(infos, &block.micro_ops.ops),
                live_out: LiveOut::Instrumented,
            }
        };
        let requests: Vec<_> = ids.iter().map(create_request).collect();
        let mut functions = jit::compile_blocks(&cache.code.config, &requests).into_iter();
        for &id in ids {
            CompiledSequence::install_compiled_code(
                &mut self.block_infos[id.0 as usize],
                &cache.get_block(id).micro_ops.ops,
                &mut functions,
            );
        }
    }
}
