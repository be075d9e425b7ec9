//! A compiled load or store matches its micro-op, whether or not its lanes follow the profile.

use std::collections::HashSet;

use fastrand::Rng;

use super::generator::{generate_instructions, iter_compute_ops, iter_dialects};
use super::machine::{Machine, compile, execute, has_jit, lower_block};
use crate::block_cache::MicroOpSequence;
use crate::host::SimdLevel;
use crate::memory::layout::Region;
use crate::memory::{AddressSpace, AllocationKind, Buffer, MemoryView};
use crate::micro_op::{DataOperand, MemoryOpDesc};
use crate::state::{SgprIndex, VgprIndex, Wave, split_dwords};

const MEMORY_BYTES: usize = 4096;

/// Not the start of a region, so that compiled code must check both ends of the allocation.
fn get_global_address() -> u64 {
    Region::Global(0).address() + (1 << 16)
}

/// Sets the lane addresses from `start`, in groups of `group_lane_count` that are `spacing`
/// elements apart.
fn set_lane_addresses(
    wave: &mut Wave,
    desc: &MemoryOpDesc,
    (group_lane_count, spacing): (usize, usize),
    start: u64,
) {
    let origin = if desc.is_lds { 0 } else { get_global_address() };
    let mut address = origin.wrapping_add(start).wrapping_sub(desc.offset as u64);
    desc.scalar.into_iter().for_each(|scalar| wave.sgprs[scalar] = 0);
    if let Some(base) = desc.base {
        wave.sgprs.write_pair(base.pair(), address.wrapping_sub(8));
        address = 8;
    }
    let DataOperand::Vector(data) = desc.data else { return };
    wave.sgprs.write_pair(SgprIndex::EXEC.pair(), u64::MAX);
    let offset = |lane| {
        (lane % group_lane_count * spacing * data.size_bytes + lane / group_lane_count * 300) as u64
    };
    for (lane, lane_address) in
        (0..data.lane_count).map(|lane| (lane, address.wrapping_add(offset(lane))))
    {
        for (vgpr, half) in data.addresses.into_iter().zip(split_dwords(lane_address)) {
            if vgpr != VgprIndex::ZERO {
                wave.vgprs[vgpr].0[lane] = half;
            }
        }
    }
}

/// Randomly changes the address of one lane, disables one lane, or does neither.
fn mutate_one_lane(wave: &mut Wave, desc: &MemoryOpDesc, random: &mut Rng) {
    let DataOperand::Vector(data) = desc.data else { return };
    let (lane, vgpr) = (random.usize(..data.lane_count), data.addresses[random.usize(..2)]);
    match random.u8(..4) {
        0 if vgpr != VgprIndex::ZERO => wave.vgprs[vgpr].0[lane] ^= 1 << random.u32(2..8),
        1 => wave.sgprs.write_pair(SgprIndex::EXEC.pair(), !(1 << lane)),
        _ => {}
    }
}

/// Returns the registers, global memory and LDS after execution, and any fault.
fn execute_and_capture(
    micro_ops: &mut MicroOpSequence,
    mut wave: Wave,
    bytes: &[u8],
    is_profiling: bool,
) -> impl PartialEq + use<> {
    let (mut address_space, address) = (AddressSpace::default(), get_global_address());
    address_space.map_buffer(
        address,
        AllocationKind::Device(0),
        Buffer::of(&bytes[..MEMORY_BYTES]).unwrap(),
    );
    let (memory, mut lds) = (MemoryView::new(&mut address_space, false), bytes.to_vec());
    // Fills the TLB entry, without which compiled code would take its side exit.
    assert!(memory.find_allocation(address).is_some());
    let fault = execute(micro_ops, &mut wave, &memory, &mut lds, is_profiling).err();
    let state = &wave.sgprs.0[..usize::from(SgprIndex::STATE_END.0)];
    let registers = fault.is_none().then(|| (wave.vgprs.registers().to_vec(), state.to_vec()));
    let global = address_space.get_bytes(address, MEMORY_BYTES as u64).unwrap().to_vec();
    (registers, global, lds, fault)
}

#[test]
fn compiled_memory_ops_match_the_interpreter() {
    let mut random = Rng::with_seed(3);
    let (mut machine, mut seen, mut compiled_count) =
        (Machine::new(&mut random), HashSet::new(), 0);
    let bytes: Vec<_> = (0..MEMORY_BYTES).map(|_| random.u8(..)).collect();
    for dialect in iter_dialects() {
        let ops = iter_compute_ops(dialect.set).filter(|op| op.spec().get_access().is_some());
        for op in ops.filter(|&op| seen.insert((op, dialect.wave))) {
            for &level in &SimdLevel::available()[1..] {
                let code: Vec<_> = generate_instructions(op, dialect, &mut random)
                    .take(2000)
                    .flatten()
                    .take(1)
                    .collect();
                machine.randomize_sgprs_without_indexing(&mut random);
                let lowered = || lower_block(&code, level, &machine.sgprs).ok();
                let (Some(mut interpreted), Some(mut jitted)) = (lowered(), lowered()) else {
                    continue;
                };
                let Some((desc, _)) =
                    interpreted.ops.iter().find_map(|op| op.memory_desc.as_deref().copied())
                else {
                    continue;
                };

                let pattern = ([16, 64, 64][random.usize(..3)], [0, 1, 1][random.usize(..3)]);
                let create_wave = |start| {
                    let mut wave = machine.create_wave();
                    set_lane_addresses(&mut wave, &desc, pattern, start);
                    wave
                };
                execute_and_capture(&mut jitted, create_wave(64), &bytes, true);
                compile(&mut jitted, dialect, level);
                compiled_count += jitted
                    .ops
                    .iter()
                    .zip(&jitted.functions)
                    .filter(|(op, function)| op.memory_desc.is_some() && function.is_some())
                    .count();
                let size_bytes = match desc.data {
                    DataOperand::Vector(data) => {
                        data.size_bytes * (pattern.1 * (data.lane_count.min(pattern.0) - 1) + 1)
                            + (data.lane_count - 1) / pattern.0 * 300
                    }
                    DataOperand::Scalar { dword_count, .. } => 4 * dword_count,
                };
                let last = (MEMORY_BYTES - size_bytes) as u64;
                for start in
                    [0, 131, 1024, last, last + 1, last + 4, 4u64.wrapping_neg(), 1 << 32, 1 << 47]
                {
                    let mut wave = create_wave(start);
                    mutate_one_lane(&mut wave, &desc, &mut random);
                    let expected = execute_and_capture(
                        &mut interpreted,
                        wave.clone_architectural_state(),
                        &bytes,
                        false,
                    );
                    let is_equal =
                        execute_and_capture(&mut jitted, wave, &bytes, false) == expected;
                    assert!(is_equal, "`{}` at {start} in {pattern:?}, {}", code[0], level.name());
                }
            }
        }
    }

    assert!(
        compiled_count > 50 || !has_jit(),
        "only {compiled_count} memory operations were compiled"
    );
}
