//! The loops of a function, found from its control flow rather than from the order of its code.
//!
//! This is Havlak's algorithm with Ramalingam's correction ("Identifying Loops in Almost Linear
//! Time"): each finished loop is collapsed into its header, so outer loops do not traverse it again.

use std::mem::take;

use super::ControlFlowGraph;

/// A loop. Its instructions need not be contiguous, and its header need not come first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loop {
    /// The address that each iteration starts from.
    pub header: u64,
    /// The last instruction that leads back to the header.
    pub latch: u64,
    /// 1 for an outermost loop.
    pub depth: u32,
    /// The header of the enclosing loop.
    pub parent_header: Option<u64>,
    /// In order, without those of inner loops.
    pub exclusive_addresses: Vec<u64>,
}

/// Sorted by header. The header of an irreducible loop is the entry that the search reaches first.
pub fn find_loops(graph: &ControlFlowGraph) -> Vec<Loop> {
    let DepthFirstSearch { nodes, headers } = DepthFirstSearch::from_graph(graph);
    let get_address = |index: usize| graph.instructions[index].0;
    let mut loops_by_header: Vec<Option<Loop>> = vec![None; nodes.len()];
    for &header in headers.iter().rev() {
        let Node { latch, enclosing_header, .. } = nodes[header];
        let parent = enclosing_header.and_then(|parent| loops_by_header[parent].as_ref());
        loops_by_header[header] = Some(Loop {
            header: get_address(header),
            latch: get_address(latch.unwrap_or(header)),
            depth: parent.map_or(1, |parent| parent.depth + 1),
            parent_header: parent.map(|parent| parent.header),
            exclusive_addresses: Vec::new(),
        });
    }
    for (index, node) in nodes.iter().enumerate() {
        let header = node.latch.map(|_| index).or(node.enclosing_header);
        if let Some(innermost) = header.and_then(|header| loops_by_header[header].as_mut()) {
            innermost.exclusive_addresses.push(get_address(index));
        }
    }
    loops_by_header.into_iter().flatten().collect()
}

/// A depth-first search from the function's entry.
struct DepthFirstSearch {
    /// One for each instruction.
    nodes: Vec<Node>,
    /// Each header comes before those of the loops that enclose it.
    headers: Vec<usize>,
}

#[derive(Clone, Default)]
struct Node {
    /// Counts from 1; 0 until the search reaches the node.
    preorder_number: usize,
    is_on_path: bool,
    /// The sources of the back edges to this node, and the last of them.
    back_edge_sources: Vec<usize>,
    latch: Option<usize>,
    /// The other edges, as `(source, target)`, whose lowest common ancestor this node is. No loop
    /// with a deeper header holds both ends, so they are ignored until this node is finished.
    deferred_edges: Vec<(usize, usize)>,
    /// The sources of edges into this node, or into the loop that was collapsed into it.
    predecessors: Vec<usize>,
    /// The header of the innermost loop around this node, other than the one that it heads.
    enclosing_header: Option<usize>,
    /// The union-find link, which path compression moves outward from `enclosing_header`.
    representative: Option<usize>,
}

impl DepthFirstSearch {
    fn from_graph(graph: &ControlFlowGraph) -> Self {
        let mut search =
            Self { nodes: vec![Node::default(); graph.instructions.len()], headers: Vec::new() };
        let (mut path, mut visited_count) = (Vec::new(), 0);
        let mut unvisited = (!search.nodes.is_empty()).then_some(0);
        loop {
            if let Some(index) = unvisited.take() {
                visited_count += 1;
                search.nodes[index].preorder_number = visited_count;
                search.nodes[index].is_on_path = true;
                path.push((index, graph.get_successors(index).into_iter().flatten()));
            }
            let Some(&mut (source, ref mut successors)) = path.last_mut() else { return search };
            let Some(target) = successors.next() else {
                search.finish_node(source);
                path.pop();
                continue;
            };
            let nodes = &mut search.nodes;
            let Node { preorder_number, is_on_path, .. } = nodes[target];
            if is_on_path {
                nodes[target].back_edge_sources.push(source);
                continue;
            }
            let ancestor = if preorder_number == 0 {
                unvisited = Some(target);
                source
            } else {
                let ancestor_count = path
                    .partition_point(|&(index, _)| nodes[index].preorder_number < preorder_number);
                path[ancestor_count - 1].0
            };
            nodes[ancestor].deferred_edges.push((source, target));
        }
    }

    /// Collapses the loop that `header` heads, if it heads one. Its descendants are finished.
    fn finish_node(&mut self, header: usize) {
        self.nodes[header].is_on_path = false;
        for (source, target) in take(&mut self.nodes[header].deferred_edges) {
            let target = self.find_representative(target);
            self.nodes[target].predecessors.push(source);
        }
        let mut pending = take(&mut self.nodes[header].back_edge_sources);
        self.nodes[header].latch = pending.iter().copied().max();
        self.headers.extend((!pending.is_empty()).then_some(header));
        while let Some(index) = pending.pop() {
            let member = self.find_representative(index);
            if member != header {
                let node = &mut self.nodes[member];
                (node.enclosing_header, node.representative) = (Some(header), Some(header));
                pending.append(&mut node.predecessors);
            }
        }
    }

    /// The header of the outermost collapsed loop around `index`, or `index` itself.
    fn find_representative(&mut self, mut index: usize) -> usize {
        while let Some(parent) = self.nodes[index].representative {
            let grandparent = self.nodes[parent].representative.unwrap_or(parent);
            self.nodes[index].representative = Some(grandparent);
            index = grandparent;
        }
        index
    }
}

#[cfg(test)]
mod tests {
    use std::{
        collections::{BTreeMap, BTreeSet},
        iter::{repeat_n, successors},
    };

    use super::*;
    use crate::{set::WaveSize, target::Target};

    const NOP: u32 = 0xbf80_0000;
    const END: u32 = 0xbf81_0000;

    /// gfx900's `s_branch` and `s_cbranch_scc1`, which count dwords from the next instruction.
    fn encode_branch_always(distance: i16) -> u32 {
        0xbf82_0000 | u32::from(distance.cast_unsigned())
    }

    fn encode_branch_scc1(distance: i16) -> u32 {
        0xbf85_0000 | u32::from(distance.cast_unsigned())
    }

    fn decode_graph(words: &[u32]) -> ControlFlowGraph {
        let dialect = "gfx900".parse::<Target>().unwrap().dialect(WaveSize::Wave64).unwrap();
        let code: Vec<_> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        ControlFlowGraph::decode(dialect, 0, &code)
    }

    /// The header, depth and members of each loop, with those of inner loops, in dwords.
    fn describe_loops(words: &[u32]) -> Vec<(u64, u32, Vec<u64>)> {
        let loops = find_loops(&decode_graph(words));
        let get_parent =
            |inner: &&Loop| loops.iter().find(|outer| Some(outer.header) == inner.parent_header);
        let describe_in_dwords = |outer: &Loop| {
            let nested = loops.iter().filter(|&inner| {
                successors(Some(inner), get_parent).any(|candidate| candidate == outer)
            });
            let addresses = nested.flat_map(|inner| &inner.exclusive_addresses);
            let members: BTreeSet<_> = addresses.map(|address| address / 4).collect();
            (outer.header / 4, outer.depth, Vec::from_iter(members))
        };
        loops.iter().map(describe_in_dwords).collect()
    }

    /// Records in `paths` the path by which the search reaches each instruction beyond `path`.
    fn visit_depth_first(
        graph: &ControlFlowGraph,
        path: Vec<usize>,
        paths: &mut BTreeMap<usize, Vec<usize>>,
    ) {
        let index = path[path.len() - 1];
        paths.insert(index, path.clone());
        for next in graph.get_successors(index).into_iter().flatten() {
            if !paths.contains_key(&next) {
                visit_depth_first(graph, [&path[..], &[next]].concat(), paths);
            }
        }
    }

    /// The definition: a loop is its header's descendants that reach the header through each other.
    fn find_by_definition(graph: &ControlFlowGraph) -> Vec<(u64, u32, Vec<u64>)> {
        let mut paths = BTreeMap::new();
        visit_depth_first(graph, vec![0], &mut paths);
        let find_members = |header: usize| {
            let mut members = BTreeSet::new();
            for _ in 0..paths.len() {
                for (&index, _) in paths.iter().filter(|(_, path)| path.contains(&header)) {
                    let mut targets = graph.get_successors(index).into_iter().flatten();
                    if targets.any(|target| target == header || members.contains(&target)) {
                        members.insert(index);
                    }
                }
            }
            members
        };
        let loops: Vec<_> = paths.keys().map(|&header| (header, find_members(header))).collect();
        let describe = |(header, members): &(usize, BTreeSet<usize>)| {
            let depth = loops.iter().filter(|(_, outer)| outer.contains(header)).count();
            (*header as u64, depth as u32, members.iter().map(|&index| index as u64).collect())
        };
        loops.iter().filter(|(_, members)| !members.is_empty()).map(describe).collect()
    }

    #[test]
    fn loops_match_the_definition_on_every_small_graph() {
        const LENGTH: u32 = 5;
        for seed in 0..LENGTH.pow(LENGTH) * 4 {
            let encode_branch = |index: u32| {
                let distance = (seed / LENGTH.pow(index) % LENGTH) as i16 - index as i16 - 1;
                let is_unconditional = index == seed / LENGTH.pow(LENGTH) + 1;
                if is_unconditional {
                    encode_branch_always(distance)
                } else {
                    encode_branch_scc1(distance)
                }
            };
            let code: Vec<_> = (0..LENGTH).map(encode_branch).chain([END]).collect();
            assert_eq!(
                describe_loops(&code),
                find_by_definition(&decode_graph(&code)),
                "{code:x?}"
            );
        }
    }

    #[test]
    fn nested_loops_exclude_the_instructions_of_inner_loops() {
        const DEPTH: i16 = 16_000;
        let latches = (1..=DEPTH).map(|level| encode_branch_scc1(-2 * level));
        let code: Vec<_> = repeat_n(NOP, DEPTH as usize).chain(latches).chain([END]).collect();
        let loops = find_loops(&decode_graph(&code));
        assert_eq!(loops.len(), DEPTH as usize);
        for (candidate, level) in loops.iter().zip(0..) {
            assert_eq!(u64::from(candidate.depth), level + 1);
            assert_eq!(
                candidate.exclusive_addresses,
                [4 * level, 4 * (2 * DEPTH as u64 - 1 - level)]
            );
        }
    }

    #[test]
    fn inner_loop_has_greater_depth() {
        let code = [NOP, NOP, NOP, encode_branch_scc1(-2), encode_branch_scc1(-4), END];
        assert_eq!(describe_loops(&code), [(1, 1, vec![1, 2, 3, 4]), (2, 2, vec![2, 3])]);
    }

    #[test]
    fn rotated_loop_has_its_header_at_the_entry_target() {
        assert_eq!(
            describe_loops(&[encode_branch_always(1), NOP, NOP, encode_branch_scc1(-3), END]),
            [(2, 1, vec![1, 2, 3])]
        );
    }

    #[test]
    fn backward_branch_without_a_cycle_is_not_a_loop() {
        assert_eq!(
            describe_loops(&[encode_branch_scc1(2), NOP, END, NOP, encode_branch_always(-4)]),
            []
        );
    }

    #[test]
    fn irreducible_loop_excludes_its_second_entry_edge() {
        assert_eq!(
            describe_loops(&[encode_branch_scc1(1), NOP, NOP, encode_branch_scc1(-3), END]),
            [(1, 1, vec![1, 2, 3])]
        );
    }
}
