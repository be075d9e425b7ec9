//! gfx950's microscaling conversions, and its stochastic rounding to 16 bits.

use fearless_simd::Simd;
use wavetank_isa::instruction::Role;
use wavetank_isa::table::Op::{self, *};
use wavetank_isa::table::{Half, Type};

use super::get_element_type;
use crate::fault::{ExecResult, Fault};
use crate::ir::concrete;
use crate::lower::bit_field::{read_bit_field, write_bit_field};
use crate::lower::{LowerResult, Lowering};
use crate::memory::ExecContext;
use crate::micro_op::{SimdMicroOp, Source32};
use crate::numeric::bits::advance_lfsr;
use crate::numeric::{Minifloat, scale_by_e8m0};
use crate::state::{Rounding, SgprIndex, VectorRegister, VgprIndex, Wave};

/// An element format. `None` is `f32`.
type Format = Option<Minifloat>;

const F32: Format = None;
const F16: Format = Some(Minifloat::F16);
const BF16: Format = Some(Minifloat::BF16);
const FP8: Format = Some(Minifloat::FP8);
const BF8: Format = Some(Minifloat::BF8);
const FP6: Format = Some(Minifloat::FP6);
const BF6: Format = Some(Minifloat::BF6);
const FP4: Format = Some(Minifloat::FP4);

fn get_bit_width(format: Format) -> usize {
    format.map_or(32, Minifloat::bits) as usize
}

/// Returns the elements per lane, the destination format and the source format.
fn match_conversion(op: Op) -> Option<(usize, Format, Format)> {
    Some(match op {
        v_cvt_sr_f16_f32 => (1, F16, F32),
        v_cvt_sr_bf16_f32 => (1, BF16, F32),
        v_cvt_scalef32_sr_bf8_bf16 => (1, BF8, BF16),
        v_cvt_scalef32_sr_bf8_f16 => (1, BF8, F16),
        v_cvt_scalef32_sr_bf8_f32 => (1, BF8, F32),
        v_cvt_scalef32_f16_bf8 => (1, F16, BF8),
        v_cvt_scalef32_f16_fp8 => (1, F16, FP8),
        v_cvt_scalef32_f32_bf8 => (1, F32, BF8),
        v_cvt_scalef32_f32_fp8 => (1, F32, FP8),
        v_cvt_scalef32_sr_fp8_bf16 => (1, FP8, BF16),
        v_cvt_scalef32_sr_fp8_f16 => (1, FP8, F16),
        v_cvt_scalef32_sr_fp8_f32 => (1, FP8, F32),
        v_cvt_scalef32_pk_bf16_bf8 => (2, BF16, BF8),
        v_cvt_scalef32_pk_bf16_fp4 => (2, BF16, FP4),
        v_cvt_scalef32_pk_bf16_fp8 => (2, BF16, FP8),
        v_cvt_scalef32_pk_bf8_bf16 => (2, BF8, BF16),
        v_cvt_scalef32_pk_bf8_f16 => (2, BF8, F16),
        v_cvt_scalef32_pk_bf8_f32 => (2, BF8, F32),
        v_cvt_scalef32_pk_f16_bf8 => (2, F16, BF8),
        v_cvt_scalef32_pk_f16_fp4 => (2, F16, FP4),
        v_cvt_scalef32_pk_f16_fp8 => (2, F16, FP8),
        v_cvt_scalef32_pk_f32_bf8 => (2, F32, BF8),
        v_cvt_scalef32_pk_f32_fp4 => (2, F32, FP4),
        v_cvt_scalef32_pk_f32_fp8 => (2, F32, FP8),
        v_cvt_scalef32_pk_fp4_bf16 | v_cvt_scalef32_sr_pk_fp4_bf16 => (2, FP4, BF16),
        v_cvt_scalef32_pk_fp4_f16 | v_cvt_scalef32_sr_pk_fp4_f16 => (2, FP4, F16),
        v_cvt_scalef32_pk_fp4_f32 | v_cvt_scalef32_sr_pk_fp4_f32 => (2, FP4, F32),
        v_cvt_scalef32_pk_fp8_bf16 => (2, FP8, BF16),
        v_cvt_scalef32_pk_fp8_f16 => (2, FP8, F16),
        v_cvt_scalef32_pk_fp8_f32 => (2, FP8, F32),
        v_cvt_scalef32_pk32_bf16_bf6 => (32, BF16, BF6),
        v_cvt_scalef32_pk32_bf16_fp6 => (32, BF16, FP6),
        v_cvt_scalef32_pk32_bf6_bf16 | v_cvt_scalef32_sr_pk32_bf6_bf16 => (32, BF6, BF16),
        v_cvt_scalef32_pk32_bf6_f16 | v_cvt_scalef32_sr_pk32_bf6_f16 => (32, BF6, F16),
        v_cvt_scalef32_2xpk16_bf6_f32 | v_cvt_scalef32_sr_pk32_bf6_f32 => (32, BF6, F32),
        v_cvt_scalef32_pk32_f16_bf6 => (32, F16, BF6),
        v_cvt_scalef32_pk32_f16_fp6 => (32, F16, FP6),
        v_cvt_scalef32_pk32_f32_bf6 => (32, F32, BF6),
        v_cvt_scalef32_pk32_f32_fp6 => (32, F32, FP6),
        v_cvt_scalef32_pk32_fp6_bf16 | v_cvt_scalef32_sr_pk32_fp6_bf16 => (32, FP6, BF16),
        v_cvt_scalef32_pk32_fp6_f16 | v_cvt_scalef32_sr_pk32_fp6_f16 => (32, FP6, F16),
        v_cvt_scalef32_2xpk16_fp6_f32 | v_cvt_scalef32_sr_pk32_fp6_f32 => (32, FP6, F32),
        _ => return None,
    })
}

/// Consecutive elements, packed in registers.
struct PackedElements {
    format: Format,
    sources: Vec<Source32>,
    first_bit: usize,
}

struct Conversion {
    element_count: usize,
    from: PackedElements,
    to: Format,
    /// Only its exponent is used. Widening multiplies by it, and narrowing divides.
    scale: Source32,
    /// The seed of stochastic rounding, which advances once for each element.
    random: Option<Source32>,
    saturate: bool,
    result: VgprIndex,
    /// The offset of a result narrower than a dword. The register's other bits are preserved.
    first_bit: usize,
    lane_mask: [SgprIndex; 2],
}

impl SimdMicroOp for Conversion {
    #[inline(always)]
    fn execute<S: Simd>(&self, _: S, wave: &mut Wave, context: &mut ExecContext) -> ExecResult {
        let (from_bits, to_bits) = (get_bit_width(self.from.format), get_bit_width(self.to));
        let results = &mut context.workspace[..(self.element_count * to_bits).div_ceil(32)];
        results.copy_from_slice(wave.vgprs.get_range(self.result, results.len()));
        let (scales, divide) = (self.scale.read_lanes(wave), to_bits < from_bits);
        let mut random = self.random.map(|seed| seed.read_lanes(wave));
        for index in 0..self.element_count {
            let mut values =
                read_bit_field(&self.from.sources, wave, self.from.first_bit + index * from_bits);
            if let Some(format) = self.from.format {
                for value in &mut values.0 {
                    *value = format.widen(concrete(*value)).get().to_bits();
                }
            }
            for (value, &scale) in values.0.iter_mut().zip(&scales.0) {
                let exponent = concrete(f32::from_bits(scale)).get_exponent();
                *value = scale_by_e8m0(concrete(f32::from_bits(*value)), exponent, divide)
                    .get()
                    .to_bits();
            }
            self.narrow(&mut values, &mut random);
            write_bit_field(results, self.first_bit + index * to_bits, to_bits, &values);
        }
        let lane_mask = wave.sgprs.read_pair(self.lane_mask);
        for (index, values) in results.iter().enumerate() {
            wave.vgprs[self.result.offset_by(index)].merge_lanes(values, lane_mask);
        }
        Ok(())
    }
}

impl Conversion {
    #[inline(always)]
    fn narrow(&self, values: &mut VectorRegister, random: &mut Option<VectorRegister>) {
        let Some(format) = self.to else { return };
        if let Some(seeds) = random {
            for (x, seed) in values.0.iter_mut().zip(&mut seeds.0) {
                *x = format
                    .round_stochastically(
                        concrete(f32::from_bits(*x)),
                        concrete(*seed),
                        self.saturate,
                    )
                    .get();
                *seed = advance_lfsr(concrete(*seed)).get();
            }
        } else {
            for x in &mut values.0 {
                *x = format
                    .round(concrete(f32::from_bits(*x)), Rounding::Nearest, self.saturate)
                    .get();
            }
        }
    }
}

impl Lowering<'_> {
    pub(super) fn lower_scaled_conversion(&mut self) -> Option<LowerResult> {
        let (element_count, to, from) = match_conversion(self.instruction.op)?;
        Some(self.emit_conversion(element_count, to, from))
    }

    fn emit_conversion(&mut self, element_count: usize, to: Format, from: Format) -> LowerResult {
        let instruction = self.instruction;
        if instruction.modifiers.clamp || instruction.modifiers.omod != Default::default() {
            return Err(self.create_feature_fault("an output modifier"));
        }
        if self.mode.indexed_operand_mask != 0 {
            return Err(self.create_feature_fault("indexed registers"));
        }
        self.fetch_sources();
        let is_stochastic = instruction.get_operand_type(Role::Src1) == Some(Type::U32);
        let scale = match instruction.get_operand(Role::Src2) {
            Some(_) => self.sources[2].low(),
            None if is_stochastic => Source32::constant(1f32.to_bits()),
            None => self.sources[1].low(),
        };
        let op_sel = usize::from(instruction.modifiers.op_sel);
        let conversion = Conversion {
            element_count,
            from: self.read_elements(element_count, from, !is_stochastic)?,
            to,
            scale,
            random: is_stochastic.then_some(self.sources[1].low()),
            saturate: self.mode.saturate_narrow,
            result: self.require_vgpr(Role::Dst)?,
            first_bit: match element_count * get_bit_width(to) {
                8 => 8 * (op_sel >> 2 & 3),
                16 => 16 * (op_sel >> 3 & 1),
                _ => 0,
            },
            lane_mask: self.lane_mask,
        };
        self.emit_simd_op(conversion);
        Ok(())
    }

    /// Returns the elements to convert. With `is_interleaved`, `f32` elements alternate between two
    /// sources.
    fn read_elements(
        &mut self,
        element_count: usize,
        format: Format,
        is_interleaved: bool,
    ) -> Result<PackedElements, Fault> {
        let (instruction, is_interleaved) = (self.instruction, is_interleaved && format == F32);
        let widened = |sources| PackedElements { format: F32, sources, first_bit: 0 };
        if element_count == 32 {
            let first = self.require_vgpr(Role::Src0)?;
            let vgprs = if is_interleaved {
                vec![first, self.require_vgpr(Role::Src1)?]
            } else {
                vec![first]
            };
            let dwords = 0..instruction.count_dwords(Role::Src0) as usize;
            let sources = dwords.flat_map(|index| {
                vgprs.iter().map(move |vgpr| Source32::vgpr(vgpr.offset_by(index)))
            });
            return Ok(PackedElements { format, sources: sources.collect(), first_bit: 0 });
        }
        Ok(if get_bit_width(format) <= 8 {
            let first_bit = element_count
                * get_bit_width(format)
                * usize::from(instruction.modifiers.op_sel & 3);
            PackedElements {
                format,
                sources: vec![self.sources[0].low()],
                first_bit: first_bit % 32,
            }
        } else if instruction.get_operand_type(Role::Src0).and_then(get_element_type).is_some() {
            widened(
                [Half::Low, Half::High]
                    .map(|half| self.prepare_packed_source(0, half).low())
                    .into(),
            )
        } else {
            widened((0..element_count).map(|index| self.prepare_source(index).low()).collect())
        })
    }
}
