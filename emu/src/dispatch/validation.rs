//! Checks a launch against the limits of the kernel, the device and the host.

use wavetank_isa::object::Kernel;
use wavetank_isa::target::Target;

use super::{Dispatch, LaunchConfig, Mode};
use crate::device::Device;
use crate::error::{ConfigError, Error};
use crate::memory::Buffer;

/// The limit on the total scratch of all resident waves.
const MAX_RESIDENT_SCRATCH_BYTES: u64 = 16 << 30;

/// Up to this much scratch is assumed to be available, which saves a launch two system calls.
const MAX_UNPROBED_SCRATCH_BYTES: u64 = 1 << 20;

const MAX_WORKGROUP_COUNT: u64 = 1 << 32;

/// Architected SGPRs hold the Y and Z workgroup ids in 16 bits each.
const MAX_PACKED_WORKGROUP_COUNT: u32 = 1 << 16;

pub fn check_target(code_target: Target, device: &Device) -> Result<(), Error> {
    code_target.runs_on(device.target).ok_or_else(|| Error::TargetMismatch {
        code_target,
        device_name: device.name.clone(),
        device_target: device.target,
    })
}

/// Returns the workgroup count.
pub(super) fn check_dimensions(kernel: &Kernel, config: &LaunchConfig) -> Result<u64, ConfigError> {
    let LaunchConfig { grid, block, remainder, .. } = *config;
    let [workgroup_count, work_item_count] =
        [grid, block].map(|extents| extents.into_iter().map(u128::from).product::<u128>());
    if workgroup_count == 0 || work_item_count == 0 {
        return Err(ConfigError::ZeroExtent);
    }
    if let Some(required) =
        kernel.metadata.get_required_block().filter(|&required| required != block)
    {
        return Err(ConfigError::BlockMismatch { block, required });
    }
    let max_count = kernel.metadata.get_max_workgroup_size();
    if work_item_count > max_count.into() {
        return Err(ConfigError::BlockTooLarge { work_item_count, max_count });
    }
    if (0..3).any(|axis| remainder[axis] >= block[axis]) {
        return Err(ConfigError::RemainderTooLarge { remainder, block });
    }
    if (0..3).any(|axis| config.compute_global_size(axis).is_none()) {
        return Err(ConfigError::TooManyWorkItems);
    }
    if workgroup_count > MAX_WORKGROUP_COUNT.into() {
        return Err(ConfigError::TooManyWorkgroups { max_count: MAX_WORKGROUP_COUNT });
    }
    let target = kernel.target();
    if target.has_architected_sgprs() && grid[1].max(grid[2]) > MAX_PACKED_WORKGROUP_COUNT {
        return Err(ConfigError::GridAxisTooLarge {
            target,
            max_count: MAX_PACKED_WORKGROUP_COUNT,
        });
    }
    Ok(workgroup_count as u64)
}

/// Waves allocate their scratch as they start, when it is too late to reject the launch.
pub(super) fn check_scratch_capacity(dispatch: &Dispatch, mode: Mode) -> Result<(), ConfigError> {
    let workgroup_count = match mode {
        Mode::Fast => 1,
        _ => dispatch.workgroup_count.min(dispatch.count_resident_workgroups()),
    };
    let wave_count = workgroup_count * u64::from(dispatch.occupancy.waves_per_workgroup);
    let copy_count = if dispatch.is_checked { 2 } else { 1 };
    let size_bytes = wave_count * dispatch.get_scratch_bytes_per_wave() * copy_count;
    let max_bytes = MAX_RESIDENT_SCRATCH_BYTES;
    let is_available = size_bytes <= MAX_UNPROBED_SCRATCH_BYTES
        || size_bytes <= max_bytes && Buffer::zeroed(size_bytes as usize).is_ok();
    is_available.ok_or(ConfigError::ScratchCapacity { wave_count, size_bytes, max_bytes })
}
