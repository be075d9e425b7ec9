//! Writes spans as Perfetto track events.
//!
//! The kernel's track has a child track for each wave slot. Each wave is a slice on it, with a
//! nested slice for each interval of one cause. One cycle is written as one nanosecond.

use std::io::{self, BufWriter, Write};

use wavetank_emu::Span;
use wavetank_isa::occupancy::Demand;

use super::{
    get_cause_name,
    protobuf::Message,
    tracks::{Track, TrackAllocator, is_same_wave},
};
use crate::{input::KernelRef, occupancy::explain::get_unit_name};

pub fn write_perfetto_trace(
    out: &mut dyn Write,
    kernel_ref: KernelRef,
    spans: impl Iterator<Item = Span>,
) -> io::Result<()> {
    let mut trace = TraceWriter { out: BufWriter::with_capacity(1 << 16, out), packet: Vec::new() };
    let (mut tracks, unit) = (
        TrackAllocator::new(kernel_ref),
        get_unit_name(Demand::from_kernel(kernel_ref.kernel).mode),
    );
    trace.write_track(KERNEL_TRACK, None, &kernel_ref.kernel.demangled_name())?;
    for span in spans {
        let (track, previous) = tracks.assign_track(span);
        let uuid = track.get_uuid();
        match previous {
            Some(last) if is_same_wave(&last, &span) && last.cause == span.cause => continue,
            Some(last) if is_same_wave(&last, &span) => trace.end_slice(uuid, last.end)?,
            Some(last) => trace.end_wave(uuid, &last)?,
            None => {
                let Track { simd, slot, .. } = track;
                // Perfetto sorts tracks by name.
                let name = format!("{unit} {:03} SIMD {simd} slot {slot:02}", track.unit);
                trace.write_track(uuid, Some(KERNEL_TRACK), &name)?;
            }
        }
        if previous.is_none_or(|last| !is_same_wave(&last, &span)) {
            let name = format!("workgroup {} wave {}", span.workgroup, span.wave);
            trace.begin_slice(uuid, &span, &name)?;
        }
        trace.begin_slice(uuid, &span, get_cause_name(span.cause))?;
    }
    tracks
        .iter_last_spans()
        .try_for_each(|(track, last)| trace.end_wave(track.get_uuid(), last))?;
    trace.out.flush()
}

const KERNEL_TRACK: u64 = 1;

impl Track {
    fn get_uuid(self) -> u64 {
        KERNEL_TRACK + 1 + (u64::from(self.unit) << 24 | u64::from(self.simd << 20 | self.slot))
    }
}

/// Field numbers from Perfetto's `perfetto_trace.proto`.
mod field {
    pub const TRACE_PACKET: u64 = 1;
    pub const PACKET_TIMESTAMP: u64 = 8;
    pub const PACKET_SEQUENCE: u64 = 10;
    pub const PACKET_EVENT: u64 = 11;
    pub const PACKET_TRACK: u64 = 60;
    pub const TRACK_UUID: u64 = 1;
    pub const TRACK_NAME: u64 = 2;
    pub const TRACK_PARENT: u64 = 5;
    pub const EVENT_ANNOTATION: u64 = 4;
    pub const EVENT_TYPE: u64 = 9;
    pub const EVENT_TRACK: u64 = 11;
    pub const EVENT_NAME: u64 = 23;
    pub const ANNOTATION_POINTER: u64 = 7;
    pub const ANNOTATION_NAME: u64 = 10;
}

const SLICE_BEGIN: u64 = 1;
const SLICE_END: u64 = 2;

struct TraceWriter<'a> {
    out: BufWriter<&'a mut dyn Write>,
    packet: Vec<u8>,
}

impl TraceWriter<'_> {
    fn write_track(&mut self, uuid: u64, parent: Option<u64>, name: &str) -> io::Result<()> {
        self.write_packet(0, field::PACKET_TRACK, |track| {
            track.write_integer(field::TRACK_UUID, uuid).write_string(field::TRACK_NAME, name);
            if let Some(parent) = parent {
                track.write_integer(field::TRACK_PARENT, parent);
            }
        })
    }

    fn begin_slice(&mut self, uuid: u64, span: &Span, name: &str) -> io::Result<()> {
        self.write_packet(span.start, field::PACKET_EVENT, |event| {
            event
                .write_integer(field::EVENT_TYPE, SLICE_BEGIN)
                .write_integer(field::EVENT_TRACK, uuid);
            event.write_string(field::EVENT_NAME, name).write_nested(
                field::EVENT_ANNOTATION,
                |annotation| {
                    annotation
                        .write_string(field::ANNOTATION_NAME, "pc")
                        .write_integer(field::ANNOTATION_POINTER, span.pc);
                },
            );
        })
    }

    fn end_slice(&mut self, uuid: u64, cycle: u64) -> io::Result<()> {
        self.write_packet(cycle, field::PACKET_EVENT, |event| {
            event
                .write_integer(field::EVENT_TYPE, SLICE_END)
                .write_integer(field::EVENT_TRACK, uuid);
        })
    }

    fn end_wave(&mut self, uuid: u64, last: &Span) -> io::Result<()> {
        self.end_slice(uuid, last.end).and_then(|()| self.end_slice(uuid, last.end))
    }

    fn write_packet(
        &mut self,
        cycle: u64,
        payload_field: u64,
        write_contents: impl FnOnce(&mut Message),
    ) -> io::Result<()> {
        self.packet.clear();
        Message(&mut self.packet).write_nested(field::TRACE_PACKET, |packet| {
            packet
                .write_integer(field::PACKET_TIMESTAMP, cycle)
                .write_integer(field::PACKET_SEQUENCE, 1);
            packet.write_nested(payload_field, write_contents);
        });
        self.out.write_all(&self.packet)
    }
}
