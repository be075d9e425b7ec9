//! Loops, branches and barriers. Divergent lanes are disabled in EXEC, as in LLVM.

use wavetank_isa::{
    instruction::{Operand, Role, Special},
    set::Generation,
    table::Op::{self, *},
};

use super::{Kernel, Mask, Scope, Value};
use crate::{
    Error,
    program::{Label, MachineInstruction, MachineOperand, Operation, VReg},
};

const EXEC: MachineOperand = MachineOperand::Fixed(Operand::Special(Special::ExecLo));

impl Kernel {
    /// Runs `body` `trip_count` times in every lane, and passes it the iteration index.
    pub fn repeat<'k>(&'k self, trip_count: u32, body: impl FnOnce(Value<'k, u32>)) {
        if trip_count == 0 {
            return;
        }
        let iteration = self.emit_scalar_op(s_mov_b32, 1, &[MachineOperand::from_constant(0)]);
        let header = self.emit_label();
        self.emit_scope(false, || body(Value::new(self, iteration)));
        self.emit_alu(s_add_u32, iteration, &[iteration.into(), MachineOperand::from_constant(1)]);
        let compare = Operation::new(s_cmp_lt_u32).with(Role::Src0, iteration);
        self.push_operation(compare.with(Role::Src1, MachineOperand::from_constant(trip_count)));
        self.push_instruction(MachineInstruction::Branch(s_cbranch_scc1, header));
    }

    /// Runs `body` in each lane for as long as `condition` holds there.
    pub fn repeat_while<'k>(&'k self, condition: impl FnOnce() -> Mask<'k>, body: impl FnOnce()) {
        let saved_exec = self.save_exec();
        let header = self.emit_label();
        self.emit_scope(true, || {
            self.set_exec(s_and_b32, s_and_b64, &[EXEC, condition().register.into()]);
            self.emit_skippable_scope(|| {
                body();
                self.push_instruction(MachineInstruction::Branch(s_branch, header));
            });
        });
        self.restore_exec(saved_exec);
    }

    /// Runs `body` in each lane until the mask that it returns holds there.
    pub fn repeat_until<'k>(&'k self, body: impl FnOnce() -> Mask<'k>) {
        let saved_exec = self.save_exec();
        let header = self.emit_label();
        self.emit_scope(true, || {
            self.set_exec(s_andn2_b32, s_andn2_b64, &[EXEC, body().register.into()])
        });
        self.push_instruction(MachineInstruction::Branch(s_cbranch_execnz, header));
        self.restore_exec(saved_exec);
    }

    /// Runs `body` in the lanes where `condition` holds.
    pub fn when(&self, condition: Mask, body: impl FnOnce()) {
        let saved_exec = self.narrow_exec(condition);
        self.emit_skippable_scope(body);
        self.restore_exec(saved_exec);
    }

    /// Runs `then` in the lanes where `condition` holds, and `otherwise` in the rest.
    pub fn either(&self, condition: Mask, then: impl FnOnce(), otherwise: impl FnOnce()) {
        let saved_exec = self.narrow_exec(condition);
        self.emit_skippable_scope(then);
        self.set_exec(s_andn2_b32, s_andn2_b64, &[saved_exec.into(), condition.register.into()]);
        self.emit_skippable_scope(otherwise);
        self.restore_exec(saved_exec);
    }

    /// Waits until every wave of the workgroup has arrived and completed its LDS accesses.
    pub fn barrier(&self) {
        if self.state.borrow().scopes.iter().any(|scope| scope.is_divergent) {
            self.record_error(Error::Invalid(
                "a barrier is in code that some waves may skip".into(),
            ));
        }
        if self.machine.generation() < Generation::Gfx12 {
            return self.push_operation(Operation::new(s_barrier));
        }
        const WORKGROUP: i8 = -1;
        self.push_operation(
            Operation::new(s_barrier_signal).with(Role::Src0, Operand::Integer(WORKGROUP)),
        );
        self.push_operation(
            Operation::new(s_barrier_wait).modify(|wait| wait.immediate = WORKGROUP as u16),
        );
    }

    fn emit_scope(&self, is_divergent: bool, body: impl FnOnce()) {
        self.state.borrow_mut().scopes.push(Scope { registers: Vec::new(), is_divergent });
        body();
        let state = &mut *self.state.borrow_mut();
        for register in state.scopes.pop().into_iter().flat_map(|scope| scope.registers) {
            state.is_out_of_scope[register.index()] = true;
        }
    }

    /// Skips `body` when no lane is active.
    fn emit_skippable_scope(&self, body: impl FnOnce()) {
        let end = self.create_label();
        self.push_instruction(MachineInstruction::Branch(s_cbranch_execz, end));
        self.emit_scope(true, body);
        self.push_instruction(MachineInstruction::Label(end));
    }

    fn create_label(&self) -> Label {
        self.state.borrow_mut().source.program.create_label()
    }

    fn emit_label(&self) -> Label {
        let label = self.create_label();
        self.push_instruction(MachineInstruction::Label(label));
        label
    }

    fn save_exec(&self) -> VReg {
        self.emit_scalar_op(
            self.machine.select_mask_op(s_mov_b32, s_mov_b64),
            self.count_mask_dwords(),
            &[EXEC],
        )
    }

    fn narrow_exec(&self, condition: Mask) -> VReg {
        let op = self.machine.select_mask_op(s_and_saveexec_b32, s_and_saveexec_b64);
        self.emit_scalar_op(op, self.count_mask_dwords(), &[condition.register.into()])
    }

    fn restore_exec(&self, saved: VReg) {
        self.set_exec(s_mov_b32, s_mov_b64, &[saved.into()]);
    }

    fn set_exec(&self, wave32: Op, wave64: Op, sources: &[MachineOperand]) {
        self.emit_alu(self.machine.select_mask_op(wave32, wave64), EXEC, sources);
    }
}
