//! The deprecated context API. As in ROCm, every context is the device's primary one.

use super::device::set_device_flags;
use crate::abi::version::get_major_version;
use crate::abi::{Error, Status};
use crate::ffi::Out;
use crate::runtime::device::check_ordinal;
use crate::runtime::lifecycle::reset_device;
use crate::runtime::lock_state;
use crate::runtime::thread::with_thread_state;

pub(super) const PRIMARY_CONTEXT: u64 = 1;

fn check_context(context: u64) -> Status {
    (context == PRIMARY_CONTEXT).ok_or(Error::InvalidContext)
}

export_functions!(
    fn hipCtxCreate(context: Out<u64>, _flags: u32, ordinal: i32) -> Status {
        check_ordinal(ordinal)?;
        with_thread_state(|thread| thread.context_depth += 1);
        context.write(PRIMARY_CONTEXT)
    }

    fn hipCtxDestroy(context: u64) -> Status {
        check_context(context).or(Err(Error::InvalidValue))?;
        with_thread_state(|thread| thread.context_depth = thread.context_depth.saturating_sub(1));
        Ok(())
    }

    fn hipCtxPushCurrent(context: u64) -> Status {
        check_context(context)?;
        with_thread_state(|thread| thread.context_depth += 1);
        Ok(())
    }

    fn hipCtxPopCurrent(context: Out<u64>) -> Status {
        with_thread_state(|thread| -> Status {
            thread.context_depth =
                thread.context_depth.checked_sub(1).ok_or(Error::InvalidContext)?;
            Ok(())
        })?;
        context.write_if_non_null(PRIMARY_CONTEXT);
        Ok(())
    }

    /// Null pops the thread's stack, and a context replaces its top.
    fn hipCtxSetCurrent(context: u64) -> Status {
        check_context(context.max(PRIMARY_CONTEXT))?;
        with_thread_state(|thread| {
            thread.context_depth =
                thread.context_depth.saturating_sub(1) + usize::from(context != 0);
        });
        Ok(())
    }

    fn hipCtxGetCurrent(context: Out<u64>) -> Status {
        context.write(PRIMARY_CONTEXT)
    }

    fn hipCtxGetApiVersion(context: u64, version: Out<u32>) -> Status {
        check_context(context)?;
        version.write(get_major_version())
    }

    fn hipDevicePrimaryCtxRetain(context: Out<u64>, ordinal: i32) -> Status {
        check_ordinal(ordinal)?;
        context.write(PRIMARY_CONTEXT)
    }

    fn hipDevicePrimaryCtxRelease(ordinal: i32) -> Status {
        check_ordinal(ordinal)
    }

    fn hipDevicePrimaryCtxReset(ordinal: i32) -> Status {
        check_ordinal(ordinal)?;
        reset_device()
    }

    fn hipDevicePrimaryCtxGetState(ordinal: i32, flags: Out<u32>, is_active: Out<i32>) -> Status {
        check_ordinal(ordinal)?;
        flags.write_if_non_null(lock_state().settings.flags);
        is_active.write_if_non_null(1);
        Ok(())
    }

    fn hipDevicePrimaryCtxSetFlags(ordinal: i32, flags: u32) -> Status {
        check_ordinal(ordinal)?;
        set_device_flags(flags)
    }
);
