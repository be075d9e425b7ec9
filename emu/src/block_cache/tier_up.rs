//! Decides when blocks are profiled and compiled.

use std::num::NonZeroU32;

use super::BlockCache;
use crate::jit;
use crate::state::BlockId;

/// When the JIT compiles a block. It affects speed only, never results or statistics.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TierUpConfig {
    /// The execution count at which a block is compiled.
    pub jit_threshold: u32,
    /// Until then, one execution in this many samples the addresses of loads and stores.
    pub profile_interval: NonZeroU32,
}

impl TierUpConfig {
    /// The default of release builds. Compiling a block takes about as long as interpreting it
    /// `jit_threshold` times. The interval is prime, so that the samples come from all waves.
    pub const RELEASE: Self =
        Self { jit_threshold: 500, profile_interval: NonZeroU32::new(31).unwrap() };

    /// The default of debug builds, so that small tests execute compiled code too.
    pub const EAGER: Self = Self { jit_threshold: 2, profile_interval: NonZeroU32::MIN };
}

impl Default for TierUpConfig {
    fn default() -> Self {
        if cfg!(debug_assertions) { Self::EAGER } else { Self::RELEASE }
    }
}

pub enum TierUpAction {
    /// The block's next execution is to be profiled.
    Profile,
    /// These blocks are to be compiled. A hot block is batched with all warm ones, since a code
    /// page for each block would exceed the host's TLB.
    Compile(Vec<BlockId>),
}

impl BlockCache {
    /// For a block that has reached its `next_tier_up_count`, which this advances.
    #[cold]
    pub fn check_tier_up(&mut self, id: BlockId) -> TierUpAction {
        let threshold = u64::from(self.code.tier_up.jit_threshold);
        let interval = u64::from(self.code.tier_up.profile_interval.get());
        let block = &mut self.blocks[id.0 as usize];
        if (threshold / 2..threshold / 2 + interval).contains(&block.execution_count) {
            self.warm_blocks.push(id);
        }
        if block.execution_count < threshold {
            block.next_tier_up_count += interval;
            return TierUpAction::Profile;
        }
        for id in &self.warm_blocks {
            self.blocks[id.0 as usize].next_tier_up_count = u64::MAX;
        }
        TierUpAction::Compile(std::mem::take(&mut self.warm_blocks))
    }

    pub fn compile_blocks(&mut self, ids: &[BlockId]) {
        let requests: Vec<_> =
            ids.iter().map(|&id| self.get_block(id).create_compile_request()).collect();
        let mut functions = jit::compile_blocks(&self.code.config, &requests).into_iter();
        for id in ids {
            self.blocks[id.0 as usize].micro_ops.install_compiled_code(&mut functions);
        }
    }
}
