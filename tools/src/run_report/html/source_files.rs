//! The text of the source files that a code object's debug information names.

use std::{
    borrow::Cow,
    collections::HashMap,
    fs::{self, File},
    io::Read,
    sync::Arc,
};

use wavetank_isa::object::{CodeObject, SourceLine};

use crate::render::text::escape_control_characters;

const MAX_FILE_BYTES: u64 = 4 << 20;
const MAX_LINE_LENGTH: usize = 160;

/// The lines of each file, by path. An unreadable file has no lines.
#[derive(Default)]
pub struct SourceFiles(HashMap<Arc<str>, Vec<String>>);

impl SourceFiles {
    /// Call this before the run, so that an edit during the run does not affect the report.
    pub fn load(object: &CodeObject) -> Self {
        let mut files = HashMap::new();
        for file in object.read_source_lines().unwrap_or_default().iter_files() {
            files.entry(file.clone()).or_insert_with(|| read_lines(file).unwrap_or_default());
        }
        Self(files)
    }

    pub fn list_paths(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(|path| &**path)
    }

    /// The text of the innermost line of `chain` that can be read.
    pub(super) fn get_line_text(&self, chain: &[SourceLine]) -> String {
        let text = chain.iter().find_map(|SourceLine { file, line }| {
            // A file whose code is all inlined from others has no row in the line table.
            let read_on_demand = || Cow::Owned(read_lines(file).unwrap_or_default());
            let lines = self.0.get(file).map_or_else(read_on_demand, Cow::Borrowed);
            lines.get((*line as usize).checked_sub(1)?).cloned()
        });
        let text = text.unwrap_or_default().trim().replace('\t', " ");
        escape_control_characters(&text).chars().take(MAX_LINE_LENGTH).collect()
    }
}

fn read_lines(path: &str) -> Option<Vec<String>> {
    // Opening a pipe would block.
    fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    let mut bytes = Vec::new();
    File::open(path).ok()?.take(MAX_FILE_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).lines().map(String::from).collect())
}
