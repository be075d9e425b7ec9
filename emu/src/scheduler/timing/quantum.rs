//! The synchronization quantum of the conservative parallel simulation.
//!
//! In each quantum the fabric processes the messages sent before its start, while the clusters
//! advance from that start. A cluster reads a response two quanta after it sent the request. That
//! is early enough, because a cluster with outstanding requests advances only one *lookahead* per
//! quantum, and no response takes less than two lookaheads. Nothing here depends on the host, so
//! the results are the same for any thread count.

use super::{Cycle, NEVER};
use crate::device::Parameters;

/// Bounds the number of quanta. Responses from memory that is faster than twice this arrive late.
const MIN_LOOKAHEAD_CYCLES: Cycle = 32;

/// A cluster without outstanding requests advances to a multiple of this, while its state is in the
/// host's cache.
const MAX_RUN_CYCLES: Cycle = 4096;

#[derive(Clone, Copy)]
pub struct Quantum {
    /// Starts at 1.
    pub index: u64,
    /// No cluster will send a message with an earlier time.
    pub start: Cycle,
    pub lookahead: Cycle,
}

/// The state of a cluster at the end of the last quantum in which it ran.
#[derive(Clone, Copy)]
pub struct ClusterStatus {
    pub next_event: Cycle,
    /// The time to which it can advance without a response; [`NEVER`] if it expects none.
    pub response_horizon: Cycle,
    /// Whether it must next run while no other cluster does.
    pub needs_serial_phase: bool,
    /// Whether it has reached a fault.
    pub has_faulted: bool,
}

impl ClusterStatus {
    pub const IDLE: Self = Self {
        next_event: NEVER,
        response_horizon: NEVER,
        needs_serial_phase: false,
        has_faulted: false,
    };
}

impl Quantum {
    pub fn new(device: &Parameters) -> Self {
        let array_latency = (device.array_kib > 0).then_some(device.array_latency);
        let min_latency =
            array_latency.into_iter().fold(device.l2_latency.min(device.store_latency), u32::min);
        Self {
            index: 1,
            start: 0,
            lookahead: Cycle::from(min_latency / 2).max(MIN_LOOKAHEAD_CYCLES),
        }
    }

    /// Returns `None` if no event or response remains.
    pub fn compute_next(&self, statuses: &[ClusterStatus]) -> Option<Self> {
        let get_earliest_time =
            |status: &ClusterStatus| status.next_event.min(status.response_horizon.max(self.end()));
        let start = statuses.iter().map(get_earliest_time).min().filter(|&start| start != NEVER)?;
        Some(Self { index: self.index + 1, start: start.max(self.start), ..*self })
    }

    #[inline]
    pub fn end(&self) -> Cycle {
        self.start + self.lookahead
    }

    #[inline]
    pub fn get_max_horizon(&self) -> Cycle {
        self.end().next_multiple_of(MAX_RUN_CYCLES)
    }
}
