//! `swizzle`.

use serde_json::json;

use crate::{CommandExt, assert_contains_all, make_cli_command};

#[test]
fn swizzle_follows_the_formula_for_scratch() {
    for (target, lane_count) in [("gfx900", 64), ("gfx1030", 32), ("gfx1100", 32)] {
        let report =
            make_cli_command(&format!("swizzle --target {target} --offset 4092 --dwords 2 --json"))
                .expect_json();
        let compute_addresses = |soffset: u32| {
            json!(
                (0..lane_count)
                    .map(|lane| [0, 1].map(|dword| soffset + dword * 4 * lane_count + lane * 4))
                    .collect::<Vec<_>>()
            )
        };
        assert_eq!(report["access"]["addresses"], compute_addresses(4092 * lane_count));
        assert_eq!(report["unscaled"]["addresses"], compute_addresses(4092));
    }
    assert_contains_all(
        &make_cli_command("swizzle --offset 0xffffffff").expect_exit_code(2),
        &["the most is 67108863"],
    );
    assert_contains_all(
        &make_cli_command("swizzle --wave 32").expect_exit_code(2),
        &["only wave64"],
    );
}

#[test]
fn lane_option_lists_the_owner_of_that_lanes_address() {
    let scratch = make_cli_command("swizzle --soffset 0x400 --lane 5").expect_success();
    assert_contains_all(&scratch, &["0x414 = byte 16 of lane 5", "0x24 = byte 0 of lane 9"]);
    assert!(!scratch.contains("of lane 0"), "{scratch}");
    // A stride of 256 bytes, without the swizzle.
    let linear = "swizzle --descriptor 0,0x1000000,0xffffffff,0xe00000 --offset 260 --lane 5";
    assert_contains_all(&make_cli_command(linear).expect_success(), &["0x604 = byte 4 of lane 6"]);
    assert_contains_all(
        &make_cli_command("swizzle --target gfx1030 --lane 32").expect_exit_code(2),
        &["--lane from 0 to 31"],
    );
}

#[test]
fn cache_line_sizes_match_amd_documentation() {
    for (target, line_bytes) in [("gfx900", 64), ("gfx90a", 64), ("gfx942", 128), ("gfx1030", 128)]
    {
        let report = make_cli_command(&format!("swizzle --target {target} --json")).expect_json();
        assert_eq!(report["line_bytes"], line_bytes, "{target}");
    }
}
