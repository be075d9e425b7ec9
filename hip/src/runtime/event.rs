//! Events, which order streams and read the device's clock.

use super::capture::StreamCapture;
use super::operation::Operation;
use super::stream::{Completion, enqueue};
use super::{State, lock_state};
use crate::abi::{Error, EventHandle, Status, StreamHandle};

#[derive(Clone)]
enum Record {
    Submitted(Completion),
    /// The state of a capturing stream at the time.
    Captured(StreamCapture),
}

pub struct Event {
    pub flags: u32,
    last_record: Option<Record>,
}

impl Event {
    pub fn new(flags: u32) -> Self {
        Self { flags, last_record: None }
    }

    /// `None` if the event has never been recorded.
    pub fn get_completion(&self) -> Status<Option<Completion>> {
        match &self.last_record {
            Some(Record::Submitted(completion)) => Ok(Some(completion.clone())),
            Some(Record::Captured(_)) => Err(Error::CapturedEvent),
            None => Ok(None),
        }
    }
}

impl State {
    pub fn get_event(&mut self, handle: EventHandle) -> Status<&mut Event> {
        self.events.get_mut(&handle).ok_or(Error::InvalidHandle)
    }

    /// Makes the events that were last recorded in a finished capture unrecorded.
    pub(super) fn clear_captured_records(&mut self, events: &[EventHandle]) {
        for handle in events {
            if let Some(event) = self.events.get_mut(handle) {
                event.last_record.take_if(|record| {
                    matches!(record, Record::Captured(capture) if !self.captures.contains_key(&capture.id))
                });
            }
        }
    }
}

pub fn record_event(event: EventHandle, stream: StreamHandle) -> Status {
    let mut state = lock_state();
    state.get_event(event)?;
    let record = if let Some(capture) = state.streams.resolve(stream)?.1.capture.clone() {
        state.get_valid_capture(capture.id)?.events.push(event);
        Record::Captured(capture)
    } else {
        let completion = enqueue(state, stream, Operation::Marker, None)?;
        state = lock_state();
        Record::Submitted(completion)
    };
    state.get_event(event)?.last_record = Some(record);
    Ok(())
}

/// Makes the later work of `stream` wait for the last record of `event`.
pub fn wait_for_event(stream: StreamHandle, event: EventHandle) -> Status {
    let mut state = lock_state();
    let is_capturing = state.is_capturing(stream)?;
    match state.get_event(event)?.last_record.clone() {
        Some(Record::Captured(capture)) => state.join_capture(stream, capture),
        Some(Record::Submitted(completion)) if !is_capturing => {
            enqueue(state, stream, Operation::Marker, Some(completion)).map(drop)
        }
        Some(Record::Submitted(completion)) => {
            completion.is_complete().ok_or(Error::StreamCaptureIsolation)
        }
        None => Ok(()),
    }
}
