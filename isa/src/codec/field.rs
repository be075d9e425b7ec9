//! Named fields, and their bit ranges in one encoding.

use std::ops::RangeInclusive;

use enum_map::{Array, Enum};

use super::words::Words;
use crate::bit_field::BitField;
use crate::table::Encoding;

const FIELD_COUNT: usize = <Field as Enum>::Array::<()>::LENGTH;

/// A split field has one name per part, ending in the position of the part's lowest bit.
#[rustfmt::skip]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Enum)]
pub(super) enum Field {
    Opcode, OpcodeHigh, Immediate, ExtraDwords,
    // Operands. `Src1` and `Src0` can hold any operand; `Vsrc1` and `Vsrc0` only a VGPR.
    Dst, ScalarDst, Src0, Src1, Src2, Vsrc0, Vsrc1, Scale0, Scale1,
    Address, Base, ScalarOffset, Data0, Data1,
    // Bits that select the interpretation of an operand field.
    Acc, Acc0, Acc1, Scalar0, Scalar1, HasDst, HasAddress, HasOffset, HasScalarOffset, PairedDst,
    // ALU modifiers.
    Neg, Neg1, Abs, Abs1, NegHi, OpSel, OpSelHi, OpSelHi2, Clamp, Omod,
    Truth, Truth3, Truth6, Cbsz, Abid, Blgp,
    DstSel, DstUnused, Src0Sel, Src1Sel, Sext0, Sext1,
    DppControl, RowMask, BankMask, BoundCtrl, FetchInactive,
    // Memory modifiers.
    Offset, SignedOffset, Offset1, Offen, Idxen, Lds, Gds, Tfe, Format,
    Glc, Slc, Dlc, Scc, TemporalHint, Scope,
}

/// The fields of one encoding in one instruction set.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub encoding: Encoding,
    dword_count: u8,
    pub takes_literal: bool,
    /// The fixed bits that identify the encoding, and their values.
    fixed_bits: [(BitField, u32); 2],
    fields: [BitField; FIELD_COUNT],
}

pub(super) type Fields<'a> = &'a [(Field, RangeInclusive<u8>)];

impl Layout {
    /// An encoding whose first dword starts with the binary digits of `prefix`.
    pub const fn new(encoding: Encoding, dword_count: u8, prefix: &str) -> Self {
        let Ok(value) = u32::from_str_radix(prefix, 2) else { panic!("a prefix is binary") };
        let fixed_bits =
            [(BitField::new(32 - prefix.len() as u8..=31), value), (BitField::ABSENT, 0)];
        Self {
            encoding,
            dword_count,
            takes_literal: false,
            fixed_bits,
            fields: [BitField::ABSENT; _],
        }
    }

    /// An encoding that an instruction set lacks: no word matches it.
    pub const fn new_absent(encoding: Encoding) -> Self {
        let mut layout = Self::new(encoding, 1, "0");
        layout.fixed_bits[0] = (BitField::ABSENT, 1);
        layout
    }

    /// Adds fixed bits that distinguish this encoding from another with the same prefix.
    pub const fn with_fixed_bits(mut self, bits: RangeInclusive<u8>, value: u32) -> Self {
        self.fixed_bits[1] = (BitField::new(bits), value);
        self
    }

    pub const fn with_literal(mut self, takes_literal: bool) -> Self {
        self.takes_literal = takes_literal;
        self
    }

    /// Adds fields, or moves them.
    pub const fn with(self, fields: Fields) -> Self {
        self.with_fields_at(0, fields)
    }

    pub const fn with_if(self, condition: bool, fields: Fields) -> Self {
        if condition { self.with(fields) } else { self }
    }

    pub const fn without(mut self, mut fields: &[Field]) -> Self {
        while let [field, rest @ ..] = fields {
            self.fields[*field as usize] = BitField::ABSENT;
            fields = rest;
        }
        self
    }

    /// Appends a dword; the bit ranges of `fields` are relative to it.
    pub const fn with_extra_dword(mut self, fields: Fields) -> Self {
        self.dword_count += 1;
        self.with_fields_at(32 * (self.dword_count - 1), fields).with_literal(false)
    }

    const fn with_fields_at(mut self, start_bit: u8, mut fields: Fields) -> Self {
        while let [(field, bits), rest @ ..] = fields {
            self.fields[*field as usize] =
                BitField::new(start_bit + *bits.start()..=start_bit + *bits.end());
            fields = rest;
        }
        self
    }

    pub const fn get_bits(&self, field: Field) -> BitField {
        self.fields[field as usize]
    }

    pub const fn has_field(&self, field: Field) -> bool {
        self.get_bits(field).width > 0
    }

    /// Excludes the literal.
    pub const fn size_bytes(&self) -> usize {
        4 * self.dword_count as usize
    }

    pub const fn get_literal_bits(&self) -> BitField {
        BitField { start: 32 * self.dword_count, width: 32 }
    }

    pub fn is_match(&self, words: &Words) -> bool {
        self.fixed_bits.iter().all(|&(bits, value)| words.get(bits) == value)
    }

    pub fn read_opcode(&self, words: &Words) -> u16 {
        let low = self.get_bits(Field::Opcode);
        (words.get(low) | words.get(self.get_bits(Field::OpcodeHigh)) << low.width) as u16
    }

    /// Writes the opcode and the fixed bits: the inverse of `is_match` and `read_opcode`.
    pub fn write_opcode(&self, words: &mut Words, opcode: u16) {
        let low = self.get_bits(Field::Opcode);
        words.set(low, opcode.into());
        words.set(self.get_bits(Field::OpcodeHigh), u32::from(opcode) >> low.width);
        for (bits, value) in self.fixed_bits {
            words.set(bits, value);
        }
    }
}
