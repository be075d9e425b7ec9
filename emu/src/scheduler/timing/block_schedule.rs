//! The static schedule of each block.
//!
//! The ALU instructions between two memory instructions or waits are scheduled here as one group,
//! so that the replay costs one event per group instead of one per instruction.

use std::ops::Range;

use wavetank_isa::instruction::{Instruction, RegisterFile, Role, WaitCounts};
use wavetank_isa::table::{Access, AtomicOp, Control, Effect, SchedClass};

use super::sched_model::{IssueCost, Pipe};
use super::scoreboard::{AluGroup, Scoreboard};
use crate::device::Parameters;

/// The granularity of instruction fetches and prefetches.
pub const FETCH_BYTES: u64 = 256;

/// An ALU group ends after about this many cycles, so that other waves can use the pipes.
const MAX_GROUP_CYCLES: u32 = 128;

/// One event of the replay.
#[derive(Clone, Copy, Debug)]
pub struct ScheduleOp {
    /// The address of its first instruction.
    pub pc: u64,
    pub kind: OpKind,
}

#[derive(Clone, Copy, Debug)]
pub enum OpKind {
    Alu(AluGroup),
    ScalarMemory,
    /// `input_cycles` is the time that its addresses and data take to reach LDS.
    Lds {
        input_cycles: u16,
    },
    VectorMemory(VectorAccess),
    Wait(WaitCounts),
    Barrier {
        signals: bool,
        waits: bool,
    },
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct VectorAccess {
    pub direction: Direction,
    /// Whether it increments the vector load counter instead of the vector store counter.
    pub counts_as_load: bool,
    pub bypasses_l1: bool,
    /// If set, the access does not update the LRU order, so its lines are evicted first.
    pub is_non_temporal: bool,
    /// The bytes that all lanes of a store write, rounded up to dwords.
    pub store_bytes: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Load,
    Store,
    Atomic,
    CompareSwap,
}

/// The schedule of one block.
#[derive(Default)]
pub struct BlockSchedule {
    ops: Vec<ScheduleOp>,
    /// For each op, the PC and issue cycles of each of its instructions.
    issue_cycles: Vec<Vec<(u64, u32)>>,
    end_pc: u64,
}

impl BlockSchedule {
    /// `next` is the instruction after the block, unless the block ends with a branch.
    pub fn new(
        code: impl Iterator<Item = (u64, Instruction)>,
        next: Option<Instruction>,
        device: &Parameters,
    ) -> Self {
        let (mut schedule, mut scoreboard) = (Self::default(), Scoreboard::new(device));
        for (pc, instruction) in code {
            schedule.end_pc = pc + u64::from(instruction.size_bytes());
            if let Some(kind) = OpKind::classify_non_alu(&instruction, device) {
                schedule.ops.push(ScheduleOp { pc, kind });
                schedule.issue_cycles.push(vec![(pc, 1)]);
                continue;
            }
            let cost = IssueCost::from_instruction(&instruction, device);
            if !schedule.ops.last().is_some_and(|op| op.can_append(pc, &cost)) {
                schedule.ops.push(ScheduleOp { pc, kind: OpKind::Alu(AluGroup::default()) });
                schedule.issue_cycles.push(Vec::new());
                scoreboard.begin_group();
            }
            if let (Some(ScheduleOp { kind: OpKind::Alu(group), .. }), Some(issue_cycles)) =
                (schedule.ops.last_mut(), schedule.issue_cycles.last_mut())
            {
                issue_cycles
                    .push((pc, scoreboard.schedule_instruction(&instruction, &cost, group)));
            }
        }
        schedule.extend_last_group(next.map_or(0, |next| scoreboard.compute_memory_stall(&next)));
        schedule
    }

    /// Adds `cycles` to the last ALU instruction, so that they overlap with the waits after it.
    fn extend_last_group(&mut self, cycles: u32) {
        for (op, issue_cycles) in self.ops.iter_mut().zip(&mut self.issue_cycles).rev() {
            if let (OpKind::Alu(group), Some((_, weight))) = (&mut op.kind, issue_cycles.last_mut())
            {
                group.add_stall(cycles as u16);
                *weight += cycles;
                return;
            }
        }
    }
}

impl ScheduleOp {
    fn can_append(&self, pc: u64, cost: &IssueCost) -> bool {
        let OpKind::Alu(group) = self.kind else { return false };
        // The replay reserves a group's pipes from its start. That would start a long matrix
        // instruction too early, unless it begins the group.
        let is_first_matrix_op =
            cost.pipes.contains(&Pipe::Matrix) && group.pipes[Pipe::Matrix].busy_cycles == 0;
        u32::from(group.cycles) < MAX_GROUP_CYCLES
            && pc / FETCH_BYTES == self.pc / FETCH_BYTES
            && !is_first_matrix_op
    }
}

impl OpKind {
    /// Returns `None` for an instruction that can be part of an ALU group.
    fn classify_non_alu(instruction: &Instruction, device: &Parameters) -> Option<Self> {
        let (spec, barrier) =
            (instruction.op.spec(), |signals, waits| Self::Barrier { signals, waits });
        Some(match (spec.effect, spec.sched_class) {
            (Effect::Control(Control::Wait), _) => Self::Wait(instruction.get_wait_counts()),
            (Effect::Control(Control::Barrier), _) => barrier(true, true),
            (Effect::Control(Control::BarrierSignal), _) => barrier(true, false),
            // A wave repeats it while it waits, like a sleep, and uses no part of LDS.
            _ if instruction.op == wavetank_isa::table::Op::ds_gws_barrier => return None,
            (Effect::Control(Control::BarrierWait), _) => barrier(false, true),
            (Effect::Control(Control::End), _) => Self::End,
            (Effect::Memory { access, .. }, SchedClass::VectorMemory) => {
                Self::VectorMemory(VectorAccess::new(instruction, access))
            }
            (Effect::Memory { .. }, SchedClass::Lds) => {
                // LDS receives as many dwords per cycle as it has banks.
                let sources =
                    instruction.iter_uses().filter(|range| range.file != RegisterFile::Scalar);
                let dword_count = sources.map(|range| range.indices.len() as u32).sum::<u32>()
                    * instruction.dialect.wave.lane_count();
                Self::Lds { input_cycles: dword_count.div_ceil(device.lds_banks) as u16 }
            }
            (Effect::Memory { .. }, _) => Self::ScalarMemory,
            _ => return None,
        })
    }
}

impl VectorAccess {
    fn new(instruction: &Instruction, access: Access) -> Self {
        let direction = match access {
            Access::Store(_) | Access::StoreFormat { .. } => Direction::Store,
            Access::Atomic { op: AtomicOp::CompareSwap, .. } => Direction::CompareSwap,
            Access::Atomic { .. } => Direction::Atomic,
            _ => Direction::Load,
        };
        let dword_count =
            instruction.get_registers(Role::Data0).map_or(0, |data| data.indices.len());
        Self {
            direction,
            counts_as_load: instruction.get_wait_counters().vector_load,
            bypasses_l1: instruction.get_cache_scope().bypasses_l1(),
            is_non_temporal: instruction.is_non_temporal(),
            store_bytes: (4 * dword_count as u32 * instruction.dialect.wave.lane_count()) as u16,
        }
    }
}

/// The schedules of the executed blocks. `blocks` is indexed by block id.
#[derive(Default)]
pub struct ScheduleTable {
    pub ops: Vec<ScheduleOp>,
    pub issue_cycles: Vec<Vec<(u64, u32)>>,
    pub blocks: Vec<BlockEntry>,
}

pub struct BlockEntry {
    pub ops: Range<u32>,
    /// The address after its last instruction.
    pub end_pc: u64,
}

impl ScheduleTable {
    pub fn push_block(&mut self, schedule: &BlockSchedule) {
        let first_op = self.ops.len() as u32;
        self.ops.extend(&schedule.ops);
        self.issue_cycles.extend_from_slice(&schedule.issue_cycles);
        self.blocks
            .push(BlockEntry { ops: first_op..self.ops.len() as u32, end_pc: schedule.end_pc });
    }
}
