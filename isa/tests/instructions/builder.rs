//! The instruction builder.

use wavetank_isa::codec::{Builder, EncodeError};
use wavetank_isa::instruction::Operand::*;
use wavetank_isa::instruction::{Encoding, Instruction, Role, WaitCounts};
use wavetank_isa::set::InstructionSet::{self, *};
use wavetank_isa::table::Op::{self, *};

use crate::golden::decode_golden;
use crate::{encode_to_bytes, get_default_dialect};

fn create_builder(op: Op, set: InstructionSet) -> Builder {
    Instruction::builder(op, get_default_dialect(set))
}

#[test]
fn builder_output_matches_llvm_bytes() {
    let cases = [
        (
            "v_add_u32_e32",
            create_builder(v_add_co_u32, Gfx803).dst(Vgpr(1)).sources([Sgpr(2), Vgpr(3)]),
        ),
        (
            "v_cmpx_lt_i32",
            create_builder(v_cmpx_lt_i32, Gfx1030)
                .sources([Literal(0x1234), Vgpr(1)])
                .encoding(Encoding::Vop3),
        ),
        (
            "scratch_load_dword",
            create_builder(scratch_load_dword, Gfx900)
                .dst(Vgpr(1))
                .with(Role::Base, Sgpr(2))
                .offset(-8),
        ),
        (
            "flat_atomic_cmpswap",
            create_builder(flat_atomic_cmpswap, Gfx803)
                .dst(Vgpr(0))
                .with(Role::Address, Vgpr(2))
                .with(Role::Data0, Vgpr(4)),
        ),
        (
            "v_dual_cndmask_b32",
            create_builder(v_cndmask_b32, Gfx1100)
                .dst(Vgpr(0))
                .sources([Vgpr(1), Vgpr(2)])
                .paired_with(create_builder(v_fmaak_f32, Gfx1100).dst(Vgpr(3)).sources([
                    Vgpr(4),
                    Vgpr(7),
                    Literal(0x4049_0fdb),
                ])),
        ),
    ];
    for (prefix, builder) in cases {
        assert_eq!(
            encode_to_bytes(&builder.build().unwrap()),
            encode_to_bytes(&decode_golden(prefix)),
            "{prefix}"
        );
    }
}

#[test]
fn builder_selects_the_shortest_encoding() {
    let text = |builder: Builder| builder.build().unwrap().to_string();
    let compare = create_builder(v_cmp_lt_f32, Gfx900).sources([Integer(0), Vgpr(1)]);
    assert_eq!(text(compare.clone()), "v_cmp_lt_f32_e32 vcc, 0, v1");
    assert_eq!(text(compare.clone().dst(Sgpr(4))), "v_cmp_lt_f32_e64 s[4:5], 0, v1");
    assert_eq!(
        text(compare.modify(|modifiers| modifiers.abs = 0b10)),
        "v_cmp_lt_f32_e64 vcc, 0, |v1|"
    );

    let half = create_builder(v_mov_b16, Gfx1100).sources([Vgpr(1)]);
    assert_eq!(text(half.clone().dst(Vgpr(127))), "v_mov_b16_e32 v127.l, v1.l");
    assert_eq!(text(half.dst(Vgpr(128))), "v_mov_b16_e64 v128.l, v1.l");

    let packed = create_builder(v_pk_add_f16, Gfx900).dst(Vgpr(0)).sources([Vgpr(1), Vgpr(2)]);
    assert_eq!(text(packed), "v_pk_add_f16 v0, v1, v2");
}

#[test]
fn builder_reports_why_an_instruction_has_no_encoding() {
    use EncodeError::*;
    let error = |builder: Builder| builder.build().unwrap_err();
    let fma = |set| create_builder(v_fma_f32, set).dst(Vgpr(0));
    let load = create_builder(global_load_dwordx2, Gfx90a).with(Role::Address, Vgpr(0));

    assert_eq!(error(create_builder(v_fmac_f32, Gfx900)), NoOpcode(v_fmac_f32));
    assert_eq!(error(fma(Gfx900).sources([Vgpr(1), Vgpr(2)])), Missing(v_fma_f32, Role::Src2));
    assert_eq!(
        error(fma(Gfx900).sources([Literal(99), Vgpr(1), Vgpr(2)])),
        Operand(v_fma_f32, Role::Src0)
    );
    assert_eq!(
        error(fma(Gfx1030).sources([Literal(98), Literal(99), Vgpr(2)])),
        Operand(v_fma_f32, Role::Src0)
    );
    assert_eq!(
        error(fma(Gfx900).sources([Vgpr(1), Vgpr(256), Vgpr(2)])),
        Operand(v_fma_f32, Role::Src1)
    );
    assert_eq!(error(fma(Gfx900).sources([Sgpr(1), Sgpr(2), Vgpr(2)])), ConstantBus(v_fma_f32));
    assert_eq!(error(load.clone().dst(Vgpr(3))), Operand(global_load_dwordx2, Role::Dst));
    assert_eq!(error(load.dst(Vgpr(2)).offset(4096)), Modifiers(global_load_dwordx2));
}

#[test]
fn wait_counts_use_the_instructions_of_each_generation() {
    let waits = WaitCounts {
        vector_load: Some(3),
        vector_store: Some(1),
        scalar: Some(0),
        ..WaitCounts::default()
    };
    let text = |set| {
        let instructions = waits.build_instructions(get_default_dialect(set)).unwrap();
        instructions.iter().map(ToString::to_string).collect::<Vec<_>>()
    };
    assert_eq!(text(Gfx900), ["s_waitcnt vmcnt(1) lgkmcnt(0)"]);
    assert_eq!(text(Gfx1100), ["s_waitcnt vmcnt(3) lgkmcnt(0)", "s_waitcnt_vscnt null, 0x1"]);
    assert_eq!(text(Gfx1200), ["s_wait_loadcnt 0x3", "s_wait_storecnt 0x1", "s_wait_kmcnt 0x0"]);
}
