//! The scalar ALU. A `bool` argument is SCC, and a `bool` result sets it.

use wavetank_isa::instruction::Role;
use wavetank_isa::table::Op::*;
use wavetank_isa::table::Type;

use super::{LowerResult, Lowering};
use crate::ir::{Domain, Integer, Lane, constant, lane_fn};
use crate::micro_op::Source64;
use crate::numeric::bits;
use crate::state::SgprIndex;

/// Pairs `result` with its SCC, which is set if it is nonzero.
#[inline(always)]
fn with_scc<D: Domain, T: Integer>(result: Lane<D, T>) -> (Lane<D, T>, Lane<D, bool>) {
    (result, result.ne(T::of_bits(0)))
}

#[inline(always)]
fn compute_abs<D: Domain>(x: Lane<D, i32>) -> Lane<D, i32> {
    x.max(constant(0) - x)
}

impl Lowering<'_> {
    pub(super) fn lower_scalar(&mut self) -> LowerResult {
        let instruction = self.instruction;
        if matches!(
            instruction.get_operand_type(Role::Src0),
            Some(Type::F16 | Type::F16x2 | Type::F32)
        ) || matches!(instruction.get_operand_type(Role::Dst), Some(Type::F32))
        {
            return self.lower_vector();
        }
        let (a, b) = (self.read_operand(Role::Src0), self.read_operand(Role::Src1));
        let (old, scc) = (self.read_operand(Role::Dst), Source64::from(SgprIndex::SCC));
        let k = Source64::constant(i64::from(instruction.modifiers.immediate as i16) as u64);
        let (result, zero) = (self.get_result_sgprs(Role::Dst), Source64::ZERO);
        let shifted_adds = [s_lshl1_add_u32, s_lshl2_add_u32, s_lshl3_add_u32, s_lshl4_add_u32];
        let shift =
            shifted_adds.iter().position(|&op| op == instruction.op).map(|index| index as u32 + 1);
        let shift_count = shift.unwrap_or(0);

        macro_rules! table {
            ($($op:pat $(if $guard:expr)? => [$($source:expr),*] {$($lane_fn:tt)*})*) => {
                match instruction.op {
                    $($op $(if $guard)? => self.emit_scalar_op(result, &[$($source),*], lane_fn!($($lane_fn)*)),)*
                    _ => return self.lower_uncompiled_scalar(a),
                }
            };
        }
        // A 32-bit operand can be read zero-extended to 64 bits, and a 32-bit result is truncated.
        table! {
            s_mov_b32 => [a] { |a: u32| a }
            s_mov_b64 => [a] { |a: u64| a }
            s_movk_i32 => [k] { |k: u32| k }
            s_cmov_b32 | s_cmov_b64 => [a, old, scc] { |a: u64, old: u64, scc: bool| scc.select(a, old) }
            s_cmovk_i32 => [k, old, scc] { |k: u32, old: u32, scc: bool| scc.select(k, old) }
            s_cselect_b32 | s_cselect_b64 => [a, b, scc] { |a: u64, b: u64, scc: bool| scc.select(a, b) }
            s_getpc_b64 => [Source64::constant(self.next_pc)] { |pc: u64| pc }

            s_add_u32 | s_addc_u32 => [a, b, if instruction.op == s_add_u32 { zero } else { scc }]
                { |a: u32, b: u32, carry: bool| bits::add_with_carry(a, b, carry) }
            s_sub_u32 | s_subb_u32 => [a, b, if instruction.op == s_sub_u32 { zero } else { scc }]
                { |a: u32, b: u32, borrow: bool| bits::sub_with_borrow(a, b, borrow) }
            s_add_i32 => [a, b] { |a: i32, b: i32| bits::signed_add(a, b) }
            s_sub_i32 => [a, b] { |a: i32, b: i32| bits::signed_sub(a, b) }
            s_addk_i32 => [a, k] { |a: i32, k: i32| bits::signed_add(a, k) }
            s_add_nc_u64 => [a, b] { |a: u64, b: u64| a + b }
            s_sub_nc_u64 => [a, b] { |a: u64, b: u64| a - b }
            _ if shift.is_some() => [a, b] { |a: u32, b: u32| {
                let sum = (a.cast::<u64>() << shift_count) + b.cast::<u64>();
                (sum.cast::<u32>(), sum.gt(u64::from(u32::MAX)))
            }}
            s_mul_i32 => [a, b] { |a: u32, b: u32| a * b }
            s_mulk_i32 => [a, k] { |a: u32, k: u32| a * k }
            s_mul_u64 => [a, b] { |a: u64, b: u64| a * b }
            s_mul_hi_u32 => [a, b] { |a: u32, b: u32| bits::mul_hi(a, b) }
            s_mul_hi_i32 => [a, b] { |a: i32, b: i32| bits::mul_hi(a, b) }
            s_abs_i32 => [a] { |a: i32| with_scc(compute_abs(a)) }
            s_absdiff_i32 => [a, b] { |a: i32, b: i32| with_scc(compute_abs(a - b)) }
            s_min_i32 => [a, b] { |a: i32, b: i32| (a.min(b), a.lt(b)) }
            s_min_u32 => [a, b] { |a: u32, b: u32| (a.min(b), a.lt(b)) }
            // Equal operands clear SCC on gfx1201, although the later manuals print `>=`.
            s_max_i32 => [a, b] { |a: i32, b: i32| (a.max(b), a.gt(b)) }
            s_max_u32 => [a, b] { |a: u32, b: u32| (a.max(b), a.gt(b)) }

            s_and_b32 | s_and_b64 => [a, b] { |a: u64, b: u64| with_scc(a & b) }
            s_or_b32 | s_or_b64 => [a, b] { |a: u64, b: u64| with_scc(a | b) }
            s_xor_b32 | s_xor_b64 => [a, b] { |a: u64, b: u64| with_scc(a ^ b) }
            s_andn2_b32 | s_andn2_b64 => [a, b] { |a: u64, b: u64| with_scc(a & !b) }
            s_not_b32 => [a] { |a: u32| with_scc(!a) }
            s_not_b64 => [a] { |a: u64| with_scc(!a) }
            s_orn2_b32 => [a, b] { |a: u32, b: u32| with_scc(a | !b) }
            s_orn2_b64 => [a, b] { |a: u64, b: u64| with_scc(a | !b) }
            s_nand_b32 => [a, b] { |a: u32, b: u32| with_scc(!(a & b)) }
            s_nand_b64 => [a, b] { |a: u64, b: u64| with_scc(!(a & b)) }
            s_nor_b32 => [a, b] { |a: u32, b: u32| with_scc(!(a | b)) }
            s_nor_b64 => [a, b] { |a: u64, b: u64| with_scc(!(a | b)) }
            s_xnor_b32 => [a, b] { |a: u32, b: u32| with_scc(!(a ^ b)) }
            s_xnor_b64 => [a, b] { |a: u64, b: u64| with_scc(!(a ^ b)) }

            s_lshl_b32 => [a, b] { |a: u32, count: u32| with_scc(a << count) }
            s_lshl_b64 => [a, b] { |a: u64, count: u32| with_scc(a << count) }
            s_lshr_b32 => [a, b] { |a: u32, count: u32| with_scc(a >> count) }
            s_lshr_b64 => [a, b] { |a: u64, count: u32| with_scc(a >> count) }
            s_ashr_i32 => [a, b] { |a: i32, count: u32| with_scc(a >> count) }
            s_ashr_i64 => [a, b] { |a: i64, count: u32| with_scc(a >> count) }
            s_bfm_b32 => [a, b] { |width: u32, offset: u32| bits::create_low_mask(width) << offset }
            s_bfm_b64 => [a, b] { |width: u32, offset: u32| ((constant(1u64) << width) - 1) << offset }
            s_bfe_u32 => [a, b] { |a: u32, layout: u32| with_scc(bits::extract_scalar_field(a, layout)) }
            s_bfe_i32 => [a, b] { |a: i32, layout: u32| with_scc(bits::extract_scalar_field(a, layout)) }
            s_bfe_u64 => [a, b] { |a: u64, layout: u32| with_scc(bits::extract_scalar_field(a, layout)) }
            s_bfe_i64 => [a, b] { |a: i64, layout: u32| with_scc(bits::extract_scalar_field(a, layout)) }
            s_sext_i32_i8 => [a] { |a: u32| bits::extract_field(a, 0, 8, true) }
            s_sext_i32_i16 => [a] { |a: u32| bits::extract_field(a, 0, 16, true) }
            s_pack_ll_b32_b16 => [a, b] { |a: u32, b: u32| bits::pack_halves(a, b) }
            s_pack_lh_b32_b16 => [a, b] { |a: u32, b: u32| bits::pack_halves(a, b >> 16) }
            s_pack_hl_b32_b16 => [a, b] { |a: u32, b: u32| bits::pack_halves(a >> 16, b) }
            s_pack_hh_b32_b16 => [a, b] { |a: u32, b: u32| bits::pack_halves(a >> 16, b >> 16) }

            s_bitset0_b32 => [old, a] { |old: u32, bit: u32| old & !(constant(1u32) << bit) }
            s_bitset0_b64 => [old, a] { |old: u64, bit: u32| old & !(constant(1u64) << bit) }
            s_bitset1_b32 => [old, a] { |old: u32, bit: u32| old | constant(1u32) << bit }
            s_bitset1_b64 => [old, a] { |old: u64, bit: u32| old | constant(1u64) << bit }
            s_bitcmp0_b32 => [a, b] { |a: u32, bit: u32| (a >> bit & 1).eq(0) }
            s_bitcmp0_b64 => [a, b] { |a: u64, bit: u32| (a >> bit & 1).eq(0) }
            s_bitcmp1_b32 => [a, b] { |a: u32, bit: u32| (a >> bit & 1).ne(0) }
            s_bitcmp1_b64 => [a, b] { |a: u64, bit: u32| (a >> bit & 1).ne(0) }
            s_brev_b32 => [a] { |a: u32| bits::reverse_bits(a) }
            s_bcnt0_i32_b32 => [a] { |a: u32| with_scc((!a).count_ones()) }
            s_bcnt0_i32_b64 => [a] { |a: u64| with_scc((!a).count_ones()) }
            s_bcnt1_i32_b32 | s_bcnt1_i32_b64 => [a] { |a: u64| with_scc(a.count_ones()) }
            s_ff0_i32_b32 => [a] { |a: u32| bits::find_first_bit_low(!a) }
            s_ff0_i32_b64 => [a] { |a: u64| bits::find_first_bit_low(!a) }
            s_ff1_i32_b32 | s_ff1_i32_b64 => [a] { |a: u64| bits::find_first_bit_low(a) }
            s_flbit_i32_b32 => [a] { |a: u32| bits::find_first_bit_high(a) }
            s_flbit_i32_b64 => [a] { |a: u64| bits::find_first_bit_high(a) }
            s_flbit_i32 => [a] { |a: i32| bits::count_leading_signs(a) }
            s_flbit_i32_i64 => [a] { |a: i64| bits::count_leading_signs(a) }
        }
        Ok(())
    }

    fn lower_uncompiled_scalar(&mut self, source: Source64) -> LowerResult {
        let (result, sources) = (self.get_result_sgprs(Role::Dst), &[source]);
        match self.instruction.op {
            s_brev_b64 => self.emit_uncompiled_scalar_op(result, sources, u64::reverse_bits),
            s_bitreplicate_b64_b32 => {
                self.emit_uncompiled_scalar_op(result, sources, bits::replicate_bits)
            }
            s_wqm_b32 | s_wqm_b64 => self.emit_uncompiled_scalar_op(result, sources, |a: u64| {
                (bits::expand_to_whole_quads(a), a != 0)
            }),
            s_quadmask_b32 | s_quadmask_b64 => {
                self.emit_uncompiled_scalar_op(result, sources, |a: u64| {
                    (bits::compute_quad_mask(a), a != 0)
                })
            }
            _ => return self.lower_exec_logic(source),
        }
        Ok(())
    }

    /// `saveexec` and `wrexec`, which combine `source` with EXEC.
    fn lower_exec_logic(&mut self, source: Source64) -> LowerResult {
        let (op, is_wide) = (self.instruction.op, self.instruction.count_dwords(Role::Dst) == 2);
        let (exec, width) = match is_wide {
            true => (SgprIndex::EXEC.pair(), u64::MAX),
            false => ([SgprIndex::EXEC, SgprIndex::SINK], u32::MAX.into()),
        };
        macro_rules! table {
            (|$a:ident, $old:ident| $($op:pat => $new:expr,)*) => {
                match op {
                    $($op => {
                        let old = self.materialize_scalar(&[Source64::from_sgprs(SgprIndex::EXEC.pair())], lane_fn!(|x: u64| x));
                        let lane_fn = lane_fn!(|$a: u64, $old: u64| with_scc($new & width));
                        self.emit_scalar_op(exec, &[source, Source64::from_sgprs(old)], lane_fn);
                        old
                    })*
                    _ => return self.lower_wave_state(source),
                }
            };
        }
        let old = table! { |a, exec|
            s_and_saveexec_b32 | s_and_saveexec_b64 => a & exec,
            s_or_saveexec_b32 | s_or_saveexec_b64 => a | exec,
            s_xor_saveexec_b32 | s_xor_saveexec_b64 => a ^ exec,
            s_andn1_saveexec_b32 | s_andn1_saveexec_b64 | s_andn1_wrexec_b32 | s_andn1_wrexec_b64 => !a & exec,
            s_andn2_saveexec_b32 | s_andn2_saveexec_b64 | s_andn2_wrexec_b32 | s_andn2_wrexec_b64 => a & !exec,
            s_orn1_saveexec_b32 | s_orn1_saveexec_b64 => !a | exec,
            s_orn2_saveexec_b32 | s_orn2_saveexec_b64 => a | !exec,
            s_nand_saveexec_b32 | s_nand_saveexec_b64 => !(a & exec),
            s_nor_saveexec_b32 | s_nor_saveexec_b64 => !(a | exec),
            s_xnor_saveexec_b32 | s_xnor_saveexec_b64 => !(a ^ exec),
        };
        let returns_new_exec = matches!(
            op,
            s_andn1_wrexec_b32 | s_andn1_wrexec_b64 | s_andn2_wrexec_b32 | s_andn2_wrexec_b64
        );
        let returned = if returns_new_exec { SgprIndex::EXEC.pair() } else { old };
        self.copy_to_sgprs(Source64::from_sgprs(returned), self.get_result_sgprs(Role::Dst));
        Ok(())
    }
}
