//! Cross-lane instructions: DPP, permlanes, swizzles and permutes.

use wavetank_isa::set::Generation::{self, *};

use crate::checks::{Checks, INITIAL_VALUE, Lane, fill_inputs};
use crate::harness::{GENERATIONS, TestKernel};

/// The EXEC mask of each half of a wave.
const PARTIAL_EXEC: u32 = 0xb7de_6f7b;

fn with_partial_exec(line: &str) -> String {
    format!("s_mov_b32 exec_lo, {PARTIAL_EXEC}; s_mov_b32 exec_hi, {PARTIAL_EXEC}; {line}")
}

fn is_active(lane: u32) -> bool {
    PARTIAL_EXEC >> (lane % 32) & 1 == 1
}

/// Returns the value that lane `x` reads from `source` under [`with_partial_exec`], or `inactive`
/// if the source is inactive.
fn read_source_lane(x: Lane, source: Option<u32>, inactive: u32) -> u32 {
    match source.filter(|&source| is_active(source)) {
        _ if !is_active(x.index) => INITIAL_VALUE,
        Some(source) => x.in_lane(source).as_u32(0),
        None => inactive,
    }
}

/// Iterates over every generation at each of its wave sizes.
fn iter_wave_configurations() -> impl Iterator<Item = (Checks, Generation, u32)> {
    let snippets = GENERATIONS.into_iter().flat_map(|target| {
        let default = TestKernel::new(target, "");
        [
            (default.get_work_item_count() == 32).then(|| default.clone().with_wave64()),
            Some(default),
        ]
    });
    snippets.flatten().map(|kernel| {
        let (generation, lane_count) =
            (kernel.get_generation(), kernel.get_work_item_count() as u32);
        (Checks::new(fill_inputs(kernel, |random| random.u32(..))), generation, lane_count)
    })
}

type Pattern = (&'static str, fn(u32) -> Option<u32>);

const COMMON_PATTERNS: [Pattern; 6] = [
    ("quad_perm:[2,0,3,3]", |n| Some(n / 4 * 4 + [2, 0, 3, 3][n as usize % 4])),
    ("row_shl:3", |n| (n % 16 < 13).then_some(n + 3)),
    ("row_shr:5", |n| (n % 16 >= 5).then(|| n - 5)),
    ("row_ror:7", |n| Some(if n % 16 >= 7 { n - 7 } else { n + 9 })),
    ("row_mirror", |n| Some(n / 16 * 16 + 15 - n % 16)),
    ("row_half_mirror", |n| Some(n / 8 * 8 + 7 - n % 8)),
];

const BEFORE_GFX10: [Pattern; 6] = [
    ("wave_shl:1", |n| (n < 63).then_some(n + 1)),
    ("wave_shr:1", |n| n.checked_sub(1)),
    ("wave_rol:1", |n| Some((n + 1) % 64)),
    ("wave_ror:1", |n| Some((n + 63) % 64)),
    ("row_bcast:15", |n| Some(if n > 15 { n / 16 * 16 - 1 } else { n })),
    ("row_bcast:31", |n| Some(if n > 31 { 31 } else { n })),
];

const FROM_GFX10: [Pattern; 2] =
    [("row_share:6", |n| Some(n / 16 * 16 + 6)), ("row_xmask:9", |n| Some(n ^ 9))];

#[test]
fn dpp_moves_lanes_and_handles_invalid_sources() {
    for (mut checks, generation, _) in iter_wave_configurations() {
        let generation_patterns: &[Pattern] =
            if generation < Gfx10 { &BEFORE_GFX10 } else { &FROM_GFX10 };
        for (pattern, source) in COMMON_PATTERNS.iter().chain(generation_patterns) {
            let line = with_partial_exec(&format!("v_mov_b32_dpp $d, v0 {pattern}"));
            checks.add(&line, |x| read_source_lane(x, source(x.index), INITIAL_VALUE));
            checks
                .add(&format!("{line} bound_ctrl:1"), |x| read_source_lane(x, source(x.index), 0));
        }
        checks.add("v_xor_b32_dpp $d, v0, v1 row_mirror row_mask:0x5 bank_mask:0x6", |x| {
            let enabled = x.index / 16 % 2 == 0 && matches!(x.index / 4 % 4, 1 | 2);
            if enabled { x.in_lane(x.index ^ 15).as_u32(0) ^ x.as_u32(1) } else { INITIAL_VALUE }
        });
        if generation >= Gfx10 {
            let dpp8 = with_partial_exec("v_mov_b32_dpp $d, v0 dpp8:[7,6,5,4,3,2,1,0]");
            checks.add(&dpp8, |x| read_source_lane(x, Some(x.index ^ 7), 0));
            for line in [dpp8, with_partial_exec("v_mov_b32_dpp $d, v0 row_half_mirror")] {
                checks.add(&format!("{line} fi:1"), |x| {
                    read_source_lane(x, None, x.in_lane(x.index ^ 7).as_u32(0))
                });
            }
        }
        checks.run();
    }
}

/// As LLVM's `isSrc1DPPRevOpcode` lists them; `v_subrev_f32` permutes its first source.
#[test]
fn dpp_permutes_the_second_source_of_reversed_integer_instructions() {
    for (mut checks, generation, lane_count) in iter_wave_configurations() {
        let get_mirrored = |x: Lane, register| x.in_lane(x.index ^ 15).as_u32(register);
        let subtract = match generation {
            Gfx8 => "v_subrev_u32_dpp $d, vcc,",
            Gfx9 => "v_subrev_u32_dpp $d,",
            _ => "v_subrev_nc_u32_dpp $d,",
        };
        checks.add(&format!("{subtract} v0, v1 row_mirror"), |x| {
            get_mirrored(x, 1).wrapping_sub(x.as_u32(0))
        });
        let with_borrow = match (generation, lane_count) {
            (Gfx8, _) => "v_subbrev_u32_dpp $d, vcc, v0, v1, vcc",
            (Gfx9, _) => "v_subbrev_co_u32_dpp $d, vcc, v0, v1, vcc",
            (_, 32) => "v_subrev_co_ci_u32_dpp $d, vcc_lo, v0, v1, vcc_lo",
            _ => "v_subrev_co_ci_u32_dpp $d, vcc, v0, v1, vcc",
        };
        checks.add(&format!("s_mov_b64 vcc, -1; {with_borrow} row_mirror"), |x| {
            get_mirrored(x, 1).wrapping_sub(x.as_u32(0)).wrapping_sub(1)
        });
        checks.add("v_lshlrev_b32_dpp $d, v0, v1 row_mirror", |x| match generation {
            Gfx8 | Gfx9 | Gfx10 => get_mirrored(x, 1).wrapping_shl(x.as_u32(0)),
            _ => x.as_u32(1).wrapping_shl(get_mirrored(x, 0)),
        });
        checks.add("v_subrev_f32_dpp $d, v0, v1 row_mirror", |x| {
            x.as_f32(1) - f32::from_bits(get_mirrored(x, 0))
        });
        checks.run();
    }
}

#[test]
fn permlanes_move_data_across_rows() {
    for (mut checks, generation, lane_count) in
        iter_wave_configurations().filter(|wave| wave.1 >= Gfx10)
    {
        for (name, row_xor_mask) in [("v_permlane16_b32", 0), ("v_permlanex16_b32", 16)] {
            let line = with_partial_exec(&format!(
                "s_mov_b32 s20, 0x89abcdef; s_mov_b32 s21, 0x01234567; {name} $d, v0, s20, s21"
            ));
            let source = |x: Lane| x.index ^ 15 ^ row_xor_mask;
            checks.add(&line, |x| read_source_lane(x, Some(source(x)), INITIAL_VALUE));
            checks
                .add(&format!("{line} op_sel:[0,1]"), |x| read_source_lane(x, Some(source(x)), 0));
            checks.add(&format!("{line} op_sel:[1,0]"), |x| {
                read_source_lane(x, None, x.in_lane(source(x)).as_u32(0))
            });
        }
        if generation >= Gfx11 {
            checks.add("v_permlane64_b32 $d, v0", |x| {
                if lane_count == 64 { x.in_lane(x.index ^ 32).as_u32(0) } else { INITIAL_VALUE }
            });
        }
        if generation == Gfx12 {
            checks.add("v_permlanex16_var_b32 $d, v0, v1", |x| {
                x.in_lane((x.index ^ 16) / 16 * 16 + x.as_u32(1) % 16).as_u32(0)
            });
        }
        checks.run();
    }
    let mut checks = Checks::with_random_inputs("gfx950", |random| random.u32(..));
    for span in [16, 32] {
        checks.add(
            &format!("v_mov_b32 $d, v0; v_mov_b32 $e, v1; v_permlane{span}_swap_b32 $d, $e"),
            |x| {
                let other = x.in_lane(x.index ^ span);
                let [first, second] = if x.index & span == 0 {
                    [x.as_u32(0), other.as_u32(0)]
                } else {
                    [other.as_u32(1), x.as_u32(1)]
                };
                u64::from(first) | u64::from(second) << 32
            },
        );
    }
    checks.add("v_mov_b64_dpp $D, v[0:1] row_newbcast:3", |x| {
        x.in_lane(x.index / 16 * 16 + 3).as_u64(0)
    });
    checks.run();
}

#[test]
fn the_lds_crossbar_swizzles_and_permutes() {
    /// The manual's table for an FFT swizzle with mask 0x10, minus one.
    const FFT: [u32; 16] = [0, 8, 4, 12, 2, 10, 6, 14, 1, 9, 5, 13, 3, 11, 7, 15];
    for (mut checks, generation, lane_count) in iter_wave_configurations() {
        let mut swizzle = |pattern: &str, source: fn(u32) -> u32| {
            let line = with_partial_exec(&format!("ds_swizzle_b32 $d, v0 offset:{pattern}"));
            checks.add(&line, |x| {
                read_source_lane(x, Some(x.index / 32 * 32 + source(x.index % 32)), 0)
            });
        };
        swizzle("swizzle(QUAD_PERM,1,3,0,0)", |n| n / 4 * 4 + [1, 3, 0, 0][n as usize % 4]);
        swizzle("swizzle(SWAP,8)", |n| n ^ 8);
        swizzle("swizzle(REVERSE,8)", |n| n ^ 7);
        swizzle("swizzle(BROADCAST,16,5)", |n| n / 16 * 16 + 5);
        if generation >= Gfx9 {
            swizzle("swizzle(ROTATE,0,3)", |n| (n + 3) % 32);
            swizzle("swizzle(ROTATE,1,3)", |n| (n + 29) % 32);
            swizzle("swizzle(FFT,16)", |n| n / 16 * 16 + FFT[n as usize % 16]);
        }
        let group_lane_count = if matches!(generation, Gfx10 | Gfx11) { 32 } else { lane_count };
        checks.add(&with_partial_exec("ds_bpermute_b32 $d, v1, v0 offset:8"), |x| {
            read_source_lane(
                x,
                Some(
                    x.index / group_lane_count * group_lane_count
                        + x.as_u32(1).wrapping_add(8) / 4 % group_lane_count,
                ),
                0,
            )
        });
        checks.add("ds_permute_b32 $d, v49, v0 offset:4", |x| {
            x.in_lane(
                x.index / group_lane_count * group_lane_count
                    + (x.index + group_lane_count - 1) % group_lane_count,
            )
            .as_u32(0)
        });
        checks.add("s_mov_b64 exec, 48; v_readfirstlane_b32 s20, v0; s_mov_b64 exec, -1; v_mov_b32 $d, s20", |x| x.in_lane(4).as_u32(0));
        checks.add("s_mov_b32 s20, 99; v_readlane_b32 s20, v0, s20; v_mov_b32 $d, s20", |x| {
            x.in_lane(99 % lane_count).as_u32(0)
        });
        checks.run();
    }
}

#[test]
fn wave64_code_on_rdna_uses_both_halves_of_each_mask() {
    for target in ["gfx1010", "gfx1030", "gfx1100", "gfx1201"] {
        let mut checks =
            Checks::new(fill_inputs(TestKernel::new(target, "").with_wave64(), |random| {
                random.u32(..)
            }));
        let less = |x: Lane| {
            (0..64)
                .map(|n| u64::from(x.in_lane(n).as_u32(0) < x.in_lane(n).as_u32(1)) << n)
                .sum::<u64>()
        };
        checks.add("v_cmp_lt_u32 vcc, v0, v1; v_mov_b32 $d, vcc_lo; v_mov_b32 $e, vcc_hi", less);
        checks.add("v_cmpx_lt_u32 v0, v1; v_mov_b32 $d, 1", |x| {
            if x.as_u32(0) < x.as_u32(1) { 1 } else { INITIAL_VALUE }
        });
        checks.add(
            "v_add_co_u32 $d, s[20:21], v0, v2; v_add_co_ci_u32 $e, vcc, v1, v3, s[20:21]",
            |x| x.as_u64(0).wrapping_add(x.as_u64(2)),
        );
        checks.add("v_mbcnt_lo_u32_b32 $d, -1, 0; v_mbcnt_hi_u32_b32 $d, -1, $d", |x| x.index);
        checks.add("s_mov_b32 exec_lo, 0; s_cbranch_execz 1f; v_mov_b32 $d, 1; 1:", |x| {
            if x.index < 32 { INITIAL_VALUE } else { 1 }
        });
        checks.run();
    }
}
