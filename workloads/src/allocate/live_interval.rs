//! Live intervals of virtual registers, and their spill weights.

use crate::program::{Access, MachineInstruction, Program, VReg};

/// The number of iterations that a loop is assumed to execute.
const ASSUMED_TRIP_COUNT: f32 = 8.0;

/// A position in the program. Instruction `i` reads at point `2i` and writes at point `2i + 1`.
pub type ProgramPoint = usize;

pub fn get_program_point(instruction_index: usize, access: Access) -> ProgramPoint {
    2 * instruction_index + usize::from(access == Access::Write)
}

pub fn get_instruction_index(point: ProgramPoint) -> usize {
    point / 2
}

#[derive(Clone, Copy)]
pub struct LiveInterval {
    pub register: VReg,
    pub start: ProgramPoint,
    pub end: ProgramPoint,
    /// The estimated number of reads and writes in one execution of the kernel.
    pub access_weight: f32,
}

/// Returns the interval of each register that `program` uses, sorted by start.
pub fn compute_live_intervals(program: &Program) -> Vec<LiveInterval> {
    let loop_ends = find_loop_ends(program);
    let mut loops: Vec<(ProgramPoint, ProgramPoint)> = Vec::new();
    let mut intervals: Vec<LiveInterval> = Vec::new();
    let mut interval_indices = vec![None::<u32>; program.registers.len()];
    for (index, instruction) in program.instructions.iter().enumerate() {
        let point = get_program_point(index, Access::Read);
        loops.pop_if(|&mut (_, end)| end < point);
        if let MachineInstruction::Label(label) = instruction {
            loops.extend(loop_ends[label.0].map(|end| (point, end)));
        }
        for (access, operand) in instruction.iter_registers() {
            let point = get_program_point(index, access);
            let interval_index = *interval_indices[operand.index()].get_or_insert_with(|| {
                let register = program.registers[operand.index()];
                intervals.push(LiveInterval {
                    register,
                    start: point,
                    end: point,
                    access_weight: 0.0,
                });
                intervals.len() as u32 - 1
            });
            let interval = &mut intervals[interval_index as usize];
            let outermost_entered = loops.iter().find(|&&(header, _)| header > interval.start);
            interval.end = interval.end.max(outermost_entered.map_or(point, |&(_, end)| end));
            interval.access_weight += ASSUMED_TRIP_COUNT.powi(loops.len() as i32);
        }
    }
    intervals
}

/// Returns, for each label that is a loop header, the point of its back edge.
pub fn find_loop_ends(program: &Program) -> Vec<Option<ProgramPoint>> {
    let mut ends = vec![None; program.label_count];
    for (index, instruction) in program.instructions.iter().enumerate() {
        match *instruction {
            MachineInstruction::Branch(_, label) => {
                ends[label.0] = Some(get_program_point(index, Access::Write))
            }
            // Every earlier branch to this label is a forward branch.
            MachineInstruction::Label(label) => ends[label.0] = None,
            _ => {}
        }
    }
    ends
}
