//! The memory that the runtime provides to a launch: dispatch packet, queue and kernarg segment.

use bytemuck::{Pod, Zeroable};

use super::Dispatch;
use crate::error::Error;
use crate::memory::layout::{PRIVATE_APERTURE, Region, SHARED_APERTURE};
use crate::memory::{AddressSpace, AllocationKind, Buffer};

/// `hsa_kernel_dispatch_packet_t`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct DispatchPacket {
    header: u16,
    dimension_count: u16,
    workgroup_size: [u16; 3],
    reserved: u16,
    /// In work-items.
    grid_size: [u32; 3],
    private_segment_size: u32,
    group_segment_size: u32,
    kernel_object: u64,
    kernarg_address: u64,
    reserved_and_signal: [u64; 2],
}

const KERNEL_DISPATCH_PACKET_TYPE: u16 = 2;

/// The dword index in `amd_queue_t` of the high halves of the two apertures.
const QUEUE_APERTURES_INDEX: usize = 16;

impl Dispatch {
    /// Replaces the segments of the previous launch.
    pub fn map_segments(&self, address_space: &mut AddressSpace) -> Result<(), Error> {
        let packet = DispatchPacket {
            header: KERNEL_DISPATCH_PACKET_TYPE,
            dimension_count: self.dimension_count as u16,
            workgroup_size: self.block.map(|extent| extent as u16),
            grid_size: self.global_size,
            private_segment_size: self.scratch_bytes_per_lane,
            group_segment_size: self.lds_bytes,
            kernel_object: self.image_address.wrapping_add(self.descriptor_address),
            kernarg_address: Region::Kernarg.address(),
            ..DispatchPacket::zeroed()
        };
        let mut queue = [0u32; 64];
        queue[QUEUE_APERTURES_INDEX..][..2]
            .copy_from_slice(&[SHARED_APERTURE, PRIVATE_APERTURE].map(|base| (base >> 32) as u32));
        for (region, kind, bytes) in [
            (Region::DispatchPacket, AllocationKind::DispatchPacket, bytemuck::bytes_of(&packet)),
            (Region::Queue, AllocationKind::Queue, bytemuck::bytes_of(&queue)),
            (Region::Kernarg, AllocationKind::Kernarg, &self.kernarg[..]),
        ] {
            let buffer = Buffer::of(bytes).map_err(Error::from_allocation(bytes.len()))?;
            address_space.map_buffer(region.address(), kind, buffer);
        }
        Ok(())
    }
}
