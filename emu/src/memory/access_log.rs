//! The memory accesses of one instruction, recorded for the checker.

use super::MemoryOp;
use crate::state::VectorRegister;

#[derive(Default)]
pub struct AccessLog {
    pub execution_kind: ExecutionKind,
    pub lds: Vec<AccessRecord>,
    /// Offsets count from the start of the wave's scratch.
    pub scratch: Vec<AccessRecord>,
    /// The lanes that accessed global memory, and the first one's address.
    pub global_lane_mask: u64,
    pub global_address: u64,
}

/// How an execution treats global memory.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum ExecutionKind {
    #[default]
    Real,
    /// A second execution on other values, which does not access it.
    Shadow,
    /// A speculative execution, which reads it, and faults instead of modifying it.
    Probe,
}

pub struct AccessRecord {
    pub op: MemoryOp,
    pub lane_mask: u64,
    pub offsets: Offsets,
}

#[expect(clippy::large_enum_variant, reason = "a box would be an allocation for every access")]
pub enum Offsets {
    /// One dword per lane, contiguous from this offset.
    Row(u32),
    Lanes(VectorRegister),
}

impl AccessRecord {
    #[inline(always)]
    pub fn get_offset(&self, lane: usize) -> u32 {
        match &self.offsets {
            Offsets::Row(start) => start + 4 * lane as u32,
            Offsets::Lanes(offsets) => offsets.0[lane],
        }
    }
}

impl AccessLog {
    #[inline(always)]
    pub fn clear(&mut self) {
        self.lds.clear();
        self.scratch.clear();
        self.global_lane_mask = 0;
    }

    pub fn record_global_access(&mut self, lane_mask: u64, address: u64) {
        if self.global_lane_mask == 0 {
            self.global_address = address;
        }
        self.global_lane_mask |= lane_mask;
    }
}
