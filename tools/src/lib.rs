//! What a front end of the wavetank emulator needs besides the emulator itself.
//!
//! The modules return data, and render it to an [`std::io::Write`]. A front end opens an
//! [`input`], runs a [`launch`] of one of its kernels, and passes the outcome to [`validation`] and
//! [`run_report`]; [`run`] does all of that. [`launch_file`] completes a launch from TOML, and
//! [`sweep`] and [`compare`] run several.

mod accuracy;
pub mod capture;
pub mod compare;
pub mod device_limits;
pub mod devices;
pub mod disasm;
mod error;
pub mod input;
pub mod inspect;
pub mod launch;
pub mod launch_file;
pub mod metrics;
pub mod npy;
pub mod occupancy;
pub mod output_file;
pub mod outputs;
pub mod profile;
pub mod program;
pub mod render;
pub mod run;
pub mod run_report;
mod saved_report;
pub mod schema;
pub mod sweep;
pub mod swizzle;
pub mod timeline;
mod toml_file;
pub mod validation;
pub mod workloads;

pub use self::error::{Error, Result};
