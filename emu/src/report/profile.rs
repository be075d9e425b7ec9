//! The counters of each instruction.

use std::{
    collections::BTreeMap,
    ops::{AddAssign, Range},
};

use schemars::JsonSchema;
use serde::Serialize;

use super::{Executed, RegisterSpillCounts};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Profile {
    /// The executed instructions, by address. They sum to the report's totals.
    pub instructions: BTreeMap<u64, InstructionCounters>,
    /// The addresses of the instructions that spill to scratch or reload from it, in order.
    pub spills: Vec<u64>,
    /// For each instruction that accessed scratch, the byte range of a lane's frame that it accessed.
    pub frame_bytes: BTreeMap<u64, Range<u32>>,
}

/// The counts of one instruction, or the sum for several.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct InstructionCounters {
    pub executions: u64,
    /// Includes spills.
    pub scratch_load_bytes: u64,
    pub scratch_store_bytes: u64,
    pub spill_load_bytes: u64,
    pub spill_store_bytes: u64,
    pub cas_attempts: u64,
    pub cas_failures: u64,
    pub parked: RegisterSpillCounts,
}

impl AddAssign for InstructionCounters {
    fn add_assign(&mut self, other: Self) {
        self.executions += other.executions;
        self.scratch_load_bytes += other.scratch_load_bytes;
        self.scratch_store_bytes += other.scratch_store_bytes;
        self.spill_load_bytes += other.spill_load_bytes;
        self.spill_store_bytes += other.spill_store_bytes;
        self.cas_attempts += other.cas_attempts;
        self.cas_failures += other.cas_failures;
        self.parked += other.parked;
    }
}

impl Profile {
    pub(super) fn new(executed: &Executed, spills: &[u64]) -> Self {
        let register_spills = RegisterSpillCounts::count_by_instruction(executed);
        let instructions = executed.stats_by_pc.iter().map(|(&pc, stats)| {
            let (memory, is_spill) = (&stats.memory, spills.binary_search(&pc).is_ok());
            let count_if_spill = |bytes| if is_spill { bytes } else { 0 };
            let counters = InstructionCounters {
                executions: stats.execution_count,
                scratch_load_bytes: memory.scratch_load_bytes,
                scratch_store_bytes: memory.scratch_store_bytes,
                spill_load_bytes: count_if_spill(memory.scratch_load_bytes),
                spill_store_bytes: count_if_spill(memory.scratch_store_bytes),
                cas_attempts: memory.cas_attempts,
                cas_failures: memory.cas_failures,
                parked: register_spills.get(&pc).copied().unwrap_or_default(),
            };
            (pc, counters)
        });
        Self {
            instructions: instructions.collect(),
            spills: spills.into(),
            frame_bytes: executed.iter_frame_ranges().collect(),
        }
    }
}
