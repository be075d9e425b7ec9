//! The layout of the guest's address space.
//!
//! Each region starts on a 128 GiB boundary and uses at most its lower half. The top bits of an
//! address therefore index its region, and an out-of-bounds address is still nearest to the region
//! that it overran.

pub const REGION_BITS: u32 = 37;

/// The usable size of a region.
pub const MAX_BUFFER_BYTES: u64 = 1 << (REGION_BITS - 1);

/// Buffer descriptors hold 48 address bits, of which the top one is a sign.
pub const MAX_ARGUMENT_COUNT: usize = (1 << (47 - REGION_BITS)) - FIXED_REGIONS.len();

/// The regions that a context allocates from. They end at 2^46, below the addresses at which x86-64
/// Linux maps libraries and position-independent heaps, so such a host pointer is out of bounds.
pub const ALLOCATION_REGION_COUNT: usize = (1 << (46 - REGION_BITS)) - FIXED_REGIONS.len();

/// No allocation reaches this address.
pub const ADDRESS_LIMIT: u64 = 1 << 48;

/// The flat address of offset 0 of the workgroup's LDS.
pub const SHARED_APERTURE: u64 = 1 << 48;
/// The flat address of offset 0 of the lane's scratch.
pub const PRIVATE_APERTURE: u64 = 2 << 48;

/// Where the resources of global wave sync, one dword each, are in [`Region::GridSync`].
pub const GWS_OFFSET: u64 = 64;
pub const GWS_RESOURCE_COUNT: u64 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Region {
    Null,
    /// The code and data of the loaded modules.
    Image,
    DispatchPacket,
    Queue,
    Kernarg,
    /// Not mapped: each wave stores its part.
    Scratch,
    Hostcall,
    Printf,
    Heap,
    GridSync,
    /// Not mapped, since kernels cannot launch kernels.
    DeviceQueue,
    /// Allocations. A single launch maps the buffer of argument `n` at the start of `Global(n)`.
    Global(usize),
}

const FIXED_REGIONS: [Region; 11] = {
    use Region::*;
    [
        Null,
        Image,
        DispatchPacket,
        Queue,
        Kernarg,
        Scratch,
        Hostcall,
        Printf,
        Heap,
        GridSync,
        DeviceQueue,
    ]
};

impl Region {
    pub fn index(self) -> usize {
        match self {
            Self::Global(index) => FIXED_REGIONS.len() + index,
            _ => FIXED_REGIONS.iter().take_while(|&&fixed| fixed != self).count(),
        }
    }

    pub fn address(self) -> u64 {
        (self.index() as u64) << REGION_BITS
    }

    /// Whether `address` is outside the regions that a context chooses addresses from.
    pub fn is_host_range(address: u64) -> bool {
        !(Self::Image.address()..Self::Global(ALLOCATION_REGION_COUNT).address()).contains(&address)
    }

    /// Whether the range overlaps a region that has a fixed purpose.
    pub fn is_reserved_range(address: u64, size_bytes: u64) -> bool {
        address < Self::Global(0).address()
            && address.saturating_add(size_bytes) >= Self::Image.address()
    }

    pub fn find_nearest(address: u64) -> Self {
        let index = get_region_index(address.wrapping_add(MAX_BUFFER_BYTES));
        (FIXED_REGIONS.get(index).copied())
            .unwrap_or_else(|| Self::Global(index - FIXED_REGIONS.len()))
    }
}

#[inline(always)]
pub fn get_region_index(address: u64) -> usize {
    (address >> REGION_BITS) as usize
}

#[inline(always)]
pub fn get_region_offset(address: u64) -> usize {
    (address & ((1 << REGION_BITS) - 1)) as usize
}

#[inline(always)]
pub fn is_scratch(address: u64) -> bool {
    matches!(FIXED_REGIONS.get(get_region_index(address)), Some(Region::Scratch))
}

#[inline(always)]
pub fn is_heap(address: u64) -> bool {
    matches!(FIXED_REGIONS.get(get_region_index(address)), Some(Region::Heap))
}
