//! Memory that both the host and kernels access.

#![allow(unsafe_code)]

use std::io;
use std::ptr::NonNull;

use super::Context;
use crate::error::Error;
use crate::memory::layout::{ALLOCATION_REGION_COUNT, MAX_BUFFER_BYTES, Region};
use crate::memory::{Allocation, AllocationKind, Buffer, DevicePointer, MemoryKind, skip_guard};

const PAGE_BYTES: u64 = 4096;

/// How [`Context::register_host_memory_with`] maps a range.
#[derive(Clone, Copy, Debug, Default)]
pub struct RegistrationOptions {
    /// A store or an atomic ends the launch with a finding.
    pub is_read_only: bool,
    /// The host does not write the range during a launch, so a poll of it can be a proven hang.
    pub is_exclusive: bool,
    /// The alias modulo 4,096; by default, that of the host address. An atomic must be aligned at
    /// both addresses.
    pub page_offset: Option<u16>,
    /// Findings name the range as this argument, and it gets the address that [`run`](crate::run)
    /// gives that argument, or else the middle of that region. Ignored if both are in use.
    pub argument_index: Option<usize>,
}

impl Context {
    /// Allocates zeroed pinned or managed memory, whose device address is its host address. That
    /// is the next address in the sequence of allocations, unless the host process is using it.
    pub fn allocate_host_memory(&mut self, size_bytes: u64) -> Result<DevicePointer, Error> {
        let to_error = Error::from_allocation(size_bytes as usize);
        let (ordinal, preferred_address) =
            self.address_space.reserve_address(size_bytes).map_err(to_error)?;
        // With their guards mapped, neighbours merge into one of the host's limited mappings.
        let mut buffer =
            Buffer::map_pages(preferred_address, size_bytes as usize, skip_guard(size_bytes))
                .map_err(to_error)?;
        let address = buffer.as_raw_start().expose_provenance() as u64;
        if !self.address_space.is_vacant(address, size_bytes) {
            return Err(to_error(io::ErrorKind::AddrInUse.into()));
        }
        let allocation = Allocation {
            host_address: Some(address),
            is_volatile: true,
            ..Allocation::new(address, size_bytes, AllocationKind::Host(ordinal))
        };
        self.address_space.map_allocation(allocation, buffer);
        Ok(DevicePointer(address))
    }

    /// [`Context::register_host_memory_with`] the default options.
    ///
    /// # Safety
    /// As for that function.
    pub unsafe fn register_host_memory(
        &mut self,
        bytes: NonNull<[u8]>,
    ) -> Result<DevicePointer, Error> {
        // SAFETY: the requirements are the same.
        unsafe { self.register_host_memory_with(bytes, RegistrationOptions::default()) }
    }

    /// Lets kernels access `bytes` with no copy, at the returned alias and at their host address.
    /// The alias depends only on the sequence of allocations and on `options`. Ranges may overlap.
    ///
    /// # Safety
    /// Until the range is unregistered or the context is dropped, `bytes` must be valid for reads
    /// and, unless it is read-only, for writes. So must the rest of its last aligned dword, since an
    /// atomic on a byte is a compare-and-swap of its dword. While the context accesses the range,
    /// in a launch or through a slice that it has returned, the host may access it only atomically.
    pub unsafe fn register_host_memory_with(
        &mut self,
        bytes: NonNull<[u8]>,
        options: RegistrationOptions,
    ) -> Result<DevicePointer, Error> {
        let to_error = Error::from_allocation(bytes.len());
        // SAFETY: the caller keeps the bytes valid, and the address space never writes to a
        // borrowed buffer that is read-only.
        let buffer =
            unsafe { Buffer::from_host_memory(bytes.cast(), bytes.len()) }.map_err(to_error)?;
        let (host_address, size_bytes) = (bytes.addr().get() as u64, bytes.len() as u64);
        let page_offset = options.page_offset.map_or(host_address, u64::from) % PAGE_BYTES;
        let span_bytes = page_offset + size_bytes;
        let argument = (options.argument_index)
            .filter(|&index| index < ALLOCATION_REGION_COUNT)
            .and_then(|index| {
                let page = ([0, MAX_BUFFER_BYTES / 2].into_iter())
                    .filter(|offset| offset + span_bytes <= MAX_BUFFER_BYTES)
                    .map(|offset| Region::Global(index).address() + offset)
                    .find(|&page| self.address_space.is_vacant(page, skip_guard(span_bytes)))?;
                Some((AllocationKind::Argument(index), page))
            });
        let (kind, page) = match argument {
            Some(argument) => argument,
            None => (self.address_space.reserve_address(span_bytes))
                .map(|(ordinal, page)| (AllocationKind::Registered(ordinal), page))
                .map_err(to_error)?,
        };
        let allocation = Allocation {
            host_address: Some(host_address),
            is_read_only: options.is_read_only,
            is_volatile: !options.is_exclusive,
            ..Allocation::new(page + page_offset, size_bytes, kind)
        };
        self.address_space.map_allocation(allocation, buffer);
        Ok(DevicePointer(allocation.address))
    }

    /// `alias` is what the registration returned.
    pub fn unregister_host_memory(&mut self, alias: DevicePointer) -> Result<(), Error> {
        self.unmap_allocation(alias, &[MemoryKind::Registered])
    }
}
