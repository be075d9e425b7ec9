//! The public types in which the cycle model reports its results.

use enum_map::{Enum, EnumMap};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::timeline::Cause;

/// Wave cycles by cause.
pub type Stalls = EnumMap<Cause, u64>;

/// A level of the memory hierarchy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Enum, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum MemoryLevelId {
    /// The scalar cache.
    Scalar,
    /// A compute unit's vector cache, which RDNA calls L0.
    L1,
    /// A shader array's cache, which RDNA calls L1.
    Array,
    L2,
    /// The last-level (Infinity) cache.
    L3,
    Dram,
}

/// The bytes requested from one level, in whole sectors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Traffic {
    pub read_bytes: u64,
    /// The part of `read_bytes` that hit in this level.
    pub hit_bytes: u64,
    pub write_bytes: u64,
}

/// A part of the device that can be the bottleneck.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Enum, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Resource {
    Dispatcher,
    ScalarAlu,
    VectorAlu,
    Transcendental,
    Matrix,
    Lds,
    L1,
    Array,
    L2,
    L3,
    Dram,
    /// The sector or the channel that atomics occupy for the most cycles.
    Atomics,
}
