//! Timed mode: a trace-driven cycle model of the dispatcher, the compute units and memory.
//!
//! A wave executes ahead of simulated time and records a trace, which the model replays. Run-ahead
//! stops before each instruction whose result depends on timing, such as a returning atomic. That
//! instruction executes when the replay reaches it. So waves contend in simulated time, and all
//! other code runs at interpreter speed.
//!
//! Three components run concurrently: the [`frontend`] executes waves, each [`cluster`] replays the
//! traces of its waves, and the [`fabric`] responds to the clusters' requests. [`quantum`] explains
//! why the results do not depend on the thread count.

mod block_schedule;
mod cluster;
mod estimate;
mod event_queue;
mod fabric;
mod frontend;
mod gpu;
mod memory;
mod messages;
mod metrics;
mod quantum;
mod sample;
mod sched_model;
mod scoreboard;
mod server;
mod statistics;
mod sync;
mod topology;
mod truncation;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::atomic::AtomicU64;

use self::block_schedule::ScheduleTable;
pub use self::estimate::EstimateRequest;
use self::frontend::Frontend;
pub use self::frontend::TimingCache;
pub use self::metrics::{MemoryLevelId, Resource, Stalls, Traffic};
use self::sample::{SampleSizes, Sampler};
pub use self::statistics::TimingStatistics;
use self::{fabric::Fabric, gpu::Gpu, memory::Hierarchy, topology::Topology};
use crate::device::Device;
use crate::dispatch::Dispatch;
use crate::fault::FaultRecord;
use crate::memory::MemoryView;
use crate::scheduler::Execution;
use crate::statistics::Statistics;
use crate::timeline::Timeline;

pub type Cycle = u64;

/// Later than the end of any launch. Also represents a time that is not yet known.
const NEVER: Cycle = (1 << 54) - 1;

/// The timing results of a launch, extrapolated to the whole grid.
pub struct Timing {
    pub statistics: TimingStatistics,
    /// The number of workgroups that were simulated.
    pub workgroup_count: u64,
    /// The estimated error of the cycles; `None` if nothing was extrapolated.
    pub error_cycles: Option<f64>,
    /// Stall cycles by PC, if [`TimingOptions::profile`] is set.
    pub profile: Option<BTreeMap<u64, Stalls>>,
}

/// The raw results of one simulation.
#[derive(Default)]
struct Simulation {
    statistics: TimingStatistics,
    schedules: ScheduleTable,
    counts: Statistics,
    fault: Option<Box<FaultRecord>>,
    workgroup_count: u64,
    error_cycles: Option<f64>,
}

impl Simulation {
    fn into_execution(self, options: &TimingOptions) -> Execution {
        let Self { mut statistics, schedules, counts, fault, workgroup_count, error_cycles } = self;
        // An extrapolation can end before the last op has been scheduled.
        statistics.stalls.resize(schedules.ops.len(), Stalls::default());
        let profile = options.profile.then(|| statistics.build_profile(&schedules));
        let timing = Some(Timing { statistics, workgroup_count, error_cycles, profile });
        Execution { statistics: vec![counts], fault, timing }
    }
}

#[derive(Clone, Copy)]
pub struct TimingOptions<'a> {
    pub thread_count: NonZeroUsize,
    pub timeline: Option<Timeline<'a>>,
    /// Incremented for each completed workgroup.
    pub progress: Option<&'a AtomicU64>,
    pub profile: bool,
}

/// The simulated state of one device that persists across launches: the contents of L2, the
/// last-level cache and the TLBs. All other state is reset or rebuilt for each launch, at a cost
/// that is proportional to the part of the device that the launch uses.
pub struct TimingState {
    hierarchy: Hierarchy,
    /// Of the last estimate.
    sample_sizes: SampleSizes,
}

impl TimingState {
    /// Creates the state with cold caches.
    pub fn new(device: &Device) -> Self {
        Self { hierarchy: Hierarchy::new(device.parameters()), sample_sizes: Vec::new() }
    }

    /// Executes and times `dispatch`, which must be for the device that was passed to `new`.
    /// `cache` belongs to the kernel, and does not affect the results.
    pub fn simulate_launch(
        &mut self,
        dispatch: &Dispatch,
        memory: &MemoryView,
        cache: &mut TimingCache,
        options: &TimingOptions,
    ) -> Execution {
        let sampler = &mut Sampler::for_whole_grid(dispatch);
        self.simulate_sample(dispatch, memory, cache, options, sampler).into_execution(options)
    }

    fn simulate_sample(
        &mut self,
        dispatch: &Dispatch,
        memory: &MemoryView,
        cache: &mut TimingCache,
        options: &TimingOptions,
        sampler: &mut Sampler,
    ) -> Simulation {
        self.hierarchy.begin_launch();
        let topology = Topology::new(dispatch);
        let fabric = Fabric::new(dispatch, &topology, &mut self.hierarchy, sampler);
        let frontend = Frontend::new(dispatch, memory, cache, fabric.dispatcher.handle_count);
        let gpu = Gpu::new(dispatch, &topology, &frontend, fabric, options);
        gpu.simulate_launch(sampler);
        // After a truncation, this makes the executed jobs independent of the thread count.
        while frontend.run_job_batch() {}
        let (statistics, schedules) = gpu.into_results();
        let (counts, fault) = frontend.into_results(cache);
        let workgroup_count = sampler.count_simulated_workgroups();
        Simulation { statistics, schedules, counts, fault, workgroup_count, error_cycles: None }
    }
}
