//! Denormals, NaNs and signed zeros in float atomics.
//!
//! The rules are those of section 9.2 of the CDNA4 manual and chapter 13 of the RDNA3 and RDNA4
//! manuals. "Captured" results were recorded on hardware by the authors of rocjitsu, in
//! `ROCm/rocm-systems` (`tests/atomic_semantics_and_decode_test.cpp` and `shared/fp_mode.h`).

use crate::checks::Checks;
use crate::harness::TestKernel;

const ONE: u64 = 0x3f80_0000;
const SIGN: u64 = 0x8000_0000;
const QUIET: u64 = 0x40_0000;
const OLD_SIGNALING: u64 = 0x7f80_0002;
const OPERAND_SIGNALING: u64 = 0xff80_0004;
const OLD_QUIET: u64 = OLD_SIGNALING | QUIET;
const OPERAND_QUIET: u64 = OPERAND_SIGNALING | QUIET;

// Values of a denormal field of the MODE register.
const FLUSH_ALL: u32 = 0;
const KEEP_INPUTS: u32 = 1;
const KEEP_RESULTS: u32 = 2;
const KEEP_ALL: u32 = 3;

fn create_checks(target: &str) -> Checks {
    Checks::new(TestKernel::new(target, "").with_vgpr(0, |lane| 8 * lane))
}

/// Adds a check of the value that `atomic` leaves in memory. Its address is `v0` in LDS or in the
/// buffer at `s[40:41]`, or `v[14:15]` in the LDS aperture. Its operands are `v[8:9]` and
/// `v[10:11]`. The denormal mode of the other float size is the complement of `mode`.
fn expect_update(
    checks: &mut Checks,
    atomic: &str,
    mode: u32,
    [old, a, b]: [u64; 3],
    expected: u64,
) {
    let is_single =
        !["64", "x2", "16"].iter().any(|size| atomic.split(' ').next().unwrap().ends_with(size));
    let mode = if is_single { mode | (3 - mode) << 2 } else { mode << 2 | (3 - mode) };
    let set_pair = |low: u32, value: u64| {
        format!("v_mov_b32 v{low}, {}; v_mov_b32 v{}, {}", value as u32, low + 1, value >> 32)
    };
    let (store, load) = match atomic.starts_with("global") {
        true => {
            ("global_store_dwordx2 v0, v[12:13], s[40:41]", "global_load_dwordx2 $D, v0, s[40:41]")
        }
        false => ("ds_write_b64 v0, v[12:13]", "ds_read_b64 $D, v0"),
    };
    let aperture = match atomic.starts_with("flat") {
        true => "s_mov_b64 s[20:21], src_shared_base; v_mov_b32 v14, v0; v_mov_b32 v15, s21",
        false => "",
    };
    let lines = format!(
        "s_setreg_imm32_b32 hwreg(1, 4, 4), {mode}; {aperture}; {}; {}; {}; {store}; {atomic}; {load}",
        set_pair(12, old),
        set_pair(8, a),
        set_pair(10, b)
    );
    checks.add(&lines, |_| expected);
}

/// Captured on gfx1010, gfx1030, gfx1100 and gfx950 in LDS, and on gfx1100 in global memory.
#[test]
fn compare_and_swap_flushes_only_for_comparison() {
    for target in ["gfx803", "gfx950", "gfx1010", "gfx1030", "gfx1100"] {
        let mut checks = create_checks(target);
        let sizes = [(32, ONE, SIGN, OLD_QUIET), (64, 1f64.to_bits(), 1 << 63, 0x7ff8 << 48 | 2)];
        for (bit_count, one, sign, nan) in sizes {
            // Mode, old value, replacement, comparand, result.
            let cases = [
                (KEEP_ALL, one, 0, one, 0),
                (KEEP_ALL, 0, one, sign, one),
                (KEEP_ALL, nan, one, nan, nan),
                (FLUSH_ALL, 1, one, 0, one),
                (KEEP_ALL, 1, one, 0, 1),
                (FLUSH_ALL, one, 1, one, 1),
                (FLUSH_ALL, 1, one, one, 1),
                (FLUSH_ALL, sign | 1, one, one, sign | 1),
                (KEEP_INPUTS, 1, one, 0, 1),
            ];
            let [new, comparand] =
                if bit_count == 32 { ["v8", "v10"] } else { ["v[8:9]", "v[10:11]"] };
            let atomic = match target {
                "gfx1100" => format!("ds_cmpstore_f{bit_count} v0, {new}, {comparand}"),
                _ => format!("ds_cmpst_f{bit_count} v0, {comparand}, {new}"),
            };
            for (mode, old, new, comparand, expected) in cases {
                expect_update(&mut checks, &atomic, mode, [old, new, comparand], expected);
                if bit_count == 32 && target.starts_with("gfx1") {
                    let atomic = "global_atomic_fcmpswap v0, v[8:9], s[40:41]";
                    expect_update(
                        &mut checks,
                        atomic,
                        mode,
                        [old, new | comparand << 32, 0],
                        expected,
                    );
                }
            }
        }
        checks.run();
    }
}

/// Captured in LDS on gfx942, gfx950 and gfx1100: the flushed result, and the operand's NaN first.
#[test]
fn lds_min_and_max_depend_on_the_target() {
    for target in ["gfx803", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201"] {
        let mut checks = create_checks(target);
        let follows_old_manual = matches!(target, "gfx803" | "gfx90a" | "gfx1030");
        let preferred_nan = if follows_old_manual { OLD_QUIET } else { OPERAND_QUIET };
        let signaling_result = |nan| if target == "gfx1201" { ONE } else { nan };
        for (atomic, larger_denormal, zero) in
            [("ds_min_f32 v0, v8", 1, SIGN), ("ds_max_f32 v0, v8", 2, 0)]
        {
            let mut expect = |mode, old, operand, expected| {
                expect_update(&mut checks, atomic, mode, [old, operand, 0], expected)
            };
            expect(KEEP_ALL, 0, SIGN, zero);
            expect(KEEP_ALL, SIGN, 0, zero);
            expect(KEEP_INPUTS, 1, 2, larger_denormal);
            expect(KEEP_RESULTS, 2, 1, if follows_old_manual { 2 } else { 0 });
            expect(KEEP_ALL, OLD_QUIET, ONE, ONE);
            expect(KEEP_ALL, ONE, OPERAND_QUIET, ONE);
            expect(KEEP_ALL, OLD_SIGNALING, ONE, signaling_result(OLD_QUIET));
            expect(KEEP_ALL, ONE, OPERAND_SIGNALING, signaling_result(OPERAND_QUIET));
            expect(KEEP_ALL, OLD_SIGNALING, OPERAND_SIGNALING, preferred_nan);
            expect(KEEP_ALL, OLD_QUIET, OPERAND_SIGNALING, OPERAND_QUIET);
        }
        let expected = u64::from(follows_old_manual);
        expect_update(
            &mut checks,
            "ds_min_f64 v0, v[8:9]",
            FLUSH_ALL,
            [1, 1f64.to_bits(), 0],
            expected,
        );
        checks.run();
    }
}

#[test]
fn memory_min_and_max_follow_mode_only_before_rdna4() {
    for target in ["gfx1030", "gfx1100", "gfx1201"] {
        let mut checks = create_checks(target);
        let (atomic, is_gfx12) = ("global_atomic_fmax v0, v8, s[40:41]", target == "gfx1201");
        expect_update(&mut checks, atomic, KEEP_ALL, [1, 2, 0], 2);
        expect_update(&mut checks, atomic, FLUSH_ALL, [1, 2, 0], if is_gfx12 { 2 } else { 1 });
        let expected = if is_gfx12 { ONE } else { OLD_QUIET };
        expect_update(&mut checks, atomic, KEEP_ALL, [OLD_SIGNALING, ONE, 0], expected);
        checks.run();
    }
    let mut checks = create_checks("gfx942");
    expect_update(
        &mut checks,
        "global_atomic_max_f64 v0, v[8:9], s[40:41]",
        FLUSH_ALL,
        [1, 2, 0],
        2,
    );
    checks.run();
}

#[test]
fn lds_adds_flush_inputs_and_results_separately() {
    for target in ["gfx803", "gfx942", "gfx1100", "gfx1201"] {
        let mut checks = create_checks(target);
        let atomic = "ds_add_f32 v0, v8";
        for mode in [FLUSH_ALL, KEEP_INPUTS, KEEP_RESULTS, KEEP_ALL] {
            let denormal_sum = if mode == KEEP_ALL { 2 } else { 0 };
            expect_update(&mut checks, atomic, mode, [1, 1, 0], denormal_sum);
            expect_update(
                &mut checks,
                atomic,
                mode,
                [0x80_0001, 0x8080_0000, 0],
                (mode >> 1).into(),
            );
            if matches!(target, "gfx942" | "gfx1201") {
                for packed in ["ds_pk_add_f16 v0, v8", "ds_pk_add_bf16 v0, v8"] {
                    expect_update(
                        &mut checks,
                        packed,
                        mode,
                        [0x1_0001, 0x1_0001, 0],
                        denormal_sum * 0x1_0001,
                    );
                }
            }
            if target != "gfx803" {
                // gfx12 never flushes in LDS through a flat address.
                let expected = if target == "gfx1201" { 2 } else { denormal_sum };
                expect_update(
                    &mut checks,
                    "flat_atomic_add_f32 v[14:15], v8",
                    mode,
                    [1, 1, 0],
                    expected,
                );
            }
        }
        expect_update(
            &mut checks,
            atomic,
            KEEP_ALL,
            [OLD_QUIET, OPERAND_SIGNALING, 0],
            OPERAND_QUIET,
        );
        expect_update(&mut checks, atomic, KEEP_ALL, [0x7f80_0000, 0xff80_0000, 0], 0xffc0_0000);
        if target == "gfx942" {
            expect_update(&mut checks, "ds_add_f64 v0, v[8:9]", FLUSH_ALL, [1, 1, 0], 2);
        }
        checks.run();
    }
}

/// The choice between two NaNs is captured on gfx1100 and gfx1201.
#[test]
fn memory_adds_ignore_mode() {
    for target in ["gfx908", "gfx90a", "gfx942", "gfx1100", "gfx1201"] {
        let mut checks = create_checks(target);
        let (atomic, is_gfx12) = ("global_atomic_add_f32 v0, v8, s[40:41]", target == "gfx1201");
        for mode in [FLUSH_ALL, KEEP_ALL] {
            expect_update(&mut checks, atomic, mode, [1, 1, 0], if is_gfx12 { 2 } else { 0 });
            expect_update(&mut checks, atomic, mode, [0x80_0001, 0x8080_0000, 0], 1);
        }
        for old in [OLD_SIGNALING, OLD_QUIET] {
            for operand in [OPERAND_SIGNALING, OPERAND_QUIET] {
                let expected = if is_gfx12 { OPERAND_QUIET } else { OLD_QUIET };
                expect_update(&mut checks, atomic, KEEP_ALL, [old, operand, 0], expected);
            }
        }
        if target != "gfx1100" {
            let packed = "global_atomic_pk_add_f16 v0, v8, s[40:41]";
            expect_update(
                &mut checks,
                packed,
                FLUSH_ALL,
                [0x7bff_0001, 0x7bff_0001, 0],
                0x7c00_0002,
            );
            let expected = if is_gfx12 { 0xfe00_fe04 } else { 0xfe00_7e02 };
            expect_update(&mut checks, packed, KEEP_ALL, [0x7c00_7c02, 0xfc00_fc04, 0], expected);
        }
        checks.run();
    }
}
