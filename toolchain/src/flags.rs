//! Reads the user's flags for clang.

use std::{
    ffi::{OsStr, OsString},
    path::{Component, Path, PathBuf},
};

/// The file or directory that `flag` may name.
pub(crate) fn find_path(flag: &OsStr) -> Option<PathBuf> {
    const PATH_OPTIONS: [&str; 7] =
        ["-I", "-L", "-isystem", "-iquote", "-idirafter", "-include", "@"];
    let Some(flag) = flag.to_str() else { return Some(flag.into()) };
    let path = match PATH_OPTIONS.iter().find_map(|option| flag.strip_prefix(option)) {
        Some(path) => path,
        None if flag.starts_with("-D") => return None,
        None if flag.starts_with('-') => flag.split_once('=')?.1,
        None => flag,
    };
    (!path.is_empty()).then(|| path.into())
}

/// Whether `flag` makes clang write a file besides its output, or read one that nothing names.
pub(crate) fn has_unlisted_files(flag: &OsStr) -> bool {
    const PREFIXES: [&str; 15] = [
        "@",
        "-M",
        "-Wp,",
        "-Wl,-Map",
        "-Wl,--Map",
        "--config",
        "--coverage",
        "--save-temps",
        "-save-temps",
        "-fmodules",
        "-foptimization-record",
        "-fsave-optimization-record",
        "-fstack-usage",
        "-ftime-trace",
        "-gsplit-dwarf",
    ];
    PREFIXES.iter().any(|prefix| flag.as_encoded_bytes().starts_with(prefix.as_bytes()))
}

pub(crate) fn contains(flags: &[OsString], expected: &str) -> bool {
    flags.iter().any(|flag| flag == expected)
}

/// The rest of the last flag that starts with `prefix`.
pub(crate) fn find_value<'a>(flags: &'a [OsString], prefix: &str) -> Option<&'a str> {
    flags.iter().rev().find_map(|flag| flag.to_str()?.strip_prefix(prefix))
}

/// Whether `enabling` occurs, and `disabling` does not occur after it.
pub(crate) fn is_enabled(flags: &[OsString], enabling: &str, disabling: &str) -> bool {
    flags.iter().rfind(|&flag| flag == enabling || flag == disabling).is_some_and(|f| f == enabling)
}

/// `option` directly followed by `value`, as in `--hip-path=/opt/rocm`.
pub(crate) fn join_option(option: &str, value: impl AsRef<OsStr>) -> OsString {
    [option.as_ref(), value.as_ref()].into_iter().collect()
}

/// Drops `.` components, which would show in source locations, but keeps clang from taking the
/// path for a flag or a response file.
pub(crate) fn to_path_operand(path: &Path) -> PathBuf {
    let path: PathBuf = path.components().filter(|part| *part != Component::CurDir).collect();
    match path.as_os_str().as_encoded_bytes() {
        [] => ".".into(),
        [b'-' | b'@', ..] => Path::new(".").join(path),
        _ => path,
    }
}
