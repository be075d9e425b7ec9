//! Scalar instructions that access wave state: modes, register indexing, clocks and messages.

use wavetank_isa::feature::Feature;
use wavetank_isa::instruction::{Operand, Role};
use wavetank_isa::table::Op::*;

use super::{LowerResult, Lowering};
use crate::fault::Fault;
use crate::ir::lane_fn;
use crate::memory::ExecutionKind;
use crate::micro_op::{MicroOp, Source32, Source64};
use crate::state::{ModeRegister, SgprIndex, Wave};

const INTERRUPT: u16 = 1;
// Message ids from gfx11.
const DEALLOCATE_VGPRS: u16 = 3;
const GET_REAL_TIME: u16 = 0x83;

impl Lowering<'_> {
    pub(super) fn lower_wave_state(&mut self, source: Source64) -> LowerResult {
        let immediate = self.instruction.modifiers.immediate;
        let constant = Source32::constant(immediate.into());
        match self.instruction.op {
            s_getreg_b32 => return self.lower_getreg(),
            s_setreg_b32 | s_setreg_imm32_b32 => return self.lower_setreg(source.low()),
            s_round_mode => {
                self.emit_field_write(SgprIndex::MODE, ModeRegister::ROUNDING, 0xf, constant)
            }
            s_denorm_mode => {
                self.emit_field_write(SgprIndex::MODE, ModeRegister::DENORMALS, 0xf, constant)
            }
            s_set_gpr_idx_on => {
                self.emit_field_write(SgprIndex::M0, 0, 0xff, source.low());
                self.emit_field_write(SgprIndex::M0, 12, 0xf, constant);
                self.emit_field_write(
                    SgprIndex::MODE,
                    ModeRegister::GPR_INDEXING,
                    1,
                    Source32::constant(1),
                );
            }
            s_set_gpr_idx_idx => self.emit_field_write(SgprIndex::M0, 0, 0xff, source.low()),
            s_set_gpr_idx_mode => self.emit_field_write(SgprIndex::M0, 12, 0xf, constant),
            s_set_gpr_idx_off => self.emit_field_write(
                SgprIndex::MODE,
                ModeRegister::GPR_INDEXING,
                1,
                Source32::ZERO,
            ),
            s_movrels_b32 | s_movrels_b64 => return self.lower_relative_move(|m0| (m0, 0)),
            s_movreld_b32 | s_movreld_b64 => return self.lower_relative_move(|m0| (0, m0)),
            s_movrelsd_2_b32 => {
                return self.lower_relative_move(|m0| (m0 & 0x3ff, m0 >> 16 & 0x3ff));
            }
            s_memtime => self.emit_scalar_result(|wave| wave.clock),
            s_memrealtime => self.lower_real_time_read(),
            s_sendmsg_rtn_b32 | s_sendmsg_rtn_b64 if immediate == GET_REAL_TIME => {
                self.lower_real_time_read();
            }
            s_get_waveid_in_workgroup => self.emit_scalar_result(|wave| wave.index.into()),
            // The wave frees its VGPRs just before it ends, which affects only timing.
            s_sendmsg
                if self.has_feature(Feature::DeallocVgprsMessage)
                    && immediate == DEALLOCATE_VGPRS => {}
            s_sendmsg if immediate == INTERRUPT => self.lower_interrupt(),
            s_sendmsg | s_sendmsghalt | s_sendmsg_rtn_b32 | s_sendmsg_rtn_b64 => {
                return Err(self.create_feature_fault(&format!("message {immediate:#x}")));
            }
            s_code_end => return Err(self.create_illegal_fault()),
            _ => return Err(self.create_unsupported_fault()),
        }
        Ok(())
    }

    /// Writes `value` to the scalar destination.
    pub(super) fn emit_scalar_result(&mut self, value: impl Fn(&Wave) -> u64 + Send + 'static) {
        let result = self.get_result_sgprs(Role::Dst);
        self.emit_wave_update(move |wave| wave.sgprs.write_pair(result, value(wave)));
    }

    /// The host serves the interrupt before the next instruction executes.
    fn lower_interrupt(&mut self) {
        self.micro_ops.push(MicroOp::new(|_, context| {
            if context.log.as_ref().is_some_and(|log| log.execution_kind != ExecutionKind::Real) {
                return Err(Fault::WouldChangeMemory.into());
            }
            let handler = context.memory.host.interrupt_handler;
            handler.map_or(Ok(()), |handler| handler.handle_interrupt(context.memory))
        }));
    }

    /// Converts the wave's shader cycles to ticks of the reference clock.
    fn lower_real_time_read(&mut self) {
        let [shader_mhz, reference_mhz] =
            [self.config.clock_mhz, self.config.reference_clock_mhz].map(u128::from);
        self.emit_scalar_result(move |wave| {
            (u128::from(wave.clock) * reference_mhz / shader_mhz) as u64
        });
    }

    /// Replaces the field `mask << offset` of `sgpr` with `value`.
    pub(super) fn emit_field_write(
        &mut self,
        sgpr: SgprIndex,
        offset: u32,
        mask: u32,
        value: Source32,
    ) {
        self.emit_scalar_op(
            [sgpr, SgprIndex::SINK],
            &[sgpr.into(), value.into()],
            lane_fn!(|old: u32, new: u32| old & !(mask << offset) | (new & mask) << offset),
        );
    }

    /// `s_movrel`. `get_offsets` maps M0 to the offsets of the source and the destination.
    fn lower_relative_move(&mut self, get_offsets: fn(u32) -> (u32, u32)) -> LowerResult {
        let Some(Operand::Sgpr(_)) = self.instruction.get_operand(Role::Dst) else {
            return Err(self.create_feature_fault("a special register"));
        };
        let (source, result) = (self.read_operand(Role::Src0), self.get_sgpr(Role::Dst));
        let (dword_count, allocated_count) =
            (self.instruction.count_dwords(Role::Dst), self.config.sgpr_count);
        self.micro_ops.push(MicroOp::new(move |wave, _| {
            let (source_offset, destination_offset) = get_offsets(wave.sgprs[SgprIndex::M0]);
            let apply_offset = |sgpr: SgprIndex, offset: u32| {
                let end = u64::from(sgpr.0) + u64::from(offset) + u64::from(dword_count);
                (offset == 0 || end <= allocated_count.into())
                    .then(|| sgpr.offset_by(offset as usize))
            };
            // As for VGPRs, a source out of range is read from the first register.
            let first = apply_offset(source.low().sgpr, source_offset).unwrap_or(SgprIndex(0));
            let value =
                if source_offset == 0 { source } else { Source64::from_sgprs(first.pair()) }
                    .read_uniform(&wave.sgprs);
            let register = Operand::Sgpr(
                u32::from(result.0).saturating_add(destination_offset).min(255) as u8,
            );
            let result = apply_offset(result, destination_offset)
                .ok_or(Fault::RegisterOutOfRange { register, allocated_count })?;
            wave.sgprs.write_pair(
                if dword_count == 2 { result.pair() } else { [result, SgprIndex::SINK] },
                value,
            );
            Ok(())
        }));
        Ok(())
    }
}
