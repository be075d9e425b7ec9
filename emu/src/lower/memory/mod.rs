//! Memory instructions: the operation of each lane, and its address.

mod address;
mod fast_path;
mod formatted;
mod global_wave_sync;
mod lds;
mod register_block;
mod scalar;
mod transpose;

use wavetank_isa::feature::Feature;
use wavetank_isa::instruction::{Role, SdwaDstUnused, SdwaSelect};
use wavetank_isa::table::{Access, Addressing, AtomicOp, Half, Op, Space, Transfer, Type};

use self::address::{Address, Flat, Private};
use super::emit::lanewise;
use super::vector::Insert;
use super::{LowerResult, Lowering};
use crate::fault::AccessKind;
use crate::memory::{Atomic, FloatRules, MemoryOp, Width};
use crate::micro_op::{Source32, Source64};
use crate::state::{SgprIndex, VgprIndex};

fn get_width(transfer: Transfer) -> Width {
    Width { size_bytes: transfer.bytes, is_signed: transfer.signed }
}

impl Lowering<'_> {
    pub(super) fn lower_memory(&mut self, space: Space, access: Access) -> LowerResult {
        let modifiers = &self.instruction.modifiers;
        if self.instruction.op == Op::ds_gws_barrier {
            return self.lower_gws_barrier();
        }
        if modifiers.gds {
            return Err(self.create_feature_fault("the global data share"));
        }
        if modifiers.tfe {
            return Err(self.create_feature_fault("tfe"));
        }
        match (space, access) {
            (Space::Scalar | Space::ScalarBuffer | Space::ScalarScratch, _) => {
                self.lower_scalar_memory(space, access)
            }
            (_, Access::Custom) => (self.lower_transposed_load(space))
                .or_else(|| self.lower_block_move(space))
                .or_else(|| self.lower_custom_lds())
                .unwrap_or_else(|| Err(self.create_unsupported_fault())),
            (_, Access::Load(transfer)) => self.lower_load(space, transfer),
            (_, Access::Store(transfer)) => self.lower_store(space, transfer),
            (_, Access::Atomic { op, ty, addressing }) => {
                self.lower_atomic(space, op, ty, addressing)
            }
            (_, Access::LoadFormat { components, half, typed }) => {
                self.lower_formatted_load(components.into(), half, typed)
            }
            (_, Access::StoreFormat { components, half, typed }) => {
                let first = self.require_vgpr(Role::Data0)?;
                self.emit_formatted_access(
                    AccessKind::Write,
                    first,
                    components.into(),
                    half,
                    typed,
                );
                Ok(())
            }
        }
    }

    fn lower_load(&mut self, space: Space, transfer: Transfer) -> LowerResult {
        let (width, dword_count) = (get_width(transfer), usize::from(transfer.bytes.div_ceil(4)));
        let Some(result) = self.find_vgpr(Role::Dst) else {
            return self.lower_load_to_lds(space, transfer);
        };
        if let Addressing::Pair { stride } = transfer.addressing {
            self.emit_lds_pair(
                stride,
                [0, dword_count].map(|index| MemoryOp::Load { width, to: result.offset_by(index) }),
            );
        } else if let Some(half) = transfer.half {
            let to = self.allocate_vgprs(1);
            let (part, shift) =
                if half == Half::High { (SdwaSelect::Word1, 16) } else { (SdwaSelect::Word0, 0) };
            if space == Space::Buffer && self.has_feature(Feature::IgnoresImageDescriptor) {
                // With an image descriptor the load is a no-op, and the old half must survive.
                self.store_result(
                    lanewise!(self, &[result.into()], |old: u32| old >> shift),
                    to,
                    1,
                );
            }
            self.emit_access(space, transfer.addressing, MemoryOp::Load { width, to });
            let unused =
                if self.config.has_sram_ecc { SdwaDstUnused::Pad } else { SdwaDstUnused::Preserve };
            let merged = self.insert_field(to.into(), result.into(), Insert { part, unused });
            self.store_result(merged, result, 1);
        } else {
            self.emit_access(space, transfer.addressing, MemoryOp::Load { width, to: result });
        }
        Ok(())
    }

    fn lower_load_to_lds(&mut self, space: Space, transfer: Transfer) -> LowerResult {
        let temporary = self.allocate_vgprs(transfer.bytes.div_ceil(4).into());
        self.emit_access(
            space,
            transfer.addressing,
            MemoryOp::Load { width: get_width(transfer), to: temporary },
        );
        self.copy_to_lds(temporary, transfer.bytes.max(4));
        Ok(())
    }

    /// Stores the lanes' data consecutively from M0, at a stride of one dword or four.
    fn copy_to_lds(&mut self, from: VgprIndex, size_bytes: u8) {
        let address = self.compute_lane_address(if size_bytes > 4 { 16 } else { 4 });
        let width = Width { size_bytes, is_signed: false };
        self.emit_lds_access(
            address,
            self.instruction.modifiers.offset,
            MemoryOp::Store { width, from },
        );
    }

    fn lower_store(&mut self, space: Space, transfer: Transfer) -> LowerResult {
        let (width, mut from) = (get_width(transfer), self.require_vgpr(Role::Data0)?);
        if let Addressing::Pair { stride } = transfer.addressing {
            let second = self.require_vgpr(Role::Data1)?;
            self.emit_lds_pair(stride, [from, second].map(|from| MemoryOp::Store { width, from }));
            return Ok(());
        }
        if transfer.half == Some(Half::High) {
            from = self.extract_field(from.into(), (16, 16), false).low().vgpr;
        }
        self.emit_access(space, transfer.addressing, MemoryOp::Store { width, from });
        Ok(())
    }

    fn lower_atomic(
        &mut self,
        space: Space,
        op: AtomicOp,
        ty: Type,
        addressing: Addressing,
    ) -> LowerResult {
        let first = self.require_vgpr(Role::Data0)?;
        let mut atomic = self.build_atomic(space, first, op, ty);
        atomic.result = self.find_vgpr(Role::Dst);
        if let Some(second) = self.find_vgpr(Role::Data1) {
            atomic.operands[1] = second;
        }

        let Addressing::Pair { stride } = addressing else {
            self.emit_access(space, addressing, MemoryOp::Atomic(atomic));
            return Ok(());
        };
        let (result, dword_count) =
            (self.require_vgpr(Role::Dst)?, atomic.size_bytes() as usize / 4);
        // The first exchange's result may overwrite the second one's operand.
        let second = self.copy_to_temporary(
            Source64::from_vgprs(atomic.operands[1], dword_count).into(),
            dword_count,
        );
        let second_atomic =
            Atomic { operands: [second; 2], result: Some(result.offset_by(dword_count)), ..atomic };
        self.emit_lds_pair(stride, [atomic, second_atomic].map(MemoryOp::Atomic));
        Ok(())
    }

    /// Builds an atomic that returns nothing, with consecutive operands from `first`.
    fn build_atomic(&self, space: Space, first: VgprIndex, op: AtomicOp, ty: Type) -> Atomic {
        let dword_count = ty.count_dwords(self.config.dialect.wave);
        let has_second = self.instruction.count_dwords(Role::Data0) > dword_count;
        let second = if has_second { first.offset_by(dword_count as usize) } else { first };
        let (set, operands) = (self.config.dialect.set, [first, second]);
        let aperture_float_rules = FloatRules::for_lds(set, self.mode, space, op, ty);
        let float_rules = match space {
            Space::Lds => aperture_float_rules,
            _ => FloatRules::for_memory(set, self.mode, op, ty),
        };
        Atomic { op, ty, operands, result: None, float_rules, aperture_float_rules }
    }

    fn emit_access(&mut self, space: Space, addressing: Addressing, op: MemoryOp) {
        let offset = self.instruction.modifiers.offset;
        let adds_lane_index = addressing == Addressing::AddTid;
        match space {
            Space::Lds => {
                let address = if adds_lane_index {
                    self.compute_lane_address(4)
                } else {
                    self.read_operand(Role::Address).low()
                };
                self.emit_lds_access(address, offset, op);
            }
            Space::Scratch => {
                let (lane, scalar) =
                    (self.find_vgpr(Role::Address), self.read_operand(Role::Base).low());
                self.emit_access_with(Private { lane, scalar, offset }, op);
            }
            Space::Buffer => {
                let address = self.build_buffer_address();
                self.emit_access_with(address, op);
                if address.lane.is_some() && address.index.is_none() {
                    self.add_fast_path(address, op);
                }
            }
            _ => {
                let vaddr = match adds_lane_index {
                    true => self.materialize(lanewise!(
                        self,
                        &[VgprIndex::LANE.into()],
                        |lane: u32| lane * 4
                    )),
                    false => self.read_operand(Role::Address),
                };
                let (vaddr, base) =
                    (vaddr.0.map(|dword| dword.vgpr), self.read_operand(Role::Base));
                let address = Flat { vaddr, base, offset, apertures: space == Space::Flat };
                self.emit_access_with(address, op);
                self.add_fast_path(address, op);
            }
        }
    }

    fn build_buffer_address(&self) -> address::Buffer {
        let (modifiers, first) = (&self.instruction.modifiers, self.find_vgpr(Role::Address));
        address::Buffer {
            descriptor: self.get_sgpr(Role::Base),
            index: first.filter(|_| modifiers.idxen),
            lane: first
                .filter(|_| modifiers.offen)
                .map(|first| first.offset_by(modifiers.idxen.into())),
            scalar: self.read_scalar_offset(),
            offset: modifiers.offset,
        }
    }

    fn emit_access_with(&mut self, address: impl Address, op: MemoryOp) {
        self.emit_simd_op(address::Access {
            address,
            op,
            lane_mask: self.lane_mask,
            dialect: self.config.dialect,
            op_id: self.op_id,
        });
    }

    /// Computes an LDS address from M0 and the lane index.
    fn compute_lane_address(&mut self, stride: u32) -> Source32 {
        let address_mask = self.get_lds_address_mask();
        let sources = [VgprIndex::LANE.into(), SgprIndex::M0.into()];
        self.materialize(
            lanewise!(self, &sources, |lane: u32, m0: u32| (m0 & address_mask) + lane * stride)
        )
        .low()
    }

    /// The bits of M0 that form an LDS address.
    fn get_lds_address_mask(&self) -> u32 {
        if self.has_feature(Feature::LargeLds) { 0x3_ffff } else { 0xffff }
    }

    fn emit_lds_access(&mut self, address: Source32, offset: i32, op: MemoryOp) {
        let limit = if self.has_feature(Feature::LdsRequiresM0Init) {
            Source32::sgpr(SgprIndex::M0)
        } else {
            Source32::constant(!0)
        };
        let lds = address::Lds { address, offset, limit };
        self.emit_access_with(lds, op);
        if address == Source32::vgpr(address.vgpr) {
            self.add_fast_path(lds, op);
        }
    }
}
