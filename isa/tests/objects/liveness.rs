//! Live register counts of short programs.

use wavetank_isa::{
    analysis::{LiveRegisters, Liveness, decode_kernel_and_callees},
    object::CodeObject,
};

use crate::clang;

fn assert_live_counts(target: &str, program: &str) {
    assert_counts(target, program, |live| live.vgprs);
}

/// Each line is the number of registers live before an instruction, and then the instruction.
fn assert_counts(target: &str, program: &str, get_count: fn(&LiveRegisters) -> u32) {
    let lines = program.trim().lines().map(|line| line.trim().split_once(' ').unwrap());
    let (expected, code): (Vec<u32>, Vec<_>) =
        lines.map(|(live, text)| (live.parse::<u32>().unwrap(), text)).unzip();
    let registers = ".amdhsa_next_free_vgpr 256\n.amdhsa_next_free_sgpr 8";
    let file = clang::assemble(&format!("-mcpu={target} -c"), &code.join("\n"), registers);
    let object = CodeObject::parse(&file).unwrap();
    let (_, graph) = &decode_kernel_and_callees(&object, &object.kernels()[0]).unwrap()[0];
    let actual: Vec<_> = Liveness::analyze(graph, 1).live.iter().map(get_count).collect();
    assert_eq!(actual, expected, "{target}: {program}");
}

#[test]
#[ignore = "needs LLVM 22"]
fn destination_stays_live_when_it_is_read() {
    for (target, instruction, live) in [
        ("gfx906", "v_mul_f32 v1, v0, v0", 1),
        ("gfx906", "v_fmac_f32 v1, v0, v0", 2),
        ("gfx906", "ds_read_u16_d16 v1, v0", 2),
        ("gfx906", "v_add_f16 v1, v0, v0", 1),
        ("gfx1030", "v_add_f16 v1, v0, v0", 2),
        ("gfx1100", "v_dual_fmac_f32 v1, v0, v0 :: v_dual_mov_b32 v2, 0", 2),
        ("gfx1201", "v_add_f16 v1, v0, v0", 2),
    ] {
        assert_live_counts(
            target,
            &format!(
                "1 v_mov_b32 v1, 0\n{live} {instruction}\n1 v_readfirstlane_b32 s0, v1\n0 s_endpgm"
            ),
        );
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn loop_invariant_is_live_throughout_the_loop() {
    assert_live_counts(
        "gfx900",
        "1 v_mov_b32 v1, 3
         2 again: v_add_u32 v2, v0, v1
         2 v_add_u32 v0, v2, v2
         2 s_cbranch_scc1 again
         1 ds_write_b32 v0, v0
         0 s_endpgm",
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn divergent_write_does_not_kill_a_register() {
    assert_live_counts(
        "gfx900",
        "1 v_mov_b32 v1, 0
         2 s_and_saveexec_b64 s[0:1], vcc
         1 v_mov_b32 v1, 1
         2 s_or_b64 exec, exec, s[0:1]
         2 ds_write_b32 v0, v1
         0 s_endpgm",
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn register_is_not_live_before_its_first_definition() {
    assert_live_counts(
        "gfx900",
        "0 s_mov_b32 s0, 1\n0 v_writelane_b32 v5, s0, 0\n1 v_readlane_b32 s1, v5, 0\n0 s_endpgm",
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn arguments_are_live_up_to_a_call_and_results_after_it() {
    assert_live_counts(
        "gfx900",
        "0 v_mov_b32 v0, 1
         1 v_mov_b32 v1, 2
         2 s_swappc_b64 s[30:31], s[4:5]
         2 ds_write_b32 v0, v2
         0 s_endpgm",
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn register_range_is_counted_across_mask_boundaries() {
    assert_live_counts(
        "gfx900",
        "1 ds_read_b64 v[127:128], v0
         2 v_mov_b32 v255, 0
         3 ds_write_b64 v255, v[127:128]
         0 s_endpgm",
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn sgprs_exclude_vcc_and_are_written_under_any_exec() {
    let program = "
        2 s_load_dwordx2 s[2:3], s[0:1], 0
        2 s_mov_b32 s6, 1
        2 v_cmp_eq_u32 vcc, s2, v0
        1 s_and_saveexec_b64 s[4:5], vcc
        3 s_mov_b32 s6, s3
        3 s_or_b64 exec, exec, s[4:5]
        1 v_mov_b32 v0, s6
        0 s_endpgm";
    assert_counts("gfx906", program, |live| live.sgprs);
}
