//! Locates and runs clang.

use std::{
    cell::RefCell,
    env,
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde::{Deserialize, Serialize};

use crate::{
    diagnostics::{AtomicRemark, Diagnostics},
    error::{Error, Result},
    temporary::{TemporaryPath, run_child},
};

/// The file in the build directory that clang appends the path of each included header to.
const HEADER_LOG: &str = "headers.log";

/// What clang produced.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct ClangOutput {
    #[serde(skip)]
    pub bytes: Vec<u8>,
    /// Clang's diagnostics, if it failed.
    pub errors: Option<String>,
    pub warnings: Vec<String>,
    pub atomic_remarks: Option<Vec<AtomicRemark>>,
    /// Whether `hip/hip_runtime.h` was included before the source.
    pub has_implicit_header: bool,
}

/// A clang executable, and the temporary directory that holds the files of one build.
pub(crate) struct Clang {
    pub program: PathBuf,
    pub directory: TemporaryPath,
    /// The files that were read but are not in [`HEADER_LOG`].
    read_files: RefCell<Vec<PathBuf>>,
}

impl Clang {
    /// Without `program`, takes the newest clang in the first directory that has one: those on
    /// PATH, then ROCm's.
    pub fn new(program: Option<&Path>) -> Result<Self> {
        let directory = TemporaryPath::create_directory().map_err(Error::TemporaryDirectory)?;
        let search_path = env::var_os("PATH").unwrap_or_default();
        let rocm = PathBuf::from(env::var_os("ROCM_PATH").unwrap_or("/opt/rocm".into()));
        let mut candidates = env::split_paths(&search_path)
            .chain([rocm.join("llvm/bin"), rocm.join("lib/llvm/bin")])
            .filter_map(|directory| find_newest_clang(&directory));
        let program = program.map(Path::to_owned).or_else(|| candidates.next());
        Ok(Self {
            program: program.ok_or(Error::ClangNotFound)?,
            directory,
            read_files: RefCell::default(),
        })
    }

    /// Writes the file `name` in the build directory, and returns its path.
    pub fn write_file(&self, name: &str, contents: &[u8]) -> Result<PathBuf> {
        self.directory.write_file(name, contents).map_err(Error::TemporaryDirectory)
    }

    /// Runs clang with `flags` and an output file.
    pub fn run_to_output(
        &self,
        flags: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> Result<ClangOutput> {
        let output_path = self.directory.path().join("output");
        // An earlier run's output must not pass for this one's.
        _ = fs::remove_file(&output_path);
        let mut command = Command::new(&self.program);
        // Clang's temporary files are then removed with the directory, even if it is killed.
        command.args(flags).arg("-o").arg(&output_path).env("TMPDIR", self.directory.path());
        // Unlike -MD, these cannot clash with the user's flags.
        command.env("CC_PRINT_HEADERS", "1");
        command.env("CC_PRINT_HEADERS_FILE", self.directory.path().join(HEADER_LOG));
        let (status, stderr) = run_child(&mut command)
            .map_err(|source| Error::Spawn { clang: self.program.clone(), source })?;
        let Diagnostics { text, atomic_remarks } =
            Diagnostics::parse(&String::from_utf8_lossy(&stderr));
        if !status.success() {
            return Ok(ClangOutput { errors: Some(text), ..ClangOutput::default() });
        }
        Ok(ClangOutput {
            bytes: fs::read(output_path)
                .map_err(|source| Error::MissingOutput { clang: self.program.clone(), source })?,
            warnings: (!text.is_empty()).then_some(text).into_iter().collect(),
            atomic_remarks: Some(atomic_remarks),
            ..ClangOutput::default()
        })
    }

    /// The headers that its runs have included so far.
    pub fn list_headers(&self) -> Vec<PathBuf> {
        let log = fs::read(self.directory.path().join(HEADER_LOG)).unwrap_or_default();
        let unescape = |line: &str| line.replace(r#"\""#, "\"").replace(r"\\", r"\");
        let log = String::from_utf8_lossy(&log);
        log.lines().map(unescape).map(PathBuf::from).collect()
    }

    pub fn add_read_files(&self, paths: impl IntoIterator<Item = PathBuf>) {
        self.read_files.borrow_mut().extend(paths);
    }

    /// The headers and the added files, except those in the build directory.
    pub fn list_read_files(&self) -> Vec<PathBuf> {
        let paths = self.list_headers().into_iter().chain(self.read_files.borrow().clone());
        paths.filter(|path| !path.starts_with(self.directory.path())).collect()
    }

    /// The canonical path of the executable.
    pub fn resolve_program(&self) -> Option<PathBuf> {
        if self.program.components().count() > 1 {
            return self.program.canonicalize().ok();
        }
        let search_path = env::var_os("PATH")?;
        let mut paths = env::split_paths(&search_path).map(|path| path.join(&self.program));
        paths.find(|path| path.is_file())?.canonicalize().ok()
    }

    /// The installation prefix of this clang.
    pub fn find_prefix(&self) -> Option<PathBuf> {
        Some(self.resolve_program()?.parent()?.parent()?.to_owned())
    }
}

fn find_newest_clang(directory: &Path) -> Option<PathBuf> {
    let parse_version =
        |name: &str| match name.strip_suffix(env::consts::EXE_SUFFIX)?.strip_prefix("clang")? {
            "" => Some(0),
            suffix => suffix.strip_prefix('-')?.parse::<u32>().ok(),
        };
    let clangs = fs::read_dir(directory)
        .ok()?
        .flatten()
        .filter_map(|entry| Some((parse_version(entry.file_name().to_str()?)?, entry.path())));
    clangs.filter(|(_, path)| path.is_file()).max().map(|(_, path)| path)
}
