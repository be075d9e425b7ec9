//! `wavetank exec`: runs a HIP program on the emulator, and reports on all its kernels.

#[cfg(has_hip_runtime)]
mod command;
#[cfg(has_hip_runtime)]
mod loader;
#[cfg(has_hip_runtime)]
mod status_line;
#[cfg(has_hip_runtime)]
mod supervisor;

use std::{ffi::OsString, num::NonZeroUsize, path::PathBuf};

use wavetank_emu::Device;
use wavetank_isa::target::TargetId;
use wavetank_tools::{capture::LaunchSelection, validation::Budget};

#[cfg(has_hip_runtime)]
pub use self::command::run_command;
use crate::run::simulation::Mode;

#[derive(Debug, clap::Args)]
#[cfg_attr(not(has_hip_runtime), allow(dead_code))]
#[command(after_help = "\
The exit code is the program's. It is 1 if there is a finding or a broken budget, and 3 if the
program uses a function that is not implemented.

Examples:
  wavetank exec -- ./program input.dat
  wavetank exec --device mi210 --html report.html -- program.hip
  wavetank exec --check --mode fast -- ctest
  wavetank exec --kernel 'gemm*' --capture launches -- ./program")]
pub struct Args {
    /// A HIP program, a program that starts others, or a .hip or .cu source, and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
    /// The GPU to run on, such as mi210, or a .toml file that describes one [default: one that suits the program's code]
    #[arg(long)]
    device: Option<Device>,
    /// The chip to run on, such as gfx90a, in place of --device
    #[arg(long, value_name = "CHIP")]
    target: Option<TargetId>,
    #[arg(long, value_enum, ignore_case = true, default_value = "timed")]
    mode: Mode,
    /// Turn on every correctness check: spills, waits, races and undefined values
    #[arg(long)]
    check: bool,
    /// The host threads to use in each process [default: one for each processor]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// End a launch with a `hang` finding rather than execute more than N wave instructions
    #[arg(long, value_name = "N")]
    max_instructions: Option<u64>,
    /// Time, check and capture only the kernels that match a mangled or demangled name or a glob
    #[arg(long, value_name = "GLOB")]
    kernel: Vec<String>,
    /// Write the report as JSON
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Write the report as a web page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Save launches with their memory, as launch files for run, check, sweep and step
    #[arg(long, value_name = "DIRECTORY")]
    capture: Option<PathBuf>,
    /// Which launches of each kernel to save, from 1: numbers and ranges such as 2,5-7, or all [default: 1]
    #[arg(long, value_name = "LIST", requires = "capture")]
    capture_launches: Option<LaunchSelection>,
    /// Limits for the kernels that match, or for all, as in 'gemm*:min_occupancy=4,max_spill_bytes=0'
    ///
    /// The keys are those of `inspect`, and max_spill_bytes, max_retries and max_cycles, which
    /// limit a kernel's sum over its launches.
    #[arg(long, value_name = "[PATTERN:]KEY=N,...")]
    budget: Vec<Budget>,
    /// A TOML file of such budgets
    #[arg(long, value_name = "FILE")]
    budgets: Option<PathBuf>,
}

#[cfg(not(has_hip_runtime))]
pub fn run_command(_: &Args) -> crate::Result<crate::ExitStatus> {
    Err(crate::Error::Unsupported(
        "exec needs x86-64 Linux with glibc; on this host, run single kernels with `wavetank run`"
            .into(),
    ))
}
