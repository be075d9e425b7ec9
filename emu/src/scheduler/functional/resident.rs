//! Round-robin execution of the waves of one workgroup.

use crate::fault::FaultRecord;
use crate::interpreter::ExitReason;
use crate::scheduler::Executor;
use crate::state::{BarrierPhase, PollScope, Wave, Workgroup};

/// The number of instructions after which a wave or a workgroup yields, even if it does not spin.
const TIME_SLICE_INSTRUCTION_COUNT: u64 = 1 << 14;

#[derive(Default)]
pub struct ResidentWorkgroup {
    pub state: Workgroup,
    /// The waves that have not ended.
    pub waves: Vec<(Box<Wave>, ExitReason)>,
}

impl ResidentWorkgroup {
    /// Gives each wave its first time slice, and returns whether one spins on global memory. A wave
    /// that ends in it leaves its registers, still in the host's cache, to the next.
    #[inline]
    pub fn start_waves(
        &mut self,
        executor: &mut Executor,
        index: u64,
        wave_count: u32,
    ) -> Result<bool, Box<FaultRecord>> {
        executor.start_workgroup(&mut self.state, index);
        let mut is_spinning = false;
        for wave_index in 0..wave_count {
            let mut wave = executor.start_wave(&self.state, wave_index);
            match executor.execute_wave(&mut wave, &mut self.state, TIME_SLICE_INSTRUCTION_COUNT)? {
                ExitReason::Ended => executor.free_wave(wave),
                exit_reason => {
                    is_spinning |= wave.polls.take_spin() == Some(PollScope::Grid);
                    self.waves.push((wave, exit_reason));
                }
            }
        }
        Ok(is_spinning)
    }

    /// Returns whether a wave spins on global memory, which ends the time slice.
    #[inline]
    pub fn run_time_slice(&mut self, executor: &mut Executor) -> Result<bool, Box<FaultRecord>> {
        let Self { state, waves } = self;
        let slice_end = executor.interpreter.instruction_count + TIME_SLICE_INSTRUCTION_COUNT;
        let mut is_spinning = false;
        while !is_spinning
            && executor.interpreter.instruction_count < slice_end
            && let Some(phase) =
                BarrierPhase::from_counts(waves.iter().map(|(wave, _)| wave.barrier_count))
        {
            for (wave, exit_reason) in waves.iter_mut() {
                if *exit_reason != ExitReason::Barrier || phase.is_released(wave.barrier_count) {
                    *exit_reason =
                        executor.execute_wave(wave, state, TIME_SLICE_INSTRUCTION_COUNT)?;
                    is_spinning |= wave.polls.take_spin() == Some(PollScope::Grid);
                }
            }
            for (wave, _) in
                waves.extract_if(.., |(_, exit_reason)| *exit_reason == ExitReason::Ended)
            {
                executor.free_wave(wave);
            }
        }
        Ok(is_spinning)
    }
}
