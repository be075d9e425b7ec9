//! Files that a released version stored are still opened in full.

use std::process::Command;

use serde_json::{Value, json};
use wavetank_emu::Device;

use crate::{
    CommandExt, assert_contains_all, get_tests_directory, make_cli_command, read_test_file,
};

const FIXTURE_DIRECTORY: &str = "fixtures/compatibility";

fn make_fixture_command(arguments: &str) -> Command {
    let mut command = make_cli_command(arguments);
    command.current_dir(get_tests_directory().join(FIXTURE_DIRECTORY));
    command
}

fn read_fixture(name: &str) -> String {
    String::from_utf8(read_test_file(&format!("{FIXTURE_DIRECTORY}/{name}"))).unwrap()
}

/// Asserts that `actual` has every key and element of `stored`, with a value of the same JSON type.
#[track_caller]
fn assert_keys_preserved(actual: &Value, stored: &Value, pointer: &str) {
    let children: Vec<_> = match stored {
        Value::Object(fields) => fields.iter().map(|(key, value)| (key.clone(), value)).collect(),
        Value::Array(items) => (0..).map(|index: usize| index.to_string()).zip(items).collect(),
        _ => Vec::new(),
    };
    let actual_type = actual.pointer(pointer).map(std::mem::discriminant);
    assert_eq!(actual_type, Some(std::mem::discriminant(stored)), "{pointer} was {stored}");
    for (key, value) in children {
        assert_keys_preserved(actual, value, &format!("{pointer}/{key}"));
    }
}

#[test]
fn stored_launch_file_meets_its_expectations_in_run_and_check() {
    for subcommand in ["run", "check"] {
        let report = make_fixture_command(subcommand).args(["launch.toml", "--json"]).expect_json();
        assert_eq!(
            json!([report["device"], report["cas"]["failures"], report["timing"]["warm"]]),
            json!(["stored", 2016, true]),
            "{subcommand}"
        );
    }
}

#[test]
fn stored_device_parameters_keep_their_values() {
    let text = read_fixture("device.toml");
    let device = Device::from_toml("device", &text).unwrap();
    let assignments = text.lines().filter_map(|line| line.split_once(" = "));
    let stored: Vec<(_, f64)> =
        assignments.filter_map(|(key, value)| Some((key, value.parse().ok()?))).collect();
    assert_eq!(stored.len(), 49);
    for (key, expected) in stored {
        let parameter = device.list_parameters().find(|parameter| parameter.key == key);
        assert_eq!(parameter.map(|parameter| parameter.value), Some(expected), "{key}");
    }
}

#[test]
fn reports_keep_every_stored_key() {
    for (arguments, name) in
        [("run launch.toml", "run-report.json"), ("inspect sum.hsaco", "inspect-report.json")]
    {
        let actual = make_fixture_command(arguments).arg("--json").expect_json();
        assert_keys_preserved(&actual, &serde_json::from_str(&read_fixture(name)).unwrap(), "");
    }
}

#[test]
fn stored_run_report_matches_a_new_run_of_its_launch_file() {
    let comparison =
        make_fixture_command("compare run-report.json launch.toml --json").expect_json();
    let (stored, actual) = (&comparison["a"], &comparison["b"]);
    for key in ["instructions", "cas", "launch"] {
        assert!(stored[key].is_object() && stored[key] == actual[key], "{key}: {comparison:#}");
    }
    // The device file sets the timing parameters, so only changes to the model itself move this.
    let [stored, actual] = [stored, actual].map(|report| report["cycles"].as_f64().unwrap());
    assert!((actual / stored - 1.0).abs() < 0.05, "{actual} cycles, stored {stored}");
}

#[test]
fn stored_inspect_report_matches_its_code_object() {
    let comparison =
        make_fixture_command("compare inspect-report.json sum.hsaco --json").expect_json();
    assert_eq!(json!([comparison["matched"], comparison["changed"]]), json!([1, []]));
}

#[test]
fn stored_sweep_shards_merge_without_losing_a_key() {
    let text = make_fixture_command("merge sweep-shards.json").expect_success();
    assert_contains_all(&text, &["2 points", "7,631", "14,727", "--set live=32"]);

    let merged = make_fixture_command("merge sweep-shards.json --json").expect_json();
    let shards = read_fixture("sweep-shards.json");
    let shards: Vec<Value> =
        serde_json::Deserializer::from_str(&shards).into_iter().map(Result::unwrap).collect();
    assert_eq!(shards.len(), 2);
    for (index, shard) in shards.iter().enumerate() {
        assert_keys_preserved(&merged["points"][index], &shard["points"][0], "");
    }
}
