//! Executable graphs. Each is a private clone, and a launch submits its nodes to one stream in
//! topological order.

use std::collections::{BTreeSet, HashMap};

use super::event::{record_event, wait_for_event};
use super::graph::{Executable, GraphTable, NodeKind};
use super::lock_state;
use super::stream::enqueue;
use crate::abi::constants::{
    hipGraphExecUpdateErrorNodeTypeChanged, hipGraphExecUpdateErrorTopologyChanged,
};
use crate::abi::{Error, ExecutableHandle, GraphHandle, NodeHandle, Status, StreamHandle};

/// Child graphs are expanded recursively.
const MAX_NESTING_DEPTH: usize = 256;

/// A `hipGraphExecUpdateResult`, and the node that caused it, if any.
pub struct UpdateFailure {
    pub result: u32,
    pub node: NodeHandle,
}

impl GraphTable {
    pub fn get_executable(&self, handle: ExecutableHandle) -> Status<Executable> {
        self.executables.get(&handle).copied().ok_or(Error::InvalidValue)
    }

    /// Appends the enabled nodes to `steps`, with child graphs expanded. Of the nodes that are ready,
    /// the oldest comes first. Fails if there is a cycle.
    fn flatten_graph(&self, graph: GraphHandle, depth: usize, steps: &mut Vec<NodeKind>) -> Status {
        (depth < MAX_NESTING_DEPTH).ok_or(Error::InvalidValue)?;
        let handles = self.get_graph(graph)?.nodes.iter().copied();
        let mut wait_counts: HashMap<_, _> =
            handles.clone().map(|node| (node, self.nodes[&node].dependencies.len())).collect();
        let mut ready: BTreeSet<_> = handles.filter(|node| wait_counts[node] == 0).collect();
        while let Some(handle) = ready.pop_first() {
            let node = &self.nodes[&handle];
            match &node.kind {
                NodeKind::Child(child) => self.flatten_graph(*child, depth + 1, steps)?,
                kind => steps.extend(node.is_enabled.then(|| kind.clone())),
            }
            for &dependent in &node.dependents {
                if *wait_counts.entry(dependent).and_modify(|count| *count -= 1).or_default() == 0 {
                    ready.insert(dependent);
                }
            }
        }
        wait_counts.values().all(|&count| count == 0).ok_or(Error::InvalidValue)
    }

    pub fn instantiate_graph(
        &mut self,
        graph: GraphHandle,
        flags: u64,
    ) -> Status<ExecutableHandle> {
        self.flatten_graph(graph, 0, &mut Vec::new())?;
        let (handle, graph) = (ExecutableHandle::generate(), self.clone_graph(graph)?);
        self.executables.insert(handle, Executable { graph, flags });
        Ok(handle)
    }

    pub fn destroy_executable(&mut self, handle: ExecutableHandle) -> Status {
        let executable = self.executables.remove(&handle).ok_or(Error::InvalidValue)?;
        self.destroy_graph(executable.graph)
    }

    /// The node of an executable graph that was instantiated from `original`.
    pub fn find_executable_node(
        &self,
        handle: ExecutableHandle,
        original: NodeHandle,
    ) -> Status<NodeHandle> {
        let graph = self.get_graph(self.get_executable(handle)?.graph)?;
        graph.nodes_by_original.get(&original).copied().ok_or(Error::InvalidValue)
    }

    /// Copies the parameters of `source`'s nodes, which are paired in the order of their creation.
    pub fn update_executable(
        &mut self,
        handle: ExecutableHandle,
        source: GraphHandle,
    ) -> Status<Option<UpdateFailure>> {
        let targets = &self.get_graph(self.get_executable(handle)?.graph)?.nodes;
        let sources = &self.get_graph(source)?.nodes;
        if targets.len() != sources.len() {
            return Ok(Some(UpdateFailure {
                result: hipGraphExecUpdateErrorTopologyChanged,
                node: NodeHandle::default(),
            }));
        }
        let pairs: HashMap<_, _> = sources.iter().copied().zip(targets.iter().copied()).collect();
        for &node in sources {
            let (source, target) = (&self.nodes[&node], &self.nodes[&pairs[&node]]);
            if !source
                .dependencies
                .iter()
                .map(|dependency| &pairs[dependency])
                .eq(&target.dependencies)
            {
                return Ok(Some(UpdateFailure {
                    result: hipGraphExecUpdateErrorTopologyChanged,
                    node,
                }));
            }
            if source.kind.get_type() != target.kind.get_type() {
                return Ok(Some(UpdateFailure {
                    result: hipGraphExecUpdateErrorNodeTypeChanged,
                    node,
                }));
            }
        }
        for (source, target) in pairs {
            self.set_kind(target, self.nodes[&source].kind.clone())?;
        }
        Ok(None)
    }
}

pub fn launch_graph(handle: ExecutableHandle, stream: StreamHandle) -> Status {
    let mut state = lock_state();
    let graph = state.graphs.get_executable(handle)?.graph;
    if state.is_capturing(stream)? {
        return state.capture_node(stream, NodeKind::Child(graph));
    }
    let mut steps = Vec::new();
    state.graphs.flatten_graph(graph, 0, &mut steps)?;
    drop(state);
    for step in steps {
        match step {
            NodeKind::Operation(mut operation) => {
                let state = lock_state();
                operation.resolve(&state.allocations)?;
                enqueue(state, stream, operation, None)?;
            }
            NodeKind::RecordEvent(event) => record_event(event, stream)?,
            NodeKind::WaitEvent(event) => wait_for_event(stream, event)?,
            NodeKind::Child(_) => unreachable!("flatten_graph expands child graphs"),
        }
    }
    Ok(())
}
