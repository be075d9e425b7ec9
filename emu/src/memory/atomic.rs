//! Read-modify-write operations, one lane after another.

use std::sync::{Mutex, MutexGuard};

use wavetank_isa::table::{AtomicOp, Type};

use super::guest_slice::AtomicWord;
use super::operation::LaneAddresses;
use super::{FloatRules, GuestSlice};
use crate::ir::concrete;
use crate::numeric::{Float, Minifloat, bits::pack_halves};
use crate::state::{
    MAX_LANE_COUNT, VectorRegister, VectorRegisterFile, VgprIndex, iter_active_lanes, join_dwords,
    split_dwords,
};
use crate::statistics::MemoryOpStats;

#[derive(Clone, Copy, Debug)]
pub struct Atomic {
    pub op: AtomicOp,
    pub ty: Type,
    /// The operands that [`AtomicOp`] calls `a` and `b`.
    pub operands: [VgprIndex; 2],
    /// Receives the old value.
    pub result: Option<VgprIndex>,
    pub float_rules: FloatRules,
    /// Replaces `float_rules` in the lanes whose flat address is in LDS.
    pub aperture_float_rules: FloatRules,
}

/// Threads whose waves update the same cache lines would contend for them on every lane. A striped
/// lock serializes whole waves instead. It affects only speed, so failing to acquire it is harmless.
fn try_lock_stripe(offsets: &VectorRegister, lane_mask: u64) -> Option<MutexGuard<'static, ()>> {
    #[repr(align(64))]
    struct Stripe(Mutex<()>);
    static STRIPES: [Stripe; 64] = [const { Stripe(Mutex::new(())) }; _];

    let line_index = offsets.0[lane_mask.trailing_zeros() as usize % MAX_LANE_COUNT] as usize
        / size_of::<VectorRegister>();
    let attempt_count = if lane_mask.is_power_of_two() { 0 } else { 1000 };
    (0..attempt_count).find_map(|_| {
        let guard = STRIPES[line_index % STRIPES.len()].0.try_lock().ok();
        if guard.is_none() {
            (0..4).for_each(|_| std::hint::spin_loop());
        }
        guard
    })
}

impl Atomic {
    /// An integer atomic that returns its old value in `result`.
    pub fn from_integer_op(op: AtomicOp, operands: [VgprIndex; 2], result: VgprIndex) -> Self {
        let float_rules = FloatRules::default();
        let (ty, result) = (Type::U32, Some(result));
        Self { op, ty, operands, result, float_rules, aperture_float_rules: float_rules }
    }

    #[inline(always)]
    pub fn size_bytes(&self) -> u32 {
        if matches!(self.ty, Type::U64 | Type::I64 | Type::F64) { 8 } else { 4 }
    }

    pub(super) fn execute(
        &self,
        addresses: &LaneAddresses,
        registers: &mut VectorRegisterFile,
        stats: &mut MemoryOpStats,
    ) -> u64 {
        // Each common operation gets a specialized loop, in which `op` and `ty` are constants.
        macro_rules! specialize_operations {
            ($($op:ident $ty:ident),*) => {
                match (self.op, self.ty) {
                    (AtomicOp::Add, Type::U32) => {
                        self.for_each_lane(addresses, registers, |slice, offset, a, _| u32::add_atomically(slice, offset, a as u32))
                    }
                    (AtomicOp::CompareSwap | AtomicOp::CompareStore, _) => {
                        self.compare_and_swap(addresses, registers, stats)
                    }
                    $((AtomicOp::$op, Type::$ty) => {
                        let specialize = || Self { op: AtomicOp::$op, ty: Type::$ty, ..*self };
                        specialize().update_lanes(addresses, registers, |_, _| {}, |old, a, b| specialize().compute_new_value(old, a, b))
                    })*
                    _ => self.update_lanes(addresses, registers, |_, _| {}, |old, a, b| self.compute_new_value(old, a, b)),
                }
            };
        }
        specialize_operations!(Or U32, Min U32, Max U32, Min I32, Max I32, Add U64, Add F32)
    }

    fn compare_and_swap(
        &self,
        addresses: &LaneAddresses,
        registers: &mut VectorRegisterFile,
        stats: &mut MemoryOpStats,
    ) -> u64 {
        let [a, b] = self.operands;
        let normalized = Self {
            operands: if self.op == AtomicOp::CompareSwap { [a, b] } else { [b, a] },
            ..*self
        };
        let matches = |old: u64, expected: u64| match self.ty {
            Type::F32 => self
                .float_rules
                .is_equal(f32::from_bits(old as u32), f32::from_bits(expected as u32)),
            Type::F64 => self.float_rules.is_equal(f64::from_bits(old), f64::from_bits(expected)),
            _ => old == expected,
        };
        let count_attempt = |old, expected| {
            stats.cas_attempts += 1;
            stats.cas_failures += u64::from(!matches(old, expected));
        };
        let swap = |old, new, expected| if matches(old, expected) { new } else { old };
        normalized.update_lanes(addresses, registers, count_attempt, swap)
    }

    /// `observe` receives each lane's old value and its operand `b`.
    #[inline(always)]
    fn update_lanes(
        &self,
        addresses: &LaneAddresses,
        registers: &mut VectorRegisterFile,
        mut observe: impl FnMut(u64, u64),
        new: impl Fn(u64, u64, u64) -> u64,
    ) -> u64 {
        macro_rules! update_as {
            ($word:ty) => {
                self.for_each_lane(addresses, registers, |slice, offset, a, b| {
                    let old =
                        <$word>::fetch_update(slice, offset, |old| new(old.into(), a, b) as $word);
                    old.inspect(|&old| observe(old.into(), b))
                })
            };
        }
        if self.size_bytes() == 4 { update_as!(u32) } else { update_as!(u64) }
    }

    /// `update` takes a lane's offset and operands, and returns the old value.
    fn for_each_lane<T: AtomicWord>(
        &self,
        &LaneAddresses { slice, offsets, lane_mask }: &LaneAddresses,
        registers: &mut VectorRegisterFile,
        mut update: impl FnMut(GuestSlice, u32, u64, u64) -> Option<T>,
    ) -> u64 {
        let (dword_count, mut out_of_bounds_mask, mut old_values) =
            (size_of::<T>() / 4, 0, [T::zeroed(); MAX_LANE_COUNT]);
        let (a, b) = (
            registers.get_range(self.operands[0], dword_count),
            registers.get_range(self.operands[1], dword_count),
        );
        macro_rules! execute_lanes {
            ($slice:expr) => {
                for lane in iter_active_lanes(lane_mask).map(|lane| lane % MAX_LANE_COUNT) {
                    let operand = |registers: &[VectorRegister]| {
                        join_dwords(
                            registers[0].0[lane],
                            registers.get(1).map_or(0, |high| high.0[lane]),
                        )
                    };
                    match update($slice, offsets.0[lane], operand(a), operand(b)) {
                        Some(old) => old_values[lane] = old,
                        None => out_of_bounds_mask |= 1 << lane,
                    }
                }
            };
        }
        if slice.is_shared() {
            let _guard = try_lock_stripe(offsets, lane_mask);
            // The host's atomics wait for one line at a time.
            iter_active_lanes(lane_mask).for_each(|lane| slice.prefetch_to_write(offsets.0[lane]));
            execute_lanes!(slice);
        } else {
            execute_lanes!(slice.with_sharing(false));
        }
        let results = self.result.map(|first| registers.get_range_mut(first, dword_count));
        for (dword, register) in results.into_iter().flatten().enumerate() {
            register.merge_lanes(
                &VectorRegister::from_fn(|lane| split_dwords(old_values[lane].into())[dword]),
                lane_mask,
            );
        }
        out_of_bounds_mask
    }

    /// 32-bit values arrive zero-extended, and the result is truncated.
    #[inline(always)]
    fn compute_new_value(&self, old: u64, a: u64, b: u64) -> u64 {
        let to_f32 = |bits: u64| f32::from_bits(bits as u32);
        let add_halves = |format: Minifloat| {
            let sum = |shift: u32| {
                concrete(self.float_rules.add_half(
                    format,
                    (old >> shift) as u32,
                    (a >> shift) as u32,
                ))
            };
            pack_halves(sum(0), sum(16)).get().into()
        };
        let to_ordered = |x: u64| match self.ty {
            Type::I32 => i128::from(x as i32),
            Type::I64 => i128::from(x as i64),
            _ => i128::from(x),
        };
        match (self.op, self.ty) {
            (AtomicOp::Swap, _) => a,
            (_, Type::F32) => self.combine_floats(to_f32(old), to_f32(a)).to_bits().into(),
            (_, Type::F64) => self.combine_floats(f64::from_bits(old), f64::from_bits(a)).to_bits(),
            (_, Type::F16x2) => add_halves(Minifloat::F16),
            (_, Type::Bf16x2) => add_halves(Minifloat::BF16),
            (AtomicOp::Add, _) => old.wrapping_add(a),
            (AtomicOp::Sub, _) => old.wrapping_sub(a),
            (AtomicOp::ReverseSub, _) => a.wrapping_sub(old),
            (AtomicOp::SubClamp, _) => old.saturating_sub(a),
            (AtomicOp::CondSub, _) => old.checked_sub(a).unwrap_or(old),
            (AtomicOp::Wrap, _) => old.checked_sub(a).unwrap_or(old.wrapping_add(b)),
            (AtomicOp::Min, _) => std::cmp::min_by_key(old, a, |&x| to_ordered(x)),
            (AtomicOp::Max, _) => std::cmp::max_by_key(old, a, |&x| to_ordered(x)),
            (AtomicOp::And, _) => old & a,
            (AtomicOp::Or, _) => old | a,
            (AtomicOp::Xor, _) => old ^ a,
            (AtomicOp::MaskOr, _) => old & !a | b,
            (AtomicOp::Increment, _) => {
                if old >= a {
                    0
                } else {
                    old + 1
                }
            }
            (AtomicOp::Decrement, _) => {
                if old == 0 || old > a {
                    a
                } else {
                    old - 1
                }
            }
            (AtomicOp::CompareSwap | AtomicOp::CompareStore, _) => {
                unreachable!("compare_and_swap handles these")
            }
        }
    }

    #[inline(always)]
    fn combine_floats<F: Float>(&self, old: F, a: F) -> F {
        match self.op {
            AtomicOp::Add => self.float_rules.add(old, a),
            op => self.float_rules.select_extreme(op, old, a),
        }
    }
}
