//! Occupancy reports: the data, its explanation in text, and the tables of resource limits.

mod calculator;
pub mod explain;
mod table;

use schemars::JsonSchema;
use serde::Serialize;
use wavetank_emu::Device;
use wavetank_isa::occupancy::{Advice, Demand, Launch, Occupancy};

pub use self::{
    calculator::{Calculation, OccupancySpec, parse_block_size},
    table::{LimitTable, Resource},
};

/// The occupancy of a kernel that is not launched, with advice.
#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "StaticOccupancy")]
pub struct Report {
    #[serde(flatten)]
    pub occupancy: Occupancy,
    /// The average over a timed run's cycles and the device's SIMDs.
    pub achieved_waves_per_simd: Option<f64>,
    pub advice: Advice,
}

impl Report {
    pub fn compute(demand: &Demand, launch: Launch) -> Self {
        Self {
            occupancy: Occupancy::of(demand, launch),
            achieved_waves_per_simd: None,
            advice: Advice::compute(demand, launch),
        }
    }
}

/// Returns `demand` with the capacities of `device`, if there is one.
pub fn apply_device(demand: Demand, device: Option<&Device>) -> Demand {
    match device {
        Some(device) => demand.with_device(device.target, device.parameters().wave_slots),
        None => demand,
    }
}
