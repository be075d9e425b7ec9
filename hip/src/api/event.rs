//! Events.

use std::time::Duration;

use crate::abi::constants::*;
use crate::abi::{Error, EventHandle, Status, StreamHandle};
use crate::ffi::Out;
use crate::runtime::event::{Event, record_event, wait_for_event};
use crate::runtime::graph::NodeKind;
use crate::runtime::stream::Completion;
use crate::runtime::{lock_state, take_fault};

fn create_event(event: Out<EventHandle>, flags: u32) -> Status {
    const RELEASE_FLAGS: u32 =
        hipEventDisableSystemFence | hipEventReleaseToDevice | hipEventReleaseToSystem;
    const OTHER_FLAGS: u32 = hipEventBlockingSync | hipEventDisableTiming | hipEventInterprocess;
    let is_valid = flags & !(RELEASE_FLAGS | OTHER_FLAGS) == 0
        && (flags & RELEASE_FLAGS).count_ones() <= 1
        && flags & (hipEventInterprocess | hipEventDisableTiming) != hipEventInterprocess;
    (is_valid && !event.is_null()).ok_or(Error::InvalidValue)?;
    let handle = EventHandle::generate();
    lock_state().events.insert(handle, Event::new(flags));
    event.write(handle)
}

fn get_completion(event: EventHandle) -> Status<Option<Completion>> {
    lock_state().get_event(event)?.get_completion()
}

/// The inner result is `None` while the event's work is pending.
fn get_record_time(event: EventHandle) -> Status<Option<Duration>> {
    (lock_state().get_event(event)?.flags & hipEventDisableTiming == 0)
        .ok_or(Error::InvalidHandle)?;
    Ok(get_completion(event)?.ok_or(Error::InvalidHandle)?.get_end_time())
}

/// With the `External` flag, a capturing stream gets an event node instead of a dependency.
fn capture_external_node(stream: StreamHandle, event: EventHandle, kind: NodeKind) -> Status<bool> {
    let mut state = lock_state();
    state.get_event(event)?;
    if !state.is_capturing(stream)? {
        return Ok(false);
    }
    state.capture_node(stream, kind).map(|()| true)
}

export_functions!(
    fn hipEventCreate(event: Out<EventHandle>) -> Status {
        create_event(event, 0)
    }

    fn hipEventCreateWithFlags(event: Out<EventHandle>, flags: u32) -> Status {
        create_event(event, flags)
    }

    fn hipEventDestroy(event: EventHandle) -> Status {
        lock_state().events.remove(&event).map(drop).ok_or(Error::InvalidHandle)
    }

    #[per_thread(hipEventRecord_spt)]
    fn hipEventRecord(event: EventHandle, stream: StreamHandle) -> Status {
        record_event(event, stream)
    }

    fn hipEventRecordWithFlags(event: EventHandle, stream: StreamHandle, flags: u32) -> Status {
        match flags {
            hipEventRecordExternal
                if capture_external_node(stream, event, NodeKind::RecordEvent(event))? =>
            {
                Ok(())
            }
            0 | hipEventRecordExternal => record_event(event, stream),
            _ => Err(Error::InvalidValue),
        }
    }

    #[per_thread(hipStreamWaitEvent_spt)]
    fn hipStreamWaitEvent(stream: StreamHandle, event: EventHandle, flags: u32) -> Status {
        match flags {
            hipEventWaitExternal
                if capture_external_node(stream, event, NodeKind::WaitEvent(event))? =>
            {
                Ok(())
            }
            0 | hipEventWaitExternal => wait_for_event(stream, event),
            _ => Err(Error::InvalidValue),
        }
    }

    fn hipEventSynchronize(event: EventHandle) -> Status {
        get_completion(event)?.iter().for_each(Completion::wait);
        take_fault()
    }

    fn hipEventQuery(event: EventHandle) -> Status {
        get_completion(event)?.iter().all(Completion::is_complete).ok_or(Error::NotReady)?;
        take_fault()
    }

    fn hipEventElapsedTime(
        milliseconds: Out<f32>,
        start: EventHandle,
        stop: EventHandle,
    ) -> Status {
        milliseconds.check_non_null()?;
        let (start, stop) =
            get_record_time(start)?.zip(get_record_time(stop)?).ok_or(Error::NotReady)?;
        milliseconds.write(((stop.as_nanos() as f64 - start.as_nanos() as f64) / 1e6) as f32)
    }
);
