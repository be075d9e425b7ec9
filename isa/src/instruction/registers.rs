//! The registers that an instruction reads and writes, for liveness and scoreboards.

use std::ops::Range;

use super::operand_code::encode_operand;
use super::{Encoding, Instruction, Operand, Role, SdwaDstUnused, SdwaSelect, Special};
use crate::set::Generation;
use crate::table::{Access, Flags, Op, OperandConstraint, Transfer};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RegisterFile {
    /// SGPRs followed by the special registers, indexed by their operand codes: VCC is 106 and 107,
    /// EXEC 126 and 127.
    Scalar,
    Vector,
    Accumulator,
}

/// Consecutive registers of one file. In invalid code the range may exceed the file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RegisterRange {
    pub file: RegisterFile,
    pub indices: Range<u16>,
}

/// The indices of `vcc_lo` and `exec_lo` in [`RegisterFile::Scalar`].
pub(crate) const VCC_INDEX: u16 = 106;
pub(crate) const EXEC_INDEX: u16 = 126;

impl RegisterRange {
    /// The indices in a file of `vgpr_count` VGPRs followed by the AGPRs. Empty for scalars.
    pub fn get_vector_indices(&self, vgpr_count: u32) -> Range<usize> {
        let base = match self.file {
            RegisterFile::Scalar => return 0..0,
            RegisterFile::Vector => 0,
            RegisterFile::Accumulator => vgpr_count as usize,
        };
        base + usize::from(self.indices.start)..base + usize::from(self.indices.end)
    }

    /// One operand per register. Special scalar registers become an `Sgpr` with their index.
    pub(crate) fn into_operands(self) -> impl Iterator<Item = Operand> {
        self.indices.map(move |index| match self.file {
            RegisterFile::Scalar => Operand::Sgpr(index as u8),
            RegisterFile::Vector => Operand::Vgpr(index),
            RegisterFile::Accumulator => Operand::Agpr(index),
        })
    }
}

impl Instruction {
    /// The registers of an operand; `None` for a constant, or for `null`.
    pub fn get_registers(&self, role: Role) -> Option<RegisterRange> {
        self.get_operand_registers(self.get_operand(role)?, self.count_dwords(role))
    }

    /// The registers that the operands of both VOPD components read, and VCC where it is read
    /// implicitly. Ranges may overlap.
    ///
    /// [`get_flags`](Self::get_flags) has the other implicit uses, and tells whether M0 displaces a
    /// register. The values that inactive lanes keep do not count as uses.
    pub fn iter_uses(&self) -> impl Iterator<Item = RegisterRange> {
        self.iter_components().flat_map(|component| {
            let vcc = Operand::Special(Special::VccLo);
            let vcc =
                component.get_operand_registers(vcc, component.dialect.wave.lane_count() / 32);
            component
                .iter_operand_uses()
                .chain(vcc.filter(|_| component.op.spec().flags.contains(Flags::READS_VCC)))
        })
    }

    /// The registers that this VOPD component reads through its operands.
    pub(crate) fn iter_operand_uses(&self) -> impl Iterator<Item = RegisterRange> {
        let is_read =
            |role: &Role| !role.is_result() || *role == Role::Dst && self.reads_destination();
        self.iter_operands()
            .map(|(role, _)| role)
            .filter(is_read)
            .filter_map(|role| self.get_registers(role))
    }

    /// The registers that the operands of both VOPD components write.
    /// [`get_flags`](Self::get_flags) has the implicit definitions.
    pub fn iter_defs(&self) -> impl Iterator<Item = RegisterRange> {
        self.iter_components().flat_map(|component| {
            let written = component.op.spec().operands.iter().filter(|operand| {
                operand.role.is_result() || operand.constraint == OperandConstraint::Updated
            });
            written.filter_map(|operand| component.get_registers(operand.role))
        })
    }

    /// Whether some of the destination's old bits may survive in an active lane, or be an input
    /// that no other operand names.
    pub fn reads_destination(&self) -> bool {
        let (spec, modifiers) = (self.op.spec(), &self.modifiers);
        let Some(dst) = spec.find_operand(Role::Dst) else { return false };
        let is_vgpr = matches!(self.get_operand(Role::Dst), Some(Operand::Vgpr(_)));
        let loads_half = match spec.get_access() {
            Some(Access::Load(Transfer { half, .. })) => half.is_some(),
            Some(Access::LoadFormat { components, half, .. }) => {
                half.is_some() && components % 2 == 1
            }
            _ => false,
        };
        let writes_part = match modifiers.sdwa {
            Some(sdwa) => sdwa.unused == SdwaDstUnused::Preserve && sdwa.dst != SdwaSelect::Dword,
            None => self.keeps_other_half(),
        };
        let skips_lanes = modifiers.dpp.is_some_and(|dpp| dpp.may_skip_lanes());
        // Each of these results occupies half of a register.
        let is_unpacked = self.dialect.generation() == Generation::Gfx11
            && spec.get_matrix().is_some_and(|matrix| matrix.accumulator.get_bit_width(0) == 16);
        dst.constraint == OperandConstraint::Updated
            || loads_half
            || is_vgpr && (writes_part || skips_lanes || is_unpacked)
    }

    /// Whether a 16-bit ALU result preserves the other half of its VGPR instead of clearing it.
    pub fn keeps_other_half(&self) -> bool {
        use Op::*;
        let Some(dst) = self.op.spec().find_operand(Role::Dst) else { return false };
        if !dst.ty.is_16_bit() || !matches!(self.get_operand(Role::Dst), Some(Operand::Vgpr(_))) {
            return false;
        }
        match (self.dialect.generation(), self.op) {
            _ if self.modifiers.op_sel & 8 != 0 => true,
            (Generation::Gfx8, _) => false,
            // GFX9 changed only the three-operand forms, and kept the old ones as `legacy`.
            (Generation::Gfx9, v_mac_f16 | v_madak_f16 | v_madmk_f16) => true,
            (Generation::Gfx9, op) => {
                let first = op.iter_opcodes(self.dialect.set).next();
                matches!(first, Some((Encoding::Vop3 | Encoding::Vop3p, _)))
                    && !op.spec().flags.contains(Flags::LEGACY_16_BIT)
            }
            _ => true,
        }
    }

    fn get_operand_registers(&self, operand: Operand, dword_count: u32) -> Option<RegisterRange> {
        let (file, first) = match operand {
            Operand::Vgpr(index) => (RegisterFile::Vector, index),
            Operand::Agpr(index) => (RegisterFile::Accumulator, index),
            Operand::Special(Special::Null) => return None,
            _ => {
                let code = encode_operand(operand, self.dialect.generation())
                    .filter(|&code| code < 128)?;
                (RegisterFile::Scalar, code as u16)
            }
        };
        Some(RegisterRange { file, indices: first..first + dword_count as u16 })
    }
}
