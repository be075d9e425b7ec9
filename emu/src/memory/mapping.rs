//! The host bytes of a live allocation, and the host's access to them between launches.

#![allow(unsafe_code)]

use super::guest_slice::GuestBuffer;
use super::{AddressSpace, Allocation, GuestSlice};

pub struct Mapping<'a> {
    pub allocation: Allocation,
    /// The device address or the host address of the allocation.
    pub start_address: u64,
    pub(super) buffer: &'a GuestBuffer,
    /// The offset of the allocation in `buffer`.
    pub(super) buffer_offset: usize,
}

impl<'a> Mapping<'a> {
    pub fn get_end_address(&self) -> u64 {
        self.start_address + self.allocation.size_bytes
    }

    /// # Safety
    /// No reference to the bytes may be live while the slice is used.
    pub(super) unsafe fn as_guest_slice(&self) -> GuestSlice<'a> {
        // SAFETY: the requirement is the same.
        let slice = unsafe { self.buffer.as_guest_slice() };
        slice.skip_bytes(self.buffer_offset).truncate_to(self.allocation.size_bytes as usize)
    }
}

/// A [`MemoryView`](super::MemoryView) borrows the address space mutably, so none exists here.
impl AddressSpace {
    /// `None` unless the range is empty, or one live allocation contains it.
    fn get_raw_bytes(&self, address: u64, size_bytes: u64, is_write: bool) -> Option<*mut [u8]> {
        if size_bytes == 0 {
            return Some(GuestSlice::EMPTY.as_raw_bytes());
        }
        let mapping = self.find_mapping(address)?;
        if is_write && mapping.allocation.is_read_only && mapping.buffer.is_borrowed() {
            return None;
        }
        // SAFETY: the slice accesses no byte.
        let slice = unsafe { mapping.as_guest_slice() };
        let offset = (address - mapping.start_address) as usize;
        Some(slice.get_range(offset, size_bytes as usize)?.as_raw_bytes())
    }

    pub fn get_bytes(&self, address: u64, size_bytes: u64) -> Option<&[u8]> {
        // SAFETY: the bytes are valid while `self` is borrowed, and every write needs `&mut self`.
        Some(unsafe { &*self.get_raw_bytes(address, size_bytes, false)? })
    }

    /// Also `None` if the host has registered the range as read-only.
    pub fn get_bytes_mut(&mut self, address: u64, size_bytes: u64) -> Option<&mut [u8]> {
        // SAFETY: the bytes are valid and writable, and `self` is borrowed exclusively.
        Some(unsafe { &mut *self.get_raw_bytes(address, size_bytes, true)? })
    }

    /// The ranges may overlap. An error holds the address of the invalid one.
    pub fn copy_bytes(
        &mut self,
        destination: u64,
        source: u64,
        size_bytes: u64,
    ) -> Result<(), u64> {
        let source = self.get_raw_bytes(source, size_bytes, false).ok_or(source)?;
        let destination = self.get_raw_bytes(destination, size_bytes, true).ok_or(destination)?;
        // SAFETY: both ranges are valid, and `self` is borrowed exclusively.
        unsafe { destination.cast::<u8>().copy_from(source.cast(), source.len()) };
        Ok(())
    }
}
