//! Decodes generated machine code and replays its wait counters as queues.

use std::collections::VecDeque;

use wavetank_isa::{
    codec::decode,
    instruction::{RegisterRange, Role},
    object::CodeObject,
    table::{Control, Effect, Space},
};

/// What each outstanding operation will write, oldest first.
type Queue = VecDeque<Option<RegisterRange>>;

fn ranges_overlap(a: &RegisterRange, b: &RegisterRange) -> bool {
    a.file == b.file && a.indices.start < b.indices.end && b.indices.start < a.indices.end
}

/// Asserts that no register is accessed while a load into it is outstanding, and that no load is
/// outstanding at a branch.
pub fn assert_loads_have_waits(object: &CodeObject) {
    let kernel = &object.kernels()[0];
    let dialect = kernel.dialect().unwrap();
    let [mut vector, mut lds, mut scalar] = [const { Queue::new() }; 3];
    let mut pc = kernel.entry;
    while pc < kernel.entry + kernel.code_size {
        let instruction = decode(dialect, object.get_bytes(pc, 16)).unwrap();
        let (effect, waits) = (instruction.op.spec().effect, instruction.get_wait_counts());
        // Scalar loads return in any order.
        let limits = [waits.vector_load, waits.lds, waits.scalar.filter(|&limit| limit == 0)];
        for (queue, limit) in [&mut vector, &mut lds, &mut scalar].into_iter().zip(limits) {
            queue.drain(..limit.map_or(0, |limit| queue.len().saturating_sub(limit.into())));
        }
        for pending in vector.iter().chain(&lds).chain(&scalar).flatten() {
            let is_accessed = instruction
                .iter_uses()
                .chain(instruction.iter_defs())
                .any(|operand| ranges_overlap(&operand, pending));
            assert!(
                !is_accessed && instruction.get_branch_target(pc).is_none(),
                "{pc:#x}: {instruction} comes before {pending:?}"
            );
        }
        let result = instruction.get_registers(Role::Dst);
        match effect {
            Effect::Control(Control::Barrier | Control::BarrierSignal) => assert_eq!(lds, []),
            Effect::Memory { space: Space::Scalar, .. } => scalar.push_back(result),
            Effect::Memory { space: Space::Lds, .. } => lds.push_back(result),
            Effect::Memory { space: Space::Flat, .. } => {
                lds.push_back(result.clone());
                vector.push_back(result);
            }
            Effect::Memory { .. }
                if result.is_some() || dialect.generation().counts_stores_with_loads() =>
            {
                vector.push_back(result)
            }
            _ => {}
        }
        pc += u64::from(instruction.size_bytes());
    }
}
