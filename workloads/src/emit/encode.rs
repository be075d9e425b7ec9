//! Resolves the branches of a listing, and writes its machine code.

use std::collections::HashMap;

use wavetank_isa::instruction::Role;

use super::{Line, Origin};
use crate::Error;

#[derive(Default)]
pub struct Code {
    pub bytes: Vec<u8>,
    pub instruction_count: usize,
    /// The offset of each spill store and reload.
    pub spill_offsets: Vec<u64>,
    /// LLVM reports this as `vgpr_spill_count`.
    pub spill_store_dwords: u32,
}

pub fn encode_listing(lines: Vec<Line>) -> Result<Code, Error> {
    let mut label_offsets = HashMap::new();
    let mut offset = 0;
    for line in &lines {
        match line {
            Line::Label(label) => _ = label_offsets.insert(label.0, offset),
            Line::Code(instruction, _) => offset += i64::from(instruction.size_bytes()),
        }
    }
    let mut code = Code::default();
    for line in lines {
        let Line::Code(mut instruction, origin) = line else { continue };
        if let Origin::Branch(label) = origin {
            let next_offset = code.bytes.len() as i64 + i64::from(instruction.size_bytes());
            let distance_dwords = i16::try_from((label_offsets[&label.0] - next_offset) / 4)
                .map_err(|_| {
                    Error::Unsupported(
                        "the kernel builder has no branch longer than 128 KiB".into(),
                    )
                })?;
            instruction.modifiers.immediate = distance_dwords as u16;
        } else if origin == Origin::Spill {
            code.spill_offsets.push(code.bytes.len() as u64);
            code.spill_store_dwords += instruction.count_dwords(Role::Data0);
        }
        instruction.encode(&mut code.bytes)?;
        code.instruction_count += 1;
    }
    Ok(code)
}
