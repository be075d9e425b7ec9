//! Devices as a table, as JSON and as a device file.

use std::io::{self, Write};

use serde::Serialize;
use wavetank_emu::{Device, ParameterInfo, Provenance};
use wavetank_isa::target::Target;

use crate::render::text::{Align, escape_control_characters, write_table};

#[derive(Serialize)]
pub struct DeviceDescription<'a> {
    pub name: &'a str,
    pub target: Target,
    #[serde(rename = "measured")]
    pub is_measured: bool,
    pub parameters: Vec<ParameterInfo>,
}

impl<'a> From<&'a Device> for DeviceDescription<'a> {
    fn from(device: &'a Device) -> Self {
        Self {
            name: &device.name,
            target: device.target,
            is_measured: device.is_measured(),
            parameters: device.list_parameters().collect(),
        }
    }
}

pub fn write_device_table(out: &mut dyn Write, devices: &[Device]) -> io::Result<()> {
    let format_row = |device: &Device| {
        let parameters = device.parameters();
        vec![
            device.name.clone(),
            device.target.to_string(),
            parameters.compute_units.to_string(),
            parameters.clock_mhz.to_string(),
            (parameters.l2_kib * parameters.dies / 1024).to_string(),
            parameters.l3_mib.to_string(),
            format!("{:.0}", parameters.dram_gb_s),
            if device.is_measured() { "fitted to measurements" } else { "no measurements" }.into(),
        ]
    };
    let numeric_columns =
        ["CUs", "MHz", "L2 MiB", "L3 MiB", "GB/s"].map(|heading| (heading, Align::Right));
    let columns = [
        &[("Device", Align::Left), ("Target", Align::Left)][..],
        &numeric_columns,
        &[("Timing", Align::Left)],
    ];
    write_table(out, &columns.concat(), &devices.iter().map(format_row).collect::<Vec<_>>())
}

/// Writes `device` in the TOML format that [`Device`] parses.
pub fn write_device_file(out: &mut dyn Write, device: &Device) -> io::Result<()> {
    writeln!(out, "# {}\ntarget = \"{}\"", escape_control_characters(&device.name), device.target)?;
    for provenance in Provenance::ALL {
        writeln!(out, "\n[{}]", provenance.name())?;
        for ParameterInfo { key, value, meaning, .. } in
            device.list_parameters().filter(|parameter| parameter.basis == provenance)
        {
            writeln!(out, "{:<28}# {meaning}", format!("{key} = {value} "))?;
        }
    }
    Ok(())
}
