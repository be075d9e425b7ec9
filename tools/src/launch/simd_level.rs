//! The SIMD level that the environment selects.

use wavetank_emu::SimdLevel;

use crate::{Error, Result, render::text};

/// Overrides the host's SIMD level, which is the fastest by default.
const SIMD_VARIABLE: &str = "WAVETANK_SIMD";

/// The level that `WAVETANK_SIMD` names, or the default.
pub fn read_simd_level() -> Result<SimdLevel> {
    let Some(name) = std::env::var_os(SIMD_VARIABLE).filter(|name| !name.is_empty()) else {
        return Ok(SimdLevel::default());
    };
    let levels = SimdLevel::available();
    levels.iter().copied().find(|level| name.eq_ignore_ascii_case(level.name())).ok_or_else(|| {
        let names = text::format_list(levels.iter().map(|level| level.name()));
        Error::usage(format!("{SIMD_VARIABLE} is {name:?}, but this host has {names}"))
    })
}
