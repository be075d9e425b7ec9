//! Encodings and their text as llvm-mc 22 gives them, for machines without LLVM.

use wavetank_isa::codec::{DecodeError, decode};
use wavetank_isa::instruction::Instruction;
use wavetank_isa::set::InstructionSet::{self, *};

use crate::{convert_to_bytes, encode_to_bytes, get_default_dialect};

#[rustfmt::skip]
const GOLDEN_CASES: &[(InstructionSet, &[u32], &str)] = &[
    (Gfx803, &[0x32020602],
        "v_add_u32_e32 v1, vcc, s2, v3"),
    (Gfx803, &[0xd1ea0001, 0x04120702],
        "v_mad_f16 v1, v2, v3, v4"),
    (Gfx803, &[0xdd050000, 0x00000402],
        "flat_atomic_cmpswap v0, v[2:3], v[4:5] glc"),
    (Gfx803, &[0xe0240000, 0x80010100],
        "buffer_load_format_d16_xy v[1:2], off, s[4:7], 0"),
    (Gfx900, &[0xc00a4100, 0x04000000],
        "s_load_dwordx4 s[4:7], s[0:1], s2 offset:0x0"),
    (Gfx900, &[0xb703fff0],
        "s_addk_i32 s3, 0xfff0"),
    (Gfx900, &[0xba000901, 0x00000003],
        "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 3"),
    (Gfx900, &[0xbf8c4071],
        "s_waitcnt vmcnt(17) lgkmcnt(0)"),
    (Gfx900, &[0xbf89fffb],
        "s_cbranch_execnz 65531"),
    (Gfx900, &[0x2e020702, 0x41200000],
        "v_madmk_f32 v1, v2, 0x41200000, v3"),
    (Gfx900, &[0xd1e10200, 0x2411e502],
        "v_div_scale_f64 v[0:1], s[2:3], -v[2:3], 1.0, v[4:5]"),
    (Gfx900, &[0xd1058101, 0x7801ed02],
        "v_mul_f32_e64 v1, -|v2|, neg(4.0) clamp div:2"),
    (Gfx900, &[0x680206f9, 0x068a1502],
        "v_add_u32_sdwa v1, sext(s2), v3 dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_2 src1_sel:DWORD"),
    (Gfx900, &[0x7e0202fa, 0xaf014202],
        "v_mov_b32_dpp v1, v2 row_bcast:15 row_mask:0xa bank_mask:0xf"),
    (Gfx900, &[0xd38e4c00, 0x140e0501],
        "v_pk_fma_f16 v0, v1, v2, v3 op_sel:[1,0,0] op_sel_hi:[0,1,1] neg_hi:[0,0,1]"),
    (Gfx900, &[0xd81eff01, 0x00030201],
        "ds_write2st64_b32 v1, v2, v3 offset0:1 offset1:255"),
    (Gfx900, &[0xd87a401f, 0x01000002],
        "ds_swizzle_b32 v1, v2 offset:swizzle(SWAP,16)"),
    (Gfx900, &[0xe0701ffc, 0x21000102],
        "buffer_store_dword v1, v2, s[0:3], s33 offen offset:4092"),
    (Gfx900, &[0xdc505ff8, 0x01020000],
        "scratch_load_dword v1, off, s2 offset:-8"),
    (Gfx906, &[0xd3a00100, 0x2c0e0501],
        "v_fma_mix_f32 v0, -|v1|, v2, v3 op_sel_hi:[1,0,0]"),
    (Gfx908, &[0xd3c40900, 0x54020300],
        "v_mfma_f32_32x32x2f32 a[0:15], v0, a1, a[0:15] cbsz:1 abid:1 blgp:2"),
    (Gfx90a, &[0xdc559000, 0x02840001],
        "global_load_dwordx2 a[2:3], v1, s[4:5] offset:-4096 glc"),
    (Gfx942, &[0xd3ee0000, 0xa4021508],
        "v_mfma_f64_16x16x4_f64 v[0:7], v[8:9], v[10:11], v[0:7] neg:[1,0,1]"),
    (Gfx942, &[0xde736000, 0x00030201],
        "scratch_store_dword v1, v2, s3 sc0 nt sc1"),
    (Gfx950, &[0xd2340201, 0xd0120702],
        "v_bitop3_b32 v1, v2, v3, s4 bitop3:0x96"),
    (Gfx950, &[0xd3ac0000, 0x00022b14, 0xd3ad0a00, 0x84021904],
        "v_mfma_scale_f32_16x16x128_f8f6f4 v[0:3], v[4:9], v[12:15], v[0:3], v20, v21 op_sel_hi:[0,0,0] cbsz:2 blgp:4"),
    (Gfx1010, &[0x50020702],
        "v_add_co_ci_u32_e32 v1, vcc_lo, v2, v3, vcc_lo"),
    (Gfx1030, &[0xd491007e, 0x000202ff, 0x00001234],
        "v_cmpx_lt_i32_e64 0x1234, v1"),
    (Gfx1030, &[0x7e0202ea, 0x05397702],
        "v_mov_b32_dpp v1, v2 dpp8:[7,6,5,4,3,2,1,0] fi:1"),
    (Gfx1030, &[0xe8e92000, 0x01010100],
        "tbuffer_load_format_xy v[1:2], v0, s[4:7], s1 format:[BUF_FMT_16_16_FLOAT] idxen"),
    (Gfx1100, &[0x65030702],
        "v_add_f16_e32 v1.h, v2.l, v3.h"),
    (Gfx1100, &[0xca420501, 0x00020f04, 0x40490fdb],
        "v_dual_cndmask_b32 v0, v1, v2 :: v_dual_fmaak_f32 v3, v4, v7, 0x40490fdb"),
    (Gfx1100, &[0xcc404000, 0x1c022108],
        "v_wmma_f32_16x16x16_f16 v[0:7], v[8:15], v[16:23], v[0:7]"),
    (Gfx1100, &[0xbf870491],
        "s_delay_alu instid0(VALU_DEP_1) | instskip(NEXT) | instid1(SALU_CYCLE_1)"),
    (Gfx1100, &[0xbfb60003],
        "s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)"),
    (Gfx1150, &[0xa381ff02, 0x40490fdb],
        "s_fmac_f32 s1, s2, 0x40490fdb"),
    (Gfx1200, &[0xd6130000, 0x240e04fa, 0xff096101],
        "v_fma_f32_e64_dpp v0, -v1, v2, v3 row_xmask:1 row_mask:0xf bank_mask:0xf bound_ctrl:1"),
    (Gfx1200, &[0xee0d0004, 0x01180000, 0xfffff801],
        "global_atomic_cmpswap_b32 v0, v1, v[2:3], s[4:5] offset:-8 th:TH_ATOMIC_RETURN scope:SCOPE_DEV"),
    (Gfx1200, &[0xbfc80102],
        "s_wait_loadcnt_dscnt 0x102"),
    // Graphics instructions have only a name. This one lists six address registers.
    (Gfx1030, &[0xf0880f0c, 0x00400004, 0x0c0a0806, 0x0000000e],
        "image_sample_d"),
 ];

/// Decodes the first golden case whose text starts with `prefix`.
pub fn decode_golden(prefix: &str) -> Instruction {
    let &(set, dwords, _) =
        GOLDEN_CASES.iter().find(|(.., text)| text.starts_with(prefix)).unwrap();
    decode(get_default_dialect(set), &convert_to_bytes(dwords)).unwrap()
}

#[test]
fn golden_words_disassemble_and_reencode() {
    for &(set, dwords, text) in GOLDEN_CASES {
        let bytes = convert_to_bytes(dwords);
        let instruction = decode(get_default_dialect(set), &bytes).unwrap();
        assert_eq!(instruction.to_string(), text);
        assert_eq!(instruction.size_bytes() as usize, bytes.len(), "{text}");
        assert_eq!(encode_to_bytes(&instruction), Ok(bytes), "{text}");
    }
}

#[test]
fn decoder_rejects_truncated_instructions() {
    for &(set, dwords, text) in GOLDEN_CASES {
        let bytes = convert_to_bytes(dwords);
        let truncated = &bytes[..bytes.len() - 1];
        assert_eq!(
            decode(get_default_dialect(set), truncated),
            Err(DecodeError::Truncated),
            "{text}"
        );
    }
}

#[test]
fn decoder_rejects_unknown_words() {
    let unknown = |set, dwords: &[u32]| {
        assert_eq!(
            decode(get_default_dialect(set), &convert_to_bytes(dwords)),
            Err(DecodeError::Unknown(dwords[0]))
        );
    };
    unknown(Gfx900, &[0xffff_ffff, 0]);
    // `v_fmac_f32` came with gfx906.
    unknown(Gfx900, &[0x7602_0702]);
    // `v_add_f32_e64` with a literal, which came with gfx10.
    unknown(Gfx900, &[0xd101_0001, 0x0002_04ff, 0x4120_0000]);
}
