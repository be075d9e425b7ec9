//! Counts the executed spills that stay in registers.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use schemars::JsonSchema;
use serde::Serialize;
use wavetank_isa::analysis::{RegisterSpills, SpillMove};
use wavetank_isa::table::Op;

use super::Executed;

/// Executed moves, each counted once for its wave.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct RegisterSpillCounts {
    /// To and from AGPRs that no matrix instruction of the same function uses.
    pub agpr_writes: u64,
    pub agpr_reads: u64,
    /// To and from fixed lanes of VGPRs that the same function fills with `v_writelane_b32`.
    pub lane_writes: u64,
    pub lane_reads: u64,
}

impl AddAssign for RegisterSpillCounts {
    fn add_assign(&mut self, other: Self) {
        self.agpr_writes += other.agpr_writes;
        self.agpr_reads += other.agpr_reads;
        self.lane_writes += other.lane_writes;
        self.lane_reads += other.lane_reads;
    }
}

impl RegisterSpillCounts {
    pub(super) fn count_total(executed: &Executed) -> Self {
        let mut total = Self::default();
        Self::count_by_instruction(executed).into_values().for_each(|moves| total += moves);
        total
    }

    pub(super) fn count_by_instruction(executed: &Executed) -> BTreeMap<u64, Self> {
        let is_spill_move = |&pc: &u64| {
            executed.code.decode_instruction(pc).is_some_and(|instruction| {
                matches!(
                    instruction.op,
                    Op::v_accvgpr_write_b32 | Op::v_accvgpr_read_b32 | Op::v_writelane_b32
                )
            })
        };
        let mut moves = BTreeMap::new();
        for code in executed
            .code
            .decode_functions(executed.stats_by_pc.keys().copied().filter(is_spill_move))
        {
            let spills = RegisterSpills::from_instructions(&code);
            for (pc, instruction) in &code {
                let mut counts = Self::default();
                *match spills.classify_move(instruction) {
                    Some(SpillMove::AgprWrite) => &mut counts.agpr_writes,
                    Some(SpillMove::AgprRead) => &mut counts.agpr_reads,
                    Some(SpillMove::LaneWrite) => &mut counts.lane_writes,
                    Some(SpillMove::LaneRead) => &mut counts.lane_reads,
                    None => continue,
                } += executed.stats_by_pc.get(pc).map_or(0, |stats| stats.execution_count);
                moves.insert(*pc, counts);
            }
        }
        moves
    }
}
