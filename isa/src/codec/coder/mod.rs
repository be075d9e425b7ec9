//! The meaning of each field, shared by the decoder and the encoder.
//!
//! Every step has the form `value = self.exchange(field, value)`. The decoder ignores the argument
//! and returns the field; the encoder stores the argument and returns it truncated to the field.

mod memory;
mod sdwa_dpp;
mod vector;

use super::EncodeError;
use super::field::{Field, Layout};
use super::field_codec::FieldCodec;
use crate::instruction::operand_code::{
    FIRST_CONSTANT, FIRST_VGPR, LITERAL, decode_operand, encode_operand,
};
use crate::instruction::{Instruction, Operand, Role};
use crate::set::Generation;
use crate::table::{Effect, Encoding, InstructionDesc, Op, OperandConstraint, OperandSpec};

/// Why fields and an instruction do not correspond.
pub(super) enum CodingError {
    Missing(Role),
    Operand(Role),
    Modifiers,
}

impl CodingError {
    pub fn into_encode_error(self, op: Op) -> EncodeError {
        match self {
            Self::Missing(role) => EncodeError::Missing(op, role),
            Self::Operand(role) => EncodeError::Operand(op, role),
            Self::Modifiers => EncodeError::Modifiers(op),
        }
    }
}

type Result<T = ()> = std::result::Result<T, CodingError>;

pub(super) struct Coder<'a, W> {
    codec: &'a mut W,
    layout: Layout,
    instruction: &'a mut Instruction,
    spec: &'static InstructionDesc,
    generation: Generation,
    has_literal: bool,
}

impl<'a, W: FieldCodec> Coder<'a, W> {
    pub fn new(codec: &'a mut W, layout: &Layout, instruction: &'a mut Instruction) -> Self {
        let (spec, generation) = (instruction.op.spec(), instruction.dialect.generation());
        Self { codec, layout: *layout, instruction, spec, generation, has_literal: false }
    }

    pub fn exchange_instruction(&mut self) -> Result {
        use Encoding::*;
        if self.spec.immediate.is_some() {
            let immediate = self.instruction.modifiers.immediate.into();
            self.instruction.modifiers.immediate =
                self.exchange(Field::Immediate, immediate) as u16;
        }
        match self.layout.encoding {
            _ if self.spec.effect == Effect::Graphics => {}
            Sop1 | Sop2 | Sopk | Sopc | Sopp => {
                self.for_each_operand(Self::exchange_scalar_operand)?
            }
            Smem => self.exchange_scalar_memory()?,
            Ds | Flat | Scratch | Global | Mubuf | Mtbuf => self.exchange_vector_memory()?,
            _ => self.exchange_vector_alu()?,
        }
        let extra_dword_count = self.peek(Field::ExtraDwords) + u32::from(self.has_literal);
        self.instruction.size_bytes = self.layout.size_bytes() as u8 + 4 * extra_dword_count as u8;
        Ok(())
    }

    fn exchange_scalar_operand(&mut self, operand: &OperandSpec) -> Result {
        let field = match operand.role {
            Role::Dst => Field::Dst,
            Role::Src0 => Field::Src0,
            _ => Field::Src1,
        };
        self.exchange_operand(operand.role, field)
    }

    /// Calls `visit` for each operand that has a field, and derives the others.
    #[inline]
    fn for_each_operand(
        &mut self,
        mut visit: impl FnMut(&mut Self, &OperandSpec) -> Result,
    ) -> Result {
        for operand in self.spec.operands {
            match operand.constraint {
                OperandConstraint::Literal => self.set_operand(operand.role, LITERAL)?,
                OperandConstraint::SameAs(Role::Dst) => self.copy_operand(operand.role, Role::Dst),
                _ => visit(self, operand)?,
            }
        }
        Ok(())
    }

    #[inline]
    fn exchange(&mut self, field: Field, value: u32) -> u32 {
        self.codec.exchange(self.layout.get_bits(field), value)
    }

    #[inline]
    fn exchange_flag(&mut self, field: Field, value: bool) -> bool {
        self.exchange(field, value.into()) != 0
    }

    #[inline]
    fn exchange_byte(&mut self, field: Field, value: u8) -> u8 {
        self.exchange(field, value.into()) as u8
    }

    /// Exchanges the part of a split field that starts at bit `low` of `value`.
    #[inline]
    fn exchange_split_field(&mut self, field: Field, low: u8, value: u8) -> u8 {
        self.exchange_byte(field, value >> low) << low
    }

    /// Exchanges a field that holds an index into `choices`.
    fn exchange_enum<T: Copy + PartialEq>(
        &mut self,
        field: Field,
        choices: &[T],
        value: T,
    ) -> Result<T> {
        let index = choices.iter().position(|&choice| choice == value).unwrap_or_default();
        choices
            .get(self.exchange(field, index as u32) as usize)
            .copied()
            .ok_or(CodingError::Modifiers)
    }

    fn peek(&self, field: Field) -> u32 {
        self.codec.peek(self.layout.get_bits(field))
    }

    fn write_default(&mut self, field: Field, value: u32) {
        self.codec.write_default(self.layout.get_bits(field), value);
    }

    fn has_operand(&self, role: Role) -> bool {
        self.instruction.get_operand(role).is_some()
    }

    /// The code to write for an operand.
    #[inline]
    fn get_operand_code(&self, role: Role) -> Result<u32> {
        if !W::IS_ENCODER {
            return Ok(0);
        }
        let operand = self.instruction.get_operand(role).ok_or(CodingError::Missing(role))?;
        encode_operand(operand, self.generation).ok_or(CodingError::Operand(role))
    }

    /// Sets the operand in `role` from its `code`.
    #[inline]
    fn set_operand(&mut self, role: Role, code: u32) -> Result {
        let operand = match code {
            FIRST_CONSTANT..FIRST_VGPR if role.is_result() => None,
            LITERAL => self.exchange_literal(role),
            _ => decode_operand(code, self.generation),
        };
        self.instruction.operands[role] = Some(operand.ok_or(CodingError::Operand(role))?);
        Ok(())
    }

    fn exchange_literal(&mut self, role: Role) -> Option<Operand> {
        let value = match self.instruction.get_operand(role) {
            Some(Operand::Literal(value)) => value,
            _ if W::IS_ENCODER => return None,
            _ => 0,
        };
        self.has_literal = true;
        let bits = self.layout.takes_literal.then(|| self.layout.get_literal_bits())?;
        Some(Operand::Literal(self.codec.exchange(bits, value)))
    }

    fn copy_operand(&mut self, role: Role, from: Role) {
        self.instruction.operands[role] = self.instruction.get_operand(from);
    }

    /// Exchanges an operand whose field holds its code.
    #[inline]
    fn exchange_operand(&mut self, role: Role, field: Field) -> Result {
        let code = self.exchange(field, self.get_operand_code(role)?);
        self.set_operand(role, code)
    }

    /// Exchanges an operand whose field holds a VGPR index.
    #[inline]
    fn exchange_vgpr(&mut self, role: Role, field: Field) -> Result {
        let index = self.exchange(field, self.get_operand_code(role)?);
        self.set_operand(role, FIRST_VGPR + index)
    }

    /// Exchanges a bit that selects AGPRs instead of VGPRs for all `roles`.
    fn exchange_agpr_flag(&mut self, field: Field, roles: &[Role]) -> bool {
        let is_agpr = |&role| matches!(self.instruction.get_operand(role), Some(Operand::Agpr(_)));
        self.exchange_flag(field, W::IS_ENCODER && roles.iter().any(is_agpr))
    }

    fn move_to_agpr(&mut self, role: Role) {
        if let Some(Operand::Vgpr(index)) = self.instruction.get_operand(role) {
            self.instruction.operands[role] = Some(Operand::Agpr(index));
        }
    }
}
