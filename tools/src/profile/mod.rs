//! A run's counts and cycles for each instruction, loop and source line.

mod tables;

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashMap},
    iter::Sum,
    ops::Range,
};

use schemars::JsonSchema;
use serde::Serialize;
use wavetank_emu::report::{self, Cause, InstructionCounters, Report, Stalls};
use wavetank_isa::{
    analysis::{self, ControlFlowGraph},
    object::{Function, SourceLine, demangle},
};

pub use self::tables::{Table, format_inline_chain};
use crate::{input::KernelRef, timeline::find_dominant_cause};

/// Each list is sorted by cost, in descending order.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Profile {
    pub total: Cost,
    pub outside_loops: Cost,
    pub loops: Vec<Loop>,
    /// Empty without debug information.
    pub lines: Vec<Line>,
    pub instructions: Vec<Instruction>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, JsonSchema)]
pub struct Cost {
    #[serde(flatten)]
    pub counters: InstructionCounters,
    /// The sum of `causes`. Both are null in fast mode.
    pub wave_cycles: Option<u64>,
    #[schemars(with = "Option<report::EnumMapSchema<Cause, u64>>")]
    pub causes: Option<Stalls>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Instruction {
    pub pc: u64,
    pub instruction: String,
    pub function: String,
    /// The header address of the innermost enclosing loop.
    #[serde(rename = "loop")]
    pub loop_header: Option<u64>,
    /// Its line, and then each call that it was inlined through.
    pub source: Vec<SourceLine>,
    /// The byte range that it accessed in a lane's scratch.
    pub frame_bytes: Option<Range<u32>>,
    #[serde(flatten)]
    pub cost: Cost,
}

/// A loop. Its cost includes inner loops and excludes callees.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Loop {
    /// The address at which iterations start.
    pub header: u64,
    /// 1 for an outermost loop.
    pub depth: u32,
    /// Executions of the header, summed over waves.
    pub iterations: u64,
    /// The source location of the back edge.
    pub source: Vec<SourceLine>,
    #[serde(flatten)]
    pub cost: Cost,
}

/// A source line. One that is inlined at two call sites appears twice.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Line {
    /// Empty for code without a source line.
    pub source: Vec<SourceLine>,
    #[serde(flatten)]
    pub cost: Cost,
}

impl Cost {
    fn new(counters: InstructionCounters, causes: Option<Stalls>) -> Self {
        Self { counters, wave_cycles: causes.map(|causes| causes.values().sum()), causes }
    }

    /// Wave cycles, or in fast mode executions.
    pub fn get_weight(&self) -> u64 {
        self.wave_cycles.unwrap_or(self.counters.executions)
    }

    pub fn get_spill_bytes(&self) -> u64 {
        self.counters.spill_load_bytes + self.counters.spill_store_bytes
    }

    pub fn find_dominant_cause(&self) -> Option<Cause> {
        find_dominant_cause(&self.causes?)
    }
}

impl Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self::default(), |mut sum, cost| {
            sum.counters += cost.counters;
            let previous = sum.causes.unwrap_or_default();
            Self::new(
                sum.counters,
                cost.causes.map(|added| added.map(|cause, cycles| previous[cause] + cycles)),
            )
        })
    }
}

impl Profile {
    /// Moves the per-instruction counters out of `report`, and groups them by loop and by line.
    /// Returns `None` if the run was not profiled.
    pub fn take_from_report(report: &mut Report, kernel_ref: KernelRef) -> Option<Self> {
        let report::Profile { instructions: counters_by_pc, frame_bytes, .. } =
            report.profile.take()?;
        let stalls = report.timing.as_mut().and_then(|timing| timing.profile.take());
        let pcs: BTreeSet<_> =
            counters_by_pc.keys().chain(stalls.iter().flat_map(BTreeMap::keys)).collect();
        let pcs: Vec<_> = pcs.into_iter().copied().collect();
        // The counts do not depend on debug information, so an error in it is ignored.
        let mut sources =
            kernel_ref.object.find_inlined_lines(&pcs).unwrap_or_default().into_iter();
        let dialect = kernel_ref.kernel.dialect()?;
        let build_instruction = |&pc: &u64| Instruction {
            pc,
            instruction: wavetank_isa::codec::decode(dialect, kernel_ref.object.get_bytes(pc, 32))
                .map_or_else(|_| "?".into(), |instruction| instruction.to_string()),
            function: demangle(
                kernel_ref.object.find_function(pc).map_or("", |function| function.name),
            )
            .into_owned(),
            loop_header: None,
            frame_bytes: frame_bytes.get(&pc).cloned(),
            source: sources.next().unwrap_or_default(),
            cost: Cost::new(
                counters_by_pc.get(&pc).copied().unwrap_or_default(),
                stalls.as_ref().map(|stalls| stalls.get(&pc).copied().unwrap_or_default()),
            ),
        };
        let mut instructions: Vec<_> = pcs.iter().map(build_instruction).collect();

        let mut functions: Vec<_> =
            pcs.iter().filter_map(|&pc| kernel_ref.object.find_function(pc)).collect();
        functions.dedup();
        let natural_loops =
            functions.into_iter().flat_map(|&Function { address, size_bytes, .. }| {
                analysis::find_loops(&ControlFlowGraph::decode(
                    dialect,
                    address,
                    kernel_ref.object.get_bytes(address, size_bytes),
                ))
            });
        let mut loops = aggregate_loops(natural_loops.collect(), &mut instructions);
        let mut lines = aggregate_lines(&instructions);
        loops.sort_by_key(|entry| Reverse(entry.cost.get_weight()));
        lines.sort_by_key(|line| Reverse(line.cost.get_weight()));
        instructions.sort_by_key(|instruction| Reverse(instruction.cost.get_weight()));
        let outside = instructions.iter().filter(|instruction| instruction.loop_header.is_none());
        Some(Self {
            total: instructions.iter().map(|instruction| instruction.cost).sum(),
            outside_loops: outside.map(|instruction| instruction.cost).sum(),
            loops,
            lines,
            instructions,
        })
    }
}

/// Returns the loops that were entered, and sets `loop_header` in `instructions`, which must be
/// sorted by address.
fn aggregate_loops(
    mut natural_loops: Vec<analysis::Loop>,
    instructions: &mut [Instruction],
) -> Vec<Loop> {
    // Innermost first, so that each loop's total is complete before its parent needs it.
    natural_loops.sort_by_key(|natural_loop| natural_loop.depth);
    let mut inner_totals = HashMap::<u64, Vec<LoopTotal>>::new();
    let aggregate_loop = |natural_loop: analysis::Loop| {
        let analysis::Loop { header, latch, depth, parent_header, exclusive_addresses } =
            natural_loop;
        let find_index =
            |pc: u64| instructions.binary_search_by_key(&pc, |instruction| instruction.pc).ok();
        let member_indices: Vec<_> =
            exclusive_addresses.into_iter().filter_map(find_index).collect();
        let iterations =
            find_index(header).map_or(0, |index| instructions[index].cost.counters.executions);
        let has_source = |&index: &usize| !instructions[index].source.is_empty();

        let mut parts = inner_totals.remove(&header).unwrap_or_default();
        parts.extend(member_indices.iter().map(|&index| LoopTotal {
            cost: instructions[index].cost,
            first_source_index: Some(index).filter(has_source),
        }));
        let cost = parts.iter().map(|part| part.cost).sum();
        let first_source_index = parts.iter().filter_map(|part| part.first_source_index).min();
        let source_index = find_index(latch).filter(has_source).or(first_source_index);
        let source = source_index.map_or_default(|index| instructions[index].source.clone());
        if parts.is_empty() {
            return None;
        }
        if let Some(parent) = parent_header {
            inner_totals.entry(parent).or_default().push(LoopTotal { cost, first_source_index });
        }
        member_indices.into_iter().for_each(|index| instructions[index].loop_header = Some(header));
        Some(Loop { header, depth, iterations, source, cost })
    };
    let mut loops: Vec<_> = natural_loops.into_iter().rev().filter_map(aggregate_loop).collect();
    loops.reverse();
    loops
}

/// What an instruction or an inner loop contributes to its enclosing loop.
struct LoopTotal {
    cost: Cost,
    /// The first instruction in it that has a source line.
    first_source_index: Option<usize>,
}

fn aggregate_lines(instructions: &[Instruction]) -> Vec<Line> {
    if instructions.iter().all(|instruction| instruction.source.is_empty()) {
        return Vec::new();
    }
    let mut costs = BTreeMap::<_, Vec<_>>::new();
    for instruction in instructions {
        costs.entry(&instruction.source).or_default().push(instruction.cost);
    }
    let build_line = |(source, costs): (&Vec<_>, Vec<_>)| Line {
        source: source.clone(),
        cost: costs.into_iter().sum(),
    };
    costs.into_iter().map(build_line).collect()
}
