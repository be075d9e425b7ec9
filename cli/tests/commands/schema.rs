//! The published schema of the JSON reports.

use std::{env, fs, path::Path};

use jsonschema::Validator;
use serde_json::{Value, json};
use wavetank_tools::schema::generate_report_schema;

use crate::{CommandExt, OBJECT, make_cli_command, read_test_file};

const UPDATE_VARIABLE: &str = "WAVETANK_UPDATE_SCHEMA";

/// A validator for the definition called `kind`.
fn build_validator(schema: &Value, kind: &str) -> Validator {
    let definition = json!({ "$defs": schema["$defs"], "$ref": format!("#/$defs/{kind}") });
    jsonschema::validator_for(&definition).unwrap()
}

/// The other tests use the generated schema, so that they do not read the file during an update.
#[test]
fn published_schema_is_up_to_date() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/report.schema.json");
    let expected = generate_report_schema();
    if env::var_os(UPDATE_VARIABLE).is_some() {
        fs::write(&path, format!("{expected:#}\n")).unwrap();
    }
    let actual: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    assert!(
        actual == expected,
        "docs/report.schema.json is stale; run this test with {UPDATE_VARIABLE}=1 to rewrite it"
    );
}

#[test]
fn reports_conform_to_the_schema() {
    let schema = generate_report_schema();
    let root_validator = jsonschema::validator_for(&schema).unwrap();
    for (kind, command, exit_code) in [
        ("run", "run cas --grid 1", 0),
        ("run", "check spill --grid 1", 0),
        ("run", "check far-spill --grid 1 --set scale=false", 1),
        ("run", "run spill --grid 1 --profile", 0),
        ("run", "check cas --grid 1 --profile", 0),
        ("run", "run ../../examples/sum.toml --block 128", 1),
        ("inspect", &format!("inspect {OBJECT} --budget max_vgprs=4"), 1),
        ("inspect", "inspect cas --descriptor --liveness --atomics", 0),
        ("sweep", "sweep spill --grid 1 --set live=8,80,999", 0),
        ("sweep", "sweep ../../examples/sum.toml --shard 1/2", 0),
        ("compare_runs", "compare spill spill --grid 1 --set-b rounds=2", 0),
        ("compare_kernels", &format!("compare {OBJECT} {OBJECT} --lds 1024"), 0),
    ] {
        let output = make_cli_command(command).arg("--json").output().unwrap();
        assert_eq!(output.status.code(), Some(exit_code), "{command}");
        let mut report: Value = serde_json::from_slice(&output.stdout).expect(command);
        let validator = build_validator(&schema, kind);
        validator.validate(&report).unwrap_or_else(|error| panic!("{command}: {error}"));
        assert!(root_validator.is_valid(&report), "{command}");
        report["schema"] = 2.into();
        assert!(!root_validator.is_valid(&report), "{command}");
    }
}

/// Fails if the schema requires a key that was added after these reports were written.
#[test]
fn reports_of_a_released_version_conform_to_the_schema() {
    let schema = generate_report_schema();
    for (kind, file) in [
        ("run", "run-report.json"),
        ("inspect", "inspect-report.json"),
        ("sweep", "sweep-shards.json"),
    ] {
        let validator = build_validator(&schema, kind);
        let bytes = read_test_file(&format!("fixtures/compatibility/{file}"));
        let reports = serde_json::Deserializer::from_slice(&bytes).into_iter();
        let reports: Vec<Value> = reports.collect::<Result<_, _>>().unwrap();
        assert!(!reports.is_empty(), "{file}");
        for report in &reports {
            validator.validate(report).unwrap_or_else(|error| panic!("{file}: {error}"));
        }
    }
}

#[test]
fn schema_describes_every_top_level_key_of_a_run() {
    let schema = generate_report_schema();
    let validator = build_validator(&schema, "run");
    let report = make_cli_command("run spill --grid 1 --profile --json").expect_json();
    assert!(validator.is_valid(&report));
    for key in ["timing", "workload", "device_target", "profile"] {
        assert!(!report[key].is_null(), "{key}");
    }
    for key in report.as_object().unwrap().keys() {
        let mut modified = report.clone();
        modified[key] = true.into();
        assert!(!validator.is_valid(&modified), "{key}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn schema_requires_every_field_of_a_profile() {
    let validator = jsonschema::validator_for(&generate_report_schema()).unwrap();
    let report = make_cli_command("run ../../examples/sum.cl --target gfx90a --profile --json")
        .args("--grid 1 --block 64 --arg f32x64:1 --arg f32x1".split(' '))
        .expect_json();
    assert!(validator.is_valid(&report));
    for suffix in ["", "/total", "/loops/0", "/lines/0", "/instructions/0"] {
        let pointer = format!("/profile{suffix}");
        for field in report.pointer(&pointer).unwrap().as_object().unwrap().keys() {
            let mut modified = report.clone();
            modified.pointer_mut(&pointer).unwrap().as_object_mut().unwrap().remove(field);
            assert!(!validator.is_valid(&modified), "{pointer}/{field}");
        }
    }
}
