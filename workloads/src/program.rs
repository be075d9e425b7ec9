//! A kernel as machine instructions over virtual registers.
//!
//! Control flow is structured: a backward branch closes a loop, loops nest, and a register is used
//! only inside the block that first writes it. SCC is never live across a vector instruction.

use arrayvec::ArrayVec;
use wavetank_isa::{
    instruction::{Modifiers, Operand, RegisterFile, Role},
    table::Op,
};

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub instructions: Vec<MachineInstruction>,
    /// Indexed by register `id`. Each entry covers the whole register.
    pub registers: Vec<VReg>,
    pub label_count: usize,
}

impl Program {
    pub fn create_register(&mut self, file: RegisterFile, dwords: u8) -> VReg {
        let register = VReg { id: self.registers.len() as u32, file, first: 0, dwords };
        self.registers.push(register);
        register
    }

    pub fn create_label(&mut self) -> Label {
        self.label_count += 1;
        Label(self.label_count - 1)
    }

    pub fn iter_operations(&self) -> impl Iterator<Item = &Operation> {
        self.instructions.iter().filter_map(|instruction| match instruction {
            MachineInstruction::Operation(operation) => Some(operation),
            _ => None,
        })
    }
}

/// A virtual register of one or two dwords, or one half of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VReg {
    pub id: u32,
    pub file: RegisterFile,
    pub first: u8,
    pub dwords: u8,
}

impl VReg {
    pub fn index(self) -> usize {
        self.id as usize
    }

    pub fn dword(self, dword: u8) -> Self {
        Self { first: self.first + dword, dwords: 1, ..self }
    }

    pub fn is_vector(self) -> bool {
        self.file == RegisterFile::Vector
    }
}

/// An operand before allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MachineOperand {
    VReg(VReg),
    /// A constant or a physical register.
    Fixed(Operand),
}

impl MachineOperand {
    pub fn from_constant(bits: u32) -> Self {
        Self::Fixed(encode_constant(bits))
    }

    pub fn as_constant(self) -> Option<u32> {
        match self {
            Self::Fixed(operand) => get_constant_bits(operand),
            Self::VReg(_) => None,
        }
    }

    pub fn is_vector(self) -> bool {
        matches!(self, Self::VReg(register) if register.is_vector())
    }
}

/// Returns an inline constant for `bits` if there is one, and otherwise a literal.
pub fn encode_constant(bits: u32) -> Operand {
    match bits as i32 {
        inline @ -16..=64 => Operand::Integer(inline as i8),
        _ => Operand::Literal(bits),
    }
}

pub fn get_constant_bits(operand: Operand) -> Option<u32> {
    match operand {
        Operand::Integer(inline) => Some(inline as u32),
        Operand::Literal(bits) => Some(bits),
        _ => None,
    }
}

impl From<VReg> for MachineOperand {
    fn from(register: VReg) -> Self {
        Self::VReg(register)
    }
}

impl From<Operand> for MachineOperand {
    fn from(operand: Operand) -> Self {
        Self::Fixed(operand)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(pub usize);

#[derive(Clone, Debug)]
pub enum MachineInstruction {
    Operation(Operation),
    Label(Label),
    Branch(Op, Label),
    /// A spill store or reload, with its byte offset in the lane's frame. The access is to the
    /// register, so a store is a `Read` and a reload is a `Write`.
    Spill(Access, VReg, u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

impl Access {
    pub fn from_role(role: Role) -> Self {
        if role.is_result() { Self::Write } else { Self::Read }
    }
}

impl MachineInstruction {
    /// Iterates over the virtual registers that this instruction reads and writes.
    pub fn iter_registers(&self) -> impl Iterator<Item = (Access, VReg)> {
        let (operation, spilled) = match *self {
            Self::Operation(ref operation) => (Some(operation), None),
            Self::Spill(access, register, _) => (None, Some((access, register))),
            _ => (None, None),
        };
        let operands = operation.into_iter().flat_map(Operation::iter_registers);
        operands.map(|(role, register)| (Access::from_role(role), register)).chain(spilled)
    }
}

#[derive(Clone, Debug)]
#[must_use]
pub struct Operation {
    pub op: Op,
    pub operands: ArrayVec<(Role, MachineOperand), 5>,
    pub modifiers: Modifiers,
}

impl Operation {
    pub fn new(op: Op) -> Self {
        Self { op, operands: ArrayVec::new(), modifiers: Modifiers::default() }
    }

    pub fn alu(op: Op, result: impl Into<MachineOperand>, sources: &[MachineOperand]) -> Self {
        let mut operation = Self::new(op).with(Role::Dst, result);
        operation.operands.extend(Role::SOURCES.into_iter().zip(sources.iter().copied()));
        operation
    }

    pub fn with(mut self, role: Role, operand: impl Into<MachineOperand>) -> Self {
        self.operands.push((role, operand.into()));
        self
    }

    pub fn modify(mut self, update: impl FnOnce(&mut Modifiers)) -> Self {
        update(&mut self.modifiers);
        self
    }

    pub fn iter_registers(&self) -> impl Iterator<Item = (Role, VReg)> {
        self.operands.iter().filter_map(|&(role, operand)| match operand {
            MachineOperand::VReg(register) => Some((role, register)),
            MachineOperand::Fixed(_) => None,
        })
    }

    pub fn iter_registers_mut(&mut self) -> impl Iterator<Item = (Role, &mut VReg)> {
        self.operands.iter_mut().filter_map(|(role, operand)| match operand {
            MachineOperand::VReg(register) => Some((*role, register)),
            MachineOperand::Fixed(_) => None,
        })
    }
}
