//! AVX2. A mask is a vector whose lanes are all ones or zero, and some IR opcodes need several
//! instructions.
//!
//! The two registers of a 64-bit value hold lanes 0, 1, 4, 5 and lanes 2, 3, 6, 7, which is the
//! order that in-lane shuffles produce.

use iced_x86::Code::{self, *};
use iced_x86::Register::{self, EAX};

use super::assembler::{Assembler, MemoryOperand};
use super::isel::{Representation, Selector, imm8};
use super::regalloc::{Argument::*, MachineBlock, RegClass, VReg};
use super::vector_isa::VectorIsa;
use crate::ir::Opcode::{self, *};
use crate::ir::Type::{self, *};
use crate::ir::{Node, NodeId};
use crate::state::{VgprIndex, split_dwords};

pub struct Avx2;

impl VectorIsa for Avx2 {
    const VECTOR: RegClass = RegClass {
        first: Register::YMM0,
        count: 16,
        first_half: Register::XMM0,
        size_bytes: 32,
        load: VEX_Vmovdqa_ymm_ymmm256,
        store: VEX_Vmovdqa_ymmm256_ymm,
    };
    const MASK: RegClass = Self::VECTOR;
    const BROADCASTS: [Code; 2] = [VEX_Vpbroadcastd_ymm_xmmm32, VEX_Vpbroadcastq_ymm_xmmm64];
    const LOADS: [Code; 3] =
        [VEX_Vpmovzxbd_ymm_xmmm64, VEX_Vpmovzxwd_ymm_xmmm128, VEX_Vmovdqu_ymm_ymmm256];
    const STORES: [Option<Code>; 3] = [None, None, Some(VEX_Vmovdqu_ymmm256_ymm)];
    const ADD: Code = VEX_Vpaddd_ymm_ymm_ymmm256;
    const AND: Code = VEX_Vpand_ymm_ymm_ymmm256;
    const SHIFT_RIGHT: Code = VEX_Vpsrlq_ymm_ymm_imm8;
    const MULTIPLY: Code = VEX_Vpmuludq_ymm_ymm_ymmm256;
    const OR: Code = VEX_Vpor_ymm_ymm_ymmm256;
    const XOR: Code = VEX_Vpxor_ymm_ymm_ymmm256;

    fn mask_from_eax(selector: &mut Selector<Self>) -> VReg {
        let bits = selector.block.push_with_half_def(
            Self::VECTOR,
            VEX_Vmovd_xmm_rm32,
            &[Fixed(EAX.into())],
        );
        let bits = selector.emit_vector_op(Self::BROADCASTS[0], &[Half(bits)]);
        let lane_bits = selector.define_constant(|lane| 1 << lane);
        let bit = selector.emit_binary(Self::AND, bits, lane_bits);
        selector.emit_binary(VEX_Vpcmpeqd_ymm_ymm_ymmm256, bit, lane_bits)
    }

    fn mask_to_eax(selector: &mut Selector<Self>, mask: VReg) {
        selector.block.push_without_def(VEX_Vmovmskps_r32_ymm, &[Fixed(EAX.into()), Full(mask)]);
    }

    /// Blends and stores, because masked stores are very slow on some hosts.
    fn store_vgpr(selector: &mut Selector<Self>, vgpr: VgprIndex, value: VReg, mask: VReg) {
        let old = selector.load_vgpr(vgpr);
        let merged = selector.blend(mask, value, old);
        selector.block.push_without_def(
            Self::VECTOR.store,
            &[Fixed(MemoryOperand::VgprChunk(vgpr).into()), Full(merged)],
        );
    }

    fn select_operation(
        selector: &mut Selector<Self>,
        opcode: Opcode,
        ty: Type,
        operands: &[NodeId],
    ) -> Option<Vec<VReg>> {
        let s = selector;
        let results = match (opcode, ty, operands) {
            (Join, _, &[low, high]) => {
                let halves = [low, high].map(|id| s.get_vreg(id, Representation::Dwords));
                interleave_dwords(&mut s.block, halves).into()
            }
            (Low | High, _, &[whole]) => {
                let whole = s.get_qword_pair(whole);
                vec![extract_dwords(&mut s.block, whole, opcode == High)]
            }
            (Convert(to), _, &[x]) => s.convert(x, ty, to),
            (Select, _, &[condition, a, b]) => {
                let condition = s.get_vreg(condition, Representation::Mask);
                let conditions = if ty.is_wide() {
                    interleave_dwords(&mut s.block, [condition; 2])
                } else {
                    [condition; 2]
                };
                let mut conditions = conditions.into_iter();
                s.map_register_pairs(ty, [a, b], |s, a, b| {
                    s.blend(conditions.next().unwrap_or(condition), a, b)
                })
            }
            (_, _, &[x, _]) if s.is_not(opcode, ty, operands) => {
                let x = s.get_vreg(x, Representation::Mask);
                vec![s.invert(x)]
            }
            (Less | LessOrEqual | Equal | NotEqual, U32 | I32 | U64 | I64, &[a, b]) => {
                s.map_register_pairs(ty, [a, b], |s, a, b| s.compare(opcode, ty, a, b))
            }
            (Mul, U64 | I64, &[a, b]) => {
                let are_zero_extended = [a, b].map(|id| s.is_zero_extended(id));
                s.map_register_pairs(ty, [a, b], |s, a, b| s.multiply([a, b], are_zero_extended))
            }
            (Shr, I64, &[x, shift_count]) => {
                s.map_register_pairs(ty, [x, shift_count], Selector::shift_right_arithmetic)
            }
            _ => {
                let code = get_codes(opcode, ty)?[usize::from(ty.is_wide())];
                s.emit_per_register(Self::VECTOR, code, (opcode, ty), operands)
            }
        };
        Some(match results[..] {
            [first, second] if opcode.get_result_type(ty) == Bool => {
                vec![extract_dwords(&mut s.block, [first, second], false)]
            }
            _ => results,
        })
    }

    fn test_zero(block: &mut MachineBlock, vector: VReg) {
        block.push_without_def(VEX_Vptest_ymm_ymmm256, &[Full(vector); 2]);
    }

    fn unzip(block: &mut MachineBlock, _: &mut Assembler, vectors: [VReg; 2]) -> [VReg; 2] {
        let wide = swap_lane_order(block, vectors);
        [false, true].map(|high| extract_dwords(block, wide, high))
    }

    fn zip(block: &mut MachineBlock, _: &mut Assembler, vectors: [VReg; 2]) -> [VReg; 2] {
        let wide = interleave_dwords(block, vectors);
        swap_lane_order(block, wide)
    }
}

fn interleave_dwords(block: &mut MachineBlock, halves: [VReg; 2]) -> [VReg; 2] {
    [VEX_Vpunpckldq_ymm_ymm_ymmm256, VEX_Vpunpckhdq_ymm_ymm_ymmm256]
        .map(|unpack| block.push_with_def(Avx2::VECTOR, unpack, &halves.map(Full)))
}

fn extract_dwords(block: &mut MachineBlock, [first, second]: [VReg; 2], high: bool) -> VReg {
    let sources =
        [Full(first), Full(second), imm8(if high { 0b11_01_11_01 } else { 0b10_00_10_00 })];
    block.push_with_def(Avx2::VECTOR, VEX_Vshufps_ymm_ymm_ymmm256_imm8, &sources)
}

/// Converts 64-bit lanes between their natural order and the register order. It is an involution.
fn swap_lane_order(block: &mut MachineBlock, [first, second]: [VReg; 2]) -> [VReg; 2] {
    [0x20, 0x31].map(|halves| {
        let sources = [Full(first), Full(second), imm8(halves)];
        block.push_with_def(Avx2::VECTOR, VEX_Vperm2i128_ymm_ymm_ymmm256_imm8, &sources)
    })
}

impl Selector<'_, Avx2> {
    fn emit_binary(&mut self, code: Code, a: VReg, b: VReg) -> VReg {
        self.emit_vector_op(code, &[Full(a), Full(b)])
    }

    fn map_register_pairs(
        &mut self,
        ty: Type,
        operands: [NodeId; 2],
        mut combine: impl FnMut(&mut Self, VReg, VReg) -> VReg,
    ) -> Vec<VReg> {
        let select_register = |representation| {
            let [a, b] = operands.map(|id| self.get_vreg(id, representation));
            combine(self, a, b)
        };
        Representation::iter_for_type(ty).map(select_register).collect()
    }

    fn define_qword_constant(&mut self, bits: u64) -> VReg {
        self.define_constant(|index| split_dwords(bits)[index as usize % 2])
    }

    fn invert(&mut self, x: VReg) -> VReg {
        let ones = self.define_qword_constant(!0);
        self.emit_binary(Avx2::XOR, x, ones)
    }

    fn blend(&mut self, condition: VReg, a: VReg, b: VReg) -> VReg {
        self.emit_vector_op(VEX_Vblendvps_ymm_ymm_ymmm256_ymm, &[b, a, condition].map(Full))
    }

    /// AVX2 compares integers only for equality and for signed greater-than.
    fn compare(&mut self, opcode: Opcode, ty: Type, mut a: VReg, mut b: VReg) -> VReg {
        let ([equal, greater], signs) = match ty.is_wide() {
            false => {
                ([VEX_Vpcmpeqd_ymm_ymm_ymmm256, VEX_Vpcmpgtd_ymm_ymm_ymmm256], 1 << 63 | 1 << 31)
            }
            true => ([VEX_Vpcmpeqq_ymm_ymm_ymmm256, VEX_Vpcmpgtq_ymm_ymm_ymmm256], 1 << 63),
        };
        if !ty.is_signed() && matches!(opcode, Less | LessOrEqual) {
            let signs = self.define_qword_constant(signs);
            [a, b] = [a, b].map(|x| self.emit_binary(Avx2::XOR, x, signs));
        }
        let comparison = match opcode {
            Less => self.emit_binary(greater, b, a),
            LessOrEqual => self.emit_binary(greater, a, b),
            _ => self.emit_binary(equal, a, b),
        };
        if matches!(opcode, LessOrEqual | NotEqual) { self.invert(comparison) } else { comparison }
    }

    /// Whether the high half of a 64-bit value is known to be zero.
    fn is_zero_extended(&self, id: NodeId) -> bool {
        match self.graph.get_node(id) {
            Node::Constant(bits) => bits >> 32 == 0,
            Node::Apply { opcode: Join, operands: [_, Some(high), _], .. } => {
                self.graph.get_node(high) == Node::Constant(0)
            }
            _ => false,
        }
    }

    /// Long multiplication, in digits of 32 bits.
    fn multiply(&mut self, [a, b]: [VReg; 2], are_zero_extended: [bool; 2]) -> VReg {
        let multiply_dwords = Avx2::MULTIPLY;
        let mut product = self.emit_binary(multiply_dwords, a, b);
        for ((factor, other), _) in [(a, b), (b, a)]
            .into_iter()
            .zip(are_zero_extended)
            .filter(|(_, is_zero_extended)| !is_zero_extended)
        {
            let high = self.emit_vector_op(Avx2::SHIFT_RIGHT, &[Full(factor), imm8(32)]);
            let cross = self.emit_binary(multiply_dwords, high, other);
            let cross = self.emit_vector_op(VEX_Vpsllq_ymm_ymm_imm8, &[Full(cross), imm8(32)]);
            product = self.emit_binary(VEX_Vpaddq_ymm_ymm_ymmm256, product, cross);
        }
        product
    }

    /// An arithmetic shift: a negative value is inverted, shifted logically, and inverted again.
    fn shift_right_arithmetic(&mut self, x: VReg, shift_count: VReg) -> VReg {
        let zero = self.define_qword_constant(0);
        let negative = self.compare(Less, I64, x, zero);
        let positive = self.emit_binary(Avx2::XOR, x, negative);
        let shifted = self.emit_binary(VEX_Vpsrlvq_ymm_ymm_ymmm256, positive, shift_count);
        self.emit_binary(Avx2::XOR, shifted, negative)
    }

    fn convert(&mut self, x: NodeId, from: Type, to: Type) -> Vec<VReg> {
        let doubles = match (from, to) {
            (I32, F32) => {
                return self.emit_per_register(
                    Avx2::VECTOR,
                    VEX_Vcvtdq2ps_ymm_ymmm256,
                    (Convert(to), from),
                    &[x],
                );
            }
            (F64, _) => self.get_qword_pair(x),
            _ => {
                let x = self.get_vreg(x, Representation::Dwords);
                self.widen(x, from)
            }
        };
        if to == F64 {
            return doubles.into();
        }
        let narrow = VEX_Vcvtpd2ps_xmm_ymmm256;
        let [low, high] = doubles.map(|half_chunk| {
            self.block.push_with_half_def(Avx2::VECTOR, narrow, &[Full(half_chunk)])
        });
        let all = self.emit_vector_op(
            VEX_Vinserti128_ymm_ymm_xmmm128_imm8,
            &[Full(low), Half(high), imm8(1)],
        );
        vec![self.swap_middle_pairs(all)]
    }

    fn widen(&mut self, x: VReg, from: Type) -> [VReg; 2] {
        if from == U32 {
            let (signs, bias) = (
                self.define_constant(|_| 1 << 31),
                self.define_qword_constant(2f64.powi(31).to_bits()),
            );
            let signed = self.emit_binary(Avx2::XOR, x, signs);
            return self
                .widen(signed, I32)
                .map(|half_chunk| self.emit_binary(VEX_Vaddpd_ymm_ymm_ymmm256, half_chunk, bias));
        }
        let low = self.swap_middle_pairs(x);
        let high = self.block.push_with_half_def(
            Avx2::VECTOR,
            VEX_Vextracti128_xmmm128_ymm_imm8,
            &[Full(low), imm8(1)],
        );
        let code = if from == F32 { VEX_Vcvtps2pd_ymm_xmmm128 } else { VEX_Vcvtdq2pd_ymm_xmmm128 };
        [low, high].map(|half_chunk| self.emit_vector_op(code, &[Half(half_chunk)]))
    }

    fn swap_middle_pairs(&mut self, x: VReg) -> VReg {
        self.emit_vector_op(VEX_Vpermq_ymm_ymmm256_imm8, &[Full(x), imm8(0b11_01_10_00)])
    }
}

/// Returns the instructions for 32-bit and for 64-bit operands.
#[rustfmt::skip]
fn get_codes(opcode: Opcode, ty: Type) -> Option<[Code; 2]> {
    Some(match (opcode, ty) {
        (BitAnd, _) => [Avx2::AND; 2],
        (BitOr, _) => [VEX_Vpor_ymm_ymm_ymmm256; 2],
        (BitXor, _) => [Avx2::XOR; 2],
        (_, Bool) => return None,

        (Add, F32 | F64) => [VEX_Vaddps_ymm_ymm_ymmm256, VEX_Vaddpd_ymm_ymm_ymmm256],
        (Sub, F32 | F64) => [VEX_Vsubps_ymm_ymm_ymmm256, VEX_Vsubpd_ymm_ymm_ymmm256],
        (Mul, F32 | F64) => [VEX_Vmulps_ymm_ymm_ymmm256, VEX_Vmulpd_ymm_ymm_ymmm256],
        (Div, _) => [VEX_Vdivps_ymm_ymm_ymmm256, VEX_Vdivpd_ymm_ymm_ymmm256],
        (MulAdd, _) => [VEX_Vfmadd231ps_ymm_ymm_ymmm256, VEX_Vfmadd231pd_ymm_ymm_ymmm256],
        (Sqrt, _) => [VEX_Vsqrtps_ymm_ymmm256, VEX_Vsqrtpd_ymm_ymmm256],
        (Floor | Trunc | RoundTiesEven, _) => [VEX_Vroundps_ymm_ymmm256_imm8, VEX_Vroundpd_ymm_ymmm256_imm8],
        (Less | LessOrEqual | Equal | NotEqual, _) => [VEX_Vcmpps_ymm_ymm_ymmm256_imm8, VEX_Vcmppd_ymm_ymm_ymmm256_imm8],

        (Add, _) => [VEX_Vpaddd_ymm_ymm_ymmm256, VEX_Vpaddq_ymm_ymm_ymmm256],
        (Sub, _) => [VEX_Vpsubd_ymm_ymm_ymmm256, VEX_Vpsubq_ymm_ymm_ymmm256],
        (Shl, _) => [VEX_Vpsllvd_ymm_ymm_ymmm256, VEX_Vpsllvq_ymm_ymm_ymmm256],
        (Shr, U32 | U64) => [VEX_Vpsrlvd_ymm_ymm_ymmm256, VEX_Vpsrlvq_ymm_ymm_ymmm256],
        (Shr, I32) => [VEX_Vpsravd_ymm_ymm_ymmm256; 2],
        (Mul, U32 | I32) => [VEX_Vpmulld_ymm_ymm_ymmm256; 2],
        (Min, U32) => [VEX_Vpminud_ymm_ymm_ymmm256; 2],
        (Min, I32) => [VEX_Vpminsd_ymm_ymm_ymmm256; 2],
        (Max, U32) => [VEX_Vpmaxud_ymm_ymm_ymmm256; 2],
        (Max, I32) => [VEX_Vpmaxsd_ymm_ymm_ymmm256; 2],
        _ => return None,
    })
}
