//! The EXEC idioms with which compilers implement divergent control flow.

use crate::{
    instruction::{Instruction, Operand, Role, Special},
    table::Op,
};

/// What an instruction does to the set of active lanes, as compilers use it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ExecChange {
    /// Starts a region that some lanes skip: an `if` or an `else`.
    Enter,
    /// Disables the lanes that have left a loop.
    ExitLoop,
    /// Reconverges lanes.
    Restore,
}

pub(super) fn classify_exec_change(instruction: &Instruction) -> Option<ExecChange> {
    use Op::*;
    let names_exec = instruction.get_operand(Role::Dst) == Some(Operand::Special(Special::ExecLo));
    match instruction.op {
        s_and_saveexec_b32 | s_and_saveexec_b64 | s_andn2_saveexec_b32 | s_andn2_saveexec_b64 => {
            Some(ExecChange::Enter)
        }
        s_or_saveexec_b32 | s_or_saveexec_b64 => Some(ExecChange::Restore),
        op if op.spec().compares_to_exec() => Some(ExecChange::Enter),
        _ if !names_exec => None,
        s_xor_b32 | s_xor_b64 => Some(ExecChange::Enter),
        s_and_b32 | s_and_b64 | s_andn2_b32 | s_andn2_b64 => Some(ExecChange::ExitLoop),
        _ => Some(ExecChange::Restore),
    }
}
