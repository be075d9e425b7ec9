//! Exit codes, signals and child processes. To need no compiler, the program is the test itself,
//! run again in a process where it launches kernels through a recorder.

use std::{
    env, fs,
    io::{BufRead, BufReader, Write},
    path::Path,
    process::{Child, Command, Output, Stdio},
    sync::Once,
    thread,
};

use rustix::process::{Pid, Signal, getpid, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;
use wavetank_emu::{Context, KernelArguments, LaunchConfig, LaunchOptions, Timeline};
use wavetank_tools::{program::Recorder, schema::generate_report_schema};

/// Holds the steps of the program, separated by commas.
const SCRIPT_VARIABLE: &str = "WAVETANK_TEST_SCRIPT";
const READY_LINE: &str = "the kernel is running";

/// Runs the script and exits, if this process is the program.
fn run_script_if_requested() {
    let Ok(script) = env::var(SCRIPT_VARIABLE) else { return };
    let recorder = Recorder::from_environment().unwrap();
    let device = recorder.select_device(&["gfx90a".parse().unwrap()]).unwrap();
    let mut context = Context::new(device, recorder.get_context_options());
    let code = fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/sum.hsaco"));
    let sum = context.load_module(code.unwrap()).unwrap().get_function("sum").unwrap();
    let buffers = [256, 4].map(|size_bytes| context.allocate_memory(size_bytes).unwrap().into());
    let mut launch_sum = |workgroup_count, timeline: Option<Timeline>| {
        let config = LaunchConfig::new([workgroup_count, 1, 1], [64, 1, 1]);
        let options = LaunchOptions { timeline, ..LaunchOptions::default() };
        let arguments = KernelArguments::Values(&buffers);
        recorder.launch_kernel(&mut context, &sum, &config, arguments, options).unwrap();
    };
    let block_forever = |_| {
        static PRINTED: Once = Once::new();
        PRINTED.call_once(|| println!("\n{READY_LINE}"));
        loop {
            thread::park();
        }
    };
    for step in script.split(',') {
        match step {
            "launch" => launch_sum(1, None),
            "overrun" => launch_sum(2, None),
            "hang" => launch_sum(1, Some(Timeline(&block_forever))),
            "unsupported" => recorder.record_unsupported("hipBindTexture"),
            "kill" => kill_process(getpid(), Signal::KILL).unwrap(),
            "fork" => fork_and_wait(),
            exit_code => std::process::exit(exit_code.parse().unwrap()),
        }
    }
    std::process::exit(0)
}

/// Returns in the child, and then in the parent when the child has ended.
#[allow(unsafe_code)]
fn fork_and_wait() {
    // SAFETY: the only other thread is the harness's, which waits for this one and holds no lock.
    if unsafe { libc::fork() } != 0 {
        rustix::process::wait(rustix::process::WaitOptions::empty()).unwrap();
    }
}

struct Fixture(TempDir);

impl Fixture {
    fn new() -> Self {
        run_script_if_requested();
        let fixture = Self(tempfile::tempdir().unwrap());
        fs::create_dir(fixture.0.path().join("tmp")).unwrap();
        fixture
    }

    /// Runs `shell_command`, in which `"$@"` is a program that runs `script`.
    fn make_command(&self, options: &str, shell_command: &str, script: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_wavetank"));
        command.current_dir(self.0.path()).env(SCRIPT_VARIABLE, script).env("TMPDIR", "tmp");
        command.args(["exec", "--threads", "1"]).args(options.split_whitespace());
        command.args(["--", "sh", "-c", shell_command, "sh"]).arg(env::current_exe().unwrap());
        command.args(["--exact", "--nocapture", thread::current().name().unwrap()]);
        command
    }

    /// Also checks that the recording's directory is gone.
    fn read_report(&self) -> Value {
        assert_eq!(fs::read_dir(self.0.path().join("tmp")).unwrap().count(), 0);
        serde_json::from_slice(&fs::read(self.0.path().join("r.json")).unwrap()).unwrap()
    }
}

#[track_caller]
fn assert_exit(output: &Output, exit_code: i32, phrase: &str) {
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(exit_code), "{stderr}");
    assert!(stderr.contains(phrase), "no {phrase:?} in:\n{stderr}");
}

fn spawn_with_pipes(mut command: Command) -> Child {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

#[test]
fn report_is_complete_after_every_kind_of_exit() {
    let fixture = Fixture::new();
    let validator = jsonschema::validator_for(&generate_report_schema()).unwrap();
    for (options, script, exit_code, launch_count, phrase) in [
        ("--html r.html", "launch,launch", 0, 2, "2 launches of 1 kernel"),
        ("", "launch,42", 42, 1, "exited with code 42"),
        ("", "launch,launch,kill", 137, 2, "ended by signal 9"),
        ("", "launch,fork,launch,launch", 0, 5, "5 launches"),
        ("", "launch,overrun,42", 1, 2, "in launch 2 of sum"),
        ("", "overrun,unsupported", 3, 1, "does not implement hipBindTexture"),
        ("--budget sum:max_cycles=1", "launch", 1, 1, "sum on gfx90a: max_cycles"),
        ("--budget gemm:max_cycles=1", "launch", 2, 1, "no kernel matches the budget"),
    ] {
        let options = format!("--report r.json {options}");
        let output = fixture.make_command(&options, r#"exec "$@""#, script).output().unwrap();
        assert_exit(&output, exit_code, phrase);
        let report = fixture.read_report();
        assert_eq!(report["kernels"][0]["launch_count"], launch_count, "{script}");
        validator.validate(&report).unwrap();
    }
    assert!(fs::read_to_string(fixture.0.path().join("r.html")).unwrap().contains(">sum</td>"));
}

#[test]
fn parallel_children_are_merged_and_the_streams_are_untouched() {
    let fixture = Fixture::new();
    let shell_command = r#"cd /; for i in 1 2 3; do "$@" >/dev/null & done; wait; cat"#;
    let mut child =
        spawn_with_pipes(fixture.make_command("--report r.json", shell_command, "launch,launch"));
    child.stdin.take().unwrap().write_all(b"input\0\xff").unwrap();
    let output = child.wait_with_output().unwrap();
    assert_exit(&output, 0, "6 launches of 1 kernel on mi210");
    assert_eq!(output.stdout, b"input\0\xff");
    assert_eq!(fixture.read_report()["kernels"][0]["launch"]["waves"], 6);
}

#[test]
fn signal_ends_an_endless_kernel_and_keeps_the_report() {
    let fixture = Fixture::new();
    // The kernel's process dies of the signal, ignores it, or does not receive it.
    for shell_command in [r#"exec "$@""#, r#"trap '' TERM; exec "$@""#, r#""$@"; true"#] {
        let mut child =
            spawn_with_pipes(fixture.make_command("--report r.json", shell_command, "launch,hang"));
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap() == READY_LINE));
        kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
        // This also waits for every process that has inherited standard error.
        assert_exit(&child.wait_with_output().unwrap(), 143, "launch 2 of sum");
        let report = fixture.read_report();
        assert_eq!(report["kernels"][0]["launch_count"], 1);
        assert_eq!(report["unfinished_launches"], json!([{ "kernel": "sum", "launch": 2 }]));
    }
}

#[test]
fn invalid_options_fail_before_the_program_starts() {
    let fixture = Fixture::new();
    for (options, phrase) in [
        ("--report missing/r.json", "cannot write missing/r.json"),
        ("--report r --html ./r", "name the same file"),
        ("--device mi210 --target gfx942", "--target is gfx942"),
        ("--budgets missing.toml", "cannot read missing.toml"),
        ("--mode fast --budget max_retries=0", "needs --mode timed"),
    ] {
        let output = fixture.make_command(options, "echo started", "").output().unwrap();
        assert_exit(&output, 2, phrase);
        assert_eq!(output.stdout, b"");
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_wavetank"));
    command.current_dir(fixture.0.path()).args(["exec", "--report", "r.json", "./missing"]);
    assert_exit(&command.output().unwrap(), 2, "cannot run ./missing");
    assert!(!fixture.0.path().join("r.json").exists());
}

#[test]
#[ignore = "needs LLVM 22"]
fn source_is_built_and_kernels_are_selected_by_demangled_name() {
    const SOURCE: &str = "#include <hip/hip_runtime.h>
        namespace demo { template <int N> __global__ void fill(int *x) { x[threadIdx.x] = N; } }
        int main(int count, char **) {
          int *x;
          (void)hipMalloc(&x, 256);
          demo::fill<1><<<1, 64>>>(x);
          demo::fill<2><<<1, 64>>>(x);
          return hipDeviceSynchronize() == hipSuccess ? count - 3 : 100;
        }";
    let fixture = Fixture::new();
    fs::write(fixture.0.path().join("fill.hip"), SOURCE).unwrap();
    let run_command = |arguments: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_wavetank"));
        command.current_dir(fixture.0.path()).args(arguments.split(' ')).output().unwrap()
    };
    let output = run_command("exec --device rx7900xtx --report all.json fill.hip --a b");
    assert_exit(&output, 0, "2 launches of 2 kernels on rx7900xtx (gfx1100)");
    let output = run_command("exec --target gfx1100 --kernel fill<1> --report r.json fill.hip a b");
    assert_exit(&output, 0, "clang version 22");
    let report = fixture.read_report();
    let kernels = report["kernels"].as_array().unwrap().iter();
    let modes: Vec<_> =
        kernels.map(|kernel| json!([kernel["demangled"], kernel["mode"]])).collect();
    let expected =
        json!([["void demo::fill<1>(int*)", "timed"], ["void demo::fill<2>(int*)", "fast"]]);
    assert_eq!(json!(modes), expected);

    let output = run_command("compare all.json r.json --json");
    let comparison: Value = serde_json::from_slice(&output.stdout).unwrap();
    jsonschema::validate(&generate_report_schema(), &comparison).unwrap();
    // Both sums cover only the first launch, which finds the caches cold.
    assert_eq!(comparison["time_us"]["a"], report["time_us"]);
    assert_eq!(comparison["time_us"]["b"], report["time_us"]);
    assert_exit(
        &run_command("exec --target gfx1100 --report fill.hip fill.hip"),
        2,
        "would overwrite the input",
    );
}
