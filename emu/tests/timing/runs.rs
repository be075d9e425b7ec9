//! Properties of a whole run: contention, determinism, totals and estimates.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::Mutex;

use wavetank_emu::report::{Cause, FindingKind, Stalls};
use wavetank_emu::{Mode, Options, Timeline};

use crate::atomics::CAS_LOOP;
use crate::buffer_kernel::BufferKernel;
use crate::harness::{assert_near, format_loop, get_timing};
use crate::memory::STREAM;

/// The first instruction fetch, the kernel argument load and the first data access miss to DRAM.
const COLD_MISS_COUNT: u32 = 3;

/// Workgroup 0 waits for a flag that workgroup 7 sets, after a sleep.
const HANDSHAKE: &str = "s_cmp_eq_u32 s2, 7\ns_cbranch_scc0 1f\ns_sleep 127\nv_mov_b32 v2, 1
    global_atomic_or v1, v2, s[4:5]
    1:\ns_cmp_eq_u32 s2, 0\ns_cbranch_scc0 3f
    2:\nglobal_load_dword v2, v1, s[4:5] glc\ns_waitcnt vmcnt(0)\nv_cmp_eq_u32 vcc, 0, v2\ns_cbranch_vccnz 2b\n3:";

#[test]
fn each_cas_retry_takes_an_l2_round_trip_and_retries_grow_with_contention() {
    let kernel = BufferKernel::new("mi210", "");
    let single_wave = kernel.run(CAS_LOOP);
    assert_eq!((single_wave.cas.attempts, single_wave.cas.failures), (2080, 2016));
    // Each of the 64 iterations waits for L2, whose atomic unit serializes the remaining lanes.
    let parameters = kernel.get_parameters();
    assert!(single_wave.cycles.unwrap() > 64 * u64::from(parameters.l2_latency));
    let failure_cycles = parameters.atomic_lane_cycles * parameters.failed_cas_share;
    let atomic_cycles = (parameters.atomic_cycles + 63.0 / 2.0 * failure_cycles)
        .max(65.0 / 2.0 * parameters.atomic_channel_cycles);
    let issue_cycles = 7 * 4 + parameters.branch_cycles;
    let iteration_cycles = f64::from(parameters.l2_latency + issue_cycles) + atomic_cycles;
    let expected = f64::from(COLD_MISS_COUNT * parameters.dram_latency) + 64.0 * iteration_cycles;
    assert_near(single_wave.cycles.unwrap() as f64, expected, 0.05);

    let (contended, memory) =
        kernel.with_grid(4, 64).run_with_options(CAS_LOOP, Options::default());
    assert_eq!(memory[0], 4 * 64);
    assert!(contended.cas.failures > 2 * 4 * single_wave.cas.failures);
}

#[test]
fn polling_wave_waits_until_the_flag_is_set() {
    let kernel = BufferKernel::new("mi210", "");
    let cycles = kernel.with_grid(8, 64).run(HANDSHAKE).cycles.unwrap();
    assert!(cycles > 127 * 64);
    let expected = 127 * 64 + COLD_MISS_COUNT * kernel.get_parameters().dram_latency;
    assert_near(cycles as f64, expected, 0.05);
    let limited = Options { max_instructions: Some(5000), ..Options::default() };
    let (single_wave, _) = kernel.run_with_options(HANDSHAKE, limited);
    assert_eq!(single_wave.findings[0].kind, FindingKind::Hang);
}

#[test]
fn results_are_independent_of_the_thread_count_in_a_race() {
    let race = "v_lshlrev_b32 v1, 2, v0\nglobal_load_dword v2, v1, s[4:5]\ns_waitcnt vmcnt(0)
        v_mad_u32_u24 v2, v2, 3, s2\nglobal_store_dword v1, v2, s[4:5]\ns_barrier";
    let ends = ["", "global_atomic_swap v2, v1, v2, s[4:5] offset:1024 glc", "s_trap 2"];
    let devices = [("mi210", "compute_units = 8\ndies = 2"), ("mi300x", ""), ("rx6900xt", "")];
    for ((device, overrides), end) in devices.into_iter().flat_map(|it| ends.map(|end| (it, end))) {
        let lines = format!(
            "{}\ns_cmp_lt_u32 s2, 300\ns_cbranch_scc1 2f\n{end}\n2:",
            format_loop("", race, 3)
        );
        let lines = if device == "mi300x" { lines.replace("glc", "sc0") } else { lines };
        let kernel = BufferKernel::new(device, overrides).with_grid(500, 192);
        let run = |threads| {
            let threads = NonZeroUsize::new(threads);
            kernel
                .run_with_options(&lines, Options { threads, profile: true, ..Options::default() })
        };
        let single_threaded = run(1);
        assert!(
            [2, 2, 8].into_iter().all(|threads| run(threads) == single_threaded),
            "{device} {end}"
        );
    }
}

#[test]
fn contended_cas_loop_is_independent_of_the_thread_count() {
    let kernel = BufferKernel::new("mi210", "compute_units = 20").with_grid(80, 8);
    let run = |threads| {
        let threads = NonZeroUsize::new(threads);
        kernel.run_with_options(CAS_LOOP, Options { threads, profile: true, ..Options::default() })
    };
    let single_threaded = run(1);
    assert!(get_timing(&single_threaded.0).causes[Cause::MemoryQueue] > 0);
    assert!(run(4) == single_threaded);
}

#[test]
fn the_profile_and_the_timeline_sum_to_the_causes() {
    let spans = Mutex::new(Vec::new());
    let record_span = |span| spans.lock().unwrap().push(span);
    let options =
        Options { profile: true, timeline: Some(Timeline(&record_span)), ..Options::default() };
    let body = format!("{STREAM}\nv_sqrt_f32 v2, v4\nv_mov_b32 v3, v2\ns_barrier");
    let (report, _) = BufferKernel::new("mi210", "compute_units = 2")
        .with_grid(16, 256)
        .run_with_options(&format_loop("", &body, 3), options);
    let timing = get_timing(&report);

    let profile = timing.profile.as_ref().unwrap();
    assert_eq!(
        Stalls::from_fn(|cause| profile.values().map(|stalls| stalls[cause]).sum()),
        timing.causes
    );

    let (mut timeline_stalls, mut ends) = (Stalls::default(), BTreeMap::new());
    for span in spans.into_inner().unwrap() {
        timeline_stalls[span.cause] += span.end - span.start;
        let previous_end = ends.insert((span.workgroup, span.wave), span.end);
        assert!(previous_end.is_none_or(|end| end == span.start) && span.unit < 2 && span.simd < 4);
    }
    assert_eq!(
        (timeline_stalls, ends.len(), ends.into_values().max()),
        (timing.causes, 64, report.cycles)
    );
}

#[test]
fn estimate_is_within_2_percent_of_the_full_run() {
    let kernel =
        BufferKernel::new("mi210", "compute_units = 8\nl2_kib = 256").with_grid(10_001, 64);
    let lines =
        format_loop("", &format!("{}\ns_nop 15\ns_nop 15", STREAM.replace("s2, 8", "s2, 6")), 2);
    let kernel = BufferKernel { buffer_bytes: 10_001 << 10, ..kernel };
    let full = kernel.run(&lines);
    let (estimate, _) =
        kernel.run_with_options(&lines, Options { mode: Mode::Estimate, ..Options::default() });
    assert!(get_timing(&estimate).simulated_workgroups < 10_001);
    assert_eq!(estimate.instructions, full.instructions);
    assert_near(estimate.cycles.unwrap() as f64, full.cycles.unwrap() as f64, 0.02);
}
