//! The events that the cycle model reports while it runs.

use enum_map::Enum;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The state to which a cycle of a wave's lifetime is attributed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Enum, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// Issuing, at the rate of a wave that has exclusive use of its SIMD.
    Issue,
    /// Waiting for a busy arithmetic pipe.
    Unit,
    /// Waiting for instructions, after a taken branch or an instruction cache miss.
    Fetch,
    /// Waiting for global or constant memory.
    Data,
    /// Waiting for spills, private arrays or the stack.
    Scratch,
    /// Waiting for LDS.
    Lds,
    /// Waiting for a free entry in the vector memory queue.
    MemoryQueue,
    /// Waiting for the other waves of its workgroup.
    Barrier,
}

/// An interval in which a wave is in one state. A wave's spans are contiguous and arrive in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    /// The linear index of the workgroup in the grid, with X varying fastest.
    pub workgroup: u64,
    /// The index of the wave in its workgroup.
    pub wave: u32,
    /// The index of the compute unit, or of the WGP on RDNA in WGP mode.
    pub unit: u32,
    /// The index of the SIMD in its unit.
    pub simd: u32,
    pub start: u64,
    pub end: u64,
    pub cause: Cause,
    /// The first instruction to which the interval is attributed.
    pub pc: u64,
}

/// A callback that receives each [`Span`] as it is simulated, on the thread that launched the
/// kernel.
#[derive(Clone, Copy)]
pub struct Timeline<'a>(pub &'a (dyn Fn(Span) + Sync));

impl std::fmt::Debug for Timeline<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Timeline")
    }
}
