//! The trace of a wave's blocks and memory requests, which drives the timing model.

mod bank_conflicts;
mod buffer;
mod coalescing;
mod recorder;
mod request;
mod tracer;

use bytemuck::{Pod, Zeroable};

pub use self::bank_conflicts::BankModel;
pub use self::buffer::TraceBuffer;
pub use self::recorder::{
    IssuedInstruction, RecordedAccess, RecordedResult, WaitCounter, WaveId, WaveRecord,
    WaveRecorder,
};
pub use self::request::Request;
pub use self::tracer::{RunAheadLimit, Tracer};
use crate::host::SimdLevel;
use crate::state::BlockId;

/// The size of a cache line.
pub const LINE_BYTES: u64 = 128;

/// Each half of a line is fetched and written independently.
pub const SECTOR_BYTES: u64 = 64;

/// A wave stops running ahead at about this trace length, which bounds the memory of a launch.
pub const MAX_TRACE_WORDS: usize = 512;

/// One execution of a block. Only a block's first instruction can access memory in a timed run.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct BlockRecord {
    pub block: u32,
    /// The number of [`Request`] words that follow.
    pub request_count: u16,
    /// How long it occupies the LDS banks, or the vector cache's tags and banks.
    pub cycles: u16,
}

/// A sequence of words: each [`BlockRecord`] is followed by its [`Request`]s.
#[derive(Debug)]
pub struct Trace {
    words: Vec<u64>,
    /// The index in `words` that is reserved for the current block's record.
    record_index: usize,
    cycles: u32,
    scratch_address: u64,
    bank_model: BankModel,
    simd_level: SimdLevel,
    pub has_accessed_lds: bool,
}

impl Trace {
    pub fn new(bank_model: BankModel, simd_level: SimdLevel) -> Self {
        Self {
            words: vec![0],
            record_index: 0,
            cycles: 0,
            scratch_address: 0,
            bank_model,
            simd_level,
            has_accessed_lds: false,
        }
    }

    /// Clears the trace, for a wave whose scratch is at `scratch_address`.
    pub fn begin_wave(&mut self, scratch_address: u64) {
        self.words.truncate(1);
        (self.record_index, self.cycles, self.scratch_address) = (0, 0, scratch_address);
    }

    /// The complete records.
    pub fn words(&self) -> &[u64] {
        &self.words[..self.record_index]
    }

    pub fn is_full(&self) -> bool {
        self.record_index >= MAX_TRACE_WORDS
    }

    #[inline(always)]
    pub fn finish_block(&mut self, block: BlockId) {
        let request_count = (self.words.len() - self.record_index - 1) as u16;
        let cycles = std::mem::take(&mut self.cycles) as u16;
        self.words[self.record_index] =
            bytemuck::cast(BlockRecord { block: block.0, request_count, cycles });
        self.record_index = self.words.len();
        self.words.push(0);
    }
}
