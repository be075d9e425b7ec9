//! The scalar cache or the instruction cache of a cluster.

use std::collections::VecDeque;

use crate::scheduler::timing::memory::{Cache, Entry};
use crate::scheduler::timing::{Cycle, NEVER};

pub struct SharedCache {
    pub tags: Cache,
    /// The fills to which the fabric has not responded yet.
    pending_fills: VecDeque<Entry>,
    /// The waves that wait for one of `pending_fills`.
    waiting_waves: Vec<(Entry, u16)>,
}

impl SharedCache {
    pub fn new(size_kib: u32, line_bytes: u64) -> Self {
        let tags = Cache::new((u64::from(size_kib) << 10) / line_bytes, false);
        Self { tags, pending_fills: VecDeque::new(), waiting_waves: Vec::new() }
    }

    pub fn request_fill(&mut self, entry: Entry) {
        self.pending_fills.push_back(entry);
    }

    /// Returns `earliest`, or the line's fill time if that is later. If the fill time is not known
    /// yet, returns [`NEVER`] and registers `wave` for [`Self::complete_fill`].
    #[inline(always)]
    pub fn get_ready_time(&mut self, entry: Entry, earliest: Cycle, wave: u16) -> Cycle {
        if self.is_fill_pending(entry) {
            self.waiting_waves.push((entry, wave));
            return NEVER;
        }
        self.tags.get_ready_time(entry, earliest)
    }

    #[inline(always)]
    fn is_fill_pending(&self, entry: Entry) -> bool {
        !self.pending_fills.is_empty()
            && self.pending_fills.iter().any(|other| other.has_same_location(entry))
    }

    /// Completes the oldest pending fill at `time`, and returns the waves that it unblocks.
    pub fn complete_fill(&mut self, time: Cycle) -> impl Iterator<Item = u16> {
        let entry = self.pending_fills.pop_front().expect("each response has a pending fill");
        self.tags.set_fill_time(entry, time);
        let is_complete = !self.is_fill_pending(entry);
        let unblocked = self
            .waiting_waves
            .extract_if(.., move |(other, _)| is_complete && other.has_same_location(entry));
        unblocked.map(|(_, wave)| wave)
    }
}
