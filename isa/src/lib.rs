//! A static model of AMDGPU code: targets, instructions, code objects and occupancy.
//!
//! | To | Start at |
//! |---|---|
//! | query a chip's features and capacities | [`target::Target`] |
//! | read a file's kernels | [`object::CodeObject`], [`object::container::Contents`] |
//! | decode, print or build an instruction | [`codec::decode`], [`instruction::Instruction`] |
//! | look up its operands, effect and flags | [`table::Op::spec`] |
//! | find loops, live registers and atomics | [`analysis::decode_kernel_and_callees`] |
//! | count resident waves | [`occupancy::Occupancy`] |
//!
//! ```
//! use wavetank_isa::{codec::decode, set::WaveSize, target::Target};
//!
//! let gfx900 = "gfx900".parse::<Target>()?.dialect(WaveSize::Wave64).ok_or("no decoder")?;
//! let instruction = decode(gfx900, &[0x71, 0x40, 0x8c, 0xbf])?;
//! assert_eq!(instruction.to_string(), "s_waitcnt vmcnt(17) lgkmcnt(0)");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod analysis;
mod bit_field;
pub mod buffer_format;
pub mod codec;
pub mod feature;
pub mod instruction;
pub mod object;
pub mod occupancy;
pub mod set;
mod syntax;
pub mod table;
pub mod target;
