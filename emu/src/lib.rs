//! Runs AMDGPU machine code on a CPU.
//!
//! [`run`] launches one kernel of a code object and returns a [`Report`]. The results are in the
//! launch's buffers afterwards. For several launches that share memory, use a [`Context`].
//!
//! ```
//! use wavetank_emu::{Argument, Buffer, Launch, Options, run};
//! use wavetank_isa::object::CodeObject;
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/sum.hsaco");
//! let file = std::fs::read(path)?;
//! let object = CodeObject::parse(&file)?;
//!
//! // `sum(global const float *values, global float *total)`, on one wave.
//! let mut launch = Launch::new([1, 1, 1], [64, 1, 1]);
//! launch.arguments.push(Buffer::of(&[1.5f32; 64])?.into());
//! launch.arguments.push(Buffer::of(&[0f32])?.into());
//! let report = run(&object, &object.kernels()[0], &mut launch, &Options::default())?;
//!
//! assert_eq!(launch.buffer(1).unwrap().values::<f32>(), [96.0]);
//! assert_eq!(report.cas.attempts, 64 * 65 / 2);
//! # Ok(()) }
//! ```

mod block_cache;
mod check;
mod device;
mod dispatch;
mod error;
mod fault;
mod host;
mod interpreter;
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code, reason = "only x86-64 compiles formulas"))]
mod ir;
mod jit;
mod lower;
mod memory;
mod micro_op;
mod numeric;
mod output;
pub mod report;
mod runtime;
mod scheduler;
mod services;
mod state;
mod statistics;
pub mod stepper;
mod timeline;
mod trace;

pub use block_cache::TierUpConfig;
pub use device::{Device, DeviceError, ParameterInfo, Parameters, Provenance};
pub use dispatch::{ArgumentValue, KernelArguments, LaunchConfig, Mode};
pub use error::{ArgumentError, ArgumentKind, ConfigError, Error, ParameterKind};
pub use host::SimdLevel;
pub use memory::{AllocationInfo, Buffer, BufferDescriptor, DevicePointer, MemoryKind};
pub use output::{OutputSink, OutputStream};
pub use report::Report;
pub use runtime::{
    Argument, ArgumentView, CapturedAllocation, CapturedState, CapturedVariable, Context,
    ContextOptions, Function, Launch, LaunchOptions, LaunchResult, Module, ModuleId, Options,
    RegistrationOptions, run,
};
pub use timeline::{Span, Timeline};
