//! A cluster: the units that share a scalar cache and an instruction cache, and their waves.

mod cas_arbiter;
mod counters;
mod issue;
mod l1_caches;
mod shared_cache;

use self::cas_arbiter::WaitingWave;
pub use self::issue::IssueModel;
use self::issue::{IssueExit, Pipes, ResidentWave, WaveSlot};
use self::l1_caches::{L1Caches, RequestorId};
use super::event_queue::EventQueue;
use super::frontend::{Faulted, Job, PausedWaves, Task};
use super::messages::{DispatchedWorkgroup, Payload, ResponseQueue};
use super::metrics::Resource;
use super::quantum::{ClusterStatus, Quantum};
use super::sched_model::Pipe;
use super::statistics::TimingStatistics;
use super::topology::ClusterLayout;
use super::{Cycle, NEVER};
use crate::dispatch::Dispatch;
use crate::host::prefetch;
use crate::memory::layout::Region;
use crate::state::{BarrierPhase, iter_active_lanes};
use crate::trace::{LINE_BYTES, MAX_TRACE_WORDS};

/// A wave with more unread trace words than this is not executed further ahead.
const TRACE_HIGH_WATER_MARK: usize = 3 * MAX_TRACE_WORDS;

/// The resources of one resident workgroup.
#[derive(Default)]
struct WorkgroupSlot {
    /// The slot's index in the device.
    global_index: usize,
    /// The index of its unit in the cluster.
    unit: usize,
    workgroup: DispatchedWorkgroup,
    /// For each wave, the number of barriers that it has arrived at.
    barrier_counts: Vec<u32>,
    /// A bit for each wave that waits at a barrier.
    waiting_mask: u64,
    /// The latest time at which one of its waves reached a barrier or ended.
    latest_arrival: Cycle,
    paused_waves: PausedWaves,
    /// The quantum in which a job was requested, until its traces are collected.
    job_quantum: Option<u64>,
}

/// The reason that a cluster stops before its horizon.
enum Interruption {
    /// A wave needs the result of a job that cannot be submitted yet.
    JobPending,
    Faulted,
}

pub struct Cluster<'a> {
    dispatch: &'a Dispatch,
    index: u16,
    now: Cycle,
    /// The resume time of each wave.
    events: EventQueue,
    /// Indexed by wave id, which is `slot_index * waves_per_group + wave_index`.
    waves: Vec<ResidentWave>,
    waves_per_group: usize,
    slots: Vec<WorkgroupSlot>,
    /// The number of slots that wait for a response from the dispatcher.
    free_slot_count: usize,
    simds: Vec<Pipes>,
    simd_wave_counts: Vec<u32>,
    /// For each unit: its index in the device, and the next SIMD in round-robin order.
    units: Vec<(usize, u32)>,
    /// Whether a wave has reached, in this quantum, an instruction that must execute at its
    /// simulated time.
    needs_serial_phase: bool,
    /// Whether a wave has ever waited for a [`CasArbiter`](cas_arbiter::CasArbiter).
    has_cas_contention: bool,
    caches: L1Caches<'a>,
}

impl<'a> Cluster<'a> {
    pub fn new(dispatch: &'a Dispatch, index: usize, layout: &ClusterLayout) -> Self {
        let occupancy = &dispatch.occupancy;
        let waves_per_group = occupancy.waves_per_workgroup as usize;
        let (wave_count, simd_count) = (
            layout.slots.len() * waves_per_group,
            layout.units.len() * occupancy.simds_per_unit as usize,
        );
        let cus_per_unit = occupancy.unit.compute_unit_count();
        let compute_units = layout
            .units
            .iter()
            .flat_map(|&unit| unit as u32 * cus_per_unit..(unit as u32 + 1) * cus_per_unit);
        let create_slot = |&(global_index, unit): &_| WorkgroupSlot {
            global_index,
            unit,
            barrier_counts: vec![0; waves_per_group],
            ..WorkgroupSlot::default()
        };
        Self {
            dispatch,
            index: index as u16,
            now: 0,
            events: EventQueue::new(wave_count),
            waves: (0..wave_count).map(|_| ResidentWave::default()).collect(),
            waves_per_group,
            slots: layout.slots.iter().map(create_slot).collect(),
            free_slot_count: layout.slots.len(),
            simds: vec![Pipes::default(); simd_count],
            simd_wave_counts: vec![0; simd_count],
            units: layout.units.iter().map(|&unit| (unit, 0)).collect(),
            needs_serial_phase: false,
            has_cas_contention: false,
            caches: L1Caches::new(dispatch, compute_units),
        }
    }

    pub fn handle_responses(&mut self, queue: &ResponseQueue, issue_model: &mut IssueModel) {
        let iter_requesters =
            || self.caches.iter_outstanding_vector_instructions().take(queue.responses.len());
        iter_requesters().for_each(|instruction| {
            prefetch::prefetch_value(&self.waves[usize::from(instruction.requestor.wave)])
        });
        iter_requesters().for_each(|instruction| {
            self.waves[usize::from(instruction.requestor.wave)].prefetch_counter(instruction)
        });
        for &response in &queue.responses {
            self.caches.handle_response(
                response,
                #[inline(always)]
                |wave, kind, time| {
                    let wave = usize::from(wave);
                    if let Some(resume_time) =
                        issue_model.handle_response(&mut self.waves[wave], kind, time)
                    {
                        self.events.schedule_event(wave, resume_time);
                    }
                },
            );
        }
        if self.has_cas_contention {
            self.wake_cas_waves();
        }
        let mut start_times = queue.wave_start_times.iter().copied();
        for &(slot, workgroup) in &queue.launches {
            self.free_slot_count -= 1;
            workgroup
                .into_iter()
                .for_each(|workgroup| self.launch_workgroup(slot, workgroup, &mut start_times));
        }
    }

    /// Schedules the wave that each compute unit's arbiter selects.
    fn wake_cas_waves(&mut self) {
        for (id, time) in self.caches.iter_next_cas_waves() {
            self.events.schedule_event(id, time.max(self.now));
        }
    }

    /// Advances to the safe horizon of `quantum`. If `is_serial_phase`, no other cluster is
    /// running.
    pub fn simulate_quantum(
        &mut self,
        quantum: &Quantum,
        is_serial_phase: bool,
        issue_model: &mut IssueModel,
    ) -> ClusterStatus {
        self.dispatch.config.simd_level.vectorize(
            #[inline(always)]
            || self.process_events(quantum, is_serial_phase, issue_model),
        )
    }

    #[inline(always)]
    fn process_events(
        &mut self,
        quantum: &Quantum,
        is_serial_phase: bool,
        issue_model: &mut IssueModel,
    ) -> ClusterStatus {
        let mut horizon =
            if self.expects_responses() { quantum.end() } else { quantum.get_max_horizon() };
        (self.now, self.needs_serial_phase) = (self.now.max(quantum.start), false);
        self.prefetch_due_waves(horizon, issue_model);
        let interruption = loop {
            let (time, id) = self.events.peek_earliest();
            if time >= horizon {
                break None;
            }
            self.now = self.now.max(time);
            issue_model.request_queue.sender = (self.index, self.now);
            let outcome = self.process_event(id, quantum, is_serial_phase, issue_model);
            if self.expects_responses() {
                horizon = horizon.min(self.now + quantum.lookahead);
            }
            if let Err(interruption) = outcome {
                break Some(interruption);
            }
        };
        ClusterStatus {
            next_event: self.events.peek_earliest().0,
            response_horizon: if self.expects_responses() { horizon } else { NEVER },
            needs_serial_phase: self.needs_serial_phase,
            has_faulted: matches!(interruption, Some(Interruption::Faulted)),
        }
    }

    #[inline(always)]
    fn expects_responses(&self) -> bool {
        self.caches.has_outstanding_requests() || self.free_slot_count > 0
    }

    /// The other clusters have evicted this one's state from the host's cache since it last ran.
    #[inline(always)]
    fn prefetch_due_waves(&self, horizon: Cycle, issue_model: &mut IssueModel) {
        let due_waves = &mut issue_model.due_waves;
        due_waves.clear();
        due_waves.extend(self.events.iter_due(horizon));
        due_waves.iter().for_each(|&id| prefetch::prefetch_value(&self.waves[id]));
        due_waves.iter().for_each(|&id| self.waves[id].prefetch_trace());
        if self.caches.has_outstanding_requests() {
            due_waves.iter().for_each(|&id| self.waves[id].prefetch_tags(&self.caches));
        }
    }

    #[inline(always)]
    fn process_event(
        &mut self,
        id: usize,
        quantum: &Quantum,
        is_serial_phase: bool,
        issue_model: &mut IssueModel,
    ) -> Result<(), Interruption> {
        let wave = &mut self.waves[id];
        let WaveSlot { workgroup_slot, wave_index, simd, .. } = wave.slot;
        let (slot_index, wave_index, simd) =
            (usize::from(workgroup_slot), usize::from(wave_index), usize::from(simd));
        let exit = issue_model.replay_wave(wave, &mut self.simds[simd], &mut self.caches, self.now);
        let resume_time = match exit {
            IssueExit::Ahead | IssueExit::Barrier { waits: false, .. } => wave.time,
            IssueExit::TraceExhausted => {
                return self.refill_trace(id, quantum, is_serial_phase, issue_model);
            }
            _ => NEVER,
        };
        self.events.schedule_event(id, resume_time);
        let slot = &mut self.slots[slot_index];
        match exit {
            IssueExit::Barrier { signals, waits } => {
                slot.barrier_counts[wave_index] += u32::from(signals);
                slot.waiting_mask |= u64::from(waits) << wave_index;
            }
            // The last wave to end has one more event, at which its workgroup completes.
            IssueExit::AlreadyEnded => {
                let (global_index, handle) = (slot.global_index as u32, slot.workgroup.handle);
                issue_model
                    .request_queue
                    .send_message(Payload::WorkgroupDone { global_index, handle });
                self.free_slot_count += 1;
                return Ok(());
            }
            IssueExit::Ended => {
                slot.barrier_counts[wave_index] = BarrierPhase::ENDED;
                self.simd_wave_counts[simd] -= 1;
            }
            _ => return Ok(()),
        }
        slot.latest_arrival = slot.latest_arrival.max(wave.time);
        self.release_barrier(id, issue_model);
        Ok(())
    }

    /// Releases the waves in the workgroup of wave `id` whose barrier every live wave has reached.
    #[inline(always)]
    fn release_barrier(&mut self, id: usize, issue_model: &mut IssueModel) {
        let slot_index = usize::from(self.waves[id].slot.workgroup_slot);
        let slot = &mut self.slots[slot_index];
        let Some(phase) = BarrierPhase::from_counts(slot.barrier_counts.iter().copied()) else {
            return self.events.schedule_event(id, slot.latest_arrival);
        };
        for wave_index in iter_active_lanes(slot.waiting_mask)
            .filter(|&wave_index| phase.is_released(slot.barrier_counts[wave_index]))
        {
            let id = slot_index * self.waves_per_group + wave_index;
            slot.waiting_mask &= !(1 << wave_index);
            issue_model.release_from_barrier(&mut self.waves[id], slot.latest_arrival);
            self.events.schedule_event(id, slot.latest_arrival);
        }
    }

    /// Collects more of the trace of wave `id`, and requests the next job for its workgroup.
    ///
    /// Which jobs are requested, and when they are collected, depends only on simulated time. Jobs
    /// are submitted at the end of a phase, in cluster order. Only the serial phase can submit one
    /// immediately, because its position in that order is the same for any thread count.
    #[inline(never)]
    fn refill_trace(
        &mut self,
        id: usize,
        quantum: &Quantum,
        is_serial_phase: bool,
        issue_model: &mut IssueModel,
    ) -> Result<(), Interruption> {
        let WaveSlot { workgroup, workgroup_slot, wave_index, requestor, .. } = self.waves[id].slot;
        let (candidate, mut has_waited) = (WaitingWave { workgroup, id }, false);
        let (slot_index, wave_index) = (usize::from(workgroup_slot), usize::from(wave_index));
        let waves = &mut self.waves[slot_index * self.waves_per_group..][..self.waves_per_group];
        let slot = &mut self.slots[slot_index];
        let handle = slot.workgroup.handle;
        while waves[wave_index].count_unread_words() == 0 {
            match slot.job_quantum {
                Some(job_quantum) if job_quantum < quantum.index => {}
                Some(_) => return Err(Interruption::JobPending),
                None => {
                    let is_cas = slot.paused_waves.cas_mask >> wave_index & 1 != 0;
                    let arbiter = self.caches.get_cas_arbiter(requestor);
                    if is_cas && !arbiter.request_issue(candidate, self.now) {
                        self.has_cas_contention = true;
                        self.events.schedule_event(id, NEVER);
                        self.wake_cas_waves();
                        return Ok(());
                    }
                    self.needs_serial_phase = true;
                    if !is_serial_phase || self.now >= quantum.end() {
                        return Err(Interruption::JobPending);
                    }
                    has_waited |= is_cas && arbiter.grant_issue(candidate, self.now);
                    let task = Task::Synchronized(waves[wave_index].time);
                    issue_model.frontend.submit_jobs([Job {
                        handle,
                        wave_mask: 1 << wave_index,
                        task,
                    }]);
                }
            }
            waves.iter_mut().for_each(ResidentWave::drop_read_words);
            let append_trace = |wave: usize, words: &[u64]| {
                waves[wave].extend_trace(words, &mut issue_model.arena)
            };
            slot.paused_waves = issue_model
                .frontend
                .collect_traces(handle, append_trace)
                .map_err(|Faulted| Interruption::Faulted)?;
            slot.job_quantum = None;
        }
        let needs_trace =
            |&wave_index: &usize| waves[wave_index].count_unread_words() <= TRACE_HIGH_WATER_MARK;
        let wave_mask = iter_active_lanes(slot.paused_waves.runnable_mask)
            .filter(needs_trace)
            .map(|wave_index| 1 << wave_index)
            .sum();
        if wave_mask != 0 {
            issue_model.jobs.push((self.index, Job { handle, wave_mask, task: Task::Continue }));
            slot.job_quantum = Some(quantum.index);
        }
        if has_waited {
            issue_model.release_from_cas_arbiter(&mut waves[wave_index], self.now);
            self.wake_cas_waves();
        }
        Ok(())
    }

    /// Assigns each wave to the SIMD with the fewest waves, breaking ties round-robin.
    fn launch_workgroup(
        &mut self,
        slot_index: usize,
        workgroup: DispatchedWorkgroup,
        start_times: impl Iterator<Item = Cycle>,
    ) {
        let (dispatch, slot) = (self.dispatch, &mut self.slots[slot_index]);
        let (simd_count, (unit, next_simd)) =
            (dispatch.occupancy.simds_per_unit, &mut self.units[slot.unit]);
        let first_simd = slot.unit as u32 * simd_count;
        let first_compute_unit = slot.unit as u32 * dispatch.occupancy.unit.compute_unit_count();
        let scratch_lines = dispatch.get_scratch_bytes_per_wave().div_ceil(LINE_BYTES);
        slot.barrier_counts.fill(0);
        // The dispatcher requested the first traces in an earlier quantum.
        (slot.workgroup, slot.job_quantum) = (workgroup, Some(0));
        for (wave_index, start) in (0..self.waves_per_group).zip(start_times) {
            let candidates = (0..simd_count).map(|offset| (*next_simd + offset) & (simd_count - 1));
            let chosen_simd = candidates
                .min_by_key(|simd| self.simd_wave_counts[(first_simd + simd) as usize])
                .unwrap_or(0);
            *next_simd = chosen_simd + 1;
            self.simd_wave_counts[(first_simd + chosen_simd) as usize] += 1;
            let compute_unit = first_compute_unit
                + u32::from(chosen_simd >= dispatch.device.target.simds_per_cu());
            let [id, global_id] = [slot_index, slot.global_index]
                .map(|index| index * self.waves_per_group + wave_index);
            let wave_slot = WaveSlot {
                workgroup: workgroup.index,
                scratch_line: Region::Scratch.address() / LINE_BYTES
                    + global_id as u64 * scratch_lines,
                requestor: RequestorId { wave: id as u16, compute_unit: compute_unit as u8 },
                unit: *unit as u16,
                workgroup_slot: slot_index as u16,
                simd: (first_simd + chosen_simd) as u8,
                wave_index: wave_index as u8,
            };
            self.waves[id].begin_execution(wave_slot, start);
            self.events.schedule_event(id, start);
        }
    }

    pub fn find_latest_wave_time(&self) -> Cycle {
        self.waves.iter().map(|wave| wave.time).fold(0, Cycle::max)
    }

    /// Adds this cluster's traffic, and its contribution to the busy cycles averaged over
    /// `unit_count`.
    pub fn add_statistics(&self, statistics: &mut TimingStatistics, unit_count: usize) {
        let occupancy = &self.dispatch.occupancy;
        let get_weight =
            |count_per_unit: u32| 1.0 / (unit_count as f64 * f64::from(count_per_unit));
        let pipes = [
            (Resource::ScalarAlu, Pipe::Scalar),
            (Resource::VectorAlu, Pipe::Vector),
            (Resource::Matrix, Pipe::Matrix),
            (Resource::Transcendental, Pipe::Transcendental),
        ];
        for (resource, pipe) in pipes {
            let busy: f64 = self.simds.iter().map(|simd| simd[pipe].busy_cycles()).sum();
            statistics.busy[resource] += busy * get_weight(occupancy.simds_per_unit);
        }
        self.caches.add_statistics(statistics, get_weight(occupancy.unit.compute_unit_count()));
    }
}
