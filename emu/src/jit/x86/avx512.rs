//! AVX-512, which has an instruction for every IR opcode.

use iced_x86::Code::{self, *};
use iced_x86::Register::{self, EAX};

use super::assembler::{Assembler, MemoryOperand};
use super::isel::{Representation, Selector, imm8};
use super::regalloc::{Argument::*, MachineBlock, RegClass, VReg};
use super::vector_isa::VectorIsa;
use crate::ir::NodeId;
use crate::ir::Opcode::{self, *};
use crate::ir::Type::{self, *};
use crate::state::VgprIndex;

pub struct Avx512;

impl VectorIsa for Avx512 {
    const VECTOR: RegClass = RegClass {
        first: Register::ZMM0,
        count: 32,
        first_half: Register::YMM0,
        size_bytes: 64,
        load: EVEX_Vmovdqa32_zmm_k1z_zmmm512,
        store: EVEX_Vmovdqa32_zmmm512_k1z_zmm,
    };
    /// `k0` cannot mask an instruction.
    const MASK: RegClass = RegClass {
        first: Register::K1,
        count: 7,
        first_half: Register::None,
        size_bytes: 2,
        load: VEX_Kmovw_kr_km16,
        store: VEX_Kmovw_m16_kr,
    };
    const BROADCASTS: [Code; 2] =
        [EVEX_Vpbroadcastd_zmm_k1z_xmmm32, EVEX_Vpbroadcastq_zmm_k1z_xmmm64];
    const LOADS: [Code; 3] = [
        EVEX_Vpmovzxbd_zmm_k1z_xmmm128,
        EVEX_Vpmovzxwd_zmm_k1z_ymmm256,
        EVEX_Vmovdqu32_zmm_k1z_zmmm512,
    ];
    const STORES: [Option<Code>; 3] = [
        Some(EVEX_Vpmovdb_xmmm128_k1z_zmm),
        Some(EVEX_Vpmovdw_ymmm256_k1z_zmm),
        Some(EVEX_Vmovdqu32_zmmm512_k1z_zmm),
    ];
    const ADD: Code = EVEX_Vpaddd_zmm_k1z_zmm_zmmm512b32;
    const AND: Code = EVEX_Vpandd_zmm_k1z_zmm_zmmm512b32;
    const SHIFT_RIGHT: Code = EVEX_Vpsrlq_zmm_k1z_zmmm512b64_imm8;
    const MULTIPLY: Code = EVEX_Vpmuludq_zmm_k1z_zmm_zmmm512b64;
    const OR: Code = EVEX_Vpord_zmm_k1z_zmm_zmmm512b32;
    const XOR: Code = EVEX_Vpxord_zmm_k1z_zmm_zmmm512b32;

    fn mask_from_eax(selector: &mut Selector<Self>) -> VReg {
        selector.block.push_with_def(Self::MASK, VEX_Kmovw_kr_r32, &[Fixed(EAX.into())])
    }

    fn mask_to_eax(selector: &mut Selector<Self>, mask: VReg) {
        selector.block.push_without_def(VEX_Kmovw_r32_kr, &[Fixed(EAX.into()), Full(mask)]);
    }

    fn store_vgpr(selector: &mut Selector<Self>, vgpr: VgprIndex, value: VReg, mask: VReg) {
        selector.block.push_without_def(
            Self::VECTOR.store,
            &[Fixed(MemoryOperand::VgprChunk(vgpr).into()), Full(value)],
        );
        selector.block.get_last_mut().mask = Some(mask);
    }

    fn select_operation(
        selector: &mut Selector<Self>,
        opcode: Opcode,
        ty: Type,
        operands: &[NodeId],
    ) -> Option<Vec<VReg>> {
        let code = || Some(get_codes(opcode, ty)?[usize::from(ty.is_wide())]);
        Some(match (opcode, operands) {
            (Join, &[low, high]) => {
                let halves = [low, high].map(|id| selector.get_vreg(id, Representation::Dwords));
                Self::zip(&mut selector.block, selector.out, halves).into()
            }
            (Low | High, &[whole]) => {
                let (qwords, odd) = (selector.get_qword_pair(whole), u32::from(opcode == High));
                vec![permute(&mut selector.block, selector.out, qwords, |index| 2 * index + odd)]
            }
            (Convert(to), &[x]) => selector.convert(code()?, x, ty, to),
            (Select, &[condition, a, b]) => selector.select(code()?, condition, [a, b], ty),
            _ if selector.is_not(opcode, ty, operands) => selector.emit_per_register(
                Self::MASK,
                VEX_Knotw_kr_kr,
                (opcode, ty),
                &operands[..1],
            ),
            _ if opcode.get_result_type(ty) == Bool => {
                match selector.emit_per_register(Self::MASK, code()?, (opcode, ty), operands)[..] {
                    [first, second] => {
                        let halves = [Full(second), Full(first)];
                        vec![selector.block.push_with_def(
                            Self::MASK,
                            VEX_Kunpckbw_kr_kr_kr,
                            &halves,
                        )]
                    }
                    ref whole => whole.into(),
                }
            }
            _ => selector.emit_per_register(Self::VECTOR, code()?, (opcode, ty), operands),
        })
    }

    fn test_zero(block: &mut MachineBlock, vector: VReg) {
        let condition =
            block.push_with_def(Self::MASK, EVEX_Vptestmd_kr_k1_zmm_zmmm512b32, &[Full(vector); 2]);
        block.push_without_def(VEX_Kortestw_kr_kr, &[Full(condition); 2]);
    }

    fn unzip(block: &mut MachineBlock, out: &mut Assembler, vectors: [VReg; 2]) -> [VReg; 2] {
        [0, 1].map(|odd| permute(block, out, vectors, |index| 2 * index + odd))
    }

    fn zip(block: &mut MachineBlock, out: &mut Assembler, vectors: [VReg; 2]) -> [VReg; 2] {
        [0, 8].map(|first| permute(block, out, vectors, |index| first + index / 2 + index % 2 * 16))
    }
}

/// Selects result dword `index` as dword `source(index)` of the 32 in `vectors`.
fn permute(
    block: &mut MachineBlock,
    out: &mut Assembler,
    vectors: [VReg; 2],
    source: impl Fn(u32) -> u32,
) -> VReg {
    let class = Avx512::VECTOR;
    let sources = block.define_constant(class, out, source);
    let permuted =
        block.push_with_def(class, EVEX_Vpermi2d_zmm_k1z_zmm_zmmm512b32, &vectors.map(Full));
    block.get_last_mut().tied_operand = Some(sources);
    permuted
}

impl Selector<'_, Avx512> {
    fn select(
        &mut self,
        blend: Code,
        condition: NodeId,
        [a, b]: [NodeId; 2],
        ty: Type,
    ) -> Vec<VReg> {
        let mut condition = self.get_vreg(condition, Representation::Mask);
        let select_register = |representation| {
            if representation == Representation::Qwords(1) {
                condition = self.block.push_with_def(
                    Avx512::MASK,
                    VEX_Kshiftrw_kr_kr_imm8,
                    &[Full(condition), imm8(8)],
                );
            }
            let sources = [b, a].map(|id| Full(self.get_vreg(id, representation)));
            let chosen = self.emit_vector_op(blend, &sources);
            self.block.get_last_mut().mask = Some(condition);
            chosen
        };
        Representation::iter_for_type(ty).map(select_register).collect()
    }

    fn convert(&mut self, code: Code, x: NodeId, from: Type, to: Type) -> Vec<VReg> {
        if from.is_wide() {
            let [low, high] = self.get_qword_pair(x).map(|half_chunk| {
                self.block.push_with_half_def(Avx512::VECTOR, code, &[Full(half_chunk)])
            });
            let insert = EVEX_Vinserti64x4_zmm_k1z_zmm_ymmm256_imm8;
            return vec![self.emit_vector_op(insert, &[Full(low), Half(high), imm8(1)])];
        }
        let x = self.get_vreg(x, Representation::Dwords);
        if !to.is_wide() {
            return vec![self.emit_vector_op(code, &[Full(x)])];
        }
        let extract = EVEX_Vextracti64x4_ymmm256_k1z_zmm_imm8;
        let upper = self.block.push_with_half_def(Avx512::VECTOR, extract, &[Full(x), imm8(1)]);
        [x, upper].map(|half_chunk| self.emit_vector_op(code, &[Half(half_chunk)])).into()
    }
}

/// Returns the instructions for 32-bit and for 64-bit operands.
#[rustfmt::skip]
fn get_codes(opcode: Opcode, ty: Type) -> Option<[Code; 2]> {
    let is_comparison = matches!(opcode, Less | LessOrEqual | Equal | NotEqual);
    Some(match (opcode, ty) {
        (BitAnd, Bool) => [VEX_Kandw_kr_kr_kr; 2],
        (BitOr, Bool) => [VEX_Korw_kr_kr_kr; 2],
        (BitXor, Bool) => [VEX_Kxorw_kr_kr_kr; 2],
        (_, Bool) => return None,

        (BitAnd, _) => [EVEX_Vpandd_zmm_k1z_zmm_zmmm512b32, EVEX_Vpandq_zmm_k1z_zmm_zmmm512b64],
        (BitOr, _) => [EVEX_Vpord_zmm_k1z_zmm_zmmm512b32, EVEX_Vporq_zmm_k1z_zmm_zmmm512b64],
        (BitXor, _) => [EVEX_Vpxord_zmm_k1z_zmm_zmmm512b32, EVEX_Vpxorq_zmm_k1z_zmm_zmmm512b64],
        (Select, _) => [EVEX_Vpblendmd_zmm_k1z_zmm_zmmm512b32, EVEX_Vpblendmq_zmm_k1z_zmm_zmmm512b64],

        (Convert(F32), U32) => [EVEX_Vcvtudq2ps_zmm_k1z_zmmm512b32_er; 2],
        (Convert(F32), I32) => [EVEX_Vcvtdq2ps_zmm_k1z_zmmm512b32_er; 2],
        (Convert(F32), F64) => [EVEX_Vcvtpd2ps_ymm_k1z_zmmm512b64_er; 2],
        (Convert(F64), U32) => [EVEX_Vcvtudq2pd_zmm_k1z_ymmm256b32_er; 2],
        (Convert(F64), I32) => [EVEX_Vcvtdq2pd_zmm_k1z_ymmm256b32_er; 2],
        (Convert(F64), F32) => [EVEX_Vcvtps2pd_zmm_k1z_ymmm256b32_sae; 2],

        (Add, F32 | F64) => [EVEX_Vaddps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vaddpd_zmm_k1z_zmm_zmmm512b64_er],
        (Sub, F32 | F64) => [EVEX_Vsubps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vsubpd_zmm_k1z_zmm_zmmm512b64_er],
        (Mul, F32 | F64) => [EVEX_Vmulps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vmulpd_zmm_k1z_zmm_zmmm512b64_er],
        (Div, _) => [EVEX_Vdivps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vdivpd_zmm_k1z_zmm_zmmm512b64_er],
        (MulAdd, _) => [EVEX_Vfmadd231ps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vfmadd231pd_zmm_k1z_zmm_zmmm512b64_er],
        (Sqrt, _) => [EVEX_Vsqrtps_zmm_k1z_zmmm512b32_er, EVEX_Vsqrtpd_zmm_k1z_zmmm512b64_er],
        (Floor | Trunc | RoundTiesEven, _) => [EVEX_Vrndscaleps_zmm_k1z_zmmm512b32_imm8_sae, EVEX_Vrndscalepd_zmm_k1z_zmmm512b64_imm8_sae],
        (_, F32 | F64) if is_comparison => [EVEX_Vcmpps_kr_k1_zmm_zmmm512b32_imm8_sae, EVEX_Vcmppd_kr_k1_zmm_zmmm512b64_imm8_sae],

        (Add, _) => [EVEX_Vpaddd_zmm_k1z_zmm_zmmm512b32, EVEX_Vpaddq_zmm_k1z_zmm_zmmm512b64],
        (Sub, _) => [EVEX_Vpsubd_zmm_k1z_zmm_zmmm512b32, EVEX_Vpsubq_zmm_k1z_zmm_zmmm512b64],
        (Mul, _) => [EVEX_Vpmulld_zmm_k1z_zmm_zmmm512b32, EVEX_Vpmullq_zmm_k1z_zmm_zmmm512b64],
        (Shl, _) => [EVEX_Vpsllvd_zmm_k1z_zmm_zmmm512b32, EVEX_Vpsllvq_zmm_k1z_zmm_zmmm512b64],
        (LeadingZeros, _) => [EVEX_Vplzcntd_zmm_k1z_zmmm512b32, EVEX_Vplzcntq_zmm_k1z_zmmm512b64],
        (CountOnes, _) => [EVEX_Vpopcntd_zmm_k1z_zmmm512b32, EVEX_Vpopcntq_zmm_k1z_zmmm512b64],

        (Shr, I32 | I64) => [EVEX_Vpsravd_zmm_k1z_zmm_zmmm512b32, EVEX_Vpsravq_zmm_k1z_zmm_zmmm512b64],
        (Min, I32 | I64) => [EVEX_Vpminsd_zmm_k1z_zmm_zmmm512b32, EVEX_Vpminsq_zmm_k1z_zmm_zmmm512b64],
        (Max, I32 | I64) => [EVEX_Vpmaxsd_zmm_k1z_zmm_zmmm512b32, EVEX_Vpmaxsq_zmm_k1z_zmm_zmmm512b64],
        (_, I32 | I64) if is_comparison => [EVEX_Vpcmpd_kr_k1_zmm_zmmm512b32_imm8, EVEX_Vpcmpq_kr_k1_zmm_zmmm512b64_imm8],

        (Shr, _) => [EVEX_Vpsrlvd_zmm_k1z_zmm_zmmm512b32, EVEX_Vpsrlvq_zmm_k1z_zmm_zmmm512b64],
        (Min, _) => [EVEX_Vpminud_zmm_k1z_zmm_zmmm512b32, EVEX_Vpminuq_zmm_k1z_zmm_zmmm512b64],
        (Max, _) => [EVEX_Vpmaxud_zmm_k1z_zmm_zmmm512b32, EVEX_Vpmaxuq_zmm_k1z_zmm_zmmm512b64],
        _ if is_comparison => [EVEX_Vpcmpud_kr_k1_zmm_zmmm512b32_imm8, EVEX_Vpcmpuq_kr_k1_zmm_zmmm512b64_imm8],

        _ => return None,
    })
}
