//! The disassembler, which matches llvm-objdump. Graphics instructions print only their mnemonic.

mod alu;
mod buffer_format;
mod immediate;
mod memory;
mod operand;
mod swizzle;
mod symbolic_names;

use std::fmt::{Display, Formatter, Result};

use crate::instruction::{Encoding, Instruction, Role};
use crate::table::{Effect, Immediate, OperandConstraint, Type};

impl Display for Instruction {
    fn fmt(&self, out: &mut Formatter) -> Result {
        Printer { instruction: self, out, has_operands: false }.write_instruction()?;
        self.get_vopd_y().map_or(Ok(()), |vopd_y| write!(out, " :: {vopd_y}"))
    }
}

struct Printer<'a, 'f> {
    instruction: &'a Instruction,
    out: &'a mut Formatter<'f>,
    has_operands: bool,
}

impl Printer<'_, '_> {
    fn write_instruction(&mut self) -> Result {
        use Encoding::*;
        let instruction = self.instruction;
        if instruction.op.spec().effect == Effect::Graphics {
            return self.write_text(instruction.name());
        }
        if instruction.encoding.is_vector_alu() {
            return self.write_vector_alu();
        }
        self.write_text(instruction.name())?;
        match instruction.encoding {
            Smem => self.write_scalar_memory(),
            Ds => self.write_lds(),
            Flat | Scratch | Global => self.write_flat(),
            Mubuf | Mtbuf => self.write_buffer(),
            _ => self.write_scalar_alu(),
        }
    }

    fn write_scalar_alu(&mut self) -> Result {
        // `s_setreg` names the hardware register, its destination, first.
        let instruction = self.instruction;
        let is_hwreg = instruction.op.spec().immediate == Some(Immediate::Hwreg);
        if is_hwreg && instruction.get_operand(Role::Dst).is_none() {
            self.write_immediate()?;
            self.write_operands()
        } else {
            self.write_operands()?;
            self.write_immediate()
        }
    }

    /// Writes the operands that appear in the assembly text.
    fn write_operands(&mut self) -> Result {
        for spec in self.instruction.op.spec().operands {
            match (self.instruction.get_operand(spec.role), spec.role) {
                _ if matches!(spec.constraint, OperandConstraint::SameAs(_)) => {}
                _ if spec.ty == Type::Mask && self.instruction.encoding == Encoding::Vopd => {}
                (Some(operand), _) => {
                    self.write_separator()?;
                    self.write_modified_operand(spec, operand)?;
                }
                (None, Role::Address | Role::Base) => {
                    self.write_separator()?;
                    self.write_text("off")?;
                }
                (None, _) => {}
            }
        }
        Ok(())
    }

    fn write_separator(&mut self) -> Result {
        let needs_comma = std::mem::replace(&mut self.has_operands, true);
        self.write_text(if needs_comma { ", " } else { " " })
    }

    fn write_text(&mut self, text: &str) -> Result {
        self.out.write_str(text)
    }

    fn write_flag(&mut self, text: &str, is_set: bool) -> Result {
        if is_set { write!(self.out, " {text}") } else { Ok(()) }
    }

    /// ` name:value`, unless the value is zero.
    fn write_named_value(&mut self, name: &str, value: impl Into<i32>) -> Result {
        match value.into() {
            0 => Ok(()),
            value => write!(self.out, " {name}:{value}"),
        }
    }

    fn write_joined(&mut self, separator: &str, items: impl IntoIterator<Item: Display>) -> Result {
        for (index, item) in items.into_iter().enumerate() {
            write!(self.out, "{}{item}", if index == 0 { "" } else { separator })?;
        }
        Ok(())
    }

    /// ` name:[a,b,c]`
    fn write_list(&mut self, name: &str, items: impl IntoIterator<Item: Display>) -> Result {
        write!(self.out, " {name}:[")?;
        self.write_joined(",", items)?;
        self.write_text("]")
    }
}

/// The first `count` fields of `width` bits each.
fn iter_bit_fields(value: impl Into<u32>, width: u32, count: u32) -> impl Iterator<Item = u32> {
    let value = value.into();
    (0..count).map(move |index| value >> (index * width) & ((1 << width) - 1))
}
