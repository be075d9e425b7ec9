//! An argument that points into the caller's memory.

#![allow(unsafe_code)]

use std::{
    ops::Range,
    ptr::{self, NonNull},
};

use wavetank_emu::{Argument, ArgumentView, Buffer};

use crate::{Error, Result, npy};

/// Compilers specialize on a pointer's alignment up to this. Keeping more of a host address would
/// make cycle counts depend on the host's allocator.
const PRESERVED_ALIGNMENT: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostArgument {
    addresses: Range<usize>,
    is_read_only: bool,
    pub(super) header: npy::Header,
    /// The first argument that has the same addresses, and maps them for all.
    pub owner_index: usize,
    /// From the start of the addresses to the pointer.
    pub offset_bytes: usize,
    /// Whether each launch gets a copy, and leaves the caller's memory unchanged.
    pub is_copied: bool,
}

impl HostArgument {
    /// `addresses` hold the array that `header` describes, and any arrays that overlap it.
    ///
    /// # Safety
    /// `addresses` must meet the requirements of [`Buffer::from_host_memory`] for as long as the
    /// argument, a clone of it or a job with it is used. If `is_read_only`, they are only read.
    pub unsafe fn new(addresses: Range<usize>, is_read_only: bool, header: npy::Header) -> Self {
        Self { addresses, is_read_only, header, owner_index: 0, offset_bytes: 0, is_copied: false }
    }

    pub(super) fn build_argument(&self, index: usize) -> Result<Argument> {
        if index != self.owner_index {
            return Ok(Argument::Null);
        }
        let buffer = self.borrow_bytes()?;
        Ok(if self.is_copied { buffer.try_clone().map_err(Error::usage)? } else { buffer }.into())
    }

    pub(super) fn to_view(&self, argument_index: usize) -> ArgumentView {
        ArgumentView {
            argument_index,
            owner_index: self.owner_index,
            offset_bytes: self.offset_bytes as u64,
            page_offset: get_page_offset(self.addresses.start),
            is_read_only: self.is_read_only,
        }
    }

    /// The contents of an untyped array, for a parameter that is a structure.
    pub(super) fn read_structure(&self) -> Result<Option<Vec<u8>>> {
        let npy::Header { kind, element_bytes, ref shape } = self.header;
        let is_untyped = kind == npy::ElementKind::Opaque
            || (kind, element_bytes) == (npy::ElementKind::Unsigned, 1);
        let size_bytes =
            shape.iter().fold(element_bytes, |size, &count| size.saturating_mul(count));
        let bytes = self.borrow_bytes()?;
        let contents = bytes[self.offset_bytes..].get(..size_bytes).filter(|_| is_untyped);
        Ok(contents.map(<[u8]>::to_vec))
    }

    fn borrow_bytes(&self) -> Result<Buffer> {
        let bytes = get_host_bytes(&self.addresses);
        // SAFETY: see `new`. A view keeps kernels from writing to read-only addresses.
        unsafe { Buffer::from_host_memory(bytes.cast(), bytes.len()) }.map_err(Error::usage)
    }
}

/// The offset in its page at which a kernel sees `host_address`.
pub fn get_page_offset(host_address: usize) -> u16 {
    (host_address % PRESERVED_ALIGNMENT) as u16
}

/// The provenance of `addresses` must have been exposed, and they must not start at 0.
pub fn get_host_bytes(addresses: &Range<usize>) -> NonNull<[u8]> {
    let start = NonNull::new(ptr::with_exposed_provenance_mut(addresses.start));
    NonNull::slice_from_raw_parts(start.expect("host memory is not at address 0"), addresses.len())
}
