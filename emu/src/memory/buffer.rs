//! Host memory for a kernel's buffers.

#![allow(unsafe_code)]

use std::io;
use std::num::NonZeroUsize;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::Mutex;

use bytemuck::{Pod, Zeroable};

use super::layout::MAX_BUFFER_BYTES;
use crate::host::{HUGE_PAGE_BYTES, Pages, RawPages, thread_pool};

const PAGE_BYTES: usize = 4096;

/// A mapping for a smaller buffer would cost two system calls, a page fault and a whole page.
const MIN_MAPPED_BYTES: usize = 4 * PAGE_BYTES;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

/// Padded to a whole dword at least. The bytes stay at their address when it is moved.
#[derive(Debug)]
enum Storage {
    Heap(Vec<CacheLine>),
    Mapped(Pages),
    Raw(RawPages),
}

/// A buffer that a kernel can read and write. The pages of a large one take no memory until they
/// are accessed.
#[derive(Debug)]
pub struct Buffer {
    storage: Storage,
    size_bytes: usize,
}

impl Buffer {
    /// Fails if `size_bytes` exceeds 64 GiB.
    pub fn zeroed(size_bytes: usize) -> io::Result<Self> {
        check_size(size_bytes)?;
        let storage = match size_bytes < MIN_MAPPED_BYTES {
            true => {
                Storage::Heap(bytemuck::zeroed_vec(size_bytes.div_ceil(size_of::<CacheLine>())))
            }
            false => Storage::Mapped(Pages::map_zeroed(size_bytes.next_multiple_of(4))?),
        };
        Ok(Self { storage, size_bytes })
    }

    /// Uses the caller's memory, with no copy. Fails if `size_bytes` exceeds 64 GiB.
    ///
    /// # Safety
    /// While the buffer exists, the bytes and the rest of their last aligned dword must be valid
    /// for the reads and writes that are made through it. Nothing else may write them while it is
    /// in use, or read them while it is written.
    pub unsafe fn from_host_memory(start: NonNull<u8>, size_bytes: usize) -> io::Result<Self> {
        check_size(size_bytes)?;
        let bytes = NonNull::slice_from_raw_parts(start, size_bytes);
        // SAFETY: the caller keeps the bytes valid.
        Ok(Self { storage: Storage::Raw(unsafe { RawPages::from_borrowed(bytes) }), size_bytes })
    }

    /// A buffer at the start of `mapped_bytes` of zeroed pages, at `preferred_address` if possible.
    pub(crate) fn map_pages(
        preferred_address: u64,
        size_bytes: usize,
        mapped_bytes: u64,
    ) -> io::Result<Self> {
        let mapped_bytes = size_bytes.next_multiple_of(4).max(mapped_bytes as usize);
        let storage = match RawPages::map_at(preferred_address as usize, mapped_bytes) {
            Some(pages) => Storage::Raw(pages),
            None => Storage::Mapped(Pages::map_zeroed(mapped_bytes)?),
        };
        Ok(Self { storage, size_bytes })
    }

    /// See [`Pages::map_sparse`].
    pub(crate) fn map_sparse(size_bytes: usize) -> io::Result<Self> {
        let pages = Pages::map_sparse(size_bytes.next_multiple_of(4))?;
        Ok(Self { storage: Storage::Mapped(pages), size_bytes })
    }

    /// A copy of `values`.
    pub fn of<T: Pod>(values: &[T]) -> io::Result<Self> {
        let mut buffer = Self::zeroed(size_of_val(values))?;
        buffer.copy_from_slice(bytemuck::cast_slice(values));
        Ok(buffer)
    }

    /// Pages of zeros are not copied, so they take no memory in the copy either.
    pub fn try_clone(&self) -> io::Result<Self> {
        Self::from_sparse_bytes(self)
    }

    /// A copy of `bytes` in which pages of zeros take no memory.
    pub fn from_sparse_bytes(bytes: &[u8]) -> io::Result<Self> {
        const ZERO_PAGE: [u8; PAGE_BYTES] = [0; _];
        let mut copy = Self::zeroed(bytes.len())?;
        let pages = copy.chunks_mut(PAGE_BYTES).zip(bytes.chunks(PAGE_BYTES));
        for (destination, source) in pages.filter(|(_, source)| !ZERO_PAGE.starts_with(source)) {
            destination.copy_from_slice(source);
        }
        Ok(copy)
    }

    /// Calls `fill` with the offset and the bytes of each chunk, on up to `thread_count` threads.
    pub fn fill_parallel(
        &mut self,
        thread_count: NonZeroUsize,
        fill: impl Fn(usize, &mut [u8]) -> io::Result<()> + Sync,
    ) -> io::Result<()> {
        let thread_count = thread_count.get().min(self.size_bytes / HUGE_PAGE_BYTES);
        if thread_count < 2 {
            return fill(0, self);
        }
        let chunks = Mutex::new(self.chunks_mut(HUGE_PAGE_BYTES).enumerate());
        let fill_chunks = |result: &mut io::Result<()>| {
            let mut claimed = std::iter::from_fn(|| chunks.lock().ok()?.next());
            *result = claimed.try_for_each(|(index, chunk)| fill(index * HUGE_PAGE_BYTES, chunk));
        };
        let mut results: Vec<_> = (0..thread_count).map(|_| Ok(())).collect();
        thread_pool::run_on_each(&mut results, fill_chunks)?;
        results.into_iter().collect()
    }

    /// A pointer to the bytes and to the rest of their last aligned dword.
    pub(crate) fn as_raw_start(&mut self) -> *mut u8 {
        match &mut self.storage {
            Storage::Heap(lines) => lines.as_mut_ptr().cast(),
            Storage::Mapped(pages) => pages.as_mut_ptr(),
            Storage::Raw(pages) => pages.as_mut_ptr(),
        }
    }

    pub(super) fn is_borrowed(&self) -> bool {
        matches!(&self.storage, Storage::Raw(pages) if pages.is_borrowed())
    }

    /// The buffer as whole values of one type.
    pub fn values<T: Pod>(&self) -> &[T] {
        bytemuck::pod_align_to(self).1
    }
}

fn check_size(size_bytes: usize) -> io::Result<()> {
    if size_bytes as u64 <= MAX_BUFFER_BYTES {
        return Ok(());
    }
    let message = format!(
        "{size_bytes} bytes is more than the {} GiB that a buffer can hold",
        MAX_BUFFER_BYTES >> 30
    );
    Err(io::Error::new(io::ErrorKind::InvalidInput, message))
}

/// An empty buffer.
impl Default for Buffer {
    fn default() -> Self {
        Self { storage: Storage::Heap(Vec::new()), size_bytes: 0 }
    }
}

impl Deref for Buffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        let padded: &[u8] = match &self.storage {
            Storage::Heap(lines) => bytemuck::cast_slice(lines),
            Storage::Mapped(pages) => pages,
            Storage::Raw(pages) => pages.as_bytes(),
        };
        &padded[..self.size_bytes]
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        let padded: &mut [u8] = match &mut self.storage {
            Storage::Heap(lines) => bytemuck::cast_slice_mut(lines),
            Storage::Mapped(pages) => pages,
            Storage::Raw(pages) => pages.as_bytes_mut(),
        };
        &mut padded[..self.size_bytes]
    }
}
