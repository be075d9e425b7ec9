//! No input makes the decoder panic, and decoded instructions survive a round trip.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use wavetank_isa::codec::decode;

use crate::{encode_to_bytes, formats, iter_dialects};

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn decoded_instructions_survive_a_round_trip(
        noise: u128,
        noise_mask: u128,
        tail: [u8; 4],
        format: prop::sample::Index,
        opcode: prop::sample::Index,
        length in 0..=40usize,
    ) {
        for dialect in iter_dialects() {
            // Plain noise seldom has a valid opcode in the rarer encodings.
            let formats = formats::list_formats(dialect.generation());
            let format = format.get(&formats);
            let opcode = format.opcodes.start + opcode.index(format.opcodes.len()) as u16;
            let targeted_word = format.iter_probes(opcode).next().unwrap() | noise & noise_mask & format.get_free_bits();

            for word in [noise, targeted_word] {
                let mut bytes = [&word.to_le_bytes()[..], &tail].concat();
                bytes.truncate(length);
                let Ok(instruction) = decode(dialect, &bytes) else { continue };
                prop_assert!(instruction.size_bytes() as usize <= bytes.len());
                prop_assert!(instruction.to_string().starts_with(&instruction.name()[..2]));
                prop_assert!(instruction.iter_uses().chain(instruction.iter_defs()).all(|range| !range.indices.is_empty()));
                let round_trip = encode_to_bytes(&instruction).map(|bytes| decode(dialect, &bytes));
                prop_assert_eq!(round_trip, Ok(Ok(instruction)), "{:02x?}", bytes);
            }
        }
    }
}
