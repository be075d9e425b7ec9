//! The error type of this crate.

use std::{io, path::PathBuf};

use wavetank_isa::target::TargetId;

pub(crate) type Result<T = ()> = std::result::Result<T, Error>;

pub(crate) const INSTALL_HINT: &str =
    "on Debian or Ubuntu, `apt install clang-22 lld-22 libclc-22`";

/// Why a source was not built. `path` is the source's, and `clang` is the program's.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("{path} has no code for {requested}; it is written for {declared}")]
    TargetMismatch { path: PathBuf, requested: TargetId, declared: TargetId },
    #[error("{path} is a source, so name the chip to build it for, as in --target gfx942")]
    MissingTarget { path: PathBuf },
    #[error(
        "building a source needs clang, and there is none on PATH or in ROCm.\n\
         Install LLVM ({INSTALL_HINT}) or ROCm, or name a clang with --clang"
    )]
    ClangNotFound,
    #[error("cannot run {clang}: {source}. To install clang: {INSTALL_HINT}")]
    Spawn { clang: PathBuf, source: io::Error },
    #[error(
        "{clang} could not build {path} for {target}:\n{diagnostics}{}",
        format_hint(diagnostics)
    )]
    BuildFailed { clang: PathBuf, path: PathBuf, target: TargetId, diagnostics: String },
    #[error("{clang} could not compile {path}:\n{diagnostics}{}", format_hint(diagnostics))]
    CompileFailed { clang: PathBuf, path: PathBuf, diagnostics: String },
    #[error("{clang} could not link the program:\n{diagnostics}{}", format_hint(diagnostics))]
    LinkFailed { clang: PathBuf, diagnostics: String },
    #[error(
        "{clang} could not build the built-in device library:\n{diagnostics}\
         For a newer clang: {INSTALL_HINT}."
    )]
    LibraryFailed { clang: PathBuf, diagnostics: String },
    #[error(
        "WAVETANK_HEADERS is {prefix}, which has no include/hip/hip_runtime.h and hip_version.h; \
         expected the prefix of AMD's headers, or built-in"
    )]
    HeadersNotFound { prefix: PathBuf },
    #[error("{0}")]
    InvalidArgument(String),
    #[error("cannot read {path}: {source}")]
    Read { path: PathBuf, source: io::Error },
    #[error("{clang} wrote no output: {source}")]
    MissingOutput { clang: PathBuf, source: io::Error },
    #[error("cannot write to the temporary directory {}: {_0}", std::env::temp_dir().display())]
    TemporaryDirectory(#[source] io::Error),
}

impl Error {
    /// Clang's errors, if it rejected the user's code.
    pub(crate) fn get_diagnostics(&self) -> Option<&str> {
        match self {
            Self::BuildFailed { diagnostics, .. }
            | Self::CompileFailed { diagnostics, .. }
            | Self::LinkFailed { diagnostics, .. } => Some(diagnostics),
            _ => None,
        }
    }
}

/// Advice for the `errors` that a missing or outdated package, or a missing flag, causes.
fn format_hint(errors: &str) -> String {
    let contains_any = |phrases: &[&str]| phrases.iter().any(|phrase| errors.contains(phrase));
    if contains_any(&["undefined hidden symbol", "undefined protected symbol"]) {
        "A program that defines a device function or variable in another source needs -fgpu-rdc. \
         Without ROCm, library functions come from libclc, which must be installed and lacks some of ROCm's.".into()
    } else if contains_any(&["undefined symbol: __hip_fatbin", "undefined symbol: __hip_gpubin"]) {
        "An object was compiled with -fgpu-rdc, so the link needs that flag too.".into()
    } else if contains_any(&["'omp.h' file not found", "unable to find library -lomp"]) {
        "OpenMP needs its runtime: on Debian or Ubuntu, `apt install libomp-22-dev`.".into()
    } else if errors.contains("ld.lld") && errors.contains("execute")
        || errors.contains("invalid linker name")
    {
        format!("Linking needs lld: {INSTALL_HINT}.")
    } else if errors.contains("Producer: 'LLVM") {
        format!("This clang is too old for the device libraries. For a newer one: {INSTALL_HINT}.")
    } else if errors.contains("fatal error: 'hip/") {
        "The built-in HIP headers do not include this one. Install AMD's, or name their prefix in WAVETANK_HEADERS.".into()
    } else if contains_any(&[
        "'hipTexture",
        "'hipSurface",
        "'hipChannelFormat",
        "'hipMallocArray",
        "'texture'",
    ]) {
        "wavetank has no textures, surfaces or arrays, and its built-in headers do not declare them.".into()
    } else if contains_any(&["fatal error: 'cu", "fatal error: 'thrust/", "fatal error: 'mma.h"]) {
        "CUDA's runtime API is available to .cu files, but its libraries are not. Port such code with hipify.".into()
    } else {
        String::new()
    }
}
