//! Per-instruction performance counters.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::fault::{AccessKind, ViolationRecord};

#[derive(Clone, Copy, Debug)]
pub struct MemoryOpId(pub usize);

/// The counters of one memory instruction.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct MemoryOpStats {
    pub scratch_load_bytes: u64,
    pub scratch_store_bytes: u64,
    /// Bounds the swizzled offsets that it accessed in a wave's scratch.
    pub scratch_range: Range<u32>,
    pub cas_attempts: u64,
    pub cas_failures: u64,
}

impl MemoryOpStats {
    #[inline(always)]
    pub fn record_scratch_access(
        &mut self,
        kind: AccessKind,
        lane_mask: u64,
        bytes_per_lane: u32,
        range: Range<u32>,
    ) {
        let total = if kind == AccessKind::Read {
            &mut self.scratch_load_bytes
        } else {
            &mut self.scratch_store_bytes
        };
        *total += u64::from(lane_mask.count_ones() * bytes_per_lane);
        self.extend_scratch_range(range);
    }

    #[inline(always)]
    fn extend_scratch_range(&mut self, new: Range<u32>) {
        let old = if self.scratch_range.is_empty() { &new } else { &self.scratch_range };
        self.scratch_range = old.start.min(new.start)..old.end.max(new.end);
    }

    fn add_stats(&mut self, other: &Self) {
        self.scratch_load_bytes += other.scratch_load_bytes;
        self.scratch_store_bytes += other.scratch_store_bytes;
        self.cas_attempts += other.cas_attempts;
        self.cas_failures += other.cas_failures;
        if !other.scratch_range.is_empty() {
            self.extend_scratch_range(other.scratch_range.clone());
        }
    }
}

/// The pcs of a block, with its execution count.
type BlockCount = (Arc<[u64]>, u64);

/// The counters that one interpreter collected for a range of workgroups.
#[derive(Debug, Default)]
pub struct Statistics {
    pub blocks: Vec<BlockCount>,
    pub memory_ops: Vec<(u64, MemoryOpStats)>,
    pub violations: Vec<ViolationRecord>,
}

impl Statistics {
    pub fn count_instructions(&self) -> u64 {
        let counts = self.blocks.iter().map(|(pcs, count)| count.saturating_mul(pcs.len() as u64));
        counts.fold(0, u64::saturating_add)
    }

    /// Adds the counters of `other`, times `numerator / denominator`.
    pub fn add_scaled_counts(&mut self, other: &Self, numerator: u64, denominator: u64) {
        let scale = |count: u64| {
            (u128::from(count) * u128::from(numerator) / u128::from(denominator)) as u64
        };
        self.blocks
            .extend(other.blocks.iter().map(|(pcs, count)| (Arc::clone(pcs), scale(*count))));
        self.memory_ops.extend(other.memory_ops.iter().map(|(pc, stats)| {
            let scaled = MemoryOpStats {
                scratch_load_bytes: scale(stats.scratch_load_bytes),
                scratch_store_bytes: scale(stats.scratch_store_bytes),
                scratch_range: stats.scratch_range.clone(),
                cas_attempts: scale(stats.cas_attempts),
                cas_failures: scale(stats.cas_failures),
            };
            (*pc, scaled)
        }));
    }
}

/// The counters of one instruction over the whole launch.
#[derive(Clone, Debug, Default)]
pub struct InstructionStats {
    /// Incremented once for each wave that reaches it, whatever EXEC is.
    pub execution_count: u64,
    pub memory: MemoryOpStats,
}

/// By address in the code object.
pub type StatsByPc = BTreeMap<u64, InstructionStats>;

/// The sum of any number of [`Statistics`] of one kernel. Its size is bounded by that of the code.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CounterTotals {
    /// By first pc and instruction count, which together identify a block.
    blocks: BTreeMap<(Option<u64>, usize), BlockCount>,
    memory_ops: BTreeMap<u64, MemoryOpStats>,
}

impl CounterTotals {
    pub fn add_statistics(&mut self, statistics: &Statistics) {
        statistics.blocks.iter().for_each(|(pcs, count)| self.add_block(pcs, *count));
        statistics.memory_ops.iter().for_each(|(pc, stats)| self.add_memory_op(*pc, stats));
    }

    pub fn merge(&mut self, other: &Self) {
        other.blocks.values().for_each(|(pcs, count)| self.add_block(pcs, *count));
        other.memory_ops.iter().for_each(|(pc, stats)| self.add_memory_op(*pc, stats));
    }

    fn add_block(&mut self, pcs: &Arc<[u64]>, execution_count: u64) {
        let entry = self.blocks.entry((pcs.first().copied(), pcs.len()));
        entry.or_insert_with(|| (Arc::clone(pcs), 0)).1 += execution_count;
    }

    fn add_memory_op(&mut self, pc: u64, stats: &MemoryOpStats) {
        self.memory_ops.entry(pc).or_default().add_stats(stats);
    }

    pub fn to_stats_by_pc(&self) -> StatsByPc {
        let mut stats_by_pc = StatsByPc::new();
        for (pcs, execution_count) in self.blocks.values() {
            for &pc in pcs.iter() {
                stats_by_pc.entry(pc).or_default().execution_count += execution_count;
            }
        }
        for (pc, stats) in &self.memory_ops {
            stats_by_pc.entry(*pc).or_default().memory.add_stats(stats);
        }
        stats_by_pc
    }
}
