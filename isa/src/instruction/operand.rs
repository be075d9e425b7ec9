//! Register and constant operands.

/// A value wider than a dword is named by its first register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Vgpr(u16),
    Agpr(u16),
    Sgpr(u8),
    Special(Special),
    /// An inline integer, from -16 to 64.
    Integer(i8),
    Float(InlineFloat),
    /// A dword that follows the instruction.
    Literal(u32),
}

impl Operand {
    /// The value of an inline integer or a 32-bit literal.
    pub(crate) fn as_integer(self) -> Option<i32> {
        match self {
            Self::Integer(integer) => Some(integer.into()),
            Self::Literal(bits) => Some(bits.cast_signed()),
            _ => None,
        }
    }
}

/// Scalar registers with names, and values that the hardware supplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Special {
    VccLo,
    VccHi,
    ExecLo,
    ExecHi,
    M0,
    Null,
    FlatScratchLo,
    FlatScratchHi,
    XnackMaskLo,
    XnackMaskHi,
    TbaLo,
    TbaHi,
    TmaLo,
    TmaHi,
    Ttmp(u8),
    SharedBase,
    SharedLimit,
    PrivateBase,
    PrivateLimit,
    PopsExitingWaveId,
    Vccz,
    Execz,
    Scc,
    LdsDirect,
}

/// A float constant that needs no literal. Its bits depend on the operand's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum InlineFloat {
    Half,
    MinusHalf,
    One,
    MinusOne,
    Two,
    MinusTwo,
    Four,
    MinusFour,
    InverseTwoPi,
}
