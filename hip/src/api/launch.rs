//! Kernel launches.

use std::sync::Arc;

use wavetank_emu::LaunchConfig;

use super::launch_parameters::*;
use crate::abi::structs::*;
use crate::abi::{Error, EventHandle, FunctionHandle, Status, StreamHandle};
use crate::ffi::{In, Out};
use crate::runtime::event::record_event;
use crate::runtime::kernel::{ArgumentSource, KernelLaunch, build_config};
use crate::runtime::module::get_function;
use crate::runtime::operation::Operation;
use crate::runtime::stream::submit;
use crate::runtime::thread::{CallConfiguration, with_thread_state};

fn launch_kernel(
    function: FunctionHandle,
    config: LaunchConfig,
    arguments: Arguments,
    stream: StreamHandle,
) -> Status {
    submit(stream, build_kernel_operation(function, config, arguments)?)
}

/// Either event may be null.
fn submit_between_events(
    stream: StreamHandle,
    operation: Operation,
    start: EventHandle,
    stop: EventHandle,
) -> Status {
    let record =
        |event| if event == EventHandle::default() { Ok(()) } else { record_event(event, stream) };
    record(start)?;
    submit(stream, operation)?;
    record(stop)
}

fn pop_call_configuration() -> Status<CallConfiguration> {
    with_thread_state(|thread| thread.call_configurations.pop()).ok_or(Error::MissingConfiguration)
}

export_functions!(
    #[alias(hipConfigureCall)]
    fn __hipPushCallConfiguration(
        grid: Dim3,
        block: Dim3,
        dynamic_lds_bytes: u64,
        stream: StreamHandle,
    ) -> Status {
        let (grid, block) = (grid.into(), block.into());
        let configuration =
            CallConfiguration { grid, block, dynamic_lds_bytes, stream, arguments: Vec::new() };
        with_thread_state(|thread| thread.call_configurations.push(configuration));
        Ok(())
    }

    fn __hipPopCallConfiguration(
        grid: Out<Dim3>,
        block: Out<Dim3>,
        dynamic_lds_bytes: Out<u64>,
        stream: Out<StreamHandle>,
    ) -> Status {
        let configuration = pop_call_configuration()?;
        grid.write_if_non_null(configuration.grid.into());
        block.write_if_non_null(configuration.block.into());
        dynamic_lds_bytes.write_if_non_null(configuration.dynamic_lds_bytes);
        stream.write(configuration.stream)
    }

    fn hipSetupArgument(value: In<u8>, size_bytes: usize, offset: usize) -> Status {
        let end = offset
            .checked_add(size_bytes)
            .filter(|&end| end <= MAX_ARGUMENT_BYTES)
            .ok_or(Error::InvalidValue)?;
        with_thread_state(|thread| {
            let arguments = &mut thread
                .call_configurations
                .last_mut()
                .ok_or(Error::MissingConfiguration)?
                .arguments;
            arguments.resize(end.max(arguments.len()), 0);
            arguments[offset..end].copy_from_slice(value.get_bytes(size_bytes)?);
            Ok(())
        })
    }

    fn hipLaunchByPtr(function: FunctionHandle) -> Status {
        let CallConfiguration { grid, block, dynamic_lds_bytes, stream, arguments } =
            pop_call_configuration()?;
        let config = build_config(grid, block, dynamic_lds_bytes);
        let launch = KernelLaunch::new(function, config, ArgumentSource::Packed(&arguments))?;
        submit(stream, Operation::Kernel(Arc::new(launch)))
    }

    #[per_thread(hipLaunchKernel_spt)]
    fn hipLaunchKernel(
        function: FunctionHandle,
        grid: Dim3,
        block: Dim3,
        arguments: ArgumentPointers,
        dynamic_lds_bytes: u64,
        stream: StreamHandle,
    ) -> Status {
        launch_kernel(
            function,
            build_config(grid.into(), block.into(), dynamic_lds_bytes),
            arguments.into(),
            stream,
        )
    }

    fn hipExtLaunchKernel(
        function: FunctionHandle,
        grid: Dim3,
        block: Dim3,
        arguments: ArgumentPointers,
        dynamic_lds_bytes: u64,
        stream: StreamHandle,
        start: EventHandle,
        stop: EventHandle,
    ) -> Status {
        let config = build_config(grid.into(), block.into(), dynamic_lds_bytes);
        submit_between_events(
            stream,
            build_kernel_operation(function, config, arguments.into())?,
            start,
            stop,
        )
    }

    #[per_thread(hipLaunchCooperativeKernel_spt)]
    fn hipLaunchCooperativeKernel(
        function: FunctionHandle,
        grid: Dim3,
        block: Dim3,
        arguments: ArgumentPointers,
        dynamic_lds_bytes: u32,
        stream: StreamHandle,
    ) -> Status {
        let config = build_config(grid.into(), block.into(), dynamic_lds_bytes.into());
        launch_kernel(
            function,
            LaunchConfig { is_cooperative: true, ..config },
            arguments.into(),
            stream,
        )
    }

    fn hipLaunchKernelExC(
        launch: In<ExtendedLaunchConfig>,
        function: FunctionHandle,
        arguments: ArgumentPointers,
    ) -> Status {
        let launch = launch.read()?;
        let is_cooperative = has_cooperative_attribute(launch.attrs, launch.numAttrs)?;
        let config =
            build_config(launch.gridDim.into(), launch.blockDim.into(), launch.dynamicSmemBytes);
        launch_kernel(
            function,
            LaunchConfig { is_cooperative, ..config },
            arguments.into(),
            launch.stream,
        )
    }

    fn hipExtLaunchMultiKernelMultiDevice(
        launches: In<LaunchParameters>,
        device_count: i32,
    ) -> Status {
        (device_count == 1).ok_or(Error::InvalidValue)?;
        let launch = launches.read()?;
        let config = build_config(launch.gridDim.into(), launch.blockDim.into(), launch.sharedMem);
        launch_kernel(launch.func, config, launch.args.into(), launch.stream)
    }

    fn hipModuleLaunchKernel(
        function: FunctionHandle,
        grid_x: u32,
        grid_y: u32,
        grid_z: u32,
        block_x: u32,
        block_y: u32,
        block_z: u32,
        dynamic_lds_bytes: u32,
        stream: StreamHandle,
        pointers: ArgumentPointers,
        extra: In<In<u8>>,
    ) -> Status {
        let config = build_config(
            [grid_x, grid_y, grid_z],
            [block_x, block_y, block_z],
            dynamic_lds_bytes.into(),
        );
        submit(stream, build_module_operation(function, config, Arguments { pointers, extra })?)
    }

    fn hipModuleLaunchCooperativeKernel(
        function: FunctionHandle,
        grid_x: u32,
        grid_y: u32,
        grid_z: u32,
        block_x: u32,
        block_y: u32,
        block_z: u32,
        dynamic_lds_bytes: u32,
        stream: StreamHandle,
        arguments: ArgumentPointers,
    ) -> Status {
        let config = build_config(
            [grid_x, grid_y, grid_z],
            [block_x, block_y, block_z],
            dynamic_lds_bytes.into(),
        );
        submit(
            stream,
            build_module_operation(
                function,
                LaunchConfig { is_cooperative: true, ..config },
                arguments.into(),
            )?,
        )
    }

    fn hipDrvLaunchKernelEx(
        launch: In<DriverLaunchConfig>,
        function: FunctionHandle,
        pointers: ArgumentPointers,
        extra: In<In<u8>>,
    ) -> Status {
        let launch = launch.read()?;
        let is_cooperative = has_cooperative_attribute(launch.attrs, launch.numAttrs)?;
        let grid = [launch.gridDimX, launch.gridDimY, launch.gridDimZ];
        let block = [launch.blockDimX, launch.blockDimY, launch.blockDimZ];
        let config = LaunchConfig {
            is_cooperative,
            ..build_config(grid, block, launch.sharedMemBytes.into())
        };
        submit(
            launch.hStream,
            build_module_operation(function, config, Arguments { pointers, extra })?,
        )
    }

    /// The grid is in threads, so its last blocks can be partial. HIP 5 declares it as C++.
    #[alias(
        hipHccModuleLaunchKernel,
        _Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j,
        _Z24hipHccModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_
    )]
    fn hipExtModuleLaunchKernel(
        function: FunctionHandle,
        size_x: u32,
        size_y: u32,
        size_z: u32,
        block_x: u32,
        block_y: u32,
        block_z: u32,
        dynamic_lds_bytes: u64,
        stream: StreamHandle,
        pointers: ArgumentPointers,
        extra: In<In<u8>>,
        start: EventHandle,
        stop: EventHandle,
    ) -> Status {
        let block = [block_x.min(size_x), block_y.min(size_y), block_z.min(size_z)];
        (!block.contains(&0)).ok_or(Error::InvalidValue)?;
        let LaunchConfig { grid, remainder, .. } =
            LaunchConfig::from_global_size([size_x, size_y, size_z], block);
        let is_uniform = get_function(function)
            .is_ok_and(|function| function.kernel().metadata.uniform_workgroup_size == Some(1));
        (!is_uniform || remainder == [0; 3]).ok_or(Error::InvalidValue)?;
        let config = LaunchConfig { remainder, ..build_config(grid, block, dynamic_lds_bytes) };
        submit_between_events(
            stream,
            build_module_operation(function, config, Arguments { pointers, extra })?,
            start,
            stop,
        )
    }
);
