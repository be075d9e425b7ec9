//! Faults and violations of a wave. The report converts each to a finding or an error.

mod record;
mod violation;

use wavetank_isa::instruction::Operand;

pub use self::record::{BlockedWave, FaultRecord, ViolationRecord, WaitTarget};
pub use self::violation::*;

pub type ExecResult<T = ()> = Result<T, Box<Fault>>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    OutOfBounds(InvalidAccess),
    MisalignedAtomic(InvalidAccess),
    /// `offset` is in the lane's private segment.
    ScratchOverflow {
        lane: Option<u32>,
        offset: i64,
        size_bytes: u32,
        kind: AccessKind,
    },
    LdsOverflow(LdsOverflow),
    RegisterOutOfRange {
        register: Operand,
        allocated_count: u32,
    },
    /// An invalid encoding, or an instruction that must not be executed.
    Illegal(String),
    /// The program counter left the code.
    InvalidPc(u64),
    Trap(u16),
    /// A trap that follows this report of a failed assertion.
    Assertion(String),
    /// The kernel frees this address, at which no live block of the heap starts.
    InvalidFree(u64),
    /// The kernel synchronizes the grid in a launch that is not cooperative.
    NotCooperative,
    /// The host has cancelled the launch.
    Cancelled,
    /// The launch reached its instruction limit.
    InstructionLimit,
    /// No wave can make progress.
    Hang(Vec<BlockedWave>),
    /// Ends a speculative execution, and is never reported.
    WouldChangeMemory,
    /// Detected by the checker. Execution continues.
    Violation(Violation),
    /// Names something valid that wavetank does not implement.
    Unsupported(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InvalidAccess {
    /// `None` for the scalar unit.
    pub lane: Option<u32>,
    pub address: u64,
    pub size_bytes: u32,
    pub kind: AccessKind,
}

/// A store or an atomic past the dynamic LDS of the launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LdsOverflow {
    /// The first lane that is out of bounds, and its offset.
    pub lane: u32,
    pub offset: u32,
    pub kind: AccessKind,
    /// The static and dynamic LDS that would put every lane in bounds.
    pub required_bytes: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    Read,
    Write,
    ReadModifyWrite,
}

impl Fault {
    pub fn get_lane(&self) -> Option<u32> {
        match *self {
            Self::OutOfBounds(access) | Self::MisalignedAtomic(access) => access.lane,
            Self::ScratchOverflow { lane, .. } => lane,
            Self::LdsOverflow(overflow) => Some(overflow.lane),
            _ => None,
        }
    }
}
