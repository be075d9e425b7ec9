//! A first-come, first-served resource with a single server.

use super::Cycle;

/// Time in fractions of a cycle, because a channel can transfer several lines per cycle.
pub type Ticks = u64;

pub const TICKS_PER_CYCLE: Ticks = 1 << 8;

pub fn convert_to_ticks(cycles: f64) -> Ticks {
    (cycles * TICKS_PER_CYCLE as f64).round() as Ticks
}

#[derive(Clone, Copy, Debug, Default, bytemuck::Zeroable)]
pub struct Server {
    busy_until: Ticks,
    busy_ticks: Ticks,
}

impl Server {
    /// Reserves `service` ticks for a request, and returns the cycle at which its service starts.
    #[inline]
    pub fn reserve(&mut self, arrival: Cycle, service: Ticks) -> Cycle {
        let start = self.busy_until.max(arrival * TICKS_PER_CYCLE);
        (self.busy_until, self.busy_ticks) = (start + service, self.busy_ticks + service);
        start / TICKS_PER_CYCLE
    }

    /// Reserves `service` ticks at `now` for a request that arrives later. Requests arrive in any
    /// order, so a reservation at `arrival` would delay requests that really arrive earlier.
    #[inline]
    pub fn reserve_at_issue(&mut self, now: Cycle, arrival: Cycle, service: Ticks) -> Cycle {
        self.reserve(now, service).max(arrival)
    }

    pub fn busy_cycles(&self) -> f64 {
        self.busy_ticks as f64 / TICKS_PER_CYCLE as f64
    }
}

pub fn compute_mean_busy_cycles<'a>(servers: impl Iterator<Item = &'a Server>) -> f64 {
    let (count, sum) =
        servers.fold((0u32, 0.0), |(count, sum), server| (count + 1, sum + server.busy_cycles()));
    sum / f64::from(count.max(1))
}
