//! Queries about a pointer.

use bytemuck::Zeroable;

use super::context::PRIMARY_CONTEXT;
use crate::abi::constants::*;
use crate::abi::structs::PointerAttributes;
use crate::abi::version::{MemoryType, get_major_version};
use crate::abi::{Error, PoolHandle, Status};
use crate::diagnostics::report_unsupported;
use crate::ffi::{In, Out};
use crate::runtime::allocation::{Allocation, AllocationKind};
use crate::runtime::lock_state;

fn with_allocation(address: u64, access: impl FnOnce(&mut Allocation) -> Status) -> Status {
    access(lock_state().allocations.find_mut(address).ok_or(Error::InvalidValue)?)
}

/// Each attribute has the size that ROCm writes.
fn write_attribute(
    value: Out<u8>,
    attribute: u32,
    address: u64,
    allocation: &Allocation,
) -> Status {
    let memory_type = allocation.kind.get_memory_type();
    match attribute {
        HIP_POINTER_ATTRIBUTE_CONTEXT => value.cast().write(PRIMARY_CONTEXT),
        HIP_POINTER_ATTRIBUTE_MEMORY_TYPE => {
            let location =
                if memory_type == MemoryType::Device { memory_type } else { MemoryType::Host };
            value.cast().write(location.encode(get_major_version()))
        }
        HIP_POINTER_ATTRIBUTE_DEVICE_POINTER => {
            value.cast().write(allocation.to_device_address(address))
        }
        HIP_POINTER_ATTRIBUTE_HOST_POINTER => {
            value.cast().write(allocation.to_host_address(address).ok_or(Error::InvalidValue)?)
        }
        HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS => {
            value.write(allocation.has_synchronous_operations.into())
        }
        HIP_POINTER_ATTRIBUTE_BUFFER_ID => value.cast().write(allocation.id),
        HIP_POINTER_ATTRIBUTE_IS_MANAGED => {
            value.write((memory_type == MemoryType::Managed).into())
        }
        HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL => value.cast().write(0i32),
        HIP_POINTER_ATTRIBUTE_RANGE_START_ADDR => value.cast().write(allocation.address),
        HIP_POINTER_ATTRIBUTE_RANGE_SIZE => value.cast().write(allocation.size_bytes as u32),
        HIP_POINTER_ATTRIBUTE_MAPPED => value.write(1),
        HIP_POINTER_ATTRIBUTE_ACCESS_FLAGS => value.cast().write(allocation.flags),
        HIP_POINTER_ATTRIBUTE_MEMPOOL_HANDLE => value.cast().write(match allocation.kind {
            AllocationKind::Pooled(pool) => pool,
            _ => PoolHandle::default(),
        }),
        _ if (1..HIP_POINTER_ATTRIBUTE_MEMPOOL_HANDLE).contains(&attribute) => {
            Err(report_unsupported(&format!("hipPointerGetAttribute with attribute {attribute}")))
        }
        _ => Err(Error::InvalidValue),
    }
}

export_functions!(
    /// Ordinary host memory is an error before HIP 6, and null before HIP 7.
    fn hipPointerGetAttributes(attributes: Out<PointerAttributes>, address: u64) -> Status {
        let (state, version) = (lock_state(), get_major_version());
        let Some(allocation) = state.allocations.find(address) else {
            (version >= 7 || version == 6 && address != 0).ok_or(Error::InvalidValue)?;
            return attributes
                .write(PointerAttributes { device: hipInvalidDeviceId, ..Zeroable::zeroed() });
        };
        let memory_type = allocation.kind.get_memory_type();
        attributes.write(PointerAttributes {
            r#type: memory_type.encode(version),
            device: 0,
            devicePointer: allocation.to_device_address(address),
            hostPointer: allocation.to_host_address(address).unwrap_or(0),
            isManaged: (memory_type == MemoryType::Managed).into(),
            allocationFlags: allocation.flags,
        })
    }

    fn hipPointerGetAttribute(value: Out<u8>, attribute: u32, address: u64) -> Status {
        with_allocation(address, |allocation| {
            write_attribute(value, attribute, address, allocation)
        })
    }

    fn hipDrvPointerGetAttributes(
        count: u32,
        attributes: In<u32>,
        values: In<Out<u8>>,
        address: u64,
    ) -> Status {
        with_allocation(address, |allocation| {
            (0..count as usize).try_for_each(|index| {
                match (values.read_element(index)?, attributes.read_element(index)?) {
                    (value, HIP_POINTER_ATTRIBUTE_HOST_POINTER) => {
                        value.cast().write(allocation.to_host_address(address).unwrap_or(0))
                    }
                    (value, attribute) => write_attribute(value, attribute, address, allocation),
                }
            })
        })
    }

    fn hipPointerSetAttribute(value: In<u8>, attribute: u32, address: u64) -> Status {
        (attribute == HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS).ok_or(Error::InvalidValue)?;
        with_allocation(address, |allocation| {
            allocation.has_synchronous_operations = value.read()? != 0;
            Ok(())
        })
    }

    fn hipHostGetDevicePointer(device_address: Out<u64>, address: u64, flags: u32) -> Status {
        (flags == 0).ok_or(Error::InvalidValue)?;
        with_allocation(address, |allocation| {
            device_address.write(allocation.to_device_address(address))
        })
    }

    fn hipHostGetFlags(flags: Out<u32>, address: u64) -> Status {
        with_allocation(address, |allocation| flags.write(allocation.flags))
    }

    fn hipMemPtrGetInfo(address: u64, size_bytes: Out<u64>) -> Status {
        with_allocation(address, |allocation| size_bytes.write(allocation.size_bytes))
    }

    fn hipMemGetAddressRange(start: Out<u64>, size_bytes: Out<u64>, address: u64) -> Status {
        let state = lock_state();
        let allocation = state.allocations.find(address).ok_or(Error::NotFound)?;
        start.write_if_non_null(allocation.address);
        size_bytes.write_if_non_null(allocation.size_bytes);
        Ok(())
    }
);
