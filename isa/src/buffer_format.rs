//! The element formats of formatted buffer accesses, and their codes in each generation.

use crate::set::Generation::{self, *};

/// The numeric interpretation of a channel's bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NumberFormat {
    Unorm = 0,
    Snorm = 1,
    Uscaled = 2,
    Sscaled = 3,
    Uint = 4,
    Sint = 5,
    Float = 7,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BufferFormat {
    /// The bits of each channel, lowest first.
    pub channels: &'static [u8],
    pub number: NumberFormat,
}

use NumberFormat::*;

const ALL_FORMATS: &[NumberFormat] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Float];
const FIXED_POINT_FORMATS: &[NumberFormat] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint];
const DWORD_FORMATS: &[NumberFormat] = &[Uint, Sint, Float];

/// The data formats from code 1, each with its number formats on gfx10 and on later chips. Those
/// chips assign consecutive codes to the valid pairs in this order.
const DATA_FORMATS: [(&[u8], &[NumberFormat], &[NumberFormat]); 14] = [
    (&[8], FIXED_POINT_FORMATS, FIXED_POINT_FORMATS),
    (&[16], ALL_FORMATS, ALL_FORMATS),
    (&[8, 8], FIXED_POINT_FORMATS, FIXED_POINT_FORMATS),
    (&[32], DWORD_FORMATS, DWORD_FORMATS),
    (&[16, 16], ALL_FORMATS, ALL_FORMATS),
    (&[11, 11, 10], ALL_FORMATS, &[Float]),
    (&[10, 11, 11], ALL_FORMATS, &[Float]),
    (&[2, 10, 10, 10], FIXED_POINT_FORMATS, &[Unorm, Snorm, Uint, Sint]),
    (&[10, 10, 10, 2], FIXED_POINT_FORMATS, FIXED_POINT_FORMATS),
    (&[8, 8, 8, 8], FIXED_POINT_FORMATS, FIXED_POINT_FORMATS),
    (&[32, 32], DWORD_FORMATS, DWORD_FORMATS),
    (&[16, 16, 16, 16], ALL_FORMATS, ALL_FORMATS),
    (&[32, 32, 32], DWORD_FORMATS, DWORD_FORMATS),
    (&[32, 32, 32, 32], DWORD_FORMATS, DWORD_FORMATS),
];

impl BufferFormat {
    /// The format that a typed instruction names; `None` for an invalid one.
    pub fn from_instruction(code: u8, generation: Generation) -> Option<Self> {
        if generation < Gfx10 {
            return Some(Self {
                channels: get_channels(code & 0xf)?,
                number: NumberFormat::from_code(code >> 4 & 7)?,
            });
        }
        let mut pairs =
            DATA_FORMATS.into_iter().flat_map(|(channels, gfx10_formats, gfx11_formats)| {
                let number_formats =
                    if generation == Gfx10 { gfx10_formats } else { gfx11_formats };
                number_formats.iter().map(move |&number| Self { channels, number })
            });
        pairs.nth(usize::from(code.checked_sub(1)?))
    }

    /// The format in the last word of a buffer descriptor.
    pub fn from_descriptor(word: u32, generation: Generation) -> Option<Self> {
        let code = match generation {
            Gfx8 | Gfx9 => word >> 15 & 0xf | (word >> 12 & 7) << 4,
            Gfx10 => word >> 12 & 0x7f,
            _ => word >> 12 & 0x3f,
        };
        Self::from_instruction(code as u8, generation)
    }
}

/// The channels of a data format of gfx8 and gfx9.
pub(crate) fn get_channels(code: u8) -> Option<&'static [u8]> {
    DATA_FORMATS.get(usize::from(code.checked_sub(1)?)).map(|format| format.0)
}

impl NumberFormat {
    pub(crate) fn from_code(code: u8) -> Option<Self> {
        ALL_FORMATS.iter().copied().find(|&number| number as u8 == code)
    }
}
