//! Describes the violations that the checker found.

use wavetank_isa::object::ValueKind;

use super::{Diagnostic, FindingBuilder, FindingKind, describe_lanes, format_register};
use crate::fault::{LdsOverflow, Origin, Sink, UnscaledSoffset, Violation};
use crate::state::DynamicLds;

impl FindingBuilder<'_> {
    pub(super) fn describe_violation(&self, violation: Violation, lane_mask: u64) -> Diagnostic {
        let subject = describe_lanes(lane_mask);
        match violation {
            Violation::Undefined { sink, origin } => self.describe_undefined_value(sink, origin),
            Violation::MissingWait { register, kind, load_pc } => {
                let message = format!(
                    "the wave {} {} before a wait covers the load into it",
                    kind.describe_action(),
                    format_register(register)
                );
                Diagnostic::new(FindingKind::MissingWait, message).with_related("the load", load_pc)
            }
            Violation::LdsInFlight { offset, load_pc } => {
                let message = format!(
                    "{subject} uses offset {offset} of LDS before a wait covers the load into it"
                );
                Diagnostic::new(FindingKind::MissingWait, message).with_related("the load", load_pc)
            }
            Violation::LdsRace { offset, kind, other, .. } => {
                let (wave, other_action) = (other.wave_index, other.kind.describe_action());
                let message = format!(
                    "{subject} {} offset {offset} of LDS, which wave {wave} {other_action} with no barrier between",
                    kind.describe_action()
                );
                Diagnostic::new(FindingKind::LdsRace, message)
                    .with_related(format!("wave {wave} {other_action} it"), other.pc)
            }
            Violation::LdsOverflow(overflow) => self.describe_lds_overflow(overflow),
            Violation::LdsOutOfBounds { offset, kind } => Diagnostic::new(
                FindingKind::LdsOutOfBounds,
                format!(
                    "{subject} {} {}",
                    kind.describe_action(),
                    self.describe_lds_offset(offset)
                ),
            ),
            Violation::ScratchCrossLane { kind, owner_lane, offset, unscaled } => {
                let location = match lane_mask.trailing_zeros() == owner_lane {
                    true => format!("offset {offset} of its scratch, which is another slot"),
                    false => format!("lane {owner_lane}'s scratch, at offset {offset}"),
                };
                let cause = unscaled
                    .map(|unscaled| self.describe_unscaled_offset(unscaled))
                    .unwrap_or_default();
                Diagnostic::new(
                    FindingKind::ScratchCrossLane,
                    format!("{subject} {} {location}{cause}", kind.describe_action()),
                )
            }
        }
    }

    fn describe_unscaled_offset(
        &self,
        UnscaledSoffset { soffset, frame }: UnscaledSoffset,
    ) -> String {
        let (lane_count, intended_offset) =
            (self.dispatch.config.dialect.wave.lane_count(), soffset - frame);
        let frame_term =
            if frame == 0 { String::new() } else { format!("the frame's {frame:#x} + ") };
        format!(
            "; soffset is {frame_term}{intended_offset:#x}, but counts bytes for the whole wave, so offset {intended_offset} probably needed {frame_term}{:#x}",
            intended_offset * lane_count
        )
    }

    pub(super) fn describe_lds_offset(&self, offset: u32) -> String {
        format!(
            "at offset {offset} of LDS, of which the workgroup has {} bytes",
            self.dispatch.lds_bytes
        )
    }

    pub(super) fn describe_lds_overflow(&self, overflow: LdsOverflow) -> Diagnostic {
        let LdsOverflow { lane, offset, kind, required_bytes } = overflow;
        let (access, advice) =
            (self.describe_lds_offset(offset), self.advise_dynamic_lds(required_bytes));
        let message = format!("lane {lane} {} {access}{advice}", kind.describe_action());
        Diagnostic::new(FindingKind::LdsOutOfBounds, message)
    }

    /// The clause that says how to get `required_bytes` of LDS. Empty if no launch can.
    pub(super) fn advise_dynamic_lds(&self, required_bytes: u32) -> String {
        let condition = match self.dispatch.lds_bounds.dynamic {
            _ if required_bytes > self.kernel.target().max_lds_bytes_per_workgroup() => {
                return String::new();
            }
            DynamicLds::Unused => return String::new(),
            DynamicLds::Unknown => "if the array is extern __shared__, ",
            DynamicLds::Used => "",
        };
        let has_local_argument = (self.kernel.metadata.iter_explicit_args())
            .any(|argument| argument.value_kind == ValueKind::DynamicSharedPointer);
        let options = match self.dispatch.is_single_launch {
            true if has_local_argument => "the local: argument or --lds",
            true => "--lds",
            false => "its dynamic shared memory size",
        };
        let [required, provided] = [required_bytes, self.dispatch.lds_bytes]
            .map(|bytes| bytes.saturating_sub(self.kernel.static_lds_bytes()));
        format!(
            "; {condition}the access needs {required} bytes of dynamic LDS and the launch has {provided}, so raise {options}"
        )
    }

    fn describe_undefined_value(&self, sink: Sink, origin: Origin) -> Diagnostic {
        let sink = match sink {
            Sink::Address => "an address",
            Sink::Branch => "a branch",
            Sink::Exec => "a branch, through EXEC,",
            Sink::Store => "a store to global memory",
        };
        let create_diagnostic =
            |kind, source: String| Diagnostic::new(kind, format!("{sink} depends on {source}"));
        let undefined = |source| create_diagnostic(FindingKind::UndefinedValue, source);
        match origin {
            Origin::Register(register) => {
                undefined(format!("{}, where nothing wrote it", format_register(register)))
            }
            Origin::Scratch { load_pc, offset } => {
                undefined(format!("offset {offset} of scratch, which nothing wrote"))
                    .with_related("the load", load_pc)
            }
            Origin::NarrowSpill { load_pc, offset, store_pc } => undefined(format!(
                "offset {offset} of scratch, which was stored under a narrower EXEC than its reload"
            ))
            .with_related("the reload", load_pc)
            .with_related("the store", store_pc),
            Origin::Lds { load_pc, offset } => {
                undefined(format!("offset {offset} of LDS, which nothing wrote"))
                    .with_related("the load", load_pc)
            }
            Origin::LdsOutOfBounds { load_pc, offset } => create_diagnostic(
                FindingKind::LdsOutOfBounds,
                format!("a load {}", self.describe_lds_offset(offset)),
            )
            .with_related("the load", load_pc),
        }
    }
}
