//! The dependences between the instructions of one block, for a wave that has exclusive use of its
//! SIMD. Only RDNA has interlocks; on GCN and CDNA the compiler inserts wait states instead.

use std::collections::HashMap;

use enum_map::EnumMap;
use wavetank_isa::instruction::{Instruction, RegisterFile, RegisterRange};
use wavetank_isa::table::{Flags, Op, SchedClass};

use super::sched_model::{IssueCost, Pipe};
use crate::device::Parameters;

/// The cycles from a scalar instruction to the end of an `s_wait_alu` for its result, as thread
/// traces of gfx1201 show.
const SCALAR_WRITEBACK_CYCLES: u32 = 8;

#[derive(Clone, Copy, Debug, Default)]
pub struct AluGroup {
    /// Its duration for a wave that has exclusive use of the SIMD.
    pub cycles: u16,
    pub pipes: EnumMap<Pipe, PipeUsage>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct PipeUsage {
    pub busy_cycles: u16,
    /// The cycles for which the pipe stays busy after the group has issued.
    pub tail_cycles: u16,
}

impl AluGroup {
    /// Appends `cycles` in which the wave issues nothing.
    pub fn add_stall(&mut self, cycles: u16) {
        self.cycles += cycles;
        for usage in self.pipes.values_mut() {
            usage.tail_cycles = usage.tail_cycles.saturating_sub(cycles);
        }
    }
}

type Register = (RegisterFile, u16);

/// When a result can be read.
#[derive(Clone, Copy, Default)]
struct ReadyTime {
    /// By a vector instruction, to which results are forwarded.
    vector: u32,
    /// By any other instruction.
    other: u32,
}

#[derive(Default)]
pub struct Scoreboard {
    vector_result_latency: u32,
    now: u32,
    busy_until: EnumMap<Pipe, u32>,
    ready_times: HashMap<Register, ReadyTime>,
    /// When all vector instructions have written their results.
    vector_writeback_time: u32,
    /// When the latest vector instruction that writes EXEC has done so.
    exec_ready_time: u32,
    /// When the latest scalar instruction has written its SGPR.
    scalar_writeback_time: u32,
}

impl Scoreboard {
    pub fn new(device: &Parameters) -> Self {
        Self { vector_result_latency: device.vector_result_latency, ..Self::default() }
    }

    /// The replay accounts for the pipes between groups.
    pub fn begin_group(&mut self) {
        self.busy_until = EnumMap::default();
    }

    /// Adds `instruction` to `group`, and returns the cycles by which the group grows.
    pub fn schedule_instruction(
        &mut self,
        instruction: &Instruction,
        cost: &IssueCost,
        group: &mut AluGroup,
    ) -> u32 {
        let earliest = self.now.max(self.find_operand_time(instruction, cost.is_vector()));
        let start = cost.pipes.iter().map(|&pipe| self.busy_until[pipe]).fold(earliest, u32::max);
        if cost.latency > 0 {
            self.record_results(instruction, cost, start);
        }
        for &pipe in cost.pipes {
            self.busy_until[pipe] = start + cost.resource_cycles;
            group.pipes[pipe].busy_cycles += cost.resource_cycles as u16;
        }
        let added_cycles = start + cost.issue_cycles - self.now;
        self.now += added_cycles;
        group.cycles += added_cycles as u16;
        for (pipe, usage) in &mut group.pipes {
            usage.tail_cycles = self.busy_until[pipe].saturating_sub(self.now) as u16;
        }
        added_cycles
    }

    /// Returns the cycles for which `instruction`, if it accesses memory, waits after the scheduled
    /// instructions. LDS and vector memory instructions wait until no VGPR write is pending
    /// (`VA_VDST` is 0), whichever registers they use.
    pub fn compute_memory_stall(&self, instruction: &Instruction) -> u32 {
        let ready_time = match instruction.op.spec().sched_class {
            SchedClass::Lds | SchedClass::VectorMemory => self.vector_writeback_time,
            SchedClass::ScalarMemory => self.find_operand_time(instruction, false),
            _ => 0,
        };
        ready_time.saturating_sub(self.now)
    }

    fn find_operand_time(&self, instruction: &Instruction, is_vector: bool) -> u32 {
        let operands = instruction.iter_uses().flat_map(iter_registers);
        let ready_times = operands.filter_map(|register| self.ready_times.get(&register));
        if is_vector {
            return ready_times.map(|ready| ready.vector).fold(0, u32::max);
        }
        let implicit_time = match instruction.op {
            // Bit 0 is `sa_sdst`.
            Op::s_waitcnt_depctr if instruction.modifiers.immediate & 1 == 0 => {
                self.scalar_writeback_time
            }
            _ if instruction.get_flags().contains(Flags::READS_EXEC) => self.exec_ready_time,
            _ => 0,
        };
        ready_times.map(|ready| ready.other).fold(implicit_time, u32::max)
    }

    fn record_results(&mut self, instruction: &Instruction, cost: &IssueCost, start: u32) {
        let mut ready = ReadyTime { vector: start + cost.latency, other: start + cost.latency };
        if cost.is_vector() {
            let last_pass = start + cost.resource_cycles - 1;
            ready.other = ready.other.max(last_pass + self.vector_result_latency);
            self.vector_writeback_time = self.vector_writeback_time.max(ready.other);
            if instruction.writes_exec() {
                self.exec_ready_time = ready.other;
            }
        } else if instruction.iter_defs().next().is_some() {
            self.scalar_writeback_time = start + SCALAR_WRITEBACK_CYCLES;
        }
        let results = instruction.iter_defs().flat_map(iter_registers);
        self.ready_times.extend(results.map(|register| (register, ready)));
    }
}

fn iter_registers(
    RegisterRange { file, indices }: RegisterRange,
) -> impl Iterator<Item = Register> {
    indices.map(move |index| (file, index))
}
