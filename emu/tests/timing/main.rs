//! The cycle model's mechanisms, each against arithmetic on a device's parameters.

mod atomics;
#[path = "../common/buffer_kernel.rs"]
mod buffer_kernel;
mod compute;
mod harness;
mod memory;
mod runs;
