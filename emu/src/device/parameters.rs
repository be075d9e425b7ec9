//! The parameters of a device, each declared once with its description and its valid range.

use std::ops::RangeInclusive;

/// One key of a device file.
pub struct Key {
    pub name: &'static str,
    pub meaning: &'static str,
    pub range: RangeInclusive<f64>,
    pub is_integer: bool,
    pub get: fn(&Parameters) -> f64,
    pub set: fn(&mut Parameters, f64),
}

macro_rules! parameters {
    ($(#[doc = $meaning:literal] $name:ident: $ty:ident = $min:literal..=$max:literal,)*) => {
        /// The parameters of the cycle model for one device.
        ///
        /// Cycles are those of the shader clock. A level's latency is the total time of a load that
        /// this level serves on an idle device, excluding the load's occupancy of L1 or LDS.
        #[derive(Clone, Debug, Default, PartialEq)]
        #[non_exhaustive]
        pub struct Parameters {
            $(#[doc = $meaning] pub $name: $ty,)*
        }

        pub const KEYS: &[Key] = &[$(Key {
            name: stringify!($name),
            meaning: $meaning.trim_ascii(),
            range: $min as f64..=$max as f64,
            is_integer: 0.5 as $ty == 0 as $ty,
            get: |parameters| parameters.$name.into(),
            set: |parameters, value| parameters.$name = value as $ty,
        },)*];
    };
}

parameters! {
    /// Compute units in all
    compute_units: u32 = 1..=1024,
    /// Dies (XCDs), each with its own dispatcher and L2
    dies: u32 = 1..=16,
    /// Shader engines on each die
    shader_engines: u32 = 1..=32,
    /// The shader clock
    clock_mhz: u32 = 100..=10_000,
    /// The reference clock, at which the real-time counter runs
    reference_clock_mhz: u32 = 1..=10_000,

    /// The most waves that one SIMD holds
    wave_slots: u32 = 4..=20,
    /// Cycles between two workgroups that one die starts
    workgroup_cycles: f64 = 0.1..=1000,
    /// Cycles between two waves that one shader engine starts
    wave_cycles: f64 = 0.1..=1000,
    /// Cycles from a vacancy to the next workgroup's first instruction
    launch_latency: u32 = 1..=100_000,

    /// How many times longer a double-precision instruction takes
    double_slowdown: u32 = 1..=64,
    /// How many times longer a 32-bit integer multiply takes
    multiply_slowdown: u32 = 1..=64,
    /// Waves whose f32 add, multiply or FMA one SIMD executes at once
    f32_coissue: u32 = 1..=2,
    /// Cycles until other instructions than vector ones can follow a vector result; RDNA only
    vector_result_latency: u32 = 0..=100,
    /// Cycles that a taken branch adds
    branch_cycles: u32 = 0..=1000,
    /// LDS banks, each a dword wide
    lds_banks: u32 = 16..=64,
    /// Latency of LDS
    lds_latency: u32 = 1..=100_000,

    /// Compute units that share a scalar and an instruction cache
    scalar_sharers: u32 = 1..=16,
    /// Size of a scalar cache
    scalar_kib: u32 = 1..=1024,
    /// Latency of a scalar cache
    scalar_latency: u32 = 1..=100_000,
    /// Size of an instruction cache
    instruction_kib: u32 = 1..=1024,
    /// Code that it prefetches beyond a wave's position
    instruction_prefetch_bytes: u32 = 0..=4096,

    /// Size of a compute unit's vector cache (L0 on RDNA)
    l1_kib: u32 = 1..=1024,
    /// Latency of that cache
    l1_latency: u32 = 1..=100_000,
    /// Lines that one of its sets holds
    l1_ways: u32 = 1..=64,
    /// Addresses that differ by a multiple of this share a set; a power of two
    l1_conflict_kib: u32 = 1..=1_048_576,
    /// The least that a miss fetches, 64 or 128
    fill_bytes: u32 = 64..=128,
    /// Bytes a cycle between a compute unit and the next level
    link_bytes: f64 = 1..=1024,
    /// Lines that a compute unit can have on their way
    misses_in_flight: u32 = 1..=4096,

    /// Size of a shader array's cache (L1 on RDNA); 0 if there is none
    array_kib: u32 = 0..=4096,
    /// Compute units that share that cache
    array_sharers: u32 = 1..=64,
    /// Latency of that cache
    array_latency: u32 = 1..=100_000,
    /// Bytes a cycle that it serves
    array_bytes: f64 = 1..=4096,

    /// Size of one die's L2
    l2_kib: u32 = 16..=131_072,
    /// Channels of one die's L2
    l2_channels: u32 = 1..=256,
    /// 1 if lines fall on its sets at random, 0 if neighbours spread evenly
    l2_scatters: u32 = 0..=1,
    /// The least that a miss in L2 fetches, 64 or 128
    l2_fill_bytes: u32 = 64..=128,
    /// Latency of L2
    l2_latency: u32 = 1..=100_000,
    /// Cycles until L2 has acknowledged a store
    store_latency: u32 = 1..=100_000,
    /// Bytes a cycle that a channel reads
    l2_read_bytes: f64 = 1..=1024,
    /// Bytes a cycle that a channel writes
    l2_write_bytes: f64 = 1..=1024,
    /// The share of a sector's time that a write of at most half of it takes
    l2_partial_write_share: f64 = 0.05..=1,
    /// Cycles that a full load adds to its latency
    l2_contention: u32 = 0..=100_000,

    /// 1 if atomics execute in the memory beyond L2, 0 if in L2
    atomics_bypass_l2: u32 = 0..=1,
    /// Cycles between two atomic operations in one channel
    atomic_channel_cycles: f64 = 0..=1000,
    /// Cycles for which an atomic instruction holds a sector
    atomic_cycles: f64 = 0.1..=1000,
    /// Cycles that each further lane on the same address adds
    atomic_lane_cycles: f64 = 0..=1000,
    /// The share of those cycles that a lane adds whose compare-and-swap fails
    failed_cas_share: f64 = 0..=1,

    /// Memory that a die reaches without a TLB miss
    tlb_mib: u32 = 2..=65_536,
    /// Cycles that a TLB miss adds
    tlb_miss_cycles: u32 = 0..=100_000,

    /// Size of the last-level (Infinity) cache; 0 if there is none
    l3_mib: u32 = 0..=2048,
    /// Latency of that cache
    l3_latency: u32 = 1..=100_000,
    /// Its bandwidth for reads
    l3_read_gb_s: f64 = 1..=100_000,
    /// Its bandwidth for writes
    l3_write_gb_s: f64 = 1..=100_000,
    /// Cycles that a full load adds to its latency
    l3_contention: u32 = 0..=100_000,

    /// Peak bandwidth of DRAM
    dram_gb_s: f64 = 1..=100_000,
    /// Latency of DRAM
    dram_latency: u32 = 1..=100_000,
    /// The share of the peak that one stream of reads gets
    dram_read_share: f64 = 0.05..=1,
    /// The share of the peak that one stream of writes gets
    dram_write_share: f64 = 0.05..=1,
    /// The bytes that a channel could have moved while it turns to another stream
    dram_switch_bytes: f64 = 0..=4096,
    /// Cycles that a full load adds to its latency
    dram_contention: u32 = 0..=100_000,
    /// Twice the cycles that a full load, half of it writes, adds to a read
    dram_turnaround: u32 = 0..=100_000,
}
