//! Builds the emulator's [`Launch`] from a [`LaunchSpec`].

use std::num::NonZeroUsize;

use wavetank_emu::{Argument, Buffer, Launch};
use wavetank_isa::object::Kernel;
use wavetank_workloads::{BufferPlan, Instance, Shape};

use super::{ArgumentSpec, ElementType, Extent, Fill, LaunchSpec, signature::Signature};
use crate::{Error, Result, input::TritonMetadata, npy, render::text};

pub(super) struct PreparedLaunch {
    pub launch: Launch,
    /// For each argument, the type and shape that it is saved with.
    pub headers: Vec<Option<npy::Header>>,
}

impl LaunchSpec {
    /// Completes this specification from the default launch of `workload`.
    pub(super) fn apply_workload_defaults(mut self, workload: &Instance) -> Result<Self> {
        let size =
            |provided: Option<Extent>, default: u32| match provided.map(|extent| extent.sizes) {
                None => Ok(default),
                Some([size, 1, 1]) => Ok(size),
                Some(_) => Err(Error::usage(format!(
                    "{} runs along one axis: give --grid and --block one number each",
                    workload.workload.name
                ))),
            };
        let default = workload.default_shape();
        let shape =
            Shape { grid: size(self.grid, default.grid)?, block: size(self.block, default.block)? };
        if self.arguments.is_empty() {
            self.arguments =
                workload.plan_buffers(shape)?.iter().map(convert_buffer_plan).collect();
        }
        Ok(Self { grid: Some(shape.grid.into()), block: Some(shape.block.into()), ..self })
    }

    pub(super) fn prepare(
        &self,
        kernel: &Kernel,
        triton: Option<&TritonMetadata>,
        thread_count: NonZeroUsize,
        signature: &Signature,
    ) -> Result<PreparedLaunch> {
        let reject = |message| signature.reject(message);
        let triton_block =
            triton.map(|triton| [triton.get_block_size(kernel.wave_size().lane_count()), 1, 1]);
        let fixed_block = triton_block.or(kernel.metadata.get_required_block());
        let grid =
            self.grid.ok_or_else(|| reject("give the number of workgroups with --grid".into()))?;
        let block = match (self.block, triton_block) {
            (Some(provided), Some(required)) if provided.sizes != required => {
                return Err(reject(format!(
                    "Triton built the kernel for a block of {}; leave --block out",
                    required[0]
                )));
            }
            (Some(provided), _) => provided.sizes,
            (None, _) => fixed_block
                .ok_or_else(|| reject("give the work-items in a workgroup with --block".into()))?,
        };

        let mut launch = Launch::new(grid.sizes, block);
        launch.dimensions = launch
            .dimensions
            .max(grid.axis_count)
            .max(self.block.map_or(1, |block| block.axis_count));
        launch.dynamic_lds =
            self.dynamic_lds_bytes.unwrap_or(0).max(triton.map_or(0, |triton| triton.shared));
        launch.stack = self.stack_bytes.unwrap_or(Launch::DEFAULT_STACK);
        let (mut headers, mut argument_types) = (Vec::new(), Vec::new());
        for (index, spec) in self.arguments.iter().enumerate() {
            let resolved = signature.resolve_argument(index, spec)?;
            let spec = resolved.as_ref().unwrap_or(spec);
            if let ArgumentSpec::Host(host) = spec {
                launch.views.push(host.to_view(index));
            }
            let prepared = spec.build_argument(index, thread_count)?;
            launch.arguments.push(prepared.argument);
            headers.push(prepared.header);
            argument_types.push(prepared.argument_type);
        }
        signature.check_arguments(&argument_types)?;
        if let Some(triton) = triton {
            add_triton_scratch(&mut launch, kernel, triton, signature)?;
        }
        Ok(PreparedLaunch { launch, headers })
    }
}

fn convert_buffer_plan(plan: &BufferPlan) -> ArgumentSpec {
    ArgumentSpec::Filled {
        element_type: if plan.is_float { ElementType::F32 } else { ElementType::U32 },
        count: plan.element_count,
        fill: match plan.fill {
            wavetank_workloads::Fill::Zeros => Fill::Constant(0),
            wavetank_workloads::Fill::Random => Fill::Random,
        },
    }
}

/// Triton appends scratch pointers to the parameters that the user wrote.
fn add_triton_scratch(
    launch: &mut Launch,
    kernel: &Kernel,
    triton: &TritonMetadata,
    signature: &Signature,
) -> Result {
    let (declared_count, user_count, provided_count) = (
        kernel.metadata.iter_explicit_args().count(),
        signature.parameter_count(),
        launch.arguments.len(),
    );
    if provided_count == declared_count {
        return Ok(());
    }
    if provided_count != user_count {
        return Err(signature.reject(format!(
            "the kernel takes {} before Triton's own, but the launch gives {provided_count}",
            text::pluralize(user_count as u64, "argument")
        )));
    }
    for size in triton.get_scratch_sizes().into_iter().take(declared_count - user_count) {
        let bytes = launch
            .grid
            .into_iter()
            .fold(size, |bytes, workgroup_count| bytes.saturating_mul(workgroup_count.into()));
        let scratch = || {
            Buffer::zeroed(bytes as usize)
                .map_err(|error| Error::usage(format!("cannot make Triton's scratch: {error}")))
        };
        launch.arguments.push(if size == 0 { Argument::Null } else { scratch()?.into() });
    }
    Ok(())
}
