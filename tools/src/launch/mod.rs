//! One launch of one kernel: its specification, its arguments and its outcome.
//!
//! ```
//! use wavetank_tools::{input::InputSpec, launch::{Job, LaunchSpec}};
//!
//! # fn main() -> wavetank_tools::Result {
//! let input = InputSpec { path: "spill".into(), ..InputSpec::default() }.open(None)?;
//! let objects = input.objects()?;
//! let launch = LaunchSpec { grid: Some(1.into()), ..LaunchSpec::default() };
//! let mut job = Job::new(&input, input.kernel(&objects)?, launch)?;
//! assert!(!job.run(&Default::default())?.has_failed());
//! # Ok(()) }
//! ```

mod argument;
mod array_file;
mod element_type;
mod extent;
mod file_format;
mod host_argument;
mod job;
mod prepare;
mod replay;
mod signature;
mod simd_level;
mod spec;
mod workload;
mod workload_summary;

pub(crate) use self::{
    argument::ArgumentType,
    replay::{BufferEntry, BufferKind, CaptureTable},
};
pub use self::{
    argument::{ArgumentSpec, PreparedArgument},
    array_file::ArrayFile,
    element_type::{ElementType, Fill},
    extent::Extent,
    host_argument::{HostArgument, get_host_bytes, get_page_offset},
    job::{Job, Outcome},
    replay::Capture,
    simd_level::read_simd_level,
    spec::{LaunchSpec, RunSpec, SimulationSpec},
    workload::{FirstMismatch, WorkloadElement, WorkloadOutput, WorkloadReport},
    workload_summary::write_workload_summary,
};
