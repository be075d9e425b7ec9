//! Measures the host time of a repeated launch of one wave in a context, and fails above its limit.

use std::error::Error;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use wavetank_emu::{
    ArgumentValue, Context, ContextOptions, Device, KernelArguments, LaunchConfig, LaunchOptions,
    Mode,
};

const KERNELS: &[u8] = include_bytes!("../../../emu/tests/context/kernels.hsaco");

const LIMITS: [(Mode, Duration); 2] =
    [(Mode::Fast, Duration::from_micros(20)), (Mode::Timed, Duration::from_micros(200))];

const LIVE_ALLOCATION_COUNTS: [usize; 2] = [0, 100_000];

/// A context has only one second launch, so its median is over this many contexts.
const CONTEXT_COUNT: usize = 9;

const LAUNCHES_PER_CONTEXT: usize = 1000;

/// The duration of each launch in a new context that holds `allocation_count` other allocations.
fn time_launches(mode: Mode, allocation_count: usize) -> Result<Vec<Duration>, Box<dyn Error>> {
    let device = Device::find_default_for_target("gfx90a".parse()?);
    let mut context = Context::new(device, ContextOptions::default());
    let function = context.load_module(KERNELS)?.get_function("add")?;
    for _ in 0..allocation_count {
        context.allocate_memory(256)?;
    }
    let (values, sums) = (context.allocate_memory(256)?, context.allocate_memory(256)?);
    context.get_bytes_mut(values, 256)?.copy_from_slice(bytemuck::bytes_of(&[1u32; 64]));

    let config = LaunchConfig::new([1, 1, 1], [64, 1, 1]);
    let arguments = KernelArguments::Values(&[values, sums, sums].map(ArgumentValue::Pointer));
    let options = LaunchOptions { mode, ..LaunchOptions::default() };
    let mut durations = Vec::with_capacity(LAUNCHES_PER_CONTEXT);
    for _ in 0..LAUNCHES_PER_CONTEXT {
        let start = Instant::now();
        context.launch_kernel(&function, &config, arguments, &options)?;
        durations.push(start.elapsed());
    }
    let expected = [LAUNCHES_PER_CONTEXT as u32; 64];
    assert_eq!(context.get_bytes(sums, 256)?, bytemuck::bytes_of(&expected));
    Ok(durations)
}

fn find_median(durations: impl Iterator<Item = Duration>) -> Duration {
    let mut durations: Vec<_> = durations.collect();
    durations.sort_unstable();
    durations[durations.len() / 2]
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    println!("Median microseconds per launch\n");
    println!("mode   allocations     first    second     later     limit");
    let mut exit_code = ExitCode::SUCCESS;
    for (mode, limit) in LIMITS {
        for allocation_count in LIVE_ALLOCATION_COUNTS {
            let runs = (0..CONTEXT_COUNT).map(|_| time_launches(mode, allocation_count));
            let runs: Vec<_> = runs.collect::<Result<_, _>>()?;
            let [first, second, later] = [0..1, 1..2, 2..LAUNCHES_PER_CONTEXT].map(|launches| {
                find_median(runs.iter().flat_map(|run| &run[launches.clone()]).copied())
            });
            let columns = [first, second, later, limit]
                .map(|duration| format!("{:10.1}", duration.as_secs_f64() * 1e6));
            println!("{:6} {allocation_count:11}{}", format!("{mode:?}"), columns.concat());
            if second.max(later) > limit {
                exit_code = ExitCode::FAILURE;
            }
        }
    }
    Ok(exit_code)
}
