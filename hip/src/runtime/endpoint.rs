//! One side of a copy or a fill, and the check of its bounds.

use bytemuck::Zeroable;

use super::allocation::AllocationTable;
use crate::abi::structs::{Extent, PitchedPointer, Position};
use crate::abi::{Error, Status};
use crate::diagnostics::report_error;
use crate::ffi::{HostRange, is_mapped};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Location {
    Unresolved,
    Device,
    HostVisible,
    Pageable,
}

/// The source or the destination of a transfer.
#[derive(Clone, Copy)]
pub struct Endpoint {
    pub pointer: PitchedPointer,
    pub position: Position,
    location: Location,
}

impl Endpoint {
    pub fn new(pointer: PitchedPointer, position: Position) -> Self {
        Self { pointer, position, location: Location::Unresolved }
    }

    pub fn from_rows(address: u64, pitch: u64, row_count: u64) -> Self {
        let pointer = PitchedPointer { ptr: address, pitch, xsize: pitch, ysize: row_count };
        Self::new(pointer, Position::zeroed())
    }

    pub(super) fn location(&self) -> Location {
        self.location
    }

    /// The address of a row of the transfer. `None` if it overflows.
    fn get_row_address(&self, y: u64, z: u64) -> Option<u64> {
        let (PitchedPointer { ptr, pitch, ysize, .. }, position) = (self.pointer, self.position);
        let row = position
            .z
            .checked_add(z)?
            .checked_mul(ysize)?
            .checked_add(position.y)?
            .checked_add(y)?;
        row.checked_mul(pitch)?.checked_add(position.x)?.checked_add(ptr)
    }

    /// Checks the bounds of a transfer of `extent`, which is not empty.
    pub(super) fn resolve(&mut self, extent: Extent, allocations: &AllocationTable) -> Status {
        let PitchedPointer { ptr: address, pitch, ysize, .. } = self.pointer;
        (address != 0).ok_or(Error::InvalidValue)?;
        (extent.width <= pitch || extent.height == 1 && extent.depth == 1)
            .ok_or(Error::InvalidPitchValue)?;
        (extent.height <= ysize || extent.depth == 1).ok_or(Error::InvalidValue)?;
        let last_row = self.get_row_address(extent.height - 1, extent.depth - 1);
        let end =
            last_row.and_then(|row| row.checked_add(extent.width)).ok_or(Error::InvalidValue)?;
        let size_bytes = end - address;
        self.location = match allocations.find(address) {
            Some(allocation) if !allocation.contains_range(address, size_bytes) => {
                let (offset, capacity) = (address - allocation.address, allocation.size_bytes);
                let message = format!(
                    "a copy or fill of {size_bytes} bytes at offset {offset} overruns an allocation of {capacity} bytes"
                );
                return Err(report_error(Error::InvalidValue, message));
            }
            Some(allocation) if allocation.kind.is_host_visible() => Location::HostVisible,
            Some(_) => Location::Device,
            None if is_mapped(address, size_bytes) => Location::Pageable,
            None => {
                let message = "a copy or fill uses a pointer that is neither a live allocation nor host memory";
                return Err(report_error(Error::InvalidValue, message));
            }
        };
        Ok(())
    }

    pub(super) fn iter_rows(&self, extent: Extent) -> impl Iterator<Item = u64> {
        let rows = (0..extent.depth).flat_map(move |z| (0..extent.height).map(move |y| (y, z)));
        rows.filter_map(|(y, z)| self.get_row_address(y, z))
    }

    /// `None` unless the endpoint is in host memory.
    #[allow(unsafe_code)]
    pub(super) fn get_host_row(&self, address: u64, size_bytes: u64) -> Option<HostRange> {
        matches!(self.location, Location::HostVisible | Location::Pageable).then(|| {
            // SAFETY: `resolve` has checked the rows, and HIP requires the program to keep them
            // valid until the transfer is complete.
            unsafe { HostRange::new(address, size_bytes) }
        })
    }
}
