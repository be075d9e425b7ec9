//! Loads a buffer from a NumPy or raw file.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use wavetank_emu::Buffer;

use super::file_format::FileFormat;
use crate::input::Reader;
use crate::{Error, Result, npy};

/// The file behind an `@FILE` argument.
#[derive(Clone)]
pub struct ArrayFile {
    pub path: PathBuf,
    snapshot: Option<Arc<Reader>>,
    /// The next launch takes this instead of reading the file.
    preloaded: Arc<Mutex<Option<LoadedArray>>>,
}

impl ArrayFile {
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), snapshot: None, preloaded: Arc::default() }
    }

    /// Reads the file now for a single launch, which needs no second copy as a snapshot would.
    pub fn preload(&mut self, thread_count: NonZeroUsize) -> Result {
        self.preloaded = Arc::new(Some(self.load(thread_count)?).into());
        Ok(())
    }

    /// Reads the file now, so that every later launch gets the same bytes.
    pub fn take_snapshot(&mut self) -> Result {
        if self.snapshot.is_none() {
            let bytes = Reader::open(&self.path).and_then(Reader::into_bytes);
            let bytes = bytes.map_err(|error| Error::cannot_read(&self.path, error))?;
            self.snapshot = Some(Arc::new(Reader::Memory(bytes)));
        }
        Ok(())
    }

    /// A NumPy file's elements, or a raw file's bytes.
    pub(super) fn load(&self, thread_count: NonZeroUsize) -> Result<LoadedArray> {
        if let Some(array) = self.preloaded.lock().expect("no thread panics with the lock").take() {
            return Ok(array);
        }
        let path = &self.path;
        let cannot_read = |error| Error::cannot_read(path, error);
        let reader = self.open().map_err(cannot_read)?;
        let size_bytes = reader.size_bytes();
        let prefix = reader.read_prefix(npy::MAX_HEADER_BYTES).map_err(cannot_read)?;
        let is_npy = npy::is_npy(&prefix);
        if !is_npy && let Some(format) = FileFormat::detect(path, &prefix, size_bytes) {
            return Err(format.reject(path));
        }
        let text_format = FileFormat::detect_text(path, &prefix, size_bytes);
        let parsed = (npy::has_npy_extension(path) || is_npy)
            .then(|| npy::ParsedHeader::parse(&prefix, size_bytes))
            .transpose()
            .map_err(|error| Error::usage(format!("{} {error}", path.display())))?;

        let data_range = parsed.as_ref().map_or(0, |parsed| parsed.data_offset)..size_bytes;
        let mut buffer = reader.read_ranges(&[data_range], thread_count).map_err(cannot_read)?;
        let header = match parsed {
            Some(parsed) => {
                parsed.normalize_layout(&mut buffer);
                parsed.header
            }
            None => npy::Header {
                kind: npy::ElementKind::Unsigned,
                element_bytes: 1,
                shape: vec![size_bytes],
            },
        };
        Ok(LoadedArray { buffer, header, text_format })
    }

    fn open(&self) -> std::io::Result<Arc<Reader>> {
        self.snapshot.clone().map_or_else(|| Reader::open(&self.path).map(Arc::new), Ok)
    }
}

impl std::fmt::Debug for ArrayFile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.path.fmt(f)
    }
}

impl PartialEq for ArrayFile {
    fn eq(&self, other: &Self) -> bool {
        self.path == other.path
    }
}

impl Eq for ArrayFile {}

pub(super) struct LoadedArray {
    pub buffer: Buffer,
    pub header: npy::Header,
    /// The format of a text file, which only a kernel that takes characters may read.
    pub text_format: Option<&'static FileFormat>,
}
