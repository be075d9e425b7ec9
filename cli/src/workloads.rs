//! `wavetank workloads`: the built-in workloads, with their parameters and default launches.

use std::io::Write;

use wavetank_tools::{
    Result,
    input::find_workload,
    render::write_json,
    workloads::{describe_workload, write_descriptions},
};
use wavetank_workloads::{WORKLOADS, Workload};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The one workload to describe [default: all]
    workload: Option<String>,
    /// Print the list as JSON
    #[arg(long)]
    json: bool,
}

pub fn run_command(args: &Args, out: &mut dyn Write) -> Result {
    let workloads = match &args.workload {
        Some(name) => std::slice::from_ref(find_workload(name)?),
        None => &WORKLOADS,
    };
    let descriptions: Vec<_> = workloads.iter().map(describe_workload).collect::<Result<_>>()?;
    if args.json {
        return Ok(write_json(out, &descriptions)?);
    }
    write_descriptions(out, &descriptions)?;
    let (name, target) = (descriptions[0].name, Workload::default_target());
    Ok(writeln!(
        out,
        "Try `wavetank run {name}`. The target is {target} unless --target or --device names another."
    )?)
}
