//! Multiplies widened matrices in their lane layout, a few rows at a time.

use std::marker::PhantomData;

use fearless_simd::Simd;

use super::element::{Accumulator, MatrixOperand};
use crate::fault::ExecResult;
use crate::memory::ExecContext;
use crate::micro_op::{SimdMicroOp, Source32};
use crate::state::{MAX_LANE_COUNT, VectorRegister, VgprIndex, Wave};

/// The workspace registers for each of A, dense A, B and C: the maximum elements per lane.
const REGISTERS_PER_OPERAND: usize = 32;

pub const WORKSPACE_REGISTER_COUNT: usize = 4 * REGISTERS_PER_OPERAND;

/// Rows of the result that are computed together, sharing their loads of B.
pub const TILE_ROWS: usize = 4;

/// `TILE_ROWS` rows of the result, by `WIDTH` columns. Every index is into a widened operand.
pub struct Tile {
    /// For each k, the first row's element of A and the first column's of B.
    pub terms: Vec<[u16; 2]>,
    /// The first column of each row.
    pub results: [u16; TILE_ROWS],
}

/// The position in the dense matrix of one stored element of a sparse A.
pub struct SparseElement {
    pub source: u16,
    /// The lane and bit offset of the two index bits that select among `destinations`.
    pub lane: u8,
    pub shift: u8,
    pub destinations: [u16; 4],
}

/// How a denormal result becomes zero.
#[derive(Clone, Copy)]
pub struct ResultFlush {
    pub exponent_mask: u32,
    /// The sign bit, if the zero keeps it.
    pub preserved_mask: u32,
}

pub struct Product<T, const WIDTH: usize> {
    pub operands: [MatrixOperand; 3],
    pub tiles: Vec<Tile>,
    pub sparse: Option<(Source32, Vec<SparseElement>)>,
    pub result: VgprIndex,
    /// The bits of each result register that are written.
    pub write_mask: u32,
    /// For integers and `f16`.
    pub saturate: bool,
    /// The number of terms that an integer sum adds between saturations.
    pub saturation_interval: usize,
    pub flush: Option<ResultFlush>,
    pub element_type: PhantomData<T>,
}

impl<T: Accumulator, const WIDTH: usize> SimdMicroOp for Product<T, WIDTH> {
    #[inline(always)]
    fn execute<S: Simd>(&self, _: S, wave: &mut Wave, context: &mut ExecContext) -> ExecResult {
        let [a, b, c] = self.widen_operands(wave, context.workspace);
        let (a, b) = (a.as_flattened(), b.as_flattened());
        if T::ADDS_LAST && self.saturate && self.can_saturate(c) {
            for tile in &self.tiles {
                for terms in tile.terms.chunks(self.saturation_interval) {
                    Self::accumulate(tile, terms, [a, b], c.as_flattened_mut(), true);
                }
            }
        } else {
            for tile in &self.tiles {
                Self::accumulate(tile, &tile.terms, [a, b], c.as_flattened_mut(), false);
            }
        }
        self.write_result(wave, c);
        Ok(())
    }
}

impl<T: Accumulator, const WIDTH: usize> Product<T, WIDTH> {
    /// Widens A, B and C to one array of lanes for each element.
    #[inline(always)]
    pub fn widen_operands<'a>(
        &self,
        wave: &Wave,
        workspace: &'a mut [VectorRegister],
    ) -> [&'a mut [[T; MAX_LANE_COUNT]]; 3] {
        let mut chunks = workspace
            .chunks_mut(REGISTERS_PER_OPERAND)
            .map(bytemuck::cast_slice_mut::<VectorRegister, [T; MAX_LANE_COUNT]>);
        let [mut a, dense, b, c] = std::array::from_fn(|_| chunks.next().unwrap_or_default());
        for (operand, wide) in self.operands.iter().zip([&mut *a, b, c]) {
            T::widen(operand, wave, wide);
        }
        if let Some((indices, stored)) = &self.sparse {
            let indices = indices.read_lanes(wave);
            dense.fill([T::zeroed(); MAX_LANE_COUNT]);
            for element in stored {
                let destination = element.destinations
                    [(indices.0[usize::from(element.lane)] >> element.shift & 3) as usize];
                dense.as_flattened_mut()[usize::from(destination)] =
                    a.as_flattened()[usize::from(element.source)];
            }
            a = dense;
        }
        [a, b, c]
    }

    /// Writes the result in every lane: matrix instructions ignore EXEC.
    #[inline(always)]
    pub fn write_result(&self, wave: &mut Wave, c: &[[T; MAX_LANE_COUNT]]) {
        let addend = &self.operands[2];
        for (index, register) in
            wave.vgprs.get_range_mut(self.result, addend.dwords.len()).iter_mut().enumerate()
        {
            let mut new = T::pack(c, index, addend.element, self.saturate);
            if let Some(ResultFlush { exponent_mask, preserved_mask }) = self.flush {
                for bits in &mut new.0 {
                    *bits &= if *bits & exponent_mask == 0 { preserved_mask } else { !0 };
                }
            }
            *register = VectorRegister::from_fn(
                #[inline(always)]
                |lane| new.0[lane] & self.write_mask | register.0[lane] & !self.write_mask,
            );
        }
    }

    #[inline(always)]
    pub fn add_terms(sums: &mut [[T; WIDTH]; TILE_ROWS], terms: &[[u16; 2]], a: &[T], b: &[T]) {
        // Every index is a multiple of its chunk's length.
        let (a, b) = (a.as_chunks::<TILE_ROWS>().0, b.as_chunks::<WIDTH>().0);
        for &[a_index, b_index] in terms {
            let (column, row) =
                (a[usize::from(a_index) / TILE_ROWS], b[usize::from(b_index) / WIDTH]);
            for (sum, left) in sums.iter_mut().zip(column) {
                for (sum, right) in sum.iter_mut().zip(row) {
                    *sum = left.mul_add(right, *sum);
                }
            }
        }
    }

    #[inline(always)]
    fn can_saturate(&self, c: &[[T; MAX_LANE_COUNT]]) -> bool {
        // Without an early exit, the loop vectorizes.
        let mut can_saturate = false;
        for addend in c[..self.operands[2].dwords.len()].as_flattened() {
            can_saturate |= addend.can_saturate();
        }
        can_saturate
    }

    #[inline(always)]
    fn accumulate(tile: &Tile, terms: &[[u16; 2]], [a, b]: [&[T]; 2], c: &mut [T], saturate: bool) {
        let c = c.as_chunks_mut::<WIDTH>().0;
        let mut sums = [[T::zeroed(); WIDTH]; TILE_ROWS];
        if !T::ADDS_LAST {
            for (sum, &index) in sums.iter_mut().zip(&tile.results) {
                *sum = c[usize::from(index) / WIDTH];
            }
        }
        Self::add_terms(&mut sums, terms, a, b);
        for (sum, &index) in sums.iter().zip(&tile.results) {
            for (result, sum) in c[usize::from(index) / WIDTH].iter_mut().zip(sum) {
                *result = sum.add_last(*result, saturate);
            }
        }
    }
}
