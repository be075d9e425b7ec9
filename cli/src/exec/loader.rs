//! Makes a program and its children load this executable in place of `libamdhip64`.

use std::{env, ffi::OsString, io, os::unix::fs::symlink, path::Path, process::Command};

use wavetank_hip::audit::LIBRARY_NAMES;

/// With an audit library, glibc sizes static thread-local storage before it loads the program's
/// libraries. Its default reserve is too small for some of them, such as jemalloc.
const STATIC_TLS_TUNABLE: &str = "glibc.rtld.optional_static_tls=16384";

/// Creates links in `directory`, which must exist until the program ends.
pub fn configure_command(command: &mut Command, directory: &Path) -> io::Result<()> {
    let root = std::path::absolute(directory)?;
    let library_directory = root.join("lib");
    if library_directory.to_string_lossy().contains([':', ';', '$']) {
        return Err(io::Error::other(format!(
            "the dynamic linker cannot search {}, because it contains ':', ';' or '$'; set TMPDIR to another directory",
            library_directory.display()
        )));
    }
    std::fs::create_dir(&library_directory)?;
    let executable = env::current_exe()?;
    for name in LIBRARY_NAMES {
        symlink(&executable, library_directory.join(name))?;
    }
    prepend_to_variable(command, "LD_AUDIT", library_directory.join(LIBRARY_NAMES[0]).into());
    // For programs that search for the file before they load it, such as Triton.
    prepend_to_variable(command, "LD_LIBRARY_PATH", library_directory.into());
    prepend_to_variable(command, "GLIBC_TUNABLES", STATIC_TLS_TUNABLE.into());
    // tinygrad looks for the file under ROCm's root only.
    if env::var_os("ROCM_PATH").is_none() && !Path::new("/opt/rocm").exists() {
        command.env("ROCM_PATH", root);
    }
    Ok(())
}

fn prepend_to_variable(command: &mut Command, name: &str, mut list: OsString) {
    if let Some(inherited) = env::var_os(name).filter(|value| !value.is_empty()) {
        list.extend([":".into(), inherited]);
    }
    command.env(name, list);
}
