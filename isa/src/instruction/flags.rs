//! The table's flags, extended by what an instruction's modifiers, operands and generation imply.

use super::{Instruction, Operand, RegisterFile, Role, Special};
use crate::feature::Feature;
use crate::set::Generation;
use crate::table::{Access, Effect, Flags, Space};

impl Instruction {
    /// The flags of both VOPD components.
    ///
    /// The `READS_*` and `WRITES_*` flags are the implicit uses and definitions. Together with
    /// [`iter_uses`](Self::iter_uses) and [`iter_defs`](Self::iter_defs) they are complete.
    pub fn get_flags(&self) -> Flags {
        self.iter_components().map(Self::get_component_flags).collect()
    }

    /// Whether the instruction writes EXEC, implicitly or through an operand.
    pub fn writes_exec(&self) -> bool {
        self.op.spec().flags.contains(Flags::WRITES_EXEC)
            || self.iter_defs().any(|range| {
                range.file == RegisterFile::Scalar && range.indices.end > super::EXEC_INDEX
            })
    }

    /// Whether the instruction reads only the active lanes of its vector operands, and writes all
    /// active lanes of its vector results. True if it has neither.
    pub fn is_lane_local(&self) -> bool {
        let may_skip_lanes = match self.op.spec().effect {
            Effect::Memory { access: Access::Custom, .. } => true,
            // With an image descriptor, the access is a no-op and leaves `Dst` unwritten.
            Effect::Memory { space: Space::Buffer, .. } => {
                self.dialect.has_feature(Feature::IgnoresImageDescriptor)
                    && self.get_operand(Role::Dst).is_some()
            }
            _ => false,
        };
        !may_skip_lanes && !self.get_flags().contains(Flags::CROSS_LANE)
    }

    fn get_component_flags(&self) -> Flags {
        let (spec, modifiers) = (self.op.spec(), &self.modifiers);
        let mut flags = spec.flags;
        if modifiers.dpp.is_some() {
            flags |= Flags::CROSS_LANE;
        }
        // On GFX8, M0 limits every LDS address, including those of flat accesses.
        let has_lds_limit = self.dialect.generation() == Generation::Gfx8
            && matches!(spec.effect, Effect::Memory { space: Space::Lds | Space::Flat, .. });
        if has_lds_limit || modifiers.lds || modifiers.gds {
            flags |= Flags::READS_M0;
        }
        // These operands have no register index, so `iter_uses` omits them.
        for operand in self.operands.values() {
            flags |= match operand {
                Some(Operand::Special(Special::Scc)) => Flags::READS_SCC,
                Some(Operand::Special(Special::Vccz)) => Flags::READS_VCC,
                Some(Operand::Special(Special::Execz)) => Flags::READS_EXEC,
                Some(Operand::Special(Special::LdsDirect)) => Flags::READS_M0,
                _ => continue,
            };
        }
        flags
    }
}
