//! Describes the fault that ended a launch.

use wavetank_isa::instruction::Operand;

use super::{Diagnostic, FindingBuilder, FindingKind, describe_lanes, format_register};
use crate::error::Error;
use crate::fault::{AccessKind, BlockedWave, Fault, FaultRecord, InvalidAccess, WaitTarget};

/// The maximum number of groups of blocked waves that a hang lists.
const MAX_LISTED_WAITS: usize = 8;

impl FindingBuilder<'_> {
    pub(super) fn describe_fault(&self, record: &FaultRecord) -> Result<Diagnostic, Error> {
        let unsupported = |feature: &str| {
            Error::Unsupported(format!("{feature}, which the kernel uses at {:#x}", record.pc))
        };
        let describe_access = |kind: AccessKind, bytes: u32| {
            format!(
                "{} {} {bytes} byte{}",
                describe_lanes(record.lane_mask),
                kind.describe_action(),
                if bytes == 1 { "" } else { "s" }
            )
        };
        let (kind, message) = match record.fault {
            Fault::Unsupported(ref feature) => return Err(unsupported(feature)),
            Fault::WouldChangeMemory => unreachable!("only a probe raises this fault"),
            Fault::Violation(violation) => {
                return Ok(self.describe_violation(violation, record.lane_mask));
            }
            Fault::LdsOverflow(overflow) => return Ok(self.describe_lds_overflow(overflow)),
            Fault::Hang(ref waves) => return Ok(self.describe_hang(waves)),
            Fault::Cancelled => return Err(Error::Cancelled),
            Fault::OutOfBounds(access) => {
                let (kind, location) = self.describe_invalid_access(access).map_err(unsupported)?;
                (kind, format!("{} {location}", describe_access(access.kind, access.size_bytes)))
            }
            Fault::InvalidFree(address) => self.describe_invalid_free(address),
            Fault::NotCooperative => (
                FindingKind::Hang,
                format!("the wave synchronizes the grid, but {}", self.describe_cooperation()),
            ),
            Fault::Assertion(ref text) => (FindingKind::Trap, format!("assertion failed: {text}")),
            Fault::MisalignedAtomic(InvalidAccess { kind, size_bytes: bytes, address, .. }) => (
                FindingKind::OutOfBounds,
                format!(
                    "{} at {address:#x}, but an atomic must be aligned to its size",
                    describe_access(kind, bytes)
                ),
            ),
            Fault::ScratchOverflow { offset, size_bytes: bytes, kind, .. } => {
                let advice = match self.dispatch.is_single_launch {
                    _ if !self.kernel.uses_dynamic_stack() => "",
                    true => "; if the stack overflowed, --stack gives it more",
                    false => "; if the stack overflowed, raise the stack size",
                };
                let size = self.dispatch.scratch_bytes_per_lane;
                (
                    FindingKind::ScratchOverflow,
                    format!(
                        "{} at offset {offset} of its scratch, which has {size} bytes{advice}",
                        describe_access(kind, bytes)
                    ),
                )
            }
            Fault::RegisterOutOfRange { register, allocated_count } => {
                let file = match register {
                    Operand::Agpr(_) => "AGPRs",
                    Operand::Vgpr(_) => "VGPRs",
                    _ => "SGPRs",
                };
                (
                    FindingKind::RegisterOutOfRange,
                    format!(
                        "{} is past the {allocated_count} {file} that the kernel descriptor allocates",
                        format_register(register)
                    ),
                )
            }
            Fault::Illegal(ref reason) => (FindingKind::IllegalInstruction, reason.clone()),
            Fault::InvalidPc(address) => (
                FindingKind::OutOfBounds,
                format!("the wave goes to {address:#x}, where there is no code"),
            ),
            Fault::Trap(code) => {
                let meaning = if code == 2 { ", as abort and a failed assertion do" } else { "" };
                (FindingKind::Trap, format!("the wave traps with code {code}{meaning}"))
            }
            Fault::InstructionLimit => {
                let limit = self.dispatch.max_instruction_count.unwrap_or(u64::MAX);
                (
                    FindingKind::Hang,
                    format!(
                        "the kernel has not ended within the limit of {limit} wave instructions"
                    ),
                )
            }
        };
        Ok(Diagnostic::new(kind, message))
    }

    /// Waves that wait at one instruction are listed together, by the first of them.
    fn describe_hang(&self, waves: &[BlockedWave]) -> Diagnostic {
        let message = match waves
            .iter()
            .any(|blocked| matches!(blocked.wait, WaitTarget::Memory(_) | WaitTarget::Lds(_)))
        {
            true => "the waves spin on memory that no running wave will change",
            false => "the waves are in a loop that nothing can end",
        };
        let mut waves = waves.to_vec();
        waves.sort_by_key(|blocked| blocked.pc);
        let groups = waves.chunk_by(|a, b| a.pc == b.pc).take(MAX_LISTED_WAITS);
        groups.fold(Diagnostic::new(FindingKind::Hang, message.into()), |diagnostic, group| {
            let BlockedWave { workgroup_index, wave_index, pc, wait } = group[0];
            let [x, y, z] = self.dispatch.get_workgroup_id(workgroup_index);
            let activity = match wait {
                WaitTarget::Barrier => "waits at a barrier".into(),
                WaitTarget::Memory(address) => match (self.find_nearest_allocation)(address) {
                    Some(allocation) => format!(
                        "polls offset {} of {}",
                        address.wrapping_sub(allocation.address),
                        self.describe_allocation(&allocation)
                    ),
                    None => format!("polls {address:#x}"),
                },
                WaitTarget::Lds(offset) => format!("polls offset {offset} of LDS"),
                WaitTarget::Nothing => "loops for ever".into(),
            };
            let others = if group.len() > 1 {
                format!(", with {} more", group.len() - 1)
            } else {
                String::new()
            };
            diagnostic.with_related(
                format!("wave {wave_index} of workgroup {x},{y},{z} {activity}{others}"),
                pc,
            )
        })
    }
}
