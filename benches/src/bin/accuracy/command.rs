//! Runs the `wavetank run` command lines that a row of measurements holds.

use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;

use serde_json::Value;
use wavetank_benches::{build_wavetank, capture_stdout};
use wavetank_emu::Device;

use crate::data::Row;

/// The `wavetank` executable. Unless it is set, it is built on first use.
pub static WAVETANK_PATH: OnceLock<PathBuf> = OnceLock::new();

/// One command line and its JSON report.
pub struct Run {
    words: Vec<String>,
    pub report: Value,
}

impl Run {
    pub fn get_microseconds(&self) -> f64 {
        self.get_number("/time_us")
    }

    /// `pointer` is a JSON pointer into the report.
    pub fn get_number(&self, pointer: &str) -> f64 {
        let number = self.report.pointer(pointer).and_then(Value::as_f64);
        number.unwrap_or_else(|| panic!("the report of {:?} has no {pointer}", self.words))
    }

    /// Returns the `i32` kernel arguments, in order.
    pub fn list_integer_arguments(&self) -> Vec<f64> {
        self.words.iter().filter_map(|word| word.strip_prefix("i32:")?.parse().ok()).collect()
    }
}

/// Runs each command of `row` in the directory of its file, on `device`.
pub fn run_commands(row: &Row, device: &Device) -> Vec<Run> {
    let device_argument = match device.path() {
        Some(path) => std::path::absolute(path).expect("the device file has been read"),
        None => device.name.clone().into(),
    };
    let run_command = |line: &str| {
        let mut words: Vec<_> = line.split_whitespace().map(String::from).collect();
        assert!(
            words.starts_with(&["wavetank", "run"].map(String::from)),
            "expected `wavetank run`: {line}"
        );
        if let Some(index) = words[..words.len() - 1].iter().position(|word| word == "--device") {
            words.drain(index..index + 2);
        }
        let mut command = Command::new(WAVETANK_PATH.get_or_init(build_wavetank));
        command.current_dir(&row.directory).args(["run", "--json", "--threads", "1", "--device"]);
        let text = capture_stdout(command.arg(&device_argument).args(&words[2..]));
        Run { words, report: serde_json::from_str(&text).expect("--json prints JSON") }
    };
    row.get_text("commands").split(" ; ").map(run_command).collect()
}
