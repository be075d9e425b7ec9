//! The schedulers, which decide when each wave executes.

mod executor;
pub mod functional;
mod hang_detector;
pub mod timing;

pub use self::executor::{CodeCache, Executor};
use crate::fault::FaultRecord;
use crate::statistics::Statistics;

/// The result of a launch under either scheduler.
pub struct Execution {
    pub statistics: Vec<Statistics>,
    pub fault: Option<Box<FaultRecord>>,
    pub timing: Option<timing::Timing>,
}

impl Execution {
    pub fn count_instructions(&self) -> u64 {
        self.statistics.iter().map(Statistics::count_instructions).sum()
    }
}
