//! The emulated device: its selection, its properties and its settings.

use std::sync::OnceLock;

use bytemuck::Zeroable;
use wavetank_emu::{Device, LaunchConfig};
use wavetank_isa::target::{Family, MAX_WORKGROUP_SIZE, Target, TargetId};
use wavetank_tools::device_limits::DeviceLimits;

use super::lock_state;
use crate::abi::properties::DeviceProperties;
use crate::abi::{Error, Status};
use crate::diagnostics::{get_recorder, report_error};

/// The alignment of the rows of a pitched allocation.
pub const PITCH_ALIGNMENT: u64 = 256;

/// The bits of `hipDeviceArch_t` that ROCm sets: all atomics, doubles, warp vote, ballot and
/// shuffle, the system fence and 3D grids.
const ARCHITECTURE_FEATURES: u32 = 0b0_1001_0111_1111_1111;

/// What the program can set for the device.
pub struct Settings {
    pub flags: u32,
    pub stack_bytes: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self { flags: 0, stack_bytes: LaunchConfig::DEFAULT_STACK_BYTES }
    }
}

/// The first call selects the device, from the fat binaries that are registered by then. It locks
/// the state.
pub fn get_device() -> Status<&'static Device> {
    static DEVICE: OnceLock<Status<Device>> = OnceLock::new();
    let select_device = || {
        let targets = lock_state().modules.sample_targets();
        let device = get_recorder()?.select_device(&targets);
        device.map_err(|error| report_error(Error::NoDevice, error))
    };
    DEVICE.get_or_init(select_device).as_ref().map_err(|&error| error)
}

/// There is one device, with ordinal 0.
pub fn check_ordinal(ordinal: i32) -> Status {
    (ordinal == 0).ok_or(Error::InvalidDevice)
}

/// The major and minor version in a name such as gfx90a or gfx1100.
fn get_isa_version(target: Target) -> (i32, i32) {
    let digits = target.name().trim_start_matches("gfx");
    let (major, rest) = digits.split_at(digits.len().saturating_sub(2));
    (major.parse().unwrap_or(0), rest.get(..1).and_then(|minor| minor.parse().ok()).unwrap_or(0))
}

/// The target with the features that ROCm reports by default.
fn get_target_id(target: Target) -> TargetId {
    let id = TargetId::from(target);
    let has_xnack = (Family::Gfx9..=Family::Gfx10).contains(&target.family());
    TargetId { sramecc: id.has_sram_ecc().then_some(true), xnack: has_xnack.then_some(false), ..id }
}

fn to_c_array<const N: usize>(text: &str) -> [u8; N] {
    let mut array = [0; N];
    array[..N - 1].iter_mut().zip(text.bytes()).for_each(|(element, byte)| *element = byte);
    array
}

pub fn get_properties() -> Status<&'static DeviceProperties> {
    static PROPERTIES: OnceLock<DeviceProperties> = OnceLock::new();
    let device = get_device()?;
    Ok(PROPERTIES.get_or_init(|| build_properties(device)))
}

/// Texture and surface limits are 0.
fn build_properties(device: &Device) -> DeviceProperties {
    let (target, parameters) = (device.target, device.parameters());
    let limits = DeviceLimits::from_device(device);
    let DeviceLimits { lane_count, wave_count, .. } = limits;
    let (register_count, lds_bytes) = (limits.register_count as i32, u64::from(limits.lds_bytes));
    let (major, minor) = get_isa_version(target);
    let l2_bytes = parameters.l2_kib as i32 * 1024;
    DeviceProperties {
        name: to_c_array(&device.name),
        uuid: to_c_array(&device.name),
        gcnArchName: to_c_array(&get_target_id(target).to_string()),
        major,
        minor,
        arch: ARCHITECTURE_FEATURES,
        clockRate: limits.clock_khz as i32,
        clockInstructionRate: limits.clock_khz as i32,

        multiProcessorCount: limits.multiprocessor_count as i32,
        warpSize: lane_count as i32,
        maxThreadsPerBlock: MAX_WORKGROUP_SIZE as i32,
        maxThreadsDim: [MAX_WORKGROUP_SIZE as i32; 3],
        maxGridSize: [i32::MAX, 1 << 16, 1 << 16],
        maxThreadsPerMultiProcessor: (wave_count * lane_count) as i32,
        maxBlocksPerMultiProcessor: wave_count as i32,
        regsPerBlock: register_count,
        regsPerMultiprocessor: register_count,
        sharedMemPerBlock: lds_bytes,
        sharedMemPerBlockOptin: lds_bytes,
        sharedMemPerMultiprocessor: lds_bytes,
        maxSharedMemoryPerMultiProcessor: lds_bytes,

        totalGlobalMem: limits.memory_bytes,
        totalConstMem: i32::MAX as u64,
        memoryBusWidth: limits.memory_bus_bits as i32,
        memoryClockRate: limits.memory_clock_khz as i32,
        l2CacheSize: l2_bytes,
        persistingL2CacheMaxSize: l2_bytes,
        memPitch: i32::MAX as u64,
        textureAlignment: PITCH_ALIGNMENT,
        texturePitchAlignment: PITCH_ALIGNMENT,
        surfaceAlignment: PITCH_ALIGNMENT,

        asyncEngineCount: 1,
        canMapHostMemory: 1,
        canUseHostPointerForRegisteredMem: 1,
        concurrentKernels: 1,
        concurrentManagedAccess: 1,
        cooperativeLaunch: 1,
        deviceOverlap: 1,
        globalL1CacheSupported: 1,
        hostNativeAtomicSupported: 1,
        hostRegisterSupported: 1,
        localL1CacheSupported: 1,
        managedMemory: 1,
        memoryPoolsSupported: 1,
        streamPrioritiesSupported: 1,
        unifiedAddressing: 1,
        ..Zeroable::zeroed()
    }
}
