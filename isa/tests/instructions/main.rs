//! The instruction table, the codec and the syntax, checked from outside.

mod against_llvm;
mod builder;
mod formats;
mod golden;
mod llvm_mc;
mod properties;
mod round_trip;

use wavetank_isa::codec::EncodeError;
use wavetank_isa::instruction::Instruction;
use wavetank_isa::set::{Dialect, Generation, InstructionSet, WaveSize};

/// Every instruction set, at each wave size that it has.
fn iter_dialects() -> impl Iterator<Item = Dialect> {
    let both = |set| [WaveSize::Wave32, WaveSize::Wave64].map(|wave| Dialect { set, wave });
    let all = InstructionSet::ALL.into_iter().flat_map(both);
    all.filter(|dialect| {
        dialect.wave == WaveSize::Wave64 || dialect.generation() >= Generation::Gfx10
    })
}

/// An instruction set at the wave size that compilers choose for it.
fn get_default_dialect(set: InstructionSet) -> Dialect {
    iter_dialects().find(|dialect| dialect.set == set).unwrap()
}

fn encode_to_bytes(instruction: &Instruction) -> Result<Vec<u8>, EncodeError> {
    let mut bytes = Vec::new();
    instruction.encode(&mut bytes)?;
    Ok(bytes)
}

fn convert_to_bytes(dwords: &[u32]) -> Vec<u8> {
    dwords.iter().flat_map(|dword| dword.to_le_bytes()).collect()
}
