//! The issue model: replays one wave's trace against the resources that it shares with other waves.

use std::ops::Range;
use std::sync::Arc;

use enum_map::EnumMap;
use wavetank_isa::instruction::WaitCounts;

use super::counters::{Completion, WAIT_FOR_COUNTER_SLOT, WaitCounters};
use super::l1_caches::{AccessTiming, L1Caches, RequestorId, ResponseKind, VectorInstruction};
use crate::dispatch::Dispatch;
use crate::host::prefetch;
use crate::scheduler::timing::block_schedule::{FETCH_BYTES, OpKind, ScheduleTable, VectorAccess};
use crate::scheduler::timing::frontend::{Frontend, Job};
use crate::scheduler::timing::messages::RequestQueue;
use crate::scheduler::timing::metrics::Stalls;
use crate::scheduler::timing::sched_model::{Pipe, get_issue_interval};
use crate::scheduler::timing::scoreboard::AluGroup;
use crate::scheduler::timing::server::{Server, TICKS_PER_CYCLE};
use crate::scheduler::timing::{Cycle, NEVER};
use crate::state::Arena;
use crate::timeline::{Cause, Span, Timeline};
use crate::trace::{
    BankModel, BlockRecord, Request, TraceBuffer, WaitCounter, WaveId, WaveRecorder,
};

/// A wave is replayed without a return to the event queue while it is at most this far ahead.
const MAX_SKEW_CYCLES: Cycle = 20;

const PREFETCH_WORD_COUNT: usize = 8;

pub type Pipes = EnumMap<Pipe, Server>;

/// The location of a resident wave.
#[derive(Clone, Copy, Default)]
pub struct WaveSlot {
    /// The linear index of its workgroup in the grid.
    pub workgroup: u64,
    /// The first cache line of its scratch. Successive waves in a slot use the same lines.
    pub scratch_line: u64,
    pub requestor: RequestorId,
    /// The unit's index in the device.
    pub unit: u16,
    /// This and `simd` are indices in the cluster.
    pub workgroup_slot: u16,
    pub simd: u8,
    /// The wave's index in its workgroup.
    pub wave_index: u8,
}

impl WaveSlot {
    fn get_wave_id(&self) -> WaveId {
        WaveId { workgroup: self.workgroup, wave: self.wave_index.into() }
    }
}

/// The response for which a wave waits. A blocked wave has no event in its cluster's queue.
#[derive(Clone, Copy, Default)]
enum BlockedOn {
    #[default]
    Nothing,
    Fetch,
    Counters(WaitCounts),
}

#[derive(Default)]
#[repr(C, align(64))]
pub struct ResidentWave {
    /// Every earlier cycle has been attributed to a cause.
    pub time: Cycle,
    /// The remaining ops of the current block, as indices into [`ScheduleTable::ops`].
    ops: Range<u32>,
    record: BlockRecord,
    words: TraceBuffer,
    /// The index in `words` of the next block record.
    read_index: usize,
    /// The address of the next block, unless a branch is taken; zero before the first.
    fallthrough_pc: u64,
    /// The PC of the last instruction fetch, divided by [`FETCH_BYTES`].
    fetched_chunk: u64,
    pub slot: WaveSlot,
    blocked_on: BlockedOn,
    has_ended: bool,
    counters: WaitCounters,
}

/// The reason that the replay of a wave returned.
pub enum IssueExit {
    /// The wave is more than [`MAX_SKEW_CYCLES`] ahead of its cluster.
    Ahead,
    TraceExhausted,
    /// The wave needs a response from the fabric.
    Blocked,
    Barrier {
        signals: bool,
        waits: bool,
    },
    Ended,
    AlreadyEnded,
}

impl ResidentWave {
    pub fn begin_execution(&mut self, slot: WaveSlot, time: Cycle) {
        (self.slot, self.time, self.ops, self.record) = (slot, time, 0..0, BlockRecord::default());
        (self.read_index, self.fallthrough_pc, self.fetched_chunk, self.has_ended) =
            (0, 0, u64::MAX, false);
        self.words.clear();
    }

    pub fn count_unread_words(&self) -> usize {
        self.words.len() - self.read_index
    }

    /// Frees capacity for [`Self::extend_trace`].
    pub fn drop_read_words(&mut self) {
        let kept_count = usize::from(self.record.request_count);
        self.words.remove_prefix(std::mem::replace(&mut self.read_index, kept_count) - kept_count);
    }

    pub fn extend_trace(&mut self, words: &[u64], arena: &mut Arena) {
        self.words.extend(words, arena);
    }

    #[inline(always)]
    pub fn prefetch_trace(&self) {
        let next = self
            .words
            .as_ptr()
            .wrapping_add(self.read_index - usize::from(self.record.request_count));
        prefetch::prefetch_bytes(next.cast(), 128);
    }

    /// Prefetches the L1 tags for the requests in the next [`PREFETCH_WORD_COUNT`] words of the
    /// trace.
    #[inline(always)]
    pub fn prefetch_tags(&self, caches: &L1Caches) {
        let (mut record, mut end) = (self.record, self.read_index);
        while end < self.read_index + PREFETCH_WORD_COUNT {
            let requests = iter_record_requests(&self.words[..end], record, self.slot)
                .take(PREFETCH_WORD_COUNT);
            requests.for_each(|request| caches.prefetch(self.slot.requestor, request));
            let Some(&next) = self.words.get(end) else { break };
            record = bytemuck::cast(next);
            end += 1 + usize::from(record.request_count);
        }
    }

    #[inline(always)]
    pub fn prefetch_counter(&mut self, instruction: &VectorInstruction) {
        self.counters
            .select_vector_counter(instruction.access.counts_as_load)
            .prefetch(instruction.sequence_number);
    }

    #[inline(always)]
    fn iter_requests(&self) -> impl ExactSizeIterator<Item = Request> + Clone {
        iter_record_requests(&self.words[..self.read_index], self.record, self.slot)
    }

    #[inline(always)]
    fn block_on(&mut self, blocked_on: BlockedOn) -> IssueExit {
        self.blocked_on = blocked_on;
        IssueExit::Blocked
    }
}

/// Iterates over the requests of `record`, which are at the end of `words`.
#[inline(always)]
fn iter_record_requests(
    words: &[u64],
    record: BlockRecord,
    slot: WaveSlot,
) -> impl ExactSizeIterator<Item = Request> + Clone {
    let requests: &[Request] =
        bytemuck::cast_slice(&words[words.len() - usize::from(record.request_count)..]);
    requests.iter().map(move |request| request.relocate_scratch(slot.scratch_line))
}

/// One thread's state for replaying the waves of any cluster, and the output that it accumulates.
pub struct IssueModel<'p, 'a> {
    pub frontend: &'p Frontend<'a>,
    pub schedules: ScheduleTable,
    /// Indexed like [`ScheduleTable::ops`].
    pub stalls: Vec<Stalls>,
    pub request_queue: RequestQueue,
    pub arena: Arena,
    /// A reusable buffer of wave ids.
    pub due_waves: Vec<usize>,
    /// The jobs to submit, each with the index of the requesting cluster.
    pub jobs: Vec<(u16, Job)>,
    timeline: Option<Timeline<'p>>,
    /// Requires a `timeline`.
    recorder: Option<Arc<WaveRecorder>>,
    simds_per_unit: u32,
    issue_interval: Cycle,
    branch_cycles: Cycle,
    scalar_latency: Cycle,
    /// The cycles for which an instruction with no active lane occupies the vector cache.
    min_vector_cycles: u16,
}

impl<'p, 'a> IssueModel<'p, 'a> {
    pub fn new(
        dispatch: &Dispatch,
        frontend: &'p Frontend<'a>,
        timeline: Option<Timeline<'p>>,
    ) -> Self {
        let device = dispatch.device.parameters();
        Self {
            frontend,
            schedules: ScheduleTable::default(),
            stalls: Vec::new(),
            request_queue: RequestQueue::default(),
            arena: Arena::default(),
            due_waves: Vec::new(),
            jobs: Vec::new(),
            timeline,
            recorder: dispatch.recorder.clone(),
            simds_per_unit: dispatch.occupancy.simds_per_unit,
            issue_interval: get_issue_interval(dispatch.config.dialect).into(),
            branch_cycles: device.branch_cycles.into(),
            scalar_latency: device.scalar_latency.into(),
            min_vector_cycles: BankModel::new(dispatch.device.parameters(), dispatch.config.dialect)
                .get_min_cycles(4) as u16,
        }
    }

    /// Copies the schedules of the blocks that were first executed since the last call.
    #[cold]
    pub fn update_schedules(&mut self) {
        self.frontend.copy_new_schedules(&mut self.schedules);
        self.stalls.resize(self.schedules.ops.len(), Stalls::default());
    }

    #[inline(always)]
    pub(super) fn replay_wave(
        &mut self,
        wave: &mut ResidentWave,
        pipes: &mut Pipes,
        caches: &mut L1Caches,
        now: Cycle,
    ) -> IssueExit {
        loop {
            let is_ahead = wave.time > now + MAX_SKEW_CYCLES;
            if wave.ops.is_empty() {
                // The next block may start with an atomic, which must execute at its simulated
                // time.
                if wave.read_index == wave.words.len() {
                    return if is_ahead { IssueExit::Ahead } else { IssueExit::TraceExhausted };
                }
                self.enter_block(wave);
                continue;
            }
            let (op_index, issue_end) = (wave.ops.start, wave.time + self.issue_interval);
            // Another thread's issue model may have entered the block.
            let Some(op) = self.schedules.ops.get(op_index as usize) else {
                self.update_schedules();
                continue;
            };
            if is_ahead && !matches!(op.kind, OpKind::Wait(_)) {
                return IssueExit::Ahead;
            }
            if wave.fetched_chunk != op.pc / FETCH_BYTES {
                wave.fetched_chunk = op.pc / FETCH_BYTES;
                match caches.fetch_instructions(
                    wave.slot.requestor,
                    op.pc,
                    wave.time,
                    &mut self.request_queue,
                ) {
                    NEVER => return wave.block_on(BlockedOn::Fetch),
                    fetch_time => self.attribute_cycles(wave, op_index, Cause::Fetch, fetch_time),
                }
                continue;
            }
            let (accepted, cause) = match op.kind {
                OpKind::Alu(ref group) => {
                    let end = reserve_pipes(pipes, group, wave.time);
                    let start = end - Cycle::from(group.cycles);
                    wave.ops.start += 1;
                    self.attribute_cycles(wave, op_index, Cause::Unit, start);
                    self.attribute_issue_cycles(wave, op_index, end);
                    continue;
                }
                OpKind::ScalarMemory => self.issue_scalar_access(wave, caches),
                OpKind::Lds { input_cycles } => self.issue_lds_access(wave, caches, input_cycles),
                OpKind::VectorMemory(_)
                    if wave.counters.get_wait_end(WAIT_FOR_COUNTER_SLOT).time == NEVER =>
                {
                    return wave.block_on(BlockedOn::Counters(WAIT_FOR_COUNTER_SLOT));
                }
                OpKind::VectorMemory(access) => self.issue_vector_access(wave, caches, access),
                OpKind::Wait(waits) => match wave.counters.try_complete_wait(waits) {
                    Some(Completion { time, cause }) => (time, cause),
                    None => return wave.block_on(BlockedOn::Counters(waits)),
                },
                OpKind::Barrier { signals, waits } => {
                    wave.ops.start += 1;
                    self.attribute_issue_cycles(wave, op_index, issue_end);
                    return IssueExit::Barrier { signals, waits };
                }
                // A wave keeps its registers until its stores are acknowledged.
                OpKind::End if wave.has_ended => return IssueExit::AlreadyEnded,
                OpKind::End => {
                    let Some(Completion { time, cause }) =
                        wave.counters.try_complete_wait(WaitCounts::ALL)
                    else {
                        return wave.block_on(BlockedOn::Counters(WaitCounts::ALL));
                    };
                    self.attribute_issue_cycles(wave, op_index, issue_end);
                    self.attribute_cycles(wave, op_index, cause, time);
                    wave.has_ended = true;
                    return IssueExit::Ended;
                }
            };
            wave.ops.start += 1;
            self.attribute_issue_cycles(wave, op_index, issue_end);
            self.attribute_cycles(wave, op_index, cause, accepted);
        }
    }

    /// Records the completion `time` of an operation of `wave`. Returns the wave's resume time if
    /// this unblocks it.
    #[inline(always)]
    pub(super) fn handle_response(
        &mut self,
        wave: &mut ResidentWave,
        kind: ResponseKind,
        time: Cycle,
    ) -> Option<Cycle> {
        if let Some(recorder) = &self.recorder {
            let id = wave.slot.get_wave_id();
            match kind {
                ResponseKind::Vector { counts_as_load, sequence_number } => recorder
                    .record_response(
                        id,
                        (WaitCounter::from_vector_access(counts_as_load), sequence_number),
                        time,
                    ),
                ResponseKind::Scalar => {
                    recorder.record_response(id, (WaitCounter::Scalar, 0), time)
                }
                ResponseKind::Fetch => {}
            }
        }
        let counters = &mut wave.counters;
        match kind {
            ResponseKind::Vector { counts_as_load, sequence_number } => counters
                .select_vector_counter(counts_as_load)
                .set_completion_time(sequence_number, time),
            ResponseKind::Scalar => {
                counters.scalar = counters.scalar.max(time);
                counters.unresolved_scalar_count -= 1;
            }
            ResponseKind::Fetch => {
                self.attribute_blocked_cycles(wave, wave.ops.start, Cause::Fetch, time)
            }
        }
        let resume_time = match (wave.blocked_on, kind) {
            (BlockedOn::Fetch, ResponseKind::Fetch) => time,
            (BlockedOn::Counters(waits), _) => wave.counters.get_wait_end(waits).time,
            _ => NEVER,
        };
        (resume_time != NEVER).then(|| {
            wave.blocked_on = BlockedOn::Nothing;
            resume_time.max(wave.time)
        })
    }

    /// Resumes at `time` a wave that waits at a barrier.
    pub(super) fn release_from_barrier(&mut self, wave: &mut ResidentWave, time: Cycle) {
        self.attribute_blocked_cycles(wave, wave.ops.start - 1, Cause::Barrier, time);
    }

    /// Resumes at `time` a wave whose next block starts with a compare-and-swap.
    pub(super) fn release_from_cas_arbiter(&mut self, wave: &mut ResidentWave, time: Cycle) {
        self.enter_block(wave);
        self.attribute_cycles(wave, wave.ops.start, Cause::MemoryQueue, time);
    }

    #[inline(always)]
    fn enter_block(&mut self, wave: &mut ResidentWave) {
        wave.record = bytemuck::cast(wave.words[wave.read_index]);
        wave.read_index += 1 + usize::from(wave.record.request_count);
        prefetch::prefetch_bytes(wave.words.as_ptr().wrapping_add(wave.read_index + 8).cast(), 1);
        if wave.record.block as usize >= self.schedules.blocks.len() {
            self.update_schedules();
        }
        let block = &self.schedules.blocks[wave.record.block as usize];
        wave.ops = block.ops.clone();
        let fallthrough_pc = std::mem::replace(&mut wave.fallthrough_pc, block.end_pc);
        if fallthrough_pc != 0 && fallthrough_pc != self.schedules.ops[wave.ops.start as usize].pc {
            self.attribute_cycles(
                wave,
                wave.ops.start,
                Cause::Fetch,
                wave.time + self.branch_cycles,
            );
        }
    }

    /// This and the other `issue_*` methods return when the wave can continue, and the stall cause.
    #[inline(always)]
    fn issue_scalar_access(
        &mut self,
        wave: &mut ResidentWave,
        caches: &mut L1Caches,
    ) -> (Cycle, Cause) {
        let counters = &mut wave.counters;
        let initial_count = counters.unresolved_scalar_count;
        counters.scalar = counters.scalar.max(wave.time + self.scalar_latency);
        for request in iter_record_requests(&wave.words[..wave.read_index], wave.record, wave.slot)
        {
            match caches.access_scalar_cache(
                wave.slot.requestor,
                request,
                wave.time,
                &mut self.request_queue,
            ) {
                NEVER => counters.unresolved_scalar_count += 1,
                ready => counters.scalar = counters.scalar.max(ready),
            }
        }
        if let Some(recorder) = &self.recorder {
            let (id, pending_count) =
                (wave.slot.get_wave_id(), counters.unresolved_scalar_count - initial_count);
            recorder.record_access(id, (WaitCounter::Scalar, 0), counters.scalar, pending_count);
        }
        (0, Cause::Data)
    }

    #[inline(always)]
    fn issue_lds_access(
        &mut self,
        wave: &mut ResidentWave,
        caches: &mut L1Caches,
        input_cycles: u16,
    ) -> (Cycle, Cause) {
        let cycles = wave.record.cycles.max(input_cycles);
        let AccessTiming { accepted, done } =
            caches.access_lds(wave.slot.requestor, cycles.into(), wave.time);
        let slot_free =
            wave.counters.lds.push_operation(Completion { time: done, cause: Cause::Lds });
        if let Some(recorder) = &self.recorder {
            recorder.record_access(wave.slot.get_wave_id(), (WaitCounter::Lds, 0), done, 0);
        }
        (accepted.max(slot_free.time), Cause::Lds)
    }

    #[inline(always)]
    fn issue_vector_access(
        &mut self,
        wave: &mut ResidentWave,
        caches: &mut L1Caches,
        access: VectorAccess,
    ) -> (Cycle, Cause) {
        if wave.record.request_count == 0 && wave.record.cycles > 0 {
            // A flat access that resolved to LDS.
            wave.counters.loads.push_operation(Completion { time: wave.time, cause: Cause::Lds });
            return self.issue_lds_access(wave, caches, 0);
        }
        let is_scratch = wave.iter_requests().next().is_some_and(Request::is_scratch);
        let cause = if is_scratch { Cause::Scratch } else { Cause::Data };
        let instruction = VectorInstruction {
            requestor: wave.slot.requestor,
            access,
            sequence_number: wave
                .counters
                .select_vector_counter(access.counts_as_load)
                .next_sequence_number,
            cycles: wave.record.cycles.max(self.min_vector_cycles),
        };
        let AccessTiming { accepted, done } = caches.access_vector_cache(
            instruction,
            wave.iter_requests(),
            wave.time,
            &mut self.request_queue,
        );
        if let Some(recorder) = &self.recorder {
            let key = (
                WaitCounter::from_vector_access(access.counts_as_load),
                instruction.sequence_number,
            );
            let (completion, pending_count) = if done == NEVER { (0, 1) } else { (done, 0) };
            recorder.record_access(wave.slot.get_wave_id(), key, completion, pending_count);
        }
        match wave
            .counters
            .select_vector_counter(access.counts_as_load)
            .push_operation(Completion { time: done, cause })
        {
            slot_free if slot_free.time > accepted => (slot_free.time, slot_free.cause),
            _ => (accepted, if is_scratch { Cause::Scratch } else { Cause::MemoryQueue }),
        }
    }

    /// Like [`Self::attribute_cycles`], for a wave that another thread may have replayed last.
    #[inline(always)]
    fn attribute_blocked_cycles(
        &mut self,
        wave: &mut ResidentWave,
        op: u32,
        cause: Cause,
        until: Cycle,
    ) {
        if op as usize >= self.stalls.len() {
            self.update_schedules();
        }
        self.attribute_cycles(wave, op, cause, until);
    }

    /// Advances the wave to `until`. Nothing else changes its time, so its causes sum to its
    /// lifetime.
    #[inline(always)]
    fn attribute_cycles(&mut self, wave: &mut ResidentWave, op: u32, cause: Cause, until: Cycle) {
        if until > wave.time {
            self.stalls[op as usize][cause] += until - wave.time;
            if self.timeline.is_some() {
                self.emit_span(wave, op, cause, until);
            }
            wave.time = until;
        }
    }

    /// [`Self::attribute_cycles`] for the issue of `op`, which can take no cycle.
    #[inline(always)]
    fn attribute_issue_cycles(&mut self, wave: &mut ResidentWave, op: u32, until: Cycle) {
        self.stalls[op as usize][Cause::Issue] += until - wave.time;
        if self.timeline.is_some() {
            self.emit_span(wave, op, Cause::Issue, until);
        }
        wave.time = until;
    }

    #[cold]
    fn emit_span(&self, wave: &ResidentWave, op: u32, cause: Cause, end: Cycle) {
        let (id, start) = (wave.slot.get_wave_id(), wave.time);
        if let (Some(recorder), Cause::Issue) = (&self.recorder, cause) {
            recorder.record_issue(id, start, &self.schedules.issue_cycles[op as usize]);
        }
        if let Some(Timeline(listener)) = self.timeline.filter(|_| end > start) {
            listener(Span {
                workgroup: id.workgroup,
                wave: id.wave,
                unit: wave.slot.unit.into(),
                simd: u32::from(wave.slot.simd) % self.simds_per_unit,
                start,
                end,
                cause,
                pc: self.schedules.ops[op as usize].pc,
            });
        }
    }
}

/// Returns the end time of a `group` that is ready at `now`. Pipes are first come, first served.
#[inline(always)]
fn reserve_pipes(pipes: &mut Pipes, group: &AluGroup, now: Cycle) -> Cycle {
    let mut end = now + Cycle::from(group.cycles);
    for (pipe, usage) in pipes.values_mut().zip(group.pipes.values()) {
        let busy_cycles = Cycle::from(usage.busy_cycles);
        if busy_cycles > 0 {
            end = end.max(
                pipe.reserve(now, busy_cycles * TICKS_PER_CYCLE) + busy_cycles
                    - Cycle::from(usage.tail_cycles),
            );
        }
    }
    end
}
