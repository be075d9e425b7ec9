//! The link from a compute unit's vector L1 to the next memory level.

use std::collections::VecDeque;

use crate::device::Parameters;
use crate::scheduler::timing::Cycle;
use crate::scheduler::timing::block_schedule::Direction;
use crate::scheduler::timing::memory::{Hierarchy, RequestSource};
use crate::scheduler::timing::messages::{MissRequest, Response};
use crate::scheduler::timing::server::{Server, Ticks, convert_to_ticks};
use crate::trace::{Request, SECTOR_BYTES};

/// The queue of an atomic unit holds this much work. A request that finds more stalls its link.
const MAX_ATOMIC_QUEUE_CYCLES: Cycle = 128;

pub struct Link {
    /// The physical index.
    pub compute_unit: usize,
    pub server: Server,
    sector_service_ticks: Ticks,
    l1_latency: Cycle,
    max_in_flight_count: u32,
    /// The completion time and request count of each instruction in flight.
    instructions: VecDeque<(Cycle, u32)>,
    in_flight_count: u32,
    /// The time at which L1 finishes the last of those instructions.
    l1_busy_until: Cycle,
}

impl Link {
    pub fn new(device: &Parameters, compute_unit: u32) -> Self {
        Self {
            compute_unit: compute_unit as usize,
            server: Server::default(),
            sector_service_ticks: convert_to_ticks(SECTOR_BYTES as f64 / device.link_bytes),
            l1_latency: device.l1_latency.into(),
            max_in_flight_count: device.misses_in_flight,
            instructions: VecDeque::new(),
            in_flight_count: 0,
            l1_busy_until: 0,
        }
    }

    #[inline(always)]
    pub fn prefetch(&self) {
        crate::host::prefetch::prefetch_bytes(self.instructions.as_slices().0.as_ptr().cast(), 128);
    }

    #[inline(always)]
    pub fn send_requests(
        &mut self,
        miss: MissRequest,
        requests: &[Request],
        hierarchy: &mut Hierarchy,
    ) -> Response {
        let MissRequest { access, cycles, preceding_hit_cycles, batch_size, .. } = miss;
        let source = RequestSource {
            compute_unit: self.compute_unit,
            is_coherent: access.bypasses_l1,
            is_non_temporal: access.is_non_temporal,
        };
        let start = miss.start.max(self.l1_busy_until + Cycle::from(preceding_hit_cycles));
        let (mut sent, mut ready, mut is_backlogged) = (start, start + self.l1_latency, false);
        match access.direction {
            Direction::Load => {
                let mut free_way_count = batch_size;
                for &request in requests {
                    // A miss needs a way whose fill has arrived, and stalls the cache until then.
                    if free_way_count == 0 {
                        (sent, free_way_count) = (ready, batch_size);
                    }
                    free_way_count -= 1;
                    sent = self.reserve_transfer(sent, request.sector_count());
                    ready = ready.max(hierarchy.read_line(source, request, sent));
                }
            }
            Direction::Store => {
                let sector_count: u64 = requests.iter().map(|request| request.sector_count()).sum();
                let is_partial = 2 * u64::from(access.store_bytes) <= sector_count * SECTOR_BYTES;
                for &request in requests {
                    sent = self.reserve_transfer(sent, request.sector_count());
                    ready = ready.max(hierarchy.write_line(source, request, is_partial, sent));
                }
            }
            Direction::Atomic | Direction::CompareSwap => {
                let (is_cas, mut last_start) = (access.direction == Direction::CompareSwap, 0);
                for &request in requests {
                    sent = self.reserve_transfer(sent, 1);
                    let service = hierarchy.read_modify_write(source, request, is_cas, sent);
                    (last_start, ready) = (last_start.max(service.start), ready.max(service.end));
                }
                // Back pressure slows no atomic unit, but it decides which CAS loop succeeds.
                is_backlogged = is_cas && last_start > sent + MAX_ATOMIC_QUEUE_CYCLES;
                if is_backlogged {
                    sent = last_start - MAX_ATOMIC_QUEUE_CYCLES;
                }
            }
        }
        self.instructions.push_back((ready, requests.len() as u32));
        self.l1_busy_until = sent.max(start + Cycle::from(cycles));
        Response { sent, ready, is_backlogged }
    }

    /// Returns when a request for `sector_count` sectors, which is ready at `now`, is sent.
    #[inline(always)]
    fn reserve_transfer(&mut self, mut now: Cycle, sector_count: u64) -> Cycle {
        while self.in_flight_count >= self.max_in_flight_count
            && let Some((completion_time, request_count)) = self.instructions.pop_front()
        {
            (now, self.in_flight_count) =
                (now.max(completion_time), self.in_flight_count - request_count);
        }
        self.in_flight_count += 1;
        self.server.reserve(now, self.sector_service_ticks * sector_count)
    }
}
