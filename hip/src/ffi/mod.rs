//! Access to the program's memory and to the C library.

#![allow(unsafe_code)]

mod host_range;
mod pointer;
pub mod process;

pub use self::host_range::{HostRange, is_mapped};
pub use self::pointer::{CPointer, CText, In, NullPointer, Out};
