//! Stream capture, which adds the operations of one or more streams to a graph.

use super::graph::NodeKind;
use super::thread::{get_per_thread_stream, with_thread_state};
use super::{State, lock_state};
use crate::abi::constants::{hipStreamCaptureModeGlobal, hipStreamCaptureModeRelaxed};
use crate::abi::{CaptureId, Error, EventHandle, GraphHandle, NodeHandle, Status, StreamHandle};

/// A stream's part in a capture.
#[derive(Clone)]
pub struct StreamCapture {
    pub id: CaptureId,
    /// The nodes on which the stream's next node depends.
    pub dependencies: Vec<NodeHandle>,
}

pub struct Capture {
    pub graph: GraphHandle,
    pub is_invalidated: bool,
    owns_graph: bool,
    mode: u32,
    /// The per-thread stream of the thread that began the capture.
    thread: StreamHandle,
    /// The origin stream comes first.
    streams: Vec<StreamHandle>,
    has_blocking_stream: bool,
    pub(super) events: Vec<EventHandle>,
}

/// Invalidates `captures`, and returns `error` if there are any.
fn invalidate_captures<'a>(
    captures: impl Iterator<Item = &'a mut Capture>,
    error: Error,
) -> Status {
    let mut status = Ok(());
    for capture in captures {
        capture.is_invalidated = true;
        status = Err(error);
    }
    status
}

/// For a function that cannot be captured, such as `hipMalloc`. The capture modes decide whether
/// this thread may call it.
pub fn check_uncapturable_call() -> Status {
    let mut state = lock_state();
    if state.captures.is_empty() {
        return Ok(());
    }
    let (mode, thread) = (with_thread_state(|thread| thread.capture_mode), get_per_thread_stream());
    let captures = state.captures.values_mut().filter(|capture| {
        ![mode, capture.mode].contains(&hipStreamCaptureModeRelaxed)
            && (capture.thread == thread || [mode, capture.mode] == [hipStreamCaptureModeGlobal; 2])
    });
    invalidate_captures(captures, Error::StreamCaptureUnsupported)
}

impl State {
    pub fn get_stream_capture(
        &mut self,
        stream: StreamHandle,
    ) -> Status<Option<&mut StreamCapture>> {
        Ok(self.streams.resolve(stream)?.1.capture.as_mut())
    }

    pub fn is_capturing(&mut self, stream: StreamHandle) -> Status<bool> {
        Ok(self.get_stream_capture(stream)?.is_some())
    }

    pub fn get_valid_capture(&mut self, id: CaptureId) -> Status<&mut Capture> {
        let capture = self.captures.get_mut(&id).filter(|capture| !capture.is_invalidated);
        capture.ok_or(Error::StreamCaptureInvalidated)
    }

    /// For a call that a capturing stream does not allow.
    pub fn reject_during_capture(&mut self, stream: StreamHandle) -> Status {
        let id = self.get_stream_capture(stream)?.map(|capture| capture.id);
        invalidate_captures(
            id.and_then(|id| self.captures.get_mut(&id)).into_iter(),
            Error::StreamCaptureUnsupported,
        )
    }

    /// The legacy stream would have to wait for a blocking stream's captured work.
    pub(super) fn check_legacy_stream_use(&mut self, key: StreamHandle) -> Status {
        let captures = self
            .captures
            .values_mut()
            .filter(|capture| key == StreamHandle::LEGACY && capture.has_blocking_stream);
        invalidate_captures(captures, Error::StreamCaptureImplicit)
    }

    /// Captures into `graph`, or else into a new one.
    pub fn begin_capture(
        &mut self,
        stream: StreamHandle,
        mode: u32,
        graph: Option<GraphHandle>,
        dependencies: Vec<NodeHandle>,
    ) -> Status {
        let (key, stream) = self.streams.resolve(stream)?;
        (key != StreamHandle::LEGACY).ok_or(Error::StreamCaptureUnsupported)?;
        (mode <= hipStreamCaptureModeRelaxed).ok_or(Error::InvalidValue)?;
        stream.capture.is_none().ok_or(Error::IllegalState)?;
        let id = CaptureId::generate();
        stream.capture = Some(StreamCapture { id, dependencies });
        let capture = Capture {
            graph: graph.unwrap_or_else(|| self.graphs.create_graph()),
            is_invalidated: false,
            owns_graph: graph.is_none(),
            mode,
            thread: get_per_thread_stream(),
            streams: vec![key],
            has_blocking_stream: stream.is_blocking(),
            events: Vec::new(),
        };
        self.captures.insert(id, capture);
        Ok(())
    }

    pub fn capture_node(&mut self, stream: StreamHandle, kind: NodeKind) -> Status {
        let StreamCapture { id, dependencies } =
            self.get_stream_capture(stream)?.cloned().ok_or(Error::IllegalState)?;
        let graph = self.get_valid_capture(id)?.graph;
        let node = self.graphs.add_node(graph, dependencies, kind)?;
        self.streams.resolve(stream)?.1.capture =
            Some(StreamCapture { id, dependencies: vec![node] });
        Ok(())
    }

    /// Makes `stream` depend on an event that was recorded in the state `record`.
    pub(super) fn join_capture(&mut self, stream: StreamHandle, record: StreamCapture) -> Status {
        let (key, stream) = self.streams.resolve(stream)?;
        let capture = self.captures.get_mut(&record.id).ok_or(Error::StreamCaptureInvalidated)?;
        match &mut stream.capture {
            Some(current) if current.id == record.id => {
                current.add_dependencies(record.dependencies)
            }
            Some(_) => {
                return invalidate_captures([capture].into_iter(), Error::StreamCaptureMerge);
            }
            None if key == StreamHandle::LEGACY => {
                return invalidate_captures([capture].into_iter(), Error::StreamCaptureImplicit);
            }
            None => {
                capture.streams.push(key);
                capture.has_blocking_stream |= stream.is_blocking();
                stream.capture = Some(record);
            }
        }
        Ok(())
    }

    pub fn end_capture(&mut self, stream: StreamHandle) -> Status<GraphHandle> {
        let (key, stream) = self.streams.resolve(stream)?;
        let id = stream.capture.as_ref().ok_or(Error::IllegalState)?.id;
        let capture = &self.captures[&id];
        (capture.streams[0] == key).ok_or(Error::StreamCaptureUnmatched)?;
        (capture.mode == hipStreamCaptureModeRelaxed || capture.thread == get_per_thread_stream())
            .ok_or(Error::StreamCaptureWrongThread)?;
        self.finish_capture(id)
    }

    fn finish_capture(&mut self, id: CaptureId) -> Status<GraphHandle> {
        let capture = self.captures.remove(&id).ok_or(Error::IllegalState)?;
        self.clear_captured_records(&capture.events);
        let last_nodes: Vec<Vec<NodeHandle>> = (capture.streams.iter())
            .map(|&key| {
                self.streams.resolve(key).ok().and_then(|(_, stream)| stream.capture.take())
            })
            .map(|stream_capture| {
                stream_capture.map(|capture| capture.dependencies).unwrap_or_default()
            })
            .collect();
        let joined_nodes = self.graphs.list_ancestors(&last_nodes[0]);
        let error = if capture.is_invalidated {
            Error::StreamCaptureInvalidated
        } else if last_nodes.iter().flatten().all(|node| joined_nodes.contains(node)) {
            return Ok(capture.graph);
        } else {
            Error::StreamCaptureUnjoined
        };
        if capture.owns_graph {
            self.graphs.destroy_graph(capture.graph)?;
        }
        Err(error)
    }

    /// The stream's pending work still runs. A capture that it began is discarded.
    pub fn destroy_stream(&mut self, stream: StreamHandle) -> Status {
        (stream > StreamHandle::PER_THREAD).ok_or(Error::InvalidHandle)?;
        if let Some(id) = self.get_stream_capture(stream)?.map(|capture| capture.id)
            && let Some(capture) = self.captures.get_mut(&id)
            && capture.streams[0] == stream
        {
            capture.is_invalidated = true;
            _ = self.finish_capture(id);
        }
        self.streams.remove_stream(stream);
        Ok(())
    }
}

impl StreamCapture {
    pub fn add_dependencies(&mut self, nodes: Vec<NodeHandle>) {
        self.dependencies.extend(nodes);
        self.dependencies.sort_unstable();
        self.dependencies.dedup();
    }
}
