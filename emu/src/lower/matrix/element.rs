//! The types in which matrix products are computed, and the widening of registers to them.

use bytemuck::Pod;
use wavetank_isa::table::Element;

use crate::ir::concrete;
use crate::lower::bit_field::read_bit_field;
use crate::micro_op::Source32;
use crate::numeric::{Minifloat, bits};
use crate::state::{MAX_LANE_COUNT, Rounding, VectorRegister, Wave, join_dwords, split_dwords};

/// The lanes that hold A and B on gfx11.
const REPLICATED_LANE_COUNT: usize = 16;

/// One operand of a matrix instruction.
#[derive(Clone)]
pub struct MatrixOperand {
    pub dwords: Vec<Source32>,
    pub element: Element,
    /// For floats narrower than 32 bits.
    pub format: Minifloat,
    /// Whether denormals count as zero.
    pub flush: bool,
    pub signed: bool,
    /// With `abs`, whether every element is negative.
    pub forced_sign: Option<bool>,
    /// Whether the lanes from `REPLICATED_LANE_COUNT` on are copies, which are not read.
    pub is_replicated: bool,
}

impl MatrixOperand {
    /// Widens each `BITS`-bit field of each register into one entry of `wide`.
    #[inline(always)]
    fn widen_fields<T, const BITS: u32>(
        &self,
        wave: &Wave,
        wide: &mut [[T; MAX_LANE_COUNT]],
        widen: impl Fn(u32, u32) -> T,
    ) {
        if self.is_replicated {
            self.widen_lanes::<T, BITS, REPLICATED_LANE_COUNT>(wave, wide, widen);
        } else {
            self.widen_lanes::<T, BITS, MAX_LANE_COUNT>(wave, wide, widen);
        }
    }

    #[inline(always)]
    fn widen_lanes<T, const BITS: u32, const LANE_COUNT: usize>(
        &self,
        wave: &Wave,
        wide: &mut [[T; MAX_LANE_COUNT]],
        widen: impl Fn(u32, u32) -> T,
    ) {
        for (dword, entries) in self.dwords.iter().zip(wide.chunks_mut(32 / BITS as usize)) {
            let register = dword.read_lanes(wave);
            for (shift, lanes) in (0..32).step_by(BITS as usize).zip(entries) {
                for (value, &bits) in lanes[..LANE_COUNT].iter_mut().zip(&register.0) {
                    *value = widen(bits, shift);
                }
            }
        }
    }
}

pub trait Accumulator: Pod + Send {
    /// Whether the addend is added last, where it can saturate the sum.
    const ADDS_LAST: bool = false;

    fn mul_add(self, b: Self, sum: Self) -> Self;
    fn widen(operand: &MatrixOperand, wave: &Wave, wide: &mut [[Self; MAX_LANE_COUNT]]);
    /// Packs register `index` of a result. With `saturate`, an `f16` does not overflow.
    fn pack(
        wide: &[[Self; MAX_LANE_COUNT]],
        index: usize,
        element: Element,
        saturate: bool,
    ) -> VectorRegister;

    /// Whether the products of one instruction can take this addend out of the type's range.
    #[inline(always)]
    fn can_saturate(self) -> bool {
        false
    }

    #[inline(always)]
    fn add_last(self, _addend: Self, _saturate: bool) -> Self {
        self
    }
}

impl Accumulator for f32 {
    #[inline(always)]
    fn mul_add(self, b: Self, sum: Self) -> Self {
        self.mul_add(b, sum)
    }

    #[inline(always)]
    fn widen(operand: &MatrixOperand, wave: &Wave, wide: &mut [[Self; MAX_LANE_COUNT]]) {
        let format = operand.format;
        let get_sign_masks = |signs: u32| match operand.forced_sign {
            Some(is_negative) => (!signs, u32::from(is_negative) * signs),
            None => (!0, 0),
        };
        let ((keep_mask, set_mask), (keep_half_mask, set_half_mask)) =
            (get_sign_masks(1 << 31), get_sign_masks(0x8000_8000));
        match operand.element {
            // Only A and B are flushed, and they have no `abs`.
            Element::F16 if operand.flush => operand.widen_fields::<_, 16>(
                wave,
                wide,
                #[inline(always)]
                |x, shift| Minifloat::F16.widen(Minifloat::F16.flush(concrete(x >> shift))).get(),
            ),
            Element::Bf16 if operand.flush => operand.widen_fields::<_, 16>(
                wave,
                wide,
                #[inline(always)]
                |x, shift| Minifloat::BF16.widen(concrete(x >> shift)).flushed().get(),
            ),
            Element::F32 if operand.flush => operand.widen_fields::<_, 32>(
                wave,
                wide,
                #[inline(always)]
                |x, _| concrete(f32::from_bits(x)).flushed().get(),
            ),
            Element::F16 => operand.widen_fields::<_, 16>(
                wave,
                wide,
                #[inline(always)]
                |x, shift| {
                    Minifloat::F16
                        .widen(concrete((x & keep_half_mask | set_half_mask) >> shift))
                        .get()
                },
            ),
            Element::Bf16 => operand.widen_fields::<_, 16>(
                wave,
                wide,
                #[inline(always)]
                |x, shift| {
                    Minifloat::BF16
                        .widen(concrete((x & keep_half_mask | set_half_mask) >> shift))
                        .get()
                },
            ),
            Element::Fp8 | Element::Bf8 | Element::F8f6f4 => {
                let fields = (0..32 * operand.dwords.len()).step_by(format.bits() as usize);
                for (bit, lanes) in fields.zip(&mut *wide) {
                    for (value, bits) in
                        lanes.iter_mut().zip(read_bit_field(&operand.dwords, wave, bit).0)
                    {
                        *value = format.widen(concrete(bits)).get();
                    }
                }
            }
            // Ten bits of fraction, truncated.
            Element::Xf32 => operand.widen_fields::<_, 32>(
                wave,
                wide,
                #[inline(always)]
                |x, _| f32::from_bits(x & !0x1fff),
            ),
            _ => operand.widen_fields::<_, 32>(
                wave,
                wide,
                #[inline(always)]
                |x, _| f32::from_bits(x & keep_mask | set_mask),
            ),
        }
    }

    #[inline(always)]
    fn pack(
        wide: &[[Self; MAX_LANE_COUNT]],
        index: usize,
        element: Element,
        saturate: bool,
    ) -> VectorRegister {
        let format = match element {
            Element::F16 => Minifloat::F16,
            Element::Bf16 => Minifloat::BF16,
            _ => return VectorRegister(bytemuck::cast(wide[index])),
        };
        let (low, high) = (&wide[2 * index], &wide[2 * index + 1]);
        VectorRegister::from_fn(
            #[inline(always)]
            |lane| {
                let low = format.round(concrete(low[lane]), Rounding::Nearest, saturate);
                let high = format.round(concrete(high[lane]), Rounding::Nearest, saturate);
                bits::pack_halves(low, high).get()
            },
        )
    }
}

impl Accumulator for f64 {
    #[inline(always)]
    fn mul_add(self, b: Self, sum: Self) -> Self {
        self.mul_add(b, sum)
    }

    #[inline(always)]
    fn widen(operand: &MatrixOperand, wave: &Wave, wide: &mut [[Self; MAX_LANE_COUNT]]) {
        for ([low, high], lanes) in operand.dwords.as_chunks().0.iter().zip(wide) {
            let (low, high) = (low.read_lanes(wave), high.read_lanes(wave));
            for (lane, value) in lanes.iter_mut().enumerate() {
                *value = f64::from_bits(join_dwords(low.0[lane], high.0[lane]));
            }
        }
    }

    #[inline(always)]
    fn pack(wide: &[[Self; MAX_LANE_COUNT]], index: usize, _: Element, _: bool) -> VectorRegister {
        let lanes = &wide[index / 2];
        VectorRegister::from_fn(
            #[inline(always)]
            |lane| split_dwords(lanes[lane].to_bits() >> (32 * (index % 2)))[0],
        )
    }
}

impl Accumulator for i32 {
    const ADDS_LAST: bool = true;

    #[inline(always)]
    fn mul_add(self, b: Self, sum: Self) -> Self {
        self.wrapping_mul(b).wrapping_add(sum)
    }

    #[inline(always)]
    fn widen(operand: &MatrixOperand, wave: &Wave, wide: &mut [[Self; MAX_LANE_COUNT]]) {
        let signed = operand.signed;
        match operand.element {
            Element::I32 => operand.widen_fields::<_, 32>(
                wave,
                wide,
                #[inline(always)]
                |x, _| x as i32,
            ),
            Element::Iu4 => operand.widen_fields::<_, 4>(
                wave,
                wide,
                #[inline(always)]
                |x, shift| bits::extract_field(concrete(x), shift, 4, signed).get() as i32,
            ),
            _ => operand.widen_fields::<_, 8>(
                wave,
                wide,
                #[inline(always)]
                |x, shift| bits::extract_field(concrete(x), shift, 8, signed).get() as i32,
            ),
        }
    }

    #[inline(always)]
    fn pack(wide: &[[Self; MAX_LANE_COUNT]], index: usize, _: Element, _: bool) -> VectorRegister {
        VectorRegister(bytemuck::cast(wide[index]))
    }

    #[inline(always)]
    fn can_saturate(self) -> bool {
        // At most 64 products of 8-bit factors.
        self.unsigned_abs() >= (1 << 31) - (1 << 22)
    }

    #[inline(always)]
    fn add_last(self, addend: Self, saturate: bool) -> Self {
        if saturate { self.saturating_add(addend) } else { self.wrapping_add(addend) }
    }
}
