//! Linear scan: assigns each live interval a register or spill slot that no overlapping interval
//! has.

use std::{cmp::Reverse, collections::BinaryHeap};

use super::live_interval::LiveInterval;

/// Writes the index of each interval's register or slot to `indices`, starting at `first_index`,
/// and returns the end of the range used.
///
/// Each interval takes the lowest free index. Pairs are even-aligned, as gfx90a and all SGPRs
/// require.
pub fn assign_indices<'a>(
    intervals: impl Iterator<Item = &'a LiveInterval>,
    first_index: u32,
    indices: &mut [u32],
) -> u32 {
    let mut occupied = OccupiedSet::default();
    (0..first_index).for_each(|index| occupied.toggle_range(index, 1));
    let mut active = BinaryHeap::new();
    let mut end_index = first_index;
    for interval in intervals {
        while let Some(&Reverse((end, index, dword_count))) = active.peek()
            && end < interval.start
        {
            occupied.toggle_range(index, dword_count);
            active.pop();
        }
        let dword_count = u32::from(interval.register.dwords);
        let index = occupied.find_lowest_free(dword_count);
        occupied.toggle_range(index, dword_count);
        active.push(Reverse((interval.end, index, dword_count)));
        indices[interval.register.index()] = index;
        end_index = end_index.max(index + dword_count);
    }
    end_index
}

/// A bit set of occupied indices.
#[derive(Default)]
struct OccupiedSet(Vec<u64>);

impl OccupiedSet {
    fn find_lowest_free(&self, dword_count: u32) -> u32 {
        const EVEN_BITS_MASK: u64 = 0x5555_5555_5555_5555;
        let starts = |occupied: &u64| {
            if dword_count == 1 { !occupied } else { !occupied & !occupied >> 1 & EVEN_BITS_MASK }
        };
        let candidate = self.0.iter().map(starts).enumerate().find(|&(_, starts)| starts != 0);
        let (word, starts) = candidate.unwrap_or((self.0.len(), 1));
        64 * word as u32 + starts.trailing_zeros()
    }

    fn toggle_range(&mut self, index: u32, dword_count: u32) {
        let word = index as usize / 64;
        self.0.resize(self.0.len().max(word + 1), 0);
        self.0[word] ^= ((1 << dword_count) - 1) << (index % 64);
    }
}
