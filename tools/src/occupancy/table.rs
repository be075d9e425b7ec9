//! The range of a resource that gives each occupancy.

use std::io::{self, Write};

use serde::{Deserialize, Serialize, Serializer, ser::SerializeMap};
use wavetank_isa::occupancy::{
    Demand, LimitRow, build_lds_table, build_sgpr_table, build_vgpr_table, clamp_to_wave_slots,
};

use super::explain::{describe_configuration, get_vgprs_name};
use crate::render::text::{Align, write_table};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Resource {
    Vgprs,
    Sgprs,
    Lds,
}

/// Serializes as a list of rows, whose keys are named after the resource.
pub struct LimitTable<'a> {
    pub rows: Vec<LimitRow>,
    resource: Resource,
    demand: &'a Demand,
    block: u32,
}

impl<'a> LimitTable<'a> {
    /// `block` is the work-item count of a workgroup, on which only the LDS table depends.
    pub fn compute(resource: Resource, demand: &'a Demand, block: u32) -> Self {
        let clamp = |rows| clamp_to_wave_slots(rows, demand.get_wave_slot_count());
        let rows = match resource {
            Resource::Vgprs => clamp(build_vgpr_table(demand.target, demand.wave)),
            Resource::Sgprs => clamp(build_sgpr_table(demand.target)),
            Resource::Lds => build_lds_table(demand, block),
        };
        Self { rows, resource, demand, block }
    }

    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let (heading, block) = match self.resource {
            Resource::Vgprs => (get_vgprs_name(self.demand.target.has_unified_vgpr_file()), None),
            Resource::Sgprs => ("SGPRs", None),
            Resource::Lds => ("LDS bytes", Some(self.block)),
        };
        let format_row = |row: &LimitRow| {
            let note = if row.is_reachable() {
                String::new()
            } else {
                format!("cannot be reached: gives {}", row.reached_waves)
            };
            vec![row.waves.to_string(), row.min.to_string(), row.max.to_string(), note]
        };
        writeln!(out, "{}\n", describe_configuration(self.demand, block))?;
        let columns = [
            ("Waves/SIMD", Align::Right),
            (&format!("Min {heading}"), Align::Right),
            (&format!("Max {heading}"), Align::Right),
            ("", Align::Left),
        ];
        write_table(out, &columns, &self.rows.iter().map(format_row).collect::<Vec<_>>())
    }
}

impl Serialize for LimitTable<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let key = match self.resource {
            Resource::Vgprs => "vgprs",
            Resource::Sgprs => "sgprs",
            Resource::Lds => "lds_bytes",
        };
        serializer.collect_seq(self.rows.iter().map(|row| JsonRow { row, key }))
    }
}

struct JsonRow<'a> {
    row: &'a LimitRow,
    key: &'a str,
}

impl Serialize for JsonRow<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { row, key } = self;
        // Register tables have whole numbers of waves, which readers expect as integers.
        let to_json_number = |waves: f64| {
            if waves.fract() == 0.0 { serde_json::json!(waves as u32) } else { waves.into() }
        };
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("waves", &to_json_number(row.waves))?;
        map.serialize_entry(&format!("min_{key}"), &row.min)?;
        map.serialize_entry(&format!("max_{key}"), &row.max)?;
        map.serialize_entry("reached_waves", &to_json_number(row.reached_waves))?;
        map.serialize_entry("reachable", &row.is_reachable())?;
        map.end()
    }
}
