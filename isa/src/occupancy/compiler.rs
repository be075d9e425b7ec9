//! The occupancy that LLVM 22 reports, and why the hardware's differs.

use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Demand, Launch};
use crate::target::{Family, SgprFile};

/// A reason why the compiler's occupancy differs from the hardware's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(tag = "cause", rename_all = "snake_case")]
#[schemars(rename = "OccupancyCause")]
pub enum Cause {
    /// The compiler uses the best declared block size, not the launched one.
    BlockSize {
        declared_min: u32,
        declared_max: u32,
        launched: u32,
    },
    /// The compiler rounds up when the waves do not spread evenly over the SIMDs.
    UnevenWaves {
        waves: u32,
        simds: u32,
    },
    /// The compiler assumes that a unit has only the LDS that one workgroup can address.
    LdsCapacity {
        assumed: u32,
        actual: u32,
    },
    DynamicLds {
        bytes: u32,
    },
    LdsGranule {
        used: u32,
        allocated: u32,
        granule: u32,
    },
    /// The compiler's SGPR table ignores the granule and the trap handler's SGPRs.
    SgprGranule {
        used: u32,
        allocated: u32,
        granule: u32,
        trap_handler: u32,
    },
    /// The compiler counts registers per wave, but only whole workgroups are resident.
    WholeWorkgroups {
        waves_per_workgroup: u32,
        #[serde(rename = "room_for_waves")]
        wave_capacity: u32,
    },
    /// For a generic target, the compiler assumes the smallest VGPR file of the chips that run the code.
    VgprFile {
        assumed: u32,
        actual: u32,
    },
    /// The compiler assumes that every chip of a target has the same number of wave slots per SIMD.
    WaveSlots {
        assumed: u32,
        actual: u32,
    },
    /// The compiler ignores the runtime's cap on waves that use scratch.
    ScratchSlots {
        slots_per_unit: u32,
    },
}

/// One correction to the compiler's occupancy.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Difference {
    #[serde(flatten)]
    pub cause: Cause,
    /// The occupancy after this correction and all earlier ones.
    pub waves_per_simd: f64,
}

/// `demand` without the device and the runtime, which the compiler does not model.
fn strip_runtime_limits(demand: &Demand) -> Demand {
    Demand {
        target: demand.generic_target.unwrap_or(demand.target),
        generic_target: None,
        device_wave_slot_count: None,
        uses_scratch: false,
        ..demand.clone()
    }
}

pub(super) fn compute_waves_per_simd(demand: &Demand) -> u32 {
    let demand = &strip_runtime_limits(demand);
    count_waves_by_workgroups(demand, &demand.declared_block).min(count_waves_by_registers(demand))
}

fn count_waves_by_registers(demand: &Demand) -> u32 {
    let thresholds: &[u32] = match demand.target.family() {
        Family::Gfx6 | Family::Gfx7 => &[48, 56, 64, 72, 80],
        family if family < Family::Gfx10 => &[80, 88, 100],
        _ => return demand.count_waves_by_vgprs().max(1),
    };
    let lost_wave_count =
        thresholds.iter().filter(|&&threshold| demand.count_used_sgprs() > threshold).count()
            as u32;
    demand.count_waves_by_vgprs().clamp(1, 10 - lost_wave_count)
}

fn get_assumed_lds_capacity(demand: &Demand) -> u32 {
    demand.target.max_lds_bytes_per_workgroup() * demand.mode.compute_unit_count()
}

/// The workgroups of `block` work-items that slots, barriers and LDS allow.
fn count_workgroups(demand: &Demand, block: u32, lds_bytes: u32, lds_capacity: u32) -> u32 {
    demand.compute_workgroup_cap(block).min(lds_capacity / lds_bytes.max(1))
}

/// LLVM's best case over the declared block sizes, for which it tries the two ends of the range.
fn count_waves_by_workgroups(demand: &Demand, blocks: &RangeInclusive<u32>) -> u32 {
    let [(small_workgroup_count, small_wave_count), (large_workgroup_count, large_wave_count)] =
        [*blocks.start(), *blocks.end()].map(|block| {
            let workgroup_count = count_workgroups(
                demand,
                block,
                demand.static_lds_bytes,
                get_assumed_lds_capacity(demand),
            );
            (workgroup_count, demand.count_waves_per_workgroup(block))
        });
    let slot_count = demand.target.wave_slot_count();
    let wave_count =
        if large_workgroup_count * large_wave_count >= small_workgroup_count * small_wave_count {
            large_workgroup_count * large_wave_count
        } else {
            // As many workgroups as the smallest size allows, each grown to use the spare slots.
            small_workgroup_count
                * (slot_count * demand.count_simds() / small_workgroup_count).min(large_wave_count)
        };
    wave_count.div_ceil(demand.count_simds()).clamp(1, slot_count)
}

/// Corrects the compiler's assumptions one at a time, and keeps those that change the occupancy.
pub(super) fn list_differences(on_device: &Demand, launch: Launch) -> Vec<Difference> {
    let demand = &strip_runtime_limits(on_device);
    let (simd_count, block) = (demand.count_simds(), launch.block);
    let waves_per_workgroup = demand.count_waves_per_workgroup(block);
    let mut wave_count = compute_waves_per_simd(demand) * simd_count;
    let mut differences = Vec::new();
    let mut apply_correction = |cause, corrected_count: u32| {
        if std::mem::replace(&mut wave_count, corrected_count) != corrected_count {
            differences.push(Difference {
                cause,
                waves_per_simd: f64::from(corrected_count) / f64::from(simd_count),
            });
        }
    };

    let mut wave_capacity = count_waves_by_registers(demand) * simd_count;
    let (declared_min, declared_max) = demand.declared_block.clone().into_inner();
    let launched_block_wave_count =
        (count_waves_by_workgroups(demand, &(block..=block)) * simd_count).min(wave_capacity);
    apply_correction(
        Cause::BlockSize { declared_min, declared_max, launched: block },
        launched_block_wave_count,
    );

    let count_resident_waves = |lds_bytes, capacity| {
        count_workgroups(demand, block, lds_bytes, capacity) * waves_per_workgroup
    };
    let (assumed, actual) = (get_assumed_lds_capacity(demand), demand.get_lds_capacity_bytes());
    let (used, allocated) = (demand.get_lds_bytes(launch), demand.get_allocated_lds_bytes(launch));
    let unrounded_count = count_resident_waves(demand.static_lds_bytes, assumed);
    for (cause, allowed_count) in [
        (Cause::UnevenWaves { waves: unrounded_count, simds: simd_count }, unrounded_count),
        (
            Cause::LdsCapacity { assumed, actual },
            count_resident_waves(demand.static_lds_bytes, actual),
        ),
        (Cause::DynamicLds { bytes: launch.dynamic_lds }, count_resident_waves(used, actual)),
        (
            Cause::LdsGranule { used, allocated, granule: demand.target.lds_granule_bytes() },
            count_resident_waves(allocated, actual),
        ),
    ] {
        apply_correction(cause, allowed_count.min(wave_capacity));
    }

    if let Some(file) = demand.target.sgpr_file() {
        let request = demand.get_requested_sgprs();
        wave_capacity = demand.count_waves_by_vgprs().min(file.count_waves(request)) * simd_count;
        let cause = Cause::SgprGranule {
            used: demand.count_used_sgprs(),
            allocated: file.get_allocation(request),
            granule: file.granule,
            trap_handler: SgprFile::TRAP_HANDLER_SGPR_COUNT,
        };
        apply_correction(cause, count_resident_waves(allocated, actual).min(wave_capacity));
    }
    let count_waves = |demand: &Demand| demand.count_workgroups(launch) * waves_per_workgroup;
    apply_correction(
        Cause::WholeWorkgroups { waves_per_workgroup, wave_capacity },
        count_waves(demand),
    );

    let on_chip = Demand { target: on_device.target, ..demand.clone() };
    let [assumed, actual] =
        [demand, on_device].map(|demand| demand.target.vgpr_file(demand.wave).register_count);
    apply_correction(Cause::VgprFile { assumed, actual }, count_waves(&on_chip));
    let without_scratch = Demand { uses_scratch: false, ..on_device.clone() };
    let [assumed, actual] = [demand, on_device].map(Demand::get_wave_slot_count);
    apply_correction(Cause::WaveSlots { assumed, actual }, count_waves(&without_scratch));
    if let Some(slots_per_unit) = on_device.get_scratch_slot_count() {
        apply_correction(Cause::ScratchSlots { slots_per_unit }, count_waves(on_device));
    }
    differences
}
