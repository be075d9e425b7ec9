//! Inserts wait states between dependent instructions that the hardware does not interlock.
//!
//! These are the rules of LLVM's `GCNHazardRecognizer` and `AMDGPUWaitSGPRHazards` that the
//! builder's instructions can violate, each in a simpler and no less strict form.

use std::collections::HashSet;

use wavetank_isa::{
    instruction::{Instruction, RegisterFile, RegisterRange, Role},
    set::{Generation, WaveSize},
    table::{Op, SchedClass},
    target::Family,
};

use super::{Line, Origin, iter_register_indices};
use crate::{Error, Machine};

/// Immediates of `s_waitcnt_depctr`, which wait for one kind of result.
const SGPRS_FROM_SALU: u16 = 0xfffe;
const SGPRS_FROM_VALU: u16 = 0xf1ff;
const VGPRS_FROM_VALU: u16 = 0x0fff;

pub fn fix_hazards(machine: Machine, lines: Vec<Line>) -> Result<Vec<Line>, Error> {
    let is_wave64 = machine.dialect().wave == WaveSize::Wave64;
    match machine.generation() {
        Generation::Gfx9 => {
            let lines = insert_wait_states(machine, lines, Op::s_nop, create_xnack_clause_rule())?;
            match machine.target().family() {
                Family::Gfx942 | Family::Gfx950 => {
                    insert_wait_states(machine, lines, Op::s_nop, create_valu_sgpr_delay_rule())
                }
                _ => Ok(lines),
            }
        }
        Generation::Gfx11 if is_wave64 => {
            let rule = create_sgpr_write_rule(&lines);
            let lines = insert_wait_states(machine, lines, Op::s_waitcnt_depctr, rule)?;
            insert_wait_states(machine, lines, Op::s_waitcnt_depctr, check_exec_write_hazard)
        }
        Generation::Gfx12 => {
            let rule = create_sgpr_write_rule(&lines);
            insert_wait_states(machine, lines, Op::s_waitcnt_depctr, rule)
        }
        _ => Ok(lines),
    }
}

/// The position and the immediate of the wait instruction that a rule requires.
enum HazardFix {
    Before(u16),
    After(u16),
}

fn insert_wait_states(
    machine: Machine,
    lines: Vec<Line>,
    separator: Op,
    mut rule: impl FnMut(&Instruction) -> Option<HazardFix>,
) -> Result<Vec<Line>, Error> {
    let separator = |immediate| {
        let builder = Instruction::builder(separator, machine.dialect()).immediate(immediate);
        builder.build().map(|instruction| Line::Code(instruction, Origin::Support))
    };
    let mut fixed_lines = Vec::with_capacity(lines.len());
    for line in lines {
        let fix = if let Line::Code(instruction, _) = &line { rule(instruction) } else { None };
        match fix {
            None => fixed_lines.push(line),
            Some(HazardFix::Before(immediate)) => fixed_lines.extend([separator(immediate)?, line]),
            Some(HazardFix::After(immediate)) => fixed_lines.extend([line, separator(immediate)?]),
        }
    }
    Ok(fixed_lines)
}

/// With XNACK, consecutive memory instructions are replayed together after a page fault. So none
/// may overwrite what one of them reads, and no store may follow a load.
fn create_xnack_clause_rule() -> impl FnMut(&Instruction) -> Option<HazardFix> {
    let (mut previous_class, mut read, mut written) =
        (SchedClass::Internal, Vec::new(), Vec::new());
    move |instruction| {
        let class = instruction.op.spec().sched_class;
        let is_same_clause = std::mem::replace(&mut previous_class, class) == class;
        if !matches!(class, SchedClass::VectorMemory | SchedClass::ScalarMemory) {
            return None;
        }
        let reads = || instruction.iter_uses().flat_map(iter_register_indices);
        let writes = || instruction.iter_defs().flat_map(iter_register_indices);
        let has_conflict = || {
            let is_store = instruction.get_operand(Role::Data0).is_some();
            let is_read = |index| read.contains(&index) || reads().any(|used| used == index);
            is_store || written.iter().copied().chain(writes()).any(is_read)
        };
        let ends_clause = is_same_clause && !written.is_empty() && has_conflict();
        if ends_clause || !is_same_clause {
            read.clear();
            written.clear();
        }
        read.extend(reads());
        read.sort_unstable();
        read.dedup();
        written.extend(writes());
        ends_clause.then_some(HazardFix::Before(0))
    }
}

/// From gfx942, a VALU read of an SGPR needs two wait states after a VALU write of it.
fn create_valu_sgpr_delay_rule() -> impl FnMut(&Instruction) -> Option<HazardFix> {
    // The SGPRs that each of the last two instructions wrote, most recent first.
    let mut recent: [Vec<usize>; 2] = Default::default();
    move |instruction| {
        let is_vector = instruction.encoding.is_vector_alu();
        let is_read = |written: &Vec<usize>| {
            written
                .iter()
                .any(|&index| iter_sgpr_indices(instruction.iter_uses()).any(|read| read == index))
        };
        let age = recent.iter().position(is_read).filter(|_| is_vector);
        recent.swap(0, 1);
        recent[0].clear();
        if is_vector {
            recent[0].extend(iter_sgpr_indices(instruction.iter_defs()));
        }
        // `s_nop N` is N + 1 wait states.
        age.map(|age| HazardFix::Before(1 - age as u16))
    }
}

/// A write to an SGPR pair that any VALU instruction reads must be followed by a wait.
fn create_sgpr_write_rule(lines: &[Line]) -> impl FnMut(&Instruction) -> Option<HazardFix> + use<> {
    let mut pairs = HashSet::new();
    for line in lines {
        if let Line::Code(instruction, _) = line
            && instruction.encoding.is_vector_alu()
        {
            pairs.extend(iter_sgpr_indices(instruction.iter_uses()).map(|sgpr| sgpr / 2));
        }
    }
    move |instruction| {
        let immediate = match instruction.op.spec().sched_class {
            SchedClass::Scalar => SGPRS_FROM_SALU,
            _ if instruction.encoding.is_vector_alu() => SGPRS_FROM_VALU,
            _ => return None,
        };
        let has_hazard =
            iter_sgpr_indices(instruction.iter_defs()).any(|sgpr| pairs.contains(&(sgpr / 2)));
        has_hazard.then_some(HazardFix::After(immediate))
    }
}

/// gfx11 in wave64 can forward half of a result that is in flight while EXEC changes.
fn check_exec_write_hazard(instruction: &Instruction) -> Option<HazardFix> {
    instruction.writes_exec().then_some(HazardFix::Before(VGPRS_FROM_VALU))
}

fn iter_sgpr_indices(ranges: impl Iterator<Item = RegisterRange>) -> impl Iterator<Item = usize> {
    ranges
        .filter(|registers| registers.file == RegisterFile::Scalar)
        .flat_map(iter_register_indices)
}
