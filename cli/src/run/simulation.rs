//! The options that select how a launch is simulated.

use std::num::NonZeroUsize;

use wavetank_emu::Device;
use wavetank_tools::{
    Result,
    launch::{SimulationSpec, read_simd_level},
};

#[derive(Clone, Debug, clap::Args)]
#[group(id = "simulation-options")]
pub struct Args {
    /// The GPU to run on, such as mi210, or a .toml file that describes one [default: the one that fits the target]
    #[arg(long)]
    pub device: Option<Device>,
    /// [default: timed]
    #[arg(long, value_enum, ignore_case = true)]
    pub mode: Option<Mode>,
    /// Time a repeated launch, which finds the caches as the one before left them
    #[arg(long)]
    pub warm: bool,
    /// The host threads to use [default: one for each processor]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
    /// Stop with a `hang` finding rather than execute more than N wave instructions
    #[arg(long, value_name = "N")]
    pub max_instructions: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Mode {
    /// Results, counts and cycles
    Timed,
    /// Results and counts only
    Fast,
    /// Counts and cycles from a sample of the grid, for very large launches
    Estimate,
}

impl From<Mode> for wavetank_emu::Mode {
    fn from(mode: Mode) -> Self {
        match mode {
            Mode::Timed => Self::Timed,
            Mode::Fast => Self::Fast,
            Mode::Estimate => Self::Estimate,
        }
    }
}

impl Args {
    pub(super) fn to_spec(&self) -> Result<SimulationSpec> {
        Ok(SimulationSpec {
            device: self.device.clone(),
            mode: self.mode.map(Into::into),
            is_warm: self.warm,
            thread_count: self.threads,
            max_instruction_count: self.max_instructions,
            simd_level: read_simd_level()?,
            cancel: None,
        })
    }
}
