//! Allocating, registering and freeing memory.

use crate::abi::constants::*;
use crate::abi::structs::{Extent, PitchedPointer};
use crate::abi::{Error, Status};
use crate::ffi::Out;
use crate::runtime::allocation::AllocationKind;
use crate::runtime::capture::check_uncapturable_call;
use crate::runtime::device::PITCH_ALIGNMENT;
use crate::runtime::lock_state;
use crate::runtime::memory::*;
use crate::runtime::stream::wait_for_all_streams;

/// Writes null if the allocation fails.
fn write_allocation(
    pointer: Out<u64>,
    kind: AllocationKind,
    size_bytes: u64,
    flags: u32,
) -> Status {
    pointer.write::<Error>(0)?;
    check_uncapturable_call()?;
    pointer.write(allocate_memory(kind, size_bytes, flags)?)
}

fn allocate_rows(Extent { width, height, depth }: Extent) -> Status<PitchedPointer> {
    check_uncapturable_call()?;
    let pitch = width.checked_next_multiple_of(PITCH_ALIGNMENT).ok_or(Error::InvalidValue)?;
    let ptr = allocate_memory(
        AllocationKind::Device,
        pitch.saturating_mul(height).saturating_mul(depth),
        0,
    )?;
    Ok(PitchedPointer { ptr, pitch, xsize: width, ysize: height })
}

export_functions!(
    fn hipMalloc(pointer: Out<u64>, size_bytes: u64) -> Status {
        write_allocation(pointer, AllocationKind::Device, size_bytes, 0)
    }

    fn hipExtMallocWithFlags(pointer: Out<u64>, size_bytes: u64, flags: u32) -> Status {
        let kind = match flags {
            hipMallocSignalMemory => AllocationKind::Pinned,
            hipDeviceMallocFinegrained => AllocationKind::FineGrained,
            ..=hipDeviceMallocContiguous => AllocationKind::Device,
            _ => return Err(Error::InvalidValue),
        };
        write_allocation(pointer, kind, size_bytes, flags)
    }

    #[alias(hipHostAlloc, hipExtHostAlloc)]
    fn hipHostMalloc(pointer: Out<u64>, size_bytes: u64, flags: u32) -> Status {
        (flags & hipHostMallocCoherent == 0 || flags & hipHostMallocNonCoherent == 0)
            .ok_or(Error::InvalidValue)?;
        write_allocation(pointer, AllocationKind::Pinned, size_bytes, flags)
    }

    #[alias(hipMemAllocHost)]
    fn hipMallocHost(pointer: Out<u64>, size_bytes: u64) -> Status {
        write_allocation(pointer, AllocationKind::Pinned, size_bytes, 0)
    }

    fn hipMallocManaged(pointer: Out<u64>, size_bytes: u64, flags: u32) -> Status {
        (size_bytes > 0 && matches!(flags, hipMemAttachGlobal | hipMemAttachHost))
            .ok_or(Error::InvalidValue)?;
        write_allocation(pointer, AllocationKind::Managed, size_bytes, 0)
    }

    #[alias(hipMemAllocPitch)]
    fn hipMallocPitch(pointer: Out<u64>, pitch: Out<u64>, width: u64, height: u64) -> Status {
        pointer.check_non_null().and(pitch.check_non_null())?;
        let rows = allocate_rows(Extent { width, height, depth: 1 })?;
        pointer.write(rows.ptr).and(pitch.write(rows.pitch))
    }

    fn hipMalloc3D(pointer: Out<PitchedPointer>, extent: Extent) -> Status {
        pointer.check_non_null()?;
        pointer.write(allocate_rows(extent)?)
    }

    /// As in ROCm, each of these frees any kind of memory.
    #[alias(hipHostFree, hipFreeHost)]
    fn hipFree(address: u64) -> Status {
        if address == 0 {
            return Ok(());
        }
        check_uncapturable_call()?;
        lock_state().allocations.check_freeable(address)?;
        wait_for_all_streams();
        free_memory(address)
    }

    fn hipHostRegister(address: u64, size_bytes: u64, flags: u32) -> Status {
        (address != 0).ok_or(Error::InvalidValue)?;
        register_host_memory(address, size_bytes, flags)
    }

    fn hipHostUnregister(address: u64) -> Status {
        (address != 0).ok_or(Error::InvalidValue)?;
        wait_for_all_streams();
        unregister_host_memory(address)
    }
);
