//! LLVM and PoCL, as the references that tests and benchmarks compare with.
//!
//! Everything here panics when a tool is missing or fails, so a test that needs one never passes
//! without it. [`prebuilt`] serves committed LLVM outputs to the tests that need only Rust.

pub mod case;
pub mod generate;
pub mod llvm;
pub mod opencl;
pub mod prebuilt;
