//! Finds compare-and-swap retry loops.
//!
//! The shortest cycle through a swap is traversed three times, with one path through each callee
//! inlined. The swap is retried if an exit from the cycle depends on its result.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    iter::repeat,
    ops::Range,
};

use super::{
    ControlFlowGraph,
    atomics::{CasLoop, recognize_update},
    paths::{BackEdges, find_exits, find_shortest_path},
    values::ValueTracker,
};
use crate::{
    instruction::{Instruction, Role},
    table::{Access, AtomicOp, Control, Effect, Space},
};

/// Calls nested deeper than this are not followed.
const MAX_CALL_DEPTH: usize = 32;

/// A call is not inlined if the path would exceed this length.
const MAX_INLINED_INSTRUCTIONS: usize = 1 << 16;

/// For each of the `graphs` from `decode_kernel_and_callees`, the loops whose swap it contains,
/// sorted by address.
pub fn find_cas_loops<'a>(
    graphs: impl IntoIterator<Item = &'a ControlFlowGraph>,
) -> Vec<Vec<CasLoop>> {
    let graphs: Vec<_> = graphs.into_iter().collect();
    let mut search = CasSearch {
        function_indices: (graphs.iter().enumerate())
            .filter_map(|(function, graph)| Some((graph.instructions.first()?.0, function)))
            .collect(),
        callees: HashMap::new(),
        inlined_paths: HashMap::new(),
        loops: vec![Vec::new(); graphs.len()],
        graphs,
    };
    let mut instructions = search.graphs.iter().flat_map(|graph| &graph.instructions);
    if instructions.any(|(_, instruction)| CasOperands::from_instruction(instruction).is_some()) {
        (0..search.graphs.len()).for_each(|function| search.visit_function(function, 0));
    }
    search.loops.iter_mut().for_each(|loops| loops.sort_by_key(|cas_loop| cas_loop.address));
    search.loops
}

/// The operands of a compare-and-swap, each as a role and a dword of it.
struct CasOperands {
    space: Space,
    dword_count: u32,
    new: (Role, u32),
    expected: (Role, u32),
}

impl CasOperands {
    fn from_instruction(instruction: &Instruction) -> Option<Self> {
        let Effect::Memory { space, access: Access::Atomic { op, ty, .. } } =
            instruction.op.spec().effect
        else {
            return None;
        };
        let dword_count = ty.count_dwords(instruction.dialect.wave);
        let (new, expected) = match (op, space) {
            (AtomicOp::CompareStore, _) => ((Role::Data1, 0), (Role::Data0, 0)),
            (AtomicOp::CompareSwap, Space::Lds) => ((Role::Data0, 0), (Role::Data1, 0)),
            (AtomicOp::CompareSwap, _) => ((Role::Data0, 0), (Role::Data0, dword_count)),
            _ => return None,
        };
        Some(Self { space, dword_count, new, expected })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct InstructionRef {
    function: usize,
    index: usize,
}

/// A path with its calls inlined.
#[derive(Default)]
struct InlinedPath {
    sites: Vec<InstructionRef>,
    /// For each swap that no callee retries: the index of it, or of its call, in the outermost
    /// function, and its position in `sites`.
    swaps: Vec<(usize, usize)>,
}

struct CasSearch<'a> {
    graphs: Vec<&'a ControlFlowGraph>,
    /// By the address of the function.
    function_indices: HashMap<u64, usize>,
    callees: HashMap<InstructionRef, usize>,
    /// From a function's entry to its return, through its first swap that is not a loop.
    inlined_paths: HashMap<usize, InlinedPath>,
    loops: Vec<Vec<CasLoop>>,
}

impl<'a> CasSearch<'a> {
    fn get_instruction(&self, site: InstructionRef) -> &'a (u64, Instruction) {
        &self.graphs[site.function].instructions[site.index]
    }

    fn get_callee_path(&self, site: InstructionRef) -> Option<&InlinedPath> {
        self.inlined_paths.get(self.callees.get(&site)?)
    }

    fn visit_function(&mut self, function: usize, depth: usize) {
        if depth > MAX_CALL_DEPTH || self.inlined_paths.contains_key(&function) {
            return;
        }
        // A recursive call finds this empty path.
        self.inlined_paths.insert(function, InlinedPath::default());
        let graph = self.graphs[function];
        for (index, address) in graph.resolve_calls() {
            if let Some(&callee) = self.function_indices.get(&address) {
                self.callees.insert(InstructionRef { function, index }, callee);
                self.visit_function(callee, depth + 1);
            }
        }
        let is_swap = |&index: &usize| {
            CasOperands::from_instruction(&graph.instructions[index].1).is_some()
                || (self.get_callee_path(InstructionRef { function, index }))
                    .is_some_and(|inlined_path| !inlined_path.swaps.is_empty())
        };
        let mut unretried_swaps: BTreeSet<_> =
            (0..graph.instructions.len()).filter(is_swap).collect();
        for range in graph.find_cyclic_ranges() {
            self.search_range(function, &range, &mut unretried_swaps);
        }
        if function > 0 {
            let inlined_path = self.find_call_path(function, unretried_swaps.first().copied());
            self.inlined_paths.insert(function, inlined_path.unwrap_or_default());
        }
    }

    /// Records the loops in `range`, and removes their swaps from `unretried_swaps`.
    fn search_range(
        &mut self,
        function: usize,
        range: &Range<usize>,
        unretried_swaps: &mut BTreeSet<usize>,
    ) {
        let graph = self.graphs[function];
        let mut pending: BTreeSet<_> = unretried_swaps.range(range.clone()).copied().collect();
        let back_edges =
            |index| Some((graph.get_successors(index)[1]?, index)).filter(|(to, _)| *to <= index);
        let all_edges = BackEdges::new(range.clone().filter_map(back_edges));
        while let Some(start) = pending.pop_first() {
            let Some(path) = find_shortest_path(graph, range, start, |index| index == start) else {
                continue;
            };
            let steps = path.array_windows().map(|&[from, to]| (to, from));
            let taken_edges = BackEdges::new(steps.filter(|(to, from)| to <= from));
            let mut inlined_path = self.inline_calls(function, &path[..path.len() - 1]);
            // Swaps that share all their cycles are analyzed together, which keeps the search
            // linear.
            inlined_path.swaps.retain(|&(index, _)| {
                index == start
                    || all_edges.count_enclosing(index) == taken_edges.count_enclosing(index)
                        && pending.remove(&index)
            });
            for (index, owner_function, cas_loop) in
                self.analyze_cycle(function, &path, &inlined_path)
            {
                unretried_swaps.remove(&index);
                self.loops[owner_function].push(cas_loop);
            }
        }
    }

    /// The retried swaps of `inlined_path`, each with its index and the function that contains it.
    /// `path` is a cycle.
    fn analyze_cycle(
        &self,
        function: usize,
        path: &[usize],
        inlined_path: &InlinedPath,
    ) -> Vec<(usize, usize, CasLoop)> {
        let graph = self.graphs[function];
        let exits = find_exits(graph, path);
        let swap_positions: HashSet<_> =
            inlined_path.swaps.iter().map(|&(_, position)| position).collect();
        let (mut values, mut conditions) = (ValueTracker::new(), Vec::new());
        let (mut results, mut operands) = (HashMap::new(), HashMap::new());
        // The first iteration only establishes which addresses are equal.
        let iterations = [false, true, true].into_iter();
        let steps = iterations
            .flat_map(|is_analyzed| repeat(is_analyzed).zip(inlined_path.sites.iter().enumerate()));
        for (is_analyzed, (position, &site)) in steps {
            let (_, instruction) = self.get_instruction(site);
            let swap = CasOperands::from_instruction(instruction)
                .filter(|_| is_analyzed && swap_positions.contains(&position));
            if let Some(CasOperands { new, expected, .. }) = swap {
                let read = |(role, dword)| values.get_operand_value(instruction, role, dword);
                operands.insert(position, [expected, new].map(read));
            }
            let result = values.track_instruction(instruction);
            if swap.is_some() {
                results.entry(position).or_insert(result);
            }
            if site.function == function {
                conditions
                    .extend(exits.get(&site.index).map(|&location| values.get_node(location)));
            }
        }

        let decides_exit = values.mark_dependences(&conditions);
        let (first, last) = (path.iter().min(), path.iter().max());
        let describe_loop = |&(index, position): &(usize, usize)| {
            results[&position].filter(|result| decides_exit[result.0])?;
            let site = inlined_path.sites[position];
            let (address, instruction) = self.get_instruction(site);
            let CasOperands { space, dword_count, .. } =
                CasOperands::from_instruction(instruction)?;
            let (last_address, last) = &graph.instructions[*last?];
            let [expected, new] = operands[&position];
            let cas_loop = CasLoop {
                address: *address,
                instruction: instruction.name(),
                extent: graph.instructions[*first?].0
                    ..last_address.wrapping_add(last.size_bytes().into()),
                space,
                width_bits: 32 * dword_count,
                update: recognize_update(
                    values.find_dependence_chain(expected?, new?),
                    dword_count,
                ),
            };
            Some((index, site.function, cas_loop))
        };
        inlined_path.swaps.iter().filter_map(describe_loop).collect()
    }

    fn find_call_path(&self, function: usize, swap: Option<usize>) -> Option<InlinedPath> {
        let graph = self.graphs[function];
        let range = 0..graph.instructions.len();
        let returns = |index: usize| {
            graph.instructions[index].1.op.spec().get_control() == Some(Control::Jump)
                && graph.get_successors(index) == [None, None]
        };
        let mut path = match swap {
            Some(swap @ 1..) => find_shortest_path(graph, &range, 0, |index| index == swap)?,
            _ => vec![range.clone().next()?],
        };
        let last = path.pop()?;
        path.extend(find_shortest_path(graph, &range, last, returns)?);
        let mut inlined_path = self.inline_calls(function, &path);
        inlined_path.swaps.retain(|&(index, _)| Some(index) == swap);
        inlined_path.swaps.truncate(1);
        Some(inlined_path)
    }

    fn inline_calls(&self, function: usize, path: &[usize]) -> InlinedPath {
        let mut inlined_path = InlinedPath::default();
        for &index in path {
            let site = InstructionRef { function, index };
            if CasOperands::from_instruction(&self.get_instruction(site).1).is_some() {
                inlined_path.swaps.push((index, inlined_path.sites.len()));
            }
            inlined_path.sites.push(site);
            if let Some(callee) = self.get_callee_path(site)
                && inlined_path.sites.len() + callee.sites.len() <= MAX_INLINED_INSTRUCTIONS
            {
                let start = inlined_path.sites.len();
                inlined_path
                    .swaps
                    .extend(callee.swaps.iter().map(|&(_, offset)| (index, start + offset)));
                inlined_path.sites.extend(&callee.sites);
            }
        }
        inlined_path
    }
}
