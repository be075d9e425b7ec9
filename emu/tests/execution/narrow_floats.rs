//! Floats of 16 bits and fewer: register halves, packed and mixed arithmetic, and conversions.

use half::{bf16, f16};

use crate::checks::{
    Checks, INITIAL_VALUE, Lane, encode_f16, fill_inputs, generate_normal_float, pack_halves,
};
use crate::harness::TestKernel;

const INITIAL_LOW: u16 = INITIAL_VALUE as u16;
const INITIAL_HIGH: u16 = (INITIAL_VALUE >> 16) as u16;

/// A float format as specified. Magnitudes from `finite_code_count` upward encode infinities or
/// NaNs.
#[derive(Clone, Copy)]
pub struct Format {
    pub bits: u32,
    fraction_bits: u32,
    bias: i32,
    finite_code_count: u32,
}

impl Format {
    pub const FP8: Self = Self { bits: 8, fraction_bits: 3, bias: 7, finite_code_count: 0x7f };
    pub const BF8: Self = Self { bits: 8, fraction_bits: 2, bias: 15, finite_code_count: 0x7c };
    pub const FP8_FNUZ: Self = Self { bias: 8, finite_code_count: 0x80, ..Self::FP8 };
    pub const BF8_FNUZ: Self = Self { bias: 16, finite_code_count: 0x80, ..Self::BF8 };
    pub const FP6: Self = Self { bits: 6, fraction_bits: 3, bias: 1, finite_code_count: 32 };
    pub const BF6: Self = Self { bits: 6, fraction_bits: 2, bias: 3, finite_code_count: 32 };
    pub const FP4: Self = Self { bits: 4, fraction_bits: 1, bias: 1, finite_code_count: 8 };

    /// Decodes the low bits of `encode_value`.
    fn decode_value(self, code: u32) -> f32 {
        let (sign, unit) = (1 << (self.bits - 1), 1 << self.fraction_bits);
        let exponent = (code % sign / unit) as i32;
        let significand = (code % unit) as f32 / unit as f32 + exponent.min(1) as f32;
        let magnitude = significand * 2f32.powi(exponent.max(1) - self.bias);
        if code & sign == 0 { magnitude } else { -magnitude }
    }

    /// Rounds `x` to the nearest code, with ties to even.
    pub fn encode_value(self, x: f32) -> u32 {
        let distance = |code: u32| {
            ((f64::from(self.decode_value(code)) - f64::from(x.abs())).abs().to_bits(), code % 2)
        };
        let magnitude = (0..self.finite_code_count).min_by_key(|&code| distance(code)).unwrap();
        magnitude | u32::from(x < 0.0) << (self.bits - 1)
    }

    /// Rounds away from zero if the discarded fraction plus `random` / 2^32 is at least one.
    fn encode_stochastically(self, x: f32, random: u32) -> u32 {
        let below =
            (0..self.finite_code_count).rfind(|&code| self.decode_value(code) <= x.abs()).unwrap();
        let discarded = (x.abs() - self.decode_value(below))
            / (self.decode_value(below + 1) - self.decode_value(below));
        let carry = f64::from(discarded) + f64::from(random) / 2f64.powi(32) >= 1.0;
        (below + u32::from(carry)) | u32::from(x < 0.0) << (self.bits - 1)
    }
}

fn compute_fma_f16(a: f32, b: f32, c: f32) -> u16 {
    f16::from_f64(f64::from(a) * f64::from(b) + f64::from(c)).to_bits()
}

#[test]
fn sixteen_bit_result_preserves_or_clears_the_other_half_by_generation() {
    for (target, after_add, after_fma) in [
        ("gfx803", 0, 0),
        ("gfx900", 0, INITIAL_HIGH),
        ("gfx942", 0, INITIAL_HIGH),
        ("gfx1030", INITIAL_HIGH, INITIAL_HIGH),
        ("gfx1201", INITIAL_HIGH, INITIAL_HIGH),
    ] {
        let mut checks = Checks::with_random_inputs(target, generate_normal_float);
        checks.add("v_add_f16 $d, v0, v1", |x| {
            pack_halves(encode_f16(x.as_f16(0, 0) + x.as_f16(1, 0)), after_add)
        });
        checks.add("v_cvt_f16_f32 $d, v0", |x| pack_halves(encode_f16(x.as_f32(0)), after_add));
        checks.add("v_lshrrev_b16 $d, 3, v0", |x| pack_halves(x.as_u16(0, 0) >> 3, after_add));
        checks.add("v_fma_f16 $d, v0, v1, -v2", |x| {
            pack_halves(compute_fma_f16(x.as_f16(0, 0), x.as_f16(1, 0), -x.as_f16(2, 0)), after_fma)
        });
        if target != "gfx803" {
            checks.add("v_fma_f16 $d, v0, v1, 0.5 op_sel:[1,0,0,1]", |x| {
                pack_halves(INITIAL_LOW, compute_fma_f16(x.as_f16(0, 1), x.as_f16(1, 0), 0.5))
            });
            checks.add("v_pack_b32_f16 $d, v0, v1 op_sel:[0,1,0]", |x| {
                pack_halves(x.as_u16(0, 0), x.as_u16(1, 1))
            });
            checks.add("v_mad_i32_i16 $d, v0, v1, 1 op_sel:[1,0,0,0]", |x| {
                i32::from(x.as_u16(0, 1) as i16) * i32::from(x.as_u16(1, 0) as i16) + 1
            });
        }
        checks.run();
    }
    let mut checks = Checks::with_random_inputs("gfx1100", generate_normal_float);
    checks.add("v_sub_f16 $d.h, v0.l, v1.h", |x| {
        pack_halves(INITIAL_LOW, encode_f16(x.as_f16(0, 0) - x.as_f16(1, 1)))
    });
    checks.add("v_mov_b16 $d.l, v0.h", |x| pack_halves(x.as_u16(0, 1), INITIAL_HIGH));
    checks.add("v_cvt_f32_f16 $d, v0.h", |x| x.as_f16(0, 1));
    checks.add("v_mov_b32 $d, v2; v_fmac_f16 $d.h, v0.l, v1.l", |x| {
        pack_halves(x.as_u16(2, 0), compute_fma_f16(x.as_f16(0, 0), x.as_f16(1, 0), x.as_f16(2, 1)))
    });
    checks.add("v_mov_b32 $d, v2; v_fmac_f16_e64 $d.h, -v0.l, v1.l", |x| {
        pack_halves(
            x.as_u16(2, 0),
            compute_fma_f16(-x.as_f16(0, 0), x.as_f16(1, 0), x.as_f16(2, 1)),
        )
    });
    checks.add("v_cmp_lt_f16 vcc_lo, v0.h, v1.l; v_cndmask_b16 $d.h, v2.l, v3.h, vcc_lo", |x| {
        pack_halves(
            INITIAL_LOW,
            if x.as_f16(0, 1) < x.as_f16(1, 0) { x.as_u16(3, 1) } else { x.as_u16(2, 0) },
        )
    });
    checks.add("v_mov_b32 v8, v0; v_swap_b16 $d.h, v8.l", |x| {
        pack_halves(INITIAL_LOW, x.as_u16(0, 0))
    });
    checks.run();
}

#[test]
fn packed_and_mixed_arithmetic_selects_its_halves() {
    for target in ["gfx906", "gfx90a", "gfx950", "gfx1030", "gfx1100", "gfx1201"] {
        let mut checks = Checks::with_random_inputs(target, generate_normal_float);
        checks.add("v_pk_fma_f16 $d, v0, v1, v2 op_sel:[1,0,0] op_sel_hi:[1,0,1] neg_lo:[0,1,0] neg_hi:[0,0,1]", |x| {
            pack_halves(compute_fma_f16(x.as_f16(0, 1), -x.as_f16(1, 0), x.as_f16(2, 0)), compute_fma_f16(x.as_f16(0, 1), x.as_f16(1, 0), -x.as_f16(2, 1)))
        });
        checks.add("v_pk_add_f16 $d, v0, 2.0", |x| {
            pack_halves(encode_f16(x.as_f16(0, 0) + 2.0), x.as_u16(0, 1))
        });
        checks.add("v_fma_mix_f32 $d, v0, -v1, |v2| op_sel:[1,0,0] op_sel_hi:[1,0,1]", |x| {
            x.as_f16(0, 1).mul_add(-x.as_f32(1), x.as_f16(2, 0).abs())
        });
        checks.add("v_fma_mixhi_f16 $d, v0, v1, v2 op_sel_hi:[0,1,0]", |x| {
            pack_halves(INITIAL_LOW, encode_f16(x.as_f32(0).mul_add(x.as_f16(1, 0), x.as_f32(2))))
        });
        // gfx11 is inexact here; `dot.rs` has its captures.
        if target != "gfx1100" {
            checks.add("v_dot2_f32_f16 $d, v0, v1, 4.0 neg_hi:[1,0,0]", |x| {
                4.0 + x.as_f16(0, 0) * x.as_f16(1, 0) - x.as_f16(0, 1) * x.as_f16(1, 1)
            });
        }
        checks.add("v_mov_b32 v8, 1; v_dot2_f32_f16 $d, v8, 1.0, 0", |_| {
            if target == "gfx90a" { 0.0 } else { 2f32.powi(-24) }
        });
        checks.add("v_cvt_pkrtz_f16_f32 $d, v0, v1", |x| {
            let truncated = |register| encode_f16(f32::from_bits(x.as_u32(register) & !0x1fff));
            pack_halves(truncated(0), truncated(1))
        });
        match target {
            "gfx90a" | "gfx950" => {
                checks.add(
                    "v_pk_mul_f32 $D, v[0:1], v[2:3] op_sel:[1,0] op_sel_hi:[0,1] neg_hi:[1,0]",
                    |x| pack_f32_pair([x.as_f32(1) * x.as_f32(2), -x.as_f32(0) * x.as_f32(3)]),
                );
                checks.add("v_pk_add_f32 $D, v[0:1], 1.0 op_sel_hi:[1,0]", |x| {
                    pack_f32_pair([x.as_f32(0) + 1.0, x.as_f32(1) + 1.0])
                });
                checks.add("v_pk_mov_b32 $D, v[0:1], v[2:3] op_sel:[1,0]", |x| {
                    pack_f32_pair([x.as_f32(1), x.as_f32(2)])
                });
            }
            "gfx906" => {}
            _ => {
                // The same inline constant sets one half on gfx10 and for both later.
                let high = if target == "gfx1030" { 0.0 } else { 2.0 };
                let line = format!(
                    "v_pk_fmac_f16 $d, {}, v0",
                    pack_halves(encode_f16(2.0), encode_f16(high))
                );
                checks.add(&format!("v_mov_b32 $d, v1; {line}"), |x| {
                    pack_halves(
                        compute_fma_f16(2.0, x.as_f16(0, 0), x.as_f16(1, 0)),
                        compute_fma_f16(high, x.as_f16(0, 1), x.as_f16(1, 1)),
                    )
                });
            }
        }
        checks.run();
    }
}

/// `v0` to `v3` hold floats within the range of every format, `v4` and `v5` finite 8-bit codes.
fn create_narrow_float_checks(target: &str) -> Checks {
    let kernel = fill_inputs(TestKernel::new(target, ""), |random| random.u32(..));
    let get_random_bits = |lane: u32, register: usize| kernel.get_initial_vgpr(register, lane);
    let float = |bits: u32| (bits as i32 as f32 * 2f32.powi(-29)).to_bits();
    let floats = (0..4).fold(kernel.clone(), |kernel, index| {
        kernel.with_vgpr(index, |lane| float(get_random_bits(lane, index)))
    });
    Checks::new((4..6).fold(floats, |kernel, index| {
        kernel.with_vgpr(index, |lane| get_random_bits(lane, index) & 0xbfbf_bfbf | 0x0101_0101)
    }))
}

fn with_byte(index: usize, byte: u32) -> u32 {
    INITIAL_VALUE & !(0xff << (8 * index)) | byte << (8 * index)
}

fn pack_f32_pair(values: [f32; 2]) -> u64 {
    bytemuck::cast(values)
}

#[test]
fn eight_bit_float_format_depends_on_the_target() {
    for (target, name, format, overflow) in [
        ("gfx942", "fp8", Format::FP8_FNUZ, 0x80),
        ("gfx942", "bf8", Format::BF8_FNUZ, 0x80),
        ("gfx950", "fp8", Format::FP8, 0x7f),
        ("gfx1201", "fp8", Format::FP8, 0x7f),
        ("gfx1201", "bf8", Format::BF8, 0x7c),
    ] {
        let (mut checks, gfx12) = (create_narrow_float_checks(target), target == "gfx1201");
        for index in 0..4 {
            let (read, write) = match gfx12 {
                true => (format!("_e64 $d, v4 byte_sel:{index}"), format!("byte_sel:{index}")),
                false => (
                    format!("_sdwa $d, v4 src0_sel:BYTE_{index}"),
                    format!("op_sel:[0,0,{},{}]", index % 2, index / 2),
                ),
            };
            checks.add(&format!("v_cvt_f32_{name}{read}"), |x| {
                format.decode_value(x.as_u8(4, index).into())
            });
            checks.add(&format!("v_cvt_sr_{name}_f32 $d, v0, v6 {write}"), |x| {
                with_byte(index, format.encode_stochastically(x.as_f32(0), x.as_u32(6)))
            });
        }
        let high = if gfx12 { "_e64 $D, v4 op_sel:[1,0]" } else { "_sdwa $D, v4 src0_sel:WORD_1" };
        checks.add(&format!("v_cvt_pk_f32_{name}{high}"), |x| {
            pack_f32_pair([2, 3].map(|index| format.decode_value(x.as_u8(4, index).into())))
        });
        let encode_pair = |x: Lane| {
            (format.encode_value(x.as_f32(0)) | format.encode_value(-x.as_f32(1)) << 8) as u16
        };
        checks.add(&format!("v_cvt_pk_{name}_f32 $d, v0, -v1"), |x| {
            pack_halves(encode_pair(x), INITIAL_HIGH)
        });
        checks.add(&format!("v_cvt_pk_{name}_f32 $d, v0, -v1 op_sel:[0,0,1]"), |x| {
            pack_halves(INITIAL_LOW, encode_pair(x))
        });
        let huge = format!("v_mov_b32 v8, 1e9; v_cvt_pk_{name}_f32 $d, v8, 0");
        checks.add(&huge, |_| pack_halves(overflow, INITIAL_HIGH));
        checks.add(&format!("s_setreg_imm32_b32 hwreg(1, 23, 1), 1; {huge}"), |_| {
            pack_halves(format.finite_code_count as u16 - 1, INITIAL_HIGH)
        });
        checks.run();
    }
}

#[test]
fn scaled_conversions_multiply_to_widen_and_divide_to_narrow() {
    let mut checks = create_narrow_float_checks("gfx950");
    let encode_bf16 = |x: f32| bf16::from_f32(x).to_bits();
    for (name, format) in [("fp8", Format::FP8), ("bf8", Format::BF8)] {
        let byte = |x: Lane, index| format.decode_value(x.as_u8(4, index).into()) * 4.0;
        let encode_pair = |low: f32, high: f32| {
            (format.encode_value(low * 2.0) | format.encode_value(high * 2.0) << 8) as u16
        };
        checks
            .add(&format!("v_cvt_scalef32_f32_{name} $d, v4, 4.0 op_sel:[1,0,0]"), |x| byte(x, 1));
        checks.add(&format!("v_cvt_scalef32_f16_{name} $d, v4, 4.0 op_sel:[0,1,1]"), |x| {
            pack_halves(INITIAL_LOW, encode_f16(byte(x, 2)))
        });
        checks.add(&format!("v_cvt_scalef32_pk_f32_{name} $D, v4, 4.0 op_sel:[1,0,0]"), |x| {
            pack_f32_pair([byte(x, 2), byte(x, 3)])
        });
        checks.add(&format!("v_cvt_scalef32_pk_bf16_{name} $d, v4, 4.0"), |x| {
            pack_halves(encode_bf16(byte(x, 0)), encode_bf16(byte(x, 1)))
        });
        checks
            .add(&format!("v_cvt_scalef32_pk_{name}_f32 $d, v0, -v1, 0.5 op_sel:[0,0,0,1]"), |x| {
                pack_halves(INITIAL_LOW, encode_pair(x.as_f32(0), -x.as_f32(1)))
            });
        checks.add(&format!("v_cvt_scalef32_pk_{name}_f16 $d, v4, 0.5"), |x| {
            pack_halves(encode_pair(x.as_f16(4, 0), x.as_f16(4, 1)), INITIAL_HIGH)
        });
        checks
            .add(&format!("v_cvt_scalef32_sr_{name}_f32 $d, v0, v6, 0.5 op_sel:[0,0,1,1]"), |x| {
                with_byte(3, format.encode_stochastically(x.as_f32(0) * 2.0, x.as_u32(6)))
            });
    }
    let nibble = |x: Lane, index: u32| Format::FP4.decode_value(x.as_u32(6) >> (4 * index)) * 2.0;
    checks.add("v_cvt_scalef32_pk_f16_fp4 $d, v6, 2.0 op_sel:[1,1,0]", |x| {
        pack_halves(encode_f16(nibble(x, 6)), encode_f16(nibble(x, 7)))
    });
    checks.add("v_cvt_scalef32_pk_fp4_f32 $d, v0, v1, 0.5 op_sel:[0,0,1,0]", |x| {
        with_byte(
            1,
            Format::FP4.encode_value(x.as_f32(0) * 2.0)
                | Format::FP4.encode_value(x.as_f32(1) * 2.0) << 4,
        )
    });
    checks.add("v_cvt_scalef32_sr_pk_fp4_f32 $d, v[0:1], v6, 1.0", |x| {
        let next = x.as_u32(6) << 1 ^ if x.as_i32(6) < 0 { 197 } else { 0 };
        with_byte(
            0,
            Format::FP4.encode_stochastically(x.as_f32(0), x.as_u32(6))
                | Format::FP4.encode_stochastically(x.as_f32(1), next) << 4,
        )
    });
    checks.add("v_cvt_sr_bf16_f32 $d, v0, v6 op_sel:[0,0,1]", |x| {
        pack_halves(INITIAL_LOW, ((x.as_u32(0) + (x.as_u32(6) >> 16)) >> 16) as u16)
    });
    checks.add("v_cvt_sr_f16_f32 $d, v0, v6", |x| {
        pack_halves(
            encode_f16(f32::from_bits((x.as_u32(0) + (x.as_u32(6) >> 19)) & !0x1fff)),
            INITIAL_HIGH,
        )
    });
    checks.run();
}

#[test]
fn six_bit_floats_straddle_registers() {
    for (name, format) in [("fp6", Format::FP6), ("bf6", Format::BF6)] {
        let kernel = fill_inputs(TestKernel::new("gfx950", ""), |random| random.u32(..));
        let field = |dword: &dyn Fn(usize) -> u32, index: usize| {
            let bit = |bit: usize| dword(bit / 32) >> (bit % 32) & 1;
            (0..6).map(|shift| bit(6 * index + shift) << shift).sum::<u32>()
        };
        let lines = format!(
            "v_cvt_scalef32_pk32_f16_{name} v[16:31], v[0:5], 0.5
            v_cvt_scalef32_sr_pk32_{name}_f16 v[0:5], v[16:31], v6, 0.5
            v_cvt_scalef32_pk32_f32_{name} v[16:47], v[0:5], 2.0
            v_cvt_scalef32_2xpk16_{name}_f32 v[8:13], v[16:31], v[32:47], 2.0"
        );
        let result = kernel.with_lines(&lines).run();
        for (lane, index) in (0..64).flat_map(|lane| (0..32).map(move |index| (lane, index))) {
            let code = field(&|dword| kernel.get_initial_vgpr(dword, lane as u32), index);
            assert_eq!(
                result.get_vgpr(16 + index)[lane],
                (format.decode_value(code) * 2.0).to_bits()
            );
            assert_eq!(
                field(&|dword| result.get_vgpr(8 + dword)[lane], index % 16 * 2 + index / 16),
                code
            );
            assert_eq!(field(&|dword| result.get_vgpr(dword)[lane], index), code);
        }
    }
}
