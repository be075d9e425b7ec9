//! Finds the scratch accesses whose frame address is a compile-time constant.
//!
//! This is constant propagation within a basic block. Unlike the value numbering in `values`, it
//! folds additions and allocates nothing per instruction, so it can run for every report.

use std::collections::{HashMap, HashSet};

use crate::instruction::{Instruction, Operand, Role, Special};
use crate::table::{Access, Effect, Op, Space};

/// The index of the SGPR that holds the stack pointer in the calling convention.
pub const STACK_POINTER: u8 = 32;
const BASE_POINTER: u8 = 34;

/// Whether `operand` is the stack, frame or base pointer of the calling convention.
pub(super) fn is_frame_pointer(operand: Operand) -> bool {
    matches!(operand, Operand::Sgpr(STACK_POINTER..=BASE_POINTER))
}

/// A constant, or a constant added to the value of the SGPR with index `base`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FrameAddress {
    pub base: Option<u8>,
    pub offset: i64,
}

impl FrameAddress {
    fn from_offset(offset: i64) -> Self {
        Self { base: None, offset }
    }

    /// `None` if both addends have a base.
    fn checked_add(self, other: Self) -> Option<Self> {
        (self.base.is_none() || other.base.is_none())
            .then(|| Self { base: self.base.or(other.base), offset: self.offset + other.offset })
    }
}

/// A scratch load or store at a constant frame address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FrameAccess {
    pub pc: u64,
    /// In bytes per lane.
    pub address: FrameAddress,
    pub size_bytes: u32,
    pub is_store: bool,
    /// Accesses aligned whole dwords, and is not volatile.
    pub is_spill_candidate: bool,
}

/// `instructions` are those of one function, each with its address. Without `has_calls`, the
/// stack, frame and base pointers are ordinary SGPRs.
///
/// Compilers compute a spill's address next to the spill, so values are tracked only from the last
/// branch target.
pub fn find_frame_accesses(
    instructions: &[(u64, Instruction)],
    has_calls: bool,
) -> Vec<FrameAccess> {
    let branch_targets: HashSet<u64> =
        instructions.iter().filter_map(|(pc, branch)| branch.get_branch_target(*pc)).collect();
    let mut constants = Constants { registers: HashMap::new(), has_calls };
    let mut accesses = Vec::new();
    for (pc, instruction) in instructions {
        if branch_targets.contains(pc) || instruction.op == Op::s_swappc_b64 {
            constants.registers.clear();
        }
        accesses.extend(constants.resolve_access(*pc, instruction));
        constants.propagate(instruction);
    }
    accesses
}

struct Constants {
    registers: HashMap<Operand, FrameAddress>,
    has_calls: bool,
}

impl Constants {
    fn is_frame_register(&self, operand: Operand) -> bool {
        self.has_calls && is_frame_pointer(operand)
    }

    /// An absent operand is zero.
    fn get_value(&self, instruction: &Instruction, role: Role) -> Option<FrameAddress> {
        match instruction.get_operand(role) {
            None | Some(Operand::Special(Special::Null)) => Some(FrameAddress::default()),
            Some(operand) if let Some(integer) = operand.as_integer() => {
                Some(FrameAddress::from_offset(integer.into()))
            }
            Some(register @ Operand::Sgpr(index)) if self.is_frame_register(register) => {
                let initial = FrameAddress { base: Some(index), offset: 0 };
                Some(self.registers.get(&register).copied().unwrap_or(initial))
            }
            Some(register) => self.registers.get(&register).copied(),
        }
    }

    fn evaluate(&self, instruction: &Instruction) -> Option<FrameAddress> {
        let modifiers = &instruction.modifiers;
        let get_value = |role| self.get_value(instruction, role);
        let immediate = FrameAddress::from_offset(modifiers.immediate.cast_signed().into());
        match instruction.op {
            _ if modifiers.dpp.is_some() || modifiers.sdwa.is_some() => None,
            Op::s_mov_b32 | Op::v_mov_b32 => get_value(Role::Src0),
            Op::s_movk_i32 => Some(immediate),
            Op::s_addk_i32 => get_value(Role::Src0)?.checked_add(immediate),
            Op::s_add_i32 | Op::s_add_u32 | Op::v_add_u32 => {
                get_value(Role::Src0)?.checked_add(get_value(Role::Src1)?)
            }
            Op::s_sub_i32 | Op::s_sub_u32 => {
                let subtrahend = get_value(Role::Src1).filter(|value| value.base.is_none())?;
                get_value(Role::Src0)?.checked_add(FrameAddress::from_offset(-subtrahend.offset))
            }
            _ => None,
        }
    }

    fn propagate(&mut self, instruction: &Instruction) {
        let result = self.evaluate(instruction);
        for register in instruction.iter_defs().flat_map(|range| range.into_operands()) {
            self.registers.remove(&register);
        }
        let Some((register, value)) = instruction.get_operand(Role::Dst).zip(result) else {
            return;
        };
        // A frame register stays symbolic when the prologue initializes it, so that prologue and
        // epilogue agree. Only a temporary adjustment around one spill is tracked.
        let is_adjustment = matches!(register, Operand::Sgpr(index) if value.base == Some(index) && index != STACK_POINTER);
        if !self.is_frame_register(register) || is_adjustment {
            self.registers.insert(register, value);
        }
    }

    fn resolve_access(&self, pc: u64, instruction: &Instruction) -> Option<FrameAccess> {
        let Effect::Memory {
            space,
            access: access @ (Access::Load(transfer) | Access::Store(transfer)),
        } = instruction.op.spec().effect
        else {
            return None;
        };
        let scalar_address = match space {
            Space::Scratch => self.get_value(instruction, Role::Base)?,
            // `soffset` counts bytes per wave, so it never holds an array index.
            Space::Buffer => match (
                instruction.get_operand(Role::ScalarOffset),
                self.get_value(instruction, Role::ScalarOffset),
            ) {
                (_, Some(value)) => FrameAddress {
                    offset: value.offset / i64::from(instruction.dialect.wave.lane_count()),
                    ..value
                },
                (Some(Operand::Sgpr(index)), None) => FrameAddress { base: Some(index), offset: 0 },
                _ => return None,
            },
            _ => return None,
        };
        let address = scalar_address
            .checked_add(self.get_value(instruction, Role::Address)?)?
            .checked_add(FrameAddress::from_offset(instruction.modifiers.offset.into()))?;
        Some(FrameAccess {
            pc,
            address,
            size_bytes: transfer.bytes.into(),
            is_store: matches!(access, Access::Store(_)),
            is_spill_candidate: transfer.bytes >= 4
                && address.offset % 4 == 0
                && !instruction.is_volatile(),
        })
    }
}
