//! One compute unit's timeline at a fixed size, however long the run is.

use std::collections::BTreeMap;

use wavetank_emu::{Span, report::Stalls};

use super::tracks::{Track, TrackAllocator};
use crate::input::KernelRef;

/// When a run exceeds this, pairs of columns are merged.
const MAX_COLUMN_COUNT: u64 = 512;

pub struct Raster<'a> {
    tracks: TrackAllocator<'a>,
    pub column_cycles: u64,
    /// For each track, the cycles by cause in each column.
    pub rows: BTreeMap<Track, Vec<Stalls>>,
}

impl<'a> Raster<'a> {
    /// The unit that is recorded. The first workgroup is dispatched to it, so it has waves.
    pub const UNIT: u32 = 0;

    pub fn new(kernel_ref: KernelRef<'a>) -> Self {
        Self { tracks: TrackAllocator::new(kernel_ref), column_cycles: 1, rows: BTreeMap::new() }
    }

    /// Ignores the spans of units other than [`Self::UNIT`].
    pub fn add_span(&mut self, span: Span) {
        if span.unit != Self::UNIT {
            return;
        }
        while span.end > MAX_COLUMN_COUNT * self.column_cycles {
            self.merge_column_pairs();
        }
        let (row, width) =
            (self.rows.entry(self.tracks.assign_track(span).0).or_default(), self.column_cycles);
        let columns = span.start / width..span.end.div_ceil(width);
        row.resize(row.len().max(columns.end as usize), Stalls::default());
        for column in columns {
            let (start, end) = (column * width, (column + 1) * width);
            row[column as usize][span.cause] += span.end.min(end) - span.start.max(start);
        }
    }

    fn merge_column_pairs(&mut self) {
        self.column_cycles *= 2;
        for row in self.rows.values_mut() {
            let sum_pair = |pair: &[Stalls]| {
                Stalls::from_fn(|cause| pair.iter().map(|stalls| stalls[cause]).sum())
            };
            *row = row.chunks(2).map(sum_pair).collect();
        }
    }
}
