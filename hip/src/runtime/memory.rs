//! Allocates, registers and frees memory, in the context and in the allocation table.

use std::ptr::{self, NonNull};

use wavetank_emu::{Context, DevicePointer};

use super::allocation::{Allocation, AllocationKind};
use super::device::get_properties;
use super::{State, lock_context, lock_state};
use crate::abi::{Error, Status};
use crate::ffi::is_mapped;

/// Returns 0 if `size_bytes` is 0.
pub fn allocate_memory(kind: AllocationKind, size_bytes: u64, flags: u32) -> Status<u64> {
    if size_bytes == 0 {
        return Ok(0);
    }
    let capacity_bytes = get_properties()?.totalGlobalMem;
    let mut context = lock_context()?;
    let mut state = lock_state();
    let pointer = if kind.is_host_visible() {
        context.allocate_host_memory(size_bytes)
    } else if size_bytes <= capacity_bytes - state.allocations.device_bytes() {
        context.allocate_memory(size_bytes)
    } else {
        return Err(Error::OutOfMemory);
    };
    let DevicePointer(address) = pointer.map_err(|_| Error::OutOfMemory)?;
    if let AllocationKind::Pooled(pool) = kind {
        state.pools.add_used_bytes(pool, size_bytes);
    }
    state.allocations.insert(address, size_bytes, kind, flags);
    Ok(address)
}

pub fn free_memory(address: u64) -> Status {
    let mut context = lock_context()?;
    let mut state = lock_state();
    state.allocations.check_freeable(address)?;
    if let Some(Allocation { kind: AllocationKind::Graph { node, is_allocated }, .. }) =
        state.allocations.find_mut(address)
    {
        std::mem::take(is_allocated).ok_or(Error::InvalidValue)?;
        if node.strong_count() > 0 {
            return Ok(());
        }
    }
    state.release_allocation(&mut context, address);
    Ok(())
}

pub fn free_unused_graph_memory() -> Status {
    let addresses = lock_state().allocations.list_unused_graph_addresses();
    for address in addresses {
        let mut context = lock_context()?;
        lock_state().release_allocation(&mut context, address);
    }
    Ok(())
}

/// Maps host memory into `context`, and returns its device address.
#[allow(unsafe_code)]
pub(super) fn map_host_memory(context: &mut Context, address: u64, size_bytes: u64) -> Status<u64> {
    let start = NonNull::new(ptr::with_exposed_provenance_mut(address as usize));
    let bytes =
        NonNull::slice_from_raw_parts(start.ok_or(Error::InvalidValue)?, size_bytes as usize);
    // SAFETY: HIP requires registered memory to stay valid until it is unregistered, and a managed
    // variable is never freed.
    let alias = unsafe { context.register_host_memory(bytes) };
    Ok(alias.map_err(|_| Error::OutOfMemory)?.0)
}

pub fn register_host_memory(address: u64, size_bytes: u64, flags: u32) -> Status {
    (size_bytes > 0 && is_mapped(address, size_bytes)).ok_or(Error::InvalidValue)?;
    let mut context = lock_context()?;
    let table = &mut lock_state().allocations;
    if table.overlaps_range(address..address + size_bytes) {
        return Err(Error::HostMemoryAlreadyRegistered);
    }
    let alias = map_host_memory(&mut context, address, size_bytes)?;
    table.insert(address, size_bytes, AllocationKind::Registered { alias }, flags);
    table.insert(
        alias,
        size_bytes,
        AllocationKind::RegisteredAlias { host_address: address },
        flags,
    );
    Ok(())
}

pub fn unregister_host_memory(address: u64) -> Status {
    let mut context = lock_context()?;
    let mut state = lock_state();
    let kind = state.allocations.find_kind_by_start(address);
    matches!(kind, Some(AllocationKind::Registered { .. }))
        .ok_or(Error::HostMemoryNotRegistered)?;
    state.release_allocation(&mut context, address);
    Ok(())
}

impl State {
    fn release_allocation(&mut self, context: &mut Context, address: u64) {
        let Some(allocation) = self.allocations.remove(address) else { return };
        let result = match allocation.kind {
            AllocationKind::Registered { alias } => {
                self.allocations.remove(alias);
                context.unregister_host_memory(DevicePointer(alias))
            }
            AllocationKind::Pooled(pool) => {
                self.pools.subtract_used_bytes(pool, allocation.size_bytes);
                context.free_memory(DevicePointer(address))
            }
            _ => context.free_memory(DevicePointer(address)),
        };
        result.expect("the context has every allocation of the table");
    }

    /// Releases everything but module variables.
    pub(super) fn release_all_allocations(&mut self, context: &mut Context) {
        use AllocationKind::{ManagedVariable, RegisteredAlias, Variable};
        let addresses: Vec<u64> = (self.allocations.iter())
            .filter(|allocation| {
                !matches!(allocation.kind, Variable | ManagedVariable | RegisteredAlias { .. })
            })
            .map(|allocation| allocation.address)
            .collect();
        for address in addresses {
            self.release_allocation(context, address);
        }
    }
}
