//! Instructions and launches against the manuals and arithmetic.

mod alu_by_mnemonic;
mod alu_special;
mod atomics;
mod barriers;
#[path = "../common/buffer_kernel.rs"]
mod buffer_kernel;
mod buffers;
mod checks;
mod concurrency;
mod cross_lane;
mod dot;
mod float;
mod float_captures;
mod harness;
mod integer;
mod matrix;
mod narrow_floats;
mod prebuilt;
mod private_memory;
mod scratch;
mod tier_up;
mod transposing_loads;
mod workgroups;
