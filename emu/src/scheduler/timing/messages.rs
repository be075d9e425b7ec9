//! The messages between the clusters and the fabric.

use super::Cycle;
use super::block_schedule::VectorAccess;
use super::frontend::WorkgroupHandle;
use crate::trace::Request;

/// A workgroup that the dispatcher has started.
#[derive(Clone, Copy, Default)]
pub struct DispatchedWorkgroup {
    /// Its linear index in the grid.
    pub index: u64,
    pub handle: WorkgroupHandle,
}

#[derive(Clone, Copy)]
pub struct Message {
    pub time: Cycle,
    pub cluster: u16,
    /// The number of entries of [`RequestQueue::requests`] that belong to this message.
    pub request_count: u16,
    pub payload: Payload,
}

#[derive(Clone, Copy)]
pub enum Payload {
    Vector(MissRequest),
    /// A miss in the scalar cache or the instruction cache.
    Fill {
        compute_unit: u16,
        sent: Cycle,
    },
    /// A workgroup has completed and freed the slot `global_index`.
    WorkgroupDone {
        global_index: u32,
        handle: WorkgroupHandle,
    },
}

/// A vector memory instruction that sends requests beyond L1.
#[derive(Clone, Copy)]
pub struct MissRequest {
    /// An index into `Topology::compute_units`.
    pub compute_unit: u16,
    pub access: VectorAccess,
    /// Its lookup time, unless an earlier miss that the cluster has no response to yet delays it.
    pub start: Cycle,
    /// The cycles for which it occupies L1.
    pub cycles: u16,
    /// The cycles for which hits have occupied L1 since the previous miss.
    pub preceding_hit_cycles: u32,
    /// The number of its requests that can be in flight at once, given the ways of L1.
    pub batch_size: u16,
}

/// The messages that one thread sends in a quantum. Each cluster's are ordered by time.
#[derive(Default)]
pub struct RequestQueue {
    pub messages: Vec<Message>,
    pub requests: Vec<Request>,
    /// The index and current time of the cluster being simulated.
    pub sender: (u16, Cycle),
    /// The number of `requests` that belong to a message.
    sent_count: usize,
}

impl RequestQueue {
    /// Whether requests have been added since the last message.
    #[inline(always)]
    pub fn has_new_requests(&self) -> bool {
        self.requests.len() > self.sent_count
    }

    /// Sends a message that carries the requests added since the last one.
    #[inline(always)]
    pub fn send_message(&mut self, payload: Payload) {
        let ((cluster, time), request_count) =
            (self.sender, (self.requests.len() - self.sent_count) as u16);
        self.messages.push(Message { time, cluster, request_count, payload });
        self.sent_count = self.requests.len();
    }

    pub fn clear(&mut self) {
        self.messages.clear();
        self.requests.clear();
        self.sent_count = 0;
    }
}

#[derive(Clone, Copy)]
pub struct Response {
    /// When the message's last request left its compute unit.
    pub sent: Cycle,
    /// When the data or acknowledgement of every request has arrived.
    pub ready: Cycle,
    /// Whether a backlog at an atomic unit has delayed `sent`.
    pub is_backlogged: bool,
}

/// The responses to one cluster in a quantum.
#[derive(Clone, Default)]
pub struct ResponseQueue {
    /// One for each of its memory messages, in the same order.
    pub responses: Vec<Response>,
    /// Slot indices in the cluster, each with its next workgroup, or `None` if the grid is
    /// exhausted.
    pub launches: Vec<(usize, Option<DispatchedWorkgroup>)>,
    /// The start time of each wave of the workgroups in `launches`.
    pub wave_start_times: Vec<Cycle>,
}

impl ResponseQueue {
    pub fn is_empty(&self) -> bool {
        self.responses.is_empty() && self.launches.is_empty()
    }

    pub fn clear(&mut self) {
        self.responses.clear();
        self.launches.clear();
        self.wave_start_times.clear();
    }
}
