//! Temporary files and child processes, which are cleaned up even when a signal ends the process.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
    sync::{Mutex, MutexGuard, PoisonError},
};

/// The resources that a signal handler must release.
struct Registry {
    paths: Vec<PathBuf>,
    children: Vec<Child>,
}

/// The cleanup never releases this lock, so nothing is created after it.
fn lock_registry() -> MutexGuard<'static, Registry> {
    static REGISTRY: Mutex<Registry> =
        Mutex::new(Registry { paths: Vec::new(), children: Vec::new() });
    REGISTRY.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Kills the child processes and removes the temporary paths, and then calls `exit`.
pub fn clean_up_and_exit(exit: impl FnOnce() -> !) -> ! {
    let mut registry = lock_registry();
    for child in &mut registry.children {
        _ = child.kill().and_then(|()| child.wait());
    }
    registry.paths.iter().for_each(|path| remove_path(path));
    exit()
}

/// Whether `path` is a [`TemporaryPath`] or is inside one.
pub(crate) fn is_temporary(path: &Path) -> bool {
    lock_registry().paths.iter().any(|temporary| path.starts_with(temporary))
}

fn remove_path(path: &Path) {
    // A subprocess of a killed child can add a file while the directory is being emptied.
    const MAX_ATTEMPT_COUNT: usize = 8;
    if path.is_dir() {
        _ = (0..MAX_ATTEMPT_COUNT).any(|_| fs::remove_dir_all(path).is_ok());
    } else {
        _ = fs::remove_file(path);
    }
}

/// A file or directory that is removed on drop.
pub struct TemporaryPath(PathBuf);

impl TemporaryPath {
    /// A directory in the system's temporary directory.
    pub fn create_directory() -> io::Result<Self> {
        let mut registry = lock_registry();
        let path = tempfile::Builder::new().prefix("wavetank-").tempdir()?.keep();
        registry.paths.push(path.clone());
        Ok(Self(path))
    }

    /// A hidden file in `directory`, with the permissions that the umask gives.
    pub fn create_file_in(directory: &Path) -> io::Result<(File, Self)> {
        let mut registry = lock_registry();
        let (file, path) = tempfile::Builder::new()
            .prefix(".wavetank-")
            .make_in(directory, |path| File::create_new(path))
            // Drops tempfile's message, which holds the random name.
            .map_err(|error| io::Error::from(error.kind()))?
            .keep()?;
        registry.paths.push(path.clone());
        Ok((file, Self(path)))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Writes the file at the relative path `name` in this directory, and returns its path.
    pub fn write_file(&self, name: &str, contents: &[u8]) -> io::Result<PathBuf> {
        let _registry = lock_registry();
        let path = self.0.join(name);
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(&path, contents).map(|()| path)
    }
}

impl Drop for TemporaryPath {
    fn drop(&mut self) {
        let mut registry = lock_registry();
        remove_path(&self.0);
        registry.paths.retain(|path| *path != self.0);
    }
}

/// Runs `command` to completion, and returns its status and standard error.
pub(crate) fn run_child(command: &mut Command) -> io::Result<(ExitStatus, Vec<u8>)> {
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
    let mut registry = lock_registry();
    let mut child = command.spawn()?;
    let (process_id, mut pipe) = (child.id(), child.stderr.take().expect("stderr is piped"));
    registry.children.push(child);
    drop(registry);

    let mut stderr = Vec::new();
    let result = pipe.read_to_end(&mut stderr);
    let child = lock_registry().children.extract_if(.., |child| child.id() == process_id).next();
    let status = child.expect("the child is registered").wait()?;
    result.map(|_| (status, stderr))
}
