//! The back end for x86-64 with AVX2 or AVX-512.
//!
//! A lane loop takes one host vector of lanes at a time through all of its operations, so that a
//! VGPR needs one host register. The host overlaps the iterations.

mod assembler;
mod avx2;
mod avx512;
mod executable_memory;
mod isel;
mod memory_access;
mod nan_guard;
mod regalloc;
mod scalar;
mod vector_isa;

use self::assembler::{Assembler, Label};
pub use self::executable_memory::Function;
use self::scalar::ScalarEmitter;
use super::dag_builder::AluDag;
use super::{CompileRequest, LiveOut, liveness};
use crate::host::{SimdLevel, SimdUnit};
use crate::ir::Node;
use crate::lower::KernelConfig;
use crate::micro_op::{AccessProfile, MemoryOpDesc};

/// The vector extension to compile for, with the proof that the host supports it.
#[derive(Clone, Copy)]
enum Host {
    Avx2(fearless_simd::Avx2),
    Avx512(fearless_simd::Avx512),
}

impl Host {
    fn from_simd_level(level: SimdLevel) -> Option<Self> {
        match level.unit() {
            SimdUnit::None => None,
            SimdUnit::Avx2(simd) => Some(Self::Avx2(simd)),
            SimdUnit::Avx512(simd) => Some(Self::Avx512(simd)),
        }
    }
}

/// Returns a function for each range of `requests`. It is `None` if the vector extension lacks an
/// operation. The list is empty if the host has no vector extension or denies executable memory.
pub fn compile_blocks(config: &KernelConfig, requests: &[CompileRequest]) -> Vec<Option<Function>> {
    let has_ranges = requests.iter().any(|request| !request.ranges.is_empty());
    let Some(host) = Host::from_simd_level(config.simd_level).filter(|_| has_ranges) else {
        return Vec::new();
    };
    let (mut out, mut entries) = (Assembler::new(), Vec::new());
    for &CompileRequest { micro_ops, instruction_indices, ref ranges, live_out } in requests {
        let dead_registers = liveness::find_dead_registers(
            micro_ops,
            instruction_indices,
            live_out,
            config.get_first_temporary(),
        );
        let side_exits: Vec<_> = ranges.iter().map(|range| out.add_exit(range.start)).collect();
        for (index, range) in ranges.iter().enumerate() {
            let ops = &micro_ops[range.clone()];
            let entry = match ops.first().and_then(|op| op.memory_desc.as_deref()) {
                Some((desc, profile)) => out.add_memory_op(host, desc, profile, side_exits[index]),
                None => out.add_alu_dag(
                    host,
                    &AluDag::from_micro_ops(ops, &dead_registers[range.clone()]),
                ),
            };
            let is_followed = ranges.get(index + 1).is_some_and(|next| next.start == range.end);
            match entry {
                None => _ = out.add_exit(range.start),
                Some(_) if is_followed && live_out != LiveOut::Instrumented => {}
                Some(_) => _ = out.add_exit(range.end),
            }
            entries.push(entry);
        }
    }
    out.finish(&entries).unwrap_or_default()
}

impl Assembler {
    /// Returns the entry label, or `None` if the vector extension lacks an operation.
    fn add_alu_dag(&mut self, host: Host, dag: &AluDag) -> Option<Label> {
        self.try_emit(|out| out.emit_dag(host, dag))
    }

    /// Like [`Self::add_alu_dag`], for a load or store. A failed guard jumps to `side_exit`.
    fn add_memory_op(
        &mut self,
        host: Host,
        desc: &MemoryOpDesc,
        profile: &AccessProfile,
        side_exit: Label,
    ) -> Option<Label> {
        let emit = match host {
            Host::Avx2(_) => memory_access::emit::<avx2::Avx2>,
            Host::Avx512(_) => memory_access::emit::<avx512::Avx512>,
        };
        self.try_emit(|out| emit(out, desc, profile, side_exit))
    }

    fn emit_dag(&mut self, host: Host, dag: &AluDag) -> Option<()> {
        let graph = &dag.graph;
        let vector_roots = dag
            .loops
            .iter()
            .flat_map(|lane_loop| lane_loop.vgprs.values().chain([&lane_loop.mask]));
        let live_nodes =
            dag.graph.collect_reachable(vector_roots.chain(dag.sgprs.values()).copied(), |_| false);
        let emit_loop = match host {
            Host::Avx2(_) => isel::emit::<avx2::Avx2>,
            Host::Avx512(_) => isel::emit::<avx512::Avx512>,
        };

        let mut scalars = ScalarEmitter::new(graph);
        for index in 0..=dag.loops.len() as u32 {
            let is_ready = |&id: &_| graph.is_uniform(id) && graph.get_min_loop_index(id) == index;
            live_nodes.iter().copied().filter(is_ready).for_each(|id| scalars.compute(self, id));
            if let Some(lane_loop) = dag.loops.get(index as usize) {
                let is_defined_in_loop = |&id: &_| matches!(graph.get_node(id), Node::Ballot { loop_index, .. } if loop_index == index);
                let ballots: Vec<_> =
                    live_nodes.iter().copied().filter(is_defined_in_loop).collect();
                emit_loop(self, dag, lane_loop, &ballots, &mut scalars)?;
            }
        }
        scalars.store_sgprs(self, &dag.sgprs);
        Some(())
    }
}
