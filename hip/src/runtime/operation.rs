//! The work that a stream or a graph node holds, and the device's clock.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use super::allocation::AllocationTable;
use super::kernel::KernelLaunch;
use super::memory::free_memory;
use super::transfer::{Fill, MemoryCopy, ValueWait};
use super::{lifecycle, lock_context, lock_state};
use crate::abi::structs::{HostFunction, StreamCallback};
use crate::abi::{Error, Status, StreamHandle};

const POLL_INTERVAL: Duration = Duration::from_micros(100);

/// The total duration of the executed operations. They never overlap, whatever their streams.
static CLOCK_NANOSECONDS: AtomicU64 = AtomicU64::new(0);

pub(super) fn read_clock() -> Duration {
    Duration::from_nanos(CLOCK_NANOSECONDS.load(Relaxed))
}

#[derive(Clone)]
pub enum Operation {
    /// Only orders other operations.
    Marker,
    Kernel(Arc<KernelLaunch>),
    Copy(MemoryCopy),
    Fill(Fill),
    WaitValue(ValueWait),
    HostFunction {
        function: HostFunction,
        user_data: u64,
    },
    Callback {
        function: StreamCallback,
        stream: StreamHandle,
        user_data: u64,
    },
    /// The allocation node of a graph, with the address of its memory.
    Allocate(Arc<u64>),
    Free(u64),
}

impl Operation {
    /// Checks the operation's pointers against the live allocations. It must precede `execute`.
    pub fn resolve(&mut self, allocations: &AllocationTable) -> Status {
        match self {
            Self::Copy(copy) => copy.resolve(allocations),
            Self::Fill(fill) => fill.resolve(allocations),
            Self::WaitValue(wait) => wait.resolve(allocations),
            Self::Free(address) => allocations.check_freeable(*address),
            _ => Ok(()),
        }
    }

    pub(super) fn uses_context(&self) -> bool {
        match self {
            Self::Kernel(_) | Self::Free(_) => true,
            Self::Copy(copy) => copy.uses_context(),
            Self::Fill(fill) => fill.uses_context(),
            _ => false,
        }
    }

    /// Whether it might not end until the submitting thread has continued.
    pub(super) fn may_wait_for_host(&self, allocations: &AllocationTable) -> bool {
        match self {
            Self::Kernel(launch) => {
                allocations.has_host_visible_memory() && launch.function.may_poll()
            }
            Self::WaitValue(_) | Self::HostFunction { .. } | Self::Callback { .. } => true,
            _ => false,
        }
    }

    pub(super) fn execute(&self) -> Status {
        let mut duration = Duration::ZERO;
        match self {
            Self::Marker => {}
            Self::Kernel(launch) => duration = launch.execute(&mut *lock_context()?)?,
            Self::Copy(copy) => duration = copy.execute()?,
            Self::Fill(fill) => duration = fill.execute()?,
            Self::WaitValue(wait) => {
                while !wait.is_satisfied()? {
                    (!lifecycle::IS_CANCELLED.load(Relaxed)).ok_or(Error::Deinitialized)?;
                    std::thread::sleep(POLL_INTERVAL);
                }
            }
            Self::HostFunction { function, user_data } => function(*user_data),
            Self::Callback { function, stream, user_data } => {
                let status = lock_state().fault.map_or(Ok(()), Err);
                function(*stream, status.into(), *user_data);
            }
            Self::Allocate(address) => lock_state().allocations.mark_node_allocated(**address),
            Self::Free(address) => free_memory(*address)?,
        }
        CLOCK_NANOSECONDS.fetch_add(duration.as_nanos() as u64, Relaxed);
        Ok(())
    }
}
