//! The capacity and allocation granule of each resource of a target.
//!
//! The values follow LLVM's `AMDGPUBaseInfo.cpp`, except where a comment names another source.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Family::*, Target};
use crate::set::WaveSize;

/// The maximum count of work-items in a workgroup.
pub const MAX_WORKGROUP_SIZE: u32 = 1024;

const KIB: u32 = 1024;

/// The unit that holds a workgroup: one compute unit, or a pair of them (a workgroup processor).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum WorkgroupMode {
    Cu,
    Wgp,
}

impl WorkgroupMode {
    pub fn compute_unit_count(self) -> u32 {
        match self {
            Self::Cu => 1,
            Self::Wgp => 2,
        }
    }

    /// Each resident workgroup of more than one wave holds a barrier.
    pub fn barrier_count(self) -> u32 {
        16 * self.compute_unit_count()
    }
}

/// One SIMD's vector registers, counted in registers of one wave size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VgprFile {
    pub register_count: u32,
    pub granule: u32,
    /// The unit of the descriptor's register count, which can be finer than the granule.
    pub descriptor_granule: u32,
    /// The maximum that one wave can address, including AGPRs in the same file.
    pub addressable_count: u32,
}

impl VgprFile {
    /// The allocation of a wave that requests `vgprs`.
    pub fn get_allocation(self, vgprs: u32) -> u32 {
        vgprs.max(1).div_ceil(self.granule).saturating_mul(self.granule)
    }

    /// The count of waves that fit in the file.
    pub fn count_waves(self, vgprs: u32) -> u32 {
        self.register_count / self.get_allocation(vgprs)
    }
}

/// One SIMD's scalar registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SgprFile {
    pub register_count: u32,
    pub granule: u32,
}

impl SgprFile {
    /// Added to every wave's allocation, regardless of its descriptor (measured in rocm-systems PR
    /// 10618).
    pub const TRAP_HANDLER_SGPR_COUNT: u32 = 16;

    /// The allocation of a wave that requests `sgprs`, without the trap handler's.
    pub fn get_allocation(self, sgprs: u32) -> u32 {
        sgprs.max(1).div_ceil(self.granule).saturating_mul(self.granule)
    }

    /// The count of waves that fit in the file.
    pub fn count_waves(self, sgprs: u32) -> u32 {
        self.register_count
            / self.get_allocation(sgprs).saturating_add(Self::TRAP_HANDLER_SGPR_COUNT)
    }
}

impl Target {
    /// The modes that the target has, its default first.
    pub fn workgroup_modes(self) -> &'static [WorkgroupMode] {
        match self.family() {
            Gfx10 | Gfx103 | Gfx11 | Gfx12 => &[WorkgroupMode::Wgp, WorkgroupMode::Cu],
            _ => &[WorkgroupMode::Cu],
        }
    }

    pub fn simds_per_cu(self) -> u32 {
        if self.workgroup_modes().contains(&WorkgroupMode::Wgp) { 2 } else { 4 }
    }

    /// The maximum count of resident waves per SIMD. LLVM assumes this for every chip of the
    /// target, but Polaris has fewer than the other gfx803 chips.
    pub fn wave_slot_count(self) -> u32 {
        match self.family() {
            Gfx6 | Gfx7 | Gfx8 | Gfx9 | Gfx908 => 10,
            Gfx90a | Gfx942 | Gfx950 => 8,
            Gfx10 => 20,
            Gfx103 | Gfx11 | Gfx12 | Gfx125 => 16,
        }
    }

    /// The waves with scratch that the runtime provides for, for each CU: the driver's
    /// `max_slots_scratch_cu`, which sizes `COMPUTE_TMPRING_SIZE.WAVES`. `None` where it is unknown.
    pub fn scratch_slots_per_cu(self) -> Option<u32> {
        (self.family() != Gfx125).then_some(32)
    }

    /// A lane's share of the largest `COMPUTE_TMPRING_SIZE.WAVESIZE`, as in LLVM's
    /// `getMaxWaveScratchSize`.
    pub fn max_scratch_bytes_per_lane(self, wave: WaveSize) -> u32 {
        let (field_bits, unit_bytes) = match self.family() {
            Gfx12 | Gfx125 => (18, 256),
            Gfx11 => (15, 256),
            _ => (13, KIB),
        };
        ((1 << field_bits) - 1) * unit_bytes / wave.lane_count()
    }

    pub fn vgpr_file(self, wave: WaveSize) -> VgprFile {
        // Stated for wave64. The same bytes make twice as many wave32 registers.
        let (size, granule, descriptor_granule) = match self.family() {
            Gfx6 | Gfx7 | Gfx8 | Gfx9 | Gfx908 => (256, 4, 4),
            Gfx90a | Gfx942 | Gfx950 | Gfx125 => (512, 8, 8),
            Gfx10 => (512, 4, 4),
            _ if self.get_chip().large_vgpr_file => (768, 12, 4),
            Gfx103 | Gfx11 | Gfx12 => (512, 8, 4),
        };
        let scale = 64 / wave.lane_count();
        let addresses_whole_file = self.has_unified_vgpr_file() || self.family() == Gfx125;
        VgprFile {
            register_count: size * scale,
            granule: granule * scale,
            descriptor_granule: descriptor_granule * scale,
            addressable_count: if addresses_whole_file { size * scale } else { 256 },
        }
    }

    /// The registers of the VGPR file that a wave with these VGPRs and AGPRs takes.
    pub fn combine_vgpr_counts(self, vgprs: u32, agprs: u32) -> u32 {
        if self.has_unified_vgpr_file() && agprs > 0 {
            vgprs.div_ceil(4).saturating_mul(4).saturating_add(agprs)
        } else {
            vgprs.max(agprs)
        }
    }

    /// `None` from gfx10, where each wave slot has its own SGPRs.
    pub fn sgpr_file(self) -> Option<SgprFile> {
        match self.family() {
            Gfx6 | Gfx7 => Some(SgprFile { register_count: 512, granule: 8 }),
            family if family < Gfx10 => Some(SgprFile { register_count: 800, granule: 16 }),
            _ => None,
        }
    }

    /// The maximum SGPR count of a wave, including VCC and the other special registers.
    pub fn max_sgpr_count(self) -> u32 {
        match self.family() {
            Gfx6 | Gfx7 => 104,
            family if family < Gfx10 => 112,
            _ => 108,
        }
    }

    /// The SGPRs that every kernel takes on a chip with the SGPR initialisation erratum.
    pub fn fixed_sgpr_count(self) -> Option<u32> {
        self.get_chip().fixed_sgprs.then_some(96)
    }

    /// The maximum LDS size of one workgroup, in bytes.
    pub fn max_lds_bytes_per_workgroup(self) -> u32 {
        match self.family() {
            Gfx6 => 32 * KIB,
            Gfx950 => 160 * KIB,
            Gfx125 => 320 * KIB,
            _ => 64 * KIB,
        }
    }

    /// A gfx6 CU has 64 KiB, twice what one workgroup can address. LLVM 22 takes it to have 32;
    /// LLVM PR 223185 corrects that from AMD's manuals.
    pub fn lds_bytes_per_cu(self) -> u32 {
        self.max_lds_bytes_per_workgroup().max(64 * KIB)
    }

    /// From gfx10.3 this is coarser than the descriptor's unit.
    pub fn lds_granule_bytes(self) -> u32 {
        match self.family() {
            Gfx103 | Gfx11 | Gfx12 => KIB,
            _ => self.lds_descriptor_granule_bytes(),
        }
    }

    /// The unit of the descriptor's LDS size, in bytes.
    pub fn lds_descriptor_granule_bytes(self) -> u32 {
        match self.family() {
            Gfx6 => 256,
            Gfx950 => 1280,
            Gfx125 => 2048,
            _ => 512,
        }
    }
}
