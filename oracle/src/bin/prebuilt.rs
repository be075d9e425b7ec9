//! Maintains the archive of prebuilt test kernels.

use std::env;
use std::path::Path;
use std::process::{Command, ExitCode};

use wavetank_oracle::prebuilt::{
    BUILD_VARIABLE, LOG_VARIABLE, UPDATE_COMMAND, read_archive, read_log, rebuild_stale_kernels,
    write_archive,
};

const USAGE: &str = "usage: cargo run -p wavetank-oracle -- COMMAND

  update                  Run the integration tests, add missing kernels and remove unused ones
  update TEST_ARGUMENTS   Run `cargo test TEST_ARGUMENTS` and add missing kernels
  rebuild                 Build every archived kernel again and replace the stale ones
  check-unused DIRECTORY  Fail if a kernel is not in the WAVETANK_KERNEL_LOG of a full test run";

fn update_archive(test_arguments: &[&str]) -> Result<(), String> {
    let log_directory = tempfile::tempdir().expect("cannot create a temporary directory");
    let is_full_run = test_arguments.is_empty();
    let status = Command::new(env!("CARGO"))
        .args(["test", "--no-fail-fast"])
        .args(if is_full_run { &["--test", "*"] } else { test_arguments })
        .env(LOG_VARIABLE, log_directory.path())
        .env(BUILD_VARIABLE, "1")
        .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))
        .status()
        .expect("cannot run cargo");
    let mut archive = read_log(log_directory.path());
    // A test that fails or is filtered out does not load all of its kernels.
    if !(is_full_run && status.success()) {
        archive.append(&mut read_archive());
    }
    write_archive(&archive);
    println!("archived {} kernels", archive.len());
    status.success().ok_or("cargo test failed, so no kernel was removed".into())
}

fn rebuild_archive() -> Result<(), String> {
    let mut archive = read_archive();
    let mut rebuilt = rebuild_stale_kernels(&archive);
    println!("replaced {} of {} kernels", rebuilt.len(), archive.len());
    archive.append(&mut rebuilt);
    write_archive(&archive);
    Ok(())
}

fn check_unused_kernels(log_directory: &Path) -> Result<(), String> {
    let loaded = read_log(log_directory);
    match read_archive().keys().filter(|job| !loaded.contains_key(job)).count() {
        0 => Ok(()),
        unused_count => Err(format!("{unused_count} kernels are unused; run: {UPDATE_COMMAND}")),
    }
}

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let result = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["update", ref test_arguments @ ..] => update_archive(test_arguments),
        ["rebuild"] => rebuild_archive(),
        ["check-unused", log_directory] => check_unused_kernels(Path::new(log_directory)),
        _ => Err(USAGE.into()),
    };
    if let Err(message) = result {
        eprintln!("{message}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
