//! Memory instructions: offsets, addressing flags and cache policies.

use std::fmt::Result;

use super::Printer;
use crate::instruction::{Encoding, Operand, Role, Special};
use crate::set::Generation;
use crate::table::{Op, OperandConstraint, OperandSpec, Type};

const SCOPE_DEVICE: u8 = 2;
const SCOPE_SYSTEM: u8 = 3;

impl Printer<'_, '_> {
    pub(super) fn write_scalar_memory(&mut self) -> Result {
        let (instruction, modifiers) = (self.instruction, &self.instruction.modifiers);
        let (spec, generation) = (instruction.op.spec(), instruction.dialect.generation());
        let register = instruction.get_operand(Role::ScalarOffset);
        let is_probe = matches!(instruction.op, Op::s_atc_probe | Op::s_atc_probe_buffer);
        if is_probe {
            self.write_immediate()?;
        } else if spec.immediate.is_some() {
            return self.write_prefetch();
        }
        self.write_operands()?;
        if spec.find_operand(Role::ScalarOffset).is_some() {
            let offset = modifiers.offset;
            if register.is_none() {
                self.write_separator()?;
                match generation {
                    Generation::Gfx10 | Generation::Gfx11 if offset == 0 => {
                        self.write_text("null")?
                    }
                    _ => self.write_signed_hex(offset)?,
                }
            } else if offset != 0
                || modifiers.explicit_zero_offset
                || generation == Generation::Gfx12
            {
                self.write_text(" offset:")?;
                self.write_signed_hex(offset)?;
            }
        }
        self.write_cache_policy()
    }

    /// `base, offset, register, length`
    fn write_prefetch(&mut self) -> Result {
        let instruction = self.instruction;
        if let Some((spec, base)) =
            instruction.op.spec().find_operand(Role::Base).zip(instruction.get_operand(Role::Base))
        {
            self.write_separator()?;
            self.write_operand(spec, base)?;
        }
        self.write_separator()?;
        self.write_signed_hex(instruction.modifiers.offset)?;
        self.write_separator()?;
        let spec = OperandSpec {
            role: Role::ScalarOffset,
            ty: Type::U32,
            constraint: OperandConstraint::Any,
        };
        self.write_operand(
            &spec,
            instruction.get_operand(spec.role).unwrap_or(Operand::Special(Special::Null)),
        )?;
        self.write_immediate()
    }

    fn write_signed_hex(&mut self, value: i32) -> Result {
        write!(self.out, "{}{:#x}", if value < 0 { "-" } else { "" }, value.unsigned_abs())
    }

    pub(super) fn write_lds(&mut self) -> Result {
        let (op, modifiers) = (self.instruction.op, &self.instruction.modifiers);
        self.write_operands()?;
        if op.spec().has_two_offsets() {
            self.write_named_value("offset0", modifiers.offset)?;
            self.write_named_value("offset1", modifiers.offset1)?;
        } else if op == Op::ds_swizzle_b32 {
            self.write_swizzle(modifiers.offset as u16)?;
        } else {
            self.write_named_value("offset", modifiers.offset)?;
        }
        self.write_flag("gds", modifiers.gds)
    }

    pub(super) fn write_flat(&mut self) -> Result {
        let (spec, modifiers) = (self.instruction.op.spec(), &self.instruction.modifiers);
        self.write_operands()?;
        self.write_named_value("offset", modifiers.offset)?;
        self.write_cache_policy()?;
        self.write_flag("lds", modifiers.lds && !spec.always_loads_to_lds())
    }

    pub(super) fn write_buffer(&mut self) -> Result {
        let (instruction, modifiers) = (self.instruction, &self.instruction.modifiers);
        self.write_operands()?;
        if instruction.encoding == Encoding::Mtbuf {
            self.write_buffer_format(modifiers.format)?;
        }
        self.write_flag("idxen", modifiers.idxen)?;
        self.write_flag("offen", modifiers.offen)?;
        self.write_named_value("offset", modifiers.offset)?;
        let lds_comes_first = instruction.op == Op::buffer_store_lds_dword;
        self.write_flag("lds", lds_comes_first)?;
        self.write_cache_policy()?;
        self.write_flag("lds", modifiers.lds && !lds_comes_first)?;
        self.write_flag("tfe", modifiers.tfe)
    }

    fn write_cache_policy(&mut self) -> Result {
        let (instruction, cache) = (self.instruction, self.instruction.modifiers.cache);
        let has_scope_names =
            instruction.dialect.set.is_gfx942_or_950() && instruction.encoding != Encoding::Smem;
        let [glc, slc, scc] =
            if has_scope_names { ["sc0", "nt", "sc1"] } else { ["glc", "slc", "scc"] };
        self.write_flag(glc, cache.glc)?;
        self.write_flag(slc, cache.slc)?;
        self.write_flag("dlc", cache.dlc)?;
        self.write_flag(scc, cache.scc)?;
        self.write_temporal_hint(cache.temporal_hint, cache.scope)?;
        self.write_text(match cache.scope {
            0 => "",
            1 => " scope:SCOPE_SE",
            SCOPE_DEVICE => " scope:SCOPE_DEV",
            _ => " scope:SCOPE_SYS",
        })
    }

    fn write_temporal_hint(&mut self, hint: u8, scope: u8) -> Result {
        if hint == 0 {
            return Ok(());
        }
        let spec = self.instruction.op.spec();
        if spec.has_optional_return() {
            return match hint {
                1 => self.write_text(" th:TH_ATOMIC_RETURN"),
                2 => self.write_text(" th:TH_ATOMIC_NT"),
                3 => self.write_text(" th:TH_ATOMIC_NT_RETURN"),
                4 | 5 if scope >= SCOPE_DEVICE => self.write_text(" th:TH_ATOMIC_CASCADE_RT"),
                6 | 7 if scope >= SCOPE_DEVICE => self.write_text(" th:TH_ATOMIC_CASCADE_NT"),
                _ => write!(self.out, " th:TH_ATOMIC_{hint:#x}"),
            };
        }
        let is_store = spec.find_operand(Role::Data0).is_some();
        let name = match hint {
            1 => "NT",
            2 => "HT",
            3 if scope == SCOPE_SYSTEM => "BYPASS",
            3 if is_store => "WB",
            3 => "LU",
            4 => "NT_RT",
            5 => "RT_NT",
            6 => "NT_HT",
            7 if is_store => "NT_WB",
            _ => return write!(self.out, " th:{hint:#x}"),
        };
        write!(self.out, " th:TH_{}_{name}", if is_store { "STORE" } else { "LOAD" })
    }
}
