//! Checks that cover the whole instruction table, and need no LLVM.

mod coverage;
mod flags;
mod generator;
mod machine;
mod memory_ops;
mod mutated_encodings;
mod simd_levels;
