//! Copies and fills. Each is three-dimensional, and a linear one has one row.

use std::ops::DerefMut;
use std::sync::atomic::{Ordering::SeqCst, fence};
use std::time::Duration;

use bytemuck::Zeroable;
use wavetank_emu::{Context, DevicePointer};

use super::allocation::AllocationTable;
use super::device::get_device;
use super::endpoint::{Endpoint, Location};
use super::lock_context;
use crate::abi::constants::*;
use crate::abi::structs::Extent;
use crate::abi::{Error, Status};
use crate::diagnostics::report_error;

/// The assumed rate between the host and the device: about that of PCIe 4.0 x16.
const HOST_LINK_GB_S: f64 = 25.0;
/// The assumed fixed cost of a copy or a fill.
const TRANSFER_LATENCY: Duration = Duration::from_micros(1);

fn count_bytes(extent: Extent) -> u64 {
    extent.width.saturating_mul(extent.height).saturating_mul(extent.depth)
}

fn build_linear_extent(size_bytes: u64) -> Extent {
    Extent { width: size_bytes, height: 1, depth: 1 }
}

/// `device_byte_count` is the traffic if every endpoint is on the device.
fn model_duration(byte_count: u64, device_byte_count: Option<u64>) -> Status<Duration> {
    let nanoseconds = match device_byte_count {
        Some(device_byte_count) => device_byte_count as f64 / get_device()?.parameters().dram_gb_s,
        None => byte_count as f64 / HOST_LINK_GB_S,
    };
    Ok(TRANSFER_LATENCY + Duration::from_nanos(nanoseconds as u64))
}

/// Locks the context only for device memory, so the host can signal a running kernel with a transfer.
fn lock_context_if(uses_context: bool) -> Status<Option<impl DerefMut<Target = Context>>> {
    uses_context.then(lock_context).transpose()
}

fn get_device_row(
    context: Option<&mut Context>,
    address: u64,
    size_bytes: u64,
) -> Status<&mut [u8]> {
    let bytes =
        context.and_then(|context| context.get_bytes_mut(DevicePointer(address), size_bytes).ok());
    bytes.ok_or(Error::InvalidValue)
}

#[derive(Clone, Copy)]
pub struct MemoryCopy {
    pub destination: Endpoint,
    pub source: Endpoint,
    /// The width is in bytes.
    pub extent: Extent,
    /// A `hipMemcpyKind`. As in ROCm, the pointers determine the direction.
    pub kind: u32,
}

impl MemoryCopy {
    pub fn from_range(destination: u64, source: u64, size_bytes: u64, kind: u32) -> Self {
        let [destination, source] =
            [destination, source].map(|address| Endpoint::from_rows(address, size_bytes, 1));
        Self { destination, source, extent: build_linear_extent(size_bytes), kind }
    }

    pub(super) fn resolve(&mut self, allocations: &AllocationTable) -> Status {
        if count_bytes(self.extent) == 0 {
            self.extent = Extent::zeroed();
            return Ok(());
        }
        (self.kind <= hipMemcpyDefault || self.kind == hipMemcpyDeviceToDeviceNoCU)
            .ok_or(Error::InvalidMemcpyDirection)?;
        self.destination.resolve(self.extent, allocations)?;
        self.source.resolve(self.extent, allocations)?;
        let allows_pageable_pair = matches!(self.kind, hipMemcpyHostToHost | hipMemcpyDefault);
        (allows_pageable_pair || self.get_locations() != [Location::Pageable; 2]).ok_or_else(|| {
            report_error(Error::InvalidValue, "a copy to or from the device has two host pointers")
        })
    }

    fn get_locations(&self) -> [Location; 2] {
        [self.destination.location(), self.source.location()]
    }

    pub(super) fn uses_context(&self) -> bool {
        self.get_locations().contains(&Location::Device)
    }

    pub(super) fn uses_pageable_memory(&self) -> bool {
        self.get_locations().contains(&Location::Pageable)
    }

    pub(super) fn execute(&self) -> Status<Duration> {
        let mut guard = lock_context_if(self.uses_context())?;
        let width = self.extent.width;
        for (to, from) in
            self.destination.iter_rows(self.extent).zip(self.source.iter_rows(self.extent))
        {
            let context = guard.as_deref_mut();
            match (self.destination.get_host_row(to, width), self.source.get_host_row(from, width))
            {
                (Some(mut to), Some(from)) => to.copy_from(&from),
                (Some(mut to), None) => {
                    to.as_bytes_mut().copy_from_slice(get_device_row(context, from, width)?)
                }
                (None, Some(from)) => {
                    get_device_row(context, to, width)?.copy_from_slice(from.as_bytes())
                }
                (None, None) => (context.ok_or(Error::InvalidValue)?)
                    .copy_memory(DevicePointer(to), DevicePointer(from), width)
                    .map_err(|_| Error::InvalidValue)?,
            }
        }
        let byte_count = count_bytes(self.extent);
        model_duration(
            byte_count,
            (self.get_locations() == [Location::Device; 2]).then_some(2 * byte_count),
        )
    }
}

#[derive(Clone, Copy)]
pub struct Fill {
    pub destination: Endpoint,
    /// The width is in bytes.
    pub extent: Extent,
    pub value: u64,
    /// 1, 2, 4 or 8.
    pub element_bytes: u64,
}

impl Fill {
    /// Fills `row_count` rows of `width` elements with `value`.
    pub fn from_rows<T: Into<u64>>(
        address: u64,
        pitch: u64,
        value: T,
        width: u64,
        row_count: u64,
    ) -> Self {
        let element_bytes = size_of::<T>() as u64;
        Self {
            destination: Endpoint::from_rows(address, pitch, row_count),
            extent: Extent {
                width: width.saturating_mul(element_bytes),
                height: row_count,
                depth: 1,
            },
            value: value.into(),
            element_bytes,
        }
    }

    pub fn from_range(address: u64, value: impl Into<u64>, element_count: u64) -> Self {
        Self::from_rows(address, 0, value, element_count, 1)
    }

    pub(super) fn resolve(&mut self, allocations: &AllocationTable) -> Status {
        if count_bytes(self.extent) == 0 {
            self.extent = Extent::zeroed();
            return Ok(());
        }
        self.destination.resolve(self.extent, allocations).map_err(|_| Error::InvalidValue)?;
        (self.destination.location() != Location::Pageable).ok_or_else(|| {
            report_error(Error::InvalidValue, "a fill has an unregistered host pointer")
        })
    }

    pub(super) fn uses_context(&self) -> bool {
        self.destination.location() == Location::Device
    }

    pub(super) fn execute(&self) -> Status<Duration> {
        let mut guard = lock_context_if(self.uses_context())?;
        for address in self.destination.iter_rows(self.extent) {
            let mut host_row = self.destination.get_host_row(address, self.extent.width);
            let row = match &mut host_row {
                Some(row) => row.as_bytes_mut(),
                None => get_device_row(guard.as_deref_mut(), address, self.extent.width)?,
            };
            match self.element_bytes {
                1 => row.fill(self.value as u8),
                2 => row.as_chunks_mut().0.fill((self.value as u16).to_le_bytes()),
                4 => row.as_chunks_mut().0.fill((self.value as u32).to_le_bytes()),
                _ => row.as_chunks_mut().0.fill(self.value.to_le_bytes()),
            }
        }
        let byte_count = count_bytes(self.extent);
        model_duration(byte_count, self.uses_context().then_some(byte_count))
    }
}

/// The condition of `hipStreamWaitValue32` or `hipStreamWaitValue64`.
#[derive(Clone, Copy)]
pub struct ValueWait {
    source: Endpoint,
    size_bytes: u64,
    value: u64,
    mask: u64,
    comparison: u32,
}

impl ValueWait {
    pub fn new<T: Into<u64>>(address: u64, value: T, mask: T, comparison: u32) -> Self {
        let (source, size_bytes) = (Endpoint::from_rows(address, 0, 1), size_of::<T>() as u64);
        Self { source, size_bytes, value: value.into(), mask: mask.into(), comparison }
    }

    pub(super) fn resolve(&mut self, allocations: &AllocationTable) -> Status {
        self.source.resolve(build_linear_extent(self.size_bytes), allocations)?;
        (self.source.location() != Location::Pageable && self.comparison <= hipStreamWaitValueNor)
            .ok_or(Error::InvalidValue)
    }

    pub(super) fn is_satisfied(&self) -> Status<bool> {
        let (address, mut bytes) = (self.source.pointer.ptr, [0; 8]);
        let value_bytes = &mut bytes[..self.size_bytes as usize];
        fence(SeqCst);
        match self.source.get_host_row(address, self.size_bytes) {
            Some(row) => value_bytes.copy_from_slice(row.as_bytes()),
            None => value_bytes.copy_from_slice(get_device_row(
                Some(&mut *lock_context()?),
                address,
                self.size_bytes,
            )?),
        }
        let actual = u64::from_le_bytes(bytes) & self.mask;
        Ok(match self.comparison {
            hipStreamWaitValueGte => actual >= self.value,
            hipStreamWaitValueEq => actual == self.value,
            hipStreamWaitValueAnd => actual & self.value != 0,
            _ => !(actual | self.value) & self.mask != 0,
        })
    }
}
