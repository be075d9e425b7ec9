//! Steps forward and back without a clock, and selects the wave that takes the next step.

use wavetank_emu::{
    Error,
    stepper::{Registers, Status, StepResult, Stepper},
};
use wavetank_tools::render::text::{format_thousands, pluralize};

use super::{
    MAX_STEPS_PER_COMMAND,
    listing::Listing,
    view::{Action, Navigator, StopCondition, View, describe_finding, describe_step},
};

pub struct UntimedNavigator<'a> {
    stepper: Stepper<'a>,
    /// The wave on the screen.
    selected_wave: usize,
    /// Each wave's registers before the latest move, against which changes are marked.
    previous: Vec<Registers>,
    latest: Option<StepResult>,
    /// Whether the latest move stopped at [`MAX_STEPS_PER_COMMAND`].
    hit_step_limit: bool,
}

impl<'a> UntimedNavigator<'a> {
    pub fn new(stepper: Stepper<'a>) -> Self {
        let mut navigator = Self {
            stepper,
            selected_wave: 0,
            previous: Vec::new(),
            latest: None,
            hit_step_limit: false,
        };
        navigator.snapshot_registers();
        navigator
    }

    /// Undoes the last `step_count` steps, and selects the wave that took the earliest of them.
    fn step_back(&mut self, step_count: u64) -> Result<(), Error> {
        let remaining_count = self.stepper.step_count().saturating_sub(step_count);
        self.selected_wave =
            self.stepper.get_wave_of_step(remaining_count).unwrap_or(self.selected_wave);
        // The last remaining step is taken again, so that its changes are marked.
        let last_index = remaining_count.checked_sub(1);
        let last_wave = last_index.and_then(|index| self.stepper.get_wave_of_step(index));
        self.stepper.rewind_to(last_index.unwrap_or(0))?;
        self.snapshot_registers();
        if let Some(wave) = last_wave {
            self.latest = self.stepper.step(wave)?.filter(|_| wave == self.selected_wave);
        }
        Ok(())
    }

    /// A wave runs until it ends or waits at a barrier, and then the next ready wave runs.
    fn run_until(&mut self, condition: StopCondition) -> Result<(), Error> {
        self.snapshot_registers();
        for _ in 0..MAX_STEPS_PER_COMMAND {
            let Some(wave) = self.find_ready_wave() else { return Ok(()) };
            let Some(step) = self.stepper.step(wave)? else { return Ok(()) };
            (self.selected_wave, self.latest) = (wave, Some(step));
            let is_reached = match condition {
                StopCondition::Pc(pc) => self.stepper.get_status(wave).pc == pc,
                _ => condition.is_met_by(step),
            };
            if is_reached {
                return Ok(());
            }
        }
        self.hit_step_limit = true;
        Ok(())
    }

    /// The selected wave's workgroup has priority over the others.
    fn find_ready_wave(&self) -> Option<usize> {
        let stepper = &self.stepper;
        let workgroup = stepper.get_status(self.selected_wave).workgroup;
        let iter_ready_waves = || {
            let rotated = (self.selected_wave..stepper.wave_count()).chain(0..self.selected_wave);
            rotated.filter(|&wave| stepper.get_status(wave).status == Status::Ready)
        };
        iter_ready_waves()
            .find(|&wave| stepper.get_status(wave).workgroup == workgroup)
            .or_else(|| iter_ready_waves().next())
    }

    fn snapshot_registers(&mut self) {
        let stepper = &self.stepper;
        self.previous =
            (0..stepper.wave_count()).map(|wave| stepper.read_registers(wave)).collect();
        (self.latest, self.hit_step_limit) = (None, false);
    }

    fn format_status(&self) -> String {
        let stepper = &self.stepper;
        if let Some(finding) = stepper.finding() {
            return describe_finding(finding);
        }
        if (0..stepper.wave_count()).all(|wave| stepper.get_status(wave).status == Status::Ended) {
            return "Every resident wave has ended.".into();
        }
        if self.hit_step_limit {
            let step_count = format_thousands(MAX_STEPS_PER_COMMAND);
            return format!(
                "Paused after {step_count} steps. If it waits for another wave, try Tab."
            );
        }
        self.latest.map_or_default(describe_step)
    }
}

impl Navigator for UntimedNavigator<'_> {
    fn execute_action(&mut self, action: Action) -> Result<(), Error> {
        match action {
            Action::Run(condition) => self.run_until(condition)?,
            Action::Back => self.step_back(1)?,
            Action::Restart => self.step_back(u64::MAX)?,
            Action::SelectWave(offset) => {
                let wave_count = self.stepper.wave_count() as isize;
                self.selected_wave =
                    (self.selected_wave as isize + offset).rem_euclid(wave_count) as usize;
                self.latest = None;
            }
            Action::RunToNextIssue | Action::AdvanceClock(_) | Action::SetClock(_) => {}
        }
        Ok(())
    }

    fn build_view(&mut self, listing: &Listing) -> View {
        let (stepper, selected_wave) = (&self.stepper, self.selected_wave);
        let describe_wave = |wave| {
            let status = stepper.get_status(wave);
            format!(
                "{}.{} {:x} {}",
                status.workgroup,
                status.wave,
                status.pc,
                listing.describe_wait(status)
            )
        };
        let (status, steps) =
            (stepper.get_status(selected_wave), pluralize(stepper.step_count(), "step"));
        View {
            position: format!(
                "Workgroup {}, wave {}, after {steps}",
                status.workgroup, status.wave
            ),
            schedule: None,
            waves: (0..stepper.wave_count()).map(describe_wave).collect(),
            selected_wave,
            pc: status.pc,
            registers: stepper.read_registers(selected_wave),
            previous_registers: self.previous[selected_wave].clone(),
            frame: stepper.get_frame(selected_wave).clone(),
            status: self.format_status(),
            has_finding: stepper.finding().is_some(),
        }
    }
}
