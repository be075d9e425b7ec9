//! Counts the live registers at each instruction.
//!
//! A register is live where some path has written it and some path goes on to read it. For a vector
//! register, paths are those of a lane, so a region that lanes skip through EXEC counts as a branch.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    ControlFlowGraph,
    exec::{ExecChange, classify_exec_change},
};
use crate::{
    instruction::{Instruction, RegisterFile, RegisterRange},
    table::{Control, Effect, Flags, Op},
};

/// The calling convention passes arguments and results in `v0` to `v31`.
const ARGUMENT_VGPR_COUNT: u16 = 32;
/// It passes uniform arguments in `s0` to `s29`.
const ARGUMENT_SGPR_COUNT: u16 = 30;
/// The arguments, the return address, and the stack and frame pointers. A kernel's inputs are fewer.
const INPUT_SGPR_COUNT: u16 = 34;
/// VCC and the other special registers follow `s105`.
const SGPR_COUNT: u16 = 106;

/// The registers that are live just before an instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct LiveRegisters {
    pub vgprs: u32,
    pub agprs: u32,
    /// Without VCC and the other special registers.
    pub sgprs: u32,
}

/// The register pressure throughout a function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Liveness {
    /// One entry per instruction.
    pub live: Vec<LiveRegisters>,
    /// The function indexes registers at run time, so the counts are lower bounds.
    pub indexes_registers: bool,
}

impl Liveness {
    /// The first `input_vgpr_count` VGPRs are defined on entry.
    pub fn analyze(graph: &ControlFlowGraph, input_vgpr_count: u16) -> Self {
        let mut live = vec![LiveRegisters::default(); graph.instructions.len()];
        for chunk in find_used_chunks(graph) {
            let nodes = build_nodes(graph, chunk);
            let input_mask = chunk.get_prefix_mask(input_vgpr_count, INPUT_SGPR_COUNT);
            let defined = compute_defined_masks(&nodes, input_mask);
            let masks = compute_needed_masks(&nodes).into_iter().zip(defined);
            for (counts, (needed_mask, defined_mask)) in live.iter_mut().zip(masks) {
                let count = match chunk.file {
                    RegisterFile::Scalar => &mut counts.sgprs,
                    RegisterFile::Vector => &mut counts.vgprs,
                    RegisterFile::Accumulator => &mut counts.agprs,
                };
                *count += (needed_mask & defined_mask).count_ones();
            }
        }
        let indexes_registers =
            graph.instructions.iter().any(|(_, instruction)| indexes_vgprs(instruction));
        Self { live, indexes_registers }
    }

    /// The index of the first instruction with the most live VGPRs and AGPRs.
    pub fn find_peak(&self) -> Option<usize> {
        (0..self.live.len())
            .rev()
            .max_by_key(|&index| self.live[index].vgprs + self.live[index].agprs)
    }

    /// The index of the first instruction with the most live SGPRs.
    pub fn find_sgpr_peak(&self) -> Option<usize> {
        (0..self.live.len()).rev().max_by_key(|&index| self.live[index].sgprs)
    }
}

fn indexes_vgprs(instruction: &Instruction) -> bool {
    let spec = instruction.op.spec();
    instruction.op == Op::s_set_gpr_idx_on
        || spec.effect == Effect::Vector && spec.flags.contains(Flags::INDEXED)
}

/// One bit for each register of a [`Chunk`].
type Mask = u128;

/// Consecutive registers that are analyzed together. Registers are independent of each other, so
/// a file of any size is analyzed one chunk at a time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Chunk {
    file: RegisterFile,
    index: u16,
}

impl Chunk {
    const REGISTER_COUNT: u16 = Mask::BITS as u16;

    fn get_mask(self, ranges: impl IntoIterator<Item = RegisterRange>) -> Mask {
        (ranges.into_iter().filter(|range| range.file == self.file))
            .flat_map(|range| range.indices)
            .filter(|index| index / Self::REGISTER_COUNT == self.index)
            .filter(|&index| self.file != RegisterFile::Scalar || index < SGPR_COUNT)
            .fold(0, |mask, index| mask | 1 << (index % Self::REGISTER_COUNT))
    }

    /// The mask of the first `vgpr_count` VGPRs and the first `sgpr_count` SGPRs.
    fn get_prefix_mask(self, vgpr_count: u16, sgpr_count: u16) -> Mask {
        self.get_mask([
            RegisterRange { file: RegisterFile::Vector, indices: 0..vgpr_count },
            RegisterRange { file: RegisterFile::Scalar, indices: 0..sgpr_count },
        ])
    }
}

fn find_used_chunks(graph: &ControlFlowGraph) -> BTreeSet<Chunk> {
    let mut chunks = BTreeSet::new();
    for (_, instruction) in &graph.instructions {
        let ranges = instruction.iter_uses().chain(instruction.iter_defs());
        for RegisterRange { file, indices } in ranges {
            let chunk_indices =
                indices.start / Chunk::REGISTER_COUNT..indices.end.div_ceil(Chunk::REGISTER_COUNT);
            chunks.extend(chunk_indices.map(|index| Chunk { file, index }));
        }
    }
    chunks
}

struct Node {
    use_mask: Mask,
    kill_mask: Mask,
    /// The registers that may hold a value afterwards: those written, or the results of a call.
    def_mask: Mask,
    successors: [Option<usize>; 2],
}

fn build_nodes(graph: &ControlFlowGraph, chunk: Chunk) -> Vec<Node> {
    let argument_mask = chunk.get_prefix_mask(ARGUMENT_VGPR_COUNT, ARGUMENT_SGPR_COUNT);
    let mut nodes: Vec<Node> = Vec::with_capacity(graph.instructions.len());
    let mut unread_mask = 0;
    let mut region_start = None::<usize>;
    for (index, (_, instruction)) in graph.instructions.iter().enumerate() {
        let kill_mask = chunk.get_mask(instruction.iter_defs());
        let mut node = Node {
            use_mask: chunk.get_mask(instruction.iter_uses()),
            kill_mask,
            def_mask: kill_mask,
            successors: graph.get_successors(index),
        };
        unread_mask = unread_mask & !node.use_mask | kill_mask;

        // A register that is written and not read before a call or return is an argument or result.
        match (instruction.op.spec().get_control(), node.successors) {
            (Some(Control::Call), _) => {
                node.use_mask |= std::mem::take(&mut unread_mask) & !kill_mask & argument_mask;
                node.def_mask |= argument_mask;
            }
            (Some(Control::Jump), [None, None]) => {
                node.use_mask |= std::mem::take(&mut unread_mask)
            }
            (Some(Control::Branch(_)), _) => region_start = None,
            _ => {}
        }
        if chunk.file != RegisterFile::Scalar
            && let Some(change) = classify_exec_change(instruction)
        {
            if let Some(start) = region_start {
                nodes[start].successors[1] = Some(index);
            }
            region_start = (change != ExecChange::Restore).then_some(index);
        }
        nodes.push(node);
    }
    nodes
}

/// Backward dataflow: the registers that some path from each node reads before writing them.
fn compute_needed_masks(nodes: &[Node]) -> Vec<Mask> {
    let mut predecessors = vec![Vec::new(); nodes.len()];
    for (index, node) in nodes.iter().enumerate() {
        node.successors.into_iter().flatten().for_each(|next| predecessors[next].push(index));
    }
    let mut masks: Vec<_> = nodes.iter().map(|node| node.use_mask).collect();
    let mut worklist: BTreeSet<_> = (0..nodes.len()).collect();
    while let Some(index) = worklist.pop_last() {
        for &previous in &predecessors[index] {
            let added_mask = masks[index] & !nodes[previous].kill_mask & !masks[previous];
            if added_mask != 0 {
                masks[previous] |= added_mask;
                worklist.insert(previous);
            }
        }
    }
    masks
}

/// Forward dataflow: the registers that some path to each node has defined.
fn compute_defined_masks(nodes: &[Node], input_mask: Mask) -> Vec<Mask> {
    let mut masks = vec![0; nodes.len()];
    if let Some(entry_mask) = masks.first_mut() {
        *entry_mask = input_mask;
    }
    let mut worklist: BTreeSet<_> = (0..nodes.len()).collect();
    while let Some(index) = worklist.pop_first() {
        let out_mask = masks[index] | nodes[index].def_mask;
        for next in nodes[index].successors.into_iter().flatten() {
            if out_mask & !masks[next] != 0 {
                masks[next] |= out_mask;
                worklist.insert(next);
            }
        }
    }
    masks
}
