//! The text that explains an occupancy, shared by all reports.
//!
//! ```text
//! Occupancy   2 of 8 waves per SIMD (2 workgroups per CU), limited by LDS
//! Compiler    reports 3
//!             2, because the compiler cannot see the 32 KiB of dynamic LDS
//! To gain     3 waves per SIMD: cut LDS by 11,264 bytes to 21 KiB
//! ```

use std::io::{self, Write};

use wavetank_isa::{
    occupancy::{Advice, Cause, Demand, Limit, Limiter, Occupancy, OccupancyThreshold},
    target::WorkgroupMode,
};

use super::Report;
use crate::render::text::{
    Align, format_bytes, format_list, format_thousands, pluralize, write_labelled, write_table,
};

/// Writes the occupancy, the compiler's value, the advice and the limit of each resource.
pub fn write_explanation(out: &mut dyn Write, demand: &Demand, report: &Report) -> io::Result<()> {
    let Report { occupancy, advice, .. } = report;
    write_labelled(
        out,
        "Occupancy",
        std::iter::once(describe_occupancy(occupancy)).chain(describe_padding(occupancy)),
    )?;
    write_labelled(out, "Compiler", describe_compiler_occupancy(occupancy))?;
    write_labelled(out, "Headroom", describe_headroom(demand, occupancy, advice))?;
    write_labelled(out, "To gain", describe_gains(demand, occupancy, advice))?;
    writeln!(out)?;
    write_limits(out, demand, occupancy)
}

/// "gfx1100, wave32, WGP mode, 256 work-items per workgroup".
pub fn describe_configuration(demand: &Demand, block: Option<u32>) -> String {
    let mut parts = vec![demand.target.to_string(), format!("wave{}", demand.wave.lane_count())];
    parts.extend(
        (demand.target.workgroup_modes().len() > 1)
            .then(|| format!("{} mode", get_unit_name(demand.mode))),
    );
    parts.extend(block.map(|block| format!("{} per workgroup", pluralize(block, "work-item"))));
    parts.join(", ")
}

/// "2 of 8 waves per SIMD (2 workgroups per CU), limited by LDS".
pub fn describe_occupancy(occupancy: &Occupancy) -> String {
    let Occupancy { waves_per_simd, wave_slots_per_simd: slot_count, workgroups_per_unit, .. } =
        *occupancy;
    let (unit, limiters) = (
        get_unit_name(occupancy.unit),
        format_list(occupancy.limiters.iter().copied().map(get_limiter_name)),
    );
    if workgroups_per_unit == 0 {
        let waves = pluralize(occupancy.waves_per_workgroup, "wave");
        return format!(
            "0 waves: a {unit} does not have enough {limiters} for one workgroup of {waves}, so it cannot be launched"
        );
    }
    let reason = if waves_per_simd == f64::from(slot_count) {
        "the most the hardware holds".into()
    } else {
        format!("limited by {limiters}")
    };
    format!(
        "{waves_per_simd} of {slot_count} waves per SIMD ({} per {unit}), {reason}",
        pluralize(workgroups_per_unit, "workgroup")
    )
}

fn is_padded(limit: &Limit) -> bool {
    limit.allocation.is_some_and(|allocation| allocation.padding > 0)
}

/// Explains why the descriptor requests more VGPRs, or limiting SGPRs, than the kernel uses.
pub fn describe_padding(occupancy: &Occupancy) -> Option<String> {
    let is_relevant = |limit: &&Limit| {
        is_padded(limit)
            && (limit.resource == Limiter::Vgprs || occupancy.limiters.contains(&limit.resource))
    };
    let padded: Vec<_> = occupancy.limits.iter().filter(is_relevant).collect();
    let allocations = padded.iter().filter_map(|limit| {
        let (allocation, name) = (limit.allocation?, get_limiter_name(limit.resource));
        Some(format!(
            "{} {name} are allocated for {} in use",
            allocation.allocated, allocation.used
        ))
    });
    let is_only_cause =
        occupancy.limiters.iter().all(|&cause| occupancy.find_limit(cause).is_some_and(is_padded));
    let reason = if is_only_cause {
        "the descriptor is padded to an expected occupancy or a waves-per-eu maximum"
    } else {
        "the compiler pads registers that cost nothing at this occupancy"
    };
    (!padded.is_empty()).then(|| format!("{}: {reason}", format_list(allocations)))
}

/// The compiler's occupancy, then a line for each correction that leads to the hardware's.
pub fn describe_compiler_occupancy(occupancy: &Occupancy) -> Vec<String> {
    let compiler_waves = occupancy.compiler_waves_per_simd;
    if f64::from(compiler_waves) == occupancy.waves_per_simd {
        return vec![format!("reports {compiler_waves} as well")];
    }
    let corrections = occupancy.differences.iter().map(|difference| {
        format!(
            "{}, because {}",
            difference.waves_per_simd,
            describe_cause(difference.cause, occupancy.unit)
        )
    });
    std::iter::once(format!("reports {compiler_waves}, which becomes")).chain(corrections).collect()
}

/// Describes `cause` as a clause that can follow "because".
pub fn describe_cause(cause: Cause, unit: WorkgroupMode) -> String {
    let unit = get_unit_name(unit);
    match cause {
        Cause::BlockSize { declared_min, declared_max, launched } => format!(
            "the compiler takes the best block size from {declared_min} to {declared_max}, and this one is {launched}"
        ),
        Cause::UnevenWaves { waves, simds } => {
            format!(
                "the whole {unit} holds {} on its {simds} SIMDs, and the compiler rounds up",
                pluralize(waves, "wave")
            )
        }
        Cause::LdsCapacity { assumed, actual } => {
            format!(
                "a {unit} has {} of LDS, and the compiler counts {}",
                format_bytes(actual),
                format_bytes(assumed)
            )
        }
        Cause::DynamicLds { bytes: size } => {
            format!("the compiler cannot see the {} of dynamic LDS", format_bytes(size))
        }
        Cause::LdsGranule { used, allocated, granule } => {
            format!(
                "LDS comes in granules of {}, so {} take {}",
                format_bytes(granule),
                format_bytes(used),
                format_thousands(allocated)
            )
        }
        Cause::SgprGranule { used, allocated, granule, trap_handler } => format!(
            "{used} SGPRs take {allocated} in granules of {granule}, plus {trap_handler} for the trap handler"
        ),
        Cause::WholeWorkgroups { waves_per_workgroup, wave_capacity } => format!(
            "workgroups are placed whole: each is {waves_per_workgroup} waves, and the {unit}'s registers hold {wave_capacity}"
        ),
        Cause::VgprFile { assumed, actual } => format!(
            "a SIMD of this chip has {} VGPRs, and the compiler counts {} for a generic target",
            format_thousands(actual),
            format_thousands(assumed)
        ),
        Cause::WaveSlots { assumed, actual } => format!(
            "a SIMD of this device has {actual} wave slots, and the compiler counts {assumed}"
        ),
        Cause::ScratchSlots { slots_per_unit } => format!(
            "the kernel uses scratch, which the runtime provides for {slots_per_unit} waves per {unit}"
        ),
    }
}

/// Each resource with its usage and the maximum that `threshold` allows.
fn list_usage_limits(
    demand: &Demand,
    occupancy: &Occupancy,
    threshold: OccupancyThreshold,
) -> Vec<(Limiter, u32, u32)> {
    let get_used = |resource| {
        occupancy
            .find_limit(resource)
            .and_then(|limit| limit.allocation)
            .map(|allocation| allocation.used)
    };
    let mut usage_limits = vec![(Limiter::Vgprs, demand.count_used_vgprs(), threshold.max_vgprs)];
    usage_limits
        .extend(get_used(Limiter::Sgprs).map(|used| (Limiter::Sgprs, used, threshold.max_sgprs)));
    usage_limits.push((Limiter::Lds, get_used(Limiter::Lds).unwrap_or(0), threshold.max_lds_bytes));
    usage_limits
}

/// The resources that the kernel can add without losing occupancy.
pub fn describe_headroom(
    demand: &Demand,
    occupancy: &Occupancy,
    advice: &Advice,
) -> Option<String> {
    let margins = list_usage_limits(demand, occupancy, advice.keep?).into_iter().map(
        |(resource, used, max)| {
            let margin = max.saturating_sub(used);
            match resource {
                Limiter::Lds => format!("{} of LDS", format_bytes(margin)),
                Limiter::Sgprs => pluralize(margin, "SGPR"),
                _ => pluralize(margin, "VGPR"),
            }
        },
    );
    Some(format!("{} can be added at no cost", format_list(margins)))
}

/// The changes that reach the next higher occupancy.
pub fn describe_gains(demand: &Demand, occupancy: &Occupancy, advice: &Advice) -> Vec<String> {
    let by_resources = advice.gain.map(|threshold| {
        let exceeded = list_usage_limits(demand, occupancy, threshold)
            .into_iter()
            .filter(|(_, used, max)| used > max);
        let reductions = format_list(exceeded.map(|(resource, used, max)| match resource {
            Limiter::Lds => format!("LDS by {} to {}", format_bytes(used - max), format_bytes(max)),
            _ => format!("{} by {} to {max}", get_resource_name(resource, demand), used - max),
        }));
        let no_scratch = "use no scratch (no spills, private arrays or stack)";
        let changes =
            match (reductions.is_empty(), demand.uses_scratch && !threshold.allows_scratch) {
                (true, false) => "allocate only the registers in use".into(),
                (true, true) => no_scratch.into(),
                (false, false) => format!("cut {reductions}"),
                (false, true) => format!("cut {reductions}, and {no_scratch}"),
            };
        format!("{} waves per SIMD: {changes}", threshold.waves_per_simd)
    });
    let by_block = advice
        .better_block
        .map(|block| format!("workgroups of {block} work-items would hold more waves"));
    by_resources.into_iter().chain(by_block).collect()
}

fn write_limits(out: &mut dyn Write, demand: &Demand, occupancy: &Occupancy) -> io::Result<()> {
    let format_row = |limit: &Limit| {
        let amounts = limit.allocation.map(|allocation| {
            [allocation.used, allocation.allocated, allocation.get_granule_waste()]
                .map(format_thousands)
        });
        let note = match limit.allocation {
            Some(allocation) if allocation.padding > 0 => {
                format!("padded by {}", allocation.padding)
            }
            _ if occupancy.limiters.contains(&limit.resource) => "limits".into(),
            _ => String::new(),
        };
        let name = get_resource_name(limit.resource, demand).to_owned();
        [
            &[name][..],
            &amounts.unwrap_or_default(),
            &[limit.workgroups.to_string(), limit.waves_per_simd.to_string(), note],
        ]
        .concat()
    };
    let workgroups = format!("Workgroups/{}", get_unit_name(occupancy.unit));
    let columns = [
        ("Alone", Align::Left),
        ("Used", Align::Right),
        ("Allocated", Align::Right),
        ("Granule waste", Align::Right),
        (&workgroups, Align::Right),
        ("Waves/SIMD", Align::Right),
        ("", Align::Left),
    ];
    write_table(out, &columns, &occupancy.limits.iter().map(format_row).collect::<Vec<_>>())
}

pub fn get_limiter_name(limiter: Limiter) -> &'static str {
    match limiter {
        Limiter::Vgprs => "VGPRs",
        Limiter::Sgprs => "SGPRs",
        Limiter::Lds => "LDS",
        Limiter::Scratch => "scratch slots",
        Limiter::Workgroups => "workgroup slots",
        Limiter::WaveSlots => "wave slots",
    }
}

fn get_resource_name(resource: Limiter, demand: &Demand) -> &'static str {
    match resource {
        Limiter::Vgprs if demand.agprs > 0 && !demand.target.has_unified_vgpr_file() => {
            "max(VGPRs, AGPRs)"
        }
        Limiter::Vgprs => get_vgprs_name(demand.agprs > 0),
        _ => get_limiter_name(resource),
    }
}

pub(super) fn get_vgprs_name(has_agprs: bool) -> &'static str {
    if has_agprs { "VGPRs+AGPRs" } else { "VGPRs" }
}

pub fn get_unit_name(unit: WorkgroupMode) -> &'static str {
    match unit {
        WorkgroupMode::Cu => "CU",
        WorkgroupMode::Wgp => "WGP",
    }
}
