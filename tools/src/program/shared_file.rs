//! A file that its one writer maps into memory. The operating system keeps what was stored even if
//! the process is killed, and a store needs neither a system call nor an open descriptor.

#![allow(unsafe_code)]

use std::{
    fs::{self, File},
    io::{self, Write},
    path::Path,
    sync::atomic::AtomicU64,
};

use memmap2::MmapRaw;

pub(super) const WORD_BYTES: usize = size_of::<u64>();

pub(super) struct SharedFile(MmapRaw);

impl SharedFile {
    /// Replaces the file at `path` atomically. Writing all of `contents` allocates the file's
    /// blocks, so that a full disk is an error here, and not a SIGBUS in a later store.
    pub fn create(path: &Path, contents: &[u8]) -> io::Result<Self> {
        let temporary_path = path.with_extension("tmp");
        let mut options = File::options();
        let mut file =
            options.read(true).write(true).create(true).truncate(true).open(&temporary_path)?;
        file.write_all(contents)?;
        let mapping = MmapRaw::map_raw(&file)?;
        fs::rename(&temporary_path, path).map(|()| Self(mapping))
    }

    pub fn size_bytes(&self) -> usize {
        self.0.len()
    }

    pub fn get_word(&self, index: usize) -> &AtomicU64 {
        assert!(index < self.0.len() / WORD_BYTES);
        // SAFETY: the word is in the mapping, which is page-aligned and lives as long as `self`.
        // The only non-atomic access is `write_bytes`, which needs `&mut self`.
        unsafe { AtomicU64::from_ptr(self.0.as_mut_ptr().cast::<u64>().add(index)) }
    }

    pub fn write_bytes(&mut self, offset: usize, bytes: &[u8]) {
        assert!(offset <= self.0.len() && bytes.len() <= self.0.len() - offset);
        // SAFETY: the range is in the mapping, to which `&mut self` excludes all references.
        unsafe { self.0.as_mut_ptr().add(offset).copy_from(bytes.as_ptr(), bytes.len()) }
    }
}
