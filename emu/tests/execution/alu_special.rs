//! ALU instructions with irregular semantics, against the pseudocode of the manuals.

use half::bf16;

use crate::checks::{
    Checks, INITIAL_VALUE, Lane, encode_f16, fill_inputs, for_each_lane, generate_integer,
    generate_normal_float, pack_halves,
};
use crate::harness::TestKernel;

fn encode_bit_position(count: u32, width: u32) -> u32 {
    if count == width { !0 } else { count }
}

#[test]
fn scalar_bit_instructions_match_pseudocode() {
    for target in ["gfx900", "gfx1201"] {
        let mut checks =
            Checks::new(fill_inputs(TestKernel::new(target, "").with_wave64(), generate_integer));
        let mut add = |line: &str, expected: fn(u64, u32) -> u64| {
            let lines = for_each_lane(&format!("s_mov_b64 s[28:29], 0; {line}"));
            checks.add(&lines, |x| expected(x.as_u64(0), x.as_u32(2)));
        };
        add("s_bfe_u64 s[28:29], s[20:21], 0x280008", |x, _| x >> 8 & 0xff_ffff_ffff);
        add("s_bfe_i64 s[28:29], s[20:21], 0x100028", |x, _| (x >> 40) as i16 as u64);
        add("s_bfe_i32 s28, s20, 0x080004", |x, _| ((x >> 4) as i8 as u32).into());
        add("s_sext_i32_i16 s28, s20", |x, _| (x as i16 as u32).into());
        add("s_pack_lh_b32_b16 s28, s20, s21", |x, _| x & 0xffff | x >> 48 << 16);
        add("s_pack_hh_b32_b16 s28, s20, s21", |x, _| x >> 16 & 0xffff | x >> 48 << 16);
        add("s_bitset1_b64 s[28:29], s22", |_, bit| 1 << (bit % 64));
        add("s_mov_b32 s28, s20; s_bitset0_b32 s28, s22", |x, bit| {
            x & 0xffff_ffff & !(1 << (bit % 32))
        });
        add("s_bcnt0_i32_b32 s28, s20", |x, _| (x as u32).count_zeros().into());
        add("s_flbit_i32_b32 s28, s20", |x, _| {
            encode_bit_position((x as u32).leading_zeros(), 32).into()
        });
        add("s_flbit_i32_i64 s28, s[20:21]", |x, _| {
            encode_bit_position(x.leading_zeros().max(x.leading_ones()), 64).into()
        });
        add("s_quadmask_b64 s[28:29], s[20:21]", |x, _| {
            (0..16).map(|index| u64::from(x >> (4 * index) & 15 != 0) << index).sum()
        });
        add("s_wqm_b64 s[28:29], s[20:21]", |x, _| {
            (0..16).map(|index| 15 << (4 * index)).filter(|quad| x & quad != 0).sum()
        });
        add("s_bitreplicate_b64_b32 s[28:29], s20", |x, _| {
            (0..64).map(|index| (x >> (index / 2) & 1) << index).sum()
        });
        add("s_lshl3_add_u32 s28, s20, s22; s_cselect_b32 s29, 1, 0", |x, y| {
            let sum = 8 * (x & 0xffff_ffff) + u64::from(y);
            sum & 0xffff_ffff | u64::from(sum >> 32 != 0) << 32
        });
        add("s_mov_b32 s28, s20; s_mulk_i32 s28, -3", |x, _| (x as u32).wrapping_mul(!2).into());
        add("s_bitcmp0_b32 s20, s22; s_cmovk_i32 s28, -9", |x, bit| {
            if x >> (bit % 32) & 1 == 0 { 0xffff_fff7 } else { 0 }
        });
        if target == "gfx900" {
            add("s_cmpk_lt_u32 s20, 0x8000; s_cselect_b32 s28, 1, 0", |x, _| {
                ((x as u32) < 0x8000).into()
            });
            add("s_cmpk_lt_i32 s20, 0x8000; s_cselect_b32 s28, 1, 0", |x, _| {
                ((x as i32) < -0x8000).into()
            });
        }
        checks.run();
    }
}

/// Returns the sum of absolute differences between four bytes of `pixels` and the nonzero bytes of
/// `reference`.
fn compute_masked_sad(pixels: u64, reference: u32) -> u32 {
    let pairs = pixels.to_le_bytes().into_iter().zip(reference.to_le_bytes());
    pairs.filter(|pair| pair.1 != 0).map(|(a, b)| u32::from(a.abs_diff(b))).sum()
}

#[test]
fn vector_integer_instructions_match_pseudocode() {
    let mut checks = Checks::with_random_inputs("gfx950", generate_integer);
    let low24 = |x: Lane, register| x.as_u32(register) % (1 << 24);
    checks.add("v_sub_co_u32 $d, vcc, v0, v2; v_subb_co_u32 $e, vcc, v1, v3, vcc", |x| {
        x.as_u64(0).wrapping_sub(x.as_u64(2))
    });
    checks.add("v_subrev_co_u32 $d, vcc, v0, v2; v_subbrev_co_u32 $e, vcc, v1, v3, vcc", |x| {
        x.as_u64(2).wrapping_sub(x.as_u64(0))
    });
    checks.add("v_add_co_u32 $d, vcc, v0, v1 clamp", |x| x.as_u32(0).saturating_add(x.as_u32(1)));
    checks.add("v_mad_u64_u32 $D, vcc, v0, v1, v[2:3] clamp", |x| {
        (u64::from(x.as_u32(0)) * u64::from(x.as_u32(1))).saturating_add(x.as_u64(2))
    });
    checks.add("v_mad_i64_i32 $D, vcc, v0, v1, v[2:3]", |x| {
        x.as_u64(2).wrapping_add_signed(i64::from(x.as_i32(0)) * i64::from(x.as_i32(1)))
    });
    checks.add("v_lshl_add_u64 $D, v[0:1], 4, v[2:3]", |x| {
        (x.as_u64(0) << 4).wrapping_add(x.as_u64(2))
    });
    checks.add("v_mad_u32_u24 $d, v0, v1, v2 clamp", |x| {
        low24(x, 0).saturating_mul(low24(x, 1)).saturating_add(x.as_u32(2))
    });
    checks.add("v_mul_i32_i24 $d, v0, v1", |x| {
        (x.as_i32(0) << 8 >> 8).wrapping_mul(x.as_i32(1) << 8 >> 8)
    });
    checks.add("v_alignbyte_b32 $d, v1, v0, v2", |x| (x.as_u64(0) >> (x.as_u32(2) % 4 * 8)) as u32);
    checks.add("v_bfe_u32 $d, v0, v1, v2", |x| {
        (x.as_u32(0) >> (x.as_u32(1) % 32)) % (1 << (x.as_u32(2) % 32))
    });
    checks.add("v_ffbh_i32 $d, v0", |x| {
        encode_bit_position(x.as_u32(0).leading_zeros().max(x.as_u32(0).leading_ones()), 32)
    });
    checks.add("v_ffbl_b32 $d, v0", |x| encode_bit_position(x.as_u32(0).trailing_zeros(), 32));
    checks.add("v_bitop3_b32 $d, v0, v1, v2 bitop3:0x9a", |x| {
        x.as_u32(0) & !x.as_u32(1) ^ x.as_u32(2)
    });
    checks.add("v_lerp_u8 $d, v0, v1, v2", |x| {
        let sum = |index| {
            u16::from(x.as_u8(0, index))
                + u16::from(x.as_u8(1, index))
                + u16::from(x.as_u8(2, index) % 2)
        };
        u32::from_le_bytes([0, 1, 2, 3].map(|index| (sum(index) / 2) as u8))
    });
    checks.add("v_msad_u8 $d, v0, v1, 3", |x| compute_masked_sad(x.as_u64(0), x.as_u32(1)) + 3);
    checks.add("v_mqsad_pk_u16_u8 $D, v[0:1], v2, 0", |x| {
        (0..4)
            .map(|index| {
                u64::from(compute_masked_sad(x.as_u64(0) >> (8 * index), x.as_u32(2)))
                    << (16 * index)
            })
            .sum::<u64>()
    });
    checks.add("v_mqsad_u32_u8 v[8:11], v[0:1], v2, v[4:7]; v_mov_b32 $d, v11", |x| {
        compute_masked_sad(x.as_u64(0) >> 24, x.as_u32(2)).wrapping_add(x.as_u32(7))
    });
    checks.add("v_cvt_pk_i16_i32 $d, v0, v1", |x| {
        pack_halves(
            x.as_i32(0).clamp(-32768, 32767) as u16,
            x.as_i32(1).clamp(-32768, 32767) as u16,
        )
    });
    checks.add("v_ashr_pk_i8_i32 $d, v0, v1, 24", |x| {
        pack_halves(
            u16::from_le_bytes([x.as_u8(0, 3), x.as_u8(1, 3)]),
            (INITIAL_VALUE >> 16) as u16,
        )
    });
    checks.add("v_mov_b32 $d, v0; v_mov_b32 $e, v1; v_swap_b32 $d, $e", |x| {
        x.as_u64(0).rotate_left(32)
    });
    checks.add(
        "v_accvgpr_write_b32 a0, v1; v_accvgpr_mov_b32 a9, a0; v_accvgpr_read_b32 $d, a9",
        |x| x.as_u32(1),
    );
    checks.add("v_cvt_f32_ubyte2 $d, v0", |x| f32::from(x.as_u8(0, 2)));
    checks.add("v_cvt_f64_u32 $D, v0", |x| f64::from(x.as_u32(0)));
    checks.add("v_cvt_f16_i16 $d, v0", |x| u32::from(encode_f16((x.as_u16(0, 0) as i16).into())));
    checks.add("v_cvt_f16_u16 $d, v0", |x| u32::from(encode_f16(x.as_u16(0, 0).into())));
    checks.add("v_cvt_off_f32_i4 $d, 9", |_| -0.4375f32);
    checks.run();
}

#[test]
fn vector_float_instructions_match_pseudocode() {
    let get_bf16 = |x: Lane, register, half| bf16::from_bits(x.as_u16(register, half)).to_f32();
    let mut checks = Checks::new(
        fill_inputs(TestKernel::new("gfx950", ""), generate_normal_float)
            .with_vgpr(7, |lane| (lane as f32 * 0.75 - 20.0).to_bits()),
    );
    checks.add("v_fmaak_f32 $d, v0, v1, 0x40400000", |x| x.as_f32(0).mul_add(x.as_f32(1), 3.0));
    checks.add("v_fmamk_f32 $d, v0, 0x40400000, v1", |x| x.as_f32(0).mul_add(3.0, x.as_f32(1)));
    checks.add("v_madmk_f16 $d, v0, 0x4400, v1", |x| {
        pack_halves(encode_f16(x.as_f16(0, 0) * 4.0 + x.as_f16(1, 0)), (INITIAL_VALUE >> 16) as u16)
    });
    checks.add("v_mov_b32 v8, -1; v_mul_legacy_f32 $d, 0, v8", |_| 0);
    checks.add("v_cvt_rpi_i32_f32 $d, v7", |x| (x.as_f32(7) + 0.5).floor() as i32);
    checks.add("v_cvt_flr_i32_f32 $d, v7", |x| x.as_f32(7).floor() as i32);
    checks.add("v_cvt_i16_f16 $d, v0", |x| u32::from(x.as_f16(0, 0) as i16 as u16));
    checks.add("v_cvt_pknorm_i16_f32 $d, v0, -4.0", |x| {
        pack_halves(
            (f64::from(x.as_f32(0).clamp(-1.0, 1.0)) * 32767.0).round_ties_even() as i16 as u16,
            0x8001,
        )
    });
    checks.add("v_cvt_pk_bf16_f32 $d, v0, -v1", |x| {
        pack_halves(bf16::from_f32(x.as_f32(0)).to_bits(), bf16::from_f32(-x.as_f32(1)).to_bits())
    });
    checks.add("v_cvt_pk_f16_f32 $d, v0, v1", |x| {
        pack_halves(encode_f16(x.as_f32(0)), encode_f16(x.as_f32(1)))
    });
    checks.add("v_cvt_f32_bf16_sdwa $d, v0 src0_sel:WORD_1", |x| get_bf16(x, 0, 1));
    checks.add("v_dot2_f32_bf16 $d, v0, v1, 0", |x| {
        get_bf16(x, 0, 0) * get_bf16(x, 1, 0) + get_bf16(x, 0, 1) * get_bf16(x, 1, 1)
    });
    checks.add("v_mov_b32 $d, 0; v_dot2c_f32_f16 $d, v0, v1", |x| {
        x.as_f16(0, 0) * x.as_f16(1, 0) + x.as_f16(0, 1) * x.as_f16(1, 1)
    });
    checks.add("v_ldexp_f16 $d, v0, -16", |x| u32::from(encode_f16(x.as_f16(0, 0) / 65536.0)));
    checks.add("v_mov_b32 v8, 3; v_frexp_exp_i16_f16 $d, v8", |_| u32::from(-22i16 as u16));
    checks.add("v_cubeid_f32 $d, 1.0, -2.0, 0.5", |_| 3f32);
    checks.add("v_cubetc_f32 $d, 1.0, -2.0, 0.5", |_| -0.5f32);
    for name in ["floor", "ceil", "trunc", "rndne"] {
        let lines = format!("v_mov_b32 v8, 1; v_mov_b32 v9, 0x7ff00000; v_{name}_f64 $D, v[8:9]");
        checks.add(&lines, |_| 0x7ff8_0000_0000_0001u64);
        checks.add(&format!("v_{name}_f32 $d, 0x7f800001"), |_| 0x7fc0_0001);
    }
    // A NaN of each kind, then infinity, a normal number, a denormal and zero with each sign.
    let classes = [
        ("f16", [0x7d00, 0x7e00, 0xfc00, 0x8400, 0x83ff, 0x8000, 0, 0x03ff, 0x0400, 0x7c00]),
        ("f32", [0x7fa0, 0x7fc0, 0xff80, 0x8080, 0x807f, 0x8000, 0, 0x007f, 0x0080, 0x7f80]),
        ("f64", [0x7ff4, 0x7ff8, 0xfff0, 0x8010, 0x800f, 0x8000, 0, 0x000f, 0x0010, 0x7ff0]),
    ];
    for (ty, examples) in classes {
        let (source, shift) = match ty {
            "f16" => ("v9", 0),
            "f32" => ("v9", 16),
            _ => ("v[8:9]", 16),
        };
        for (class, bits) in (0..).zip::<[u32; 10]>(examples) {
            let lines = format!(
                "v_mov_b32 v8, 0; v_mov_b32 v9, {}; v_cmp_class_{ty} vcc, {source}, v1",
                bits << shift
            );
            checks.add(&format!("{lines}; v_cndmask_b32 $d, 0, 1, vcc"), |x| {
                x.as_u32(1) >> class & 1
            });
        }
    }
    checks.run();

    let mut checks = Checks::with_random_inputs("gfx1201", generate_normal_float);
    checks.add("v_dot2_f16_f16 $d, v0, v1, 0 op_sel:[0,0,0,1]", |x| {
        pack_halves(
            INITIAL_VALUE as u16,
            encode_f16(x.as_f16(0, 0) * x.as_f16(1, 0) + x.as_f16(0, 1) * x.as_f16(1, 1)),
        )
    });
    // 1, 2, -1 and 0.5 in one format, and 2, 1, 1 and 4 in the other.
    checks.add("v_mov_b32 v8, 0x30b84038; v_dot4_f32_fp8_bf8 $d, v8, 0x443c3c40, 1.0", |_| 6f32);
    checks
        .add("s_cvt_hi_f32_f16 s20, 0x42000000; s_cvt_u32_f32 s20, s20; v_mov_b32 $d, s20", |_| 3);
    checks.run();
}
