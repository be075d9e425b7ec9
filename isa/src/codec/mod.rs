//! Decodes and encodes machine code.
//!
//! `layout` defines the position of each field, and `coder` its meaning. The coder is written once,
//! in terms of *exchanging* a value with a field, and runs in either direction.

mod builder;
mod coder;
mod field;
mod field_codec;
mod layout;
mod waits;
mod words;

pub use builder::Builder;

use crate::instruction::{Instruction, Role};
use crate::set::Dialect;
use crate::table::{Encoding, Op};
use coder::{Coder, CodingError};
use field::{Field, Layout};
use field_codec::{FieldCodec, Reader, Writer};
use words::Words;

/// Why some bytes are not an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("the code ends inside an instruction")]
    Truncated,
    /// Carries the instruction's first dword.
    #[error("{0:#010x} is not an instruction")]
    Unknown(u32),
}

/// Why an instruction has no machine code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EncodeError {
    #[error("{0:?} does not exist in this instruction set and encoding")]
    NoOpcode(Op),
    #[error("{0:?} needs a {1:?} operand")]
    Missing(Op, Role),
    #[error("{0:?} cannot have this {1:?} operand")]
    Operand(Op, Role),
    #[error("{0:?} cannot have these modifiers")]
    Modifiers(Op),
    #[error("{0:?} reads more scalar registers and literals than one vector instruction can")]
    ConstantBus(Op),
}

/// Decodes the instruction that `bytes` start with.
///
/// Like the hardware, and unlike LLVM, this ignores the fields that an instruction does not use.
pub fn decode(dialect: Dialect, bytes: &[u8]) -> Result<Instruction, DecodeError> {
    if bytes.len() < 4 {
        return Err(DecodeError::Truncated);
    }
    let words = Words::from_bytes(bytes);
    let unknown = DecodeError::Unknown(words.first_dword());
    let (op, layout) = identify_opcode(dialect, &words).ok_or(unknown)?;
    if bytes.len() < layout.size_bytes() {
        return Err(DecodeError::Truncated);
    }

    let mut reader = Reader::new(words);
    let mut instruction = Instruction::new_empty(op, dialect, layout.encoding);
    if layout.encoding == Encoding::Vopd {
        let opcode = words.get(layout::VOPD_Y.get_bits(Field::Opcode)) as u16;
        let op = Op::from_opcode(dialect.set, Encoding::Vopd, opcode).ok_or(unknown)?;
        instruction.vopd_y = Some(Box::new(Instruction::new_empty(op, dialect, Encoding::Vopd)));
    }
    exchange_components(&mut reader, layout, &mut instruction).map_err(|_| unknown)?;
    if bytes.len() < instruction.size_bytes() as usize {
        return Err(DecodeError::Truncated);
    }
    instruction.unused_bits = reader.get_unused_bits(instruction.size_bytes());
    Ok(instruction)
}

fn identify_opcode(dialect: Dialect, words: &Words) -> Option<(Op, &'static Layout)> {
    let mut matching =
        layout::get_layouts(dialect.set).iter().filter(|layout| layout.is_match(words));
    matching.find_map(|layout| {
        Some((Op::from_opcode(dialect.set, layout.encoding, layout.read_opcode(words))?, layout))
    })
}

/// Runs the coder over each VOPD component of `instruction`.
fn exchange_components(
    codec: &mut impl FieldCodec,
    layout: &Layout,
    instruction: &mut Instruction,
) -> Result<(), CodingError> {
    Coder::new(codec, layout, instruction).exchange_instruction()?;
    if let Some(vopd_y) = &mut instruction.vopd_y {
        Coder::new(codec, &layout::VOPD_Y, vopd_y).exchange_instruction()?;
        instruction.size_bytes = instruction.size_bytes.max(vopd_y.size_bytes);
        vopd_y.size_bytes = instruction.size_bytes;
    }
    Ok(())
}

impl Instruction {
    /// Appends the machine code to `output`. A decoded instruction reproduces its original bytes.
    pub fn encode(&self, output: &mut Vec<u8>) -> Result<(), EncodeError> {
        let (words, decoded) = self.encode_words(Writer::from_unused_bits(self.unused_bits))?;
        output.extend_from_slice(&words.to_bytes()[..decoded.size_bytes() as usize]);
        Ok(())
    }

    /// Returns the machine code and its decoding. Fields truncate their values, so the machine code
    /// is correct exactly when its decoding matches `self`.
    fn encode_words(&self, mut writer: Writer) -> Result<(Words, Instruction), EncodeError> {
        let layout = layout::get_layout(self.dialect.set, self.encoding);
        for (component, layout) in self.iter_components().zip([layout, &layout::VOPD_Y]) {
            let opcode = component.op.find_opcode(self.dialect.set, self.encoding);
            let opcode = opcode.ok_or(EncodeError::NoOpcode(component.op))?;
            layout.write_opcode(&mut writer.words, opcode);
        }
        let mut exchanged = self.clone();
        exchange_components(&mut writer, layout, &mut exchanged)
            .map_err(|error| error.into_encode_error(self.op))?;
        self.check_round_trip(&exchanged)?;
        // A conflict between overlapping fields, such as two literals, appears only on decoding.
        let decoded = decode(self.dialect, &writer.words.to_bytes())
            .map_err(|_| EncodeError::Modifiers(self.op))?;
        self.check_round_trip(&decoded)?;
        Ok((writer.words, decoded))
    }

    /// Checks that `decoded` has every operand and modifier of `self`. It may add implicit
    /// operands.
    fn check_round_trip(&self, decoded: &Instruction) -> Result<(), EncodeError> {
        if self.op != decoded.op || self.vopd_y.is_some() != decoded.vopd_y.is_some() {
            return Err(EncodeError::NoOpcode(self.op));
        }
        for (requested, decoded) in self.iter_components().zip(decoded.iter_components()) {
            for (role, operand) in requested.operands {
                if operand.is_some() && operand != decoded.get_operand(role) {
                    return Err(EncodeError::Operand(requested.op, role));
                }
            }
            if requested.modifiers != decoded.modifiers {
                return Err(EncodeError::Modifiers(requested.op));
            }
        }
        Ok(())
    }
}
