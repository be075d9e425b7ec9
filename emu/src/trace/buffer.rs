//! A growable buffer of trace words, allocated from an [`Arena`].

use std::ops::Deref;

use crate::state::{Arena, ArenaSlice, VectorRegister};

#[derive(Default)]
pub struct TraceBuffer {
    storage: ArenaSlice,
    len: usize,
}

impl TraceBuffer {
    #[inline]
    pub fn extend(&mut self, words: &[u64], arena: &mut Arena) {
        let end = self.len + words.len();
        if size_of::<u64>() * end > size_of_val(&*self.storage) {
            let row_count = (2 * size_of::<u64>() * end).div_ceil(size_of::<VectorRegister>());
            self.storage.grow_into(arena.allocate_zeroed(row_count));
        }
        bytemuck::cast_slice_mut(&mut self.storage)[self.len..end].copy_from_slice(words);
        self.len = end;
    }

    pub fn remove_prefix(&mut self, count: usize) {
        bytemuck::cast_slice_mut::<_, u64>(&mut self.storage).copy_within(count..self.len, 0);
        self.len -= count;
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }
}

impl Deref for TraceBuffer {
    type Target = [u64];

    #[inline(always)]
    fn deref(&self) -> &[u64] {
        &bytemuck::cast_slice(&self.storage)[..self.len]
    }
}
