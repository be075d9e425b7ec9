//! The state that the waves of a workgroup share.

use super::{ArenaSlice, ObserverState};

#[derive(Default)]
pub struct Workgroup {
    /// The linear index in the grid, with X varying fastest.
    pub index: u64,
    /// The index along each axis.
    pub id: [u32; 3],
    pub lds: ArenaSlice,
    /// The maximum of its waves' barrier counts.
    pub barrier_count: u32,
    pub observer_state: ObserverState,
}

impl Workgroup {
    /// Omits the observer's state.
    pub fn clone_architectural_state(&self) -> Self {
        Self { lds: self.lds.clone(), observer_state: None, ..*self }
    }
}
