//! The rounds of a compare-and-swap loop, and the native atomic, for each shape of contention.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::Serialize;
use serde_json::json;
use wavetank_emu::Device;
use wavetank_tools::{Result, render::text::format_thousands};

use crate::{
    figure::{Control, ControlKind, Figure, Panel, Topic},
    run::{WorkloadRun, find_device},
};

pub const TOPIC: Topic = Topic {
    name: "5-cas-loops",
    text: include_str!("../../text/5-cas-loops.md"),
    script: include_str!("../../web/cas.js"),
    icon: &[
        ("accent", "M14 3h44v7H14zM26 12h32v7H26zM38 21h20v7H38z"),
        ("primary", "M2 3h10v7H2zM14 12h10v7H14zM26 21h10v7H26zM38 30h10v7H38z"),
    ],
    build_figure,
};

const DEVICE: &str = "mi210";
const LANE_COUNTS: &[u32] = &[1, 2, 4, 8, 16, 32, 64];
const WAVE_COUNTS: &[u32] = &[1, 2, 4];
const ADDRESS_COUNTS: &[u32] = &[1, 2, 4, 8, 16, 32, 64];
/// The argument to which `atomic=counted` stores each work-item's attempts.
const ATTEMPTS_ARGUMENT: usize = 1;

const PANELS: &[Panel] = &[
    Panel {
        id: "exec-masks",
        title: "EXEC in this round, from lane 0 on the left",
        is_full_width: true,
        legend: &[
            ("primary", "swap succeeds"),
            ("accent-hatched", "swap fails"),
            ("empty", "lane is off"),
        ],
    },
    Panel {
        id: "loop-rounds",
        title: "Every attempt of the CAS loop",
        is_full_width: false,
        legend: &[],
    },
    Panel {
        id: "native",
        title: "The native atomic, for the same work",
        is_full_width: false,
        legend: &[],
    },
];

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Experiment {
    command: String,
    cycles: u64,
    attempt_count: u64,
    failure_count: u64,
    /// For each work-item, the round from 1 in which its swap succeeds.
    success_rounds: Vec<u32>,
    rounds: Vec<Round>,
    native_command: String,
    native_cycles: u64,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Round {
    /// For each wave, in hexadecimal.
    exec_masks: Vec<String>,
    active_count: usize,
}

fn build_round(success_rounds: &[u32], lane_count: u32, round: u32) -> Round {
    let format_mask = |lanes: &[u32]| {
        let mask = lanes.iter().rfold(0u64, |mask, &last| mask << 1 | u64::from(last >= round));
        format!("{mask:#018x}")
    };
    Round {
        exec_masks: success_rounds.chunks(lane_count as usize).map(format_mask).collect(),
        active_count: success_rounds.iter().filter(|&&last| last >= round).count(),
    }
}

fn build_experiment(
    device: &Device,
    [lane_count, wave_count, address_count]: [u32; 3],
) -> Result<Experiment> {
    let contention = lane_count * wave_count / address_count;
    let run_with_atomic = |atomic: &str| {
        WorkloadRun {
            workload: "cas",
            device,
            // Only the last wave of a workgroup can be partial, so each wave is a workgroup.
            grid: wave_count,
            block: lane_count,
            is_warm: false,
            parameters: &[("contention", &contention), ("atomic", &atomic)],
        }
        .execute(None)
    };
    let (looped, native) = (run_with_atomic("counted")?, run_with_atomic("native")?);
    let attempts = looped.launch.buffer(ATTEMPTS_ARGUMENT).expect("the argument is a buffer");
    let success_rounds: &[u32] = attempts.values();
    let rounds = 1..=success_rounds.iter().copied().max().unwrap_or(1);
    Ok(Experiment {
        command: format!("{} --save {ATTEMPTS_ARGUMENT}=attempts.npy", looped.command),
        cycles: looped.cycles,
        attempt_count: looped.report.cas.attempts,
        failure_count: looped.report.cas.failures,
        success_rounds: success_rounds.into(),
        rounds: rounds.map(|round| build_round(success_rounds, lane_count, round)).collect(),
        native_command: native.command,
        native_cycles: native.cycles,
    })
}

fn build_figure() -> Result<Figure> {
    let device = find_device(DEVICE)?;
    let mut shapes = Vec::new();
    for &lane_count in LANE_COUNTS {
        for &wave_count in WAVE_COUNTS {
            let address_counts =
                ADDRESS_COUNTS.iter().filter(|&&count| count <= lane_count * wave_count);
            shapes.extend(address_counts.map(|&count| [lane_count, wave_count, count]));
        }
    }
    let experiments = shapes.into_par_iter().map(|shape| {
        Ok((shape.map(|count| count.to_string()).join(","), build_experiment(&device, shape)?))
    });
    let experiments: BTreeMap<_, _> = experiments.collect::<Result<_>>()?;
    let format_attempts = |key: &str| format_thousands(experiments[key].attempt_count);
    let (one_wave, four_waves) = (&experiments["64,1,1"], &experiments["64,4,1"]);
    let list = |values, initial| ControlKind::List { values, initial };
    Ok(Figure {
        hint: "Step through the rounds, and watch EXEC. Then add waves, or spread the lanes over more addresses.",
        controls: vec![
            Control::new("lanes", "Lanes", list(LANE_COUNTS, 64)),
            Control::new("waves", "Waves", list(WAVE_COUNTS, 1)),
            Control::new("addresses", "Addresses", list(ADDRESS_COUNTS, 1)),
            Control::new("round", "Round", ControlKind::Clock { min: 1, initial: 1 }),
        ],
        panels: PANELS,
        text_values: vec![
            ("attempts", format_attempts("64,1,1")),
            ("failures", format_thousands(one_wave.failure_count)),
            ("attempts_4_addresses", format_attempts("64,1,4")),
            ("attempts_4_waves", format_attempts("64,4,1")),
            ("attempts_4_lanes", format_attempts("1,4,1")),
            ("loop_cycles", format_thousands(four_waves.cycles)),
            ("native_cycles", format_thousands(four_waves.native_cycles)),
        ],
        data: json!({ "experiments": experiments }),
    })
}
