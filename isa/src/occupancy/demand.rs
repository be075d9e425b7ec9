//! The resource requirements of a kernel and its launch.

use std::ops::RangeInclusive;

use crate::{
    object::Kernel,
    set::WaveSize,
    target::{MAX_WORKGROUP_SIZE, Target, WorkgroupMode},
};

/// The resource requirements of a compiled kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Demand {
    pub target: Target,
    /// The generic target that the code was built for, once a device's chip has replaced it.
    pub generic_target: Option<Target>,
    /// Wave slots per SIMD of the device, which may have fewer than its target.
    pub device_wave_slot_count: Option<u32>,
    pub wave: WaveSize,
    pub mode: WorkgroupMode,
    pub vgprs: u32,
    pub agprs: u32,
    /// With VCC and the other special registers.
    pub sgprs: u32,
    /// The VGPR count in the kernel descriptor. `None` means the registers in use.
    pub requested_vgprs: Option<u32>,
    pub requested_sgprs: Option<u32>,
    pub static_lds_bytes: u32,
    /// Whether its waves need scratch, for spills, private arrays or a stack.
    pub uses_scratch: bool,
    /// The block sizes that the kernel was compiled for.
    pub declared_block: RangeInclusive<u32>,
}

/// The launch parameters that affect occupancy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Launch {
    /// Work-items in a workgroup.
    pub block: u32,
    pub dynamic_lds: u32,
}

/// A request that the target cannot meet even for one workgroup.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{requested} {resource} is more than {target} allows, which is {limit}")]
pub struct ResourceLimitError {
    pub resource: &'static str,
    pub requested: u64,
    pub limit: u32,
    pub target: Target,
}

impl Demand {
    /// A kernel that uses nothing, in the target's default wave size and mode.
    pub fn new(target: Target) -> Self {
        Self {
            target,
            generic_target: None,
            device_wave_slot_count: None,
            wave: target.wave_sizes()[0],
            mode: target.workgroup_modes()[0],
            vgprs: 0,
            agprs: 0,
            sgprs: 0,
            requested_vgprs: None,
            requested_sgprs: None,
            static_lds_bytes: 0,
            uses_scratch: false,
            declared_block: 1..=MAX_WORKGROUP_SIZE,
        }
    }

    /// Reads the requirements from the descriptor and metadata of `kernel`.
    pub fn from_kernel(kernel: &Kernel) -> Self {
        let (descriptor, used) = (&kernel.descriptor, kernel.get_resources(0));
        let required_block = kernel
            .metadata
            .get_required_block()
            .map(|block| block.into_iter().fold(1, u32::saturating_mul).min(MAX_WORKGROUP_SIZE));
        Self {
            target: kernel.target(),
            generic_target: None,
            device_wave_slot_count: None,
            wave: kernel.wave_size(),
            mode: descriptor.workgroup_mode(),
            vgprs: used.vgprs,
            agprs: used.agprs,
            sgprs: used.sgprs,
            requested_vgprs: Some(descriptor.get_requested_vgpr_count()),
            requested_sgprs: descriptor.get_requested_sgpr_count(),
            static_lds_bytes: kernel.static_lds_bytes(),
            uses_scratch: used.scratch_bytes_per_lane > 0 || kernel.uses_dynamic_stack(),
            declared_block: required_block
                .map_or(1..=kernel.metadata.get_max_workgroup_size(), |size| size..=size),
        }
    }

    /// Generic code takes the capacities of the chip that it runs on.
    pub fn with_chip(self, chip: Target) -> Self {
        if self.target.is_generic() && self.target.runs_on(chip) {
            Self { target: chip, generic_target: Some(self.target), ..self }
        } else {
            self
        }
    }

    /// Takes the capacities of a device, unless the code does not run on its `chip`.
    pub fn with_device(self, chip: Target, wave_slots: u32) -> Self {
        let device_wave_slot_count = self.target.runs_on(chip).then_some(wave_slots);
        Self { device_wave_slot_count, ..self.with_chip(chip) }
    }

    /// The maximum number of waves per SIMD.
    pub fn get_wave_slot_count(&self) -> u32 {
        self.device_wave_slot_count.unwrap_or(self.target.wave_slot_count())
    }

    /// Checks `bytes_per_lane` against the target's maximum scratch size per lane.
    pub fn check_scratch_size(&self, bytes_per_lane: u64) -> Result<(), ResourceLimitError> {
        let (target, limit) = (self.target, self.target.max_scratch_bytes_per_lane(self.wave));
        if bytes_per_lane <= limit.into() {
            return Ok(());
        }
        Err(ResourceLimitError {
            resource: "bytes of scratch for each lane",
            requested: bytes_per_lane,
            limit,
            target,
        })
    }

    /// Checks each requirement against its maximum for one wave or workgroup.
    pub fn check_limits(&self, launch: Launch) -> Result<(), ResourceLimitError> {
        let target = self.target;
        let addressable = target.vgpr_file(self.wave).addressable_count;
        let lds_bytes = u64::from(self.static_lds_bytes) + u64::from(launch.dynamic_lds);
        let limits = [
            ("work-items in a workgroup", launch.block.into(), MAX_WORKGROUP_SIZE),
            ("bytes of LDS", lds_bytes, target.max_lds_bytes_per_workgroup()),
            ("AGPRs", self.agprs.into(), if target.has_agprs() { 256 } else { 0 }),
            ("VGPRs", self.vgprs.into(), addressable),
            ("VGPRs and AGPRs", self.count_used_vgprs().into(), addressable),
            ("SGPRs", self.sgprs.into(), target.max_sgpr_count()),
        ];
        let exceeded =
            limits.into_iter().find(|&(_, requested, limit)| requested > u64::from(limit));
        exceeded.map_or(Ok(()), |(resource, requested, limit)| {
            Err(ResourceLimitError { resource, requested, limit, target })
        })
    }

    /// The registers of the VGPR file that are in use, AGPRs included.
    pub fn count_used_vgprs(&self) -> u32 {
        self.target.combine_vgpr_counts(self.vgprs, self.agprs)
    }

    /// The SIMDs of the unit that holds a workgroup.
    pub fn count_simds(&self) -> u32 {
        self.target.simds_per_cu() * self.mode.compute_unit_count()
    }

    /// The waves with scratch that a unit holds, where that is fewer than its wave slots.
    pub(super) fn get_scratch_slot_count(&self) -> Option<u32> {
        let slot_count = self.target.scratch_slots_per_cu()? * self.mode.compute_unit_count();
        (slot_count < self.get_wave_slot_count() * self.count_simds()).then_some(slot_count)
    }

    pub(super) fn get_requested_vgprs(&self) -> u32 {
        self.requested_vgprs.unwrap_or(self.count_used_vgprs())
    }

    pub(super) fn count_used_sgprs(&self) -> u32 {
        self.sgprs.max(self.target.fixed_sgpr_count().unwrap_or(0))
    }

    pub(super) fn get_requested_sgprs(&self) -> u32 {
        self.requested_sgprs.unwrap_or(self.count_used_sgprs())
    }

    pub(super) fn count_waves_by_vgprs(&self) -> u32 {
        self.target.vgpr_file(self.wave).count_waves(self.get_requested_vgprs())
    }

    pub(super) fn count_waves_by_sgprs(&self) -> Option<u32> {
        self.target.sgpr_file().map(|file| file.count_waves(self.get_requested_sgprs()))
    }

    pub(super) fn count_waves_per_workgroup(&self, block: u32) -> u32 {
        block.div_ceil(self.wave.lane_count()).max(1)
    }

    pub(super) fn get_lds_bytes(&self, launch: Launch) -> u32 {
        self.static_lds_bytes.saturating_add(launch.dynamic_lds)
    }

    pub(super) fn get_allocated_lds_bytes(&self, launch: Launch) -> u32 {
        let granule = self.target.lds_granule_bytes();
        self.get_lds_bytes(launch).div_ceil(granule).saturating_mul(granule)
    }

    pub(super) fn get_lds_capacity_bytes(&self) -> u32 {
        self.target.lds_bytes_per_cu() * self.mode.compute_unit_count()
    }

    pub(super) fn compute_waves_per_simd(&self, workgroup_count: u32, launch: Launch) -> f64 {
        f64::from(workgroup_count) * f64::from(self.count_waves_per_workgroup(launch.block))
            / f64::from(self.count_simds())
    }
}
