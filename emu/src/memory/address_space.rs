//! The table of allocations, sorted by guest address.
//!
//! Addresses depend only on the sequence of calls, so timed results repeat. They are reused only
//! when a region is exhausted, so a dangling pointer still identifies its allocation.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::io;

use super::guest_slice::GuestBuffer;
use super::layout::{
    ADDRESS_LIMIT, ALLOCATION_REGION_COUNT, MAX_BUFFER_BYTES, Region, get_region_index,
    get_region_offset,
};
use super::mapping::Mapping;
use super::{Allocation, AllocationKind, Buffer, DeviceHeap};

/// The alignment of an allocation, and the minimum unmapped gap that follows it.
const GUARD_BYTES: u64 = 64 << 10;

/// The number of freed allocations that are remembered.
const QUARANTINE_CAPACITY: usize = 1 << 16;

struct Entry {
    allocation: Allocation,
    /// `None` once it has been freed. The allocation is the end of the buffer.
    buffer: Option<GuestBuffer>,
}

impl Entry {
    fn to_mapping(&self, start_address: u64) -> Option<Mapping<'_>> {
        let (allocation, buffer) = (self.allocation, self.buffer.as_ref()?);
        let buffer_offset = buffer.len() - allocation.size_bytes as usize;
        Some(Mapping { allocation, start_address, buffer, buffer_offset })
    }
}

#[derive(Default)]
pub struct AddressSpace {
    /// By address, including those in `quarantine`. They do not overlap.
    entries: BTreeMap<u64, Entry>,
    /// The addresses of freed allocations, oldest first.
    quarantine: VecDeque<u64>,
    /// The host address and the alias of each registered range. They may overlap.
    host_ranges: BTreeSet<(u64, u64)>,
    /// At least the size of each of `host_ranges`.
    max_host_range_bytes: u64,
    pub heap: DeviceHeap,
    /// By region index: the offset at which the search for a vacant range starts.
    next_offsets: Vec<u64>,
    next_ordinal: u64,
    allocated_bytes: u64,
    buffer_bytes: u64,
}

impl AddressSpace {
    /// The total size of the live device allocations and argument buffers.
    pub fn allocated_bytes(&self) -> u64 {
        self.allocated_bytes
    }

    /// [`AddressSpace::allocated_bytes`], plus host and registered memory.
    pub fn buffer_bytes(&self) -> u64 {
        self.buffer_bytes
    }

    /// No region at or above this index has ever held an allocation.
    pub(super) fn region_count(&self) -> usize {
        self.next_offsets.len().max(Region::Heap.index() + 1)
    }

    /// The ordinal and the address of the next allocation. Consecutive ones go to different regions,
    /// so that a kernel's buffers seldom compete for one entry of a [`MemoryView`](super::MemoryView).
    pub fn reserve_address(&mut self, size_bytes: u64) -> io::Result<(u64, u64)> {
        let ordinal = self.next_ordinal;
        let address = (ordinal as usize..)
            .take(ALLOCATION_REGION_COUNT)
            .map(|index| Region::Global(index % ALLOCATION_REGION_COUNT))
            .find_map(|region| self.find_free_address(region, size_bytes).ok())
            .ok_or_else(create_exhaustion_error)?;
        self.next_ordinal += 1;
        Ok((ordinal, address))
    }

    /// Next fit: returns to the start of `region` only when its end is reached.
    pub fn find_free_address(&self, region: Region, size_bytes: u64) -> io::Result<u64> {
        let find_from = |offset: u64| {
            let mut address = region.address() + offset;
            while (address - region.address()).saturating_add(size_bytes.max(1)) <= MAX_BUFFER_BYTES
            {
                let mut overlapping = self.iter_overlapping(address, size_bytes + GUARD_BYTES);
                match overlapping.find(|allocation| !allocation.is_freed) {
                    Some(allocation) => address = skip_guard(allocation.get_end_address()),
                    None => return Some(address),
                }
            }
            None
        };
        let next_offset = self.next_offsets.get(region.index()).copied().unwrap_or(0);
        find_from(next_offset).or_else(|| find_from(0)).ok_or_else(create_exhaustion_error)
    }

    /// Whether the range is addressable, and no live allocation overlaps it.
    pub fn is_vacant(&self, address: u64, size_bytes: u64) -> bool {
        address.saturating_add(size_bytes) < ADDRESS_LIMIT
            && self.iter_overlapping(address, size_bytes).all(|allocation| allocation.is_freed)
    }

    /// Highest address first. An empty range or allocation counts as one byte.
    fn iter_overlapping(&self, address: u64, size_bytes: u64) -> impl Iterator<Item = &Allocation> {
        (self.entries.range(..address + size_bytes.max(1)).rev())
            .map(|(_, entry)| &entry.allocation)
            .take_while(move |other| other.address >= address || other.contains(address))
    }

    /// Replaces the allocation that starts at `address`, if any. It must overlap no other live one.
    pub fn map_buffer(&mut self, address: u64, kind: AllocationKind, buffer: Buffer) {
        self.map_allocation(Allocation::new(address, buffer.len() as u64, kind), buffer);
    }

    /// [`AddressSpace::map_buffer`] for the last `allocation.size_bytes` of `buffer`.
    pub fn map_allocation(&mut self, allocation: Allocation, buffer: Buffer) {
        let Allocation { address, size_bytes, .. } = allocation;
        assert!(size_bytes <= buffer.len() as u64);
        loop {
            let Some(other) = self.iter_overlapping(address, size_bytes).next() else { break };
            let other_address = other.address;
            self.release_entry(other_address);
            self.entries.remove(&other_address);
        }
        self.add_regions(allocation.get_end_address());
        self.next_offsets[get_region_index(address)] =
            skip_guard(get_region_offset(address) as u64 + size_bytes);
        if let Some(host_address) = get_second_address(&allocation) {
            self.add_regions(host_address + size_bytes);
            self.host_ranges.insert((host_address, address));
            self.max_host_range_bytes = self.max_host_range_bytes.max(size_bytes);
        }
        let (allocated_bytes, buffer_bytes) = get_counted_bytes(&allocation);
        self.allocated_bytes += allocated_bytes;
        self.buffer_bytes += buffer_bytes;
        self.entries.insert(address, Entry { allocation, buffer: Some(GuestBuffer::new(buffer)) });
    }

    fn add_regions(&mut self, last_address: u64) {
        let region_count = self.next_offsets.len().max(get_region_index(last_address) + 1);
        self.next_offsets.resize(region_count, 0);
    }

    /// Marks the allocation that starts at `address` as freed. `None` if no live one does.
    pub fn unmap_buffer(&mut self, address: u64) -> Option<Buffer> {
        let buffer = self.release_entry(address)?;
        self.quarantine.push_back(address);
        if self.quarantine.len() > QUARANTINE_CAPACITY
            && let Some(oldest) = self.quarantine.pop_front()
            && self.entries.get(&oldest).is_some_and(|entry| entry.allocation.is_freed)
        {
            self.entries.remove(&oldest);
        }
        Some(buffer.into_buffer())
    }

    fn release_entry(&mut self, address: u64) -> Option<GuestBuffer> {
        let Entry { allocation, buffer } = self.entries.get_mut(&address)?;
        let buffer = buffer.take()?;
        allocation.is_freed = true;
        let (allocated_bytes, buffer_bytes) = get_counted_bytes(allocation);
        self.allocated_bytes -= allocated_bytes;
        self.buffer_bytes -= buffer_bytes;
        if let Some(host_address) = get_second_address(allocation) {
            self.host_ranges.remove(&(host_address, address));
            if self.host_ranges.is_empty() {
                self.max_host_range_bytes = 0;
            }
        }
        Some(buffer)
    }

    /// In order of address, without the blocks of the heap.
    pub fn iter_live_allocations(&self) -> impl Iterator<Item = Allocation> {
        let allocations = self.entries.values().map(|entry| entry.allocation);
        allocations.filter(|allocation| !allocation.is_freed)
    }

    /// Those that are remembered, and then the freed blocks of the heap.
    pub fn iter_freed_allocations(&self) -> impl Iterator<Item = Allocation> {
        let allocations = self.entries.values().map(|entry| entry.allocation);
        allocations.filter(|allocation| allocation.is_freed).chain(self.heap.list_freed_blocks())
    }

    /// The live allocation that starts at `address`, unless it is a block of the heap.
    pub fn get_allocation(&self, address: u64) -> Option<Allocation> {
        Some(self.entries.get(&address)?.allocation).filter(|allocation| !allocation.is_freed)
    }

    /// The live allocation that contains `address`, at its device address or its host address.
    pub fn find_mapping(&self, address: u64) -> Option<Mapping<'_>> {
        if DeviceHeap::covers_address(address) {
            return self.heap.find_mapping(address);
        }
        let preceding = self.entries.range(..=address).next_back();
        let mapping = preceding.and_then(|(&start, entry)| entry.to_mapping(start));
        mapping.filter(|mapping| mapping.allocation.contains(address)).or_else(|| {
            // Of overlapping ranges, the one that permits the most.
            (self.iter_host_mappings(address, 0))
                .filter(|mapping| address < mapping.get_end_address())
                .max_by_key(|mapping| (!mapping.allocation.is_read_only, mapping.get_end_address()))
        })
    }

    /// Includes every registered range within `margin_bytes` of the host address `address`.
    fn iter_host_mappings(
        &self,
        address: u64,
        margin_bytes: u64,
    ) -> impl Iterator<Item = Mapping<'_>> {
        let first = address.saturating_sub(self.max_host_range_bytes + margin_bytes);
        (self.host_ranges.range((first, 0)..=(address.saturating_add(margin_bytes), u64::MAX)))
            .filter_map(|&(start, alias)| self.entries.get(&alias)?.to_mapping(start))
    }

    /// The allocation, live or freed, that an access at `address` most likely overran. If `address`
    /// is a host address, so is that of the result.
    pub fn find_nearest(&self, address: u64) -> Option<Allocation> {
        /// Beyond this, a host address more likely belongs to another object.
        const HOST_MARGIN_BYTES: u64 = 256;
        if DeviceHeap::covers_address(address) {
            return self.heap.find_nearest(address);
        }
        let neighbours =
            [self.entries.range(..=address).next_back(), self.entries.range(address..).next()];
        let registered = (self.iter_host_mappings(address, HOST_MARGIN_BYTES))
            .map(|mapping| Allocation { address: mapping.start_address, ..mapping.allocation });
        let is_near = |allocation: &Allocation| {
            let is_among_host_objects =
                Region::is_host_range(allocation.address) && allocation.host_address.is_some();
            let margin_bytes =
                if is_among_host_objects { HOST_MARGIN_BYTES } else { MAX_BUFFER_BYTES };
            allocation.compute_distance(address) <= margin_bytes
        };
        (neighbours.into_iter().flatten().map(|(_, entry)| entry.allocation).chain(registered))
            .filter(is_near)
            .min_by_key(|allocation| {
                (allocation.compute_distance(address), !allocation.contains(address))
            })
    }
}

/// The first aligned address after the guard that follows `end_address`.
pub fn skip_guard(end_address: u64) -> u64 {
    end_address.next_multiple_of(GUARD_BYTES) + GUARD_BYTES
}

/// The host address of `allocation`, if that is another valid guest address.
fn get_second_address(allocation: &Allocation) -> Option<u64> {
    allocation.host_address.filter(|&address| {
        address != allocation.address
            && address.saturating_add(allocation.size_bytes) < ADDRESS_LIMIT
    })
}

/// What `allocation` adds to `allocated_bytes` and to `buffer_bytes`.
fn get_counted_bytes(allocation: &Allocation) -> (u64, u64) {
    match (allocation.kind, allocation.host_address) {
        (_, Some(_)) => (0, allocation.size_bytes),
        (AllocationKind::Device(_) | AllocationKind::Argument(_), None) => {
            (allocation.size_bytes, allocation.size_bytes)
        }
        _ => (0, 0),
    }
}

fn create_exhaustion_error() -> io::Error {
    io::Error::new(io::ErrorKind::OutOfMemory, "the device's address space is exhausted")
}
