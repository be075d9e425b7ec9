//! What a stepper returns of a wave's registers and of an executed instruction.

use crate::lower::KernelConfig;
use crate::state::{SgprIndex, VgprIndex, Wave};
use crate::statistics::MemoryOpStats;

/// The counters of one executed instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StepResult {
    pub pc: u64,
    pub spill_store_bytes: u64,
    pub spill_load_bytes: u64,
    pub cas_attempts: u64,
    pub cas_failures: u64,
}

impl StepResult {
    pub(super) fn new(pc: u64, stats: &MemoryOpStats, is_spill: bool) -> Self {
        let filter_spill_bytes = |bytes| if is_spill { bytes } else { 0 };
        Self {
            pc,
            spill_store_bytes: filter_spill_bytes(stats.scratch_store_bytes),
            spill_load_bytes: filter_spill_bytes(stats.scratch_load_bytes),
            cas_attempts: stats.cas_attempts,
            cas_failures: stats.cas_failures,
        }
    }
}

/// A copy of a wave's registers. A vector register has a dword for each lane.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Registers {
    pub exec: u64,
    pub vcc: u64,
    pub scc: bool,
    pub m0: u32,
    pub sgprs: Vec<u32>,
    pub vgprs: Vec<Vec<u32>>,
    pub agprs: Vec<Vec<u32>>,
}

impl Registers {
    pub(super) fn new(Wave { sgprs, vgprs, .. }: &Wave, config: &KernelConfig) -> Self {
        let lane_count = config.dialect.wave.lane_count() as usize;
        let copy_registers = |first: u32, count: u32| {
            let vgprs =
                vgprs.get_range(VgprIndex::FIRST_VGPR.offset_by(first as usize), count as usize);
            vgprs.iter().map(|register| register.0[..lane_count].to_vec()).collect()
        };
        Self {
            exec: sgprs.read_pair(config.get_mask_sgprs(SgprIndex::EXEC)),
            vcc: sgprs.read_pair(config.get_mask_sgprs(SgprIndex::VCC)),
            scc: sgprs[SgprIndex::SCC] != 0,
            m0: sgprs[SgprIndex::M0],
            sgprs: sgprs.0[..config.sgpr_count as usize].to_vec(),
            vgprs: copy_registers(0, config.vgpr_count),
            agprs: copy_registers(config.vgpr_count, config.agpr_count),
        }
    }
}
