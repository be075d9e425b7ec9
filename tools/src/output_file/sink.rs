//! What an output path refers to.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf, is_separator},
};

/// Linux's limit on the symbolic links in one path.
const MAX_LINK_COUNT: usize = 40;

pub(super) enum Sink {
    /// The canonical path of a regular file, which need not exist. It is replaced by a rename.
    File(PathBuf),
    /// An open file descriptor, as in `/dev/stdout`. It is written at its offset, never truncated.
    Descriptor(File),
    /// A named pipe or a device, which is opened only to be written.
    Special,
}

impl Sink {
    /// Follows symbolic links one at a time, since the last may dangle or refer to a descriptor.
    pub fn resolve(path: &Path) -> io::Result<Self> {
        let mut current = std::path::absolute(path)?;
        for _ in 0..=MAX_LINK_COUNT {
            let has_directory_suffix = {
                let text = current.to_string_lossy();
                text.strip_suffix('.').unwrap_or(&text).ends_with(is_separator)
            };
            let (directory, name) = (current.parent().zip(current.file_name()))
                .filter(|_| !has_directory_suffix && !current.is_dir())
                .ok_or(io::ErrorKind::IsADirectory)?;
            let directory = fs::canonicalize(directory)?;
            #[cfg(unix)]
            if let Some(raw_descriptor) = parse_descriptor(&directory, name) {
                return duplicate_descriptor(raw_descriptor).map(Self::Descriptor);
            }
            let file = directory.join(name);
            match fs::read_link(&file) {
                // Another process's descriptor cannot be duplicated.
                Ok(_) if directory.starts_with("/proc") && directory.ends_with("fd") => {
                    return File::options().append(true).open(file).map(Self::Descriptor);
                }
                Ok(target) => current = directory.join(target),
                Err(_) if file.exists() && !file.is_file() => return Ok(Self::Special),
                Err(_) => return Ok(Self::File(file)),
            }
        }
        Err(io::Error::other("too many levels of symbolic links"))
    }
}

/// The descriptor of this process that `name` in the canonical `directory` refers to.
#[cfg(unix)]
fn parse_descriptor(directory: &Path, name: &std::ffi::OsStr) -> Option<std::os::fd::RawFd> {
    let is_directory = |path: &&str| fs::canonicalize(path).is_ok_and(|path| path == directory);
    let raw_descriptor = name.to_str()?.parse().ok()?;
    ["/dev/fd", "/proc/self/fd", "/proc/thread-self/fd"]
        .iter()
        .any(is_directory)
        .then_some(raw_descriptor)
}

/// A duplicate shares the offset and the append flag, which opening the path again would not.
#[cfg(unix)]
#[allow(unsafe_code)]
fn duplicate_descriptor(raw_descriptor: std::os::fd::RawFd) -> io::Result<File> {
    // SAFETY: these commands only query flags, and fail for a descriptor that is not open.
    let [descriptor_flags, status_flags] = [libc::F_GETFD, libc::F_GETFL]
        .map(|command| unsafe { libc::fcntl(raw_descriptor, command) });
    // Those that this process opened for itself are close-on-exec.
    let is_inherited = descriptor_flags != -1 && descriptor_flags & libc::FD_CLOEXEC == 0;
    if !is_inherited || status_flags & libc::O_ACCMODE == libc::O_RDONLY {
        return Err(io::Error::other(format!(
            "file descriptor {raw_descriptor} is not open for writing"
        )));
    }
    // SAFETY: the descriptor is open, and nothing in this process closes an inherited one.
    let descriptor = unsafe { std::os::fd::BorrowedFd::borrow_raw(raw_descriptor) };
    descriptor.try_clone_to_owned().map(File::from)
}
