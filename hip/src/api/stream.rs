//! Streams, callbacks and stream memory operations.

use std::ops::RangeInclusive;

use super::export::Plain;
use crate::abi::constants::hipStreamNonBlocking;
use crate::abi::structs::{HostFunction, StreamCallback};
use crate::abi::{Error, Status, StreamHandle};
use crate::ffi::Out;
use crate::runtime::device::get_properties;
use crate::runtime::operation::Operation;
use crate::runtime::stream::{Completion, list_stream_work, submit};
use crate::runtime::transfer::{Fill, ValueWait};
use crate::runtime::{lock_state, take_fault};

/// From the highest to the lowest. A priority is only stored, because operations never compete.
const PRIORITIES: RangeInclusive<i32> = -1..=1;

fn create_stream(stream: Out<StreamHandle>, flags: u32, priority: i32) -> Status {
    (flags <= hipStreamNonBlocking && !stream.is_null()).ok_or(Error::InvalidValue)?;
    let priority = priority.clamp(*PRIORITIES.start(), *PRIORITIES.end());
    stream.write(lock_state().streams.create_stream(flags, priority))
}

export_functions!(
    fn hipStreamCreate(stream: Out<StreamHandle>) -> Status {
        create_stream(stream, 0, 0)
    }

    fn hipStreamCreateWithFlags(stream: Out<StreamHandle>, flags: u32) -> Status {
        create_stream(stream, flags, 0)
    }

    fn hipStreamCreateWithPriority(stream: Out<StreamHandle>, flags: u32, priority: i32) -> Status {
        create_stream(stream, flags, priority)
    }

    fn hipStreamDestroy(stream: StreamHandle) -> Status {
        lock_state().destroy_stream(stream)
    }

    fn hipDeviceGetStreamPriorityRange(lowest: Out<i32>, highest: Out<i32>) -> Status {
        lowest.write_if_non_null(*PRIORITIES.end());
        highest.write_if_non_null(*PRIORITIES.start());
        Ok(())
    }

    #[per_thread(hipStreamGetFlags_spt)]
    fn hipStreamGetFlags(stream: StreamHandle, flags: Out<u32>) -> Status {
        flags.write(lock_state().streams.resolve(stream)?.1.flags)
    }

    #[per_thread(hipStreamGetPriority_spt)]
    fn hipStreamGetPriority(stream: StreamHandle, priority: Out<i32>) -> Status {
        priority.write(lock_state().streams.resolve(stream)?.1.priority)
    }

    fn hipStreamGetId(stream: StreamHandle, id: Out<StreamHandle>) -> Status {
        id.write(lock_state().streams.resolve(stream)?.0)
    }

    fn hipStreamGetDevice(stream: StreamHandle, ordinal: Out<i32>) -> Status {
        lock_state().streams.resolve(stream)?;
        ordinal.write(0)
    }

    fn hipGetStreamDeviceId(stream: StreamHandle) -> Plain<i32> {
        Plain(lock_state().streams.resolve(stream).map_or(-1, |_| 0))
    }

    /// Every stream has all multiprocessors.
    fn hipExtStreamGetCUMask(stream: StreamHandle, word_count: u32, mask: Out<u32>) -> Status {
        lock_state().streams.resolve(stream)?;
        let unit_count = get_properties()?.multiProcessorCount as u32;
        (word_count >= unit_count.div_ceil(32)).ok_or(Error::InvalidValue)?;
        let get_word = |index: u32| !u32::MAX.unbounded_shl(unit_count - 32 * index);
        Ok(mask.write_array(&(0..unit_count.div_ceil(32)).map(get_word).collect::<Vec<_>>())?)
    }

    #[per_thread(hipStreamSynchronize_spt)]
    fn hipStreamSynchronize(stream: StreamHandle) -> Status {
        list_stream_work(stream)?.iter().for_each(Completion::wait);
        take_fault()
    }

    #[per_thread(hipStreamQuery_spt)]
    fn hipStreamQuery(stream: StreamHandle) -> Status {
        list_stream_work(stream)?.iter().all(Completion::is_complete).ok_or(Error::NotReady)?;
        take_fault()
    }

    #[per_thread(hipStreamAddCallback_spt)]
    fn hipStreamAddCallback(
        stream: StreamHandle,
        function: Option<StreamCallback>,
        user_data: u64,
        flags: u32,
    ) -> Status {
        let function = function.filter(|_| flags == 0).ok_or(Error::InvalidValue)?;
        lock_state().reject_during_capture(stream)?;
        submit(stream, Operation::Callback { function, stream, user_data })
    }

    #[per_thread(hipLaunchHostFunc_spt)]
    fn hipLaunchHostFunc(
        stream: StreamHandle,
        function: Option<HostFunction>,
        user_data: u64,
    ) -> Status {
        submit(
            stream,
            Operation::HostFunction { function: function.ok_or(Error::InvalidValue)?, user_data },
        )
    }

    fn hipStreamWriteValue32(stream: StreamHandle, address: u64, value: u32) -> Status {
        submit(stream, Operation::Fill(Fill::from_range(address, value, 1)))
    }

    fn hipStreamWriteValue64(stream: StreamHandle, address: u64, value: u64) -> Status {
        submit(stream, Operation::Fill(Fill::from_range(address, value, 1)))
    }

    fn hipStreamWaitValue32(
        stream: StreamHandle,
        address: u64,
        value: u32,
        comparison: u32,
        mask: u32,
    ) -> Status {
        submit(stream, Operation::WaitValue(ValueWait::new(address, value, mask, comparison)))
    }

    fn hipStreamWaitValue64(
        stream: StreamHandle,
        address: u64,
        value: u64,
        comparison: u32,
        mask: u64,
    ) -> Status {
        submit(stream, Operation::WaitValue(ValueWait::new(address, value, mask, comparison)))
    }
);
