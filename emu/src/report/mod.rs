//! The results of a launch, as plain data. Their serialized form is the JSON report.
//!
//! Every `pc` is an address in the code object, as a disassembly shows it.

mod code;
mod executed;
mod finding;
mod profile;
mod register_spills;
mod schema;
mod spills;
mod timing;
mod totals;

use schemars::JsonSchema;
use serde::Serialize;
use wavetank_isa::object::{CodeObject, Kernel, Resources};
use wavetank_isa::occupancy::{Demand, Occupancy};
use wavetank_isa::target::Target;

use self::code::Code;
use self::executed::Executed;
pub(crate) use self::finding::build_findings;
pub use self::finding::{Finding, FindingKind, ListingLine, Related};
pub use self::profile::*;
pub use self::register_spills::RegisterSpillCounts;
pub use self::schema::EnumMapSchema;
pub use self::timing::{Bottleneck, MemoryLevel, Timing};
pub use self::totals::LaunchTotals;
use crate::dispatch::{Dispatch, Mode};
use crate::scheduler::Execution;
pub use crate::scheduler::timing::{MemoryLevelId, Resource, Stalls, Traffic};
pub use crate::timeline::Cause;

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Report {
    pub kernel: String,
    pub target: Target,
    pub device: String,
    /// The device's chip. If the code cannot run on it, the device only approximates one.
    pub device_target: Target,
    #[serde(skip)]
    pub compute_unit_count: u32,
    pub mode: Mode,
    /// On the device, without the host's cost of a launch. `None` in fast mode, like `time_us`.
    pub cycles: Option<u64>,
    pub time_us: Option<f64>,
    pub launch: LaunchDimensions,
    pub resources: Resources,
    pub occupancy: OccupancyReport,
    pub instructions: Instructions,
    pub scratch: Scratch,
    pub parked: RegisterSpillCounts,
    pub cas: CompareAndSwap,
    /// `None` in fast mode.
    pub timing: Option<Timing>,
    /// Present with [`Options::profile`](crate::Options::profile).
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    pub profile: Option<Profile>,
    pub findings: Vec<Finding>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct LaunchDimensions {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub waves: u64,
    /// Like `waves`, summed over the launches that the report covers.
    #[serde(skip)]
    pub workgroup_count: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct OccupancyReport {
    /// The theoretical occupancy.
    #[serde(flatten)]
    pub limit: Occupancy,
    /// The average over the run's cycles and the device's SIMDs; `None` in fast mode.
    pub achieved_waves_per_simd: Option<f64>,
}

/// Executed instructions, each counted once for its wave.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Instructions {
    pub total: u64,
    pub vector: u64,
    pub matrix: u64,
    pub scalar: u64,
    pub vector_memory: u64,
    pub scalar_memory: u64,
    pub lds: u64,
    /// Branches, waits, barriers and no-ops.
    pub control: u64,
}

/// Bytes that active lanes moved. Traffic other than spills is for private arrays or the stack.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Scratch {
    pub load_bytes: u64,
    pub store_bytes: u64,
    pub spill_load_bytes: u64,
    pub spill_store_bytes: u64,
    pub spill_source: SpillSource,
}

/// How spills were distinguished from other scratch traffic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SpillSource {
    /// The compiler marked them.
    Compiler,
    /// From the addressing and the frame's layout.
    Inferred,
}

/// Counted for each lane.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct CompareAndSwap {
    pub attempts: u64,
    pub failures: u64,
    /// One for each compare-and-swap instruction that ran, by address.
    pub loops: Vec<CasLoop>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct CasLoop {
    pub pc: u64,
    pub instruction: String,
    /// The executions of the instruction, counted once per wave.
    pub rounds: u64,
    pub attempts: u64,
    pub failures: u64,
}

/// The raw results of a launch, from which a [`Report`] can be built later.
pub(crate) struct LaunchRecord {
    pub dispatch: Dispatch,
    pub execution: Execution,
    pub findings: Vec<Finding>,
    pub mode: Mode,
    /// Whether an earlier launch had filled the modelled caches.
    pub is_warm: bool,
    pub has_profile: bool,
}

impl LaunchRecord {
    pub fn get_cycles(&self) -> Option<u64> {
        self.execution.timing.as_ref().map(|timing| timing.statistics.cycles)
    }
}

impl Report {
    /// The resource usage of `kernel` on the device that it ran on.
    pub fn get_demand(&self, kernel: &Kernel) -> Demand {
        Demand::from_kernel(kernel)
            .with_device(self.device_target, self.occupancy.limit.wave_slots_per_simd)
    }

    pub(crate) fn new(object: &CodeObject, kernel: &Kernel, record: &LaunchRecord) -> Self {
        let mut totals = LaunchTotals::default();
        totals.add_record(record);
        let report =
            totals.build_report(object, kernel, &record.dispatch.device, record.findings.clone());
        report.expect("the totals hold a launch of the kernel")
    }
}
