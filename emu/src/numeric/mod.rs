//! One lane's arithmetic, beyond the IR's operations. It is independent of waves and instructions.
//!
//! Functions of a [`Lane`](crate::ir::Lane) are parts of lane functions. They are always inlined,
//! so that they vectorize inside a micro-op.

pub mod bits;
pub mod cube;
pub mod directed;
pub mod division;
pub mod dot;
mod float;
mod format;
mod minifloat;
#[cfg(test)]
mod tests;
pub mod transcendental;
pub mod underflow;

pub use float::*;
pub use format::Float;
pub use minifloat::Minifloat;

use crate::state::Rounding;
