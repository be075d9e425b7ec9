//! Private memory, through every kind of instruction that accesses it.

use wavetank_isa::set::Generation::*;

use crate::checks::{Checks, INITIAL_VALUE, fill_inputs};
use crate::harness::{GENERATIONS, TestKernel};

/// Three waves, which must not share their scratch, at each wave size.
fn iter_kernels() -> impl Iterator<Item = TestKernel> {
    let default = GENERATIONS.map(|target| TestKernel::new(target, ""));
    let wide =
        ["gfx1030", "gfx1100", "gfx1201"].map(|target| TestKernel::new(target, "").with_wave64());
    let kernels =
        default.into_iter().chain(wide).map(|kernel| kernel.with_wave_count(3).with_scratch(256));
    kernels.map(|kernel| {
        fill_inputs(kernel, |random| random.u32(..)).with_vgpr(4, |item| item * 7 % 4 * 4)
    })
}

fn get_barrier_lines(kernel: &TestKernel) -> &'static str {
    match kernel.get_generation() {
        Gfx12 => "s_wait_storecnt 0; s_barrier_signal -1; s_barrier_wait -1",
        _ => "s_waitcnt vmcnt(0); s_barrier",
    }
}

#[test]
fn dwords_of_a_wide_store_can_be_loaded_individually() {
    for kernel in iter_kernels() {
        let (barrier, generation) = (get_barrier_lines(&kernel), kernel.get_generation());
        let has_descriptor = !kernel.target().has_architected_flat_scratch();
        let mut checks = Checks::new(kernel);
        let mut add = |store: &str, load: &str| {
            checks.add(&format!("s_mov_b32 s20, 64; {store}; {barrier}; {load}"), |x| {
                x.as_u32(x.as_u32(4) as usize / 4)
            });
        };
        if has_descriptor {
            add(
                "buffer_store_dwordx4 v[0:3], off, s[0:3], 0 offset:16",
                "buffer_load_dword $d, v4, s[0:3], 0 offen offset:16",
            );
        }
        if generation >= Gfx9 {
            let below = "v_or_b32 v8, 64, v4; scratch_load_dword $d, v8, off offset:-32";
            add("scratch_store_dwordx4 off, v[0:3], s20 offset:-32", below);
            let flat = "s_mov_b64 s[22:23], src_private_base; v_mov_b32 v9, s23; v_or_b32 v8, 64, v4; flat_load_dword $d, v[8:9]";
            add("scratch_store_dwordx4 off, v[0:3], s20", flat);
        }
        if generation >= Gfx9 && has_descriptor {
            add(
                "scratch_store_dwordx4 off, v[0:3], s20 offset:32",
                "buffer_load_dword $d, v4, s[0:3], 0 offen offset:96",
            );
        }
        if !has_descriptor {
            add(
                "scratch_store_dwordx4 off, v[0:3], off offset:128",
                "scratch_load_dword $d, v4, s20 offset:64",
            );
        }
        checks.run();
    }
}

#[test]
fn narrow_and_unaligned_accesses_stay_within_the_lane() {
    for kernel in iter_kernels().filter(|kernel| kernel.get_generation() >= Gfx9) {
        // With SRAM ECC, a `d16` load clears the other half.
        let old = if kernel.target().has_agprs() { 0 } else { INITIAL_VALUE };
        let mut checks = Checks::new(kernel);
        let load =
            |line| format!("s_mov_b32 s20, 8; scratch_store_dwordx2 off, v[0:1], s20; {line}");
        checks
            .add(&load("scratch_load_dword $d, off, s20 offset:3"), |x| (x.as_u64(0) >> 24) as u32);
        checks.add(&load("scratch_load_sshort $d, off, s20 offset:6"), |x| x.as_i32(1) >> 16);
        checks.add(&load("scratch_load_ubyte_d16 $d, off, s20 offset:5"), |x| {
            old & !0xffff | u32::from(x.as_u8(1, 1))
        });
        let store =
            "scratch_store_short_d16_hi off, v2, s20 offset:2; scratch_load_dword $d, off, s20";
        checks.add(&load(store), |x| x.as_u32(2) & !0xffff | x.as_u32(0) & 0xffff);
        checks.run();
    }
}

#[test]
fn global_offsets_may_be_negative() {
    for target in &GENERATIONS[1..] {
        let mut checks = Checks::new(TestKernel::new(target, "").with_memory((0..1024).collect()));
        let base = "s_add_u32 s20, s40, 2048; s_addc_u32 s21, s41, 0";
        checks
            .add(&format!("{base}; global_load_dword $d, v49, s[20:21] offset:-2048"), |x| x.index);
        checks.add(&format!("{base}; v_mov_b32 v8, s20; v_mov_b32 v9, s21; global_load_dword $d, v[8:9], off offset:-4"), |_| 511);
        checks.add(
            &format!(
                "{base}; s_load_dword s22, s[20:21], -8; s_waitcnt lgkmcnt(0); v_mov_b32 $d, s22"
            ),
            |_| 510,
        );
        checks.run();
    }
}
