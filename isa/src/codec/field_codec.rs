//! Reads or writes the fields of an instruction through one interface.

use super::words::Words;
use crate::bit_field::BitField;
use crate::instruction::UnusedBits;

/// The direction in which the coder runs.
pub(super) trait FieldCodec {
    const IS_ENCODER: bool;

    /// Returns the contents of `bits`. An encoder stores `value` there first.
    fn exchange(&mut self, bits: BitField, value: u32) -> u32;

    fn peek(&self, bits: BitField) -> u32;

    /// Writes the `value` that LLVM puts in bits that the instruction does not use.
    fn write_default(&mut self, _bits: BitField, _value: u32) {}
}

pub(super) struct Reader {
    words: Words,
    unread: Words,
}

impl Reader {
    pub fn new(words: Words) -> Self {
        Self { words, unread: words }
    }

    pub fn get_unused_bits(&self, size_bytes: u32) -> UnusedBits {
        let dword_count = size_bytes as usize / 4;
        UnusedBits(std::array::from_fn(
            |index| if index < dword_count { self.unread.0[index] } else { 0 },
        ))
    }
}

impl FieldCodec for Reader {
    const IS_ENCODER: bool = false;

    #[inline]
    fn exchange(&mut self, bits: BitField, _: u32) -> u32 {
        if bits.width == 0 {
            return 0;
        }
        self.unread.set(bits, 0);
        self.peek(bits)
    }

    fn peek(&self, bits: BitField) -> u32 {
        self.words.get(bits)
    }
}

pub(super) struct Writer {
    pub words: Words,
    writes_defaults: bool,
}

impl Writer {
    pub fn new_with_defaults() -> Self {
        Self { words: Words::default(), writes_defaults: true }
    }

    pub fn from_unused_bits(unused_bits: UnusedBits) -> Self {
        Self { words: Words(unused_bits.0), writes_defaults: false }
    }
}

impl FieldCodec for Writer {
    const IS_ENCODER: bool = true;

    fn exchange(&mut self, bits: BitField, value: u32) -> u32 {
        self.words.set(bits, value);
        self.peek(bits)
    }

    fn peek(&self, bits: BitField) -> u32 {
        self.words.get(bits)
    }

    fn write_default(&mut self, bits: BitField, value: u32) {
        if self.writes_defaults {
            self.words.set(bits, value);
        }
    }
}
