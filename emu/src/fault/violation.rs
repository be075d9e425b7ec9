//! The non-fatal defects that the checker detects. A pc in them is that of a related instruction,
//! not of the one that has the violation.

use wavetank_isa::instruction::Operand;

use super::{AccessKind, LdsOverflow};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Violation {
    Undefined {
        sink: Sink,
        origin: Origin,
    },
    MissingWait {
        register: Operand,
        kind: AccessKind,
        load_pc: u64,
    },
    /// A load into LDS has not been waited for.
    LdsInFlight {
        offset: u32,
        load_pc: u64,
    },
    LdsRace {
        offset: u32,
        kind: AccessKind,
        other: OtherAccess,
        /// Whether the bytes were written before the last barrier, as those of a flag must be.
        is_initialized: bool,
    },
    LdsOverflow(LdsOverflow),
    /// Any other store or atomic. A load is found as an [`Origin`], if its result is used.
    LdsOutOfBounds {
        offset: u32,
        kind: AccessKind,
    },
    /// The bytes are `offset` in the scratch of lane `owner`.
    ScratchCrossLane {
        kind: AccessKind,
        owner_lane: u32,
        offset: u32,
        unscaled: Option<UnscaledSoffset>,
    },
}

/// A use through which an undefined value becomes observable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sink {
    Address,
    Branch,
    Exec,
    Store,
}

/// The origin of an undefined value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Register(Operand),
    /// `offset` is in the lane's private segment.
    Scratch {
        load_pc: u64,
        offset: u32,
    },
    /// The last store to the slot ran with the lane inactive.
    NarrowSpill {
        load_pc: u64,
        offset: u32,
        store_pc: u64,
    },
    Lds {
        load_pc: u64,
        offset: u32,
    },
    LdsOutOfBounds {
        load_pc: u64,
        offset: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OtherAccess {
    pub pc: u64,
    pub wave_index: u32,
    pub kind: AccessKind,
}

/// An `soffset` that appears to be a per-lane offset that was not multiplied by the wave size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UnscaledSoffset {
    pub soffset: u32,
    /// The part of it that is the function's frame, which is scaled already.
    pub frame: u32,
}
