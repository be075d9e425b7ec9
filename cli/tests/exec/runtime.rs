//! The HIP runtime's behaviour, as programs see it. The tests of `runtime/main.hip` check their own
//! results.

use std::{
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use serde_json::Value;

fn make_command() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_wavetank"));
    command.current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests"));
    command
}

fn build_program(name: &str, source: &str) -> PathBuf {
    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    let output = make_command().args(["build", source, "-o"]).arg(&program).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    program
}

struct Run {
    stdout: String,
    stderr: String,
    report: Value,
}

#[track_caller]
fn run_program(program: &Path, argument: &str, options: &str, exit_code: i32) -> Run {
    let directory = tempfile::tempdir().unwrap();
    let report_path = directory.path().join("report.json");
    let mut command = make_command();
    command.arg("exec").args(options.split_whitespace()).arg("--report").arg(&report_path);
    let output = command.arg("--").arg(program).arg(argument).output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(exit_code), "{argument}: {stderr}");
    assert!(stdout.contains("passed\n"), "{argument}: {stderr}");
    Run {
        stdout,
        stderr,
        report: serde_json::from_slice(&std::fs::read(report_path).unwrap()).unwrap(),
    }
}

#[track_caller]
fn run_test(name: &str, options: &str, exit_code: i32) -> Run {
    static PROGRAM: LazyLock<PathBuf> =
        LazyLock::new(|| build_program("runtime", "exec/runtime/main.hip"));
    run_program(&PROGRAM, name, options, exit_code)
}

macro_rules! self_checking_tests {
    ($($name:ident)*) => {$(
        #[test]
        #[ignore = "needs LLVM 22"]
        fn $name() {
            run_test(stringify!($name), "--mode fast", 0);
        }
    )*};
}

self_checking_tests! {
    properties occupancy memory_kinds copies_and_fills variables invalid_memory_calls
    launch_variants modules stream_order host_threads capture explicit_graph fork
    per_thread_null_stream runtime_compilation
}

#[test]
#[ignore = "needs LLVM 22"]
fn host_can_signal_a_running_kernel_in_each_mode() {
    for options in ["--mode fast", "--mode timed", "--check"] {
        run_test("waiting_for_the_host", options, 0);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn events_measure_the_modelled_cycles() {
    let run = run_test("event_times", "", 0);
    let nanoseconds: f64 = run.stdout.lines().next().unwrap().parse().unwrap();
    let cycles = run.report["kernels"][0]["cycles"].as_f64().unwrap();
    assert!((nanoseconds - cycles / 1.7).abs() <= 1.0, "{nanoseconds} ns for {cycles} cycles");
    run_test("event_times", "--mode fast", 0);
}

#[test]
#[ignore = "needs LLVM 22"]
fn fault_is_a_finding_and_an_error_of_the_next_synchronization() {
    let findings = &run_test("fault", "", 1).report["findings"];
    assert_eq!(findings.as_array().unwrap().len(), 1);
    assert_eq!(findings[0]["kind"], "out-of-bounds");
}

#[test]
#[ignore = "needs LLVM 22"]
fn summary_names_the_cause_of_an_error() {
    for (name, options, exit_code, phrase) in [
        ("unsupported_function", "", 3, "hipIpcCloseMemHandle"),
        (
            "no_code_for_device",
            "--device mi300x",
            0,
            "no code for mi300x (gfx942), only for gfx90a",
        ),
        ("invalid_memory_calls", "", 0, "5 bytes at offset 0 overruns an allocation of 4 bytes"),
        ("exit_with_polling_kernel", "--mode fast", 0, "unfinished stream work was cancelled"),
    ] {
        let stderr = run_test(name, options, exit_code).stderr;
        assert!(stderr.contains(phrase), "no {phrase:?} in:\n{stderr}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn exit_handlers_and_static_destructors_can_launch_kernels() {
    let run = run_test("calls_at_exit", "", 0);
    assert_eq!(run.stdout, "passed\n12\n");
    assert_eq!(run.report["kernels"][0]["launch_count"], 2);
}

#[test]
#[ignore = "needs LLVM 22"]
fn library_name_selects_the_abi() {
    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join("versions");
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/exec/runtime/versions.c");
    assert!(
        Command::new("clang-22").arg(source).arg("-o").arg(&program).status().unwrap().success()
    );
    for (library, expected) in [
        ("libamdhip64.so.5", "major=5 device_type=1 host_query=1 last_error=0"),
        ("libamdhip64.so.6", "major=6 device_type=2 host_query=0 last_error=0"),
        ("/opt/rocm/lib/libamdhip64.so", "major=7 device_type=2 host_query=0 last_error=101"),
    ] {
        assert_eq!(run_program(&program, library, "", 0).stdout, format!("{expected}\npassed\n"));
    }
}
