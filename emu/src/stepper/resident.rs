//! The workgroups and waves that a stepper executes.

use super::{Frame, Status};
use crate::dispatch::Dispatch;
use crate::interpreter::{ExitReason, Interpreter};
use crate::state::{Arena, BarrierPhase, Wave, Workgroup};

pub(super) struct ResidentWorkgroup {
    pub state: Workgroup,
    pub waves: Vec<ResidentWave>,
}

pub(super) struct ResidentWave {
    pub wave: Box<Wave>,
    pub exit_reason: ExitReason,
    pub frame: Frame,
}

impl ResidentWorkgroup {
    pub fn new(dispatch: &Dispatch, index: u64, interpreter: &mut Interpreter) -> Self {
        let (mut state, mut arena) = (Workgroup::default(), Arena::default());
        dispatch.start_workgroup(&mut state, index, &mut arena);
        let start_wave = |wave_index| {
            let mut wave = dispatch.allocate_wave(0, &mut arena);
            dispatch.start_wave(&mut wave, &state, wave_index);
            if let Some(pc) = dispatch.find_surplus_wave_pc(&state, wave_index) {
                wave.block = interpreter.get_or_lower_block(pc, dispatch.get_initial_mode());
            }
            let frame = Frame::new(
                dispatch.scratch_bytes_per_lane,
                dispatch.config.dialect.wave.lane_count(),
            );
            ResidentWave { wave, exit_reason: ExitReason::Yielded, frame }
        };
        Self { waves: (0..dispatch.occupancy.waves_per_workgroup).map(start_wave).collect(), state }
    }

    pub fn get_status(&self, resident: &ResidentWave) -> Status {
        let blocks_release = |other: &&ResidentWave| {
            let barrier_count =
                (other.exit_reason != ExitReason::Ended).then_some(other.wave.barrier_count);
            BarrierPhase::from_counts(barrier_count)
                .is_some_and(|phase| !phase.is_released(resident.wave.barrier_count))
        };
        match resident.exit_reason {
            ExitReason::Ended => Status::Ended,
            ExitReason::Barrier => match self.waves.iter().filter(blocks_release).count() {
                0 => Status::Ready,
                missing_count => Status::AtBarrier(missing_count),
            },
            ExitReason::Yielded => Status::Ready,
        }
    }
}

/// A stepper has no observer, so there is no observer state to copy.
impl Clone for ResidentWorkgroup {
    fn clone(&self) -> Self {
        let clone_wave = |ResidentWave { wave, exit_reason, frame }: &ResidentWave| {
            let mut copy = Box::new(wave.clone_architectural_state());
            copy.return_addresses.clone_from(&wave.return_addresses);
            ResidentWave { wave: copy, exit_reason: *exit_reason, frame: frame.clone() }
        };
        Self {
            state: self.state.clone_architectural_state(),
            waves: self.waves.iter().map(clone_wave).collect(),
        }
    }
}
