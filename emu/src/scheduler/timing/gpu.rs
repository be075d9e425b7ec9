//! The simulation loop, which advances the clusters and the fabric one quantum at a time.
//!
//! The calling thread is the coordinator. Worker threads steal tasks from it.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{RwLock, RwLockReadGuard};

use crossbeam_utils::CachePadded;

use super::block_schedule::ScheduleTable;
use super::cluster::{Cluster, IssueModel};
use super::fabric::{Fabric, ResponseBatch};
use super::frontend::{Frontend, Job};
use super::metrics::Stalls;
use super::quantum::{ClusterStatus, Quantum};
use super::sample::Sampler;
use super::statistics::TimingStatistics;
use super::sync::{POISONED, PaddedMutex, TaskQueue, spin_until};
use super::topology::Topology;
use super::{Cycle, TimingOptions};
use crate::dispatch::Dispatch;
use crate::host::thread_pool;

/// The fabric and the front end are serial, so more threads would only wait for them.
const MAX_THREAD_COUNT: usize = 4;

/// With fewer active clusters per quantum, a transfer to another thread costs more than it saves.
const MIN_PARALLEL_CLUSTER_COUNT: f32 = 8.0;

/// The time constant, in quanta, of the moving average of active clusters. It keeps clusters from
/// moving between threads so often that they always miss in the host's cache.
const AVERAGED_QUANTUM_COUNT: f32 = 32.0;

struct WorkerState<'p, 'a> {
    issue_model: IssueModel<'p, 'a>,
    /// The clusters that this thread has simulated in the current quantum.
    statuses: Vec<(usize, ClusterStatus)>,
}

/// The state that no thread changes while clusters are simulated.
struct QuantumInput {
    quantum: Quantum,
    responses: ResponseBatch,
}

pub struct Gpu<'p, 'a> {
    topology: &'p Topology,
    frontend: &'p Frontend<'a>,
    clusters: Vec<PaddedMutex<Cluster<'a>>>,
    fabric: PaddedMutex<Fabric<'p>>,
    /// One per thread. Index 0 is the coordinator's.
    workers: Vec<PaddedMutex<WorkerState<'p, 'a>>>,
    input: CachePadded<RwLock<QuantumInput>>,
    cluster_tasks: TaskQueue,
    /// Holds one task per quantum, which simulates the fabric.
    fabric_task: TaskQueue,
    /// False if there is a timeline, whose callback must run on the coordinator.
    can_steal_clusters: bool,
    progress: Option<&'p AtomicU64>,
}

struct CoordinatorState {
    quantum: Quantum,
    statuses: Vec<ClusterStatus>,
    has_responses: Vec<bool>,
    /// The clusters that run in the serial phase of the current quantum.
    serial_clusters: Vec<usize>,
    jobs: Vec<(u16, Job)>,
    mean_active_cluster_count: f32,
}

impl<'p, 'a> Gpu<'p, 'a> {
    pub fn new(
        dispatch: &'a Dispatch,
        topology: &'p Topology,
        frontend: &'p Frontend<'a>,
        mut fabric: Fabric<'p>,
        options: &TimingOptions<'p>,
    ) -> Self {
        let thread_count =
            options.thread_count.get().min(MAX_THREAD_COUNT).min(topology.slots.len());
        let create_worker = |_| {
            let issue_model = IssueModel::new(dispatch, frontend, options.timeline);
            PaddedMutex::new(WorkerState { issue_model, statuses: Vec::new() })
        };
        let create_cluster =
            |(index, layout)| PaddedMutex::new(Cluster::new(dispatch, index, layout));
        fabric.request_queues.resize_with(thread_count, Default::default);
        let input = QuantumInput {
            quantum: Quantum::new(dispatch.device.parameters()),
            responses: ResponseBatch::new(topology.clusters.len()),
        };
        Self {
            topology,
            frontend,
            clusters: topology.clusters.iter().enumerate().map(create_cluster).collect(),
            fabric: PaddedMutex::new(fabric),
            workers: (0..thread_count).map(create_worker).collect(),
            input: CachePadded::new(RwLock::new(input)),
            cluster_tasks: TaskQueue::default(),
            fabric_task: TaskQueue::default(),
            can_steal_clusters: options.timeline.is_none(),
            progress: options.progress,
        }
    }

    /// Simulates until the last workgroup completes, a cluster reaches a fault or `sampler` ends it.
    pub fn simulate_launch(&self, sampler: &mut Sampler) {
        // Serial tasks have priority, because they are on the critical path.
        let poll = |index: usize| {
            self.fabric_task.steal_tasks(|_| self.simulate_fabric())
                || self.frontend.steal_jobs(|| !self.fabric_task.has_stealable_tasks())
                || self.cluster_tasks.steal_tasks(|tasks| self.simulate_clusters(index + 1, tasks))
        };
        let worker_count = self.workers.len() - 1;
        thread_pool::run_with_polling_workers(worker_count, poll, || self.run_coordinator(sampler));
    }

    fn run_coordinator(&self, sampler: &mut Sampler) {
        let mut state = CoordinatorState {
            quantum: self.read_input().quantum,
            statuses: vec![ClusterStatus::IDLE; self.clusters.len()],
            has_responses: vec![false; self.clusters.len()],
            serial_clusters: Vec::new(),
            jobs: Vec::new(),
            mean_active_cluster_count: self.clusters.len() as f32,
        };
        loop {
            self.swap_message_buffers(&mut state);
            let is_parallel = state.mean_active_cluster_count >= MIN_PARALLEL_CLUSTER_COUNT;
            self.fabric_task.push_tasks([0], is_parallel);
            self.simulate_parallel_phase(&mut state, is_parallel && self.can_steal_clusters);
            self.simulate_serial_phase(&mut state);
            self.fabric_task.drain_tasks().for_each(|_| self.simulate_fabric());
            spin_until(|| self.fabric_task.is_done(), || self.frontend.run_job_batch());

            let checkpoint = self.fabric.lock().dispatcher.reached_checkpoint.take();
            if let Some((launched_count, cycles)) = checkpoint {
                let statistics = self.collect_statistics(cycles);
                let dispatcher = &mut self.fabric.lock().dispatcher;
                self.with_schedules(|schedules| {
                    sampler.record_checkpoint(launched_count, statistics, schedules, dispatcher)
                });
            }
            if let Some(truncation) = sampler.get_due_truncation(state.quantum.start) {
                let statistics = self.collect_statistics(state.quantum.start);
                if self
                    .with_schedules(|schedules| truncation.record_progress(statistics, schedules))
                {
                    return;
                }
            }
            let has_fault = state.statuses.iter().any(|status| status.has_faulted);
            match state.quantum.compute_next(&state.statuses) {
                Some(next) if !has_fault => state.quantum = next,
                _ => return,
            }
        }
    }

    fn with_schedules<T>(&self, read: impl FnOnce(&ScheduleTable) -> T) -> T {
        let issue_model = &mut self.workers[0].lock().issue_model;
        issue_model.update_schedules();
        read(&issue_model.schedules)
    }

    fn read_input(&self) -> RwLockReadGuard<'_, QuantumInput> {
        self.input.read().expect(POISONED)
    }

    fn swap_message_buffers(&self, state: &mut CoordinatorState) {
        let (mut fabric, mut input) = (self.fabric.lock(), self.input.write().expect(POISONED));
        input.quantum = state.quantum;
        std::mem::swap(&mut input.responses, &mut fabric.responses);
        for &cluster in &input.responses.destination_clusters {
            state.has_responses[cluster] = true;
        }
        for (worker, queue) in self.workers.iter().rev().zip(&mut fabric.request_queues) {
            std::mem::swap(&mut worker.lock().issue_model.request_queue, queue);
        }
        self.frontend.submit_stealable_jobs(fabric.dispatcher.jobs.drain(..));
        if let Some(progress) = self.progress.filter(|_| fabric.completed_count > 0) {
            progress.fetch_add(std::mem::take(&mut fabric.completed_count), Relaxed);
        }
    }

    /// Simulates each cluster that has responses or a due event, unless it needs the serial phase.
    fn simulate_parallel_phase(&self, state: &mut CoordinatorState, is_stealable: bool) {
        let CoordinatorState { quantum, statuses, has_responses, serial_clusters, .. } = state;
        let is_due = |status: &ClusterStatus| status.next_event < quantum.end();
        let is_active = |&cluster: &usize| has_responses[cluster] || is_due(&statuses[cluster]);
        serial_clusters.clear();
        serial_clusters.extend((0..statuses.len()).filter(is_active));
        let mean = &mut state.mean_active_cluster_count;
        *mean += (serial_clusters.len() as f32 - *mean) / AVERAGED_QUANTUM_COUNT;
        let parallel_clusters =
            serial_clusters.extract_if(.., |&mut cluster| !statuses[cluster].needs_serial_phase);
        self.cluster_tasks.push_tasks(parallel_clusters, is_stealable);
        self.simulate_clusters(0, &mut self.cluster_tasks.drain_tasks());
        spin_until(|| self.cluster_tasks.is_done(), || false);

        for worker in &self.workers {
            let mut worker = worker.lock();
            state.jobs.append(&mut worker.issue_model.jobs);
            for (cluster, status) in worker.statuses.drain(..) {
                (statuses[cluster], has_responses[cluster]) = (status, false);
                if status.needs_serial_phase && is_due(&status) {
                    serial_clusters.push(cluster);
                }
            }
        }
        state.jobs.sort_by_key(|&(cluster, _)| cluster);
        self.frontend.submit_stealable_jobs(state.jobs.drain(..).map(|(_, job)| job));
    }

    fn simulate_serial_phase(&self, state: &mut CoordinatorState) {
        let CoordinatorState { quantum, statuses, has_responses, serial_clusters, .. } = state;
        serial_clusters.sort_by_key(|&cluster| (statuses[cluster].next_event, cluster));
        let (mut worker, input) = (self.workers[0].lock(), self.read_input());
        let issue_model = &mut worker.issue_model;
        for &index in &*serial_clusters {
            let mut cluster = self.clusters[index].lock();
            if std::mem::take(&mut has_responses[index]) {
                cluster.handle_responses(&input.responses.queues[index], issue_model);
            }
            statuses[index] = cluster.simulate_quantum(quantum, true, issue_model);
        }
        self.frontend.submit_stealable_jobs(issue_model.jobs.drain(..).map(|(_, job)| job));
    }

    fn simulate_fabric(&self) {
        let end = self.read_input().quantum.start;
        self.fabric.lock().process_messages(end);
    }

    fn simulate_clusters(&self, worker_index: usize, indices: &mut dyn Iterator<Item = usize>) {
        let (mut worker, input) = (self.workers[worker_index].lock(), self.read_input());
        let WorkerState { issue_model, statuses } = &mut *worker;
        for index in indices {
            let mut cluster = self.clusters[index].lock();
            cluster.handle_responses(&input.responses.queues[index], issue_model);
            statuses.push((index, cluster.simulate_quantum(&input.quantum, false, issue_model)));
        }
    }

    fn collect_statistics(&self, cycles: Cycle) -> TimingStatistics {
        let mut statistics = TimingStatistics { cycles, ..TimingStatistics::default() };
        for worker in &self.workers {
            let stalls = &worker.lock().issue_model.stalls;
            statistics.stalls.resize(statistics.stalls.len().max(stalls.len()), Stalls::default());
            for (sums, op_stalls) in statistics.stalls.iter_mut().zip(stalls) {
                *sums = sums.map(|cause, sum| sum + op_stalls[cause]);
            }
        }
        for cluster in &self.clusters {
            cluster.lock().add_statistics(&mut statistics, self.topology.unit_count);
        }
        self.fabric.lock().add_statistics(&mut statistics);
        statistics
    }

    pub fn into_results(mut self) -> (TimingStatistics, ScheduleTable) {
        self.workers[0].lock().issue_model.update_schedules();
        let end_times = self.clusters.iter().map(|cluster| cluster.lock().find_latest_wave_time());
        let statistics = self.collect_statistics(end_times.fold(1, Cycle::max));
        (statistics, self.workers.swap_remove(0).into_inner().issue_model.schedules)
    }
}
