//! `step`, through ratatui's test back end.

use clap::Parser;
use ratatui::{
    Terminal,
    backend::TestBackend,
    crossterm::event::{Event, KeyCode},
};
use wavetank::{Cli, Command, ExitStatus, step};
use wavetank_emu::{
    report::Cause,
    stepper::{InFlightAccess, StepperConfig, WaitCounter, WaveId, WaveState},
};
use wavetank_tools::render::text::{format_thousands, pluralize};

use crate::{CommandExt, assert_contains_all, make_cli_command};

const SPILL: &str = "spill --grid 1 --block 256 --set live=20 --set budget=12";
const SUM: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../examples/sum.hsaco --grid 1 --block 40 --arg f32x64:1.5 --arg f32x1"
);

const MODES: [&str; 2] = ["timed", "fast"];

fn parse_args(launch: &str) -> step::Args {
    let (input, options) = launch.split_once(" --").unwrap();
    let options = format!("--{options}");
    let tokens = ["wavetank", "step", input].into_iter().chain(options.split(' '));
    let Command::Step(args) = Cli::parse_from(tokens).command else { unreachable!() };
    args
}

/// Returns the screen and the exit status after `keys`, in which `<`, `>` and `v` are the left,
/// right and down arrows.
fn run_stepper(size: (u16, u16), launch: &str, keys: &str) -> (String, ExitStatus) {
    let code = |key| match key {
        '\n' => KeyCode::Enter,
        '\t' => KeyCode::Tab,
        '<' => KeyCode::Left,
        '>' => KeyCode::Right,
        'v' => KeyCode::Down,
        _ => KeyCode::Char(key),
    };
    let events = keys.chars().map(|key| Ok(Event::Key(code(key).into())));
    let mut terminal = Terminal::new(TestBackend::new(size.0, size.1)).unwrap();
    let status = parse_args(launch)
        .prepare(|start| step::run_event_loop(start, &mut terminal, events))
        .unwrap();
    (terminal.backend().to_string(), status)
}

fn render_screen(launch: &str, keys: &str) -> String {
    run_stepper((100, 40), launch, keys).0
}

/// Returns the remaining tokens of the first line that starts with `name`.
fn find_row<'a>(screen: &'a str, name: &str) -> Vec<&'a str> {
    let mut lines = screen.lines().map(|line| line.trim_matches('"').split_whitespace());
    lines
        .find_map(|mut tokens| (tokens.next() == Some(name)).then(|| tokens.collect()))
        .expect(screen)
}

#[test]
fn wave_starts_with_work_item_ids_in_v0_and_exec() {
    let start = render_screen(SUM, "f>");
    assert_contains_all(
        &start,
        &["after 0 steps: sum", &format!("EXEC {}{} 40 on", "█".repeat(40), "·".repeat(24))],
    );
    assert_eq!(find_row(&start, "v0")[..3], ["4", "5", "6"]);
    assert_eq!(find_row(&render_screen(SPILL, "f\t"), "v0")[..2], ["64", "65"]);
}

#[test]
fn each_cas_iteration_retires_one_lane() {
    assert_contains_all(&render_screen(SUM, "c"), &["failed to swap in 39 of 40 lanes"]);
    for mode in MODES {
        let third = render_screen(&format!("{SUM} --mode {mode}"), "ffccc");
        assert_contains_all(&third, &["failed to swap in 37 of 38 lanes", "EXEC ··██"]);
        // The lanes that failed have added 1.5 to the 3.0 that they saw.
        assert_contains_all(&third, &["4.5*"]);
    }
}

#[test]
fn scratch_grid_highlights_spilling_lanes() {
    let (current_marks, earlier_marks) = ("S".repeat(64), "s".repeat(64));
    assert!(!render_screen(SPILL, "").contains(&current_marks));
    let first = render_screen(SPILL, "n");
    assert_contains_all(&first, &["spilled 256 bytes", " ; spill"]);
    assert_eq!(
        [first.matches(&current_marks).count(), first.matches(&earlier_marks).count()],
        [1, 0]
    );
    let second = render_screen(SPILL, "nn");
    assert_eq!(
        [second.matches(&current_marks).count(), second.matches(&earlier_marks).count()],
        [1, 1]
    );
    let private = render_screen("private-array --grid 1", "n");
    assert_contains_all(&private, &["Every resident wave has ended", &"p".repeat(64)]);
}

#[test]
fn stepping_back_restores_registers_and_memory() {
    for mode in MODES {
        let [spill, sum] = [SPILL, SUM].map(|launch| format!("{launch} --mode {mode}"));
        // On a screen this tall, no pane has scrolled.
        let render_tall_screen = |keys| run_stepper((140, 160), &spill, keys).0;
        assert_eq!(render_tall_screen("sssssssbb"), render_tall_screen("sssss"));
        assert_eq!(render_screen(&spill, "sbb"), render_screen(&spill, ""));
        // Had the first swap stayed in memory, every lane would fail the second time.
        assert_contains_all(&render_screen(&sum, "cbs"), &["39 of 40"]);
        assert_contains_all(&render_screen(&sum, "erc"), &["39 of 40"]);
    }
}

#[test]
fn stepping_back_across_checkpoints_matches_stepping_forward() {
    // Each failed swap depends on memory, and the run is longer than several checkpoint intervals.
    let launch = SUM.replace("--block 40", "--block 256 --mode fast").replace("x64", "x256");
    let back_and_forth = |count| format!("{}{}", "b".repeat(count), "s".repeat(count));
    let middle = "c".repeat(150);
    assert_eq!(
        run_stepper((80, 24), &launch, &format!("{middle}{}", back_and_forth(400))),
        run_stepper((80, 24), &launch, &format!("{middle}{}", back_and_forth(1)))
    );
    assert_eq!(render_screen(&launch, &format!("er{middle}")), render_screen(&launch, &middle));
}

#[test]
fn running_to_a_pc_stops_before_it() {
    let run = make_cli_command(&format!("run {SPILL} --profile --json")).expect_json();
    let header = run["profile"]["loops"][0]["header"].as_u64().unwrap();
    let at_header = render_screen(SPILL, &format!("g0x{header:x}\n"));
    assert_contains_all(&at_header, &[&format!("\">{header:x} "), &format!(">0.0 {header:x} ")]);
    assert_contains_all(
        &render_screen(SPILL, "g3\n"),
        &["No instruction starts at '3'", "after 0 steps"],
    );
}

#[test]
fn stepping_to_the_end_takes_as_many_steps_as_a_run() {
    for launch in [SPILL, "lds-limit --grid 2 --set lds=2048 --target gfx1201"] {
        let run = make_cli_command(&format!("run {launch} --mode fast --json")).expect_json();
        let steps = pluralize(run["instructions"]["total"].as_u64().unwrap(), "step");
        assert_contains_all(
            &render_screen(&format!("{launch} --mode fast"), "e"),
            &[&format!("after {steps}"), "wave has ended"],
        );
    }
}

#[test]
fn blocked_waves_show_their_wait_reason() {
    let launch = "lds-limit --grid 1 --set lds=1024 --mode fast";
    let listing = make_cli_command("disasm lds-limit --set lds=1024").expect_success();
    let keys_to_reach = |name: &str| {
        let line = listing.lines().find(|line| line.contains(name)).unwrap();
        format!("g{}\n", &line.split_once("// ").unwrap().1[..12])
    };
    let barrier = keys_to_reach("s_barrier");
    assert_contains_all(&render_screen(launch, &format!("{barrier}s")), &["barrier: 3 waves"]);
    assert_contains_all(
        &render_screen(launch, &format!("{barrier}s{barrier}s")),
        &["barrier: 2 waves", ">0.1 "],
    );
    assert_contains_all(
        &render_screen(launch, &keys_to_reach("s_waitcnt vmcnt")),
        &["waits: memory"],
    );
}

#[test]
fn fault_is_shown_and_cleared_by_stepping_back() {
    let launch = SUM.replace("f32x64:1.5", "f32x8");
    let (faulted, status) = run_stepper((100, 40), &launch, "e");
    assert_contains_all(
        &render_screen(&launch, ""),
        &["no clock, because workgroup 0 has an early"],
    );
    assert_contains_all(&faulted, &["out-of-bounds at", "lane 8"]);
    assert_eq!(status, ExitStatus::CheckFailed);
    assert_eq!(run_stepper((100, 40), &launch, "eb").1, ExitStatus::Success);
}

#[test]
fn any_terminal_size_is_supported() {
    assert_contains_all(
        &run_stepper((80, 24), SPILL, "n").0,
        &["q quit", &"S".repeat(64), "lane 5"],
    );
    for size in [(1, 1), (12, 5), (900, 200)] {
        assert_eq!(run_stepper(size, SPILL, "n>>pvpvpvpv<").1, ExitStatus::Success);
    }
}

#[test]
fn pipe_and_out_of_range_workgroup_are_rejected() {
    assert_contains_all(
        &make_cli_command("step cas --grid 1").expect_exit_code(2),
        &["needs a terminal"],
    );
    assert_contains_all(
        &make_cli_command("step cas --grid 2 --workgroup 2").expect_exit_code(2),
        &["numbered 0 to 1"],
    );
}

#[test]
fn clock_ends_at_the_cycle_count_of_a_run() {
    let launches = [
        SPILL,
        "cas --grid 3 --block 64 --device mi210",
        "lds-limit --grid 2 --set lds=2048 --target gfx1201 --warm",
    ];
    for launch in launches {
        let run = make_cli_command(&format!("run {launch} --json")).expect_json();
        let cycles = format_thousands(run["cycles"].as_u64().unwrap());
        let steps = format_thousands(run["instructions"]["total"].as_u64().unwrap());
        let screen = render_screen(launch, "e");
        assert_contains_all(
            &screen,
            &[&format!("Cycle {cycles},"), &format!("takes {cycles} cycles")],
        );
        // Only a single workgroup is wholly on the compute unit.
        assert_eq!(screen.contains(&format!("after {steps} steps")), launch == SPILL);
    }
}

#[test]
fn cycle_keys_move_the_clock() {
    let screen = render_screen(SPILL, "t9000\n..]");
    assert_contains_all(&screen, &["Cycle 9,102,", "Issuing: SIMD0", "SIMD3"]);
    assert_eq!(render_screen(SPILL, "t9104\n[,t9102\n,."), render_screen(SPILL, "t9101\n."));
    assert_eq!(
        render_screen(SPILL, "ss[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[["),
        render_screen(SPILL, "")
    );
    assert_contains_all(&render_screen(SPILL, "i"), &["SIMD0 0.0 ", "S0 issues"]);
    assert_contains_all(&render_screen(SPILL, "tx\n"), &["'x' is not a number"]);
    assert_contains_all(&render_screen(&format!("{SPILL} --mode fast"), "."), &["needs a clock"]);
}

#[test]
fn loaded_value_arrives_when_the_wait_for_it_ends() {
    let check_load = |config: &StepperConfig| {
        let (mut stepper, id) = (config.create_timed_stepper()?, WaveId::default());
        let wave = &stepper.waves()[&id];
        // The kernel loads the total, and then the values.
        let mut total_pc = None;
        let is_load_of_values = |access: &InFlightAccess| {
            access.counter == WaitCounter::VectorLoad
                && *total_pc.get_or_insert(access.pc) != access.pc
        };
        let load = wave
            .instructions()
            .iter()
            .flat_map(|issued| wave.iter_in_flight(issued.cycle))
            .find(is_load_of_values)
            .unwrap();
        let arrival = load.completion.unwrap();
        let WaveState::Active { cause: Cause::Data, until: Some(until) } =
            wave.get_state(arrival - 1)
        else {
            panic!("the wave does not wait for its load");
        };
        assert!(until >= arrival);
        let mut has_value = |cycle| {
            let vgprs = stepper.read_snapshot(id, cycle).registers.vgprs;
            vgprs.iter().any(|lanes| lanes[..40] == [1.5f32.to_bits(); 40])
        };
        assert_eq!([arrival, arrival - 1].map(&mut has_value), [true, false]);
        Ok(load.pc)
    };
    let pc = parse_args(SUM).prepare(check_load).unwrap();
    assert_contains_all(
        &render_screen(SUM, &format!("g{pc:x}\ns")),
        &[&format!(" 0.0 {pc:x} until "), "global_load_dword"],
    );
}

#[test]
fn registers_follow_the_retries_that_other_compute_units_cause() {
    let launch = SUM.replace("--grid 1 --block 40", "--grid 4 --block 8 --workgroup 3");
    let count_attempts = |config: &StepperConfig| {
        let (mut stepper, id) = (config.create_timed_stepper()?, WaveId { workgroup: 3, wave: 0 });
        while !stepper.is_complete() {
            stepper.extend_simulation()?;
        }
        assert_eq!(Vec::from_iter(stepper.waves().keys()), [&id]);
        let mut attempt_count = 0u64;
        for (index, issued) in stepper.waves()[&id].instructions().to_vec().into_iter().enumerate()
        {
            let attempts = stepper.waves()[&id].get_step_result(index, &[]).cas_attempts;
            let exec = stepper.read_snapshot(id, issued.cycle).registers.exec;
            assert!(attempts == 0 || attempts == u64::from(exec.count_ones()));
            attempt_count += attempts;
        }
        Ok(attempt_count)
    };
    // Alone, eight lanes would need 8 + 7 + ... + 1 attempts.
    assert!(parse_args(&launch).prepare(count_attempts).unwrap() > 36);
}
