//! End-to-end tests of the `make_cli_command` commands and their input files.

mod argument_types;
mod built_sources;
mod captures;
mod check;
mod compare;
mod compatibility;
mod conformance;
mod contention;
mod disasm;
mod file_formats;
mod files;
mod findings;
mod guide;
mod hip_headers;
mod html;
mod inspect;
mod launch_files;
mod launches;
mod limits;
mod modified_inputs;
mod occupancy;
mod output_paths;
mod profile;
mod program_builds;
mod schema;
mod sources;
mod spills;
mod step;
mod sweep;
mod swizzle;
mod trace;
mod workloads;

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::Value;

const OBJECT: &str = "fixtures/gfx90a.hsaco";
const BUNDLE: &str = "fixtures/gfx90a-gfx1100.ccob";

fn get_tests_directory() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests")
}

fn read_test_file(path: &str) -> Vec<u8> {
    fs::read(get_tests_directory().join(path)).unwrap()
}

/// Creates a command that runs in the tests directory. `arguments` is split at whitespace.
fn make_tool_command(program: &str, arguments: &str) -> Command {
    let mut command = Command::new(program);
    command.current_dir(get_tests_directory()).args(arguments.split_whitespace());
    command
}

fn make_cli_command(arguments: &str) -> Command {
    make_tool_command(env!("CARGO_BIN_EXE_wavetank"), arguments)
}

trait CommandExt {
    /// Runs the command, asserts exit code 0 and returns stdout.
    fn expect_success(&mut self) -> String;
    /// Runs the command, asserts `exit_code` and returns stderr.
    fn expect_exit_code(&mut self, exit_code: i32) -> String;

    /// Runs the command, asserts exit code 1 (a check failed) and returns stdout.
    fn expect_check_failure(&mut self) -> String;

    fn expect_json(&mut self) -> Value {
        serde_json::from_str(&self.expect_success()).unwrap()
    }

    /// Returns the string `field` of each kernel in an `inspect --json` report.
    fn collect_kernel_field(&mut self, field: &str) -> Vec<String> {
        self.expect_json()["kernels"]
            .as_array()
            .unwrap()
            .iter()
            .map(|kernel| kernel[field].as_str().unwrap().to_owned())
            .collect()
    }
}

impl CommandExt for Command {
    fn expect_success(&mut self) -> String {
        let output = self.output().unwrap();
        assert!(output.status.success(), "{self:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    fn expect_check_failure(&mut self) -> String {
        let output = self.output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(1), "{self:?}: {message}");
        String::from_utf8(output.stdout).unwrap()
    }

    fn expect_exit_code(&mut self, exit_code: i32) -> String {
        let output = self.output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(exit_code), "{self:?}: {message}");
        message
    }
}

#[track_caller]
fn assert_contains_all(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "no {phrase:?} in:\n{text}");
    }
}

/// A temporary directory for the files of one test.
struct TestDirectory(tempfile::TempDir);

impl TestDirectory {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write_file(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        fs::write(self.path(name), contents).unwrap();
        self.path(name)
    }

    /// Runs clang with the output file `name`, and returns its path.
    fn run_clang(&self, name: &str, arguments: &str) -> PathBuf {
        make_tool_command("clang-22", arguments).arg("-o").arg(self.path(name)).expect_success();
        self.path(name)
    }
}

/// A code object in a temporary directory, which also receives the outputs of its commands.
struct BuiltKernel(tempfile::TempDir);

impl BuiltKernel {
    fn new(code: Vec<u8>) -> Self {
        let directory = tempfile::tempdir().unwrap();
        fs::write(directory.path().join("kernel.hsaco"), code).unwrap();
        Self(directory)
    }

    /// Loads the prebuilt code object of `source`.
    fn from_opencl(target: &str, source: &str) -> Self {
        Self::new(wavetank_oracle::prebuilt::load_opencl(target, source))
    }

    /// `arguments` is a subcommand and its options.
    fn make_command(&self, arguments: &str) -> Command {
        let mut command = make_cli_command(arguments);
        command.arg("kernel.hsaco").current_dir(self.0.path());
        command
    }

    /// Reads the output file `name` as dwords.
    fn read_dwords(&self, name: &str) -> Vec<u32> {
        let bytes = fs::read(self.0.path().join(name)).unwrap();
        bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
    }
}
