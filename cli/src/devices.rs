//! `wavetank devices`: the GPUs that a kernel can be timed on.

use std::io::Write;

use wavetank_emu::Device;
use wavetank_tools::{
    Result,
    devices::{DeviceDescription, write_device_file, write_device_table},
    render::write_json,
};

#[derive(Clone, Debug, clap::Args)]
#[command(
    after_help = "Example:\n  wavetank devices mi210 > mine.toml    (edit it, then run with --device mine.toml)"
)]
pub struct Args {
    /// A device or a .toml file: print each of its numbers, as a device file
    pub device: Option<Device>,
    /// Print a JSON list, with every number
    #[arg(long)]
    pub json: bool,
}

pub fn run_command(args: &Args, out: &mut dyn Write) -> Result {
    let devices = match &args.device {
        Some(device) => vec![device.clone()],
        None => Device::iter_built_in().collect(),
    };
    if args.json {
        write_json(out, &devices.iter().map(DeviceDescription::from).collect::<Vec<_>>())?;
    } else if let Some(device) = &args.device {
        write_device_file(out, device)?;
    } else {
        write_device_table(out, &devices)?;
    }
    Ok(())
}
