//! Stream capture.

use bytemuck::Zeroable;

use crate::abi::constants::*;
use crate::abi::{CaptureId, Error, GraphHandle, NodeHandle, Status, StreamHandle};
use crate::ffi::{In, Out};
use crate::runtime::lock_state;
use crate::runtime::thread::with_thread_state;

/// The outputs of `hipStreamGetCaptureInfo_v2` that may be null.
#[derive(Zeroable)]
struct CaptureOutputs {
    id: Out<CaptureId>,
    graph: Out<GraphHandle>,
    dependencies: Out<*const NodeHandle>,
    dependency_count: Out<usize>,
}

fn write_capture_info(stream: StreamHandle, status: Out<u32>, outputs: CaptureOutputs) -> Status {
    let mut state = lock_state();
    let Some(stream_capture) = state.get_stream_capture(stream)? else {
        return status.write(hipStreamCaptureStatusNone);
    };
    let id = stream_capture.id;
    outputs.id.write_if_non_null(id);
    // The array is valid until the next call that changes the capture.
    outputs.dependencies.write_if_non_null(stream_capture.dependencies.as_ptr());
    outputs.dependency_count.write_if_non_null(stream_capture.dependencies.len());
    let Ok(capture) = state.get_valid_capture(id) else {
        return status.write(hipStreamCaptureStatusInvalidated);
    };
    outputs.graph.write_if_non_null(capture.graph);
    status.write(hipStreamCaptureStatusActive)
}

export_functions!(
    #[per_thread(hipStreamBeginCapture_spt)]
    fn hipStreamBeginCapture(stream: StreamHandle, mode: u32) -> Status {
        lock_state().begin_capture(stream, mode, None, Vec::new())
    }

    fn hipStreamBeginCaptureToGraph(
        stream: StreamHandle,
        graph: GraphHandle,
        dependencies: In<NodeHandle>,
        _edge_data: u64,
        dependency_count: usize,
        mode: u32,
    ) -> Status {
        let (mut state, dependencies) = (lock_state(), dependencies.read_array(dependency_count)?);
        state.graphs.check_nodes(graph, &dependencies)?;
        state.begin_capture(stream, mode, Some(graph), dependencies)
    }

    #[per_thread(hipStreamEndCapture_spt)]
    fn hipStreamEndCapture(stream: StreamHandle, graph: Out<GraphHandle>) -> Status {
        graph.write::<Error>(GraphHandle::default())?;
        graph.write(lock_state().end_capture(stream)?)
    }

    #[per_thread(hipStreamIsCapturing_spt)]
    fn hipStreamIsCapturing(stream: StreamHandle, status: Out<u32>) -> Status {
        write_capture_info(stream, status, Zeroable::zeroed())
    }

    #[per_thread(hipStreamGetCaptureInfo_spt)]
    fn hipStreamGetCaptureInfo(
        stream: StreamHandle,
        status: Out<u32>,
        id: Out<CaptureId>,
    ) -> Status {
        write_capture_info(stream, status, CaptureOutputs { id, ..Zeroable::zeroed() })
    }

    #[per_thread(hipStreamGetCaptureInfo_v2_spt)]
    fn hipStreamGetCaptureInfo_v2(
        stream: StreamHandle,
        status: Out<u32>,
        id: Out<CaptureId>,
        graph: Out<GraphHandle>,
        dependencies: Out<*const NodeHandle>,
        dependency_count: Out<usize>,
    ) -> Status {
        write_capture_info(
            stream,
            status,
            CaptureOutputs { id, graph, dependencies, dependency_count },
        )
    }

    fn hipStreamUpdateCaptureDependencies(
        stream: StreamHandle,
        nodes: In<NodeHandle>,
        count: usize,
        flags: u32,
    ) -> Status {
        let (mut state, nodes) = (lock_state(), nodes.read_array(count)?);
        let id = state.get_stream_capture(stream)?.ok_or(Error::IllegalState)?.id;
        let graph = state.get_valid_capture(id)?.graph;
        state.graphs.check_nodes(graph, &nodes)?;
        let capture = state.get_stream_capture(stream)?.ok_or(Error::IllegalState)?;
        match flags {
            hipStreamAddCaptureDependencies => {}
            hipStreamSetCaptureDependencies => capture.dependencies.clear(),
            _ => return Err(Error::InvalidValue),
        }
        capture.add_dependencies(nodes);
        Ok(())
    }

    fn hipThreadExchangeStreamCaptureMode(mode: Out<u32>) -> Status {
        let new_mode = mode.read()?;
        (new_mode <= hipStreamCaptureModeRelaxed).ok_or(Error::InvalidValue)?;
        mode.write(with_thread_state(|thread| {
            std::mem::replace(&mut thread.capture_mode, new_mode)
        }))
    }
);
