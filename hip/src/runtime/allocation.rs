//! The program's allocations. The table duplicates the context's, so that it can be read while a
//! kernel runs.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Weak;

use crate::abi::version::MemoryType;
use crate::abi::{Error, PoolHandle, Status};
use crate::diagnostics::report_error;

#[derive(Clone, Debug)]
pub enum AllocationKind {
    Device,
    Pooled(PoolHandle),
    /// Made by a graph's allocation node. It stays mapped while any copy of that node exists.
    Graph {
        node: Weak<u64>,
        is_allocated: bool,
    },
    /// A variable of a loaded module.
    Variable,
    /// Device memory that the host can access.
    FineGrained,
    Pinned,
    Managed,
    ManagedVariable,
    Registered {
        alias: u64,
    },
    /// The device's address range for registered memory.
    RegisteredAlias {
        host_address: u64,
    },
}

impl AllocationKind {
    /// Whether the allocation's addresses are valid on the host.
    pub fn is_host_visible(&self) -> bool {
        matches!(
            self,
            Self::FineGrained
                | Self::Pinned
                | Self::Managed
                | Self::ManagedVariable
                | Self::Registered { .. }
        )
    }

    fn is_device_memory(&self) -> bool {
        matches!(self, Self::Device | Self::Pooled(_) | Self::Graph { .. })
    }

    pub fn get_memory_type(&self) -> MemoryType {
        match self {
            Self::Managed | Self::ManagedVariable => MemoryType::Managed,
            Self::Pinned | Self::Registered { .. } | Self::RegisteredAlias { .. } => {
                MemoryType::Host
            }
            _ => MemoryType::Device,
        }
    }
}

/// The value that `hipMemAdvise` or a prefetch gave to a `hipMemRangeAttribute`.
pub struct Advice {
    pub range: Range<u64>,
    pub attribute: u32,
    pub value: i32,
}

pub struct Allocation {
    pub address: u64,
    pub size_bytes: u64,
    pub kind: AllocationKind,
    pub flags: u32,
    pub id: u32,
    pub has_synchronous_operations: bool,
    /// Oldest first.
    pub advice: Vec<Advice>,
}

impl Allocation {
    /// `address` must be in the allocation.
    pub fn contains_range(&self, address: u64, size_bytes: u64) -> bool {
        size_bytes <= self.size_bytes - (address - self.address)
    }

    pub fn to_device_address(&self, address: u64) -> u64 {
        match self.kind {
            AllocationKind::Registered { alias } => alias + (address - self.address),
            _ => address,
        }
    }

    pub fn to_host_address(&self, address: u64) -> Option<u64> {
        match self.kind {
            AllocationKind::RegisteredAlias { host_address } => {
                Some(host_address + (address - self.address))
            }
            _ => self.kind.is_host_visible().then_some(address),
        }
    }
}

#[derive(Default)]
pub struct AllocationTable {
    by_address: BTreeMap<u64, Allocation>,
    graph_addresses: BTreeSet<u64>,
    last_id: u32,
    host_visible_count: usize,
    device_bytes: u64,
}

impl AllocationTable {
    pub fn device_bytes(&self) -> u64 {
        self.device_bytes
    }

    pub fn has_host_visible_memory(&self) -> bool {
        self.host_visible_count > 0
    }

    /// The allocation that contains `address`.
    pub fn find(&self, address: u64) -> Option<&Allocation> {
        let (_, allocation) = self.by_address.range(..=address).next_back()?;
        (address - allocation.address < allocation.size_bytes).then_some(allocation)
    }

    pub(super) fn find_kind_by_start(&self, address: u64) -> Option<&AllocationKind> {
        self.by_address.get(&address).map(|allocation| &allocation.kind)
    }

    pub(super) fn overlaps_range(&self, range: Range<u64>) -> bool {
        self.find(range.start).is_some() || self.by_address.range(range).next().is_some()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Allocation> {
        self.by_address.values()
    }

    /// The unallocated memory of allocation nodes that no longer exist.
    pub(super) fn list_unused_graph_addresses(&self) -> Vec<u64> {
        let is_unused = |address: &u64| {
            matches!(&self.by_address[address].kind,
                AllocationKind::Graph { node, is_allocated: false } if node.strong_count() == 0)
        };
        self.graph_addresses.iter().copied().filter(is_unused).collect()
    }

    pub fn find_mut(&mut self, address: u64) -> Option<&mut Allocation> {
        let start = self.find(address)?.address;
        self.by_address.get_mut(&start)
    }

    pub(super) fn insert(
        &mut self,
        address: u64,
        size_bytes: u64,
        kind: AllocationKind,
        flags: u32,
    ) {
        self.remove(address);
        self.host_visible_count += usize::from(kind.is_host_visible());
        self.device_bytes += if kind.is_device_memory() { size_bytes } else { 0 };
        self.last_id = self.last_id.wrapping_add(1);
        let allocation = Allocation {
            address,
            size_bytes,
            kind,
            flags,
            id: self.last_id,
            has_synchronous_operations: false,
            advice: Vec::new(),
        };
        self.by_address.insert(address, allocation);
    }

    pub(super) fn remove(&mut self, address: u64) -> Option<Allocation> {
        let allocation = self.by_address.remove(&address)?;
        self.host_visible_count -= usize::from(allocation.kind.is_host_visible());
        self.device_bytes -=
            if allocation.kind.is_device_memory() { allocation.size_bytes } else { 0 };
        self.graph_addresses.remove(&address);
        Some(allocation)
    }

    /// Checks that `address` is the start of an allocation that the program may free.
    pub fn check_freeable(&self, address: u64) -> Status {
        use AllocationKind::*;
        let kind = self.find_kind_by_start(address);
        matches!(kind, Some(Device | Pooled(_) | Graph { .. } | FineGrained | Pinned | Managed))
            .ok_or_else(|| {
                let message =
                    "the program freed a pointer that is not the start of a live allocation";
                report_error(Error::InvalidValue, message)
            })
    }

    /// Transfers the allocation at `address` to a graph node.
    pub fn assign_to_node(&mut self, address: u64, node: Weak<u64>) {
        if let Some(allocation) = self.by_address.get_mut(&address) {
            allocation.kind = AllocationKind::Graph { node, is_allocated: false };
            self.graph_addresses.insert(address);
        }
    }

    pub(super) fn mark_node_allocated(&mut self, address: u64) {
        if let Some(Allocation { kind: AllocationKind::Graph { is_allocated, .. }, .. }) =
            self.by_address.get_mut(&address)
        {
            *is_allocated = true;
        }
    }
}
