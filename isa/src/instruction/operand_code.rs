//! The nine-bit operand codes. A narrower field holds the low end of the range.

use super::{InlineFloat, Operand, Special};
use crate::set::Generation::{self, *};

pub(crate) const FIRST_CONSTANT: u32 = 128;
pub(crate) const LITERAL: u32 = 255;
pub(crate) const FIRST_VGPR: u32 = 256;

const FIRST_FLOAT: u32 = 240;
const FLOATS: [InlineFloat; 9] = {
    use InlineFloat::*;
    [Half, MinusHalf, One, MinusOne, Two, MinusTwo, Four, MinusFour, InverseTwoPi]
};

/// `None` for a reserved code and for [`LITERAL`].
#[inline]
pub(crate) fn decode_operand(code: u32, generation: Generation) -> Option<Operand> {
    Some(match code {
        FIRST_VGPR.. => Operand::Vgpr((code - FIRST_VGPR) as u16),
        0..=101 => Operand::Sgpr(code as u8),
        102..=105 if generation >= Gfx10 => Operand::Sgpr(code as u8),
        128..=192 => Operand::Integer((code - 128) as i8),
        193..=208 => Operand::Integer(-((code - 192) as i8)),
        FIRST_FLOAT..=248 => Operand::Float(FLOATS[(code - FIRST_FLOAT) as usize]),
        _ => Operand::Special(decode_special(code, generation)?),
    })
}

fn decode_special(code: u32, generation: Generation) -> Option<Special> {
    use Special::*;
    Some(match (code, generation) {
        (102, Gfx8 | Gfx9) => FlatScratchLo,
        (103, Gfx8 | Gfx9) => FlatScratchHi,
        (104, Gfx8 | Gfx9) => XnackMaskLo,
        (105, Gfx8 | Gfx9) => XnackMaskHi,
        (106, _) => VccLo,
        (107, _) => VccHi,
        (108, Gfx8) => TbaLo,
        (109, Gfx8) => TbaHi,
        (110, Gfx8) => TmaLo,
        (111, Gfx8) => TmaHi,
        (112..=123, Gfx8) => Ttmp(code as u8 - 112),
        (108..=123, _) => Ttmp(code as u8 - 108),
        (124, Gfx8 | Gfx9 | Gfx10) | (125, Gfx11 | Gfx12) => M0,
        (125, Gfx10) | (124, Gfx11 | Gfx12) => Null,
        (126, _) => ExecLo,
        (127, _) => ExecHi,
        (235..=239, Gfx8) => return None,
        (235, _) => SharedBase,
        (236, _) => SharedLimit,
        (237, _) => PrivateBase,
        (238, _) => PrivateLimit,
        (239, _) => PopsExitingWaveId,
        (251, _) => Vccz,
        (252, _) => Execz,
        (253, _) => Scc,
        (254, _) => LdsDirect,
        _ => return None,
    })
}

/// `None` for an operand that `generation` lacks. AGPRs have the codes of VGPRs.
pub(crate) fn encode_operand(operand: Operand, generation: Generation) -> Option<u32> {
    match operand {
        Operand::Vgpr(index) | Operand::Agpr(index) => Some(FIRST_VGPR + u32::from(index)),
        Operand::Sgpr(index) => Some(index.into()),
        Operand::Literal(_) => Some(LITERAL),
        Operand::Integer(value @ 0..) => Some(128 + value as u32),
        Operand::Integer(value) => Some(192 + u32::from(value.unsigned_abs())),
        Operand::Float(float) => Some(FIRST_FLOAT + float as u32),
        Operand::Special(special) => (102..128)
            .chain(235..LITERAL)
            .find(|&code| decode_special(code, generation) == Some(special)),
    }
}
