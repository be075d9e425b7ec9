//! Scalar memory instructions.

use fearless_simd::Fallback;
use wavetank_isa::feature::Feature;
use wavetank_isa::instruction::Role;
use wavetank_isa::set::Dialect;
use wavetank_isa::table::{self, Access, Space};

use super::address::{Flat, read_descriptor};
use super::get_width;
use crate::fault::{AccessKind, ExecResult};
use crate::ir::concrete;
use crate::lower::{LowerResult, Lowering};
use crate::memory::{ExecContext, LoadStoreUnit, MemoryOp};
use crate::micro_op::{DataOperand, MemoryOpDesc, MicroOp, Source32, Source64};
use crate::numeric::bits;
use crate::state::{SgprIndex, VgprIndex, Wave};
use crate::statistics::MemoryOpId;

/// The address of a scalar access.
#[derive(Clone, Copy)]
struct ScalarAddress {
    dialect: Dialect,
    space: Space,
    base: SgprIndex,
    scalar: Source32,
    offset: i32,
    /// The low address bits that the access ignores.
    alignment: u64,
    /// The significant bits of the register offset.
    scalar_mask: u64,
}

impl ScalarAddress {
    /// Returns the address, and the number of bytes from it that are in a buffer's range.
    #[inline(always)]
    fn resolve(&self, wave: &Wave) -> (u64, u64) {
        let scalar = u64::from(self.scalar.read_uniform(&wave.sgprs));
        let scale = if self.space == Space::ScalarScratch { 64 } else { 1 };
        let offset = ((scalar * scale) & self.scalar_mask).wrapping_add_signed(self.offset.into());
        if self.space == Space::ScalarBuffer {
            let (descriptor, offset) =
                (read_descriptor(self.base, wave, self.dialect), offset & !self.alignment);
            (
                descriptor.base().wrapping_add(offset) & !self.alignment,
                descriptor.compute_scalar_size(self.alignment + 1).saturating_sub(offset),
            )
        } else {
            (
                wave.sgprs.read_pair(self.base.pair()).wrapping_add(offset) & !self.alignment,
                u64::MAX,
            )
        }
    }
}

#[derive(Clone, Copy)]
struct ScalarLoad {
    address: ScalarAddress,
    transfer: table::Transfer,
    result: SgprIndex,
    op_id: MemoryOpId,
}

impl ScalarLoad {
    fn into_dword_load<const N: usize>(self) -> MicroOp {
        // The common space gets a separate closure, in which it is a constant.
        match self.address.space {
            Space::Scalar => {
                let ScalarAddress { base, scalar, offset, .. } = self.address;
                let transfer = MemoryOpDesc {
                    is_lds: false,
                    base: Some(base),
                    scalar: Some(scalar.sgpr).filter(|&scalar| scalar != SgprIndex::ZERO),
                    offset: offset.into(),
                    data: DataOperand::Scalar { first: self.result, dword_count: N },
                };
                MicroOp::new(move |wave, context| {
                    self.load_dwords::<N>(Space::Scalar, wave, context)
                })
                .with_memory_desc((scalar.xor_mask == 0).then_some(transfer))
            }
            space => MicroOp::new(move |wave, context| self.load_dwords::<N>(space, wave, context)),
        }
    }

    #[inline(always)]
    fn load_dwords<const N: usize>(
        &self,
        space: Space,
        wave: &mut Wave,
        context: &mut ExecContext,
    ) -> ExecResult {
        let (address, range_bytes) = ScalarAddress { space, ..self.address }.resolve(wave);
        let (region, offset) = context.memory.find_slice_and_offset(address, AccessKind::Read);
        let bytes = region.get_range(offset, 4 * N).filter(|_| range_bytes >= 4 * N as u64);
        match bytes.and_then(|bytes| bytes.read::<[u32; N]>(0)) {
            Some(dwords) => {
                wave.sgprs.0[usize::from(self.result.0)..][..N].copy_from_slice(&dwords)
            }
            None => return self.load_bytewise(wave, context),
        }
        if let Some(listener) = &mut context.listener {
            listener.record_byte_access(address);
        }
        Ok(())
    }

    #[cold]
    fn load_bytewise(&self, wave: &mut Wave, context: &mut ExecContext) -> ExecResult {
        let ((address, range_bytes), bytes) =
            (self.address.resolve(wave), u64::from(self.transfer.bytes));
        // Compilers widen an aligned load to a power of two, so its tail may pass a buffer's end.
        let mapped_bytes = context.memory.get_slice(address, AccessKind::Read).len() as u64;
        let is_widened = address.is_multiple_of(bytes)
            && (mapped_bytes > bytes / 2 && bytes >= 16 || mapped_bytes > 0 && bytes == 4);
        // So may the last dword that is in a descriptor's range.
        let is_padded = is_widened || range_bytes <= mapped_bytes.next_multiple_of(4);
        let end = range_bytes.min(if is_padded { mapped_bytes } else { bytes });

        let mut dwords = [0u32; 16];
        let data = &mut bytemuck::cast_slice_mut(&mut dwords)[..bytes as usize];
        let mut unit = LoadStoreUnit {
            simd: Fallback::new(),
            wave,
            context,
            dialect: self.address.dialect,
            op_id: self.op_id,
        };
        unit.copy_lane_bytes(None, AccessKind::Read, data, &|byte| {
            (u64::from(byte) < end).then(|| address.wrapping_add(byte.into()))
        })?;
        dwords[0] = bits::extract_field(
            concrete(dwords[0]),
            0,
            8 * bytes.min(4) as u32,
            self.transfer.signed,
        )
        .get();
        for (index, dword) in dwords.into_iter().enumerate().take(bytes.div_ceil(4) as usize) {
            wave.sgprs[self.result.offset_by(index)] = dword;
        }
        Ok(())
    }
}

impl Lowering<'_> {
    pub(super) fn lower_scalar_memory(&mut self, space: Space, access: Access) -> LowerResult {
        let alignment = match access {
            Access::Load(transfer) => u64::from(transfer.bytes.min(4)) - 1,
            _ => 3,
        };
        let scalar_mask =
            if self.has_feature(Feature::SmemAlignsEachTerm) { !alignment } else { !0 };
        let address = ScalarAddress {
            dialect: self.config.dialect,
            space,
            base: self.get_sgpr(Role::Base),
            scalar: self.read_scalar_offset(),
            offset: self.instruction.modifiers.offset & scalar_mask as i32,
            alignment,
            scalar_mask,
        };
        let [result, _] = self.get_result_sgprs(Role::Dst);
        let Access::Load(transfer) = access else {
            return self.lower_scalar_write(address, access);
        };
        let load = ScalarLoad { address, transfer, result, op_id: self.op_id };
        self.micro_ops.push(match transfer.bytes {
            4 => load.into_dword_load::<1>(),
            8 => load.into_dword_load::<2>(),
            12 => load.into_dword_load::<3>(),
            16 => load.into_dword_load::<4>(),
            32 => load.into_dword_load::<8>(),
            64 => load.into_dword_load::<16>(),
            _ => MicroOp::new(move |wave, context| load.load_bytewise(wave, context)),
        });
        Ok(())
    }

    /// Scalar stores and atomics are rare, so they take the vector path with one lane.
    fn lower_scalar_write(&mut self, address: ScalarAddress, access: Access) -> LowerResult {
        self.use_one_lane();
        let (data, dword_count) =
            (self.get_sgpr(Role::Data0), self.instruction.count_dwords(Role::Data0) as usize);
        let temporaries = self.allocate_vgprs(dword_count);
        for index in 0..dword_count {
            self.store_result(
                Source64::from(data.offset_by(index)).into(),
                temporaries.offset_by(index),
                1,
            );
        }
        let op = match access {
            Access::Store(transfer) => {
                MemoryOp::Store { width: get_width(transfer), from: temporaries }
            }
            Access::Atomic { op, ty, .. } => MemoryOp::Atomic(crate::memory::Atomic {
                result: Some(temporaries),
                ..self.build_atomic(address.space, temporaries, op, ty)
            }),
            _ => return Err(self.create_unsupported_fault()),
        };
        let (base, [in_range, _]) = (self.allocate_sgpr_pair(), self.allocate_sgpr_pair());
        self.emit_wave_update(move |wave| {
            let (address, range_bytes) = address.resolve(wave);
            wave.sgprs.write_pair(base, address);
            wave.sgprs[in_range] = (range_bytes >= op.size_bytes().into()).into();
        });
        self.lane_mask = [in_range, SgprIndex::ZERO];
        self.emit_access_with(
            Flat {
                vaddr: [VgprIndex::ZERO; 2],
                base: Source64::from_sgprs(base),
                offset: 0,
                apertures: false,
            },
            op,
        );

        let [result, _] = self.get_result_sgprs(Role::Dst);
        for index in 0..self.instruction.count_dwords(Role::Dst) as usize {
            self.emit_wave_update(move |wave| {
                wave.sgprs[result.offset_by(index)] =
                    wave.vgprs[temporaries.offset_by(index)].0[0] * wave.sgprs[in_range]
            });
        }
        Ok(())
    }
}
