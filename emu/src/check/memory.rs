//! The checks around a memory instruction.

use super::BlockChecker;
use super::instruction_info::{InstructionInfo, InstructionKind, MemoryOpInfo};
use super::register::Register;
use super::shadow::POISON_PATTERN;
use crate::fault::{ExecResult, Sink, Violation};
use crate::memory::{AccessLog, AccessRecord, ExecContext, MemoryOp};
use crate::micro_op::MicroOp;
use crate::state::iter_active_lanes;

/// The number of temporary VGPRs that a load into LDS passes its data through.
const STAGING_REGISTER_COUNT: usize = 4;

impl BlockChecker<'_, '_, '_> {
    #[inline(always)]
    pub(super) fn check_memory_op(
        &mut self,
        info: &InstructionInfo,
        ops: &[MicroOp],
        lane_mask: u64,
    ) -> ExecResult {
        let Some(memory) = &info.memory else { return Ok(()) };
        if self.shadow.get_undefined_mask(&memory.addresses) & lane_mask != 0 {
            self.report_undefined(info, Sink::Address, &memory.addresses, lane_mask);
        }
        let undefined_data = (self.shadow.get_undefined_mask(&memory.data) & lane_mask != 0)
            .then(|| self.list_undefined_data(memory, lane_mask));
        let origin_info =
            undefined_data.as_ref().and_then(|_| self.get_stored_origin(memory, lane_mask));
        // Most accesses need no shadow execution, but one that overwrites its address must be
        // prepared for it in advance.
        if info.kind == InstructionKind::ShadowedMemory && info.overwrites_source {
            self.shadow.sync_shadow_wave(self.wave, [&info.uses, &info.defs, &[]]);
        }

        let mut log = std::mem::take(&mut self.checker.log);
        log.clear();
        let mut context = ExecContext { log: Some(&mut log), ..self.context.reborrow() };
        for op in ops {
            op.execute(self.wave, &mut context)?;
        }

        if let Some(undefined_data) = undefined_data
            && let Some((origin, lane_mask)) = self.find_undefined_data(
                memory,
                &undefined_data,
                log.global_lane_mask,
                log.global_address,
            )
        {
            self.report_violation(
                info,
                Violation::Undefined { sink: Sink::Store, origin },
                lane_mask,
            );
        }
        let score = info.counters.map(|counters| {
            self.issue_to_scoreboard(info, counters, lane_mask, !log.lds.is_empty())
        });
        if log.lds.is_empty() && log.scratch.is_empty() {
            self.shadow.mark_defined(&info.defs, lane_mask);
        } else {
            let score = score.filter(|_| memory.loads_to_lds);
            let reads_defined_lds = self.check_lds(info, memory, &log, score, origin_info);
            self.check_scratch(info, memory, &log, origin_info);
            if reads_defined_lds && log.scratch.is_empty() && !info.uses_halves {
                self.shadow.mark_defined(&info.defs, lane_mask);
            } else {
                if !info.overwrites_source {
                    self.shadow.sync_shadow_wave(self.wave, [&info.uses, &info.defs, &[]]);
                }
                self.propagate_through_memory(info, memory, ops, &log);
            }
        }
        if memory.is_atomic && lane_mask != 0 {
            self.workgroup.races.record_atomic(self.wave.index, !info.defs.is_empty());
        }
        self.checker.log = log;
        Ok(())
    }

    /// Repeats the access on the shadow wave, to find the lanes that loaded an undefined value.
    #[inline(always)]
    fn propagate_through_memory(
        &mut self,
        info: &InstructionInfo,
        memory: &MemoryOpInfo,
        ops: &[MicroOp],
        log: &AccessLog,
    ) {
        if memory.loads_to_lds {
            let first = self.checker.config.get_first_temporary();
            let staged_registers = self.wave.vgprs.get_range(first, STAGING_REGISTER_COUNT);
            self.shadow
                .shadow_wave
                .vgprs
                .get_range_mut(first, STAGING_REGISTER_COUNT)
                .copy_from_slice(staged_registers);
        }
        self.execute_shadow(ops);
        for (index, &register) in info.defs.iter().enumerate() {
            let Ok(vgpr) = register.to_vgpr() else { continue };
            // A `d16` load reaches its register through a temporary one.
            let find_byte_offset = |access: &AccessRecord| match access.op {
                MemoryOp::Load { to, .. } if to < self.checker.config.get_first_temporary() => vgpr
                    .0
                    .checked_sub(to.0)
                    .map(|index| 4 * u32::from(index))
                    .filter(|&byte_offset| byte_offset < access.op.size_bytes()),
                _ => Some(0),
            };
            let lds_access =
                log.lds.iter().find_map(|access| Some((access, find_byte_offset(access)?)));
            let out_of_bounds_mask = match lds_access {
                Some((access, byte_offset)) => Self::find_lanes_at_or_above(
                    access,
                    self.checker.lds_bytes.saturating_sub(byte_offset),
                ),
                None => 0,
            };
            if out_of_bounds_mask != 0 {
                self.shadow.shadow_wave.vgprs[vgpr]
                    .merge_lanes(&POISON_PATTERN, out_of_bounds_mask);
            }
            let loaded_mask = log
                .lds
                .iter()
                .chain(&log.scratch)
                .fold(0, |lane_mask, access| lane_mask | access.lane_mask);
            let undefined_mask =
                self.shadow.compare_register(self.wave, register, log.global_lane_mask)
                    & loaded_mask;
            let Some(lane) = iter_active_lanes(if out_of_bounds_mask != 0 {
                out_of_bounds_mask
            } else {
                undefined_mask
            })
            .next() else {
                continue;
            };

            let has_lane = |access: &&AccessRecord, lane: usize| access.lane_mask >> lane & 1 != 0;
            let lds_access = lds_access.filter(|(access, _)| has_lane(access, lane));
            // An unaligned load from scratch is logged byte by byte, with no register.
            let get_scratch_offset = |lane| {
                let mut accesses = log.scratch.iter().filter(|access| has_lane(access, lane));
                let access = accesses.clone().find(|access| find_byte_offset(access).is_some());
                Some(access.or_else(|| accesses.nth(4 * index))?.get_offset(lane))
            };
            let origin_info = match lds_access {
                Some((access, byte_offset)) => Some(self.get_lds_origin(
                    info,
                    access.get_offset(lane).wrapping_add(byte_offset),
                    out_of_bounds_mask != 0,
                )),
                None => get_scratch_offset(lane)
                    .map(|offset| self.get_scratch_origin(info, offset, lane)),
            };
            let Some(mut origin_info) = origin_info else { continue };
            // In a single lane, a computed byte may equal its shadow by chance.
            origin_info.is_partly_written |= iter_active_lanes(undefined_mask | out_of_bounds_mask)
                .all(|lane| self.is_partly_defined(register, lane))
                && !info.uses_halves
                && self.loads_dwords(log);
            if undefined_mask == loaded_mask
                && out_of_bounds_mask == 0
                && !origin_info.is_partly_written
            {
                let padding = match lds_access {
                    Some((access, byte_offset)) => {
                        self.find_lds_padding(access, byte_offset, memory.load_bytes)
                    }
                    None => self.find_scratch_padding(
                        loaded_mask,
                        memory.load_bytes,
                        get_scratch_offset,
                    ),
                };
                if let Some(mut padding) = padding {
                    // Arithmetic on a narrow member leaves the rest of its register undefined.
                    origin_info.is_computed &= !padding.is_split;
                    padding.is_split |= memory.is_split_into_dwords;
                    origin_info.padding = origin_info.padding | padding;
                }
            }
            let note = &mut self.shadow.notes[register.index()];
            // The other half of the register may be padding.
            if info.uses_halves && !note.origin_info.is_computed {
                origin_info.padding = origin_info.padding | note.origin_info.padding;
            }
            note.origin_info = origin_info;
        }
    }

    fn loads_dwords(&self, log: &AccessLog) -> bool {
        log.lds.iter().chain(&log.scratch).all(|access| access.op.size_bytes() >= 4)
    }

    fn is_partly_defined(&self, register: Register, lane: usize) -> bool {
        register.to_vgpr().is_ok_and(|vgpr| {
            (self.wave.vgprs[vgpr].0[lane] ^ self.shadow.shadow_wave.vgprs[vgpr].0[lane])
                .to_le_bytes()
                .contains(&0)
        })
    }
}
