//! Encodes x86 instructions, and tracks the memory that they can access.

use std::io;

use foldhash::HashMap;
use iced_x86::{Code as Opcode, Encoder, Instruction, OpKind, Register};

use super::executable_memory::Function;
use super::regalloc::RegClass;
use crate::lower::WORKSPACE_REGISTER_COUNT;
use crate::state::{MAX_LANE_COUNT, SgprIndex, VectorRegister, VgprIndex};

/// The index of the current chunk's first lane.
pub const FIRST_LANE: Register = Register::R8;

/// The region entry that a memory operation has selected.
pub const REGION: Register = Register::R9;
/// The host address of the guest bytes that a memory operation has bounds-checked.
pub const GUEST: Register = Register::R10;

/// An offset in the code.
#[derive(Clone, Copy)]
pub struct Label(usize);

/// A jump whose target is not bound yet, as the offset of its end.
pub struct ForwardJump(usize);

/// The addressing modes of compiled code. It can access no other memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum MemoryOperand {
    /// The current chunk of a VGPR.
    VgprChunk(VgprIndex),
    /// A VGPR, starting at a fixed lane.
    VgprLanes(VgprIndex, usize),
    Sgpr(SgprIndex),
    /// This and the following variants hold byte offsets. Constants precede the code.
    Temporary(usize),
    Constant(isize),
    Context(usize),
    Region(usize),
    Guest(usize),
}

impl MemoryOperand {
    /// The high dword of a 64-bit scalar.
    pub fn get_high_dword(self) -> Self {
        match self {
            Self::Sgpr(sgpr) => Self::Sgpr(sgpr.offset_by(1)),
            Self::Temporary(offset) => Self::Temporary(offset + 4),
            Self::Constant(offset) => Self::Constant(offset + 4),
            _ => unreachable!("the memory operand does not hold a scalar"),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Operand {
    Register(Register),
    Memory(MemoryOperand),
    Byte(u8),
    Dword(u32),
}

impl From<Register> for Operand {
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

impl From<MemoryOperand> for Operand {
    fn from(location: MemoryOperand) -> Self {
        Self::Memory(location)
    }
}

pub struct Assembler {
    encoder: Encoder,
    code_bytes: usize,
    /// The constant pool, in reverse order.
    constants: Vec<u32>,
    constant_operands: HashMap<Vec<u32>, MemoryOperand>,
    /// The workspace size that the current range uses.
    temporary_bytes: usize,
    /// The highest VGPR index that the code accesses, plus one.
    vgpr_count: usize,
    /// The number of bytes at [`GUEST`] that the current range has bounds-checked.
    checked_guest_bytes: usize,
}

impl Assembler {
    pub fn new() -> Self {
        Self {
            encoder: Encoder::new(64),
            code_bytes: 0,
            constants: Vec::new(),
            constant_operands: HashMap::default(),
            temporary_bytes: 0,
            vgpr_count: 0,
            checked_guest_bytes: 0,
        }
    }

    /// Emits an exit that returns `op_index`.
    pub fn add_exit(&mut self, op_index: usize) -> Label {
        let label = Label(self.code_bytes);
        self.emit(Opcode::Mov_r32_imm32, &[Register::EAX.into(), Operand::Dword(op_index as u32)]);
        self.emit(Opcode::VEX_Vzeroupper, &[]);
        self.emit(Opcode::Retnq, &[]);
        label
    }

    /// Runs `emit`, and discards its code if it fails or its temporaries exceed the workspace.
    pub(super) fn try_emit(&mut self, emit: impl FnOnce(&mut Self) -> Option<()>) -> Option<Label> {
        let start = self.code_bytes;
        (self.temporary_bytes, self.checked_guest_bytes) = (0, 0);
        if emit(self).is_some()
            && self.temporary_bytes <= WORKSPACE_REGISTER_COUNT * size_of::<VectorRegister>()
        {
            return Some(Label(start));
        }
        let mut bytes = self.encoder.take_buffer();
        bytes.truncate(start);
        self.encoder.set_buffer(bytes);
        self.code_bytes = start;
        None
    }

    pub fn finish(mut self, entries: &[Option<Label>]) -> io::Result<Vec<Option<Function>>> {
        self.constants.resize(self.constants.len().next_multiple_of(MAX_LANE_COUNT), 0);
        self.constants.reverse();
        let (constants, code) = (bytemuck::cast_slice(&self.constants), self.encoder.take_buffer());
        let entry_offsets =
            entries.iter().map(|entry| entry.map(|Label(offset)| constants.len() + offset));
        Function::load_all(&[constants, &code].concat(), self.vgpr_count, entry_offsets)
    }

    /// Allocates workspace for a value, aligned to its size.
    pub(super) fn allocate_temporary(&mut self, size_bytes: usize) -> MemoryOperand {
        let offset = self.temporary_bytes.next_multiple_of(size_bytes);
        self.temporary_bytes = offset + size_bytes;
        MemoryOperand::Temporary(offset)
    }

    pub(super) fn add_constant(&mut self, dwords: &[u32]) -> MemoryOperand {
        *self.constant_operands.entry(dwords.into()).or_insert_with(|| {
            let offset = self.constants.len().next_multiple_of(dwords.len());
            self.constants.resize(offset, 0);
            self.constants.extend(dwords.iter().rev());
            MemoryOperand::Constant(-4 * self.constants.len() as isize)
        })
    }

    /// Adds a vector constant whose dword at each index is `dword(index)`.
    pub(super) fn add_vector_constant(
        &mut self,
        class: RegClass,
        dword: impl Fn(u32) -> u32,
    ) -> MemoryOperand {
        self.add_constant(&Vec::from_iter((0..class.size_bytes as u32 / 4).map(dword)))
    }

    /// Emits a loop around `emit_body` that advances [`FIRST_LANE`] to `lane_count`.
    pub(super) fn emit_chunk_loop(
        &mut self,
        chunk_lane_count: usize,
        lane_count: usize,
        emit_body: impl FnOnce(&mut Self),
    ) {
        let dword = Register::R8D.into();
        let loop_header = Label(self.code_bytes);
        emit_body(self);
        self.emit(Opcode::Add_rm32_imm32, &[dword, Operand::Dword(chunk_lane_count as u32)]);
        self.emit(Opcode::Cmp_rm32_imm32, &[dword, Operand::Dword(lane_count as u32)]);
        self.jump(Opcode::Jb_rel32_64, loop_header);
    }

    pub(super) fn jump(&mut self, opcode: Opcode, Label(target): Label) {
        self.encode(
            &Instruction::with_branch(opcode, target as u64).expect("`opcode` is a branch"),
        );
    }

    /// `opcode` must take a 32-bit displacement.
    pub(super) fn jump_forward(&mut self, opcode: Opcode) -> ForwardJump {
        self.jump(opcode, Label(self.code_bytes));
        ForwardJump(self.code_bytes)
    }

    /// Makes the next instruction the target of a jump.
    fn bind_jump(&mut self, ForwardJump(end): ForwardJump) {
        let mut bytes = self.encoder.take_buffer();
        bytes[end - 4..end].copy_from_slice(&((self.code_bytes - end) as u32).to_le_bytes());
        self.encoder.set_buffer(bytes);
    }

    /// Emits `fast_path`, and `slow_path` as the target of the side exits that it returns. Only one
    /// of them runs to its end, so they share their temporaries.
    pub(super) fn emit_with_slow_path(
        &mut self,
        fast_path: impl FnOnce(&mut Self) -> Option<Vec<ForwardJump>>,
        slow_path: impl FnOnce(&mut Self) -> Option<()>,
    ) -> Option<()> {
        let live_bytes = self.temporary_bytes;
        let side_exits = fast_path(self)?;
        if !side_exits.is_empty() {
            let fast_path_bytes = std::mem::replace(&mut self.temporary_bytes, live_bytes);
            let done = self.jump_forward(Opcode::Jmp_rel32_64);
            side_exits.into_iter().for_each(|jump| self.bind_jump(jump));
            slow_path(self)?;
            self.bind_jump(done);
            self.temporary_bytes = self.temporary_bytes.max(fast_path_bytes);
        }
        Some(())
    }

    /// Records that the code emitted so far guarantees `size_bytes` valid bytes at [`GUEST`].
    pub(super) fn set_checked_guest_bytes(&mut self, size_bytes: usize) {
        self.checked_guest_bytes = size_bytes;
    }

    /// Panics unless the guest operand of `instruction` is within the bounds-checked bytes.
    fn assert_guest_access(&self, instruction: &Instruction, offset: usize) {
        let (width, limit) = (instruction.memory_size().size(), self.checked_guest_bytes);
        // A prefetch cannot fault, and has no architectural effect.
        assert!(
            instruction.code() == Opcode::Prefetcht0_m8 || width > 0 && offset + width <= limit,
            "guest access of {width} bytes at offset {offset} exceeds the {limit} checked bytes"
        );
    }

    pub(super) fn emit(&mut self, opcode: Opcode, operands: &[Operand]) {
        self.emit_masked(opcode, operands, Register::None);
    }

    pub(super) fn emit_masked(&mut self, opcode: Opcode, operands: &[Operand], mask: Register) {
        let mut instruction = Instruction::default();
        instruction.set_code(opcode);
        instruction.set_op_mask(mask);
        for (index, &operand) in (0..).zip(operands) {
            let kind = match operand {
                Operand::Register(register) => {
                    instruction.set_op_register(index, register);
                    OpKind::Register
                }
                Operand::Memory(location) => {
                    self.set_memory_operand(&mut instruction, location);
                    OpKind::Memory
                }
                Operand::Byte(byte) => {
                    instruction.set_immediate8(byte);
                    OpKind::Immediate8
                }
                Operand::Dword(dword) => {
                    instruction.set_immediate32(dword);
                    OpKind::Immediate32
                }
            };
            instruction.set_op_kind(index, kind);
        }
        self.encode(&instruction);
    }

    /// RDI, RSI, RDX and RCX hold the function's four arguments.
    fn set_memory_operand(&mut self, instruction: &mut Instruction, location: MemoryOperand) {
        let (base, offset) = match location {
            MemoryOperand::VgprChunk(vgpr) => {
                instruction.set_memory_index(FIRST_LANE);
                instruction.set_memory_index_scale(4);
                return self.set_memory_operand(instruction, MemoryOperand::VgprLanes(vgpr, 0));
            }
            MemoryOperand::VgprLanes(vgpr, lane) => {
                self.vgpr_count = self.vgpr_count.max(vgpr.index() + 1);
                (Register::RDI, vgpr.index() * size_of::<VectorRegister>() + 4 * lane)
            }
            MemoryOperand::Sgpr(sgpr) => (Register::RSI, 4 * usize::from(sgpr.0)),
            MemoryOperand::Temporary(offset) => (Register::RDX, offset),
            MemoryOperand::Constant(offset) => (Register::RIP, offset as usize),
            MemoryOperand::Context(offset) => (Register::RCX, offset),
            MemoryOperand::Region(offset) => (REGION, offset),
            MemoryOperand::Guest(offset) => {
                self.assert_guest_access(instruction, offset);
                (GUEST, offset)
            }
        };
        instruction.set_memory_base(base);
        instruction.set_memory_displacement64(offset as u64);
        instruction.set_memory_displ_size(if base == Register::RIP { 8 } else { 1 });
    }

    fn encode(&mut self, instruction: &Instruction) {
        let encoded = self.encoder.encode(instruction, self.code_bytes as u64);
        self.code_bytes += encoded.expect("the operands match the opcode");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Emits an 8-byte load at `offset`, after a bounds check of 16 bytes.
    fn emit_guest_load(offset: usize) -> Assembler {
        let mut out = Assembler::new();
        out.set_checked_guest_bytes(16);
        out.emit(
            Opcode::Mov_r64_rm64,
            &[Register::RAX.into(), MemoryOperand::Guest(offset).into()],
        );
        out
    }

    #[test]
    fn guest_operand_may_end_at_the_checked_length() {
        assert!(emit_guest_load(8).code_bytes > 0);
    }

    #[test]
    #[should_panic(expected = "8 bytes at offset 9 exceeds the 16 checked bytes")]
    fn guest_operand_beyond_the_checked_length_panics() {
        emit_guest_load(9);
    }
}
