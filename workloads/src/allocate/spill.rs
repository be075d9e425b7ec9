//! Selects the values to spill, and inserts their stores and reloads.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BinaryHeap},
};

use super::live_interval::{LiveInterval, get_program_point};
use crate::program::{Access, MachineInstruction, Program, VReg};

/// Returns, for each register, whether to spill it so that at most `max_vgpr_count` VGPRs are live.
///
/// One pass suffices, because a spill never raises the register pressure at an earlier point.
pub fn select_spills(
    program: &Program,
    intervals: &[LiveInterval],
    max_vgpr_count: u32,
) -> Vec<bool> {
    let mut spilled = vec![false; program.registers.len()];
    let mut upcoming = intervals.iter().filter(|interval| interval.register.is_vector()).peekable();
    let mut active = BinaryHeap::new();
    let mut candidates = BTreeMap::new();
    let mut pressure = 0;
    let count_dwords = |register: VReg| u32::from(register.dwords);

    for (index, instruction) in program.instructions.iter().enumerate() {
        for access in [Access::Read, Access::Write] {
            let point = get_program_point(index, access);
            while let Some(&Reverse((end, priority))) = active.peek()
                && end < point
            {
                pressure -= candidates.remove(&priority).map_or(0, count_dwords);
                active.pop();
            }
            while let Some(interval) = upcoming.next_if(|interval| interval.start == point) {
                active.push(Reverse((interval.end, get_spill_priority(interval))));
                candidates.insert(get_spill_priority(interval), interval.register);
                pressure += count_dwords(interval.register);
            }

            let iter_operands = || {
                instruction
                    .iter_registers()
                    .filter(|&(operand_access, _)| operand_access == access)
                    .map(|(_, operand)| operand)
            };
            let reload_pressure: u32 =
                iter_operands().filter(|operand| spilled[operand.index()]).map(count_dwords).sum();
            while pressure + reload_pressure > max_vgpr_count {
                let is_unused =
                    |register: VReg| iter_operands().all(|operand| operand.id != register.id);
                let victim = candidates.iter().find(|&(_, &register)| is_unused(register));
                let Some((&priority, &register)) = victim else { break };
                candidates.remove(&priority);
                pressure -= count_dwords(register);
                spilled[register.index()] = true;
            }
        }
    }
    spilled
}

/// Returns the accesses per program point as a sort key; the lowest is spilled first. Positive
/// floats sort like their bit patterns.
fn get_spill_priority(interval: &LiveInterval) -> (u32, u32) {
    (
        (interval.access_weight / (interval.end - interval.start + 1) as f32).to_bits(),
        interval.register.id,
    )
}

/// Routes each access to a register that has a spill slot through a new temporary register.
pub fn insert_spill_code(
    original: &Program,
    get_slot_offset: impl Fn(usize) -> Option<u32>,
) -> Program {
    let (registers, label_count) = (original.registers.clone(), original.label_count);
    let mut program = Program {
        instructions: Vec::with_capacity(original.instructions.len()),
        registers,
        label_count,
    };
    for mut instruction in original.instructions.iter().cloned() {
        let mut store = None;
        if let MachineInstruction::Operation(operation) = &mut instruction {
            let mut reloaded: Vec<(VReg, VReg)> = Vec::new();
            for (role, register) in operation.iter_registers_mut() {
                let Some(slot_offset) = get_slot_offset(register.index()) else { continue };
                let (spilled, offset) = (*register, slot_offset + 4 * u32::from(register.first));
                if Access::from_role(role) == Access::Write {
                    *register = program.create_register(spilled.file, spilled.dwords);
                    store = Some(MachineInstruction::Spill(Access::Read, *register, offset));
                } else if let Some(&(_, copy)) =
                    reloaded.iter().find(|&&(operand, _)| operand == spilled)
                {
                    *register = copy;
                } else {
                    *register = program.create_register(spilled.file, spilled.dwords);
                    program.instructions.push(MachineInstruction::Spill(
                        Access::Write,
                        *register,
                        offset,
                    ));
                    reloaded.push((spilled, *register));
                }
            }
        }
        program.instructions.push(instruction);
        program.instructions.extend(store);
    }
    program
}
