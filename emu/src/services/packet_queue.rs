//! The hostcall buffer: packets on a free stack and a ready stack.
//!
//! A wave pops a free packet, fills one slot for each active lane, pushes the packet on the ready
//! stack and raises an interrupt. It reads the responses from the slots once the ready flag is clear.
//! A link is a packet's index, with a tag in its higher bits; 0 is the empty stack.

use std::mem::offset_of;
use std::sync::atomic::{Ordering::SeqCst, fence};

use bytemuck::{Pod, Zeroable};

use crate::error::Error;
use crate::fault::{AccessKind, ExecResult, Fault};
use crate::memory::layout::Region;
use crate::memory::{AddressSpace, AllocationKind, AtomicWord, Buffer, MemoryView};
use crate::state::{MAX_LANE_COUNT, iter_active_lanes};

/// One lane's request. The response replaces its first two words.
pub type Slot = [u64; 8];

const PAYLOAD_BYTES: usize = MAX_LANE_COUNT * size_of::<Slot>();

const READY_FLAG: u32 = 1;

/// The device library's `buffer_t`, and then the doorbell that it points to.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct QueueHeader {
    headers_address: u64,
    payloads_address: u64,
    doorbell_address: u64,
    free_stack: u64,
    ready_stack: u64,
    index_mask: u64,
    mailbox: [u64; 2],
    doorbell: Signal,
}

/// `amd_signal_t`. A wave raises an interrupt only for a signal that has a mailbox.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Signal {
    kind: u64,
    value: u64,
    mailbox_address: u64,
    unused: [u64; 5],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct PacketHeader {
    next: u64,
    lane_mask: u64,
    service: u32,
    control: u32,
}

/// The offset of the payloads in a buffer of `packet_count` packets, and its size.
fn compute_layout(packet_count: usize) -> (usize, usize) {
    let headers_end = size_of::<QueueHeader>() + packet_count * size_of::<PacketHeader>();
    let payloads_offset = headers_end.next_multiple_of(PAYLOAD_BYTES);
    (payloads_offset, payloads_offset + packet_count * PAYLOAD_BYTES)
}

/// Maps a buffer with a packet for each wave, unless one is mapped. A wave never checks for an empty
/// free stack.
pub fn reserve_packets(wave_count: u64, address_space: &mut AddressSpace) -> Result<(), Error> {
    let (address, packet_count) = (Region::Hostcall.address(), wave_count.next_power_of_two());
    let (payloads_offset, size_bytes) = compute_layout(packet_count as usize);
    if address_space.get_allocation(address).is_some_and(|old| old.size_bytes >= size_bytes as u64)
    {
        return Ok(());
    }
    let get_address = |offset: usize| address + offset as u64;
    // Every link has the tag 1, so that the one to packet 0 is not empty.
    let get_link = |index: u64| if index < packet_count { packet_count + index } else { 0 };
    let header = QueueHeader {
        headers_address: get_address(size_of::<QueueHeader>()),
        payloads_address: get_address(payloads_offset),
        doorbell_address: get_address(offset_of!(QueueHeader, doorbell)),
        free_stack: get_link(0),
        index_mask: packet_count - 1,
        doorbell: Signal {
            kind: 1,
            mailbox_address: get_address(offset_of!(QueueHeader, mailbox)),
            ..Signal::zeroed()
        },
        ..QueueHeader::zeroed()
    };
    let mut buffer = Buffer::map_sparse(size_bytes).map_err(Error::from_allocation(size_bytes))?;
    let (header_bytes, packet_bytes) = buffer.split_at_mut(size_of_val(&header));
    header_bytes.copy_from_slice(bytemuck::bytes_of(&header));
    let packets = bytemuck::pod_align_to_mut::<_, PacketHeader>(packet_bytes).1;
    for (index, packet) in (0..packet_count).zip(packets) {
        packet.next = get_link(index + 1);
    }
    address_space.map_buffer(address, AllocationKind::HostcallBuffer, buffer);
    Ok(())
}

/// Calls `serve_slot` with the service and the slot of each lane of each ready packet.
pub fn serve_ready_packets(
    memory: &MemoryView,
    mut serve_slot: impl FnMut(u32, &mut Slot) -> ExecResult,
) -> ExecResult {
    let buffer = memory.get_slice(Region::Hostcall.address(), AccessKind::ReadModifyWrite);
    let ready_stack_offset = offset_of!(QueueHeader, ready_stack) as u32;
    let mut link = u64::fetch_update(buffer, ready_stack_offset, |_| 0).ok_or_else(|| {
        Fault::Unsupported("an interrupt from a kernel that has no hostcall buffer".into())
    })?;
    let index_mask: u32 = buffer.read(offset_of!(QueueHeader, index_mask) as u32).unwrap_or(0);
    let payloads = buffer.skip_bytes(compute_layout(index_mask as usize + 1).0);
    let corrupt = || Fault::Illegal("the hostcall buffer is corrupt".into());
    while link != 0 {
        let index = (link as u32 & index_mask) as usize;
        let header =
            buffer.skip_bytes(size_of::<QueueHeader>() + index * size_of::<PacketHeader>());
        // A packet that is not ready also ends a cycle of links.
        let PacketHeader { next, lane_mask, service, control } = (header.read(0))
            .filter(|header: &PacketHeader| header.control & READY_FLAG != 0)
            .ok_or_else(corrupt)?;
        for lane in iter_active_lanes(lane_mask) {
            let slot_bytes = payloads.skip_bytes(index * PAYLOAD_BYTES + lane * size_of::<Slot>());
            let mut slot = slot_bytes.read(0).ok_or_else(corrupt)?;
            serve_slot(service, &mut slot)?;
            slot_bytes.write(0, slot);
        }
        fence(SeqCst);
        header.write(offset_of!(PacketHeader, control) as u32, control & !READY_FLAG);
        link = next;
    }
    Ok(())
}
