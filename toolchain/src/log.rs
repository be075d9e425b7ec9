//! The warnings and inputs of a build.

use std::path::PathBuf;

/// What a build records, whether it succeeds or not.
#[derive(Debug, Default)]
pub struct BuildLog {
    /// The diagnostics of each clang invocation that succeeded and had any.
    pub warnings: Vec<String>,
    /// The paths that the build can read, other than the source and its headers.
    pub input_paths: Vec<PathBuf>,
}
