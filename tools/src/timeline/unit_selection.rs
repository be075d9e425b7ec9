//! The CUs or WGPs whose waves are traced.

use std::{ops::RangeInclusive, str::FromStr};

use wavetank_emu::Device;
use wavetank_isa::target::WorkgroupMode;

use crate::{
    Error, Result, occupancy::explain::get_unit_name, render::text::escape_control_characters,
};

/// Parsed from `all`, or from indices and ranges such as `0-3,8`.
#[derive(Clone, Debug)]
pub enum UnitSelection {
    All,
    Listed(Vec<RangeInclusive<u32>>),
}

impl FromStr for UnitSelection {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        if text.trim().eq_ignore_ascii_case("all") {
            return Ok(Self::All);
        }
        let parse_range = |part: &str| {
            let (first, last) = part.split_once('-').unwrap_or((part, part));
            Some(first.trim().parse().ok()?..=last.trim().parse().ok()?)
                .filter(|range| !range.is_empty())
        };
        let ranges: Option<_> = text.split(',').map(parse_range).collect();
        ranges.map(Self::Listed).ok_or("give numbers and rising ranges, such as 0-3,8, or all")
    }
}

impl UnitSelection {
    pub fn contains(&self, unit: u32) -> bool {
        match self {
            Self::All => true,
            Self::Listed(ranges) => ranges.iter().any(|range| range.contains(&unit)),
        }
    }

    /// Checks that `device` has each listed unit.
    pub fn check_range(&self, device: &Device, mode: WorkgroupMode) -> Result {
        let Self::Listed(ranges) = self else { return Ok(()) };
        let last =
            (device.parameters().compute_units / mode.compute_unit_count()).saturating_sub(1);
        let (name, unit) = (escape_control_characters(&device.name), get_unit_name(mode));
        match ranges.iter().map(|range| *range.end()).find(|&requested| requested > last) {
            Some(requested) => Err(Error::usage(format!(
                "cannot trace {unit} {requested}: those of {name} are numbered 0 to {last}"
            ))),
            None => Ok(()),
        }
    }
}
