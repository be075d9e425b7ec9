//! Integer arithmetic, logic and bit fields. 16-bit operands arrive extended to 32 bits.

use wavetank_isa::instruction::Role;
use wavetank_isa::table::Op::*;
use wavetank_isa::table::Type;

use super::arithmetic;
use crate::ir::constant;
use crate::lower::Lowering;
use crate::lower::emit::{Computed, lanewise};
use crate::micro_op::{Source32, Source64};
use crate::numeric::bits::{self, sign_extend_24, zero_extend_24};
use crate::state::VgprIndex;

/// Adds the third source to a 64-bit term of the other two. `clamp` saturates the exact sum.
macro_rules! accumulate_exact {
    ($lowering:expr, $sources:expr, |$a:ident, $b:ident| $term:expr) => {
        match $lowering.instruction.modifiers.clamp {
            false => {
                lanewise!($lowering, &$sources, |$a: u32, $b: u32, c: u32| $term.cast::<u32>() + c)
            }
            true => {
                let term = $lowering.compute_per_lane(&$sources, move |a: u32, b: u32| {
                    let [$a, $b] = [a, b].map($crate::ir::concrete);
                    $term.get()
                });
                $lowering.compute_saturating_sum(term, $sources[2])
            }
        }
    };
}
pub(super) use accumulate_exact;

impl Lowering<'_> {
    pub(super) fn lower_integer(&mut self, sources: [Source64; 3]) -> Option<Computed> {
        let [a, b, _] = sources;
        match self.instruction.op {
            v_mov_b16 | v_mov_b32 | v_mov_b64 | v_cvt_i32_i16 | v_cvt_u32_u16 => Some(a.into()),
            v_accvgpr_read_b32 | v_accvgpr_write_b32 | v_accvgpr_mov_b32 => Some(a.into()),
            v_not_b16 | v_not_b32 => Some(Source64::from(a.low().xor_with(!0)).into()),
            v_and_b16 | v_and_b32 => Some(self.compute_and(a.low(), b.low())),
            _ => (self.compute_saturating(sources))
                .or_else(|| self.compute_wrapping(sources))
                .or_else(|| self.compute_widening(sources))
                .or_else(|| self.compute_logic(sources))
                .or_else(|| self.compute_bytewise(sources)),
        }
    }

    pub(super) fn compute_and(&self, a: Source32, b: Source32) -> Computed {
        lanewise!(self, &[a.into(), b.into()], |a: u32, b: u32| a & b)
    }

    fn compute_wrapping(&self, sources: [Source64; 3]) -> Option<Computed> {
        let [a, b, c] = sources;
        let sources = match self.instruction.op {
            v_subrev_u16 | v_subrev_u32 | v_subrev_co_u32 | v_subbrev_co_u32 => [b, a, c],
            _ => sources,
        };
        arithmetic! { self, sources;
            v_add_u16 | v_add_i16 | v_add_u32 | v_add_i32 | v_pk_add_u16 | v_pk_add_i16 => { |a: u32, b: u32| a + b }
            v_sub_u16 | v_sub_i16 | v_sub_u32 | v_sub_i32 | v_pk_sub_u16 | v_pk_sub_i16 | v_subrev_u16 | v_subrev_u32 =>
                { |a: u32, b: u32| a - b }
            v_add_co_u32 => { |a: u32, b: u32| bits::add_with_carry(a, b, constant(false)) }
            v_addc_co_u32 => { |a: u32, b: u32, carry: bool| bits::add_with_carry(a, b, carry) }
            v_sub_co_u32 | v_subrev_co_u32 => { |a: u32, b: u32| bits::sub_with_borrow(a, b, constant(false)) }
            v_subb_co_u32 | v_subbrev_co_u32 => { |a: u32, b: u32, borrow: bool| bits::sub_with_borrow(a, b, borrow) }
            v_add3_u32 => { |a: u32, b: u32, c: u32| a + b + c }
            v_xad_u32 => { |a: u32, b: u32, c: u32| (a ^ b) + c }
            v_lshl_add_u32 => { |a: u32, count: u32, c: u32| (a << count) + c }
            v_lshl_add_u64 => { |a: u64, count: u32, c: u64| (a << (count & 7)) + c }
            v_add_lshl_u32 => { |a: u32, b: u32, count: u32| (a + b) << count }

            v_mul_lo_u16 | v_pk_mul_lo_u16 | v_mul_lo_u32 | v_mul_lo_i32 => { |a: u32, b: u32| a * b }
            v_mad_u16 | v_mad_i16 | v_mad_legacy_u16 | v_mad_legacy_i16 | v_pk_mad_u16 | v_pk_mad_i16 =>
                { |a: u32, b: u32, c: u32| a * b + c }
            v_mul_hi_u32 => { |a: u32, b: u32| bits::mul_hi(a, b) }
            v_mul_hi_i32 => { |a: i32, b: i32| bits::mul_hi(a, b) }
            v_mul_hi_u32_u24 => { |a: u32, b: u32| ((zero_extend_24(a) * zero_extend_24(b)) >> 32).cast::<u32>() }
            v_mul_hi_i32_i24 => { |a: u32, b: u32| ((sign_extend_24(a) * sign_extend_24(b)) >> 32).cast::<u32>() }
            v_mad_u64_u32 => { |a: u32, b: u32, c: u64| {
                let sum = a.cast::<u64>() * b.cast::<u64>() + c;
                (sum, sum.lt(c))
            }}
            // The flag is bit 64 of the exact sum: its sign.
            v_mad_i64_i32 => { |a: i32, b: i32, c: i64| {
                let product = a.cast::<i64>() * b.cast::<i64>();
                (product + c, c.lt(constant(0) - product))
            }}

            v_min_u16 | v_min_u32 | v_pk_min_u16 => { |a: u32, b: u32| a.min(b) }
            v_min_i16 | v_min_i32 | v_pk_min_i16 => { |a: i32, b: i32| a.min(b) }
            v_max_u16 | v_max_u32 | v_pk_max_u16 => { |a: u32, b: u32| a.max(b) }
            v_max_i16 | v_max_i32 | v_pk_max_i16 => { |a: i32, b: i32| a.max(b) }
            v_min3_u16 | v_min3_u32 => { |a: u32, b: u32, c: u32| a.min(b).min(c) }
            v_min3_i16 | v_min3_i32 => { |a: i32, b: i32, c: i32| a.min(b).min(c) }
            v_max3_u16 | v_max3_u32 => { |a: u32, b: u32, c: u32| a.max(b).max(c) }
            v_max3_i16 | v_max3_i32 => { |a: i32, b: i32, c: i32| a.max(b).max(c) }
            v_med3_u16 | v_med3_u32 => { |a: u32, b: u32, c: u32| bits::select_median(a, b, c) }
            v_med3_i16 | v_med3_i32 => { |a: i32, b: i32, c: i32| bits::select_median(a, b, c) }
            v_minmax_u32 => { |a: u32, b: u32, c: u32| a.min(b).max(c) }
            v_minmax_i32 => { |a: i32, b: i32, c: i32| a.min(b).max(c) }
            v_maxmin_u32 => { |a: u32, b: u32, c: u32| a.max(b).min(c) }
            v_maxmin_i32 => { |a: i32, b: i32, c: i32| a.max(b).min(c) }
        }
    }

    /// The additions and subtractions that `clamp` saturates.
    fn compute_saturating(&mut self, sources: [Source64; 3]) -> Option<Computed> {
        if !self.instruction.modifiers.clamp {
            return None;
        }
        if self.instruction.get_operand(Role::CarryOut).is_some() {
            return self.compute_saturating_carry(sources);
        }
        arithmetic! { self, sources;
            v_add_u32 => { |a: u32, b: u32| a.min(!b) + b }
            v_add_i32 => { |a: i32, b: i32| bits::saturate_overflow(bits::signed_add(a, b)) }
            v_sub_i32 => { |a: i32, b: i32| bits::saturate_overflow(bits::signed_sub(a, b)) }
            v_sub_u16 | v_sub_u32 | v_pk_sub_u16 => { |a: u32, b: u32| a.max(b) - b }
            v_subrev_u16 | v_subrev_u32 => { |a: u32, b: u32| b.max(a) - a }
            // Shifts ignore `clamp`, so the result must already fit in 16 bits.
            v_lshlrev_b16 | v_pk_lshlrev_b16 => { |count: u32, x: u32| x << (count & 15) & 0xffff }
        }
    }

    /// A lane that carries or borrows saturates.
    fn compute_saturating_carry(&mut self, sources: [Source64; 3]) -> Option<Computed> {
        let limit = match self.instruction.op {
            v_add_co_u32 | v_addc_co_u32 | v_mad_u64_u32 => u64::MAX,
            v_sub_co_u32 | v_subrev_co_u32 | v_subb_co_u32 | v_subbrev_co_u32 => 0,
            v_mad_i64_i32 => {
                return Some(self.compute_per_lane(&sources, |a: i32, b: i32, c: i64| {
                    let sum = (i64::from(a) * i64::from(b)).saturating_add(c);
                    (sum, sum < 0)
                }));
            }
            _ => return None,
        };
        let carries = self.allocate_sgpr_pair();
        let carry_out = std::mem::replace(&mut self.flag_sgprs, carries);
        let wrapped = self.compute_wrapping(sources)?;
        let sources =
            [self.materialize(wrapped), Source64::constant(limit), Source64::from_sgprs(carries)];
        self.copy_to_sgprs(sources[2], carry_out);
        Some(match self.instruction.count_dwords(Role::Dst) {
            1 => self.compute_select(sources),
            _ => self.compute_per_lane(
                &sources,
                |sum: u64, limit: u64, carry: bool| if carry { limit } else { sum },
            ),
        })
    }

    fn compute_select(&self, sources: [Source64; 3]) -> Computed {
        lanewise!(self, &sources, |a: u32, b: u32, second: bool| second.select(b, a))
    }

    /// Sums whose exact value, which `clamp` saturates, can exceed 32 bits.
    fn compute_widening(&mut self, sources: [Source64; 3]) -> Option<Computed> {
        Some(match self.instruction.op {
            v_mul_u32_u24 | v_mad_u32_u24 | v_mad_u32_u16 => {
                accumulate_exact!(self, sources, |a, b| zero_extend_24(a) * zero_extend_24(b))
            }
            v_mul_i32_i24 | v_mad_i32_i24 | v_mad_i32_i16 => {
                accumulate_exact!(self, sources, |a, b| sign_extend_24(a) * sign_extend_24(b))
            }
            v_sad_u8 => accumulate_exact!(self, sources, |a, b| bits::sum_absolute_differences(
                a, b, 8, false
            )),
            v_sad_hi_u8 => accumulate_exact!(self, sources, |a, b| bits::sum_absolute_differences(
                a, b, 8, false
            ) << 16),
            v_msad_u8 => accumulate_exact!(self, sources, |a, b| bits::sum_absolute_differences(
                a, b, 8, true
            )),
            v_sad_u16 => accumulate_exact!(self, sources, |a, b| bits::sum_absolute_differences(
                a, b, 16, false
            )),
            v_sad_u32 => accumulate_exact!(self, sources, |a, b| bits::sum_absolute_differences(
                a, b, 32, false
            )),
            _ => return None,
        })
    }

    pub(super) fn compute_saturating_sum(&mut self, term: Computed, addend: Source64) -> Computed {
        let sources = [self.materialize(term), addend];
        match self.instruction.get_operand_type(Role::Dst) {
            Some(Type::I32) => self.compute_per_lane(&sources, |term: i64, addend: i32| {
                (term + i64::from(addend)).clamp(i32::MIN.into(), i32::MAX.into()) as u32
            }),
            _ => self.compute_per_lane(&sources, |term: i64, addend: u32| {
                (term + i64::from(addend)).clamp(0, u32::MAX.into()) as u32
            }),
        }
    }

    fn compute_logic(&self, sources: [Source64; 3]) -> Option<Computed> {
        if matches!(self.instruction.op, v_cndmask_b16 | v_cndmask_b32) {
            return Some(self.compute_select(sources));
        }
        let ([a, b, _], lane) = (sources, Source64::from(VgprIndex::LANE));
        let table = self.instruction.modifiers.truth_table;
        arithmetic! { self, sources;
            v_or_b16 | v_or_b32 => { |a: u32, b: u32| a | b }
            v_xor_b16 | v_xor_b32 => { |a: u32, b: u32| a ^ b }
            v_xnor_b32 => { |a: u32, b: u32| !(a ^ b) }
            v_or3_b32 => { |a: u32, b: u32, c: u32| a | b | c }
            v_xor3_b32 => { |a: u32, b: u32, c: u32| a ^ b ^ c }
            v_and_or_b32 => { |a: u32, b: u32, c: u32| a & b | c }
            v_lshl_or_b32 => { |a: u32, count: u32, c: u32| a << count | c }
            v_bfi_b32 => { |mask: u32, a: u32, b: u32| mask & a | !mask & b }
            v_bitop3_b16 | v_bitop3_b32 => { |a: u32, b: u32, c: u32| bits::apply_truth_table(table, [a, b, c]) }

            v_lshlrev_b16 | v_pk_lshlrev_b16 => { |count: u32, x: u32| x << (count & 15) }
            v_lshrrev_b16 | v_pk_lshrrev_b16 | v_ashrrev_i16 | v_pk_ashrrev_i16 => { |count: u32, x: i32| x >> (count & 15) }
            v_lshlrev_b32 => { |count: u32, x: u32| x << count }
            v_lshrrev_b32 => { |count: u32, x: u32| x >> count }
            v_ashrrev_i32 => { |count: u32, x: i32| x >> count }
            v_lshlrev_b64 => { |count: u32, x: u64| x << count }
            v_lshrrev_b64 => { |count: u32, x: u64| x >> count }
            v_ashrrev_i64 => { |count: u32, x: i64| x >> count }
            v_alignbit_b32 => { |high: u32, low: u32, count: u32| bits::funnel_shift_right(high, low, count) }
            v_alignbyte_b32 => { |high: u32, low: u32, count: u32| bits::funnel_shift_right(high, low, count << 3) }

            v_bfm_b32 => { |width: u32, offset: u32| bits::create_low_mask(width) << offset }
            v_bfe_u32 => { |x: u32, offset: u32, width: u32| x >> offset & bits::create_low_mask(width) }
            v_bfe_i32 => { |x: i32, offset: u32, width: u32| {
                let unused_bit_count = constant(0) - width;
                (width & 31).eq(0).select(0, x >> offset << unused_bit_count >> unused_bit_count)
            }}
            v_bfrev_b32 => { |x: u32| bits::reverse_bits(x) }
            v_ffbh_u32 => { |x: u32| bits::find_first_bit_high(x) }
            v_ffbl_b32 => { |x: u32| bits::find_first_bit_low(x) }
            v_ffbh_i32 => { |x: i32| bits::count_leading_signs(x) }
            v_bcnt_u32_b32 => { |x: u32, sum: u32| x.count_ones() + sum }
            v_mbcnt_lo_u32_b32 => [a, b, lane] { |mask: u32, sum: u32, lane: u32| {
                lane.lt(32).select(mask & bits::create_low_mask(lane), mask).count_ones() + sum
            }}
            v_mbcnt_hi_u32_b32 => [a, b, lane] { |mask: u32, sum: u32, lane: u32| {
                lane.lt(32).select(0, mask & bits::create_low_mask(lane)).count_ones() + sum
            }}
            v_perm_b32 => { |high: u32, low: u32, selectors: u32| bits::permute_bytes(high, low, selectors) }
            v_prng_b32 => { |x: u32| bits::advance_lfsr(x) }
        }
    }

    /// Video instructions, which compilers emit only for their intrinsics.
    fn compute_bytewise(&self, sources: [Source64; 3]) -> Option<Computed> {
        let (op, clamp) = (self.instruction.op, self.instruction.modifiers.clamp);
        let pack_saturated = |low: i32, high: i32, min: i32| {
            let byte = |x: i32| x.clamp(min, min + 255) as u32 & 0xff;
            byte(low) | byte(high) << 8
        };
        Some(match op {
            v_lerp_u8 => self.compute_per_lane(&sources, bits::average_bytes),
            v_qsad_pk_u16_u8 | v_mqsad_pk_u16_u8 => {
                self.compute_per_lane(&sources, move |a: u64, b: u32, sums: u64| {
                    bits::compute_sliding_sad(a, b, sums, op == v_mqsad_pk_u16_u8, clamp)
                })
            }
            v_sat_pk_u8_i16 => self.compute_per_lane(&sources, move |x: i32| {
                pack_saturated(x << 16 >> 16, x >> 16, 0)
            }),
            v_ashr_pk_u8_i32 | v_ashr_pk_i8_i32 => {
                self.compute_per_lane(&sources, move |a: i32, b: i32, count: u32| {
                    pack_saturated(
                        a.wrapping_shr(count),
                        b.wrapping_shr(count),
                        if op == v_ashr_pk_u8_i32 { 0 } else { -128 },
                    )
                })
            }
            _ => return None,
        })
    }

    /// `v_mqsad_u32_u8`, the only ALU instruction with four dwords of result.
    pub(super) fn lower_quad_sad(&mut self, result: VgprIndex) {
        let (pixels, reference, sums) = (
            self.read_operand(Role::Src0),
            self.read_operand(Role::Src1),
            self.read_operand(Role::Src2),
        );
        let results = [0, 1, 2, 3].map(|index| {
            let shifted = self.compute_per_lane(&[pixels], move |x: u64| (x >> (8 * index)) as u32);
            let sum = self.find_vgpr(Role::Src2).map_or(sums, |vgpr| vgpr.offset_by(index).into());
            let sources = [self.materialize(shifted), reference, sum];
            let sum = accumulate_exact!(self, sources, |a, b| bits::sum_absolute_differences(
                a, b, 8, true
            ));
            self.materialize(sum)
        });
        for (index, sum) in results.into_iter().enumerate() {
            self.store_result(sum.into(), result.offset_by(index), 1);
        }
    }
}
