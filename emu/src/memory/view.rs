//! One thread's access to the allocations of an address space.

#![allow(unsafe_code)]

use std::cell::RefCell;
use std::ops::Range;

use foldhash::HashMap;

use super::atomic_privatization::PrivateAccumulator;
use super::layout::{Region, get_region_index, get_region_offset, is_heap};
use super::{
    AddressSpace, Allocation, AllocationKind, Atomic, DeviceHeap, GuestSlice, HostPort, RegionEntry,
};
use crate::fault::AccessKind;

/// Translates guest addresses through a direct-mapped software TLB with one entry per region. A
/// miss searches the table of allocations and refills the entry.
pub struct MemoryView<'a> {
    /// Borrowed mutably by the first view, so that no Rust reference to guest bytes exists.
    address_space: &'a AddressSpace,
    /// By region index. An entry is disabled while its allocation's accumulator is open.
    region_entries: Box<[RegionEntry<'a>]>,
    /// Whether several threads access the memory.
    is_shared: bool,
    /// Whether memory that the host may write during the launch appears unmapped.
    hides_volatile_memory: bool,
    /// Whether every allocation appears read-only, and a write to one is dropped with no fault.
    pub(super) discards_writes: bool,
    pub host: HostPort<'a>,
    /// By allocation address; `None` unless this view privatizes atomics.
    accumulators: Option<RefCell<HashMap<u64, PrivateAccumulator>>>,
}

impl<'a> MemoryView<'a> {
    /// `is_shared` must be set if several threads will use views of this one.
    pub fn new(address_space: &'a mut AddressSpace, is_shared: bool) -> Self {
        Self {
            address_space,
            region_entries: create_empty_entries(address_space),
            is_shared,
            hides_volatile_memory: false,
            discards_writes: false,
            host: HostPort::default(),
            accumulators: None,
        }
    }

    pub fn with_host(self, host: HostPort<'a>) -> Self {
        Self { host, ..self }
    }

    /// If the new view `privatizes_atomics`, other views see its atomics only after a flush.
    pub fn create_view(&self, privatizes_atomics: bool) -> Self {
        Self {
            region_entries: create_empty_entries(self.address_space),
            accumulators: privatizes_atomics.then(RefCell::default),
            ..*self
        }
    }

    /// A view of only the memory that nothing but the launch can change.
    pub fn create_nonvolatile_view(&self) -> Self {
        Self { hides_volatile_memory: true, ..self.create_view(false) }
    }

    /// A view through which a launch changes neither memory nor the host. Its atomics return no
    /// meaningful value.
    pub fn create_discarding_view(&self) -> Self {
        let host = HostPort { interrupt_handler: None, ..self.host };
        Self { discards_writes: true, host, ..self.create_view(false) }
    }

    pub fn heap(&self) -> &'a DeviceHeap {
        &self.address_space.heap
    }

    /// Makes the next access to the heap find its block again, which may have been freed.
    #[cold]
    pub fn invalidate_heap_entry(&self) {
        // SAFETY: an empty slice is always valid.
        unsafe { self.region_entries[Region::Heap.index()].map_slice(GuestSlice::EMPTY, 0, 0) };
    }

    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub fn region_entries(&self) -> &[RegionEntry<'a>] {
        &self.region_entries
    }

    /// The entry of the live allocation that contains `address`, and the offset in that allocation.
    #[inline(always)]
    fn translate_address(&self, address: u64) -> Option<(&RegionEntry<'a>, usize)> {
        let entry = self.region_entries.get(get_region_index(address))?;
        let offset = get_region_offset(address).wrapping_sub(entry.get_region_offset());
        match offset < entry.get_size_bytes() {
            true => Some((entry, offset)),
            false => Some((entry, self.refill_entry(entry, address)?)),
        }
    }

    /// Returns the offset of `address` in its allocation.
    #[cold]
    #[inline(never)]
    fn refill_entry(&self, entry: &RegionEntry<'a>, address: u64) -> Option<usize> {
        let mapping = self.address_space.find_mapping(address)?;
        let Allocation { is_read_only, host_address, is_volatile, .. } = mapping.allocation;
        if is_volatile && self.hides_volatile_memory {
            return None;
        }
        let flags = (u8::from(is_read_only || self.discards_writes) * RegionEntry::READ_ONLY)
            | (u8::from(host_address.is_some()) * RegionEntry::HOST_VISIBLE)
            | (u8::from(self.is_shared || is_volatile) * RegionEntry::SHARED);
        let offset = (address - mapping.start_address) as usize;
        // Wraps if a host range starts in the previous region. Compiled code then takes its side exit.
        let region_offset = get_region_offset(address).wrapping_sub(offset);
        // SAFETY: the address space is borrowed mutably for as long as any view lives. So the
        // mapping outlives the entry, and only guest slices access it.
        unsafe { entry.map_slice(mapping.as_guest_slice(), region_offset, flags) };
        if let Some(accumulators) = &self.accumulators {
            let accumulators = accumulators.borrow();
            let accumulator = accumulators.get(&mapping.start_address);
            entry.set_enabled(!accumulator.is_some_and(PrivateAccumulator::is_open));
        }
        Some(offset)
    }

    /// The addresses of the live allocation that contains `address`.
    #[inline(always)]
    pub fn find_allocation(&self, address: u64) -> Option<Range<u64>> {
        // Another thread may have replaced the block that the entry describes.
        if is_heap(address) {
            self.invalidate_heap_entry();
        }
        let (entry, offset) = self.translate_address(address)?;
        let start = address - offset as u64;
        Some(start..start + entry.get_size_bytes() as u64)
    }

    /// For a fast path: the allocation that contains `address`, and the offset in it. The slice is
    /// also empty while the allocation has unflushed atomics, unlike [`MemoryView::get_slice`].
    #[inline(always)]
    pub fn find_slice_and_offset(&self, address: u64, kind: AccessKind) -> (GuestSlice<'a>, usize) {
        match self.translate_address(address) {
            Some((entry, offset)) => (entry.get_slice(kind), offset),
            None => (GuestSlice::EMPTY, 0),
        }
    }

    /// The bytes from `address` to the end of its allocation; empty if it is in none, or if that
    /// does not permit `kind`.
    #[inline(always)]
    pub fn get_slice(&self, address: u64, kind: AccessKind) -> GuestSlice<'a> {
        let Some((entry, offset)) = self.translate_address(address) else {
            return GuestSlice::EMPTY;
        };
        if !entry.is_enabled() {
            self.close_accumulator(entry, address - offset as u64);
        }
        entry.get_slice(kind).skip_bytes(offset)
    }

    /// [`MemoryView::get_slice`], extended to the end of the allocation's last dword.
    pub fn get_padded_slice(&self, address: u64, kind: AccessKind) -> GuestSlice<'a> {
        // SAFETY: every buffer includes the rest of its last dword, and a heap block has a red zone.
        unsafe { self.get_slice(address, kind).extend_to_dword() }
    }

    /// Every live, writable allocation, padded to whole dwords, in a fixed order.
    /// Of the large printf buffer, only the dword that a kernel reads back.
    pub fn iter_allocations(&self) -> impl Iterator<Item = GuestSlice<'a>> {
        let allocations = self.address_space.iter_live_allocations();
        allocations.chain(self.heap().list_live_blocks()).map(
            |Allocation { address, kind, .. }| {
                let max_bytes = if kind == AllocationKind::PrintfBuffer { 4 } else { usize::MAX };
                self.get_padded_slice(address, AccessKind::Write).truncate_to(max_bytes)
            },
        )
    }

    /// The kinds and bounds of the allocations, for a finding.
    pub fn find_nearest_allocation(&self, address: u64) -> Option<Allocation> {
        self.address_space.find_nearest(address)
    }

    /// Calls `execute` on this thread's private accumulator for the bytes from `address`. Returns
    /// `None` if `atomic`, with `lane_count` active lanes, cannot be privatized.
    #[inline]
    pub fn privatize_atomic<T>(
        &self,
        address: u64,
        atomic: &Atomic,
        lane_count: usize,
        execute: impl FnOnce(GuestSlice) -> T,
    ) -> Option<T> {
        let accumulators = self.accumulators.as_ref().filter(|_| atomic.is_privatizable())?;
        let (entry, offset) = self.translate_address(address)?;
        if entry.has_flag(RegionEntry::HOST_VISIBLE | RegionEntry::READ_ONLY) {
            return None;
        }
        let mut accumulators = accumulators.borrow_mut();
        let accumulator = accumulators.entry(address - offset as u64).or_default();
        let sums = accumulator.get_sums(atomic, lane_count, entry.get_size_bytes())?;
        entry.set_enabled(false);
        Some(execute(sums.skip_bytes(offset)))
    }

    /// Applies all privatized atomics. `is_exclusive` says that no other thread is running, which
    /// makes that faster.
    pub fn flush_private_atomics(&self, is_exclusive: bool) {
        let Some(accumulators) = &self.accumulators else { return };
        let mut open_accumulators = Vec::new();
        for (&address, accumulator) in accumulators.borrow_mut().iter_mut() {
            if accumulator.is_open() {
                open_accumulators.push((address, std::mem::take(accumulator)));
            }
        }
        for (address, accumulator) in open_accumulators {
            accumulator
                .flush_into(self.get_slice(address, AccessKind::Write).with_sharing(!is_exclusive));
        }
    }

    /// Flushes the accumulator of the allocation at `address`, which is then never privatized again.
    #[cold]
    fn close_accumulator(&self, entry: &RegionEntry<'a>, address: u64) {
        entry.set_enabled(true);
        if let Some(accumulators) = &self.accumulators
            && let Some(accumulator) = accumulators.borrow_mut().get_mut(&address)
            && accumulator.is_open()
        {
            std::mem::replace(accumulator, PrivateAccumulator::Closed)
                .flush_into(entry.get_slice(AccessKind::Write).with_sharing(true));
        }
    }
}

fn create_empty_entries<'a>(address_space: &AddressSpace) -> Box<[RegionEntry<'a>]> {
    (0..address_space.region_count()).map(|_| RegionEntry::new(GuestSlice::EMPTY)).collect()
}
