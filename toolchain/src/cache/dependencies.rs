//! The files that a build step read, and those whose creation would change what it reads.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use serde::{Deserialize, Serialize};

use super::Key;

/// The depth of the longest included name that is recognised, as in `hip/amd_detail/file.h`.
const MAX_NAME_COMPONENT_COUNT: usize = 4;

#[derive(Serialize, Deserialize)]
pub(crate) struct Dependencies {
    pub files: BTreeSet<PathBuf>,
    /// A new file with one of `names` in one of these would hide a file, or satisfy a search.
    search_directories: BTreeSet<PathBuf>,
    names: BTreeSet<PathBuf>,
    digest: String,
}

impl Dependencies {
    /// Returns `None` if a result that depends on `files` must not be cached: one of them was
    /// modified after `start_time`, or makes the compiler read something that it does not list.
    pub fn record(
        files: impl IntoIterator<Item = PathBuf>,
        search_directories: impl IntoIterator<Item = PathBuf>,
        start_time: SystemTime,
    ) -> Option<Self> {
        let files: BTreeSet<_> = files.into_iter().collect();
        let mut search_directories: BTreeSet<_> = search_directories.into_iter().collect();
        let mut names: BTreeSet<_> = files.iter().flat_map(|file| list_suffixes(file)).collect();
        // The linker prefers a shared library to an archive.
        let archives = names.iter().filter(|name| name.extension().is_some_and(|end| end == "a"));
        names.extend(archives.map(|name| name.with_extension("so")).collect::<Vec<_>>());
        // The system's headers are taken to be well behaved, which spares a search of them all.
        let roots: Vec<_> = search_directories.iter().flat_map(|path| to_absolute(path)).collect();
        let is_under_root = |file: &&PathBuf| {
            to_absolute(file).is_some_and(|file| roots.iter().any(|root| file.starts_with(root)))
        };
        for file in files.iter().filter(is_under_root) {
            // `#include "name"` searches the directory of the including file first.
            search_directories.extend(file.parent().map(Path::to_owned));
            if let Some(text) = read_text(file) {
                if has_unlisted_input(&text) {
                    return None;
                }
                names.extend(list_searched_names(&text));
            }
        }
        let mut dependencies = Self { files, search_directories, names, digest: String::new() };
        dependencies.digest = dependencies.compute_digest();

        let build_period = start_time..=SystemTime::now();
        let is_modified = |file: &PathBuf| {
            let modified_time = file.metadata().and_then(|metadata| metadata.modified());
            modified_time.is_ok_and(|time| build_period.contains(&time))
        };
        (!dependencies.files.iter().any(is_modified)).then_some(dependencies)
    }

    pub fn are_unchanged(&self) -> bool {
        self.digest == self.compute_digest()
    }

    fn compute_digest(&self) -> String {
        let key = self.files.iter().fold(Key::default(), |key, file| key.add_file(file));
        let candidates = self.search_directories.iter().flat_map(|directory| {
            // One listing replaces a system call for each name.
            let entries = fs::read_dir(Path::new(".").join(directory)).into_iter().flatten();
            let entries: BTreeSet<_> = entries.flatten().map(|entry| entry.file_name()).collect();
            let is_listed = move |name: &&PathBuf| {
                name.iter().next().is_some_and(|first| first == ".." || entries.contains(first))
            };
            self.names.iter().filter(is_listed).map(|name| directory.join(name))
        });
        candidates.filter(|path| path.is_file()).fold(key, Key::add_name).to_hex()
    }
}

fn to_absolute(path: &Path) -> Option<PathBuf> {
    std::path::absolute(Path::new(".").join(path)).ok()
}

/// The relative names under which a search could have found `file`.
fn list_suffixes(file: &Path) -> impl Iterator<Item = PathBuf> {
    let directories = file.ancestors().skip(1).take(MAX_NAME_COMPONENT_COUNT);
    directories.filter_map(|directory| Some(file.strip_prefix(directory).ok()?.to_owned()))
}

fn read_text(file: &Path) -> Option<String> {
    const MAX_TEXT_BYTES: u64 = 64 << 20;
    file.metadata().ok().filter(|metadata| metadata.len() <= MAX_TEXT_BYTES)?;
    let bytes = fs::read(file).ok().filter(|bytes| !bytes.contains(&0))?;
    Some(String::from_utf8_lossy_owned(bytes))
}

fn has_unlisted_input(text: &str) -> bool {
    let is_embed = |line: &str| {
        line.trim_start().strip_prefix('#').is_some_and(|rest| rest.trim().starts_with("embed"))
    };
    [".incbin", ".include", "__has_embed", "__TIME__", "__TIMESTAMP__", "__DATE__"]
        .iter()
        .any(|m| text.contains(m))
        || text.lines().any(is_embed)
}

/// The operands of `#include` and `__has_include`, which may name files that do not exist yet.
fn list_searched_names(text: &str) -> impl Iterator<Item = PathBuf> {
    text.split("include").skip(1).filter_map(|rest| {
        let operand = rest.trim_start_matches([' ', '\t', '(']).strip_prefix(['<', '"'])?;
        Some(operand.split(['>', '"', '\n']).next()?.into())
    })
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// Writes `main.h` with `text`, which is taken to include `second/sub/value.h`.
    fn record_includes(root: &Path, text: &str) -> Option<Dependencies> {
        let files = ["main.h", "second/sub/value.h"].map(|name| root.join(name));
        for directory in ["first/sub", "second/sub"] {
            fs::create_dir_all(root.join(directory)).unwrap();
        }
        fs::write(&files[0], text).unwrap();
        fs::write(&files[1], "1").unwrap();
        let directories = ["", "first", "second"].map(|name| root.join(name));
        Dependencies::record(files, directories, SystemTime::now())
    }

    #[test]
    fn only_a_file_that_the_build_would_read_changes_the_digest() {
        for (name, is_relevant) in [
            ("second/sub/value.h", true),
            ("first/sub/value.h", true),
            ("optional.h", true),
            ("unrelated.h", false),
        ] {
            let root = tempfile::tempdir().unwrap();
            let text = "#include <sub/value.h>\n#if __has_include(\"optional.h\")\n#endif";
            let dependencies = record_includes(root.path(), text).unwrap();
            assert!(dependencies.are_unchanged());
            fs::write(root.path().join(name), "2").unwrap();
            assert_eq!(dependencies.are_unchanged(), !is_relevant, "{name}");
        }
    }

    #[test]
    fn unlisted_inputs_and_concurrent_writes_prevent_caching() {
        let root = tempfile::tempdir().unwrap();
        for text in ["#  embed \"table\"", "asm(\".incbin \\\"table\\\"\");", "puts(__TIME__);"] {
            assert!(record_includes(root.path(), text).is_none(), "{text}");
        }
        let start_time = SystemTime::now() - Duration::from_secs(60);
        assert!(Dependencies::record([root.path().join("main.h")], [], start_time).is_none());
    }
}
