//! `v_mfma_scale`: each block of 32 elements along K has a power-of-two scale.

use fearless_simd::Simd;
use wavetank_isa::instruction::Role;
use wavetank_isa::table::{Matrix, Type};

use super::product::{Product, TILE_ROWS};
use crate::fault::ExecResult;
use crate::ir::concrete;
use crate::lower::{LowerResult, Lowering};
use crate::memory::ExecContext;
use crate::micro_op::{SimdMicroOp, Source32};
use crate::numeric::{Float, ldexp};
use crate::state::{MAX_LANE_COUNT, VectorRegister, Wave};

const SCALE_BLOCK_LENGTH: usize = 32;
const WIDTH: usize = 16;
const NAN_SCALE: u32 = 255;

/// One exponent byte per lane: first those of the first block along K, then those of the next.
#[derive(Clone, Copy)]
struct Scales {
    source: Source32,
    shift: u32,
}

impl Scales {
    #[inline(always)]
    fn read_exponents(self, wave: &Wave) -> VectorRegister {
        let dwords = self.source.read_lanes(wave);
        VectorRegister::from_fn(|lane| dwords.0[lane] >> self.shift & 0xff)
    }
}

struct ScaledProduct {
    product: Product<f32, WIDTH>,
    scales: [Scales; 2],
    side: usize,
}

impl SimdMicroOp for ScaledProduct {
    #[inline(always)]
    fn execute<S: Simd>(&self, _: S, wave: &mut Wave, context: &mut ExecContext) -> ExecResult {
        let [a, b, c] = self.product.widen_operands(wave, context.workspace);
        let (a_scales, b_scales) =
            (self.scales[0].read_exponents(wave), self.scales[1].read_exponents(wave));
        for tile in &self.product.tiles {
            let [i, j] = tile.terms[0].map(|index| usize::from(index) % MAX_LANE_COUNT);
            for (first, terms) in
                (0..).step_by(self.side).zip(tile.terms.chunks(SCALE_BLOCK_LENGTH))
            {
                let mut sums = [[0.0; WIDTH]; TILE_ROWS];
                Product::add_terms(&mut sums, terms, a.as_flattened(), b.as_flattened());
                let rows = sums.iter().zip(tile.results).zip(&a_scales.0[first + i..]);
                for ((sums, index), &left) in rows {
                    let results = &mut c.as_flattened_mut()[usize::from(index)..][..WIDTH];
                    let right_scales = &b_scales.0[first + j..][..WIDTH];
                    for ((result, &sum), &right) in results.iter_mut().zip(sums).zip(right_scales) {
                        let scaled =
                            ldexp(concrete(sum), concrete((left + right) as i32 - 2 * f32::BIAS))
                                .get();
                        *result += if left.max(right) == NAN_SCALE { f32::NAN } else { scaled };
                    }
                }
            }
        }
        self.product.write_result(wave, c);
        Ok(())
    }
}

impl Lowering<'_> {
    pub(super) fn lower_scaled_product(&mut self, matrix: Matrix) -> LowerResult {
        let scales = [(Role::Scale0, 0), (Role::Scale1, 1)].map(|(role, index)| {
            let modifiers = &self.instruction.modifiers;
            let byte = modifiers.op_sel >> index & 1 | (modifiers.op_sel_hi >> index & 1) << 1;
            // A constant or an SGPR supplies the exponent of an `f32`, whichever byte is selected.
            let shift = if self.find_vgpr(role).is_some() { 8 * u32::from(byte) } else { 23 };
            Scales { source: self.read_operand_as(role, Type::F32).low(), shift }
        });
        let product = self.build_product(matrix)?;
        self.emit_simd_op(ScaledProduct { product, scales, side: matrix.m.into() });
        Ok(())
    }
}
