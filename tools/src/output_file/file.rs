//! An output file, which is validated before the work and replaced atomically after it.

use std::{
    fs::{self, File},
    io::{self, Seek},
    path::{Path, PathBuf},
};

use wavetank_toolchain::{get_parent_directory, temporary::TemporaryPath};

use super::{pipe::ignore_broken_pipe, sink::Sink};
use crate::{Error, Result};

pub struct OutputFile {
    /// As the user gave it.
    name: PathBuf,
    pub(super) sink: Sink,
}

/// Contents that are written, but not yet renamed to their path.
pub struct StagedFile<'a> {
    name: &'a Path,
    /// The temporary file, and the path to rename it to.
    rename: Option<(TemporaryPath, &'a Path)>,
}

impl OutputFile {
    /// Checks that `path` is writable, without creating it.
    pub fn new(path: &Path) -> Result<Self> {
        let sink = Sink::resolve(path).map_err(|cause| make_write_error(path, cause))?;
        if let Sink::File(file) = &sink {
            check_replaceable(file).map_err(|cause| make_write_error(path, cause))?;
        }
        Ok(Self { name: path.into(), sink })
    }

    pub fn write(&self, write_contents: impl FnOnce(&mut File) -> io::Result<()>) -> Result {
        self.stage(write_contents)?.commit()
    }

    pub fn stage(
        &self,
        write_contents: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> Result<StagedFile<'_>> {
        let write = || match &self.sink {
            Sink::File(file) => {
                let (mut out, temporary) = create_replacement(file)?;
                write_contents(&mut out).map(|()| Some((temporary, file.as_path())))
            }
            Sink::Descriptor(file) => {
                write_contents(&mut file.try_clone()?).or_else(ignore_broken_pipe).map(|()| None)
            }
            Sink::Special => write_contents(&mut File::create(&self.name)?).map(|()| None),
        };
        let rename = write().map_err(|cause| make_write_error(&self.name, cause))?;
        Ok(StagedFile { name: &self.name, rename })
    }

    /// [`Self::stage`] for contents that take a whole run to write. They go to an unlinked file
    /// first, so even SIGKILL leaves no partial file.
    pub fn stage_streamed(
        &self,
        write_contents: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> Result<StagedFile<'_>> {
        let Sink::File(file) = &self.sink else { return self.stage(write_contents) };
        let written = tempfile::tempfile_in(get_parent_directory(file)).and_then(|mut unlinked| {
            write_contents(&mut unlinked)?;
            unlinked.rewind().map(|()| unlinked)
        });
        let mut unlinked = written.map_err(|cause| make_write_error(&self.name, cause))?;
        self.stage(|out| io::copy(&mut unlinked, out).map(drop))
    }
}

impl StagedFile<'_> {
    pub fn commit(self) -> Result {
        let Some((temporary, file)) = self.rename else { return Ok(()) };
        fs::rename(temporary.path(), file).map_err(|cause| make_write_error(self.name, cause))
    }
}

fn check_replaceable(file: &Path) -> io::Result<()> {
    // A rename would replace even a file that may not be written.
    match File::options().write(true).open(file) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
        _ => create_replacement(file).map(drop),
    }
}

/// A temporary file in the directory of `file`, with its permissions.
fn create_replacement(file: &Path) -> io::Result<(File, TemporaryPath)> {
    let (replacement, path) = TemporaryPath::create_file_in(get_parent_directory(file))?;
    if let Ok(existing) = fs::metadata(file) {
        replacement.set_permissions(existing.permissions())?;
    }
    Ok((replacement, path))
}

fn make_write_error(path: &Path, cause: io::Error) -> Error {
    Error::usage(format!("cannot write {}: {cause}", path.display()))
}
