//! Computes the state of one wave after any of its instructions.
//!
//! Given the recorded results of its accesses, a wave depends on no other wave and on no memory
//! but its scratch. So it is executed again alone.

use std::collections::VecDeque;

use self_cell::MutBorrow;

use super::WaveHistory;
use crate::block_cache::{BlockCache, BlockSplit};
use crate::dispatch::Dispatch;
use crate::interpreter::{Interpreter, NoObserver};
use crate::memory::{AddressSpace, MemoryView};
use crate::state::{SgprIndex, VectorRegister, Wave};
use crate::stepper::resident::{ResidentWave, ResidentWorkgroup};
use crate::stepper::{Frame, Machine, Registers};
use crate::trace::{RecordedResult, WaveId};

/// The instructions between two checkpoints.
const CHECKPOINT_INTERVAL: usize = 1 << 15;

/// More than the wait counters can hold together.
const MAX_OVERWRITTEN_COUNT: usize = 256;

/// A wave's state at the end of a cycle.
#[derive(Clone, Debug)]
pub struct WaveSnapshot {
    /// The address of its next instruction, or of its last once it has ended.
    pub pc: u64,
    /// The destination of a load in flight still has its old value.
    pub registers: Registers,
    pub frame: Frame,
}

#[derive(Clone)]
struct Position {
    executed_count: usize,
    /// Its only wave is the replayed one.
    workgroup: ResidentWorkgroup,
    /// The values that the latest loads replaced, oldest first.
    overwritten: VecDeque<OverwrittenValues>,
}

#[derive(Clone)]
struct OverwrittenValues {
    instruction_index: usize,
    sgprs: Vec<u32>,
    vgprs: Vec<VectorRegister>,
}

pub(super) struct WaveReplay {
    pub id: WaveId,
    machine: Machine,
    position: Position,
    /// At each multiple of [`CHECKPOINT_INTERVAL`].
    checkpoints: Vec<Position>,
}

impl WaveReplay {
    pub fn new(dispatch: &Dispatch, id: WaveId) -> Self {
        let mut machine = Machine::new(MutBorrow::new(AddressSpace::default()), |address_space| {
            let block_cache =
                BlockCache::new(dispatch.create_kernel_code(), BlockSplit::EveryInstruction);
            Interpreter::new(block_cache, MemoryView::new(address_space.borrow_mut(), false), None)
        });
        let mut workgroup = machine.with_dependent_mut(|_, interpreter| {
            ResidentWorkgroup::new(dispatch, id.workgroup, interpreter)
        });
        workgroup.waves = vec![workgroup.waves.swap_remove(id.wave as usize)];
        let position = Position { executed_count: 0, workgroup, overwritten: VecDeque::new() };
        Self { id, machine, checkpoints: vec![position.clone()], position }
    }

    pub fn read_snapshot(
        &mut self,
        dispatch: &Dispatch,
        history: &WaveHistory,
        spills: &[u64],
        cycle: u64,
    ) -> WaveSnapshot {
        let issued_count = history.count_issued(cycle);
        let checkpoint =
            &self.checkpoints[(issued_count / CHECKPOINT_INTERVAL).min(self.checkpoints.len() - 1)];
        if !(checkpoint.executed_count..=issued_count).contains(&self.position.executed_count) {
            self.position = checkpoint.clone();
        }
        while self.position.executed_count < issued_count {
            self.machine.with_dependent_mut(|_, interpreter| {
                self.position.execute_instruction(interpreter, dispatch, history, spills);
            });
            if self.position.executed_count == self.checkpoints.len() * CHECKPOINT_INTERVAL {
                self.checkpoints.push(self.position.clone());
            }
        }

        let ResidentWave { wave, frame, .. } = &self.position.workgroup.waves[0];
        let in_flight: Vec<_> =
            history.iter_in_flight(cycle).map(|access| access.instruction_index).collect();
        let mut visible = wave.clone_architectural_state();
        for values in self.position.overwritten.iter().rev() {
            if let Some(result) = history.find_result(values.instruction_index)
                && in_flight.contains(&values.instruction_index)
            {
                values.restore(result, &mut visible);
            }
        }
        WaveSnapshot {
            pc: self.machine.borrow_dependent().block_cache.get_block(wave.block).start,
            registers: Registers::new(&visible, &dispatch.config),
            frame: frame.clone(),
        }
    }
}

impl Position {
    fn execute_instruction(
        &mut self,
        interpreter: &mut Interpreter,
        dispatch: &Dispatch,
        history: &WaveHistory,
        spills: &[u64],
    ) {
        let instruction_index = self.executed_count;
        self.executed_count += 1;
        let ResidentWorkgroup { state, waves } = &mut self.workgroup;
        let ResidentWave { wave, frame, .. } = &mut waves[0];
        let block = interpreter.block_cache.get_block(wave.block);
        let (pc, fallthrough_pc, mode) = (block.start, block.end, block.mode);
        let exec = wave.sgprs.read_pair(dispatch.config.get_mask_sgprs(SgprIndex::EXEC));
        let result = history.find_result(instruction_index);
        if let Some(result) = result.filter(|result| result.sgprs.len() + result.vgprs.len() > 0) {
            self.overwritten.retain_back(MAX_OVERWRITTEN_COUNT - 1);
            self.overwritten.push_back(OverwrittenValues {
                instruction_index,
                sgprs: result.sgprs.iter().map(|&(sgpr, _)| wave.sgprs[sgpr]).collect(),
                vgprs: result.vgprs.iter().map(|&(vgpr, _)| wave.vgprs[vgpr]).collect(),
            });
        }

        // Only scratch exists here, so any other access is skipped, or faults without effect.
        let is_skipped = result.is_some_and(|result| result.stats.scratch_range.is_empty());
        if is_skipped || interpreter.execute_wave(wave, state, 1, &mut NoObserver).is_err() {
            wave.block = interpreter.get_or_lower_block(fallthrough_pc, mode);
        }
        if let Some(next) = history.instructions().get(self.executed_count) {
            // A branch can depend on the state of a barrier, which is not recorded.
            let block = interpreter.block_cache.get_block(wave.block);
            if block.start != next.pc {
                wave.block = interpreter.get_or_lower_block(next.pc, block.mode);
            }
        }
        if let Some(RecordedResult { stats, sgprs, vgprs, .. }) = result {
            sgprs.iter().for_each(|&(sgpr, value)| wave.sgprs[sgpr] = value);
            vgprs.iter().for_each(|&(vgpr, value)| wave.vgprs[vgpr] = value);
            let is_spill = spills.binary_search(&pc).is_ok();
            frame.record_access(stats, exec, is_spill, bytemuck::cast_slice(&wave.scratch));
        }
    }
}

impl OverwrittenValues {
    /// Undoes `result`, except where a later instruction has overwritten it.
    fn restore(&self, result: &RecordedResult, wave: &mut Wave) {
        let restore_dword = |current: &mut u32, loaded: u32, old: u32| {
            if *current == loaded {
                *current = old;
            }
        };
        for (&(sgpr, loaded), &old) in result.sgprs.iter().zip(&self.sgprs) {
            restore_dword(&mut wave.sgprs[sgpr], loaded, old);
        }
        for ((vgpr, loaded), old) in result.vgprs.iter().zip(&self.vgprs) {
            for (lane, current) in wave.vgprs[*vgpr].0.iter_mut().enumerate() {
                restore_dword(current, loaded.0[lane], old.0[lane]);
            }
        }
    }
}
