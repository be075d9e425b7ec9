//! Software prefetching. It does nothing on hosts other than x86-64.

#![allow(unsafe_code)]

const LINE_BYTES: usize = 64;

/// `start` need not be valid.
#[inline(always)]
pub fn prefetch_bytes(start: *const u8, size_bytes: usize) {
    for line in (0..size_bytes).step_by(LINE_BYTES).map(|offset| start.wrapping_add(offset)) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: a prefetch is a hint, which reads nothing and cannot fault.
        unsafe {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            _mm_prefetch::<_MM_HINT_T0>(line.cast())
        }
        #[cfg(not(target_arch = "x86_64"))]
        let _ = line;
    }
}

#[inline(always)]
pub fn prefetch_value<T>(value: &T) {
    let misalignment_bytes = LINE_BYTES.saturating_sub(align_of::<T>());
    prefetch_bytes(std::ptr::from_ref(value).cast(), size_of::<T>() + misalignment_bytes);
}

/// Requests exclusive ownership of the cache line.
#[inline(always)]
pub fn prefetch_for_write(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch cannot fault. A host that lacks this instruction executes it as a no-op.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) address, options(nostack, preserves_flags, readonly))
    }
    #[cfg(not(target_arch = "x86_64"))]
    prefetch_bytes(address, 1);
}
