//! The instruction table: the operands, effect, scheduling class, flags and opcodes of every
//! instruction.
//!
//! The rows are the text files in `isa/table/`, which the build script expands here.

mod effect;
mod flags;
mod matrix;
mod memory;
mod opcode;
mod operand;
mod spec;

pub use effect::{BranchCondition, CompareResult, Condition, Control, Effect};
pub use flags::{Arithmetic, Flags};
pub use matrix::{Element, Matrix};
pub use memory::{Access, Addressing, AtomicOp, Half, Space, Transfer};
pub use opcode::Encoding;
pub use operand::{Immediate, OperandConstraint, OperandSpec, Role, Type};
pub use spec::{InstructionDesc, SchedClass};

use crate::set::{Generation, InstructionSet, InstructionSetMask};
use opcode::Opcode;
use spec::Alias;

macro_rules! instructions {
    ([$($name:ident),*] [$($spec:expr),*]) => {
        /// An instruction, under its GFX9 name or else the name it was introduced with.
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Op { $($name),* }

        impl Op {
            pub const ALL: &[Op] = &[$(Op::$name),*];
        }

        static SPECS: [InstructionDesc; Op::ALL.len()] = [$($spec),*];
    };
}

include!(concat!(env!("OUT_DIR"), "/table.rs"));

impl Op {
    pub const fn spec(self) -> &'static InstructionDesc {
        &SPECS[self as usize]
    }

    /// The mnemonic in `set`, without a suffix for the encoding.
    pub fn name(self, set: InstructionSet) -> &'static str {
        let spec = self.spec();
        let alias = spec.aliases.iter().find(|alias| alias.sets.contains(set));
        alias.map_or(spec.name, |alias| alias.name)
    }

    pub fn exists_in(self, set: InstructionSet) -> bool {
        self.spec().opcodes.iter().any(|opcode| opcode.sets.contains(set))
    }
}
