//! The machine code of one instruction.

use crate::bit_field::BitField;
use crate::instruction::MAX_DWORDS;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Words(pub [u32; MAX_DWORDS]);

impl Words {
    /// Pads with zeros if `bytes` is too short.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let dwords = bytes.as_chunks().0;
        Self(std::array::from_fn(|index| dwords.get(index).copied().map_or(0, u32::from_le_bytes)))
    }

    pub fn to_bytes(self) -> [u8; 4 * MAX_DWORDS] {
        std::array::from_fn(|index| self.0[index / 4].to_le_bytes()[index % 4])
    }

    pub fn first_dword(&self) -> u32 {
        self.0[0]
    }

    pub fn get(&self, bits: BitField) -> u32 {
        bits.extract(self.0[bits.start as usize / 32])
    }

    pub fn set(&mut self, bits: BitField, value: u32) {
        let dword = &mut self.0[bits.start as usize / 32];
        *dword = bits.insert(*dword, value);
    }
}
