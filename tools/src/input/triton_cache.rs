//! A directory of Triton's cache: one entry, or the cache itself with an entry in each subdirectory.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use wavetank_emu::Buffer;
use wavetank_isa::{object::container::BundleEntry, target::TargetId};

use super::{Reader, TritonMetadata, binary, read_file};
use crate::{Error, Result, render::text::format_list};

/// A `.hsaco`, with the `.json` beside it.
pub(super) struct CacheEntry {
    reader: Reader,
    pub metadata: TritonMetadata,
}

/// The entries, by kernel name and then by path. There is at least one.
pub(super) fn read_entries(directory: &Path) -> Result<Vec<CacheEntry>> {
    let mut paths =
        list_directory(directory).map_err(|error| Error::cannot_read(directory, error))?;
    let is_code_object = |path: &PathBuf| {
        path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("hsaco"))
    };
    if !paths.iter().any(is_code_object) {
        paths = paths.iter().flat_map(|path| list_directory(path).unwrap_or_default()).collect();
    }
    paths.retain(is_code_object);
    paths.sort_by(|a, b| (a.file_name(), a).cmp(&(b.file_name(), b)));
    let mut entries = Vec::new();
    for path in paths {
        // Triton writes the `.json` last, so an entry without one is incomplete.
        if let Some(metadata) = TritonMetadata::load_sidecar(&path)? {
            let bytes = read_file(&path).map_err(|error| Error::cannot_read(&path, error))?;
            entries.push(CacheEntry { reader: Reader::Memory(bytes), metadata });
        }
    }
    if entries.is_empty() {
        let cause = "it is a directory, and holds no .hsaco with a .json from Triton's cache";
        return Err(Error::cannot_read(directory, cause));
    }
    Ok(entries)
}

fn list_directory(directory: &Path) -> io::Result<Vec<PathBuf>> {
    fs::read_dir(directory)?.map(|entry| Ok(entry?.path())).collect()
}

/// [`binary::load_members`] for the entries of `target`, with the metadata of each member.
pub(super) fn load_members(
    entries: &[CacheEntry],
    name: &str,
    target: Option<TargetId>,
) -> Result<(Vec<BundleEntry>, Buffer, Vec<TritonMetadata>)> {
    let (mut members, mut bytes, mut metadata, mut other_targets) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for entry in entries {
        let entry_name = entry.metadata.code_path.to_string_lossy();
        let (entry_members, file) = binary::load_members(&entry.reader, &entry_name, None)?;
        for mut member in entry_members {
            if target.is_some_and(|target| !member.id.runs_on(target)) {
                other_targets.push(member.id.to_string());
            } else if let Some(range) = member.file_range_mut() {
                let start = bytes.len();
                bytes.extend_from_slice(&file[range.clone()]);
                *range = start..bytes.len();
                members.push(member);
                metadata.push(entry.metadata.clone());
            }
        }
    }
    if members.is_empty() {
        other_targets.sort();
        other_targets.dedup();
        let (requested, available) = (format_list(target), format_list(other_targets));
        return Err(Error::usage(format!(
            "{name} has no code for {requested}; it holds code for {available}"
        )));
    }
    let file = Buffer::of(&bytes).map_err(|error| Error::cannot_read(Path::new(name), error))?;
    Ok((members, file, metadata))
}
