//! MFMA, SMFMAC, WMMA and SWMMAC: one matrix product, in the layout of each matrix core.

mod element;
mod layout;
mod product;
mod scaled;

use std::marker::PhantomData;

use wavetank_isa::feature::{Feature, MatrixCore};
use wavetank_isa::instruction::Role;
use wavetank_isa::table::{Element, Matrix, Type};

pub use product::WORKSPACE_REGISTER_COUNT;

use self::element::{Accumulator, MatrixOperand};
use self::layout::{Layout, Position, get_broadcast_block, get_swizzled_lane};
use self::product::{Product, ResultFlush, SparseElement, TILE_ROWS, Tile};
use super::{LowerResult, Lowering};
use crate::fault::Fault;
use crate::micro_op::Source32;
use crate::numeric::Minifloat;
use crate::state::MAX_LANE_COUNT;

impl Lowering<'_> {
    pub(super) fn lower_matrix(&mut self, matrix: Matrix) -> LowerResult {
        let modifiers = &self.instruction.modifiers;
        if matrix.a == Element::F8f6f4 && modifiers.cbsz.max(modifiers.blgp) > 4 {
            return Err(self.create_illegal_fault());
        }
        if self.instruction.get_operand(Role::Scale0).is_some() {
            return self.lower_scaled_product(matrix);
        }
        match (matrix.accumulator, matrix.n) {
            (Element::F64, 4) => self.lower_product_as::<f64, 4>(matrix),
            (Element::F64, _) => self.lower_product_as::<f64, 16>(matrix),
            (Element::I32, 4) => self.lower_product_as::<i32, 4>(matrix),
            (Element::I32, _) => self.lower_product_as::<i32, 16>(matrix),
            (_, 4) => self.lower_product_as::<f32, 4>(matrix),
            _ => self.lower_product_as::<f32, 16>(matrix),
        }
    }

    fn lower_product_as<T: Accumulator, const WIDTH: usize>(
        &mut self,
        matrix: Matrix,
    ) -> LowerResult {
        let product = self.build_product::<T, WIDTH>(matrix)?;
        self.emit_simd_op(product);
        Ok(())
    }

    fn build_product<T: Accumulator, const WIDTH: usize>(
        &mut self,
        matrix: Matrix,
    ) -> Result<Product<T, WIDTH>, Fault> {
        let (dialect, modifiers) = (self.config.dialect, &self.instruction.modifiers);
        let core = dialect.set.get_matrix_core().ok_or_else(|| self.create_illegal_fault())?;
        let layout = Layout { matrix, core, wave: dialect.wave };
        // gfx11 keeps a 16-bit result in one half of each register.
        let half = (core == MatrixCore::Rdna3 && matrix.accumulator.get_bit_width(0) == 16)
            .then_some(usize::from(modifiers.op_sel >> 2 & 1));
        let addend = if matrix.sparse { Role::Dst } else { Role::Src2 };
        let operands =
            [(Role::Src0, matrix.a, 0), (Role::Src1, matrix.b, 1), (addend, matrix.accumulator, 2)];
        Ok(Product {
            operands: operands.map(|(role, element, index)| {
                self.build_matrix_operand(matrix, role, element, index)
            }),
            tiles: self.build_tiles(&layout, WIDTH, half),
            sparse: matrix
                .sparse
                .then(|| (self.read_operand(Role::Src2).low(), self.list_sparse_elements(&layout))),
            result: self.require_vgpr(Role::Dst)?,
            write_mask: half.map_or(!0, |half| 0xffff << (16 * half)),
            saturate: match matrix.accumulator {
                Element::F16 => self.mode.saturate_narrow,
                element => element == Element::I32 && modifiers.clamp,
            },
            saturation_interval: match core {
                MatrixCore::Rdna3 => 16 / matrix.a.get_bit_width(0).min(16) as usize,
                MatrixCore::Cdna1
                | MatrixCore::Cdna2
                | MatrixCore::Cdna3
                | MatrixCore::Cdna4
                | MatrixCore::Rdna4 => usize::from(matrix.k).div_ceil(2),
            },
            flush: self.get_result_flush(matrix, half),
            element_type: PhantomData,
        })
    }

    /// `half` is the half of each register that a 16-bit result has on gfx11.
    fn get_result_flush(&self, matrix: Matrix, half: Option<usize>) -> Option<ResultFlush> {
        let preserved_mask = match (matrix.a, matrix.accumulator) {
            (Element::F16 | Element::Bf16, Element::F32 | Element::Bf16) => {
                if self.has_feature(Feature::DotFlushesDenormals) {
                    1 << 31
                } else if self.has_feature(Feature::WmmaFlushesDenormals) {
                    0
                } else {
                    return None;
                }
            }
            _ => return None,
        };
        let shift = if half == Some(0) { 16 } else { 0 };
        Some(ResultFlush { exponent_mask: f32::INFINITY.to_bits() >> shift, preserved_mask })
    }

    /// Whether denormal elements of A and B count as zero.
    fn flushes_factors(&self, element: Element) -> bool {
        let flushes_16_bit = self.has_feature(Feature::DotFlushesDenormals);
        match element {
            Element::F16 => flushes_16_bit,
            Element::Bf16 => flushes_16_bit || self.has_feature(Feature::WmmaFlushesDenormals),
            Element::F32 => self.mode.single.flush_inputs,
            _ => false,
        }
    }

    /// The `neg` and `neg_hi` bits that act on each of A, B and C.
    fn get_sign_modifiers(&self, matrix: Matrix) -> [u8; 2] {
        let modifiers = &self.instruction.modifiers;
        [modifiers.neg, modifiers.neg_hi].map(|bits| match matrix.a {
            Element::Fp8 | Element::Bf8 => 0,
            // B is negated after selection, so its bits pair with the halves of the stored A.
            Element::F16 | Element::Bf16 if matrix.sparse => bits & 4 | (bits ^ bits >> 1) & 1,
            _ => bits,
        })
    }

    fn build_matrix_operand(
        &mut self,
        matrix: Matrix,
        role: Role,
        element: Element,
        index: u8,
    ) -> MatrixOperand {
        let [neg, neg_hi] = self.get_sign_modifiers(matrix);
        let [neg, neg_hi, blgp] =
            [neg, neg_hi, self.instruction.modifiers.blgp].map(|bits| bits >> index & 1 != 0);
        let sign = |negated: bool, bit: u32| u32::from(negated) << bit;
        let (ty, sign_masks) = match element {
            // From gfx942, `blgp` of a double-precision product holds `neg`.
            Element::F64 => {
                (Type::F64, [0, sign(blgp && self.has_feature(Feature::MfmaF64Neg), 31)])
            }
            Element::F32 => (Type::F32, [sign(neg, 31); 2]),
            Element::F16 | Element::Bf16 => {
                let ty = if element == Element::F16 { Type::F16 } else { Type::Bf16 };
                (ty, [sign(neg, 15) | sign(if index == 2 { neg } else { neg_hi }, 31); 2])
            }
            _ => (Type::U32, [0; 2]),
        };
        // A constant applies to every element.
        let constant = self.read_operand_as(role, ty).0;
        let get_dword = |dword: usize| match (self.find_vgpr(role), ty) {
            (Some(vgpr), _) => Source32::vgpr(vgpr.offset_by(dword)),
            (None, Type::F64) => constant[dword % 2],
            (None, Type::F16 | Type::Bf16) => {
                Source32 { xor_mask: (constant[0].xor_mask & 0xffff) * 0x1_0001, ..constant[0] }
            }
            (None, _) => constant[0],
        };
        MatrixOperand {
            dwords: (0..self.instruction.count_dwords(role) as usize)
                .map(|dword| get_dword(dword).xor_with(sign_masks[dword % 2]))
                .collect(),
            element,
            format: self.get_matrix_format(element, index),
            flush: index < 2 && self.flushes_factors(element),
            signed: element == Element::I8 || neg,
            forced_sign: (index == 2 && neg_hi).then_some(neg),
            is_replicated: index < 2 && self.has_feature(Feature::WmmaReplicatesInputs),
        }
    }

    fn get_matrix_format(&self, element: Element, index: u8) -> Minifloat {
        let modifiers = &self.instruction.modifiers;
        match (element, if index == 0 { modifiers.cbsz } else { modifiers.blgp }) {
            (Element::F16, _) => Minifloat::F16,
            (Element::Bf16, _) => Minifloat::BF16,
            (Element::F8f6f4, 0) => Minifloat::FP8,
            (Element::F8f6f4, 2) => Minifloat::FP6,
            (Element::F8f6f4, 3) => Minifloat::BF6,
            (Element::F8f6f4, 4) => Minifloat::FP4,
            _ => self.get_float8_format(element),
        }
    }

    fn build_tiles(&self, layout: &Layout, width: usize, half: Option<usize>) -> Vec<Tile> {
        let (matrix, modifiers) = (layout.matrix, &self.instruction.modifiers);
        let [m, n, depth, blocks] = [matrix.m, matrix.n, matrix.k, matrix.blocks].map(usize::from);
        let swizzles = !matrix.sparse && !matches!(matrix.a, Element::F64 | Element::F8f6f4);
        let (cbsz, blgp) = if swizzles {
            (modifiers.cbsz.min(blocks.ilog2() as u8), modifiers.blgp)
        } else {
            (0, 0)
        };
        let mut tiles = Vec::new();
        for block in 0..blocks {
            for (i, j) in
                (0..m).step_by(TILE_ROWS).flat_map(|i| (0..n).step_by(width).map(move |j| (i, j)))
            {
                let term = |k| {
                    let a = layout.locate_input(
                        get_broadcast_block(block, cbsz, modifiers.abid),
                        i,
                        k,
                        depth,
                        matrix.a.get_bit_width(modifiers.cbsz),
                    );
                    let b = layout.locate_input(
                        block,
                        j,
                        k,
                        depth,
                        matrix.b.get_bit_width(modifiers.blgp),
                    );
                    [a.index(), Position { lane: get_swizzled_lane(b.lane, blgp), ..b }.index()]
                };
                let result = |tile_row: usize| {
                    let position = layout.locate_output(block, i + tile_row, j);
                    Position {
                        element: half.map_or(position.element, |half| 2 * position.element + half),
                        ..position
                    }
                    .index()
                };
                tiles.push(Tile {
                    terms: (0..depth).map(term).collect(),
                    results: std::array::from_fn(result),
                });
            }
        }
        tiles
    }

    /// A sparse A stores two of every four elements along K, with two index bits for each.
    fn list_sparse_elements(&self, layout: &Layout) -> Vec<SparseElement> {
        let (matrix, modifiers) = (layout.matrix, &self.instruction.modifiers);
        let (depth, bits) = (usize::from(matrix.k), matrix.a.get_bit_width(0));
        let index_set = match layout.core {
            MatrixCore::Cdna1 | MatrixCore::Cdna2 | MatrixCore::Cdna3 | MatrixCore::Cdna4 => {
                if modifiers.cbsz == 0 {
                    modifiers.abid
                } else {
                    0
                }
            }
            MatrixCore::Rdna3 | MatrixCore::Rdna4 => modifiers.op_sel & 3,
        };
        let first_bit = usize::from(index_set) * 2 * layout.count_per_lane(depth / 2, bits);
        let stored = |(i, index): (usize, usize)| {
            let position = layout.locate_input(0, i, index, depth / 2, bits);
            SparseElement {
                source: position.index(),
                lane: (position.lane % MAX_LANE_COUNT) as u8,
                shift: ((first_bit + 2 * position.element) % 32) as u8,
                destinations: std::array::from_fn(|choice| {
                    layout.locate_input(0, i, index / 2 * 4 + choice, depth, bits).index()
                }),
            }
        };
        (0..usize::from(matrix.m))
            .flat_map(|i| (0..depth / 2).map(move |index| (i, index)))
            .map(stored)
            .collect()
    }
}
