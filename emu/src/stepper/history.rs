//! The wave that took each step, and the checkpoints from which steps are replayed.

use std::iter::repeat_n;
use std::rc::Rc;

pub(super) struct History<State> {
    runs: Vec<StepRun>,
    /// The number of steps between two checkpoints.
    interval: u64,
    /// Each state with its step count, in order. Their spacing grows exponentially with age, so `n`
    /// steps keep O(log n) of them, and reversing all `n` replays each step O(log n) times.
    checkpoints: Vec<(u64, Rc<State>)>,
}

/// Consecutive steps of one wave.
struct StepRun {
    wave: usize,
    /// The step count after the last of them.
    end: u64,
}

impl<State> Default for History<State> {
    fn default() -> Self {
        Self { runs: Vec::new(), interval: 1, checkpoints: Vec::new() }
    }
}

impl<State> History<State> {
    pub fn new(interval: u64, initial_state: State) -> Self {
        Self { runs: Vec::new(), interval, checkpoints: vec![(0, initial_state.into())] }
    }

    pub fn get_step_count(&self) -> u64 {
        self.runs.last().map_or(0, |run| run.end)
    }

    pub fn get_wave(&self, step_index: u64) -> Option<usize> {
        self.runs.get(self.find_run(step_index)).map(|run| run.wave)
    }

    fn find_run(&self, step_index: u64) -> usize {
        self.runs.partition_point(|run| run.end <= step_index)
    }

    pub fn record_step(&mut self, wave: usize) {
        let end = self.get_step_count() + 1;
        self.runs.pop_if(|run| run.wave == wave);
        self.runs.push(StepRun { wave, end });
    }

    pub fn get_latest_checkpoint(&self) -> Option<&State> {
        self.checkpoints.last().map(|(_, state)| &**state)
    }

    pub fn is_checkpoint_due(&self) -> bool {
        let latest = self.checkpoints.last();
        latest.is_some_and(|(step_count, _)| step_count + self.interval == self.get_step_count())
    }

    pub fn add_checkpoint(&mut self, state: State) {
        let (current_count, interval) = (self.get_step_count(), self.interval);
        self.checkpoints.retain(|&(step_count, _)| {
            let lifetime = 2 * (step_count / interval).isolate_lowest_one();
            step_count == 0 || (current_count - step_count) / interval <= lifetime
        });
        self.checkpoints.push((current_count, state.into()));
    }

    /// Truncates the history at the last checkpoint that is not after `step_count`. Returns its
    /// state, and the waves of the steps that lead from it to `step_count`.
    pub fn rewind_to_checkpoint(&mut self, step_count: u64) -> (Rc<State>, Vec<usize>) {
        self.checkpoints.retain(|&(start, _)| start <= step_count);
        let (start, state) = self.checkpoints.last().cloned().expect("step 0 has a checkpoint");
        let mut replayed_waves = Vec::new();
        let mut run_start = start;
        for StepRun { wave, end } in self.runs.split_off(self.find_run(start)) {
            if run_start == start && self.get_step_count() < start {
                self.runs.push(StepRun { wave, end: start });
            }
            replayed_waves.extend(repeat_n(wave, (end.min(step_count) - run_start) as usize));
            run_start = end.min(step_count);
        }
        (state, replayed_waves)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn choose_wave(step_index: u64) -> usize {
        (step_index / 7 % 3) as usize
    }

    /// The state is the step count.
    fn take_step(history: &mut History<u64>, wave: usize) {
        if history.is_checkpoint_due() {
            history.add_checkpoint(history.get_step_count());
        }
        history.record_step(wave);
    }

    #[test]
    fn reverse_stepping_replays_each_step_a_logarithmic_number_of_times() {
        const STEP_COUNT: u64 = 1 << 14;
        const INTERVAL: u64 = 4;
        let mut history = History::new(INTERVAL, 0);
        (0..STEP_COUNT).for_each(|index| take_step(&mut history, choose_wave(index)));
        let mut replayed_count = 0;
        for step_count in (0..STEP_COUNT).rev() {
            assert!(history.checkpoints.len() <= 2 * STEP_COUNT.ilog2() as usize);
            assert_eq!(history.get_wave(step_count), Some(choose_wave(step_count)));
            let (state, waves) = history.rewind_to_checkpoint(step_count);
            assert_eq!(history.get_step_count(), *state);
            assert_eq!(waves, Vec::from_iter((*state..step_count).map(choose_wave)));
            replayed_count += waves.len() as u64;
            waves.into_iter().for_each(|wave| take_step(&mut history, wave));
        }
        assert!(replayed_count <= STEP_COUNT * (INTERVAL + u64::from(STEP_COUNT.ilog2())));
    }
}
