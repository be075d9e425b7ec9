//! Opaque handles. A handle is a table key that is never reused, so a stale one is always detected.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Above the program's addresses, because function handles share a table with host functions.
static NEXT_HANDLE: AtomicU64 = AtomicU64::new(1 << 56);

macro_rules! define_handles {
    ($($(#[doc = $doc:literal])* $name:ident,)*) => {$(
        $(#[doc = $doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, bytemuck::Zeroable)]
        #[repr(transparent)]
        pub struct $name(pub u64);

        impl $name {
            /// Later handles compare greater.
            pub fn generate() -> Self {
                Self(NEXT_HANDLE.fetch_add(16, Relaxed))
            }
        }
    )*};
}

define_handles! {
    StreamHandle,
    EventHandle,
    /// A module, a library or a registered fat binary.
    ModuleHandle,
    /// A `hipFunction_t`, a `hipKernel_t` or the address of a kernel's host function.
    FunctionHandle,
    PoolHandle,
    CaptureId,
    GraphHandle,
    NodeHandle,
    ExecutableHandle,
    /// A hipRTC program.
    ProgramHandle,
}

impl StreamHandle {
    /// The legacy stream, or the per-thread stream in an `_spt` function.
    pub const NULL: Self = Self(0);
    pub const LEGACY: Self = Self(1);
    pub const PER_THREAD: Self = Self(2);
}

impl PoolHandle {
    pub const DEFAULT: Self = Self(1);
}
