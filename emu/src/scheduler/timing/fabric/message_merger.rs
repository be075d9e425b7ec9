//! A k-way merge of the clusters' messages by time.

use crate::scheduler::timing::event_queue::EventQueue;
use crate::scheduler::timing::messages::{Message, RequestQueue};
use crate::scheduler::timing::{Cycle, NEVER};
use crate::trace::Request;

/// One cluster's messages and their requests.
#[derive(Clone, Default)]
struct ClusterQueue {
    messages: Vec<Message>,
    requests: Vec<Request>,
    /// The number of entries at the front of `messages` that have been popped.
    popped_message_count: usize,
    popped_request_count: usize,
}

/// The location of a popped message. [`MessageMerger::add_messages`] invalidates it.
#[derive(Clone, Copy)]
pub struct MessageHandle {
    cluster: u32,
    message: u32,
    first_request: u32,
}

pub struct MessageMerger {
    queues: Vec<ClusterQueue>,
    /// The time of each queue's next message.
    events: EventQueue,
}

impl MessageMerger {
    pub fn new(cluster_count: usize) -> Self {
        Self {
            queues: vec![ClusterQueue::default(); cluster_count],
            events: EventQueue::new(cluster_count),
        }
    }

    pub fn add_messages(&mut self, request_queue: &RequestQueue) {
        let mut requests = &request_queue.requests[..];
        for messages in request_queue.messages.chunk_by(|a, b| a.cluster == b.cluster) {
            let cluster = usize::from(messages[0].cluster);
            let queue = &mut self.queues[cluster];
            queue.messages.drain(..std::mem::take(&mut queue.popped_message_count));
            queue.requests.drain(..std::mem::take(&mut queue.popped_request_count));

            let request_count =
                messages.iter().map(|message| usize::from(message.request_count)).sum();
            queue.messages.extend_from_slice(messages);
            queue
                .requests
                .extend_from_slice(requests.split_off(..request_count).unwrap_or_default());
            self.events.schedule_event(cluster, queue.messages[0].time);
        }
    }

    /// Pops the earliest message if its time is before `end`.
    #[inline(always)]
    pub fn pop_before(&mut self, end: Cycle) -> Option<MessageHandle> {
        let (_, cluster) = Some(self.events.peek_earliest()).filter(|&(time, _)| time < end)?;
        let queue = &mut self.queues[cluster];
        let (message, request) = (queue.popped_message_count, queue.popped_request_count);
        queue.popped_message_count += 1;
        queue.popped_request_count += usize::from(queue.messages[message].request_count);
        self.events.schedule_event(
            cluster,
            queue.messages.get(message + 1).map_or(NEVER, |next| next.time),
        );
        Some(MessageHandle {
            cluster: cluster as u32,
            message: message as u32,
            first_request: request as u32,
        })
    }

    #[inline(always)]
    pub fn get_message(&self, handle: MessageHandle) -> (&Message, &[Request]) {
        let queue = &self.queues[handle.cluster as usize];
        let message = &queue.messages[handle.message as usize];
        (message, &queue.requests[handle.first_request as usize..][..message.request_count.into()])
    }
}
