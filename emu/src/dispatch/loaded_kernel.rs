//! What every launch of a kernel shares: its relocated image and the results of its analyses.

use std::collections::BTreeSet;
use std::sync::Arc;

use wavetank_isa::analysis::find_live_in_vgprs;
use wavetank_isa::object::{CodeObject, Field, Image, Kernel, MAX_IMAGE_BYTES};
use wavetank_isa::occupancy::{self, Demand, Occupancy};

use super::initial_state::InitialState;
use crate::block_cache::{TierUpConfig, may_poll};
use crate::device::Device;
use crate::error::{ConfigError, Error};
use crate::host::SimdLevel;
use crate::lower::KernelConfig;
use crate::memory::layout::{MAX_BUFFER_BYTES, Region};
use crate::memory::{AddressSpace, AllocationKind, Buffer};

/// Firmware that preloads arguments skips this prologue, which would load them.
const PRELOAD_PROLOGUE_BYTES: u64 = 256;

const IMAGE_ALIGNMENT: u64 = 4096;

/// A code object, relocated to `address`. Instructions are decoded from this immutable copy.
#[derive(Clone)]
pub struct LoadedImage {
    pub address: u64,
    contents: Arc<Image>,
}

impl LoadedImage {
    pub fn find_free_address(address_space: &AddressSpace) -> Result<u64, Error> {
        // The size is known only after relocation, so require space for the largest image and its GOT.
        let max_bytes = 2 * MAX_IMAGE_BYTES;
        (address_space.find_free_address(Region::Image, max_bytes))
            .map_err(Error::from_allocation(max_bytes as usize))
    }

    /// Relocates `object` to `address`, and maps it there.
    pub fn load(
        object: &CodeObject,
        address: u64,
        address_space: &mut AddressSpace,
    ) -> Result<Self, Error> {
        let invalid = |size_bytes| Error::InvalidAddress { address, size_bytes };
        if address.wrapping_sub(Region::Image.address()) >= MAX_BUFFER_BYTES
            || !address.is_multiple_of(IMAGE_ALIGNMENT)
        {
            return Err(invalid(0));
        }
        let image = Self { address, contents: Arc::new(object.load_image(address)?) };
        let size_bytes = image.contents.bytes.len() as u64;
        address_space.is_vacant(address, size_bytes).ok_or(invalid(size_bytes))?;
        image.map_initial_contents(address_space)?;
        Ok(image)
    }

    pub fn may_poll(&self, kernel: &Kernel) -> bool {
        kernel.dialect().is_none_or(|dialect| may_poll(&self.contents, kernel, dialect))
    }

    /// Gives the global variables their initial values.
    pub fn map_initial_contents(&self, address_space: &mut AddressSpace) -> Result<(), Error> {
        let bytes = &self.contents.bytes;
        let buffer = Buffer::of(bytes).map_err(Error::from_allocation(bytes.len()))?;
        address_space.map_buffer(self.address, AllocationKind::Image, buffer);
        Ok(())
    }
}

/// The parameters of a launch that determine its occupancy and the initial state of its waves.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct WorkgroupShape {
    pub block: [u32; 3],
    pub dynamic_lds_bytes: u32,
    pub scratch_bytes_per_lane: u64,
    /// The checker requires every register to be cleared, not only the live-in ones.
    pub is_checked: bool,
}

#[derive(Clone)]
pub(super) struct WorkgroupLayout {
    pub occupancy: Arc<Occupancy>,
    pub initial_state: Arc<InitialState>,
}

/// A kernel, analyzed for one device.
pub struct LoadedKernel {
    pub(super) device: Arc<Device>,
    pub(super) image: Arc<Image>,
    pub(super) image_address: u64,
    pub(super) entry: u64,
    pub(super) config: KernelConfig,
    pub(super) tier_up: TierUpConfig,
    pub(super) may_poll: bool,
    /// `None` if any vector register may be live-in.
    live_in_vgprs: Option<BTreeSet<usize>>,
    last_layout: Option<(WorkgroupShape, WorkgroupLayout)>,
}

impl LoadedKernel {
    /// `kernel` belongs to `object`, and `image` was loaded from it.
    pub fn new(
        object: &CodeObject,
        kernel: &Kernel,
        image: &LoadedImage,
        device: Arc<Device>,
        simd_level: SimdLevel,
        tier_up: TierUpConfig,
    ) -> Result<Self, Error> {
        let descriptor = &kernel.descriptor;
        let dialect = (kernel.dialect()).ok_or_else(|| {
            Error::Unsupported(format!("the instructions of {}", kernel.target()))
        })?;
        if descriptor.is_set(Field::DynamicVgprs) {
            return Err(Error::Unsupported("dynamic VGPR allocation".into()));
        }
        let config = KernelConfig {
            dialect,
            simd_level,
            vgpr_count: descriptor.get_allocated_arch_vgpr_count().min(256),
            agpr_count: descriptor.get_allocated_agpr_count(),
            sgpr_count: descriptor.get_allocated_sgpr_count().min(106),
            has_sram_ecc: object.id.has_sram_ecc(),
            clock_mhz: device.parameters().clock_mhz,
            reference_clock_mhz: device.parameters().reference_clock_mhz,
        };
        let has_preload = descriptor.is_set(Field::KernargPreloadLength);
        let entry = kernel.entry.wrapping_add(if has_preload { PRELOAD_PROLOGUE_BYTES } else { 0 });
        let end = kernel.entry.saturating_add(kernel.code_size);
        let code = image.contents.bytes.get(entry as usize..end as usize);
        Ok(Self {
            device,
            image: Arc::clone(&image.contents),
            image_address: image.address,
            entry,
            config,
            tier_up,
            may_poll: may_poll(&image.contents, kernel, dialect),
            live_in_vgprs: code
                .and_then(|code| find_live_in_vgprs(dialect, code, config.vgpr_count)),
            last_layout: None,
        })
    }

    /// Reuses the previous result if `shape` is unchanged.
    pub(super) fn get_layout(
        &mut self,
        kernel: &Kernel,
        shape: WorkgroupShape,
    ) -> Result<WorkgroupLayout, ConfigError> {
        if let Some((_, layout)) = self.last_layout.as_ref().filter(|(last, _)| *last == shape) {
            return Ok(layout.clone());
        }
        let occupancy = Arc::new(self.compute_occupancy(kernel, shape)?);
        let live_in_vgprs = self.live_in_vgprs.as_ref().filter(|_| !shape.is_checked);
        let initial_state =
            Arc::new(InitialState::new(kernel, &self.config, shape, live_in_vgprs)?);
        let layout = WorkgroupLayout { occupancy, initial_state };
        self.last_layout = Some((shape, layout.clone()));
        Ok(layout)
    }

    fn compute_occupancy(
        &self,
        kernel: &Kernel,
        shape: WorkgroupShape,
    ) -> Result<Occupancy, ConfigError> {
        let uses_scratch = shape.scratch_bytes_per_lane > 0;
        let demand = Demand { uses_scratch, ..Demand::from_kernel(kernel) }
            .with_device(self.device.target, self.device.parameters().wave_slots);
        let launch = occupancy::Launch {
            block: shape.block.iter().product(),
            dynamic_lds: shape.dynamic_lds_bytes,
        };
        demand.check_limits(launch)?;
        demand.check_scratch_size(shape.scratch_bytes_per_lane)?;
        let occupancy = Occupancy::of(&demand, launch);
        if occupancy.workgroups_per_unit == 0 {
            return Err(ConfigError::VgprCapacity {
                wave_count: occupancy.waves_per_workgroup,
                vgpr_count: kernel.descriptor.get_allocated_vgpr_count(),
                simd_count: occupancy.simds_per_unit,
            });
        }
        Ok(occupancy)
    }
}
