//! `wavetank step`: a kernel in the terminal, one instruction or one cycle at a time.

mod keys;
mod listing;
mod registers;
mod screen;
mod timed_navigator;
mod timed_view;
mod untimed_navigator;
mod view;

use std::{
    io::{self, IsTerminal},
    ops::ControlFlow::{Break, Continue},
};

use ratatui::{Terminal, backend::Backend, crossterm::event};
use wavetank_emu::{
    Device, Mode, Options,
    stepper::{StepperConfig, TimedStepper},
};
use wavetank_tools::{
    Error, Result,
    input::KernelRef,
    launch::{Job, RunSpec, SimulationSpec},
    launch_file::apply_launch_only,
};

use self::{
    listing::Listing,
    screen::Screen,
    timed_navigator::TimedNavigator,
    untimed_navigator::UntimedNavigator,
    view::{Navigator, View},
};
use crate::{ExitStatus, input, run::launch};

/// The instruction limit of one command, and of the trial run.
const MAX_STEPS_PER_COMMAND: u64 = 1 << 20;

#[derive(Clone, Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  wavetank step spill --set budget=16\n  wavetank step cas --grid 1 --block 128\n\nThe keys are listed at the foot of the screen, and q quits."
)]
pub struct Args {
    #[command(flatten)]
    pub input: input::Args,
    #[command(flatten)]
    pub launch: launch::Args,
    /// The GPU to run on, such as mi210, or a .toml file that describes one [default: the one that fits the target]
    #[arg(long)]
    pub device: Option<Device>,
    #[arg(long, value_enum, ignore_case = true, default_value = "timed")]
    pub mode: StepMode,
    /// Time a repeated launch, which finds the caches as the one before left them
    #[arg(long)]
    pub warm: bool,
    /// The workgroup to start at, counting along X first; its compute unit is shown
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub workgroup: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum StepMode {
    /// The timing model schedules the waves
    Timed,
    /// There is no clock, and you interleave the waves
    Fast,
}

pub fn run_command(args: Args) -> Result<ExitStatus> {
    args.prepare(|config| {
        if !io::stdout().is_terminal() {
            return Err(Error::usage(
                "`step` needs a terminal; for a report, try `wavetank run --profile`",
            ));
        }
        // Ctrl-C still interrupts a long simulation here.
        let session = Session::new(config)?;
        let status = ratatui::try_init()
            .map_err(|error| Error::usage(format!("cannot use the terminal: {error}")))
            .and_then(|mut terminal| {
                session.handle_events(&mut terminal, std::iter::repeat_with(event::read))
            });
        ratatui::restore();
        status
    })
}

impl Args {
    /// Opens the input, and validates the launch before the terminal enters raw mode.
    pub fn prepare<T>(&self, callback: impl FnOnce(&StepperConfig) -> Result<T>) -> Result<T> {
        let simulation = SimulationSpec {
            device: self.device.clone(),
            mode: Some(if self.mode == StepMode::Fast { Mode::Fast } else { Mode::Timed }),
            is_warm: self.warm,
            ..SimulationSpec::default()
        };
        let mut spec =
            RunSpec { input: self.input.to_spec(), launch: (&self.launch).into(), simulation };
        apply_launch_only(&mut spec)?;
        let input = spec.open_input()?;
        let objects = input.objects()?;
        let mut job = Job::new(&input, input.kernel(&objects)?, spec.launch)?;
        let options = &spec.simulation.to_options()?;

        // Spills that the compiler did not mark are inferred from a trial run.
        let initial_launch = job.copy_launch()?;
        let trial = Options {
            mode: Mode::Fast,
            profile: true,
            max_instructions: Some(MAX_STEPS_PER_COMMAND),
            ..options.clone()
        };
        let spills = &job.run(&trial)?.report.profile.map_or(Vec::new(), |profile| profile.spills);
        job.launch = initial_launch;

        let (KernelRef { object, kernel }, launch) = (job.kernel, &job.launch);
        let config =
            StepperConfig { object, kernel, launch, options, workgroup: self.workgroup, spills };
        config.validate()?;
        callback(&config)
    }
}

/// Draws the screen and handles `events`, until one quits or they end.
pub fn run_event_loop(
    config: &StepperConfig,
    terminal: &mut Terminal<impl Backend<Error: Send + Sync + 'static>>,
    events: impl Iterator<Item = io::Result<event::Event>>,
) -> Result<ExitStatus> {
    Session::new(config)?.handle_events(terminal, events)
}

struct Session<'a> {
    navigator: Box<dyn Navigator + 'a>,
    view: View,
    screen: Screen<'a>,
}

impl<'a> Session<'a> {
    fn new(config: &StepperConfig<'a>) -> Result<Self> {
        let listing = Listing::new(config);
        let timed_stepper = (config.options.mode == Mode::Timed)
            .then(|| config.create_timed_stepper())
            .transpose()?;
        // The model executes ahead of its clock, so it has timed little or nothing before an early fault.
        let early_fault_message =
            timed_stepper.as_ref().and_then(TimedStepper::finding).map(|finding| {
                let ([x, y, z], kind) =
                    (finding.workgroup.map(u64::from), <&str>::from(finding.kind));
                let [width, height, _] = config.launch.grid.map(u64::from);
                let workgroup = x + width * (y + height * z);
                format!(
                    "There is no clock, because workgroup {workgroup} has an early {kind} finding."
                )
            });
        let mut navigator: Box<dyn Navigator> =
            match timed_stepper.filter(|_| early_fault_message.is_none()) {
                Some(stepper) => {
                    Box::new(TimedNavigator::new(stepper, config.workgroup, config.spills))
                }
                None => Box::new(UntimedNavigator::new(config.create_stepper()?)),
            };
        let view = navigator.build_view(&listing);
        let mut screen = Screen::new(listing, view.schedule.is_some());
        screen.message = early_fault_message;
        Ok(Self { navigator, view, screen })
    }

    fn handle_events(
        self,
        terminal: &mut Terminal<impl Backend<Error: Send + Sync + 'static>>,
        mut events: impl Iterator<Item = io::Result<event::Event>>,
    ) -> Result<ExitStatus> {
        let Self { mut navigator, mut view, mut screen } = self;
        loop {
            terminal.draw(|frame| screen.draw(frame, &view)).map_err(io::Error::other)?;
            match events.next().transpose()?.map_or(Break(()), |event| screen.handle_event(&event))
            {
                Break(()) => return Ok(ExitStatus::from_check(view.has_finding)),
                Continue(None) => {}
                Continue(Some(action)) => {
                    navigator.execute_action(action)?;
                    view = navigator.build_view(&screen.listing);
                }
            }
        }
    }
}
