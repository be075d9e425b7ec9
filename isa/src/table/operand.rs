//! The `operands` column: the role, type and constraint of each operand.

use enum_map::Enum;

use crate::set::WaveSize;

/// An operand's function in its instruction, independent of the encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Enum)]
pub enum Role {
    /// The result: a value, a comparison's lane mask, or what a load or an atomic returns.
    Dst,
    /// A lane mask written in addition to the result, such as a carry.
    CarryOut,
    Src0,
    Src1,
    /// Also the lane mask of `v_cndmask_b32`, a carry in, and the addend of `v_fmac_f32`.
    Src2,
    /// The VGPRs that hold an address, or a buffer's index and offset.
    Address,
    /// The SGPRs that hold a base address or a buffer descriptor.
    Base,
    /// The scalar offset of a buffer or scalar memory access.
    ScalarOffset,
    Data0,
    /// The second data operand of an LDS instruction.
    Data1,
    /// The exponents that scale `Src0` and `Src1` of `v_mfma_scale`; bits 0 and 1 of `op_sel`
    /// and `op_sel_hi` choose their bytes.
    Scale0,
    Scale1,
}

impl Role {
    pub const SOURCES: [Self; 3] = [Self::Src0, Self::Src1, Self::Src2];

    /// Whether an instruction writes the operand in this role.
    pub const fn is_result(self) -> bool {
        matches!(self, Self::Dst | Self::CarryOut)
    }

    /// The operand's bit in `op_sel`, and for a source in the other per-source modifiers too.
    pub const fn op_sel_bit(self) -> u8 {
        match self {
            Self::Src0 => 0b1,
            Self::Src1 => 0b10,
            Self::Src2 => 0b100,
            Self::Dst => 0b1000,
            _ => 0,
        }
    }
}

/// One `role:type=constraint` of a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OperandSpec {
    pub role: Role,
    pub ty: Type,
    pub constraint: OperandConstraint,
}

/// Restricts an operand's location beyond what its role and encoding imply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperandConstraint {
    Any,
    /// A scalar register, though the instruction is a vector one.
    Sgpr,
    Agpr,
    /// Always the dword that follows the instruction.
    Literal,
    /// Tied to another operand; it has no field and does not appear in the assembly text.
    SameAs(Role),
    /// Both read and written: a destination that keeps some old bits, or a source that changes.
    Updated,
}

/// What [`Modifiers::immediate`](crate::instruction::Modifiers::immediate) means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Immediate {
    Number,
    /// An integer that is printed in hexadecimal.
    Hex,
    /// An integer that is omitted when it is zero.
    Optional,
    /// Signed dwords from the next instruction.
    Branch,
    Waitcnt,
    Depctr,
    Delay,
    Hwreg,
    Message,
    GprIdx,
    Version,
}

/// The type of an operand. Signedness and format follow the arithmetic, not the mnemonic: the shift
/// count of `v_ashrrev_i16` is `U16` and its value is `I16`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    U16,
    I16,
    F16,
    Bf16,
    U32,
    I32,
    F32,
    U64,
    I64,
    F64,
    /// Two packed values.
    U16x2,
    I16x2,
    F16x2,
    Bf16x2,
    U32x2,
    F32x2,
    /// One bit for each lane, in one SGPR or two.
    Mask,
    /// A count of untyped dwords: memory data, descriptors or matrices.
    Dwords(u8),
}

impl Type {
    /// The register count of a value of this type.
    pub const fn count_dwords(self, wave: WaveSize) -> u32 {
        match self {
            Self::U64 | Self::I64 | Self::F64 | Self::U32x2 | Self::F32x2 => 2,
            Self::Mask => wave.lane_count() / 32,
            Self::Dwords(count) => count as u32,
            _ => 1,
        }
    }

    pub const fn is_float(self) -> bool {
        use Type::*;
        matches!(self, F16 | Bf16 | F32 | F64 | F16x2 | Bf16x2 | F32x2)
    }

    pub const fn is_16_bit(self) -> bool {
        matches!(self, Self::U16 | Self::I16 | Self::F16 | Self::Bf16)
    }
}
