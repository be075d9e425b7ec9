//! Dot products against results captured on hardware, and against the manuals.

use crate::checks::{Checks, encode_f16, pack_halves};
use crate::harness::TestKernel;

/// Each instruction with one row: three sources, then the result on gfx1100 and on gfx1201.
fn parse_captures() -> Vec<(&'static str, [Option<u32>; 5])> {
    let (mut instruction, mut captures) = ("", Vec::new());
    for line in include_str!("dot_captures.txt").lines().filter(|line| !line.starts_with('#')) {
        if line.starts_with(' ') {
            let parse_word = |word| (word != "-").then(|| u32::from_str_radix(word, 16).unwrap());
            let words: Vec<_> = line.split_whitespace().map(parse_word).collect();
            captures.push((instruction, words.try_into().unwrap()));
        } else {
            instruction = line;
        }
    }
    captures
}

#[test]
fn dot_products_match_hardware_captures_in_any_float_mode() {
    let captures = parse_captures();
    assert!(captures.len() > 250, "only {} captures were parsed", captures.len());
    // Round to nearest with denormals, and round toward zero without.
    for (target, column, mode) in
        [("gfx1100", 3, 0xf0), ("gfx1151", 3, 0x0f), ("gfx1201", 4, 0xf0), ("gfx1201", 4, 0x0f)]
    {
        let mut checks = Checks::new(TestKernel::new(target, ""));
        for (instruction, row) in &captures {
            let (&[Some(a), Some(b), Some(c), ..], Some(expected)) = (row, row[column]) else {
                continue;
            };
            let lines = format!(
                "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 8), {mode}
                s_setreg_imm32_b32 hwreg(HW_REG_MODE, 23, 1), 0
                v_mov_b32 v8, {a:#x}; v_mov_b32 v9, {b:#x}; v_mov_b32 v10, {c:#x}
                v_mov_b32 v11, 0xa5a5a5a5; {instruction}; v_mov_b32 $d, v11"
            );
            checks.add(&lines, |_| expected);
        }
        checks.run();
    }
}

/// `v0` holds the halves 1 and 2, `v1` the halves 3 and 4, and `v2` the `f32` -8.
fn create_checks(target: &str) -> Checks {
    let kernel = TestKernel::new(target, "")
        .with_vgpr(0, |_| pack_halves(encode_f16(1.0), encode_f16(2.0)))
        .with_vgpr(1, |_| pack_halves(encode_f16(3.0), encode_f16(4.0)))
        .with_vgpr(2, |_| (-8f32).to_bits());
    Checks::new(kernel)
}

#[test]
fn neg_hi_takes_the_absolute_value_of_the_accumulator() {
    for target in ["gfx906", "gfx90a", "gfx950", "gfx1030", "gfx1100", "gfx1201"] {
        let mut checks = create_checks(target);
        checks.add("v_dot2_f32_f16 $d, v0, v1, v2 neg_hi:[0,0,1]", |_| 19f32);
        let all_negated = "v_dot2_f32_f16 $d, v0, v1, v2 neg_lo:[1,0,1] neg_hi:[0,1,1]";
        checks.add(all_negated, |_| -19f32);
        checks.run();
    }
}

#[test]
fn vop3_dot_products_replicate_inline_factors_and_modify_both_halves() {
    for target in ["gfx1100", "gfx1201"] {
        let mut checks = create_checks(target);
        for (operands, expected) in
            [("v0, 2.0, 0", 6.0), ("-v0, v1, 0", -11.0), ("|v8|, v1, 0", 11.0)]
        {
            let lines = format!(
                "v_xor_b32 v8, 0x80008000, v0; v_mov_b32 $d, 0; v_dot2_f16_f16 $d, {operands}"
            );
            checks.add(&lines, |_| u32::from(encode_f16(expected)));
        }
        checks.run();
    }
}

#[test]
fn gfx90a_flushes_a_denormal_accumulator() {
    let mut checks = create_checks("gfx90a");
    checks.add("v_dot2_f32_f16 $d, v0, 0, 1", |_| 0u32);
    checks.run();
}
