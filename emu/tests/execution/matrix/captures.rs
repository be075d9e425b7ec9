//! WMMA and SWMMAC against results that the authors of rocjitsu captured on gfx1100 and gfx1201
//! (ROCm/rocm-systems, emulation/rocjitsu/tests).

use crate::checks::Checks;
use crate::harness::TestKernel;

/// The captures' random inputs: factors in `v0` to `v15`, addends near the limits of `i32` in `v16`
/// to `v31`, and sparse indices in `v32`. They come from one xorshift32 stream, in register order.
fn fill_integer_inputs(mut kernel: TestKernel) -> TestKernel {
    const ADDENDS: [u32; 8] =
        [0, 1, !0, 0x7fff_ffff, 0x8000_0000, 0x7fff_f000, 0x8000_1000, 0x1234_5678];
    const INDEX_PAIRS: [u32; 6] = [4, 8, 12, 9, 13, 14];
    let mut stream = std::iter::successors(Some(0x1205_6101u32), |&state| {
        let state = state ^ state << 13;
        let state = state ^ state >> 17;
        Some(state ^ state << 5)
    })
    .skip(1);
    let factor_lane_count = if kernel.target().name() == "gfx1100" { 16 } else { 64 };
    for register in 0..=32 {
        let dwords: Vec<_> = stream.by_ref().take(kernel.get_work_item_count()).collect();
        kernel = kernel.with_vgpr(register, |lane| match (register, dwords[lane as usize]) {
            (..16, _) => dwords[lane as usize % factor_lane_count],
            (..32, dword) => ADDENDS[dword as usize >> 24 & 7],
            (_, dword) => (0..32)
                .step_by(4)
                .map(|shift| INDEX_PAIRS[(dword as usize >> shift & 15) % 6] << shift)
                .sum(),
        });
    }
    kernel
}

/// The target, the wave size, the instruction, and `index:value` for words of the result. The index
/// counts lanes, then registers.
const SATURATED_PRODUCTS: [(&str, usize, &str, &str); 6] = [
    (
        "gfx1100",
        32,
        "v_wmma_i32_16x16x16_iu8 v[24:31], v[0:3], v[8:11], v[16:23]",
        "0:80003f12 1:ffffaab0 2:16b9 3:ffff7231 4:800025b4 5:7906 6:1233d723 7:7fffe382 8:800048f1
        9:80007bdb 10:80000693 11:ffff335a 12:fffff11d 13:7fffe2ee 14:7ffffb04 15:7fff9638 31:7adb
        32:8000421e 63:7fffffff 64:ffffc893 95:80004a76 96:e1c 127:80000000 128:800047ea
        159:ffffdf4a 160:7ffff74e 191:7fffedc9 192:12349b35 223:7fffaee8 224:80002be5 254:80004453
        255:7fffb2ae",
    ),
    (
        "gfx1201",
        64,
        "v_wmma_i32_16x16x16_iu8 v[24:27], v0, v8, v[16:19]",
        "0:12335e33 31:ba94 32:7fffb643 63:ffffe324 128:1bbb 255:80000000",
    ),
    (
        "gfx1201",
        32,
        "v_wmma_i32_16x16x32_iu4 v[24:31], v[0:1], v[8:9], v[16:23]",
        "0:8000009f 31:ffffffa3 32:8000003d 63:7fffefcd 128:80000f9d 255:7fffffff",
    ),
    (
        "gfx1201",
        64,
        "v_wmma_i32_16x16x32_iu4 v[24:27], v0, v8, v[16:19]",
        "0:1234560c 31:10b 32:7fffffcb 63:ffffffe1 128:6f 255:80000fe8",
    ),
    (
        "gfx1201",
        32,
        "v_swmmac_i32_16x16x64_iu4 v[24:31], v[0:1], v[8:11], v32",
        "0:1b 1:7fffffff 2:68 3:ffffff00 4:8000107e 5:8000103b 6:80001099 7:80000fbd 8:80000fd6 9:1
        10:12345682 11:a6 12:80000fda 13:ffffff9e 14:80000000 15:7fffef33 31:58 32:ffffffe6
        63:80000000 64:123456cc 95:42 96:ffffff8f 127:cd 128:7ffff007 159:e0 160:80001004
        191:7fffffff 192:1234560f 223:fffffffd 224:80001025 254:7fffef74 255:ffffff91",
    ),
    (
        "gfx1201",
        32,
        "v_swmmac_i32_16x16x32_iu8 v[24:31], v[0:1], v[8:11], v32 index_key:1",
        "0:9601 1:7fffde17 2:c399 3:ffffd944 4:80000dc5 5:80000000 6:80001d21 7:80000000 8:80000000
        9:3a24 10:12344a6a 11:ffffc493 12:80000000 13:ffffbbc4 14:80006881 15:7fff60af 16:7fffffff
        17:4fe1 18:800094bd 19:ffffd765 20:80002816 21:12346b65 22:800064a6 23:ffffca23 24:80003750
        25:4439 26:8000313d 27:107f 28:fffff3da 29:800055fc 30:80001b20 31:327e",
    ),
];

#[test]
fn integer_products_saturate_between_groups_of_terms() {
    for (target, lane_count, instruction, samples) in SATURATED_PRODUCTS {
        let kernel = TestKernel::new(target, &format!("{instruction} neg_lo:[1,1,0] clamp"));
        let result =
            fill_integer_inputs(if lane_count == 64 { kernel.with_wave64() } else { kernel }).run();
        for (index, expected) in samples.split_whitespace().map(|s| s.split_once(':').unwrap()) {
            let index: usize = index.parse().unwrap();
            let actual = result.get_vgpr(24 + index / lane_count)[index % lane_count];
            assert_eq!(format!("{actual:x}"), expected, "word {index} of `{instruction}`");
        }
    }
}

/// Runs `instruction` with every register of A (`v0` on), B (`v8` on) and C and D (`v16` on) set to
/// one of `dwords`, and checks `v16`.
#[track_caller]
fn check_uniform_product(target: &str, instruction: &str, dwords: [u32; 3], expected: u32) {
    let kernel = (0..24).fold(TestKernel::new(target, instruction), |kernel, register| {
        kernel.with_vgpr(register, |_| dwords[register / 8])
    });
    // Every sparse group keeps its elements 0 and 2.
    let actual = kernel.with_vgpr(32, |_| 0x8888_8888).run().get_vgpr(16)[0];
    assert_eq!(
        actual, expected,
        "`{instruction}` on {target} is {actual:#x}, expected {expected:#x}"
    );
}

#[test]
fn gfx11_saturates_after_four_4_bit_terms() {
    let kernel =
        TestKernel::new("gfx1100", "").with_vgpr(0, |_| 0x8888_7777).with_vgpr(2, |_| 0x7777_7777);
    let mut checks = Checks::new(kernel);
    let lines = "v_mov_b32 v8, 0x7ffffff5
        v_wmma_i32_16x16x16_iu4 v[8:15], v[0:1], v[2:3], v[8:15] neg_lo:[1,1,0] clamp
        v_mov_b32 $d, v8";
    checks.add(lines, |_| 0x7fff_ff1f);
    checks.run();
}

#[test]
fn sign_modifiers_follow_the_captured_rules() {
    let inline = "v_wmma_f32_16x16x16_f16 v[16:23], v[0:3], v[8:11], -2.0 neg_hi:[0,0,1]";
    check_uniform_product("gfx1201", inline, [0; 3], 2f32.to_bits());
    // 8-bit floats ignore them.
    let narrow = "v_wmma_f32_16x16x16_fp8_fp8 v[16:23], v[0:1], v[8:9], v[16:23] neg_lo:[0,0,1]";
    check_uniform_product("gfx1201", narrow, [0, 0, 2f32.to_bits()], 2f32.to_bits());
    // `neg_hi` on a sparse product's B negates the second term of each pair: 8 * (1 * 3 - 2 * 3).
    let sparse = "v_swmmac_f32_16x16x32_f16 v[16:23], v[0:3], v[8:15], v32 neg_hi:[0,1,0]";
    check_uniform_product("gfx1201", sparse, [0x4000_3c00, 0x4400_4200, 0], (-24f32).to_bits());
}

#[test]
fn f16_results_match_captures_with_modifiers_and_inline_addends() {
    let (factors, zeros) = ([0x4000_3c00, 0x4400_4200, 0xc500_c500], [0, 0, 0xc500_c500]);
    for (addend, modifiers, dwords, expected) in [
        (None, "neg_lo:[1,0,0]", factors, 0x5060),
        (None, "neg_lo:[0,0,1] neg_hi:[1,0,0]", factors, 0xd060),
        (None, "neg_lo:[1,0,0] neg_hi:[0,1,0]", factors, 0xd5d0),
        (None, "neg_hi:[0,0,1]", factors, 0x55d0),
        (None, "neg_lo:[1,0,1] neg_hi:[0,0,1]", factors, 0x5060),
        (Some("1"), "", zeros, 0x0001),
        (Some("-16"), "", zeros, 0xfff0),
        (Some("-1"), "", zeros, 0xffff),
    ] {
        let c = addend.unwrap_or("v[16:19]");
        let gfx12 = format!("v_wmma_f16_16x16x16_f16 v[16:19], v[0:3], v[8:11], {c} {modifiers}");
        check_uniform_product("gfx1201", &gfx12, dwords, expected * 0x1_0001);
        let c = addend.unwrap_or("v[16:23]");
        let gfx11 = format!("v_wmma_f16_16x16x16_f16 v[16:23], v[0:7], v[8:15], {c} {modifiers}");
        check_uniform_product("gfx1100", &gfx11, dwords, 0xc500_0000 | expected);
    }
}

#[test]
fn fp16_ovfl_saturates_f16_results() {
    let product = "v_wmma_f16_16x16x16_f16 v[16:19], v[0:3], v[8:11], v[16:19]";
    let dwords = [0x7000_7000, 0x7000_7000, 0];
    check_uniform_product("gfx1201", product, dwords, 0x7c00_7c00);
    let saturating = format!("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 23, 1), 1\n{product}");
    check_uniform_product("gfx1201", &saturating, dwords, 0x7bff_7bff);
}

#[test]
fn denormal_flushing_depends_on_the_generation() {
    const GFX11: &str = "v_wmma_f32_16x16x16_bf16 v[16:23], v[0:7], v[8:15], v[16:23]";
    const GFX11_PACKED: &str = "v_wmma_bf16_16x16x16_bf16 v[16:23], v[0:7], v[8:15], v[16:23]";
    const GFX12: &str = "v_wmma_f32_16x16x16_bf16 v[16:23], v[0:3], v[8:11], v[16:23]";
    const GFX9: &str = "v_mfma_f32_16x16x16bf16_1k v[16:19], v[0:1], v[8:9], v[16:19]";
    const SINGLE: &str = "v_mfma_f32_16x16x4f32 v[16:19], v0, v8, v[16:19]";
    let flushing_single = format!("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 0\n{SINGLE}");
    // 16 products of -2^-70 and 2^-70, and of 2^-133 and 2^20.
    let (tiny_sum, tiny_factor) = ([0x9c80_9c80, 0x1c80_1c80, 0], [0x0001_0001, 0x4980_4980, 0]);
    for (target, instruction, dwords, expected) in [
        ("gfx1100", GFX11, [0, 0, 0x8000_0001], 0),
        ("gfx1201", GFX12, [0, 0, 0x8000_0001], 0x8000_0001),
        ("gfx1100", GFX11_PACKED, [0, 0, 0x0001_0001], 0x0001_0000),
        ("gfx1100", GFX11, tiny_factor, 0),
        ("gfx1201", GFX12, tiny_factor, 2f32.powi(-109).to_bits()),
        // PyTorch's notes on numerical accuracy.
        ("gfx90a", GFX9, tiny_sum, 0x8000_0000),
        ("gfx90a", GFX9, tiny_factor, 0),
        // The CDNA3 manual: only `f32` factors follow MODE.
        ("gfx942", GFX9, tiny_sum, 0x8000_2000),
        ("gfx942", SINGLE, [1, 1f32.to_bits(), 3], 7),
        ("gfx942", &flushing_single, [1, 1f32.to_bits(), 3], 3),
    ] {
        check_uniform_product(target, instruction, dwords, expected);
    }
}
