//! Launch files.

use std::process::Command;

use crate::{CommandExt, TestDirectory, assert_contains_all, make_cli_command, read_test_file};

/// One wave of 64 lanes on one address fails 63 + 62 + ... + 1 times.
const EXAMPLE: &str = include_str!("../../../examples/sum.toml");

/// Creates a command on the example with `from` replaced by `to`, outside the working directory.
fn make_edited_command(
    directory: &TestDirectory,
    arguments: &str,
    from: &str,
    to: &str,
) -> Command {
    assert!(EXAMPLE.contains(from));
    directory.write_file("sum.hsaco", read_test_file("../../examples/sum.hsaco"));
    let mut command = make_cli_command(arguments);
    command.arg(directory.write_file("launch.toml", EXAMPLE.replace(from, to)));
    command
}

#[test]
fn launch_file_equals_its_options_in_any_text_encoding() {
    let options = "--grid 1 --block 64 --arg f32x64:1.5 --arg f32x1 --json";
    let plain = make_cli_command(&format!("run ../../examples/sum.hsaco {options}")).expect_json();
    let directory = TestDirectory::new();
    for (from, to) in
        [("\n", "\n"), ("\n", "\r\n\r\n"), ("# One", "\u{feff}# One"), ("mi210", "MI210")]
    {
        assert_eq!(
            make_edited_command(&directory, "run --json", from, to).expect_json(),
            plain,
            "{to:?}"
        );
    }
    assert_eq!(
        make_edited_command(&directory, "inspect --json", "", "").collect_kernel_field("kernel"),
        ["sum"]
    );
    assert_eq!(
        make_edited_command(&directory, "check --json", "", "").expect_json()["cas"]["failures"],
        2016
    );
    // `step` checks for a terminal only after it has validated the launch.
    assert_contains_all(
        &make_edited_command(&directory, "step", "", "").expect_exit_code(2),
        &["needs a terminal"],
    );
}

#[test]
fn budget_violation_reports_the_excess() {
    let directory = TestDirectory::new();
    for (from, to, phrase) in [
        ("2016", "2000", "max_retries: 2,016 is 16 (0.8%) over the budget of 2,000"),
        ("occupancy = 8", "occupancy = 10", "min_occupancy: 8 is 2 (20.0%) under the budget of 10"),
        ("max_spill_bytes", "max_cycles", "over the budget of 0"),
        ("f32x1:96", "f32x1:97", "expect: element 0 of argument 1 is 96.0 instead of 97.0"),
    ] {
        assert_contains_all(
            &make_edited_command(&directory, "run", from, to).expect_check_failure(),
            &[phrase],
        );
    }
    let workload =
        "format = 1\ninput = 'spill'\ngrid = 1\nset.budget = 40\nbudget.max_spill_bytes = 0";
    let file = directory.write_file("spill.toml", workload);
    assert_contains_all(
        &make_cli_command("run").arg(&file).expect_check_failure(),
        &["budget=40", "max_spill_bytes"],
    );
    make_cli_command("run --set budget=80").arg(&file).expect_success();
    assert_contains_all(
        &make_cli_command("sweep").arg(&file).expect_success(),
        &["breaks max_spill_bytes", "Use "],
    );
}

#[test]
fn expected_output_is_read_from_a_relative_path_with_a_tolerance() {
    let directory = TestDirectory::new();
    directory.write_file("total.bin", 96.5f32.to_le_bytes());
    let run = |value| make_edited_command(&directory, "run", "\"f32x1:96\"", value);
    assert_contains_all(&run("'@total.bin'").expect_check_failure(), &["is 96.0 instead of 96.5"]);
    run("'@total.bin'\ntolerance = 0.01").expect_success();
    assert_contains_all(
        &run("'f32x2'").expect_exit_code(2),
        &["has 4 bytes, but the expected value has 8 bytes"],
    );
    assert_contains_all(&run("'@missing.npy'").expect_exit_code(2), &["line 11", "missing.npy"]);
}

#[test]
fn invalid_value_is_reported_with_its_line() {
    let directory = TestDirectory::new();
    for (from, to, phrase) in [
        ("block", "blocks", "line 6: unknown key `blocks`"),
        ("max_retries", "max_retrys", "line 16: unknown key `max_retrys`"),
        ("grid = 1", "grid = 0", "line 5: give a whole number from 1"),
        ("mi210", "mi211", "line 4: "),
        ("\"f32x1\"]", "\n\"f33x1\"]", "line 8: an argument is"),
        ("2016", "-1", "line 16: give a number from 0"),
        ("format = 1", "format = 2\nnew = 1", "line 2: this wavetank reads format 1, not 2"),
        ("format = 1", "", "must start with `format = 1`"),
        ("sum.hsaco", "launch.toml", "cannot be another launch file"),
    ] {
        assert_contains_all(
            &make_edited_command(&directory, "run", from, to).expect_exit_code(2),
            &[phrase],
        );
    }
}

/// Four workgroups of one wave on one address. One after another, they fail 4 × 2,016 times.
fn write_contended_launch(directory: &TestDirectory, budget: &str) -> std::path::PathBuf {
    directory.write_file("sum.hsaco", read_test_file("../../examples/sum.hsaco"));
    let launch = "format = 1\ninput = 'sum.hsaco'\ngrid = 4\nblock = 64\n\
        args = ['f32x256:1.5', 'f32x1']\nexpect = [{ arg = 1, value = 'f32x1:384' }]";
    directory.write_file("launch.toml", format!("{launch}\nbudget = {{ {budget} }}"))
}

#[test]
fn timing_budgets_are_validated_by_every_command_in_every_mode() {
    let directory = TestDirectory::new();
    let report =
        make_cli_command("run --json").arg(write_contended_launch(&directory, "")).expect_json();
    let (retries, cycles) = (&report["cas"]["failures"], &report["cycles"]);
    assert!(retries.as_u64().unwrap() > 4 * 2016);
    for command in ["run", "check", "sweep --waves 8", "compare ../../examples/sum.hsaco"] {
        for mode in ["", "--mode fast --threads 1"] {
            let make_command = |budget: &str| {
                let mut command = make_cli_command(&format!("{command} {mode}"));
                command.arg(write_contended_launch(&directory, budget));
                command
            };
            make_command(&format!("max_retries = {retries}, max_cycles = {cycles}"))
                .expect_success();
            assert_contains_all(
                &make_command("max_retries = 8064").expect_check_failure(),
                &["max_retries"],
            );
            assert_contains_all(
                &make_command("max_cycles = 1").expect_check_failure(),
                &["max_cycles"],
            );
        }
    }
}

#[test]
fn check_runs_in_timed_mode_only_for_a_timing_budget() {
    let directory = TestDirectory::new();
    for (budget, mode) in [("max_spill_bytes = 0", "fast"), ("max_retries = 1e9", "timed")] {
        let path = write_contended_launch(&directory, budget);
        assert_eq!(make_cli_command("check --json").arg(path).expect_json()["mode"], mode);
    }
}

#[test]
fn saved_report_is_validated_against_the_other_inputs_budgets() {
    let directory = TestDirectory::new();
    let [timed_report, fast_report] = ["timed", "fast"].map(|mode| {
        let launch = write_contended_launch(&directory, "");
        let report = make_cli_command("run --json --mode").arg(mode).arg(launch).expect_success();
        directory.write_file(&format!("{mode}.json"), report)
    });
    let launch = write_contended_launch(&directory, "max_cycles = 1");
    assert_contains_all(
        &make_cli_command("compare").args([&launch, &timed_report]).expect_check_failure(),
        &["B: max_cycles"],
    );
    assert_contains_all(
        &make_cli_command("compare").args([&launch, &fast_report]).expect_exit_code(2),
        &["cannot judge max_cycles", "--mode timed"],
    );
    let launch = write_contended_launch(&directory, "max_cycles = 1e9");
    make_cli_command("compare").args([&fast_report, &launch]).expect_success();
}

#[test]
fn compare_rejects_a_budget_without_a_launch() {
    let directory = TestDirectory::new();
    let mut command =
        make_edited_command(&directory, "compare ../../examples/sum.hsaco", "grid = 1", "");
    assert_contains_all(&command.expect_exit_code(2), &["--grid"]);
}

#[test]
fn device_file_is_relative_to_the_launch_file() {
    let directory = TestDirectory::new();
    directory.write_file("custom.gpu", "base = 'mi210'");
    assert_eq!(
        make_edited_command(&directory, "run --json", "mi210", "custom.gpu").expect_json()["device"],
        "custom"
    );
}
