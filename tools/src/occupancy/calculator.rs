//! The occupancy of given resources, without a kernel.

use std::io::{self, Write};

use wavetank_emu::Device;
use wavetank_isa::{
    occupancy::{Demand, Launch},
    target::{MAX_WORKGROUP_SIZE, TargetId, WorkgroupMode},
};

use super::{LimitTable, Report, Resource, apply_device, explain};
use crate::{
    Error, Result,
    input::{resolve_target, resolve_wave_size},
    launch::Extent,
};

#[derive(Clone, Debug, Default)]
pub struct OccupancySpec {
    pub target: Option<TargetId>,
    pub device: Option<Device>,
    /// Defaults to the target's wave size.
    pub lane_count: Option<u32>,
    pub is_cu_mode: bool,
    pub vgprs: u32,
    pub agprs: u32,
    pub sgprs: u32,
    pub dynamic_lds_bytes: u32,
    pub static_lds_bytes: u32,
    /// For each lane.
    pub scratch_bytes: u64,
    /// The work-items in a workgroup, and the declared bound. Defaults to a wave for each SIMD.
    pub block: Option<u32>,
    /// Whether the kernel declares exactly `block`.
    pub is_block_exact: bool,
}

pub struct Calculation {
    pub report: Report,
    demand: Demand,
    block: u32,
}

impl OccupancySpec {
    pub fn calculate(&self) -> Result<Calculation> {
        let demand = apply_device(self.build_demand()?, self.device.as_ref());
        let block = self.block.unwrap_or(demand.wave.lane_count() * demand.count_simds());
        let launch = Launch { block, dynamic_lds: self.dynamic_lds_bytes };
        demand.check_limits(launch).map_err(Error::usage)?;
        demand.check_scratch_size(self.scratch_bytes).map_err(Error::usage)?;
        Ok(Calculation { report: Report::compute(&demand, launch), demand, block })
    }

    fn build_demand(&self) -> Result<Demand> {
        let target_id =
            resolve_target(self.target, self.device.as_ref().map(|device| device.target))?
                .ok_or_else(|| {
                    Error::usage("name the chip with --target, as in --target gfx942")
                })?;
        let defaults = Demand::new(target_id.target);
        Ok(Demand {
            wave: resolve_wave_size(defaults.target, self.lane_count)?,
            mode: if self.is_cu_mode { WorkgroupMode::Cu } else { defaults.mode },
            vgprs: self.vgprs,
            agprs: self.agprs,
            sgprs: self.sgprs,
            static_lds_bytes: self.static_lds_bytes,
            uses_scratch: self.scratch_bytes > 0,
            declared_block: match self.block {
                Some(block) if self.is_block_exact => block..=block,
                max_block => 1..=max_block.unwrap_or(MAX_WORKGROUP_SIZE),
            },
            ..defaults
        })
    }
}

impl Calculation {
    pub fn compute_table(&self, resource: Resource) -> LimitTable<'_> {
        LimitTable::compute(resource, &self.demand, self.block)
    }

    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{}\n", explain::describe_configuration(&self.demand, Some(self.block)))?;
        explain::write_explanation(out, &self.demand, &self.report)
    }
}

/// Parses `X[,Y[,Z]]` into the work-item count of a block.
pub fn parse_block_size(text: &str) -> std::result::Result<u32, String> {
    let size = text.parse().ok().map(Extent::product);
    size.filter(|size| (1..=MAX_WORKGROUP_SIZE).contains(size))
        .ok_or(format!("a block is X[,Y[,Z]], with 1 to {MAX_WORKGROUP_SIZE} work-items in all"))
}
