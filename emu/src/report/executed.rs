//! Computes the report's totals from the statistics of each instruction.

use std::ops::Range;

use wavetank_isa::object::Kernel;
use wavetank_isa::table::SchedClass;

use super::{CasLoop, Code, CompareAndSwap, Instructions, Scratch, SpillSource, spills};
use crate::statistics::StatsByPc;

/// A code object, with the statistics of its instructions.
#[derive(Clone, Copy)]
pub struct Executed<'a> {
    pub code: Code<'a>,
    pub stats_by_pc: &'a StatsByPc,
}

impl Executed<'_> {
    /// For each instruction that accessed scratch, the byte range of a lane's frame that it accessed.
    pub fn iter_frame_ranges(&self) -> impl Iterator<Item = (u64, Range<u32>)> {
        let row_bytes = 4 * self.code.dialect.wave.lane_count();
        self.stats_by_pc.iter().filter_map(move |(&pc, stats)| {
            let Range { start, end } = stats.memory.scratch_range;
            (start < end).then(|| (pc, start / row_bytes * 4..end.div_ceil(row_bytes) * 4))
        })
    }

    pub fn count_instructions(&self) -> Instructions {
        let mut counts = Instructions::default();
        for (&pc, stats) in self.stats_by_pc {
            counts.total += stats.execution_count;
            *match self
                .code
                .decode_instruction(pc)
                .map_or(SchedClass::Internal, |instruction| instruction.op.spec().sched_class)
            {
                SchedClass::Internal | SchedClass::Branch => &mut counts.control,
                SchedClass::Scalar => &mut counts.scalar,
                SchedClass::Matrix => &mut counts.matrix,
                SchedClass::ScalarMemory => &mut counts.scalar_memory,
                SchedClass::Lds => &mut counts.lds,
                SchedClass::VectorMemory => &mut counts.vector_memory,
                _ => &mut counts.vector,
            } += stats.execution_count;
        }
        counts
    }

    /// The addresses of the instructions that spill or reload, in order.
    pub fn find_spills(&self, kernel: &Kernel) -> (Vec<u64>, SpillSource) {
        match self.code.object.read_marked_spills() {
            Some(marked) => (marked, SpillSource::Compiler),
            None => (spills::infer_spills(self, kernel), SpillSource::Inferred),
        }
    }

    pub fn count_scratch_traffic(&self, spills: &[u64], spill_source: SpillSource) -> Scratch {
        let mut scratch = Scratch {
            load_bytes: 0,
            store_bytes: 0,
            spill_load_bytes: 0,
            spill_store_bytes: 0,
            spill_source,
        };
        for (pc, stats) in self.stats_by_pc {
            scratch.load_bytes += stats.memory.scratch_load_bytes;
            scratch.store_bytes += stats.memory.scratch_store_bytes;
            if spills.binary_search(pc).is_ok() {
                scratch.spill_load_bytes += stats.memory.scratch_load_bytes;
                scratch.spill_store_bytes += stats.memory.scratch_store_bytes;
            }
        }
        scratch
    }

    pub fn count_compare_and_swaps(&self) -> CompareAndSwap {
        let attempted = self.stats_by_pc.iter().filter(|(_, stats)| stats.memory.cas_attempts > 0);
        let loops: Vec<_> = attempted
            .map(|(&pc, stats)| CasLoop {
                pc,
                instruction: self
                    .code
                    .decode_instruction(pc)
                    .map_or("", |instruction| instruction.name())
                    .into(),
                rounds: stats.execution_count,
                attempts: stats.memory.cas_attempts,
                failures: stats.memory.cas_failures,
            })
            .collect();
        CompareAndSwap {
            attempts: loops.iter().map(|cas_loop| cas_loop.attempts).sum(),
            failures: loops.iter().map(|cas_loop| cas_loop.failures).sum(),
            loops,
        }
    }
}
