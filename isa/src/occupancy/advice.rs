//! The resource thresholds at which occupancy falls or rises.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Demand, Launch, table::get_max_lds_bytes};
use crate::target::{MAX_WORKGROUP_SIZE, SgprFile};

/// An occupancy, and the maximum usage of each resource that reaches it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
pub struct OccupancyThreshold {
    pub waves_per_simd: f64,
    /// VGPRs and AGPRs combined: their sum in a unified register file, otherwise their maximum.
    pub max_vgprs: u32,
    pub max_sgprs: u32,
    pub max_lds_bytes: u32,
    /// Whether a kernel that uses scratch can reach it.
    // Optional in the schema, because reports of earlier releases lack it.
    #[schemars(skip_serializing_if = "std::ops::Not::not")]
    pub allows_scratch: bool,
}

/// The resource limits that keep the current occupancy, and those that raise it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Advice {
    /// The current occupancy. Absent if no workgroup fits.
    pub keep: Option<OccupancyThreshold>,
    /// The next higher occupancy at this block size. Absent at the hardware's maximum.
    pub gain: Option<OccupancyThreshold>,
    /// The nearest block size that holds the most waves, where caps or whole workgroups leave
    /// capacity unused. Absent for kernels with LDS, whose size usually depends on the block.
    pub better_block: Option<u32>,
}

impl Advice {
    pub fn compute(demand: &Demand, launch: Launch) -> Self {
        let resident_count = demand.count_workgroups(launch);
        // Because of granules, the limits for one more workgroup may admit two more.
        let gain = compute_threshold(demand, launch, resident_count + 1).map(|threshold| {
            let reduced = Demand {
                requested_vgprs: Some(demand.count_used_vgprs().min(threshold.max_vgprs)),
                requested_sgprs: Some(demand.count_used_sgprs().min(threshold.max_sgprs)),
                static_lds_bytes: demand.get_lds_bytes(launch).min(threshold.max_lds_bytes),
                uses_scratch: demand.uses_scratch && threshold.allows_scratch,
                ..demand.clone()
            };
            let reached_count = reduced.count_workgroups(Launch { dynamic_lds: 0, ..launch });
            OccupancyThreshold {
                waves_per_simd: demand.compute_waves_per_simd(reached_count, launch),
                ..threshold
            }
        });
        Self {
            keep: compute_threshold(demand, launch, resident_count),
            gain,
            better_block: find_better_block(demand, launch),
        }
    }
}

fn compute_threshold(
    demand: &Demand,
    launch: Launch,
    workgroup_count: u32,
) -> Option<OccupancyThreshold> {
    if !(1..=demand.compute_workgroup_cap(launch.block)).contains(&workgroup_count) {
        return None;
    }
    let target = demand.target;
    let wave_count = workgroup_count * demand.count_waves_per_workgroup(launch.block);
    let max_waves_per_simd = wave_count.div_ceil(demand.count_simds());
    let vgpr_file = target.vgpr_file(demand.wave);
    let compute_sgprs_per_wave = |file: SgprFile| {
        (file.register_count / max_waves_per_simd - SgprFile::TRAP_HANDLER_SGPR_COUNT)
            / file.granule
            * file.granule
    };
    let max_sgprs =
        target.sgpr_file().map_or(u32::MAX, compute_sgprs_per_wave).min(target.max_sgpr_count());
    (max_sgprs >= target.fixed_sgpr_count().unwrap_or(0)).then(|| OccupancyThreshold {
        waves_per_simd: demand.compute_waves_per_simd(workgroup_count, launch),
        max_vgprs: (vgpr_file.register_count / max_waves_per_simd / vgpr_file.granule
            * vgpr_file.granule)
            .min(vgpr_file.addressable_count),
        max_sgprs,
        max_lds_bytes: get_max_lds_bytes(demand, workgroup_count),
        allows_scratch: demand
            .get_scratch_slot_count()
            .is_none_or(|slot_count| wave_count <= slot_count),
    })
}

fn find_better_block(demand: &Demand, launch: Launch) -> Option<u32> {
    if demand.get_lds_bytes(launch) > 0 {
        return None;
    }
    let count_waves = |block| {
        demand.count_workgroups(Launch { block, ..launch })
            * demand.count_waves_per_workgroup(block)
    };
    let powers_of_two = (demand.wave.lane_count().ilog2()..=MAX_WORKGROUP_SIZE.ilog2())
        .map(|exponent| 1 << exponent);
    let best_block = powers_of_two.max_by_key(|&block| {
        (count_waves(block), std::cmp::Reverse(launch.block.abs_diff(block)))
    })?;
    (count_waves(best_block) > count_waves(launch.block)).then_some(best_block)
}
