//! Graphs, their nodes and their edges.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::atomic::AtomicU64;

use super::operation::Operation;
use crate::abi::version::NodeType;
use crate::abi::{Error, EventHandle, ExecutableHandle, GraphHandle, NodeHandle, Status};

#[derive(Clone)]
pub enum NodeKind {
    Operation(Operation),
    RecordEvent(EventHandle),
    WaitEvent(EventHandle),
    /// A node in the table owns its child graph, which is a clone of the one it was given.
    Child(GraphHandle),
}

impl NodeKind {
    pub fn get_type(&self) -> NodeType {
        match self {
            Self::Operation(Operation::Marker) => NodeType::Empty,
            Self::Operation(Operation::Kernel(_)) => NodeType::Kernel,
            Self::Operation(Operation::Copy(_)) => NodeType::Memcpy,
            Self::Operation(Operation::Fill(_)) => NodeType::Memset,
            Self::Operation(Operation::WaitValue(_)) => NodeType::BatchMemOp,
            Self::Operation(Operation::HostFunction { .. } | Operation::Callback { .. }) => {
                NodeType::Host
            }
            Self::Operation(Operation::Allocate(_)) => NodeType::MemAlloc,
            Self::Operation(Operation::Free(_)) => NodeType::MemFree,
            Self::RecordEvent(_) => NodeType::EventRecord,
            Self::WaitEvent(_) => NodeType::WaitEvent,
            Self::Child(_) => NodeType::Graph,
        }
    }
}

pub struct Node {
    pub graph: GraphHandle,
    pub kind: NodeKind,
    pub dependencies: BTreeSet<NodeHandle>,
    pub dependents: BTreeSet<NodeHandle>,
    pub is_enabled: bool,
    /// The storage behind `hipGraphKernelNodeGetParams`, which the program may write.
    pub exported_arguments: Vec<AtomicU64>,
}

#[derive(Default)]
pub struct Graph {
    /// In the order of their creation.
    pub nodes: BTreeSet<NodeHandle>,
    /// In a clone, the node for each node of the original.
    pub nodes_by_original: HashMap<NodeHandle, NodeHandle>,
}

#[derive(Clone, Copy)]
pub struct Executable {
    pub(super) graph: GraphHandle,
    pub flags: u64,
}

#[derive(Default)]
pub struct GraphTable {
    graphs: HashMap<GraphHandle, Graph>,
    pub(super) nodes: HashMap<NodeHandle, Node>,
    pub(super) executables: HashMap<ExecutableHandle, Executable>,
}

impl GraphTable {
    pub fn get_graph(&self, handle: GraphHandle) -> Status<&Graph> {
        self.graphs.get(&handle).ok_or(Error::InvalidValue)
    }

    fn get_graph_mut(&mut self, handle: GraphHandle) -> Status<&mut Graph> {
        self.graphs.get_mut(&handle).ok_or(Error::InvalidValue)
    }

    pub fn get_node(&self, handle: NodeHandle) -> Status<&Node> {
        self.nodes.get(&handle).ok_or(Error::InvalidValue)
    }

    pub fn get_node_mut(&mut self, handle: NodeHandle) -> Status<&mut Node> {
        self.nodes.get_mut(&handle).ok_or(Error::InvalidValue)
    }

    pub fn check_nodes(&self, graph: GraphHandle, nodes: &[NodeHandle]) -> Status {
        let members = &self.get_graph(graph)?.nodes;
        nodes.iter().all(|node| members.contains(node)).ok_or(Error::InvalidValue)
    }

    pub fn create_graph(&mut self) -> GraphHandle {
        let handle = GraphHandle::generate();
        self.graphs.insert(handle, Graph::default());
        handle
    }

    pub fn destroy_graph(&mut self, handle: GraphHandle) -> Status {
        for node in self.graphs.remove(&handle).ok_or(Error::InvalidValue)?.nodes {
            if let Some(node) = self.nodes.remove(&node) {
                self.release_kind(node.kind);
            }
        }
        Ok(())
    }

    fn clone_kind(&mut self, kind: NodeKind) -> Status<NodeKind> {
        Ok(match kind {
            NodeKind::Child(graph) => NodeKind::Child(self.clone_graph(graph)?),
            kind => kind,
        })
    }

    fn release_kind(&mut self, kind: NodeKind) {
        if let NodeKind::Child(graph) = kind {
            _ = self.destroy_graph(graph);
        }
    }

    pub fn add_node(
        &mut self,
        graph: GraphHandle,
        dependencies: Vec<NodeHandle>,
        kind: NodeKind,
    ) -> Status<NodeHandle> {
        self.check_nodes(graph, &dependencies)?;
        let dependency_set: BTreeSet<NodeHandle> = dependencies.iter().copied().collect();
        (dependency_set.len() == dependencies.len()).ok_or(Error::InvalidValue)?;
        let (kind, handle) = (self.clone_kind(kind)?, NodeHandle::generate());
        for dependency in dependencies {
            self.get_node_mut(dependency)?.dependents.insert(handle);
        }
        self.get_graph_mut(graph)?.nodes.insert(handle);
        let (dependents, exported_arguments) = Default::default();
        let node = Node {
            graph,
            kind,
            dependencies: dependency_set,
            dependents,
            is_enabled: true,
            exported_arguments,
        };
        self.nodes.insert(handle, node);
        Ok(handle)
    }

    pub fn destroy_node(&mut self, handle: NodeHandle) -> Status {
        let node = self.nodes.remove(&handle).ok_or(Error::InvalidValue)?;
        for &neighbor in node.dependencies.iter().chain(&node.dependents) {
            let neighbor = self.get_node_mut(neighbor)?;
            neighbor.dependencies.remove(&handle);
            neighbor.dependents.remove(&handle);
        }
        self.get_graph_mut(node.graph)?.nodes.remove(&handle);
        self.release_kind(node.kind);
        Ok(())
    }

    /// Replaces a node's parameters, but not its type.
    pub fn set_kind(&mut self, handle: NodeHandle, kind: NodeKind) -> Status {
        (self.get_node(handle)?.kind.get_type() == kind.get_type()).ok_or(Error::InvalidValue)?;
        let kind = self.clone_kind(kind)?;
        let previous = std::mem::replace(&mut self.get_node_mut(handle)?.kind, kind);
        self.release_kind(previous);
        Ok(())
    }

    /// Adds or removes an edge. It is an error if that changes nothing.
    pub fn set_edge(
        &mut self,
        graph: GraphHandle,
        from: NodeHandle,
        to: NodeHandle,
        is_present: bool,
    ) -> Status {
        self.check_nodes(graph, &[from, to])?;
        (from != to).ok_or(Error::InvalidValue)?;
        let update = |set: &mut BTreeSet<_>, node| {
            if is_present { set.insert(node) } else { set.remove(&node) }
        };
        update(&mut self.get_node_mut(from)?.dependents, to);
        update(&mut self.get_node_mut(to)?.dependencies, from).ok_or(Error::InvalidValue)
    }

    /// Includes `nodes` themselves.
    pub(super) fn list_ancestors(&self, nodes: &[NodeHandle]) -> HashSet<NodeHandle> {
        let (mut ancestors, mut worklist) = (HashSet::new(), nodes.to_vec());
        while let Some(handle) = worklist.pop() {
            if ancestors.insert(handle) {
                worklist.extend(
                    self.nodes.get(&handle).into_iter().flat_map(|node| &node.dependencies),
                );
            }
        }
        ancestors
    }

    pub fn clone_graph(&mut self, original: GraphHandle) -> Status<GraphHandle> {
        let originals = self.get_graph(original)?.nodes.clone();
        let (graph, mut clones) = (self.create_graph(), HashMap::new());
        for &node in &originals {
            clones.insert(node, self.add_node(graph, Vec::new(), self.nodes[&node].kind.clone())?);
        }
        for node in originals {
            for dependency in self.nodes[&node].dependencies.clone() {
                self.set_edge(graph, clones[&dependency], clones[&node], true)?;
            }
        }
        self.get_graph_mut(graph)?.nodes_by_original = clones;
        Ok(graph)
    }
}
