//! A wave's wait counters, which track its outstanding memory operations.

use std::collections::VecDeque;

use wavetank_isa::instruction::WaitCounts;

use crate::scheduler::timing::{Cycle, NEVER};
use crate::timeline::Cause;

/// The maximum value of a counter. A further operation stalls.
const MAX_OUTSTANDING_COUNT: u8 = 63;

/// The implicit wait before a vector memory instruction.
pub const WAIT_FOR_COUNTER_SLOT: WaitCounts = WaitCounts {
    vector_load: Some(MAX_OUTSTANDING_COUNT - 1),
    vector_store: Some(MAX_OUTSTANDING_COUNT - 1),
    lds: None,
    scalar: None,
    export: None,
};

/// The completion time of an operation, and the stall cause of a wave that waits for it.
#[derive(Clone, Copy)]
pub struct Completion {
    /// [`NEVER`] until the fabric has responded.
    pub time: Cycle,
    pub cause: Cause,
}

impl Completion {
    const PAST: Self = Self { time: 0, cause: Cause::Data };
    const UNKNOWN: Self = Self { time: NEVER, ..Self::PAST };

    #[inline(always)]
    fn select_later(self, other: Self) -> Self {
        if other.time > self.time { other } else { self }
    }
}

impl Default for Completion {
    fn default() -> Self {
        Self::PAST
    }
}

/// A counter whose operations complete in issue order.
#[derive(Default)]
pub struct InOrderCounter {
    /// An operation is *resolved* once its time and those of all earlier ones are known. The times
    /// of resolved operations never decrease.
    outstanding: VecDeque<Completion>,
    /// A copy of the last resolved operation. Most waits need only this, and not `outstanding`.
    last_resolved: Completion,
    unresolved_count: u8,
    pub next_sequence_number: u8,
}

impl InOrderCounter {
    /// Adds an operation, and returns when the counter has a free slot for it. That time must be
    /// known.
    #[inline(always)]
    pub fn push_operation(&mut self, mut completion: Completion) -> Completion {
        let slot_free = self.get_drain_time(Some(MAX_OUTSTANDING_COUNT - 1));
        self.retire_operations(Some(MAX_OUTSTANDING_COUNT - 1));
        if self.unresolved_count == 0 && completion.time != NEVER {
            self.last_resolved = self.last_resolved.select_later(completion);
            completion = self.last_resolved;
        } else {
            self.unresolved_count += 1;
        }
        self.outstanding.push_back(completion);
        self.next_sequence_number = self.next_sequence_number.wrapping_add(1);
        slot_free
    }

    #[inline(always)]
    fn get_queue_index(&self, sequence_number: u8) -> usize {
        self.outstanding.len()
            - usize::from(self.next_sequence_number.wrapping_sub(sequence_number))
    }

    #[inline(always)]
    pub fn prefetch(&self, sequence_number: u8) {
        crate::host::prefetch::prefetch_value(
            &self.outstanding[self.get_queue_index(sequence_number)],
        );
    }

    #[inline(always)]
    pub fn set_completion_time(&mut self, sequence_number: u8, time: Cycle) {
        let (count, index) = (self.outstanding.len(), self.get_queue_index(sequence_number));
        self.outstanding[index].time = time;
        while let Some(next) = self.outstanding.get_mut(count - usize::from(self.unresolved_count))
            && next.time != NEVER
        {
            self.last_resolved = self.last_resolved.select_later(*next);
            *next = self.last_resolved;
            self.unresolved_count -= 1;
        }
    }

    /// Returns when at most `limit` operations are outstanding.
    #[inline(always)]
    fn get_drain_time(&self, limit: Option<u8>) -> Completion {
        match limit.filter(|&limit| self.outstanding.len() > limit.into()) {
            None => Completion::PAST,
            Some(limit) if limit < self.unresolved_count => Completion::UNKNOWN,
            Some(limit) if limit == self.unresolved_count => self.last_resolved,
            Some(limit) => self.outstanding[self.outstanding.len() - usize::from(limit) - 1],
        }
    }

    #[inline(always)]
    fn retire_operations(&mut self, limit: Option<u8>) {
        if limit == Some(0) {
            self.outstanding.clear();
        }
        while limit.is_some_and(|limit| self.outstanding.len() > limit.into()) {
            self.outstanding.pop_front();
        }
    }
}

#[derive(Default)]
pub struct WaitCounters {
    pub loads: InOrderCounter,
    pub stores: InOrderCounter,
    pub lds: InOrderCounter,
    /// Scalar loads return in any order, so code can only wait for the last of them.
    pub scalar: Cycle,
    pub unresolved_scalar_count: u32,
}

impl WaitCounters {
    #[inline(always)]
    pub fn select_vector_counter(&mut self, counts_as_load: bool) -> &mut InOrderCounter {
        if counts_as_load { &mut self.loads } else { &mut self.stores }
    }

    /// Returns when a wait for `waits` would end.
    #[inline(always)]
    pub fn get_wait_end(&self, waits: WaitCounts) -> Completion {
        let scalar = match waits.scalar {
            Some(0) if self.unresolved_scalar_count > 0 => Completion::UNKNOWN,
            Some(0) => Completion { time: self.scalar, cause: Cause::Data },
            _ => Completion::PAST,
        };
        scalar
            .select_later(self.loads.get_drain_time(waits.vector_load))
            .select_later(self.stores.get_drain_time(waits.vector_store))
            .select_later(self.lds.get_drain_time(waits.lds))
    }

    /// If the end of the wait is known, retires the operations that it covers and returns it.
    #[inline(always)]
    pub fn try_complete_wait(&mut self, waits: WaitCounts) -> Option<Completion> {
        let end = Some(self.get_wait_end(waits)).filter(|end| end.time != NEVER)?;
        self.loads.retire_operations(waits.vector_load);
        self.stores.retire_operations(waits.vector_store);
        self.lds.retire_operations(waits.lds);
        Some(end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn drain_time_is_known_only_when_all_earlier_operations_are_resolved() {
        let mut counter = InOrderCounter::default();
        for time in [NEVER, 30, NEVER, 20] {
            counter.push_operation(Completion { time, cause: Cause::Data });
        }
        let get_times = |counter: &InOrderCounter| {
            [4, 3, 2, 1, 0].map(|limit| counter.get_drain_time(Some(limit)).time)
        };
        counter.set_completion_time(2, 50);
        assert_eq!(get_times(&counter), [0, NEVER, NEVER, NEVER, NEVER]);
        counter.set_completion_time(0, 10);
        assert_eq!(get_times(&counter), [0, 10, 30, 50, 50]);
    }
}
