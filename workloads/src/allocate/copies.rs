//! Removes the moves that `Var::get` and `Var::set` leave, so `x.set(x.get() + 1)` is one add.

use wavetank_isa::{instruction::Role, table::Op};

use super::live_interval::{self, get_program_point};
use crate::program::{Access, MachineInstruction, MachineOperand, Operation, Program, VReg};

pub fn remove_copies(program: &mut Program) {
    propagate_copies(program);
    coalesce_results(program);
}

/// The destination and source of a move between VGPRs.
fn as_copy(operation: &Operation) -> Option<(VReg, VReg)> {
    match (operation.op, &operation.operands[..]) {
        (Op::v_mov_b32, &[(_, MachineOperand::VReg(to)), (_, MachineOperand::VReg(from))])
            if from.is_vector() =>
        {
            Some((to, from))
        }
        _ => None,
    }
}

const NO_WRITE: u32 = u32::MAX / 2;

fn find_written_vgpr(instruction: &MachineInstruction) -> Option<VReg> {
    let write = instruction
        .iter_registers()
        .find(|&(access, register)| access == Access::Write && register.is_vector());
    write.map(|(_, register)| register)
}

/// Replaces each use of a copy with the original, if neither is written while the copy is live.
fn propagate_copies(program: &mut Program) {
    // The instructions that write one register form a linked list, which `next_write` traverses.
    let mut next_write = vec![NO_WRITE; program.registers.len()];
    let mut write_after = vec![NO_WRITE; program.instructions.len()];
    for (index, instruction) in program.instructions.iter().enumerate().rev() {
        if let Some(register) = find_written_vgpr(instruction) {
            write_after[index] = std::mem::replace(&mut next_write[register.index()], index as u32);
        }
    }
    let mut ranges = vec![(0, 0); program.registers.len()];
    for interval in live_interval::compute_live_intervals(program) {
        ranges[interval.register.index()] = (interval.start, interval.end);
    }

    let mut originals = vec![None; program.registers.len()];
    let mut indices = 0..;
    program.instructions.retain_mut(|instruction| {
        let index = indices.next().unwrap_or_default();
        if let Some(register) = find_written_vgpr(instruction) {
            next_write[register.index()] = write_after[index];
        }
        let MachineInstruction::Operation(operation) = instruction else { return true };
        for (_, register) in operation.iter_registers_mut() {
            *register = originals[register.index()].unwrap_or(*register);
        }
        let Some((copy, original)) = as_copy(operation) else { return true };
        let (start, end) = ranges[copy.index()];
        let is_only_write =
            start == get_program_point(index, Access::Write) && write_after[index] == NO_WRITE;
        let next_change = get_program_point(next_write[original.index()] as usize, Access::Write);
        let is_redundant = is_only_write && next_change > end;
        originals[copy.index()] = is_redundant.then_some(original);
        !is_redundant
    });
}

/// Makes an instruction write directly to the register that the next one copies its result to.
fn coalesce_results(program: &mut Program) {
    let mut operand_counts = vec![0u32; program.registers.len()];
    for (_, register) in program.instructions.iter().flat_map(MachineInstruction::iter_registers) {
        operand_counts[register.index()] += 1;
    }
    program.instructions.dedup_by(|instruction, previous| {
        let (MachineInstruction::Operation(instruction), MachineInstruction::Operation(previous)) =
            (instruction, previous)
        else {
            return false;
        };
        let Some((to, from)) =
            as_copy(instruction).filter(|(_, from)| operand_counts[from.index()] == 2)
        else {
            return false;
        };
        let result = previous
            .iter_registers_mut()
            .find(|(role, register)| *role == Role::Dst && **register == from);
        result.map(|(_, result)| *result = to).is_some()
    });
}
