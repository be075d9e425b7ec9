//! Distinguishes spills from private arrays and the stack, in a code object that does not mark them.
//!
//! A spill slot is whole dwords at a fixed offset in its function's frame, which that function both
//! stores and reloads, and which no indexed access reaches. In a kernel, LLVM also puts the slots
//! above every private object, and the metadata counts the dwords that it stores to them.

use std::collections::BTreeMap;
use std::ops::Range;

use wavetank_isa::analysis::{FrameAccess, FrameAddress, STACK_POINTER, find_frame_accesses};
use wavetank_isa::object::Kernel;
use wavetank_isa::table::Op;

use super::Executed;

/// How the code uses one dword of a frame.
#[derive(Default)]
struct DwordUsage {
    store_count: u32,
    is_loaded: bool,
    is_private: bool,
}

type Frame = BTreeMap<FrameAddress, DwordUsage>;

fn iter_dwords(access: &FrameAccess) -> impl Iterator<Item = FrameAddress> {
    let FrameAddress { base, offset } = access.address;
    (offset & !3..offset + i64::from(access.size_bytes))
        .step_by(4)
        .map(move |offset| FrameAddress { base, offset })
}

/// The sorted addresses of the spill stores and reloads.
pub fn infer_spills(executed: &Executed, kernel: &Kernel) -> Vec<u64> {
    let accessed_ranges =
        executed.iter_frame_ranges().map(|(pc, bytes)| (pc, bytes.start.into()..bytes.end.into()));
    let accessed_ranges: BTreeMap<u64, Range<i64>> = accessed_ranges.collect();

    let mut spills = Vec::new();
    for code in executed.code.decode_functions(accessed_ranges.keys().copied()) {
        let (Some((first, _)), Some((last, _))) = (code.first(), code.last()) else { continue };
        let is_kernel = (*first..=*last).contains(&kernel.entry);
        let has_calls = !is_kernel
            || kernel.uses_dynamic_stack()
            || code.iter().any(|(_, instruction)| instruction.op == Op::s_swappc_b64);
        let mut accesses = find_frame_accesses(&code, has_calls);
        // The same instructions can access other buffers.
        let is_scratch = |access: &FrameAccess| {
            accessed_ranges.contains_key(&access.pc)
                || !executed.stats_by_pc.contains_key(&access.pc)
        };
        accesses.retain(is_scratch);

        let is_fixed = |pc: &u64| accesses.binary_search_by_key(pc, |access| access.pc).is_ok();
        let indexed_ranges = accessed_ranges
            .range(*first..=*last)
            .filter(|(pc, _)| !is_fixed(pc))
            .map(|(_, range)| range);
        let frame =
            classify_dwords(&accesses, &accessed_ranges, &indexed_ranges.collect::<Vec<_>>());
        let slots = match kernel.metadata.vgpr_spill_count.filter(|_| is_kernel) {
            Some(spill_count) => find_top_slots(&frame, spill_count, has_calls),
            None => frame
                .iter()
                .filter(|(_, dword)| dword.is_paired())
                .map(|(&address, _)| address)
                .collect(),
        };
        let spilling = accesses.iter().filter(|access| {
            access.is_spill_candidate
                && iter_dwords(access).any(|address| slots.binary_search(&address).is_ok())
        });
        spills.extend(spilling.map(|access| access.pc));
    }
    spills
}

impl DwordUsage {
    fn is_paired(&self) -> bool {
        self.store_count > 0 && self.is_loaded && !self.is_private
    }
}

/// `indexed_ranges` holds the ranges that the function's other instructions accessed.
fn classify_dwords(
    accesses: &[FrameAccess],
    accessed_ranges: &BTreeMap<u64, Range<i64>>,
    indexed_ranges: &[&Range<i64>],
) -> Frame {
    let mut frame = Frame::new();
    for access in accesses {
        let start = accessed_ranges.get(&access.pc).map(|range| range.start);
        for (address, offset) in iter_dwords(access).zip((0..).step_by(4)) {
            let dword = frame.entry(address).or_default();
            let is_aliased = start.is_some_and(|start| {
                indexed_ranges.iter().any(|range| range.contains(&(start + offset)))
            });
            dword.store_count += u32::from(access.is_store);
            dword.is_loaded |= !access.is_store;
            dword.is_private |= is_aliased || !access.is_spill_candidate;
        }
    }
    frame
}

/// The highest dwords of a kernel's frame, down to the first private one or `spill_count` stores.
fn find_top_slots(frame: &Frame, mut spill_count: u32, has_calls: bool) -> Vec<FrameAddress> {
    // Addresses past the stack pointer belong to a callee.
    let kernel_dwords =
        frame.iter().filter(|(address, _)| !has_calls || address.base != Some(STACK_POINTER));
    let mut by_offset: Vec<_> = kernel_dwords.collect();
    by_offset.sort_by_key(|(address, _)| std::cmp::Reverse(address.offset));
    let mut slots = Vec::new();
    for (&address, dword) in by_offset {
        if spill_count == 0 || dword.is_private {
            break;
        }
        spill_count = spill_count.saturating_sub(dword.store_count);
        slots.push((address, dword.is_paired()));
    }
    // Spills to AGPRs are in the count too, so it can reach down into an array's initialisation.
    let lowest = slots.iter().rposition(|&(_, is_paired)| is_paired).map_or(0, |lowest| lowest + 1);
    let mut slots: Vec<_> = slots[..if spill_count == 0 { slots.len() } else { lowest }]
        .iter()
        .map(|&(address, _)| address)
        .collect();
    slots.sort_unstable();
    slots
}
