//! The operands and modifiers of memory instructions.

use super::{Coder, CodingError, Result};
use crate::codec::field::Field;
use crate::codec::field_codec::FieldCodec;
use crate::codec::layout;
use crate::instruction::{CachePolicy, Role};
use crate::set::Generation;
use crate::table::{Access, Encoding, Op, OperandConstraint, OperandSpec};

/// Before gfx11, this scalar base disables both parts of a scratch address.
const NO_ADDRESS: u32 = 0x7f;

impl<W: FieldCodec> Coder<'_, W> {
    pub(super) fn exchange_scalar_memory(&mut self) -> Result {
        self.exchange_cache_policy();
        self.for_each_operand(|coder, operand| match operand.role {
            Role::Dst if operand.constraint == OperandConstraint::SameAs(Role::Data0) => Ok(()),
            Role::Dst => coder.exchange_operand(Role::Dst, Field::Dst),
            Role::Data0 => coder.exchange_operand(Role::Data0, Field::Data0),
            Role::Base => coder.exchange_aligned_base(2),
            _ => coder.exchange_scalar_memory_offsets(),
        })?;
        self.tie_result_to_data();
        Ok(())
    }

    fn exchange_scalar_memory_offsets(&mut self) -> Result {
        let role = Role::ScalarOffset;
        if self.generation >= Generation::Gfx10 {
            self.exchange_offset();
            return self.exchange_optional_operand(role, Field::ScalarOffset, self.get_off_code());
        }
        let (modifiers, has_register) = (self.instruction.modifiers, self.has_operand(role));
        let has_offset = !has_register || modifiers.offset != 0 || modifiers.explicit_zero_offset;
        let has_offset = self.exchange_flag(Field::HasOffset, has_offset);
        let has_both = self.exchange_flag(Field::HasScalarOffset, has_register && has_offset);
        if has_offset {
            self.exchange_offset();
        }
        let modifiers = &mut self.instruction.modifiers;
        modifiers.explicit_zero_offset = has_both && has_offset && modifiers.offset == 0;
        match (has_both, has_offset) {
            (true, _) => self.exchange_operand(role, Field::ScalarOffset),
            (false, false) => self.exchange_operand(role, Field::Src0),
            (false, true) => Ok(()),
        }
    }

    pub(super) fn exchange_vector_memory(&mut self) -> Result {
        let data = [Role::Dst, Role::Data0, Role::Data1];
        if matches!(self.instruction.op, Op::ds_gws_init | Op::ds_gws_sema_br | Op::ds_gws_barrier)
        {
            self.layout = layout::with_data_for_address(self.layout);
        }
        if self.spec.has_two_offsets() {
            self.layout = layout::with_two_offsets(self.layout);
        }
        match self.layout.encoding {
            // gfx12 has one layout for both kinds of buffer access.
            Encoding::Mubuf => {
                self.write_default(Field::Format, 1);
                self.layout = self.layout.without(&[Field::Format]);
            }
            Encoding::Flat if self.generation == Generation::Gfx9 => {}
            _ => self.write_default(Field::Base, self.get_off_code()),
        }
        self.exchange_memory_modifiers();
        let in_agprs = self.exchange_agpr_flag(Field::Acc, &data);
        self.for_each_operand(Self::exchange_vector_memory_operand)?;
        self.tie_result_to_data();
        if in_agprs {
            data.into_iter().for_each(|role| self.move_to_agpr(role));
        }
        Ok(())
    }

    fn exchange_memory_modifiers(&mut self) {
        use Field::*;
        self.exchange_offset();
        self.exchange_cache_policy();
        let mut modifiers = self.instruction.modifiers;
        modifiers.offset1 = self.exchange_byte(Offset1, modifiers.offset1);
        modifiers.offen = self.exchange_flag(Offen, modifiers.offen);
        modifiers.idxen = self.exchange_flag(Idxen, modifiers.idxen);
        modifiers.gds = self.exchange_flag(Gds, modifiers.gds);
        modifiers.tfe = self.exchange_flag(Tfe, modifiers.tfe);
        modifiers.format = self.exchange_byte(Format, modifiers.format);
        let is_load =
            matches!(self.spec.get_access(), Some(Access::Load(_) | Access::LoadFormat { .. }));
        let may_use_lds = is_load || self.instruction.op == Op::buffer_store_lds_dword;
        modifiers.lds = may_use_lds && self.exchange_flag(Lds, modifiers.lds)
            || self.spec.always_loads_to_lds();
        self.instruction.modifiers = modifiers;
    }

    fn exchange_vector_memory_operand(&mut self, operand: &OperandSpec) -> Result {
        let role = operand.role;
        let modifiers = &self.instruction.modifiers;
        let is_buffer = matches!(self.layout.encoding, Encoding::Mubuf | Encoding::Mtbuf);
        match role {
            Role::Dst if operand.constraint == OperandConstraint::SameAs(Role::Data0) => Ok(()),
            Role::Dst if modifiers.lds || !self.has_result() => self.check_operand_absent(role),
            Role::Dst => self.exchange_vgpr(role, Field::Dst),
            Role::Data0 => self.exchange_vgpr(role, Field::Data0),
            Role::Data1 => self.exchange_vgpr(role, Field::Data1),
            Role::ScalarOffset => self.exchange_operand(role, Field::ScalarOffset),
            Role::Base if is_buffer => self.exchange_aligned_base(4),
            Role::Base if self.selects_scratch_form_by_base() => self.exchange_scratch_base(),
            Role::Base => self.exchange_optional_operand(role, Field::Base, self.get_off_code()),
            _ if is_buffer && !modifiers.offen && !modifiers.idxen => {
                self.check_operand_absent(role)
            }
            _ if self.layout.encoding == Encoding::Scratch && !self.has_scratch_address() => {
                self.check_operand_absent(role)
            }
            _ => self.exchange_vgpr(role, Field::Address),
        }
    }

    /// Without a `HasAddress` bit, a scalar base replaces the VGPR address.
    fn selects_scratch_form_by_base(&self) -> bool {
        self.layout.encoding == Encoding::Scratch && !self.layout.has_field(Field::HasAddress)
    }

    fn has_scratch_address(&mut self) -> bool {
        match (self.selects_scratch_form_by_base(), W::IS_ENCODER) {
            (true, true) => {
                !self.has_operand(Role::Base)
                    && (self.has_operand(Role::Address) || self.get_off_code() == NO_ADDRESS)
            }
            (true, false) => self.peek(Field::Base) == self.get_off_code(),
            (false, _) => self.exchange_flag(Field::HasAddress, self.has_operand(Role::Address)),
        }
    }

    fn exchange_scratch_base(&mut self) -> Result {
        let off_code =
            if self.has_operand(Role::Address) { self.get_off_code() } else { NO_ADDRESS };
        self.exchange_optional_operand(Role::Base, Field::Base, off_code)
    }

    /// The code of an absent scalar operand: `null`, where that exists.
    fn get_off_code(&self) -> u32 {
        match self.generation {
            Generation::Gfx8 | Generation::Gfx9 => NO_ADDRESS,
            Generation::Gfx10 => 0x7d,
            Generation::Gfx11 | Generation::Gfx12 => 0x7c,
        }
    }

    fn exchange_optional_operand(&mut self, role: Role, field: Field, off_code: u32) -> Result {
        let code = if self.has_operand(role) { self.get_operand_code(role)? } else { off_code };
        match self.exchange(field, code) {
            code if code == off_code => self.check_operand_absent(role),
            code => self.set_operand(role, code),
        }
    }

    fn check_operand_absent(&mut self, role: Role) -> Result {
        if self.has_operand(role) { Err(CodingError::Operand(role)) } else { Ok(()) }
    }

    /// A base whose field counts in units of `alignment` registers.
    fn exchange_aligned_base(&mut self, alignment: u32) -> Result {
        let index = self.exchange(Field::Base, self.get_operand_code(Role::Base)? / alignment);
        self.set_operand(Role::Base, index * alignment)
    }

    /// The opcode determines whether an LDS atomic returns a value; for other atomics, the cache
    /// policy.
    fn has_result(&self) -> bool {
        !self.spec.has_optional_return() || self.instruction.modifiers.cache.requests_result()
    }

    fn tie_result_to_data(&mut self) {
        if self
            .spec
            .find_operand(Role::Dst)
            .is_some_and(|dst| dst.constraint == OperandConstraint::SameAs(Role::Data0))
        {
            let data = self.instruction.get_operand(Role::Data0);
            self.instruction.operands[Role::Dst] = data.filter(|_| self.has_result());
        }
    }

    fn exchange_offset(&mut self) {
        let offset = self.instruction.modifiers.offset as u32;
        self.instruction.modifiers.offset = match self.layout.get_bits(Field::SignedOffset).width {
            0 => self.exchange(Field::Offset, offset) as i32,
            width => {
                (self.exchange(Field::SignedOffset, offset) as i32) << (32 - width) >> (32 - width)
            }
        };
    }

    fn exchange_cache_policy(&mut self) {
        let cache = self.instruction.modifiers.cache;
        self.instruction.modifiers.cache = CachePolicy {
            glc: self.exchange_flag(Field::Glc, cache.glc),
            slc: self.exchange_flag(Field::Slc, cache.slc),
            dlc: self.exchange_flag(Field::Dlc, cache.dlc),
            scc: self.exchange_flag(Field::Scc, cache.scc),
            temporal_hint: self.exchange_byte(Field::TemporalHint, cache.temporal_hint),
            scope: self.exchange_byte(Field::Scope, cache.scope),
        };
    }
}
