//! How many waves are resident, and why.
//!
//! [`Occupancy::of`] is the only implementation: the calculator, the static report and the
//! dispatcher all call it. A "unit" is the CU or WGP on which a workgroup is resident.
//!
//! ```
//! use wavetank_isa::occupancy::{Demand, Launch, Limiter, Occupancy};
//!
//! // 512 registers fit three waves of 160, but 64 KiB of LDS fit only two workgroups.
//! let demand = Demand { vgprs: 160, ..Demand::new("gfx942".parse()?) };
//! let occupancy = Occupancy::of(&demand, Launch { block: 256, dynamic_lds: 32 << 10 });
//! assert_eq!((occupancy.compiler_waves_per_simd, occupancy.waves_per_simd), (3, 2.0));
//! assert_eq!(occupancy.limiters, [Limiter::Lds]);
//! # Ok::<(), wavetank_isa::target::UnknownTarget>(())
//! ```

mod advice;
mod compiler;
mod demand;
mod limit;
mod table;

use schemars::JsonSchema;
use serde::Serialize;

pub use self::{
    advice::{Advice, OccupancyThreshold},
    compiler::{Cause, Difference},
    demand::{Demand, Launch, ResourceLimitError},
    limit::{Allocation, Limit, Limiter},
    table::{LimitRow, build_lds_table, build_sgpr_table, build_vgpr_table, clamp_to_wave_slots},
};
use crate::target::WorkgroupMode;

/// The waves that a launch keeps resident, and what limits them.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Occupancy {
    /// Resident waves divided by SIMDs, so it can be fractional. 0 if no workgroup fits.
    pub waves_per_simd: f64,
    /// The occupancy in LLVM 22's resource remark, which ignores the launch.
    pub compiler_waves_per_simd: u32,
    /// Each resource that by itself allows no more workgroups than are resident. Registers
    /// that do so only through padding are listed only when nothing else does.
    pub limiters: Vec<Limiter>,
    pub wave_size: u32,
    pub block: u32,
    pub unit: WorkgroupMode,
    pub workgroups_per_unit: u32,
    pub waves_per_workgroup: u32,
    pub simds_per_unit: u32,
    pub wave_slots_per_simd: u32,
    /// The maximum wave count that one SIMD's VGPRs, SGPRs and wave slots allow.
    pub max_waves_on_one_simd: u32,
    /// One for each resource that sets any bound.
    pub limits: Vec<Limit>,
    /// The corrections that lead from the compiler's occupancy to the hardware's.
    pub differences: Vec<Difference>,
}

impl Occupancy {
    /// Accepts any `demand`. [`Demand::check_limits`] checks whether the target allows it.
    pub fn of(demand: &Demand, launch: Launch) -> Self {
        let workgroup_count = demand.count_workgroups(launch);
        let compute_limit = |resource| Limit::compute(resource, demand, launch);
        let slot_count = demand.get_wave_slot_count();
        Self {
            waves_per_simd: demand.compute_waves_per_simd(workgroup_count, launch),
            compiler_waves_per_simd: compiler::compute_waves_per_simd(demand),
            limiters: limit::find_limiters(demand, launch),
            wave_size: demand.wave.lane_count(),
            block: launch.block,
            unit: demand.mode,
            workgroups_per_unit: workgroup_count,
            waves_per_workgroup: demand.count_waves_per_workgroup(launch.block),
            simds_per_unit: demand.count_simds(),
            wave_slots_per_simd: slot_count,
            max_waves_on_one_simd: demand
                .count_waves_by_vgprs()
                .min(demand.count_waves_by_sgprs().unwrap_or(slot_count))
                .min(slot_count),
            limits: Limiter::ALL.into_iter().filter_map(compute_limit).collect(),
            differences: compiler::list_differences(demand, launch),
        }
    }

    /// `None` for a resource that sets no bound, such as LDS when none is used.
    pub fn find_limit(&self, resource: Limiter) -> Option<&Limit> {
        self.limits.iter().find(|limit| limit.resource == resource)
    }
}
