//! The smaller workgroups at the end of a grid whose size is not a multiple of the block.

use wavetank_isa::object::Kernel;
use wavetank_isa::table::Control;

use super::initial_state::{InitialWave, build_waves};
use super::{LaunchConfig, LoadedKernel};
use crate::block_cache::decode_kernel;
use crate::error::Error;

pub(super) struct PartialWorkgroups {
    last_id: [u32; 3],
    /// The waves of a workgroup, by the mask of the axes on which it is the last.
    waves: [Vec<InitialWave>; 8],
    /// An `s_endpgm`. The schedulers give every workgroup the same number of waves, so the surplus
    /// ones start here.
    pub end_pc: u64,
}

impl PartialWorkgroups {
    /// `None` if every workgroup is full.
    pub fn new(
        kernel: &Kernel,
        loaded: &LoadedKernel,
        config: &LaunchConfig,
    ) -> Result<Option<Box<Self>>, Error> {
        if config.remainder == [0; 3] {
            return Ok(None);
        }
        let end_pc = decode_kernel(&loaded.image, kernel, loaded.config.dialect)
            .find(|(_, instruction)| instruction.op.spec().get_control() == Some(Control::End))
            .map(|(pc, _)| pc)
            .ok_or_else(|| Error::Unsupported("partial workgroups without s_endpgm".into()))?;
        let get_extent = |axis_mask: usize, axis: usize| match config.remainder[axis] {
            remainder @ 1.. if axis_mask >> axis & 1 != 0 => remainder,
            _ => config.block[axis],
        };
        let waves = std::array::from_fn(|axis_mask| {
            build_waves(kernel, std::array::from_fn(|axis| get_extent(axis_mask, axis)))
        });
        Ok(Some(Box::new(Self { last_id: config.grid.map(|count| count - 1), waves, end_pc })))
    }

    pub fn get_waves(&self, workgroup_id: [u32; 3]) -> &[InitialWave] {
        let is_last = |axis: usize| workgroup_id[axis] == self.last_id[axis];
        &self.waves[(0..3).map(|axis| usize::from(is_last(axis)) << axis).sum::<usize>()]
    }
}
