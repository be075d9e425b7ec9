//! The instructions of each spill lowering, and of the compare-and-swap loop.

use crate::support::capture_output;
use insta::assert_snapshot;

fn list_instructions(arguments: &str) -> Vec<String> {
    let listing = capture_output(&format!("disasm {arguments}"));
    listing.lines().filter_map(|line| Some(line.split_once("//")?.0.trim().to_owned())).collect()
}

/// Returns the stores to the spill slots from `offset` upward, with their offset arithmetic.
fn extract_spill_stores(target: &str, offset: u32, settings: &str) -> String {
    let array = offset / 4;
    let instructions = list_instructions(&format!(
        "far-spill --target {target} --set array={array} --set live=6 {settings}"
    ));
    // They lie between the kernel's two loops.
    let between = instructions.split(|line| line.starts_with("s_cbranch")).nth(1).unwrap();
    let is_spill_code = |line: &&String| {
        ["_store_", "s_add_", "s_sub_"].iter().any(|pattern| line.contains(pattern))
            || line.starts_with("s_mov") && line.contains("0x")
    };
    let end = between.iter().rposition(|line| line.contains("_store_")).unwrap() + 2;
    between[..end].iter().filter(is_spill_code).map(|line| format!("{line}\n")).collect()
}

/// Returns the `soffset` addend of the first store, if any, and the offsets of the first `dword_count`
/// stores.
fn parse_lowering(stores: &str, dword_count: usize) -> (Option<&str>, Vec<&str>) {
    let addend = stores.lines().next().filter(|line| line.starts_with("s_add_u32"));
    let offsets = stores.lines().filter(|line| line.starts_with("buffer_store")).take(dword_count);
    (
        addend.and_then(|line| line.rsplit(' ').next()),
        offsets.map(|line| line.split_once("offset:").map_or("0", |(_, offset)| offset)).collect(),
    )
}

#[test]
fn buffer_spill_lowerings_match_llvm() {
    let cases = [
        (1, 4092, None, vec!["4092"]),
        (1, 4096, Some("0x40000"), vec!["0"]),
        (2, 4088, None, vec!["4088", "4092"]),
        (2, 4092, Some("0x3ff00"), vec!["0", "4"]),
    ];
    for (dword_count, offset, addend, offsets) in cases {
        let [gfx900, gfx90a] = ["gfx900", "gfx90a"].map(|target| {
            extract_spill_stores(target, offset, &format!("--set width={dword_count}"))
        });
        assert_eq!(parse_lowering(&gfx900, dword_count), (addend, offsets));
        assert_eq!(gfx900, gfx90a);
        assert_snapshot!(format!("gfx900_{dword_count}_at_{offset}"), gfx900);
    }
}

#[test]
fn wave_size_scales_soffset() {
    for (wave, addend) in [(32, "0x20000"), (64, "0x40000")] {
        let stores = extract_spill_stores("gfx1030", 4096, &format!("--set wave={wave}"));
        assert_eq!(parse_lowering(&stores, 1).0, Some(addend));
        assert_snapshot!(format!("gfx1030_wave{wave}"), stores);
    }
}

#[test]
fn frame_offset_is_adjusted_in_place_if_no_sgpr_is_free() {
    assert_snapshot!(extract_spill_stores("gfx900", 4092, "--set free-sgpr=false"));
}

#[test]
fn soffset_is_unscaled_if_scaling_is_disabled() {
    assert_snapshot!(extract_spill_stores("gfx900", 4096, "--set scale=false"));
}

#[test]
fn scratch_instructions_are_never_scaled() {
    for target in ["gfx942", "gfx1100", "gfx1201"] {
        let stores = extract_spill_stores(target, 4092, "");
        assert!(stores.contains(if target == "gfx1201" { "offset:4096" } else { ", 0x1000\n" }));
        assert_snapshot!(format!("{target}_scratch"), stores);
    }
}

#[test]
fn far_spill_holds_a_spill_at_4096_by_default() {
    assert!(list_instructions("far-spill").iter().any(|line| line.ends_with("s7, 0x40000")));
}

#[test]
fn cas_loop_matches_snapshots() {
    for target in ["gfx900", "gfx942", "gfx1201"] {
        let instructions = list_instructions(&format!("cas --target {target}"));
        let find =
            |start: &str| instructions.iter().position(|line| line.starts_with(start)).unwrap();
        assert!(find("flat_atomic_cmpswap") < find("s_cbranch_execnz"));
        assert_snapshot!(format!("{target}_cas"), instructions[find("v_add_co_u32")..].join("\n"));
    }
}
