//! Graphs and executable graphs: their structure, instantiation, update and launch.

use std::fmt::Write;

use crate::abi::constants::*;
use crate::abi::structs::InstantiateParameters;
use crate::abi::version::{NodeType, get_major_version};
use crate::abi::{Error, ExecutableHandle, GraphHandle, NodeHandle, Status, StreamHandle};
use crate::ffi::{CText, In, Out};
use crate::runtime::executable::{UpdateFailure, launch_graph};
use crate::runtime::graph::GraphTable;
use crate::runtime::lock_state;
use crate::runtime::memory::free_unused_graph_memory;

/// If `array` is null, writes the number of nodes to `count`. Otherwise `count` holds the array's
/// capacity, and receives the number of nodes that were written. Unused elements become null.
fn write_nodes(
    array: Out<NodeHandle>,
    count: Out<usize>,
    nodes: impl IntoIterator<Item = NodeHandle>,
) -> Status {
    let mut nodes: Vec<NodeHandle> = nodes.into_iter().collect();
    if array.is_null() {
        return count.write(nodes.len());
    }
    let capacity = count.read()?;
    count.write_if_non_null(nodes.len().min(capacity));
    nodes.resize(capacity, NodeHandle::default());
    Ok(array.write_array(&nodes)?)
}

fn list_edges(graphs: &GraphTable, graph: GraphHandle) -> Status<Vec<(NodeHandle, NodeHandle)>> {
    let mut edges = Vec::new();
    for &from in &graphs.get_graph(graph)?.nodes {
        edges.extend(graphs.get_node(from)?.dependents.iter().map(|&to| (from, to)));
    }
    Ok(edges)
}

fn set_edges(
    graph: GraphHandle,
    from: In<NodeHandle>,
    to: In<NodeHandle>,
    count: usize,
    is_present: bool,
) -> Status {
    let graphs = &mut lock_state().graphs;
    graphs.get_graph(graph)?;
    (0..count).try_for_each(|index| {
        graphs.set_edge(graph, from.read_element(index)?, to.read_element(index)?, is_present)
    })
}

fn instantiate_graph(executable: Out<ExecutableHandle>, graph: GraphHandle, flags: u64) -> Status {
    executable.check_non_null()?;
    executable.write(lock_state().graphs.instantiate_graph(graph, flags)?)
}

fn format_dot(graphs: &GraphTable, graph: GraphHandle) -> Status<String> {
    let mut text = String::from("digraph {\n");
    for &node in &graphs.get_graph(graph)?.nodes {
        _ = writeln!(
            text,
            "  {} [label=\"{:?}\"];",
            node.0,
            graphs.get_node(node)?.kind.get_type()
        );
    }
    for (from, to) in list_edges(graphs, graph)? {
        _ = writeln!(text, "  {} -> {};", from.0, to.0);
    }
    Ok(text + "}\n")
}

export_functions!(
    fn hipGraphCreate(graph: Out<GraphHandle>, flags: u32) -> Status {
        (flags == 0 && !graph.is_null()).ok_or(Error::InvalidValue)?;
        graph.write(lock_state().graphs.create_graph())
    }

    fn hipGraphDestroy(graph: GraphHandle) -> Status {
        lock_state().graphs.destroy_graph(graph)?;
        free_unused_graph_memory()
    }

    fn hipGraphClone(clone: Out<GraphHandle>, graph: GraphHandle) -> Status {
        clone.check_non_null()?;
        clone.write(lock_state().graphs.clone_graph(graph)?)
    }

    fn hipGraphNodeFindInClone(
        node: Out<NodeHandle>,
        original: NodeHandle,
        clone: GraphHandle,
    ) -> Status {
        let graphs = &lock_state().graphs;
        let handle = *graphs
            .get_graph(clone)?
            .nodes_by_original
            .get(&original)
            .ok_or(Error::InvalidValue)?;
        graphs.get_node(handle)?;
        node.write(handle)
    }

    fn hipGraphDestroyNode(node: NodeHandle) -> Status {
        lock_state().graphs.destroy_node(node)
    }

    fn hipGraphAddDependencies(
        graph: GraphHandle,
        from: In<NodeHandle>,
        to: In<NodeHandle>,
        count: usize,
    ) -> Status {
        set_edges(graph, from, to, count, true)
    }

    fn hipGraphRemoveDependencies(
        graph: GraphHandle,
        from: In<NodeHandle>,
        to: In<NodeHandle>,
        count: usize,
    ) -> Status {
        set_edges(graph, from, to, count, false)
    }

    fn hipGraphGetNodes(graph: GraphHandle, nodes: Out<NodeHandle>, count: Out<usize>) -> Status {
        write_nodes(nodes, count, lock_state().graphs.get_graph(graph)?.nodes.iter().copied())
    }

    fn hipGraphGetRootNodes(
        graph: GraphHandle,
        nodes: Out<NodeHandle>,
        count: Out<usize>,
    ) -> Status {
        let graphs = &lock_state().graphs;
        let is_root = |&node: &NodeHandle| {
            graphs.get_node(node).is_ok_and(|node| node.dependencies.is_empty())
        };
        write_nodes(nodes, count, graphs.get_graph(graph)?.nodes.iter().copied().filter(is_root))
    }

    fn hipGraphGetEdges(
        graph: GraphHandle,
        from: Out<NodeHandle>,
        to: Out<NodeHandle>,
        count: Out<usize>,
    ) -> Status {
        (from.is_null() == to.is_null()).ok_or(Error::InvalidValue)?;
        let (edges, capacity) = (list_edges(&lock_state().graphs, graph)?, count.read()?);
        write_nodes(from, count, edges.iter().map(|edge| edge.0))?;
        count.write_if_non_null(capacity);
        write_nodes(to, count, edges.iter().map(|edge| edge.1))
    }

    fn hipGraphNodeGetDependencies(
        node: NodeHandle,
        nodes: Out<NodeHandle>,
        count: Out<usize>,
    ) -> Status {
        write_nodes(nodes, count, lock_state().graphs.get_node(node)?.dependencies.iter().copied())
    }

    fn hipGraphNodeGetDependentNodes(
        node: NodeHandle,
        nodes: Out<NodeHandle>,
        count: Out<usize>,
    ) -> Status {
        write_nodes(nodes, count, lock_state().graphs.get_node(node)?.dependents.iter().copied())
    }

    fn hipGraphNodeGetType(node: NodeHandle, node_type: Out<u32>) -> Status {
        let version = get_major_version();
        node_type.write(lock_state().graphs.get_node(node)?.kind.get_type().encode(version))
    }

    fn hipGraphDebugDotPrint(graph: GraphHandle, path: CText, _flags: u32) -> Status {
        let text = format_dot(&lock_state().graphs, graph)?;
        std::fs::write(&*path.read_text()?, text).or(Err(Error::OperatingSystem))
    }

    fn hipGraphInstantiate(
        executable: Out<ExecutableHandle>,
        graph: GraphHandle,
        error_node: Out<NodeHandle>,
        log: CText,
        log_capacity_bytes: usize,
    ) -> Status {
        error_node.write_if_non_null(NodeHandle::default());
        _ = log.write_text("", log_capacity_bytes);
        instantiate_graph(executable, graph, 0)
    }

    fn hipGraphInstantiateWithFlags(
        executable: Out<ExecutableHandle>,
        graph: GraphHandle,
        flags: u64,
    ) -> Status {
        instantiate_graph(executable, graph, flags)
    }

    fn hipGraphInstantiateWithParams(
        executable: Out<ExecutableHandle>,
        graph: GraphHandle,
        parameters: Out<InstantiateParameters>,
    ) -> Status {
        let input = parameters.read()?;
        let status = instantiate_graph(executable, graph, input.flags);
        let result_out = status.map_or(hipGraphInstantiateError, |()| hipGraphInstantiateSuccess);
        parameters.write_if_non_null(InstantiateParameters {
            errNode_out: NodeHandle::default(),
            result_out,
            ..input
        });
        status
    }

    fn hipGraphExecGetFlags(executable: ExecutableHandle, flags: Out<u64>) -> Status {
        flags.write(lock_state().graphs.get_executable(executable)?.flags)
    }

    fn hipGraphExecDestroy(executable: ExecutableHandle) -> Status {
        lock_state().graphs.destroy_executable(executable)?;
        free_unused_graph_memory()
    }

    fn hipGraphExecUpdate(
        executable: ExecutableHandle,
        graph: GraphHandle,
        error_node: Out<NodeHandle>,
        result: Out<u32>,
    ) -> Status {
        error_node.check_non_null().and(result.check_non_null())?;
        let failure = lock_state().graphs.update_executable(executable, graph)?;
        let success =
            UpdateFailure { result: hipGraphExecUpdateSuccess, node: NodeHandle::default() };
        let outcome = failure.as_ref().unwrap_or(&success);
        error_node.write_if_non_null(outcome.node);
        result.write_if_non_null(outcome.result);
        failure.is_none().ok_or(Error::GraphExecUpdateFailure)
    }

    fn hipGraphNodeSetEnabled(
        executable: ExecutableHandle,
        node: NodeHandle,
        is_enabled: u32,
    ) -> Status {
        let graphs = &mut lock_state().graphs;
        let node = graphs.get_node_mut(graphs.find_executable_node(executable, node)?)?;
        matches!(node.kind.get_type(), NodeType::Kernel | NodeType::Memcpy | NodeType::Memset)
            .ok_or(Error::InvalidValue)?;
        node.is_enabled = is_enabled != 0;
        Ok(())
    }

    fn hipGraphNodeGetEnabled(
        executable: ExecutableHandle,
        node: NodeHandle,
        is_enabled: Out<u32>,
    ) -> Status {
        let graphs = &lock_state().graphs;
        is_enabled.write(
            graphs.get_node(graphs.find_executable_node(executable, node)?)?.is_enabled.into(),
        )
    }

    fn hipGraphUpload(executable: ExecutableHandle, stream: StreamHandle) -> Status {
        let mut state = lock_state();
        state.graphs.get_executable(executable)?;
        state.streams.resolve(stream).map(drop)
    }

    #[per_thread(hipGraphLaunch_spt)]
    fn hipGraphLaunch(executable: ExecutableHandle, stream: StreamHandle) -> Status {
        launch_graph(executable, stream)
    }
);
