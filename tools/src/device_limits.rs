//! A device's capacities as HIP reports them. As in ROCm, a multiprocessor is a WGP from gfx10 on.

use wavetank_emu::Device;

#[derive(Clone, Copy, Debug)]
pub struct DeviceLimits {
    pub multiprocessor_count: u32,
    pub lane_count: u32,
    /// For each multiprocessor, as `register_count` is.
    pub wave_count: u32,
    /// One for each lane of each VGPR.
    pub register_count: u32,
    /// For each workgroup.
    pub lds_bytes: u32,
    pub clock_khz: u32,
    pub memory_bytes: u64,
    pub memory_clock_khz: u32,
    pub memory_bus_bits: u32,
}

impl DeviceLimits {
    pub fn from_device(device: &Device) -> Self {
        let (target, parameters) = (device.target, device.parameters());
        let wave_size = target.wave_sizes()[0];
        let lane_count = wave_size.lane_count();
        let cu_count_per_unit = target.workgroup_modes()[0].compute_unit_count();
        let simd_count = cu_count_per_unit * target.simds_per_cu();
        let (memory_gib, memory_bus_bits) = find_memory(&device.name)
            .or_else(|| find_memory(&Device::find_default_for_target(target).name))
            .unwrap_or((16, 256));
        // Programs compute the bandwidth as 2 × clock × bus width.
        let memory_clock_khz = parameters.dram_gb_s * 1e6 / 2.0 / f64::from(memory_bus_bits / 8);
        Self {
            multiprocessor_count: (parameters.compute_units / cu_count_per_unit).max(1),
            lane_count,
            wave_count: simd_count * parameters.wave_slots,
            register_count: simd_count * target.vgpr_file(wave_size).register_count * lane_count,
            lds_bytes: target.max_lds_bytes_per_workgroup(),
            clock_khz: parameters.clock_mhz * 1000,
            memory_bytes: memory_gib << 30,
            memory_clock_khz: memory_clock_khz as u32,
            memory_bus_bits,
        }
    }
}

/// The capacity in GiB and the bus width in bits, which the cycle model does not need.
fn find_memory(device_name: &str) -> Option<(u64, u32)> {
    Some(match device_name {
        "mi25" => (16, 2048),
        "mi50" | "mi100" => (32, 4096),
        "mi210" => (64, 4096),
        "mi300a" => (128, 8192),
        "mi300x" => (192, 8192),
        "mi355x" => (288, 8192),
        "rx580" | "rx5700xt" => (8, 256),
        "rx6900xt" | "rx9070xt" => (16, 256),
        "rx7900xtx" => (24, 384),
        "radeon8060s" => (96, 256),
        _ => return None,
    })
}
