//! Decodes the instructions that a report refers to.

use wavetank_isa::codec::decode;
use wavetank_isa::instruction::Instruction;
use wavetank_isa::object::CodeObject;
use wavetank_isa::set::Dialect;

/// No instruction is longer than this.
const MAX_INSTRUCTION_BYTES: u64 = 16;

#[derive(Clone, Copy)]
pub struct Code<'a> {
    pub object: &'a CodeObject<'a>,
    pub dialect: Dialect,
}

impl Code<'_> {
    pub fn decode_instruction(&self, pc: u64) -> Option<Instruction> {
        decode(self.dialect, self.object.get_bytes(pc, MAX_INSTRUCTION_BYTES)).ok()
    }

    /// Every instruction, executed or not, of each function that contains one of the sorted `pcs`.
    pub fn decode_functions(
        &self,
        pcs: impl Iterator<Item = u64>,
    ) -> impl Iterator<Item = Vec<(u64, Instruction)>> {
        let mut functions: Vec<_> = pcs.filter_map(|pc| self.object.find_function(pc)).collect();
        functions.dedup();
        functions.into_iter().map(|function| {
            let decode_at = |pc: u64| {
                let instruction = self.decode_instruction(pc)?;
                (pc - function.address < function.size_bytes).then_some((pc, instruction))
            };
            std::iter::successors(decode_at(function.address), |(pc, previous)| {
                decode_at(pc + u64::from(previous.size_bytes()))
            })
            .collect()
        })
    }
}
