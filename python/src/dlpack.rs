//! Reads a DLPack capsule. It is not consumed, so its destructor releases the tensor.

#![allow(unsafe_code)]

use std::ffi::c_void;

use pyo3::{
    exceptions::{PyTypeError, PyValueError},
    prelude::*,
    types::{IntoPyDict, PyCapsule},
};

use crate::array_layout::{Layout, read_dimensions};

const MAJOR_VERSION: u32 = 1;
const READ_ONLY_FLAG: u64 = 1;
const IS_COPIED_FLAG: u64 = 2;
/// `kDLCPU`, `kDLCUDAHost` and `kDLROCMHost`.
const HOST_DEVICE_TYPES: [i32; 3] = [1, 3, 11];

/// `DLTensor`, which is also the start of the unversioned `DLManagedTensor`.
#[repr(C)]
struct Tensor {
    data: *mut c_void,
    device_type: i32,
    device_index: i32,
    axis_count: i32,
    type_code: u8,
    bit_count: u8,
    lane_count: u16,
    shape: *const i64,
    /// In elements.
    strides: *const i64,
    byte_offset: u64,
}

/// `DLManagedTensorVersioned`.
#[repr(C)]
struct VersionedTensor {
    version: [u32; 2],
    manager: *mut c_void,
    deleter: *const c_void,
    flags: u64,
    tensor: Tensor,
}

/// Returns the capsule, which keeps the memory alive, the layout and the element type's name.
pub fn export_tensor(source: &Bound<PyAny>) -> PyResult<(Py<PyAny>, Layout, String)> {
    let py = source.py();
    let keywords = [("max_version", (MAJOR_VERSION, 0))].into_py_dict(py)?;
    let capsule = match source.call_method("__dlpack__", (), Some(&keywords)) {
        // Producers from before DLPack 1.0 do not take the keyword.
        Err(error) if error.is_instance_of::<PyTypeError>(py) => source.call_method0("__dlpack__"),
        result => result,
    };
    let capsule = capsule?.cast_into::<PyCapsule>()?;
    let (tensor, flags) = if let Ok(pointer) = capsule.pointer_checked(Some(c"dltensor_versioned"))
    {
        // SAFETY: the capsule's name gives the type, and every version starts with its number.
        let major_version = unsafe { pointer.cast::<u32>().read() };
        if major_version != MAJOR_VERSION {
            return Err(PyTypeError::new_err(format!("DLPack {major_version} is not supported")));
        }
        // SAFETY: this is the layout of that major version, and the capsule owns it.
        let versioned = unsafe { pointer.cast::<VersionedTensor>().as_ref() };
        (&versioned.tensor, versioned.flags)
    } else {
        let pointer = capsule.pointer_checked(Some(c"dltensor"))?;
        // SAFETY: the capsule's name gives the type, and the capsule owns it.
        (unsafe { pointer.cast::<Tensor>().as_ref() }, 0)
    };
    if !HOST_DEVICE_TYPES.contains(&tensor.device_type) {
        let message =
            format!("the array is on DLPack device type {}, not the CPU", tensor.device_type);
        return Err(PyValueError::new_err(message));
    }
    let element_bits = usize::from(tensor.bit_count) * usize::from(tensor.lane_count);
    if !element_bits.is_multiple_of(8) {
        return Err(PyTypeError::new_err(format!(
            "elements of {element_bits} bits are not supported"
        )));
    }
    let element_bytes = element_bits / 8;
    // SAFETY: each is null or has an entry for each axis.
    let [shape, strides] = [tensor.shape, tensor.strides]
        .map(|values| unsafe { read_dimensions(values.cast(), tensor.axis_count) });
    let to_bytes = |stride: isize| stride.saturating_mul(element_bytes as isize);
    let layout = Layout::new(
        tensor.data.expose_provenance() + tensor.byte_offset as usize,
        shape.unwrap_or_default(),
        strides.map(|strides| strides.into_iter().map(to_bytes).collect()),
        element_bytes,
        // Stores to a copy would be lost.
        flags & (READ_ONLY_FLAG | IS_COPIED_FLAG) != 0,
    )?;
    let type_name = format_type_name(tensor.type_code, tensor.bit_count);
    Ok((capsule.into_any().unbind(), layout, type_name))
}

/// NumPy's name for a `DLDataTypeCode`.
fn format_type_name(code: u8, bit_count: u8) -> String {
    let prefix = match code {
        0 => "int",
        1 => "uint",
        2 => "float",
        4 => "bfloat",
        5 => "complex",
        6 => return "bool".into(),
        10 => return "float8_e4m3fn".into(),
        11 => return "float8_e4m3fnuz".into(),
        12 => return "float8_e5m2".into(),
        13 => return "float8_e5m2fnuz".into(),
        _ => "void",
    };
    format!("{prefix}{bit_count}")
}
