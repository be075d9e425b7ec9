//! The interface between the back end and a host vector extension.

use iced_x86::Code;

use super::assembler::Assembler;
use super::isel::Selector;
use super::regalloc::{MachineBlock, RegClass, VReg};
use crate::ir::{NodeId, Opcode, Type};
use crate::state::VgprIndex;

/// A vector extension. Its register holds a *chunk* of 32-bit lanes, or half a chunk of 64-bit
/// lanes.
pub trait VectorIsa: Sized {
    const VECTOR: RegClass;
    /// The registers that hold one condition bit for each lane of a chunk.
    const MASK: RegClass;
    /// Broadcasts of a dword and of a qword from memory.
    const BROADCASTS: [Code; 2];
    /// Unaligned accesses to a chunk of 8-, 16- and 32-bit elements.
    const LOADS: [Code; 3];
    const STORES: [Option<Code>; 3];
    const ADD: Code;
    const AND: Code;
    /// This and `MULTIPLY` operate on qwords. The product is of their low dwords.
    const SHIFT_RIGHT: Code;
    const MULTIPLY: Code;
    const OR: Code;
    const XOR: Code;

    fn mask_from_eax(selector: &mut Selector<Self>) -> VReg;
    fn mask_to_eax(selector: &mut Selector<Self>, mask: VReg);
    fn store_vgpr(selector: &mut Selector<Self>, vgpr: VgprIndex, value: VReg, mask: VReg);

    /// Returns the result's registers, or `None` if the extension cannot compute `opcode`.
    fn select_operation(
        selector: &mut Selector<Self>,
        opcode: Opcode,
        ty: Type,
        operands: &[NodeId],
    ) -> Option<Vec<VReg>>;

    /// Sets the host's zero flag if no bit of `vector` is set.
    fn test_zero(block: &mut MachineBlock, vector: VReg);

    /// Returns the even and the odd dwords of two vectors.
    fn unzip(block: &mut MachineBlock, out: &mut Assembler, vectors: [VReg; 2]) -> [VReg; 2];

    /// The inverse of [`VectorIsa::unzip`].
    fn zip(block: &mut MachineBlock, out: &mut Assembler, vectors: [VReg; 2]) -> [VReg; 2];
}
