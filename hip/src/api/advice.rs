//! Advice and prefetches for managed memory. Nothing migrates, so they are only stored for queries.

use crate::abi::constants::*;
use crate::abi::structs::MemoryLocation;
use crate::abi::{Error, Status, StreamHandle};
use crate::ffi::{In, Out};
use crate::runtime::allocation::Advice;
use crate::runtime::device::check_ordinal;
use crate::runtime::lock_state;

fn check_processor(ordinal: i32) -> Status<i32> {
    if ordinal != hipCpuDeviceId {
        check_ordinal(ordinal)?;
    }
    Ok(ordinal)
}

fn convert_location(location: MemoryLocation) -> i32 {
    if location.r#type == hipMemLocationTypeDevice { location.id } else { hipCpuDeviceId }
}

fn store_advice(address: u64, size_bytes: u64, attribute: u32, value: i32) -> Status {
    let mut state = lock_state();
    let allocation = (state.allocations.find_mut(address))
        .filter(|allocation| size_bytes > 0 && allocation.contains_range(address, size_bytes))
        .ok_or(Error::InvalidValue)?;
    let range = address..address + size_bytes;
    allocation.advice.retain(|old| {
        old.attribute != attribute || old.range.start < range.start || old.range.end > range.end
    });
    allocation.advice.push(Advice { range, attribute, value });
    Ok(())
}

fn advise_range(address: u64, size_bytes: u64, advice: u32, ordinal: i32) -> Status {
    let (attribute, value) = match advice {
        hipMemAdviseSetReadMostly => (hipMemRangeAttributeReadMostly, 1),
        hipMemAdviseUnsetReadMostly => (hipMemRangeAttributeReadMostly, 0),
        hipMemAdviseSetPreferredLocation => {
            (hipMemRangeAttributePreferredLocation, check_processor(ordinal)?)
        }
        hipMemAdviseUnsetPreferredLocation => {
            (hipMemRangeAttributePreferredLocation, hipInvalidDeviceId)
        }
        hipMemAdviseSetAccessedBy => (hipMemRangeAttributeAccessedBy, check_processor(ordinal)?),
        hipMemAdviseUnsetAccessedBy => (hipMemRangeAttributeAccessedBy, hipInvalidDeviceId),
        hipMemAdviseSetCoarseGrain => {
            (hipMemRangeAttributeCoherencyMode, hipMemRangeCoherencyModeCoarseGrain as i32)
        }
        hipMemAdviseUnsetCoarseGrain => {
            (hipMemRangeAttributeCoherencyMode, hipMemRangeCoherencyModeFineGrain as i32)
        }
        _ => return Err(Error::InvalidValue),
    };
    store_advice(address, size_bytes, attribute, value)
}

fn prefetch_range(address: u64, size_bytes: u64, ordinal: i32, stream: StreamHandle) -> Status {
    lock_state().streams.resolve(stream)?;
    store_advice(
        address,
        size_bytes,
        hipMemRangeAttributeLastPrefetchLocation,
        check_processor(ordinal)?,
    )
}

/// Writes the value of the last advice on the range, or the default if that covered only a part.
fn write_range_attribute(
    values: Out<i32>,
    capacity_bytes: usize,
    attribute: u32,
    address: u64,
    size_bytes: u64,
) -> Status {
    let default = match attribute {
        hipMemRangeAttributeReadMostly | hipMemRangeAttributeCoherencyMode => 0,
        hipMemRangeAttributePreferredLocation
        | hipMemRangeAttributeAccessedBy
        | hipMemRangeAttributeLastPrefetchLocation => hipInvalidDeviceId,
        _ => return Err(Error::InvalidValue),
    };
    let is_list = attribute == hipMemRangeAttributeAccessedBy && capacity_bytes > 0;
    (capacity_bytes == 4 || is_list && capacity_bytes.is_multiple_of(4))
        .ok_or(Error::InvalidValue)?;
    let state = lock_state();
    let allocation = (state.allocations.find(address))
        .filter(|allocation| size_bytes > 0 && allocation.contains_range(address, size_bytes))
        .ok_or(Error::InvalidValue)?;
    let end = address + size_bytes;
    let advice = (allocation.advice.iter())
        .rfind(|advice| {
            advice.attribute == attribute && advice.range.start < end && address < advice.range.end
        })
        .filter(|advice| advice.range.start <= address && end <= advice.range.end);
    let mut list = vec![default; capacity_bytes / 4];
    list[0] = advice.map_or(default, |advice| advice.value);
    Ok(values.write_array(&list)?)
}

export_functions!(
    fn hipMemAdvise(address: u64, size_bytes: u64, advice: u32, ordinal: i32) -> Status {
        advise_range(address, size_bytes, advice, ordinal)
    }

    fn hipMemAdvise_v2(
        address: u64,
        size_bytes: u64,
        advice: u32,
        location: MemoryLocation,
    ) -> Status {
        advise_range(address, size_bytes, advice, convert_location(location))
    }

    fn hipMemPrefetchAsync(
        address: u64,
        size_bytes: u64,
        ordinal: i32,
        stream: StreamHandle,
    ) -> Status {
        prefetch_range(address, size_bytes, ordinal, stream)
    }

    fn hipMemPrefetchAsync_v2(
        address: u64,
        size_bytes: u64,
        location: MemoryLocation,
        _flags: u32,
        stream: StreamHandle,
    ) -> Status {
        prefetch_range(address, size_bytes, convert_location(location), stream)
    }

    fn hipMemRangeGetAttribute(
        value: Out<i32>,
        capacity_bytes: usize,
        attribute: u32,
        address: u64,
        size_bytes: u64,
    ) -> Status {
        write_range_attribute(value, capacity_bytes, attribute, address, size_bytes)
    }

    fn hipMemRangeGetAttributes(
        values: In<Out<i32>>,
        capacities: In<usize>,
        attributes: In<u32>,
        count: usize,
        address: u64,
        size_bytes: u64,
    ) -> Status {
        (0..count).try_for_each(|index| {
            let (value, capacity_bytes) =
                (values.read_element(index)?, capacities.read_element(index)?);
            write_range_attribute(
                value,
                capacity_bytes,
                attributes.read_element(index)?,
                address,
                size_bytes,
            )
        })
    }

    fn hipStreamAttachMemAsync(
        stream: StreamHandle,
        address: u64,
        _size_bytes: u64,
        flags: u32,
    ) -> Status {
        let mut state = lock_state();
        state.streams.resolve(stream)?;
        let is_valid_flag =
            matches!(flags, hipMemAttachGlobal | hipMemAttachHost | hipMemAttachSingle);
        (is_valid_flag && state.allocations.find(address).is_some()).ok_or(Error::InvalidValue)
    }
);
