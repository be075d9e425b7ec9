//! No machine code makes the emulator panic.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use wavetank_isa::codec::decode;

use super::generator::{generate_instructions, iter_compute_ops, iter_dialects};
use super::machine::Machine;
use crate::host::SimdLevel;

const CASE_COUNT_PER_DIALECT: usize = 1500;

/// Mutating valid instructions reaches rare opcodes as often as common ones.
#[test]
fn instructions_with_flipped_bits_run_or_fault() {
    let mut random = Rng::with_seed(3);
    let (mut machine, mut completed_count, mut panicked) =
        (Machine::new(&mut random), 0, Vec::new());
    for dialect in iter_dialects() {
        let ops: Vec<_> = iter_compute_ops(dialect.set).collect();
        for _ in 0..CASE_COUNT_PER_DIALECT {
            let (op, mut bytes) = (ops[random.usize(..ops.len())], Vec::new());
            if let Some(valid) =
                generate_instructions(op, dialect, &mut random).take(200).flatten().next()
            {
                valid.encode(&mut bytes).expect("a built instruction encodes");
            }
            bytes.resize_with(16, || random.u8(..));
            for _ in 0..random.u8(..12) {
                bytes[random.usize(..8)] ^= 1 << random.u8(..8);
            }
            let Ok(instruction) = decode(dialect, &bytes) else { continue };
            machine.randomize_sgprs(&mut random);
            let run = || {
                machine
                    .run_compiled(std::slice::from_ref(&instruction), SimdLevel::default(), &mut 0)
                    .is_ok()
            };
            match catch_unwind(AssertUnwindSafe(run)) {
                Ok(is_completed) => completed_count += usize::from(is_completed),
                Err(_) => panicked.push(format!("{:?}: {instruction}", dialect.set)),
            }
        }
    }
    assert!(panicked.is_empty(), "{panicked:#?}");
    assert!(completed_count > 10_000, "only {completed_count} instructions ran");
}
