//! Records what the timed stepper needs of some workgroups: from the cycle model, when each
//! instruction issues and each access completes; from the front end, what each access returns.

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, PoisonError};

use enum_map::Enum;

use crate::block_cache::BlockResult;
use crate::interpreter::{ObservedBlock, Observer};
use crate::memory::ExecContext;
use crate::state::{SgprIndex, VectorRegister, VgprIndex, Wave};
use crate::statistics::MemoryOpStats;

/// Identifies a wave in a launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WaveId {
    /// The linear index of the workgroup in the grid.
    pub workgroup: u64,
    /// The wave's index in its workgroup.
    pub wave: u32,
}

/// The counter that tracks an access until it completes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Enum)]
pub enum WaitCounter {
    VectorLoad,
    VectorStore,
    Lds,
    Scalar,
}

impl WaitCounter {
    pub(crate) fn from_vector_access(counts_as_load: bool) -> Self {
        if counts_as_load { Self::VectorLoad } else { Self::VectorStore }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct IssuedInstruction {
    pub cycle: u64,
    pub pc: u64,
}

pub struct RecordedAccess {
    /// An index into [`WaveRecord::instructions`].
    pub instruction_index: usize,
    pub counter: WaitCounter,
    /// The latest completion time that is known of any of its requests.
    pub completion: u64,
    pub pending_response_count: u32,
    /// Identifies a vector access among the outstanding ones of its counter.
    pub sequence_number: u8,
}

/// The effect on the registers of an instruction that depends on memory or on time.
pub struct RecordedResult {
    /// The number of instructions that the wave executed before it.
    pub instruction_index: usize,
    pub stats: MemoryOpStats,
    pub sgprs: Vec<(SgprIndex, u32)>,
    pub vgprs: Vec<(VgprIndex, VectorRegister)>,
}

#[derive(Default)]
pub struct WaveRecord {
    pub instructions: Vec<IssuedInstruction>,
    pub accesses: Vec<RecordedAccess>,
    /// The front end executes ahead, so these extend beyond `instructions`.
    pub results: Vec<RecordedResult>,
    executed_count: usize,
    /// No access before this index waits for a response.
    first_pending_index: usize,
}

pub struct WaveRecorder {
    workgroups: HashSet<u64>,
    records: Mutex<HashMap<WaveId, WaveRecord>>,
}

impl WaveRecorder {
    pub fn new(workgroups: HashSet<u64>) -> Self {
        Self { workgroups, records: Mutex::default() }
    }

    pub fn contains_workgroup(&self, index: u64) -> bool {
        self.workgroups.contains(&index)
    }

    pub fn take_records(&self) -> HashMap<WaveId, WaveRecord> {
        std::mem::take(&mut self.records.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn update_record(&self, id: WaveId, update: impl FnOnce(&mut WaveRecord)) {
        if self.contains_workgroup(id.workgroup) {
            let mut records = self.records.lock().unwrap_or_else(PoisonError::into_inner);
            update(records.entry(id).or_default());
        }
    }

    /// Records consecutive instructions from `start`, each given by its PC and its issue cycles.
    #[cold]
    pub fn record_issue(&self, id: WaveId, mut start: u64, instructions: &[(u64, u32)]) {
        self.update_record(id, |record| {
            for &(pc, cycle_count) in instructions {
                record.instructions.push(IssuedInstruction { cycle: start, pc });
                start += u64::from(cycle_count);
            }
        });
    }

    /// Records the access of the instruction that issues next. It completes at `completion`, or
    /// after `pending_response_count` responses.
    #[cold]
    pub fn record_access(
        &self,
        id: WaveId,
        (counter, sequence_number): (WaitCounter, u8),
        completion: u64,
        pending_response_count: u32,
    ) {
        self.update_record(id, |record| {
            record.accesses.push(RecordedAccess {
                instruction_index: record.instructions.len(),
                counter,
                completion,
                pending_response_count,
                sequence_number,
            });
        });
    }

    #[cold]
    pub fn record_response(
        &self,
        id: WaveId,
        (counter, sequence_number): (WaitCounter, u8),
        time: u64,
    ) {
        self.update_record(id, |record| {
            let is_pending = |access: &RecordedAccess| access.pending_response_count > 0;
            let accesses = &mut record.accesses[record.first_pending_index..];
            if let Some(access) = accesses.iter_mut().find(|access| {
                is_pending(access)
                    && (access.counter, access.sequence_number) == (counter, sequence_number)
            }) {
                access.completion = access.completion.max(time);
                access.pending_response_count -= 1;
            }
            record.first_pending_index +=
                accesses.iter().take_while(|access| !is_pending(access)).count();
        });
    }
}

/// Blocks must be split at memory operations.
impl Observer for &WaveRecorder {
    fn execute_block(
        &mut self,
        ObservedBlock { block, code, workgroup_index, .. }: ObservedBlock,
        wave: &mut Wave,
        context: &mut ExecContext,
    ) -> BlockResult {
        let micro_ops = &block.micro_ops;
        let (mut result, first_ops) = (None, micro_ops.find_op_range(0));
        if let Some(memory_op) = block.first_memory_op {
            let initial_sgprs = wave.sgprs.clone();
            context.memory_op_stats[memory_op.0] = MemoryOpStats::default();
            micro_ops.interpret_range(first_ops.clone(), wave, context)?;
            let sgprs = (0..SgprIndex::STATE_END.0).map(SgprIndex);
            let sgprs = sgprs.filter(|&sgpr| wave.sgprs[sgpr] != initial_sgprs[sgpr]);
            let mut vgprs = Vec::new();
            for (_, instruction) in code.decode_block(block).take(1) {
                let indices = instruction
                    .iter_defs()
                    .flat_map(|range| range.get_vector_indices(code.config.vgpr_count));
                let indices = indices.map(|index| VgprIndex::FIRST_VGPR.offset_by(index));
                vgprs.extend(indices.map(|vgpr| (vgpr, wave.vgprs[vgpr])));
            }
            vgprs.shrink_to_fit();
            let sgprs = sgprs.map(|sgpr| (sgpr, wave.sgprs[sgpr])).collect();
            result = Some((context.memory_op_stats[memory_op.0].clone(), sgprs, vgprs));
        }
        let remaining_ops = if result.is_some() { first_ops.end } else { 0 }..micro_ops.ops.len();
        micro_ops.interpret_range(remaining_ops, wave, context)?;
        self.update_record(WaveId { workgroup: workgroup_index, wave: wave.index }, |record| {
            let instruction_index = record.executed_count;
            record.results.extend(result.map(|(stats, sgprs, vgprs)| RecordedResult {
                instruction_index,
                stats,
                sgprs,
                vgprs,
            }));
            record.executed_count += block.pcs.len();
        });
        Ok(())
    }
}
