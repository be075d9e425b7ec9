//! Registers and constants, with their input modifiers.

use std::fmt::Result;

use super::Printer;
use crate::instruction::{Encoding, InlineFloat, Operand, Role, Special};
use crate::set::Generation;
use crate::table::{Element, Op, OperandConstraint, OperandSpec, Type};

/// An inline float's text, and its bits in each format.
struct Float {
    text: &'static str,
    f16: u32,
    bf16: u32,
    f32: u32,
}

/// In the order of [`InlineFloat`].
const FLOATS: [Float; 9] = [
    Float { text: "0.5", f16: 0x3800, bf16: 0x3f00, f32: 0x3f00_0000 },
    Float { text: "-0.5", f16: 0xb800, bf16: 0xbf00, f32: 0xbf00_0000 },
    Float { text: "1.0", f16: 0x3c00, bf16: 0x3f80, f32: 0x3f80_0000 },
    Float { text: "-1.0", f16: 0xbc00, bf16: 0xbf80, f32: 0xbf80_0000 },
    Float { text: "2.0", f16: 0x4000, bf16: 0x4000, f32: 0x4000_0000 },
    Float { text: "-2.0", f16: 0xc000, bf16: 0xc000, f32: 0xc000_0000 },
    Float { text: "4.0", f16: 0x4400, bf16: 0x4080, f32: 0x4080_0000 },
    Float { text: "-4.0", f16: 0xc400, bf16: 0xc080, f32: 0xc080_0000 },
    Float { text: "0.15915494", f16: 0x3118, bf16: 0x3e22, f32: 0x3e22_f983 },
];

impl Printer<'_, '_> {
    pub(super) fn write_modified_operand(
        &mut self,
        spec: &OperandSpec,
        operand: Operand,
    ) -> Result {
        let (instruction, modifiers) = (self.instruction, &self.instruction.modifiers);
        let bit = spec.role.op_sel_bit() & 0b111;
        let lists_neg =
            instruction.encoding == Encoding::Vop3p && !instruction.op.spec().is_mixed_precision();
        let (neg, abs) = (modifiers.neg & bit != 0 && !lists_neg, modifiers.abs & bit != 0);
        let sext = modifiers.sdwa.is_some_and(|sdwa| match spec.role {
            Role::Src0 => sdwa.sign_extend[0],
            Role::Src1 => sdwa.sign_extend[1],
            _ => false,
        });
        let is_constant =
            matches!(operand, Operand::Integer(_) | Operand::Float(_) | Operand::Literal(_));
        let (open, close) = match (neg, abs) {
            (false, false) if !sext => return self.write_operand(spec, operand),
            (false, false) => ("sext(", ")"),
            (false, true) => ("|", "|"),
            (true, true) => ("-|", "|"),
            // `-1` would parse as a different constant.
            (true, false) if is_constant => ("neg(", ")"),
            (true, false) => ("-", ""),
        };
        self.write_text(open)?;
        self.write_operand(spec, operand)?;
        self.write_text(close)
    }

    pub(super) fn write_operand(&mut self, spec: &OperandSpec, operand: Operand) -> Result {
        let dword_count = self.instruction.count_dwords(spec.role);
        match operand {
            Operand::Vgpr(first) => {
                self.write_registers("v", first, dword_count)?;
                self.write_half_suffix(spec)
            }
            Operand::Agpr(first) => self.write_registers("a", first, dword_count),
            Operand::Sgpr(first) => self.write_registers("s", first.into(), dword_count),
            Operand::Special(Special::Ttmp(first)) => {
                self.write_registers("ttmp", first.into(), dword_count)
            }
            Operand::Special(special) => self.write_text(get_special_name(special, dword_count)),
            Operand::Integer(value) => write!(self.out, "{value}"),
            Operand::Float(InlineFloat::InverseTwoPi) if self.is_64_bit(spec) => {
                self.write_text("0.15915494309189532")
            }
            Operand::Float(float) => {
                let Float { text, f16, .. } = FLOATS[float as usize];
                match self.get_constant_type(spec) {
                    Type::U16 | Type::I16 => write!(self.out, "{f16:#x}"),
                    _ => self.write_text(text),
                }
            }
            Operand::Literal(value) => self.write_literal(spec, value),
        }
    }

    fn write_registers(&mut self, file: &str, first: u16, dword_count: u32) -> Result {
        self.write_text(file)?;
        match dword_count {
            1 => write!(self.out, "{first}"),
            _ => write!(self.out, "[{first}:{}]", u32::from(first) + dword_count - 1),
        }
    }

    /// LLVM 22 names halves on gfx11 only. On gfx12 it cannot read a short encoding's high half.
    fn write_half_suffix(&mut self, spec: &OperandSpec) -> Result {
        let instruction = self.instruction;
        let generation = instruction.dialect.generation();
        if generation < Generation::Gfx11 {
            return Ok(());
        }
        let is_shift = spec.role == Role::Src2
            && matches!(instruction.op, Op::v_alignbit_b32 | Op::v_alignbyte_b32);
        let is_high = instruction.modifiers.op_sel & spec.role.op_sel_bit() != 0;
        let is_named = match instruction.encoding {
            Encoding::Vop1 | Encoding::Vop2 | Encoding::Vopc => {
                generation == Generation::Gfx11 || is_high || instruction.op == Op::v_swap_b16
            }
            Encoding::Vop3 => generation == Generation::Gfx11,
            _ => false,
        };
        if is_named && (spec.ty.is_16_bit() || is_shift) {
            self.write_text(if is_high { ".h" } else { ".l" })?;
        }
        Ok(())
    }

    fn is_64_bit(&self, spec: &OperandSpec) -> bool {
        matches!(self.get_constant_type(spec), Type::U64 | Type::I64 | Type::F64)
    }

    /// The type by which LLVM reads a constant, which is not always that of the arithmetic.
    fn get_constant_type(&self, spec: &OperandSpec) -> Type {
        let instruction = self.instruction;
        let (op, dword_count) = (instruction.op.spec(), instruction.count_dwords(spec.role));
        let has_f16_src0 =
            || op.find_operand(Role::Src0).is_some_and(|first| first.ty == Type::F16);
        match spec.ty {
            Type::Dwords(_) if op.get_matrix().is_some_and(|matrix| matrix.a == Element::F64) => {
                Type::F64
            }
            Type::Mask if dword_count == 2 => Type::U64,
            _ if !instruction.encoding.is_vector_alu() && dword_count == 1 => Type::U32,
            // The exponent of `v_ldexp_f16` and the classes of `v_cmp_class_f16`.
            Type::U16 | Type::I16 if spec.role == Role::Src1 && has_f16_src0() => Type::F16,
            ty => ty,
        }
    }

    /// A literal that an inline constant could replace is marked, so that it stays a literal.
    fn write_literal(&mut self, spec: &OperandSpec, value: u32) -> Result {
        let ty = self.get_constant_type(spec);
        let is_inline_integer = |value: i64| (-16..=64).contains(&value);
        let is_inline_float =
            |bits: fn(&Float) -> u32, value| FLOATS.iter().any(|float| bits(float) == value);
        let (dword, low) = (i64::from(value as i32), value & 0xffff);
        let could_be_inline = match ty {
            Type::F64 => return self.write_high_dword(value),
            Type::U64 | Type::I64 => is_inline_integer(value.into()),
            Type::F16 => {
                is_inline_integer((low as i16).into()) || is_inline_float(|float| float.f16, low)
            }
            Type::Bf16 => {
                is_inline_integer((low as i16).into()) || is_inline_float(|float| float.bf16, low)
            }
            Type::F16x2 if self.splats_constants() => {
                is_inline_integer(dword)
                    || value >> 16 == low && is_inline_float(|float| float.f16, low)
            }
            Type::F16x2 => is_inline_integer(dword) || is_inline_float(|float| float.f16, value),
            Type::Bf16x2 => is_inline_integer(dword) || is_inline_float(|float| float.bf16, value),
            _ => is_inline_integer(dword) || is_inline_float(|float| float.f32, value),
        };
        match spec.constraint {
            _ if self.instruction.op == Op::s_setreg_imm32_b32 => self.write_plain_dword(value),
            OperandConstraint::Literal => write!(self.out, "{value:#x}"),
            _ if could_be_inline => write!(self.out, "lit({value:#x})"),
            _ => write!(self.out, "{:#x}", if ty.is_16_bit() { low } else { value }),
        }
    }

    fn splats_constants(&self) -> bool {
        self.instruction.op == Op::v_pk_fmac_f16
            && self.instruction.dialect.generation() >= Generation::Gfx11
    }

    /// The literal of an F64 operand, which is its high half.
    fn write_high_dword(&mut self, value: u32) -> Result {
        let number = f64::from_bits(u64::from(value) << 32);
        match FLOATS.iter().find(|float| f64::from(f32::from_bits(float.f32)) == number) {
            Some(float) => self.write_text(float.text),
            None if value == 0 => self.write_text("0"),
            None => write!(self.out, "{value:#x}"),
        }
    }

    fn write_plain_dword(&mut self, value: u32) -> Result {
        match FLOATS.iter().find(|float| float.f32 == value) {
            Some(float) => self.write_text(float.text),
            None if (-16..=64).contains(&(value as i32)) => write!(self.out, "{}", value as i32),
            None => write!(self.out, "{value:#x}"),
        }
    }
}

fn get_special_name(special: Special, dword_count: u32) -> &'static str {
    use Special::*;
    match (special, dword_count) {
        (VccLo, 1) => "vcc_lo",
        (VccLo, _) => "vcc",
        (VccHi, _) => "vcc_hi",
        (ExecLo, 1) => "exec_lo",
        (ExecLo, _) => "exec",
        (ExecHi, _) => "exec_hi",
        (FlatScratchLo, 1) => "flat_scratch_lo",
        (FlatScratchLo, _) => "flat_scratch",
        (FlatScratchHi, _) => "flat_scratch_hi",
        (XnackMaskLo, 1) => "xnack_mask_lo",
        (XnackMaskLo, _) => "xnack_mask",
        (XnackMaskHi, _) => "xnack_mask_hi",
        (TbaLo, 1) => "tba_lo",
        (TbaLo, _) => "tba",
        (TbaHi, _) => "tba_hi",
        (TmaLo, 1) => "tma_lo",
        (TmaLo, _) => "tma",
        (TmaHi, _) => "tma_hi",
        (Ttmp(_), _) => "ttmp",
        (M0, _) => "m0",
        (Null, _) => "null",
        (SharedBase, _) => "src_shared_base",
        (SharedLimit, _) => "src_shared_limit",
        (PrivateBase, _) => "src_private_base",
        (PrivateLimit, _) => "src_private_limit",
        (PopsExitingWaveId, _) => "src_pops_exiting_wave_id",
        (Vccz, _) => "src_vccz",
        (Execz, _) => "src_execz",
        (Scc, _) => "src_scc",
        (LdsDirect, _) => "src_lds_direct",
    }
}
