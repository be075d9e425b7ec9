//! `ds_gws_barrier`, with which the workgroups of a cooperative launch synchronize before gfx942.
//!
//! Each resource is a dword of guest memory: a generation above the number of waves that wait. The
//! instruction's block branches to it again while [`SgprIndex::GWS_WAIT`] is set, so the schedulers
//! see a poll, and need no other way to block a wave.

use wavetank_isa::instruction::Role;

use crate::fault::{AccessKind, Fault};
use crate::lower::{LowerResult, Lowering};
use crate::memory::layout::{GWS_OFFSET, GWS_RESOURCE_COUNT, Region};
use crate::memory::{AtomicWord, ExecutionKind};
use crate::micro_op::MicroOp;
use crate::state::SgprIndex;

const WAITING_COUNT_MASK: u32 = 0xffff;

/// Never zero, and different for consecutive generations.
fn get_wait_token(state: u32) -> u32 {
    state | WAITING_COUNT_MASK
}

impl Lowering<'_> {
    /// The operand of the first active lane is the number of waves, less one.
    pub(super) fn lower_gws_barrier(&mut self) -> LowerResult {
        let (operand, exec) = (self.require_vgpr(Role::Data0)?, self.lane_mask);
        let resource_offset = self.instruction.modifiers.offset as u64;
        self.micro_ops.push(MicroOp::new(move |wave, context| {
            let resource_base = u64::from(wave.sgprs[SgprIndex::M0] >> 16);
            let resource = resource_base.wrapping_add(resource_offset) % GWS_RESOURCE_COUNT;
            let address = Region::GridSync.address() + GWS_OFFSET + 4 * resource;
            let slice = context.memory.get_slice(address, AccessKind::ReadModifyWrite);
            let token = wave.sgprs[SgprIndex::GWS_WAIT];
            if let Some(log) =
                context.log.as_mut().filter(|log| log.execution_kind != ExecutionKind::Real)
            {
                (token != 0).ok_or(Fault::WouldChangeMemory)?;
                log.record_global_access(1, address);
            }
            wave.sgprs[SgprIndex::GWS_WAIT] = if token != 0 {
                slice.read(0).map(get_wait_token).filter(|&current| current == token).unwrap_or(0)
            } else {
                let lane = wave.sgprs.read_pair(exec).lowest_one().unwrap_or(0);
                let other_count = wave.vgprs[operand].0[lane as usize];
                let is_last = |state: u32| state & WAITING_COUNT_MASK >= other_count;
                let arrive = |state| {
                    if is_last(state) { get_wait_token(state) } else { state }.wrapping_add(1)
                };
                let state = u32::fetch_update(slice, 0, arrive).ok_or(Fault::NotCooperative)?;
                if is_last(state) { 0 } else { get_wait_token(state) }
            };
            Ok(())
        }));
        Ok(())
    }
}
