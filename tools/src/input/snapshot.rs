//! A command's input files as they were when it first read them. `sweep` and `compare` open an
//! input many times, and must get the same contents each time.

use std::{
    collections::HashMap,
    fmt,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard},
};

use wavetank_isa::object::{self, container};
use wavetank_toolchain::{Language, Source, decode_text};

use super::{
    Reader, TritonMetadata,
    triton_cache::{self, CacheEntry},
    workload,
};
use crate::{Error, Result, npy};

/// The files that one command has read. Clones share the state.
#[derive(Clone, Default)]
pub struct InputFiles(Arc<Mutex<FileTable>>);

#[derive(Default)]
struct FileTable {
    snapshots: HashMap<PathBuf, Arc<Snapshot>>,
    other_paths: Vec<PathBuf>,
}

pub(super) struct Snapshot {
    pub content: Content,
    pub triton: Option<TritonMetadata>,
}

pub(super) enum Content {
    /// The lock guards the file's offset.
    Binary(Mutex<Reader>),
    Source(Arc<Source>),
    TritonCache(Vec<CacheEntry>),
    /// LLVM IR with Triton's `.json` beside it.
    TritonIr(String),
}

impl InputFiles {
    /// Adds files that the command reads besides its kernel's, such as launch files and arrays.
    pub fn add_paths(&self, paths: impl IntoIterator<Item = impl Into<PathBuf>>) {
        self.lock().other_paths.extend(paths.into_iter().map(Into::into));
    }

    /// Every file that has been read or added so far.
    pub fn list_paths(&self) -> Vec<PathBuf> {
        let table = self.lock();
        let mut paths = table.other_paths.clone();
        for (path, snapshot) in &table.snapshots {
            paths.push(path.clone());
            paths.extend(snapshot.triton.iter().flat_map(|triton| triton.paths.clone()));
            match &snapshot.content {
                Content::Source(source) => paths.extend(source.list_include_paths()),
                Content::TritonCache(entries) => {
                    paths.extend(entries.iter().flat_map(|entry| entry.metadata.paths.clone()));
                }
                Content::Binary(_) | Content::TritonIr(_) => {}
            }
        }
        paths
    }

    /// `name` is `path` as error messages give it.
    pub(super) fn get_snapshot(&self, path: &Path, name: &str) -> Result<Arc<Snapshot>> {
        let mut table = self.lock();
        if !table.snapshots.contains_key(path) {
            let snapshot = if path.is_dir() {
                let content = Content::TritonCache(triton_cache::read_entries(path)?);
                Snapshot { content, triton: None }
            } else {
                let triton = TritonMetadata::load_sidecar(path)?;
                Snapshot { content: read_content(path, name, triton.is_some())?, triton }
            };
            table.snapshots.insert(path.into(), Arc::new(snapshot));
        }
        Ok(table.snapshots[path].clone())
    }

    fn lock(&self) -> MutexGuard<'_, FileTable> {
        self.0.lock().expect("no thread panics with the lock")
    }
}

impl fmt::Debug for InputFiles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.list_paths()).finish()
    }
}

/// Reads all of any file but a large binary, of which only some code objects will be needed.
fn read_content(path: &Path, name: &str, is_from_triton: bool) -> Result<Content> {
    const MAGIC_BYTES: usize = 64;
    const MAX_PRELOADED_BYTES: usize = 16 << 20;
    let cannot_read = |error| workload::make_open_error(path, error);
    let mut reader = Reader::open(path).map_err(cannot_read)?;
    if reader.size_bytes() <= MAX_PRELOADED_BYTES {
        reader = Reader::Memory(reader.into_bytes().map_err(cannot_read)?);
    }
    if container::is_binary(&reader.read_prefix(MAGIC_BYTES).map_err(cannot_read)?) {
        return Ok(Content::Binary(reader.into()));
    }
    let prefix = reader.read_prefix(Language::MAX_SEARCH_BYTES).map_err(cannot_read)?;
    let language = Language::detect(path, &prefix).ok_or_else(|| {
        Error::in_object(name, object::Error::NotGpuCode(describe_unknown_file(&prefix)))
    })?;
    let bytes = reader.into_bytes().map_err(cannot_read)?;
    if is_from_triton && language == Language::Ir {
        return Ok(Content::TritonIr(decode_text(&bytes).into_owned()));
    }
    Ok(Content::Source(Arc::new(Source::new(path.into(), language, bytes))))
}

/// Describes a file that is neither a binary nor a source.
fn describe_unknown_file(bytes: &[u8]) -> String {
    let prefix = &bytes[..bytes.len().min(512)];
    let description = match prefix {
        [] => "it is empty",
        _ if npy::is_npy(prefix) => "it is a NumPy array",
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => "it is UTF-16 text (save a source as UTF-8)",
        [b'M', b'Z', ..] => "it is a Windows program",
        _ if !prefix.contains(&0) => "it is text",
        _ => "it is binary data of an unknown kind",
    };
    format!(
        "{description}. wavetank reads code objects, offload bundles, HIP programs and libraries, and sources named .cl, .hip, .cu, .ll or .s"
    )
}
