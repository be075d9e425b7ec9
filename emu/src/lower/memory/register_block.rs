//! Loads and stores of a block of up to 32 VGPRs.

use wavetank_isa::instruction::Role;
use wavetank_isa::table::Op::*;
use wavetank_isa::table::Space;

use super::address::{Flat, Private};
use crate::lower::{LowerResult, Lowering};
use crate::memory::{MemoryOp, Width};
use crate::micro_op::{Source32, Source64};
use crate::state::SgprIndex;

impl Lowering<'_> {
    /// Returns `None` if the instruction is not a block load or store.
    pub(super) fn lower_block_move(&mut self, space: Space) -> Option<LowerResult> {
        matches!(
            self.instruction.op,
            global_load_block | global_store_block | scratch_load_block | scratch_store_block
        )
        .then(|| self.move_block(space))
    }

    /// Moves each register whose bit is set in M0. The others leave gaps in memory.
    fn move_block(&mut self, space: Space) -> LowerResult {
        let op = match self.find_vgpr(Role::Dst) {
            Some(to) => MemoryOp::Load { width: Width::DWORD, to },
            None => MemoryOp::Store { width: Width::DWORD, from: self.require_vgpr(Role::Data0)? },
        };
        // A load may overwrite its own address.
        let (address, dword_count) =
            (self.read_operand(Role::Address), self.instruction.count_dwords(Role::Address));
        let dword_count = dword_count.max(1) as usize;
        let vaddr =
            Source64::from_vgprs(self.copy_to_temporary(address.into(), dword_count), dword_count)
                .0
                .map(|dword| dword.vgpr);
        let (exec, base) = (Source64::from_sgprs(self.lane_mask), self.read_operand(Role::Base));
        self.lane_mask = self.allocate_sgpr_pair();
        for index in 0..32 {
            let sources = [exec, SgprIndex::M0.into()];
            self.emit_uncompiled_scalar_op(self.lane_mask, &sources, move |exec: u64, m0: u32| {
                exec * u64::from(m0 >> index & 1)
            });
            let offset = self.instruction.modifiers.offset + 4 * index as i32;
            if space == Space::Scratch {
                let lane = (address.low() != Source32::ZERO).then_some(vaddr[0]);
                self.emit_access_with(
                    Private { lane, scalar: base.low(), offset },
                    op.get_dword_op(index),
                );
            } else {
                self.emit_access_with(
                    Flat { vaddr, base, offset, apertures: false },
                    op.get_dword_op(index),
                );
            }
        }
        Ok(())
    }
}
