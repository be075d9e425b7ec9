//! Records the kernel launches of a whole program, and reports on them.
//!
//! A [`Recording`] owns a temporary directory. Each process of the program has a [`Recorder`], which
//! stores every kernel's raw totals there after each launch, so they survive any kind of exit. When
//! the program has ended, the recording merges the records and builds a [`ProgramReport`].

mod analysis;
mod device_selection;
mod html;
mod launch_log;
mod options;
mod process_status;
mod record_file;
mod recorder;
mod recording;
mod records;
mod report;
mod shared_file;
#[cfg(test)]
mod tests;
mod text;

pub use self::{
    options::ProgramOptions,
    process_status::{Progress, RunningLaunch},
    recorder::Recorder,
    recording::Recording,
    report::{
        KernelReport, Message, ProgramFinding, ProgramOutcome, ProgramReport, UnfinishedLaunch,
    },
};
