//! Memory at an address that someone else has chosen.

#![allow(unsafe_code)]

use std::ptr::NonNull;

#[derive(Debug)]
pub struct RawPages {
    bytes: NonNull<[u8]>,
    is_borrowed: bool,
}

// SAFETY: it only holds the address. Whoever accesses the bytes synchronizes that.
unsafe impl Send for RawPages {}
// SAFETY: as for `Send`.
unsafe impl Sync for RawPages {}

impl RawPages {
    /// # Safety
    /// `bytes` must stay valid for as long as the result exists.
    pub unsafe fn from_borrowed(bytes: NonNull<[u8]>) -> Self {
        Self { bytes, is_borrowed: true }
    }

    /// Maps zeroed pages at `address`. `None` if any is in use, or the host does not allow it.
    #[cfg(target_os = "linux")]
    pub fn map_at(address: usize, size_bytes: usize) -> Option<Self> {
        use rustix::mm::{Advice, MapFlags, ProtFlags, madvise, mmap_anonymous};
        let (requested, protection) =
            (std::ptr::without_provenance_mut(address), ProtFlags::READ | ProtFlags::WRITE);
        let flags = MapFlags::PRIVATE | MapFlags::FIXED_NOREPLACE;
        // SAFETY: the call fails instead of replacing a mapping.
        let start = unsafe { mmap_anonymous(requested, size_bytes, protection, flags) }.ok()?;
        if size_bytes >= super::HUGE_PAGE_BYTES {
            // SAFETY: the range is the new mapping, whose contents this advice does not change.
            _ = unsafe { madvise(start, size_bytes, Advice::LinuxHugepage) };
        }
        let bytes = NonNull::slice_from_raw_parts(NonNull::new(start.cast())?, size_bytes);
        let pages = Self { bytes, is_borrowed: false };
        // Kernels before Linux 4.17 take the address as a hint. Dropping `pages` unmaps them.
        (start == requested).then_some(pages)
    }

    #[cfg(not(target_os = "linux"))]
    pub fn map_at(_address: usize, _size_bytes: usize) -> Option<Self> {
        None
    }

    pub fn is_borrowed(&self) -> bool {
        self.is_borrowed
    }

    pub fn as_mut_ptr(&self) -> *mut u8 {
        self.bytes.as_ptr().cast()
    }

    pub fn as_bytes(&self) -> &[u8] {
        // SAFETY: the bytes are valid while `self` exists.
        unsafe { self.bytes.as_ref() }
    }

    pub fn as_bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: as for `as_bytes`, and `self` is borrowed mutably.
        unsafe { self.bytes.as_mut() }
    }
}

#[cfg(target_os = "linux")]
impl Drop for RawPages {
    fn drop(&mut self) {
        if !self.is_borrowed {
            // SAFETY: `map_at` created this mapping, and no borrow of it is live.
            _ = unsafe { rustix::mm::munmap(self.bytes.as_ptr().cast(), self.bytes.len()) };
        }
    }
}
