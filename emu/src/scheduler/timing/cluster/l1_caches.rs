//! The first-level memories of a cluster: LDS, the vector caches, and the scalar and instruction
//! caches.
//!
//! A miss is sent to the fabric. Its completion time is [`NEVER`] until the response arrives.

use std::collections::VecDeque;

use super::cas_arbiter::CasArbiter;
use super::shared_cache::SharedCache;
use crate::device::Parameters;
use crate::dispatch::Dispatch;
use crate::scheduler::timing::block_schedule::{Direction, FETCH_BYTES, VectorAccess};
use crate::scheduler::timing::memory::{Entry, FullyAssociativeCache};
use crate::scheduler::timing::messages::{MissRequest, Payload, RequestQueue, Response};
use crate::scheduler::timing::metrics::{MemoryLevelId, Resource};
use crate::scheduler::timing::server::{Server, TICKS_PER_CYCLE};
use crate::scheduler::timing::statistics::{LevelTraffic, TimingStatistics};
use crate::scheduler::timing::{Cycle, NEVER};
use crate::trace::{LINE_BYTES, Request};

/// A wave stalls while the queue holds more than this many cycles of work.
const QUEUE_DEPTH_CYCLES: Cycle = 256;

/// The cycle at which the memory pipeline accepts an instruction, and the cycle at which it
/// completes.
pub struct AccessTiming {
    pub accepted: Cycle,
    pub done: Cycle,
}

/// The indices, in the cluster, of a wave and its compute unit.
#[derive(Clone, Copy, Default)]
pub struct RequestorId {
    pub wave: u16,
    pub compute_unit: u8,
}

/// The operation whose completion time a response gives to a wave.
#[derive(Clone, Copy)]
pub enum ResponseKind {
    Fetch,
    Scalar,
    Vector { counts_as_load: bool, sequence_number: u8 },
}

/// An issued vector memory instruction.
#[derive(Clone, Copy)]
pub struct VectorInstruction {
    pub requestor: RequestorId,
    pub access: VectorAccess,
    /// Its position in its wait counter.
    pub sequence_number: u8,
    /// The cycles for which it occupies the vector cache.
    pub cycles: u16,
}

impl VectorInstruction {
    fn get_response_kind(self) -> ResponseKind {
        ResponseKind::Vector {
            counts_as_load: self.access.counts_as_load,
            sequence_number: self.sequence_number,
        }
    }
}

/// A message to which the fabric has not responded yet.
#[derive(Clone, Copy)]
enum OutstandingRequest {
    Instructions,
    Scalar,
    Vector(VectorInstruction),
}

pub struct L1Caches<'a> {
    device: &'a Parameters,
    image_address: u64,
    units: Vec<ComputeUnit>,
    /// The halves of a WGP's LDS work in parallel only in CU mode. In WGP mode, both compute units
    /// use the server of the first.
    cus_per_lds: u8,
    scalar: SharedCache,
    instructions: SharedCache,
    outstanding: VecDeque<OutstandingRequest>,
    scalar_traffic: LevelTraffic,
    vector_traffic: LevelTraffic,
}

struct ComputeUnit {
    /// An index into `Topology::compute_units`.
    index: u16,
    lds: Server,
    /// The vector cache's tags and banks.
    lookup: Server,
    l1: FullyAssociativeCache,
    /// Lookups stall until this time, because the limit on misses in flight was reached.
    blocked_until: Cycle,
    /// The cycles for which hits have occupied the cache since the last miss.
    preceding_hit_cycles: u32,
    /// Loads return in order, so a hit waits for an earlier miss of any wave.
    last_return_time: Cycle,
    /// The oldest load without a response and all later loads, each with the time its data is
    /// ready.
    pending_loads: VecDeque<(VectorInstruction, Cycle)>,
    cas_arbiter: CasArbiter,
}

impl ComputeUnit {
    #[inline(always)]
    fn return_load(&mut self, ready: Cycle, cycles: u16) -> Cycle {
        self.last_return_time = self.last_return_time.max(ready) + Cycle::from(cycles);
        self.last_return_time
    }
}

impl<'a> L1Caches<'a> {
    pub fn new(dispatch: &'a Dispatch, compute_units: impl Iterator<Item = u32>) -> Self {
        let device = dispatch.device.parameters();
        let create_unit = |index: u32| ComputeUnit {
            index: index as u16,
            lds: Server::default(),
            lookup: Server::default(),
            l1: FullyAssociativeCache::new((device.l1_kib << 10) / LINE_BYTES as u32),
            blocked_until: 0,
            preceding_hit_cycles: 0,
            last_return_time: 0,
            pending_loads: VecDeque::new(),
            cas_arbiter: CasArbiter::default(),
        };
        Self {
            device,
            image_address: dispatch.image_address,
            cus_per_lds: dispatch.occupancy.unit.compute_unit_count() as u8,
            units: compute_units.map(create_unit).collect(),
            scalar: SharedCache::new(device.scalar_kib, LINE_BYTES),
            instructions: SharedCache::new(device.instruction_kib, FETCH_BYTES),
            outstanding: VecDeque::new(),
            scalar_traffic: LevelTraffic::default(),
            vector_traffic: LevelTraffic::default(),
        }
    }

    #[inline(always)]
    pub fn has_outstanding_requests(&self) -> bool {
        !self.outstanding.is_empty()
    }

    /// Iterates over the outstanding vector instructions, in the order of their responses.
    #[inline(always)]
    pub fn iter_outstanding_vector_instructions(&self) -> impl Iterator<Item = &VectorInstruction> {
        self.outstanding.iter().filter_map(|kind| match kind {
            OutstandingRequest::Vector(instruction) => Some(instruction),
            _ => None,
        })
    }

    pub fn get_cas_arbiter(&mut self, requestor: RequestorId) -> &mut CasArbiter {
        &mut self.units[usize::from(requestor.compute_unit)].cas_arbiter
    }

    /// Iterates over [`CasArbiter::find_next_wave`] of each compute unit.
    pub fn iter_next_cas_waves(&self) -> impl Iterator<Item = (usize, Cycle)> {
        self.units.iter().filter_map(|unit| unit.cas_arbiter.find_next_wave())
    }

    /// Prefetches into the host's cache the tags that [`Self::access_vector_cache`] will read.
    #[inline(always)]
    pub fn prefetch(&self, requestor: RequestorId, request: Request) {
        self.units[usize::from(requestor.compute_unit)].l1.prefetch(request.line());
    }

    /// Returns when the instructions around `pc` are available.
    #[inline]
    pub fn fetch_instructions(
        &mut self,
        requestor: RequestorId,
        pc: u64,
        now: Cycle,
        request_queue: &mut RequestQueue,
    ) -> Cycle {
        let chunk = pc / FETCH_BYTES;
        let entry = self.request_code(chunk, requestor, now, request_queue);
        // Only a wave's first use of a chunk starts a prefetch. Its valid bit records that use.
        if self.instructions.tags.mark_valid(entry, 1) != 0 {
            let distance = u64::from(self.device.instruction_prefetch_bytes).div_ceil(FETCH_BYTES);
            for next_chunk in chunk + 1..=chunk + distance {
                self.request_code(next_chunk, requestor, now, request_queue);
            }
        }
        self.instructions.get_ready_time(entry, now, requestor.wave)
    }

    /// Returns the entry of the [`FETCH_BYTES`] at index `chunk`, and fills it if it is new.
    #[inline]
    fn request_code(
        &mut self,
        chunk: u64,
        requestor: RequestorId,
        now: Cycle,
        request_queue: &mut RequestQueue,
    ) -> Entry {
        let entry = self.instructions.tags.access_line(chunk, false);
        if entry.is_new {
            let first_line = (self.image_address + chunk * FETCH_BYTES) / LINE_BYTES;
            let lines = first_line..first_line + FETCH_BYTES / LINE_BYTES;
            request_queue.requests.extend(lines.map(|line| Request::new(line, 0b11)));
            self.instructions.request_fill(entry);
            self.send_fill_request(OutstandingRequest::Instructions, requestor, now, request_queue);
        }
        entry
    }

    #[inline]
    pub fn access_scalar_cache(
        &mut self,
        requestor: RequestorId,
        request: Request,
        now: Cycle,
        request_queue: &mut RequestQueue,
    ) -> Cycle {
        let entry = self.scalar.tags.access_line(request.line(), false);
        let missed =
            request.with_sector_mask(self.scalar.tags.mark_valid(entry, request.sector_mask()));
        self.scalar_traffic.count_read(request, missed);
        if missed.sector_mask() != 0 {
            request_queue.requests.push(missed);
            self.scalar.request_fill(entry);
            self.send_fill_request(OutstandingRequest::Scalar, requestor, now, request_queue);
        }
        self.scalar.get_ready_time(entry, now, requestor.wave)
    }

    fn send_fill_request(
        &mut self,
        kind: OutstandingRequest,
        requestor: RequestorId,
        sent: Cycle,
        request_queue: &mut RequestQueue,
    ) {
        let compute_unit = self.units[usize::from(requestor.compute_unit)].index;
        request_queue.send_message(Payload::Fill { compute_unit, sent });
        self.outstanding.push_back(kind);
    }

    #[inline]
    pub fn access_lds(
        &mut self,
        requestor: RequestorId,
        cycles: Cycle,
        now: Cycle,
    ) -> AccessTiming {
        let lds =
            &mut self.units[usize::from(requestor.compute_unit & !(self.cus_per_lds - 1))].lds;
        let start = lds.reserve(now, cycles * TICKS_PER_CYCLE);
        AccessTiming {
            accepted: start.saturating_sub(QUEUE_DEPTH_CYCLES),
            done: start + cycles + Cycle::from(self.device.lds_latency),
        }
    }

    /// Stores write through the vector cache.
    #[inline(always)]
    pub fn access_vector_cache(
        &mut self,
        instruction: VectorInstruction,
        requests: impl ExactSizeIterator<Item = Request> + Clone,
        now: Cycle,
        request_queue: &mut RequestQueue,
    ) -> AccessTiming {
        let VectorInstruction { requestor, access, cycles, .. } = instruction;
        let unit = &mut self.units[usize::from(requestor.compute_unit)];
        let service = Cycle::from(cycles) * TICKS_PER_CYCLE;
        let start = unit.lookup.reserve(now.max(unit.blocked_until), service);
        let fill_mask = Request::get_fill_mask(self.device.fill_bytes);
        let (request_count, way_count) = (requests.len(), self.device.l1_ways as usize);
        let batch_size = match access.direction {
            Direction::Load if request_count > way_count && !access.bypasses_l1 => {
                request_count * way_count / count_set_conflicts(requests.clone(), self.device)
            }
            _ => request_count,
        };
        // Lines that overflow a set evict one another, so none of them hits.
        let can_hit = !access.bypasses_l1 && batch_size >= request_count;
        for request in requests {
            let mut forwarded_mask = request.sector_mask();
            if access.direction == Direction::Load {
                forwarded_mask |= fill_mask;
                if can_hit {
                    let miss_mask = unit.l1.access_line(request.line(), forwarded_mask);
                    forwarded_mask =
                        if miss_mask & request.sector_mask() == 0 { 0 } else { miss_mask };
                }
                self.vector_traffic.count_read(request, request.with_sector_mask(forwarded_mask));
            } else {
                if access.direction == Direction::Store && can_hit {
                    unit.l1.access_line(request.line(), forwarded_mask);
                }
                self.vector_traffic.count_write(request);
            }
            if forwarded_mask != 0 {
                request_queue.requests.push(request.with_sector_mask(forwarded_mask));
            }
        }

        let mut ready = start + Cycle::from(self.device.l1_latency);
        if request_queue.has_new_requests() {
            let (compute_unit, preceding_hit_cycles) =
                (unit.index, std::mem::take(&mut unit.preceding_hit_cycles));
            request_queue.send_message(Payload::Vector(MissRequest {
                compute_unit,
                access,
                start,
                cycles,
                preceding_hit_cycles,
                batch_size: batch_size.min(request_count) as u16,
            }));
            if access.direction == Direction::CompareSwap {
                unit.cas_arbiter.record_request();
            }
            self.outstanding.push_back(OutstandingRequest::Vector(instruction));
            ready = NEVER;
        } else {
            unit.preceding_hit_cycles = unit.preceding_hit_cycles.saturating_add(cycles.into());
        }
        let done = match access.direction {
            Direction::Load if ready == NEVER || !unit.pending_loads.is_empty() => {
                unit.pending_loads.push_back((instruction, ready));
                NEVER
            }
            Direction::Load => unit.return_load(ready, cycles),
            _ => NEVER.min(ready + Cycle::from(cycles)),
        };
        AccessTiming { accepted: start.saturating_sub(QUEUE_DEPTH_CYCLES), done }
    }

    /// Handles the response to the oldest outstanding request. Calls `notify_wave` with each
    /// completion time that it resolves.
    #[inline(always)]
    pub fn handle_response(
        &mut self,
        response: Response,
        mut notify_wave: impl FnMut(u16, ResponseKind, Cycle),
    ) {
        let Response { sent, ready, is_backlogged } = response;
        let (cache, kind) =
            match self.outstanding.pop_front().expect("each response has an outstanding request") {
                OutstandingRequest::Instructions => (&mut self.instructions, ResponseKind::Fetch),
                OutstandingRequest::Scalar => (&mut self.scalar, ResponseKind::Scalar),
                OutstandingRequest::Vector(instruction) => {
                    let unit = &mut self.units[usize::from(instruction.requestor.compute_unit)];
                    unit.blocked_until = sent;
                    if instruction.access.direction != Direction::Load {
                        if instruction.access.direction == Direction::CompareSwap {
                            unit.cas_arbiter.record_response(is_backlogged.then_some(sent));
                        }
                        let done = ready + Cycle::from(instruction.cycles);
                        return notify_wave(
                            instruction.requestor.wave,
                            instruction.get_response_kind(),
                            done,
                        );
                    }
                    unit.pending_loads[0].1 = ready;
                    while let Some((load, ready)) =
                        unit.pending_loads.pop_front_if(|load| load.1 != NEVER)
                    {
                        notify_wave(
                            load.requestor.wave,
                            load.get_response_kind(),
                            unit.return_load(ready, load.cycles),
                        );
                    }
                    return;
                }
            };
        cache.complete_fill(ready).for_each(|wave| notify_wave(wave, kind, ready));
    }

    /// Adds the traffic, and each compute unit's busy cycles multiplied by `weight`.
    pub fn add_statistics(&self, statistics: &mut TimingStatistics, weight: f64) {
        for unit in &self.units {
            statistics.busy[Resource::Lds] +=
                weight * f64::from(self.cus_per_lds) * unit.lds.busy_cycles();
            statistics.busy[Resource::L1] += weight * unit.lookup.busy_cycles();
        }
        statistics.traffic[MemoryLevelId::Scalar].add_traffic(&self.scalar_traffic);
        statistics.traffic[MemoryLevelId::L1].add_traffic(&self.vector_traffic);
    }
}

/// Returns the number of `requests` that are in the same set of the vector cache as the first. With
/// a constant stride, no set has more.
#[inline(always)]
fn count_set_conflicts(mut requests: impl Iterator<Item = Request>, device: &Parameters) -> usize {
    let set_mask = (u64::from(device.l1_conflict_kib) << 10) / LINE_BYTES - 1;
    let first_line = requests.next().map_or(0, Request::line);
    1 + requests.filter(|request| (request.line() ^ first_line) & set_mask == 0).count()
}
