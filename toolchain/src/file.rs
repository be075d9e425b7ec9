//! Helpers for paths and text files.

use std::{borrow::Cow, path::Path};

/// The directory that the relative paths in `file` start from.
pub fn get_parent_directory(file: &Path) -> &Path {
    file.parent().unwrap_or(Path::new("."))
}

/// The text of a file, without the byte-order mark that some editors add.
pub fn decode_text(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes))
}
