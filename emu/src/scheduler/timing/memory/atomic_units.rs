//! The units that execute atomics: one in each channel of L2, or of the memory beyond it.

use std::ops::Range;

use super::cache::hash_to_range;
use crate::device::Parameters;
use crate::scheduler::timing::Cycle;
use crate::scheduler::timing::server::{Server, TICKS_PER_CYCLE, Ticks, convert_to_ticks};
use crate::trace::Request;

/// Operations on one sector serialize on one of this many servers. Two contended sectors rarely
/// share one.
const SECTOR_SERVER_COUNT: usize = 1 << 12;

pub struct AtomicUnits {
    /// A server for each sector hash, then one for each channel.
    servers: Box<[Server]>,
    /// The indices of the `servers` that this launch has reserved.
    used_indices: Vec<usize>,
    channel_ticks: Ticks,
    first_operation_ticks: Ticks,
    repeat_ticks: Ticks,
    failed_cas_ticks: Ticks,
}

impl AtomicUnits {
    pub fn new(device: &Parameters) -> Self {
        let channel_count = (device.l2_channels * device.dies) as usize;
        Self {
            servers: bytemuck::zeroed_slice_box(SECTOR_SERVER_COUNT + channel_count),
            used_indices: Vec::new(),
            channel_ticks: convert_to_ticks(device.atomic_channel_cycles),
            first_operation_ticks: convert_to_ticks(device.atomic_cycles),
            repeat_ticks: convert_to_ticks(device.atomic_lane_cycles),
            failed_cas_ticks: convert_to_ticks(device.atomic_lane_cycles * device.failed_cas_share),
        }
    }

    pub fn reset_queues(&mut self) {
        self.used_indices.drain(..).for_each(|index| self.servers[index] = Server::default());
    }

    /// Reserves at `now` the operations of a `request` that reaches `channel` at `arrival`, and
    /// returns their execution interval. Of the lanes that swap one address, all but the first fail.
    #[inline(always)]
    pub fn reserve_operations(
        &mut self,
        channel: usize,
        request: Request,
        is_cas: bool,
        now: Cycle,
        arrival: Cycle,
    ) -> Range<Cycle> {
        let repeat_ticks = if is_cas { self.failed_cas_ticks } else { self.repeat_ticks };
        let sector = 2 * request.line() + u64::from(request.sector_mask() >> 1);
        let services = [
            (
                hash_to_range(sector, SECTOR_SERVER_COUNT),
                self.first_operation_ticks + repeat_ticks * request.repeat_count(),
            ),
            (SECTOR_SERVER_COUNT + channel, self.channel_ticks * (1 + request.repeat_count())),
        ];
        let mut interval = arrival..arrival;
        for (index, ticks) in services.into_iter().filter(|&(_, ticks)| ticks > 0) {
            if self.servers[index].busy_cycles() == 0.0 {
                self.used_indices.push(index);
            }
            let start = self.servers[index].reserve_at_issue(now, arrival, ticks);
            interval = interval.start.max(start)..interval.end.max(start + ticks / TICKS_PER_CYCLE);
        }
        interval
    }

    /// The busy cycles of the most contended sector or channel.
    pub fn find_max_busy_cycles(&self) -> f64 {
        self.used_indices.iter().map(|&index| self.servers[index].busy_cycles()).fold(0.0, f64::max)
    }
}
