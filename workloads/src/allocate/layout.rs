//! The allocator's decisions, as data for a diagram.

use std::ops::RangeInclusive;

use super::live_interval::{LiveInterval, find_loop_ends, get_instruction_index};
use crate::program::{MachineInstruction, Program};

/// The live range and the location of each vector value.
///
/// Instruction indices refer to the program before spill code and waits are inserted, so only the
/// locations depend on the register budget.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ValueLayout {
    pub instruction_count: usize,
    /// From each loop's header to its back edge.
    pub loops: Vec<RangeInclusive<usize>>,
    /// Sorted by start.
    pub live_ranges: Vec<LiveRange>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LiveRange {
    /// From the first write to the last read, or to the end of a loop that the value is live into.
    pub instructions: RangeInclusive<usize>,
    pub dword_count: u32,
    pub location: Location,
}

/// The location of a value's first dword.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    Vgpr(u32),
    /// A byte offset in the lane's frame.
    Scratch(u32),
}

impl ValueLayout {
    /// `get_location` takes the index of a virtual register.
    pub(super) fn new(
        program: &Program,
        intervals: &[LiveInterval],
        get_location: impl Fn(usize) -> Location,
    ) -> Self {
        let loop_ends = find_loop_ends(program);
        let loops = program.instructions.iter().enumerate().filter_map(|(index, instruction)| {
            let MachineInstruction::Label(label) = instruction else { return None };
            Some(index..=get_instruction_index(loop_ends[label.0]?))
        });
        let vector_intervals = intervals.iter().filter(|interval| interval.register.is_vector());
        let live_ranges =
            vector_intervals.map(|&LiveInterval { register, start, end, .. }| LiveRange {
                instructions: get_instruction_index(start)..=get_instruction_index(end),
                dword_count: register.dwords.into(),
                location: get_location(register.index()),
            });
        Self {
            instruction_count: program.instructions.len(),
            loops: loops.collect(),
            live_ranges: live_ranges.collect(),
        }
    }
}
