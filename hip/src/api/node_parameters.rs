//! Conversions between a graph node and the structures that describe it.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytemuck::Zeroable;

use super::copy_parameters::build_copy_3d;
use super::launch_parameters::{Arguments, build_kernel_operation};
use super::pool::allocate_for_graph;
use crate::abi::constants::{hipMemAllocationTypePinned, hipMemLocationTypeDevice};
use crate::abi::structs::*;
use crate::abi::version::{NodeType, get_major_version};
use crate::abi::{Error, EventHandle, Status};
use crate::diagnostics::report_unsupported;
use crate::ffi::{CPointer, In, Out};
use crate::runtime::graph::{Node, NodeKind};
use crate::runtime::kernel::build_config;
use crate::runtime::lock_state;
use crate::runtime::operation::Operation;
use crate::runtime::transfer::{Fill, MemoryCopy};

/// Checks the operation's pointers now, as well as at each launch.
pub fn build_operation_node(mut operation: Operation) -> Status<NodeKind> {
    operation.resolve(&lock_state().allocations)?;
    Ok(NodeKind::Operation(operation))
}

pub fn build_copy_node(copy: MemoryCopy) -> Status<NodeKind> {
    build_operation_node(Operation::Copy(copy))
}

pub fn build_kernel_node(parameters: In<KernelNodeParameters>) -> Status<NodeKind> {
    let KernelNodeParameters { blockDim, extra, func, gridDim, kernelParams, sharedMemBytes } =
        parameters.read()?;
    let config = build_config(gridDim.into(), blockDim.into(), sharedMemBytes.into());
    build_kernel_operation(func, config, Arguments { pointers: kernelParams, extra })
        .map(NodeKind::Operation)
}

pub fn build_fill_node(parameters: In<FillParameters>) -> Status<NodeKind> {
    let FillParameters { dst, elementSize, height, pitch, value, width } = parameters.read()?;
    (width > 0 && height > 0).ok_or(Error::InvalidValue)?;
    build_operation_node(Operation::Fill(match elementSize {
        1 => Fill::from_rows(dst, pitch, value as u8, width, height),
        2 => Fill::from_rows(dst, pitch, value as u16, width, height),
        4 => Fill::from_rows(dst, pitch, value, width, height),
        _ => return Err(Error::InvalidValue),
    }))
}

pub fn build_host_node(parameters: In<HostNodeParameters>) -> Status<NodeKind> {
    let parameters = parameters.read()?;
    let function = parameters.r#fn.ok_or(Error::InvalidValue)?;
    Ok(NodeKind::Operation(Operation::HostFunction { function, user_data: parameters.userData }))
}

pub fn build_event_node(
    event: EventHandle,
    to_kind: fn(EventHandle) -> NodeKind,
) -> Status<NodeKind> {
    lock_state().get_event(event).or(Err(Error::InvalidValue))?;
    Ok(to_kind(event))
}

/// Also writes the allocation's address to `parameters`.
pub fn build_allocation_node(parameters: Out<AllocationNodeParameters>) -> Status<NodeKind> {
    let input = parameters.read()?;
    let (dptr, operation) = allocate_for_graph(input.bytesize)?;
    parameters.write_if_non_null(AllocationNodeParameters { dptr, ..input });
    Ok(NodeKind::Operation(operation))
}

/// Decodes the tagged union of `hipGraphAddNode`.
pub fn build_node_from_union(parameters: Out<NodeParameters>) -> Status<NodeKind> {
    let node_type = NodeType::decode(parameters.read()?.r#type, get_major_version());
    let union = parameters.offset_by(std::mem::offset_of!(NodeParameters, reserved1));
    match node_type {
        Some(NodeType::Kernel) => build_kernel_node(union.cast()),
        Some(NodeType::Memcpy) => {
            build_copy_node(build_copy_3d(union.cast::<CopyNodeParameters>().read()?.copyParams)?)
        }
        Some(NodeType::Memset) => build_fill_node(union.cast()),
        Some(NodeType::Host) => build_host_node(union.cast()),
        Some(NodeType::Graph) => Ok(NodeKind::Child(union.cast().read()?)),
        Some(NodeType::Empty) => Ok(NodeKind::Operation(Operation::Marker)),
        Some(NodeType::WaitEvent) => build_event_node(union.cast().read()?, NodeKind::WaitEvent),
        Some(NodeType::EventRecord) => {
            build_event_node(union.cast().read()?, NodeKind::RecordEvent)
        }
        Some(NodeType::MemAlloc) => build_allocation_node(union.cast()),
        Some(NodeType::MemFree) => build_operation_node(Operation::Free(union.cast().read()?)),
        Some(NodeType::BatchMemOp) => Err(report_unsupported("a batch memory operation node")),
        None => Err(Error::InvalidValue),
    }
}

/// `kernelParams` points into the node's own copy: an array of pointers, then the values. The copy
/// survives a change of parameters, because programs edit it and pass it back.
pub fn describe_kernel_node(node: &mut Node) -> Status<KernelNodeParameters> {
    let NodeKind::Operation(Operation::Kernel(launch)) = &node.kind else {
        return Err(Error::InvalidValue);
    };
    let offsets: Vec<u64> = launch
        .function
        .kernel()
        .metadata
        .iter_explicit_args()
        .map(|argument| argument.offset.into())
        .collect();
    // An even count keeps the values aligned to 16 bytes.
    let pointer_count = offsets.len().next_multiple_of(2);
    let storage = &mut node.exported_arguments;
    storage.resize_with(
        storage.len().max(pointer_count + launch.arguments.len().div_ceil(8)),
        AtomicU64::default,
    );
    let start = storage.as_ptr().expose_provenance() as u64;
    for (word, offset) in storage.iter().zip(offsets) {
        word.store(start + 8 * pointer_count as u64 + offset, Relaxed);
    }
    for (word, bytes) in storage[pointer_count..].iter().zip(launch.arguments.chunks(8)) {
        word.store(bytes.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte)), Relaxed);
    }
    Ok(KernelNodeParameters {
        blockDim: launch.config.block.into(),
        extra: CPointer::zeroed(),
        func: launch.handle,
        gridDim: launch.config.grid.into(),
        kernelParams: CPointer::from_runtime_storage(storage),
        sharedMemBytes: launch.config.dynamic_lds_bytes,
    })
}

pub fn describe_copy(copy: &MemoryCopy) -> Copy3dParameters {
    Copy3dParameters {
        srcArray: 0,
        srcPos: copy.source.position,
        srcPtr: copy.source.pointer,
        dstArray: 0,
        dstPos: copy.destination.position,
        dstPtr: copy.destination.pointer,
        extent: copy.extent,
        kind: copy.kind,
    }
}

pub fn describe_fill(fill: &Fill) -> FillParameters {
    FillParameters {
        dst: fill.destination.pointer.ptr,
        elementSize: fill.element_bytes as u32,
        height: fill.extent.height,
        pitch: fill.destination.pointer.pitch,
        value: fill.value as u32,
        width: fill.extent.width / fill.element_bytes,
    }
}

pub fn describe_allocation(address: u64) -> Status<AllocationNodeParameters> {
    let bytesize = lock_state().allocations.find(address).ok_or(Error::InvalidValue)?.size_bytes;
    let location = MemoryLocation { r#type: hipMemLocationTypeDevice, id: 0 };
    let poolProps =
        PoolProperties { allocType: hipMemAllocationTypePinned, location, ..Zeroable::zeroed() };
    Ok(AllocationNodeParameters { poolProps, bytesize, dptr: address, ..Zeroable::zeroed() })
}
