//! Tracks which lanes hold spills or private data in each dword of a wave's scratch.

use std::ops::Range;

use crate::statistics::MemoryOpStats;

#[derive(Clone, Debug)]
pub struct Frame {
    /// One for each dword of a lane's frame.
    pub rows: Vec<FrameRow>,
    /// The rows of the wave's last scratch access.
    pub accessed_rows: Range<usize>,
    lane_count: usize,
    /// Scratch before the last access. A comparison locates the stores of lanes whose offsets
    /// differ.
    previous_scratch: Vec<u32>,
}

/// Each field is a lane mask.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FrameRow {
    pub spill_mask: u64,
    /// The lanes that hold private arrays or the stack.
    pub private_mask: u64,
    /// The lanes that the last access loaded or stored.
    pub accessed_mask: u64,
}

impl Frame {
    pub(super) fn new(bytes_per_lane: u32, lane_count: u32) -> Self {
        let (row_count, lane_count) = (bytes_per_lane as usize / 4, lane_count as usize);
        Self {
            rows: vec![FrameRow::default(); row_count],
            accessed_rows: 0..0,
            lane_count,
            previous_scratch: vec![0; row_count * lane_count],
        }
    }

    /// Records one execution of an instruction. `scratch` is the state after it.
    pub(super) fn record_access(
        &mut self,
        stats: &MemoryOpStats,
        exec: u64,
        is_spill: bool,
        scratch: &[u32],
    ) {
        let Range { start, end } = stats.scratch_range;
        if start >= end {
            return;
        }
        self.rows[self.accessed_rows.clone()].iter_mut().for_each(|row| row.accessed_mask = 0);
        let row_bytes = 4 * self.lane_count;
        let end = (end as usize).div_ceil(row_bytes).min(self.rows.len());
        self.accessed_rows = (start as usize / row_bytes).min(end)..end;
        let bytes_per_lane = (stats.scratch_load_bytes + stats.scratch_store_bytes)
            / u64::from(exec.count_ones().max(1));
        let is_uniform = self.accessed_rows.len() as u64 == bytes_per_lane.div_ceil(4);
        for index in self.accessed_rows.clone() {
            let (row, dwords) =
                (&mut self.rows[index], index * self.lane_count..(index + 1) * self.lane_count);
            let (previous_scratch, current) =
                (&mut self.previous_scratch[dwords.clone()], &scratch[dwords]);
            let changed_bits = (0..self.lane_count)
                .map(|lane| u64::from(previous_scratch[lane] != current[lane]) << lane);
            row.accessed_mask = if is_uniform { exec } else { changed_bits.sum() };
            previous_scratch.copy_from_slice(current);
            if stats.scratch_store_bytes > 0 {
                let (set_mask, cleared_mask) = match is_spill {
                    true => (&mut row.spill_mask, &mut row.private_mask),
                    false => (&mut row.private_mask, &mut row.spill_mask),
                };
                *set_mask |= row.accessed_mask;
                *cleared_mask &= !row.accessed_mask;
            }
        }
    }
}
