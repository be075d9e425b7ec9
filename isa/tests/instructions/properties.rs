//! The properties of decoded instructions. Expected values follow the ISA manuals.

use wavetank_isa::instruction::Operand::*;
use wavetank_isa::instruction::Special::VccLo;
use wavetank_isa::instruction::{
    CacheScope, Instruction, RegisterFile, RegisterRange, Role, WaitCounters, WaitCounts,
};
use wavetank_isa::set::InstructionSet::*;
use wavetank_isa::table::{Flags, Op, Type};

use crate::get_default_dialect;
use crate::golden::decode_golden;

#[test]
fn mnemonic_aliases_decode_to_one_op() {
    assert_eq!(decode_golden("v_add_u32_e32").op, Op::v_add_co_u32);
    assert_eq!(decode_golden("v_mad_f16").op, Op::v_mad_legacy_f16);
    assert_eq!(decode_golden("v_add_co_ci_u32").op, Op::v_addc_co_u32);
    assert_eq!(decode_golden("global_atomic_cmpswap_b32").op, Op::global_atomic_cmpswap);
    assert!(Op::v_min_f32.exists_in(Gfx1100) && !Op::v_min_f32.exists_in(Gfx1200));
}

#[test]
fn decoder_exposes_implied_operands() {
    let operands = |prefix| decode_golden(prefix).iter_operands().collect::<Vec<_>>();
    let vcc = Special(VccLo);
    use Role::*;
    assert_eq!(
        operands("v_add_co_ci_u32"),
        [(Dst, Vgpr(1)), (CarryOut, vcc), (Src0, Vgpr(2)), (Src1, Vgpr(3)), (Src2, vcc)]
    );
    assert_eq!(
        operands("v_madmk_f32"),
        [(Dst, Vgpr(1)), (Src0, Vgpr(2)), (Src1, Literal(10f32.to_bits())), (Src2, Vgpr(3))]
    );
    assert_eq!(operands("s_addk_i32"), [(Dst, Sgpr(3)), (Src0, Sgpr(3))]);
    assert_eq!(operands("s_setreg_imm32"), [(Src0, Literal(3))]);
    assert_eq!(operands("v_cmpx_lt_i32"), [(Src0, Literal(0x1234)), (Src1, Vgpr(1))]);
    assert_eq!(operands("scratch_load_dword"), [(Dst, Vgpr(1)), (Base, Sgpr(2))]);
    assert_eq!(decode_golden("s_fmac_f32").get_operand(Src2), Some(Sgpr(1)));
    assert_eq!(decode_golden("v_dual_cndmask_b32").get_operand(Src2), Some(vcc));
    assert_eq!(decode_golden("v_dual_cndmask_b32").get_vopd_y().unwrap().op, Op::v_fmaak_f32);
}

#[test]
fn modifiers_are_normalized_across_encodings() {
    assert_eq!(decode_golden("v_add_f16_e32").modifiers.op_sel, 0b1010);
    assert_eq!(decode_golden("scratch_load_dword").modifiers.offset, -8);
    assert_eq!(decode_golden("v_bitop3_b32").modifiers.truth_table, 0x96);
    let mix = decode_golden("v_fma_mix_f32");
    assert_eq!((mix.modifiers.neg, mix.modifiers.abs, mix.modifiers.neg_hi), (1, 1, 0));
    assert_eq!(mix.get_operand_type(Role::Src0), Some(Type::F16));
}

#[test]
fn branch_offset_counts_dwords_from_the_next_instruction() {
    assert_eq!(decode_golden("s_cbranch_execnz").get_branch_target(0x100), Some(0xf0));
    assert_eq!(decode_golden("s_addk_i32").get_branch_target(0x100), None);
}

fn format_ranges(ranges: impl Iterator<Item = RegisterRange>) -> String {
    let name = |RegisterRange { file, indices }| {
        let file = match file {
            RegisterFile::Scalar => 's',
            RegisterFile::Vector => 'v',
            RegisterFile::Accumulator => 'a',
        };
        format!("{file}{}+{}", indices.start, indices.len())
    };
    ranges.map(name).collect::<Vec<_>>().join(" ")
}

#[test]
fn uses_and_defs_cover_whole_operands_and_preserved_bits() {
    for (prefix, reads, writes) in [
        ("v_add_u32_e32", "s2+1 v3+1", "v1+1 s106+2"),
        ("v_add_co_ci_u32", "v2+1 v3+1 s106+1", "v1+1 s106+1"),
        ("global_atomic_cmpswap_b32", "v1+1 v2+2 s4+2", "v0+1"),
        ("global_load_dwordx2", "v1+1 s4+2", "a2+2"),
        ("v_dual_cndmask_b32", "v1+1 v2+1 s106+1 v4+1 v7+1", "v0+1 v3+1"),
        ("v_add_u32_sdwa", "v1+1 s2+1 v3+1", "v1+1"),
        ("v_mov_b32_dpp v1, v2 row_bcast", "v1+1 v2+1", "v1+1"),
        ("v_mov_b32_dpp v1, v2 dpp8", "v2+1", "v1+1"),
        ("v_add_f16_e32", "v1+1 v2+1 v3+1", "v1+1"),
        ("v_mad_f16", "v2+1 v3+1 v4+1", "v1+1"),
    ] {
        let instruction = decode_golden(prefix);
        assert_eq!(format_ranges(instruction.iter_uses()), reads, "{prefix}");
        assert_eq!(format_ranges(instruction.iter_defs()), writes, "{prefix}");
    }
    let swap = Instruction::builder(Op::v_swap_b32, get_default_dialect(Gfx900))
        .dst(Vgpr(1))
        .sources([Vgpr(2)]);
    let swap = swap.build().unwrap();
    assert_eq!(
        [format_ranges(swap.iter_uses()), format_ranges(swap.iter_defs())],
        ["v1+1 v2+1"; 2]
    );
}

#[test]
fn shared_wait_counter_limits_both_operation_kinds() {
    let (vector, lds) = (Some(17), Some(0));
    assert_eq!(
        decode_golden("s_waitcnt").get_wait_counts(),
        WaitCounts { vector_load: vector, vector_store: vector, lds, scalar: lds, export: None }
    );
    assert_eq!(
        decode_golden("s_wait_loadcnt_dscnt").get_wait_counts(),
        WaitCounts { vector_load: Some(1), lds: Some(2), ..WaitCounts::default() }
    );
    assert_eq!(decode_golden("s_addk_i32").get_wait_counts(), WaitCounts::default());
}

#[test]
fn flags_combine_the_row_the_effect_and_the_modifiers() {
    let masked = Flags::READS_EXEC | Flags::READS_MODE;
    for (prefix, expected) in [
        ("s_addk_i32", Flags::IGNORES_EXEC | Flags::WRITES_SCC),
        ("s_cbranch_execnz", Flags::IGNORES_EXEC | Flags::READS_EXEC),
        ("v_cmpx_lt_i32", masked | Flags::WRITES_EXEC),
        ("v_mad_f16", masked | Flags::LEGACY_16_BIT),
        ("v_mov_b32_dpp", masked | Flags::MOVES_BITS | Flags::CROSS_LANE),
        ("flat_atomic_cmpswap", Flags::READS_EXEC | Flags::READS_M0),
        ("ds_write2st64_b32", Flags::READS_EXEC),
    ] {
        assert_eq!(decode_golden(prefix).get_flags(), expected, "{prefix}");
    }
}

#[test]
fn wait_counters_depend_on_the_generation() {
    let none = WaitCounters::default();
    let get_counters = |op, set| {
        let store = Instruction::builder(op, get_default_dialect(set));
        let store = store.with(Role::Address, Vgpr(0)).with(Role::Data0, Vgpr(2));
        store.build().unwrap().get_wait_counters()
    };
    let (load, store) =
        (WaitCounters { vector_load: true, ..none }, WaitCounters { vector_store: true, ..none });
    assert_eq!(get_counters(Op::global_store_dword, Gfx900), load);
    assert_eq!(get_counters(Op::global_store_dword, Gfx1030), store);
    assert_eq!(get_counters(Op::flat_store_dword, Gfx1030), WaitCounters { lds: true, ..store });
    for (prefix, expected) in [
        ("global_atomic_cmpswap_b32", load),
        ("ds_swizzle_b32", WaitCounters { lds: true, ..none }),
        ("s_load_dwordx4", WaitCounters { scalar: true, ..none }),
        ("s_addk_i32", none),
    ] {
        assert_eq!(decode_golden(prefix).get_wait_counters(), expected, "{prefix}");
    }
}

#[test]
fn cache_scope_depends_on_the_instruction_set() {
    for (set, glc, scc, scope, expected) in [
        (Gfx900, false, false, 0, CacheScope::Default),
        (Gfx900, true, false, 0, CacheScope::Device),
        (Gfx942, true, false, 0, CacheScope::Workgroup),
        (Gfx942, false, true, 0, CacheScope::Device),
        (Gfx942, true, true, 0, CacheScope::System),
        (Gfx1200, false, false, 1, CacheScope::ShaderEngine),
    ] {
        let load = Instruction::builder(Op::global_load_dword, get_default_dialect(set));
        let load = load.dst(Vgpr(2)).with(Role::Address, Vgpr(0)).modify(|modifiers| {
            (modifiers.cache.glc, modifiers.cache.scc, modifiers.cache.scope) = (glc, scc, scope);
        });
        let load = load.build().unwrap();
        assert_eq!(load.get_cache_scope(), expected, "{load}");
    }
}

#[test]
fn buffer_load_is_not_lane_local_where_an_image_descriptor_disables_it() {
    for (set, expected) in [(Gfx1030, true), (Gfx1100, false)] {
        let load = Instruction::builder(Op::buffer_load_dword, get_default_dialect(set));
        let load = load.dst(Vgpr(1)).with(Role::Base, Sgpr(0)).with(Role::ScalarOffset, Sgpr(4));
        assert_eq!(load.build().unwrap().is_lane_local(), expected, "{set:?}");
    }
}
