//! Builds Triton's `.llir` with Triton's own LLVM, whose register allocation is the one that the
//! user's kernel gets.

use std::{
    env,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use super::TritonMetadata;
use crate::{Error, Result};

/// The script's exit code if the Triton that wrote the IR is not installed.
const UNAVAILABLE_EXIT_CODE: i32 = 3;

/// Returns the code object, or `None` unless `python` has the version of Triton in `metadata`.
pub(super) fn build_code_object(
    ir: &str,
    metadata: &TritonMetadata,
    python: Option<&Path>,
) -> Result<Option<Vec<u8>>> {
    let mut command = Command::new(python.map_or_else(find_python, Into::into));
    // Without the variable, Python would import modules from the working directory.
    command.args(["-c", include_str!("triton_backend.py")]).env("PYTHONSAFEPATH", "1");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let Ok(mut child) = command.spawn() else { return Ok(None) };
    let options = serde_json::json!({
        "triton_version": metadata.triton_version,
        "arch": metadata.arch,
        "enable_fp_fusion": metadata.enable_fp_fusion,
    });
    // The script reads all of its input first. If it ends early, its status says why.
    _ = child.stdin.take().map(|mut stdin| stdin.write_all(format!("{options}\0{ir}").as_bytes()));
    let output = child.wait_with_output().map_err(Error::usage)?;
    match output.status.code() {
        Some(0) => Ok(Some(output.stdout)),
        Some(UNAVAILABLE_EXIT_CODE) => Ok(None),
        _ => Err(Error::usage(format!(
            "Triton could not build {} ({}); to build it with clang, name one with --clang\n{}",
            metadata.code_path.display(),
            output.status,
            String::from_utf8_lossy(&output.stderr).trim_end()
        ))),
    }
}

/// The wheel installs the command beside its virtual environment's interpreter.
fn find_python() -> PathBuf {
    let sibling = env::current_exe().map(|executable| executable.with_file_name("python3"));
    sibling.ok().filter(|path| path.exists()).unwrap_or_else(|| "python3".into())
}
