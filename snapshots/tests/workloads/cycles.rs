//! Cycle counts, which change whenever the timing model is tuned. No other snapshot has any.

use insta::assert_snapshot;
use wavetank_snapshots::Launch;

use crate::support::{format_table, row};

/// Returns the cycle count for each of the `values` of `parameter`, and asserts their snapshot.
fn measure_cycles<const N: usize>(
    workload: &str,
    configure: fn(Launch) -> Launch,
    parameter: &str,
    values: [&str; N],
) -> [u64; N] {
    let cycles = values.map(|value| {
        configure(Launch::new(workload)).set(parameter, value).run().report.cycles.unwrap()
    });
    let rows = values.iter().zip(cycles).map(|(value, cycles)| row![value, cycles]);
    assert_snapshot!(format!("{workload}_{parameter}"), format_table([parameter, "cycles"], rows));
    cycles
}

#[test]
fn added_waves_hide_latency_with_diminishing_returns() {
    let [one, two, five, ten] = measure_cycles(
        "latency",
        |launch| launch.set("loads", 2).set("work", 32),
        "waves",
        ["1", "2", "5", "10"],
    );
    assert!(one > two && two > five);
    assert!(one - two > five.abs_diff(ten));
}

#[test]
fn spills_add_cycles_if_occupancy_is_unchanged() {
    let [heavy, light, none] =
        measure_cycles("spill", |launch| launch.grid(4), "budget", ["24", "64", "74"]);
    assert!(heavy > light && light > none);
}

#[test]
fn cas_loop_slows_with_contention_and_is_slower_than_a_native_atomic() {
    assert!(
        measure_cycles("cas", |launch| launch.grid(4), "contention", ["1", "8", "64"]).is_sorted()
    );
    let [looped, native] =
        measure_cycles("cas", |launch| launch.grid(4), "atomic", ["loop", "native"]);
    assert!(looped > native);
}

#[test]
fn divergent_indices_cost_more_than_uniform_ones() {
    let [uniform, divergent] = measure_cycles(
        "private-array",
        |launch| launch.grid(64),
        "index",
        ["uniform", "divergent"],
    );
    assert!(divergent > uniform);
}
