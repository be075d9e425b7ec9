//! Integer instructions of both ALUs: SCC, EXEC, byte permutes, SDWA, dot products and indexing.

use wavetank_isa::set::Generation;

use crate::checks::{
    Checks, INITIAL_VALUE, fill_inputs, for_each_lane, generate_integer, pack_halves,
};
use crate::harness::{GENERATIONS, TestKernel};

/// An instruction on `s20` and `s21`, with its result and SCC. SCC is set beforehand.
type ScalarCase = (&'static str, fn(u32, u32) -> (u32, bool));

fn with_nonzero_flag(result: u32) -> (u32, bool) {
    (result, result != 0)
}

fn with_carry_flag(sum: u64) -> (u32, bool) {
    (sum as u32, sum >> 32 != 0)
}

fn with_overflow_flag(exact: i64) -> (u32, bool) {
    (exact as u32, i32::try_from(exact).is_err())
}

const SCALAR_CASES: [ScalarCase; 22] = [
    ("s_add_u32", |a, b| with_carry_flag(u64::from(a) + u64::from(b))),
    ("s_addc_u32", |a, b| with_carry_flag(u64::from(a) + u64::from(b) + 1)),
    ("s_sub_u32", |a, b| (a.wrapping_sub(b), b > a)),
    ("s_subb_u32", |a, b| (a.wrapping_sub(b).wrapping_sub(1), b >= a)),
    ("s_add_i32", |a, b| with_overflow_flag(i64::from(a as i32) + i64::from(b as i32))),
    ("s_sub_i32", |a, b| with_overflow_flag(i64::from(a as i32) - i64::from(b as i32))),
    ("s_mul_i32", |a, b| (a.wrapping_mul(b), true)),
    ("s_min_u32", |a, b| (a.min(b), a < b)),
    ("s_min_i32", |a, b| ((a as i32).min(b as i32) as u32, (a as i32) < b as i32)),
    ("s_max_u32", |a, b| (a.max(b), a > b)),
    ("s_absdiff_i32", |a, b| with_nonzero_flag((a.wrapping_sub(b) as i32).unsigned_abs())),
    ("s_cselect_b32", |a, _| (a, true)),
    ("s_and_b32", |a, b| with_nonzero_flag(a & b)),
    ("s_andn2_b32", |a, b| with_nonzero_flag(a & !b)),
    ("s_orn2_b32", |a, b| with_nonzero_flag(a | !b)),
    ("s_nor_b32", |a, b| with_nonzero_flag(!(a | b))),
    ("s_xnor_b32", |a, b| with_nonzero_flag(!(a ^ b))),
    ("s_lshl_b32", |a, b| with_nonzero_flag(a << (b & 31))),
    ("s_lshr_b32", |a, b| with_nonzero_flag(a >> (b & 31))),
    ("s_ashr_i32", |a, b| with_nonzero_flag((a as i32 >> (b & 31)) as u32)),
    ("s_bfm_b32", |a, b| (((1 << (a & 31)) - 1) << (b & 31), true)),
    ("s_bfe_u32", |a, b| {
        with_nonzero_flag(a >> (b & 31) & ((1u128 << (b >> 16 & 127)) - 1) as u32)
    }),
];

/// Runs `lines` for each lane, with the result in `s28` and SCC in `s29`.
fn with_scc(lines: &str) -> String {
    for_each_lane(&format!("s_cmp_eq_u32 0, 0; {lines}; s_cselect_b32 s29, 1, 0"))
}

#[test]
fn scalar_instructions_set_scc_as_documented() {
    for target in GENERATIONS {
        let mut checks =
            Checks::new(fill_inputs(TestKernel::new(target, "").with_wave64(), generate_integer));
        for (name, expected) in SCALAR_CASES {
            checks.add(&with_scc(&format!("{name} s28, s20, s21")), |x| {
                let (result, scc) = expected(x.as_u32(0), x.as_u32(1));
                u64::from(result) | u64::from(scc) << 32
            });
        }
        let mut unary = |lines, expected: fn(u64) -> (u32, bool)| {
            checks.add(&with_scc(lines), |x| {
                let (result, scc) = expected(x.as_u64(0));
                u64::from(result) | u64::from(scc) << 32
            });
        };
        unary("s_not_b32 s28, s20", |x| with_nonzero_flag(!x as u32));
        unary("s_abs_i32 s28, s20", |x| with_nonzero_flag((x as i32).unsigned_abs()));
        unary("s_bcnt1_i32_b64 s28, s[20:21]", |x| with_nonzero_flag(x.count_ones()));
        unary("s_ff1_i32_b64 s28, s[20:21]", |x| {
            (if x == 0 { !0 } else { x.trailing_zeros() }, true)
        });
        unary("s_lshr_b64 s[28:29], s[20:21], 17", |x| ((x >> 17) as u32, x >> 17 != 0));
        unary("s_mov_b32 s28, s20; s_addk_i32 s28, -2", |x| {
            with_overflow_flag(i64::from(x as i32) - 2)
        });
        unary("s_mov_b32 s28, 0; s_bitcmp1_b64 s[20:21], 47", |x| (0, x >> 47 & 1 == 1));
        unary("s_mov_b32 s28, 0; s_cmp_lt_i32 s20, s21", |x| (0, (x as i32) < (x >> 32) as i32));
        checks.run();
    }
}

#[test]
fn saveexec_reads_its_source_before_writing_it() {
    const EXEC: u64 = 0x0ff0_f00f_3c3c_5a5a;
    const SOURCE: u64 = 0x1234_5678_9abc_def0;
    let forms = [
        ("and", SOURCE & EXEC),
        ("or", SOURCE | EXEC),
        ("xor", SOURCE ^ EXEC),
        ("andn2", SOURCE & !EXEC),
        ("orn2", SOURCE | !EXEC),
        ("nand", !(SOURCE & EXEC)),
        ("xnor", !(SOURCE ^ EXEC)),
    ];
    let set = |low, high, value: u64| {
        format!("s_mov_b32 {low}, {}; s_mov_b32 {high}, {};", value as u32, value >> 32)
    };
    let start = set("s20", "s21", SOURCE) + &set("exec_lo", "exec_hi", EXEC);
    for target in GENERATIONS {
        let mut checks = Checks::new(TestKernel::new(target, "").with_wave64());
        for (name, new) in forms {
            let save = format!("{start} s_{name}_saveexec_b64 s[20:21], s[20:21];");
            checks.add(&format!("{save} v_mov_b32 $d, 1"), |x| {
                if new >> x.index & 1 == 1 { 1 } else { INITIAL_VALUE }
            });
            checks.add(
                &format!("{save} s_mov_b64 exec, -1; v_mov_b32 $d, s20; v_mov_b32 $e, s21"),
                |_| EXEC,
            );
        }
        checks.run();
        if TestKernel::new(target, "").get_generation() >= Generation::Gfx10 {
            let mut checks = Checks::new(TestKernel::new(target, ""));
            let save = format!("{start} s_and_saveexec_b32 s20, s20; v_mov_b32 $d, s20");
            checks.add(&save, |x| {
                if (SOURCE & EXEC) >> x.index & 1 == 1 { EXEC as u32 } else { INITIAL_VALUE }
            });
            checks.run();
        }
    }
}

#[test]
fn byte_permute_and_bit_field_instructions_match_pseudocode() {
    for target in GENERATIONS {
        let selectors =
            |lane| u32::from_le_bytes([0, 5, 10, 250].map(|amount| (lane % 16 + amount) as u8));
        let mut checks = Checks::new(
            fill_inputs(TestKernel::new(target, ""), |r| r.u32(..)).with_vgpr(2, selectors),
        );
        checks.add("v_perm_b32 $d, v1, v0, v2", |x| {
            let bytes = x.as_u64(0).to_le_bytes();
            u32::from_le_bytes(x.as_u32(2).to_le_bytes().map(|selector| {
                match usize::from(selector) {
                    offset @ 0..8 => bytes[offset],
                    offset @ 8..12 => (bytes[2 * (offset - 8) + 1] as i8 >> 7) as u8,
                    12 => 0,
                    _ => 0xff,
                }
            }))
        });
        checks.add("v_alignbit_b32 $d, v1, v0, v3", |x| (x.as_u64(0) >> (x.as_u32(3) % 32)) as u32);
        checks.add("v_bfe_i32 $d, v0, 28, 8", |x| x.as_i32(0) >> 28);
        checks.add("v_bfe_i32 $d, v0, 4, 8", |x| i32::from((x.as_u32(0) >> 4) as i8));
        checks.add("v_mbcnt_lo_u32_b32 $d, v0, 7", |x| {
            7 + (u64::from(x.as_u32(0)) % (1 << x.index)).count_ones()
        });
        checks.add("v_sad_u8 $d, v0, v1, 9", |x| {
            (0..4).fold(9, |sum, offset| {
                sum + u32::from(x.as_u8(0, offset).abs_diff(x.as_u8(1, offset)))
            })
        });
        checks.add("v_mul_hi_i32_i24 $d, v0, v1", |x| {
            ((i64::from(x.as_i32(0) << 8) * i64::from(x.as_i32(1) << 8)) >> 48) as i32
        });
        checks.run();
    }
}

const SDWA_FIELDS: [(&str, u32, u32); 6] = [
    ("BYTE_0", 0, 8),
    ("BYTE_1", 8, 8),
    ("BYTE_2", 16, 8),
    ("BYTE_3", 24, 8),
    ("WORD_0", 0, 16),
    ("WORD_1", 16, 16),
];

#[test]
fn sdwa_selects_fields_and_applies_dst_unused() {
    for target in ["gfx803", "gfx900", "gfx942", "gfx1030"] {
        let mut checks = Checks::with_random_inputs(target, |random| random.u32(..));
        for (field, offset, width) in SDWA_FIELDS {
            let mask = ((1 << width) - 1) << offset;
            let write = format!("v_xor_b32_sdwa $d, v0, v1 dst_sel:{field} dst_unused:UNUSED");
            checks.add(&format!("{write}_PAD"), |x| (x.as_u32(0) ^ x.as_u32(1)) << offset & mask);
            checks.add(&format!("{write}_PRESERVE"), |x| {
                (x.as_u32(0) ^ x.as_u32(1)) << offset & mask | INITIAL_VALUE & !mask
            });
            checks.add(&format!("{write}_SEXT"), |x| {
                (x.as_i32(0) ^ x.as_i32(1)) << (32 - width) >> (32 - width) << offset
            });
            checks.add(
                &format!("v_xor_b32_sdwa $d, sext(v0), v1 src0_sel:{field} src1_sel:{field}"),
                |x| {
                    (x.as_i32(0) << (32 - width - offset) >> (32 - width)) as u32
                        ^ (x.as_u32(1) & mask) >> offset
                },
            );
        }
        checks.run();
    }
}

#[test]
fn packed_integers_and_dot_products_wrap_or_clamp() {
    for target in ["gfx906", "gfx942", "gfx1030", "gfx1100", "gfx1201"] {
        let mut checks = Checks::with_random_inputs(target, generate_integer);
        let mut packed = |name: &str, clamp: &str, expected: fn(u16, u16) -> u16| {
            checks.add(&format!("{name} $d, v0, v1 op_sel:[1,0] op_sel_hi:[0,1] {clamp}"), |x| {
                pack_halves(
                    expected(x.as_u16(0, 1), x.as_u16(1, 0)),
                    expected(x.as_u16(0, 0), x.as_u16(1, 1)),
                )
            });
        };
        packed("v_pk_add_u16", "", u16::wrapping_add);
        packed("v_pk_add_u16", "clamp", u16::saturating_add);
        packed("v_pk_sub_u16", "clamp", u16::saturating_sub);
        packed("v_pk_sub_i16", "clamp", |a, b| (a as i16).saturating_sub(b as i16) as u16);
        packed("v_pk_mul_lo_u16", "", u16::wrapping_mul);
        packed("v_pk_max_i16", "", |a, b| (a as i16).max(b as i16) as u16);
        packed("v_pk_ashrrev_i16", "", |amount, x| (x as i16 >> (amount % 16)) as u16);
        packed("v_pk_lshrrev_b16", "", |amount, x| x >> (amount % 16));

        let dot = |a: u32, b: u32, width: u32, signed: [bool; 2]| -> i64 {
            let element = |x: u32, offset: u32, signed: bool| {
                let value = i64::from(x >> offset & ((1 << width) - 1));
                value - if signed { value >> (width - 1) << width } else { 0 }
            };
            (0..32)
                .step_by(width as usize)
                .map(|offset| element(a, offset, signed[0]) * element(b, offset, signed[1]))
                .sum()
        };
        let selects_sign_with_neg = matches!(target, "gfx1100" | "gfx1201");
        for (name, width) in [("v_dot4_u32_u8", 8), ("v_dot8_u32_u4", 4)] {
            let exact = |a, b, c| dot(a, b, width, [false; 2]) + i64::from(c);
            checks.add(&format!("{name} $d, v0, v1, v2"), |x| {
                exact(x.as_u32(0), x.as_u32(1), x.as_u32(2)) as u32
            });
            checks.add(&format!("{name} $d, v0, v1, v2 clamp"), |x| {
                exact(x.as_u32(0), x.as_u32(1), x.as_u32(2)).min(0xffff_ffff) as u32
            });
        }
        let signed: &[_] = match selects_sign_with_neg {
            true => &[
                ("v_dot4_i32_iu8", "neg_lo:[1,0,0]", 8, [true, false]),
                ("v_dot8_i32_iu4", "neg_lo:[0,1,0]", 4, [false, true]),
            ],
            false => &[
                ("v_dot2_i32_i16", "", 16, [true; 2]),
                ("v_dot4_i32_i8", "", 8, [true; 2]),
                ("v_dot8_i32_i4", "", 4, [true; 2]),
            ],
        };
        for &(name, signs, width, signed) in signed {
            checks.add(&format!("{name} $d, v0, v1, v2 {signs} clamp"), |x| {
                let exact = dot(x.as_u32(0), x.as_u32(1), width, signed) + i64::from(x.as_i32(2));
                exact.clamp(i32::MIN.into(), i32::MAX.into()) as i32
            });
        }
        checks.run();
    }
}

#[test]
fn m0_indexes_registers() {
    for target in GENERATIONS {
        let mut checks = Checks::with_random_inputs(target, |random| random.u32(..));
        checks.add(
            "s_mov_b32 s23, 77; s_mov_b32 m0, 3; s_movrels_b32 s24, s20; v_mov_b32 $d, s24",
            |_| 77,
        );
        checks.add(
            "s_mov_b32 s24, 78; s_mov_b32 m0, 2; s_movreld_b32 s20, s24; v_mov_b32 $d, s22",
            |_| 78,
        );
        if target.starts_with("gfx9") {
            let indexed = |operands, line| {
                format!("s_set_gpr_idx_on 1, gpr_idx({operands}); {line}; s_set_gpr_idx_off")
            };
            checks.add(&indexed("SRC1", "v_xor_b32 $d, v0, v2"), |x| x.as_u32(0) ^ x.as_u32(3));
            checks.add(&indexed("SRC0,DST", "v_mov_b32 $d, v4"), |x| {
                u64::from(x.as_u32(5)) << 32 | u64::from(INITIAL_VALUE)
            });
        } else {
            checks.add("s_mov_b32 m0, 5; v_movrels_b32 $d, v1", |x| x.as_u32(6));
            checks.add("s_mov_b32 m0, 1; v_movreld_b32 $d, v1", |x| {
                u64::from(x.as_u32(1)) << 32 | u64::from(INITIAL_VALUE)
            });
            checks.add("s_mov_b32 m0, 1; v_movrelsd_b32 $d, v1", |x| {
                u64::from(x.as_u32(2)) << 32 | u64::from(INITIAL_VALUE)
            });
        }
        checks.run();
    }
}

#[test]
fn dual_issue_reads_all_sources_before_writing() {
    for target in ["gfx1100", "gfx1201"] {
        let mut checks = Checks::with_random_inputs(target, generate_integer);
        let swap =
            "v_mov_b32 $d, v0; v_mov_b32 $e, v1; v_dual_mov_b32 $d, $e :: v_dual_mov_b32 $e, $d";
        checks.add(swap, |x| x.as_u64(0).rotate_left(32));
        checks.add("v_cmp_lt_u32 vcc_lo, v2, v3; v_dual_cndmask_b32 $d, v0, v1 :: v_dual_lshlrev_b32 $e, 3, v2", |x| {
            u64::from(x.as_u32(usize::from(x.as_u32(2) < x.as_u32(3)))) | u64::from(x.as_u32(2) << 3) << 32
        });
        checks.run();
    }
}

#[test]
fn sixteen_bit_shifts_ignore_clamp() {
    for target in ["gfx900", "gfx1201"] {
        let mut checks = Checks::with_random_inputs(target, generate_integer);
        checks.add("v_pk_lshlrev_b16 $d, v0, v1 clamp", |x| {
            let [low, high] =
                [0, 1].map(|half| x.as_u16(1, half).wrapping_shl(x.as_u16(0, half).into()));
            pack_halves(low, high)
        });
        checks.run();
    }
}

/// The RDNA manuals allow this, but LLVM does not assemble it.
#[test]
fn moves_apply_abs_and_neg_to_the_sign_bit() {
    let mut checks = Checks::with_random_inputs("gfx1201", generate_integer);
    let encode_move = |first_word: u32| {
        format!(
            "s_mov_b32 m0, 0; v_mov_b32 v8, 0; .long {first_word}, 0x20000100; v_mov_b32 $d, v8"
        )
    };
    // v_mov_b32 v8, -|v0|
    checks.add(&encode_move(0xd581_0108), |x| x.as_u32(0) | 1 << 31);
    // v_mov_b16 v8.l, -v0.l
    checks.add(&encode_move(0xd59c_0008), |x| pack_halves(x.as_u16(0, 0) ^ 1 << 15, 0));
    // v_movrels_b32 v8, -v0
    checks.add(&encode_move(0xd5c3_0008), |x| x.as_u32(0) ^ 1 << 31);
    checks.run();
}
