//! The HIP version that the program was linked with, and the enumerators that depend on it.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::audit::get_requested_major_version;

/// From the name of the library that the program loaded. Plain `libamdhip64.so` is HIP 7.
pub fn get_major_version() -> u32 {
    // Not a `OnceLock`: the look-up takes the dynamic linker's lock, which a caller may hold.
    static CACHE: AtomicU32 = AtomicU32::new(0);
    if CACHE.load(Relaxed) == 0 {
        CACHE.store(get_requested_major_version().unwrap_or(7), Relaxed);
    }
    CACHE.load(Relaxed)
}

/// `HIP_VERSION` of the release that this runtime follows for the program's major version.
pub fn get_full_version() -> i32 {
    match get_major_version() {
        ..=5 => 50_221_153,
        6 => 60_342_134,
        7.. => 70_125_424,
    }
}

/// `hipMemoryType`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryType {
    Host,
    Device,
    Array,
    Unified,
    Managed,
}

impl MemoryType {
    pub const ALL: [Self; 5] =
        [Self::Host, Self::Device, Self::Array, Self::Unified, Self::Managed];

    pub fn encode(self, major_version: u32) -> u32 {
        let (hip5_code, code) = match self {
            Self::Host => (0, 1),
            Self::Device => (1, 2),
            Self::Array => (2, 10),
            Self::Unified => (3, 11),
            // HIP 5 reports managed memory as host memory.
            Self::Managed => (0, 3),
        };
        if major_version < 6 { hip5_code } else { code }
    }

    pub fn decode(code: u32, major_version: u32) -> Option<Self> {
        Self::ALL.into_iter().find(|memory_type| memory_type.encode(major_version) == code)
    }
}

/// `hipGraphNodeType`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeType {
    Kernel,
    Memcpy,
    Memset,
    Host,
    Graph,
    Empty,
    WaitEvent,
    EventRecord,
    MemAlloc = 10,
    MemFree,
    BatchMemOp = 14,
}

impl NodeType {
    pub const ALL: [Self; 11] = {
        use NodeType::*;
        [
            Kernel,
            Memcpy,
            Memset,
            Host,
            Graph,
            Empty,
            WaitEvent,
            EventRecord,
            MemAlloc,
            MemFree,
            BatchMemOp,
        ]
    };

    pub fn encode(self, major_version: u32) -> u32 {
        self as u32 + u32::from(major_version < 6)
    }

    pub fn decode(code: u32, major_version: u32) -> Option<Self> {
        Self::ALL.into_iter().find(|node_type| node_type.encode(major_version) == code)
    }
}
