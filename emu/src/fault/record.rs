//! Faults with their location in the kernel and the grid.

use super::Fault;

/// A fault, and where it happened.
#[derive(Clone, Debug)]
pub struct FaultRecord {
    pub fault: Fault,
    pub pc: u64,
    pub workgroup_index: u64,
    pub wave_index: u32,
    /// The faulting lanes, or zero if they are unknown.
    pub lane_mask: u64,
    /// The shadow call stack, outermost call first.
    pub return_addresses: Vec<u64>,
}

impl FaultRecord {
    #[cold]
    pub fn from_cancellation() -> Box<Self> {
        Box::new(Self {
            fault: Fault::Cancelled,
            pc: 0,
            workgroup_index: 0,
            wave_index: 0,
            lane_mask: 0,
            return_addresses: Vec::new(),
        })
    }

    /// Locates the hang at the first of `waves` that is not at a barrier. `waves` must not be
    /// empty.
    pub fn from_hang(mut waves: Vec<BlockedWave>) -> Box<Self> {
        waves.sort_by_key(|blocked| (blocked.workgroup_index, blocked.wave_index));
        let reported = waves.iter().find(|blocked| !blocked.is_at_barrier()).unwrap_or(&waves[0]);
        let BlockedWave { workgroup_index, wave_index, pc, .. } = *reported;
        Box::new(Self {
            fault: Fault::Hang(waves),
            pc,
            workgroup_index,
            wave_index,
            lane_mask: 0,
            return_addresses: Vec::new(),
        })
    }
}

/// The first occurrence of a violation at an instruction, and the number of occurrences.
#[derive(Clone, Debug)]
pub struct ViolationRecord {
    pub first: FaultRecord,
    pub count: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BlockedWave {
    pub workgroup_index: u64,
    pub wave_index: u32,
    pub pc: u64,
    pub wait: WaitTarget,
}

impl BlockedWave {
    pub fn is_at_barrier(&self) -> bool {
        self.wait == WaitTarget::Barrier
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaitTarget {
    Barrier,
    /// Polls this guest address.
    Memory(u64),
    /// Polls this offset in LDS.
    Lds(u32),
    /// Loops without reading anything that another wave could change.
    Nothing,
}
