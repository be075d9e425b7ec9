//! Speculative execution of a copy of a wave, which skips its writes to global memory.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::InstructionInfo;
use crate::block_cache::OrderingClass;
use crate::fault::Fault;
use crate::interpreter::{ExitReason, Probe};
use crate::memory::AccessLog;
use crate::state::{ModeRegister, SgprIndex, Wave, Workgroup, iter_active_lanes};

/// A copy of a wave and of its LDS, which leaves global memory as it is.
pub struct Replay<'s, 'a> {
    pub probe: &'s mut Probe<'a>,
    pub infos: &'s mut HashMap<u64, InstructionInfo>,
    pub wave: Wave,
    pub workgroup: Workgroup,
    /// The accesses of the last block.
    pub log: AccessLog,
    pub instruction_count: u64,
}

pub struct ReplayStep {
    pub exit_reason: ExitReason,
    /// A hash of its address and data.
    pub global_write: Option<u64>,
}

impl Replay<'_, '_> {
    /// Only the first instruction of a block accesses memory. `None` if the copy cannot continue.
    pub fn execute_block(&mut self) -> Option<ReplayStep> {
        let block = self.probe.interpreter.block_cache.get_block(self.wave.block);
        let (pc, mode, accesses_memory) =
            (block.start, block.mode, block.ordering_class > OrderingClass::Lds);
        self.instruction_count += block.pcs.len().max(1) as u64;
        let write_hash = if accesses_memory { self.hash_write(pc, mode) } else { None };

        let result = self.probe.execute_block(&mut self.wave, &mut self.workgroup);
        let log = &mut self.probe.log;
        self.log.execution_kind = log.execution_kind;
        std::mem::swap(log, &mut self.log);

        let exit_reason = match result {
            Ok(exit_reason) => exit_reason,
            Err(record) if record.fault == Fault::WouldChangeMemory => {
                // The write is skipped, which only an atomic that returns a value would show.
                let instruction = self.probe.interpreter.block_cache.code.decode_at(pc).ok()?;
                self.infos.get(&pc).filter(|info| info.defs.is_empty())?;
                self.wave.block = self
                    .probe
                    .interpreter
                    .get_or_lower_block(pc + u64::from(instruction.size_bytes()), mode);
                ExitReason::Yielded
            }
            Err(_) => return None,
        };
        Some(ReplayStep {
            exit_reason,
            global_write: write_hash.filter(|_| self.log.global_lane_mask != 0),
        })
    }

    /// Hashes the operands of the instruction at `pc`, if it is a store or an atomic.
    fn hash_write(&mut self, pc: u64, mode: ModeRegister) -> Option<u64> {
        let (code, wave) = (&self.probe.interpreter.block_cache.code, &self.wave);
        let info = match self.infos.entry(pc) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let instruction = code.decode_at(pc).ok()?;
                entry.insert(InstructionInfo::new(pc, &instruction, 0..0, &code.config, mode))
            }
        };
        let memory = info.memory.as_ref().filter(|memory| !memory.data.is_empty())?;
        let (exec, mut hasher) = (
            wave.sgprs.read_pair(code.config.get_mask_sgprs(SgprIndex::EXEC)),
            DefaultHasher::new(),
        );
        (pc, exec).hash(&mut hasher);
        for (registers, bits) in [(&memory.addresses, u32::MAX), (&memory.data, memory.data_bits)] {
            for register in registers {
                match register.to_vgpr() {
                    Ok(vgpr) => iter_active_lanes(exec)
                        .for_each(|lane| hasher.write_u32(wave.vgprs[vgpr].0[lane] & bits)),
                    Err(sgpr) => hasher.write_u32(wave.sgprs[sgpr]),
                }
            }
        }
        Some(hasher.finish())
    }
}
