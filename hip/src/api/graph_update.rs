//! Reading and changing the parameters of a node, in a graph or in an executable graph.

use super::copy_parameters::{
    build_copy_3d, build_copy_from_symbol, build_copy_to_symbol, read_driver_copy_3d,
};
use super::node_parameters::*;
use crate::abi::structs::*;
use crate::abi::{Error, EventHandle, ExecutableHandle, GraphHandle, NodeHandle, Status};
use crate::ffi::{In, Out};
use crate::runtime::graph::NodeKind;
use crate::runtime::lock_state;
use crate::runtime::operation::Operation;
use crate::runtime::transfer::MemoryCopy;

fn get_kind(node: NodeHandle) -> Status<NodeKind> {
    Ok(lock_state().graphs.get_node(node)?.kind.clone())
}

fn set_node(node: NodeHandle, kind: NodeKind) -> Status {
    lock_state().graphs.set_kind(node, kind)
}

fn set_executable_node(executable: ExecutableHandle, node: NodeHandle, kind: NodeKind) -> Status {
    let graphs = &mut lock_state().graphs;
    graphs.set_kind(graphs.find_executable_node(executable, node)?, kind)
}

export_functions!(
    fn hipGraphKernelNodeGetParams(
        node: NodeHandle,
        parameters: Out<KernelNodeParameters>,
    ) -> Status {
        parameters.write(describe_kernel_node(lock_state().graphs.get_node_mut(node)?)?)
    }

    fn hipGraphMemcpyNodeGetParams(node: NodeHandle, parameters: Out<Copy3dParameters>) -> Status {
        let NodeKind::Operation(Operation::Copy(copy)) = get_kind(node)? else {
            return Err(Error::InvalidValue);
        };
        parameters.write(describe_copy(&copy))
    }

    fn hipGraphMemsetNodeGetParams(node: NodeHandle, parameters: Out<FillParameters>) -> Status {
        let NodeKind::Operation(Operation::Fill(fill)) = get_kind(node)? else {
            return Err(Error::InvalidValue);
        };
        parameters.write(describe_fill(&fill))
    }

    fn hipGraphHostNodeGetParams(node: NodeHandle, parameters: Out<HostNodeParameters>) -> Status {
        let NodeKind::Operation(Operation::HostFunction { function, user_data }) = get_kind(node)?
        else {
            return Err(Error::InvalidValue);
        };
        parameters.write(HostNodeParameters { r#fn: Some(function), userData: user_data })
    }

    fn hipGraphEventRecordNodeGetEvent(node: NodeHandle, event: Out<EventHandle>) -> Status {
        let NodeKind::RecordEvent(handle) = get_kind(node)? else {
            return Err(Error::InvalidValue);
        };
        event.write(handle)
    }

    fn hipGraphEventWaitNodeGetEvent(node: NodeHandle, event: Out<EventHandle>) -> Status {
        let NodeKind::WaitEvent(handle) = get_kind(node)? else { return Err(Error::InvalidValue) };
        event.write(handle)
    }

    fn hipGraphChildGraphNodeGetGraph(node: NodeHandle, child: Out<GraphHandle>) -> Status {
        let NodeKind::Child(handle) = get_kind(node)? else { return Err(Error::InvalidValue) };
        child.write(handle)
    }

    fn hipGraphMemFreeNodeGetParams(node: NodeHandle, pointer: Out<u64>) -> Status {
        let NodeKind::Operation(Operation::Free(address)) = get_kind(node)? else {
            return Err(Error::InvalidValue);
        };
        pointer.write(address)
    }

    fn hipGraphMemAllocNodeGetParams(
        node: NodeHandle,
        parameters: Out<AllocationNodeParameters>,
    ) -> Status {
        let NodeKind::Operation(Operation::Allocate(address)) = get_kind(node)? else {
            return Err(Error::InvalidValue);
        };
        parameters.write(describe_allocation(*address)?)
    }

    fn hipGraphKernelNodeSetParams(
        node: NodeHandle,
        parameters: In<KernelNodeParameters>,
    ) -> Status {
        set_node(node, build_kernel_node(parameters)?)
    }

    fn hipGraphExecKernelNodeSetParams(
        executable: ExecutableHandle,
        node: NodeHandle,
        parameters: In<KernelNodeParameters>,
    ) -> Status {
        set_executable_node(executable, node, build_kernel_node(parameters)?)
    }

    fn hipGraphMemcpyNodeSetParams(node: NodeHandle, parameters: In<Copy3dParameters>) -> Status {
        set_node(node, build_copy_node(build_copy_3d(parameters.read()?)?)?)
    }

    fn hipGraphExecMemcpyNodeSetParams(
        executable: ExecutableHandle,
        node: NodeHandle,
        parameters: In<Copy3dParameters>,
    ) -> Status {
        set_executable_node(executable, node, build_copy_node(build_copy_3d(parameters.read()?)?)?)
    }

    fn hipGraphMemcpyNodeSetParams1D(
        node: NodeHandle,
        destination: u64,
        source: u64,
        size_bytes: u64,
        kind: u32,
    ) -> Status {
        set_node(
            node,
            build_copy_node(MemoryCopy::from_range(destination, source, size_bytes, kind))?,
        )
    }

    fn hipGraphExecMemcpyNodeSetParams1D(
        executable: ExecutableHandle,
        node: NodeHandle,
        destination: u64,
        source: u64,
        size_bytes: u64,
        kind: u32,
    ) -> Status {
        set_executable_node(
            executable,
            node,
            build_copy_node(MemoryCopy::from_range(destination, source, size_bytes, kind))?,
        )
    }

    fn hipGraphMemcpyNodeSetParamsToSymbol(
        node: NodeHandle,
        symbol: u64,
        source: u64,
        size_bytes: u64,
        offset: u64,
        kind: u32,
    ) -> Status {
        set_node(
            node,
            build_copy_node(build_copy_to_symbol(symbol, source, size_bytes, offset, kind)?)?,
        )
    }

    fn hipGraphExecMemcpyNodeSetParamsToSymbol(
        executable: ExecutableHandle,
        node: NodeHandle,
        symbol: u64,
        source: u64,
        size_bytes: u64,
        offset: u64,
        kind: u32,
    ) -> Status {
        set_executable_node(
            executable,
            node,
            build_copy_node(build_copy_to_symbol(symbol, source, size_bytes, offset, kind)?)?,
        )
    }

    fn hipGraphMemcpyNodeSetParamsFromSymbol(
        node: NodeHandle,
        destination: u64,
        symbol: u64,
        size_bytes: u64,
        offset: u64,
        kind: u32,
    ) -> Status {
        set_node(
            node,
            build_copy_node(build_copy_from_symbol(
                destination,
                symbol,
                size_bytes,
                offset,
                kind,
            )?)?,
        )
    }

    fn hipGraphExecMemcpyNodeSetParamsFromSymbol(
        executable: ExecutableHandle,
        node: NodeHandle,
        destination: u64,
        symbol: u64,
        size_bytes: u64,
        offset: u64,
        kind: u32,
    ) -> Status {
        set_executable_node(
            executable,
            node,
            build_copy_node(build_copy_from_symbol(
                destination,
                symbol,
                size_bytes,
                offset,
                kind,
            )?)?,
        )
    }

    fn hipDrvGraphMemcpyNodeSetParams(node: NodeHandle, parameters: In<DriverCopy3d>) -> Status {
        set_node(node, build_copy_node(read_driver_copy_3d(parameters)?)?)
    }

    fn hipDrvGraphExecMemcpyNodeSetParams(
        executable: ExecutableHandle,
        node: NodeHandle,
        parameters: In<DriverCopy3d>,
    ) -> Status {
        set_executable_node(executable, node, build_copy_node(read_driver_copy_3d(parameters)?)?)
    }

    fn hipGraphMemsetNodeSetParams(node: NodeHandle, parameters: In<FillParameters>) -> Status {
        set_node(node, build_fill_node(parameters)?)
    }

    fn hipGraphExecMemsetNodeSetParams(
        executable: ExecutableHandle,
        node: NodeHandle,
        parameters: In<FillParameters>,
    ) -> Status {
        set_executable_node(executable, node, build_fill_node(parameters)?)
    }

    fn hipGraphHostNodeSetParams(node: NodeHandle, parameters: In<HostNodeParameters>) -> Status {
        set_node(node, build_host_node(parameters)?)
    }

    fn hipGraphExecHostNodeSetParams(
        executable: ExecutableHandle,
        node: NodeHandle,
        parameters: In<HostNodeParameters>,
    ) -> Status {
        set_executable_node(executable, node, build_host_node(parameters)?)
    }

    fn hipGraphEventRecordNodeSetEvent(node: NodeHandle, event: EventHandle) -> Status {
        set_node(node, build_event_node(event, NodeKind::RecordEvent)?)
    }

    fn hipGraphExecEventRecordNodeSetEvent(
        executable: ExecutableHandle,
        node: NodeHandle,
        event: EventHandle,
    ) -> Status {
        set_executable_node(executable, node, build_event_node(event, NodeKind::RecordEvent)?)
    }

    fn hipGraphEventWaitNodeSetEvent(node: NodeHandle, event: EventHandle) -> Status {
        set_node(node, build_event_node(event, NodeKind::WaitEvent)?)
    }

    fn hipGraphExecEventWaitNodeSetEvent(
        executable: ExecutableHandle,
        node: NodeHandle,
        event: EventHandle,
    ) -> Status {
        set_executable_node(executable, node, build_event_node(event, NodeKind::WaitEvent)?)
    }

    fn hipGraphNodeSetParams(node: NodeHandle, parameters: Out<NodeParameters>) -> Status {
        set_node(node, build_node_from_union(parameters)?)
    }

    fn hipGraphExecNodeSetParams(
        executable: ExecutableHandle,
        node: NodeHandle,
        parameters: Out<NodeParameters>,
    ) -> Status {
        set_executable_node(executable, node, build_node_from_union(parameters)?)
    }

    fn hipGraphExecChildGraphNodeSetParams(
        executable: ExecutableHandle,
        node: NodeHandle,
        child: GraphHandle,
    ) -> Status {
        set_executable_node(executable, node, NodeKind::Child(child))
    }
);
