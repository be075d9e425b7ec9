//! Utilities that the benchmarks share.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

/// Builds the release `wavetank` binary in the benchmark's directory, and returns its path.
pub fn build_wavetank() -> PathBuf {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let status = Command::new(env!("CARGO"))
        .args(["build", "--quiet", "--release"])
        .current_dir(workspace)
        .status();
    assert!(status.expect("cargo runs").success(), "wavetank does not build");
    std::env::current_exe().expect("the benchmark's path").with_file_name("wavetank")
}

/// Runs `command`, asserts that it succeeds, and returns its standard output.
pub fn capture_stdout(command: &mut Command) -> String {
    let output = command
        .stderr(Stdio::inherit())
        .output()
        .unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let text = String::from_utf8_lossy(&output.stdout).into_owned();
    assert!(output.status.success(), "{command:?} failed:\n{text}");
    text
}

/// Returns the minimum wall time of `run_count` runs of `command`.
pub fn measure_min_seconds(command: &mut Command, run_count: usize) -> f64 {
    let measure_run = |_| {
        let start = Instant::now();
        let status = command.stdout(Stdio::null()).status().expect("the command starts");
        assert!(status.success(), "{command:?} failed");
        start.elapsed().as_secs_f64()
    };
    (0..run_count).map(measure_run).fold(f64::INFINITY, f64::min)
}

pub fn compute_geometric_mean(values: impl Iterator<Item = f64>) -> f64 {
    let logs: Vec<_> = values.map(f64::ln).collect();
    (logs.iter().sum::<f64>() / logs.len() as f64).exp()
}
