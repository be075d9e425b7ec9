//! The prebuilt kernels that the tests of every crate load are up to date.

use wavetank_oracle::prebuilt::{REBUILD_COMMAND, read_archive, rebuild_stale_kernels};

#[test]
#[ignore = "needs LLVM 22"]
fn prebuilt_kernels_match_clang_output() {
    let archive = read_archive();
    assert!(!archive.is_empty());
    let stale_count = rebuild_stale_kernels(&archive).len();
    assert_eq!(stale_count, 0, "prebuilt kernels are stale; run: {REBUILD_COMMAND}");
}
