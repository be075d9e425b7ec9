//! The checks on an LDS access: bounds, races and the propagation of undefined values.

use wavetank_isa::table::AtomicOp;

use super::BlockChecker;
use super::instruction_info::{InstructionInfo, MemoryOpInfo};
use super::races::{AccessInfo, RaceCheckResult};
use super::roles::AccessRole;
use super::shadow::OriginInfo;
use crate::fault::{AccessKind, Origin, Violation};
use crate::memory::{AccessLog, AccessRecord, Atomic, MemoryOp, Offsets};
use crate::state::{VectorRegister, iter_active_lanes};

impl BlockChecker<'_, '_, '_> {
    /// The lanes of `access` whose offset is at least `limit`.
    #[inline(always)]
    pub(super) fn find_lanes_at_or_above(access: &AccessRecord, limit: u32) -> u64 {
        let Offsets::Lanes(offsets) = &access.offsets else { return 0 };
        let is_out_of_bounds = |offset: u32| offset >= limit;
        if !is_out_of_bounds(offsets.0.iter().fold(0, |max_offset, &offset| max_offset.max(offset)))
        {
            return 0;
        }
        iter_active_lanes(access.lane_mask)
            .map(|lane| u64::from(is_out_of_bounds(offsets.0[lane])) << lane)
            .sum()
    }

    /// Reports the lanes of a store or an atomic that are out of bounds, and returns them.
    #[inline(always)]
    fn check_lds_bounds(&mut self, info: &InstructionInfo, access: &AccessRecord) -> u64 {
        let (bounds, op) = (self.wave.lds_bounds, &access.op);
        let out_of_bounds_mask = Self::find_lanes_at_or_above(access, bounds.get_offset_limit(op));
        if let (Some(lane), Offsets::Lanes(offsets)) =
            (iter_active_lanes(out_of_bounds_mask).next(), &access.offsets)
        {
            let violation =
                match bounds.find_overflow(op, offsets, access.lane_mask, self.wave.index) {
                    Some(overflow) => Violation::LdsOverflow(overflow),
                    None => Violation::LdsOutOfBounds {
                        offset: offsets.0[lane],
                        kind: op.get_access_kind(),
                    },
                };
            self.report_violation(info, violation, out_of_bounds_mask);
        }
        out_of_bounds_mask
    }

    /// Returns whether the instruction only read, and only bytes that are known to be defined.
    #[inline(always)]
    pub(super) fn check_lds(
        &mut self,
        info: &InstructionInfo,
        memory: &MemoryOpInfo,
        log: &AccessLog,
        score: Option<u64>,
        origin_info: Option<OriginInfo>,
    ) -> bool {
        let mut is_defined = !self.workgroup.may_hold_undefined;
        let mut role = self.get_access_role(info, memory, log);
        for access in &log.lds {
            let mut result = self.check_lds_races(info, access, score, role);
            if let Some((Violation::LdsRace { other, is_initialized: true, .. }, _)) =
                result.violation
                && other.kind != AccessKind::Read
                && role.is_none()
                && !info.defs.is_empty()
            {
                role = self.infer_access_role(info, memory, log);
                if role.is_some() {
                    result = self.recheck_lds_races(info, access, role);
                }
            }
            let RaceCheckResult { violation, is_all_written } = result;
            if let Some((violation, lanes)) = violation {
                self.report_violation(info, violation, lanes);
            }
            let access_kind = access.op.get_access_kind();
            is_defined &= is_all_written && access_kind == AccessKind::Read;
            if access_kind == AccessKind::Read {
                continue;
            }
            let out_of_bounds_mask = self.check_lds_bounds(info, access);
            self.workgroup.may_hold_undefined |= origin_info.is_some() || out_of_bounds_mask != 0;
            if let Some(origin_info) = origin_info {
                let dwords = |lane| {
                    (0..access.op.size_bytes().div_ceil(4))
                        .map(move |dword| access.get_offset(lane) / 4 + dword)
                };
                self.workgroup.stored_origins.extend(
                    iter_active_lanes(access.lane_mask & !out_of_bounds_mask)
                        .flat_map(dwords)
                        .map(|dword| (dword, origin_info)),
                );
            }
        }
        if log.lds.iter().any(|access| access.op.get_access_kind() == AccessKind::Write) {
            self.workgroup.races.tick();
        }
        is_defined
    }

    #[inline(always)]
    fn check_lds_races(
        &mut self,
        info: &InstructionInfo,
        access: &AccessRecord,
        score: Option<u64>,
        role: Option<AccessRole>,
    ) -> RaceCheckResult {
        match role {
            Some(AccessRole::CompareSwapLoad) => {
                self.workgroup.races.acquire_updates(access, self.wave.index);
                return RaceCheckResult { violation: None, is_all_written: false };
            }
            Some(AccessRole::Poll) => self.acquire_flag(access),
            _ => {}
        }
        let bits = match &access.op {
            MemoryOp::Atomic(atomic) => self.get_changed_bits(info, atomic),
            _ => None,
        };
        let access_info = AccessInfo {
            wave_index: self.wave.index,
            pc: info.pc,
            score,
            is_poll: role == Some(AccessRole::Poll),
            changed_bits: bits.as_ref(),
            // The shadow wave has not executed yet, so its LDS holds the previous values.
            before: bytemuck::cast_slice(&self.workgroup.lds),
            after: bytemuck::cast_slice(self.context.lds),
        };
        self.workgroup.races.check_access(access, &access_info)
    }

    /// Keeps a second copy of the inlined [`BlockChecker::check_lds_races`] out of the hot path.
    #[cold]
    #[inline(never)]
    fn recheck_lds_races(
        &mut self,
        info: &InstructionInfo,
        access: &AccessRecord,
        role: Option<AccessRole>,
    ) -> RaceCheckResult {
        self.check_lds_races(info, access, None, role)
    }

    /// For the atomics that compilers widen a byte or a short to, the bits that each lane can change.
    #[inline(always)]
    fn get_changed_bits(&self, info: &InstructionInfo, atomic: &Atomic) -> Option<VectorRegister> {
        // The shadow wave still has the operands that the result has overwritten.
        let vgprs =
            if info.overwrites_source { &self.shadow.shadow_wave.vgprs } else { &self.wave.vgprs };
        let [a, b] = atomic.operands.map(|vgpr| &vgprs[vgpr]);
        match atomic.op {
            _ if atomic.size_bytes() != 4 => None,
            AtomicOp::Or | AtomicOp::Xor => Some(*a),
            AtomicOp::And => Some(VectorRegister::from_fn(|lane| !a.0[lane])),
            AtomicOp::CompareSwap | AtomicOp::CompareStore => {
                Some(VectorRegister::from_fn(|lane| a.0[lane] ^ b.0[lane]))
            }
            _ => None,
        }
    }

    pub(super) fn get_lds_origin(
        &self,
        info: &InstructionInfo,
        offset: u32,
        is_out_of_bounds: bool,
    ) -> OriginInfo {
        let origin = if is_out_of_bounds {
            Origin::LdsOutOfBounds { load_pc: info.pc, offset }
        } else {
            Origin::Lds { load_pc: info.pc, offset }
        };
        self.workgroup
            .stored_origins
            .get(&(offset / 4))
            .copied()
            .filter(|_| !is_out_of_bounds)
            .unwrap_or(OriginInfo::new(origin))
    }
}
