//! The parts of each encoding that are needed to probe LLVM for an opcode. They are independent of
//! the codec's layouts, so that the tests detect errors in those.

use std::ops::Range;

use wavetank_isa::set::Generation::{self, *};
use wavetank_isa::table::Encoding::{self, *};

pub struct Format {
    pub encoding: Encoding,
    pub opcodes: Range<u16>,
    fixed_bits: u128,
    opcode_shift: u32,
    /// The position of the opcode's top bit, if the field is split.
    top_bit_shift: Option<u32>,
    /// Bits that LLVM requires for some opcodes.
    required_bits: &'static [u128],
}

impl Format {
    fn new(encoding: Encoding, fixed_bits: u128, opcode_shift: u32, opcodes: u16) -> Self {
        Self {
            encoding,
            opcodes: 0..opcodes,
            fixed_bits,
            opcode_shift,
            top_bit_shift: None,
            required_bits: &[],
        }
    }

    fn with_required_bits(self, required_bits: &'static [u128]) -> Self {
        Self { required_bits, ..self }
    }

    fn split(self, top_bit_shift: u32) -> Self {
        Self { top_bit_shift: Some(top_bit_shift), ..self }
    }

    fn get_opcode_bits(&self, opcode: u16) -> u128 {
        let (opcode, top) = (u128::from(opcode), u128::from(self.opcodes.end / 2));
        match self.top_bit_shift {
            Some(shift) => (opcode % top) << self.opcode_shift | (opcode / top) << shift,
            None => opcode << self.opcode_shift,
        }
    }

    /// Words with this opcode, of which LLVM accepts at least one if the opcode exists.
    pub fn iter_probes(&self, opcode: u16) -> impl Iterator<Item = u128> {
        let base_word = self.fixed_bits | self.get_opcode_bits(opcode);
        [0].iter().chain(self.required_bits).map(move |extra_bits| base_word | extra_bits)
    }

    /// The bits that can change without making another instruction.
    pub fn get_free_bits(&self) -> u128 {
        let opcode = self.get_opcode_bits(self.opcodes.end.next_power_of_two() - 1);
        let prefix = 0xffff_ffff << (u128::BITS - (opcode & 0xffff_ffff).leading_zeros()).max(26);
        !(self.fixed_bits | opcode | prefix & 0xffff_ffff)
    }
}

const VGPR_SOURCES: u128 = 1 << 40 | 1 << 49 | 1 << 58;
const OP_SEL_HI: u128 = 1 << 14 | 3 << 59;
const DMASK: u128 = 1 << 8;

pub fn list_formats(generation: Generation) -> Vec<Format> {
    let gcn = generation <= Gfx9;
    let select_by_family = |on_gcn, on_rdna| if gcn { on_gcn } else { on_rdna };
    let mut formats =
        vec![
            Format::new(Sop2, 0x8000_0000, 23, 0x60),
            Format::new(Sopk, 0xb000_0000, 23, 0x1d),
            Format::new(Sop1, 0xbe80_0000, 8, 0x100).with_required_bits(&[0x7d]),
            Format::new(Sopc, 0xbf00_0000, 16, 0x80),
            Format::new(Sopp, 0xbf80_0000, 16, 0x80),
            Format::new(Vop2, 0, 25, 0x3e),
            Format::new(Vopc, 0x7c00_0000, 17, 0x100),
            Format::new(Vop1, 0x7e00_0000, 9, 0x100).with_required_bits(&[1 << 8]),
            Format::new(
                Vop3,
                select_by_family(0xd000_0000, 0xd400_0000),
                16,
                if gcn { 0x380 } else { 0x400 },
            )
            .with_required_bits(&[1 << 40, 1 << 40 | 1 << 49, VGPR_SOURCES, 0x7e]),
            Format::new(Vop3p, select_by_family(0xd380_0000, 0xcc00_0000), 16, 0x80)
                .with_required_bits(&[VGPR_SOURCES, VGPR_SOURCES | OP_SEL_HI, 1 << 40 | OP_SEL_HI]),
            Format::new(Ds, 0xd800_0000, if gcn { 17 } else { 18 }, 0x100)
                .with_required_bits(if gcn { &[1 << 16] } else { &[1 << 17] }),
            Format::new(Exp, select_by_family(0xc400_0000, 0xf800_0000), 0, 1),
        ];
    let segments = |fixed_bits: u128, segment_shift: u32, opcode_shift, opcodes, required_bits| {
        let numbered = (0..).zip([Flat, Scratch, Global]);
        numbered.map(move |(segment, encoding): (u128, _)| {
            Format::new(encoding, fixed_bits | segment << segment_shift, opcode_shift, opcodes)
                .with_required_bits(required_bits)
        })
    };
    let mubuf = |opcodes| {
        Format::new(Mubuf, 0xe000_0000, 18, opcodes).with_required_bits(&[1 << 14, 1 << 16])
    };
    let mtbuf = Format::new(Mtbuf, 0xe800_0000, 15, 0x10);
    let smem = |fixed_bits| Format::new(Smem, fixed_bits, 18, 0x100);
    let mimg = |opcodes| {
        Format::new(Mimg, 0xf000_0000, 18, opcodes)
            .with_required_bits(&[DMASK, 0xf00, 0x9f00, 0x8f80])
    };
    match generation {
        Gfx8 | Gfx9 => {
            let flat = segments(0xdc00_0000, 14, 18, 0x80, &[0x7f << 48, 1 << 16]);
            formats.extend(flat.take(if generation == Gfx8 { 1 } else { 3 }));
            formats.extend([
                smem(0xc000_0000).with_required_bits(&[1 << 17]),
                mubuf(0x80),
                mtbuf,
                mimg(0x80),
            ]);
            formats.push(Format::new(Vintrp, 0xd400_0000, 16, 4));
            let scaled = Format::new(Vop3pScaled, 0xd3ac_0000 | 0xd380_0800 << 64, 80, 0x2f)
                .with_required_bits(&[1 << 40 | 1 << 49 | VGPR_SOURCES << 64]);
            formats.push(Format { opcodes: 0x2d..0x2f, ..scaled });
        }
        Gfx10 => {
            formats.extend(segments(0xdc00_0000, 14, 18, 0x80, &[0x7d << 48, 1 << 16]));
            formats.extend([smem(0xf400_0000), mubuf(0x100), mimg(0x100).split(0)]);
            formats.push(Format::new(Mtbuf, 0xe800_0000, 16, 0x10).split(53));
            formats.push(Format::new(Vintrp, 0xc800_0000, 16, 4));
        }
        Gfx11 => {
            formats.extend(segments(0xdc00_0000, 16, 18, 0x80, &[0x7c << 48, 1 << 14]));
            formats.extend([smem(0xf400_0000), mubuf(0x100), mtbuf, mimg(0x100)]);
        }
        Gfx12 => {
            formats.extend(segments(0xec00_0000, 24, 14, 0x100, &[0x7c, 0x7c | 1 << 52]));
            formats.extend([
                Format::new(Smem, 0xf400_0000, 13, 0x40),
                Format::new(Mubuf, 0xc400_0000, 14, 0x80),
                Format::new(Mtbuf, 0xc420_0000, 14, 0x10),
                Format::new(Mimg, 0xd000_0000, 14, 0x100)
                    .with_required_bits(&[1 << 22, 0xf << 22 | 1 << 4]),
                Format::new(Vsample, 0xe400_0000, 14, 0x100).with_required_bits(&[1 << 22]),
            ]);
        }
    }
    if generation >= Gfx11 {
        // The Y component has the wider opcode; X is `v_dual_mul_f32`.
        formats.push(Format::new(Vopd, 0xc8c0_0000, 17, 0x20));
        formats
            .push(Format::new(Vinterp, 0xcd00_0000, 16, 0x20).with_required_bits(&[VGPR_SOURCES]));
        formats.push(Format::new(Ldsdir, 0xce00_0000, 20, 4));
    }
    formats
}
