//! The `wavetank` command line, on top of `wavetank-tools`.
//!
//! Each command is a module with clap `Args`, which it converts to the library's specifications,
//! and a `run_command` that writes to a stream. The commands share these modules:
//!
//! | Module | Contents |
//! |---|---|
//! | [`input`], `tolerance` | Groups of options |
//! | [`run`] | The launch and simulation options, for every command that runs a kernel |
//! | `output` | The report formats of `sweep` and `compare` |
//! | `exit_status`, `signals` | Exit codes, and the cleanup when a signal ends the process |

mod build;
mod compare;
mod devices;
mod disasm;
mod exec;
mod exit_status;
mod export;
pub mod input;
mod inspect;
mod lessons;
mod manual;
mod occupancy;
mod output;
pub mod run;
#[cfg(unix)]
mod signals;
pub mod step;
mod sweep;
mod swizzle;
mod tolerance;
mod workloads;

use std::io::Write;

use clap::CommandFactory;
pub use wavetank_tools::{Error, Result};

#[cfg(unix)]
pub use self::signals::with_signal_cleanup;
pub use self::{exit_status::ExitStatus, output::IgnoreBrokenPipe};

/// Runs AMD GPU machine code on a CPU, and reports occupancy, spills and compare-and-swap retries.
#[derive(Debug, clap::Parser)]
#[command(name = "wavetank", version)]
#[command(after_help = "Examples:
  wavetank exec -- ./program            run a HIP program, and report on its kernels
  wavetank run spill                    simulate a built-in workload
  wavetank sweep spill --device mi210   find its fastest register budget
  wavetank inspect k.hip --device mi210 see what your own kernel uses
  wavetank help sweep                   a command's options and examples")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Run a whole HIP program, and report on each of its kernels
    Exec(exec::Args),
    /// Simulate one launch, and report occupancy, spills, retries and cycles
    Run(run::Args),
    /// Run with every correctness check on: spills, waits, races and undefined values
    #[command(mut_arg("mode", |mode| mode.help("[default: fast, or timed for --warm and for a launch file with max_retries or max_cycles]")))]
    #[command(after_help = "Examples:\n  wavetank check far-spill --set scale=false")]
    Check(run::Args),
    /// Compile and link a HIP program, with or without ROCm
    Build(build::Args),
    /// Run under each register budget, or other settings, and name the fastest
    Sweep(sweep::Args),
    /// Put the shards of a sweep together, and report on the whole
    Merge(sweep::MergeArgs),
    /// Show what changed between two builds, reports or libraries
    Compare(compare::Args),
    /// Step through a kernel in the terminal, one instruction at a time
    Step(step::Args),
    /// Report on every kernel in a file, without a launch
    Inspect(inspect::Args),
    /// List a file's instructions in llvm-objdump's syntax
    Disasm(disasm::Args),
    /// Work out how many waves are resident, from registers, LDS and block size
    Occupancy(occupancy::Args),
    /// Write interactive lessons on occupancy, spills, scheduling and atomics, as web pages
    Lessons(lessons::Args),
    /// List the built-in workloads and their parameters
    Workloads(workloads::Args),
    /// Write a built-in workload's code object to a file
    Export(export::Args),
    /// Draw where each lane's dwords land in swizzled scratch
    Swizzle(swizzle::Args),
    /// List the GPUs that a kernel can be timed on
    Devices(devices::Args),
    /// Print a script that completes commands and options in a shell
    Completions(manual::CompletionsArgs),
    /// Print a manual page
    Man(manual::ManArgs),
}

impl Command {
    pub fn run(&self, out: &mut dyn Write) -> Result<ExitStatus> {
        let to_success = |()| ExitStatus::Success;
        match self {
            Self::Exec(args) => exec::run_command(args),
            Self::Run(args) => run::run_command(args.clone(), &mut IgnoreBrokenPipe(out)),
            Self::Check(args) => run::run_command(
                run::Args { check: true, ..args.clone() },
                &mut IgnoreBrokenPipe(out),
            ),
            Self::Sweep(args) => sweep::run_command(args, &mut IgnoreBrokenPipe(out)),
            Self::Merge(args) => sweep::run_merge_command(args, &mut IgnoreBrokenPipe(out)),
            Self::Inspect(args) => inspect::run_command(args, &mut IgnoreBrokenPipe(out)),
            Self::Compare(args) => compare::run_command(args, &mut IgnoreBrokenPipe(out)),
            Self::Step(args) => step::run_command(args.clone()),
            Self::Build(args) => build::run_command(args, out).map(to_success),
            Self::Devices(args) => devices::run_command(args, out).map(to_success),
            Self::Lessons(args) => lessons::run_command(args, out).map(to_success),
            Self::Workloads(args) => workloads::run_command(args, out).map(to_success),
            Self::Export(args) => export::run_command(args, out).map(to_success),
            Self::Swizzle(args) => swizzle::run_command(args, out).map(to_success),
            Self::Completions(args) => {
                manual::write_completions(args, Cli::command(), out).map(to_success)
            }
            Self::Man(args) => manual::write_manual(args, Cli::command(), out).map(to_success),
            Self::Disasm(args) => disasm::run_command(args, out).map(to_success),
            Self::Occupancy(args) => occupancy::run_command(args, out).map(to_success),
        }
    }
}
