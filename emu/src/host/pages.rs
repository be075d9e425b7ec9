//! Zeroed anonymous mappings, in huge pages if they are large.

use std::io;
use std::ops::{Deref, DerefMut};

use memmap2::{MmapMut, MmapOptions};

pub const HUGE_PAGE_BYTES: usize = 2 << 20;

/// Page-aligned bytes. A page takes no physical memory until it is accessed.
#[derive(Debug)]
pub struct Pages {
    mapping: MmapMut,
    start_offset: usize,
    size_bytes: usize,
}

impl Pages {
    pub fn map_zeroed(size_bytes: usize) -> io::Result<Self> {
        if size_bytes < HUGE_PAGE_BYTES / 2 {
            return Ok(Self {
                mapping: MmapMut::map_anon(size_bytes)?,
                start_offset: 0,
                size_bytes,
            });
        }
        let mapping =
            MmapMut::map_anon(size_bytes.next_multiple_of(HUGE_PAGE_BYTES) + HUGE_PAGE_BYTES)?;
        // Faulting in small pages would take longer than a streaming kernel does.
        #[cfg(target_os = "linux")]
        let _ = mapping.advise(memmap2::Advice::HugePage);
        let start_offset = mapping.as_ptr().addr().wrapping_neg() % HUGE_PAGE_BYTES;
        Ok(Self { mapping, start_offset, size_bytes })
    }

    /// For a mapping that may exceed the host's memory, and of which little is accessed.
    pub fn map_sparse(size_bytes: usize) -> io::Result<Self> {
        let mapping = MmapOptions::new().len(size_bytes).no_reserve_swap().map_anon()?;
        Ok(Self { mapping, start_offset: 0, size_bytes })
    }
}

impl Deref for Pages {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.mapping[self.start_offset..][..self.size_bytes]
    }
}

impl DerefMut for Pages {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.mapping[self.start_offset..][..self.size_bytes]
    }
}
