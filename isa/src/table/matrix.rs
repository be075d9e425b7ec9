//! The effect of a matrix instruction: its shape, and the types of its elements.

/// `Dst = Src0 * Src1 + Src2`, on `blocks` independent matrices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Matrix {
    pub m: u8,
    pub n: u8,
    pub k: u8,
    pub blocks: u8,
    pub a: Element,
    pub b: Element,
    pub accumulator: Element,
    /// `Src0` holds two of every four elements, `Src2` says which, and `Dst` is the addend.
    pub sparse: bool,
}

/// The type of a matrix's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    F64,
    F32,
    Xf32,
    F16,
    Bf16,
    Fp8,
    Bf8,
    /// An 8-, 6- or 4-bit float that `cbsz` or `blgp` chooses.
    F8f6f4,
    I32,
    I8,
    /// Signed if the source's `neg` bit is set.
    Iu8,
    Iu4,
}

impl Element {
    /// `format` is the `cbsz` or `blgp` that sizes [`Element::F8f6f4`].
    pub const fn get_bit_width(self, format: u8) -> u32 {
        match (self, format) {
            (Self::F64, _) => 64,
            (Self::F32 | Self::Xf32 | Self::I32, _) => 32,
            (Self::F16 | Self::Bf16, _) => 16,
            (Self::F8f6f4, 2 | 3) => 6,
            (Self::F8f6f4, 4) | (Self::Iu4, _) => 4,
            (Self::Fp8 | Self::Bf8 | Self::F8f6f4 | Self::I8 | Self::Iu8, _) => 8,
        }
    }
}
