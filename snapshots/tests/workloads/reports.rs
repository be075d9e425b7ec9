//! Complete text reports and swizzle diagrams.

use crate::support::capture_output;
use insta::assert_snapshot;

#[test]
fn text_reports_match_snapshots() {
    assert_snapshot!("spill", capture_output("run spill --mode fast"));
    assert_snapshot!("cas", capture_output("run cas --grid 1 --block 64 --mode fast"));
    assert_snapshot!(
        "output_mismatch",
        capture_output("run far-spill --set scale=false --mode fast")
    );
}

#[test]
fn swizzle_diagrams_match_snapshots() {
    assert_snapshot!("swizzle_4096", capture_output("swizzle"));
    assert_snapshot!("swizzle_pair_at_4092", capture_output("swizzle --offset 4092 --dwords 2"));
    assert_snapshot!("swizzle_wave32", capture_output("swizzle --target gfx1030"));
    // Records of 16 bytes, one for each lane, with no swizzle.
    assert_snapshot!(
        "swizzle_off",
        capture_output("swizzle --descriptor 0x1000,0x100000,64,0x800000 --offset 4")
    );
}
