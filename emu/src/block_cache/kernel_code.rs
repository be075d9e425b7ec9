//! The input of a block cache.

use std::sync::Arc;

use wavetank_isa::codec::decode;
use wavetank_isa::instruction::Instruction;
use wavetank_isa::object::{Image, Kernel};
use wavetank_isa::set::Dialect;

use super::{Block, TierUpConfig};
use crate::fault::Fault;
use crate::lower::KernelConfig;
use crate::state::ModeRegister;

/// A loaded kernel, with everything that determines how it is lowered and compiled. A `pc` is an
/// offset in the image.
#[derive(Clone)]
pub struct KernelCode {
    pub image: Arc<Image>,
    /// The guest address of the image.
    pub base_address: u64,
    pub entry_pc: u64,
    pub entry_mode: ModeRegister,
    pub config: KernelConfig,
    pub tier_up: TierUpConfig,
}

impl KernelCode {
    pub fn is_valid_pc(&self, pc: u64) -> bool {
        pc.is_multiple_of(4) && self.image.code.iter().any(|range| range.contains(&pc))
    }

    pub fn decode_at(&self, pc: u64) -> Result<Instruction, Fault> {
        let range = self.image.code.iter().find(|range| range.contains(&pc));
        let range = range.ok_or(Fault::InvalidPc(self.base_address.wrapping_add(pc)))?;
        decode(self.config.dialect, &self.image.bytes[pc as usize..range.end as usize])
            .map_err(|error| Fault::Illegal(error.to_string()))
    }

    /// Each instruction of `block` with its `pc`.
    pub fn decode_block(&self, block: &Block) -> impl Iterator<Item = (u64, Instruction)> {
        block.pcs.iter().filter_map(|&pc| Some((pc, self.decode_at(pc).ok()?)))
    }
}

/// The instructions of `kernel` with their `pc`s, up to its end or its first invalid encoding.
pub fn decode_kernel(
    image: &Image,
    kernel: &Kernel,
    dialect: Dialect,
) -> impl Iterator<Item = (u64, Instruction)> {
    let end = kernel.entry.saturating_add(kernel.code_size).min(image.bytes.len() as u64);
    let decode_at = move |pc: u64| {
        Some((pc, decode(dialect, image.bytes.get(pc as usize..end as usize)?).ok()?))
    };
    std::iter::successors(decode_at(kernel.entry), move |(pc, instruction)| {
        decode_at(pc + u64::from(instruction.size_bytes()))
    })
}
