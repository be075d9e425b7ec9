//! Generates AMDGPU code objects without a compiler: a kernel builder, and workloads built with it.
//!
//! ```text
//! Kernel -> program over virtual registers -> registers and spills -> waits -> code object
//! ```
//!
//! [`Kernel`] is the builder, and [`WORKLOADS`] lists what is built in.
//!
//! ```
//! use wavetank_workloads::{Kernel, Machine};
//!
//! let k = Kernel::new("saxpy", Machine::new("gfx90a".parse()?, None)?);
//! let (a, x, y) = (k.scalar::<f32>("a"), k.buffer::<f32>("x"), k.buffer::<f32>("y"));
//! let (n, id) = (k.scalar::<u32>("n"), k.global_id());
//! k.when(id.less_than(n), || y.at(id).store(a.mul_add(x.at(id).load(), y.at(id).load())));
//!
//! let compiled = k.compile()?;
//! assert!(compiled.code_object.starts_with(b"\x7fELF"));
//! assert_eq!(compiled.registers.spilled_dwords, 0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod allocate;
mod catalog;

mod emit;
mod error;
mod kernel;
mod machine;
mod program;
mod workload;

pub use self::{
    allocate::{LiveRange, Location, MAX_BUDGET, MIN_BUDGET, ValueLayout},
    catalog::WORKLOADS,
    emit::{Compiled, FarSpills, RegisterUse},
    error::Error,
    kernel::{Array, Element, ElementRef, IntoValue, Kernel, Mask, Number, Value, Var},
    machine::Machine,
    workload::{
        BufferPlan, Choices, Fill, Instance, Parameter, Setting, Settings, Shape, Workload,
    },
};
