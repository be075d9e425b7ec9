//! Runs one step of a build, or takes its result from the cache.

use std::{
    env,
    ffi::OsString,
    path::{Path, PathBuf},
    time::SystemTime,
};

use crate::{
    built_in,
    cache::{Cache, Dependencies, Entry, Key},
    clang::{Clang, ClangOutput},
    error::Result,
    flags, temporary,
};

/// The variables that change what clang reads or writes.
const CLANG_VARIABLES: [&str; 11] = [
    "CCC_OVERRIDE_OPTIONS",
    "COMPILER_PATH",
    "CPATH",
    "CPLUS_INCLUDE_PATH",
    "C_INCLUDE_PATH",
    "HIP_DEVICE_LIB_PATH",
    "HIP_PATH",
    "LD_RUN_PATH",
    "LIBRARY_PATH",
    "ROCM_PATH",
    "SOURCE_DATE_EPOCH",
];

/// The inputs of a step that are known before it runs.
pub(crate) struct Step {
    key: Key,
    files: Vec<PathBuf>,
    search_directories: Vec<PathBuf>,
    is_cacheable: bool,
    caches_errors: bool,
}

impl Step {
    /// `description` must tell this step from all others that have the same further inputs.
    pub fn new(description: impl AsRef<[u8]>) -> Self {
        let key = Key::default().add(env!("CARGO_PKG_VERSION")).add(description);
        Self {
            key,
            files: Vec::new(),
            search_directories: Vec::new(),
            is_cacheable: true,
            caches_errors: false,
        }
    }

    pub fn with_bytes(self, bytes: impl AsRef<[u8]>) -> Self {
        Self { key: self.key.add(bytes), ..self }
    }

    pub fn with_files(mut self, files: impl IntoIterator<Item = PathBuf>) -> Self {
        for file in files {
            self.key = self.key.add_name(&file);
            self.files.push(file);
        }
        self
    }

    /// Adds a source file, whose path also appears in the debug information.
    pub fn with_source(mut self, path: &Path) -> Self {
        self.key = self.key.add(built_in::get_digest());
        self.with_search_directories(path.parent().map(Path::to_owned)).with_files([path.into()])
    }

    /// Adds the user's flags, and the files and directories that they name.
    pub fn with_flags(mut self, user_flags: &[OsString]) -> Self {
        self.key = self.key.add_name(env::current_dir().unwrap_or_default());
        for flag in user_flags {
            self.is_cacheable &= !flags::has_unlisted_files(flag);
            match flags::find_path(flag) {
                // Its name differs in every run, so only its contents count.
                Some(path) if temporary::is_temporary(&path) => {
                    self.key = self.key.add_file(&path);
                    continue;
                }
                Some(path) if path.is_file() => self.files.push(path),
                // A directory that does not exist yet can be created later.
                Some(path) => self.search_directories.push(path),
                None => {}
            }
            self.key = self.key.add_name(flag);
        }
        self
    }

    pub fn with_caching(self, is_cacheable: bool) -> Self {
        Self { is_cacheable: self.is_cacheable && is_cacheable, ..self }
    }

    /// Adds directories in which a new file can change the result.
    pub fn with_search_directories(mut self, paths: impl IntoIterator<Item = PathBuf>) -> Self {
        self.search_directories.extend(paths);
        self
    }

    /// Also caches a failure, for a step that has a fallback and so can fail in every build.
    pub fn with_cached_errors(self, caches_errors: bool) -> Self {
        Self { caches_errors, ..self }
    }

    /// Calls `run_clang` unless the cache has its result. Either way, `clang` then lists the files
    /// that the step read.
    pub fn run(
        self,
        clang: &Clang,
        run_clang: impl FnOnce() -> Result<ClangOutput>,
    ) -> Result<ClangOutput> {
        let (Some(cache), true, Some(program)) =
            (Cache::from_environment()?, self.is_cacheable, clang.resolve_program())
        else {
            return run_clang();
        };
        let key = self.key.add_name(&program).add_file(&program).add(get_file_version(&program));
        let key = CLANG_VARIABLES
            .iter()
            .fold(key, |key, name| key.add_name(env::var_os(name).unwrap_or_default()));
        if let Some(Entry::<ClangOutput> { metadata, dependencies, bytes }) = cache.load(&key)
            && (metadata.errors.is_none() || self.caches_errors)
        {
            let read_files = dependencies.files.into_iter();
            clang.add_read_files(read_files.filter(|file| !self.files.contains(file)));
            return Ok(ClangOutput { bytes, ..metadata });
        }

        let start_time = SystemTime::now();
        let mut output = run_clang()?;
        let is_repeatable = |errors: &String| self.caches_errors && !is_transient(errors);
        let files = self.files.into_iter().chain(clang.list_read_files());
        if output.errors.as_ref().is_none_or(is_repeatable)
            && let Some(dependencies) =
                Dependencies::record(files, self.search_directories, start_time)
        {
            let entry =
                Entry { bytes: std::mem::take(&mut output.bytes), metadata: output, dependencies };
            _ = cache.store(&key, &entry);
            output = ClangOutput { bytes: entry.bytes, ..entry.metadata };
        }
        Ok(output)
    }
}

/// Clang's executable can be a small launcher that stays the same when its libraries are upgraded.
fn get_file_version(path: &Path) -> String {
    format!("{:?}", path.metadata().and_then(|metadata| metadata.modified()).ok())
}

/// Whether `errors` can go away although no recorded file changes, as when memory is freed or a
/// package is installed.
fn is_transient(errors: &str) -> bool {
    const PHRASES: [&str; 6] =
        ["unable to execute", "signal", "No space", "Permission denied", "memory", "not found"];
    let is_transient_line = |line: &str| {
        line.contains("error: ")
            && !line.contains("error: 'hip/")
            && PHRASES.iter().any(|phrase| line.contains(phrase))
    };
    !errors.contains("error: ") || errors.lines().any(is_transient_line)
}
