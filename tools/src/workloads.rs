//! Descriptions of the built-in workloads: their parameters and default launches.

use std::{
    fmt,
    io::{self, Write},
};

use serde::Serialize;
use wavetank_isa::target::Target;
use wavetank_workloads::{Instance, Machine, Parameter, Workload};

use crate::{
    Result,
    input::build_workload,
    render::text::{Align::Left, write_table},
};

#[derive(Serialize)]
pub struct WorkloadDescription {
    pub name: &'static str,
    /// The effect that the workload demonstrates.
    pub shows: &'static str,
    pub parameters: Vec<Parameter>,
    pub default_target: Target,
    pub targets: Vec<Target>,
    /// With the default parameters, on the default target.
    pub launch: DefaultLaunch,
}

/// A workload's launch. It is displayed as the options of `wavetank run` that repeat it.
#[derive(Serialize)]
pub struct DefaultLaunch {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub args: Vec<String>,
}

impl DefaultLaunch {
    pub fn from_instance(instance: &Instance) -> Result<Self> {
        let shape = instance.default_shape();
        let args = instance.plan_buffers(shape)?.iter().map(ToString::to_string).collect();
        Ok(Self { grid: [shape.grid, 1, 1], block: [shape.block, 1, 1], args })
    }
}

impl fmt::Display for DefaultLaunch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "--grid {} --block {}", self.grid[0], self.block[0])?;
        self.args.iter().try_for_each(|spec| write!(f, " --arg {spec}"))
    }
}

pub fn write_descriptions(
    out: &mut dyn Write,
    descriptions: &[WorkloadDescription],
) -> io::Result<()> {
    for WorkloadDescription { name, shows, parameters, launch, .. } in descriptions {
        writeln!(out, "{name}: {shows}\n  launch: {launch}")?;
        let format_row = |parameter: &Parameter| {
            vec![
                format!("  {}={}", parameter.name, parameter.default),
                parameter.choices.to_string(),
                parameter.about.into(),
            ]
        };
        let rows: Vec<_> = parameters.iter().map(format_row).collect();
        write_table(out, &[("  --set", Left), ("Choices", Left), ("Meaning", Left)], &rows)?;
        writeln!(out)?;
    }
    Ok(())
}

pub fn describe_workload(workload: &Workload) -> Result<WorkloadDescription> {
    Ok(WorkloadDescription {
        name: workload.name,
        shows: workload.shows,
        parameters: workload.parameters(),
        default_target: Workload::default_target(),
        targets: Machine::iter_targets().collect(),
        launch: DefaultLaunch::from_instance(&build_workload(workload, None, &[])?)?,
    })
}
