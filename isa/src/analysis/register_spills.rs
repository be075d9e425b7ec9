//! Spills that stay in registers: VGPRs in AGPRs, and SGPRs in the lanes of a VGPR.

use std::collections::{HashMap, HashSet};

use super::decode_kernel_and_callees;
use crate::{
    instruction::{Instruction, Operand, RegisterFile, RegisterRange, Role},
    object::{CodeObject, Kernel, Resources},
    table::Op,
};

/// An instruction that spills or reloads without memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpillMove {
    AgprWrite,
    AgprRead,
    LaneWrite,
    LaneRead,
}

/// The registers that one function uses as spill slots.
#[derive(Clone, Debug)]
pub struct RegisterSpills {
    /// The AGPRs that matrix instructions use, and those copied to or from them. Compilers put
    /// other values in AGPRs only when they have run out of VGPRs.
    accumulators: HashSet<Operand>,
    /// The VGPRs that `v_writelane_b32` fills at fixed lanes.
    lane_vgprs: HashSet<Operand>,
}

impl RegisterSpills {
    /// `instructions` are a whole function's, each with its address.
    pub fn from_instructions(instructions: &[(u64, Instruction)]) -> Self {
        let (mut accumulators, mut lane_vgprs) = (HashSet::new(), HashSet::new());
        let (mut pending, mut copies) = (Vec::new(), HashMap::<_, Vec<_>>::new());
        for (_, instruction) in instructions {
            let [destination, source] =
                [Role::Dst, Role::Src0].map(|role| instruction.get_operand(role));
            match (instruction.op, destination, source) {
                (Op::v_writelane_b32, Some(vgpr), _) if has_fixed_lane(instruction) => {
                    lane_vgprs.insert(vgpr);
                }
                (Op::v_accvgpr_mov_b32, Some(destination), Some(source)) => {
                    copies.entry(destination).or_default().push(source);
                    copies.entry(source).or_default().push(destination);
                }
                (op, ..) if op.spec().get_matrix().is_some() => {
                    let agprs =
                        filter_agprs(instruction.iter_uses().chain(instruction.iter_defs()));
                    pending.extend(agprs.filter(|&agpr| accumulators.insert(agpr)));
                }
                _ => {}
            }
        }
        while let Some(agpr) = pending.pop() {
            let copies = copies.remove(&agpr).into_iter().flatten();
            pending.extend(copies.filter(|&copy| accumulators.insert(copy)));
        }
        Self { accumulators, lane_vgprs }
    }

    /// `None` for an instruction of the function that neither spills nor reloads.
    pub fn classify_move(&self, instruction: &Instruction) -> Option<SpillMove> {
        let is_in = |set: &HashSet<Operand>, role| {
            instruction.get_operand(role).is_some_and(|operand| set.contains(&operand))
        };
        match instruction.op {
            Op::v_accvgpr_write_b32 if !is_in(&self.accumulators, Role::Dst) => {
                Some(SpillMove::AgprWrite)
            }
            Op::v_accvgpr_read_b32 if !is_in(&self.accumulators, Role::Src0) => {
                Some(SpillMove::AgprRead)
            }
            Op::v_writelane_b32 if has_fixed_lane(instruction) => Some(SpillMove::LaneWrite),
            Op::v_readlane_b32
                if has_fixed_lane(instruction) && is_in(&self.lane_vgprs, Role::Src0) =>
            {
                Some(SpillMove::LaneRead)
            }
            _ => None,
        }
    }
}

/// [`Kernel::get_resources`], with the spills to AGPRs that the kernel and its callees make.
pub fn measure_resources(object: &CodeObject, kernel: &Kernel, dynamic_lds: u32) -> Resources {
    let resources = kernel.get_resources(dynamic_lds);
    let vgpr_spills_to_agprs =
        resources.vgpr_spills_to_agprs.or_else(|| count_spill_agprs(object, kernel));
    Resources { vgpr_spills_to_agprs, ..resources }
}

/// From gfx90a, loads and stores reach spill slots without a move, so every read counts.
fn count_spill_agprs(object: &CodeObject, kernel: &Kernel) -> Option<u32> {
    let mut spill_agprs = HashSet::new();
    for (_, graph) in decode_kernel_and_callees(object, kernel)? {
        let RegisterSpills { accumulators, .. } =
            RegisterSpills::from_instructions(&graph.instructions);
        let others = graph
            .instructions
            .iter()
            .filter(|(_, instruction)| instruction.op.spec().get_matrix().is_none());
        let agprs = filter_agprs(others.flat_map(|(_, instruction)| instruction.iter_uses()));
        spill_agprs.extend(agprs.filter(|agpr| !accumulators.contains(agpr)));
    }
    Some(spill_agprs.len() as u32)
}

fn filter_agprs(ranges: impl Iterator<Item = RegisterRange>) -> impl Iterator<Item = Operand> {
    ranges
        .filter(|range| range.file == RegisterFile::Accumulator)
        .flat_map(RegisterRange::into_operands)
}

fn has_fixed_lane(instruction: &Instruction) -> bool {
    matches!(instruction.get_operand(Role::Src1), Some(Operand::Integer(_)))
}
