//! Guest memory, and the execution of a wave's accesses to it.

mod access_log;
mod address_space;
mod atomic;
mod atomic_privatization;
mod buffer;
mod buffer_view;
mod descriptor;
mod element;
mod exec_context;
mod float_atomic;
mod format;
mod guest_slice;
mod host_access;
pub mod layout;
mod lds_bounds;
mod load_store_unit;
mod operation;
mod vector_access;
mod view;

pub use access_log::{AccessLog, AccessRecord, ExecutionKind, Offsets};
pub use address_space::{AddressSpace, Allocation, AllocationKind, DevicePointer};
pub use atomic::Atomic;
pub use buffer::Buffer;
pub use buffer_view::{BufferLanes, BufferView};
pub use descriptor::BufferDescriptor;
pub use element::{Element, GROUP_LANE_COUNT};
pub use exec_context::ExecContext;
pub use float_atomic::FloatRules;
pub use format::Format;
pub use guest_slice::{GuestSlice, RegionEntry};
pub use load_store_unit::{FlatAddresses, LoadStoreUnit};
pub use operation::{MemoryOp, Width};
pub use vector_access::{PREFETCH_DISTANCE_WAVES, PREFETCH_MIN_BUFFER_BYTES, VectorAccess};
pub use view::MemoryView;
