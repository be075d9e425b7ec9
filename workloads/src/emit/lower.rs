//! Lowers allocated machine instructions to ISA instructions, and spills to scratch accesses.

use wavetank_isa::{
    codec::Builder,
    instruction::{Instruction, Operand, Role},
    table::Op::{self, *},
};

use super::{Line, Origin};
use crate::{
    Error, Machine,
    allocate::Allocation,
    machine::ScratchBuffer,
    program::{Access, MachineInstruction, MachineOperand, Operation, VReg, encode_constant},
};

/// How a buffer spill is lowered when its offset does not fit in the instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FarSpills {
    /// Whether to multiply the offset by the wave size when it moves to `soffset`. If false, the
    /// code is incorrect and reproduces a former LLVM bug.
    pub scaled: bool,
    /// Whether to use a free SGPR if there is one. Otherwise the wave's offset register is
    /// incremented and then restored.
    pub free_sgpr: bool,
}

impl Default for FarSpills {
    fn default() -> Self {
        Self { scaled: true, free_sgpr: true }
    }
}

/// Returns the instructions and the number of SGPRs that they use.
pub fn lower_program(
    machine: Machine,
    allocation: &Allocation,
    far_spills: FarSpills,
) -> Result<(Vec<Line>, u32), Error> {
    let lines = Vec::with_capacity(allocation.program.instructions.len());
    let mut lowering =
        Lowering { machine, allocation, far_spills, lines, sgpr_count: allocation.sgpr_count };
    for instruction in &allocation.program.instructions {
        match *instruction {
            MachineInstruction::Operation(ref operation) => lowering.lower_operation(operation)?,
            MachineInstruction::Label(label) => lowering.lines.push(Line::Label(label)),
            MachineInstruction::Branch(op, label) => {
                lowering.emit_instruction(lowering.create_builder(op), Origin::Branch(label))?
            }
            MachineInstruction::Spill(access, register, offset) => match machine
                .get_preloaded_sgprs()
                .scratch
            {
                Some(buffer) => lowering.lower_buffer_spill(buffer, access, register, offset)?,
                None => lowering.lower_scratch_spill(access, register, offset)?,
            },
        }
    }
    Ok((lowering.lines, lowering.sgpr_count))
}

struct Lowering<'a> {
    machine: Machine,
    allocation: &'a Allocation,
    far_spills: FarSpills,
    lines: Vec<Line>,
    sgpr_count: u32,
}

impl Lowering<'_> {
    fn lower_operation(&mut self, operation: &Operation) -> Result<(), Error> {
        let mut builder =
            self.create_builder(operation.op).modify(|modifiers| *modifiers = operation.modifiers);
        for &(role, operand) in &operation.operands {
            builder = builder.with(
                role,
                match operand {
                    MachineOperand::VReg(register) => self.get_physical_register(register),
                    MachineOperand::Fixed(operand) => operand,
                },
            );
        }
        self.emit_instruction(builder, Origin::Program)
    }

    /// Emits one instruction per dword. The last one's offset decides whether the immediate
    /// suffices.
    fn lower_buffer_spill(
        &mut self,
        ScratchBuffer { descriptor, wave_offset }: ScratchBuffer,
        access: Access,
        register: VReg,
        offset: u32,
    ) -> Result<(), Error> {
        let emit_dwords = |this: &mut Self, soffset: Operand, base_offset: u32| {
            (0..register.dwords).try_for_each(|dword| {
                let ops = (buffer_store_dword, buffer_load_dword);
                let builder = this.create_spill_access(ops, access, register.dword(dword));
                let builder =
                    builder.with(Role::Base, descriptor).with(Role::ScalarOffset, soffset);
                this.emit_instruction(
                    builder.offset(base_offset as i32 + 4 * i32::from(dword)),
                    Origin::Spill,
                )
            })
        };
        if offset + 4 * u32::from(register.dwords - 1) <= self.machine.max_scratch_offset() {
            return emit_dwords(self, wave_offset, offset);
        }

        // `soffset` is added after the swizzle, so it counts the bytes of a whole wave.
        let scale = if self.far_spills.scaled { self.machine.lane_count() } else { 1 };
        let operands = [wave_offset, encode_constant(offset * scale)];
        let has_free_sgpr = self.allocation.sgpr_count < self.machine.addressable_sgpr_count();
        let soffset = if self.far_spills.free_sgpr && has_free_sgpr {
            self.reserve_free_sgpr()
        } else {
            wave_offset
        };
        self.emit_instruction(
            self.create_builder(s_add_u32).dst(soffset).sources(operands),
            Origin::Support,
        )?;
        emit_dwords(self, soffset, 0)?;
        if soffset == wave_offset {
            self.emit_instruction(
                self.create_builder(s_sub_u32).dst(soffset).sources(operands),
                Origin::Support,
            )?;
        }
        Ok(())
    }

    /// Every part of a `scratch_*` address is swizzled, so none is scaled.
    fn lower_scratch_spill(
        &mut self,
        access: Access,
        register: VReg,
        offset: u32,
    ) -> Result<(), Error> {
        let ops = match register.dwords {
            1 => (scratch_store_dword, scratch_load_dword),
            _ => (scratch_store_dwordx2, scratch_load_dwordx2),
        };
        let builder = self.create_spill_access(ops, access, register);
        if offset <= self.machine.max_scratch_offset() {
            return self.emit_instruction(builder.offset(offset as i32), Origin::Spill);
        }
        let base = self.reserve_free_sgpr();
        self.emit_instruction(
            self.create_builder(s_mov_b32).dst(base).sources([encode_constant(offset)]),
            Origin::Support,
        )?;
        self.emit_instruction(builder.with(Role::Base, base), Origin::Spill)
    }

    fn create_spill_access(
        &self,
        (store, load): (Op, Op),
        access: Access,
        register: VReg,
    ) -> Builder {
        match access {
            Access::Read => {
                self.create_builder(store).with(Role::Data0, self.get_physical_register(register))
            }
            Access::Write => self.create_builder(load).dst(self.get_physical_register(register)),
        }
    }

    fn reserve_free_sgpr(&mut self) -> Operand {
        self.sgpr_count = self.allocation.sgpr_count + 1;
        Operand::Sgpr(self.allocation.sgpr_count as u8)
    }

    fn get_physical_register(&self, register: VReg) -> Operand {
        let index = self.allocation.physical_indices[register.index()] + u32::from(register.first);
        if register.is_vector() { Operand::Vgpr(index as u16) } else { Operand::Sgpr(index as u8) }
    }

    fn create_builder(&self, op: Op) -> Builder {
        Instruction::builder(op, self.machine.dialect())
    }

    fn emit_instruction(&mut self, builder: Builder, origin: Origin) -> Result<(), Error> {
        self.lines.push(Line::Code(builder.build()?, origin));
        Ok(())
    }
}
