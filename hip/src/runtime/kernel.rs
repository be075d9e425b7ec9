//! The validation and execution of a kernel launch, and its occupancy.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use wavetank_emu::report::{Finding, FindingKind};
use wavetank_emu::{
    Context, Device, Function, KernelArguments, LaunchConfig, LaunchOptions, OutputSink,
    OutputStream,
};
use wavetank_isa::occupancy::{Demand, Launch, Occupancy};
use wavetank_isa::target::MAX_WORKGROUP_SIZE;

use super::device::get_device;
use super::{lifecycle, lock_state, module, record_fault};
use crate::abi::structs::ArgumentPointers;
use crate::abi::{Error, FunctionHandle, Status};
use crate::diagnostics::{find_active_recorder, get_recorder, print_message, report_error};
use crate::ffi::process::{flush_c_stdout, write_to_c_stream};

/// Where a launch reads the kernel's arguments.
#[derive(Clone, Copy)]
pub enum ArgumentSource<'a> {
    Pointers(ArgumentPointers),
    Packed(&'a [u8]),
}

/// A launch with a copy of its arguments.
pub struct KernelLaunch {
    pub handle: FunctionHandle,
    pub function: Function,
    pub config: LaunchConfig,
    /// Laid out as in the kernarg segment.
    pub arguments: Vec<u8>,
}

/// HIP's launches always have three dimensions.
pub fn build_config(grid: [u32; 3], block: [u32; 3], dynamic_lds_bytes: u64) -> LaunchConfig {
    let dynamic_lds_bytes = dynamic_lds_bytes.try_into().unwrap_or(u32::MAX);
    LaunchConfig { dimension_count: 3, dynamic_lds_bytes, ..LaunchConfig::new(grid, block) }
}

impl KernelLaunch {
    pub fn new(
        handle: FunctionHandle,
        config: LaunchConfig,
        source: ArgumentSource,
    ) -> Status<Self> {
        let function = module::get_function(handle)?;
        let result = check_config(&function, &config, get_device()?)
            .and_then(|()| pack_arguments(&function, source));
        let arguments =
            result.map_err(|(error, cause)| report_rejection(&function, error, &cause))?;
        let config = LaunchConfig { stack_bytes: lock_state().settings.stack_bytes, ..config };
        Ok(Self { handle, function, config, arguments })
    }

    /// Returns the modelled duration, or in fast mode the time that the emulation took. A fault in
    /// the kernel is kept for the next synchronizing call.
    pub(super) fn execute(&self, context: &mut Context) -> Status<Duration> {
        let has_output = AtomicBool::new(false);
        let write_output = |stream: OutputStream, text: &[u8]| {
            has_output.store(true, Relaxed);
            write_to_c_stream(text, matches!(stream, OutputStream::Stderr));
        };
        let options = LaunchOptions {
            cancel: Some(&lifecycle::IS_CANCELLED),
            output: Some(OutputSink(&write_output)),
            ..LaunchOptions::default()
        };
        let (arguments, start) = (KernelArguments::Packed(&self.arguments), Instant::now());
        let result = get_recorder()?.launch_kernel(
            context,
            &self.function,
            &self.config,
            arguments,
            options,
        );
        if has_output.into_inner() {
            flush_c_stdout();
        }
        let result = result.map_err(|error| self.convert_error(&error))?;
        for finding in result.findings() {
            if find_active_recorder().is_none() {
                print_message(&format_args!(
                    "{}: {}",
                    self.function.kernel().demangled_name(),
                    finding.message
                ));
            }
            if finding.is_fatal {
                record_fault(convert_fault(finding));
            }
        }
        let clock_hz = f64::from(context.device().parameters().clock_mhz) * 1e6;
        let to_duration = |cycles| Duration::from_secs_f64(cycles as f64 / clock_hz);
        Ok(result
            .cycles()
            .map_or_else(|| start.elapsed(), to_duration)
            .max(Duration::from_nanos(1)))
    }

    fn convert_error(&self, error: &wavetank_emu::Error) -> Error {
        use wavetank_emu::{ConfigError, Error::*};
        let code = match error {
            // The recorder has reported it.
            Unsupported(_) if find_active_recorder().is_some() => return Error::NotSupported,
            Cancelled => return Error::Deinitialized,
            Unsupported(_) => Error::NotSupported,
            InvalidConfiguration(
                ConfigError::ResourceLimit(_)
                | ConfigError::VgprCapacity { .. }
                | ConfigError::ScratchCapacity { .. },
            ) => Error::LaunchOutOfResources,
            InvalidConfiguration(_) => Error::InvalidConfiguration,
            InvalidArguments(_) => Error::InvalidValue,
            InvalidModule => Error::InvalidDeviceFunction,
            OutOfMemory { .. } => Error::OutOfMemory,
            _ => Error::LaunchFailure,
        };
        report_rejection(&self.function, code, &error.to_string())
    }
}

fn report_rejection(function: &Function, error: Error, cause: &str) -> Error {
    report_error(
        error,
        format_args!("cannot launch {}: {cause}", function.kernel().demangled_name()),
    )
}

fn convert_fault(finding: &Finding) -> Error {
    match finding.kind {
        FindingKind::OutOfBounds | FindingKind::UseAfterFree | FindingKind::ScratchOverflow => {
            Error::IllegalAddress
        }
        FindingKind::Hang => Error::LaunchTimeOut,
        FindingKind::Trap if finding.message.starts_with("assertion failed") => Error::Assert,
        _ => Error::LaunchFailure,
    }
}

/// The checks that HIP makes in the launch call, even if the stream runs the kernel later.
fn check_config(
    function: &Function,
    config: &LaunchConfig,
    device: &Device,
) -> Result<(), (Error, String)> {
    let LaunchConfig { grid, block, dynamic_lds_bytes, .. } = *config;
    let multiply = |extents: [u32; 3]| extents.into_iter().map(u128::from).product::<u128>();
    let (workgroup_count, block_size) = (multiply(grid), multiply(block));
    let max_block_size = function.kernel().metadata.get_max_workgroup_size();
    let max_lds_bytes = get_max_dynamic_lds_bytes(function, device);
    let (error, cause) = if workgroup_count == 0 || block_size == 0 {
        (Error::InvalidConfiguration, "every dimension must be at least 1".into())
    } else if block_size > MAX_WORKGROUP_SIZE.into() {
        (Error::InvalidConfiguration, format!("a block has at most {MAX_WORKGROUP_SIZE} threads"))
    } else if (0..3).any(|axis| grid[axis].checked_mul(block[axis]).is_none()) {
        (Error::InvalidConfiguration, format!("an axis has at most {} threads", u32::MAX))
    } else if dynamic_lds_bytes > max_lds_bytes {
        (
            Error::InvalidValue,
            format!("{dynamic_lds_bytes} bytes of dynamic LDS exceed the limit of {max_lds_bytes}"),
        )
    } else if block_size > max_block_size.into() {
        (Error::LaunchFailure, format!("the kernel's launch bounds allow {max_block_size} threads"))
    } else if config.is_cooperative
        && let occupancy = compute_occupancy(function, device, block_size as u32, dynamic_lds_bytes)
        && let max_count = count_resident_workgroups(&occupancy, device)
        && workgroup_count > max_count.into()
    {
        (
            Error::CooperativeLaunchTooLarge,
            format!("a cooperative grid has at most {max_count} blocks"),
        )
    } else {
        return Ok(());
    };
    Err((error, format!("grid={grid:?}, block={block:?}: {cause}")))
}

/// Copies the explicit arguments. A packed buffer may also have space for the hidden ones.
fn pack_arguments(function: &Function, source: ArgumentSource) -> Result<Vec<u8>, (Error, String)> {
    let metadata = &function.kernel().metadata;
    let ends = metadata
        .iter_explicit_args()
        .map(|argument| argument.offset as usize + argument.size as usize);
    let size_bytes = ends.max().unwrap_or(0);
    match source {
        ArgumentSource::Packed(bytes)
            if metadata.args.is_empty() && metadata.kernarg_segment_size > 0 =>
        {
            Ok(bytes.into())
        }
        ArgumentSource::Packed(bytes) => bytes.get(..size_bytes).map(Vec::from).ok_or_else(|| {
            (
                Error::InvalidValue,
                format!(
                    "its arguments take {size_bytes} bytes, but the buffer has {}",
                    bytes.len()
                ),
            )
        }),
        ArgumentSource::Pointers(pointers) => {
            let mut packed = vec![0; size_bytes];
            for (index, argument) in metadata.iter_explicit_args().enumerate() {
                let to_error =
                    |_| (Error::InvalidValue, format!("the pointer to argument {index} is null"));
                let pointer = pointers.read_element(index).map_err(to_error)?;
                let value = pointer.get_bytes(argument.size as usize).map_err(to_error)?;
                packed[argument.offset as usize..][..value.len()].copy_from_slice(value);
            }
            Ok(packed)
        }
    }
}

pub fn get_max_dynamic_lds_bytes(function: &Function, device: &Device) -> u32 {
    device.target.max_lds_bytes_per_workgroup().saturating_sub(function.kernel().static_lds_bytes())
}

pub fn compute_occupancy(
    function: &Function,
    device: &Device,
    block: u32,
    dynamic_lds: u32,
) -> Occupancy {
    let demand = Demand::from_kernel(function.kernel())
        .with_device(device.target, device.parameters().wave_slots);
    Occupancy::of(&demand, Launch { block, dynamic_lds })
}

/// On the whole device.
pub fn count_resident_workgroups(occupancy: &Occupancy, device: &Device) -> u32 {
    let unit_count = device.parameters().compute_units / occupancy.unit.compute_unit_count();
    occupancy.workgroups_per_unit * unit_count.max(1)
}
