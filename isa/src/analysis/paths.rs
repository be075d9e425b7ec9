//! Shortest paths and cycle exits in a control-flow graph.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, HashMap, HashSet, hash_map::Entry},
    iter::successors,
    ops::Range,
};

use super::{
    ControlFlowGraph,
    exec::{ExecChange, classify_exec_change},
    values::{EXEC, Location, VCC},
};
use crate::table::{BranchCondition, Control};

/// Backward branches, as the sorted indices of their targets and of the branches.
pub(super) struct BackEdges {
    targets: Vec<usize>,
    branches: Vec<usize>,
}

impl BackEdges {
    pub fn new(edges: impl Iterator<Item = (usize, usize)>) -> Self {
        let (mut targets, mut branches): (Vec<_>, Vec<_>) = edges.unzip();
        targets.sort_unstable();
        branches.sort_unstable();
        Self { targets, branches }
    }

    pub fn count_enclosing(&self, index: usize) -> usize {
        self.targets.partition_point(|&target| target <= index)
            - self.branches.partition_point(|&branch| branch < index)
    }
}

/// The branches that can leave the cycle `path`, each with the register that it tests.
pub(super) fn find_exits(graph: &ControlFlowGraph, path: &[usize]) -> HashMap<usize, Location> {
    use BranchCondition::*;
    let on_cycle: HashSet<_> = path.iter().copied().collect();
    let get_change = |&index: &usize| classify_exec_change(&graph.instructions[index].1);
    let mut last_change = path.iter().rev().find_map(get_change);
    let classify_step = |&[index, next]: &[usize; 2]| {
        last_change = get_change(&index).or(last_change);
        let Some(Control::Branch(condition)) = graph.instructions[index].1.op.spec().get_control()
        else {
            return None;
        };
        let is_taken = next != index + 1;
        let other = graph.get_successors(index)[usize::from(!is_taken)];
        let exits_loop = last_change == Some(ExecChange::ExitLoop);
        let location = match condition {
            VccZero | VccNonZero => VCC,
            SccClear | SccSet => Location::Scc,
            // Other branches on EXEC skip an `if`, or end an inner loop.
            ExecNonZero if is_taken && (exits_loop || next <= index) => EXEC,
            ExecZero if !is_taken && exits_loop => EXEC,
            _ => return None,
        };
        other.is_none_or(|other| !on_cycle.contains(&other)).then_some((index, location))
    };
    path.array_windows().filter_map(classify_step).collect()
}

/// The shortest path of at least one step from `start` to a goal, of those that skip the fewest
/// `if` regions. Running each `if` shows the most dependences.
pub(super) fn find_shortest_path(
    graph: &ControlFlowGraph,
    range: &Range<usize>,
    start: usize,
    is_goal: impl Fn(usize) -> bool,
) -> Option<Vec<usize>> {
    let mut predecessors = HashMap::new();
    let (mut frontier, mut index, mut skip_count, mut length) = (BinaryHeap::new(), start, 0, 0);
    while predecessors.is_empty() || !is_goal(index) {
        let [next, target] = graph.get_successors(index);
        let (next_skips, target_skips) = match graph.instructions[index].1.op.spec().get_control() {
            Some(Control::Branch(BranchCondition::ExecZero)) => (0, 1),
            Some(Control::Branch(BranchCondition::ExecNonZero)) => (1, 0),
            _ => (0, 0),
        };
        for (successor, skips) in [(next, next_skips), (target, target_skips)] {
            let successor = successor.filter(|successor| range.contains(successor));
            frontier
                .extend(successor.map(|to| Reverse((skip_count + skips, length + 1, to, index))));
        }
        (skip_count, length, index) = loop {
            let Reverse((skip_count, length, to, from)) = frontier.pop()?;
            if let Entry::Vacant(unseen) = predecessors.entry(to) {
                unseen.insert(from);
                break (skip_count, length, to);
            }
        };
    }
    let get_predecessor = |&index: &usize| (index != start).then(|| predecessors[&index]);
    let mut path = vec![index];
    path.extend(successors(Some(predecessors[&index]), get_predecessor));
    path.reverse();
    Some(path)
}
