//! Executes a block one instruction at a time, with the checks that apply to registers.

use std::mem::discriminant;

use wavetank_isa::instruction::WaitCounters;
use wavetank_isa::table::{BranchCondition, Control};

use super::Checker;
use super::instruction_info::{InstructionInfo, InstructionKind, LaneUsage};
use super::register::Register;
use super::shadow::{OriginInfo, Shadow, WorkgroupShadow};
use super::waits::Counter;
use crate::block_cache::BlockResult;
use crate::fault::{AccessKind, ExecResult, Fault, FaultRecord, Sink, Violation, ViolationRecord};
use crate::memory::ExecContext;
use crate::micro_op::MicroOp;
use crate::state::{SgprIndex, Wave};

/// The checked execution of one block by one wave.
pub(super) struct BlockChecker<'a, 'c, 'd> {
    pub(super) checker: &'a mut Checker<'d>,
    pub(super) wave: &'a mut Wave,
    pub(super) shadow: &'a mut Shadow,
    pub(super) workgroup: &'a mut WorkgroupShadow,
    pub(super) workgroup_index: u64,
    pub(super) context: &'a mut ExecContext<'c>,
}

impl BlockChecker<'_, '_, '_> {
    #[inline(always)]
    pub(super) fn check_block(
        &mut self,
        infos: &[InstructionInfo],
        ops: &[MicroOp],
    ) -> BlockResult {
        if std::mem::take(&mut self.shadow.is_at_barrier) {
            self.shadow.repeated_lds_read.1 = 0;
            self.workgroup.races.pass_barrier(self.wave.index, self.wave.barrier_count);
        }
        let mut index = 0;
        while let Some(info) = infos.get(index) {
            let exec = self.read_exec();
            let (result, instruction_count) = match &info.compiled_sequence {
                Some(compiled_sequence) if compiled_sequence.can_skip_checks(self.shadow, exec) => {
                    self.shadow.mark_defined(&compiled_sequence.defs, exec);
                    compiled_sequence.function.call(self.wave, self.context);
                    (Ok(()), compiled_sequence.instruction_count)
                }
                _ => (self.check_instruction(info, &ops[info.ops.clone()]), 1),
            };
            result.map_err(|fault| (index, fault))?;
            index += instruction_count;
        }
        Ok(())
    }

    #[inline(always)]
    fn check_instruction(&mut self, info: &InstructionInfo, ops: &[MicroOp]) -> ExecResult {
        let exec = self.read_exec();
        let (read_mask, write_mask) = match info.lane_usage {
            LaneUsage::Active => (exec, exec),
            LaneUsage::CrossLane => (u64::MAX, exec),
            LaneUsage::All => (u64::MAX, u64::MAX),
        };
        let (mut undefined_mask, mut is_ready) = (0, true);
        for register in &info.uses {
            let state = &self.shadow.registers[register.index()];
            undefined_mask |= state.undefined_mask;
            is_ready &= self.shadow.scoreboard.is_complete(state.score);
        }
        for register in &info.defs {
            is_ready &=
                self.shadow.scoreboard.is_complete(self.shadow.registers[register.index()].score);
        }
        if !is_ready && write_mask != 0 {
            self.check_waits(info, exec);
        }
        if info.memory.is_some() {
            return self.check_memory_op(info, ops, write_mask);
        }

        let is_scc_undefined =
            info.uses_scc && self.shadow.get_undefined_mask(&[Register::SCC]) != 0;
        if info.kind == InstructionKind::Arithmetic
            && (undefined_mask & read_mask != 0 || is_scc_undefined)
        {
            self.execute_with_shadow(info, ops, read_mask)?;
        } else {
            if let Some(control) = info.control {
                self.check_control_flow(info, control, undefined_mask, exec);
            }
            for op in ops {
                op.execute(self.wave, self.context)?;
            }
            self.shadow.mark_defined(&info.defs, write_mask);
        }
        if let Some(counters) = info.counters {
            self.issue_to_scoreboard(info, counters, write_mask, true);
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn read_exec(&self) -> u64 {
        self.wave.sgprs.read_pair(self.checker.config.get_mask_sgprs(SgprIndex::EXEC))
    }

    #[inline(always)]
    fn execute_with_shadow(
        &mut self,
        info: &InstructionInfo,
        ops: &[MicroOp],
        read_mask: u64,
    ) -> ExecResult {
        let origin_info = self
            .shadow
            .find_origin(&info.uses, read_mask)
            .or_else(|| self.shadow.find_origin(&[Register::SCC], u64::MAX));
        let write_mask =
            if info.lane_usage == LaneUsage::All { u64::MAX } else { self.read_exec() };
        self.shadow.sync_shadow_wave(self.wave, [&info.uses, &info.defs, &[Register::SCC]]);
        for op in ops {
            op.execute(self.wave, self.context)?;
        }
        self.execute_shadow(ops);
        for &register in info.defs.iter().chain(info.uses_scc.then_some(&Register::SCC)) {
            let old_mask = self.shadow.registers[register.index()].undefined_mask;
            let new_mask = self.shadow.compare_register(self.wave, register, 0);
            // With M0 indexing, `defs` includes registers that were not written.
            let is_newly_undefined =
                new_mask & write_mask != 0 && (!info.is_indexed || new_mask & !old_mask != 0);
            if let Some(mut origin_info) = origin_info.filter(|_| is_newly_undefined) {
                origin_info.is_computed |= !info.moves_bits;
                self.shadow.notes[register.index()].origin_info = origin_info;
            }
        }
        let exec_sgprs = self.checker.config.get_mask_sgprs(SgprIndex::EXEC);
        let lane_mask = self.read_exec() ^ self.shadow.shadow_wave.sgprs.read_pair(exec_sgprs);
        if let Some(OriginInfo { origin, .. }) = origin_info.filter(|_| lane_mask != 0) {
            self.report_violation(
                info,
                Violation::Undefined { sink: Sink::Exec, origin },
                lane_mask,
            );
            self.shadow.mark_defined(&info.uses, u64::MAX);
            self.shadow.mark_defined(&info.defs, u64::MAX);
            self.shadow.mark_defined(&[Register::SCC], u64::MAX);
        }
        self.shadow.mark_defined(&SgprIndex::EXEC.pair().map(Register::from_sgpr), u64::MAX);
        Ok(())
    }

    /// A fault of the shadow wave means an undefined index, which its results then show.
    pub(super) fn execute_shadow(&mut self, ops: &[MicroOp]) {
        let mut context = ExecContext {
            memory: self.context.memory,
            lds: bytemuck::cast_slice_mut(&mut self.workgroup.lds),
            barrier_count: &mut 0,
            memory_op_stats: &mut self.checker.shadow_stats,
            workspace: self.context.workspace,
            log: Some(&mut self.checker.shadow_log),
            listener: None,
        };
        let _ =
            ops.iter().try_for_each(|op| op.execute(&mut self.shadow.shadow_wave, &mut context));
    }

    /// Checks a branch, a jump, a wait or a barrier.
    fn check_control_flow(
        &mut self,
        info: &InstructionInfo,
        control: Control,
        undefined_mask: u64,
        exec: u64,
    ) {
        if let Some(wait_limits) = info.wait_limits {
            self.shadow.scoreboard.apply_wait(wait_limits);
            self.workgroup.races.complete_loads(
                self.wave.index,
                self.shadow.scoreboard.get_completed_count(Counter::Vector),
            );
        }
        match control {
            Control::Barrier | Control::BarrierWait => self.shadow.is_at_barrier = true,
            Control::End => self.workgroup.races.complete_loads(self.wave.index, u64::MAX),
            _ => {}
        }
        // With no lane active, neither successor of a branch has an effect.
        if undefined_mask == 0 || exec == 0 {
            return;
        }
        let vcc = self.checker.config.get_mask_sgprs(SgprIndex::VCC);
        let is_same_direction = matches!(
            control,
            Control::Branch(BranchCondition::VccZero | BranchCondition::VccNonZero)
        ) && (self.wave.sgprs.read_pair(vcc) == 0)
            == (vcc.map(|sgpr| self.shadow.read_shadow_sgpr(self.wave, sgpr)) == [0; 2]);
        if !is_same_direction {
            self.report_undefined(info, Sink::Branch, &info.uses, u64::MAX);
        }
    }

    /// Reported registers become defined, so that one defect yields one finding.
    pub(super) fn report_undefined(
        &mut self,
        info: &InstructionInfo,
        sink: Sink,
        registers: &[Register],
        lane_mask: u64,
    ) {
        if let Some(OriginInfo { origin, .. }) = self.shadow.find_origin(registers, lane_mask) {
            self.report_violation(
                info,
                Violation::Undefined { sink, origin },
                self.shadow.get_undefined_mask(registers) & lane_mask & self.read_exec(),
            );
            self.shadow.mark_defined(registers, lane_mask);
        }
    }

    /// Marks the instruction's results as pending, and returns its sequence number.
    pub(super) fn issue_to_scoreboard(
        &mut self,
        info: &InstructionInfo,
        counters: WaitCounters,
        lane_mask: u64,
        is_lds_access: bool,
    ) -> u64 {
        let score = self.shadow.scoreboard.record_issue(counters, is_lds_access);
        for register in info.defs.iter().filter(|_| lane_mask != 0) {
            self.shadow.registers[register.index()].score = score;
            let note = &mut self.shadow.notes[register.index()];
            (note.load_pc, note.is_half_load) = (info.pc, info.uses_halves);
        }
        score.sequence_number
    }

    #[inline(never)]
    fn check_waits(&mut self, info: &InstructionInfo, exec: u64) {
        let accessed_registers = info
            .uses
            .iter()
            .map(|register| (register, AccessKind::Read))
            .chain(info.defs.iter().map(|register| (register, AccessKind::Write)));
        for (&register, access_kind) in accessed_registers.filter(|_| !info.is_indexed) {
            let (score, note) = (
                self.shadow.registers[register.index()].score,
                self.shadow.notes[register.index()],
            );
            // A later load completes after an earlier one, and the halves of a register are
            // independent.
            let is_later_load = info.counters.is_some() && access_kind == AccessKind::Write;
            if self.shadow.scoreboard.is_complete(score)
                || is_later_load
                || note.is_half_load && info.uses_halves
            {
                continue;
            }
            let violation = Violation::MissingWait {
                register: register.to_operand(&self.checker.config),
                kind: access_kind,
                load_pc: note.load_pc,
            };
            self.report_violation(info, violation, if register.is_vector() { exec } else { 0 });
            // The missing wait would have covered this load and those before it.
            self.shadow.scoreboard.assume_complete(score);
        }
    }

    #[cold]
    pub(super) fn report_violation(
        &mut self,
        info: &InstructionInfo,
        violation: Violation,
        lane_mask: u64,
    ) {
        let checker = &mut *self.checker;
        let other_pc = match violation {
            Violation::LdsRace { other, .. } => Some(other.pc),
            _ => None,
        };
        let key = (info.pc, discriminant(&violation), other_pc);
        let index = *checker.violation_indices.entry(key).or_insert(checker.violations.len());
        if index == checker.violations.len() {
            let first = FaultRecord {
                lane_mask,
                ..self.wave.create_fault_record(
                    Fault::Violation(violation),
                    info.pc,
                    self.workgroup_index,
                )
            };
            checker.violations.push(ViolationRecord { first, count: 0 });
        }
        checker.violations[index].count += 1;
    }
}
