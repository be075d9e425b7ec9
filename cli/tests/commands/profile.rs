//! `run --profile`.

use serde_json::Value;

use crate::{CommandExt, TestDirectory, assert_contains_all, make_cli_command};

fn sum_metric(rows: &Value, pointer: &str) -> u64 {
    let metric = |row: &Value| row.pointer(pointer).unwrap().as_u64().unwrap_or(0);
    rows.as_array().unwrap().iter().map(metric).sum()
}

/// Each metric of a profile row, with the JSON pointer of its total in the run report.
const TOTALS: [(&str, &str); 13] = [
    ("/executions", "/instructions/total"),
    ("/scratch_load_bytes", "/scratch/load_bytes"),
    ("/scratch_store_bytes", "/scratch/store_bytes"),
    ("/spill_load_bytes", "/scratch/spill_load_bytes"),
    ("/spill_store_bytes", "/scratch/spill_store_bytes"),
    ("/cas_attempts", "/cas/attempts"),
    ("/cas_failures", "/cas/failures"),
    ("/parked/agpr_writes", "/parked/agpr_writes"),
    ("/parked/agpr_reads", "/parked/agpr_reads"),
    ("/parked/lane_writes", "/parked/lane_writes"),
    ("/parked/lane_reads", "/parked/lane_reads"),
    ("/wave_cycles", "/timing/wave_cycles"),
    ("/wave_cycles", "/profile/total/wave_cycles"),
];

#[track_caller]
fn assert_totals(report: &Value) {
    let profile = &report["profile"];
    let loops = profile["loops"].as_array().unwrap().iter().filter(|entry| entry["depth"] == 1);
    let parts: Value = loops.chain([&profile["outside_loops"]]).cloned().collect();
    let lines = Some(&profile["lines"]).filter(|lines| lines[0].is_object());
    for (metric, total) in TOTALS {
        let total = report.pointer(total).and_then(Value::as_u64).unwrap_or(0);
        for rows in [&profile["instructions"], &parts].into_iter().chain(lines) {
            assert_eq!(sum_metric(rows, metric), total, "{metric}");
        }
    }
    assert_eq!(profile["total"]["causes"], report["timing"]["causes"]);
}

#[test]
fn profile_totals_equal_the_report_totals() {
    for launch in [
        "spill --grid 3",
        "spill --grid 3 --mode fast --device mi210",
        "cas --grid 2 --target gfx1100",
        "private-array --grid 2",
    ] {
        let mut report = make_cli_command(&format!("run {launch} --json --profile")).expect_json();
        assert_totals(&report);
        report.as_object_mut().unwrap().remove("profile");
        assert_eq!(
            report,
            make_cli_command(&format!("run {launch} --json")).expect_json(),
            "{launch}"
        );
    }
}

#[test]
fn profile_totals_equal_the_estimated_totals() {
    let directory = TestDirectory::new();
    let object = directory.path("latency.hsaco");
    make_cli_command("export latency --set waves=1 --set work=1 --set loads=1 -o")
        .arg(&object)
        .expect_success();
    let launch = "run --grid 9000 --block 256 --arg u32x2304000 --arg u32x2304000 --mode estimate";
    let report = make_cli_command(launch).arg(object).args(["--json", "--profile"]).expect_json();
    assert!(report["timing"]["simulated_workgroups"].as_u64().unwrap() < 9000);
    assert_totals(&report);
}

#[test]
fn spills_inside_and_outside_a_loop_are_counted_separately() {
    let profile = |rounds: u32| {
        let launch = format!("run spill --grid 1 --block 256 --set rounds={rounds}");
        make_cli_command(&format!("{launch} --profile --json")).expect_json()["profile"].take()
    };
    let (few, many) = (profile(2), profile(6));
    // Each of the four waves executes `rounds` iterations.
    assert_eq!([&few, &many].map(|entry| sum_metric(&entry["loops"], "/iterations")), [8, 24]);
    let sum_spill_bytes = |profile: &Value| sum_metric(&profile["loops"], "/spill_store_bytes");
    assert!(sum_spill_bytes(&few) > 0 && sum_spill_bytes(&many) == 3 * sum_spill_bytes(&few));
    let get_bytes_outside_loops =
        |profile: &Value| profile["outside_loops"]["spill_store_bytes"].clone();
    assert_eq!(get_bytes_outside_loops(&few), get_bytes_outside_loops(&many));
}

#[test]
fn retries_are_attributed_to_their_instruction() {
    let launch = "run ../../examples/sum.hsaco --grid 1 --block 64 --arg f32x64:1 --arg f32x1";
    let text = make_cli_command(&format!("{launch} --profile --top 50")).expect_success();
    // One lane succeeds in each iteration: 63 + 62 + ... + 0 failures.
    let row = text.lines().rfind(|line| line.contains("_atomic_cmpswap")).unwrap();
    assert_contains_all(row, &[" 64 ", " 2,016 ", "in loop 0x"]);
    assert_contains_all(&text, &["CAS retries", "64 iterations", "no source lines"]);
    assert!(!text.contains("Spill bytes"));
}

#[test]
#[ignore = "needs LLVM 22"]
fn inlined_line_is_listed_for_each_call_site() {
    let directory = TestDirectory::new();
    let source = "static float grow(float x) {
        return __builtin_fmaf(x, x, 1.0f);
    }
    kernel void k(global float *data, int rounds) {
        float x = grow(data[__builtin_amdgcn_workitem_id_x()]);
        _Pragma(\"nounroll\") for (int round = 0; round < rounds; round++)
            x = grow(x);
        data[__builtin_amdgcn_workitem_id_x()] = x;
    }";
    let path = directory.write_file("grow.cl", source);
    let launch = "run --target gfx90a --grid 1 --block 64 --arg f32x64 --arg i32:9 --profile";
    let report = make_cli_command(launch).arg(&path).arg("--json").expect_json();
    assert_totals(&report);
    let count_inlined_fmas = |call: u32| {
        let is_inlined_fma = |entry: &&Value| {
            entry["instruction"].as_str().unwrap().starts_with("v_fma")
                && (&entry["source"][0]["line"], &entry["source"][1]["line"])
                    == (&2.into(), &call.into())
        };
        let instructions = report["profile"]["instructions"].as_array().unwrap();
        sum_metric(&instructions.iter().filter(is_inlined_fma).cloned().collect(), "/executions")
    };
    assert_eq!([5, 7].map(count_inlined_fmas), [1, 9]);
    let text = make_cli_command(launch).arg(&path).expect_success();
    assert_contains_all(&text, &["grow.cl:2 < grow.cl:7\n", "(grow.cl:6): 9 iterations"]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn register_to_register_spills_have_separate_columns() {
    let directory = TestDirectory::new();
    let source = r#"kernel void k(global int *data) {
        int lane = __builtin_amdgcn_workitem_id_x(), holder = 0, parked;
        __asm volatile("v_writelane_b32 %0, 5, 3" : "+v"(holder));
        __asm volatile("v_accvgpr_write_b32 a0, %1\n v_accvgpr_read_b32 %0, a0"
                       : "=v"(parked) : "v"(holder) : "a0");
        data[lane] = parked;
    }"#;
    let path = directory.write_file("park.cl", source);
    let launch = "run --target gfx90a --grid 3 --block 64 --arg i32x64 --mode fast --profile";
    assert_totals(&make_cli_command(launch).arg(&path).arg("--json").expect_json());
    let text = make_cli_command(launch).arg(&path).expect_success();
    assert_contains_all(&text, &["VGPRs in AGPRs  SGPRs in lanes"]);
    let get_spill_columns = |line: &str| {
        let row = text.lines().find(|row| row.ends_with(line)).unwrap();
        row.split_whitespace().skip(2).take(2).collect::<Vec<_>>()
    };
    assert_eq!(
        [get_spill_columns("park.cl:3"), get_spill_columns("park.cl:4")],
        [["-", "3"], ["6", "-"]]
    );
}

#[test]
fn warm_run_is_suggested_only_if_cold_misses_dominate() {
    let suggests_warm = |launch: &str| {
        let text =
            make_cli_command(&format!("run {launch} --device mi210 --grid 1")).expect_success();
        text.contains("cold caches dominate")
    };
    assert!(suggests_warm("latency --set work=1"));
    assert!(!suggests_warm("latency --set work=1 --warm"));
    assert!(!suggests_warm("cas"));
}
