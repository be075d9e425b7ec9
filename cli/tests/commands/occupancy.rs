use serde_json::json;

use crate::{CommandExt, TestDirectory, assert_contains_all, make_cli_command};

#[test]
fn report_names_the_limiter_and_the_required_reduction() {
    let arguments = "occupancy --target gfx942 --vgprs 160 --block 16,16 --lds 32768";
    let report = make_cli_command(arguments).arg("--json").expect_json();
    let metrics =
        ["waves_per_simd", "compiler_waves_per_simd", "achieved_waves_per_simd", "limiters"]
            .map(|key| report.get(key).unwrap());
    assert_eq!(json!(metrics), json!([2.0, 3, null, ["lds"]]));
    // Three workgroups fit in 64 KiB at 21 KiB each, and two waves in 512 VGPRs at 256 each.
    assert_contains_all(
        &make_cli_command(arguments).expect_success(),
        &[
            "limited by LDS",
            "cannot see the 32 KiB of dynamic LDS",
            "cut LDS by 11 KiB to 21 KiB",
            "96 VGPRs",
        ],
    );
}

#[test]
fn gfx10_defaults_to_wave32_on_a_wgp() {
    let get_configuration = |options| {
        let report =
            make_cli_command(&format!("occupancy --target GFX1030 --vgprs 100 --json {options}"))
                .expect_json();
        json!([report["wave_size"], report["unit"], report["waves_per_simd"]])
    };
    assert_eq!(get_configuration(""), json!([32, "wgp", f64::from(1024 / 112)]));
    assert_eq!(get_configuration("--wave 64 --cu-mode"), json!([64, "cu", f64::from(512 / 104)]));
}

#[test]
fn table_marks_unreachable_occupancies() {
    let rows = make_cli_command("occupancy --target gfx1010 --table --json").expect_json();
    assert_eq!(
        rows[1],
        json!({"waves": 19, "min_vgprs": 0, "max_vgprs": 48, "reached_waves": 20, "reachable": false})
    );
    assert_contains_all(
        &make_cli_command("occupancy --target gfx1010 --table").expect_success(),
        &["cannot be reached: gives 20"],
    );
    assert_eq!(
        make_cli_command("occupancy --target gfx942 --table sgprs --json").expect_json()[0]["max_sgprs"],
        80
    );
    assert_eq!(
        make_cli_command("occupancy --target gfx942 --table lds --json").expect_json()[0]["max_lds_bytes"],
        8192
    );
}

#[test]
fn oversized_workgroup_is_reported_without_an_error() {
    assert_contains_all(
        &make_cli_command("occupancy --target gfx900 --vgprs 65 --block 1024").expect_success(),
        &["not have enough VGPRs", "cut VGPRs by 1 to 64"],
    );
}

#[test]
fn out_of_range_resources_are_rejected_with_the_limit() {
    for (options, phrase) in [
        ("gfx900 --vgprs 257", "which is 256"),
        ("gfx90a --vgprs 300 --agprs 256", "556 VGPRs and AGPRs"),
        ("gfx900 --agprs 1", "AGPRs"),
        ("gfx942 --lds 4294967295 --static-lds 4294967295", "which is 65536"),
        ("gfx942 --wave 32", "only wave64"),
        ("gfx942 --block 0", "1 to 1024"),
        ("sm_90", "gfx1251"),
    ] {
        assert_contains_all(
            &make_cli_command(&format!("occupancy --target {options}")).expect_exit_code(2),
            &[phrase],
        );
    }
}

/// Mesa's `ac_gpu_info.c` has 8 wave slots for Polaris, and 10 for the other chips before gfx10.
#[test]
fn polaris_has_8_wave_slots_where_the_compiler_counts_10() {
    let directory = TestDirectory::new();
    let get_waves = |chip: &str| {
        let report = make_cli_command(&format!("occupancy --json {chip}")).expect_json();
        json!([report["waves_per_simd"], report["compiler_waves_per_simd"]])
    };
    let derive_device = |lines: &str| {
        let path = directory.write_file("device.toml", format!("base = 'rx580'\n{lines}"));
        format!("--device {}", path.display())
    };
    assert_eq!(get_waves("--device rx580"), json!([8.0, 10]));
    assert_eq!(get_waves("--target gfx803"), json!([10.0, 10]));
    assert_eq!(get_waves(&derive_device("compute_units = 32")), json!([8.0, 10]));
    assert_eq!(get_waves(&derive_device("wave_slots = 10")), json!([10.0, 10]));
    assert_eq!(get_waves(&derive_device("target = 'gfx900'")), json!([10.0, 10]));
    let message = make_cli_command(&format!("occupancy {}", derive_device("wave_slots = 11")))
        .expect_exit_code(2);
    assert_contains_all(&message, &["wave_slots must be at most 10 on gfx803"]);
    assert_eq!(
        make_cli_command("occupancy --device rx580 --table --json").expect_json()[0],
        json!({"waves": 8, "min_vgprs": 0, "max_vgprs": 32, "reached_waves": 8, "reachable": true})
    );
}

/// The driver's `max_slots_scratch_cu` is 32. A CU has four SIMDs before gfx10, and two from it.
#[test]
fn scratch_limits_a_cu_to_32_waves() {
    for (options, waves, limiter) in [
        ("--target gfx908", 8.0, "scratch"),
        ("--target gfx908 --block 320", 6.0 * 5.0 / 4.0, "scratch"),
        ("--target gfx1010", 16.0, "scratch"),
        ("--target gfx1010 --cu-mode --block 32", 16.0, "scratch"),
        ("--target gfx908 --vgprs 64", 4.0, "vgprs"),
        ("--target gfx90a", 8.0, "wave_slots"),
        ("--target gfx1100", 16.0, "wave_slots"),
        ("--device rx580", 8.0, "wave_slots"),
    ] {
        let report =
            make_cli_command(&format!("occupancy --json --scratch 4 {options}")).expect_json();
        let actual = json!([report["waves_per_simd"], report["limiters"]]);
        assert_eq!(actual, json!([waves, [limiter]]), "{options}");
    }
    assert_contains_all(
        &make_cli_command("occupancy --target gfx900 --scratch 4 --vgprs 32").expect_success(),
        &["9 waves per SIMD: cut VGPRs by 4 to 28, and use no scratch"],
    );
}

/// LLVM gives gfx11-generic 1024 VGPRs in granules of 16. gfx1100 has 1536 in granules of 24.
#[test]
fn generic_target_reports_device_and_compiler_occupancy() {
    let report =
        make_cli_command("occupancy --json --target gfx11-generic --device rx7900xtx --vgprs 120")
            .expect_json();
    assert_eq!(
        json!([report["waves_per_simd"], report["compiler_waves_per_simd"]]),
        json!([f64::from(1536 / 120), 1024 / 128])
    );
}
