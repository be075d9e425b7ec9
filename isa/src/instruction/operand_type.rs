//! Operand types and sizes, which can depend on the modifiers and the wave size.

use super::{Encoding, Instruction, Role};
use crate::set::Generation;
use crate::table::{Access, Element, Flags, Matrix, Type};

impl Instruction {
    /// The type of an operand that is present. [`Type::Dwords`] holds the count that applies here.
    pub fn get_operand_type(&self, role: Role) -> Option<Type> {
        self.get_operand(role)?;
        Some(match self.op.spec().find_operand(role)?.ty {
            Type::Dwords(table_count) => Type::Dwords(self.count_untyped_dwords(role, table_count)),
            ty => ty,
        })
    }

    /// The register count of an operand; 0 if it is absent.
    pub fn count_dwords(&self, role: Role) -> u32 {
        self.get_operand_type(role).map_or(0, |ty| ty.count_dwords(self.dialect.wave))
    }

    fn count_untyped_dwords(&self, role: Role, table_count: u8) -> u8 {
        let (spec, modifiers) = (self.op.spec(), &self.modifiers);
        if let Some(matrix) = spec.get_matrix() {
            return self.count_matrix_dwords(matrix, role);
        }
        match (role, self.encoding) {
            (Role::Address, Encoding::Global) if self.get_operand(Role::Base).is_some() => 1,
            (Role::Address, Encoding::Mubuf | Encoding::Mtbuf) => {
                u8::from(modifiers.offen) + u8::from(modifiers.idxen)
            }
            (Role::Dst, Encoding::Global) if spec.flags.contains(Flags::TRANSPOSES) => {
                table_count * 32 / self.dialect.wave.lane_count() as u8
            }
            (Role::Dst | Role::Data0, Encoding::Mubuf | Encoding::Mtbuf) => {
                let data_count = match spec.get_access() {
                    // gfx803 does not pack 16-bit components.
                    Some(
                        Access::LoadFormat { components, .. }
                        | Access::StoreFormat { components, .. },
                    ) if self.dialect.generation() == Generation::Gfx8 => components,
                    _ => table_count,
                };
                data_count + u8::from(modifiers.tfe)
            }
            _ => table_count,
        }
    }

    fn count_matrix_dwords(&self, matrix: Matrix, role: Role) -> u8 {
        let [m, n, k, blocks] = [matrix.m, matrix.n, matrix.k, matrix.blocks].map(u32::from);
        let lane_count = self.dialect.wave.lane_count();
        // gfx11 repeats its inputs in every 16 lanes, and does not pack its results.
        let is_gfx11 = self.dialect.generation() == Generation::Gfx11;
        let input_lane_count = if is_gfx11 { 16 } else { lane_count };
        let bits_per_lane = match role {
            Role::Src0 => {
                let stored_k = if matrix.sparse { k / 2 } else { k };
                blocks * m * stored_k * matrix.a.get_bit_width(self.modifiers.cbsz)
                    / input_lane_count
            }
            Role::Src1 => {
                blocks * n * k * matrix.b.get_bit_width(self.modifiers.blgp) / input_lane_count
            }
            _ => {
                let element = if is_gfx11 { Element::F32 } else { matrix.accumulator };
                blocks * m * n * element.get_bit_width(0) / lane_count
            }
        };
        bits_per_lane.div_ceil(32) as u8
    }
}
