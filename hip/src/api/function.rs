//! A kernel's attributes and occupancy.

use super::export::Plain;
use crate::abi::constants::*;
use crate::abi::structs::FunctionAttributes;
use crate::abi::{Error, FunctionHandle, Status};
use crate::ffi::Out;
use crate::runtime::device::{get_device, get_properties};
use crate::runtime::kernel::{
    compute_occupancy, count_resident_workgroups, get_max_dynamic_lds_bytes,
};
use crate::runtime::module::{get_function, get_function_name};

fn get_attributes(handle: FunctionHandle) -> Status<FunctionAttributes> {
    let (function, properties) = (get_function(handle)?, get_properties()?);
    let resources = function.kernel().get_resources(0);
    let version = 10 * properties.major + properties.minor;
    Ok(FunctionAttributes {
        binaryVersion: version,
        cacheModeCA: 0,
        constSizeBytes: 0,
        localSizeBytes: resources.scratch_bytes_per_lane.into(),
        maxDynamicSharedSizeBytes: get_max_dynamic_lds_bytes(&function, get_device()?) as i32,
        maxThreadsPerBlock: function.kernel().metadata.get_max_workgroup_size() as i32,
        numRegs: function.kernel().metadata.vgpr_count.unwrap_or(resources.vgprs) as i32,
        preferredShmemCarveout: 0,
        ptxVersion: version,
        sharedSizeBytes: resources.lds_bytes.into(),
    })
}

export_functions!(
    fn hipFuncGetAttributes(
        attributes: Out<FunctionAttributes>,
        function: FunctionHandle,
    ) -> Status {
        attributes.write(get_attributes(function)?)
    }

    fn hipFuncGetAttribute(value: Out<i32>, attribute: u32, function: FunctionHandle) -> Status {
        let attributes = get_attributes(function).or(Err(Error::InvalidHandle))?;
        value.write(match attribute {
            HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK => attributes.maxThreadsPerBlock,
            HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES => attributes.sharedSizeBytes as i32,
            HIP_FUNC_ATTRIBUTE_CONST_SIZE_BYTES => attributes.constSizeBytes as i32,
            HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES => attributes.localSizeBytes as i32,
            HIP_FUNC_ATTRIBUTE_NUM_REGS => attributes.numRegs,
            HIP_FUNC_ATTRIBUTE_PTX_VERSION => attributes.ptxVersion,
            HIP_FUNC_ATTRIBUTE_BINARY_VERSION => attributes.binaryVersion,
            HIP_FUNC_ATTRIBUTE_CACHE_MODE_CA => attributes.cacheModeCA,
            HIP_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES => {
                attributes.maxDynamicSharedSizeBytes
            }
            HIP_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT => {
                attributes.preferredShmemCarveout
            }
            _ => return Err(Error::InvalidValue),
        })
    }

    /// Only validates: a launch can use all of the LDS without opting in.
    fn hipFuncSetAttribute(function: FunctionHandle, attribute: u32, value: i32) -> Status {
        let max_lds_bytes = get_attributes(function)?.maxDynamicSharedSizeBytes;
        let valid_values = match attribute {
            hipFuncAttributeMaxDynamicSharedMemorySize => 0..=max_lds_bytes,
            hipFuncAttributePreferredSharedMemoryCarveout => -1..=100,
            _ => return Err(Error::InvalidValue),
        };
        valid_values.contains(&value).ok_or(Error::InvalidValue)
    }

    fn hipFuncSetCacheConfig(function: FunctionHandle, config: u32) -> Status {
        get_function(function)?;
        (config <= hipFuncCachePreferEqual).ok_or(Error::InvalidValue)
    }

    fn hipFuncSetSharedMemConfig(function: FunctionHandle, config: u32) -> Status {
        get_function(function)?;
        (config <= hipSharedMemBankSizeEightByte).ok_or(Error::InvalidValue)
    }

    #[alias(hipKernelNameRefByPtr)]
    fn hipKernelNameRef(function: FunctionHandle) -> Plain<u64> {
        Plain(get_function_name(function).unwrap_or(0))
    }

    #[alias(
        hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
        hipModuleOccupancyMaxActiveBlocksPerMultiprocessor,
        hipModuleOccupancyMaxActiveBlocksPerMultiprocessorWithFlags
    )]
    fn hipOccupancyMaxActiveBlocksPerMultiprocessor(
        block_count: Out<i32>,
        function: FunctionHandle,
        block_size: i32,
        dynamic_lds_bytes: u64,
    ) -> Status {
        let (function, device) = (get_function(function)?, get_device()?);
        (block_size > 0).ok_or(Error::InvalidValue)?;
        if block_size > get_properties()?.maxThreadsPerBlock
            || dynamic_lds_bytes > get_max_dynamic_lds_bytes(&function, device).into()
        {
            return block_count.write(0);
        }
        let occupancy =
            compute_occupancy(&function, device, block_size as u32, dynamic_lds_bytes as u32);
        block_count.write(occupancy.workgroups_per_unit as i32)
    }

    /// Finds the largest block that keeps the most threads resident.
    #[alias(
        hipModuleOccupancyMaxPotentialBlockSize,
        hipModuleOccupancyMaxPotentialBlockSizeWithFlags
    )]
    fn hipOccupancyMaxPotentialBlockSize(
        grid_size: Out<i32>,
        block_size: Out<i32>,
        function: FunctionHandle,
        dynamic_lds_bytes: u64,
        block_size_limit: i32,
    ) -> Status {
        let (function, device) = (get_function(function)?, get_device()?);
        (dynamic_lds_bytes <= get_max_dynamic_lds_bytes(&function, device).into())
            .ok_or(Error::InvalidValue)?;
        let requested_limit = if block_size_limit > 0 { block_size_limit as u32 } else { u32::MAX };
        let max_size = function.kernel().metadata.get_max_workgroup_size().min(requested_limit);
        let lane_count = function.kernel().wave_size().lane_count();
        let sizes = (1..=max_size.div_ceil(lane_count))
            .map(|wave_count| (wave_count * lane_count).min(max_size));
        let candidates = sizes.map(|size| {
            let occupancy = compute_occupancy(&function, device, size, dynamic_lds_bytes as u32);
            (size, count_resident_workgroups(&occupancy, device))
        });
        let (size, count) =
            candidates.max_by_key(|(size, count)| size * count).ok_or(Error::InvalidValue)?;
        grid_size.write(count as i32).and(block_size.write(size as i32))
    }
);
