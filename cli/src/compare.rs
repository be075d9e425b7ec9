//! `wavetank compare`: what changed between two builds, saved reports or libraries.

use std::{ffi::OsString, io::Write, num::NonZeroUsize, path::PathBuf};

use wavetank_emu::Device;
use wavetank_isa::target::TargetId;
use wavetank_tools::{
    Result,
    compare::{CandidateOverrides, ComparisonSpec, run_comparison},
    input::Assignment,
    render::write_json,
};

use crate::{ExitStatus, input, output::FormatArgs, run::Setup, tolerance};

#[derive(Clone, Debug, clap::Args)]
#[command(after_help = "\
With a launch (--grid, a launch file or a workload), both are run and their outputs compared.
Without one, their kernels are matched by name and compared as they are built.

Examples:
  wavetank compare spill spill --set-b budget=40 --device mi210
  wavetank compare old.hsaco new.hsaco --grid 4 --block 256 --arg f32x1024:random --tolerance 1e-6
  wavetank compare launch.toml launch.toml --flags-b=-O1
  wavetank compare baseline.json launch.toml
  wavetank compare before.json after.json --kernel 'gemm*'
  wavetank compare old/librocsparse.so new/librocsparse.so --target gfx90a")]
pub struct Args {
    /// Before: any input of `run`, a launch file, or a report from `run --json`, `exec --report` or `inspect --json`
    a: PathBuf,
    /// After: the same. If only one of the two is a launch file, the other takes its launch
    b: PathBuf,
    /// A kernel's mangled or demangled name, or a glob
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// Take the Nth of the kernels that match, from 1, where names repeat
    #[arg(long, value_name = "N")]
    nth: Option<NonZeroUsize>,
    /// The chip to build for or to take from a bundle
    #[arg(long)]
    target: Option<TargetId>,
    /// A workload's parameter, for both
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<Assignment>,
    /// The clang that builds both [default: one on PATH or in ROCm]
    #[arg(long, value_name = "PROGRAM")]
    clang: Option<PathBuf>,
    /// Flags for clang, for both
    #[arg(last = true, value_name = "CLANG_FLAGS")]
    clang_flags: Vec<OsString>,
    #[command(flatten)]
    setup: Setup,
    #[command(flatten)]
    outputs: tolerance::Args,
    #[command(flatten)]
    formats: FormatArgs,
    #[command(flatten)]
    candidate: CandidateArgs,
}

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "For B alone")]
struct CandidateArgs {
    /// More flags for clang, as one string, such as '-O1 -DTILE=8'
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    flags_b: Option<String>,
    /// Another clang
    #[arg(long, value_name = "PROGRAM")]
    clang_b: Option<PathBuf>,
    /// A workload's parameter
    #[arg(long, value_name = "KEY=VALUE")]
    set_b: Vec<Assignment>,
    /// Another kernel, which takes the same arguments
    #[arg(long, value_name = "NAME")]
    kernel_b: Option<String>,
    /// Another GPU
    #[arg(long, value_name = "DEVICE")]
    device_b: Option<Device>,
}

impl Args {
    fn to_spec(&self) -> Result<ComparisonSpec> {
        let Self { a, b, kernel, nth, target, set, clang, clang_flags, candidate, .. } =
            self.clone();
        let input = input::Args { input: a, set, kernel, nth, target, clang, clang_flags };
        Ok(ComparisonSpec {
            baseline: self.setup.to_spec(input.to_spec())?,
            candidate_path: b,
            overrides: CandidateOverrides {
                clang_flags: candidate.flags_b,
                clang: candidate.clang_b,
                parameters: candidate.set_b,
                kernel: candidate.kernel_b,
                device: candidate.device_b,
            },
            output_check: self.outputs.to_check(),
        })
    }
}

pub fn run_command(args: &Args, out: &mut dyn Write) -> Result<ExitStatus> {
    let page = args.formats.prepare_html_file()?;
    let report = run_comparison(args.to_spec()?, |paths| args.formats.check_outputs(paths))?;
    if let Some(page) = page {
        page.write(|out| report.write_html(out))?;
    }
    if args.formats.json {
        write_json(out, &report.json)?;
    } else {
        report.write_text(out)?;
    }
    Ok(ExitStatus::from_check(report.has_failed))
}
