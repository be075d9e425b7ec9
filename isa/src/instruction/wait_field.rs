//! The counter fields in the immediates of wait instructions.

use crate::bit_field::BitField;
use crate::set::Generation;

/// The bits of an immediate that hold one counter's limit. All ones means no limit.
#[derive(Clone, Copy)]
pub(crate) struct WaitField {
    low: BitField,
    high: BitField,
}

impl WaitField {
    pub const SIX_BITS: Self = Self::from_bits(0, 5);
    pub const SECOND_BYTE: Self = Self::from_bits(8, 13);
    pub const SCALAR: Self = Self::from_bits(0, 4);
    pub const EXPORT: Self = Self::from_bits(0, 2);

    const fn from_bits(first_bit: u8, last_bit: u8) -> Self {
        Self { low: BitField::new(first_bit..=last_bit), high: BitField::ABSENT }
    }

    /// The `vmcnt`, `expcnt` and `lgkmcnt` of `s_waitcnt`.
    pub fn get_waitcnt_fields(generation: Generation) -> [Self; 3] {
        let split = Self { high: BitField::new(14..=15), ..Self::from_bits(0, 3) };
        match generation {
            Generation::Gfx8 => {
                [Self::from_bits(0, 3), Self::from_bits(4, 6), Self::from_bits(8, 11)]
            }
            Generation::Gfx9 => [split, Self::from_bits(4, 6), Self::from_bits(8, 11)],
            Generation::Gfx10 => [split, Self::from_bits(4, 6), Self::from_bits(8, 13)],
            _ => [Self::from_bits(10, 15), Self::from_bits(0, 2), Self::from_bits(4, 9)],
        }
    }

    pub fn get_max_value(self) -> u8 {
        (self.high.get_mask() << self.low.width | self.low.get_mask()) as u8
    }

    pub fn decode_limit(self, immediate: u16) -> Option<u8> {
        let (low, high) = (self.low.extract(immediate.into()), self.high.extract(immediate.into()));
        Some((high << self.low.width | low) as u8).filter(|&limit| limit != self.get_max_value())
    }

    /// Clamps `limit` to the largest encodable value, which can only lengthen the wait.
    pub fn encode_limit(self, limit: Option<u8>) -> u16 {
        let value =
            limit.map_or(self.get_max_value(), |limit| limit.min(self.get_max_value() - 1)).into();
        self.high.insert(self.low.insert(0, value), value >> self.low.width) as u16
    }
}
