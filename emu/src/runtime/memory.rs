//! The allocations of a context, and the host's access to them.

use std::io;

use super::Context;
use crate::error::Error;
use crate::memory::layout::Region;
use crate::memory::{
    Allocation, AllocationInfo, AllocationKind, Buffer, DeviceHeap, DevicePointer, MemoryKind,
};

/// A restored allocation's host bytes have the alignment of its address, up to this.
const MAX_RESTORED_ALIGNMENT: u64 = 64;

impl Context {
    /// The total size of the live device allocations.
    pub fn allocated_bytes(&self) -> u64 {
        self.address_space.allocated_bytes()
    }

    /// Allocates zeroed memory, aligned to 64 KiB. The address depends only on the sequence of
    /// allocations.
    pub fn allocate_memory(&mut self, size_bytes: u64) -> Result<DevicePointer, Error> {
        let to_error = Error::from_allocation(size_bytes as usize);
        self.check_memory_limit(size_bytes).map_err(to_error)?;
        let buffer = Buffer::zeroed(size_bytes as usize).map_err(to_error)?;
        let (ordinal, address) =
            self.address_space.reserve_address(size_bytes).map_err(to_error)?;
        self.address_space.map_buffer(address, AllocationKind::Device(ordinal), buffer);
        Ok(DevicePointer(address))
    }

    fn check_memory_limit(&self, size_bytes: u64) -> io::Result<()> {
        let allocated_bytes = self.allocated_bytes();
        match self.options.memory_limit_bytes {
            Some(limit_bytes) if size_bytes > limit_bytes.saturating_sub(allocated_bytes) => {
                let message = format!(
                    "{allocated_bytes} bytes are allocated, and memory_limit_bytes is {limit_bytes}"
                );
                Err(io::Error::new(io::ErrorKind::OutOfMemory, message))
            }
            _ => Ok(()),
        }
    }

    /// Allocates zeroed device memory at an address that another context has returned.
    pub fn allocate_memory_at(
        &mut self,
        base: DevicePointer,
        size_bytes: u64,
    ) -> Result<(), Error> {
        let kind = match Region::find_nearest(base.0) {
            Region::Heap => MemoryKind::Heap,
            _ => MemoryKind::Device,
        };
        let (ordinal, host_address, is_read_only) = (None, None, false);
        let info = AllocationInfo { base, size_bytes, kind, ordinal, host_address, is_read_only };
        self.restore_allocation(&info)
    }

    /// Recreates an allocation of another context, zeroed. Kernels reach it at the same addresses
    /// and findings give it the same name, but the host reaches it only through this context.
    /// For a module, use [`Context::load_module_at`].
    pub fn restore_allocation(&mut self, info: &AllocationInfo) -> Result<(), Error> {
        let AllocationInfo { base: DevicePointer(address), size_bytes, .. } = *info;
        let invalid = || Error::InvalidAddress { address, size_bytes };
        let to_error = Error::from_allocation(size_bytes as usize);
        if info.kind == MemoryKind::Heap && DeviceHeap::covers_address(address) {
            return self.address_space.heap.restore_block(address, size_bytes).ok_or_else(invalid);
        }
        let is_valid = match info.kind {
            MemoryKind::Module => false,
            MemoryKind::Heap => address == Region::Heap.address(),
            _ => address != 0 && !Region::is_reserved_range(address, size_bytes),
        };
        if !is_valid || !self.address_space.is_vacant(address, size_bytes) {
            return Err(invalid());
        }
        let ordinal = match info.ordinal {
            Some(ordinal) => ordinal,
            None => self.address_space.reserve_address(0).map_err(to_error)?.0,
        };
        let kind = match info.kind {
            MemoryKind::Host => AllocationKind::Host(ordinal),
            MemoryKind::Registered => AllocationKind::Registered(ordinal),
            MemoryKind::Heap => AllocationKind::HeapState,
            MemoryKind::Device | MemoryKind::Module => {
                self.check_memory_limit(size_bytes).map_err(to_error)?;
                AllocationKind::Device(ordinal)
            }
        };
        let buffer_bytes = address % MAX_RESTORED_ALIGNMENT + size_bytes;
        let buffer = Buffer::zeroed(buffer_bytes as usize).map_err(to_error)?;
        let allocation = Allocation {
            host_address: info.host_address,
            is_read_only: info.is_read_only,
            ..Allocation::new(address, size_bytes, kind)
        };
        self.address_space.map_allocation(allocation, buffer);
        Ok(())
    }

    /// `pointer` must be the start of a device or host allocation. A kernel that accesses it
    /// afterwards ends with a use-after-free finding.
    pub fn free_memory(&mut self, pointer: DevicePointer) -> Result<(), Error> {
        self.unmap_allocation(pointer, &[MemoryKind::Device, MemoryKind::Host])
    }

    pub(super) fn unmap_allocation(
        &mut self,
        DevicePointer(address): DevicePointer,
        kinds: &[MemoryKind],
    ) -> Result<(), Error> {
        let info = self.address_space.get_allocation(address).and_then(Allocation::to_info);
        (info.is_some_and(|info| kinds.contains(&info.kind))
            && self.address_space.unmap_buffer(address).is_some())
        .ok_or(Error::InvalidPointer { address })
    }

    /// The live allocation that contains `pointer`, which may be a host address.
    pub fn find_allocation(&self, pointer: DevicePointer) -> Option<AllocationInfo> {
        let mapping = self.address_space.find_mapping(pointer.0);
        // An empty allocation contains no address.
        (mapping.map(|mapping| mapping.allocation))
            .or_else(|| self.address_space.get_allocation(pointer.0))?
            .to_info()
    }

    /// The live allocations, in order of address.
    pub fn list_allocations(&self) -> Vec<AllocationInfo> {
        let blocks = self.address_space.heap.list_live_blocks();
        let allocations = self.address_space.iter_live_allocations().chain(blocks);
        let mut infos: Vec<_> = allocations.filter_map(Allocation::to_info).collect();
        infos.sort_by_key(|info| info.base);
        infos
    }

    /// The freed allocations that a use-after-free finding can still name.
    pub fn list_freed_allocations(&self) -> Vec<AllocationInfo> {
        self.address_space.iter_freed_allocations().filter_map(Allocation::to_info).collect()
    }

    /// The range must lie within one live allocation.
    pub fn get_bytes(&self, pointer: DevicePointer, size_bytes: u64) -> Result<&[u8], Error> {
        let bytes = self.address_space.get_bytes(pointer.0, size_bytes);
        bytes.ok_or(Error::InvalidRange { address: pointer.0, size_bytes })
    }

    /// The range must lie within one live allocation that was not registered as read-only.
    pub fn get_bytes_mut(
        &mut self,
        pointer: DevicePointer,
        size_bytes: u64,
    ) -> Result<&mut [u8], Error> {
        let bytes = self.address_space.get_bytes_mut(pointer.0, size_bytes);
        bytes.ok_or(Error::InvalidRange { address: pointer.0, size_bytes })
    }

    /// Each range must lie within one live allocation. They may overlap.
    pub fn copy_memory(
        &mut self,
        destination: DevicePointer,
        source: DevicePointer,
        size_bytes: u64,
    ) -> Result<(), Error> {
        (self.address_space.copy_bytes(destination.0, source.0, size_bytes))
            .map_err(|address| Error::InvalidRange { address, size_bytes })
    }

    /// The size of the heap of the device's `malloc`. The default is 8 MiB.
    pub fn heap_size(&self) -> u64 {
        self.address_space.heap.size_bytes
    }

    /// As in ROCm, the heap can outgrow `size_bytes`: `malloc` fails only beyond the larger of it
    /// and 1 GiB.
    pub fn set_heap_size(&mut self, size_bytes: u64) {
        self.address_space.heap.size_bytes = size_bytes;
    }
}
