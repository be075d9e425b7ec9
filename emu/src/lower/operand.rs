//! Maps an instruction's operands to indices in the register files.

use wavetank_isa::instruction::{InlineFloat, Operand, Role, Special};
use wavetank_isa::set::WaveSize;
use wavetank_isa::table::{OperandConstraint, Type};

use super::{LowerResult, Lowering};
use crate::fault::Fault;
use crate::ir::{concrete, lane_fn};
use crate::memory::layout::{PRIVATE_APERTURE, SHARED_APERTURE};
use crate::micro_op::{Source32, Source64};
use crate::numeric::Minifloat;
use crate::state::{SgprIndex, VgprIndex};

pub const SOURCE_ROLES: [Role; 3] = [Role::Src0, Role::Src1, Role::Src2];

impl Lowering<'_> {
    /// Checks that every register operand is allocated, so that micro-ops need no bounds check.
    pub(super) fn check_operands(&self) -> LowerResult {
        let instruction = self.instruction;
        for spec in instruction.op.spec().operands {
            let Some(operand) = instruction.get_operand(spec.role) else { continue };
            let dword_count = instruction.count_dwords(spec.role);
            let check_range = |first: u32, allocated_count: u32, register: fn(u32) -> Operand| {
                let register = register(first.max(allocated_count));
                if first + dword_count <= allocated_count {
                    Ok(())
                } else {
                    Err(Fault::RegisterOutOfRange { register, allocated_count })
                }
            };
            let is_written = spec.role.is_result() || spec.constraint == OperandConstraint::Updated;
            match operand {
                Operand::Vgpr(first) => {
                    check_range(first.into(), self.config.vgpr_count, |index| {
                        Operand::Vgpr(index as u16)
                    })?
                }
                Operand::Agpr(first) => {
                    check_range(first.into(), self.config.agpr_count, |index| {
                        Operand::Agpr(index as u16)
                    })?
                }
                Operand::Sgpr(first) => {
                    check_range(first.into(), self.config.sgpr_count, |index| {
                        Operand::Sgpr(index as u8)
                    })?
                }
                Operand::Special(special) => match find_special_register(special) {
                    Some((_, max_dword_count)) if dword_count <= max_dword_count => {}
                    None if !is_written && is_read_only_source(special) => {}
                    None if !is_written => {
                        return Err(self.create_feature_fault(&format!("the operand {special:?}")));
                    }
                    _ => return Err(self.create_illegal_fault()),
                },
                _ if is_written => return Err(self.create_illegal_fault()),
                _ => {}
            }
        }
        Ok(())
    }

    /// Returns the first register of a VGPR or AGPR operand.
    pub(super) fn find_vgpr(&self, role: Role) -> Option<VgprIndex> {
        let register = match self.instruction.get_operand(role)? {
            Operand::Vgpr(index) => u32::from(index),
            Operand::Agpr(index) => self.config.vgpr_count + u32::from(index),
            _ => return None,
        };
        Some(VgprIndex::FIRST_VGPR.offset_by(register as usize))
    }

    /// Like [`Self::find_vgpr`], for an operand that is illegal in any other register file.
    pub(super) fn require_vgpr(&self, role: Role) -> Result<VgprIndex, Fault> {
        self.find_vgpr(role).ok_or_else(|| self.create_illegal_fault())
    }

    /// Returns the first register of a scalar operand. An absent operand reads as zero.
    pub(super) fn get_sgpr(&self, role: Role) -> SgprIndex {
        find_sgpr_index(self.instruction.get_operand(role)).unwrap_or(SgprIndex::ZERO)
    }

    /// Returns the destination of a scalar result.
    pub(super) fn get_result_sgprs(&self, role: Role) -> [SgprIndex; 2] {
        match self.get_sgpr(role) {
            SgprIndex::ZERO => SgprIndex::SINK.pair(),
            sgpr if self.instruction.count_dwords(role) == 1 => [sgpr, SgprIndex::SINK],
            sgpr => sgpr.pair(),
        }
    }

    /// Returns the destination of a write to EXEC.
    pub(super) fn get_exec_destination(&self) -> [SgprIndex; 2] {
        match self.config.dialect.wave {
            WaveSize::Wave32 => [SgprIndex::EXEC, SgprIndex::SINK],
            WaveSize::Wave64 => SgprIndex::EXEC.pair(),
        }
    }

    /// Returns an operand's bits before any modifier, or zero if it is absent.
    pub(super) fn read_operand(&mut self, role: Role) -> Source64 {
        self.read_operand_as(role, self.instruction.get_operand_type(role).unwrap_or(Type::U32))
    }

    /// Like [`Self::read_operand`], where `ty` determines the bits of a constant.
    pub(super) fn read_operand_as(&mut self, role: Role, ty: Type) -> Source64 {
        let Some(operand) = self.instruction.get_operand(role) else { return Source64::ZERO };
        let dword_count = self.instruction.count_dwords(role) as usize;
        let Source64([low, high]) = match operand {
            Operand::Vgpr(_) | Operand::Agpr(_) => {
                Source64::from_vgprs(self.find_vgpr(role).unwrap_or(VgprIndex::ZERO), dword_count)
            }
            Operand::Special(Special::SharedBase) => Source64::constant(SHARED_APERTURE),
            Operand::Special(Special::SharedLimit) => {
                Source64::constant(SHARED_APERTURE | 0xffff_ffff)
            }
            Operand::Special(Special::PrivateBase) => Source64::constant(PRIVATE_APERTURE),
            Operand::Special(Special::PrivateLimit) => {
                Source64::constant(PRIVATE_APERTURE | 0xffff_ffff)
            }
            Operand::Special(Special::Scc) => SgprIndex::SCC.into(),
            Operand::Special(Special::Vccz) => self.test_mask_is_zero(SgprIndex::VCC),
            Operand::Special(Special::Execz) => self.test_mask_is_zero(SgprIndex::EXEC),
            Operand::Sgpr(_) | Operand::Special(_) => {
                Source64::from_sgprs(self.get_sgpr(role).pair())
            }
            Operand::Integer(value) => Source64::constant(i64::from(value) as u64),
            Operand::Float(float) => Source64::constant(encode_inline_float(float, ty)),
            Operand::Literal(bits) => Source64::constant(match ty {
                Type::F64 => u64::from(bits) << 32,
                Type::I64 => i64::from(bits as i32) as u64,
                _ => bits.into(),
            }),
        };
        Source64([low, if dword_count > 1 { high } else { Source32::ZERO }])
    }

    /// The `soffset` of a buffer or scalar memory instruction.
    pub(super) fn read_scalar_offset(&self) -> Source32 {
        match self.instruction.get_operand(Role::ScalarOffset) {
            Some(Operand::Integer(value)) => Source32::constant(i32::from(value) as u32),
            Some(Operand::Float(float)) => {
                Source32::constant(encode_inline_float(float, Type::U32) as u32)
            }
            _ => Source32::sgpr(self.get_sgpr(Role::ScalarOffset)),
        }
    }

    fn test_mask_is_zero(&mut self, mask: SgprIndex) -> Source64 {
        let mask = Source64::from_sgprs(self.config.get_mask_sgprs(mask));
        self.materialize_scalar(&[mask], lane_fn!(|mask: u64| mask.eq(0).count()))[0].into()
    }
}

/// Returns a special register's index, and the maximum dword count of an operand that starts there.
fn find_special_register(special: Special) -> Option<(SgprIndex, u32)> {
    Some(match special {
        Special::VccLo => (SgprIndex::VCC, 2),
        Special::VccHi => (SgprIndex::VCC.offset_by(1), 1),
        Special::ExecLo => (SgprIndex::EXEC, 2),
        Special::ExecHi => (SgprIndex::EXEC.offset_by(1), 1),
        Special::FlatScratchLo => (SgprIndex::FLAT_SCRATCH, 2),
        Special::FlatScratchHi => (SgprIndex::FLAT_SCRATCH.offset_by(1), 1),
        Special::XnackMaskLo => (SgprIndex::XNACK_MASK, 2),
        Special::XnackMaskHi => (SgprIndex::XNACK_MASK.offset_by(1), 1),
        Special::M0 => (SgprIndex::M0, 1),
        Special::Null => (SgprIndex::ZERO, 16),
        Special::Ttmp(index) => {
            (SgprIndex::TTMP.offset_by(index.into()), 16u32.saturating_sub(index.into()))
        }
        _ => return None,
    })
}

fn is_read_only_source(special: Special) -> bool {
    use Special::*;
    matches!(special, SharedBase | SharedLimit | PrivateBase | PrivateLimit | Vccz | Execz | Scc)
}

/// Integer operands, even 16-bit ones, get the bits of an `f32`.
fn encode_inline_float(float: InlineFloat, ty: Type) -> u64 {
    let value = match float {
        InlineFloat::Half => 0.5,
        InlineFloat::MinusHalf => -0.5,
        InlineFloat::One => 1.0,
        InlineFloat::MinusOne => -1.0,
        InlineFloat::Two => 2.0,
        InlineFloat::MinusTwo => -2.0,
        InlineFloat::Four => 4.0,
        InlineFloat::MinusFour => -4.0,
        InlineFloat::InverseTwoPi => f64::from_bits(0x3fc4_5f30_6dc9_c882),
    };
    match ty {
        Type::U64 | Type::I64 | Type::F64 => value.to_bits(),
        Type::F16 | Type::F16x2 => Minifloat::F16.narrow(concrete(value as f32)).get().into(),
        Type::Bf16 | Type::Bf16x2 => ((value as f32).to_bits() >> 16).into(),
        _ => (value as f32).to_bits().into(),
    }
}

/// Returns the first register of `operand`, if it is a scalar register.
pub fn find_sgpr_index(operand: Option<Operand>) -> Option<SgprIndex> {
    match operand? {
        Operand::Sgpr(index) => Some(SgprIndex(index)),
        Operand::Special(special) => find_special_register(special)
            .map(|(sgpr, _)| sgpr)
            .filter(|&sgpr| sgpr != SgprIndex::ZERO),
        _ => None,
    }
}
