//! Device enumeration, properties, limits and synchronization.

use crate::abi::attributes::find_attribute;
use crate::abi::constants::*;
use crate::abi::properties::{DeviceProperties, Hip5DeviceProperties};
use crate::abi::{Error, Status};
use crate::ffi::{CText, In, Out};
use crate::runtime::capture::check_uncapturable_call;
use crate::runtime::device::{check_ordinal, get_device, get_properties};
use crate::runtime::lifecycle::reset_device;
use crate::runtime::stream::wait_for_all_streams;
use crate::runtime::{lock_context, lock_state, take_fault};

const PCI_BUS_ID: &str = "0000:00:00.0";

fn get_properties_by_ordinal(ordinal: i32) -> Status<&'static DeviceProperties> {
    check_ordinal(ordinal).and_then(|()| get_properties())
}

pub(super) fn set_device_flags(flags: u32) -> Status {
    let is_known =
        flags & !(hipDeviceScheduleMask | hipDeviceMapHost | hipDeviceLmemResizeToMax) == 0;
    (is_known && (flags & hipDeviceScheduleMask).count_ones() <= 1).ok_or(Error::InvalidValue)?;
    lock_state().settings.flags = flags & hipDeviceScheduleMask;
    Ok(())
}

export_functions!(
    fn hipGetDeviceCount(count: Out<i32>) -> Status {
        count.write(1)
    }

    #[alias(hipCtxGetDevice)]
    fn hipGetDevice(ordinal: Out<i32>) -> Status {
        ordinal.write(0)
    }

    fn hipSetDevice(ordinal: i32) -> Status {
        check_ordinal(ordinal)
    }

    fn hipSetValidDevices(ordinals: In<i32>, count: i32) -> Status {
        (0..=1).contains(&count).ok_or(Error::InvalidValue)?;
        ordinals.read_array(count as usize)?.into_iter().try_for_each(check_ordinal)
    }

    fn hipDeviceGet(device: Out<i32>, ordinal: i32) -> Status {
        check_ordinal(ordinal)?;
        device.write(ordinal)
    }

    #[alias(hipChooseDeviceR0000, hipChooseDeviceR0600)]
    fn hipChooseDevice(ordinal: Out<i32>, properties: In<u8>) -> Status {
        properties.check_non_null()?;
        ordinal.write(0)
    }

    fn hipGetDevicePropertiesR0600(properties: Out<DeviceProperties>, ordinal: i32) -> Status {
        properties.write(*get_properties_by_ordinal(ordinal)?)
    }

    #[alias(hipGetDevicePropertiesR0000)]
    fn hipGetDeviceProperties(properties: Out<Hip5DeviceProperties>, ordinal: i32) -> Status {
        let current = get_properties_by_ordinal(ordinal)?;
        let stepping =
            get_device()?.target.name().chars().last().and_then(|digit| digit.to_digit(16));
        let architecture = 100 * current.major + 10 * current.minor + stepping.unwrap_or(0) as i32;
        properties.write(Hip5DeviceProperties::new(current, architecture))
    }

    fn hipDeviceGetAttribute(value: Out<i32>, attribute: u32, ordinal: i32) -> Status {
        let properties = get_properties_by_ordinal(ordinal)?;
        value
            .write(find_attribute(get_device()?, properties, attribute).ok_or(Error::InvalidValue)?)
    }

    fn hipDeviceComputeCapability(major: Out<i32>, minor: Out<i32>, ordinal: i32) -> Status {
        let properties = get_properties_by_ordinal(ordinal)?;
        major.write(properties.major).and(minor.write(properties.minor))
    }

    fn hipDeviceGetName(name: CText, capacity_bytes: i32, ordinal: i32) -> Status {
        check_ordinal(ordinal)?;
        (capacity_bytes > 0).ok_or(Error::InvalidValue)?;
        Ok(name.write_text(&get_device()?.name, capacity_bytes as usize)?)
    }

    fn hipDeviceGetUuid(uuid: Out<[u8; 16]>, ordinal: i32) -> Status {
        uuid.write(get_properties_by_ordinal(ordinal)?.uuid)
    }

    fn hipDeviceGetPCIBusId(bus_id: CText, capacity_bytes: i32, ordinal: i32) -> Status {
        check_ordinal(ordinal)?;
        bus_id.write_text(PCI_BUS_ID, capacity_bytes.max(0) as usize)?;
        (capacity_bytes > PCI_BUS_ID.len() as i32).ok_or(Error::InvalidValue)
    }

    fn hipDeviceGetByPCIBusId(ordinal: Out<i32>, bus_id: CText) -> Status {
        (bus_id.read_text()? == PCI_BUS_ID).ok_or(Error::InvalidValue)?;
        ordinal.write(0)
    }

    fn hipDeviceTotalMem(size_bytes: Out<u64>, ordinal: i32) -> Status {
        size_bytes.write(get_properties_by_ordinal(ordinal)?.totalGlobalMem)
    }

    fn hipMemGetInfo(free_bytes: Out<u64>, total_bytes: Out<u64>) -> Status {
        let capacity_bytes = get_properties()?.totalGlobalMem;
        free_bytes.write_if_non_null(capacity_bytes - lock_state().allocations.device_bytes());
        total_bytes.write_if_non_null(capacity_bytes);
        Ok(())
    }

    #[alias(hipCtxSynchronize)]
    fn hipDeviceSynchronize() -> Status {
        check_uncapturable_call()?;
        wait_for_all_streams();
        take_fault()
    }

    fn hipDeviceReset() -> Status {
        reset_device()
    }

    fn hipSetDeviceFlags(flags: u32) -> Status {
        set_device_flags(flags)
    }

    #[alias(hipCtxGetFlags)]
    fn hipGetDeviceFlags(flags: Out<u32>) -> Status {
        flags.write(lock_state().settings.flags)
    }

    fn hipDeviceGetLimit(value: Out<u64>, limit: u32) -> Status {
        value.write(match limit {
            hipLimitStackSize => lock_state().settings.stack_bytes.into(),
            hipLimitMallocHeapSize => lock_context()?.heap_size(),
            hipLimitPrintfFifoSize => return Err(Error::UnsupportedLimit),
            _ => return Err(Error::InvalidValue),
        })
    }

    fn hipDeviceSetLimit(limit: u32, value: u64) -> Status {
        match limit {
            hipLimitStackSize => {
                let target = get_device()?.target;
                let max_bytes = target.max_scratch_bytes_per_lane(target.wave_sizes()[0]);
                (value <= max_bytes.into()).ok_or(Error::InvalidValue)?;
                lock_state().settings.stack_bytes = value as u32;
                Ok(())
            }
            hipLimitMallocHeapSize => {
                (value <= get_properties()?.totalGlobalMem).ok_or(Error::InvalidValue)?;
                lock_context()?.set_heap_size(value);
                Ok(())
            }
            hipLimitPrintfFifoSize => Err(Error::UnsupportedLimit),
            _ => Err(Error::InvalidValue),
        }
    }

    /// The caches and the LDS banks of AMD GPUs are not configurable.
    #[alias(hipCtxSetCacheConfig)]
    fn hipDeviceSetCacheConfig(config: u32) -> Status {
        (config <= hipFuncCachePreferEqual).ok_or(Error::InvalidValue)
    }

    #[alias(hipCtxGetCacheConfig)]
    fn hipDeviceGetCacheConfig(config: Out<u32>) -> Status {
        config.write(0)
    }

    #[alias(hipCtxSetSharedMemConfig)]
    fn hipDeviceSetSharedMemConfig(config: u32) -> Status {
        (config <= hipSharedMemBankSizeEightByte).ok_or(Error::InvalidValue)
    }

    #[alias(hipCtxGetSharedMemConfig)]
    fn hipDeviceGetSharedMemConfig(config: Out<u32>) -> Status {
        config.write(hipSharedMemBankSizeFourByte)
    }

    /// A device is not its own peer.
    fn hipDeviceCanAccessPeer(can_access: Out<i32>, ordinal: i32, peer: i32) -> Status {
        check_ordinal(ordinal).and(check_ordinal(peer))?;
        can_access.write(0)
    }

    /// Each of these needs a second device.
    #[alias(
        hipDeviceDisablePeerAccess,
        hipDeviceGetP2PAttribute,
        hipExtGetLinkTypeAndHopCount,
        hipCtxEnablePeerAccess,
        hipCtxDisablePeerAccess
    )]
    fn hipDeviceEnablePeerAccess() -> Status {
        Err(Error::InvalidDevice)
    }
);
