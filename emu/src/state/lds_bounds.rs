//! The size of a workgroup's LDS.

use wavetank_isa::object::{Kernel, ValueKind};

/// Whether a kernel uses dynamic LDS.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DynamicLds {
    /// The hardware's rule applies: a write past the allocation is dropped.
    #[default]
    Unused,
    /// A compiled kernel with static LDS. LLVM records `extern __shared__` only among the hidden
    /// arguments, and omits those if the kernel reads none.
    Unknown,
    Used,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct LdsBounds {
    /// Static and dynamic LDS together, before rounding to the allocation granule.
    pub size_bytes: u32,
    /// The chip's limit. No launch reaches offsets past it, so compilers use them to mask lanes.
    pub max_bytes: u32,
    pub dynamic: DynamicLds,
}

impl LdsBounds {
    pub fn new(kernel: &Kernel, dynamic_bytes: u32) -> Self {
        let metadata = &kernel.metadata;
        let has_argument = |kind| metadata.args.iter().any(|argument| argument.value_kind == kind);
        let is_used = dynamic_bytes > 0
            || kernel.static_lds_bytes() == 0
            || has_argument(ValueKind::HiddenDynamicLdsSize)
            || has_argument(ValueKind::DynamicSharedPointer);
        let is_compiled = metadata.vgpr_spill_count.is_some();
        let dynamic = if is_used {
            DynamicLds::Used
        } else if is_compiled {
            DynamicLds::Unknown
        } else {
            DynamicLds::Unused
        };
        Self {
            size_bytes: kernel.static_lds_bytes() + dynamic_bytes,
            max_bytes: kernel.target().max_lds_bytes_per_workgroup(),
            dynamic,
        }
    }

    /// The bytes of `allocation` that a fast path may access with no further test.
    #[inline(always)]
    pub fn truncate<'a>(&self, allocation: &'a mut [u8]) -> &'a mut [u8] {
        let len = allocation.len().min(self.size_bytes as usize);
        &mut allocation[..len]
    }
}
