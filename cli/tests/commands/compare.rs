//! `compare`, on builds, saved reports and libraries.

use std::fs;

use serde_json::{Value, json};

use crate::{
    BUNDLE, CommandExt, OBJECT, TestDirectory, assert_contains_all, make_cli_command,
    read_test_file,
};

const BUDGETS: &str = "compare spill spill --device mi210 --grid 2 --set-b budget=80";

fn find_change<'a>(changes: &'a Value, metric: &str) -> [&'a Value; 2] {
    let change =
        changes.as_array().unwrap().iter().find(|change| change["figure"] == metric).unwrap();
    [&change["a"], &change["b"]]
}

#[test]
fn two_builds_are_compared_on_one_launch() {
    let report = make_cli_command(&format!("{BUDGETS} --json")).expect_json();
    assert_eq!(find_change(&report["changes"], "waves_per_simd"), [8.0, 6.0]);
    assert_eq!(find_change(&report["changes"], "spill_bytes")[1], 0.0);
    assert_eq!(report["outputs"]["verdict"], "same");
    assert_contains_all(
        &make_cli_command(BUDGETS).expect_success(),
        &["-2 (-25.0%)", "times as fast as A", "the same in"],
    );
}

#[test]
fn differing_outputs_exit_1_and_name_the_first_mismatch() {
    let directory = TestDirectory::new();
    let write_launch_file = |name, value: f32| {
        let input = directory.write_file("sum.hsaco", read_test_file("../../examples/sum.hsaco"));
        let text = format!(
            "format = 1\ninput = {input:?}\ngrid = 1\nblock = 64\nargs = ['f32x64:{value}', 'f32x1']"
        );
        directory.write_file(name, text)
    };
    let files = [write_launch_file("a.toml", 1.0), write_launch_file("b.toml", 1.0 + 1.0 / 1024.0)];
    let compare = |options| {
        let mut command = make_cli_command(&format!("compare {options}"));
        command.args(&files);
        command
    };
    let output = compare("--ignore-arg 0").expect_check_failure();
    assert_contains_all(&output, &["element 0 of argument 1 is 64.0625 instead of 64.0"]);
    compare("--tolerance 0.0009").expect_check_failure();
    compare("--tolerance 0.001").expect_success();
    compare("--absolute-tolerance 0.07").expect_success();
}

#[test]
fn saved_reports_compare_like_runs() {
    let directory = TestDirectory::new();
    let run_with_budget = |budget| {
        make_cli_command(&format!("run spill --device mi210 --grid 2 --json --set budget={budget}"))
            .expect_success()
    };
    let resaved = format!("\u{feff}\r\n{}", run_with_budget(80).replace('\n', "\r\n"));
    let files = [
        directory.write_file("a.json", run_with_budget(64)),
        directory.write_file("b.report", resaved),
    ];
    let saved = make_cli_command("compare --json").args(&files).expect_json();
    assert_eq!(
        saved["changes"],
        make_cli_command(&format!("{BUDGETS} --json")).expect_json()["changes"]
    );
    assert_eq!(saved["outputs"]["verdict"], "unchecked");

    for (text, cause) in [
        (r#"{"schema": 2}"#, "its schema is 2"),
        (r#"{"schema": 1}"#, "not a report from `run --json`"),
        (r#"{"schema": 1"#, "not JSON"),
    ] {
        let other = directory.write_file("other.json", text);
        assert_contains_all(
            &make_cli_command("compare").arg(&files[0]).arg(other).expect_exit_code(2),
            &[cause],
        );
    }
}

#[test]
fn libraries_are_matched_kernel_by_kernel() {
    let same = make_cli_command(&format!("compare {OBJECT} {BUNDLE} --target gfx90a --json"))
        .expect_json();
    assert_eq!((&same["matched"], &same["changed"]), (&json!(4), &json!([])));

    let directory = TestDirectory::new();
    let mut before = make_cli_command(&format!("inspect {OBJECT} --json")).expect_json();
    before["kernels"][0]["kernel"] = "gone".into();
    before["kernels"][0]["demangled"] = "<b>gone\x1b".into();
    before["kernels"][1]["resources"]["vgpr_spills"] = 0.into();
    let mut compare = make_cli_command("compare --html");
    compare.args([directory.path("page.html"), directory.write_file("a.json", before.to_string())]);
    let text = compare.arg(OBJECT).expect_success();
    assert_contains_all(
        &text,
        &["0 -> 3", "1 of 3 kernels", "Only in A   <b>gone\\u{1b}", "Only in B   total"],
    );
    let page = fs::read_to_string(directory.path("page.html")).unwrap();
    assert_contains_all(&page, &["0 -&gt; 3", "&lt;b&gt;gone"]);
}

#[test]
fn input_inherits_the_launch_of_the_other_input() {
    let text = make_cli_command("compare ../../examples/sum.toml ../../examples/sum.hsaco")
        .expect_success();
    assert_contains_all(&text, &["2,016", "B is as fast as A", "the same in 65 elements"]);
}
