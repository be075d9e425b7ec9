//! Coalescing, caches, bandwidth and atomics.

use wavetank_emu::report::{Bottleneck, Cause, MemoryLevelId, Resource};
use wavetank_emu::{Options, Parameters};

use crate::buffer_kernel::BufferKernel;
use crate::harness::{assert_near, format_loop, format_repetition, get_memory_level, get_timing};

/// Each work-item of 256 in a workgroup loads its own 16 bytes.
pub const STREAM: &str = "v_lshl_add_u32 v1, s2, 8, v0\nv_lshlrev_b32 v1, 4, v1
    global_load_dwordx4 v[4:7], v1, s[4:5]\ns_waitcnt vmcnt(0)";

/// The cycles for which a dword load occupies the vector cache.
const PASS_CYCLES: u32 = 4;

#[test]
fn load_takes_the_latency_of_the_level_that_hits() {
    let kernel = BufferKernel::new("mi210", "");
    let load = |policy| format!("global_load_dword v2, v1, s[4:5] {policy}\ns_waitcnt vmcnt(0)");
    let parameters = kernel.get_parameters();
    assert_eq!(
        kernel.measure_loop_cycles("", &load("")),
        f64::from(parameters.l1_latency + PASS_CYCLES)
    );
    assert_eq!(
        kernel.measure_loop_cycles("", &load("glc")),
        f64::from(parameters.l2_latency + PASS_CYCLES)
    );
    let next_line = format!("{}\nv_add_u32 v1, 128, v1", load(""));
    assert_eq!(
        kernel.measure_loop_cycles("", &next_line),
        f64::from(parameters.dram_latency + PASS_CYCLES + 4)
    );
    let scalar = "s_load_dword s8, s[4:5], 0\ns_waitcnt lgkmcnt(0)";
    assert_eq!(kernel.measure_loop_cycles("", scalar), f64::from(parameters.scalar_latency));
}

#[test]
fn lanes_coalesce_into_sectors() {
    for (stride, sector_count) in [(0, 1), (4, 4), (8, 8), (64, 64), (256, 64)] {
        let lines = format!("v_mul_u32_u24 v1, {stride}, v0\nglobal_load_dword v2, v1, s[4:5]");
        assert_eq!(
            get_memory_level(&BufferKernel::new("mi210", "").run(&lines), MemoryLevelId::L1)
                .data
                .read_bytes,
            64 * sector_count
        );
    }
}

#[test]
fn cache_hits_only_if_the_working_set_fits() {
    let kernel = BufferKernel::new("mi210", "l1_kib = 16");
    for (kib, hit_rate) in [(16, 0.5), (18, 0.0)] {
        let pass = format_loop(
            "v_lshlrev_b32 v1, 4, v0",
            "global_load_dwordx4 v[4:7], v1, s[4:5]\nv_add_u32 v1, 1024, v1",
            kib,
        );
        assert_eq!(
            get_memory_level(&kernel.run(&format_repetition(2, &pass)), MemoryLevelId::L1).hit_rate,
            Some(hit_rate)
        );
    }
}

#[test]
fn stream_is_bound_by_dram_bandwidth() {
    let overrides =
        "clock_mhz = 1000\ndram_gb_s = 200\ndram_read_share = 0.5\ndram_switch_bytes = 0";
    let kernel = BufferKernel {
        buffer_bytes: 8 << 20,
        ..BufferKernel::new("mi210", overrides).with_grid(2048, 256)
    };
    let report = kernel.run(STREAM);
    assert_near(report.cycles.unwrap() as f64, (8 << 20) / 100, 0.05);
    assert_eq!(get_timing(&report).bound, Bottleneck::Throughput(Resource::Dram));
}

#[test]
fn warm_launch_hits_and_produces_the_output_of_one_launch() {
    let kernel = BufferKernel::new("mi210", "").with_grid(16, 256);
    let lines = format!("{STREAM}\nv_add_u32 v4, 1, v4\nglobal_store_dword v1, v4, s[4:5]");
    let [(cold, cold_output), (warm, warm_output)] = [false, true]
        .map(|warm| kernel.run_with_options(&lines, Options { warm, ..Options::default() }));
    assert_eq!(get_memory_level(&warm, MemoryLevelId::L2).hit_rate, Some(1.0));
    assert!(
        get_memory_level(&cold, MemoryLevelId::Dram).data.read_bytes >= 1 << 16
            && warm.cycles < cold.cycles
    );
    assert!(cold_output == warm_output && cold_output[0] == 1);
}

#[test]
fn scratch_evicts_data_and_is_counted_separately() {
    let kernel = BufferKernel { scratch_bytes: 1024, ..BufferKernel::new("mi300x", "l1_kib = 32") };
    for (row_count, hit_bytes) in [(16, 256), (256, 0)] {
        let spill = format_loop(
            "s_mov_b32 s8, 0",
            "scratch_store_dword off, v0, s8\ns_add_u32 s8, s8, 4",
            row_count,
        );
        let load = "v_lshlrev_b32 v1, 2, v0\nglobal_load_dword v2, v1, s[4:5]\ns_waitcnt vmcnt(0)";
        let report = kernel.run(&format!("{load}\n{spill}\ns_waitcnt vmcnt(0)\n{load}"));
        assert_eq!(get_memory_level(&report, MemoryLevelId::L1).data.hit_bytes, hit_bytes);
        assert_eq!(
            get_memory_level(&report, MemoryLevelId::L2).scratch.write_bytes,
            256 * u64::from(row_count)
        );
        assert!(get_timing(&report).causes[Cause::Scratch] > 0);
    }
}

#[test]
fn gather_that_overflows_a_set_misses_in_batches() {
    let overrides = "l1_ways = 16\nl1_conflict_kib = 1\nl2_contention = 0";
    let kernel = BufferKernel { buffer_bytes: 1 << 17, ..BufferKernel::new("mi210", overrides) };
    let Parameters { l1_latency, l2_latency, .. } = *kernel.get_parameters();
    // The 64 lines are in 8, 2 or 1 sets. A batch leaves at a line per cycle.
    let cases =
        [(1024 + 128, l1_latency), (512, 2 * (l2_latency + 31)), (1024, 4 * (l2_latency + 15))];
    for (stride, latency) in cases {
        let setup = format!("v_mul_u32_u24 v1, {stride}, v0");
        let load = "global_load_dword v2, v1, s[4:5]\ns_waitcnt vmcnt(0)";
        assert_near(kernel.measure_loop_cycles(&setup, load), latency + 64, 0.02);
    }
}

#[test]
fn l2_miss_fetches_the_line_size_of_the_target() {
    let gather = "v_lshlrev_b32 v1, 7, v0\nglobal_load_dword v2, v1, s[4:5]";
    for (device, line_bytes) in [("mi100", 64), ("mi210", 128)] {
        let [empty, loaded] = ["", gather].map(|lines| {
            let report = BufferKernel::new(device, "").run(lines);
            get_memory_level(&report, MemoryLevelId::Dram).data.read_bytes
        });
        assert_eq!(loaded - empty, 64 * line_bytes, "{device}");
    }
}

#[test]
fn partial_write_takes_its_share_of_a_sector() {
    let overrides = "l2_channels = 1\nl2_write_bytes = 4\nl2_partial_write_share = 0.75";
    let kernel = BufferKernel::new("mi210", overrides).with_grid(200, 64);
    // A whole sector takes 16 cycles.
    for (stride, wave_cycles) in [(16, 16 * 16), (64, 64 * 12)] {
        let lines =
            format!("v_mul_u32_u24 v1, {stride}, v0\nglobal_store_dwordx4 v1, v[4:7], s[4:5]");
        assert_near(kernel.run(&lines).cycles.unwrap() as f64, 200 * wave_cycles, 0.05);
    }
}
