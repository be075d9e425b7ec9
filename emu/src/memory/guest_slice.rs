//! Bounds-checked access to guest bytes.
//!
//! Workgroups on different threads share buffers, so the bytes cannot be a Rust slice. While a
//! slice borrows them, they are accessed only through `host_access` and compiled guest code, where a
//! race is defined. No host address or length depends on their values.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::marker::PhantomData;

use bytemuck::Pod;
use fearless_simd::Simd;

use super::Buffer;
use super::host_access::{self, HostWord};
use crate::fault::AccessKind;
use crate::host::prefetch;
use crate::state::VectorRegister;

#[derive(Clone, Copy, Debug)]
pub struct GuestSlice<'a> {
    start: *mut u8,
    len: usize,
    /// Whether read-modify-writes must be atomic on the host. Memory safety does not depend on it.
    is_shared: bool,
    borrow: PhantomData<&'a mut [u8]>,
}

// SAFETY: copies of a slice may race on several threads, but only through `host_access`.
unsafe impl Send for GuestSlice<'_> {}

impl<'a> GuestSlice<'a> {
    pub const EMPTY: Self =
        Self { start: std::ptr::dangling_mut(), len: 0, is_shared: false, borrow: PhantomData };

    #[inline(always)]
    pub fn new(bytes: &'a mut [u8]) -> Self {
        Self { start: bytes.as_mut_ptr(), len: bytes.len(), ..Self::EMPTY }
    }

    /// The first `size_bytes` of a wave's scratch.
    #[inline(always)]
    pub fn from_scratch(scratch: &'a mut [VectorRegister], size_bytes: usize) -> Self {
        Self::new(&mut bytemuck::cast_slice_mut(scratch)[..size_bytes])
    }

    /// If `is_shared`, updates are atomic on the host, which is slower.
    #[inline(always)]
    pub fn with_sharing(self, is_shared: bool) -> Self {
        Self { is_shared, ..self }
    }

    #[inline(always)]
    pub fn is_shared(self) -> bool {
        self.is_shared
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        self.len
    }

    /// The bytes from `offset` on.
    #[inline(always)]
    pub fn skip_bytes(self, offset: usize) -> Self {
        let offset = offset.min(self.len);
        Self { start: self.start.wrapping_add(offset), len: self.len - offset, ..self }
    }

    /// Exactly `len` bytes from `offset`.
    #[inline(always)]
    pub fn get_range(self, offset: usize, len: usize) -> Option<Self> {
        let fits = offset <= self.len.checked_sub(len)?;
        fits.then_some(Self { start: self.start.wrapping_add(offset), len, ..self })
    }

    #[inline(always)]
    pub fn truncate_to(self, len: usize) -> Self {
        Self { len: len.min(self.len), ..self }
    }

    /// # Safety
    /// The rest of the slice's last aligned dword must belong to the same buffer.
    pub(super) unsafe fn extend_to_dword(self) -> Self {
        let padding_bytes = (self.start.addr() + self.len).wrapping_neg() % 4;
        Self { len: if self.len == 0 { 0 } else { self.len + padding_bytes }, ..self }
    }

    pub(super) fn as_raw_bytes(self) -> *mut [u8] {
        std::ptr::slice_from_raw_parts_mut(self.start, self.len)
    }

    /// A pointer that is valid for reading and writing one unaligned `T`.
    #[inline(always)]
    fn get_pointer<T>(self, offset: u32) -> Option<*mut T> {
        Some(self.get_range(offset as usize, size_of::<T>())?.start.cast())
    }

    #[inline(always)]
    fn get_aligned_pointer<T>(self, offset: u32) -> Option<*mut T> {
        self.get_pointer::<T>(offset).filter(|pointer| pointer.is_aligned())
    }

    /// An aligned `T` of 1, 2, 4 or 8 bytes is read atomically.
    #[inline(always)]
    pub fn read<T: Pod>(self, offset: u32) -> Option<T> {
        // SAFETY: the pointer is in bounds.
        Some(unsafe { host_access::load(self.get_pointer(offset)?) })
    }

    /// An aligned `T` of 1, 2, 4 or 8 bytes is written atomically.
    #[inline(always)]
    pub fn write<T: Pod>(self, offset: u32, value: T) -> Option<()> {
        // SAFETY: the pointer is in bounds.
        unsafe { host_access::store(self.get_pointer(offset)?, value) };
        Some(())
    }

    /// [`GuestSlice::read`] for the data of many lanes.
    #[inline(always)]
    pub fn read_vectors<T: Pod>(self, simd: impl Simd, offset: u32) -> Option<T> {
        // SAFETY: the pointer is in bounds.
        Some(unsafe { host_access::load_vectors(simd, self.get_pointer(offset)?) })
    }

    /// [`GuestSlice::write`] for the data of many lanes.
    #[inline(always)]
    pub fn write_vectors<T: Pod>(self, simd: impl Simd, offset: u32, value: T) -> Option<()> {
        // SAFETY: the pointer is in bounds.
        unsafe { host_access::store_vectors(simd, self.get_pointer(offset)?, value) };
        Some(())
    }

    /// Prefetches `size_bytes` at `offset`, which may be out of bounds.
    #[inline(always)]
    pub fn prefetch(self, offset: usize, size_bytes: usize) {
        prefetch::prefetch_bytes(self.start.wrapping_add(offset), size_bytes);
    }

    #[inline(always)]
    pub fn prefetch_to_write(self, offset: u32) {
        prefetch::prefetch_for_write(self.start.wrapping_add(offset as usize));
    }
}

/// A [`Buffer`] that an address space owns, and that guest slices can access through `&self`.
pub struct GuestBuffer {
    /// Only keeps the bytes alive: every access derives from `start`.
    buffer: Buffer,
    start: *mut u8,
    size_bytes: usize,
}

// SAFETY: it owns its bytes, as `Buffer` does.
unsafe impl Send for GuestBuffer {}
// SAFETY: `&self` allows writes only through `as_guest_slice`, whose caller excludes references.
unsafe impl Sync for GuestBuffer {}

impl GuestBuffer {
    pub fn new(mut buffer: Buffer) -> Self {
        Self { size_bytes: buffer.len(), start: buffer.as_raw_start(), buffer }
    }

    pub fn into_buffer(self) -> Buffer {
        self.buffer
    }

    pub fn len(&self) -> usize {
        self.size_bytes
    }

    pub fn is_borrowed(&self) -> bool {
        self.buffer.is_borrowed()
    }

    /// # Safety
    /// No reference to the bytes may be live while the slice is used.
    pub unsafe fn as_guest_slice(&self) -> GuestSlice<'_> {
        GuestSlice { start: self.start, len: self.size_bytes, ..GuestSlice::EMPTY }
    }
}

/// A software TLB entry: the allocation that a thread last accessed in one region. Compiled code
/// reads it too.
pub struct RegionEntry<'a> {
    start: Cell<*mut u8>,
    /// The size, or zero while the entry is disabled.
    enabled_bytes: Cell<usize>,
    /// The flags are the low byte, which keeps an entry at 32 bytes.
    size_and_flags: Cell<usize>,
    /// The offset of the allocation in its region.
    region_offset: Cell<usize>,
    borrow: PhantomData<&'a mut [u8]>,
}

// SAFETY: as for `GuestSlice`.
unsafe impl Send for RegionEntry<'_> {}

/// Field offsets, for compiled code.
#[cfg(target_arch = "x86_64")]
impl RegionEntry<'_> {
    pub const START_OFFSET: usize = std::mem::offset_of!(Self, start);
    pub const LEN_OFFSET: usize = std::mem::offset_of!(Self, enabled_bytes);
    pub const GUEST_OFFSET_OFFSET: usize = std::mem::offset_of!(Self, region_offset);
    pub const FLAGS_OFFSET: usize = std::mem::offset_of!(Self, size_and_flags);
}

impl<'a> RegionEntry<'a> {
    pub const READ_ONLY: u8 = 1;
    /// The allocation has a host address.
    pub(super) const HOST_VISIBLE: u8 = 2;
    /// See [`GuestSlice::with_sharing`].
    pub(super) const SHARED: u8 = 4;

    /// An entry for `slice` at the start of its region.
    #[inline(always)]
    pub fn new(slice: GuestSlice<'a>) -> Self {
        Self {
            start: slice.start.into(),
            enabled_bytes: slice.len.into(),
            size_and_flags: (slice.len << u8::BITS).into(),
            region_offset: 0.into(),
            borrow: PhantomData,
        }
    }

    /// # Safety
    /// `slice` must remain valid for as long as the entry is used. The entry is covariant, so `'a`
    /// alone does not ensure that.
    pub(super) unsafe fn map_slice(&self, slice: GuestSlice<'a>, region_offset: usize, flags: u8) {
        self.start.set(slice.start);
        self.enabled_bytes.set(slice.len);
        self.size_and_flags.set(slice.len << u8::BITS | usize::from(flags));
        self.region_offset.set(region_offset);
    }

    #[inline(always)]
    pub(super) fn get_size_bytes(&self) -> usize {
        self.size_and_flags.get() >> u8::BITS
    }

    #[inline(always)]
    pub(super) fn has_flag(&self, flag: u8) -> bool {
        self.size_and_flags.get() as u8 & flag != 0
    }

    #[inline(always)]
    pub(super) fn get_region_offset(&self) -> usize {
        self.region_offset.get()
    }

    /// Empty while the entry is disabled, or if it does not permit `kind`.
    #[inline(always)]
    pub(super) fn get_slice(&self, kind: AccessKind) -> GuestSlice<'a> {
        if kind != AccessKind::Read && self.has_flag(Self::READ_ONLY) {
            return GuestSlice::EMPTY;
        }
        let (start, len) = (self.start.get(), self.enabled_bytes.get());
        GuestSlice { start, len, is_shared: self.has_flag(Self::SHARED), borrow: PhantomData }
    }

    #[inline(always)]
    pub(super) fn is_enabled(&self) -> bool {
        self.enabled_bytes.get() != 0
    }

    #[inline(always)]
    pub(super) fn set_enabled(&self, is_enabled: bool) {
        self.enabled_bytes.set(if is_enabled { self.get_size_bytes() } else { 0 });
    }
}

/// An integer that guest atomics operate on.
pub trait AtomicWord: HostWord {
    fn add_wrapping(self, addend: Self) -> Self;

    /// Replaces the value at `offset` and returns the old one. `None` if `offset` is out of bounds,
    /// or unaligned in a shared slice.
    #[inline(always)]
    fn fetch_update(slice: GuestSlice, offset: u32, new: impl Fn(Self) -> Self) -> Option<Self> {
        let mut old = slice.read(offset)?;
        if !slice.is_shared {
            return slice.write(offset, new(old)).map(|()| old);
        }
        let pointer = slice.get_aligned_pointer(offset)?;
        loop {
            let updated = new(old);
            // Writing an unchanged value would take the cache line from every thread that polls it.
            if updated == old {
                return Some(old);
            }
            // SAFETY: `pointer` is in bounds and aligned.
            match unsafe { Self::compare_exchange(pointer, old, updated) } {
                actual if actual == old => return Some(old),
                actual => old = actual,
            }
        }
    }

    /// An [`AtomicWord::fetch_update`] that never retries under contention.
    #[inline(always)]
    fn add_atomically(slice: GuestSlice, offset: u32, addend: Self) -> Option<Self> {
        if !slice.is_shared || addend == Self::zeroed() {
            return Self::fetch_update(slice, offset, |old| old.add_wrapping(addend));
        }
        // SAFETY: the pointer is in bounds and aligned.
        Some(unsafe { Self::fetch_add(slice.get_aligned_pointer(offset)?, addend) })
    }
}

impl AtomicWord for u32 {
    #[inline(always)]
    fn add_wrapping(self, addend: Self) -> Self {
        self.wrapping_add(addend)
    }
}

impl AtomicWord for u64 {
    #[inline(always)]
    fn add_wrapping(self, addend: Self) -> Self {
        self.wrapping_add(addend)
    }
}
