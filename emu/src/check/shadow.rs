//! Shadow state, which tracks undefined values.
//!
//! Where the wave has an uninitialized zero, its shadow wave has a poison pattern. An instruction
//! that reads such a value executes on both, and each result that differs is undefined too. So no
//! instruction needs a propagation rule, and masking or selection clears undefined bits exactly.

use std::collections::HashMap;

use super::padding::Padding;
use super::races::RaceDetector;
use super::register::Register;
use super::waits::{CounterScore, Scoreboard};
use crate::fault::Origin;
use crate::host::lanes::LANE_BIT;
use crate::lower::KernelConfig;
use crate::state::{
    MAX_LANE_COUNT, ScalarRegisterFile, SgprIndex, VectorRegister, VgprIndex, Wave, join_dwords,
};

pub struct Shadow {
    /// Its scratch is always current; its registers are only in their undefined lanes.
    pub shadow_wave: Wave,
    /// The shadow values of the undefined SGPRs.
    shadow_sgprs: ScalarRegisterFile,
    pub registers: Box<[RegisterState]>,
    pub notes: Box<[RegisterNote]>,
    /// The last store to each row of scratch.
    pub stores: Box<[StoreRecord]>,
    pub scoreboard: Scoreboard,
    /// Whether the wave's last block ended by waiting at a barrier.
    pub is_at_barrier: bool,
    /// The offset of the wave's last read of LDS, and how many in a row have had it.
    pub repeated_lds_read: (u32, u32),
    wave_lane_mask: u64,
}

/// The state that every instruction checks.
#[derive(Clone, Copy, Default)]
pub struct RegisterState {
    /// For a scalar register, all lanes or none.
    pub undefined_mask: u64,
    /// The load that last wrote the register.
    pub score: CounterScore,
}

/// The state that only a violation needs, kept separately for locality.
#[derive(Clone, Copy)]
pub struct RegisterNote {
    pub origin_info: OriginInfo,
    pub load_pc: u64,
    /// Whether the load writes only half of the register.
    pub is_half_load: bool,
}

#[derive(Clone, Copy)]
pub struct OriginInfo {
    pub origin: Origin,
    /// Some bytes of the dword were written, as in a structure with padding.
    pub is_partly_written: bool,
    /// Whether it has passed through arithmetic, which padding never does.
    pub is_computed: bool,
    pub padding: Padding,
}

impl OriginInfo {
    pub fn new(origin: Origin) -> Self {
        Self { origin, is_partly_written: false, is_computed: false, padding: Padding::default() }
    }
}

#[derive(Clone, Copy, Default)]
pub struct StoreRecord {
    pub pc: u64,
    pub lane_mask: u64,
    /// Present if any of the stored data was undefined.
    pub origin_info: Option<OriginInfo>,
}

/// Large as an integer and as a float, of both signs, and with no zero byte.
pub const POISON_PATTERN: VectorRegister = {
    let mut vgpr = VectorRegister::ZERO;
    let mut lane = 0;
    while lane < MAX_LANE_COUNT {
        vgpr.0[lane] = (lane as u32 + 1).wrapping_mul(0x9e37_79b9) & 0x807f_ffff | 0x5501_4101;
        lane += 1;
    }
    vgpr
};

impl Shadow {
    pub fn new(wave: &Wave, config: &KernelConfig) -> Self {
        let register_count =
            Register::from_vgpr(VgprIndex::FIRST_VGPR).index() + wave.vgprs.registers().len();
        let note = RegisterNote {
            origin_info: OriginInfo::new(Origin::Lds { load_pc: 0, offset: 0 }),
            load_pc: 0,
            is_half_load: false,
        };
        let lane_count = config.dialect.wave.lane_count();
        Self {
            shadow_wave: wave.clone_architectural_state(),
            shadow_sgprs: ScalarRegisterFile::default(),
            registers: vec![RegisterState::default(); register_count].into(),
            notes: vec![note; register_count].into(),
            stores: vec![StoreRecord::default(); wave.scratch_bytes / (4 * lane_count as usize)]
                .into(),
            scoreboard: Scoreboard::default(),
            is_at_barrier: false,
            repeated_lds_read: (0, 0),
            wave_lane_mask: u64::MAX >> (64 - lane_count),
        }
    }

    /// Marks all state as undefined, except the first `sgpr_count` SGPRs, the first `vgpr_count`
    /// VGPRs and the special registers other than VCC.
    pub fn reset(
        &mut self,
        wave: &Wave,
        config: &KernelConfig,
        sgpr_count: usize,
        vgpr_count: usize,
    ) {
        (self.shadow_wave.scratch_address, self.shadow_wave.index, self.scoreboard) =
            (wave.scratch_address, wave.index, Scoreboard::default());
        (self.is_at_barrier, self.repeated_lds_read) = (false, (0, 0));
        self.shadow_wave.scratch.fill(POISON_PATTERN);
        self.stores.fill(StoreRecord::default());
        self.registers.fill(RegisterState::default());
        let sgprs = (sgpr_count as u8..config.sgpr_count as u8)
            .chain(SgprIndex::VCC.pair().map(|sgpr| sgpr.0))
            .map(|index| Register::from_sgpr(SgprIndex(index)));
        let vgprs = (vgpr_count..wave.vgprs.registers().len())
            .map(|index| Register::from_vgpr(VgprIndex::FIRST_VGPR.offset_by(index)));
        for register in sgprs.chain(vgprs) {
            // Two undefined registers must not cancel each other.
            let salt = u32::from(register.0) << 1;
            match register.to_vgpr() {
                Ok(vgpr) => self.shadow_wave.vgprs[vgpr] = POISON_PATTERN.add_scalar(salt << 8),
                Err(sgpr) => self.shadow_sgprs[sgpr] = !(salt << 8),
            }
            self.registers[register.index()].undefined_mask = self.wave_lane_mask;
            self.notes[register.index()].origin_info =
                OriginInfo::new(Origin::Register(register.to_operand(config)));
        }
    }

    #[inline(always)]
    pub fn get_undefined_mask(&self, registers: &[Register]) -> u64 {
        registers.iter().fold(0, |lane_mask, register| {
            lane_mask | self.registers[register.index()].undefined_mask
        })
    }

    /// The origin of the first of `registers` that is undefined in any lane of `lane_mask`, with
    /// the union of their padding. It is computed only if all are.
    pub fn find_origin(&self, registers: &[Register], lane_mask: u64) -> Option<OriginInfo> {
        registers
            .iter()
            .filter(|register| self.registers[register.index()].undefined_mask & lane_mask != 0)
            .map(|register| self.notes[register.index()].origin_info)
            .reduce(|first, next| OriginInfo {
                padding: first.padding | next.padding,
                is_computed: first.is_computed && next.is_computed,
                ..first
            })
    }

    /// A scalar register becomes defined whatever `lane_mask` is.
    #[inline(always)]
    pub fn mark_defined(&mut self, registers: &[Register], lane_mask: u64) {
        for register in registers {
            self.registers[register.index()].undefined_mask &=
                if register.is_vector() { !lane_mask } else { 0 };
        }
    }

    /// The lanes in which any of `bits` of a register is undefined.
    pub fn find_undefined_bits(&self, wave: &Wave, register: Register, bits: u32) -> u64 {
        let lane_mask = self.registers[register.index()].undefined_mask;
        match register.to_vgpr() {
            _ if lane_mask == 0 || bits == u32::MAX => lane_mask,
            Ok(vgpr) => {
                lane_mask
                    & find_differing_lanes(&wave.vgprs[vgpr], &self.shadow_wave.vgprs[vgpr], bits)
            }
            Err(sgpr) if (wave.sgprs[sgpr] ^ self.shadow_sgprs[sgpr]) & bits == 0 => 0,
            Err(_) => lane_mask,
        }
    }

    /// The shadow wave's value of `sgpr`.
    pub fn read_shadow_sgpr(&self, wave: &Wave, sgpr: SgprIndex) -> u32 {
        if self.registers[Register::from_sgpr(sgpr).index()].undefined_mask == 0 {
            wave.sgprs[sgpr]
        } else {
            self.shadow_sgprs[sgpr]
        }
    }

    /// Copies the defined parts of the registers that an instruction accesses to the shadow wave.
    #[inline(always)]
    pub fn sync_shadow_wave(&mut self, wave: &Wave, register_lists: [&[Register]; 3]) {
        let state = ..usize::from(SgprIndex::STATE_END.0);
        self.shadow_wave.sgprs.0[state].copy_from_slice(&wave.sgprs.0[state]);
        self.shadow_wave.clock = wave.clock;
        for register in register_lists.into_iter().flatten() {
            match (register.to_vgpr(), self.registers[register.index()].undefined_mask) {
                (Ok(vgpr), undefined_mask) => {
                    self.shadow_wave.vgprs[vgpr].merge_lanes(&wave.vgprs[vgpr], !undefined_mask)
                }
                (Err(_), 0) => {}
                (Err(sgpr), _) => self.shadow_wave.sgprs[sgpr] = self.shadow_sgprs[sgpr],
            }
        }
    }

    /// Compares `register` after both waves have executed, and returns the lanes that are now
    /// undefined. Those in `defined_mask` are defined whatever the shadow wave holds.
    #[inline(always)]
    pub fn compare_register(&mut self, wave: &Wave, register: Register, defined_mask: u64) -> u64 {
        let lane_mask = match register.to_vgpr() {
            Ok(vgpr) => {
                find_differing_lanes(&wave.vgprs[vgpr], &self.shadow_wave.vgprs[vgpr], u32::MAX)
                    & !defined_mask
            }
            Err(sgpr) => {
                self.shadow_sgprs[sgpr] = self.shadow_wave.sgprs[sgpr];
                if wave.sgprs[sgpr] == self.shadow_sgprs[sgpr] { 0 } else { u64::MAX }
            }
        };
        self.registers[register.index()].undefined_mask = lane_mask & self.wave_lane_mask;
        lane_mask & self.wave_lane_mask
    }
}

#[inline(always)]
fn find_differing_lanes(a: &VectorRegister, b: &VectorRegister, bits: u32) -> u64 {
    let difference = VectorRegister::from_fn(|lane| (a.0[lane] ^ b.0[lane]) & bits);
    if difference.0.iter().fold(0, |any, bits| any | bits) == 0 {
        return 0;
    }
    let get_half_mask = |half| {
        (difference.get_half(half).iter().zip(LANE_BIT)).fold(0, |lane_mask, (&bits, lane)| {
            if bits != 0 { lane_mask | lane } else { lane_mask }
        })
    };
    join_dwords(get_half_mask(0), get_half_mask(1))
}

/// The shadow state of a workgroup.
#[derive(Default)]
pub struct WorkgroupShadow {
    /// The LDS of the shadow waves.
    pub lds: Vec<VectorRegister>,
    /// The origins of the undefined values in LDS, by dword index.
    pub stored_origins: HashMap<u32, OriginInfo>,
    /// Whether a store may have left an undefined value in LDS.
    pub may_hold_undefined: bool,
    pub races: RaceDetector,
}

impl WorkgroupShadow {
    pub fn reset(&mut self, lds_row_count: usize) {
        self.lds.clear();
        self.lds.resize(lds_row_count, POISON_PATTERN);
        self.stored_origins.clear();
        self.may_hold_undefined = false;
        self.races.start_workgroup(lds_row_count * size_of::<VectorRegister>() / 4);
    }
}
