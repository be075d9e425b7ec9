//! Conversions between number formats.

use wavetank_isa::feature::Feature;
use wavetank_isa::instruction::{Role, SdwaDstUnused, SdwaSelect};
use wavetank_isa::table::Op::*;
use wavetank_isa::table::{Element, Half, Type};

use super::{Insert, arithmetic};
use crate::ir::{Domain, Lane, concrete};
use crate::lower::Lowering;
use crate::lower::emit::{Computed, lanewise};
use crate::micro_op::Source64;
use crate::numeric::bits::pack_halves;
use crate::numeric::{
    Float, Minifloat, to_i32, to_i32_saturating_nan, to_integer, to_normalized, to_u32, underflow,
};
use crate::state::Rounding;

const BYTES: [SdwaSelect; 4] =
    [SdwaSelect::Byte0, SdwaSelect::Byte1, SdwaSelect::Byte2, SdwaSelect::Byte3];

#[inline(always)]
fn to_i16<D: Domain>(x: Lane<D, f32>) -> Lane<D, u32> {
    to_integer(x, -32768.0, 32767.0)
}

#[inline(always)]
fn to_u16<D: Domain>(x: Lane<D, f32>) -> Lane<D, u32> {
    to_integer(x, 0.0, 65535.0)
}

#[inline(always)]
fn to_snorm<D: Domain>(x: Lane<D, f32>) -> Lane<D, u32> {
    to_normalized(x, -1.0, 32767.0)
}

#[inline(always)]
fn to_unorm<D: Domain>(x: Lane<D, f32>) -> Lane<D, u32> {
    to_normalized(x, 0.0, 65535.0)
}

/// Replaces byte `byte_index` of `old` with `x`, rounded and saturated.
fn insert_byte(x: f32, byte_index: u32, old: u32, rounding: Rounding) -> u32 {
    let (shift, rounded) = (8 * (byte_index & 3), rounding.round_to_integral(x));
    old & !(0xff << shift) | to_integer(concrete(rounded), 0.0, 255.0).get() << shift
}

/// An 8-bit format as the conversion instructions treat it.
#[derive(Clone, Copy)]
struct Float8 {
    format: Minifloat,
    /// Every NaN widens to the default NaN, and narrows to `nan_bits`.
    has_canonical_nan: bool,
    nan_bits: u32,
}

impl Float8 {
    #[inline(always)]
    fn widen<D: Domain>(self, bits: Lane<D, u32>) -> Lane<D, f32> {
        let x = self.format.widen(bits);
        (x.is_nan() & self.has_canonical_nan).select(f32::DEFAULT_NAN, x)
    }

    /// `bits` were narrowed from `x`.
    #[inline(always)]
    fn replace_nan<D: Domain>(self, bits: Lane<D, u32>, x: Lane<D, f32>) -> Lane<D, u32> {
        (x.is_nan() & self.has_canonical_nan).select(self.nan_bits, bits)
    }
}

impl Lowering<'_> {
    pub(super) fn lower_conversion(&mut self, sources: [Source64; 3]) -> Option<Computed> {
        self.compute_directed_conversion(sources)
            .or_else(|| self.compute_single_conversion(sources))
            .or_else(|| self.compute_packed_conversion(sources))
    }

    fn compute_directed_conversion(&self, sources: [Source64; 3]) -> Option<Computed> {
        let rounding =
            Some(self.mode.single.rounding).filter(|&rounding| rounding != Rounding::Nearest)?;
        let flush = self.get_result_mode(Type::F32).flush;
        let round = move |x: f64| rounding.convert_flushing::<f64, f32>(x, 0, flush);
        Some(match self.instruction.op {
            v_cvt_f32_f64 => self.compute_per_lane(&sources, round),
            v_cvt_f32_i32 | s_cvt_f32_i32 => {
                self.compute_per_lane(&sources, move |x: i32| round(x.into()))
            }
            v_cvt_f32_u32 | s_cvt_f32_u32 => {
                self.compute_per_lane(&sources, move |x: u32| round(x.into()))
            }
            _ => return None,
        })
    }

    fn compute_single_conversion(&mut self, sources: [Source64; 3]) -> Option<Computed> {
        let (op, quiets_nans) = (self.instruction.op, self.mode.quiets_nans);
        match op {
            // The result is rounded to its type like any other.
            v_cvt_f16_f32 | s_cvt_f16_f32 if quiets_nans => return Some(sources[0].into()),
            v_cvt_f32_f16 | s_cvt_f32_f16 if !quiets_nans => return Some(sources[0].into()),
            v_cvt_f32_bf16 => return Some(self.flush_result::<f32>(sources[0].into(), Type::F32)),
            _ => {}
        }
        let byte = [v_cvt_f32_ubyte0, v_cvt_f32_ubyte1, v_cvt_f32_ubyte2, v_cvt_f32_ubyte3]
            .iter()
            .position(|&candidate| candidate == op);
        let shift = 8 * byte.unwrap_or(0) as u32;
        arithmetic! { self, sources;
            v_cvt_f32_f16 | s_cvt_f32_f16 | v_cvt_f16_f32 | s_cvt_f16_f32 => { |x: f32| x.quiet() }
            v_cvt_f32_f64 if self.get_result_mode(Type::F32).flush => { |x: f64| underflow::convert_to_f32(x) }
            v_cvt_f32_f64 => { |x: f64| x.convert::<f32>() }
            v_cvt_f64_f32 if quiets_nans => { |x: f32| x.convert::<f64>() }
            v_cvt_f64_f32 => { |x: f32| x.convert::<f64>().reinterpret::<u64>() ^ x.is_signaling().select(1 << 51, 0) }
            v_cvt_f32_i32 | s_cvt_f32_i32 | v_cvt_f16_i16 | v_cvt_f16_u16 => { |x: i32| x.convert::<f32>() }
            v_cvt_f32_u32 | s_cvt_f32_u32 => { |x: u32| x.convert::<f32>() }
            v_cvt_f64_i32 => { |x: i32| x.convert::<f64>() }
            v_cvt_f64_u32 => { |x: u32| x.convert::<f64>() }
            _ if byte.is_some() => { |x: i32| (x >> shift & 0xff).convert::<f32>() }
            v_cvt_off_f32_i4 => { |x: i32| (x << 28 >> 28).convert::<f32>() / 16.0 }

            v_cvt_i32_f32 | s_cvt_i32_f32 => { |x: f32| to_i32(x) }
            v_cvt_u32_f32 | s_cvt_u32_f32 => { |x: f32| to_u32(x) }
            v_cvt_i32_f64 => { |x: f64| to_i32(x) }
            v_cvt_u32_f64 => { |x: f64| to_u32(x) }
            v_cvt_flr_i32_f32 => { |x: f32| to_i32_saturating_nan(x, x.floor()) }
            v_cvt_rpi_i32_f32 => { |x: f32| to_i32_saturating_nan(x, (x.convert::<f64>() + 0.5).floor()) }
            v_cvt_i16_f16 => { |x: f32| to_i16(x) }
            v_cvt_u16_f16 => { |x: f32| to_u16(x) }
            v_cvt_norm_i16_f16 => { |x: f32| to_snorm(x) }
            v_cvt_norm_u16_f16 => { |x: f32| to_unorm(x) }
        }
    }

    /// Conversions that pack several results into a dword.
    fn compute_packed_conversion(&mut self, sources: [Source64; 3]) -> Option<Computed> {
        let [a, b, _] = sources;
        let (flush, saturate) = (self.mode.double.flush_results, self.mode.saturate_narrow);
        let (rounding, quiets_nans) = (self.mode.single.rounding, self.mode.quiets_nans);
        let insert_byte =
            move |x: f32, byte_index: u32, old: u32| insert_byte(x, byte_index, old, rounding);
        macro_rules! convert_pair {
            (|$x:ident: $ty:ty| $convert:expr) => {
                lanewise!(self, &sources, |low: $ty, high: $ty| {
                    let (low, high) = (
                        {
                            let $x = low;
                            $convert
                        },
                        {
                            let $x = high;
                            $convert
                        },
                    );
                    pack_halves(low, high)
                })
            };
        }
        Some(match self.instruction.op {
            v_cvt_pkrtz_f16_f32 | s_cvt_pk_rtz_f16_f32 | v_cvt_pk_f16_f32 => {
                let nearest = self.instruction.op == v_cvt_pk_f16_f32;
                let rounding = if nearest { Rounding::Nearest } else { Rounding::TowardZero };
                convert_pair!(|x: f32| {
                    let x = if flush { Minifloat::F16.flush_tiny(x, rounding) } else { x };
                    Minifloat::F16.round(x, rounding, saturate)
                })
            }
            v_pack_b32_f16 => convert_pair!(|x: f32| {
                let bits = Minifloat::F16.round(x, Rounding::TowardZero, false);
                if quiets_nans { bits } else { Minifloat::F16.keep_signaling(bits, x) }
            }),
            v_cvt_pk_bf16_f32 => convert_pair!(|x: f32| Minifloat::BF16.narrow(x)),
            v_cvt_pknorm_i16_f16 | v_cvt_pknorm_i16_f32 => convert_pair!(|x: f32| to_snorm(x)),
            v_cvt_pknorm_u16_f16 | v_cvt_pknorm_u16_f32 => convert_pair!(|x: f32| to_unorm(x)),
            v_cvt_pk_i16_f32 => convert_pair!(|x: f32| to_i16(x)),
            v_cvt_pk_u16_f32 => convert_pair!(|x: f32| to_u16(x)),
            v_cvt_pk_i16_i32 => convert_pair!(|x: i32| x.clamp(-0x8000, 0x7fff).cast::<u32>()),
            v_cvt_pk_u16_u32 => convert_pair!(|x: u32| x.min(0xffff)),
            v_cvt_pk_u8_f32 => self.compute_per_lane(&sources, insert_byte),
            v_cvt_pkaccum_u8_f32 => {
                let old = self.read_operand(Role::Dst);
                self.compute_per_lane(&[a, b, old], insert_byte)
            }
            _ => return None,
        })
    }

    /// Returns the subtarget's FP8 or BF8 format.
    pub(in crate::lower) fn get_float8_format(&self, element: Element) -> Minifloat {
        match (element, self.has_feature(Feature::FnuzFp8)) {
            (Element::Fp8, true) => Minifloat::FP8_FNUZ,
            (Element::Fp8, _) => Minifloat::FP8,
            (_, true) => Minifloat::BF8_FNUZ,
            _ => Minifloat::BF8,
        }
    }

    /// Conversions in which `op_sel` has a custom meaning.
    pub(super) fn lower_custom_conversion(&mut self) -> Option<Computed> {
        let op = self.instruction.op;
        let element = match op {
            s_cvt_hi_f32_f16 => {
                let high = self.prepare_packed_source(0, Half::High);
                return Some(lanewise!(self, &[high], |x: f32| x.quiet()));
            }
            v_cvt_f32_fp8 | v_cvt_pk_f32_fp8 | v_cvt_pk_fp8_f32 | v_cvt_sr_fp8_f32 => Element::Fp8,
            v_cvt_f32_bf8 | v_cvt_pk_f32_bf8 | v_cvt_pk_bf8_f32 | v_cvt_sr_bf8_f32 => Element::Bf8,
            _ => return None,
        };
        let (format, saturate) = (self.get_float8_format(element), self.mode.saturate_narrow);
        let has_canonical_nan = self.has_feature(Feature::CanonicalFp8Nan);
        let float8 = Float8 {
            format,
            has_canonical_nan,
            nan_bits: if element == Element::Fp8 { 0xff } else { 0xfe },
        };
        let op_sel = u32::from(self.instruction.modifiers.op_sel);
        let sources = [self.prepare_source(0), self.prepare_source(1)];
        Some(match op {
            v_cvt_f32_fp8 | v_cvt_f32_bf8 => {
                // gfx12 encodes the byte index with its two bits swapped.
                let shift = 16 * (op_sel & 1) + 8 * (op_sel >> 1 & 1);
                lanewise!(self, &sources, |x: u32| float8.widen(x >> shift))
            }
            v_cvt_pk_f32_fp8 | v_cvt_pk_f32_bf8 => {
                let shift = 16 * (op_sel & 1);
                lanewise!(self, &sources, |x: u32| {
                    let (low, high) = (float8.widen(x >> shift), float8.widen(x >> shift >> 8));
                    low.reinterpret::<u32>().join(high.reinterpret())
                })
            }
            v_cvt_pk_fp8_f32 | v_cvt_pk_bf8_f32 => {
                lanewise!(self, &sources, |low: f32, high: f32| {
                    float8.replace_nan(format.round(low, Rounding::Nearest, saturate), low)
                        | float8.replace_nan(format.round(high, Rounding::Nearest, saturate), high)
                            << 8
                })
            }
            _ => {
                let byte = self.compute_per_lane(&sources, move |x: f32, random: u32| {
                    let bits = format.round_stochastically(concrete(x), concrete(random), saturate);
                    float8.replace_nan(bits, concrete(x))
                });
                let (byte, old) = (self.materialize(byte), self.read_operand(Role::Dst));
                self.insert_field(
                    byte,
                    old,
                    Insert {
                        part: BYTES[op_sel as usize >> 2 & 3],
                        unused: SdwaDstUnused::Preserve,
                    },
                )
            }
        })
    }
}
