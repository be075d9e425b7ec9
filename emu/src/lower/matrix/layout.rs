//! The lane and register of each matrix element, as AMD's matrix instruction calculator gives them.

use wavetank_isa::feature::MatrixCore::{self, *};
use wavetank_isa::set::WaveSize;
use wavetank_isa::table::Matrix;

use crate::state::MAX_LANE_COUNT;

/// The `element`-th value of a lane, counted through an operand's registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub element: usize,
    pub lane: usize,
}

impl Position {
    /// The index in a widened operand, which has one register for each element.
    pub fn index(self) -> u16 {
        (self.element * MAX_LANE_COUNT + self.lane) as u16
    }
}

pub struct Layout {
    pub matrix: Matrix,
    pub core: MatrixCore,
    pub wave: WaveSize,
}

impl Layout {
    /// Returns how many of an input's `depth` elements along K one lane holds.
    pub fn count_per_lane(&self, depth: usize, bits: u32) -> usize {
        let lanes_per_k = usize::from(self.matrix.m) * usize::from(self.matrix.blocks);
        match self.core {
            Rdna3 => depth,
            // No lane holds less than a register.
            Cdna1 | Cdna2 | Cdna3 | Cdna4 | Rdna4 => (depth * lanes_per_k
                / self.wave.lane_count() as usize)
                .max(32 / bits.min(32) as usize),
        }
    }

    /// Locates element `k` of row `line` of A, or of column `line` of B. On gfx12 this orders K
    /// differently from the hardware, but equally for A and B, which gives the same product.
    pub fn locate_input(
        &self,
        block: usize,
        line: usize,
        k: usize,
        depth: usize,
        bits: u32,
    ) -> Position {
        let (side, blocks) = (usize::from(self.matrix.m), usize::from(self.matrix.blocks));
        let per_lane = self.count_per_lane(depth, bits);
        // On gfx950, eight registers are laid out as two operands of four, each half as deep.
        if matches!(self.core, Cdna1 | Cdna2 | Cdna3 | Cdna4) && per_lane * bits as usize == 256 {
            let half = self.locate_input(block, line, k % (depth / 2), depth / 2, bits);
            return Position { element: half.element + k / (depth / 2) * per_lane / 2, ..half };
        }
        let group = match k / per_lane {
            group if self.core == Rdna4 && depth / per_lane == 4 => group % 2 * 2 + group / 2,
            group => group,
        };
        Position { element: k % per_lane, lane: (group * blocks + block) * side + line }
    }

    /// Locates row `i` and column `j` of C and D.
    pub fn locate_output(&self, block: usize, i: usize, j: usize) -> Position {
        let (m, n) = (usize::from(self.matrix.m), usize::from(self.matrix.n));
        let lane_count = self.wave.lane_count() as usize;
        match (self.core, self.wave) {
            (Rdna3, _) => Position { element: i * n / lane_count, lane: (i * n + j) % lane_count },
            (Rdna4, WaveSize::Wave32) => Position { element: i % 8, lane: i / 8 * 16 + j },
            (Rdna4, WaveSize::Wave64) => {
                Position { element: i % 4, lane: i / 4 % 2 * 32 + i / 8 * 16 + j }
            }
            (Cdna1 | Cdna2 | Cdna3 | Cdna4, _) => {
                // Rows form bands of height 4, or 1 for `f64`, and bands occupy adjacent lanes.
                let height = if self.matrix.accumulator.get_bit_width(0) == 64 { 1 } else { 4 };
                let (bands, blocks) = (lane_count / n, lane_count.div_ceil(n * m / height));
                Position {
                    element: block * (m * n / lane_count)
                        + i / (height * bands) * height
                        + i % height,
                    lane: (block % blocks + i / height % bands * blocks) * n + j,
                }
            }
        }
    }
}

/// `cbsz` and `abid`: the block whose A is broadcast to `block`.
pub fn get_broadcast_block(block: usize, cbsz: u8, abid: u8) -> usize {
    let group = (1 << cbsz) - 1;
    block & !group | usize::from(abid) & group
}

/// `blgp`: the lane whose B is used in place of `lane`'s.
pub fn get_swizzled_lane(lane: usize, blgp: u8) -> usize {
    match blgp {
        0 => lane,
        1 => lane % 32,
        2 => lane % 32 + 32,
        3 => (lane + 16) % 64,
        _ => lane % 16 + 16 * usize::from(blgp & 3),
    }
}
