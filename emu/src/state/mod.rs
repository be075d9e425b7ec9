//! The state of waves and workgroups.

mod access_listener;
mod arena;
mod barrier;
mod lds_bounds;
mod mode;
mod polls;
mod registers;
mod wave;
mod workgroup;

pub use access_listener::{AccessListener, LaneAccess};
pub use arena::{Arena, ArenaSlice};
pub use barrier::BarrierPhase;
pub use lds_bounds::{DynamicLds, LdsBounds};
pub use mode::*;
pub use polls::{PollHistory, PollScope};
pub use registers::*;
pub use wave::{BlockId, Wave};
pub use workgroup::Workgroup;

/// Opaque data that an observer of the interpreter attaches to a wave or a workgroup.
pub type ObserverState = Option<Box<dyn std::any::Any + Send>>;
