//! Runs one launch under each register budget, or other settings, and finds the fastest.

mod axes;
mod execute;
mod html;
mod occupancy_control;
mod recorded_source;
mod report;
mod shard;
mod summary;
mod text;
mod variant;

use std::path::PathBuf;

pub use self::{
    axes::{Axes, WaveSelection, parse_block},
    execute::run_sweep,
    report::{
        Analysis, Point, Recommendation, Settings, SkippedPoint, Sweep, SweepKind, parse_margin,
    },
    shard::{Shard, merge_shards},
};
use crate::{Result, launch::RunSpec, validation::OutputCheck};

/// What to sweep.
#[derive(Clone, Default)]
pub struct SweepSpec {
    /// Its input can be a launch file, and each workload parameter can list several values.
    pub run: RunSpec,
    pub axes: Axes,
    pub output_check: OutputCheck,
    pub shard: Shard,
}

/// A parallel stage of a sweep.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Build,
    Run,
}

/// Receives the progress of a sweep, on any thread.
pub trait SweepListener: Sync {
    fn on_phase_start(&self, phase: Phase, item_count: usize);
    fn on_item_complete(&self);
    fn on_phase_end(&self);
    /// Called between the phases with every file that the sweep reads. An error ends the sweep.
    fn on_inputs_resolved(&self, input_paths: &[PathBuf]) -> Result;
}
