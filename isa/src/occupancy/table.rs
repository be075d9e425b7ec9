//! The range of each resource that gives each occupancy.

use super::{Demand, Launch};
use crate::{set::WaveSize, target::Target};

/// One occupancy and the amounts of a resource that give it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LimitRow {
    pub waves: f64,
    /// The minimum amount that prevents more than `reached_waves`.
    pub min: u32,
    /// The maximum amount that still gives at least `waves`.
    pub max: u32,
    /// More than `waves` where granules, or the addressable range, skip that occupancy.
    pub reached_waves: f64,
}

impl LimitRow {
    pub fn is_reachable(&self) -> bool {
        self.waves == self.reached_waves
    }
}

/// One row for each wave count, in descending order.
pub fn build_vgpr_table(target: Target, wave: WaveSize) -> Vec<LimitRow> {
    let file = target.vgpr_file(wave);
    build_register_table(target, file.addressable_count, |vgprs| file.count_waves(vgprs))
}

/// One row for each wave count, in descending order. Counts include VCC and the other special SGPRs.
pub fn build_sgpr_table(target: Target) -> Vec<LimitRow> {
    let file = target.sgpr_file();
    let min_sgprs = target.fixed_sgpr_count().unwrap_or(0);
    build_register_table(target, target.max_sgpr_count(), |sgprs| {
        file.map_or(u32::MAX, |file| file.count_waves(sgprs.max(min_sgprs)))
    })
}

/// The `rows` of a target's register table, for a device whose SIMDs hold `wave_slots` waves.
pub fn clamp_to_wave_slots(rows: Vec<LimitRow>, wave_slots: u32) -> Vec<LimitRow> {
    let max_waves = f64::from(wave_slots);
    let clamp_row = |row: LimitRow| match row.reached_waves >= max_waves {
        true => LimitRow { min: 0, reached_waves: max_waves, ..row },
        false => row,
    };
    rows.into_iter().filter(|row| row.waves <= max_waves).map(clamp_row).collect()
}

fn build_register_table(
    target: Target,
    max_count: u32,
    get_wave_capacity: impl Fn(u32) -> u32,
) -> Vec<LimitRow> {
    let count_waves =
        |register_count| get_wave_capacity(register_count).min(target.wave_slot_count());
    let build_row = |wave_count: u32| {
        let max =
            (0..=max_count).rfind(|&register_count| count_waves(register_count) >= wave_count)?;
        let reached_count = count_waves(max);
        let min = (0..=max).find(|&register_count| count_waves(register_count) == reached_count)?;
        Some(LimitRow { waves: wave_count.into(), min, max, reached_waves: reached_count.into() })
    };
    (1..=target.wave_slot_count()).rev().filter_map(build_row).collect()
}

/// One row for each count of workgroups of `block` work-items, descending, in bytes of LDS.
pub fn build_lds_table(demand: &Demand, block: u32) -> Vec<LimitRow> {
    let launch = Launch { block, dynamic_lds: 0 };
    let max_count = demand.compute_workgroup_cap(block);
    let build_row = |workgroup_count| {
        let max = get_max_lds_bytes(demand, workgroup_count);
        let reached_count = (demand.get_lds_capacity_bytes() / max).min(max_count);
        LimitRow {
            waves: demand.compute_waves_per_simd(workgroup_count, launch),
            min: if reached_count == max_count {
                0
            } else {
                get_max_lds_bytes(demand, reached_count + 1) + 1
            },
            max,
            reached_waves: demand.compute_waves_per_simd(reached_count, launch),
        }
    };
    (1..=max_count).rev().map(build_row).collect()
}

/// The maximum LDS size at which `workgroup_count` workgroups are resident.
pub(super) fn get_max_lds_bytes(demand: &Demand, workgroup_count: u32) -> u32 {
    let granule = demand.target.lds_granule_bytes();
    (demand.get_lds_capacity_bytes() / workgroup_count / granule * granule)
        .min(demand.target.max_lds_bytes_per_workgroup())
}
