//! The scoreboard of a wave's outstanding loads.
//!
//! Vector loads complete in order, and so do LDS operations, so a wait for all but the last N of
//! them covers the rest, whatever else shares the counter. Scalar loads complete in any order.

use wavetank_isa::instruction::{WaitCounters, WaitCounts};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Counter {
    #[default]
    Vector,
    Lds,
    Scalar,
}

/// The operations that a wait leaves outstanding, by [`Counter`].
#[derive(Clone, Copy)]
pub struct WaitLimits([Option<u8>; 3]);

impl WaitLimits {
    pub fn from_wait_counts(waits: WaitCounts) -> Self {
        Self([waits.vector_load, waits.lds, waits.scalar.filter(|&limit| limit == 0)])
    }
}

/// An operation's position in the order of its counter. The default is always complete.
#[derive(Clone, Copy, Debug, Default)]
pub struct CounterScore {
    pub counter: Counter,
    pub sequence_number: u64,
}

#[derive(Clone, Copy, Default)]
pub struct Scoreboard {
    issued_counts: [u64; 3],
    completed_counts: [u64; 3],
}

impl Scoreboard {
    /// An instruction that would exceed this count stalls.
    const MAX_OUTSTANDING_COUNT: u64 = 63;

    /// `is_lds_access` selects the counter that tracks the result of a `flat` instruction.
    pub fn record_issue(&mut self, counters: WaitCounters, is_lds_access: bool) -> CounterScore {
        for (counter, is_incremented) in [
            (Counter::Vector, counters.vector_load),
            (Counter::Lds, counters.lds),
            (Counter::Scalar, counters.scalar),
        ] {
            self.issued_counts[counter as usize] += u64::from(is_incremented);
        }
        let counter = match counters {
            WaitCounters { scalar: true, .. } => Counter::Scalar,
            WaitCounters { vector_load: true, lds, .. } if !(lds && is_lds_access) => {
                Counter::Vector
            }
            _ => Counter::Lds,
        };
        if counter != Counter::Scalar {
            self.complete_all_but(counter as usize, Self::MAX_OUTSTANDING_COUNT);
        }
        CounterScore { counter, sequence_number: self.issued_counts[counter as usize] }
    }

    pub fn apply_wait(&mut self, wait_limits: WaitLimits) {
        for (counter, limit) in wait_limits.0.into_iter().enumerate() {
            if let Some(limit) = limit {
                self.complete_all_but(counter, limit.into());
            }
        }
    }

    /// Marks an operation, and those before it, as complete.
    pub fn assume_complete(&mut self, score: CounterScore) {
        let counter = score.counter as usize;
        self.completed_counts[counter] = if score.counter == Counter::Scalar {
            self.issued_counts[counter]
        } else {
            score.sequence_number
        };
    }

    fn complete_all_but(&mut self, counter: usize, outstanding_count: u64) {
        self.completed_counts[counter] = self.completed_counts[counter]
            .max(self.issued_counts[counter].saturating_sub(outstanding_count));
    }

    #[inline(always)]
    pub fn is_complete(&self, score: CounterScore) -> bool {
        score.sequence_number <= self.get_completed_count(score.counter)
    }

    #[inline(always)]
    pub fn get_completed_count(&self, counter: Counter) -> u64 {
        self.completed_counts[counter as usize]
    }
}
