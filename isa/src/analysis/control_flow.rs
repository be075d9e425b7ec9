//! The control-flow graph of a function.

use std::{collections::HashMap, ops::Range};

use crate::{
    codec::decode,
    instruction::{Instruction, Operand, Role},
    set::Dialect,
    table::{BranchCondition, Control, Op},
};

/// The maximum count of instructions from `s_getpc_b64` to the add that completes the address.
const MAX_GETPC_DISTANCE: usize = 4;

/// A decoded function. Analyses name an instruction by its index here.
#[derive(Clone, Debug)]
pub struct ControlFlowGraph {
    /// Sorted by address. Invalid words are skipped.
    pub instructions: Vec<(u64, Instruction)>,
    /// The address of the first invalid word.
    pub first_invalid_address: Option<u64>,
    /// The functions whose address an instruction takes, by the index of that instruction.
    pub(super) function_addresses: HashMap<usize, u64>,
}

impl ControlFlowGraph {
    /// Decodes `code`, which starts at `address`.
    pub fn decode(dialect: Dialect, address: u64, code: &[u8]) -> Self {
        let mut graph = Self {
            instructions: Vec::new(),
            first_invalid_address: None,
            function_addresses: HashMap::new(),
        };
        let mut offset = 0;
        while offset < code.len() {
            let pc = address.wrapping_add(offset as u64);
            match decode(dialect, &code[offset..]) {
                Ok(instruction) => {
                    offset += instruction.size_bytes() as usize;
                    graph.instructions.push((pc, instruction));
                }
                Err(_) => {
                    offset += 4;
                    graph.first_invalid_address.get_or_insert(pc);
                }
            }
        }
        graph
    }

    pub(super) fn find_index(&self, address: u64) -> Option<usize> {
        self.instructions.binary_search_by_key(&address, |(address, _)| *address).ok()
    }

    /// The fall-through successor and the branch target of the instruction at `index`.
    pub(super) fn get_successors(&self, index: usize) -> [Option<usize>; 2] {
        let (address, instruction) = &self.instructions[index];
        let next = Some(index + 1).filter(|&next| next < self.instructions.len());
        let target = || self.find_index(instruction.get_branch_target(*address)?);
        match instruction.op.spec().get_control() {
            Some(Control::Branch(BranchCondition::Always)) => [None, target()],
            Some(Control::Branch(_)) => [next, target()],
            Some(Control::Jump) => [None, self.get_long_branch_target(index)],
            Some(Control::End) => [None, None],
            _ => [next, None],
        }
    }

    /// Sorted, disjoint index ranges, such that every cycle lies within one of them.
    pub(super) fn find_cyclic_ranges(&self) -> Vec<Range<usize>> {
        let mut ranges: Vec<Range<usize>> = Vec::new();
        for index in 0..self.instructions.len() {
            let [_, target] = self.get_successors(index);
            let Some(mut start) = target.filter(|&target| target <= index) else { continue };
            while let Some(overlapped) = ranges.pop_if(|range| range.end > start) {
                start = start.min(overlapped.start);
            }
            ranges.push(start..index + 1);
        }
        ranges
    }

    /// A branch beyond the 16-bit range is an `s_setpc_b64` of an address computed just before it.
    fn get_long_branch_target(&self, index: usize) -> Option<usize> {
        let register = self.instructions[index].1.get_operand(Role::Src0);
        let mut before = (index.saturating_sub(2 * MAX_GETPC_DISTANCE)..index).rev();
        let getpc =
            before.find(|&candidate| self.instructions[candidate].1.op == Op::s_getpc_b64)?;
        let is_same_register = self.instructions[getpc].1.get_operand(Role::Dst) == register;
        self.find_index(self.get_relative_address(getpc).filter(|_| is_same_register)?)
    }

    /// The PC-relative address that the instruction at `index` calls or computes.
    pub(super) fn get_relative_address(&self, index: usize) -> Option<u64> {
        let (address, first) = &self.instructions[index];
        if first.op != Op::s_getpc_b64 {
            return first
                .get_branch_target(*address)
                .filter(|_| first.op.spec().get_control() == Some(Control::Call));
        }
        let mut following = self.instructions[index + 1..].iter().take(MAX_GETPC_DISTANCE);
        let (_, add) = following.find(|(_, add)| {
            add.op == Op::s_add_u32 && add.get_operand(Role::Src0) == first.get_operand(Role::Dst)
        })?;
        let offset_bytes = match add.get_operand(Role::Src1)? {
            Operand::Literal(offset_bytes) => offset_bytes.cast_signed().into(),
            Operand::Integer(offset_bytes) => offset_bytes.into(),
            _ => return None,
        };
        Some(address.wrapping_add(first.size_bytes().into()).wrapping_add_signed(offset_bytes))
    }
}
