//! Moves the clock of a timed launch. What is shown depends only on the cycle and the selected wave.

use wavetank_emu::{
    Error,
    stepper::{TimedStepper, WaveHistory, WaveId},
};

use super::{
    MAX_STEPS_PER_COMMAND,
    listing::Listing,
    timed_view,
    view::{Action, Navigator, StopCondition, View},
};

/// A command extends a simulation of this many spans, which take a few seconds, only once.
const MAX_SPANS_PER_COMMAND: u64 = 1 << 24;

pub struct TimedNavigator<'a> {
    pub stepper: TimedStepper<'a>,
    pub spills: &'a [u64],
    pub selected_wave: WaveId,
    /// Every instruction that issues up to and including this cycle has executed.
    pub cycle: u64,
    /// The cycle against which changes are marked.
    pub previous_cycle: u64,
    /// Whether the latest command stopped at a limit, before its condition.
    pub is_paused: bool,
    first_wave: WaveId,
}

impl<'a> TimedNavigator<'a> {
    /// `workgroup` must have started in `stepper`.
    pub fn new(stepper: TimedStepper<'a>, workgroup: u64, spills: &'a [u64]) -> Self {
        let first_wave = stepper.waves().keys().copied().find(|id| id.workgroup == workgroup);
        let first_wave = first_wave.expect("the workgroup has started");
        let cycle = get_first_cycle(&stepper);
        Self {
            stepper,
            spills,
            selected_wave: first_wave,
            cycle,
            previous_cycle: cycle,
            is_paused: false,
            first_wave,
        }
    }

    pub fn get_selected_history(&self) -> &WaveHistory {
        &self.stepper.waves()[&self.selected_wave]
    }

    /// The waves of each workgroup that is resident, and of the selected wave's.
    pub fn list_visible_waves(&self) -> Vec<(WaveId, &WaveHistory)> {
        let waves: Vec<_> =
            self.stepper.waves().iter().map(|(&id, history)| (id, history)).collect();
        let is_visible = |group: &&[(WaveId, &WaveHistory)]| {
            let has_started = group.iter().any(|(_, wave)| wave.start_cycle() <= self.cycle);
            let has_ended =
                group.iter().all(|(_, wave)| wave.end_cycle().is_some_and(|end| end <= self.cycle));
            has_started && !has_ended || group[0].0.workgroup == self.selected_wave.workgroup
        };
        let groups = waves.chunk_by(|(left, _), (right, _)| left.workgroup == right.workgroup);
        groups.filter(is_visible).flatten().copied().collect()
    }

    /// The instructions that the unit's waves issue up to and including `cycle`.
    pub fn count_steps(&self, cycle: u64) -> u64 {
        self.stepper.waves().values().map(|wave| wave.count_issued(cycle) as u64).sum()
    }

    /// Extends the simulation until `find_stop` returns a wave and a cycle, and moves there. Without
    /// a stop, moves to the end of the launch, or pauses at a limit.
    fn move_to_stop(
        &mut self,
        find_stop: impl Fn(&Self) -> Option<(WaveId, u64)>,
    ) -> Result<(), Error> {
        let mut is_extended = false;
        loop {
            let last_cycle = self.stepper.last_cycle();
            if let Some(stop) = find_stop(self).filter(|&(_, cycle)| cycle <= last_cycle) {
                (self.selected_wave, self.cycle) = stop;
                return Ok(());
            }
            let is_at_limit = self.count_steps(last_cycle) - self.count_steps(self.cycle)
                >= MAX_STEPS_PER_COMMAND
                || is_extended && self.stepper.span_count() >= MAX_SPANS_PER_COMMAND;
            if self.stepper.is_complete() || is_at_limit {
                (self.cycle, self.is_paused) = (last_cycle, !self.stepper.is_complete());
                return Ok(());
            }
            self.stepper.extend_simulation()?;
            // A fault discards what had been executed ahead of it.
            self.cycle = self.cycle.min(self.stepper.last_cycle());
            is_extended = true;
        }
    }

    /// The first cycle after the current one in which `wave` meets `condition`.
    fn find_stop_in_wave(&self, wave: &WaveHistory, condition: StopCondition) -> Option<u64> {
        let next_index = wave.count_issued(self.cycle);
        let mut instructions = (next_index..).zip(&wave.instructions()[next_index..]);
        instructions.find_map(|(index, instruction)| match condition {
            StopCondition::Pc(pc) => Some(instruction.cycle - 1)
                .filter(|&cycle| instruction.pc == pc && index > next_index && cycle > self.cycle),
            _ => condition
                .is_met_by(wave.get_step_result(index, self.spills))
                .then_some(instruction.cycle),
        })
    }

    /// The earliest stop of any wave; of several in one cycle, that of the selected wave.
    fn find_earliest_stop(&self, condition: StopCondition) -> Option<(WaveId, u64)> {
        let waves = self.stepper.waves().iter();
        let stops =
            waves.filter_map(|(&id, wave)| Some((id, self.find_stop_in_wave(wave, condition)?)));
        stops.min_by_key(|&(id, cycle)| (cycle, id != self.selected_wave))
    }

    /// Other waves count only if the selected wave ends without meeting `condition`.
    fn find_stop(&self, condition: StopCondition) -> Option<(WaveId, u64)> {
        let wave = self.get_selected_history();
        match self.find_stop_in_wave(wave, condition) {
            Some(cycle) => Some((self.selected_wave, cycle)),
            None if wave.end_cycle().is_some() || self.stepper.is_complete() => {
                self.find_earliest_stop(condition)
            }
            None => None,
        }
    }

    /// The latest cycle in which the selected wave had issued less than at `cycle`, and itself issued.
    fn find_previous_issue(&self, cycle: u64) -> u64 {
        let wave = self.get_selected_history();
        let get_latest_issue =
            |cycle: u64| Some(wave.instructions()[..wave.count_issued(cycle)].last()?.cycle);
        let previous =
            get_latest_issue(cycle).and_then(|latest| get_latest_issue(latest.checked_sub(1)?));
        previous
            .unwrap_or(wave.start_cycle().saturating_sub(1).min(cycle))
            .max(get_first_cycle(&self.stepper))
    }
}

/// The cycle before the first workgroup starts, in which it has executed nothing.
fn get_first_cycle(stepper: &TimedStepper) -> u64 {
    stepper.start_cycle().saturating_sub(1)
}

impl Navigator for TimedNavigator<'_> {
    fn execute_action(&mut self, action: Action) -> Result<(), Error> {
        let (first_cycle, initial_cycle) = (get_first_cycle(&self.stepper), self.cycle);
        self.is_paused = false;
        let mut set_clock = |cycle: u64| {
            self.move_to_stop(|this| Some((this.selected_wave, cycle.max(first_cycle))))
        };
        match action {
            Action::SetClock(cycle) => set_clock(cycle)?,
            Action::AdvanceClock(cycle_count) => {
                set_clock(initial_cycle.saturating_add_signed(cycle_count))?
            }
            Action::Run(condition) => self.move_to_stop(|this| this.find_stop(condition))?,
            Action::RunToNextIssue => {
                self.move_to_stop(|this| this.find_earliest_stop(StopCondition::OneStep))?
            }
            Action::Back => self.cycle = self.find_previous_issue(self.cycle),
            Action::Restart => (self.selected_wave, self.cycle) = (self.first_wave, first_cycle),
            Action::SelectWave(offset) => {
                let waves = self.list_visible_waves();
                let index = waves.partition_point(|&(id, _)| id < self.selected_wave) as isize;
                self.selected_wave =
                    waves[(index + offset).rem_euclid(waves.len() as isize) as usize].0;
                return Ok(());
            }
        }
        // After a move back, the marks are those of the same move forward.
        self.previous_cycle = match action {
            Action::Back => self.find_previous_issue(self.cycle),
            _ if self.cycle < initial_cycle => self.cycle.saturating_sub(1).max(first_cycle),
            _ => initial_cycle,
        };
        Ok(())
    }

    fn build_view(&mut self, listing: &Listing) -> View {
        timed_view::build_view(self, listing)
    }
}
