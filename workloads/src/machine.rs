//! The properties of a target that code generation depends on.

use wavetank_isa::{
    instruction::{Operand, Special},
    set::{Dialect, Generation, InstructionSet, WaveSize},
    table::Op,
    target::Target,
};

use crate::Error;

/// A target that the builder generates code for, at one wave size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Machine {
    target: Target,
    dialect: Dialect,
}

/// The SGPRs that the hardware initializes. The allocator never reuses them.
#[derive(Clone, Copy)]
pub(crate) struct PreloadedSgprs {
    pub kernarg: Operand,
    pub group_id: Operand,
    /// `None` on targets that access scratch with `scratch_*` instructions.
    pub scratch: Option<ScratchBuffer>,
    pub user_count: u32,
    pub count: u32,
}

#[derive(Clone, Copy)]
pub(crate) struct ScratchBuffer {
    pub descriptor: Operand,
    /// The byte offset of this wave's scratch from the descriptor's base.
    pub wave_offset: Operand,
}

impl Machine {
    /// `wave` defaults to the target's default wave size.
    pub fn new(target: Target, wave: Option<WaveSize>) -> Result<Self, Error> {
        let wave = wave.unwrap_or(target.wave_sizes()[0]);
        let Some(dialect) = target.dialect(wave).filter(|_| Self::is_supported(target)) else {
            let names: Vec<_> = Self::iter_targets().map(Target::name).collect();
            return Err(Error::Unsupported(format!(
                "wavetank does not generate workloads for {target}; the targets are {}",
                names.join(", ")
            )));
        };
        if !target.wave_sizes().contains(&wave) {
            return Err(Error::Invalid(format!(
                "{target} has waves of 64 only; waves of 32 need gfx1030 or later"
            )));
        }
        Ok(Self { target, dialect })
    }

    /// Every target that code can be generated for.
    pub fn iter_targets() -> impl Iterator<Item = Target> {
        Target::all().filter(|&target| Self::is_supported(target))
    }

    /// gfx8 has no `global_*` instructions, and gfx10.1 has hazards that the builder does not fix.
    fn is_supported(target: Target) -> bool {
        use InstructionSet::{Gfx803, Gfx1010, Gfx1011};
        !matches!(target.instruction_set(), None | Some(Gfx803 | Gfx1010 | Gfx1011))
    }

    pub fn target(self) -> Target {
        self.target
    }

    pub fn dialect(self) -> Dialect {
        self.dialect
    }

    pub fn lane_count(self) -> u32 {
        self.dialect.wave.lane_count()
    }

    /// Whether scratch is accessed with `buffer_*` instructions instead of `scratch_*`.
    pub fn has_scratch_buffer(self) -> bool {
        !self.target.has_architected_flat_scratch()
    }

    pub(crate) fn generation(self) -> Generation {
        self.dialect.generation()
    }

    /// Selects the scalar opcode that has the width of a lane mask.
    pub(crate) fn select_mask_op(self, wave32: Op, wave64: Op) -> Op {
        if self.dialect.wave == WaveSize::Wave32 { wave32 } else { wave64 }
    }

    pub(crate) fn max_global_offset(self) -> u32 {
        match self.generation() {
            Generation::Gfx10 => (1 << 11) - 1,
            Generation::Gfx12 => (1 << 23) - 1,
            _ => (1 << 12) - 1,
        }
    }

    pub(crate) fn max_scratch_offset(self) -> u32 {
        if self.has_scratch_buffer() { (1 << 12) - 1 } else { self.max_global_offset() }
    }

    /// The maximum scratch size of one lane.
    pub(crate) fn max_frame_bytes(self) -> u32 {
        self.target.max_scratch_bytes_per_lane(self.dialect.wave)
    }

    pub(crate) fn addressable_sgpr_count(self) -> u32 {
        if self.generation() == Generation::Gfx9 { 102 } else { 106 }
    }

    /// The SGPRs that a wave needs beyond its addressable ones, as in LLVM's `getNumExtraSGPRs`.
    pub(crate) fn special_sgpr_count(self) -> u32 {
        match self.generation() {
            Generation::Gfx9 if self.has_scratch_buffer() => 4,
            Generation::Gfx9 => 6,
            _ => 0,
        }
    }

    /// The SIMD count of the CU or WGP that holds a workgroup.
    pub(crate) fn simds_per_unit(self) -> u32 {
        self.cus_per_unit() * self.target.simds_per_cu()
    }

    pub(crate) fn lds_bytes_per_unit(self) -> u32 {
        self.cus_per_unit() * self.target.lds_bytes_per_cu()
    }

    fn cus_per_unit(self) -> u32 {
        self.target.workgroup_modes()[0].compute_unit_count()
    }

    pub(crate) fn get_preloaded_sgprs(self) -> PreloadedSgprs {
        use Operand::Sgpr;
        if self.has_scratch_buffer() {
            let scratch = Some(ScratchBuffer { descriptor: Sgpr(0), wave_offset: Sgpr(7) });
            return PreloadedSgprs {
                kernarg: Sgpr(4),
                group_id: Sgpr(6),
                scratch,
                user_count: 6,
                count: 8,
            };
        }
        // Some gfx11 chips need 16 SGPRs to be preloaded in wave32: LLVM's `UserSGPRInit16Bug`.
        let is_padded =
            self.dialect == Dialect { set: InstructionSet::Gfx1100, wave: WaveSize::Wave32 };
        let user_count = if is_padded { 15 } else { 2 };
        let group_id = match self.target.has_architected_sgprs() {
            true => Operand::Special(Special::Ttmp(9)),
            false => Sgpr(user_count as u8),
        };
        PreloadedSgprs {
            kernarg: Sgpr(0),
            group_id,
            scratch: None,
            user_count,
            count: user_count + 1,
        }
    }
}
