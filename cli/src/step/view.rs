//! The interface between the screen and the two ways of stepping.

use wavetank_emu::{
    Error,
    report::Finding,
    stepper::{Frame, Registers, StepResult},
};
use wavetank_tools::render::text::{escape_control_characters, format_bytes, pluralize};

use super::listing::Listing;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StopCondition {
    OneStep,
    /// Until a wave is about to run this address.
    Pc(u64),
    /// Until a spill or a reload has run.
    Spill,
    FailedCas,
    /// Until every wave has ended.
    End,
}

impl StopCondition {
    /// Whether a run stops after `step`. It stops for [`Self::Pc`] before a step instead.
    pub fn is_met_by(self, step: StepResult) -> bool {
        match self {
            Self::OneStep => true,
            Self::Spill => step.spill_store_bytes + step.spill_load_bytes > 0,
            Self::FailedCas => step.cas_failures > 0,
            Self::Pc(_) | Self::End => false,
        }
    }
}

/// A command that changes what is shown.
#[derive(Clone, Copy)]
pub enum Action {
    Run(StopCondition),
    Back,
    Restart,
    /// By an offset from the selected wave.
    SelectWave(isize),
    /// This and the next two need a clock. It runs to the next instruction of any wave.
    RunToNextIssue,
    AdvanceClock(i64),
    SetClock(u64),
}

pub trait Navigator {
    fn execute_action(&mut self, action: Action) -> Result<(), Error>;
    fn build_view(&mut self, listing: &Listing) -> View;
}

/// What the screen shows. Its text is safe to print.
pub struct View {
    pub position: String,
    /// `None` without a clock.
    pub schedule: Option<Schedule>,
    pub waves: Vec<String>,
    /// An index into `waves`.
    pub selected_wave: usize,
    /// This and the next three describe the selected wave.
    pub pc: u64,
    pub registers: Registers,
    /// The registers against which changes are marked.
    pub previous_registers: Registers,
    pub frame: Frame,
    pub status: String,
    pub has_finding: bool,
}

pub struct Schedule {
    /// The waves that issue on each SIMD.
    pub simds: String,
    /// The memory instructions in flight.
    pub accesses: Vec<String>,
}

pub fn describe_finding(finding: &Finding) -> String {
    let (kind, message) = (<&str>::from(finding.kind), escape_control_characters(&finding.message));
    format!("{kind} at {:x}: {message}", finding.pc)
}

pub fn describe_step(step: StepResult) -> String {
    let StepResult { pc, cas_attempts, cas_failures, .. } = step;
    match step {
        StepResult { spill_store_bytes: size_bytes @ 1.., .. } => {
            format!("{pc:x} spilled {}.", format_bytes(size_bytes))
        }
        StepResult { spill_load_bytes: size_bytes @ 1.., .. } => {
            format!("{pc:x} reloaded {}.", format_bytes(size_bytes))
        }
        StepResult { cas_attempts: 1.., .. } => {
            format!(
                "{pc:x} failed to swap in {cas_failures} of {}.",
                pluralize(cas_attempts, "lane")
            )
        }
        _ => format!("{pc:x} ran."),
    }
}
