//! A bump allocator for registers, scratch, LDS and traces, in rows of one vector register.
//!
//! A timed launch holds thousands of waves. On the heap, their page faults would take a fifth of
//! its time, so they are allocated from slabs of huge pages.

#![allow(unsafe_code)]

use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::Arc;

use super::VectorRegister;
use crate::host::Pages;

/// Below this total, zeroing a huge page costs more than it saves.
const MAX_HEAP_ROW_COUNT: usize = (1 << 20) / size_of::<VectorRegister>();

const SLAB_ROW_COUNT: usize = (32 << 20) / size_of::<VectorRegister>();

/// Like a `Box<[VectorRegister]>`, but it may share a slab, which is freed with its last slice.
pub struct ArenaSlice {
    /// Disjoint from every other slice.
    rows: NonNull<[VectorRegister]>,
    /// Only keeps the allocation alive; it is never dereferenced.
    slab: Option<Arc<dyn Send + Sync>>,
}

// SAFETY: it has exclusive access to its rows, as a `Box` has.
unsafe impl Send for ArenaSlice {}
// SAFETY: as for `Send`.
unsafe impl Sync for ArenaSlice {}

impl ArenaSlice {
    pub fn zeroed(row_count: usize) -> Self {
        if row_count == 0 {
            return Self::default();
        }
        let mut rows = bytemuck::zeroed_vec(row_count);
        Self { rows: rows.as_mut_slice().into(), slab: Some(Arc::new(rows)) }
    }

    /// Copies the rows to the start of `larger`, which replaces `self`.
    #[cold]
    pub fn grow_into(&mut self, mut larger: Self) {
        larger[..self.len()].copy_from_slice(self);
        *self = larger;
    }

    fn map_slab(row_count: usize) -> Option<Self> {
        let mut pages = Pages::map_zeroed(row_count * size_of::<VectorRegister>()).ok()?;
        let rows = bytemuck::cast_slice_mut(&mut pages).into();
        Some(Self { rows, slab: Some(Arc::new(pages)) })
    }

    fn split_off(&mut self, row_count: usize) -> Option<Self> {
        let (first, rest) = self.split_at_mut_checked(row_count)?;
        let (rows, rest) = (first.into(), rest.into());
        self.rows = rest;
        Some(Self { rows, slab: self.slab.clone() })
    }
}

impl Default for ArenaSlice {
    fn default() -> Self {
        Self { rows: NonNull::slice_from_raw_parts(NonNull::dangling(), 0), slab: None }
    }
}

impl Clone for ArenaSlice {
    fn clone(&self) -> Self {
        let mut copy = Self::zeroed(self.len());
        copy.copy_from_slice(self);
        copy
    }
}

impl Deref for ArenaSlice {
    type Target = [VectorRegister];

    #[inline(always)]
    fn deref(&self) -> &[VectorRegister] {
        // SAFETY: `slab` keeps the rows allocated, and only this slice accesses them.
        unsafe { self.rows.as_ref() }
    }
}

impl DerefMut for ArenaSlice {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [VectorRegister] {
        // SAFETY: as for `deref`.
        unsafe { self.rows.as_mut() }
    }
}

/// Allocates from the heap at first, and from slabs once the total is large.
#[derive(Default)]
pub struct Arena {
    allocated_row_count: usize,
    free_rows: ArenaSlice,
}

impl Arena {
    pub fn has_slabs(&self) -> bool {
        self.allocated_row_count > MAX_HEAP_ROW_COUNT
    }

    pub fn allocate_zeroed(&mut self, row_count: usize) -> ArenaSlice {
        self.allocated_row_count += row_count;
        if self.allocated_row_count > MAX_HEAP_ROW_COUNT && self.free_rows.len() < row_count {
            self.free_rows =
                ArenaSlice::map_slab(row_count.max(SLAB_ROW_COUNT)).unwrap_or_default();
        }
        self.free_rows.split_off(row_count).unwrap_or_else(|| ArenaSlice::zeroed(row_count))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slices_are_zeroed_disjoint_and_outlive_the_arena() {
        let mut arena = Arena::default();
        let mut slices =
            [7, 0, MAX_HEAP_ROW_COUNT, 3, 5].map(|row_count| arena.allocate_zeroed(row_count));
        drop(arena);
        for (rows, marker) in slices.iter_mut().zip(1..) {
            assert!(rows.iter().all(|row| *row == VectorRegister::ZERO));
            rows.fill(VectorRegister([marker; _]));
        }
        assert!(
            slices.iter().zip(1..).all(|(rows, marker)| rows.iter().all(|row| row.0[63] == marker))
        );
    }
}
