//! The SHA-256 digest of a sequence of values.

use std::{ffi::OsStr, fs, path::Path};

use sha2::{Digest, Sha256};

/// A larger file, such as a compiler or a library, is identified by its size and modification time.
const MAX_HASHED_BYTES: u64 = 4 << 20;

#[derive(Clone, Default)]
pub(crate) struct Key(Sha256);

impl Key {
    pub const HEX_LENGTH: usize = 64;

    pub fn add(mut self, value: impl AsRef<[u8]>) -> Self {
        // The length keeps ["ab", "c"] apart from ["a", "bc"].
        self.0.update(value.as_ref().len().to_le_bytes());
        self.0.update(value);
        self
    }

    pub fn add_name(self, name: impl AsRef<OsStr>) -> Self {
        self.add(name.as_ref().as_encoded_bytes())
    }

    /// Adds the contents of `path`, or its absence.
    pub fn add_file(self, path: &Path) -> Self {
        match path.metadata().ok().filter(fs::Metadata::is_file) {
            None => self.add("absent"),
            Some(metadata) if metadata.len() > MAX_HASHED_BYTES => {
                self.add(format!("{} {:?}", metadata.len(), metadata.modified().ok()))
            }
            Some(_) => self.add("contents").add(fs::read(path).unwrap_or_default()),
        }
    }

    pub fn to_hex(&self) -> String {
        self.0.clone().finalize().iter().map(|byte| format!("{byte:02x}")).collect()
    }
}
