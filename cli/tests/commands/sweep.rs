//! `sweep` and `merge`.

use std::{fs, process::Command};

use serde_json::{Value, json};

use crate::{CommandExt, OBJECT, TestDirectory, assert_contains_all, make_cli_command};

const SMALL_SWEEP: &str = "sweep spill --device mi210 --grid 2";

fn collect_point_values(sweep: &Value, pointer: &str) -> Value {
    let points = sweep["points"].as_array().unwrap().iter();
    points.map(|point| point.pointer(pointer).cloned().unwrap_or_default()).collect()
}

#[test]
fn workload_is_rebuilt_for_each_occupancy_until_nothing_spills() {
    let sweep = make_cli_command(&format!("{SMALL_SWEEP} --json")).expect_json();
    // gfx90a has 512 VGPRs in granules of 8, and 72 live values fit in 80 but not in 72.
    assert_eq!(collect_point_values(&sweep, "/settings/budget"), json!(["64", "72", "80"]));
    assert_eq!(collect_point_values(&sweep, "/occupancy/waves_per_simd"), json!([8.0, 7.0, 6.0]));
    assert_eq!(collect_point_values(&sweep, "/outputs/verdict"), json!(["same", "same", "same"]));
    let spills = collect_point_values(&sweep, "/scratch/spill_load_bytes");
    assert!(spills[0].as_u64() > spills[1].as_u64() && spills[1] != 0 && spills[2] == 0);

    let single_run =
        make_cli_command("run spill --device mi210 --grid 2 --set budget=72 --json").expect_json();
    for (key, value) in single_run.as_object().unwrap() {
        assert_eq!(&sweep["points"][1][key], value, "{key}");
    }
    // Two workgroups do not benefit from a higher occupancy limit.
    assert_contains_all(
        &make_cli_command(SMALL_SWEEP).expect_success(),
        &["Use         --set budget=80", "█", "does not fill"],
    );
}

#[test]
fn explicit_or_nonbinding_budget_runs_as_the_baseline() {
    let explicit = make_cli_command(&format!("{SMALL_SWEEP} --set budget=40 --json")).expect_json();
    assert_eq!(
        collect_point_values(&explicit, "/workload/parameters/budget"),
        json!([40, 64, 72, 80])
    );
    let text = make_cli_command("sweep latency --grid 1").expect_success();
    assert_contains_all(
        &text,
        &["1 point", "the kernel as it is", "registers are not what to tune"],
    );
}

#[test]
fn margin_determines_the_tied_points() {
    let count_ties = |margin| {
        let sweep =
            make_cli_command(&format!("{SMALL_SWEEP} --json --margin {margin}")).expect_json();
        let cycles: Vec<f64> =
            serde_json::from_value(collect_point_values(&sweep, "/cycles")).unwrap();
        let ties = (0..2).filter(|&index| cycles[index] <= cycles[2] * (1.0 + margin / 100.0));
        let ties: Vec<_> = ties.collect();
        assert_eq!(sweep["recommendations"][0]["too_close_to_call"], json!(ties));
        ties.len()
    };
    assert!(count_ties(0.0) < count_ties(100.0));

    let sweep = make_cli_command(&format!("{SMALL_SWEEP} --json")).expect_json();
    let model_error = sweep["points"][0]["timing"]["validated_error_percent"].as_f64().unwrap();
    assert_eq!(sweep["recommendations"][0]["margin_percent"], model_error);
}

#[test]
fn parameters_blocks_and_devices_form_a_cross_product() {
    let options = "--set live=8..16:8 --blocks 64,256 --devices mi25,mi210 --grid 2 --json";
    let sweep = make_cli_command(&format!("sweep spill {options}")).expect_json();
    assert_eq!(
        collect_point_values(&sweep, "/workload/parameters/live"),
        json!([8, 8, 16, 16, 8, 8, 16, 16])
    );
    assert_eq!(collect_point_values(&sweep, "/launch/grid/0"), json!([8, 2, 8, 2, 8, 2, 8, 2]));
    assert_eq!(sweep["points"][4]["target"], "gfx90a");
    assert_eq!(sweep["points"][4]["how"], json!(["--block 64 --grid 8", "--set live=8"]));
    assert_eq!(sweep["recommendations"][1]["device"], "mi210");
}

#[test]
fn code_object_sweep_varies_only_resident_waves() {
    let sweep =
        format!("sweep {OBJECT} --kernel reverse*4096* --grid 1 --block 256 --arg f32x256:iota");
    // Its 16 KiB of LDS allow four workgroups of four waves on a CU's four SIMDs.
    let report = make_cli_command(&format!("{sweep} --json")).expect_json();
    assert_eq!(
        collect_point_values(&report, "/occupancy/waves_per_simd"),
        json!([4.0, 3.0, 2.0, 1.0])
    );
    assert_contains_all(
        &make_cli_command(&sweep).expect_success(),
        &["only the resident waves were swept"],
    );
    assert_contains_all(
        &make_cli_command(&format!("{sweep} --waves 6")).expect_exit_code(2),
        &["cannot have 6 waves"],
    );
    assert_contains_all(
        &make_cli_command(&format!("{sweep} --arg local:4294967295")).expect_exit_code(2),
        &["gives 2"],
    );
}

#[test]
fn failed_points_are_listed_and_invalid_options_are_rejected() {
    let text = make_cli_command(&format!("{SMALL_SWEEP} --set live=8,9999")).expect_success();
    assert_contains_all(&text, &["1 point", "Not run     live=9999: spill cannot have live=9999"]);
    for (options, cause) in [
        ("--set lives=1,2", "lives"),
        ("--set live=9..1", "not a rising range"),
        ("--set live=1..2000000000", "at most 10,000"),
        ("--set budget=32,40 --waves all", "leave out --set budget"),
        ("--set BUDGET=32,40 --waves all", "leave out --set budget"),
        ("--shard 0/2", "from 1 to N"),
    ] {
        assert_contains_all(
            &make_cli_command(&format!("{SMALL_SWEEP} {options}")).expect_exit_code(2),
            &[cause],
        );
    }
}

#[test]
fn merge_requires_every_shard_of_one_sweep() {
    let directory = TestDirectory::new();
    let shard = |name, options| {
        directory.write_file(
            name,
            make_cli_command(&format!("{SMALL_SWEEP} {options}")).expect_success(),
        )
    };
    let (first, second) = (shard("1", "--shard 1/2"), shard("2", "--shard 2/2"));
    let merged = make_cli_command("merge").args([&second, &first, &second]).expect_success();
    assert_eq!(merged, make_cli_command(SMALL_SWEEP).expect_success());

    assert_contains_all(
        &make_cli_command("merge").arg(&first).expect_exit_code(2),
        &["2 of the sweep's 3 points"],
    );
    let other = shard("other", "--shard 2/2 --set rounds=2");
    assert_contains_all(
        &make_cli_command("merge").args([&first, &other]).expect_exit_code(2),
        &["another sweep"],
    );
    assert_contains_all(
        &make_cli_command("merge").arg(directory.write_file("empty", "")).expect_exit_code(2),
        &["is empty"],
    );
}

#[test]
#[ignore = "needs GNU parallel"]
fn shards_run_by_gnu_parallel_merge_to_the_full_sweep() {
    let (directory, sweep) = (TestDirectory::new(), format!("{SMALL_SWEEP} --set live=8..72:16"));
    let mut parallel = Command::new("parallel");
    parallel.env("PARALLEL_HOME", directory.path("")).args(["-q", env!("CARGO_BIN_EXE_wavetank")]);
    parallel.args(sweep.split(' ')).args(["--shard", "{}/3", ":::", "1", "2", "3"]);
    let merged = make_cli_command("merge")
        .arg(directory.write_file("shards.json", parallel.expect_success()))
        .expect_success();
    assert_eq!(merged, make_cli_command(&sweep).expect_success());
    assert_contains_all(&merged, &["5 points"]);
}

#[test]
fn page_has_the_curves_and_the_recommendation() {
    let directory = TestDirectory::new();
    make_cli_command(&format!("{SMALL_SWEEP} --html"))
        .arg(directory.path("page.html"))
        .expect_success();
    let page = fs::read_to_string(directory.path("page.html")).unwrap();
    assert_contains_all(&page, &["--set budget=80", "spill traffic, KiB"]);
    assert_eq!((page.matches("<svg").count(), page.matches("<circle").count()), (2, 6));

    for chart in page.split("<svg").skip(1) {
        let after = |start: &str| chart.split_once(start).unwrap().1;
        let quoted = |text: &str| text.split('"').nth(1).unwrap().to_owned();
        let label = after("<text class=\"marked").split_once(" y=").unwrap().1;
        let label: f64 = quoted(label).parse().unwrap();
        for vertex in quoted(after(" points=")).split(' ') {
            let y: f64 = vertex.split_once(',').unwrap().1.parse().unwrap();
            assert!(label + 5.0 < y, "the label at {label} is not above the curve at {vertex}");
        }
    }
}

const FILTER: &str = "../../examples/guide/filter.toml --grid 1 --json";

#[test]
#[ignore = "needs LLVM 22"]
fn recommended_attribute_reproduces_the_measured_point() {
    let sweep = make_cli_command(&format!("sweep {FILTER}")).expect_json();
    // As written it must fit a block of 1024, so four waves; 150 live values need 168 VGPRs.
    let waves = json!([4.0, 8.0, 7.0, 6.0, 5.0, 4.0, 3.0]);
    assert_eq!(collect_point_values(&sweep, "/occupancy/waves_per_simd"), waves);
    assert_eq!(sweep["recommendations"][0]["how"], json!(["__launch_bounds__(256, 3)"]));
    assert!(sweep["points"][5]["scratch"]["spill_load_bytes"].as_u64() > Some(0));

    let fixed = make_cli_command(&format!("run {FILTER} -- -DBOUNDS=__launch_bounds__(256,3)"))
        .expect_json();
    assert_eq!(fixed["scratch"]["spill_load_bytes"], 0);
    for key in ["resources", "cycles", "instructions"] {
        assert_eq!(sweep["points"][6][key], fixed[key], "{key}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn macro_that_changes_the_outputs_is_reported() {
    let directory = TestDirectory::new();
    let source =
        "kernel void k(global float *out) { out[get_global_id(0)] = get_global_id(0) * SCALE; }";
    let sweep = |options: &str| {
        let launch = "--device mi210 --grid 1 --block 64 --arg f32x64 -D SCALE=2.0f,2.001f";
        let mut command = make_cli_command(&format!("sweep {launch} {options}"));
        command.arg(directory.write_file("k.cl", source));
        command
    };
    let output = sweep("").expect_check_failure();
    assert_contains_all(
        &output,
        &["-DSCALE=2.001f: element 1 of argument 0 is 2.001 instead of 2.0"],
    );
    sweep("--tolerance 1e-3").expect_success();
}
