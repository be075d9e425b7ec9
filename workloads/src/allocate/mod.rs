//! The register allocator: linear scan with spilling.
//!
//! A register is live from its first write to its last use in program order, and to the end of any
//! loop that it is live into. The two sides of a divergent branch execute in sequence, so program
//! order also preserves the values of inactive lanes.
//!
//! A spilled value stays in scratch for its whole interval: it is stored after each write and
//! reloaded before each read, under that instruction's EXEC mask. So its slot behaves like a VGPR,
//! and the spill traffic is easy to calculate.

mod copies;
mod layout;
mod linear_scan;
mod live_interval;
mod spill;

use std::ops::Range;

use wavetank_isa::instruction::RegisterFile;

use self::live_interval::LiveInterval;
pub use self::{
    copies::remove_copies,
    layout::{LiveRange, Location, ValueLayout},
};
use crate::{Error, program::Program};

/// The VGPRs that any one instruction needs when every other value is spilled.
pub const MIN_BUDGET: u32 = 8;
/// The number of addressable VGPRs.
pub const MAX_BUDGET: u32 = 256;

pub struct Limits {
    pub vgpr_count: u32,
    pub sgprs: Range<u32>,
    /// The frame offset of the first spill slot.
    pub frame_start: u32,
}

pub struct Allocation {
    /// The program with its spills and reloads.
    pub program: Program,
    /// For each virtual register, the index of its first VGPR or SGPR.
    pub physical_indices: Vec<u32>,
    pub vgpr_count: u32,
    pub sgpr_count: u32,
    /// The VGPRs that the program needs without spills.
    pub required_vgprs: u32,
    pub spilled_dwords: u32,
    pub frame_bytes: u32,
    pub layout: ValueLayout,
}

pub fn allocate_registers(program: &Program, limits: &Limits) -> Result<Allocation, Error> {
    if !(MIN_BUDGET..=MAX_BUDGET).contains(&limits.vgpr_count) {
        return Err(Error::Invalid(format!(
            "a budget is from {MIN_BUDGET} to {MAX_BUDGET} VGPRs, not {}",
            limits.vgpr_count
        )));
    }
    let intervals = live_interval::compute_live_intervals(program);
    let mut physical_indices = vec![0; program.registers.len()];
    let sgpr_count = linear_scan::assign_indices(
        filter_by_file(&intervals, RegisterFile::Scalar),
        limits.sgprs.start,
        &mut physical_indices,
    );
    if sgpr_count > limits.sgprs.end {
        return Err(Error::Unsupported(format!(
            "the kernel needs {sgpr_count} SGPRs of {}, and the builder does not spill SGPRs",
            limits.sgprs.end
        )));
    }
    let required_vgprs = linear_scan::assign_indices(
        filter_by_file(&intervals, RegisterFile::Vector),
        0,
        &mut physical_indices,
    );

    // Pairs are aligned, so fragmentation can exceed the limit. Each retry spills to a lower
    // pressure.
    let margins = std::iter::once(0).chain((0..=MAX_BUDGET.ilog2()).map(|bit| 1 << bit));
    for margin in margins {
        let spilled =
            spill::select_spills(program, &intervals, limits.vgpr_count.saturating_sub(margin));
        let iter_spilled =
            || intervals.iter().filter(|interval| spilled[interval.register.index()]);
        let mut slots = vec![0; program.registers.len()];
        let frame_bytes =
            limits.frame_start + 4 * linear_scan::assign_indices(iter_spilled(), 0, &mut slots);
        let get_slot_offset =
            |index: usize| spilled[index].then(|| limits.frame_start + 4 * slots[index]);
        let rewritten = spill::insert_spill_code(program, get_slot_offset);

        physical_indices.resize(rewritten.registers.len(), 0);
        let vgpr_count = linear_scan::assign_indices(
            filter_by_file(
                &live_interval::compute_live_intervals(&rewritten),
                RegisterFile::Vector,
            ),
            0,
            &mut physical_indices,
        );
        if vgpr_count <= limits.vgpr_count {
            let spilled_dwords =
                iter_spilled().map(|interval| u32::from(interval.register.dwords)).sum();
            let layout = ValueLayout::new(program, &intervals, |index| {
                get_slot_offset(index)
                    .map_or(Location::Vgpr(physical_indices[index]), Location::Scratch)
            });
            return Ok(Allocation {
                program: rewritten,
                layout,
                physical_indices,
                vgpr_count,
                sgpr_count,
                required_vgprs,
                spilled_dwords,
                frame_bytes,
            });
        }
    }
    Err(Error::Internal(format!("an instruction needs more than {} VGPRs", limits.vgpr_count)))
}

fn filter_by_file(
    intervals: &[LiveInterval],
    file: RegisterFile,
) -> impl Iterator<Item = &LiveInterval> {
    intervals.iter().filter(move |interval| interval.register.file == file)
}
