//! Relative VGPR addressing through M0, and register swaps.

use wavetank_isa::instruction::{Operand, Role, SdwaDstUnused, SdwaSelect};
use wavetank_isa::table::Op::*;

use super::Insert;
use crate::fault::Fault;
use crate::lower::{LowerResult, Lowering};
use crate::micro_op::{MicroOp, Source64};
use crate::state::{SgprIndex, VgprIndex};

/// The field of M0 that is added to a register's index.
#[derive(Clone, Copy)]
struct IndexField {
    shift: u32,
    mask: u32,
}

impl IndexField {
    const NONE: Self = Self { shift: 0, mask: 0 };
    const WHOLE: Self = Self { shift: 0, mask: !0 };
    /// After `s_set_gpr_idx_on`.
    const BYTE: Self = Self { shift: 0, mask: 0xff };
    const LOW: Self = Self { shift: 0, mask: 0x3ff };
    const HIGH: Self = Self { shift: 16, mask: 0x3ff };

    /// Returns the indexed register, which may be beyond the allocation.
    fn apply_to(self, vgpr: VgprIndex, m0: u32) -> u32 {
        u32::from(vgpr.0 - VgprIndex::FIRST_VGPR.0).saturating_add(m0 >> self.shift & self.mask)
    }
}

impl Lowering<'_> {
    pub(super) fn lower_register_move(&mut self) -> Option<LowerResult> {
        Some(match self.instruction.op {
            v_movrels_b32 => self.lower_relative_vgpr_move(IndexField::WHOLE, IndexField::NONE),
            v_movreld_b32 => self.lower_relative_vgpr_move(IndexField::NONE, IndexField::WHOLE),
            v_movrelsd_b32 => self.lower_relative_vgpr_move(IndexField::WHOLE, IndexField::WHOLE),
            v_movrelsd_2_b32 => self.lower_relative_vgpr_move(IndexField::LOW, IndexField::HIGH),
            v_swap_b32 => self.lower_swap(IndexField::NONE, IndexField::NONE),
            v_swaprel_b32 => self.lower_swap(IndexField::LOW, IndexField::HIGH),
            v_swap_b16 => self.lower_half_swap(),
            v_mqsad_u32_u8 => {
                self.require_vgpr(Role::Dst).map(|result| self.lower_quad_sad(result))
            }
            _ => return None,
        })
    }

    pub(super) fn read_indexed(&mut self, vgpr: VgprIndex, dword_count: u32) -> Source64 {
        self.read_relative(IndexField::BYTE, vgpr, dword_count as usize)
    }

    pub(super) fn write_indexed(&mut self, value: Source64, vgpr: VgprIndex, dword_count: usize) {
        for (index, &dword) in value.0[..dword_count].iter().enumerate() {
            self.write_relative(IndexField::BYTE, dword.into(), vgpr.offset_by(index));
        }
    }

    /// Returns the end of the VGPRs or the AGPRs, whichever contains `vgpr`, as an index in the
    /// vector file.
    fn get_allocation_end(&self, vgpr: VgprIndex) -> u32 {
        let is_agpr = IndexField::NONE.apply_to(vgpr, 0) >= self.config.vgpr_count;
        self.config.vgpr_count + if is_agpr { self.config.agpr_count } else { 0 }
    }

    /// Out of range, the hardware reads `v0`. Compilers do that on purpose, ahead of a bounds check.
    fn read_relative(
        &mut self,
        index: IndexField,
        vgpr: VgprIndex,
        dword_count: usize,
    ) -> Source64 {
        let (copy, end) = (self.allocate_vgprs(dword_count), self.get_allocation_end(vgpr));
        self.emit_wave_update(move |wave| {
            for offset in 0..dword_count {
                let register = index.apply_to(vgpr.offset_by(offset), wave.sgprs[SgprIndex::M0]);
                let register = if register < end { register } else { 0 };
                wave.vgprs[copy.offset_by(offset)] =
                    wave.vgprs[VgprIndex::FIRST_VGPR.offset_by(register as usize)];
            }
        });
        Source64::from_vgprs(copy, dword_count)
    }

    fn write_relative(&mut self, index: IndexField, value: Source64, vgpr: VgprIndex) {
        let (lane_mask, allocated_count) = (self.lane_mask, self.get_allocation_end(vgpr));
        self.micro_ops.push(MicroOp::new(move |wave, _| {
            let (register, lane_mask) =
                (index.apply_to(vgpr, wave.sgprs[SgprIndex::M0]), wave.sgprs.read_pair(lane_mask));
            if register < allocated_count {
                let new = value.low().read_lanes(wave);
                wave.vgprs[VgprIndex::FIRST_VGPR.offset_by(register as usize)]
                    .merge_lanes(&new, lane_mask);
            } else if lane_mask != 0 {
                let register = Operand::Vgpr(register.min(u16::MAX.into()) as u16);
                return Err(Fault::RegisterOutOfRange { register, allocated_count }.into());
            }
            Ok(())
        }));
    }

    fn lower_relative_vgpr_move(&mut self, from: IndexField, to: IndexField) -> LowerResult {
        let modifiers = &self.instruction.modifiers;
        if modifiers.sdwa.is_some() {
            return Err(self.create_feature_fault("SDWA"));
        }
        self.sources[0] = match self.find_vgpr(Role::Src0) {
            Some(vgpr) => self.read_relative(from, vgpr, 1),
            None => self.read_operand(Role::Src0),
        };
        if let Some(dpp) = modifiers.dpp {
            self.apply_dpp(dpp);
        }
        let value = self.prepare_source(0);
        self.write_relative(to, value, self.require_vgpr(Role::Dst)?);
        Ok(())
    }

    fn lower_swap(&mut self, source: IndexField, result: IndexField) -> LowerResult {
        let vgprs = [self.require_vgpr(Role::Src0)?, self.require_vgpr(Role::Dst)?];
        let values =
            [self.read_relative(source, vgprs[0], 1), self.read_relative(result, vgprs[1], 1)];
        self.write_relative(result, values[0], vgprs[1]);
        self.write_relative(source, values[1], vgprs[0]);
        Ok(())
    }

    fn lower_half_swap(&mut self) -> LowerResult {
        let op_sel = self.instruction.modifiers.op_sel;
        let operands = [
            (self.require_vgpr(Role::Src0)?, op_sel & 1 != 0),
            (self.require_vgpr(Role::Dst)?, op_sel & 8 != 0),
        ];
        let halves = operands
            .map(|(vgpr, high)| self.extract_field(vgpr.into(), (16 * u32::from(high), 16), false));
        for ((vgpr, high), half) in operands.into_iter().zip(halves.into_iter().rev()) {
            let part = if high { SdwaSelect::Word1 } else { SdwaSelect::Word0 };
            let computed = self.insert_field(
                half,
                vgpr.into(),
                Insert { part, unused: SdwaDstUnused::Preserve },
            );
            self.store_result(computed, vgpr, 1);
        }
        Ok(())
    }
}
