//! The micro-ops of a block, and the compiled code that replaces them.

use std::ops::Range;

use crate::fault::Fault;
use crate::jit::Function;
use crate::memory::ExecContext;
use crate::micro_op::MicroOp;
use crate::state::Wave;

/// An error holds the index in the block of the instruction that faulted.
pub type BlockResult = Result<(), (usize, Box<Fault>)>;

#[derive(Default)]
pub struct MicroOpSequence {
    pub ops: Vec<MicroOp>,
    /// For each micro-op, the index of its instruction.
    pub instruction_indices: Vec<u16>,
    /// For each micro-op, the compiled code that starts at it and may continue through later ones.
    /// Empty until the block is compiled.
    pub functions: Vec<Option<Function>>,
}

impl MicroOpSequence {
    #[inline(always)]
    pub fn execute(&self, wave: &mut Wave, context: &mut ExecContext) -> BlockResult {
        let mut index = 0;
        while let Some(mut op) = self.ops.get(index) {
            if let Some(Some(function)) = self.functions.get(index) {
                index = function.call(wave, context);
                let Some(next_op) = self.ops.get(index) else { break };
                op = next_op;
            }
            op.execute(wave, context)
                .map_err(|fault| (self.instruction_indices[index].into(), fault))?;
            index += 1;
        }
        Ok(())
    }

    /// Interprets the block, and samples the lane addresses of each load and store.
    #[cold]
    pub fn execute_with_profiling(
        &mut self,
        wave: &mut Wave,
        context: &mut ExecContext,
    ) -> BlockResult {
        for (op, &instruction_index) in self.ops.iter_mut().zip(&self.instruction_indices) {
            if let Some((desc, profile)) = op.memory_desc.as_deref_mut() {
                profile.record_sample(desc, wave, context);
            }
            op.execute(wave, context).map_err(|fault| (instruction_index.into(), fault))?;
        }
        Ok(())
    }

    /// Executes the micro-ops in `range`, without their compiled code.
    pub fn interpret_range(
        &self,
        mut range: Range<usize>,
        wave: &mut Wave,
        context: &mut ExecContext,
    ) -> BlockResult {
        range.try_for_each(|index| {
            self.ops[index]
                .execute(wave, context)
                .map_err(|fault| (self.instruction_indices[index].into(), fault))
        })
    }

    /// The micro-ops of the instruction with this index.
    pub fn find_op_range(&self, instruction_index: usize) -> Range<usize> {
        let count_ops_before =
            |end| self.instruction_indices.partition_point(|&index| usize::from(index) < end);
        count_ops_before(instruction_index)..count_ops_before(instruction_index + 1)
    }

    /// Makes every load and store run in the interpreter. Compiled ones notify no log or listener.
    pub fn disable_memory_op_compilation(&mut self) {
        self.ops.iter_mut().for_each(|op| op.memory_desc = None);
    }

    /// Each compilable load or store, and each maximal sequence of ALU micro-ops, in order.
    pub fn list_compilable_ranges(&self) -> Vec<Range<usize>> {
        let (mut ranges, mut end) = (Vec::new(), 0);
        for chunk in self.ops.chunk_by(|a, b| a.alu_desc.is_some() && b.alu_desc.is_some()) {
            end += chunk.len();
            let is_compilable = chunk[0].alu_desc.is_some() || chunk[0].memory_desc.is_some();
            ranges.extend(is_compilable.then_some(end - chunk.len()..end));
        }
        ranges
    }

    /// Takes one of `functions` for each of [`MicroOpSequence::list_compilable_ranges`].
    pub fn install_compiled_code(&mut self, functions: impl Iterator<Item = Option<Function>>) {
        for (range, function) in self.list_compilable_ranges().into_iter().zip(functions) {
            self.functions.resize_with(self.ops.len(), || None);
            self.functions[range.start] = function;
        }
    }
}
