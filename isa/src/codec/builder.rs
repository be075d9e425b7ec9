//! Builds instructions from operands and modifiers.

use super::EncodeError;
use super::field_codec::Writer;
use crate::instruction::{Instruction, Modifiers, Operand, Role};
use crate::set::{Dialect, Generation};
use crate::table::{Encoding, Flags, Op, OperandConstraint, Type};

/// An instruction that has no encoding yet.
///
/// An omitted lane mask is VCC. A tied operand, such as the addend of `v_fmac_f32`, may be omitted
/// too. An atomic with a `Dst` returns the old value.
///
/// ```
/// use wavetank_isa::instruction::{Instruction, Operand::*};
/// use wavetank_isa::set::{Dialect, InstructionSet, WaveSize};
/// use wavetank_isa::table::Op;
///
/// let gfx90a = Dialect { set: InstructionSet::Gfx90a, wave: WaveSize::Wave64 };
/// let add = Instruction::builder(Op::v_add_f32, gfx90a).dst(Vgpr(3));
/// let short = add.clone().sources([Sgpr(1), Vgpr(2)]).build()?;
/// let long = add.sources([Vgpr(2), Sgpr(1)]).build()?;
/// assert_eq!(short.to_string(), "v_add_f32_e32 v3, s1, v2");
/// assert_eq!(long.to_string(), "v_add_f32_e64 v3, v2, s1");
/// # Ok::<(), wavetank_isa::codec::EncodeError>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder {
    instruction: Instruction,
    encoding: Option<Encoding>,
}

impl Instruction {
    /// Starts an instruction with no operands.
    pub fn builder(op: Op, dialect: Dialect) -> Builder {
        let mut instruction = Instruction::new_empty(op, dialect, Encoding::Sopp);
        let spec = op.spec();
        let is_mfma = spec.get_matrix().is_some() && dialect.generation() == Generation::Gfx9;
        let is_packed = !is_mfma && !spec.moves_agpr() && !spec.is_mixed_precision();
        if is_packed && op.find_opcode(dialect.set, Encoding::Vop3p).is_some() {
            instruction.modifiers.op_sel_hi = 0b111;
        }
        instruction.modifiers.lds = spec.always_loads_to_lds();
        Builder { instruction, encoding: None }
    }

    /// A builder that starts from this instruction, to change its operands.
    pub fn to_builder(&self) -> Builder {
        let mut instruction = self.clone();
        for operand in self.op.spec().operands {
            if operand.constraint == OperandConstraint::SameAs(Role::Dst) {
                instruction.operands[operand.role] = None;
            }
        }
        Builder { encoding: self.vopd_y.is_some().then_some(Encoding::Vopd), instruction }
    }
}

impl Builder {
    /// Sets any operand.
    pub fn with(mut self, role: Role, operand: Operand) -> Self {
        self.instruction.operands[role] = Some(operand);
        self
    }

    pub fn dst(self, operand: Operand) -> Self {
        self.with(Role::Dst, operand)
    }

    /// Sets `Src0` and those after it.
    pub fn sources<const N: usize>(self, operands: [Operand; N]) -> Self {
        const { assert!(N <= Role::SOURCES.len()) };
        let sources = Role::SOURCES.into_iter().zip(operands);
        sources.fold(self, |builder, (role, operand)| builder.with(role, operand))
    }

    pub fn immediate(self, immediate: u16) -> Self {
        self.modify(|modifiers| modifiers.immediate = immediate)
    }

    pub fn offset(self, offset: i32) -> Self {
        self.modify(|modifiers| modifiers.offset = offset)
    }

    /// Sets any other modifier.
    pub fn modify(mut self, change: impl FnOnce(&mut Modifiers)) -> Self {
        change(&mut self.instruction.modifiers);
        self
    }

    /// Forces `encoding`, even if a shorter one exists.
    pub fn encoding(mut self, encoding: Encoding) -> Self {
        self.encoding = Some(encoding);
        self
    }

    /// Makes this the X component of a VOPD pair. Register bank conflicts are not checked.
    pub fn paired_with(mut self, vopd_y: Builder) -> Self {
        self.instruction.vopd_y =
            Some(Box::new(Instruction { encoding: Encoding::Vopd, ..vopd_y.instruction }));
        self.encoding(Encoding::Vopd)
    }

    /// Returns the instruction in the shortest encoding that can represent it, or the error of the
    /// longest.
    pub fn build(self) -> Result<Instruction, EncodeError> {
        let Self { mut instruction, encoding: requested_encoding } = self;
        if instruction.op.spec().has_optional_return()
            && instruction.get_operand(Role::Dst).is_some()
        {
            match instruction.dialect.generation() {
                Generation::Gfx12 => instruction.modifiers.cache.temporal_hint |= 1,
                _ => instruction.modifiers.cache.glc = true,
            }
        }
        let mut result = Err(EncodeError::NoOpcode(instruction.op));
        for (encoding, _) in instruction.op.iter_opcodes(instruction.dialect.set) {
            if result.is_err()
                && requested_encoding
                    .map_or(encoding != Encoding::Vopd, |requested| requested == encoding)
            {
                instruction.encoding = encoding;
                result = instruction
                    .encode_words(Writer::new_with_defaults())
                    .map(|(_, decoded)| decoded);
            }
        }
        let instruction = result?;
        check_alignment(&instruction)?;
        check_constant_bus(&instruction)?;
        Ok(instruction)
    }
}

/// SGPR pairs are aligned to 2 and longer ranges to 4. From gfx90a, VGPR and AGPR ranges are
/// aligned to 2.
fn check_alignment(instruction: &Instruction) -> Result<(), EncodeError> {
    for (role, operand) in instruction.iter_operands() {
        let dword_count = instruction.count_dwords(role);
        let is_valid = match operand {
            Operand::Sgpr(first_index) => {
                u32::from(first_index) % dword_count.next_power_of_two().min(4) == 0
            }
            Operand::Vgpr(first_index) | Operand::Agpr(first_index) => {
                let must_be_even = dword_count > 1
                    && instruction.dialect.set.has_unified_registers()
                    && instruction.op != Op::ds_read_b96_tr_b6;
                u32::from(first_index) + dword_count <= 256
                    && !(must_be_even && first_index % 2 == 1)
            }
            _ => true,
        };
        if !is_valid {
            return Err(EncodeError::Operand(instruction.op, role));
        }
    }
    Ok(())
}

/// A vector instruction reads one scalar value, or from gfx10 two.
fn check_constant_bus(instruction: &Instruction) -> Result<(), EncodeError> {
    use crate::instruction::Special::{LdsDirect, M0, Null, VccLo};
    if !instruction.encoding.is_vector_alu() {
        return Ok(());
    }
    let mut scalars = Vec::new();
    for source in instruction
        .iter_components()
        .flat_map(|component| Role::SOURCES.map(|role| component.get_operand(role)))
    {
        match source {
            Some(Operand::Special(Null | LdsDirect)) => {}
            Some(Operand::Special(M0)) if instruction.op == Op::v_writelane_b32 => {}
            Some(scalar @ (Operand::Sgpr(_) | Operand::Special(_) | Operand::Literal(_)))
                if !scalars.contains(&scalar) =>
            {
                scalars.push(scalar);
            }
            _ => {}
        }
    }
    let vcc = Operand::Special(VccLo);
    if instruction.op.spec().flags.contains(Flags::READS_VCC) && !scalars.contains(&vcc) {
        scalars.push(vcc);
    }
    let is_wide_shift =
        matches!(instruction.get_operand_type(Role::Src1), Some(Type::U64 | Type::I64))
            && instruction.get_operand_type(Role::Src0) == Some(Type::U32);
    let max_scalar_count =
        if instruction.dialect.generation() < Generation::Gfx10 || is_wide_shift { 1 } else { 2 };
    if scalars.len() > max_scalar_count {
        return Err(EncodeError::ConstantBus(instruction.op));
    }
    Ok(())
}
