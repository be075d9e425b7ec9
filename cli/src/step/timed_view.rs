//! Describes one cycle of a unit: which waves issue, why the others wait, and what is in flight.

use wavetank_emu::{
    report::Cause,
    stepper::{InFlightAccess, WaveHistory, WaveId, WaveState},
};
use wavetank_tools::render::text::{format_thousands, pluralize};

use super::{
    listing::Listing,
    timed_navigator::TimedNavigator,
    view::{Schedule, View, describe_finding, describe_step},
};

pub fn build_view(navigator: &mut TimedNavigator, listing: &Listing) -> View {
    let TimedNavigator { selected_wave, cycle, previous_cycle, .. } = *navigator;
    let previous = navigator.stepper.read_snapshot(selected_wave, previous_cycle);
    let current = navigator.stepper.read_snapshot(selected_wave, cycle);
    let (stepper, mut waves) = (&navigator.stepper, navigator.list_visible_waves());

    let describe_simd = |simd: u32| {
        let is_issuing = |(_, wave): &&(WaveId, &WaveHistory)| {
            wave.simd() == simd
                && matches!(wave.get_state(cycle), WaveState::Active { cause: Cause::Issue, .. })
        };
        let mut issuing: Vec<_> = waves.iter().filter(is_issuing).map(|&(id, _)| id).collect();
        issuing.sort_by_key(|&id| id != selected_wave);
        let names = match issuing[..] {
            [] => "idle".into(),
            [id] => format_wave(id),
            [id, ref others @ ..] => format!("{} +{}", format_wave(id), others.len()),
        };
        format!("SIMD{simd} {names:<10} ")
    };
    let simds: Vec<_> = (0..stepper.simd_count()).map(describe_simd).collect();
    let describe_wave = |&(id, wave): &(WaveId, &WaveHistory)| {
        let next = wave.instructions().get(wave.count_issued(cycle)).or(wave.instructions().last());
        let (pc, state) =
            (next.map_or(current.pc, |next| next.pc), describe_state(wave.get_state(cycle)));
        format!("{} {pc:x} S{} {state}", format_wave(id), wave.simd())
    };
    let wave_rows = waves.iter().map(describe_wave).collect();
    let selected_index = waves.partition_point(|&(id, _)| id < selected_wave);

    waves[..=selected_index].rotate_right(1);
    let accesses = waves.iter().flat_map(|&(id, wave)| {
        wave.iter_in_flight(cycle).map(move |access| describe_access(id, access, listing))
    });
    let finding = stepper.finding().filter(|_| cycle >= stepper.last_cycle());
    let (WaveId { workgroup, wave }, steps) =
        (selected_wave, pluralize(navigator.count_steps(cycle), "step"));
    View {
        position: format!(
            "Cycle {}, workgroup {workgroup}, wave {wave}, after {steps}",
            format_thousands(cycle)
        ),
        schedule: Some(Schedule {
            simds: format!("Issuing: {}", simds.join("")),
            accesses: accesses.collect(),
        }),
        waves: wave_rows,
        selected_wave: selected_index,
        pc: current.pc,
        registers: current.registers,
        previous_registers: previous.registers,
        frame: current.frame,
        status: match finding {
            Some(finding) => format!("{}; --mode fast steps up to it", describe_finding(finding)),
            None => format_status(navigator),
        },
        has_finding: finding.is_some(),
    }
}

fn format_status(navigator: &TimedNavigator) -> String {
    let TimedNavigator { ref stepper, cycle, previous_cycle, spills, .. } = *navigator;
    if stepper.is_complete() && cycle >= stepper.last_cycle() {
        return format!(
            "Every resident wave has ended. The launch takes {}.",
            pluralize(cycle, "cycle")
        );
    }
    if navigator.is_paused {
        return "Paused, since the launch is long. Repeat the command to go on.".into();
    }
    let wave = navigator.get_selected_history();
    let latest_index = (wave.count_issued(previous_cycle)..wave.count_issued(cycle)).last();
    latest_index.map_or_default(|index| {
        let step = describe_step(wave.get_step_result(index, spills));
        let previous = index.checked_sub(1).map(|index| wave.instructions()[index].cycle);
        match previous.map(|previous| wave.instructions()[index].cycle - previous) {
            Some(gap @ 1..) => {
                format!("{step} It issued {} after the one before.", pluralize(gap, "cycle"))
            }
            _ => step,
        }
    })
}

fn format_wave(id: WaveId) -> String {
    format!("{}.{}", id.workgroup, id.wave)
}

fn format_until(cycle: Option<u64>) -> String {
    format!("until {}", cycle.map_or("later".into(), format_thousands))
}

fn describe_state(state: WaveState) -> String {
    let (cause, until) = match state {
        WaveState::Starting(cycle) => return format!("starts at {}", format_thousands(cycle)),
        WaveState::Ended => return "ended".into(),
        WaveState::Active { cause, until } => (cause, until),
    };
    let activity = match cause {
        Cause::Issue => return "issues".into(),
        Cause::Unit => "ALU busy",
        Cause::Fetch => "fetch",
        Cause::Data => "memory",
        Cause::Scratch => "scratch",
        Cause::Lds => "LDS",
        Cause::MemoryQueue => "queue",
        Cause::Barrier => "barrier",
    };
    format!("{activity} {}", format_until(until))
}

fn describe_access(
    id: WaveId,
    InFlightAccess { pc, completion, .. }: InFlightAccess,
    listing: &Listing,
) -> String {
    let instruction =
        listing.find_index(pc).map_or_default(|index| listing.instructions[index].1.to_string());
    format!("{} {pc:x} {} {instruction}", format_wave(id), format_until(completion))
}
