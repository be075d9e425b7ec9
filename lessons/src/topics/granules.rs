//! The occupancy of every combination of chip, VGPR count, LDS size and block size.

use std::{collections::HashMap, ops::RangeInclusive};

use rayon::prelude::*;
use serde::Serialize;
use serde_json::json;
use wavetank_isa::{
    occupancy::{Demand, Launch, Limiter, Occupancy},
    target::MAX_WORKGROUP_SIZE,
};
use wavetank_tools::{
    Error, Result,
    occupancy::explain::{describe_occupancy, get_limiter_name, get_unit_name},
    render::text::format_list,
};

use crate::figure::{Control, ControlKind, Figure, Panel, Topic};

pub const TOPIC: Topic = Topic {
    name: "1-granules",
    text: include_str!("../../text/1-granules.md"),
    script: include_str!("../../web/granules.js"),
    icon: &[("primary", "M2 38V3h14v9h10v8h14v9h18v9z"), ("accent", "M26 20h14v18H26z")],
    build_figure,
};

/// Each target, and a GPU that has it.
const CHIPS: [(&str, &str); 5] = [
    ("gfx908", "MI100"),
    ("gfx942", "MI300"),
    ("gfx950", "MI355X"),
    ("gfx1030", "RX 6900 XT"),
    ("gfx1100", "RX 7900 XTX"),
];
const VGPR_COUNTS: RangeInclusive<u32> = 1..=256;
const LDS_STEP_BYTES: u32 = 1024;
const MAX_LDS_BYTES: u32 = 65536;
const BLOCK_STEP: u32 = 64;

const PANELS: &[Panel] = &[
    Panel {
        id: "register-files",
        title: "The register files and the LDS, as waves fill them",
        is_full_width: true,
        legend: &[("primary", "in use"), ("accent-hatched", "lost to rounding"), ("empty", "free")],
    },
    Panel {
        id: "vgpr-chart",
        title: "Waves per SIMD, by VGPRs",
        is_full_width: false,
        legend: &[],
    },
    Panel { id: "lds-chart", title: "Waves per SIMD, by LDS", is_full_width: false, legend: &[] },
];

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Chip {
    target: &'static str,
    product: &'static str,
    unit: &'static str,
    wave_size: u32,
    wave_slot_count: u32,
    register_count: u32,
    granule: u32,
    lds_capacity_bytes: u32,
    /// For each VGPR count.
    vgpr_allocations: Vec<VgprAllocation>,
    /// For each LDS size.
    lds_allocations: Vec<u32>,
    /// Indices into `outcomes`, by [`VgprAllocation::row`], then block size, then LDS size.
    outcome_indices: Vec<Vec<Vec<usize>>>,
    outcomes: Vec<Outcome>,
}

#[derive(Serialize)]
struct VgprAllocation {
    allocated: u32,
    /// Allocations share a row if the register file holds equally many of them.
    row: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Outcome {
    waves_per_simd: f64,
    workgroup_count: u32,
    /// For each SIMD, with the waves spread evenly.
    wave_counts: Vec<u32>,
    limiters: String,
    summary: String,
}

fn create_demand(target: &str, vgprs: u32) -> Result<Demand> {
    Ok(Demand { vgprs, ..Demand::new(target.parse().map_err(Error::usage)?) })
}

fn build_outcome(occupancy: &Occupancy) -> Outcome {
    let Occupancy { waves_per_simd, workgroups_per_unit, simds_per_unit, .. } = *occupancy;
    let wave_count = workgroups_per_unit * occupancy.waves_per_workgroup;
    let count_waves = |simd| wave_count.saturating_sub(simd).div_ceil(simds_per_unit);
    Outcome {
        waves_per_simd,
        workgroup_count: workgroups_per_unit,
        wave_counts: (0..simds_per_unit).map(count_waves).collect(),
        limiters: format_list(occupancy.limiters.iter().copied().map(get_limiter_name)),
        summary: describe_occupancy(occupancy),
    }
}

fn build_chip(&(target, product): &(&'static str, &'static str)) -> Result<Chip> {
    let demand = create_demand(target, 0)?;
    let file = demand.target.vgpr_file(demand.wave);
    let iter_lds_sizes = || (0..=MAX_LDS_BYTES).step_by(LDS_STEP_BYTES as usize);
    let (mut indices_by_key, mut outcomes) = (HashMap::new(), Vec::new());
    let mut find_outcome = |vgprs, launch: Launch| {
        let occupancy = Occupancy::of(&Demand { vgprs, ..demand.clone() }, launch);
        let limiters = Limiter::ALL.map(|limiter| occupancy.limiters.contains(&limiter));
        let key = (launch.block, occupancy.workgroups_per_unit, limiters);
        *indices_by_key.entry(key).or_insert_with(|| {
            outcomes.push(build_outcome(&occupancy));
            outcomes.len() - 1
        })
    };

    let (mut outcome_indices, mut vgpr_allocations) = (Vec::new(), Vec::new());
    for vgprs in VGPR_COUNTS {
        if outcome_indices.is_empty() || file.count_waves(vgprs) < file.count_waves(vgprs - 1) {
            let blocks = (BLOCK_STEP..=MAX_WORKGROUP_SIZE).step_by(BLOCK_STEP as usize);
            let find_outcomes = |block| {
                let launches = iter_lds_sizes().map(|dynamic_lds| Launch { block, dynamic_lds });
                launches.map(|launch| find_outcome(vgprs, launch)).collect()
            };
            outcome_indices.push(blocks.map(find_outcomes).collect());
        }
        let row = outcome_indices.len() - 1;
        vgpr_allocations.push(VgprAllocation { allocated: file.get_allocation(vgprs), row });
    }
    let get_lds_allocation = |dynamic_lds| {
        let occupancy = Occupancy::of(&demand, Launch { block: BLOCK_STEP, dynamic_lds });
        let allocation = occupancy.find_limit(Limiter::Lds).and_then(|limit| limit.allocation);
        allocation.map_or(0, |allocation| allocation.allocated)
    };
    Ok(Chip {
        target,
        product,
        unit: get_unit_name(demand.mode),
        wave_size: demand.wave.lane_count(),
        wave_slot_count: demand.get_wave_slot_count(),
        register_count: file.register_count,
        granule: file.granule,
        lds_capacity_bytes: demand.target.lds_bytes_per_cu() * demand.mode.compute_unit_count(),
        vgpr_allocations,
        lds_allocations: iter_lds_sizes().map(get_lds_allocation).collect(),
        outcome_indices,
        outcomes,
    })
}

fn build_figure() -> Result<Figure> {
    let chips: Vec<_> = CHIPS.par_iter().map(build_chip).collect::<Result<_>>()?;
    let format_waves = |target, vgprs, block, lds_kib: u32| -> Result<String> {
        let launch = Launch { block, dynamic_lds: lds_kib * 1024 };
        Ok(Occupancy::of(&create_demand(target, vgprs)?, launch).waves_per_simd.to_string())
    };
    let range = |min, max, step, initial| ControlKind::Range { min, max, step, initial };
    let options = CHIPS.map(|(target, _)| (target.into(), target.into())).into();
    Ok(Figure {
        hint: "Drag the VGPRs, and watch the register files fill. Then try the LDS, the block size and other chips.",
        controls: vec![
            Control::new("target", "Chip", ControlKind::Choice { options, initial_index: 1 }),
            Control::new("vgprs", "VGPRs", range(*VGPR_COUNTS.start(), *VGPR_COUNTS.end(), 1, 97)),
            Control::new("lds", "LDS", range(0, MAX_LDS_BYTES, LDS_STEP_BYTES, 8192)),
            Control::new(
                "block",
                "Block size",
                range(BLOCK_STEP, MAX_WORKGROUP_SIZE, BLOCK_STEP, 256),
            ),
        ],
        panels: PANELS,
        data: json!({ "ldsStepBytes": LDS_STEP_BYTES, "blockStep": BLOCK_STEP, "chips": chips }),
        text_values: vec![
            ("waves_96", format_waves("gfx942", 96, 256, 0)?),
            ("waves_97", format_waves("gfx942", 97, 256, 0)?),
            ("waves_72", format_waves("gfx942", 72, 256, 0)?),
            ("waves_72_large_block", format_waves("gfx942", 72, 1024, 0)?),
            ("waves_22_kib", format_waves("gfx942", 32, 256, 22)?),
            ("waves_22_kib_gfx950", format_waves("gfx950", 32, 256, 22)?),
        ],
    })
}
