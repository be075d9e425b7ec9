//! The position of each field, by encoding and instruction set. Bit positions follow the manuals.

use super::field::Field::*;
use super::field::{Fields, Layout};
use crate::set::Generation::*;
use crate::set::InstructionSet;
use crate::table::Encoding::{self, *};

/// In the order that the decoder tries them, most frequent first. The opcode resolves any overlap,
/// except that a scaled matrix product starts with a complete VOP3P instruction.
#[rustfmt::skip]
const ENCODINGS: [Encoding; 25] = [
    Vop2, Vop1, Vop3, Sopp, Sop2, Sop1, Vopc, Global, Ds, Sopc, Smem, Vopd, Sopk, Vop3pScaled,
    Vop3p, Flat, Scratch, Mubuf, Mtbuf, Mimg, Vsample, Exp, Vintrp, Vinterp, Ldsdir,
];

static LAYOUTS: [[Layout; ENCODINGS.len()]; InstructionSet::ALL.len()] = {
    let mut layouts = [[Layout::new_absent(Vop2); _]; _];
    let mut index = 0;
    while index < InstructionSet::ALL.len() * ENCODINGS.len() {
        let (set, position) = (index / ENCODINGS.len(), index % ENCODINGS.len());
        layouts[set][position] = build_layout(InstructionSet::ALL[set], ENCODINGS[position]);
        index += 1;
    }
    layouts
};

pub(super) fn get_layouts(set: InstructionSet) -> &'static [Layout] {
    &LAYOUTS[set as usize]
}

pub(super) fn get_layout(set: InstructionSet, encoding: Encoding) -> &'static Layout {
    get_layouts(set)
        .iter()
        .find(|layout| layout.encoding == encoding)
        .expect("every encoding is listed")
}

const fn build_layout(set: InstructionSet, encoding: Encoding) -> Layout {
    match encoding {
        Sop1 | Sop2 | Sopk | Sopc | Sopp => build_scalar_alu(encoding),
        Vop1 | Vop2 | Vopc | Vop3 | Vop3p | Vop3pScaled | Vopd => build_vector_alu(set, encoding),
        Smem => build_scalar_memory(set),
        Ds => build_lds(set),
        Flat => build_flat(set, encoding, 0),
        Scratch => build_flat(set, encoding, 1),
        Global => build_flat(set, encoding, 2),
        Mubuf | Mtbuf => build_buffer(set, encoding),
        Mimg | Vsample | Exp | Vintrp | Vinterp | Ldsdir => build_graphics(set, encoding),
    }
}

/// An immediate replaces the operand whose bits it shares.
#[rustfmt::skip]
const fn build_scalar_alu(encoding: Encoding) -> Layout {
    match encoding {
        Sop1 => Layout::new(Sop1, 1, "101111101")
            .with(&[(Src0, 0..=7), (Immediate, 0..=7), (Opcode, 8..=15), (Dst, 16..=22)]),
        Sopc => Layout::new(Sopc, 1, "101111110")
            .with(&[(Src0, 0..=7), (Src1, 8..=15), (Immediate, 8..=15), (Opcode, 16..=22)]),
        Sopp => Layout::new(Sopp, 1, "101111111")
            .with(&[(Immediate, 0..=15), (Opcode, 16..=22)]),
        Sopk => Layout::new(Sopk, 1, "1011")
            .with(&[(Immediate, 0..=15), (Dst, 16..=22), (Src0, 16..=22), (Opcode, 23..=27)]),
        _ => Layout::new(Sop2, 1, "10")
            .with(&[(Src0, 0..=7), (Src1, 8..=15), (Dst, 16..=22), (Opcode, 23..=29)]),
    }
    .with_literal(true)
}

#[rustfmt::skip]
const fn build_vector_alu(set: InstructionSet, encoding: Encoding) -> Layout {
    const LONG: Fields = &[
        (Dst, 0..=7), (ScalarDst, 0..=7), (Clamp, 15..=15),
        (Src0, 32..=40), (Src1, 41..=49), (Src2, 50..=58), (Neg, 61..=63),
    ];
    let is_rdna = matches!(set.generation(), Gfx10 | Gfx11 | Gfx12);
    match (encoding, set.generation()) {
        (Vop1, _) => Layout::new(Vop1, 1, "0111111").with_literal(true)
            .with(&[(Src0, 0..=8), (Opcode, 9..=16), (Dst, 17..=24)]),
        (Vopc, _) => Layout::new(Vopc, 1, "0111110").with_literal(true)
            .with(&[(Src0, 0..=8), (Vsrc1, 9..=16), (Opcode, 17..=24)]),
        (Vop2, _) => Layout::new(Vop2, 1, "0").with_literal(true)
            .with(&[(Src0, 0..=8), (Vsrc1, 9..=16), (Dst, 17..=24), (Opcode, 25..=30)]),
        (Vop3, generation) => Layout::new(Vop3, 2, if is_rdna { "110101" } else { "110100" })
            .with_literal(is_rdna)
            .with(LONG)
            .with(&[(Abs, 8..=10), (Opcode, 16..=25), (Omod, 59..=60)])
            .with_if(!matches!(generation, Gfx8), &[(OpSel, 11..=14)]),
        (Vop3p, _) => Layout::new(Vop3p, 2, if is_rdna { "11001100" } else { "110100111" })
            .with_literal(is_rdna)
            .with(LONG)
            .with(&[(NegHi, 8..=10), (OpSel, 11..=13), (OpSelHi2, 14..=14), (Opcode, 16..=22)])
            .with(&[(OpSelHi, 59..=60)]),
        (Vop3pScaled, Gfx9) => Layout::new(Vop3pScaled, 4, "1101001110101100")
            .with_fixed_bits(87..=95, 0b110100111)
            .with(&[
                (OpSel, 11..=12), (Scale0, 32..=40), (Scale1, 41..=49), (OpSelHi, 59..=60),
                (Dst, 64..=71), (Cbsz, 72..=74), (Abid, 75..=78), (Acc, 79..=79), (Opcode, 80..=86),
                (Src0, 96..=104), (Src1, 105..=113), (Src2, 114..=122),
                (Acc0, 123..=123), (Acc1, 124..=124), (Blgp, 125..=127),
            ]),
        (Vopd, Gfx11 | Gfx12) => Layout::new(Vopd, 2, "110010").with_literal(true)
            .with(&[(Src0, 0..=8), (Vsrc1, 9..=16), (Opcode, 22..=25), (Dst, 56..=63)]),
        _ => Layout::new_absent(encoding),
    }
}

/// The lowest bit of the Y component's destination is the complement of the X component's.
#[rustfmt::skip]
pub(super) static VOPD_Y: Layout = Layout::new(Vopd, 2, "110010").with_literal(true).with(&[
    (Opcode, 17..=21), (Src0, 32..=40), (Vsrc1, 41..=48), (Dst, 49..=55), (PairedDst, 56..=56),
]);

/// VOP3B, which has a second, scalar result.
pub(super) fn with_carry(vop3: Layout) -> Layout {
    vop3.without(&[Abs, OpSel]).with(&[(ScalarDst, 8..=14)])
}

pub(super) fn with_truth_table(vop3: Layout) -> Layout {
    vop3.without(&[Neg, Abs, Omod]).with(&[(Truth, 61..=63), (Truth3, 8..=10), (Truth6, 59..=60)])
}

pub(super) fn with_mixed_precision(vop3p: Layout) -> Layout {
    vop3p.without(&[NegHi]).with(&[(Abs, 8..=10)])
}

/// VOP3P-MAI. On gfx908 the result is always in AGPRs.
pub(super) fn with_matrix(vop3p: Layout, set: InstructionSet) -> Layout {
    vop3p
        .without(&[Neg, NegHi, OpSel, OpSelHi, OpSelHi2, Clamp])
        .with(&[(Cbsz, 8..=10), (Abid, 11..=14), (Acc0, 59..=59), (Acc1, 60..=60), (Blgp, 61..=63)])
        .with_if(set.has_unified_registers(), &[(Acc, 15..=15)])
}

/// The input modifiers that SDWA and DPP give to a short encoding.
fn with_input_modifiers(short: Layout, neg1_bit: u8) -> Layout {
    let (neg, abs) = (neg1_bit..=neg1_bit, neg1_bit + 1..=neg1_bit + 1);
    short.with(&[(Neg, 52..=52), (Abs, 53..=53), (Neg1, neg), (Abs1, abs)])
}

#[rustfmt::skip]
pub(super) fn with_sdwa(short: Layout, set: InstructionSet) -> Layout {
    let (gfx8, is_compare) = (set.generation() == Gfx8, short.encoding == Vopc);
    with_input_modifiers(short, 60)
        .with_extra_dword(&[(Vsrc0, 0..=7)])
        .with(&[(Src0Sel, 48..=50), (Sext0, 51..=51), (Sext1, 59..=59)])
        .with_if(short.has_field(Vsrc1), &[(Src1Sel, 56..=58)])
        .with_if(!is_compare, &[(DstSel, 40..=42), (DstUnused, 43..=44)])
        .with_if(!is_compare || gfx8, &[(Clamp, 45..=45)])
        .with_if(!is_compare && !gfx8, &[(Omod, 46..=47)])
        .with_if(is_compare && !gfx8, &[(ScalarDst, 40..=46), (HasDst, 47..=47)])
        .with_if(!gfx8, &[(Scalar0, 55..=55), (Scalar1, 63..=63)])
}

#[rustfmt::skip]
pub(super) fn with_dpp16(base: Layout, set: InstructionSet) -> Layout {
    let layout = base.with_extra_dword(&[
        (Vsrc0, 0..=7), (DppControl, 8..=16), (FetchInactive, 18..=18), (BoundCtrl, 19..=19),
        (BankMask, 24..=27), (RowMask, 28..=31),
    ]);
    let layout = if set.generation() < Gfx10 { layout.without(&[FetchInactive]) } else { layout };
    if base.size_bytes() == 4 { with_input_modifiers(layout, 54) } else { layout }
}

pub(super) fn with_dpp8(base: Layout) -> Layout {
    base.with_extra_dword(&[(Vsrc0, 0..=7), (DppControl, 8..=31)])
}

/// Before gfx10, the offset field may hold a register instead: see `Src0`.
#[rustfmt::skip]
const fn build_scalar_memory(set: InstructionSet) -> Layout {
    const DATA: Fields = &[(Base, 0..=5), (Dst, 6..=12), (Data0, 6..=12), (Immediate, 6..=12)];
    let gcn = Layout::new(Smem, 2, "110000").with(DATA)
        .with(&[(Glc, 16..=16), (HasOffset, 17..=17), (Opcode, 18..=25), (Src0, 32..=38)]);
    let rdna = Layout::new(Smem, 2, "111101").with(DATA)
        .with(&[(Opcode, 18..=25), (SignedOffset, 32..=52), (ScalarOffset, 57..=63)]);
    match set.generation() {
        Gfx8 => gcn.with(&[(Offset, 32..=51)]),
        Gfx9 => gcn.with(&[(HasScalarOffset, 14..=14), (SignedOffset, 32..=52), (ScalarOffset, 57..=63)]),
        Gfx10 => rdna.with(&[(Dlc, 14..=14), (Glc, 16..=16)]),
        Gfx11 => rdna.with(&[(Dlc, 13..=13), (Glc, 14..=14)]),
        Gfx12 => rdna.with(&[
            (Opcode, 13..=18), (Scope, 21..=22), (TemporalHint, 23..=24), (SignedOffset, 32..=55),
        ]),
    }
}

#[rustfmt::skip]
const fn build_lds(set: InstructionSet) -> Layout {
    let common = Layout::new(Ds, 2, "110110")
        .with(&[(Offset, 0..=15), (Address, 32..=39), (Data0, 40..=47), (Data1, 48..=55), (Dst, 56..=63)])
        .with_if(set.has_unified_registers(), &[(Acc, 25..=25)]);
    match set.generation() {
        Gfx8 | Gfx9 => common.with(&[(Gds, 16..=16), (Opcode, 17..=24)]),
        Gfx10 | Gfx11 => common.with(&[(Gds, 17..=17), (Opcode, 18..=25)]),
        Gfx12 => common.with(&[(Opcode, 18..=25)]),
    }
}

pub(super) fn with_data_for_address(ds: Layout) -> Layout {
    ds.with(&[(Data0, 32..=39)])
}

pub(super) fn with_two_offsets(ds: Layout) -> Layout {
    ds.with(&[(Offset, 0..=7), (Offset1, 8..=15)])
}

#[rustfmt::skip]
const fn build_flat(set: InstructionSet, encoding: Encoding, segment: u32) -> Layout {
    let (is_flat, is_scratch) = (matches!(encoding, Flat), matches!(encoding, Scratch));
    let offset = if is_flat { Offset } else { SignedOffset };
    let is_gfx942 = set.is_gfx942_or_950();
    let gfx8 = Layout::new(encoding, 2, "110111").with(&[
        (Glc, 16..=16), (Slc, 17..=17), (Opcode, 18..=24),
        (Address, 32..=39), (Data0, 40..=47), (Dst, 56..=63),
    ]);
    let gfx9 = gfx8.with_fixed_bits(14..=15, segment).with(&[(Base, 48..=54)]);
    match set.generation() {
        Gfx8 if is_flat => gfx8,
        Gfx8 => Layout::new_absent(encoding),
        Gfx9 => gfx9
            .with(&[(offset, 0..=if is_flat { 11 } else { 12 })])
            .with_if(!is_gfx942 && !is_flat, &[(Lds, 13..=13)])
            .with_if(is_gfx942 && is_scratch, &[(HasAddress, 13..=13)])
            .with_if(set.has_unified_registers(), &[(Scc, 25..=25), (Acc, 55..=55)]),
        Gfx10 => gfx9
            .with(&[(offset, 0..=if is_flat { 10 } else { 11 }), (Dlc, 12..=12)])
            .with_if(!is_flat, &[(Lds, 13..=13)]),
        Gfx11 => gfx9
            .with_fixed_bits(16..=17, segment)
            .with(&[(offset, 0..=if is_flat { 11 } else { 12 })])
            .with(&[(Dlc, 13..=13), (Glc, 14..=14), (Slc, 15..=15)])
            .with_if(is_scratch, &[(HasAddress, 55..=55)]),
        Gfx12 => Layout::new(encoding, 3, "111011")
            .with_fixed_bits(24..=25, segment)
            .with(GFX12_MEMORY)
            .with(&[(Base, 0..=6), (Data0, 55..=62)])
            .with_if(is_scratch, &[(HasAddress, 49..=49)]),
    }
}

#[rustfmt::skip]
const GFX12_MEMORY: Fields = &[
    (Opcode, 14..=21), (Dst, 32..=39), (Scope, 50..=51), (TemporalHint, 52..=54),
    (Address, 64..=71), (SignedOffset, 72..=95),
];

#[rustfmt::skip]
const fn build_buffer(set: InstructionSet, encoding: Encoding) -> Layout {
    let is_typed = matches!(encoding, Mtbuf);
    let is_unified = set.has_unified_registers();
    let common = Layout::new(encoding, 2, if is_typed { "111010" } else { "111000" })
        .with(&[
            (Offset, 0..=11), (Offen, 12..=12), (Idxen, 13..=13), (Glc, 14..=14),
            (Address, 32..=39), (Dst, 40..=47), (Data0, 40..=47), (Base, 48..=52), (Slc, 54..=54),
            (if is_unified { Acc } else { Tfe }, 55..=55), (ScalarOffset, 56..=63),
        ])
        .with_if(is_typed, &[(Opcode, 15..=18), (Format, 19..=25)])
        .with_if(!is_typed, &[(Opcode, 18..=25)]);
    match set.generation() {
        Gfx8 | Gfx9 if is_typed => common.with_if(is_unified, &[(Scc, 53..=53)]),
        Gfx8 | Gfx9 => common
            .with(&[(Lds, 16..=16), (Slc, 17..=17), (Opcode, 18..=24)])
            .with_if(is_unified, &[(Scc, 15..=15)]),
        Gfx10 if is_typed => common.with(&[(Dlc, 15..=15), (Opcode, 16..=18), (OpcodeHigh, 53..=53)]),
        Gfx10 => common.with(&[(Dlc, 15..=15), (Lds, 16..=16)]),
        Gfx11 => common
            .with(&[(Slc, 12..=12), (Dlc, 13..=13), (Tfe, 53..=53), (Offen, 54..=54), (Idxen, 55..=55)]),
        Gfx12 => {
            let untyped = Layout::new(encoding, 3, "110001").with(GFX12_MEMORY).with(&[
                (ScalarOffset, 0..=6), (Tfe, 22..=22), (Data0, 32..=39), (Base, 43..=47),
                (Format, 55..=61), (Offen, 62..=62), (Idxen, 63..=63),
            ]);
            if is_typed { untyped.with_fixed_bits(18..=21, 0b1000).with(&[(Opcode, 14..=17)]) } else { untyped }
        }
    }
}

/// Only the fields that determine the mnemonic and the size.
#[rustfmt::skip]
const fn build_graphics(set: InstructionSet, encoding: Encoding) -> Layout {
    let image = Layout::new(Mimg, 2, "111100");
    match (encoding, set.generation()) {
        (Mimg, Gfx8 | Gfx9) => image.with(&[(Opcode, 18..=24)]),
        (Mimg, Gfx10) => image.with(&[(OpcodeHigh, 0..=0), (ExtraDwords, 1..=2), (Opcode, 18..=24)]),
        (Mimg, Gfx11) => image.with(&[(ExtraDwords, 0..=0), (Opcode, 18..=25)]),
        (Mimg, Gfx12) => Layout::new(Mimg, 3, "110100").with(&[(Opcode, 14..=21)]),
        (Vsample, Gfx12) => Layout::new(Vsample, 3, "111001").with(&[(Opcode, 14..=21)]),
        (Exp, Gfx8 | Gfx9) => Layout::new(Exp, 2, "110001"),
        (Exp, _) => Layout::new(Exp, 2, "111110"),
        (Vintrp, Gfx8 | Gfx9) => Layout::new(Vintrp, 1, "110101").with(&[(Opcode, 16..=17)]),
        (Vintrp, Gfx10) => Layout::new(Vintrp, 1, "110010").with(&[(Opcode, 16..=17)]),
        (Vinterp, Gfx11 | Gfx12) => Layout::new(Vinterp, 2, "11001101").with(&[(Opcode, 16..=20)]),
        (Ldsdir, Gfx11 | Gfx12) => Layout::new(Ldsdir, 1, "11001110").with(&[(Opcode, 20..=21)]),
        _ => Layout::new_absent(encoding),
    }
}
