//! Shows one unit of a timed launch in any cycle.
//!
//! The whole launch is simulated as [`run`](crate::run) does it, but only as far as is needed.
//! To go further, it is simulated again from its start for twice as many cycles.

mod history;
mod recording;
mod replay;

use std::collections::BTreeMap;

pub use self::history::{InFlightAccess, WaveHistory, WaveState};
use self::recording::{Recording, record_unit};
use self::replay::WaveReplay;
pub use self::replay::WaveSnapshot;
use super::StepperConfig;
use crate::dispatch::Dispatch;
use crate::error::Error;
use crate::report::Finding;
use crate::trace::WaveId;

/// Only the first half of a simulation is shown. The parts of the model advance unevenly, and the
/// end of a wait is known only once the model has reached it.
const INITIAL_CYCLE_COUNT: u64 = 1 << 14;

/// The unit, a compute unit or a WGP, on which the workgroup of a [`StepperConfig`] runs.
pub struct TimedStepper<'a> {
    config: StepperConfig<'a>,
    dispatch: Dispatch,
    simulated_cycle_count: u64,
    recording: Recording,
    /// For the wave that was read last.
    replay: Option<WaveReplay>,
}

impl<'a> StepperConfig<'a> {
    /// Simulates the launch until shortly after its `workgroup` starts.
    pub fn create_timed_stepper(&self) -> Result<TimedStepper<'a>, Error> {
        let (dispatch, _) = self.create_dispatch()?;
        let recording = record_unit(self, &dispatch.create_kernel_code(), INITIAL_CYCLE_COUNT)?;
        Ok(TimedStepper {
            config: *self,
            dispatch,
            simulated_cycle_count: INITIAL_CYCLE_COUNT,
            recording,
            replay: None,
        })
    }
}

impl TimedStepper<'_> {
    /// The unit's index in the device, as in [`Span::unit`](crate::Span::unit).
    pub fn unit(&self) -> u32 {
        self.recording.unit
    }

    pub fn simd_count(&self) -> u32 {
        self.dispatch.occupancy.simds_per_unit
    }

    /// The cycle in which the workgroup's first wave starts.
    pub fn start_cycle(&self) -> u64 {
        self.recording.start_cycle
    }

    /// The last cycle that can be shown. Once the launch is complete, its duration.
    pub fn last_cycle(&self) -> u64 {
        let outcome = self.recording.outcome.as_ref();
        outcome
            .map_or(self.start_cycle() + self.simulated_cycle_count / 2, |outcome| outcome.cycles)
    }

    /// Whether the simulation has reached the end of the launch, or a finding.
    pub fn is_complete(&self) -> bool {
        self.recording.outcome.is_some()
    }

    /// The fault that ends the launch, on any unit, once the simulation has reached it.
    pub fn finding(&self) -> Option<&Finding> {
        self.recording.outcome.as_ref()?.finding.as_ref()
    }

    /// The number of [spans](crate::Span) on all units so far, to which the time of
    /// [`Self::extend_simulation`] is proportional.
    pub fn span_count(&self) -> u64 {
        self.recording.span_count
    }

    /// Doubles the number of cycles that can be shown.
    pub fn extend_simulation(&mut self) -> Result<(), Error> {
        if !self.is_complete() {
            let (code, cycle_count) =
                (self.dispatch.create_kernel_code(), 2 * self.simulated_cycle_count);
            self.recording = record_unit(&self.config, &code, cycle_count)?;
            self.simulated_cycle_count = cycle_count;
        }
        Ok(())
    }

    /// The waves that are on the unit in any cycle from [`Self::start_cycle`] on.
    pub fn waves(&self) -> &BTreeMap<WaveId, WaveHistory> {
        &self.recording.waves
    }

    /// The state of wave `id`, which must be one of [`Self::waves`], at the end of `cycle`.
    pub fn read_snapshot(&mut self, id: WaveId, cycle: u64) -> WaveSnapshot {
        self.replay.take_if(|replay| replay.id != id);
        let replay = self.replay.get_or_insert_with(|| WaveReplay::new(&self.dispatch, id));
        replay.read_snapshot(&self.dispatch, &self.recording.waves[&id], self.config.spills, cycle)
    }
}
