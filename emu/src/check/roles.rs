//! Which LDS instructions are atomic in the source, although they look like plain accesses.

use std::collections::HashMap;

use super::BlockChecker;
use super::instruction_info::{InstructionInfo, MemoryOpInfo};
use super::speculation::{Checkpoint, SPIN_READ_COUNT};
use crate::fault::{AccessKind, Violation};
use crate::memory::{AccessLog, AccessRecord};
use crate::state::ArenaSlice;

/// How often one instruction is speculated on before it counts as plain.
const MAX_ATTEMPT_COUNT: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessRole {
    /// A load or an atomic that repeats until another wave changes its value: an acquire.
    Poll,
    /// A store whose value a poll has read.
    Release,
    /// The first load of a compare-and-swap loop. The compare-and-swap is checked instead.
    CompareSwapLoad,
}

/// By pc.
#[derive(Default)]
pub struct AccessRoles {
    roles: HashMap<u64, AccessRole>,
    attempt_counts: HashMap<u64, u32>,
}

impl AccessRoles {
    #[inline(always)]
    fn get_role(&self, pc: u64) -> Option<AccessRole> {
        self.roles.get(&pc).copied()
    }

    /// Whether `violation` at `pc` is a race only on a flag. An instruction's role may be inferred
    /// after its first conflict.
    pub fn is_synchronization(&self, pc: u64, violation: &Violation) -> bool {
        let Violation::LdsRace { kind: access_kind, other, is_initialized: true, .. } = *violation
        else {
            return false;
        };
        match self.get_role(other.pc) {
            Some(AccessRole::Poll | AccessRole::CompareSwapLoad) => access_kind != AccessKind::Read,
            Some(AccessRole::Release) => self.get_role(pc) == Some(AccessRole::Release),
            None => false,
        }
    }
}

impl BlockChecker<'_, '_, '_> {
    /// The role of the instruction that made the accesses in `log`, as far as it can be known
    /// before they conflict with any.
    #[inline(always)]
    pub(super) fn get_access_role(
        &mut self,
        info: &InstructionInfo,
        memory: &MemoryOpInfo,
        log: &AccessLog,
    ) -> Option<AccessRole> {
        let access = log.lds.first().filter(|_| !info.defs.is_empty())?;
        let offset = access.get_offset(access.lane_mask.trailing_zeros() as usize);
        let (last_offset, read_count) = &mut self.shadow.repeated_lds_read;
        *read_count = if *last_offset == offset { read_count.saturating_add(1) } else { 1 };
        *last_offset = offset;
        // A bounded poll may exit before the flag is written.
        let is_spinning = *read_count == SPIN_READ_COUNT;
        // The first load of a compare-and-swap loop must never be recorded, since it covers the
        // neighbors of a byte or a short. A lock's atomic may have no conflict until it is
        // released.
        let may_have_role = !memory.has_executed.replace(true)
            && (memory.is_atomic || self.checker.speculator.precedes_compare_swap(info.pc));
        // The last wave to add to a counter reads the result of its atomic, which is no conflict.
        let reads_atomic =
            !memory.is_atomic && self.workgroup.races.has_recent_atomic(offset, self.wave.index);
        if is_spinning || may_have_role || reads_atomic {
            self.infer_access_role(info, memory, log);
        }
        self.checker.roles.get_role(info.pc)
    }

    /// Speculates on a load or a returning atomic that has just run, if it has no role yet.
    #[cold]
    pub(super) fn infer_access_role(
        &mut self,
        info: &InstructionInfo,
        memory: &MemoryOpInfo,
        log: &AccessLog,
    ) -> Option<AccessRole> {
        let AccessRoles { roles, attempt_counts } = &mut self.checker.roles;
        let attempt_count = attempt_counts.entry(info.pc).or_default();
        if roles.contains_key(&info.pc) || *attempt_count == MAX_ATTEMPT_COUNT {
            return roles.get(&info.pc).copied();
        }
        *attempt_count += 1;

        let mut wave = self.wave.clone_architectural_state();
        let overwritten = info.defs.iter().filter(|register| info.uses.contains(register));
        for vgpr in overwritten.filter_map(|register| register.to_vgpr().ok()) {
            wave.vgprs[vgpr] = self.shadow.shadow_wave.vgprs[vgpr];
        }
        let mut lds = ArenaSlice::zeroed(self.workgroup.lds.len());
        bytemuck::cast_slice_mut(&mut lds).copy_from_slice(self.context.lds);
        let checkpoint = Checkpoint { pc: info.pc, wave, lds, accesses: &log.lds };
        let speculator = &mut self.checker.speculator;
        let known_values =
            [bytemuck::cast_slice(&self.workgroup.lds), &self.workgroup.races.previous_values[..]];
        let role =
            if log.lds[0].op.size_bytes() <= 8 && speculator.is_poll(&checkpoint, known_values) {
                AccessRole::Poll
            } else if !memory.is_atomic && speculator.is_compare_swap_load(&checkpoint) {
                AccessRole::CompareSwapLoad
            } else {
                return None;
            };
        roles.insert(info.pc, role);
        Some(role)
    }

    /// Orders the wave after the writes that its poll has read.
    #[cold]
    pub(super) fn acquire_flag(&mut self, access: &AccessRecord) {
        for (pc, access_kind) in self.workgroup.races.acquire_flag(access, self.wave.index) {
            let role = if access_kind == AccessKind::Read {
                AccessRole::Poll
            } else {
                AccessRole::Release
            };
            self.checker.roles.roles.entry(pc).or_insert(role);
        }
    }
}
