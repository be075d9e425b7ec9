//! Fills. Each synchronous function uses the null stream, and waits.

use bytemuck::Zeroable;

use crate::abi::structs::{Extent, PitchedPointer, Position};
use crate::abi::{Status, StreamHandle};
use crate::runtime::endpoint::Endpoint;
use crate::runtime::operation::Operation;
use crate::runtime::stream::{submit, submit_and_wait};
use crate::runtime::transfer::Fill;

fn run_fill(fill: Fill) -> Status {
    submit_and_wait(StreamHandle::NULL, Operation::Fill(fill))
}

fn submit_fill(stream: StreamHandle, fill: Fill) -> Status {
    submit(stream, Operation::Fill(fill))
}

fn build_fill_3d(pointer: PitchedPointer, value: u8, extent: Extent) -> Fill {
    let destination = Endpoint::new(pointer, Position::zeroed());
    Fill { destination, extent, value: value.into(), element_bytes: 1 }
}

export_functions!(
    #[per_thread(hipMemset_spt)]
    fn hipMemset(address: u64, value: i32, size_bytes: u64) -> Status {
        run_fill(Fill::from_range(address, value as u8, size_bytes))
    }

    #[per_thread(hipMemsetAsync_spt)]
    fn hipMemsetAsync(address: u64, value: i32, size_bytes: u64, stream: StreamHandle) -> Status {
        submit_fill(stream, Fill::from_range(address, value as u8, size_bytes))
    }

    fn hipMemsetD8(address: u64, value: u8, count: u64) -> Status {
        run_fill(Fill::from_range(address, value, count))
    }

    fn hipMemsetD8Async(address: u64, value: u8, count: u64, stream: StreamHandle) -> Status {
        submit_fill(stream, Fill::from_range(address, value, count))
    }

    fn hipMemsetD16(address: u64, value: u16, count: u64) -> Status {
        run_fill(Fill::from_range(address, value, count))
    }

    fn hipMemsetD16Async(address: u64, value: u16, count: u64, stream: StreamHandle) -> Status {
        submit_fill(stream, Fill::from_range(address, value, count))
    }

    fn hipMemsetD32(address: u64, value: u32, count: u64) -> Status {
        run_fill(Fill::from_range(address, value, count))
    }

    fn hipMemsetD32Async(address: u64, value: u32, count: u64, stream: StreamHandle) -> Status {
        submit_fill(stream, Fill::from_range(address, value, count))
    }

    #[per_thread(hipMemset2D_spt)]
    fn hipMemset2D(address: u64, pitch: u64, value: i32, width: u64, height: u64) -> Status {
        run_fill(Fill::from_rows(address, pitch, value as u8, width, height))
    }

    #[per_thread(hipMemset2DAsync_spt)]
    fn hipMemset2DAsync(
        address: u64,
        pitch: u64,
        value: i32,
        width: u64,
        height: u64,
        stream: StreamHandle,
    ) -> Status {
        submit_fill(stream, Fill::from_rows(address, pitch, value as u8, width, height))
    }

    fn hipMemsetD2D8(address: u64, pitch: u64, value: u8, width: u64, height: u64) -> Status {
        run_fill(Fill::from_rows(address, pitch, value, width, height))
    }

    fn hipMemsetD2D8Async(
        address: u64,
        pitch: u64,
        value: u8,
        width: u64,
        height: u64,
        stream: StreamHandle,
    ) -> Status {
        submit_fill(stream, Fill::from_rows(address, pitch, value, width, height))
    }

    fn hipMemsetD2D16(address: u64, pitch: u64, value: u16, width: u64, height: u64) -> Status {
        run_fill(Fill::from_rows(address, pitch, value, width, height))
    }

    fn hipMemsetD2D16Async(
        address: u64,
        pitch: u64,
        value: u16,
        width: u64,
        height: u64,
        stream: StreamHandle,
    ) -> Status {
        submit_fill(stream, Fill::from_rows(address, pitch, value, width, height))
    }

    fn hipMemsetD2D32(address: u64, pitch: u64, value: u32, width: u64, height: u64) -> Status {
        run_fill(Fill::from_rows(address, pitch, value, width, height))
    }

    fn hipMemsetD2D32Async(
        address: u64,
        pitch: u64,
        value: u32,
        width: u64,
        height: u64,
        stream: StreamHandle,
    ) -> Status {
        submit_fill(stream, Fill::from_rows(address, pitch, value, width, height))
    }

    #[per_thread(hipMemset3D_spt)]
    fn hipMemset3D(pointer: PitchedPointer, value: i32, extent: Extent) -> Status {
        run_fill(build_fill_3d(pointer, value as u8, extent))
    }

    #[per_thread(hipMemset3DAsync_spt)]
    fn hipMemset3DAsync(
        pointer: PitchedPointer,
        value: i32,
        extent: Extent,
        stream: StreamHandle,
    ) -> Status {
        submit_fill(stream, build_fill_3d(pointer, value as u8, extent))
    }
);
