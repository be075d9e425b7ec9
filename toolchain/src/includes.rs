//! The files that a source includes, as they were at its first build.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::OsString,
    fs, io,
    path::{self, Path, PathBuf},
    sync::{Mutex, MutexGuard},
    time::SystemTime,
};

use serde_json::json;

use crate::temporary::TemporaryPath;

/// The contents of each file, by absolute path.
#[derive(Default)]
pub(crate) struct Includes(Mutex<BTreeMap<PathBuf, Vec<u8>>>);

impl Includes {
    pub fn list_paths(&self) -> Vec<PathBuf> {
        self.lock().keys().cloned().collect()
    }

    /// Reads those of `paths` that are new. Returns the ones among them that were modified since
    /// `build_start`, of which clang may have seen another version.
    pub(crate) fn record(
        &self,
        paths: impl IntoIterator<Item = PathBuf>,
        build_start: SystemTime,
    ) -> BTreeSet<PathBuf> {
        let (mut files, mut modified_paths) = (self.lock(), BTreeSet::new());
        for path in paths.into_iter().flat_map(path::absolute).filter(|path| path.is_file()) {
            if !files.contains_key(&path)
                && let Ok(bytes) = fs::read(&path)
            {
                let modified_time = path.metadata().and_then(|metadata| metadata.modified());
                let build_period = build_start..=SystemTime::now();
                if modified_time.is_ok_and(|time| build_period.contains(&time)) {
                    modified_paths.insert(path.clone());
                }
                files.insert(path, bytes);
            }
        }
        modified_paths
    }

    /// The files that no longer hold their recorded contents.
    pub(crate) fn find_modified(&self) -> BTreeSet<PathBuf> {
        let files = self.lock();
        let modified = files.iter().filter(|(path, bytes)| !has_contents(path, bytes));
        modified.map(|(path, _)| path.clone()).collect()
    }

    /// Returns the flags that make clang read the recorded contents of `paths`.
    pub(crate) fn write_overlay(
        &self,
        paths: &BTreeSet<PathBuf>,
        directory: &TemporaryPath,
    ) -> io::Result<Vec<OsString>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let (files, mut roots) = (self.lock(), Vec::new());
        for (index, path) in paths.iter().enumerate() {
            let copy = directory.write_file(&format!("overlay/{index}"), &files[path])?;
            let (name, copy) = (path.to_string_lossy(), copy.to_string_lossy());
            roots.push(json!({ "type": "file", "name": name, "external-contents": copy }));
        }
        let overlay = json!({ "version": 0, "use-external-names": false, "roots": roots });
        let overlay = directory.write_file("overlay.json", overlay.to_string().as_bytes())?;
        Ok(vec!["-ivfsoverlay".into(), overlay.into()])
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<PathBuf, Vec<u8>>> {
        self.0.lock().expect("no thread panics with the lock")
    }
}

/// Whether `path` is a regular file that holds `expected`.
pub(crate) fn has_contents(path: &Path, expected: &[u8]) -> bool {
    path.is_file() && fs::read(path).is_ok_and(|actual| actual == expected)
}

/// The files that `.include` and `.incbin` directives can reach from `assembly`, which clang does
/// not list.
pub(crate) fn find_assembly_includes(assembly: &str, directories: &[PathBuf]) -> BTreeSet<PathBuf> {
    let (mut paths, mut pending) = (BTreeSet::new(), vec![assembly.to_owned()]);
    while let Some(text) = pending.pop() {
        let names = text.lines().filter_map(|line| {
            let (directive, operands) = line.split_once('"')?;
            let is_include =
                [".include", ".incbin"].contains(&directive.split_whitespace().last()?);
            operands.split('"').next().filter(|_| is_include)
        });
        for path in names.flat_map(|name| directories.iter().map(move |base| base.join(name))) {
            if let Ok(path) = path.canonicalize()
                && path.is_file()
                && paths.insert(path.clone())
            {
                pending.extend(fs::read(&path).map(String::from_utf8_lossy_owned));
            }
        }
    }
    paths
}
