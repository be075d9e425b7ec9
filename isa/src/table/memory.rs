//! The effect of a memory instruction: its address space and its operation.

use super::Type;

/// How an instruction forms its addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Scalar,
    ScalarBuffer,
    ScalarScratch,
    Lds,
    Flat,
    Global,
    Scratch,
    Buffer,
}

/// What a memory instruction does at its addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Load(Transfer),
    Store(Transfer),
    /// Returns the old value when the instruction has a `Dst`.
    Atomic {
        op: AtomicOp,
        ty: Type,
        addressing: Addressing,
    },
    /// `buffer_load_format` and `tbuffer_load_format`; the typed form encodes its format.
    LoadFormat {
        components: u8,
        half: Option<Half>,
        typed: bool,
    },
    StoreFormat {
        components: u8,
        half: Option<Half>,
        typed: bool,
    },
    /// Has opcode-specific semantics: lane permutes, append counters, transposing loads.
    Custom,
}

/// The bytes that one lane moves to or from one address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transfer {
    pub bytes: u8,
    pub signed: bool,
    /// The half of the register that a `d16` form uses.
    pub half: Option<Half>,
    pub addressing: Addressing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Half {
    Low,
    High,
}

/// How many addresses a lane has, and where they come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Addressing {
    Plain,
    /// Two LDS addresses, whose offsets count `stride` elements: 1, or 64 for the `st64` forms.
    Pair {
        stride: u8,
    },
    /// The `addtid` forms: the lane index replaces the address VGPR.
    AddTid,
}

/// The value that an atomic stores, from the `old` value and the operands `a` and `b`. In LDS those
/// are `Data0` and `Data1`; elsewhere they are consecutive in `Data0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AtomicOp {
    Swap,
    /// `a` if `old == b`.
    CompareSwap,
    /// `b` if `old == a`: `ds_cmpst`, before gfx11.
    CompareStore,
    Add,
    Sub,
    ReverseSub,
    /// `old - a`, or 0 if that would wrap.
    SubClamp,
    /// `old - a`, or `old` if that would wrap.
    CondSub,
    Min,
    Max,
    And,
    Or,
    Xor,
    /// `old & !a | b`.
    MaskOr,
    Increment,
    Decrement,
    /// `old - a`, or `old + b` if that would wrap.
    Wrap,
}
