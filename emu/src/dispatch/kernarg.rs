//! Lays out the kernarg segment: the explicit arguments, then the hidden ones.

use std::borrow::Cow;

use wavetank_isa::object::{Argument, Field, Kernel, ValueKind};

use super::{ArgumentValue, KernelArguments, LaunchConfig};
use crate::error::{ArgumentError, ArgumentKind, Error, ParameterKind};
use crate::memory::layout::{MAX_ARGUMENT_COUNT, PRIVATE_APERTURE, Region, SHARED_APERTURE};

/// Far above the 4 KiB that HIP allows.
const MAX_KERNARG_BYTES: u64 = 1 << 20;

/// Compilers widen argument loads, which may then end this far past the last argument.
const PADDING_BYTES: usize = 64;

/// Packed arguments may have the tail padding of a structure with this alignment.
const PACKED_ALIGNMENT: u64 = 16;

pub struct Kernarg {
    pub bytes: Vec<u8>,
    /// The launch's dynamic LDS plus the `local` arguments, with their alignment padding.
    pub dynamic_lds_bytes: u32,
}

impl Kernarg {
    pub fn new(
        kernel: &Kernel,
        config: &LaunchConfig,
        arguments: KernelArguments,
    ) -> Result<Self, Error> {
        let (parameters, value_count) = match arguments {
            KernelArguments::Values(values) => (get_parameters(kernel, values)?, values.len()),
            KernelArguments::Packed(_) => (Cow::Borrowed(&kernel.metadata.args[..]), 0),
        };
        let declared_bytes =
            kernel.metadata.kernarg_segment_size.max(kernel.descriptor.get(Field::KernargSize));
        let mut size_bytes = get_end_offset(parameters.iter()).max(declared_bytes.into());
        if let KernelArguments::Packed(packed) = arguments {
            check_packed_size(kernel, packed.len() as u64, size_bytes)?;
            size_bytes = size_bytes.max(packed.len() as u64);
        }
        if size_bytes > MAX_KERNARG_BYTES || value_count > MAX_ARGUMENT_COUNT {
            let (max_count, max_bytes) = (MAX_ARGUMENT_COUNT, MAX_KERNARG_BYTES);
            return Err(ArgumentError::TooLarge { max_count, max_bytes }.into());
        }

        let bytes = vec![0; size_bytes as usize + PADDING_BYTES];
        let mut kernarg = Self { bytes, dynamic_lds_bytes: config.dynamic_lds_bytes };
        match arguments {
            KernelArguments::Values(values) => kernarg.write_values(kernel, &parameters, values)?,
            KernelArguments::Packed(packed) => {
                kernarg.bytes[..packed.len()].copy_from_slice(packed)
            }
        }
        for parameter in parameters.iter().filter(|parameter| parameter.value_kind.is_hidden()) {
            let value = get_hidden_value(parameter.value_kind, config, kernarg.dynamic_lds_bytes);
            kernarg.write_argument(parameter, &value.to_le_bytes());
        }
        Ok(kernarg)
    }

    pub fn enable_grid_sync(&mut self, kernel: &Kernel) {
        let mut parameters = kernel.metadata.args.iter();
        if let Some(parameter) =
            parameters.find(|parameter| parameter.value_kind == ValueKind::HiddenMultigridSyncArg)
        {
            self.write_argument(parameter, &Region::GridSync.address().to_le_bytes());
        }
    }

    fn write_values(
        &mut self,
        kernel: &Kernel,
        parameters: &[Argument],
        values: &[ArgumentValue],
    ) -> Result<(), Error> {
        let static_lds_bytes = u64::from(kernel.static_lds_bytes());
        let mut lds_end = static_lds_bytes + u64::from(self.dynamic_lds_bytes);
        let explicit = parameters.iter().filter(|parameter| !parameter.value_kind.is_hidden());
        for (index, (parameter, &value)) in explicit.zip(values).enumerate() {
            check_argument(index, parameter, value)?;
            match value {
                ArgumentValue::Bytes(bytes) => self.write_argument(parameter, bytes),
                ArgumentValue::Pointer(pointer) => {
                    self.write_argument(parameter, &pointer.0.to_le_bytes())
                }
                ArgumentValue::Local(size_bytes) => {
                    let alignment = parameter.pointee_align.unwrap_or(16).max(1);
                    let start = lds_end.next_multiple_of(alignment.into());
                    self.write_argument(parameter, &start.to_le_bytes());
                    lds_end = start + u64::from(size_bytes);
                }
                // LDS address 0 is valid, so the null LDS pointer is all ones.
                ArgumentValue::Null if parameter.value_kind == ValueKind::DynamicSharedPointer => {
                    self.write_argument(parameter, &[0xff; 4])
                }
                ArgumentValue::Null => {}
            }
        }
        self.dynamic_lds_bytes = u32::try_from(lds_end - static_lds_bytes).unwrap_or(u32::MAX);
        Ok(())
    }

    /// Truncates `value` to the size of `parameter`.
    fn write_argument(&mut self, parameter: &Argument, value: &[u8]) {
        let size_bytes = value.len().min(parameter.size as usize);
        self.bytes[parameter.offset as usize..][..size_bytes].copy_from_slice(&value[..size_bytes]);
    }
}

/// Hand-written assembly may have no argument metadata.
fn has_signature(kernel: &Kernel) -> bool {
    let metadata = &kernel.metadata;
    !metadata.args.is_empty() || !metadata.symbol.is_empty() && metadata.kernarg_segment_size == 0
}

fn get_end_offset<'a>(parameters: impl Iterator<Item = &'a Argument>) -> u64 {
    let ends = parameters.map(|parameter| u64::from(parameter.offset) + u64::from(parameter.size));
    ends.max().unwrap_or(0)
}

/// For a kernel with no signature, lays `values` out as the fields of a C structure.
fn get_parameters<'a>(
    kernel: &'a Kernel,
    values: &[ArgumentValue],
) -> Result<Cow<'a, [Argument]>, ArgumentError> {
    if has_signature(kernel) {
        let (expected_count, actual_count) =
            (kernel.metadata.iter_explicit_args().count(), values.len());
        if expected_count != actual_count {
            return Err(ArgumentError::CountMismatch { expected_count, actual_count });
        }
        return Ok(Cow::Borrowed(&kernel.metadata.args));
    }
    let mut end_offset = 0u32;
    let infer_parameter = |value: &ArgumentValue| {
        let (value_kind, size_bytes) = match value {
            ArgumentValue::Bytes(bytes) => {
                (ValueKind::ByValue, bytes.len().min(u32::MAX as usize) as u32)
            }
            ArgumentValue::Pointer(_) | ArgumentValue::Null => (ValueKind::GlobalBuffer, 8),
            ArgumentValue::Local(_) => (ValueKind::DynamicSharedPointer, 4),
        };
        let offset = end_offset.next_multiple_of(1 << size_bytes.trailing_zeros().min(3));
        end_offset = offset.saturating_add(size_bytes).min(MAX_KERNARG_BYTES as u32 + 1);
        Argument::new(value_kind, offset, size_bytes)
    };
    Ok(values.iter().map(infer_parameter).collect())
}

/// Packed arguments must cover the explicit parameters, and may also cover the hidden ones.
fn check_packed_size(
    kernel: &Kernel,
    actual_bytes: u64,
    segment_bytes: u64,
) -> Result<(), ArgumentError> {
    let expected_bytes = get_end_offset(kernel.metadata.iter_explicit_args());
    let valid_sizes = expected_bytes..=segment_bytes.next_multiple_of(PACKED_ALIGNMENT);
    (!has_signature(kernel) || valid_sizes.contains(&actual_bytes))
        .ok_or(ArgumentError::PackedSizeMismatch { expected_bytes, actual_bytes })
}

fn check_argument(index: usize, parameter: &Argument, value: ArgumentValue) -> Result<(), Error> {
    use ArgumentValue::{Bytes, Local, Null, Pointer};
    let expected = match (parameter.value_kind, value) {
        (ValueKind::ByValue | ValueKind::GlobalBuffer, Bytes(bytes))
            if bytes.len() == parameter.size as usize =>
        {
            return Ok(());
        }
        (ValueKind::GlobalBuffer, Pointer(_) | Null) => return Ok(()),
        (ValueKind::DynamicSharedPointer, Local(_) | Null) => return Ok(()),
        (ValueKind::ByValue, _) => ParameterKind::Value { size_bytes: parameter.size },
        (ValueKind::GlobalBuffer, _) => ParameterKind::GlobalPointer,
        (ValueKind::DynamicSharedPointer, _) => ParameterKind::LocalPointer,
        (kind, _) => return Err(Error::Unsupported(format!("{kind:?} arguments").to_lowercase())),
    };
    let actual = match value {
        Bytes(bytes) => ArgumentKind::Value { size_bytes: bytes.len() },
        Pointer(_) => ArgumentKind::Pointer,
        Local(_) => ArgumentKind::Local,
        Null => ArgumentKind::Null,
    };
    Err(ArgumentError::KindMismatch { index, expected, actual }.into())
}

fn get_hidden_value(kind: ValueKind, config: &LaunchConfig, dynamic_lds_bytes: u32) -> u64 {
    match kind {
        ValueKind::HiddenBlockCountX => config.count_full_workgroups(0).into(),
        ValueKind::HiddenBlockCountY => config.count_full_workgroups(1).into(),
        ValueKind::HiddenBlockCountZ => config.count_full_workgroups(2).into(),
        ValueKind::HiddenGroupSizeX => config.block[0].into(),
        ValueKind::HiddenGroupSizeY => config.block[1].into(),
        ValueKind::HiddenGroupSizeZ => config.block[2].into(),
        ValueKind::HiddenRemainderX => config.remainder[0].into(),
        ValueKind::HiddenRemainderY => config.remainder[1].into(),
        ValueKind::HiddenRemainderZ => config.remainder[2].into(),
        ValueKind::HiddenGridDims => config.dimension_count.into(),
        ValueKind::HiddenDynamicLdsSize => dynamic_lds_bytes.into(),
        ValueKind::HiddenPrivateBase => PRIVATE_APERTURE >> 32,
        ValueKind::HiddenSharedBase => SHARED_APERTURE >> 32,
        ValueKind::HiddenQueuePtr => Region::Queue.address(),
        ValueKind::HiddenHostcallBuffer => Region::Hostcall.address(),
        ValueKind::HiddenPrintfBuffer => Region::Printf.address(),
        ValueKind::HiddenHeapV1 => Region::Heap.address(),
        ValueKind::HiddenDefaultQueue | ValueKind::HiddenCompletionAction => {
            Region::DeviceQueue.address()
        }
        // The grid has no offset, and only a cooperative launch has a grid synchronization state.
        _ => 0,
    }
}
