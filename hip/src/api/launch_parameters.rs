//! Decodes the parameters of a kernel launch, for streams and for graph nodes.

use std::sync::Arc;

use bytemuck::Zeroable;
use wavetank_emu::LaunchConfig;

use crate::abi::constants::hipLaunchAttributeCooperative;
use crate::abi::structs::{ArgumentPointers, LaunchAttribute};
use crate::abi::{Error, FunctionHandle, Status};
use crate::ffi::In;
use crate::runtime::kernel::{ArgumentSource, KernelLaunch};
use crate::runtime::operation::Operation;

/// The keys in `extra`, which is a list of keys and values.
const BUFFER_POINTER_KEY: u64 = 1;
const BUFFER_SIZE_KEY: u64 = 2;
const END_KEY: u64 = 3;

/// Far above the 4 KiB that HIP allows.
pub const MAX_ARGUMENT_BYTES: usize = 1 << 20;

/// The arguments of the module API: either `kernelParams` or `extra`.
#[derive(Clone, Copy)]
pub struct Arguments {
    pub pointers: ArgumentPointers,
    pub extra: In<In<u8>>,
}

impl From<ArgumentPointers> for Arguments {
    fn from(pointers: ArgumentPointers) -> Self {
        Self { pointers, extra: In::zeroed() }
    }
}

/// Returns the buffer and its size.
fn parse_extra(extra: In<In<u8>>) -> Status<(In<u8>, usize)> {
    let (mut buffer, mut size_bytes) = (In::zeroed(), 0);
    for index in (0..).step_by(2) {
        match extra.cast().read_element(index)? {
            BUFFER_POINTER_KEY => buffer = extra.read_element(index + 1)?,
            BUFFER_SIZE_KEY => {
                size_bytes = extra.read_element(index + 1)?.cast::<usize>().read()?
            }
            END_KEY | 0 => break,
            _ => return Err(Error::InvalidValue),
        }
    }
    Ok((buffer, size_bytes.min(MAX_ARGUMENT_BYTES)))
}

pub fn build_kernel_operation(
    function: FunctionHandle,
    config: LaunchConfig,
    arguments: Arguments,
) -> Status<Operation> {
    let launch = if arguments.extra.is_null() {
        KernelLaunch::new(function, config, ArgumentSource::Pointers(arguments.pointers))
    } else {
        arguments.pointers.is_null().ok_or(Error::InvalidValue)?;
        let (buffer, size_bytes) = parse_extra(arguments.extra)?;
        KernelLaunch::new(
            function,
            config,
            ArgumentSource::Packed(buffer.get_bytes(size_bytes).unwrap_or_default()),
        )
    };
    Ok(Operation::Kernel(Arc::new(launch?)))
}

/// The module API has other error codes for a bad function and an empty grid.
pub fn build_module_operation(
    function: FunctionHandle,
    config: LaunchConfig,
    arguments: Arguments,
) -> Status<Operation> {
    build_kernel_operation(function, config, arguments).map_err(|error| match error {
        Error::InvalidDeviceFunction => Error::InvalidHandle,
        Error::InvalidConfiguration if config.grid.contains(&0) || config.block.contains(&0) => {
            Error::InvalidValue
        }
        error => error,
    })
}

/// The other launch attributes are scheduling and cache hints.
pub fn has_cooperative_attribute(attributes: In<LaunchAttribute>, count: u32) -> Status<bool> {
    let attributes = attributes.read_array(count as usize)?;
    Ok(attributes.iter().any(|attribute| {
        attribute.id == hipLaunchAttributeCooperative && attribute.val[0] as u32 != 0
    }))
}
