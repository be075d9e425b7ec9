//! Recognizes atomic loads from LDS, which have the same instructions as plain ones.
//!
//! A copy of the wave repeats the load on other values and runs ahead. If it then waits for the
//! value to change, the load is a poll. If a compare-and-swap corrects the value and nothing else
//! changes, it is the first load of a compare-and-swap loop.

use std::collections::{BTreeSet, HashMap, HashSet};

use std::ops::Range;

use wavetank_isa::codec::decode;
use wavetank_isa::table::{Access, AtomicOp, Control, Effect, Space};

use super::InstructionInfo;
use super::races::split_into_dwords;
use super::replay::{Replay, ReplayStep};
use crate::block_cache::KernelCode;
use crate::fault::AccessKind;
use crate::interpreter::{ExitReason, Probe};
use crate::memory::{AccessLog, AccessRecord, MemoryOp, MemoryView};
use crate::state::{ArenaSlice, ModeRegister, Wave, Workgroup, iter_active_lanes};

/// The number of reads of one flag that counts as waiting for it.
pub const SPIN_READ_COUNT: u32 = 8;

/// The maximum distance from a load to its compare-and-swap, or to the next read of its flag.
const MAX_RETRY_INSTRUCTIONS: u64 = 1024;

/// Lets each of 64 lanes succeed at a compare-and-swap, in unoptimized code.
const MAX_REPLAY_INSTRUCTIONS: u64 = 1 << 14;

/// How far after a load its compare-and-swap is searched for.
const MAX_SCAN_BYTES: u64 = 2048;

/// The state just before a load or a returning atomic.
pub struct Checkpoint<'a> {
    pub pc: u64,
    pub wave: Wave,
    pub lds: ArenaSlice,
    pub accesses: &'a [AccessRecord],
}

impl Checkpoint<'_> {
    fn get_dwords(&self) -> BTreeSet<usize> {
        self.accesses.iter().flat_map(list_dwords).collect()
    }
}

fn list_dwords(access: &AccessRecord) -> impl Iterator<Item = usize> {
    iter_active_lanes(access.lane_mask)
        .flat_map(|lane| {
            split_into_dwords(access.get_offset(lane), access.op.size_bytes(), usize::MAX)
        })
        .map(|(dword, _)| dword)
}

fn is_compare_swap(op: AtomicOp) -> bool {
    matches!(op, AtomicOp::CompareSwap | AtomicOp::CompareStore)
}

pub struct Speculator<'a> {
    code: KernelCode,
    memory: MemoryView<'a>,
    probe: Option<Box<Probe<'a>>>,
    /// By pc, for the memory instructions that have been replayed.
    infos: HashMap<u64, InstructionInfo>,
    /// The range of code that was last scanned, and has no compare-and-swap.
    scanned: Range<u64>,
}

/// What a copy did after the first load of a compare-and-swap loop.
#[derive(Default)]
struct Effects {
    /// The loaded dwords that a compare-and-swap then accessed.
    swapped_dwords: BTreeSet<usize>,
    /// A hash of each write to global memory.
    global_writes: Vec<u64>,
    /// Present if the wave ended.
    final_lds: Option<ArenaSlice>,
}

impl Effects {
    /// Compares as far as both copies ran.
    fn matches(&self, other: &Self) -> bool {
        match (&self.final_lds, &other.final_lds) {
            (Some(a), Some(b)) => **a == **b && self.global_writes == other.global_writes,
            _ => self.global_writes.iter().zip(&other.global_writes).all(|(a, b)| a == b),
        }
    }
}

impl<'a> Speculator<'a> {
    pub fn new(code: &KernelCode, memory: &MemoryView<'a>) -> Self {
        let memory = memory.create_view(false);
        Self { code: code.clone(), memory, probe: None, infos: HashMap::new(), scanned: 0..0 }
    }

    /// Whether a compare-and-swap that can reach LDS follows `pc` closely, with no barrier between.
    pub fn precedes_compare_swap(&mut self, pc: u64) -> bool {
        if !self.scanned.contains(&pc) {
            self.scanned = pc..pc;
        }
        while self.scanned.end < pc + MAX_SCAN_BYTES {
            let code = self.code.image.bytes.get(self.scanned.end as usize..);
            let Ok(instruction) = decode(self.code.config.dialect, code.unwrap_or_default()) else {
                break;
            };
            match instruction.op.spec().effect {
                Effect::Memory {
                    space: Space::Lds | Space::Flat,
                    access: Access::Atomic { op, .. },
                } if is_compare_swap(op) => return true,
                Effect::Control(Control::Barrier | Control::BarrierWait | Control::End) => break,
                _ => self.scanned.end += u64::from(instruction.size_bytes()),
            }
        }
        false
    }

    /// Whether a stale value of the load only costs a failed compare-and-swap.
    pub fn is_compare_swap_load(&mut self, checkpoint: &Checkpoint) -> bool {
        let actual = self.record_effects(checkpoint, &BTreeSet::new(), 0);
        // The compiler may have merged the load with its neighbours. A loop for a maximum may have
        // had no need to swap.
        let dwords = match actual.swapped_dwords.is_empty() {
            true => checkpoint.get_dwords(),
            false => actual.swapped_dwords.clone(),
        };
        let lds: &[u32] = bytemuck::cast_slice(&checkpoint.lds);
        // Large and small, as an integer and as a float.
        [0x7e7e_7e7e, 0, 1].into_iter().any(|stale_value| {
            dwords.iter().any(|&dword| lds.get(dword) != Some(&stale_value)) && {
                let stale = self.record_effects(checkpoint, &dwords, stale_value);
                !stale.swapped_dwords.is_empty() && stale.matches(&actual)
            }
        })
    }

    /// The load, and nothing after it, finds `stale_value` in `stale_dwords`.
    fn record_effects(
        &mut self,
        checkpoint: &Checkpoint,
        stale_dwords: &BTreeSet<usize>,
        stale_value: u32,
    ) -> Effects {
        let (dwords, mut effects) = (checkpoint.get_dwords(), Effects::default());
        let mut replay = self.start_replay(checkpoint);
        let lds: &mut [u32] = bytemuck::cast_slice_mut(&mut replay.workgroup.lds);
        let dword_count = lds.len();
        stale_dwords.range(..dword_count).for_each(|&dword| lds[dword] = stale_value);
        let mut replay_step = replay.execute_block();
        replay.workgroup.lds.copy_from_slice(&checkpoint.lds);
        while let Some(ReplayStep { exit_reason, global_write }) = replay_step {
            effects.global_writes.extend(global_write);
            let swaps = replay.log.lds.iter().filter(
                |access| matches!(access.op, MemoryOp::Atomic(atomic) if is_compare_swap(atomic.op)),
            );
            let swapped = swaps.flat_map(list_dwords).filter(|dword| dwords.contains(dword));
            effects.swapped_dwords.extend(swapped);
            if exit_reason == ExitReason::Ended {
                effects.final_lds = Some(replay.workgroup.lds);
                break;
            }
            let limit = match effects.swapped_dwords.is_empty() {
                true if exit_reason == ExitReason::Barrier => 0,
                true => MAX_RETRY_INSTRUCTIONS,
                false => MAX_REPLAY_INSTRUCTIONS,
            };
            if replay.instruction_count >= limit {
                break;
            }
            replay_step = replay.execute_block();
        }
        effects
    }

    /// Whether some value makes the wave wait for another. `known_values` are states of LDS that
    /// may hold such a value.
    pub fn is_poll(&mut self, checkpoint: &Checkpoint, known_values: [&[u32]; 2]) -> bool {
        let [access] = checkpoint.accesses else { return false };
        let known = known_values.map(|lds| FlagValue::FromLds(bytemuck::cast_slice(lds)));
        // The bound of a counted loop gives a few reads for 3, or later in the loop for the next.
        let constants =
            [0, 1, 3, u64::from(SPIN_READ_COUNT) + 3, u64::MAX].map(FlagValue::Constant);
        let mut read_counts = Vec::new();
        for value in known.into_iter().chain(constants) {
            match self.count_reads(checkpoint, access, value) {
                Some(read_count) => read_counts.push(read_count),
                None => return true,
            }
        }
        // A poll that counts its attempts either keeps waiting, or exits immediately.
        let exits_at_once = |read_count: &u32| *read_count <= 2;
        read_counts.contains(&SPIN_READ_COUNT)
            && read_counts.iter().any(exits_at_once)
            && read_counts.iter().all(|count| exits_at_once(count) || *count == SPIN_READ_COUNT)
    }

    /// How often, up to [`SPIN_READ_COUNT`], the wave reads `value` through `access` before it
    /// makes progress. `None` if it returns to the same state, and so never would.
    fn count_reads(
        &mut self,
        checkpoint: &Checkpoint,
        access: &AccessRecord,
        value: FlagValue,
    ) -> Option<u32> {
        let (dwords, mut replay) = (checkpoint.get_dwords(), self.start_replay(checkpoint));
        value.write_to_lds(access, bytemuck::cast_slice_mut(&mut replay.workgroup.lds));
        let (initial_lds, mut other_addresses) = (replay.workgroup.lds.clone(), HashSet::new());
        let (mut read_count, mut snapshot) = (0, None::<Wave>);
        while read_count < SPIN_READ_COUNT
            && replay.instruction_count < MAX_RETRY_INSTRUCTIONS
            && let Some(ReplayStep { exit_reason: ExitReason::Yielded, global_write: None }) =
                replay.execute_block()
        {
            let Replay { log, wave, workgroup, .. } = &replay;
            let writes_lds =
                log.lds.iter().any(|access| access.op.get_access_kind() != AccessKind::Read);
            if writes_lds && *workgroup.lds != *initial_lds {
                break;
            }
            if log.lds.iter().flat_map(list_dwords).any(|dword| dwords.contains(&dword)) {
                if snapshot.as_ref().is_some_and(|snapshot| has_same_state(snapshot, wave)) {
                    return None;
                }
                read_count += 1;
                if read_count == 3 {
                    snapshot = Some(wave.clone_architectural_state());
                }
                replay.instruction_count = 0;
                continue;
            }
            let lds_address = log
                .lds
                .first()
                .map(|access| access.get_offset(access.lane_mask.trailing_zeros() as usize));
            let global_address = (log.global_lane_mask != 0).then_some(log.global_address);
            // A loop that accesses new addresses is making progress.
            if other_addresses.insert((lds_address, global_address)) && read_count > 3 {
                break;
            }
        }
        Some(read_count)
    }

    fn start_replay(&mut self, checkpoint: &Checkpoint) -> Replay<'_, 'a> {
        let probe =
            self.probe.get_or_insert_with(|| Box::new(Probe::new(&self.code, &self.memory)));
        let mut wave = checkpoint.wave.clone_architectural_state();
        let mode = ModeRegister::from_sgprs(&wave.sgprs, self.code.config.dialect);
        wave.block = probe.interpreter.get_or_lower_block(checkpoint.pc, mode);
        Replay {
            probe,
            infos: &mut self.infos,
            wave,
            workgroup: Workgroup { lds: checkpoint.lds.clone(), ..Workgroup::default() },
            log: AccessLog::default(),
            instruction_count: 0,
        }
    }
}

fn has_same_state(a: &Wave, b: &Wave) -> bool {
    a.block == b.block
        && a.sgprs.0 == b.sgprs.0
        && a.vgprs.registers() == b.vgprs.registers()
        && *a.scratch == *b.scratch
}

/// The value that a flag is assumed to hold.
#[derive(Clone, Copy)]
enum FlagValue<'a> {
    /// The bytes at the same offset in this state of LDS.
    FromLds(&'a [u8]),
    Constant(u64),
}

impl FlagValue<'_> {
    fn write_to_lds(self, access: &AccessRecord, lds: &mut [u8]) {
        for start in
            iter_active_lanes(access.lane_mask).map(|lane| access.get_offset(lane) as usize)
        {
            let bytes = lds.iter_mut().skip(start).take(access.op.size_bytes() as usize);
            for (index, byte) in bytes.enumerate() {
                *byte = match self {
                    Self::FromLds(origin_info) => origin_info[start + index],
                    Self::Constant(value) => value.to_le_bytes()[index % 8],
                };
            }
        }
    }
}
