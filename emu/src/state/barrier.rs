//! The barrier release rule.

/// The barriers that a workgroup has completed: those at which every wave that has not ended has
/// arrived.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BarrierPhase(u32);

impl BarrierPhase {
    /// The barrier count of a wave that has ended, which no other wave waits for.
    pub const ENDED: u32 = u32::MAX;

    /// Takes the barrier count of each wave. A wave that has ended is either omitted or counts as
    /// [`BarrierPhase::ENDED`]. Returns `None` if all have ended.
    #[inline(always)]
    pub fn from_counts(barrier_counts: impl IntoIterator<Item = u32>) -> Option<Self> {
        let min_count = barrier_counts.into_iter().fold(Self::ENDED, u32::min);
        (min_count != Self::ENDED).then_some(Self(min_count))
    }

    /// Whether a wave that waits at a barrier, after `barrier_count` arrivals, may continue.
    #[inline(always)]
    pub fn is_released(self, barrier_count: u32) -> bool {
        barrier_count <= self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn barrier_waits_for_every_wave_that_has_not_ended() {
        let phase = BarrierPhase::from_counts([2, 1, BarrierPhase::ENDED]).unwrap();
        assert!(phase.is_released(1) && !phase.is_released(2));
        assert!(BarrierPhase::from_counts([2, BarrierPhase::ENDED]).unwrap().is_released(2));
        assert_eq!(BarrierPhase::from_counts([BarrierPhase::ENDED]), None);
    }
}
