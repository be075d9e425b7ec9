//! Descriptions of allocations.

/// An address in the device's memory. It stays valid until its allocation is freed.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, bytemuck::Pod, bytemuck::Zeroable,
)]
#[repr(transparent)]
pub struct DevicePointer(pub u64);

impl DevicePointer {
    pub const fn offset_by(self, offset_bytes: u64) -> Self {
        Self(self.0.wrapping_add(offset_bytes))
    }
}

/// What an allocation holds, which determines its name in a finding. The first three hold an
/// ordinal, which counts such allocations together from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AllocationKind {
    Device(u64),
    Host(u64),
    Registered(u64),
    /// The buffer of the argument with this index.
    Argument(usize),
    Image,
    DispatchPacket,
    Queue,
    Kernarg,
    HostcallBuffer,
    PrintfBuffer,
    GridSync,
    /// The bookkeeping of the device library's `malloc`.
    HeapState,
    /// Memory that a kernel has allocated.
    HeapBlock,
}

#[derive(Clone, Copy, Debug)]
pub struct Allocation {
    pub address: u64,
    pub size_bytes: u64,
    pub kind: AllocationKind,
    /// Where the host accesses the same bytes. That is a valid guest address too.
    pub host_address: Option<u64>,
    pub is_read_only: bool,
    /// Whether the host may write it during a launch.
    pub is_volatile: bool,
    pub is_freed: bool,
}

impl Allocation {
    /// A live, writable allocation that the host does not share.
    pub fn new(address: u64, size_bytes: u64, kind: AllocationKind) -> Self {
        Self {
            address,
            size_bytes,
            kind,
            host_address: None,
            is_read_only: false,
            is_volatile: false,
            is_freed: false,
        }
    }

    pub fn get_end_address(&self) -> u64 {
        self.address + self.size_bytes
    }

    pub fn contains(&self, address: u64) -> bool {
        address.wrapping_sub(self.address) < self.size_bytes
    }

    /// The number of bytes between `address` and the allocation.
    pub fn compute_distance(&self, address: u64) -> u64 {
        self.address.saturating_sub(address).max(address.saturating_sub(self.get_end_address()))
    }

    /// `None` for a segment of the runtime.
    pub fn to_info(self) -> Option<AllocationInfo> {
        let (kind, ordinal) = match self.kind {
            AllocationKind::Device(ordinal) => (MemoryKind::Device, Some(ordinal)),
            AllocationKind::Host(ordinal) => (MemoryKind::Host, Some(ordinal)),
            AllocationKind::Registered(ordinal) => (MemoryKind::Registered, Some(ordinal)),
            AllocationKind::Argument(_) => (MemoryKind::Registered, None),
            AllocationKind::Image => (MemoryKind::Module, None),
            AllocationKind::HeapState | AllocationKind::HeapBlock => (MemoryKind::Heap, None),
            _ => return None,
        };
        let Self { address, size_bytes, host_address, is_read_only, .. } = self;
        let base = DevicePointer(address);
        Some(AllocationInfo { base, size_bytes, kind, ordinal, host_address, is_read_only })
    }
}

/// A live allocation of a [`Context`](crate::Context).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AllocationInfo {
    pub base: DevicePointer,
    pub size_bytes: u64,
    pub kind: MemoryKind,
    /// Its number in findings. Device, host and registered allocations are counted together, from 0.
    pub ordinal: Option<u64>,
    /// The host's address of host or registered memory, which kernels can use too.
    pub host_address: Option<u64>,
    pub is_read_only: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MemoryKind {
    Device,
    /// Pinned or managed memory.
    Host,
    /// Memory that the host owns.
    Registered,
    /// The code and the global variables of a module.
    Module,
    /// Memory that belongs to the device's `malloc`.
    Heap,
}
