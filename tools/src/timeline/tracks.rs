//! Assigns each wave the first track of its SIMD that is free when it starts.

use std::collections::BTreeMap;

use wavetank_emu::{Span, report::Cause};
use wavetank_isa::{
    codec::decode,
    table::{Control, Effect},
};

use crate::input::KernelRef;

/// One row of a timeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Track {
    pub unit: u32,
    pub simd: u32,
    pub slot: u32,
}

pub struct TrackAllocator<'a> {
    kernel_ref: KernelRef<'a>,
    /// For each unit and SIMD, the latest span in each slot.
    last_spans: BTreeMap<(u32, u32), Vec<Span>>,
}

impl<'a> TrackAllocator<'a> {
    pub fn new(kernel_ref: KernelRef<'a>) -> Self {
        Self { kernel_ref, last_spans: BTreeMap::new() }
    }

    /// Returns the track of the wave of `span`, and the previous span on that track.
    pub fn assign_track(&mut self, span: Span) -> (Track, Option<Span>) {
        let slots = self.last_spans.entry((span.unit, span.simd)).or_default();
        let is_free = |last: &Span| last.end <= span.start && ends_wave(self.kernel_ref, last);
        let slot = slots.iter().position(|last| is_same_wave(last, &span));
        let slot = slot.or_else(|| slots.iter().position(is_free)).unwrap_or(slots.len());
        let previous = slots.get_mut(slot).map(|last| std::mem::replace(last, span));
        slots.extend(previous.is_none().then_some(span));
        (Track { unit: span.unit, simd: span.simd, slot: slot as u32 }, previous)
    }

    /// The last span on each track.
    pub fn iter_last_spans(&self) -> impl Iterator<Item = (Track, &Span)> {
        self.last_spans.iter().flat_map(|(&(unit, simd), slots)| {
            (0..).map(move |slot| Track { unit, simd, slot }).zip(slots)
        })
    }
}

pub(super) fn is_same_wave(a: &Span, b: &Span) -> bool {
    (a.workgroup, a.wave) == (b.workgroup, b.wave)
}

fn ends_wave(KernelRef { object, kernel }: KernelRef, span: &Span) -> bool {
    let decode_instruction = |dialect| decode(dialect, object.get_bytes(span.pc, 4)).ok();
    let effect = kernel.dialect().and_then(decode_instruction).map(|last| last.op.spec().effect);
    span.cause != Cause::Fetch && effect == Some(Effect::Control(Control::End))
}
