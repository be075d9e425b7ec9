//! The allocations that kernels make while they run.
//!
//! Each block has exact bounds, like any allocation. All blocks lie in one arena that is never
//! unmapped, so a thread's stale TLB entry for a freed block is still valid host memory.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::{OnceLock, RwLock, RwLockReadGuard, RwLockWriteGuard};

use super::guest_slice::GuestBuffer;
use super::layout::Region;
use super::mapping::Mapping;
use super::{Allocation, AllocationKind, Buffer};

/// The arena takes no memory until it is written.
const ARENA_BYTES: u64 = 32 << 30;

/// The offset of the arena in its region, and the maximum alignment of a block. AMD's device
/// library requires its slabs of this size to be aligned to it.
const ARENA_ALIGNMENT: u64 = 2 << 20;

/// The minimum gap after a block, which is also the minimum alignment.
const RED_ZONE_BYTES: u64 = 16;

/// A freed slot is reused only when its size class has more freed bytes than this.
const QUARANTINE_BYTES: u64 = 1 << 20;

/// As in ROCm, the heap grows beyond the size that the host has set, at least to this.
const MIN_CAPACITY_BYTES: u64 = 1 << 30;

const POISONED: &str = "a thread panicked while it held the heap";

pub struct DeviceHeap {
    /// `hipLimitMallocHeapSize`.
    pub size_bytes: u64,
    /// Mapped by the first allocation; `None` if that failed.
    arena: OnceLock<Option<GuestBuffer>>,
    table: RwLock<BlockTable>,
}

#[derive(Default)]
struct BlockTable {
    /// By address, including freed blocks whose slots have not been reused.
    blocks: BTreeMap<u64, Allocation>,
    /// By slot size: the addresses of the freed blocks, oldest first.
    free_slots: HashMap<u64, VecDeque<u64>>,
    /// The end of the last slot in the arena.
    end_offset: u64,
    live_bytes: u64,
}

impl Default for DeviceHeap {
    fn default() -> Self {
        Self { size_bytes: 8 << 20, arena: OnceLock::new(), table: RwLock::default() }
    }
}

impl DeviceHeap {
    pub fn covers_address(address: u64) -> bool {
        address.wrapping_sub(get_arena_address()) < ARENA_BYTES
    }

    /// Returns the address of the block, or `None` if the heap is exhausted.
    pub fn allocate_block(&self, size_bytes: u64) -> Option<u64> {
        let mut table = self.write_table();
        let capacity_bytes = self.size_bytes.clamp(MIN_CAPACITY_BYTES, ARENA_BYTES);
        if size_bytes > capacity_bytes.saturating_sub(table.live_bytes) {
            return None;
        }
        self.get_or_map_arena()?;
        let slot_bytes = get_slot_bytes(size_bytes);
        let new_offset = table.end_offset.next_multiple_of(slot_bytes.min(ARENA_ALIGNMENT));
        let is_arena_full = new_offset + slot_bytes > ARENA_BYTES;
        let free_slots = table.free_slots.entry(slot_bytes).or_default();
        let address = match is_arena_full || free_slots.len() as u64 * slot_bytes > QUARANTINE_BYTES
        {
            true => free_slots.pop_front()?,
            false => get_arena_address() + new_offset,
        };
        table.insert_block(address, size_bytes);
        Some(address)
    }

    /// Recreates a block of another heap. `None` unless it is after every existing block, or in a gap.
    pub fn restore_block(&self, address: u64, size_bytes: u64) -> Option<()> {
        let mut table = self.write_table();
        let slot_end = address.checked_add(get_slot_bytes(size_bytes.min(ARENA_BYTES)))?;
        let overlaps = |(_, other): (_, &Allocation)| {
            other.address + get_slot_bytes(other.size_bytes) > address
        };
        if !Self::covers_address(address)
            || !Self::covers_address(slot_end - 1)
            || table.blocks.range(..slot_end).next_back().is_some_and(overlaps)
        {
            return None;
        }
        self.get_or_map_arena()?;
        table.insert_block(address, size_bytes);
        Some(())
    }

    /// `None` unless a live block starts at `address`.
    pub fn free_block(&self, address: u64) -> Option<()> {
        let mut table = self.write_table();
        let block = table.blocks.get_mut(&address).filter(|block| !block.is_freed)?;
        block.is_freed = true;
        let size_bytes = block.size_bytes;
        table.live_bytes -= size_bytes.max(RED_ZONE_BYTES);
        table.free_slots.entry(get_slot_bytes(size_bytes)).or_default().push_back(address);
        Some(())
    }

    pub fn list_live_blocks(&self) -> Vec<Allocation> {
        self.read_table().blocks.values().filter(|block| !block.is_freed).copied().collect()
    }

    pub fn list_freed_blocks(&self) -> Vec<Allocation> {
        self.read_table().blocks.values().filter(|block| block.is_freed).copied().collect()
    }

    pub(super) fn find_mapping(&self, address: u64) -> Option<Mapping<'_>> {
        let allocation = *self.read_table().blocks.range(..=address).next_back()?.1;
        let (start_address, buffer) = (allocation.address, self.arena.get()?.as_ref()?);
        let buffer_offset = (start_address - get_arena_address()) as usize;
        let mapping = Mapping { allocation, start_address, buffer, buffer_offset };
        (!allocation.is_freed && allocation.contains(address)).then_some(mapping)
    }

    pub(super) fn find_nearest(&self, address: u64) -> Option<Allocation> {
        let blocks = &self.read_table().blocks;
        let neighbours = [blocks.range(..=address).next_back(), blocks.range(address..).next()];
        (neighbours.into_iter().flatten().map(|(_, block)| *block))
            .min_by_key(|block| block.compute_distance(address))
    }

    fn get_or_map_arena(&self) -> Option<&GuestBuffer> {
        let map_arena = || Buffer::map_sparse(ARENA_BYTES as usize).ok().map(GuestBuffer::new);
        self.arena.get_or_init(map_arena).as_ref()
    }

    fn read_table(&self) -> RwLockReadGuard<'_, BlockTable> {
        self.table.read().expect(POISONED)
    }

    fn write_table(&self) -> RwLockWriteGuard<'_, BlockTable> {
        self.table.write().expect(POISONED)
    }
}

impl BlockTable {
    fn insert_block(&mut self, address: u64, size_bytes: u64) {
        let end_offset = address - get_arena_address() + get_slot_bytes(size_bytes);
        self.end_offset = self.end_offset.max(end_offset);
        self.live_bytes += size_bytes.max(RED_ZONE_BYTES);
        let block = Allocation::new(address, size_bytes, AllocationKind::HeapBlock);
        self.blocks.insert(address, block);
    }
}

fn get_arena_address() -> u64 {
    Region::Heap.address() + ARENA_ALIGNMENT
}

/// The size class of a block.
fn get_slot_bytes(size_bytes: u64) -> u64 {
    (size_bytes + RED_ZONE_BYTES).next_power_of_two()
}
