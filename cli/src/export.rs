//! `wavetank export`: a built-in workload's code object, and the command that runs it.

use std::{io::Write, path::PathBuf, str::FromStr};

use serde::Serialize;
use wavetank_emu::Device;
use wavetank_isa::target::{Target, TargetId};
use wavetank_tools::{
    Result,
    input::{Assignment, build_workload, find_workload, is_workload, resolve_target},
    render::{SCHEMA_VERSION, text, write_json},
    workloads::DefaultLaunch,
};
use wavetank_workloads::Settings;

use crate::output::{OutputFile, check_outputs};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A built-in workload's name
    workload: String,
    /// The file to write
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// A workload's parameter; `wavetank workloads` lists them
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<Assignment>,
    /// The chip to build for [default: gfx900]
    #[arg(long)]
    target: Option<TargetId>,
    /// A GPU, such as mi210, in place of --target
    #[arg(long, value_parser = parse_device)]
    device: Option<(Device, String)>,
    /// Describe the file and its launch as JSON
    #[arg(long)]
    json: bool,
}

/// Also returns `argument`, since the name of a device does not identify its file.
fn parse_device(argument: &str) -> std::result::Result<(Device, String), <Device as FromStr>::Err> {
    Ok((argument.parse()?, argument.into()))
}

#[derive(Serialize)]
struct Json<'a> {
    schema: u32,
    workload: &'static str,
    target: Target,
    parameters: &'a Settings,
    launch: DefaultLaunch,
    command: String,
}

pub fn run_command(args: &Args, out: &mut dyn Write) -> Result {
    let device = args.device.as_ref().map(|(device, _)| device);
    let target = resolve_target(args.target, device.map(|device| device.target))?;
    let device_path = device.and_then(Device::path).map(PathBuf::from);
    check_outputs([("--output", args.output.as_path())], device_path.as_slice())?;
    let instance = build_workload(find_workload(&args.workload)?, target, &args.set)?;
    OutputFile::new(&args.output)?.write(|file| file.write_all(&instance.compiled.code_object))?;
    let path = args.output.to_string_lossy();

    let (workload, target) = (instance.workload.name, instance.machine.target());
    let launch = DefaultLaunch::from_instance(&instance)?;
    let device = args
        .device
        .as_ref()
        .map(|(_, argument)| format!(" --device {}", quote_for_shell(argument)));
    let command =
        format!("wavetank run {} {launch}{}", format_input_path(&path), device.unwrap_or_default());
    if args.json {
        let parameters = &instance.settings;
        let report = Json { schema: SCHEMA_VERSION, workload, target, parameters, launch, command };
        return Ok(write_json(out, &report)?);
    }
    let (path, command) =
        (text::escape_control_characters(&path), text::escape_control_characters(&command));
    Ok(writeln!(
        out,
        "Wrote {workload} for {target} to {path}. This repeats its default launch:\n{command}"
    )?)
}

/// Quotes `path` for a shell, in a form that `run` parses as neither a workload nor an option.
fn format_input_path(path: &str) -> String {
    let prefix = if is_workload(path.as_ref()) || path.starts_with('-') { "./" } else { "" };
    quote_for_shell(&format!("{prefix}{path}"))
}

fn quote_for_shell(argument: &str) -> String {
    shlex::try_quote(argument).map_or(argument.into(), Into::into)
}
