//! Finds polls, and creates the micro-ops that fast mode adds to them: fences and spin detection.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::atomic::{Ordering::SeqCst, fence};

use foldhash::fast::FixedState;
use wavetank_isa::codec::decode;
use wavetank_isa::instruction::{Instruction, RegisterFile, RegisterRange};
use wavetank_isa::object::{Image, Kernel};
use wavetank_isa::set::Dialect;
use wavetank_isa::table::{Access, Control, Effect, Flags, Op, Space};

use super::{OrderingClass, decode_kernel};
use crate::lower::KernelConfig;
use crate::memory::ExecutionKind;
use crate::micro_op::{MicroOp, Source32};
use crate::state::{PollScope, SgprIndex, VgprIndex, Wave};

/// A longer loop around a plain load is not examined; it yields at the end of its time slice.
const MAX_SPIN_LOOP_BYTES: u64 = 256;

/// Whether the wave's earlier stores must be visible to all threads before `instruction` executes.
///
/// Hosts let a load overtake an earlier store. A guest observes that only through an access that
/// bypasses its caches, or after cache maintenance.
pub fn needs_fence(instruction: &Instruction, class: OrderingClass) -> bool {
    let spec = instruction.op.spec();
    match spec.effect {
        Effect::Memory { space, .. } => space != Space::Lds && class >= OrderingClass::Poll,
        _ => spec.flags.contains(Flags::CACHE_MAINTENANCE),
    }
}

pub fn create_fence_op() -> MicroOp {
    MicroOp::from_wave_update(|_| fence(SeqCst))
}

/// Whether `kernel` polls, calls code that might, or cannot be decoded to its end.
pub fn may_poll(image: &Image, kernel: &Kernel, dialect: Dialect) -> bool {
    let decode_at = |pc: u64| decode(dialect, image.bytes.get(pc as usize..)?).ok();
    let (mut poll_finder, mut decoded_bytes) = (PollFinder::default(), 0);
    for (pc, instruction) in decode_kernel(image, kernel, dialect) {
        if instruction.op.spec().get_control() == Some(Control::Call)
            || poll_finder.classify_instruction(&instruction, pc, decode_at).0
                >= OrderingClass::Poll
        {
            return true;
        }
        decoded_bytes += u64::from(instruction.size_bytes());
    }
    decoded_bytes == 0 || decoded_bytes < kernel.code_size
}

/// Finds the instructions that a wave may repeat to wait for another wave.
#[derive(Default)]
pub struct PollFinder {
    /// Code that has no backward branch, so that neighboring loads do not decode it again.
    scanned: Range<u64>,
}

impl PollFinder {
    /// The class of `instruction`, which is at `pc`, and its scope if it is a poll.
    pub fn classify_instruction(
        &mut self,
        instruction: &Instruction,
        pc: u64,
        decode_at: impl Fn(u64) -> Option<Instruction>,
    ) -> (OrderingClass, Option<PollScope>) {
        let class = OrderingClass::from_instruction(instruction);
        let is_poll =
            class >= OrderingClass::Poll && !instruction.get_flags().contains(Flags::READS_CLOCK);
        let Effect::Memory { space, access } = instruction.op.spec().effect else {
            return (class, is_poll.then_some(PollScope::Grid));
        };
        // In LDS and at workgroup scope, an atomic load is encoded like a plain one.
        let is_poll = is_poll
            || matches!(access, Access::Load(_))
                && space != Space::Scratch
                && self.precedes_backward_branch(pc, &decode_at)
                && is_in_spin_loop(pc, decode_at);
        let is_local = space == Space::Lds && instruction.op != Op::ds_gws_barrier;
        let scope = if is_local { PollScope::Workgroup } else { PollScope::Grid };
        if is_poll { (class.max(OrderingClass::Poll), Some(scope)) } else { (class, None) }
    }

    fn precedes_backward_branch(
        &mut self,
        start_pc: u64,
        decode_at: impl Fn(u64) -> Option<Instruction>,
    ) -> bool {
        if !self.scanned.contains(&start_pc) {
            self.scanned = start_pc..start_pc;
        }
        while let pc = self.scanned.end
            && pc < start_pc + MAX_SPIN_LOOP_BYTES
            && let Some(instruction) = decode_at(pc)
        {
            if instruction.get_branch_target(pc).is_some_and(|target| target <= pc) {
                return true;
            }
            self.scanned.end += u64::from(instruction.size_bytes());
        }
        false
    }
}

/// A compiler hoists a load from a loop that has no store and does not compute its address, unless
/// the load is atomic or volatile.
fn is_in_spin_loop(load_pc: u64, decode_at: impl Fn(u64) -> Option<Instruction>) -> bool {
    decode_read_only_loop(load_pc, decode_at).is_some_and(|body| has_invariant_address(&body))
}

/// The instructions of a short loop around `load_pc` that has no store, barrier or call, in the
/// order of one iteration that starts at `load_pc`.
fn decode_read_only_loop(
    load_pc: u64,
    decode_at: impl Fn(u64) -> Option<Instruction>,
) -> Option<Vec<Instruction>> {
    let is_allowed = |instruction: &Instruction| match instruction.op.spec().effect {
        Effect::Memory { access, .. } => matches!(access, Access::Load(_)),
        Effect::Control(control) => matches!(control, Control::Branch(_) | Control::Wait),
        _ => true,
    };
    let (mut body, mut pc, mut size_bytes) = (Vec::new(), load_pc, 0);
    while size_bytes < MAX_SPIN_LOOP_BYTES {
        let instruction = decode_at(pc).filter(is_allowed)?;
        let header_pc =
            instruction.get_branch_target(pc).filter(|&target| target <= load_pc && load_pc <= pc);
        size_bytes += u64::from(instruction.size_bytes());
        pc = header_pc.unwrap_or(pc + u64::from(instruction.size_bytes()));
        body.push(instruction);
        if pc == load_pc {
            return Some(body);
        }
    }
    None
}

/// Whether the first instruction of the loop `body` has the same operands in every iteration.
fn has_invariant_address(body: &[Instruction]) -> bool {
    let find_last_def = |read: &RegisterRange| {
        let overlaps = |written: RegisterRange| {
            read.file == written.file
                && read.indices.start < written.indices.end
                && written.indices.start < read.indices.end
        };
        body.iter().rfind(|instruction| instruction.iter_defs().any(overlaps))
    };
    // A uniform address is often rematerialized in the register that the load returns into.
    let is_invariant_move = |def: &Instruction| {
        matches!(def.op, Op::v_mov_b32 | Op::v_mov_b64)
            && def.iter_uses().all(|source| find_last_def(&source).is_none())
    };
    body[0].iter_uses().all(|read| find_last_def(&read).is_none_or(is_invariant_move))
}

/// The micro-ops that precede and follow the poll at `pc`. They must not execute unless it has been
/// lowered successfully.
pub fn create_poll_ops(
    instruction: &Instruction,
    pc: u64,
    scope: PollScope,
    config: &KernelConfig,
) -> [MicroOp; 2] {
    let exec = config.get_mask_sgprs(SgprIndex::EXEC);
    let operands = list_sources(instruction.iter_uses(), config);
    let results = list_sources(instruction.iter_defs(), config);
    let hash_first_lane = move |seed: u64, sources: &[Source32], wave: &Wave| {
        let lane_mask = wave.sgprs.read_pair(exec);
        let lane = lane_mask.lowest_one().unwrap_or(0) as usize;
        let hash = |hash, value: u64| FixedState::default().hash_one((hash, value));
        sources
            .iter()
            .map(|source| source.read_lane(wave, lane).into())
            .fold(hash(seed, lane_mask), hash)
    };
    let before = MicroOp::from_wave_update(move |wave| {
        wave.polls.operand_hash = hash_first_lane(pc, &operands, wave)
    });
    let after = MicroOp::new(move |wave, context| {
        if context.log.as_ref().is_none_or(|log| log.execution_kind == ExecutionKind::Real) {
            let signature = hash_first_lane(wave.polls.operand_hash, &results, wave);
            wave.polls.record_poll(signature, scope);
        }
        Ok(())
    });
    [before, after]
}

fn list_sources(
    ranges: impl Iterator<Item = RegisterRange>,
    config: &KernelConfig,
) -> Vec<Source32> {
    let create_source = |file, index: u16| match file {
        RegisterFile::Scalar => Source32::sgpr(SgprIndex(index as u8)),
        RegisterFile::Vector => Source32::vgpr(VgprIndex::FIRST_VGPR.offset_by(index.into())),
        RegisterFile::Accumulator => Source32::vgpr(
            VgprIndex::FIRST_VGPR.offset_by(config.vgpr_count as usize + usize::from(index)),
        ),
    };
    ranges
        .flat_map(|range| range.indices.map(move |index| create_source(range.file, index)))
        .collect()
}

#[cfg(test)]
mod tests {
    use wavetank_isa::instruction::Operand::{self, Integer, Sgpr, Vgpr};
    use wavetank_isa::instruction::Role;
    use wavetank_isa::set::{InstructionSet, WaveSize};

    use super::*;

    /// Examines the loop `destination = source; v0 = LDS[v0]; s0 += 1`.
    fn is_spin_loop(destination: Operand, source: Operand) -> bool {
        let dialect = Dialect { set: InstructionSet::Gfx900, wave: WaveSize::Wave64 };
        let start = |op| Instruction::builder(op, dialect);
        let code = [
            (0, start(Op::v_mov_b32).dst(destination).sources([source])),
            (4, start(Op::ds_read_b32).dst(Vgpr(0)).with(Role::Address, Vgpr(0))),
            (12, start(Op::s_add_u32).dst(Sgpr(0)).sources([Sgpr(0), Integer(1)])),
            (16, start(Op::s_cbranch_scc0).immediate(-5i16 as _)),
        ];
        let code = code.map(|(pc, builder)| (pc, builder.build().unwrap()));
        is_in_spin_loop(4, |pc| Some(code.iter().find(|entry| entry.0 == pc)?.1.clone()))
    }

    #[test]
    fn load_is_a_poll_only_if_its_address_is_loop_invariant() {
        assert!(is_spin_loop(Vgpr(0), Integer(0)));
        assert!(is_spin_loop(Vgpr(0), Sgpr(1)));
        assert!(!is_spin_loop(Vgpr(0), Sgpr(0)), "the address is the loop counter");
        assert!(!is_spin_loop(Vgpr(1), Integer(0)), "the load chases pointers");
    }
}
