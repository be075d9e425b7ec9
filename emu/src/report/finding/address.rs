//! Describes an invalid address relative to the allocations.

use wavetank_isa::object::ValueKind;

use super::{FindingBuilder, FindingKind};
use crate::fault::{AccessKind, InvalidAccess};
use crate::memory::layout::{ADDRESS_LIMIT, Region, SHARED_APERTURE};
use crate::memory::{Allocation, AllocationKind};

/// Where Linux loads an executable that is not position-independent.
const MIN_HOST_ADDRESS: u64 = 4 << 20;

/// The offsets of the fields that the device library reads to synchronize a grid.
const GRID_SYNC_OFFSETS: std::ops::Range<u64> = 32..44;

impl FindingBuilder<'_> {
    /// Returns the clause that follows the access. An error names an unimplemented feature.
    pub(super) fn describe_invalid_access(
        &self,
        InvalidAccess { address, size_bytes, kind, .. }: InvalidAccess,
    ) -> Result<(FindingKind, String), &'static str> {
        // Further in, it is more likely a stray pointer than a field of the queue.
        if address.wrapping_sub(Region::DeviceQueue.address()) < 1 << 16 {
            return Err("launching kernels from the device");
        }
        if address >> 32 == SHARED_APERTURE >> 32 {
            let offset = address as u32;
            let advice = self.advise_dynamic_lds(offset.saturating_add(size_bytes));
            return Ok((FindingKind::OutOfBounds, self.describe_lds_offset(offset) + &advice));
        }
        let Some(allocation) = (self.find_nearest_allocation)(address) else {
            let location = format!("at {address:#x}, {}", self.describe_unmapped_address(address));
            return Ok((FindingKind::OutOfBounds, location));
        };
        let (name, size) = (self.describe_allocation(&allocation), allocation.size_bytes);
        let Some(offset) = address.checked_sub(allocation.address) else {
            let distance = allocation.address - address;
            let location = format!("{distance} bytes before the start of {name}");
            return Ok((FindingKind::OutOfBounds, location));
        };
        let location = format!("at offset {offset} of {name}");
        Ok(match allocation.contains(address) {
            true if allocation.is_freed => {
                let state = match (allocation.kind, allocation.host_address) {
                    (AllocationKind::Host(_), _) | (_, None) => "freed",
                    _ => "unregistered",
                };
                let message = format!("{location}, whose {size} bytes have been {state}");
                (FindingKind::UseAfterFree, message)
            }
            true if allocation.is_read_only && kind != AccessKind::Read => {
                (FindingKind::OutOfBounds, format!("{location}, whose {size} bytes are read-only"))
            }
            _ => {
                let overrun_bytes = (offset + u64::from(size_bytes)).saturating_sub(size);
                let message =
                    format!("{location}, which ends {overrun_bytes} bytes past its {size} bytes");
                (FindingKind::OutOfBounds, message)
            }
        })
    }

    fn describe_unmapped_address(&self, address: u64) -> String {
        let has_host = !self.dispatch.is_single_launch;
        let synchronizes_grid = GRID_SYNC_OFFSETS.contains(&address)
            && !self.dispatch.is_cooperative
            && (self.kernel.metadata.args.iter())
                .any(|argument| argument.value_kind == ValueKind::HiddenMultigridSyncArg);
        match address {
            _ if synchronizes_grid => format!(
                "through a null pointer; if the kernel synchronizes the grid, {}",
                self.describe_cooperation()
            ),
            MIN_HOST_ADDRESS..0x1_0000_0000 if has_host => {
                "through a null pointer, or a host pointer that was not registered".into()
            }
            ..0x1_0000_0000 => "through a null pointer".into(),
            ..ADDRESS_LIMIT if has_host && Region::is_host_range(address) => {
                "through a host pointer that was not registered".into()
            }
            _ => "which is in no buffer".into(),
        }
    }

    /// Why the launch is not cooperative.
    pub(super) fn describe_cooperation(&self) -> String {
        let (count, max_count) =
            (self.dispatch.workgroup_count, self.dispatch.count_resident_workgroups());
        match self.dispatch.is_single_launch {
            true => format!("the device holds only {max_count} of its {count} workgroups at once"),
            false => "the launch is not cooperative".into(),
        }
    }

    pub(super) fn describe_invalid_free(&self, address: u64) -> (FindingKind, String) {
        let is_block = |allocation: &Allocation| {
            allocation.kind == AllocationKind::HeapBlock && allocation.address == address
        };
        match (self.find_nearest_allocation)(address).filter(is_block) {
            Some(block) => {
                let (name, size) = (self.describe_allocation(&block), block.size_bytes);
                let message = format!("the wave frees {name}, whose {size} bytes have been freed");
                (FindingKind::UseAfterFree, message)
            }
            None => (
                FindingKind::OutOfBounds,
                format!("the wave frees {address:#x}, which the device's malloc did not return"),
            ),
        }
    }

    pub(super) fn describe_allocation(&self, allocation: &Allocation) -> String {
        let address = allocation.address;
        match allocation.kind {
            AllocationKind::Device(ordinal) => {
                format!("device allocation {ordinal} ({address:#x})")
            }
            AllocationKind::Host(ordinal) => format!("host allocation {ordinal} ({address:#x})"),
            AllocationKind::Registered(ordinal) => {
                format!("registered host allocation {ordinal} ({address:#x})")
            }
            AllocationKind::Argument(index) => {
                let parameter = self.kernel.metadata.iter_explicit_args().nth(index);
                match parameter.and_then(|parameter| parameter.name.as_ref()) {
                    Some(name) => format!("argument {index} ({name})"),
                    None => format!("argument {index}"),
                }
            }
            AllocationKind::Image if address == self.dispatch.image_address => {
                "the code object".into()
            }
            AllocationKind::Image => format!("the module at {address:#x}"),
            AllocationKind::DispatchPacket => "the dispatch packet".into(),
            AllocationKind::Queue => "the queue".into(),
            AllocationKind::Kernarg => "the kernel's arguments".into(),
            AllocationKind::HostcallBuffer => "the hostcall buffer".into(),
            AllocationKind::PrintfBuffer => "the printf buffer".into(),
            AllocationKind::GridSync => "the grid's barrier".into(),
            AllocationKind::HeapState => "the state of the device heap".into(),
            AllocationKind::HeapBlock => format!("the device heap's block at {address:#x}"),
        }
    }
}
