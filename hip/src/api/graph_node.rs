//! Adding nodes to a graph.

use super::copy_parameters::{
    build_copy_3d, build_copy_from_symbol, build_copy_to_symbol, read_driver_copy_3d,
};
use super::node_parameters::*;
use crate::abi::structs::*;
use crate::abi::{EventHandle, GraphHandle, NodeHandle, Status};
use crate::ffi::{In, Out};
use crate::runtime::graph::NodeKind;
use crate::runtime::lock_state;
use crate::runtime::operation::Operation;
use crate::runtime::transfer::MemoryCopy;

fn add_node(
    node: Out<NodeHandle>,
    graph: GraphHandle,
    dependencies: Vec<NodeHandle>,
    kind: NodeKind,
) -> Status {
    node.check_non_null()?;
    node.write(lock_state().graphs.add_node(graph, dependencies, kind)?)
}

export_functions!(
    fn hipGraphAddKernelNode(
        node: Out<NodeHandle>,
        graph: GraphHandle,
        dependencies: In<NodeHandle>,
        count: usize,
        parameters: In<KernelNodeParameters>,
    ) -> Status {
        add_node(node, graph, dependencies.read_array(count)?, build_kernel_node(parameters)?)
    }

    fn hipGraphAddMemcpyNode(
        node: Out<NodeHandle>,
        graph: GraphHandle,
        dependencies: In<NodeHandle>,
        count: usize,
        parameters: In<Copy3dParameters>,
    ) -> Status {
        add_node(
            node,
            graph,
            dependencies.read_array(count)?,
            build_copy_node(build_copy_3d(parameters.read()?)?)?,
        )
    }

    fn hipGraphAddMemcpyNode1D(
        node: Out<NodeHandle>,
        graph: GraphHandle,
        dependencies: In<NodeHandle>,
        count: usize,
        destination: u64,
        source: u64,
        size_bytes: u64,
        kind: u32,
    ) -> Status {
        add_node(
            node,
            graph,
            dependencies.read_array(count)?,
            build_copy_node(MemoryCopy::from_range(destination, source, size_bytes, kind))?,
        )
    }

    fn hipGraphAddMemcpyNodeToSymbol(
        node: Out<NodeHandle>,
        graph: GraphHandle,
        dependencies: In<NodeHandle>,
        count: usize,
        symbol: u64,
        source: u64,
        size_bytes: u64,
        offset: u64,
        kind: u32,
    ) -> Status {
        add_node(
            node,
            graph,
            dependencies.read_array(count)?,
            build_copy_node(build_copy_to_symbol(symbol, source, size_bytes, offset, kind)?)?,
        )
    }

    fn hipGraphAddMemcpyNodeFromSymbol(
        node: Out<NodeHandle>,
        graph: GraphHandle,
        dependencies: In<NodeHandle>,
        count: usize,
        destination: u64,
        symbol: u64,
        size_bytes: u64,
        offset: u64,
        kind: u32,
    ) -> Status {
        add_node(
            node,
            graph,
            dependencies.read_array(count)?,
            build_copy_node(build_copy_from_symbol(
                destination,
                symbol,
                size_bytes,
                offset,
                kind,
            )?)?,
        )
    }

    fn hipDrvGraphAddMemcpyNode(
        node: Out<NodeHandle>,
        graph: GraphHandle,
        dependencies: In<NodeHandle>,
        count: usize,
        parameters: In<DriverCopy3d>,
    ) -> Status {
        add_node(
            node,
            graph,
            dependencies.read_array(count)?,
            build_copy_node(read_driver_copy_3d(parameters)?)?,
        )
    }

    fn hipGraphAddMemsetNode(
        node: Out<NodeHandle>,
        graph: GraphHandle,
        dependencies: In<NodeHandle>,
        count: usize,
        parameters: In<FillParameters>,
    ) -> Status {
        add_node(node, graph, dependencies.read_array(count)?, build_fill_node(parameters)?)
    }

    fn hipGraphAddHostNode(
        node: Out<NodeHandle>,
        graph: GraphHandle,
        dependencies: In<NodeHandle>,
        count: usize,
        parameters: In<HostNodeParameters>,
    ) -> Status {
        add_node(node, graph, dependencies.read_array(count)?, build_host_node(parameters)?)
    }

    fn hipGraphAddEventRecordNode(
        node: Out<NodeHandle>,
        graph: GraphHandle,
        dependencies: In<NodeHandle>,
        count: usize,
        event: EventHandle,
    ) -> Status {
        add_node(
            node,
            graph,
            dependencies.read_array(count)?,
            build_event_node(event, NodeKind::RecordEvent)?,
        )
    }

    fn hipGraphAddEventWaitNode(
        node: Out<NodeHandle>,
        graph: GraphHandle,
        dependencies: In<NodeHandle>,
        count: usize,
        event: EventHandle,
    ) -> Status {
        add_node(
            node,
            graph,
            dependencies.read_array(count)?,
            build_event_node(event, NodeKind::WaitEvent)?,
        )
    }

    fn hipGraphAddNode(
        node: Out<NodeHandle>,
        graph: GraphHandle,
        dependencies: In<NodeHandle>,
        count: usize,
        parameters: Out<NodeParameters>,
    ) -> Status {
        add_node(node, graph, dependencies.read_array(count)?, build_node_from_union(parameters)?)
    }

    fn hipGraphAddChildGraphNode(
        node: Out<NodeHandle>,
        graph: GraphHandle,
        dependencies: In<NodeHandle>,
        count: usize,
        child: GraphHandle,
    ) -> Status {
        add_node(node, graph, dependencies.read_array(count)?, NodeKind::Child(child))
    }

    fn hipGraphAddEmptyNode(
        node: Out<NodeHandle>,
        graph: GraphHandle,
        dependencies: In<NodeHandle>,
        count: usize,
    ) -> Status {
        add_node(
            node,
            graph,
            dependencies.read_array(count)?,
            NodeKind::Operation(Operation::Marker),
        )
    }

    fn hipGraphAddMemAllocNode(
        node: Out<NodeHandle>,
        graph: GraphHandle,
        dependencies: In<NodeHandle>,
        count: usize,
        parameters: Out<AllocationNodeParameters>,
    ) -> Status {
        add_node(node, graph, dependencies.read_array(count)?, build_allocation_node(parameters)?)
    }

    #[alias(hipDrvGraphAddMemFreeNode)]
    fn hipGraphAddMemFreeNode(
        node: Out<NodeHandle>,
        graph: GraphHandle,
        dependencies: In<NodeHandle>,
        count: usize,
        address: u64,
    ) -> Status {
        add_node(
            node,
            graph,
            dependencies.read_array(count)?,
            build_operation_node(Operation::Free(address))?,
        )
    }
);
