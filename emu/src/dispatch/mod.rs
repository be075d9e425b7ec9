//! Validates a launch, and computes everything that its waves start from.

mod config;
mod initial_state;
mod kernarg;
mod loaded_kernel;
mod partial;
mod segments;
mod validation;

use std::sync::Arc;

use wavetank_isa::object::{Field, Image, Kernel};
use wavetank_isa::occupancy::Occupancy;

pub use self::config::{ArgumentValue, KernelArguments, LaunchConfig, Mode};
use self::initial_state::InitialState;
use self::kernarg::Kernarg;
pub use self::loaded_kernel::{LoadedImage, LoadedKernel};
use self::loaded_kernel::{WorkgroupLayout, WorkgroupShape};
use self::partial::PartialWorkgroups;
pub use self::validation::check_target;
use crate::block_cache::{KernelCode, TierUpConfig};
use crate::device::Device;
use crate::error::{ConfigError, Error};
use crate::lower::KernelConfig;
use crate::state::{LdsBounds, ScalarRegisterFile};
use crate::trace::WaveRecorder;

/// The options of a launch that the dispatch depends on.
#[derive(Clone, Copy)]
pub struct DispatchOptions {
    pub mode: Mode,
    pub is_checked: bool,
    /// Such a launch is cooperative whenever its grid is small enough.
    pub is_single_launch: bool,
    pub max_instruction_count: Option<u64>,
}

/// A validated launch.
pub struct Dispatch {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dimension_count: u32,
    pub workgroup_count: u64,
    pub device: Arc<Device>,
    pub occupancy: Arc<Occupancy>,
    pub is_checked: bool,
    pub is_single_launch: bool,
    pub is_cooperative: bool,
    /// Whether one wave could wait for another: the kernel polls, or calls code that might.
    pub may_poll: bool,
    pub image: Arc<Image>,
    /// The guest address of the image's first byte. Every PC is relative to it.
    pub image_address: u64,
    pub entry: u64,
    pub config: KernelConfig,
    pub tier_up: TierUpConfig,
    /// Static and dynamic together.
    pub lds_bytes: u32,
    pub lds_bounds: LdsBounds,
    pub scratch_bytes_per_lane: u32,
    pub max_instruction_count: Option<u64>,
    /// Set by the timed stepper.
    pub recorder: Option<Arc<WaveRecorder>>,
    /// Work-items along each axis.
    pub global_size: [u32; 3],
    partial_workgroups: Option<Box<PartialWorkgroups>>,
    descriptor_address: u64,
    pub kernarg: Vec<u8>,
    initial_state: Arc<InitialState>,
    /// With the preloaded arguments.
    initial_sgprs: ScalarRegisterFile,
}

impl Dispatch {
    /// `loaded` must have been created from `kernel`.
    pub fn new(
        kernel: &Kernel,
        loaded: &mut LoadedKernel,
        launch: &LaunchConfig,
        arguments: KernelArguments,
        options: DispatchOptions,
    ) -> Result<Self, Error> {
        let workgroup_count = validation::check_dimensions(kernel, launch)?;
        let mut kernarg = Kernarg::new(kernel, launch, arguments)?;
        let dynamic_lds_bytes = kernarg.dynamic_lds_bytes;
        let frame_bytes = kernel.descriptor.get(Field::PrivateSegmentFixedSize);
        let stack_bytes = if kernel.uses_dynamic_stack() { launch.stack_bytes } else { 0 };
        let shape = WorkgroupShape {
            block: launch.block,
            dynamic_lds_bytes,
            scratch_bytes_per_lane: (u64::from(frame_bytes) + u64::from(stack_bytes))
                .next_multiple_of(4),
            is_checked: options.is_checked,
        };
        let WorkgroupLayout { occupancy, initial_state } = loaded.get_layout(kernel, shape)?;
        let max_count = count_resident_workgroups(&loaded.device, &occupancy);
        if launch.is_cooperative && workgroup_count > max_count {
            return Err(ConfigError::CooperativeGridTooLarge { workgroup_count, max_count }.into());
        }
        let is_cooperative =
            launch.is_cooperative || options.is_single_launch && workgroup_count <= max_count;
        if is_cooperative {
            kernarg.enable_grid_sync(kernel);
        }
        let dispatch = Self {
            grid: launch.grid,
            block: launch.block,
            dimension_count: launch.dimension_count,
            workgroup_count,
            device: Arc::clone(&loaded.device),
            occupancy,
            is_checked: options.is_checked,
            is_single_launch: options.is_single_launch,
            is_cooperative,
            may_poll: loaded.may_poll,
            image: Arc::clone(&loaded.image),
            image_address: loaded.image_address,
            entry: loaded.entry,
            config: loaded.config,
            tier_up: loaded.tier_up,
            lds_bytes: kernel.static_lds_bytes() + dynamic_lds_bytes,
            lds_bounds: LdsBounds::new(kernel, dynamic_lds_bytes),
            scratch_bytes_per_lane: shape.scratch_bytes_per_lane as u32,
            max_instruction_count: options.max_instruction_count,
            recorder: None,
            global_size: std::array::from_fn(|axis| launch.compute_global_size(axis).unwrap_or(0)),
            partial_workgroups: PartialWorkgroups::new(kernel, loaded, launch)?,
            descriptor_address: kernel.descriptor_address,
            initial_sgprs: initial_state.preload_arguments(&kernarg.bytes),
            initial_state,
            kernarg: kernarg.bytes,
        };
        validation::check_scratch_capacity(&dispatch, options.mode)?;
        Ok(dispatch)
    }

    pub fn create_kernel_code(&self) -> KernelCode {
        KernelCode {
            image: Arc::clone(&self.image),
            base_address: self.image_address,
            entry_pc: self.entry,
            entry_mode: self.get_initial_mode(),
            config: self.config,
            tier_up: self.tier_up,
        }
    }

    /// The compute units, or in RDNA's WGP mode the pairs of them, that workgroups are assigned to.
    pub fn count_units(&self) -> u32 {
        count_units(&self.device, &self.occupancy)
    }

    pub fn count_resident_workgroups(&self) -> u64 {
        count_resident_workgroups(&self.device, &self.occupancy)
    }

    /// `index` counts along X first.
    pub fn get_workgroup_id(&self, index: u64) -> [u32; 3] {
        let [x, y, _] = self.grid.map(u64::from);
        if index < x {
            [index as u32, 0, 0]
        } else {
            [index % x, index / x % y, index / x / y].map(|id| id as u32)
        }
    }
}

fn count_units(device: &Device, occupancy: &Occupancy) -> u32 {
    (device.parameters().compute_units / occupancy.unit.compute_unit_count()).max(1)
}

fn count_resident_workgroups(device: &Device, occupancy: &Occupancy) -> u64 {
    u64::from(count_units(device, occupancy)) * u64::from(occupancy.workgroups_per_unit)
}
