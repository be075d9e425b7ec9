//! Control instructions. The block's terminator performs the branch, wait or exit itself.

use wavetank_isa::instruction::{Operand, Role};
use wavetank_isa::table::{Control, Op};

use super::Lowering;
use crate::fault::Fault;
use crate::ir::lane_fn;
use crate::micro_op::{MicroOp, Source64};
use crate::state::SgprIndex;

/// The barrier that every workgroup has.
const WORKGROUP_BARRIER: Operand = Operand::Integer(-1);

impl Lowering<'_> {
    /// Returns the target address of a jump or call.
    pub(super) fn lower_control(&mut self, control: Control) -> Result<Option<Source64>, Fault> {
        let instruction = self.instruction;
        match control {
            Control::Jump => return Ok(Some(self.read_operand(Role::Src0))),
            Control::Call => {
                let target = match instruction
                    .get_branch_target(self.next_pc - u64::from(instruction.size_bytes()))
                {
                    Some(target) => Source64::constant(target),
                    None => self.read_operand(Role::Src0),
                };
                // The return address may overwrite the target.
                let target = self.materialize_scalar(&[target], lane_fn!(|target: u64| target));
                self.copy_to_sgprs(
                    Source64::constant(self.next_pc),
                    self.get_result_sgprs(Role::Dst),
                );
                return Ok(Some(Source64::from_sgprs(target)));
            }
            Control::BarrierSignal
                if instruction.get_operand(Role::Src0) != Some(WORKGROUP_BARRIER) =>
            {
                return Err(self.create_feature_fault("a named barrier"));
            }
            Control::Barrier | Control::BarrierSignal => {
                let reports_first = instruction.op == Op::s_barrier_signal_isfirst;
                self.micro_ops.push(MicroOp::new(move |wave, context| {
                    wave.barrier_count += 1;
                    if reports_first {
                        wave.sgprs[SgprIndex::SCC] =
                            (wave.barrier_count > *context.barrier_count).into();
                    }
                    *context.barrier_count = wave.barrier_count.max(*context.barrier_count);
                    Ok(())
                }));
            }
            // With no debugger attached, the trap handler returns from `llvm.debugtrap`.
            Control::Trap if instruction.modifiers.immediate & 0xff == 3 => {}
            Control::Trap => return Err(Fault::Trap(instruction.modifiers.immediate & 0xff)),
            Control::Branch(_) | Control::Wait | Control::BarrierWait | Control::End => {}
        }
        Ok(None)
    }
}
