//! The timeline of one SIMD, for each number of resident waves and each amount of arithmetic.

use std::{cmp::Reverse, collections::BTreeMap, sync::mpsc};

use rayon::prelude::*;
use serde::Serialize;
use serde_json::json;
use wavetank_emu::{
    Device, Span, Timeline,
    report::{Cause, Resource},
};
use wavetank_tools::{Result, render::text::format_thousands};

use crate::{
    figure::{Control, ControlKind, Figure, Panel, Topic},
    run::{RunResult, WorkloadRun, find_device},
};

pub const TOPIC: Topic = Topic {
    name: "4-wave-scheduling",
    text: include_str!("../../text/4-wave-scheduling.md"),
    script: include_str!("../../web/scheduling.js"),
    icon: &[
        ("empty", "M2 7h56v2H2zM2 19h56v2H2zM2 31h56v2H2z"),
        ("primary", "M2 3h9v10H2zM30 3h9v10h-9zM11 15h9v10h-9zM20 27h10v10H20zM48 27h10v10H48z"),
        ("accent", "M39 15h9v10h-9z"),
    ],
    build_figure,
};

const DEVICE: &str = "mi210";
const LOAD_COUNT: u32 = 8;
/// The vector instructions after each load.
const WORK_COUNTS: [u32; 3] = [4, 12, 24];

const PANELS: &[Panel] = &[
    Panel {
        id: "timeline",
        title: "The waves of one SIMD",
        is_full_width: true,
        legend: &[
            ("primary", "issues"),
            ("accent-hatched", "ready, but the ALU is taken"),
            ("empty", "waits for memory"),
            ("dotted", "waits for instructions"),
        ],
    },
    Panel { id: "wave-states", title: "In this cycle", is_full_width: false, legend: &[] },
    Panel {
        id: "busy-chart",
        title: "Vector ALU busy, by waves",
        is_full_width: false,
        legend: &[],
    },
];

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Run {
    command: String,
    wave_count: u32,
    cycles: u64,
    cycles_per_wave: u64,
    busy_percent: f64,
    data_wait_percent: f64,
    /// For each wave in the order of launch: the start, end, cause and first address of each span.
    waves: Vec<Vec<(u64, u64, Cause, u64)>>,
    /// The text of the instruction at each of those addresses.
    instructions: BTreeMap<u64, String>,
}

fn build_run(device: &Device, work_count: u32, wave_count: u32) -> Result<Run> {
    let (sender, receiver) = mpsc::channel();
    let record_span = |span: Span| {
        if (span.unit, span.simd) == (0, 0) {
            sender.send(span).expect("the receiver outlives the run");
        }
    };
    let RunResult { command, cycles, timing, code, .. } = WorkloadRun {
        workload: "latency",
        device,
        // A workgroup has one wave for each SIMD, and all workgroups are resident at once.
        grid: wave_count * device.parameters().compute_units,
        block: 256,
        // With the latency of L2, the wave slots suffice to hide it.
        is_warm: true,
        parameters: &[("waves", &wave_count), ("loads", &LOAD_COUNT), ("work", &work_count)],
    }
    .execute(Some(Timeline(&record_span)))?;

    let (mut waves, mut instructions) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::new());
    for Span { workgroup, wave, start, end, cause, pc, .. } in receiver.try_iter() {
        waves.entry((workgroup, wave)).or_default().push((start, end, cause, pc));
        instructions.entry(pc).or_insert_with(|| {
            let index = code.instructions.partition_point(|&(address, _)| address < pc);
            code.instructions[index].1.to_string()
        });
    }
    let to_percent = |fraction: f64| (100.0 * fraction).round();
    Ok(Run {
        command: command + " --trace waves.pftrace",
        wave_count,
        cycles,
        cycles_per_wave: cycles.div_ceil(wave_count.into()),
        busy_percent: to_percent(timing.utilisation[Resource::VectorAlu]),
        data_wait_percent: to_percent(
            timing.causes[Cause::Data] as f64 / timing.wave_cycles as f64,
        ),
        waves: waves.into_values().collect(),
        instructions,
    })
}

fn build_figure() -> Result<Figure> {
    let device = find_device(DEVICE)?;
    let slot_count = device.parameters().wave_slots;
    let build_series = |work_count| {
        let runs = (1..=slot_count).into_par_iter();
        let runs = runs.map(|wave_count| build_run(&device, work_count, wave_count));
        Ok((work_count, runs.collect::<Result<Vec<_>>>()?))
    };
    let series: BTreeMap<_, _> =
        WORK_COUNTS.into_par_iter().map(build_series).collect::<Result<_>>()?;
    let get_run = |work_count, wave_count: usize| &series[&work_count][wave_count - 1];
    let format_busy =
        |work_count, wave_count| get_run(work_count, wave_count).busy_percent.to_string();
    // The clock starts where the second wave is in the middle of its arithmetic.
    let issue_spans = get_run(24, 3).waves[1].iter().filter(|span| span.2 == Cause::Issue);
    let longest_span = issue_spans.max_by_key(|&&(start, end, ..)| (end - start, Reverse(start)));
    let initial_cycle = longest_span.map_or(0, |&(start, end, ..)| start.midpoint(end) as u32);
    let options = WORK_COUNTS.map(|count| (count.to_string(), count.to_string())).into();
    Ok(Figure {
        hint: "Add waves one at a time. Play the clock, or drag along the timeline, to see what each wave is doing.",
        controls: vec![
            Control::new(
                "waves",
                "Waves",
                ControlKind::Range { min: 1, max: slot_count, step: 1, initial: 3 },
            ),
            Control::new(
                "work",
                "Instructions per load",
                ControlKind::Choice { options, initial_index: 2 },
            ),
            Control::new("cycle", "Cycle", ControlKind::Clock { min: 0, initial: initial_cycle }),
        ],
        panels: PANELS,
        text_values: vec![
            ("cycles_1", format_thousands(get_run(24, 1).cycles)),
            ("cycles_3", format_thousands(get_run(24, 3).cycles)),
            ("busy_1", format_busy(24, 1)),
            ("busy_3", format_busy(24, 3)),
            ("busy_4", format_busy(24, 4)),
            ("busy_8", format_busy(24, 8)),
            ("light_busy_8", format_busy(4, 8)),
        ],
        data: json!({ "series": series }),
    })
}
