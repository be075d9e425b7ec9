//! Snapshot tests of a source, which needs clang, and of a launch file.

use wavetank_snapshots::Launch;

#[test]
fn weighted_sum() {
    let (values, mut totals) = ([1.5f32; 64], [0f32; 2]);
    let launch = Launch::new("kernels/weighted_sum.hip").device("mi210").grid(1).block(64);
    let summary = launch.argument(&values).argument(2f32).argument(&mut totals).run();
    assert_eq!(totals, [96.0, 96.0]);
    insta::assert_snapshot!(summary);
}

#[test]
fn launch_file() {
    insta::assert_snapshot!(Launch::new("../sum.toml").run());
}
