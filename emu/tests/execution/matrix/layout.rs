//! The register layout of matrix elements, by the equations of AMD's matrix instruction calculator.
//! The calculator lacks gfx950's eight-register operands, which follow AMD's emulator.

use wavetank_isa::set::Generation::{self, *};
use wavetank_isa::table::{Element, Matrix};

/// A lane, and the index of an element within it.
pub type ElementLocation = (usize, usize);

#[derive(Clone, Copy)]
pub struct Layout {
    pub matrix: Matrix,
    pub generation: Generation,
    pub lane_count: usize,
}

impl Layout {
    /// Row `line` of a dense A, or column `line` of B.
    pub fn locate_input(
        self,
        block: usize,
        line: usize,
        k: usize,
        element_bits: usize,
    ) -> ElementLocation {
        let [side, depth, block_count] =
            [self.matrix.m, self.matrix.k, self.matrix.blocks].map(usize::from);
        let (group, element) = match self.generation {
            Gfx11 => (0, k),
            Gfx12 => self.locate_gfx12_input(k, element_bits),
            _ => {
                let group_count = 64 / (side * block_count);
                let run_length = if depth / group_count * element_bits == 256 {
                    128 / element_bits
                } else {
                    depth / group_count
                };
                (
                    k / run_length % group_count * block_count + block,
                    k / run_length / group_count * run_length + k % run_length,
                )
            }
        };
        (group * side + line, element)
    }

    /// The group of 16 lanes, and the element.
    fn locate_gfx12_input(self, k: usize, element_bits: usize) -> ElementLocation {
        let crossed =
            |run_length: usize| (2 * (k / run_length % 2) + k / (2 * run_length), k % run_length);
        let half = usize::from(self.matrix.k) / 2;
        match (self.lane_count, element_bits, self.matrix.k) {
            (32, 16, _) => (k / (half / 2) % 2, k / half * (half / 2) + k % (half / 2)),
            (32, _, _) | (_, 4, 16) => (k / half, k % half),
            (_, 16, _) => (k / (half / 2), k % (half / 2)),
            _ => crossed(half / 2),
        }
    }

    /// The first of the two elements that a sparse A stores for the four from `k`.
    pub fn locate_sparse_input(self, row: usize, k: usize, element_bits: usize) -> ElementLocation {
        let (side, depth) = (usize::from(self.matrix.m), usize::from(self.matrix.k));
        let (lane, element) = match self.generation {
            Gfx12 if element_bits == 4 && depth == 32 => {
                Self { lane_count: 32, ..self }.locate_input(0, row, k, element_bits)
            }
            Gfx12 => self.locate_input(0, row, k, element_bits),
            _ => (k / (depth * side / 64) * side + row, k % (depth * side / 64)),
        };
        (lane, element / 2)
    }

    pub fn locate_output(self, block: usize, i: usize, j: usize) -> ElementLocation {
        match (self.generation, self.lane_count, self.matrix.accumulator, self.matrix.m) {
            (Gfx11, lane_count, ..) => ((16 * i + j) % lane_count, 16 * i / lane_count),
            (Gfx12, 32, ..) => (16 * (i / 8) + j, i % 8),
            (Gfx12, ..) => (32 * (i / 4 % 2) + 16 * (i / 8) + j, i % 4),
            (.., Element::F64, 4) => (16 * i + 4 * block + j, 0),
            (.., Element::F64, _) => (16 * (i % 4) + j, i / 4),
            (.., 4) => (4 * block + j, i),
            (.., 16) => (16 * (i / 4) + j, 4 * block + i % 4),
            _ => (32 * (i / 4 % 2) + j, 16 * block + 4 * (i / 8) + i % 4),
        }
    }
}
