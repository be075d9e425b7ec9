//! The state of one wave.

use super::{
    Arena, ArenaSlice, LdsBounds, ObserverState, PollHistory, ScalarRegisterFile, VectorRegister,
    VectorRegisterFile,
};
use crate::fault::{Fault, FaultRecord};

/// The index of a basic block in a block cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BlockId(pub u32);

impl BlockId {
    pub const ENTRY: Self = Self(0);
}

pub struct Wave {
    pub sgprs: ScalarRegisterFile,
    pub vgprs: VectorRegisterFile,
    /// The wave's region of scratch, swizzled as the hardware lays it out.
    pub scratch: ArenaSlice,
    /// The accessible size of `scratch`.
    pub scratch_bytes: usize,
    /// The guest address of `scratch`.
    pub scratch_address: u64,
    pub lds_bounds: LdsBounds,
    /// The next block to execute.
    pub block: BlockId,
    /// The number of barriers that the wave has arrived at.
    pub barrier_count: u32,
    /// The value that `s_memtime` reads.
    pub clock: u64,
    /// The wave's index in its workgroup.
    pub index: u32,
    /// The shadow call stack, outermost call first.
    pub return_addresses: Vec<u64>,
    pub polls: PollHistory,
    pub observer_state: ObserverState,
}

impl Wave {
    pub fn new(vgprs: VectorRegisterFile, scratch_bytes: usize, arena: &mut Arena) -> Self {
        Self {
            sgprs: ScalarRegisterFile::default(),
            vgprs,
            scratch: arena.allocate_zeroed(scratch_bytes.div_ceil(size_of::<VectorRegister>())),
            scratch_bytes,
            scratch_address: 0,
            lds_bounds: LdsBounds::default(),
            block: BlockId::ENTRY,
            barrier_count: 0,
            clock: 0,
            index: 0,
            return_addresses: Vec::new(),
            polls: PollHistory::default(),
            observer_state: None,
        }
    }

    /// Copies the state that instructions can observe, for speculative execution.
    pub fn clone_architectural_state(&self) -> Self {
        let (sgprs, vgprs, scratch) =
            (self.sgprs.clone(), self.vgprs.clone(), self.scratch.clone());
        Self {
            sgprs,
            vgprs,
            scratch,
            return_addresses: Vec::new(),
            polls: PollHistory::default(),
            observer_state: None,
            ..*self
        }
    }

    #[cold]
    pub fn create_fault_record(&self, fault: Fault, pc: u64, workgroup_index: u64) -> FaultRecord {
        let lane_mask = fault.get_lane().map_or(0, |lane| 1 << lane);
        let return_addresses = self.return_addresses.clone();
        FaultRecord {
            fault,
            pc,
            workgroup_index,
            wave_index: self.index,
            lane_mask,
            return_addresses,
        }
    }
}
