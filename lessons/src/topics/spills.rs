//! Two kernels under a range of register budgets. One spills inside its loop, the other outside.

use rayon::prelude::*;
use serde::Serialize;
use serde_json::json;
use wavetank_emu::Device;
use wavetank_tools::{Result, render::text::format_thousands};
use wavetank_workloads::{Location, ValueLayout};

use super::listing::{Section, build_sections};
use crate::{
    figure::{Control, ControlKind, Figure, Panel, Topic},
    run::{RunResult, WorkloadRun, find_device},
};

pub const TOPIC: Topic = Topic {
    name: "2-spills",
    text: include_str!("../../text/2-spills.md"),
    script: include_str!("../../web/spills.js"),
    icon: &[
        ("primary", "M2 3h56v4H2zM7 10h46v4H7zM12 17h36v4H12z"),
        ("accent", "M17 28h26v4H17zM22 35h16v4H22z"),
    ],
    build_figure,
};

/// Its step from one wave to two is the largest that a register can gain.
const DEVICE: &str = "mi100";
/// The budget at that step.
const STEP_BUDGET: u32 = 128;
const MIN_BUDGET: u32 = 120;
/// Neither kernel spills with this budget.
const MAX_BUDGET: u32 = 138;
const BUDGET_STEP: u32 = 2;

struct KernelSpec {
    name: &'static str,
    label: &'static str,
    workload: &'static str,
    live_count: u32,
    round_count: u32,
}

const KERNELS: [KernelSpec; 2] = [
    KernelSpec {
        name: "hot",
        label: "Hot values",
        workload: "spill",
        live_count: 136,
        round_count: 2,
    },
    KernelSpec {
        name: "cold",
        label: "Cold values",
        workload: "cold-spill",
        live_count: 135,
        round_count: 32,
    },
];

const PANELS: &[Panel] = &[
    Panel {
        id: "live-ranges",
        title: "Live ranges: one line for each value",
        is_full_width: false,
        legend: &[("primary", "value in a VGPR"), ("accent", "value in scratch")],
    },
    Panel {
        id: "time-chart",
        title: "Time against occupancy; 100% is without spills",
        is_full_width: false,
        legend: &[],
    },
    Panel {
        id: "listing",
        title: "The machine code; + marks a spill or a reload",
        is_full_width: true,
        legend: &[],
    },
];

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Kernel {
    name: &'static str,
    label: &'static str,
    required_vgprs: u32,
    instruction_count: usize,
    loop_range: [usize; 2],
    /// The first and last instruction of each value.
    live_ranges: Vec<[usize; 2]>,
    /// By increasing budget.
    points: Vec<Point>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Point {
    command: String,
    budget: u32,
    waves_per_simd: f64,
    spilled_count: u32,
    spill_store_bytes: u64,
    spill_load_bytes: u64,
    cycles: u64,
    /// The cycles, as a percentage of those without spills.
    time_percent: u64,
    /// For each live range, its VGPR, or the bitwise complement of its spill slot.
    locations: Vec<i64>,
    listing: [Section; 3],
}

fn build_point(result: &RunResult, unspilled_cycles: u64) -> Point {
    let RunResult { report, compiled, cycles, .. } = result;
    let locations = compiled.layout.live_ranges.iter().map(|range| match range.location {
        Location::Vgpr(index) => i64::from(index),
        Location::Scratch(offset) => !i64::from(offset / 4),
    });
    Point {
        command: result.command.clone(),
        budget: compiled.registers.budget,
        waves_per_simd: report.occupancy.limit.waves_per_simd,
        spilled_count: compiled.registers.spilled_dwords,
        spill_store_bytes: report.scratch.spill_store_bytes,
        spill_load_bytes: report.scratch.spill_load_bytes,
        cycles: *cycles,
        time_percent: (100 * cycles + unspilled_cycles / 2) / unspilled_cycles,
        locations: locations.collect(),
        listing: build_sections(result),
    }
}

fn build_kernel(spec: &KernelSpec, device: &Device) -> Result<Kernel> {
    let run_with_budget = |budget: u32| {
        let mut result = WorkloadRun {
            workload: spec.workload,
            device,
            // Two waves for each SIMD.
            grid: 2 * device.parameters().compute_units,
            block: 256,
            is_warm: false,
            parameters: &[
                ("live", &spec.live_count),
                ("rounds", &spec.round_count),
                ("budget", &budget),
            ],
        }
        .execute(None)?;
        result.launch.arguments.clear();
        Ok(result)
    };
    let budgets: Vec<_> = (MIN_BUDGET..=MAX_BUDGET).step_by(BUDGET_STEP as usize).collect();
    let results: Vec<_> = budgets.into_par_iter().map(run_with_budget).collect::<Result<_>>()?;
    let unspilled = &results[results.len() - 1];
    let ValueLayout { instruction_count, loops, live_ranges } = &unspilled.compiled.layout;
    let to_pair = |range: &std::ops::RangeInclusive<usize>| [*range.start(), *range.end()];
    Ok(Kernel {
        name: spec.name,
        label: spec.label,
        required_vgprs: unspilled.compiled.registers.wanted_vgprs,
        instruction_count: *instruction_count,
        loop_range: to_pair(&loops[0]),
        live_ranges: live_ranges.iter().map(|range| to_pair(&range.instructions)).collect(),
        points: results.iter().map(|result| build_point(result, unspilled.cycles)).collect(),
    })
}

fn build_figure() -> Result<Figure> {
    let device = find_device(DEVICE)?;
    let kernels = KERNELS.par_iter().map(|spec| build_kernel(spec, &device));
    let kernels: Vec<_> = kernels.collect::<Result<_>>()?;
    let get_point = |kernel: usize, budget: u32| {
        &kernels[kernel].points[((budget - MIN_BUDGET) / BUDGET_STEP) as usize]
    };
    let (hot, cold) = (get_point(0, STEP_BUDGET), get_point(1, STEP_BUDGET));
    let work_item_count = u64::from(2 * device.parameters().compute_units * 256);
    let options = KERNELS.map(|spec| (spec.name.into(), spec.label.into())).into();
    let budgets = ControlKind::Range {
        min: MIN_BUDGET,
        max: MAX_BUDGET,
        step: BUDGET_STEP,
        initial: STEP_BUDGET,
    };
    Ok(Figure {
        hint: "Drag the budget from its maximum downwards, and watch live ranges move to scratch. Then switch kernels.",
        controls: vec![
            Control::new("kernel", "Kernel", ControlKind::Choice { options, initial_index: 0 }),
            Control::new("budget", "Budget", budgets),
        ],
        panels: PANELS,
        text_values: vec![
            ("required_vgprs", kernels[0].required_vgprs.to_string()),
            ("hot_spilled_count", hot.spilled_count.to_string()),
            ("hot_store_bytes", format_thousands(hot.spill_store_bytes / work_item_count)),
            ("hot_percent", hot.time_percent.to_string()),
            ("cold_percent", cold.time_percent.to_string()),
            ("cold_130_percent", get_point(1, 130).time_percent.to_string()),
            ("cold_120_percent", get_point(1, 120).time_percent.to_string()),
        ],
        data: json!({ "kernels": kernels }),
    })
}
