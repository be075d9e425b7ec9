//! One combination of settings: its baseline build, and its runs.

use wavetank_emu::{Device, Options};
use wavetank_isa::occupancy::{self, Demand};

use super::{
    axes::Combination,
    occupancy_control::{OccupancyControl, SweepTarget},
};
use crate::{
    Error, Result,
    input::{Input, InputSpec},
    launch::{Job, LaunchSpec, RunSpec},
    occupancy::apply_device,
};

pub struct Variant {
    /// The specification of `input`, from which it is rebuilt.
    spec: InputSpec,
    pub input: Input,
    pub launch: LaunchSpec,
    pub options: Options<'static>,
}

impl Variant {
    pub fn build(base: &RunSpec, combination: &Combination) -> Result<Self> {
        let mut run = base.clone();
        run.simulation.device = combination.device.clone().or(run.simulation.device);
        run.input.parameters.clone_from(&combination.parameters);
        let macros = combination.macros.iter();
        run.input.clang_flags.extend(
            macros.map(|definition| format!("-D{}={}", definition.key, definition.value).into()),
        );
        let options = run.simulation.to_options()?;
        let input = run.open_input()?;

        let mut launch = run.launch;
        if let Some(block) = combination.block {
            let default_shape = input.workload.as_ref().map(|workload| workload.default_shape());
            let grid = launch.grid.or(default_shape.map(|shape| shape.grid.into()));
            let base_block = launch.block.or(default_shape.map(|shape| shape.block.into()));
            let (grid, base_block) = grid.zip(base_block).ok_or_else(|| {
                Error::usage(
                    "--blocks needs --grid and --block, which say how many work-items to keep",
                )
            })?;
            (launch.grid, launch.block) = (Some(grid.rescale_grid(base_block, block)), Some(block));
        }
        Ok(Self { spec: run.input, input, launch, options })
    }

    pub fn with_target<T>(&self, callback: impl FnOnce(&SweepTarget) -> Result<T>) -> Result<T> {
        let Self { spec, input, launch, options } = self;
        let objects = input.objects()?;
        let selected = input.kernel(&objects)?;
        let shape = {
            let prepared = Job::new(input, selected, launch.clone())?.launch;
            occupancy::Launch {
                block: prepared.block.into_iter().fold(1, u32::saturating_mul),
                dynamic_lds: prepared.dynamic_lds.saturating_add(launch.sum_local_bytes()),
            }
        };
        let kernel = selected.kernel;
        let device = options
            .device
            .clone()
            .unwrap_or_else(|| Device::find_default_for_target(kernel.target()));
        let demand = apply_device(Demand::from_kernel(kernel), Some(&device));
        callback(&SweepTarget { spec, input, kernel, launch, shape, demand })
    }

    /// Calls `callback` with a job under `control`, and the source change that applies `control`.
    pub fn with_job<T>(
        &self,
        control: OccupancyControl,
        callback: impl FnOnce(&mut Job, Option<String>) -> Result<T>,
    ) -> Result<T> {
        let (rebuilt, source_change) = self.with_target(|target| {
            Ok((target.rebuild(control)?, target.format_source_change(control)))
        })?;
        let input = rebuilt.as_ref().unwrap_or(&self.input);
        let mut launch = self.launch.clone();
        if let OccupancyControl::Lds { bytes, .. } = control {
            launch.dynamic_lds_bytes = Some(bytes);
        }
        let objects = input.objects()?;
        callback(&mut Job::new(input, input.kernel(&objects)?, launch)?, source_change)
    }
}
