//! Decodes arbitrary bytes as an instruction of every dialect.

#![no_main]

use wavetank_isa::codec::decode;
use wavetank_isa::set::{Dialect, InstructionSet, WaveSize};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    for set in InstructionSet::ALL {
        for wave in [WaveSize::Wave32, WaveSize::Wave64] {
            if let Ok(instruction) = decode(Dialect { set, wave }, data) {
                assert!(instruction.size_bytes() as usize <= data.len());
                assert!(!instruction.to_string().is_empty());
                let _ = instruction.encode(&mut Vec::new());
            }
        }
    }
});
