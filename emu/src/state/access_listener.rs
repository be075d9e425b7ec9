//! The interface through which memory instructions report their addresses.

use super::VectorRegister;

/// The lanes in `lane_mask` each access `size_bytes` at their offset plus `displacement`, modulo
/// 2^32.
pub struct LaneAccess<'a> {
    pub offsets: &'a VectorRegister,
    pub displacement: u32,
    pub lane_mask: u64,
    pub size_bytes: u32,
    pub is_atomic: bool,
}

pub trait AccessListener {
    /// An access to global memory or scratch, whose offsets are relative to `base_address`.
    fn record_access(&mut self, base_address: u64, access: &LaneAccess);

    fn record_lds_access(&mut self, access: &LaneAccess);

    /// One byte of an irregular access, or the address of a scalar access.
    fn record_byte_access(&mut self, address: u64);

    /// Consecutive dwords from `address`, one for each lane.
    fn record_row_access(&mut self, address: u64, lane_mask: u64);
}
