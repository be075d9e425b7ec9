//! The JIT compiler: translates the micro-ops of a hot block to host machine code.
//!
//! The interpreter stores each result and reloads it, which takes longer than most operations do.
//! A compiled ALU sequence keeps its values in host registers, and falls through to the adjacent
//! loads and stores. Those are specialized on their profiled address pattern. Any other pattern, or
//! an access out of bounds, takes a side exit to the micro-op, which also reports any fault.
//! The JIT is independent of guest instructions.

use std::ops::Range;

use crate::micro_op::MicroOp;

cfg_select! {
    target_arch = "x86_64" => {
        mod dag_builder;
        mod liveness;
        mod x86;

        pub use x86::{Function, compile_blocks};
    }
    _ => {
        mod unsupported;

        pub use unsupported::{Function, compile_blocks};
    }
}

/// A block's micro-ops, and the ranges of them to compile.
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code, reason = "only x86-64 compiles"))]
pub struct CompileRequest<'a> {
    pub micro_ops: &'a [MicroOp],
    /// For each micro-op, the index of its instruction.
    pub instruction_indices: &'a [u16],
    /// Each is one load or store, or a sequence of ALU micro-ops.
    pub ranges: Vec<Range<usize>>,
    pub live_out: LiveOut,
}

/// Which registers are live when a block ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LiveOut {
    /// All of them, and also between instructions, where an observer may read them.
    Instrumented,
    /// All of them.
    Unknown,
    /// None, because the wave ends.
    Nothing,
}
