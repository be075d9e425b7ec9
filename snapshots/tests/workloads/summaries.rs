//! The crate's own API, as a user's test calls it.

use insta::assert_snapshot;
use wavetank_snapshots::Launch;

fn make_sum_launch<'a>(workgroup_count: u32) -> Launch<'a> {
    Launch::new("../examples/sum.hsaco").device("mi210").grid(workgroup_count).block([64, 1])
}

#[test]
fn code_object_and_launch_file_give_the_same_summary() {
    // The kernel takes its total as the bits of a float.
    let (values, mut total) = (vec![1.5f32; 64], [4f32.to_bits()]);
    let summary = make_sum_launch(1).argument(&values).argument(&mut total).run();
    assert_eq!(total, [100f32.to_bits()]);
    // In round r of 64, r lanes are left and one of them succeeds.
    assert_snapshot!(summary, @r"
    kernel: sum
    device: mi210 (gfx90a)
    waves per SIMD: 8
    limited by: wave slots
    spill bytes stored: 0
    spill bytes loaded: 0
    spill moves through registers: 0
    CAS attempts: 2080
    CAS retries: 2016
    ");
    assert_eq!(Launch::new("../examples/sum.toml").run().to_string(), summary.to_string());
}

#[test]
fn triton_kernel_takes_scalars_and_the_block_in_its_metadata() {
    let mut values = [1f32, 2.0, 3.0];
    let launch = Launch::new("../cli/tests/fixtures/triton-3.4/scale.hsaco").grid(1).check();
    launch.argument(&mut values[..]).argument(-2.5f32).argument(2).run();
    assert_eq!(values, [-2.5, -5.0, 3.0]);
}

#[test]
fn resources_and_cycles_appear_only_on_request() {
    let launch = Launch::new("spill").grid(1).set("live", 30).set("rounds", 1).set("budget", 24);
    let summary = launch.run();
    let (plain, cycle_count) = (summary.to_string(), summary.report.cycles.unwrap());
    let full = summary.with_resources().with_cycles().to_string();
    // 30 values and 3 other VGPRs exceed the budget by 9, which 256 lanes store twice.
    assert!(plain.contains(&format!("spill bytes stored: {}\n", 9 * 4 * 256 * 2)), "{plain}");
    for line in
        ["\nVGPRs: 24\n", "scratch bytes per lane: 36\n", &format!("cycles: {cycle_count}\n")]
    {
        assert!(full.contains(line) && !plain.contains(line), "{line:?} in:\n{full}");
    }
}

#[test]
fn fast_workgroups_cause_each_other_no_retries() {
    let summary = make_sum_launch(16).argument("f32x1024:1").argument("f32x1").fast().run();
    assert_eq!(summary.report.cas.failures, 16 * 2016);
}

#[test]
fn errors_name_their_cause_and_leave_slices_unchanged() {
    let mut total = [7u32];
    for (launch, expected) in [
        (make_sum_launch(1).argument(&[1f32; 63]).argument(&mut total), "out-of-bounds"),
        (make_sum_launch(1).argument(&[1f64; 64]).argument("f32x1"), "f64"),
        (make_sum_launch(1).argument("f32y1"), "argument \"f32y1\""),
        (make_sum_launch(0), "grid \"0\""),
        (make_sum_launch(1).device("mi999"), "mi999"),
        (Launch::new("../examples/sum.toml").argument(&[2f32; 64]).argument("f32x1"), "expect"),
    ] {
        let message = launch.try_run().unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
    assert_eq!(total, [7]);
}

#[test]
fn documented_test_is_that_of_the_example_crate() {
    let example = include_str!("../../../examples/snapshot-tests/tests/kernels.rs");
    let first_test = example.split("\n\n").skip(1).take(2).collect::<Vec<_>>().join("\n\n");
    assert!(include_str!("../../../docs/snapshots.md").contains(&first_test), "{first_test}");
}
