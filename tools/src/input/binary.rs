//! Copies the code objects for one target out of a binary, and reads no more of it than that needs.

use std::{io, path::Path};

use wavetank_emu::{Buffer, Options};
use wavetank_isa::{
    object::{
        self,
        container::{BundleEntry, Contents},
    },
    target::TargetId,
};

use super::Reader;
use crate::{Error, Result, render::text::format_list};

/// Returns the members for `target`, and the bytes that [`BundleEntry::get_bytes`] takes. `name` is the
/// input's name in error messages.
pub(super) fn load_members(
    reader: &Reader,
    name: &str,
    target: Option<TargetId>,
) -> Result<(Vec<BundleEntry>, Buffer)> {
    let cannot_read = |error: io::Error| Error::cannot_read(Path::new(name), error);
    let is_requested = |id: TargetId| target.is_none_or(|target| id.runs_on(target));
    let contents = match reader {
        Reader::Memory(bytes) => Contents::of(bytes, is_requested),
        Reader::File(file) => {
            file.read_with(|file| Contents::read(file, is_requested)).map_err(cannot_read)?
        }
    };
    let Contents { mut entries, targets, .. } =
        contents.map_err(|error| Error::in_object(name, error))?;
    if let Some(target) = target {
        // A runtime falls back on generic code only when there is none for the processor itself.
        if entries.iter().any(|member| member.id.target == target.target) {
            entries.retain(|member| member.id.target == target.target);
        }
        if entries.is_empty() {
            let available = format_list(targets);
            return Err(Error::usage(format!(
                "{name} has no code for {target}; it holds code for {available}"
            )));
        }
    }
    let (mut file_ranges, mut packed_size) = (Vec::new(), 0);
    for range in entries.iter_mut().filter_map(BundleEntry::file_range_mut) {
        let packed_range = packed_size..packed_size + range.len();
        packed_size = packed_range.end;
        file_ranges.push(std::mem::replace(range, packed_range));
    }
    if packed_size > reader.size_bytes() {
        let error = object::Error::Malformed("its code objects overlap".into());
        return Err(Error::in_object(name, error));
    }
    let thread_count = Options::default().get_thread_count();
    Ok((entries, reader.read_ranges(&file_ranges, thread_count).map_err(cannot_read)?))
}
