//! `s_getreg` and `s_setreg`.

use wavetank_isa::feature::HardwareRegister::{self, *};

use super::{LowerResult, Lowering};
use crate::fault::Fault;
use crate::memory::layout::{PRIVATE_APERTURE, SHARED_APERTURE};
use crate::micro_op::Source32;
use crate::state::{SgprIndex, Wave, split_dwords};

/// The bits `mask << offset` of a hardware register.
#[derive(Clone, Copy)]
struct RegisterField {
    register: HardwareRegister,
    offset: u32,
    mask: u32,
}

fn read_register(register: HardwareRegister, wave: &Wave) -> u32 {
    match register {
        Mode => wave.sgprs[SgprIndex::MODE],
        // SCC is the only bit of STATUS that a program can change.
        Status => wave.sgprs[SgprIndex::SCC],
        FlatScratchLow => wave.sgprs[SgprIndex::FLAT_SCRATCH],
        FlatScratchHigh => wave.sgprs[SgprIndex::FLAT_SCRATCH.offset_by(1)],
        MemoryBases => (SHARED_APERTURE >> 32 | PRIVATE_APERTURE >> 48) as u32,
        ShaderCycles => wave.clock as u32 & 0xf_ffff,
        ShaderCyclesLow => split_dwords(wave.clock)[0],
        ShaderCyclesHigh => split_dwords(wave.clock)[1],
        // Exceptions and hazards are not modeled, and results must not depend on where a wave runs.
        ExceptionFlags | SchedulingMode | HardwareId => 0,
    }
}

impl Lowering<'_> {
    pub(super) fn lower_getreg(&mut self) -> LowerResult {
        let RegisterField { register, offset, mask } = self.decode_register_field()?;
        self.emit_scalar_result(move |wave| {
            u64::from(read_register(register, wave) >> offset & mask)
        });
        Ok(())
    }

    pub(super) fn lower_setreg(&mut self, value: Source32) -> LowerResult {
        let RegisterField { register, offset, mask } = self.decode_register_field()?;
        let sgpr = match register {
            Mode => SgprIndex::MODE,
            FlatScratchLow => SgprIndex::FLAT_SCRATCH,
            FlatScratchHigh => SgprIndex::FLAT_SCRATCH.offset_by(1),
            ExceptionFlags | SchedulingMode => return Ok(()),
            Status | HardwareId | MemoryBases | ShaderCycles | ShaderCyclesLow
            | ShaderCyclesHigh => {
                return Err(self.create_register_fault());
            }
        };
        self.emit_field_write(sgpr, offset, mask, value);
        Ok(())
    }

    fn get_register_id(&self) -> u16 {
        self.instruction.modifiers.immediate & 63
    }

    fn decode_register_field(&self) -> Result<RegisterField, Fault> {
        let immediate = self.instruction.modifiers.immediate;
        let register = self.config.dialect.set.find_hardware_register(self.get_register_id());
        let width = u32::from(immediate >> 11) + 1;
        Ok(RegisterField {
            register: register.ok_or_else(|| self.create_register_fault())?,
            offset: u32::from(immediate >> 6 & 31),
            mask: u32::MAX >> (32 - width),
        })
    }

    fn create_register_fault(&self) -> Fault {
        self.create_feature_fault(&format!("hardware register {}", self.get_register_id()))
    }
}
