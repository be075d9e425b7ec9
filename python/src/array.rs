//! Finds the memory of a PyTorch tensor, or of an object with the buffer protocol or DLPack.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_int};

use pyo3::{
    exceptions::{PyBufferError, PyTypeError, PyValueError},
    ffi, intern,
    prelude::*,
    sync::PyOnceLock,
    types::{PyDict, PyString, PyTuple},
};
use wavetank_tools::npy::{ElementKind, Header};

use crate::{
    array_layout::{Layout, read_dimensions},
    dlpack,
};

/// An export of the buffer protocol. PyO3's requests a format, which NumPy lacks for bfloat16.
struct BufferExport(Box<ffi::Py_buffer>);

// SAFETY: the structure is not modified, and it is released with the GIL.
unsafe impl Send for BufferExport {}
// SAFETY: as above.
unsafe impl Sync for BufferExport {}

impl BufferExport {
    fn new(source: &Bound<PyAny>, flags: c_int) -> PyResult<Self> {
        let mut view = Box::new(ffi::Py_buffer::new());
        // SAFETY: both pointers are valid, and `view` keeps its address until it is released.
        match unsafe { ffi::PyObject_GetBuffer(source.as_ptr(), &mut *view, flags) } {
            0 => Ok(Self(view)),
            _ => Err(PyErr::fetch(source.py())),
        }
    }

    fn read_layout(&self) -> PyResult<Layout> {
        let view = &self.0;
        // SAFETY: the protocol makes each null or an array of `ndim` values.
        let [shape, strides] =
            [view.shape, view.strides].map(|values| unsafe { read_dimensions(values, view.ndim) });
        let (address, element_bytes) = (view.buf.expose_provenance(), view.itemsize as usize);
        Layout::new(address, shape.unwrap_or_default(), strides, element_bytes, view.readonly != 0)
    }

    /// NumPy's name for the type that the format gives in the syntax of the `struct` module.
    fn format_type_name(&self) -> PyResult<String> {
        let view = &self.0;
        let format = if view.format.is_null() {
            c"B"
        } else {
            // SAFETY: a format that is not null is a C string.
            unsafe { CStr::from_ptr(view.format) }
        };
        let format = format.to_string_lossy();
        let prefix = match format.trim_start_matches(['@', '=', '<']) {
            "?" => return Ok("bool".into()),
            "b" | "h" | "i" | "l" | "q" | "n" => "int",
            "B" | "H" | "I" | "L" | "Q" | "N" | "P" | "c" => "uint",
            "e" | "f" | "d" => "float",
            other if other == "O" || other.starts_with(['>', '!']) => {
                return Err(reject_element_type(&format));
            }
            _ => "void",
        };
        Ok(format!("{prefix}{}", 8 * view.itemsize))
    }
}

impl Drop for BufferExport {
    fn drop(&mut self) {
        // SAFETY: the view was filled by `PyObject_GetBuffer`, and is released once.
        Python::try_attach(|_| unsafe { ffi::PyBuffer_Release(&mut *self.0) });
    }
}

#[expect(dead_code, reason = "the fields keep the memory alive")]
enum Owner {
    Buffer(BufferExport),
    Object(Py<PyAny>),
}

/// The memory of an array, which stays valid as long as this object exists.
#[pyclass(frozen, subclass, module = "wavetank._native")]
pub struct Array {
    pub layout: Layout,
    /// NumPy's name for the element type.
    #[pyo3(get)]
    type_name: Py<PyString>,
    _owner: Owner,
}

#[pymethods]
impl Array {
    #[new]
    fn new(source: &Bound<PyAny>) -> PyResult<Self> {
        let py = source.py();
        let array = if has_buffer(source) {
            Self::from_buffer(source)
        } else if is_instance_of(source, intern!(py, "torch"), intern!(py, "Tensor"))? {
            Self::from_torch(source)
        } else if source.hasattr(intern!(py, "__dlpack__"))? {
            dlpack::export_tensor(source).map(|(capsule, layout, type_name)| {
                let type_name = PyString::new(py, &type_name).unbind();
                Self { layout, type_name, _owner: Owner::Object(capsule) }
            })
        } else {
            let type_name = source.get_type().name()?;
            Err(PyTypeError::new_err(format!("expected an array, got {type_name}")))
        };
        array.map_err(|error| match error.is_instance_of::<PyBufferError>(py) {
            true => PyValueError::new_err(error.value(py).to_string()),
            false => error,
        })
    }

    fn data_ptr(&self) -> usize {
        self.layout.address
    }

    /// Below 2 GiB, Triton uses `buffer_*` instructions, whose offsets cannot be negative.
    fn ptr_range(&self) -> usize {
        let Layout { address, ref addresses, .. } = self.layout;
        if address == addresses.start { addresses.len() } else { usize::MAX }
    }

    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, &self.layout.shape)
    }

    #[getter]
    fn strides<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, &self.layout.strides)
    }

    #[getter]
    fn itemsize(&self) -> usize {
        self.layout.element_bytes
    }
}

impl Array {
    /// `source` itself if it is an `Array`.
    pub fn from_source(source: &Bound<PyAny>) -> PyResult<Py<Self>> {
        match source.cast::<Self>() {
            Ok(array) => Ok(array.clone().unbind()),
            Err(_) => Py::new(source.py(), Self::new(source)?),
        }
    }

    fn from_buffer(source: &Bound<PyAny>) -> PyResult<Self> {
        let py = source.py();
        let (export, type_name) = match source.getattr_opt(intern!(py, "dtype"))? {
            Some(dtype) => {
                let type_name = get_type_name(&dtype)?;
                (BufferExport::new(source, ffi::PyBUF_STRIDES)?, type_name)
            }
            None => {
                let export = BufferExport::new(source, ffi::PyBUF_RECORDS_RO)?;
                let type_name = PyString::new(py, &export.format_type_name()?).unbind();
                (export, type_name)
            }
        };
        Ok(Self { layout: export.read_layout()?, type_name, _owner: Owner::Buffer(export) })
    }

    /// PyTorch's `__dlpack__` rejects tensors that require gradients, and takes several times as long.
    fn from_torch(tensor: &Bound<PyAny>) -> PyResult<Self> {
        let py = tensor.py();
        if !tensor.getattr(intern!(py, "is_cpu"))?.is_truthy()? {
            let device = tensor.getattr("device")?;
            return Err(PyValueError::new_err(format!("the tensor is on {device}, not the CPU")));
        }
        let call = |name| {
            // A sparse or nested tensor raises `RuntimeError`.
            let result = tensor.call_method0(name);
            result.map_err(|error| PyValueError::new_err(error.value(py).to_string()))
        };
        let element_bytes: isize = call(intern!(py, "element_size"))?.extract()?;
        let mut strides: Vec<isize> = call(intern!(py, "stride"))?.extract()?;
        strides.iter_mut().for_each(|stride| *stride = stride.saturating_mul(element_bytes));
        let layout = Layout::new(
            call(intern!(py, "data_ptr"))?.extract()?,
            call(intern!(py, "size"))?.extract()?,
            Some(strides),
            element_bytes as usize,
            false,
        )?;
        let type_name = get_type_name(&tensor.getattr(intern!(py, "dtype"))?)?;
        // The tensor itself can be given another storage.
        let storage = call(intern!(py, "untyped_storage"))?.unbind();
        Ok(Self { layout, type_name, _owner: Owner::Object(storage) })
    }

    pub fn to_header(&self, py: Python) -> PyResult<Header> {
        let kind = match self.type_name.to_str(py)?.trim_end_matches(|c: char| c.is_ascii_digit()) {
            "bool" => ElementKind::Bool,
            "int" => ElementKind::Signed,
            "uint" => ElementKind::Unsigned,
            "float" => ElementKind::Float,
            "complex" => ElementKind::Complex,
            _ => ElementKind::Opaque,
        };
        let shape = self.layout.shape.iter().map(|&size| size as usize).collect();
        Ok(Header { kind, element_bytes: self.layout.element_bytes, shape })
    }
}

/// The name of a NumPy or PyTorch type. It is cached, since NumPy takes microseconds to format it.
fn get_type_name(dtype: &Bound<PyAny>) -> PyResult<Py<PyString>> {
    static NAMES: PyOnceLock<Py<PyDict>> = PyOnceLock::new();
    let py = dtype.py();
    let names = NAMES.get_or_init(py, || PyDict::new(py).unbind()).bind(py);
    if let Some(name) = names.get_item(dtype)? {
        return Ok(name.cast_into()?.unbind());
    }
    let name = dtype.to_string();
    let get_flag = |flag| dtype.getattr_opt(flag)?.map(|value| value.is_truthy()).transpose();
    if get_flag("hasobject")? == Some(true) || get_flag("isnative")? == Some(false) {
        return Err(reject_element_type(&name));
    }
    let name = PyString::new(py, name.trim_start_matches("torch."));
    names.set_item(dtype, &name)?;
    Ok(name.unbind())
}

fn reject_element_type(name: &str) -> PyErr {
    PyTypeError::new_err(format!("an array must hold little-endian plain data, not {name:?}"))
}

fn has_buffer(value: &Bound<PyAny>) -> bool {
    // SAFETY: the pointer is valid, and the function cannot fail.
    unsafe { ffi::PyObject_CheckBuffer(value.as_ptr()) != 0 }
}

/// False if the module has not been imported.
fn is_instance_of(
    value: &Bound<PyAny>,
    module_name: &Bound<PyString>,
    class_name: &Bound<PyString>,
) -> PyResult<bool> {
    static MODULES: PyOnceLock<Py<PyDict>> = PyOnceLock::new();
    let module = MODULES.import(value.py(), "sys", "modules")?.get_item(module_name)?;
    let class = module.map(|module| module.getattr_opt(class_name)).transpose()?.flatten();
    class.map_or(Ok(false), |class| value.is_instance(&class))
}

#[pyfunction]
pub fn is_array(value: &Bound<PyAny>) -> PyResult<bool> {
    Ok(has_buffer(value)
        || value.is_instance_of::<Array>()
        || value.hasattr(intern!(value.py(), "__dlpack__"))?)
}

/// These have the buffer protocol too, but are passed by value.
#[pyfunction]
pub fn is_numpy_scalar(value: &Bound<PyAny>) -> PyResult<bool> {
    is_instance_of(value, intern!(value.py(), "numpy"), intern!(value.py(), "generic"))
}
