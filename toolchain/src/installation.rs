//! Finds AMD's HIP headers and device libraries, without running any program.

use std::{
    env, fmt, fs,
    path::{Path, PathBuf},
};

/// Where the device libraries can be under a prefix. `*` matches the rest of a name.
const BITCODE_PATTERNS: [&str; 8] = [
    "",
    "amdgcn/bitcode",
    "lib/amdgcn/bitcode",
    "lib/llvm/amdgcn/bitcode",
    "lib/x86_64-linux-gnu/amdgcn/bitcode",
    "lib/clang/*/amdgcn/bitcode",
    "lib/llvm/lib/clang/*/lib/amdgcn/bitcode",
    "lib",
];

/// A prefix that has `include/hip/hip_runtime.h`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct InstalledHeaders {
    pub prefix: PathBuf,
    /// Major, minor and patch.
    pub version: [u32; 3],
}

impl InstalledHeaders {
    pub fn find(prefix: &Path) -> Option<Self> {
        let directory = prefix.join("include/hip");
        let text = fs::read_to_string(directory.join("hip_version.h")).ok()?;
        let read_macro = |name: &str| {
            let (_, rest) = text.split_once(&format!("#define HIP_VERSION_{name}"))?;
            rest.split_whitespace().next()?.parse().ok()
        };
        let version = [read_macro("MAJOR")?, read_macro("MINOR")?, read_macro("PATCH")?];
        let prefix = prefix.canonicalize().ok()?;
        directory.join("hip_runtime.h").is_file().then_some(Self { prefix, version })
    }

    pub fn format_version(&self) -> String {
        self.version.map(|part| part.to_string()).join(".")
    }
}

impl fmt::Display for InstalledHeaders {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "HIP {} in {}", self.format_version(), self.prefix.display())
    }
}

/// The directory under `prefix` that has `ocml.bc`, `ockl.bc` and all of `other_names`.
pub(crate) fn find_device_libraries(prefix: &Path, other_names: &[&str]) -> Option<PathBuf> {
    let names = || ["ocml.bc", "ockl.bc"].iter().chain(other_names);
    let mut directories = BITCODE_PATTERNS.iter().flat_map(|pattern| expand(prefix, pattern));
    directories.find(|path| names().all(|name| path.join(name).is_file()))?.canonicalize().ok()
}

/// The prefixes that can hold AMD's files, from the most to the least preferred.
pub(crate) fn list_prefixes(clang_prefix: Option<PathBuf>) -> Vec<PathBuf> {
    let mut prefixes: Vec<_> =
        ["HIP_DEVICE_LIB_PATH", "HIP_PATH", "ROCM_PATH"].into_iter().flat_map(get_paths).collect();
    // ROCm's clang is in `llvm` or `lib/llvm`.
    prefixes.extend(clang_prefix.iter().flat_map(|prefix| {
        let is_bundled = prefix.ends_with("llvm");
        prefix.ancestors().take(if is_bundled { 3 } else { 0 }).map(Path::to_owned)
    }));
    prefixes.push("/opt/rocm".into());
    prefixes.extend(get_paths("CONDA_PREFIX"));
    for directory in list_python_package_directories() {
        prefixes.extend(["_rocm_sdk_core", "triton/backends/amd"].map(|name| directory.join(name)));
    }
    prefixes.extend(clang_prefix);
    prefixes.extend(["/usr/local".into(), "/usr".into()]);
    prefixes
}

fn list_python_package_directories() -> Vec<PathBuf> {
    let python_directory = get_paths("PATH").into_iter().find(|path| path.join("python3").exists());
    let prefixes = (get_paths("VIRTUAL_ENV").into_iter().chain(get_paths("CONDA_PREFIX")))
        .chain(python_directory.and_then(|directory| Some(directory.parent()?.to_owned())))
        .chain(env::home_dir().map(|home| home.join(".local")))
        .chain(["/usr/local".into()]);
    let directories = prefixes.flat_map(|prefix| {
        ["site", "dist"].map(|kind| expand(&prefix, &format!("lib/python3*/{kind}-packages")))
    });
    get_paths("PYTHONPATH").into_iter().chain(directories.flatten()).collect()
}

fn get_paths(variable: &str) -> Vec<PathBuf> {
    let value = env::var_os(variable).unwrap_or_default();
    env::split_paths(&value).filter(|path| !path.as_os_str().is_empty()).collect()
}

/// The paths under `base` that match `pattern`, which has at most one `*`, at the end of a name.
fn expand(base: &Path, pattern: &str) -> Vec<PathBuf> {
    let Some((start, rest)) = pattern.split_once("*/") else { return vec![base.join(pattern)] };
    let (directory, name_prefix) = start.rsplit_once('/').unwrap_or(("", start));
    let entries = fs::read_dir(base.join(directory)).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries
        .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(name_prefix.as_bytes()))
        .map(|entry| entry.path().join(rest))
        .collect();
    paths.sort_by(|left, right| right.cmp(left));
    paths
}
