//! The control transfer at the end of a basic block.

use wavetank_isa::instruction::Instruction;
use wavetank_isa::table::{BranchCondition, Control, Effect, Flags, Op};

use crate::fault::Fault;
use crate::lower::KernelConfig;
use crate::micro_op::Source64;
use crate::state::{SgprIndex, Wave};

#[repr(u8)]
pub enum Terminator {
    Next,
    /// The next block may execute in another mode.
    NewMode,
    Branch(Branch),
    /// To a guest address.
    Jump(Source64),
    /// A jump that is expected to return to the block's `end`.
    Call(Source64),
    Barrier,
    End,
    /// The instruction at the block's `end` cannot be executed.
    Fault(Fault),
}

impl Terminator {
    /// `None` if the instruction at `pc` does not end its block.
    pub(super) fn from_instruction(
        instruction: &Instruction,
        pc: u64,
        jump_target: Option<Source64>,
        config: &KernelConfig,
    ) -> Option<Self> {
        match instruction.op.spec().effect {
            Effect::Control(Control::Branch(condition)) => {
                use BranchCondition::*;
                let condition_sgprs = match condition {
                    Always | Debugging => SgprIndex::ZERO.pair(),
                    SccClear | SccSet => [SgprIndex::SCC, SgprIndex::ZERO],
                    VccZero | VccNonZero => config.get_mask_sgprs(SgprIndex::VCC),
                    ExecZero | ExecNonZero => config.get_mask_sgprs(SgprIndex::EXEC),
                };
                let is_taken_if_zero = matches!(condition, Always | SccClear | VccZero | ExecZero);
                Some(Self::Branch(Branch {
                    condition_sgprs,
                    is_taken_if_zero,
                    target: instruction.get_branch_target(pc)?,
                }))
            }
            Effect::Control(Control::Barrier | Control::BarrierWait) => Some(Self::Barrier),
            Effect::Control(Control::End) => Some(Self::End),
            Effect::Control(Control::Call) => jump_target.map(Self::Call),
            // The wave repeats it until the barrier releases the wave.
            _ if instruction.op == Op::ds_gws_barrier => Some(Self::Branch(Branch {
                condition_sgprs: [SgprIndex::GWS_WAIT, SgprIndex::ZERO],
                is_taken_if_zero: false,
                target: pc,
            })),
            _ if instruction.get_flags().contains(Flags::WRITES_MODE) => Some(Self::NewMode),
            _ => jump_target.map(Self::Jump),
        }
    }
}

/// A direct branch, which compares the OR of `condition_sgprs` with zero.
#[derive(Clone, Copy)]
pub struct Branch {
    condition_sgprs: [SgprIndex; 2],
    is_taken_if_zero: bool,
    pub(super) target: u64,
}

impl Branch {
    #[inline(always)]
    pub fn is_taken(self, wave: &Wave) -> bool {
        (wave.sgprs[self.condition_sgprs[0]] | wave.sgprs[self.condition_sgprs[1]] == 0)
            == self.is_taken_if_zero
    }
}
