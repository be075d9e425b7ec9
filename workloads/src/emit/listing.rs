//! Instructions in physical registers, with labels: the representation after register allocation.

use wavetank_isa::instruction::{Instruction, RegisterFile, RegisterRange};

use crate::program::Label;

/// One line of the listing.
#[derive(Clone, Debug)]
pub enum Line {
    Label(Label),
    Code(Instruction, Origin),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The program's next operation.
    Program,
    Branch(Label),
    /// A spill store or a reload.
    Spill,
    /// A wait, a no-op, or arithmetic on a spill's offset.
    Support,
}

const SGPR_COUNT: usize = 128;
pub const REGISTER_COUNT: usize = SGPR_COUNT + 256;

/// Maps scalar and vector registers to one index space, below [`REGISTER_COUNT`].
pub fn iter_register_indices(
    RegisterRange { file, indices }: RegisterRange,
) -> impl Iterator<Item = usize> {
    let base = if file == RegisterFile::Scalar { 0 } else { SGPR_COUNT };
    indices.map(move |index| base + usize::from(index))
}
