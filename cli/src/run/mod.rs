//! `wavetank run`: one launch, and its report.
//!
//! ```no_run
//! # use wavetank::{input, run::{Job, launch}};
//! # fn example(input: input::Args, launch: launch::Args) -> wavetank::Result {
//! let input = input.open()?;
//! let objects = input.objects()?;
//! let mut job = Job::new(&input, input.kernel(&objects)?, &launch)?;
//! let outcome = job.run(&Default::default())?;
//! # Ok(()) }
//! ```

pub mod launch;
mod progress;
pub mod simulation;
mod views;

use std::io::Write;

use wavetank_emu::OutputSink;
pub use wavetank_tools::launch::{Job, Outcome};
use wavetank_tools::{
    Result,
    input::InputSpec,
    launch::RunSpec,
    render::write_json,
    run::{RunRequest, RunResult, Save},
};

use crate::{ExitStatus, input};

#[derive(Clone, Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  wavetank run spill --set budget=40 --device mi210\n  wavetank run spill --profile --html spill.html --trace spill.pftrace\n  wavetank run add.hsaco --grid 4 --block 256 --arg f32x1024:iota --arg f32x1024 --arg u32:1024 --save 1=out.npy"
)]
pub struct Args {
    #[command(flatten)]
    pub input: input::Args,
    #[command(flatten)]
    pub setup: Setup,
    /// Write argument N, from 0, after the run: a NumPy array if PATH ends in .npy, else raw bytes
    #[arg(long, value_name = "N=PATH")]
    pub save: Vec<Save>,

    #[command(flatten)]
    pub views: views::Args,
    /// Print the report as JSON
    #[arg(long)]
    pub json: bool,
    /// Set by `wavetank check`.
    #[arg(skip)]
    pub check: bool,
}

/// What to launch and how to simulate it. A launch file fills in what these leave out.
#[derive(Clone, Debug, clap::Args)]
pub struct Setup {
    #[command(flatten)]
    pub launch: launch::Args,
    #[command(flatten)]
    pub simulation: simulation::Args,
}

impl Setup {
    pub(crate) fn to_spec(&self, input: InputSpec) -> Result<RunSpec> {
        Ok(RunSpec { input, launch: (&self.launch).into(), simulation: self.simulation.to_spec()? })
    }
}

pub fn run_command(args: Args, out: &mut dyn Write) -> Result<ExitStatus> {
    let result = args.execute_request()?;
    if args.json {
        write_json(out, &result.to_json())?;
    } else {
        result.write_text(out, args.views.top)?;
    }
    Ok(ExitStatus::from_check(result.has_failed()))
}

impl Args {
    /// Runs the launch and saves its outputs.
    pub fn execute(&self) -> Result<Outcome> {
        Ok(self.execute_request()?.outcome)
    }

    fn execute_request(&self) -> Result<RunResult> {
        let request = RunRequest {
            spec: self.setup.to_spec(self.input.to_spec())?,
            is_checked: self.check,
            saves: self.save.clone(),
            views: self.views.to_spec(),
            // Stdout belongs to the report, or to a saved array.
            output: Some(OutputSink(&|_, text| _ = std::io::stderr().write_all(text))),
        };
        request.execute_with_progress(|workgroup_count, run_kernel| {
            progress::with_progress_bar(workgroup_count, run_kernel)
        })
    }
}
