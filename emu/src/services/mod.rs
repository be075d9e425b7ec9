//! What ROCm's runtime does for a kernel: `printf`, `assert`, `malloc` and the state of a grid barrier.
//!
//! The layouts are those that AMD's device library (`ockl`) shares with its runtime (`ROCm/clr`).

mod format;
mod grid_sync;
mod hostcall;
mod packet_queue;
mod printf_buffer;

use wavetank_isa::object::{Kernel, ValueKind};

pub use self::hostcall::{HostcallServer, StatelessHostcallServer};
pub use self::printf_buffer::flush_printf_buffer;
use crate::dispatch::Dispatch;
use crate::error::Error;
use crate::memory::layout::Region;
use crate::memory::{AddressSpace, AllocationKind, Buffer};

/// The size of the device library's `heap_t`, rounded up. All zeros is a heap with no slabs.
const HEAP_STATE_BYTES: usize = 128 << 10;

/// Maps the memory of each service that `kernel` has a hidden argument for.
pub fn map_service_segments(
    kernel: &Kernel,
    dispatch: &Dispatch,
    thread_count: usize,
    address_space: &mut AddressSpace,
) -> Result<(), Error> {
    for argument in &kernel.metadata.args {
        match argument.value_kind {
            ValueKind::HiddenHostcallBuffer => {
                // In fast mode, each thread can run one workgroup besides the resident ones.
                let max_live_count = dispatch.count_resident_workgroups() + thread_count as u64;
                let wave_count = dispatch.workgroup_count.min(max_live_count)
                    * u64::from(dispatch.occupancy.waves_per_workgroup);
                packet_queue::reserve_packets(wave_count, address_space)?;
            }
            ValueKind::HiddenPrintfBuffer => printf_buffer::map_buffer(address_space)?,
            ValueKind::HiddenHeapV1
                if address_space.get_allocation(Region::Heap.address()).is_none() =>
            {
                let buffer = Buffer::zeroed(HEAP_STATE_BYTES)
                    .map_err(Error::from_allocation(HEAP_STATE_BYTES))?;
                address_space.map_buffer(Region::Heap.address(), AllocationKind::HeapState, buffer);
            }
            _ => {}
        }
    }
    grid_sync::reset_state(dispatch, address_space)
}

/// After a launch that did not complete, whose waves may have held packets.
pub fn discard_hostcall_buffer(address_space: &mut AddressSpace) {
    address_space.unmap_buffer(Region::Hostcall.address());
}
