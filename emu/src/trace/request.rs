//! A cache line request, packed in one word.

use bytemuck::{Pod, Zeroable};

use super::LINE_BYTES;

/// The part of an access that falls in one line. A scratch line is relative to the wave's scratch.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(transparent)]
pub struct Request(pub(super) u64);

impl Request {
    pub(super) const SCRATCH: u64 = 1 << 2;
    pub(super) const REPEAT: u64 = 1 << 3;
    pub(super) const LINE: u64 = 1 << 9;

    pub fn new(line: u64, sector_mask: u8) -> Self {
        Self(line.wrapping_mul(Self::LINE) | u64::from(sector_mask))
    }

    /// The sectors that a cache adds to each miss if it fetches at least `fill_bytes`.
    #[inline(always)]
    pub fn get_fill_mask(fill_bytes: u32) -> u8 {
        if u64::from(fill_bytes) == LINE_BYTES { 0b11 } else { 0 }
    }

    pub fn line(self) -> u64 {
        self.0 / Self::LINE
    }

    /// A bit for each half of the line.
    pub fn sector_mask(self) -> u8 {
        self.0 as u8 & 0b11
    }

    pub fn sector_count(self) -> u64 {
        (self.0 & 1) + (self.0 >> 1 & 1)
    }

    pub fn is_scratch(self) -> bool {
        self.0 & Self::SCRATCH != 0
    }

    /// For an atomic, whose requests have one sector each: the number of operations on that sector
    /// after the first.
    pub fn repeat_count(self) -> u64 {
        self.0 % Self::LINE / Self::REPEAT
    }

    pub fn with_sector_mask(self, sector_mask: u8) -> Self {
        Self(self.0 & !0b11 | u64::from(sector_mask))
    }

    /// Makes a scratch request absolute, for a wave whose scratch starts at `scratch_line`.
    pub fn relocate_scratch(self, scratch_line: u64) -> Self {
        if self.is_scratch() { Self(self.0.wrapping_add(scratch_line * Self::LINE)) } else { self }
    }
}
