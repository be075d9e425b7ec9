//! Proves that a workgroup cannot progress unless another one changes memory.
//!
//! A copy of each wave executes speculatively, without writing global memory. If it returns to a
//! block, and no register that has changed can reach a branch, an address or a store, the loop is
//! infinite. Without that proof the wave counts as progressing, so a correct kernel is never
//! terminated.

mod taint;

use crate::block_cache::BlockCache;
use crate::fault::{AccessKind, BlockedWave, FaultRecord, WaitTarget};
use crate::interpreter::{ExitReason, Probe};
use crate::memory::MemoryView;
use crate::state::{BarrierPhase, BlockId, Wave, Workgroup};

/// The number of instructions, with no workgroup ending, before the first hang check.
pub const HANG_CHECK_INTERVAL: u64 = 1 << 20;

/// The number of instructions that a copy executes to enter its loop.
const WARMUP_INSTRUCTION_COUNT: u64 = 1 << 9;

/// The longest loop that is detected.
const MAX_LOOP_INSTRUCTION_COUNT: u64 = 1 << 14;

/// How often the copy may return to its first block before its state repeats.
const MAX_ITERATION_COUNT: u32 = 64;

/// An infinite loop.
struct LoopSummary {
    pc: u64,
    wait: WaitTarget,
    has_barrier: bool,
}

pub struct HangDetector<'a> {
    memory: MemoryView<'a>,
    /// Created on demand, since most launches end before the first check.
    probe: Option<Box<Probe<'a>>>,
}

impl<'a> HangDetector<'a> {
    pub fn new(memory: &MemoryView<'a>) -> Self {
        // A wave that polls what the host may write then faults in the probe, which is progress.
        Self { memory: memory.create_nonvolatile_view(), probe: None }
    }

    /// If no wave of `workgroups` can progress, returns what each waits for. Returns an error if
    /// one workgroup is blocked whatever the others do. Each workgroup comes with its waves that
    /// have not ended, whose blocks are in `cache`.
    pub fn find_deadlock<'w>(
        &mut self,
        cache: &BlockCache,
        workgroups: impl Iterator<Item = (&'w Workgroup, Vec<(&'w Wave, ExitReason)>)>,
    ) -> Result<Option<Vec<BlockedWave>>, Box<FaultRecord>> {
        let mut all_blocked = Vec::new();
        for (workgroup, waves) in workgroups {
            let Some(blocked) = self.find_blocked_waves(cache, workgroup, &waves) else {
                return Ok(None);
            };
            if !blocked.iter().any(|wave| matches!(wave.wait, WaitTarget::Memory(_))) {
                return Err(FaultRecord::from_hang(blocked));
            }
            all_blocked.extend(blocked);
        }
        Ok((!all_blocked.is_empty()).then_some(all_blocked))
    }

    /// `None` unless all of `waves` are blocked.
    fn find_blocked_waves(
        &mut self,
        cache: &BlockCache,
        workgroup: &Workgroup,
        waves: &[(&Wave, ExitReason)],
    ) -> Option<Vec<BlockedWave>> {
        let phase = BarrierPhase::from_counts(waves.iter().map(|(wave, _)| wave.barrier_count))?;
        let (at_barrier, runnable): (Vec<_>, Vec<_>) =
            waves.iter().partition(|(wave, exit_reason)| {
                *exit_reason == ExitReason::Barrier && !phase.is_released(wave.barrier_count)
            });
        let mut blocked = Vec::new();
        let mut is_barrier_blocked = false;
        for &(wave, _) in &runnable {
            let LoopSummary { pc, wait, has_barrier } =
                self.find_infinite_loop(cache, workgroup, wave)?;
            is_barrier_blocked |= !has_barrier && phase.is_released(wave.barrier_count);
            blocked.push(BlockedWave {
                workgroup_index: workgroup.index,
                wave_index: wave.index,
                pc,
                wait,
            });
        }
        for &(wave, _) in &at_barrier {
            let (pc, wait) = match is_barrier_blocked {
                // A barrier is one dword, which precedes the wave's next block.
                true => (cache.get_block(wave.block).start - 4, WaitTarget::Barrier),
                false => self
                    .find_infinite_loop(cache, workgroup, wave)
                    .map(|summary| (summary.pc, summary.wait))?,
            };
            blocked.push(BlockedWave {
                workgroup_index: workgroup.index,
                wave_index: wave.index,
                pc,
                wait,
            });
        }
        Some(blocked)
    }

    fn find_infinite_loop(
        &mut self,
        cache: &BlockCache,
        workgroup: &Workgroup,
        wave: &Wave,
    ) -> Option<LoopSummary> {
        let probe =
            self.probe.get_or_insert_with(|| Box::new(Probe::new(&cache.code, &self.memory)));
        let mut wave_copy = wave.clone_architectural_state();
        let mut workgroup_copy = Workgroup {
            index: workgroup.index,
            lds: workgroup.lds.clone(),
            ..Workgroup::default()
        };
        let block = cache.get_block(wave.block);
        wave_copy.block = probe.interpreter.get_or_lower_block(block.start, block.mode);
        // Returns `None` if the block makes progress.
        let mut execute_block = |probe: &mut Probe, wave: &mut Wave| {
            let (block, exit_reason) =
                (wave.block, probe.execute_block(wave, &mut workgroup_copy).ok()?);
            let log = &probe.log;
            let writes_lds =
                log.lds.iter().any(|access| access.op.get_access_kind() != AccessKind::Read);
            let wait = match log.lds.first() {
                _ if log.global_lane_mask != 0 => WaitTarget::Memory(log.global_address),
                Some(access) => {
                    WaitTarget::Lds(access.get_offset(access.lane_mask.trailing_zeros() as usize))
                }
                None => WaitTarget::Nothing,
            };
            let changes_lds = writes_lds && *workgroup_copy.lds != *workgroup.lds;
            (exit_reason != ExitReason::Ended && !changes_lds).then_some((block, wait))
        };

        let warmup_end = probe.interpreter.instruction_count + WARMUP_INSTRUCTION_COUNT;
        while probe.interpreter.instruction_count < warmup_end {
            execute_block(probe, &mut wave_copy)?;
        }
        let initial_state = wave_copy.clone_architectural_state();
        let (mut path, mut iteration_count) = (Vec::new(), 0u32);
        while probe.interpreter.instruction_count < warmup_end + MAX_LOOP_INSTRUCTION_COUNT
            && iteration_count < MAX_ITERATION_COUNT
        {
            path.push(execute_block(probe, &mut wave_copy)?);
            if wave_copy.block != initial_state.block {
                continue;
            }
            iteration_count += 1;
            let changed = taint::list_changed_registers(&initial_state, &wave_copy);
            let probe_cache = &probe.interpreter.block_cache;
            if (changed.is_empty() || iteration_count.is_power_of_two())
                && *initial_state.scratch == *wave_copy.scratch
                && taint::is_path_invariant(
                    probe_cache,
                    path.iter().map(|&(block, _)| block),
                    changed,
                )
            {
                let (pc, wait) = locate_loop(probe_cache, &path)?;
                return Some(LoopSummary {
                    pc,
                    wait,
                    has_barrier: wave_copy.barrier_count != wave.barrier_count,
                });
            }
        }
        None
    }
}

/// The loop's first access to global memory, or else to LDS, or else its last instruction.
fn locate_loop(cache: &BlockCache, path: &[(BlockId, WaitTarget)]) -> Option<(u64, WaitTarget)> {
    let find_first_access = |predicate: fn(WaitTarget) -> bool| {
        let accesses = path.iter().filter(|&&(_, wait)| predicate(wait));
        accesses
            .map(|&(block, wait)| (cache.get_block(block).start, wait))
            .min_by_key(|&(pc, _)| pc)
    };
    let last_pcs = path.iter().filter_map(|&(block, _)| cache.get_block(block).pcs.last().copied());
    find_first_access(|wait| matches!(wait, WaitTarget::Memory(_)))
        .or_else(|| find_first_access(|wait| matches!(wait, WaitTarget::Lds(_))))
        .or_else(|| Some((last_pcs.max()?, WaitTarget::Nothing)))
}
