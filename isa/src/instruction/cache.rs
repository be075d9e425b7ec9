//! Interprets the cache-policy bits, whose meaning depends on the instruction set.

use super::Instruction;
use crate::set::Generation;

/// The set of waves with which a memory access is coherent, in increasing order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CacheScope {
    /// No bit is set: the access may hit in any cache.
    Default,
    Workgroup,
    ShaderEngine,
    Device,
    System,
}

impl CacheScope {
    /// Whether the access is encoded to observe the stores of other waves, or to publish its own.
    pub fn is_coherent(self) -> bool {
        self > Self::Default
    }

    /// Whether the access bypasses the compute unit's vector cache.
    pub fn bypasses_l1(self) -> bool {
        self > Self::Workgroup
    }
}

impl Instruction {
    /// The scope of a load or store. Before gfx12, an atomic uses `glc` to request its result,
    /// which also raises the scope returned here.
    pub fn get_cache_scope(&self) -> CacheScope {
        use CacheScope::*;
        let cache = self.modifiers.cache;
        if self.dialect.generation() >= Generation::Gfx12 {
            return [Default, ShaderEngine, Device, System][usize::from(cache.scope & 3)];
        }
        let (high_bit, low_bit) = match self.dialect.set.is_gfx942_or_950() {
            true => (cache.scc, cache.glc),
            false => (cache.glc, cache.scc),
        };
        match (high_bit, low_bit) {
            (false, false) => Default,
            (false, true) => Workgroup,
            (true, false) => Device,
            (true, true) => System,
        }
    }

    /// Whether the accessed cache lines are the first candidates for eviction.
    pub fn is_non_temporal(&self) -> bool {
        self.modifiers.cache.slc || self.modifiers.cache.temporal_hint == 1
    }

    /// Whether a load or store has a bit that compilers set for `volatile` and atomic accesses.
    pub fn is_volatile(&self) -> bool {
        self.get_cache_scope().is_coherent() || self.modifiers.cache.dlc
    }
}
