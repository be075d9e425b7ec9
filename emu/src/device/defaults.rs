//! The values of the parameters that a device file may omit.

use wavetank_isa::target::{Family, Target};

use super::Provenance::{self, Documented, Guessed};

/// A key, its value, and the source of that value.
pub type DefaultValue = (&'static str, (f64, Provenance));

/// For a file without a base. Each value leaves the effect of the required parameters unchanged.
pub const BASELESS_DEFAULTS: [DefaultValue; 3] = [
    ("l1_conflict_kib", (64.0, Guessed)),
    ("l2_partial_write_share", (1.0, Guessed)),
    ("failed_cas_share", (1.0, Guessed)),
];

/// For a file without a base, or whose base has another target.
pub fn list_target_defaults(target: Target) -> [DefaultValue; 9] {
    use Family::*;
    let family = target.family();
    let is_cdna3_or_4 = matches!(family, Gfx942 | Gfx950);
    let reference_clock_mhz = match family {
        Gfx6 | Gfx7 | Gfx8 => (25.0, Guessed),
        _ if target.name() == "gfx900" => (27.0, Documented),
        Gfx9 | Gfx908 | Gfx90a => (25.0, Documented),
        _ => (100.0, Documented),
    };
    // LLVM pads the end of the code by the distance that the hardware prefetches.
    let instruction_prefetch_bytes = match family {
        Gfx6 | Gfx7 | Gfx8 | Gfx9 | Gfx908 => 0.0,
        Gfx90a | Gfx942 | Gfx950 => 16.0 * 64.0,
        Gfx10 | Gfx103 => 3.0 * 64.0,
        Gfx11 | Gfx12 | Gfx125 => 3.0 * 128.0,
    };
    let l2_fill_bytes = match family {
        Gfx6 | Gfx7 | Gfx8 | Gfx9 | Gfx908 => (64.0, Documented),
        Gfx90a | Gfx942 | Gfx950 => (128.0, Documented),
        _ => (128.0, Guessed),
    };
    [
        ("wave_slots", (target.wave_slot_count().into(), Documented)),
        ("reference_clock_mhz", reference_clock_mhz),
        ("f32_coissue", (if is_cdna3_or_4 { 2.0 } else { 1.0 }, Guessed)),
        ("vector_result_latency", (if family >= Gfx10 { 17.0 } else { 0.0 }, Guessed)),
        ("instruction_prefetch_bytes", (instruction_prefetch_bytes, Documented)),
        ("l1_ways", (if family <= Gfx90a { 16.0 } else { 64.0 }, Guessed)),
        ("l2_fill_bytes", l2_fill_bytes),
        ("atomics_bypass_l2", (is_cdna3_or_4.into(), Documented)),
        ("atomic_channel_cycles", (if is_cdna3_or_4 { 8.2 } else { 1.0 }, Guessed)),
    ]
}
