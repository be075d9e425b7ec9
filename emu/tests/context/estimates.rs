//! Estimate mode against timed mode.

use std::num::NonZeroUsize;

use wavetank_emu::{
    Argument, ArgumentValue, Buffer, Context, ContextOptions, Device, Launch, LaunchConfig, Mode,
    Options, Report,
};
use wavetank_isa::object::CodeObject;

use crate::{Harness, KERNELS};

/// It holds 64 workgroups of one wave.
fn create_small_device() -> Device {
    Device::from_toml("small", "base = 'mi210'\ncompute_units = 2\nl2_kib = 256").unwrap()
}

fn create_harness(mode: Mode) -> Harness {
    let mut context = Context::new(create_small_device(), ContextOptions::default());
    let module = context.load_module(KERNELS).unwrap();
    Harness { context, module, ..Harness::new(mode) }
}

fn run_iterations(options: Options, [grid, active_count, step_count]: [u32; 3]) -> Report {
    let object = CodeObject::parse(KERNELS).unwrap();
    let kernel = object.kernels().iter().find(|kernel| kernel.name == "iterate_active").unwrap();
    let mut launch = Launch::new([grid, 1, 1], [64, 1, 1]);
    launch.arguments.push(Buffer::zeroed(256 * active_count as usize).unwrap().into());
    launch.arguments.extend([active_count, step_count].map(Argument::value));
    let options = Options { device: Some(create_small_device()), ..options };
    wavetank_emu::run(&object, kernel, &mut launch, &options).unwrap()
}

fn create_options(mode: Mode) -> Options<'static> {
    Options { mode, ..Options::default() }
}

#[track_caller]
fn assert_estimate_near(estimate: &Report, expected_cycles: u64) {
    let error = estimate.cycles.unwrap() as f64 / expected_cycles as f64 - 1.0;
    assert!(error.abs() < 0.03, "{:?} against {expected_cycles}", estimate.cycles);
    assert!(estimate.timing.as_ref().unwrap().sampling_error.unwrap() < 0.05);
}

#[test]
fn context_estimate_has_exact_results_and_counts() {
    let [(timed, expected), (estimate, actual)] = [Mode::Timed, Mode::Estimate].map(|mode| {
        let mut harness = create_harness(mode);
        let values = harness.upload_values(&Vec::from_iter(0..64 * 6001u32));
        let [active_count, step_count] = [&6001u32, &64].map(ArgumentValue::from_value);
        let config = LaunchConfig::new([6001, 1, 1], [64, 1, 1]);
        let arguments = [values.into(), active_count, step_count];
        let result = harness.launch_config("iterate_active", &config, &arguments).unwrap();
        (result.build_report(), harness.read_dwords(values, 64 * 6001))
    });
    assert!(actual == expected, "each workgroup must update its values exactly once");
    assert!(estimate.timing.as_ref().unwrap().simulated_workgroups < 6001);
    assert_eq!(estimate.instructions, timed.instructions);
    assert_estimate_near(&estimate, timed.cycles.unwrap());
}

#[test]
fn estimate_finds_the_active_start_of_an_idle_grid() {
    let shape = [40_000, 6000, 64];
    let [timed, estimate] =
        [Mode::Timed, Mode::Estimate].map(|mode| run_iterations(create_options(mode), shape));
    assert_eq!(estimate.instructions, timed.instructions);
    assert_estimate_near(&estimate, timed.cycles.unwrap());
}

#[test]
fn steady_loop_is_extrapolated_on_any_number_of_threads() {
    // One full batch, and one that is not even across the units.
    let get_cycles = |step_count| {
        run_iterations(create_options(Mode::Timed), [97, 97, step_count]).cycles.unwrap()
    };
    let [short_cycles, long_cycles] = [1024, 2048].map(get_cycles);
    let expected_cycles = short_cycles + 255 * (long_cycles - short_cycles);
    let [estimate, parallel] = [1, 2].map(|thread_count| {
        let threads = NonZeroUsize::new(thread_count);
        run_iterations(Options { threads, ..create_options(Mode::Estimate) }, [97, 97, 256 * 1024])
    });
    assert_estimate_near(&estimate, expected_cycles);
    assert_eq!(estimate, parallel);
}
