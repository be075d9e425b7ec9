//! Assigns workgroups to the dies round-robin, and within a die to any unit with a free slot.

use std::collections::VecDeque;
use std::ops::Range;

use crate::dispatch::Dispatch;
use crate::scheduler::timing::Cycle;
use crate::scheduler::timing::frontend::{Job, Task, WorkgroupHandle};
use crate::scheduler::timing::messages::DispatchedWorkgroup;
use crate::scheduler::timing::sample::Sampler;
use crate::scheduler::timing::server::{Server, Ticks, compute_mean_busy_cycles, convert_to_ticks};

/// The number of waves that start executing before their launch, so that their traces are ready.
const RUN_AHEAD_WAVE_COUNT: u32 = 512;

pub enum DispatchResult {
    Workgroup(DispatchedWorkgroup),
    /// This die is too far ahead of another.
    Blocked,
    Exhausted,
}

/// `count` consecutive workgroups from `first_offset` in `range`, wrapping around at its end.
#[derive(Clone)]
pub struct DispatchWindow {
    pub range: Range<u64>,
    pub first_offset: u64,
    pub count: u64,
}

struct Die {
    pending: VecDeque<DispatchedWorkgroup>,
    workgroup_server: Server,
    shader_engines: Vec<Server>,
}

pub struct Dispatcher {
    dies: Vec<Die>,
    workgroup_service_ticks: Ticks,
    wave_service_ticks: Ticks,
    latency: Cycle,
    /// The workgroups to dispatch, in order, and their number.
    windows: Vec<DispatchWindow>,
    max_workgroup_count: u64,
    /// The number of workgroups that have started executing, which precedes their launch.
    pub started_count: u64,
    launched_count: u64,
    run_ahead_per_die: usize,
    max_run_ahead_count: u64,
    waves_per_workgroup: u32,
    /// The maximum number of workgroups that have started and not completed.
    pub handle_count: usize,
    free_handles: Vec<WorkgroupHandle>,
    /// The start jobs that have not been submitted to the front end yet.
    pub jobs: Vec<Job>,
    /// When `launched_count` reaches this, it is stored in `reached_checkpoint` with the time.
    pub next_checkpoint: Option<u64>,
    pub reached_checkpoint: Option<(u64, Cycle)>,
}

impl Dispatcher {
    pub fn new(dispatch: &Dispatch, sampler: &Sampler) -> Self {
        let device = dispatch.device.parameters();
        let create_die = |_| Die {
            pending: VecDeque::new(),
            workgroup_server: Server::default(),
            shader_engines: vec![Server::default(); device.shader_engines as usize],
        };
        let run_ahead_per_die =
            RUN_AHEAD_WAVE_COUNT.div_ceil(dispatch.occupancy.waves_per_workgroup * device.dies);
        let max_run_ahead_count =
            dispatch.count_resident_workgroups() + u64::from(run_ahead_per_die * device.dies);
        let handle_count = dispatch
            .workgroup_count
            .min(dispatch.count_resident_workgroups() + max_run_ahead_count);
        Self {
            dies: (0..device.dies).map(create_die).collect(),
            workgroup_service_ticks: convert_to_ticks(device.workgroup_cycles),
            wave_service_ticks: convert_to_ticks(device.wave_cycles),
            latency: device.launch_latency.into(),
            windows: sampler.windows().to_vec(),
            max_workgroup_count: sampler.count_simulated_workgroups(),
            started_count: 0,
            launched_count: 0,
            run_ahead_per_die: run_ahead_per_die as usize,
            max_run_ahead_count,
            waves_per_workgroup: dispatch.occupancy.waves_per_workgroup,
            handle_count: handle_count as usize,
            free_handles: (0..handle_count as u32).rev().map(WorkgroupHandle).collect(),
            jobs: Vec::new(),
            next_checkpoint: sampler.next_checkpoint(),
            reached_checkpoint: None,
        }
    }

    /// `windows` must begin with the workgroups that have started.
    pub fn set_windows(&mut self, windows: &[DispatchWindow]) {
        self.windows = windows.to_vec();
        self.max_workgroup_count = windows.iter().map(|window| window.count).sum();
    }

    fn get_next_index(&self) -> u64 {
        let mut offset = self.started_count;
        for DispatchWindow { range, first_offset, count } in &self.windows {
            if offset < *count {
                return range.start + (first_offset + offset) % (range.end - range.start);
            }
            offset -= count;
        }
        unreachable!("started_count is below the total of the windows")
    }

    pub fn release_handle(&mut self, handle: WorkgroupHandle) {
        self.free_handles.push(handle);
    }

    /// Selects the next workgroup for `unit`. Unit indices interleave across the dies, then across
    /// each die's shader engines.
    pub fn dispatch_workgroup(&mut self, unit: usize, now: Cycle) -> DispatchResult {
        let (die_count, die) = (self.dies.len(), unit % self.dies.len());
        while self.dies[die].pending.len() <= self.run_ahead_per_die
            && self.started_count
                < self.max_workgroup_count.min(self.launched_count + self.max_run_ahead_count)
        {
            let index = self.get_next_index();
            let handle = self.free_handles.pop().expect("handle_count bounds the live workgroups");
            let wave_mask = (1 << self.waves_per_workgroup) - 1;
            self.jobs.push(Job { handle, wave_mask, task: Task::Start(index) });
            self.dies[self.started_count as usize % die_count]
                .pending
                .push_back(DispatchedWorkgroup { index, handle });
            self.started_count += 1;
        }
        match self.dies[die].pending.pop_front() {
            Some(pending) => {
                self.launched_count += 1;
                if self
                    .next_checkpoint
                    .take_if(|next_checkpoint| *next_checkpoint <= self.launched_count)
                    .is_some()
                {
                    self.reached_checkpoint = Some((self.launched_count, now));
                }
                DispatchResult::Workgroup(pending)
            }
            None if self.started_count < self.max_workgroup_count => DispatchResult::Blocked,
            None => DispatchResult::Exhausted,
        }
    }

    /// Returns the start time of each wave of a workgroup that is dispatched to `unit` at `now`.
    pub fn reserve_wave_starts(&mut self, unit: usize, now: Cycle) -> impl Iterator<Item = Cycle> {
        let die_count = self.dies.len();
        let Die { workgroup_server, shader_engines, .. } = &mut self.dies[unit % die_count];
        let (dispatch_time, engine) = (
            workgroup_server.reserve(now, self.workgroup_service_ticks),
            unit / die_count % shader_engines.len(),
        );
        let (service, latency) = (self.wave_service_ticks, self.latency);
        (0..self.waves_per_workgroup)
            .map(move |_| shader_engines[engine].reserve(dispatch_time, service) + latency)
    }

    pub fn busy_cycles(&self) -> f64 {
        let shader_engines =
            compute_mean_busy_cycles(self.dies.iter().flat_map(|die| &die.shader_engines));
        compute_mean_busy_cycles(self.dies.iter().map(|die| &die.workgroup_server))
            .max(shader_engines)
    }
}
