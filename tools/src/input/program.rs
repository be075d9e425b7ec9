//! Builds a whole HIP program from its sources.

use std::{
    ffi::OsString,
    fs::File,
    io,
    path::{Path, PathBuf},
};

use wavetank_isa::target::TargetId;
use wavetank_toolchain::{BuildLog, BuildOptions, build_program, temporary::TemporaryPath};

use super::{InputFiles, WarningHandler};
use crate::{Error, Result};

/// What to compile and link.
#[derive(Clone, Default)]
pub struct ProgramSpec {
    /// Sources, objects and libraries.
    pub inputs: Vec<PathBuf>,
    /// Adds to the targets of `--offload-arch` in `clang_flags`. With none, there is a default.
    pub target: Option<TargetId>,
    pub clang: Option<PathBuf>,
    pub clang_flags: Vec<OsString>,
    pub warning_handler: Option<WarningHandler>,
    /// Receives the paths of the files that the build reads.
    pub files: InputFiles,
}

/// A program in a temporary directory, which is removed on drop.
pub struct Executable {
    path: PathBuf,
    _directory: TemporaryPath,
}

impl Executable {
    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl ProgramSpec {
    /// Returns the contents of the output file.
    pub fn build(&self) -> Result<Vec<u8>> {
        let (clang, clang_flags) = (self.clang.clone(), self.clang_flags.clone());
        let options = BuildOptions { target: self.target, clang, clang_flags };
        let mut log = BuildLog::default();
        let result = build_program(&self.inputs, &options, &mut log);
        self.files.add_paths(&self.inputs);
        super::report_log(log, &self.files, self.warning_handler.as_ref());
        result.map_err(Error::usage)
    }

    /// The executable has the name of the first input, without its extension.
    pub fn build_executable(&self) -> Result<Executable> {
        let bytes = self.build()?;
        let name = self.inputs.first().and_then(|path| path.file_stem()?.to_str());
        let write = || {
            let directory = TemporaryPath::create_directory()?;
            let path = directory.write_file(name.unwrap_or("program"), &bytes)?;
            set_executable(&File::open(&path)?)?;
            io::Result::Ok(Executable { path, _directory: directory })
        };
        write().map_err(|error| Error::usage(format!("cannot write a temporary file: {error}")))
    }
}

/// Whether `path` names a source that `exec` builds.
pub fn is_program_source(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    extension == "hip" || extension == "cu"
}

/// Lets everyone who may read `file` execute it.
pub fn set_executable(file: &File) -> io::Result<()> {
    #[cfg(unix)]
    if let metadata = file.metadata()?
        && metadata.is_file()
    {
        use std::os::unix::fs::PermissionsExt;
        let mode = metadata.permissions().mode();
        file.set_permissions(PermissionsExt::from_mode(mode | (mode & 0o444) >> 2))?;
    }
    Ok(())
}
