//! The workgroup limit that each resource imposes, and which limits are binding.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Demand, Launch};

/// A resource that can limit occupancy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Limiter {
    Vgprs,
    Sgprs,
    Lds,
    /// The runtime's cap on waves that use scratch.
    Scratch,
    /// The cap on workgroups that hold a barrier.
    Workgroups,
    WaveSlots,
}

impl Limiter {
    pub const ALL: [Self; 6] =
        [Self::Vgprs, Self::Sgprs, Self::Lds, Self::Scratch, Self::Workgroups, Self::WaveSlots];
}

/// The used and allocated amounts of a resource, per wave (for LDS, per workgroup).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Allocation {
    pub used: u32,
    pub allocated: u32,
    /// Whole granules that the descriptor requests beyond those in use.
    pub padding: u32,
}

impl Allocation {
    /// The amount that is lost by rounding up to a granule.
    pub fn get_granule_waste(self) -> u32 {
        (self.allocated - self.padding).saturating_sub(self.used)
    }
}

/// The occupancy that one resource allows, ignoring all others.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Limit {
    pub resource: Limiter,
    pub workgroups: u32,
    pub waves_per_simd: f64,
    /// `None` for scratch slots, wave slots and the workgroup cap.
    #[serde(flatten)]
    pub allocation: Option<Allocation>,
}

impl Limit {
    /// `None` if `resource` sets no bound.
    pub(super) fn compute(resource: Limiter, demand: &Demand, launch: Launch) -> Option<Self> {
        let workgroup_count = demand.count_workgroups_by(resource, launch)?;
        Some(Self {
            resource,
            workgroups: workgroup_count,
            waves_per_simd: demand.compute_waves_per_simd(workgroup_count, launch),
            allocation: compute_allocation(resource, demand, launch),
        })
    }
}

impl Demand {
    /// The workgroups that `limiter` allows on a unit, or `None` if it sets no bound.
    pub(super) fn count_workgroups_by(&self, limiter: Limiter, launch: Launch) -> Option<u32> {
        let wave_count = self.count_waves_per_workgroup(launch.block);
        let count_whole_workgroups =
            |waves_per_simd| waves_per_simd * self.count_simds() / wave_count;
        match limiter {
            Limiter::Vgprs => Some(count_whole_workgroups(self.count_waves_by_vgprs())),
            Limiter::Sgprs => self.count_waves_by_sgprs().map(count_whole_workgroups),
            Limiter::Lds
                if self.get_lds_bytes(launch) > self.target.max_lds_bytes_per_workgroup() =>
            {
                Some(0)
            }
            Limiter::Lds => {
                self.get_lds_capacity_bytes().checked_div(self.get_allocated_lds_bytes(launch))
            }
            Limiter::Scratch if !self.uses_scratch => None,
            Limiter::Scratch => {
                self.get_scratch_slot_count().map(|slot_count| slot_count / wave_count)
            }
            Limiter::Workgroups => (wave_count > 1).then_some(self.mode.barrier_count()),
            Limiter::WaveSlots => Some(count_whole_workgroups(self.get_wave_slot_count())),
        }
    }

    /// The workgroups that are resident on a unit.
    pub(super) fn count_workgroups(&self, launch: Launch) -> u32 {
        Limiter::ALL
            .into_iter()
            .filter_map(|limiter| self.count_workgroups_by(limiter, launch))
            .min()
            .unwrap_or(0)
    }

    /// The workgroups of `block` work-items that wave slots and barriers allow on a unit.
    pub(super) fn compute_workgroup_cap(&self, block: u32) -> u32 {
        let launch = Launch { block, dynamic_lds: 0 };
        let caps = [Limiter::Workgroups, Limiter::WaveSlots];
        caps.into_iter().filter_map(|cap| self.count_workgroups_by(cap, launch)).min().unwrap_or(0)
    }
}

pub(super) fn find_limiters(demand: &Demand, launch: Launch) -> Vec<Limiter> {
    let resident_count = demand.count_workgroups(launch);
    let find_binding = |demand: &Demand| -> Vec<_> {
        let is_binding = |&limiter: &Limiter| {
            demand
                .count_workgroups_by(limiter, launch)
                .is_some_and(|max_count| max_count <= resident_count)
        };
        Limiter::ALL.into_iter().filter(is_binding).collect()
    };
    let unpadded = Demand {
        requested_vgprs: Some(demand.get_requested_vgprs().min(demand.count_used_vgprs())),
        requested_sgprs: Some(demand.get_requested_sgprs().min(demand.count_used_sgprs())),
        ..demand.clone()
    };
    let limiters = find_binding(&unpadded);
    if limiters.is_empty() { find_binding(demand) } else { limiters }
}

fn compute_allocation(resource: Limiter, demand: &Demand, launch: Launch) -> Option<Allocation> {
    let (used, needed, allocated) = match resource {
        Limiter::Vgprs => {
            let (file, used) = (demand.target.vgpr_file(demand.wave), demand.count_used_vgprs());
            (used, file.get_allocation(used), file.get_allocation(demand.get_requested_vgprs()))
        }
        Limiter::Sgprs => {
            let (file, used) = (demand.target.sgpr_file()?, demand.count_used_sgprs());
            (used, file.get_allocation(used), file.get_allocation(demand.get_requested_sgprs()))
        }
        Limiter::Lds => (
            demand.get_lds_bytes(launch),
            demand.get_allocated_lds_bytes(launch),
            demand.get_allocated_lds_bytes(launch),
        ),
        Limiter::Scratch | Limiter::Workgroups | Limiter::WaveSlots => return None,
    };
    Some(Allocation { used, allocated, padding: allocated.saturating_sub(needed) })
}
