//! Float modes, output modifiers, division and the transcendentals.

use std::f64::consts::{FRAC_2_PI, TAU};

use fastrand::Rng;
use wavetank_isa::set::Generation;

use crate::checks::{Checks, Lane, encode_f16, fill_inputs, generate_normal_float};
use crate::harness::{GENERATIONS, TestKernel};

/// Returns the top dword of an `f32` or an `f64`, biased toward the ends of the range.
fn generate_float(random: &mut Rng) -> u32 {
    let bits = random.u32(..);
    match random.u8(..12) {
        0 => bits & 0x8000_0000,
        1 => bits & 0x8000_0000 | 0x7f80_0000,
        2 => bits & 0x8000_0000 | 0x7ff0_0000,
        3 => bits & 0x807f_ffff >> random.u8(..16),
        4 | 5 => bits & 0x83ff_ffff,
        6 | 7 => bits | 0x7c00_0000,
        8 => generate_normal_float(random),
        _ => bits,
    }
}

/// Rounds by the two-bit `mode` of the MODE register: to nearest, up, down or toward zero.
fn round_to_f32(exact: f64, mode: u32) -> f32 {
    let nearest = exact as f32;
    let up = if f64::from(nearest) < exact { nearest.next_up() } else { nearest };
    let down = if f64::from(nearest) > exact { nearest.next_down() } else { nearest };
    [nearest, up, down, if exact < 0.0 { up } else { down }][mode as usize]
}

fn flush_denormal(x: f32) -> f32 {
    if x.is_subnormal() { 0f32.copysign(x) } else { x }
}

fn with_mode_field(offset: u32, value: u32, line: &str) -> String {
    format!("s_setreg_imm32_b32 hwreg(1, {offset}, 2), {value}; {line}")
}

#[test]
fn arithmetic_follows_the_rounding_mode() {
    for target in ["gfx803", "gfx942", "gfx1030", "gfx1201"] {
        let mut checks = Checks::with_random_inputs(target, generate_normal_float);
        let exact = |x: Lane, register| f64::from(x.as_f32(register));
        for mode in 0..4 {
            let mut add = |line, value: &dyn Fn(Lane) -> f64| {
                checks.add(&with_mode_field(0, mode, line), |x| round_to_f32(value(x), mode));
            };
            add("v_add_f32 $d, v0, v1", &|x| exact(x, 0) + exact(x, 1));
            add("v_subrev_f32 $d, v0, v1", &|x| exact(x, 1) - exact(x, 0));
            add("v_mul_f32_e64 $d, -v0, |v1|", &|x| -exact(x, 0) * exact(x, 1).abs());
            add("v_fma_f32 $d, v0, v1, v2", &|x| exact(x, 0) * exact(x, 1) + exact(x, 2));
            add("v_cvt_f32_i32 $d, v0", &|x| x.as_i32(0).into());
            add("v_cvt_f32_f64 $d, v[0:1]", &|x| x.as_f64(0));
            checks.add(&with_mode_field(2, mode, "v_mul_f64 $D, v[0:1], v[0:1]"), |x| {
                let nearest = x.as_f64(0) * x.as_f64(0);
                match (mode, x.as_f64(0).mul_add(x.as_f64(0), -nearest)) {
                    (1, error) if error > 0.0 => nearest.next_up(),
                    (2 | 3, error) if error < 0.0 => nearest.next_down(),
                    _ => nearest,
                }
            });
        }
        checks.run();
    }
}

#[test]
fn descriptor_sets_the_initial_mode() {
    for target in GENERATIONS {
        let kernel = TestKernel::new(target, "")
            .with_directive("float_round_mode_32", 2)
            .with_directive("float_denorm_mode_32", 0);
        let mut checks = Checks::new(fill_inputs(kernel, generate_normal_float));
        checks.add("v_mul_f32 $d, v0, v1", |x| {
            round_to_f32(f64::from(x.as_f32(0)) * f64::from(x.as_f32(1)), 2)
        });
        checks.add("v_mov_b32 v8, 64; v_mul_f32 $d, 2.0, v8", |_| 0);
        checks.add("s_getreg_b32 s20, hwreg(1, 0, 8); v_mov_b32 $d, s20", |_| 0xc2);
        checks.run();
    }
}

#[test]
fn denormal_mode_flushes_inputs_and_results_separately() {
    for target in GENERATIONS {
        let kernel =
            fill_inputs(TestKernel::new(target, ""), |random| random.u32(..) & 0x80ff_ffff);
        let has_instruction = kernel.get_generation() >= Generation::Gfx10;
        let mut checks = Checks::new(kernel);
        for mode in 0..4 {
            let keep = |x: f32, bit: u32| if mode & bit == 0 { flush_denormal(x) } else { x };
            let sum = |x: Lane| keep(keep(x.as_f32(0), 1) + keep(x.as_f32(1), 1), 2);
            checks.add(&with_mode_field(4, mode, "v_add_f32 $d, v0, v1"), sum);
            checks.add(&with_mode_field(4, mode, "v_cndmask_b32 $d, v0, v0"), |x| x.as_u32(0));
            if has_instruction {
                checks.add(&format!("s_denorm_mode {mode}; v_add_f32 $d, v0, v1"), sum);
            }
        }
        checks.run();
    }
}

#[test]
fn ieee_mode_controls_signaling_nans_and_output_modifiers() {
    const SIGNALING: &str = "v_mov_b32 v8, 0x7fa00000";
    for (target, ieee) in
        [("gfx803", 0), ("gfx942", 0), ("gfx942", 1), ("gfx1100", 0), ("gfx1100", 1)]
    {
        let kernel = TestKernel::new(target, "")
            .with_directive("ieee_mode", ieee)
            .with_directive("dx10_clamp", ieee);
        let mut checks = Checks::new(fill_inputs(kernel, generate_normal_float));
        let by_mode = |off: f32, on: f32| if ieee == 1 { on } else { off };
        checks
            .add(&format!("{SIGNALING}; v_max_f32 $d, v8, v0"), |x| by_mode(x.as_f32(0), f32::NAN));
        checks.add("v_mov_b32 v8, -1; v_min_f32 $d, v0, v8", |x| x.as_f32(0));
        checks.add("v_mov_b32 v8, 0; v_min_f32_e64 $d, v8, -v8", |_| -0f32);
        checks.add("v_mov_b32 v8, -1; v_add_f32_e64 $d, v8, v0 clamp", |_| by_mode(f32::NAN, 0.0));
        checks.add("v_add_f32_e64 $d, 1.0, v0 clamp", |x| (1.0 + x.as_f32(0)).clamp(0.0, 1.0));
        checks.add("v_add_f32_e64 $d, v0, v1 mul:4", |x| x.as_f32(0) + x.as_f32(1));
        checks.add(&with_mode_field(4, 0, "v_add_f32_e64 $d, v0, v1 div:2"), |x| {
            (x.as_f32(0) + x.as_f32(1)) * by_mode(0.5, 1.0)
        });
        checks.run();
    }
    let mut checks = Checks::with_random_inputs("gfx1201", generate_normal_float);
    checks.add("v_add_f32_e64 $d, v0, v1 mul:4", |x| (x.as_f32(0) + x.as_f32(1)) * 4.0);
    checks.add("v_add_f16_e64 v8, v0, v1 mul:2; v_and_b32 $d, 0xffff, v8", |x| {
        u32::from(encode_f16((x.as_f16(0, 0) + x.as_f16(1, 0)) * 2.0))
    });
    checks.add(&format!("{SIGNALING}; v_max_num_f32 $d, v8, v0"), |x| x.as_f32(0));
    checks.add("v_mov_b32 v8, -1; v_minimum_f32 $d, v0, v8", |_| f32::NAN);
    checks.add(
        "s_mov_b32 s20, 2.0; s_fmaak_f32 s20, s20, s20, 0x3e800000; v_mov_b32 $d, s20",
        |_| 4.25f32,
    );
    checks.add("s_cvt_f16_f32 s20, -0.5; s_mul_f16 s20, s20, s20; v_mov_b32 $d, s20", |_| {
        u32::from(encode_f16(0.25))
    });
    checks.add(
        "s_setreg_imm32_b32 hwreg(26, 0, 2), 2; v_s_sqrt_f32 s20, 4.0; v_mov_b32 $d, s20",
        |_| 2f32,
    );
    checks.run();
}

/// JIT-compiled code switches to its slow path in the middle of a wave, after it has stored some lanes.
#[test]
fn invalid_product_replaces_a_nan_addend_in_any_lane() {
    for special_lane in [0, 21, 63] {
        let select_by_lane = |special: u32, ordinary: fn(u32) -> u32| {
            move |lane| if lane == special_lane { special } else { ordinary(lane) }
        };
        let kernel = TestKernel::new("gfx942", "")
            .with_vgpr(0, select_by_lane(0, |lane| (lane as f32).to_bits()))
            .with_vgpr(1, select_by_lane(0x7f80_0000, |_| 2f32.to_bits()))
            .with_vgpr(2, select_by_lane(0x7fc0_1234, |_| 1f32.to_bits()))
            .with_vgpr(5, select_by_lane(0, |lane| (f64::from(lane).to_bits() >> 32) as u32))
            .with_vgpr(7, select_by_lane(0x7ff0_0000, |_| 0x4000_0000));
        let mut checks = Checks::new(kernel);
        // The last iterations are compiled, and `v9` counts how often each lane ran.
        let repeat = |body: &str| {
            format!(
                "v_mov_b32 v9, 0; s_mov_b32 s20, 0; 1: v_add_u32 v9, 1, v9; {body}
                s_add_u32 s20, s20, 1; s_cmp_lt_u32 s20, 5; s_cbranch_scc1 1b"
            )
        };
        let expected = |lane: u32| match lane == special_lane {
            true => 0xffc0_0000,
            false => (2.0 * lane as f32 + 1.0).to_bits(),
        };
        checks.add(&repeat("v_fma_f32 $d, v0, v1, v2; v_mov_b32 $e, v9"), |x| {
            5 << 32 | u64::from(expected(x.index))
        });
        let is_addend = "v_fma_f32 v8, v0, v1, v2; v_cmp_eq_u32 vcc, 0x7fc01234, v8";
        checks.add(&(repeat(is_addend) + "; v_cndmask_b32 $d, 0, 1, vcc"), |_| 0);
        let double = "v_cvt_f64_f32 v[10:11], v2; v_fma_f64 $D, v[4:5], v[6:7], v[10:11]";
        checks.add(&repeat(double), |x| match x.index == special_lane {
            true => 0xfff8 << 48,
            false => (2.0 * f64::from(x.index) + 1.0).to_bits(),
        });
        checks.run();
    }
}

#[test]
fn results_round_once_and_flush_if_tiny_at_full_precision() {
    let with_sources = |[a, b, c]: [u32; 3], line: &str| {
        format!("v_mov_b32 v8, {a}; v_mov_b32 v9, {b}; v_mov_b32 v10, {c}; {line}")
    };
    for target in ["gfx942", "gfx1201"] {
        let mut checks = Checks::with_random_inputs(target, generate_normal_float);
        // 1 + 2^-11 is halfway between two `f16`s, and `f32` is too short to hold the addend too.
        let mix = "v_fma_mixlo_f16 $d, v8, v9, v10";
        for (addend, expected) in
            [(1, 0x3c01), (0x3080_0000, 0x3c01), (0, 0x3c00), (0x8000_0001, 0x3c00)]
        {
            checks.add(&with_sources([0x3f80_0000, 0x3f80_1000, addend], mix), |_| {
                0xdead_0000u32 | expected
            });
        }
        checks.add(&with_sources([1, 1, 0x3f80_1000], mix), |_| 0xdead_3c01u32);
        // 2^-126 - 2^-150 is tiny, and 2^-126 - 2^-151 rounds to 2^-126.
        let fma = with_mode_field(4, 0, "v_fma_f32 $d, v8, v9, v10");
        checks.add(&with_sources([0x8080_0000, 0x3380_0000, 0x0080_0000], &fma), |_| 0);
        checks.add(&with_sources([0x8080_0000, 0x3300_0000, 0x0080_0000], &fma), |_| 0x0080_0000);
        checks.run();
    }
}

/// LLVM's `supportsMinMaxDenormModes`.
#[test]
fn min_and_max_flush_denormals_from_gfx9() {
    for (target, expected) in [("gfx803", 1), ("gfx900", 0)] {
        let mut checks = Checks::with_random_inputs(target, generate_normal_float);
        checks.add(&with_mode_field(4, 0, "v_mov_b32 v8, 1; v_max_f32 $d, 0, v8"), |_| expected);
        checks.run();
    }
}

/// LLVM's sequence for a correctly rounded quotient of `NUM` and `DEN`.
const DIVIDE_SINGLE: &str = "
    v_div_scale_f32 v8, vcc, DEN, DEN, NUM; v_rcp_f32 v9, v8; v_div_scale_f32 v10, vcc, NUM, DEN, NUM
    v_fma_f32 v11, -v8, v9, 1.0; v_fma_f32 v9, v11, v9, v9; v_mul_f32 v11, v10, v9
    v_fma_f32 v12, -v8, v11, v10; v_fma_f32 v11, v12, v9, v11; v_fma_f32 v8, -v8, v11, v10
    v_div_fmas_f32 v8, v8, v9, v11; v_div_fixup_f32 $d, v8, DEN, NUM";

const DIVIDE_DOUBLE: &str = "
    v_div_scale_f64 v[8:9], vcc, DEN, DEN, NUM; v_rcp_f64 v[10:11], v[8:9]
    v_div_scale_f64 v[12:13], vcc, NUM, DEN, NUM
    v_fma_f64 v[14:15], -v[8:9], v[10:11], 1.0; v_fma_f64 v[10:11], v[10:11], v[14:15], v[10:11]
    v_fma_f64 v[14:15], -v[8:9], v[10:11], 1.0; v_fma_f64 v[10:11], v[10:11], v[14:15], v[10:11]
    v_mul_f64 v[14:15], v[12:13], v[10:11]; v_fma_f64 v[8:9], -v[8:9], v[14:15], v[12:13]
    v_div_fmas_f64 v[8:9], v[8:9], v[10:11], v[14:15]; v_div_fixup_f64 $D, v[8:9], DEN, NUM";

#[test]
fn division_sequence_is_correctly_rounded() {
    for target in ["gfx900", "gfx1201"] {
        let mut checks = Checks::new(fill_inputs(
            TestKernel::new(target, "").with_wave64().with_wave_count(16),
            generate_float,
        ));
        for (n, d) in [(0, 2), (2, 0), (0, 4), (4, 2), (6, 0), (4, 6), (6, 6)] {
            let lines =
                DIVIDE_SINGLE.replace("NUM", &format!("v{n}")).replace("DEN", &format!("v{d}"));
            checks.add(&lines, |x| x.as_f32(n) / x.as_f32(d));
            let pair = |first: usize| format!("v[{first}:{}]", first + 1);
            checks.add(&DIVIDE_DOUBLE.replace("NUM", &pair(n)).replace("DEN", &pair(d)), |x| {
                x.as_f64(n) / x.as_f64(d)
            });
        }
        checks.run();
    }
}

#[test]
fn unary_functions_match_the_standard_library() {
    for target in ["gfx803", "gfx942", "gfx1201"] {
        let mut checks = Checks::new(
            fill_inputs(TestKernel::new(target, "").with_wave_count(4), generate_float)
                .with_vgpr(2, |item| (item as f32 * 0.371 - 20.1003).to_bits()),
        );
        let mut add = |name: &str, expected: fn(f64) -> f64| {
            for register in [0, 2] {
                let line = format!("{name} $d, v{register}");
                checks.add(&line, |x| {
                    flush_denormal(expected(flush_denormal(x.as_f32(register)).into()) as f32)
                });
            }
        };
        add("v_exp_f32", f64::exp2);
        add("v_log_f32", f64::log2);
        add("v_rcp_f32", f64::recip);
        add("v_sqrt_f32", f64::sqrt);
        add("v_rsq_f32", |x| x.sqrt().recip());
        checks.add("v_sin_f32 $d, v2", |x| (f64::from(x.as_f32(2)) * TAU).sin() as f32);
        checks.add("v_cos_f32 $d, 0.5", |_| -1f32);
        checks.add("v_rndne_f32 $d, v2", |x| x.as_f32(2).round_ties_even());
        checks.add("v_ceil_f32 $d, v0", |x| x.as_f32(0).ceil());
        checks.add("v_trunc_f64 $D, v[0:1]", |x| x.as_f64(0).trunc());
        checks.add("v_fract_f32 $d, v2", |x| x.as_f32(2) - x.as_f32(2).floor());
        checks.add("v_fract_f32 $d, 0x80800000", |_| 1f32.next_down());
        checks.add("v_cvt_i32_f32 $d, v0", |x| x.as_f32(0) as i32);
        checks.add("v_cvt_u32_f64 $d, v[0:1]", |x| x.as_f64(0) as u32);
        checks.add("v_ldexp_f32 $d, v0, -13", |x| x.as_f32(0) / 8192.0);
        checks.add("v_frexp_mant_f64 v[8:9], v[0:1]; v_frexp_exp_i32_f64 v10, v[0:1]; v_ldexp_f64 $D, v[8:9], v10", |x| x.as_f64(0));
        // The first two segments of 2/pi, which is 0x0.a2f9836e4e441529fc2757d1f534ddc0...
        checks.add("v_trig_preop_f64 $D, 1.0, 0", |_| FRAC_2_PI.next_down());
        let second = (0xa2f9_836e_4e44_1529_fc27_57d1_f534_ddc0_u128 << 53 >> 75) as f64;
        checks.add("v_trig_preop_f64 $D, 1.0, 1", |_| second * 2f64.powi(-106));
        checks.run();
    }
}
