//! Stream-ordered allocation and memory pools.

use std::sync::Arc;

use crate::abi::constants::*;
use crate::abi::structs::{MemoryAccess, MemoryLocation, PoolProperties};
use crate::abi::{Error, PoolHandle, Status, StreamHandle};
use crate::ffi::{In, Out};
use crate::runtime::allocation::AllocationKind;
use crate::runtime::device::check_ordinal;
use crate::runtime::lock_state;
use crate::runtime::memory::{allocate_memory, free_unused_graph_memory};
use crate::runtime::operation::Operation;
use crate::runtime::stream::submit;

/// Allocates the memory of an allocation node. Returns its address, and the node's operation.
pub(super) fn allocate_for_graph(size_bytes: u64) -> Status<(u64, Operation)> {
    (size_bytes > 0).ok_or(Error::InvalidValue)?;
    let address = Arc::new(allocate_memory(AllocationKind::Device, size_bytes, 0)?);
    lock_state().allocations.assign_to_node(*address, Arc::downgrade(&address));
    Ok((*address, Operation::Allocate(address)))
}

fn allocate_in_stream(
    pointer: Out<u64>,
    size_bytes: u64,
    pool: PoolHandle,
    stream: StreamHandle,
) -> Status {
    pointer.write::<Error>(0)?;
    lock_state().pools.get_pool(pool)?;
    let is_capturing = lock_state().is_capturing(stream)?;
    if !is_capturing || size_bytes == 0 {
        return pointer.write(allocate_memory(AllocationKind::Pooled(pool), size_bytes, 0)?);
    }
    let (address, operation) = allocate_for_graph(size_bytes)?;
    submit(stream, operation)?;
    pointer.write(address)
}

fn check_location(location: MemoryLocation) -> Status {
    (location.r#type == hipMemLocationTypeDevice).ok_or(Error::InvalidValue)?;
    check_ordinal(location.id)
}

export_functions!(
    fn hipMallocAsync(pointer: Out<u64>, size_bytes: u64, stream: StreamHandle) -> Status {
        let pool = lock_state().pools.current;
        allocate_in_stream(pointer, size_bytes, pool, stream)
    }

    fn hipMallocFromPoolAsync(
        pointer: Out<u64>,
        size_bytes: u64,
        pool: PoolHandle,
        stream: StreamHandle,
    ) -> Status {
        allocate_in_stream(pointer, size_bytes, pool, stream)
    }

    fn hipFreeAsync(address: u64, stream: StreamHandle) -> Status {
        if address == 0 { Ok(()) } else { submit(stream, Operation::Free(address)) }
    }

    fn hipDeviceGetDefaultMemPool(pool: Out<PoolHandle>, ordinal: i32) -> Status {
        check_ordinal(ordinal)?;
        pool.write(PoolHandle::DEFAULT)
    }

    fn hipDeviceGetMemPool(pool: Out<PoolHandle>, ordinal: i32) -> Status {
        check_ordinal(ordinal)?;
        pool.write(lock_state().pools.current)
    }

    fn hipDeviceSetMemPool(ordinal: i32, pool: PoolHandle) -> Status {
        check_ordinal(ordinal)?;
        let pools = &mut lock_state().pools;
        pools.get_pool(pool)?;
        pools.current = pool;
        Ok(())
    }

    fn hipMemPoolCreate(pool: Out<PoolHandle>, properties: In<PoolProperties>) -> Status {
        let properties = properties.read()?;
        (properties.allocType == hipMemAllocationTypePinned && !pool.is_null())
            .ok_or(Error::InvalidValue)?;
        check_location(properties.location).or(Err(Error::InvalidValue))?;
        pool.write(lock_state().pools.create_pool())
    }

    fn hipMemPoolDestroy(pool: PoolHandle) -> Status {
        lock_state().pools.destroy_pool(pool)
    }

    fn hipMemPoolTrimTo(pool: PoolHandle, _min_bytes: u64) -> Status {
        lock_state().pools.get_pool(pool).map(drop)
    }

    fn hipMemPoolGetAttribute(pool: PoolHandle, attribute: u32, value: Out<u64>) -> Status {
        let mut state = lock_state();
        let pool = state.pools.get_pool(pool)?;
        match attribute {
            hipMemPoolReuseFollowEventDependencies..=hipMemPoolReuseAllowInternalDependencies => {
                value.cast().write(pool.reuse_policies[attribute as usize - 1])
            }
            hipMemPoolAttrReleaseThreshold => value.write(pool.release_threshold_bytes),
            hipMemPoolAttrReservedMemCurrent | hipMemPoolAttrUsedMemCurrent => {
                value.write(pool.used_bytes)
            }
            hipMemPoolAttrReservedMemHigh => value.write(pool.max_reserved_bytes),
            hipMemPoolAttrUsedMemHigh => value.write(pool.max_used_bytes),
            _ => Err(Error::InvalidValue),
        }
    }

    fn hipMemPoolSetAttribute(pool: PoolHandle, attribute: u32, value: In<u64>) -> Status {
        let mut state = lock_state();
        let pool = state.pools.get_pool(pool)?;
        match attribute {
            hipMemPoolReuseFollowEventDependencies..=hipMemPoolReuseAllowInternalDependencies => {
                pool.reuse_policies[attribute as usize - 1] = value.cast().read()?;
            }
            hipMemPoolAttrReleaseThreshold => pool.release_threshold_bytes = value.read()?,
            hipMemPoolAttrReservedMemHigh if value.read()? == 0 => pool.max_reserved_bytes = 0,
            hipMemPoolAttrUsedMemHigh if value.read()? == 0 => pool.max_used_bytes = 0,
            _ => return Err(Error::InvalidValue),
        }
        Ok(())
    }

    /// A pool's own device always has full access.
    fn hipMemPoolSetAccess(pool: PoolHandle, accesses: In<MemoryAccess>, count: usize) -> Status {
        lock_state().pools.get_pool(pool)?;
        accesses.read_array(count)?.into_iter().try_for_each(|access| {
            check_location(access.location)?;
            (access.flags == hipMemAccessFlagsProtReadWrite).ok_or(Error::InvalidDevice)
        })
    }

    fn hipMemPoolGetAccess(
        flags: Out<u32>,
        pool: PoolHandle,
        location: In<MemoryLocation>,
    ) -> Status {
        lock_state().pools.get_pool(pool)?;
        check_location(location.read()?)?;
        flags.write(hipMemAccessFlagsProtReadWrite)
    }

    fn hipDeviceGraphMemTrim(ordinal: i32) -> Status {
        check_ordinal(ordinal)?;
        free_unused_graph_memory()
    }
);
