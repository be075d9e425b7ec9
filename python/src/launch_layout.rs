//! Converts the arguments of a Triton launch by their types in the kernel's signature.

use half::f16;
use pyo3::{
    exceptions::{PyNotImplementedError, PyValueError},
    intern,
    prelude::*,
    types::PyInt,
};

use crate::{
    array::{Array, is_array},
    keywords::add_context,
};

#[derive(Clone, Copy)]
enum ParameterType {
    Pointer,
    Integer { bit_count: u32, is_signed: bool },
    Float16,
    BFloat16,
    Float32,
    Float64,
}

pub enum Value {
    Array(Py<Array>),
    /// A scalar or a raw address, of which the parameter takes the low bytes.
    Bits([u8; 8]),
}

/// What all launches of one compiled kernel have in common.
#[pyclass(frozen, module = "wavetank._native")]
pub struct LaunchLayout {
    #[pyo3(get)]
    parameter_names: Vec<String>,
    parameter_types: Vec<ParameterType>,
    pub block_size: u32,
    pub lds_bytes: u32,
    pub is_cooperative: bool,
}

#[pymethods]
impl LaunchLayout {
    /// Each of `parameters` is a name and one of Triton's types, such as `*fp16`.
    #[new]
    fn new(
        parameters: Vec<(String, String)>,
        block_size: u32,
        lds_bytes: u32,
        is_cooperative: bool,
    ) -> PyResult<Self> {
        let parse = |(name, type_name): &(String, String)| {
            ParameterType::parse(type_name).ok_or_else(|| {
                PyNotImplementedError::new_err(format!("cannot pass {name}, of type {type_name}"))
            })
        };
        let parameter_types = parameters.iter().map(parse).collect::<PyResult<_>>()?;
        let parameter_names = parameters.into_iter().map(|(name, _)| name).collect();
        Ok(Self { parameter_names, parameter_types, block_size, lds_bytes, is_cooperative })
    }
}

impl LaunchLayout {
    pub fn convert_arguments(&self, arguments: &[Bound<PyAny>]) -> PyResult<Vec<Value>> {
        let parameters = self.parameter_names.iter().zip(&self.parameter_types);
        let values = parameters.zip(arguments).map(|((name, parameter_type), argument)| {
            parameter_type
                .convert(argument)
                .map_err(|error| add_context(argument.py(), name, error))
        });
        values.collect()
    }
}

impl ParameterType {
    fn parse(name: &str) -> Option<Self> {
        Some(match name {
            "fp16" => Self::Float16,
            "bf16" => Self::BFloat16,
            "fp32" | "f32" => Self::Float32,
            "fp64" => Self::Float64,
            _ if name.starts_with('*') => Self::Pointer,
            _ => {
                let bit_count = name.strip_prefix(['i', 'u'])?.parse().ok();
                let bit_count = bit_count.filter(|count| (1..=64).contains(count))?;
                Self::Integer { bit_count, is_signed: name.starts_with('i') && bit_count > 1 }
            }
        })
    }

    fn convert(self, argument: &Bound<PyAny>) -> PyResult<Value> {
        let bits: u64 = match self {
            Self::Pointer if argument.is_none() => 0,
            Self::Pointer if argument.is_instance_of::<PyInt>() => argument.extract()?,
            Self::Pointer => {
                let data_ptr = intern!(argument.py(), "data_ptr");
                if is_array(argument)? || !argument.hasattr(data_ptr)? {
                    return Array::from_source(argument).map(Value::Array);
                }
                // Its size is unknown, so it must be within a registered array.
                argument.call_method0(data_ptr)?.extract()?
            }
            Self::Integer { bit_count, is_signed } => {
                let value: i128 = argument.extract()?;
                let min_value = if is_signed { -(1 << (bit_count - 1)) } else { 0 };
                let max_value = min_value + (1 << bit_count) - 1;
                if !(min_value..=max_value).contains(&value) {
                    let message = format!("expected {min_value} to {max_value}, got {value}");
                    return Err(PyValueError::new_err(message));
                }
                value as u64
            }
            Self::Float16 => f16::from_f64(argument.extract()?).to_bits().into(),
            // Triton's launcher truncates.
            Self::BFloat16 => (argument.extract::<f32>()?.to_bits() >> 16).into(),
            Self::Float32 => argument.extract::<f32>()?.to_bits().into(),
            Self::Float64 => argument.extract::<f64>()?.to_bits(),
        };
        Ok(Value::Bits(bits.to_le_bytes()))
    }
}
