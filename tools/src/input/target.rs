//! Resolves the target and the wave size from `--target`, `--device` and `--wave`.

use wavetank_isa::{
    set::{Dialect, WaveSize},
    target::{Target, TargetId},
};

use crate::{Error, Result, render::text::format_list};

/// Reconciles the `requested` target with that of the `device`.
pub fn resolve_target(
    requested: Option<TargetId>,
    device: Option<Target>,
) -> Result<Option<TargetId>> {
    match (requested, device) {
        (Some(id), Some(device_target)) if !id.target.runs_on(device_target) => {
            Err(Error::usage(format!("--target is {id}, but the --device is a {device_target}")))
        }
        _ => Ok(requested.or(device.map(TargetId::from))),
    }
}

/// Without `lane_count`, the target's default size.
pub fn resolve_wave_size(target: Target, lane_count: Option<u32>) -> Result<WaveSize> {
    let sizes = target.wave_sizes();
    let Some(lane_count) = lane_count else { return Ok(sizes[0]) };
    sizes.iter().copied().find(|size| size.lane_count() == lane_count).ok_or_else(|| {
        let names = format_list(sizes.iter().map(|size| format!("wave{}", size.lane_count())));
        Error::usage(format!("{target} has no wave{lane_count}, only {names}"))
    })
}

/// The dialect of `target`, or an error if its instruction set is not supported.
pub fn get_dialect(target: Target, wave: WaveSize) -> Result<Dialect> {
    target.dialect(wave).ok_or_else(|| {
        Error::Unsupported(format!("wavetank does not decode the instructions of {target}"))
    })
}
