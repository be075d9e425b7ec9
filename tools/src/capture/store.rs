//! The files of a capture directory. Each appears whole or not at all, and none is ever changed,
//! so several processes can share the directory.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

/// Holds everything but the launch files, so that `DIRECTORY/*.toml` matches only those.
const DATA_DIRECTORY: &str = "data";

const MAX_STEM_LENGTH: usize = 64;

pub(super) struct Store<'a> {
    directory: &'a Path,
}

impl<'a> Store<'a> {
    pub fn create(directory: &'a Path) -> io::Result<Self> {
        fs::create_dir_all(directory.join(DATA_DIRECTORY)).map(|()| Self { directory })
    }

    /// Stores `contents` once, under its hash. Returns the path relative to the directory.
    pub fn write_data(&self, contents: &[u8], extension: &str) -> io::Result<PathBuf> {
        let relative_path = format!("{DATA_DIRECTORY}/{}.{extension}", compute_hash(contents));
        let path = self.directory.join(&relative_path);
        if !fs::metadata(&path).is_ok_and(|metadata| metadata.len() == contents.len() as u64) {
            self.write_temporary_file(contents)?.persist(path)?;
        }
        Ok(relative_path.into())
    }

    /// Writes `STEM.toml`, or `STEM-HASH.toml` if that holds another launch. Returns the path.
    pub fn write_launch_file(&self, stem: &str, text: &str) -> io::Result<PathBuf> {
        let mut file = self.write_temporary_file(text.as_bytes())?;
        let hash = compute_hash(text.as_bytes());
        // A user may have edited the file with the short hash.
        for suffix in [String::new(), format!("-{}", &hash[..8]), format!("-{hash}")] {
            let path = self.directory.join(format!("{stem}{suffix}.toml"));
            file = match file.persist_noclobber(&path) {
                Ok(_) => return Ok(path),
                Err(failure) if failure.error.kind() == io::ErrorKind::AlreadyExists => {
                    failure.file
                }
                Err(failure) => return Err(failure.error),
            };
            if fs::read(&path).is_ok_and(|existing| existing == text.as_bytes()) {
                return Ok(path);
            }
        }
        Err(io::ErrorKind::AlreadyExists.into())
    }

    fn write_temporary_file(&self, contents: &[u8]) -> io::Result<NamedTempFile> {
        // Unlike tempfile's default, this gives the permissions of the umask.
        let mut file = tempfile::Builder::new()
            .make_in(self.directory.join(DATA_DIRECTORY), |path| File::create_new(path))?;
        file.write_all(contents).map(|()| file)
    }
}

/// 128 bits of SHA-256, in hexadecimal.
fn compute_hash(contents: &[u8]) -> String {
    Sha256::digest(contents)[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The kernel's name without its signature, in letters, digits and underscores, and then the
/// `ordinal` of any launch but the first.
pub(super) fn format_file_stem(demangled_name: &str, ordinal: u64) -> String {
    let name = demangled_name.trim_start_matches("void ").replace("(anonymous namespace)::", "");
    let name = name.split('(').next().unwrap_or_default();
    let words = name.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let mut stem = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
    stem.truncate(MAX_STEM_LENGTH);
    let stem = if stem.is_empty() { "kernel" } else { &stem };
    if ordinal == 1 { stem.into() } else { format!("{stem}.{ordinal}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn file_stem_is_safe_for_any_kernel_name() {
        for (name, ordinal, expected) in [
            ("scale", 1, "scale"),
            ("void ns::scale<float, 4>(float*)", 3, "ns_scale_float_4.3"),
            ("(anonymous namespace)::fill(int*)", 1, "fill"),
            ("../../etc/-x\n", 1, "etc_x"),
            ("..", 1, "kernel"),
            (&"ké".repeat(500), 1, &"k_".repeat(32)),
        ] {
            assert_eq!(format_file_stem(name, ordinal), expected);
        }
    }

    #[test]
    fn launch_file_never_replaces_a_different_one() {
        let directory = tempfile::tempdir().unwrap();
        let store = Store::create(directory.path()).unwrap();
        let paths = ["a", "b", "a", "b"].map(|text| store.write_launch_file("k", text).unwrap());
        assert_eq!(
            paths.each_ref().map(|path| fs::read_to_string(path).unwrap()),
            ["a", "b", "a", "b"]
        );
        assert_eq!(paths[..2], paths[2..]);
        assert_eq!(fs::read_dir(directory.path().join(DATA_DIRECTORY)).unwrap().count(), 0);
    }
}
