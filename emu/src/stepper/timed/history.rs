//! What one wave does in each cycle of a recorded simulation.

use enum_map::EnumMap;
use wavetank_isa::table::Control;

use crate::block_cache::KernelCode;
use crate::stepper::StepResult;
use crate::timeline::{Cause, Span};
use crate::trace::{IssuedInstruction, RecordedAccess, RecordedResult, WaitCounter, WaveRecord};

/// More than the four wait counters can hold together.
const MAX_IN_FLIGHT_COUNT: usize = 512;

/// The instructions of one wave, numbered from 0 in program order, with their cycles.
pub struct WaveHistory {
    /// Not empty.
    spans: Vec<Span>,
    pub(super) record: WaveRecord,
    /// What it does after its last span.
    final_state: WaveState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaveState {
    /// Its workgroup is resident, and it starts in this cycle.
    Starting(u64),
    /// `until` is the first cycle of its next state, unless the simulation has not reached that.
    Active {
        cause: Cause,
        until: Option<u64>,
    },
    Ended,
}

/// A memory instruction that has issued and not completed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InFlightAccess {
    pub instruction_index: usize,
    pub pc: u64,
    pub counter: WaitCounter,
    /// The cycle in which its counter is decremented, unless the simulation has not reached that.
    pub completion: Option<u64>,
}

impl WaveHistory {
    pub(super) fn new(spans: Vec<Span>, mut record: WaveRecord, code: &KernelCode) -> Self {
        // A counter is decremented in issue order, and code can wait only for all scalar loads.
        let mut predecessors = EnumMap::<WaitCounter, (u64, u32)>::default();
        for access in
            record.accesses.iter_mut().filter(|access| access.counter != WaitCounter::Scalar)
        {
            let (completion, pending_count) = &mut predecessors[access.counter];
            *completion = access.completion.max(*completion);
            *pending_count = access.pending_response_count.max(*pending_count);
            (access.completion, access.pending_response_count) = (*completion, *pending_count);
        }
        let last_instruction =
            record.instructions.last().and_then(|last| code.decode_at(last.pc).ok());
        let wait_for = |cause| WaveState::Active { cause, until: None };
        let final_state = match last_instruction.and_then(|last| last.op.spec().get_control()) {
            Some(Control::End) => WaveState::Ended,
            Some(Control::Barrier | Control::BarrierWait) => wait_for(Cause::Barrier),
            _ => wait_for(Cause::Data),
        };
        Self { spans, record, final_state }
    }

    /// The index of its SIMD in the unit.
    pub fn simd(&self) -> u32 {
        self.spans[0].simd
    }

    pub fn start_cycle(&self) -> u64 {
        self.spans[0].start
    }

    /// `None` if it has not ended in the simulation so far.
    pub fn end_cycle(&self) -> Option<u64> {
        self.spans.last().filter(|_| self.final_state == WaveState::Ended).map(|span| span.end)
    }

    pub fn instructions(&self) -> &[IssuedInstruction] {
        &self.record.instructions
    }

    /// The number of instructions that issue up to and including `cycle`.
    pub fn count_issued(&self, cycle: u64) -> usize {
        self.instructions().partition_point(|instruction| instruction.cycle <= cycle)
    }

    pub fn get_state(&self, cycle: u64) -> WaveState {
        if cycle < self.start_cycle() {
            return WaveState::Starting(self.start_cycle());
        }
        let spans = &self.spans[self.spans.partition_point(|span| span.end <= cycle)..];
        let Some(&Span { cause, .. }) = spans.first() else { return self.final_state };
        let until = spans.iter().take_while(|span| span.cause == cause).last().map(|span| span.end);
        WaveState::Active { cause, until }
    }

    /// Oldest first.
    pub fn iter_in_flight(&self, cycle: u64) -> impl Iterator<Item = InFlightAccess> {
        let (accesses, issued_count) = (&self.record.accesses, self.count_issued(cycle));
        let end = accesses.partition_point(|access| access.instruction_index < issued_count);
        let describe = |access: &RecordedAccess| InFlightAccess {
            instruction_index: access.instruction_index,
            pc: self.instructions()[access.instruction_index].pc,
            counter: access.counter,
            completion: (access.pending_response_count == 0).then_some(access.completion),
        };
        (accesses[end.saturating_sub(MAX_IN_FLIGHT_COUNT)..end].iter().map(describe))
            .filter(move |access| access.completion.is_none_or(|completion| completion > cycle))
    }

    pub(super) fn find_result(&self, instruction_index: usize) -> Option<&RecordedResult> {
        let results = &self.record.results;
        let index =
            results.binary_search_by_key(&instruction_index, |result| result.instruction_index);
        index.ok().map(|index| &results[index])
    }

    /// The counters of an instruction. `spills` is that of the stepper's configuration.
    pub fn get_step_result(&self, instruction_index: usize, spills: &[u64]) -> StepResult {
        let pc = self.instructions()[instruction_index].pc;
        let stats =
            self.find_result(instruction_index).map_or_default(|result| result.stats.clone());
        StepResult::new(pc, &stats, spills.binary_search(&pc).is_ok())
    }
}
