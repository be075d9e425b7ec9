//! The timeline of a timed run: a fixed-size raster for the HTML report, and Perfetto traces.

mod perfetto;
mod protobuf;
mod raster;
mod stream;
mod tracks;
mod unit_selection;

use wavetank_emu::report::{Cause, Stalls};

pub use self::{
    perfetto::write_perfetto_trace, raster::Raster, stream::stream_spans, tracks::Track,
    unit_selection::UnitSelection,
};

/// The name of `cause` in JSON reports, traces and CSS classes.
pub fn get_cause_name(cause: Cause) -> &'static str {
    match cause {
        Cause::Issue => "issue",
        Cause::Unit => "unit",
        Cause::Fetch => "fetch",
        Cause::Data => "data",
        Cause::Scratch => "scratch",
        Cause::Lds => "lds",
        Cause::MemoryQueue => "memory_queue",
        Cause::Barrier => "barrier",
    }
}

/// The cause with the most cycles, or `None` if all are zero.
pub fn find_dominant_cause(stalls: &Stalls) -> Option<Cause> {
    let nonzero = stalls.iter().filter(|&(_, &cycles)| cycles > 0);
    nonzero.max_by_key(|&(_, &cycles)| cycles).map(|(cause, _)| cause)
}
