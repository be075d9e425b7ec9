//! Copies. Each synchronous function uses the null stream, and waits.

use super::copy_parameters::*;
use crate::abi::constants::*;
use crate::abi::structs::*;
use crate::abi::{Status, StreamHandle};
use crate::ffi::{In, Out};
use crate::runtime::operation::Operation;
use crate::runtime::stream::{submit, submit_and_wait};
use crate::runtime::transfer::MemoryCopy;

fn run_copy(copy: MemoryCopy) -> Status {
    submit_and_wait(StreamHandle::NULL, Operation::Copy(copy))
}

fn submit_copy(stream: StreamHandle, copy: MemoryCopy) -> Status {
    submit(stream, Operation::Copy(copy))
}

export_functions!(
    #[per_thread(hipMemcpy_spt)]
    fn hipMemcpy(destination: u64, source: u64, size_bytes: u64, kind: u32) -> Status {
        run_copy(MemoryCopy::from_range(destination, source, size_bytes, kind))
    }

    #[per_thread(hipMemcpyAsync_spt)]
    fn hipMemcpyAsync(
        destination: u64,
        source: u64,
        size_bytes: u64,
        kind: u32,
        stream: StreamHandle,
    ) -> Status {
        submit_copy(stream, MemoryCopy::from_range(destination, source, size_bytes, kind))
    }

    fn hipMemcpyHtoD(destination: u64, source: u64, size_bytes: u64) -> Status {
        run_copy(MemoryCopy::from_range(destination, source, size_bytes, hipMemcpyHostToDevice))
    }

    fn hipMemcpyHtoDAsync(
        destination: u64,
        source: u64,
        size_bytes: u64,
        stream: StreamHandle,
    ) -> Status {
        submit_copy(
            stream,
            MemoryCopy::from_range(destination, source, size_bytes, hipMemcpyHostToDevice),
        )
    }

    fn hipMemcpyDtoH(destination: u64, source: u64, size_bytes: u64) -> Status {
        run_copy(MemoryCopy::from_range(destination, source, size_bytes, hipMemcpyDeviceToHost))
    }

    fn hipMemcpyDtoHAsync(
        destination: u64,
        source: u64,
        size_bytes: u64,
        stream: StreamHandle,
    ) -> Status {
        submit_copy(
            stream,
            MemoryCopy::from_range(destination, source, size_bytes, hipMemcpyDeviceToHost),
        )
    }

    fn hipMemcpyDtoD(destination: u64, source: u64, size_bytes: u64) -> Status {
        run_copy(MemoryCopy::from_range(destination, source, size_bytes, hipMemcpyDeviceToDevice))
    }

    fn hipMemcpyDtoDAsync(
        destination: u64,
        source: u64,
        size_bytes: u64,
        stream: StreamHandle,
    ) -> Status {
        submit_copy(
            stream,
            MemoryCopy::from_range(destination, source, size_bytes, hipMemcpyDeviceToDevice),
        )
    }

    fn hipMemcpyPeer(
        destination: u64,
        destination_ordinal: i32,
        source: u64,
        source_ordinal: i32,
        size_bytes: u64,
    ) -> Status {
        run_copy(build_peer_copy(
            destination,
            source,
            size_bytes,
            [destination_ordinal, source_ordinal],
        )?)
    }

    fn hipMemcpyPeerAsync(
        destination: u64,
        destination_ordinal: i32,
        source: u64,
        source_ordinal: i32,
        size_bytes: u64,
        stream: StreamHandle,
    ) -> Status {
        submit_copy(
            stream,
            build_peer_copy(
                destination,
                source,
                size_bytes,
                [destination_ordinal, source_ordinal],
            )?,
        )
    }

    #[per_thread(hipMemcpyToSymbol_spt)]
    fn hipMemcpyToSymbol(
        symbol: u64,
        source: u64,
        size_bytes: u64,
        offset: u64,
        kind: u32,
    ) -> Status {
        run_copy(build_copy_to_symbol(symbol, source, size_bytes, offset, kind)?)
    }

    #[per_thread(hipMemcpyToSymbolAsync_spt)]
    fn hipMemcpyToSymbolAsync(
        symbol: u64,
        source: u64,
        size_bytes: u64,
        offset: u64,
        kind: u32,
        stream: StreamHandle,
    ) -> Status {
        submit_copy(stream, build_copy_to_symbol(symbol, source, size_bytes, offset, kind)?)
    }

    #[per_thread(hipMemcpyFromSymbol_spt)]
    fn hipMemcpyFromSymbol(
        destination: u64,
        symbol: u64,
        size_bytes: u64,
        offset: u64,
        kind: u32,
    ) -> Status {
        run_copy(build_copy_from_symbol(destination, symbol, size_bytes, offset, kind)?)
    }

    #[per_thread(hipMemcpyFromSymbolAsync_spt)]
    fn hipMemcpyFromSymbolAsync(
        destination: u64,
        symbol: u64,
        size_bytes: u64,
        offset: u64,
        kind: u32,
        stream: StreamHandle,
    ) -> Status {
        submit_copy(stream, build_copy_from_symbol(destination, symbol, size_bytes, offset, kind)?)
    }

    #[per_thread(hipMemcpy2D_spt)]
    fn hipMemcpy2D(
        to: u64,
        to_pitch: u64,
        from: u64,
        from_pitch: u64,
        width: u64,
        height: u64,
        kind: u32,
    ) -> Status {
        run_copy(build_copy_2d([(to, to_pitch), (from, from_pitch)], width, height, kind)?)
    }

    #[per_thread(hipMemcpy2DAsync_spt)]
    fn hipMemcpy2DAsync(
        to: u64,
        to_pitch: u64,
        from: u64,
        from_pitch: u64,
        width: u64,
        height: u64,
        kind: u32,
        stream: StreamHandle,
    ) -> Status {
        submit_copy(
            stream,
            build_copy_2d([(to, to_pitch), (from, from_pitch)], width, height, kind)?,
        )
    }

    #[per_thread(hipMemcpy3D_spt)]
    fn hipMemcpy3D(copy: In<Copy3dParameters>) -> Status {
        run_copy(build_copy_3d(copy.read()?)?)
    }

    #[per_thread(hipMemcpy3DAsync_spt)]
    fn hipMemcpy3DAsync(copy: In<Copy3dParameters>, stream: StreamHandle) -> Status {
        submit_copy(stream, build_copy_3d(copy.read()?)?)
    }

    fn hipMemcpy3DPeer(copy: In<PeerCopy3dParameters>) -> Status {
        run_copy(build_peer_copy_3d(copy.read()?)?)
    }

    fn hipMemcpy3DPeerAsync(copy: In<PeerCopy3dParameters>, stream: StreamHandle) -> Status {
        submit_copy(stream, build_peer_copy_3d(copy.read()?)?)
    }

    #[alias(hipDrvMemcpy2DUnaligned)]
    fn hipMemcpyParam2D(copy: In<DriverCopy2d>) -> Status {
        run_copy(build_driver_copy(copy.read()?.into())?)
    }

    fn hipMemcpyParam2DAsync(copy: In<DriverCopy2d>, stream: StreamHandle) -> Status {
        submit_copy(stream, build_driver_copy(copy.read()?.into())?)
    }

    fn hipDrvMemcpy3D(copy: In<DriverCopy3d>) -> Status {
        run_copy(read_driver_copy_3d(copy)?)
    }

    fn hipDrvMemcpy3DAsync(copy: In<DriverCopy3d>, stream: StreamHandle) -> Status {
        submit_copy(stream, read_driver_copy_3d(copy)?)
    }

    fn hipMemcpyWithStream(
        destination: u64,
        source: u64,
        size_bytes: u64,
        kind: u32,
        stream: StreamHandle,
    ) -> Status {
        submit_and_wait(
            stream,
            Operation::Copy(MemoryCopy::from_range(destination, source, size_bytes, kind)),
        )
    }

    fn hipMemcpyBatchAsync(
        destinations: In<u64>,
        sources: In<u64>,
        sizes: In<u64>,
        count: usize,
        _attributes: u64,
        _attribute_indices: u64,
        _attribute_count: usize,
        failed_index: Out<usize>,
        stream: StreamHandle,
    ) -> Status {
        for index in 0..count {
            failed_index.write_if_non_null(index);
            let (destination, source) =
                (destinations.read_element(index)?, sources.read_element(index)?);
            submit_copy(
                stream,
                MemoryCopy::from_range(
                    destination,
                    source,
                    sizes.read_element(index)?,
                    hipMemcpyDefault,
                ),
            )?;
        }
        failed_index.write_if_non_null(usize::MAX);
        Ok(())
    }
);
