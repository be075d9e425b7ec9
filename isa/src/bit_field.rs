//! Extracts and inserts the bit fields of instruction words.

use std::ops::RangeInclusive;

/// A bit range within one dword. `start` counts from the first bit of the instruction.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BitField {
    pub start: u8,
    pub width: u8,
}

impl BitField {
    /// A field of width 0, which reads as zero and ignores writes.
    pub const ABSENT: Self = Self { start: 0, width: 0 };

    pub const fn new(range: RangeInclusive<u8>) -> Self {
        Self { start: *range.start(), width: *range.end() - *range.start() + 1 }
    }

    pub const fn get_mask(self) -> u32 {
        ((1u64 << self.width) - 1) as u32
    }

    pub const fn extract(self, dword: u32) -> u32 {
        dword >> (self.start % 32) & self.get_mask()
    }

    pub const fn insert(self, dword: u32, value: u32) -> u32 {
        let shift = self.start % 32;
        dword & !(self.get_mask() << shift) | (value & self.get_mask()) << shift
    }
}
