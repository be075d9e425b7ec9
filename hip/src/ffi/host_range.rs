//! The host side of a copy or a fill.

use std::ptr;

/// Whether the process has mapped every page of the range. A freed device pointer fails this test.
pub fn is_mapped(address: u64, size_bytes: u64) -> bool {
    // SAFETY: `sysconf` has no preconditions.
    let page_offset = address % unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64;
    let start = ptr::without_provenance_mut((address - page_offset) as usize);
    address.checked_add(size_bytes).is_some_and(|end| end <= isize::MAX as u64)
        // SAFETY: with MS_ASYNC, Linux only validates the range.
        && unsafe { libc::msync(start, (page_offset + size_bytes) as usize, libc::MS_ASYNC) } == 0
}

/// Bytes of host memory that the program owns.
pub struct HostRange {
    start: *mut u8,
    size_bytes: usize,
}

impl HostRange {
    /// # Safety
    ///
    /// The range must stay valid for the accesses that are made through the result.
    pub unsafe fn new(address: u64, size_bytes: u64) -> Self {
        let start = ptr::with_exposed_provenance_mut(address as usize);
        Self { start, size_bytes: size_bytes as usize }
    }

    pub fn as_bytes(&self) -> &[u8] {
        // SAFETY: the contract of `new`.
        unsafe { std::slice::from_raw_parts(self.start, self.size_bytes) }
    }

    pub fn as_bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: the contract of `new`.
        unsafe { std::slice::from_raw_parts_mut(self.start, self.size_bytes) }
    }

    /// The ranges may overlap.
    pub fn copy_from(&mut self, source: &Self) {
        // SAFETY: the contract of `new`.
        unsafe { self.start.copy_from(source.start, self.size_bytes.min(source.size_bytes)) }
    }
}
