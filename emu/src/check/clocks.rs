//! The happens-before relation between the waves of a workgroup, as vector clocks.

use super::history::{AccessStamp, Epoch};

pub const MAX_WAVE_COUNT: usize = 32;

/// For each wave, the time before which its accesses are visible.
type VectorClock = [u32; MAX_WAVE_COUNT];

#[derive(Clone, Copy, Default)]
struct WaveClock {
    /// Every earlier access precedes a barrier that the wave has passed.
    barrier_time: u32,
    acquired: VectorClock,
}

#[derive(Default)]
pub struct Clocks {
    /// Advances after each barrier, store and atomic, and is not reset between workgroups.
    pub now: u32,
    pub start: u32,
    /// The count of the last barrier that a wave has passed, and its time.
    barrier: (u32, u32),
    waves: Vec<WaveClock>,
    /// What atomics have released. All addresses share it, which can only hide a race.
    released: VectorClock,
}

impl Clocks {
    pub fn start_workgroup(&mut self) {
        self.now += 1;
        (self.start, self.barrier) = (self.now, (0, self.now));
        self.waves.resize(MAX_WAVE_COUNT, WaveClock::default());
        self.waves.iter_mut().for_each(|clock| clock.barrier_time = self.now);
    }

    /// Continues as after a barrier, once every recorded time has become 0 or 1.
    pub fn rebase(&mut self) {
        (self.start, self.now, self.barrier.1) = (1, 2, 2);
        self.waves.fill(WaveClock { barrier_time: 2, ..WaveClock::default() });
        self.released = VectorClock::default();
    }

    #[inline(always)]
    pub fn get_epoch(&self, wave_index: usize) -> Epoch {
        Epoch { start: self.start, barrier_time: self.waves[wave_index].barrier_time }
    }

    /// Returns whether the wave is the first to pass its `count`-th barrier.
    pub fn pass_barrier(&mut self, wave_index: usize, count: u32) -> bool {
        let is_first = count > self.barrier.0;
        if is_first {
            self.now += 1;
            self.barrier = (count, self.now);
        }
        self.waves[wave_index].barrier_time = self.barrier.1;
        is_first
    }

    /// Whether the access `earlier` happens before the wave's next instruction.
    #[inline(always)]
    pub fn happens_before(&self, earlier: AccessStamp, wave_index: usize) -> bool {
        let clock = &self.waves[wave_index];
        earlier.wave() == wave_index
            || earlier.time() < clock.barrier_time.max(clock.acquired[earlier.wave()])
    }

    /// Follows an atomic of the wave, and the tick after it.
    #[inline(always)]
    pub fn release(&mut self, wave_index: usize) {
        join_clocks(&mut self.released, self.waves[wave_index].acquired);
        self.released[wave_index] = self.now;
    }

    #[inline(always)]
    pub fn acquire_atomics(&mut self, wave_index: usize) {
        join_clocks(&mut self.waves[wave_index].acquired, self.released);
    }

    /// Treats `store`, whose value the wave has read, as a release.
    pub fn acquire_store(&mut self, wave_index: usize, store: AccessStamp) {
        let end = store.time() + 1;
        // The writer may have acquired more since, but not accesses that came after the store.
        let mut released = self.waves[store.wave()].acquired.map(|time| time.min(end));
        released[store.wave()] = end;
        join_clocks(&mut self.waves[wave_index].acquired, released);
    }
}

#[inline(always)]
fn join_clocks(clock: &mut VectorClock, other: VectorClock) {
    for (time, other) in clock.iter_mut().zip(other) {
        *time = other.max(*time);
    }
}
