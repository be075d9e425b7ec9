//! Lowers one instruction to micro-ops.
//!
//! Everything that depends only on the instruction's bits and the wave's mode is decided here,
//! once. A plain instruction becomes one micro-op. Modifiers, narrow types and lane permutes add
//! micro-ops around the same arithmetic, connected through temporary registers.

mod bit_field;
mod compare;
mod control;
mod emit;
mod hardware_register;
mod matrix;
mod memory;
mod operand;
mod scalar;
#[cfg(test)]
mod tests;
mod vector;
mod wave_state;

use wavetank_isa::feature::Feature;
use wavetank_isa::instruction::Instruction;
use wavetank_isa::set::{Dialect, WaveSize};
use wavetank_isa::table::Effect;

pub use self::operand::find_sgpr_index;
pub use matrix::WORKSPACE_REGISTER_COUNT;

use crate::fault::Fault;
use crate::host::SimdLevel;
use crate::micro_op::{MicroOp, Source64};
use crate::state::{ModeRegister, SgprIndex, VgprIndex};
use crate::statistics::MemoryOpId;

/// The lowering parameters that are the same for every instruction of a kernel.
#[derive(Clone, Copy, Debug)]
pub struct KernelConfig {
    pub dialect: Dialect,
    pub simd_level: SimdLevel,
    /// The registers of each kind that the descriptor allocates.
    pub vgpr_count: u32,
    pub agpr_count: u32,
    pub sgpr_count: u32,
    /// With SRAM ECC, a `d16` load writes its whole register.
    pub has_sram_ecc: bool,
    /// The device's shader clock, and the clock of its real-time counter.
    pub clock_mhz: u32,
    pub reference_clock_mhz: u32,
}

impl KernelConfig {
    pub fn get_first_temporary(&self) -> VgprIndex {
        VgprIndex::FIRST_VGPR.offset_by((self.vgpr_count + self.agpr_count) as usize)
    }

    /// Returns the SGPRs to read for the lane mask that starts at `low`. In wave32 the high one is
    /// zero.
    pub fn get_mask_sgprs(&self, low: SgprIndex) -> [SgprIndex; 2] {
        match self.dialect.wave {
            WaveSize::Wave32 => [low, SgprIndex::ZERO],
            WaveSize::Wave64 => low.pair(),
        }
    }
}

type LowerResult = Result<(), Fault>;

pub struct Lowering<'a> {
    config: &'a KernelConfig,
    mode: ModeRegister,
    instruction: &'a Instruction,
    /// The guest address of the next instruction.
    next_pc: u64,
    /// The index of a memory instruction's statistics.
    op_id: MemoryOpId,
    micro_ops: &'a mut Vec<MicroOp>,
    /// The mask of the lanes that the next micro-ops write.
    lane_mask: [SgprIndex; 2],
    /// The destination of the next micro-ops' `bool` result.
    flag_sgprs: [SgprIndex; 2],
    /// `Src0` to `Src2`, after indexing and DPP.
    sources: [Source64; 3],
    /// The number of temporary VGPRs allocated so far.
    pub temporary_count: usize,
    next_temporary_sgpr: SgprIndex,
}

impl<'a> Lowering<'a> {
    pub fn new(
        config: &'a KernelConfig,
        mode: ModeRegister,
        instruction: &'a Instruction,
        next_pc: u64,
        op_id: MemoryOpId,
        micro_ops: &'a mut Vec<MicroOp>,
    ) -> Self {
        Self {
            config,
            mode,
            instruction,
            next_pc,
            op_id,
            micro_ops,
            lane_mask: config.get_mask_sgprs(SgprIndex::EXEC),
            flag_sgprs: SgprIndex::SINK.pair(),
            sources: [Source64::ZERO; 3],
            temporary_count: 0,
            next_temporary_sgpr: SgprIndex::FIRST_TEMPORARY,
        }
    }

    /// Appends the instruction's micro-ops. Returns the target address of a jump or call.
    pub fn lower(&mut self) -> Result<Option<Source64>, Fault> {
        let effect = self.instruction.op.spec().effect;
        if effect != Effect::Graphics {
            self.check_operands()?;
        }
        match effect {
            Effect::Scalar => self.lower_scalar()?,
            Effect::Vector => self.lower_vector()?,
            Effect::Compare { condition, result } => self.lower_compare(condition, result),
            Effect::Memory { space, access } => self.lower_memory(space, access)?,
            Effect::Matrix(matrix) => self.lower_matrix(matrix)?,
            Effect::Control(control) => return self.lower_control(control),
            Effect::Hint => {}
            Effect::Graphics => {
                let name = self.instruction.name();
                return Err(Fault::Unsupported(format!(
                    "the image or graphics instruction {name}"
                )));
            }
        }
        Ok(None)
    }

    fn has_feature(&self, feature: Feature) -> bool {
        self.config.dialect.has_feature(feature)
    }

    fn get_lane_count(&self) -> usize {
        self.config.dialect.wave.lane_count() as usize
    }

    fn create_unsupported_fault(&self) -> Fault {
        Fault::Unsupported(format!("the instruction {}", self.instruction.name()))
    }

    /// The fault for an implemented instruction that uses an unimplemented `feature`.
    fn create_feature_fault(&self, feature: &str) -> Fault {
        Fault::Unsupported(format!("{} with {feature}", self.instruction.name()))
    }

    fn create_illegal_fault(&self) -> Fault {
        Fault::Illegal(format!("`{}` must not be executed", self.instruction))
    }
}
