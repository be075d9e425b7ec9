//! One index space for all registers of a wave, and the table's def/use sets in that space.

use wavetank_isa::instruction::{Instruction, Operand, RegisterFile, RegisterRange, Special};
use wavetank_isa::table::Flags;

use crate::lower::{KernelConfig, find_sgpr_index};
use crate::state::{SgprIndex, VgprIndex};

/// An [`SgprIndex`], or a [`VgprIndex`] offset to follow those.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Register(pub u16);

impl Register {
    pub const SCC: Self = Self::from_sgpr(SgprIndex::SCC);
    const VGPR_BASE: u16 = 256;

    pub const fn from_sgpr(sgpr: SgprIndex) -> Self {
        Self(sgpr.0 as u16)
    }

    pub const fn from_vgpr(vgpr: VgprIndex) -> Self {
        Self(Self::VGPR_BASE + vgpr.0)
    }

    /// `Err` for a scalar register.
    #[inline(always)]
    pub fn to_vgpr(self) -> Result<VgprIndex, SgprIndex> {
        self.0.checked_sub(Self::VGPR_BASE).map(VgprIndex).ok_or(SgprIndex(self.0 as u8))
    }

    #[inline(always)]
    pub fn is_vector(self) -> bool {
        self.0 >= Self::VGPR_BASE
    }

    #[inline(always)]
    pub fn index(self) -> usize {
        self.0.into()
    }

    pub fn to_operand(self, config: &KernelConfig) -> Operand {
        match self.to_vgpr() {
            Ok(vgpr) => {
                let index = vgpr.0 - VgprIndex::FIRST_VGPR.0;
                index
                    .checked_sub(config.vgpr_count as u16)
                    .map_or(Operand::Vgpr(index), Operand::Agpr)
            }
            Err(SgprIndex::VCC) => Operand::Special(Special::VccLo),
            Err(SgprIndex(107)) => Operand::Special(Special::VccHi),
            Err(SgprIndex::M0) => Operand::Special(Special::M0),
            Err(SgprIndex(index @ 108..124)) => {
                Operand::Special(Special::Ttmp(index - SgprIndex::TTMP.0))
            }
            Err(sgpr) => Operand::Sgpr(sgpr.0),
        }
    }
}

/// [`Instruction::iter_uses`], and SCC if it is read. Omits the implicit uses of EXEC and M0.
pub fn list_uses(instruction: &Instruction, config: &KernelConfig) -> Vec<Register> {
    let mut uses = convert_ranges(instruction, instruction.iter_uses(), config);
    uses.extend(instruction.get_flags().contains(Flags::READS_SCC).then_some(Register::SCC));
    uses
}

/// [`Instruction::iter_defs`] without duplicates. Omits the implicit defs of SCC and EXEC.
pub fn list_defs(instruction: &Instruction, config: &KernelConfig) -> Vec<Register> {
    let mut defs = convert_ranges(instruction, instruction.iter_defs(), config);
    defs.sort();
    defs.dedup();
    defs
}

/// `ranges` must be among those that `instruction` accesses.
pub fn convert_ranges(
    instruction: &Instruction,
    ranges: impl Iterator<Item = RegisterRange>,
    config: &KernelConfig,
) -> Vec<Register> {
    let convert_range = |range: RegisterRange| {
        let first = match range.file {
            RegisterFile::Scalar => Register::from_sgpr(find_first_sgpr(instruction, &range)?),
            _ => Register::from_vgpr(
                VgprIndex::FIRST_VGPR.offset_by(range.get_vector_indices(config.vgpr_count).start),
            ),
        };
        Some((first.0..first.0 + range.indices.len() as u16).map(Register))
    };
    ranges.filter_map(convert_range).flatten().collect()
}

/// The encoding of a special register varies by target, so it is resolved through its operand.
/// `None` for a register that the emulator does not store.
fn find_first_sgpr(instruction: &Instruction, range: &RegisterRange) -> Option<SgprIndex> {
    let operand = instruction.iter_components().find_map(|component| {
        component
            .iter_operands()
            .find(|&(role, _)| component.get_registers(role).as_ref() == Some(range))
    });
    // VCC is the only register in these ranges that no operand names.
    operand.map_or(Some(SgprIndex::VCC), |(_, operand)| find_sgpr_index(Some(operand)))
}
