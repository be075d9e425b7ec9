//! The parameters of a launch.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::memory::DevicePointer;

/// The grid and the per-workgroup resources of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LaunchConfig {
    /// Workgroups along each axis.
    pub grid: [u32; 3],
    /// Work-items in a workgroup along each axis.
    pub block: [u32; 3],
    /// The number of axes that the kernel sees in the dispatch packet.
    pub dimension_count: u32,
    pub dynamic_lds_bytes: u32,
    /// Scratch per lane beyond the fixed frame, if the kernel has a dynamic stack.
    pub stack_bytes: u32,
    /// Work-items in the last workgroup along each axis, or 0 if that one is full.
    pub remainder: [u32; 3],
    /// All workgroups are resident at once, and can synchronize with each other.
    pub is_cooperative: bool,
}

impl LaunchConfig {
    pub const DEFAULT_STACK_BYTES: u32 = 1024;

    /// A launch with no dynamic LDS, and as many dimensions as `grid` and `block` use.
    pub fn new(grid: [u32; 3], block: [u32; 3]) -> Self {
        let last_axis = (0..3).rfind(|&axis| grid[axis] > 1 || block[axis] > 1).unwrap_or(0);
        Self {
            grid,
            block,
            dimension_count: last_axis as u32 + 1,
            dynamic_lds_bytes: 0,
            stack_bytes: Self::DEFAULT_STACK_BYTES,
            remainder: [0; 3],
            is_cooperative: false,
        }
    }

    /// A launch of `global_size` work-items along each axis, whose last workgroups may be partial.
    pub fn from_global_size(global_size: [u32; 3], block: [u32; 3]) -> Self {
        // An extent of zero is rejected at launch.
        let divisors = block.map(|extent| extent.max(1));
        let grid = std::array::from_fn(|axis| global_size[axis].div_ceil(divisors[axis]));
        let remainder = std::array::from_fn(|axis| global_size[axis] % divisors[axis]);
        Self { remainder, ..Self::new(grid, block) }
    }

    pub(super) fn count_full_workgroups(&self, axis: usize) -> u32 {
        self.grid[axis] - u32::from(self.remainder[axis] != 0)
    }

    /// Work-items along `axis`; `None` if that overflows.
    pub(super) fn compute_global_size(&self, axis: usize) -> Option<u32> {
        let full_size = self.count_full_workgroups(axis).checked_mul(self.block[axis])?;
        full_size.checked_add(self.remainder[axis])
    }
}

/// The explicit arguments of a launch. The hidden ones are filled in.
#[derive(Clone, Copy, Debug)]
pub enum KernelArguments<'a> {
    /// One value per argument, like HIP's `kernelParams`.
    Values(&'a [ArgumentValue<'a>]),
    /// Already laid out as in the kernarg segment, like HIP's `extra`.
    Packed(&'a [u8]),
}

#[derive(Clone, Copy, Debug)]
pub enum ArgumentValue<'a> {
    /// A scalar, a structure or a pointer, of exactly the declared size.
    Bytes(&'a [u8]),
    Pointer(DevicePointer),
    /// An OpenCL `local` pointer to this many bytes of dynamic LDS.
    Local(u32),
    Null,
}

impl<'a> ArgumentValue<'a> {
    pub fn from_value(value: &'a impl bytemuck::NoUninit) -> Self {
        Self::Bytes(bytemuck::bytes_of(value))
    }
}

impl From<DevicePointer> for ArgumentValue<'_> {
    fn from(pointer: DevicePointer) -> Self {
        Self::Pointer(pointer)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// Results, counts and cycles.
    #[default]
    Timed,
    /// Results and counts.
    Fast,
    /// Counts and cycles, extrapolated from a sample of the grid. Only in a context do the
    /// buffers hold results, which come from fast mode.
    Estimate,
}
