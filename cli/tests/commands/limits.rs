//! Input over a limit is rejected immediately, malformed input never panics, and no output is
//! partly written.

use std::io::sink;
use std::process::Command;

use clap::Parser;

use crate::{
    BuiltKernel, CommandExt, TestDirectory, assert_contains_all, make_cli_command,
    make_tool_command, read_test_file,
};

const SUM: &str = "../../examples/sum.hsaco";

/// Creates a command that runs wavetank under `ulimit` with `limit`.
fn make_limited_command(limit: &str, arguments: &str) -> Command {
    let mut shell = make_tool_command("sh", "-c");
    shell
        .arg(format!("trap '' XFSZ; ulimit {limit}; exec \"$0\" \"$@\""))
        .arg(env!("CARGO_BIN_EXE_wavetank"));
    shell.args(arguments.split_whitespace());
    shell
}

#[test]
#[cfg(target_os = "linux")]
fn limits_are_enforced_in_4_gib_of_address_space() {
    let run = |options: &str| {
        make_limited_command("-v 4194304", &format!("run {SUM} --block 64 --arg f32x128 {options}"))
    };
    run("--grid 2 --arg f32x1").expect_success();
    assert_contains_all(
        &run("--grid 2 --arg f32x2000000000").expect_exit_code(2),
        &["cannot make argument 1"],
    );
    assert_contains_all(
        &run("--grid 2 --arg f64x99999999999:iota").expect_exit_code(2),
        &["64 GiB"],
    );
    assert_contains_all(
        &run("--grid 65536,65536,2 --arg f32x1").expect_exit_code(2),
        &["grid is too large"],
    );
    let large_scratch =
        "check private-array --set length=1024 --device mi300x --grid 10000 --mode timed";
    assert_contains_all(
        &make_limited_command("-v 4194304", large_scratch).expect_exit_code(2),
        &["MiB of scratch"],
    );
}

#[test]
#[cfg(target_os = "linux")]
fn failed_write_preserves_the_old_output() {
    let directory = TestDirectory::new();
    let path = directory.write_file("out.npy", "old");
    let mut run = make_limited_command(
        "-f 8",
        &format!("run {SUM} --grid 1 --block 8 --arg f32x65536 --arg f32x1 --save"),
    );
    assert_contains_all(
        &run.arg(format!("0={}", path.display())).expect_exit_code(2),
        &["cannot write"],
    );
    assert_eq!(std::fs::read(&path).unwrap(), b"old");
    assert_eq!(std::fs::read_dir(directory.path("")).unwrap().count(), 1);
}

#[test]
fn check_does_not_panic_on_mutated_code_objects() {
    let (directory, original) = (TestDirectory::new(), read_test_file(SUM));
    let mut exit_code_counts = [0; 4];
    for (offset, bit) in (0..original.len()).step_by(3).zip((0..8).cycle()) {
        let mut mutated = original.clone();
        mutated[offset] ^= 1 << bit;
        let path = directory.write_file("damaged.hsaco", mutated);
        let arguments =
            "wavetank check --grid 1 --block 2 --arg f32x2:1 --arg f32x1 --max-instructions 500";
        let cli = wavetank::Cli::parse_from(arguments.split(' ').chain(path.to_str()));
        let exit_code = match cli.command.run(&mut sink()) {
            Ok(status) => status.to_code(),
            Err(error) => {
                // An input error names the file, or shows the signature that the launch violates.
                let (exit_code, message) =
                    (wavetank::ExitStatus::from_error(&error).to_code(), error.to_string());
                let has_context =
                    message.contains(path.to_str().unwrap()) || message.contains(" takes");
                assert!(exit_code != 2 || has_context, "offset {offset}: {message}");
                exit_code
            }
        };
        exit_code_counts[usize::from(exit_code)] += 1;
    }
    // Success, a finding and an input error were all exercised.
    assert!(exit_code_counts[..3].iter().all(|&count| count > 10), "{exit_code_counts:?}");
}

/// The limits are those in llc 22's "stack frame size exceeds limit".
#[test]
fn scratch_limit_per_lane_matches_llvm() {
    for (target, limit) in
        [("gfx900", 131_056), ("gfx1030", 262_112), ("gfx1100", 262_136), ("gfx1201", 2_097_144)]
    {
        let calculate =
            |bytes| make_cli_command(&format!("occupancy --target {target} --scratch {bytes}"));
        calculate(limit).expect_success();
        assert_contains_all(
            &calculate(limit + 1).expect_exit_code(2),
            &["scratch", &limit.to_string()],
        );

        let last = limit / 4 - 16;
        let source = format!(
            "kernel void test(global uint *out, uint index) {{
               volatile uint array[{last} + 1];
               uint id = get_local_id(0);
               array[{last}] = 100 + id;
               array[index - id] = 200 + id;
               out[id] = array[index + 1] + array[{last} - 1 - id];
             }}"
        );
        let built = BuiltKernel::from_opencl(target, &source);
        for command in ["run --mode fast", "run --mode timed", "check"] {
            let launch = format!("--grid 2 --block 4 --arg u32x4 --arg u32:{}", last - 1);
            built.make_command(&format!("{command} {launch} --save 0=out.bin")).expect_success();
            assert_eq!(built.read_dwords("out.bin"), [300, 302, 304, 306], "{target}, {command}");
        }
    }
}

#[test]
fn every_command_uses_the_wave_slots_of_the_device() {
    let source = "kernel void test(global uint *out) { out[get_local_id(0)] = 1; }";
    let launch = "--grid 1 --block 256 --arg u32x256";
    let built = BuiltKernel::from_opencl("gfx803", source);
    let run = built.make_command(&format!("run --json {launch} --html page.html")).expect_json();
    let inspect = built.make_command("inspect --json --device rx580").expect_json();
    let sweep = built.make_command(&format!("sweep --json {launch} --waves 8")).expect_json();
    for report in [&run, &inspect["kernels"][0], &sweep["points"][0]] {
        assert_eq!(report["occupancy"]["waves_per_simd"], 8.0);
        assert_eq!(report["occupancy"]["compiler_waves_per_simd"], 10);
    }
    // A target that only uses the device's timing parameters keeps its own wave slot count.
    let borrowed = BuiltKernel::from_opencl("gfx801", source)
        .make_command(&format!("run --json {launch}"))
        .expect_json();
    assert_eq!(borrowed["occupancy"]["waves_per_simd"], 10.0);
}

#[test]
fn spills_limit_the_resident_waves_of_a_run() {
    let directory = TestDirectory::new();
    let device = directory.write_file("small.toml", "base = 'mi25'\ncompute_units = 1");
    let launch = format!("spill --device {} --grid 40 --set live=30", device.display());
    let report = make_cli_command(&format!("run {launch} --set budget=24 --json")).expect_json();
    let occupancy = &report["occupancy"];
    assert_eq!(occupancy["compiler_waves_per_simd"], 10);
    assert_eq!(occupancy["limiters"], serde_json::json!(["scratch"]));
    let achieved = occupancy["achieved_waves_per_simd"].as_f64().unwrap();
    assert!((6.0..=8.0).contains(&achieved), "{achieved}");
    let sweep = make_cli_command(&format!("sweep {launch} --set budget=24,40")).expect_success();
    assert_contains_all(&sweep, &["scratch slots limit the waves of budget=24"]);
}
