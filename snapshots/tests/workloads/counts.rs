//! Exact counts, which must not depend on the timing model.

use insta::assert_snapshot;
use wavetank_snapshots::{Launch, Report};
use wavetank_tools::occupancy::explain::get_limiter_name;
use wavetank_tools::render::text::format_list;

use crate::{
    TARGETS,
    support::{format_table, row},
};

/// One workgroup, by default of 256 work-items, in fast mode.
fn make_launch(workload: &str, target: &str) -> Launch<'static> {
    Launch::new(workload).target(target).grid(1).fast()
}

fn get_waves_per_simd(report: &Report) -> f64 {
    report.occupancy.limit.waves_per_simd
}

fn format_limiters(report: &Report) -> String {
    format_list(report.occupancy.limit.limiters.iter().map(|&limiter| get_limiter_name(limiter)))
}

#[test]
fn spill_traffic_follows_the_vgpr_budget() {
    const LIVE: u64 = 150;
    const ROUNDS: u64 = 3;
    for (target, _) in TARGETS {
        let rows = [24, 48, 64, 96, 128, 151, 152].map(|budget| {
            let launch = make_launch("spill", target).set("live", LIVE).set("rounds", ROUNDS);
            let report = launch.set("budget", budget).run().report;
            // The id and the factor take two VGPRs, and a spilled value passes through a third.
            let spilled_count = if LIVE + 2 <= budget { 0 } else { LIVE + 3 - budget };
            // Each is stored at its definition and after each iteration, and loaded in each
            // iteration and at the end.
            let bytes = spilled_count * 4 * (ROUNDS + 1) * 256;
            let (scratch, resources) = (&report.scratch, &report.resources);
            assert_eq!([scratch.spill_store_bytes, scratch.spill_load_bytes], [bytes; 2]);
            assert_eq!(u64::from(resources.scratch_bytes_per_lane), 4 * spilled_count);
            assert_eq!(u64::from(resources.vgprs), budget);
            row![
                budget,
                resources.allocated_vgprs,
                get_waves_per_simd(&report),
                spilled_count,
                bytes
            ]
        });
        let headings = ["budget", "allocated", "waves/SIMD", "spilled", "bytes each way"];
        assert_snapshot!(format!("spill_{target}"), format_table(headings, rows));
    }
}

#[test]
fn occupancy_steps_at_granule_boundaries() {
    // From AMD's manuals: the VGPRs of a SIMD, their granule, and its wave slots.
    let register_files = [
        ("gfx900", 64u32, 256u32, 4, 10),
        ("gfx90a", 64, 512, 8, 8),
        ("gfx942", 64, 512, 8, 8),
        ("gfx1030", 32, 1024, 16, 16),
        ("gfx1030", 64, 512, 8, 16),
        ("gfx1100", 32, 1536, 24, 16),
        ("gfx1100", 64, 768, 12, 16),
        ("gfx1201", 32, 1536, 24, 16),
    ];
    for (target, wave, vgpr_file_size, granule, wave_slot_count) in register_files {
        let rows = [48u32, 49, 64, 65, 96, 97, 120, 121, 128, 129].map(|vgprs| {
            // A block of four waves puts one on each SIMD.
            let launch = make_launch("granule", target).set("wave", wave).block(4 * wave);
            let report = launch.set("vgprs", vgprs).run().report;
            let allocated = vgprs.next_multiple_of(granule);
            assert_eq!(
                [report.resources.vgprs, report.resources.allocated_vgprs],
                [vgprs, allocated]
            );
            assert_eq!(
                get_waves_per_simd(&report),
                f64::from((vgpr_file_size / allocated).min(wave_slot_count))
            );
            row![vgprs, allocated, get_waves_per_simd(&report)]
        });
        assert_snapshot!(
            format!("granule_{target}_wave{wave}"),
            format_table(["VGPRs", "allocated", "waves/SIMD"], rows)
        );
    }
}

#[test]
fn cas_retries_follow_the_contention() {
    for (target, lane_count) in TARGETS {
        let contentions =
            [1, 2, 8, 32, 64].into_iter().filter(|&contention| contention <= lane_count);
        let rows = contentions.map(|contention| {
            let run_atomic = |atomic| {
                let launch = make_launch("cas", target).block(lane_count as u32);
                launch.set("contention", contention).set("atomic", atomic).run().report.cas
            };
            let cas = run_atomic("loop");
            // In each iteration, one lane per counter succeeds and exits the loop.
            assert_eq!(cas.attempts, lane_count / contention * (1..=contention).sum::<u64>());
            assert_eq!(
                [cas.attempts - cas.failures, cas.loops[0].rounds],
                [lane_count, contention]
            );
            assert_eq!(run_atomic("native").attempts, 0);
            row![contention, cas.loops[0].rounds, cas.attempts, cas.failures]
        });
        assert_snapshot!(
            format!("cas_{target}"),
            format_table(["contention", "rounds", "attempts", "failures"], rows)
        );
    }
}

#[test]
fn private_array_traffic_is_not_counted_as_spills() {
    let mut rows = Vec::new();
    for (target, _) in TARGETS {
        for index in ["uniform", "divergent"] {
            let launch = make_launch("private-array", target).set("length", 8).set("reads", 20);
            let scratch = launch.set("index", index).run().report.scratch;
            let spilled_count = scratch.spill_store_bytes + scratch.spill_load_bytes;
            assert_eq!(
                [scratch.store_bytes, scratch.load_bytes, spilled_count],
                [8 * 4 * 256, 20 * 4 * 256, 0]
            );
            rows.push(row![target, index, scratch.store_bytes, scratch.load_bytes, spilled_count]);
        }
    }
    assert_snapshot!(format_table(
        ["target", "index", "stored", "loaded", "of which spills"],
        rows
    ));
}

#[test]
fn lds_size_limits_occupancy() {
    let mut rows = Vec::new();
    for target in ["gfx900", "gfx942", "gfx1100"] {
        for lds in [4096u32, 16384, 16388, 21504, 21800, 65536] {
            let report = make_launch("lds-limit", target).set("lds", lds).run().report;
            if target == "gfx900" {
                assert_eq!(
                    get_waves_per_simd(&report),
                    f64::from((65536 / lds.next_multiple_of(512)).min(10))
                );
            }
            rows.push(row![
                target,
                lds,
                report.resources.vgprs,
                get_waves_per_simd(&report),
                format_limiters(&report)
            ]);
        }
    }
    assert_snapshot!(format_table(["target", "LDS", "VGPRs", "waves/SIMD", "limited by"], rows));
}

#[test]
fn matmul_trades_reuse_for_occupancy_and_spills() {
    for target in ["gfx900", "gfx90a", "gfx1100"] {
        let rows = [1u64, 2, 4, 8, 16].map(|tile| {
            let report =
                make_launch("matmul", target).set("depth", 16).set("tile", tile).run().report;
            // A wave stages 2t dwords, then reads 2t in each of 16 steps.
            assert_eq!(report.instructions.lds, report.launch.waves * 2 * tile * 17);
            let reads_per_product = 2.0 / tile as f64;
            let spilled_count = report.scratch.spill_store_bytes;
            row![
                tile,
                reads_per_product,
                report.resources.vgprs,
                get_waves_per_simd(&report),
                spilled_count
            ]
        });
        let headings =
            ["tile", "LDS reads per product", "VGPRs", "waves/SIMD", "spill bytes stored"];
        assert_snapshot!(format!("matmul_{target}"), format_table(headings, rows));
    }
}
