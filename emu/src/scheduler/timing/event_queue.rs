//! An event queue that holds one event time for each of a fixed set of ids.

use super::{Cycle, NEVER};

/// A key holds the time in its high bits and the id, which breaks ties, in these low bits.
const ID_BITS: u32 = NEVER.leading_zeros();

/// A tournament tree. Unlike a heap, it has no branch that depends on the times.
pub struct EventQueue {
    /// The leaves are the second half. Each inner node is the minimum of its two children.
    keys: Box<[u64]>,
}

impl EventQueue {
    /// Every event time starts as [`NEVER`].
    pub fn new(id_count: usize) -> Self {
        assert!(id_count <= 1 << ID_BITS, "id_count {id_count} does not fit in {ID_BITS} bits");
        Self { keys: vec![NEVER << ID_BITS; 2 * id_count.next_power_of_two()].into() }
    }

    #[inline(always)]
    pub fn schedule_event(&mut self, id: usize, time: Cycle) {
        let (mut index, mut key) = (self.keys.len() / 2 + id, time << ID_BITS | id as u64);
        self.keys[index] = key;
        while index > 1 {
            key = key.min(self.keys[index ^ 1]);
            index /= 2;
            self.keys[index] = key;
        }
    }

    /// Returns the time and id of the earliest event.
    #[inline(always)]
    pub fn peek_earliest(&self) -> (Cycle, usize) {
        (self.keys[1] >> ID_BITS, self.keys[1] as usize % (1 << ID_BITS))
    }

    /// Iterates over the ids whose event is before `end`, in id order.
    #[inline(always)]
    pub fn iter_due(&self, end: Cycle) -> impl Iterator<Item = usize> {
        let leaves = self.keys[self.keys.len() / 2..].iter().enumerate();
        leaves.filter(move |&(_, key)| key >> ID_BITS < end).map(|(id, _)| id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn peek_earliest_breaks_ties_by_lowest_id(
            id_count in 1..70usize,
            changes in proptest::collection::vec((0..70usize, 0..20u64), 1..200),
        ) {
            let (mut events, mut times) = (EventQueue::new(id_count), vec![NEVER; id_count]);
            for (id, time) in changes {
                times[id % id_count] = time;
                events.schedule_event(id % id_count, time);
                assert_eq!(Some(events.peek_earliest()), times.iter().copied().zip(0..).min());
            }
        }
    }
}
