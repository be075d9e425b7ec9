//! The vector ALU: sources, then arithmetic, then the result.
//!
//! Narrow operands are widened to 32 bits and packed ones are unpacked, so one lane function serves
//! `v_add_f32`, `v_add_f16`, `v_pk_add_f16`, `v_pk_add_f32` and `s_add_f32`.

mod convert;
mod cross_lane;
mod division;
mod dot;
mod dpp;
mod float;
mod float_class;
mod indexed;
mod integer;
mod lane_map;
mod result;
mod rounded;
mod scaled;
mod source;

use wavetank_isa::instruction::{Instruction, Role};
use wavetank_isa::table::{Half, Op, Type};

pub(super) use result::Insert;

use super::emit::{Computed, lanewise};
use super::operand::SOURCE_ROLES;
use super::{LowerResult, Lowering};
use crate::fault::Fault;
use crate::ir::lane_fn;
use crate::micro_op::Source64;
use crate::numeric::bits::pack_halves;
use crate::state::SgprIndex;

/// Maps an opcode to a lane function of `$sources`, or of the values in brackets.
macro_rules! arithmetic {
    ($lowering:ident, $sources:ident; $($op:pat $(if $guard:expr)? => $([$($source:expr),*])? {$($lane_fn:tt)*})*) => {
        match $lowering.instruction.op {
            $($op $(if $guard)? => {
                $(let $sources = [$($source),*];)?
                Some(lanewise!($lowering, &$sources, $($lane_fn)*))
            })*
            _ => None,
        }
    };
}
use arithmetic;

/// The type of each half of a packed type.
fn get_element_type(ty: Type) -> Option<Type> {
    Some(match ty {
        Type::U16x2 => Type::U16,
        Type::I16x2 => Type::I16,
        Type::F16x2 => Type::F16,
        Type::Bf16x2 => Type::Bf16,
        Type::U32x2 => Type::U32,
        Type::F32x2 => Type::F32,
        _ => return None,
    })
}

impl<'a> Lowering<'a> {
    pub(super) fn lower_vector(&mut self) -> LowerResult {
        match self.instruction.op {
            Op::v_nop | Op::v_clrexcp | Op::v_pipeflush => return Ok(()),
            Op::v_illegal => return Err(self.create_illegal_fault()),
            _ => {}
        }
        if let Some(second) = self.instruction.get_vopd_y() {
            return self.lower_vopd(second);
        }
        let custom = self.lower_cross_lane().or_else(|| self.lower_register_move());
        if let Some(lowered) = custom.or_else(|| self.lower_scaled_conversion()) {
            return lowered;
        }
        if self.find_vgpr(Role::Dst).is_none() {
            self.use_one_lane();
        }
        let result = self.compute_result()?;
        self.write_result(result);
        Ok(())
    }

    /// Both halves of a VOPD pair read their sources before either writes.
    fn lower_vopd(&mut self, second: &'a Instruction) -> LowerResult {
        let (first_vgpr, first) = (self.require_vgpr(Role::Dst)?, self.compute_result()?);
        let first_destination = self.instruction.get_operand(Role::Dst);
        self.instruction = second;
        self.check_operands()?;
        let deferred =
            if SOURCE_ROLES.into_iter().any(|role| second.get_operand(role) == first_destination) {
                Some(self.copy_to_temporary(first, 1))
            } else {
                self.store_result(first, first_vgpr, 1);
                None
            };
        let result = self.compute_result()?;
        self.write_result(result);
        if let Some(deferred) = deferred {
            self.store_result(Source64::from(deferred).into(), first_vgpr, 1);
        }
        Ok(())
    }

    /// The destination's new bits; a 16-bit result is in the low half.
    fn compute_result(&mut self) -> Result<Computed, Fault> {
        let instruction = self.instruction;
        let ty = instruction
            .get_operand_type(Role::Dst)
            .ok_or_else(|| self.create_unsupported_fault())?;
        self.flag_sgprs = self.get_result_sgprs(Role::CarryOut);
        if self.flag_sgprs[0] == SgprIndex::EXEC {
            // The carry-out overwrites EXEC, but later micro-ops must write the lanes of the old
            // EXEC.
            self.lane_mask = self.materialize_scalar(
                &[Source64::from_sgprs(self.lane_mask)],
                lane_fn!(|lanes: u64| lanes),
            );
        }
        self.fetch_sources();
        if let Some(computed) = self.lower_dot_product() {
            return Ok(computed);
        }
        if let Some(computed) = self.lower_custom_conversion() {
            return Ok(self.apply_output_modifiers(computed, ty));
        }
        match get_element_type(ty).filter(|_| {
            instruction.get_operand_type(Role::Src0).and_then(get_element_type).is_some()
        }) {
            Some(element) => self.compute_packed(element),
            None => {
                let sources =
                    [self.prepare_source(0), self.prepare_source(1), self.prepare_source(2)];
                self.compute_arithmetic(sources, ty)
            }
        }
    }

    fn compute_packed(&mut self, ty: Type) -> Result<Computed, Fault> {
        if self.instruction.op == Op::v_pk_mov_b32 {
            return Ok(Source64(
                [0, 1].map(|index| self.prepare_packed_source(index, Half::Low).low()),
            )
            .into());
        }
        let mut halves = [Source64::ZERO; 2];
        for (result, half) in halves.iter_mut().zip([Half::Low, Half::High]) {
            let sources = [0, 1, 2].map(|index| self.prepare_packed_source(index, half));
            let computed = self.compute_arithmetic(sources, ty)?;
            *result = self.materialize(computed);
        }
        Ok(if ty.is_16_bit() {
            lanewise!(self, &halves, |low: u32, high: u32| pack_halves(low, high))
        } else {
            Source64(halves.map(Source64::low)).into()
        })
    }

    fn compute_arithmetic(&mut self, sources: [Source64; 3], ty: Type) -> Result<Computed, Fault> {
        let computed = (self.lower_integer(sources))
            .or_else(|| self.lower_float(sources, ty))
            .or_else(|| self.lower_conversion(sources))
            .ok_or_else(|| self.create_unsupported_fault())?;
        Ok(self.apply_output_modifiers(computed, ty))
    }
}
