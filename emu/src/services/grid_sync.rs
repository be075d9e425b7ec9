//! The memory through which the workgroups of a cooperative launch synchronize.

use bytemuck::{Pod, Zeroable};

use crate::dispatch::Dispatch;
use crate::error::Error;
use crate::memory::layout::{GWS_OFFSET, GWS_RESOURCE_COUNT, Region};
use crate::memory::{AddressSpace, AllocationKind, Buffer};

/// The device library's `mg_info` for a launch on one device, and then what it points to.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct GridSyncState {
    multi_grid_barrier_address: u64,
    grid_index: u32,
    grid_count: u32,
    /// The work-items of the preceding grids, and of all grids.
    preceding_item_count: u64,
    total_item_count: u64,
    grid_barrier: u64,
    workgroup_count: u32,
    padding: u32,
    multi_grid_barrier: u64,
}

/// Leaves the region unmapped unless the launch is cooperative.
pub fn reset_state(dispatch: &Dispatch, address_space: &mut AddressSpace) -> Result<(), Error> {
    let address = Region::GridSync.address();
    if !dispatch.is_cooperative {
        address_space.unmap_buffer(address);
        return Ok(());
    }
    let barrier_offset = std::mem::offset_of!(GridSyncState, multi_grid_barrier);
    let state = GridSyncState {
        multi_grid_barrier_address: address + barrier_offset as u64,
        grid_count: 1,
        total_item_count: dispatch.global_size.into_iter().map(u64::from).product(),
        workgroup_count: dispatch.workgroup_count as u32,
        ..GridSyncState::zeroed()
    };
    const { assert!(size_of::<GridSyncState>() <= GWS_OFFSET as usize) };
    let size_bytes = (GWS_OFFSET + 4 * GWS_RESOURCE_COUNT) as usize;
    let mut buffer = Buffer::zeroed(size_bytes).map_err(Error::from_allocation(size_bytes))?;
    buffer[..size_of_val(&state)].copy_from_slice(bytemuck::bytes_of(&state));
    address_space.map_buffer(address, AllocationKind::GridSync, buffer);
    Ok(())
}
