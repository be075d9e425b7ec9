//! Missing dynamic LDS is a finding of every run, and other accesses past LDS are not.

use rayon::prelude::*;
use wavetank_oracle::llvm;

use super::GENERATIONS;
use crate::findings::expect_finding;
use crate::{BuiltKernel, CommandExt, assert_contains_all};

const COMMANDS: [&str; 4] = ["run --mode fast", "run --mode timed", "run --mode estimate", "check"];

fn build_kernel(target: &str, level: &str, body: &str) -> BuiltKernel {
    let source = format!(
        "{}extern __attribute__((address_space(3))) u32 dynamic_lds[];
         KERNEL(test) {{ u32 *tile = (u32 *)dynamic_lds; {body} }}",
        include_str!("prelude.h")
    );
    BuiltKernel::new(llvm::run_clang("c++", target, &source, &[level, "-std=c++20"]).unwrap())
}

fn make_launch_command(
    built: &BuiltKernel,
    command: &str,
    lds_bytes: u32,
) -> std::process::Command {
    built.make_command(&format!(
        "{command} --grid 1 --block 32 --lds {lds_bytes} --arg u32x32:iota --arg u32x32"
    ))
}

#[test]
#[ignore = "needs LLVM 22"]
fn insufficient_lds_is_reported_in_every_mode() {
    GENERATIONS.par_iter().for_each(|target| {
        let built = build_kernel(target, "-O2", "tile[T] = in[T]; SYNC(); out[T] = tile[31 - T];");
        for command in COMMANDS {
            // The last two are inside the allocation granule.
            for lds_bytes in [0, 64, 127] {
                let advice =
                    format!("needs 128 bytes of dynamic LDS and the launch has {lds_bytes}");
                let output = make_launch_command(&built, command, lds_bytes).expect_check_failure();
                assert_contains_all(&output, &["lds-out-of-bounds", &advice, "--lds"]);
            }
        }
        make_launch_command(&built, "run --save 1=out", 128).expect_success();
        assert_eq!(built.read_dwords("out"), Vec::from_iter((0..32).rev()));
    });
}

#[test]
#[ignore = "needs LLVM 22"]
fn insufficient_lds_is_reported_after_static_lds_and_for_atomics() {
    let bodies = [
        "SHARED(u32, fixed, [32]); fixed[T] = 1; tile[T] = T; SYNC(); out[T] = tile[T ^ 1] + fixed[in[T]];",
        "ADD(tile[T], 1);",
    ];
    for (body, level) in bodies.into_iter().flat_map(|body| [(body, "-O0"), (body, "-O2")]) {
        let built = build_kernel("gfx90a", level, body);
        for lds_bytes in [0, 124] {
            let finding = expect_finding(&mut make_launch_command(&built, "run", lds_bytes));
            assert_contains_all(
                finding["message"].as_str().unwrap(),
                &["needs 128 bytes", "--lds"],
            );
        }
        make_launch_command(&built, "run", 128).expect_success();
    }
}

/// By the last workgroup the store is JIT-compiled.
#[test]
fn undersized_local_argument_is_reported_in_the_last_workgroup() {
    let built = BuiltKernel::from_opencl(
        "gfx90a",
        "kernel void test(global uint *out, local uint *tile) {
           uint id = get_local_id(0);
           tile[id + get_group_id(0) / 999] = id; barrier(1); out[id] = tile[id];
         }",
    );
    let launch = |grid: u32| {
        built.make_command(&format!(
            "run --mode fast --threads 1 --grid {grid} --block 64 --arg u32x64 --arg local:256"
        ))
    };
    launch(999).expect_success();
    assert_contains_all(
        &launch(1000).expect_check_failure(),
        &["lane 63", "needs 260 bytes", "local:", "--lds"],
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn reads_and_masked_writes_past_dynamic_lds_follow_the_hardware() {
    let built = build_kernel(
        "gfx90a",
        "-O2",
        "tile[T < 3 ? T : 0x100000] = in[T] + 1; SYNC();
         u64 pair = *(volatile __attribute__((address_space(3))) u64 *)(dynamic_lds + 2 * T);
         out[T] = pair + (pair >> 32);",
    );
    for mode in ["fast", "timed"] {
        make_launch_command(&built, &format!("run --mode {mode} --save 1=out"), 12)
            .expect_success();
        assert_eq!(built.read_dwords("out")[..3], [3, 3, 0]);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn static_lds_of_assembly_follows_the_hardware() {
    // 256 bytes are allocated as 512: the first write is kept, and the second is dropped.
    let source = ".globl test\n.p2align 8\ntest:
        s_load_dwordx2 s[0:1], s[0:1], 0
        v_lshlrev_b32 v0, 2, v0
        v_mov_b32 v1, 7
        ds_write_b32 v0, v1 offset:256
        ds_write_b32 v0, v1 offset:512
        ds_read2st64_b32 v[2:3], v0 offset0:1 offset1:2
        s_waitcnt lgkmcnt(0)
        v_lshlrev_b32 v0, 1, v0
        global_store_dwordx2 v0, v[2:3], s[0:1]
        s_endpgm
        .rodata\n.p2align 6\n.amdhsa_kernel test
        .amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_group_segment_fixed_size 256
        .amdhsa_next_free_vgpr 4\n.amdhsa_next_free_sgpr 8\n.end_amdhsa_kernel";
    let built = BuiltKernel::new(llvm::assemble("gfx900", source, &[]));
    built.make_command("run --grid 1 --block 64 --arg u32x128 --save 0=out").expect_success();
    assert_eq!(built.read_dwords("out"), [7, 0].repeat(64));
}
