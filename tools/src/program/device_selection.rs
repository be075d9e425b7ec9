//! Chooses the device that a program runs on.

use std::cmp::Reverse;

use wavetank_emu::Device;
use wavetank_isa::target::Target;

use super::ProgramOptions;

/// The order among devices that suit a program equally. The first is also for programs that compile
/// their kernels at run time.
const PREFERRED_DEVICE_NAMES: [&str; 3] = ["mi300x", "mi210", "rx7900xtx"];

/// `code_targets` has each target once for each fat binary that holds it, so that the program's own
/// target outweighs those that only its libraries have. `previous_name` is the device of another
/// process of the run.
pub(super) fn select_device(
    options: &ProgramOptions,
    code_targets: &[Target],
    previous_name: Option<&str>,
) -> Device {
    if let Some(device) = options.device.clone().or(options.target.map(find_device_for_target)) {
        return device;
    }
    let mut distinct_targets = Vec::new();
    for &target in code_targets.iter().filter(|target| target.instruction_set().is_some()) {
        if !distinct_targets.contains(&target) {
            distinct_targets.push(target);
        }
    }
    let mut candidates: Vec<_> = distinct_targets.into_iter().map(find_device_for_target).collect();
    candidates.extend(previous_name.and_then(find_built_in_device));
    candidates.extend(find_built_in_device(PREFERRED_DEVICE_NAMES[0]));
    let get_rank = |device: &Device| {
        let binary_count = code_targets.iter().filter(|code| code.runs_on(device.target)).count();
        let is_described = find_built_in_device(&device.name).as_ref() == Some(device);
        let preference = PREFERRED_DEVICE_NAMES.iter().position(|name| *name == device.name);
        let is_previous = previous_name == Some(&device.name);
        Reverse((
            binary_count,
            is_described,
            is_previous,
            device.is_measured(),
            preference.map(Reverse),
        ))
    };
    candidates.into_iter().min_by_key(get_rank).expect("the preferred device is built in")
}

/// For a chip that no device has, the most similar device, with that chip as its target.
fn find_device_for_target(target: Target) -> Device {
    let mut device = Device::find_default_for_target(target);
    if !target.runs_on(device.target) {
        device.target = target;
    }
    device
}

pub(super) fn find_built_in_device(name: &str) -> Option<Device> {
    // Parsing accepts a path too, but a built-in name takes precedence.
    name.parse().ok().filter(|device: &Device| device.path().is_none())
}
