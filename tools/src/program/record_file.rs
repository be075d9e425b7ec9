//! A file that holds the latest version of one record, complete at whichever instruction its writer
//! is killed.
//!
//! It consists of a header and two equal slots. The header has a generation in its high half, whose
//! parity selects the current slot, and the record's size in its low half. The writer fills the
//! other slot and then replaces the header.

use std::{
    fs::File,
    io::{self, Read, Seek},
    path::{Path, PathBuf},
    sync::atomic::Ordering,
};

use super::shared_file::{SharedFile, WORD_BYTES};

const PAGE_BYTES: usize = 4096;
/// A read is repeated if the writer stores a version during it.
const MAX_READ_ATTEMPT_COUNT: usize = 1000;

pub(super) struct RecordFile {
    path: PathBuf,
    /// `None` before the first store.
    file: Option<SharedFile>,
    generation: u32,
}

fn get_slot_size(file_bytes: usize) -> usize {
    file_bytes.saturating_sub(WORD_BYTES) / 2
}

fn get_slot_offset(file_bytes: usize, generation: u32) -> usize {
    WORD_BYTES + generation as usize % 2 * get_slot_size(file_bytes)
}

impl RecordFile {
    pub fn new(path: PathBuf) -> Self {
        Self { path, file: None, generation: 0 }
    }

    pub fn store_record(&mut self, record: &[u8]) -> io::Result<()> {
        let size_bytes = u32::try_from(record.len()).map_err(io::Error::other)?;
        let generation = self.generation.wrapping_add(1);
        let header = u64::from(generation) << 32 | u64::from(size_bytes);
        match &mut self.file {
            Some(file) if record.len() <= get_slot_size(file.size_bytes()) => {
                file.write_bytes(get_slot_offset(file.size_bytes(), generation), record);
                // Orders the header after this slot's contents, and before the next store's.
                file.get_word(0).swap(header, Ordering::AcqRel);
            }
            _ => {
                // Each slot can hold twice the record.
                let file_bytes = (WORD_BYTES + 4 * record.len()).next_multiple_of(PAGE_BYTES);
                let mut contents = vec![0; file_bytes];
                contents[..WORD_BYTES].copy_from_slice(&header.to_ne_bytes());
                contents[get_slot_offset(file_bytes, generation)..][..record.len()]
                    .copy_from_slice(record);
                self.file = Some(SharedFile::create(&self.path, &contents)?);
            }
        }
        self.generation = generation;
        Ok(())
    }
}

pub(super) fn read_record(path: &Path) -> io::Result<Vec<u8>> {
    let mut file = File::open(path)?;
    for _ in 0..MAX_READ_ATTEMPT_COUNT {
        let (mut contents, mut header) = (Vec::new(), [0; WORD_BYTES]);
        file.rewind().and_then(|()| file.read_to_end(&mut contents))?;
        file.rewind().and_then(|()| file.read_exact(&mut header))?;
        if contents.starts_with(&header) {
            let header = u64::from_ne_bytes(header);
            let offset = get_slot_offset(contents.len(), (header >> 32) as u32);
            let record = contents.get(offset..offset + header as u32 as usize);
            return record.map(Vec::from).ok_or(io::ErrorKind::UnexpectedEof.into());
        }
    }
    Err(io::ErrorKind::ResourceBusy.into())
}
