//! Selects the wave of a compute unit that issues the next compare-and-swap.
//!
//! A backlog at an atomic unit stalls the memory pipeline, and so the issue stage, which prefers
//! the oldest wave. The same few waves then retry, with recent values, while the others wait. So a
//! loop succeeds far more often than if all waves took turns.

use crate::scheduler::timing::{Cycle, NEVER};

/// One grant in this many goes to the wave that has waited longest. Otherwise old waves that spin on
/// a lock could starve its holder forever.
const FAIR_GRANT_INTERVAL: u32 = 64;

/// A granted wave sends its request within this many cycles, if it sends any.
const GRANT_CYCLES: Cycle = 32;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct WaitingWave {
    /// The linear index of its workgroup, so that older waves compare less.
    pub workgroup: u64,
    /// Its index in the cluster.
    pub id: usize,
}

#[derive(Default)]
pub struct CasArbiter {
    /// In order of arrival.
    waiting: Vec<WaitingWave>,
    /// If the latest compare-and-swap met a backlog, the time until which the pipeline is stalled.
    stalled_until: Option<Cycle>,
    /// The number of compare-and-swaps to which the fabric has not responded.
    outstanding_count: u32,
    grant_count: u32,
}

impl CasArbiter {
    /// Whether `wave` may issue at `now`. If not, it waits until [`Self::find_next_wave`] names it.
    pub fn request_issue(&mut self, wave: WaitingWave, now: Cycle) -> bool {
        if self.waiting.is_empty() && self.stalled_until.is_none() {
            return true;
        }
        if !self.waiting.contains(&wave) {
            self.waiting.push(wave);
        }
        self.find_next_wave().is_some_and(|(id, time)| id == wave.id && time <= now)
    }

    /// Returns the waiting wave that is next, and when it may issue: [`NEVER`] until the
    /// outstanding responses have arrived.
    #[inline]
    pub fn find_next_wave(&self) -> Option<(usize, Cycle)> {
        let wave = match self.grant_count % FAIR_GRANT_INTERVAL {
            0 => self.waiting.first()?,
            _ => self.waiting.iter().min()?,
        };
        let time = match self.stalled_until {
            Some(_) if self.outstanding_count > 0 => NEVER,
            time => time.unwrap_or(0),
        };
        Some((wave.id, time))
    }

    /// Records that `wave` issues at `now`. Returns whether it was waiting.
    pub fn grant_issue(&mut self, wave: WaitingWave, now: Cycle) -> bool {
        let waiting_count = self.waiting.len();
        self.waiting.retain(|&other| other != wave);
        self.grant_count = self.grant_count.wrapping_add(1);
        self.stalled_until = self.stalled_until.map(|_| now + GRANT_CYCLES);
        self.waiting.len() < waiting_count
    }

    pub fn record_request(&mut self) {
        self.outstanding_count += 1;
    }

    pub fn record_response(&mut self, stalled_until: Option<Cycle>) {
        self.outstanding_count -= 1;
        self.stalled_until = stalled_until;
    }
}
