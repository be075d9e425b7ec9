//! The fabric: the dispatcher and the memory beyond L1, which all clusters share.

mod dispatcher;
mod link;
mod message_merger;

use self::dispatcher::DispatchResult;
pub use self::dispatcher::{DispatchWindow, Dispatcher};
use self::link::Link;
use self::message_merger::{MessageHandle, MessageMerger};
use super::Cycle;
use super::memory::{Hierarchy, RequestSource};
use super::messages::{Payload, RequestQueue, Response, ResponseQueue};
use super::metrics::Resource;
use super::sample::Sampler;
use super::statistics::TimingStatistics;
use super::topology::Topology;
use crate::dispatch::Dispatch;
use crate::host::SimdLevel;

/// A message's tags are prefetched into the host's cache this many messages before its processing.
const PREFETCH_DISTANCE_MESSAGES: usize = 8;

/// The maximum requests to prefetch per message. The host overlaps the misses of further ones.
const MAX_PREFETCH_COUNT: usize = 8;

pub struct Fabric<'f> {
    topology: &'f Topology,
    simd_level: SimdLevel,
    hierarchy: &'f mut Hierarchy,
    pub dispatcher: Dispatcher,
    /// Indexed like [`Topology::compute_units`].
    links: Vec<Link>,
    /// For each die, the global indices of the slots that stay empty until the other dies catch up.
    blocked_slots: Vec<Vec<usize>>,
    merger: MessageMerger,
    due_messages: Vec<MessageHandle>,
    /// The messages that each thread sent in the previous quantum. The coordinator's queue is last.
    pub request_queues: Vec<RequestQueue>,
    pub responses: ResponseBatch,
    /// The number of workgroups completed since this was last reset.
    pub completed_count: u64,
}

/// The responses of one quantum, by cluster.
#[derive(Clone)]
pub struct ResponseBatch {
    pub queues: Vec<ResponseQueue>,
    /// The clusters whose queue is not empty.
    pub destination_clusters: Vec<usize>,
}

impl ResponseBatch {
    pub fn new(cluster_count: usize) -> Self {
        Self {
            queues: vec![ResponseQueue::default(); cluster_count],
            destination_clusters: Vec::new(),
        }
    }

    #[inline(always)]
    fn open_queue(&mut self, cluster: usize) -> &mut ResponseQueue {
        if self.queues[cluster].is_empty() {
            self.destination_clusters.push(cluster);
        }
        &mut self.queues[cluster]
    }
}

impl<'f> Fabric<'f> {
    /// Creates the fabric and dispatches a workgroup to every slot.
    pub fn new(
        dispatch: &Dispatch,
        topology: &'f Topology,
        hierarchy: &'f mut Hierarchy,
        sampler: &Sampler,
    ) -> Self {
        let device = dispatch.device.parameters();
        let mut fabric = Self {
            topology,
            simd_level: dispatch.config.simd_level,
            hierarchy,
            dispatcher: Dispatcher::new(dispatch, sampler),
            links: topology.compute_units.iter().map(|&index| Link::new(device, index)).collect(),
            blocked_slots: vec![Vec::new(); device.dies as usize],
            merger: MessageMerger::new(topology.clusters.len()),
            due_messages: Vec::new(),
            request_queues: Vec::new(),
            responses: ResponseBatch::new(topology.clusters.len()),
            completed_count: 0,
        };
        (0..topology.slots.len())
            .for_each(|global_index| _ = fabric.try_fill_slot(global_index, 0));
        fabric
    }

    /// Replaces `responses` with the responses to all messages sent before `end`.
    pub fn process_messages(&mut self, end: Cycle) {
        self.responses
            .destination_clusters
            .drain(..)
            .for_each(|cluster| self.responses.queues[cluster].clear());
        for request_queue in &mut self.request_queues {
            self.merger.add_messages(request_queue);
            request_queue.clear();
        }
        self.due_messages.clear();
        self.due_messages.extend(std::iter::from_fn(|| self.merger.pop_before(end)));
        self.simd_level.vectorize(
            #[inline(always)]
            || {
                for index in 0..self.due_messages.len() {
                    if let Some(&later) = self.due_messages.get(index + PREFETCH_DISTANCE_MESSAGES)
                    {
                        self.prefetch(later);
                    }
                    self.process_message(self.due_messages[index]);
                }
            },
        );
    }

    #[inline(always)]
    fn prefetch(&self, message_handle: MessageHandle) {
        if let (message, requests) = self.merger.get_message(message_handle)
            && let Payload::Vector(miss) = message.payload
        {
            let link = &self.links[usize::from(miss.compute_unit)];
            link.prefetch();
            for request in requests.iter().take(MAX_PREFETCH_COUNT) {
                self.hierarchy.prefetch(link.compute_unit, request.line());
            }
        }
    }

    #[inline(always)]
    fn process_message(&mut self, message_handle: MessageHandle) {
        let (&message, requests) = self.merger.get_message(message_handle);
        self.hierarchy.advance_to(message.time);
        let response = match message.payload {
            Payload::Vector(miss) => {
                let link = &mut self.links[usize::from(miss.compute_unit)];
                link.send_requests(miss, requests, self.hierarchy)
            }
            Payload::Fill { compute_unit, sent } => {
                let compute_unit = self.links[usize::from(compute_unit)].compute_unit;
                let source =
                    RequestSource { compute_unit, is_coherent: false, is_non_temporal: false };
                let ready_times =
                    requests.iter().map(|&line| self.hierarchy.read_line(source, line, sent));
                Response { sent, ready: ready_times.fold(sent, Cycle::max), is_backlogged: false }
            }
            Payload::WorkgroupDone { global_index, handle } => {
                self.dispatcher.release_handle(handle);
                return self.release_slot(global_index as usize, message.time);
            }
        };
        self.responses.open_queue(message.cluster.into()).responses.push(response);
    }

    fn release_slot(&mut self, global_index: usize, now: Cycle) {
        self.completed_count += 1;
        self.try_fill_slot(global_index, now);
        // A die's slots are blocked on the same condition, so the first failure ends its loop.
        for die in 0..self.blocked_slots.len() {
            while let Some(blocked_index) = self.blocked_slots[die].pop()
                && self.try_fill_slot(blocked_index, now)
            {}
        }
    }

    /// Sends the slot its next workgroup, or `None` if no workgroup remains. Returns false, and
    /// adds the slot to `blocked_slots`, if its die is too far ahead.
    fn try_fill_slot(&mut self, global_index: usize, now: Cycle) -> bool {
        let (unit, location) =
            (global_index % self.topology.unit_count, self.topology.slots[global_index]);
        let workgroup = match self.dispatcher.dispatch_workgroup(unit, now) {
            DispatchResult::Workgroup(workgroup) => Some(workgroup),
            DispatchResult::Exhausted => None,
            DispatchResult::Blocked => {
                let die_count = self.blocked_slots.len();
                self.blocked_slots[unit % die_count].push(global_index);
                return false;
            }
        };
        let response_queue = self.responses.open_queue(location.cluster);
        response_queue.launches.push((location.slot_index, workgroup));
        if workgroup.is_some() {
            response_queue.wave_start_times.extend(self.dispatcher.reserve_wave_starts(unit, now));
        }
        true
    }

    /// Must be called after the clusters have added their statistics.
    pub fn add_statistics(&self, statistics: &mut TimingStatistics) {
        let link_cycles: f64 = self.links.iter().map(|link| link.server.busy_cycles()).sum();
        statistics.busy[Resource::L1] =
            statistics.busy[Resource::L1].max(link_cycles / self.links.len() as f64);
        statistics.busy[Resource::Dispatcher] = self.dispatcher.busy_cycles();
        self.hierarchy.add_statistics(statistics);
    }
}
