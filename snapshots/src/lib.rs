//! Snapshot tests of a kernel's occupancy, spill traffic and compare-and-swap retries.
//!
//! ```
//! use wavetank_snapshots::Launch;
//!
//! let mut total_bits = [0u32];
//! let launch = Launch::new("../examples/sum.hsaco").device("mi210").grid(1).block(64);
//! let summary = launch.argument(&[1.5f32; 64]).argument(&mut total_bits).run();
//! assert_eq!(f32::from_bits(total_bits[0]), 96.0);
//! // In a test: insta::assert_snapshot!(summary);
//! assert!(summary.to_string().contains("CAS retries: 2016"));
//! ```

mod argument;
mod launch;
mod summary;

pub use wavetank_emu::Report;
pub use wavetank_tools::{Error, Result};

pub use self::{
    argument::{Argument, Element},
    launch::{Launch, Size},
    summary::Summary,
};
