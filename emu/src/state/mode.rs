//! The decoded MODE register, which changes the semantics of instructions.

use wavetank_isa::feature::Feature;
use wavetank_isa::set::Dialect;

use super::{ScalarRegisterFile, SgprIndex};

/// Code is lowered once for each mode that it executes in, so no micro-op tests the mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ModeRegister {
    pub single: FloatMode,
    /// Also applies to 16-bit floats.
    pub double: FloatMode,
    /// `clamp` turns NaN into zero.
    pub dx10_clamp: bool,
    /// `min` and `max` return a signalling NaN operand, and output scales are ignored.
    pub ieee: bool,
    /// Arithmetic quiets a signalling NaN. Otherwise it passes through unchanged.
    pub quiets_nans: bool,
    /// 16- and 8-bit floats overflow to their largest finite value.
    pub saturate_narrow: bool,
    /// The VGPR operands that M0 indexes: a bit for each source, then one for the destination.
    pub indexed_operand_mask: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FloatMode {
    pub rounding: Rounding,
    pub flush_inputs: bool,
    pub flush_results: bool,
}

impl ModeRegister {
    // Bit positions in the MODE register.
    pub const ROUNDING: u32 = 0;
    pub const DENORMALS: u32 = 4;
    pub const DX10_CLAMP: u32 = 8;
    pub const IEEE: u32 = 9;
    pub const FP16_OVERFLOW: u32 = 23;
    pub const GPR_INDEXING: u32 = 27;

    pub fn from_sgprs(sgprs: &ScalarRegisterFile, dialect: Dialect) -> Self {
        let register = sgprs[SgprIndex::MODE];
        let is_set = |bit_index: u32| register >> bit_index & 1 != 0;
        let decode_float_mode = |shift: u32| FloatMode {
            rounding: Rounding::from_field(register >> (Self::ROUNDING + shift)),
            flush_inputs: !is_set(Self::DENORMALS + shift),
            flush_results: !is_set(Self::DENORMALS + shift + 1),
        };
        let is_indexing = dialect.has_feature(Feature::VgprIndexMode) && is_set(Self::GPR_INDEXING);
        let has_clamp_and_ieee_bits = dialect.has_feature(Feature::Dx10ClampAndIeeeMode);
        Self {
            single: decode_float_mode(0),
            double: decode_float_mode(2),
            dx10_clamp: !has_clamp_and_ieee_bits || is_set(Self::DX10_CLAMP),
            ieee: has_clamp_and_ieee_bits && is_set(Self::IEEE),
            quiets_nans: !has_clamp_and_ieee_bits || is_set(Self::IEEE),
            saturate_narrow: is_set(Self::FP16_OVERFLOW),
            indexed_operand_mask: if is_indexing {
                (sgprs[SgprIndex::M0] >> 12 & 0xf) as u8
            } else {
                0
            },
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    Nearest,
    Up,
    Down,
    TowardZero,
}

impl Rounding {
    /// Decodes the low two bits of `field`, as the MODE register encodes them.
    pub fn from_field(field: u32) -> Self {
        [Self::Nearest, Self::Up, Self::Down, Self::TowardZero][field as usize & 3]
    }
}
