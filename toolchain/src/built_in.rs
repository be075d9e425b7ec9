//! The files of `device/`, which are part of the executable and are written out for each build.

use std::{collections::BTreeSet, path::PathBuf, sync::LazyLock};

use crate::{cache::Key, clang::Clang, error::Result};

/// The version of HIP whose interface the headers have.
pub(crate) const HIP_VERSION: &str = "7.1.0";
pub(crate) const HIP_MAJOR_VERSION: u32 = 7;

/// Each file's path under `device/`, and its text.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/device_files.rs"));

/// The files whose paths start with `prefix`.
pub(crate) fn list_files(prefix: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    FILES.iter().copied().filter(move |(name, _)| name.starts_with(prefix))
}

pub(crate) fn get_digest() -> &'static str {
    static DIGEST: LazyLock<String> = LazyLock::new(|| {
        FILES.iter().fold(Key::default(), |key, (name, text)| key.add(name).add(text)).to_hex()
    });
    &DIGEST
}

/// Returns the prefix that has `include/hip`.
pub(crate) fn write_hip_headers(clang: &Clang) -> Result<PathBuf> {
    for (name, text) in list_files("hip/") {
        clang.write_file(&format!("include/{name}"), text.as_bytes())?;
    }
    Ok(clang.directory.path().to_owned())
}

/// Returns the path of the header that adapts AMD's headers of HIP 5 and 6 to a current clang.
pub(crate) fn write_compatibility_header(clang: &Clang) -> Result<PathBuf> {
    let (name, text) = list_files("compatibility.h").next().expect("the file is built in");
    clang.write_file(name, text.as_bytes())
}

/// Returns the directory of the headers that give HIP's API the names of CUDA's.
pub(crate) fn write_cuda_headers(clang: &Clang) -> Result<PathBuf> {
    for (name, text) in list_files("cuda/") {
        clang.write_file(name, text.as_bytes())?;
    }
    let aliases: String = (list_api_names().into_iter())
        .map(|name| (name.replacen("hip", "cuda", 1), name))
        .map(|(alias, name)| format!("#ifndef {alias}\n#define {alias} {name}\n#endif\n"))
        .collect();
    clang.write_file("cuda/cuda_aliases.h", aliases.as_bytes())?;
    Ok(clang.directory.path().join("cuda"))
}

/// The functions, types and constants of the built-in host API.
pub(crate) fn list_api_names() -> BTreeSet<&'static str> {
    list_files("hip/").flat_map(|(_, text)| find_api_names(text)).collect()
}

/// The identifiers in `text` that have the form of `hipMalloc` or `hiprtcVersion`.
pub(crate) fn find_api_names(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_ascii_alphanumeric() && character != '_').filter(
        |word| {
            word.strip_prefix("hip")
                .is_some_and(|rest| rest.trim_start_matches("rtc").starts_with(char::is_uppercase))
        },
    )
}
