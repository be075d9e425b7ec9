//! Finds the vector registers whose initial contents a kernel may read.
//!
//! Only those need clearing for each wave, which otherwise dominates the run time of a short wave.
//! A register is not live-in if every read follows a write to the same lanes, with no change of
//! EXEC and no branch target in between.

use std::collections::BTreeSet;

use super::ControlFlowGraph;
use crate::instruction::Instruction;
use crate::set::Dialect;
use crate::table::{BranchCondition, Control, Flags};

/// The waves of a larger kernel are rarely short enough to repay the analysis.
const MAX_CODE_BYTES: usize = 8 << 10;

/// Returns the indices of the live-in registers of `code`, with AGPRs numbered from `vgpr_count`.
///
/// `None` if control may leave `code`, if it indexes registers at run time, or if it is too large.
pub fn find_live_in_vgprs(
    dialect: Dialect,
    code: &[u8],
    vgpr_count: u32,
) -> Option<BTreeSet<usize>> {
    if code.len() > MAX_CODE_BYTES {
        return None;
    }
    let graph = ControlFlowGraph::decode(dialect, 0, code);
    let targets =
        graph.instructions.iter().filter_map(|(pc, branch)| branch.get_branch_target(*pc));
    let targets: BTreeSet<_> = targets.collect();
    if graph.first_invalid_address.is_some()
        || targets.iter().any(|&target| graph.find_index(target).is_none())
        || falls_through(&graph.instructions.last()?.1)
    {
        return None;
    }

    let (mut live_in, mut written) = (BTreeSet::new(), BTreeSet::new());
    for (pc, instruction) in &graph.instructions {
        if is_indirect(instruction) {
            return None;
        }
        if targets.contains(pc) {
            written.clear();
        }
        let is_lane_local = instruction.is_lane_local();
        let uses = instruction.iter_uses().flat_map(|range| range.get_vector_indices(vgpr_count));
        live_in.extend(uses.filter(|index| !is_lane_local || !written.contains(index)));
        if is_lane_local {
            written.extend(
                instruction.iter_defs().flat_map(|range| range.get_vector_indices(vgpr_count)),
            );
        }
        if instruction.writes_exec() {
            written.clear();
        }
    }
    Some(live_in)
}

/// Whether `instruction` may lead to other code, or to registers that no operand names.
fn is_indirect(instruction: &Instruction) -> bool {
    let spec = instruction.op.spec();
    matches!(spec.get_control(), Some(Control::Call | Control::Jump))
        || spec.flags.intersects(Flags::INDEXED | Flags::ENABLES_INDEXING)
}

fn falls_through(instruction: &Instruction) -> bool {
    let control = instruction.op.spec().get_control();
    !matches!(control, Some(Control::End | Control::Branch(BranchCondition::Always)))
}
