//! LDS instructions with two addresses, and those with custom semantics.

use wavetank_isa::instruction::Role;
use wavetank_isa::table::{AtomicOp, Op, Space, Type};

use crate::ir::lane_fn;
use crate::lower::{LowerResult, Lowering};
use crate::memory::{Atomic, MemoryOp, Width};
use crate::micro_op::{Source32, Source64};
use crate::state::SgprIndex;

/// Returns the atomic operation of a `ds_*_src2` instruction.
fn match_src2_atomic(op: Op) -> Option<(AtomicOp, Type)> {
    use {AtomicOp::*, Op::*, Type::*};
    Some(match op {
        ds_add_src2_u32 => (Add, U32),
        ds_add_src2_u64 => (Add, U64),
        ds_add_src2_f32 => (Add, F32),
        ds_sub_src2_u32 => (Sub, U32),
        ds_sub_src2_u64 => (Sub, U64),
        ds_rsub_src2_u32 => (ReverseSub, U32),
        ds_rsub_src2_u64 => (ReverseSub, U64),
        ds_inc_src2_u32 => (Increment, U32),
        ds_inc_src2_u64 => (Increment, U64),
        ds_dec_src2_u32 => (Decrement, U32),
        ds_dec_src2_u64 => (Decrement, U64),
        ds_min_src2_u32 => (Min, U32),
        ds_min_src2_u64 => (Min, U64),
        ds_min_src2_i32 => (Min, I32),
        ds_min_src2_i64 => (Min, I64),
        ds_min_src2_f32 => (Min, F32),
        ds_min_src2_f64 => (Min, F64),
        ds_max_src2_u32 => (Max, U32),
        ds_max_src2_u64 => (Max, U64),
        ds_max_src2_i32 => (Max, I32),
        ds_max_src2_i64 => (Max, I64),
        ds_max_src2_f32 => (Max, F32),
        ds_max_src2_f64 => (Max, F64),
        ds_and_src2_b32 => (And, U32),
        ds_and_src2_b64 => (And, U64),
        ds_or_src2_b32 => (Or, U32),
        ds_or_src2_b64 => (Or, U64),
        ds_xor_src2_b32 => (Xor, U32),
        ds_xor_src2_b64 => (Xor, U64),
        ds_write_src2_b32 => (Swap, U32),
        ds_write_src2_b64 => (Swap, U64),
        _ => return None,
    })
}

impl Lowering<'_> {
    /// Emits a two-address access. Its offsets are in units of `stride` elements.
    pub(super) fn emit_lds_pair(&mut self, stride: u8, ops: [MemoryOp; 2]) {
        let modifiers = &self.instruction.modifiers;
        let mut address = self.read_operand(Role::Address).low();
        let results = self
            .find_vgpr(Role::Dst)
            .map(|first| first.0..first.0 + self.instruction.count_dwords(Role::Dst) as u16);
        if results.is_some_and(|results| results.contains(&address.vgpr.0)) {
            address = Source32::vgpr(self.copy_to_temporary(Source64::from(address).into(), 1));
        }
        for (offset, op) in [modifiers.offset, modifiers.offset1.into()].into_iter().zip(ops) {
            self.emit_lds_access(address, offset * i32::from(stride) * op.size_bytes() as i32, op);
        }
    }

    pub(super) fn lower_custom_lds(&mut self) -> Option<LowerResult> {
        if let Some((op, ty)) = match_src2_atomic(self.instruction.op) {
            self.lower_src2_atomic(op, ty);
            return Some(Ok(()));
        }
        Some(match self.instruction.op {
            Op::ds_append => self.lower_append_consume(AtomicOp::Add),
            Op::ds_consume => self.lower_append_consume(AtomicOp::Sub),
            Op::ds_condxchg32_rtn_b64 => self.lower_conditional_exchange(),
            _ => return self.lower_lds_permute(),
        })
    }

    /// An atomic whose operand is a signed number of dwords from its target. If bit 15 of the
    /// offset is set, that number is in the high bits of the address, not in the offset.
    fn lower_src2_atomic(&mut self, op: AtomicOp, ty: Type) {
        let (address, offset) =
            ([self.read_operand(Role::Address)], self.instruction.modifiers.offset);
        let in_address = offset & 0x8000 != 0;
        let target = move |address: i32| if in_address { address & 0x1_ffff } else { address };
        let source = self.compute_per_lane(&address, move |address: i32| {
            target(address)
                .wrapping_add(4 * (if in_address { address } else { offset << 17 } >> 17))
        });
        let [target, source] = [self.compute_per_lane(&address, target), source]
            .map(|address| self.materialize(address).low());
        let to = self.allocate_vgprs(2);
        let atomic = self.build_atomic(Space::Lds, to, op, ty);
        let width = Width { size_bytes: atomic.size_bytes() as u8, is_signed: false };
        self.emit_lds_access(source, 0, MemoryOp::Load { width, to });
        self.emit_lds_access(target, 0, MemoryOp::Atomic(atomic));
    }

    /// Adds or subtracts the number of active lanes to a counter at M0, and returns its old value.
    fn lower_append_consume(&mut self, op: AtomicOp) -> LowerResult {
        let (result, exec, address_mask) =
            (self.require_vgpr(Role::Dst)?, self.lane_mask, self.get_lds_address_mask());
        let [count, address] = self.materialize_scalar(
            &[Source64::from_sgprs(exec), SgprIndex::M0.into()],
            lane_fn!(|exec: u64, m0: u32| exec.count_ones().cast::<u32>().join(m0 & address_mask)),
        );
        self.use_one_lane();
        let vgpr = self.copy_to_temporary(Source64::from(count).into(), 1);
        let atomic = Atomic::from_integer_op(op, [vgpr; 2], vgpr);
        let (address, offset) = (Source32::sgpr(address), self.instruction.modifiers.offset);
        self.emit_access_with(
            super::address::Lds { address, offset, limit: Source32::constant(!0) },
            MemoryOp::Atomic(atomic),
        );
        self.store_first_lane(Source32::vgpr(vgpr), count);
        self.lane_mask = exec;
        self.store_result(Source64::from(count).into(), result, 1);
        Ok(())
    }

    /// Stores each of two dwords whose top bit is set, with that bit cleared.
    fn lower_conditional_exchange(&mut self) -> LowerResult {
        let (result, data) = (self.require_vgpr(Role::Dst)?, self.require_vgpr(Role::Data0)?);
        let (address, offset) =
            (self.read_operand(Role::Address), self.instruction.modifiers.offset);
        let address = self.compute_per_lane(&[address], move |address: u32| {
            address.wrapping_add_signed(offset) & 0xfff8
        });
        let (address, old) = (self.materialize(address).low(), self.allocate_vgprs(2));
        for index in 0..2 {
            // Lanes execute in order, so each dword is one atomic: clear a mask, then set bits.
            let dword = [data.offset_by(index).into()];
            let mask = self.copy_to_temporary(self.compute_per_lane(&dword, |x: i32| x >> 31), 1);
            let bits = self.copy_to_temporary(
                self.compute_per_lane(&dword, |x: i32| x >> 31 & x & i32::MAX),
                1,
            );
            let atomic =
                Atomic::from_integer_op(AtomicOp::MaskOr, [mask, bits], old.offset_by(index));
            self.emit_lds_access(
                address,
                index as i32 * i32::from(Width::DWORD.size_bytes),
                MemoryOp::Atomic(atomic),
            );
        }
        self.store_result(Source64::from_vgprs(old, 2).into(), result, 2);
        Ok(())
    }
}
