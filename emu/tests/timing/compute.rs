//! Issue, pipes, LDS and the dispatcher.

use wavetank_emu::report::{Bottleneck, Cause, Resource};

use crate::buffer_kernel::BufferKernel;
use crate::harness::{assert_near, format_loop, format_repetition, get_timing};

#[test]
fn instruction_takes_the_cycles_of_its_class() {
    let cases = [
        ("mi210", "v_add_f32 v1, v0, v0", 4),
        ("mi210", "v_add_f64 v[2:3], v[0:1], v[0:1]", 4),
        ("mi100", "v_add_f64 v[2:3], v[0:1], v[0:1]", 8),
        ("mi100", "v_mul_lo_u32 v1, v0, v0", 16),
        ("mi210", "v_sqrt_f32 v1, v0", 16),
        ("mi210", "s_nop 2", 12),
        ("mi300x", "v_fma_f32 v1, v0, v0, v0", 4),
        ("rx6900xt", "v_add_f32 v1, v0, v0", 1),
    ];
    for (device, instruction, cycles) in cases {
        let kernel = BufferKernel::new(device, "").with_grid(1, 32);
        assert_eq!(
            kernel.measure_loop_cycles("", &format_repetition(8, instruction)),
            f64::from(8 * cycles),
            "{instruction}"
        );
    }
}

#[test]
fn rdna_waits_five_cycles_for_a_result() {
    let kernel = BufferKernel::new("rx6900xt", "").with_grid(1, 32);
    assert_eq!(
        kernel.measure_loop_cycles("", &format_repetition(8, "v_add_f32 v1, v1, v1")),
        7.0 * 5.0 + 1.0
    );
}

#[test]
fn rdna_memory_instructions_and_branches_wait_for_vector_writeback() {
    let kernel = BufferKernel::new("rx7900xtx", "vector_result_latency = 17").with_grid(1, 32);
    let load = "ds_load_b32 v2, v1\ns_waitcnt lgkmcnt(0)";
    let load_cycles = kernel.get_parameters().lds_latency + 1;
    let cases = [
        (load.to_owned(), load_cycles),
        (format!("v_mov_b32 v3, v0\n{load}"), 17 + load_cycles),
        ("v_cmpx_eq_u32 v0, v0\ns_cbranch_execz 2f\n2:".into(), 17 + 1),
    ];
    for (body, cycles) in cases {
        assert_eq!(kernel.measure_loop_cycles("", &body), f64::from(cycles), "{body}");
    }
}

#[test]
fn rdna4_scalar_operations_take_their_cycles() {
    let kernel = BufferKernel::new("rx9070xt", "").with_grid(1, 32);
    let dependent_adds = "s_add_co_i32 s8, s8, 1\ns_wait_alu 0xfffe";
    for (lines, cycles) in [(dependent_adds, 9), ("v_s_rcp_f32 s8, s9", 1)] {
        let actual = kernel.measure_loop_cycles("", &format_repetition(8, lines));
        assert_eq!(actual, f64::from(8 * cycles), "{lines}");
    }
}

#[test]
fn cdna3_coissues_plain_f32_arithmetic_of_two_waves() {
    let cases = [
        ("mi300x", "v_fma_f32 v1, v1, v0, v1", 2),
        ("mi355x", "v_fma_f32 v1, v1, v0, v1", 2),
        ("mi300x", "v_pk_fma_f32 v[2:3], v[2:3], v[0:1], v[2:3]", 4),
        ("mi210", "v_fma_f32 v1, v1, v0, v1", 4),
    ];
    for (device, instruction, cycles) in cases {
        let full_cu = BufferKernel::new(device, "").with_grid(1, 1024);
        let [short, long] = [20, 40].map(|iteration_count| {
            let lines = format_loop("", &format_repetition(16, instruction), iteration_count);
            full_cu.run(&lines).cycles.unwrap()
        });
        assert_near((long - short) as f64, 20 * 4 * 16 * cycles, 0.02);
    }
}

#[test]
fn prefetch_hides_the_misses_of_straight_line_code() {
    // Eight chunks of 256 bytes, each of which issues for longer than a miss takes.
    let lines = format_repetition(8 * 64 - 4, "s_nop 3");
    for (prefetch_bytes, miss_count) in [(0, 8), (256, 1)] {
        let overrides =
            format!("instruction_prefetch_bytes = {prefetch_bytes}\ntlb_miss_cycles = 0");
        let kernel = BufferKernel::new("mi210", &overrides);
        let fetch_cycles = get_timing(&kernel.run(&lines)).causes[Cause::Fetch];
        assert_near(fetch_cycles as f64, miss_count * kernel.get_parameters().dram_latency, 0.05);
    }
}

#[test]
fn matrix_products_take_their_documented_cycles() {
    let cases = [
        ("mi210", "v_mfma_f32_16x16x16f16 v[4:7], v[0:1], v[2:3], v[4:7]", 32),
        ("mi300x", "v_mfma_f32_16x16x16_f16 v[4:7], v[0:1], v[2:3], v[4:7]", 16),
        ("mi300x", "v_mfma_f32_16x16x4_f32 v[4:7], v0, v1, v[4:7]", 32),
        ("mi300x", "v_mfma_f64_4x4x4_4b_f64 v[4:5], v[0:1], v[2:3], v[4:5]", 16),
        ("rx7900xtx", "v_wmma_f32_16x16x16_f16 v[16:23], v[0:7], v[8:15], v[16:23]", 32),
        ("rx9070xt", "v_wmma_f32_16x16x16_f16 v[16:23], v[0:3], v[8:11], v[16:23]", 16),
    ];
    for (device, product, cycles) in cases {
        let kernel = BufferKernel::new(device, "").with_grid(1, 32);
        let [few, more] =
            [2, 6].map(|count| kernel.measure_loop_cycles("", &format_repetition(count, product)));
        assert_near(more - few, 4 * cycles, 0.25);
        let report = kernel.run(&format_loop("", product, 8));
        let busy =
            get_timing(&report).utilisation[Resource::Matrix] * report.cycles.unwrap() as f64;
        assert_near(busy, f64::from(8 * cycles) / 4.0, 1e-9);
    }
}

#[test]
fn waves_serialize_on_one_pipe_and_overlap_on_different_pipes() {
    let full_cu = BufferKernel::new("mi210", "").with_grid(1, 1024);
    let (vector, scalar) =
        (format_repetition(16, "v_mov_b32 v1, v0"), format_repetition(13, "s_mov_b32 s8, 0"));
    for body in [vector.clone(), format!("{vector}\n{scalar}")] {
        let [short, long] =
            [50, 100].map(|iteration_count| full_cu.run(&format_loop("", &body, iteration_count)));
        assert_near((long.cycles.unwrap() - short.cycles.unwrap()) as f64, 50 * 4 * 16 * 4, 0.05);
        assert_eq!(get_timing(&long).bound, Bottleneck::Throughput(Resource::VectorAlu));
    }
}

#[test]
fn lds_takes_one_pass_per_bank_conflict() {
    let kernel = BufferKernel::new("mi210", "");
    for (stride, pass_count) in [(0, 1), (1, 1), (2, 2), (3, 1), (8, 8), (32, 32)] {
        let setup = format!("v_mul_u32_u24 v1, {}, v0", 4 * stride);
        let cycles = kernel.measure_loop_cycles(&setup, "ds_read_b32 v2, v1\ns_waitcnt lgkmcnt(0)");
        assert_eq!(
            cycles,
            f64::from(kernel.get_parameters().lds_latency + 2 * pass_count),
            "stride {stride}"
        );
    }
}

/// rocprofiler-compute's manual gives 8 and 20 cycles on each of two ports.
#[test]
fn lds_store_transfers_its_addresses_and_data() {
    let kernel = BufferKernel::new("mi210", "");
    for (shift, store, cycles) in
        [(2, "ds_write_b32 v1, v0", 4), (4, "ds_write_b128 v1, v[4:7]", 10)]
    {
        let setup = format!("v_lshlrev_b32 v1, {shift}, v0");
        let actual = kernel.measure_loop_cycles(&setup, &format!("{store}\ns_waitcnt lgkmcnt(0)"));
        assert_eq!(actual, f64::from(kernel.get_parameters().lds_latency + cycles), "{store}");
    }
}

#[test]
fn halves_of_rdna_lds_work_in_parallel_only_in_cu_mode() {
    // 16 waves on one WGP each make 64 loads of 32 passes.
    let lines = format!("v_lshlrev_b32 v1, 7, v0\n{}", format_repetition(64, "ds_load_b32 v2, v1"));
    for (is_cu_mode, lds_count) in [(false, 1), (true, 2)] {
        let kernel = BufferKernel::new("rx7900xtx", "compute_units = 2").with_grid(16, 32);
        let cycles = BufferKernel { is_cu_mode, ..kernel }.run(&lines).cycles.unwrap();
        assert_near(cycles as f64, 16 * 64 * 32 / lds_count, 0.12);
    }
}

#[test]
fn barrier_stalls_until_the_slowest_wave_arrives() {
    let lines = "v_readfirstlane_b32 s8, v0\ns_cmp_eq_u32 s8, 0\ns_cbranch_scc1 1f\ns_sleep 100\n1:\ns_barrier";
    let report = BufferKernel::new("mi210", "").with_grid(1, 128).run(lines);
    assert_near(get_timing(&report).causes[Cause::Barrier] as f64, 100 * 64, 0.01);
}

#[test]
fn short_waves_are_bound_by_the_dispatch_rate() {
    let kernel = BufferKernel::new("mi210", "wave_cycles = 10\nshader_engines = 8");
    let [short, long] = [2000, 4000].map(|grid| kernel.with_grid(grid, 256).run(""));
    assert_near((long.cycles.unwrap() - short.cycles.unwrap()) as f64, 2000 * 4 * 10 / 8, 0.02);
    assert_eq!(get_timing(&long).bound, Bottleneck::Throughput(Resource::Dispatcher));
}
