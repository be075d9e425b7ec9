//! Loads, stores and atomics on host memory that other threads access at the same time.
//!
//! A guest may race, and a racing Rust access is undefined behavior. On x86-64 every access here is
//! inline assembly, so it has the processor's semantics, as compiled guest code has. Other hosts use
//! relaxed atomics, for which Rust leaves only one case undefined: a guest that races accesses of
//! different sizes on the same bytes.

#![allow(unsafe_code)]

use bytemuck::Pod;
use fearless_simd::Simd;

/// An integer that the host accesses with one instruction, which is atomic if it is aligned.
///
/// Each method requires that `pointer` is valid for reads and writes of one `Self`, and that every
/// concurrent access to those bytes goes through this module or compiled guest code.
pub trait HostWord: Pod + PartialEq + Into<u64> {
    unsafe fn load(pointer: *mut Self) -> Self;
    unsafe fn store(pointer: *mut Self, value: Self);
    /// Returns the old value. `pointer` must be aligned.
    unsafe fn compare_exchange(pointer: *mut Self, expected: Self, new: Self) -> Self;
    /// Returns the old value. `pointer` must be aligned.
    unsafe fn fetch_add(pointer: *mut Self, addend: Self) -> Self;
}

#[cfg(target_arch = "x86_64")]
macro_rules! implement_host_word {
    ($ty:ty, $_atomic:ident, $class:ident, $register:literal, $accumulator:tt) => {
        impl HostWord for $ty {
            #[inline(always)]
            unsafe fn load(pointer: *mut Self) -> Self {
                let value;
                // SAFETY: the caller guarantees that the bytes are readable.
                unsafe {
                    std::arch::asm!(concat!("mov ", $register, ", [{1}]"), lateout($class) value,
                        in(reg) pointer, options(nostack, preserves_flags, readonly));
                }
                value
            }

            #[inline(always)]
            unsafe fn store(pointer: *mut Self, value: Self) {
                // SAFETY: the caller guarantees that the bytes are writable.
                unsafe {
                    std::arch::asm!(concat!("mov [{1}], ", $register), in($class) value,
                        in(reg) pointer, options(nostack, preserves_flags));
                }
            }

            #[inline(always)]
            unsafe fn compare_exchange(pointer: *mut Self, mut expected: Self, new: Self) -> Self {
                // SAFETY: the caller guarantees that the bytes are readable and writable.
                unsafe {
                    std::arch::asm!(concat!("lock cmpxchg [{1}], ", $register), in($class) new,
                        in(reg) pointer, inout($accumulator) expected, options(nostack));
                }
                expected
            }

            #[inline(always)]
            unsafe fn fetch_add(pointer: *mut Self, mut addend: Self) -> Self {
                // SAFETY: the caller guarantees that the bytes are readable and writable.
                unsafe {
                    std::arch::asm!(concat!("lock xadd [{1}], ", $register), inout($class) addend,
                        in(reg) pointer, options(nostack));
                }
                addend
            }
        }
    };
}

#[cfg(not(target_arch = "x86_64"))]
macro_rules! implement_host_word {
    ($ty:ty, $atomic:ident, $($_operands:tt)*) => {
        const _: () = {
            use std::sync::atomic::Ordering::{Relaxed, SeqCst};

            impl HostWord for $ty {
                #[inline(always)]
                unsafe fn load(pointer: *mut Self) -> Self {
                    // SAFETY: the caller guarantees that the bytes are readable; any byte is aligned.
                    unsafe {
                        if pointer.is_aligned() {
                            return std::sync::atomic::$atomic::from_ptr(pointer).load(Relaxed);
                        }
                        let load_byte = |offset| u8::load(pointer.cast::<u8>().add(offset));
                        Self::from_ne_bytes(std::array::from_fn(load_byte))
                    }
                }

                #[inline(always)]
                unsafe fn store(pointer: *mut Self, value: Self) {
                    // SAFETY: the caller guarantees that the bytes are writable; any byte is aligned.
                    unsafe {
                        if pointer.is_aligned() {
                            return std::sync::atomic::$atomic::from_ptr(pointer)
                                .store(value, Relaxed);
                        }
                        for (offset, byte) in value.to_ne_bytes().into_iter().enumerate() {
                            u8::store(pointer.cast::<u8>().add(offset), byte);
                        }
                    }
                }

                #[inline(always)]
                unsafe fn compare_exchange(pointer: *mut Self, expected: Self, new: Self) -> Self {
                    // SAFETY: the caller guarantees that `pointer` is valid and aligned.
                    let word = unsafe { std::sync::atomic::$atomic::from_ptr(pointer) };
                    word.compare_exchange(expected, new, SeqCst, SeqCst).unwrap_or_else(|old| old)
                }

                #[inline(always)]
                unsafe fn fetch_add(pointer: *mut Self, addend: Self) -> Self {
                    // SAFETY: the caller guarantees that `pointer` is valid and aligned.
                    unsafe { std::sync::atomic::$atomic::from_ptr(pointer) }
                        .fetch_add(addend, SeqCst)
                }
            }
        };
    };
}

implement_host_word!(u8, AtomicU8, reg_byte, "{0}", "al");
implement_host_word!(u16, AtomicU16, reg, "{0:x}", "ax");
implement_host_word!(u32, AtomicU32, reg, "{0:e}", "eax");
implement_host_word!(u64, AtomicU64, reg, "{0:r}", "rax");

/// Evaluates `$body` with `$word` as the widest [`HostWord`] whose size divides that of `$ty`.
macro_rules! with_widest_word {
    ($ty:ty, $word:ident, $body:expr) => {
        with_widest_word!($ty, $word, $body, 0 => u8, 1 => u16, 2 => u32, _ => u64)
    };
    ($ty:ty, $word:ident, $body:expr, $($log2_size:pat => $integer:ty),*) => {
        match const { size_of::<$ty>().trailing_zeros() } {
            $($log2_size => {
                type $word = $integer;
                $body
            })*
        }
    };
}

/// Builds a `T` from its consecutive `Chunk`s, given the index of each.
#[inline(always)]
fn assemble_chunks<T: Pod, Chunk: Pod>(load_chunk: impl Fn(usize) -> Chunk) -> T {
    let mut value = T::zeroed();
    let chunks = bytemuck::bytes_of_mut(&mut value).chunks_exact_mut(size_of::<Chunk>());
    for (index, chunk) in chunks.enumerate() {
        chunk.copy_from_slice(bytemuck::bytes_of(&load_chunk(index)));
    }
    value
}

#[inline(always)]
fn iter_chunks<T: Pod, Chunk: Pod>(value: &T) -> impl Iterator<Item = (usize, Chunk)> {
    let chunks = bytemuck::bytes_of(value).chunks_exact(size_of::<Chunk>());
    chunks.map(bytemuck::pod_read_unaligned).enumerate()
}

/// # Safety
/// As for [`HostWord`], with one unaligned `T`.
#[inline(always)]
pub unsafe fn load<T: Pod>(pointer: *mut T) -> T {
    with_widest_word!(
        T,
        Word,
        // SAFETY: each word lies within the `T`.
        assemble_chunks(|index| unsafe { Word::load(pointer.cast::<Word>().add(index)) })
    )
}

/// # Safety
/// As for [`load`].
#[inline(always)]
pub unsafe fn store<T: Pod>(pointer: *mut T, value: T) {
    with_widest_word!(
        T,
        Word,
        for (index, word) in iter_chunks(&value) {
            // SAFETY: each word lies within the `T`.
            unsafe { Word::store(pointer.cast::<Word>().add(index), word) }
        }
    )
}

/// [`load`] through vector registers, where `simd` has them.
///
/// # Safety
/// As for [`load`].
#[inline(always)]
pub unsafe fn load_vectors<S: Simd, T: Pod>(_simd: S, pointer: *mut T) -> T {
    #[cfg(target_arch = "x86_64")]
    if avx::can_move::<S, T>(_simd) {
        return assemble_chunks(
            #[inline(always)]
            // SAFETY: the host has AVX, and each vector lies within the `T`.
            |index| unsafe { avx::load_ymm(pointer.cast::<avx::__m256i>().add(index)) },
        );
    }
    // SAFETY: the requirements are the same.
    unsafe { load(pointer) }
}

/// [`store`] through vector registers, where `simd` has them.
///
/// # Safety
/// As for [`load`].
#[inline(always)]
pub unsafe fn store_vectors<S: Simd, T: Pod>(_simd: S, pointer: *mut T, value: T) {
    #[cfg(target_arch = "x86_64")]
    if avx::can_move::<S, T>(_simd) {
        for (index, vector) in iter_chunks(&value) {
            // SAFETY: the host has AVX, and each vector lies within the `T`.
            unsafe { avx::store_ymm(pointer.cast::<avx::__m256i>().add(index), vector) }
        }
        return;
    }
    // SAFETY: the requirements are the same.
    unsafe { store(pointer, value) }
}

#[cfg(target_arch = "x86_64")]
mod avx {
    use std::arch::asm;
    pub use std::arch::x86_64::__m256i;

    #[inline(always)]
    pub fn can_move<S: fearless_simd::Simd, T>(simd: S) -> bool {
        size_of::<T>().is_multiple_of(size_of::<__m256i>()) && simd.level().as_avx2().is_some()
    }

    #[inline]
    #[target_feature(enable = "avx")]
    pub unsafe fn load_ymm(pointer: *mut __m256i) -> __m256i {
        let vector;
        // SAFETY: the caller guarantees that the bytes are readable.
        unsafe {
            asm!("vmovdqu {}, [{}]", lateout(ymm_reg) vector, in(reg) pointer,
                options(nostack, preserves_flags, readonly));
        }
        vector
    }

    #[inline]
    #[target_feature(enable = "avx")]
    pub unsafe fn store_ymm(pointer: *mut __m256i, vector: __m256i) {
        // SAFETY: the caller guarantees that the bytes are writable.
        unsafe {
            asm!("vmovdqu [{}], {}", in(reg) pointer, in(ymm_reg) vector,
                options(nostack, preserves_flags));
        }
    }
}
