//! Atomic units, LDS atomics and contended CAS loops.

use wavetank_emu::Options;
use wavetank_emu::report::{Bottleneck, MemoryLevelId, Resource};

use crate::buffer_kernel::BufferKernel;
use crate::harness::{assert_near, get_memory_level, get_timing};

/// Each lane adds one to the first dword.
pub const CAS_LOOP: &str = "global_load_dword v3, v1, s[4:5]\ns_waitcnt vmcnt(0)
    1:\nv_add_u32 v2, 1, v3\nglobal_atomic_cmpswap v4, v1, v[2:3], s[4:5] glc\ns_waitcnt vmcnt(0)
    v_cmp_ne_u32 vcc, v4, v3\nv_mov_b32 v3, v4\ns_and_b64 exec, exec, vcc\ns_cbranch_execnz 1b";

/// Lane `i` adds to the dword at index `(i & index_mask) * stride`.
fn format_add(index_mask: u32, stride: u32) -> String {
    let stride_bytes = 4 * stride;
    format!(
        "v_and_b32 v1, {index_mask}, v0\nv_mul_u32_u24 v1, {stride_bytes}, v1\nglobal_atomic_add v1, v0, s[4:5]"
    )
}

fn assert_cycles_per_wave(overrides: &str, lines: &str, expected_cycles: u32) {
    let report = BufferKernel::new("mi210", overrides).with_grid(1000, 64).run(lines);
    assert_near(report.cycles.unwrap() as f64, 1000 * expected_cycles, 0.05);
    assert_eq!(get_timing(&report).bound, Bottleneck::Throughput(Resource::Atomics));
}

#[test]
fn lanes_on_one_address_are_serialized_in_any_order() {
    let overrides = "atomic_cycles = 20\natomic_lane_cycles = 10";
    // 64 lanes on 1, 4 and 16 addresses of one sector.
    for (index_mask, operation_count) in [(0, 64), (3, 16), (15, 4)] {
        assert_cycles_per_wave(
            overrides,
            &format_add(index_mask, 1),
            20 + 10 * (operation_count - 1),
        );
    }
}

#[test]
fn channel_executes_one_sector_at_a_time() {
    // A channel holds 256 consecutive bytes. Each quarter of a wave is a separate operation.
    for (index_mask, stride, operation_count) in [(63, 1, 4), (15, 4, 16), (15, 64, 4)] {
        let overrides = "atomic_channel_cycles = 30\nl2_channels = 64";
        assert_cycles_per_wave(overrides, &format_add(index_mask, stride), 30 * operation_count);
    }
}

#[test]
fn atomics_of_cdna3_execute_beyond_l2() {
    let kernel =
        BufferKernel::new("mi300x", "atomic_cycles = 20\nl3_contention = 0").with_grid(1, 1);
    let add = "global_atomic_add v2, v0, v0, s[4:5] sc0\ns_waitcnt vmcnt(0)";
    let expected = kernel.get_parameters().l3_latency + 20 + 4;
    assert_eq!(kernel.measure_loop_cycles("", add), f64::from(expected));
    let report = kernel.run(add);
    let written_bytes = [MemoryLevelId::L2, MemoryLevelId::L3]
        .map(|level| get_memory_level(&report, level).data.write_bytes);
    assert_eq!(written_bytes, [0, 64]);
}

#[test]
fn lds_atomic_takes_one_pass_per_lane_in_a_bank() {
    let kernel = BufferKernel::new("mi210", "");
    for (index_mask, pass_count) in [(0, 32), (3, 8), (7, 4)] {
        let setup = format!("v_and_b32 v1, {index_mask}, v0\nv_lshlrev_b32 v1, 2, v1");
        assert_eq!(
            kernel.measure_loop_cycles(&setup, "ds_add_u32 v1, v0\ns_waitcnt lgkmcnt(0)"),
            f64::from(kernel.get_parameters().lds_latency + 2 * pass_count),
        );
    }
}

#[test]
fn contended_cas_loop_is_retried_by_two_waves_per_compute_unit() {
    const WAVE_COUNT: u32 = 64;
    const ATTEMPT_CYCLES: u32 = 1000;
    let overrides =
        format!("compute_units = 2\natomic_cycles = {ATTEMPT_CYCLES}\nfailed_cas_share = 0");
    let kernel = BufferKernel::new("mi210", &overrides).with_grid(WAVE_COUNT, 64);
    let (report, memory) = kernel.run_with_options(CAS_LOOP, Options::default());
    assert_eq!(memory[0], 64 * WAVE_COUNT);
    // One attempt of the 2 * 2 active waves succeeds, not one of the 16 resident waves.
    assert_near(report.cycles.unwrap() as f64, 64 * WAVE_COUNT * 4 * ATTEMPT_CYCLES, 0.15);
}

#[test]
fn old_spinning_waves_do_not_starve_a_young_one() {
    // The last wave swaps 0 for 1. The others swap 1 for 1, and end when that succeeds.
    let lines = "s_cmp_lg_u32 s2, 7\ns_cselect_b32 s8, 1, 0\nv_mov_b32 v2, 1\nv_mov_b32 v3, s8
        s_cbranch_scc1 1f\ns_sleep 127
        1:\nglobal_atomic_cmpswap v4, v0, v[2:3], s[4:5] glc\ns_waitcnt vmcnt(0)
        v_cmp_ne_u32 vcc, v4, v3\ns_cbranch_vccnz 1b";
    let kernel =
        BufferKernel::new("mi210", "compute_units = 1\natomic_cycles = 1000").with_grid(8, 1);
    let options = Options { max_instructions: Some(100_000), ..Options::default() };
    let (report, memory) = kernel.run_with_options(lines, options);
    assert_eq!((report.findings, memory[0]), (vec![], 1));
}
