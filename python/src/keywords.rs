//! Keyword arguments. Most are formatted as the command line spells them, and go through the same
//! parsers.

use std::{fmt::Display, path::PathBuf, str::FromStr};

use pyo3::{
    exceptions::{PyOverflowError, PyTypeError, PyValueError},
    prelude::*,
    types::{PyBool, PyDict, PyFloat, PyInt, PyMapping, PyString},
};
use serde::de::{DeserializeOwned, IntoDeserializer, value};
use wavetank_tools::input::Assignment;

/// An iterable could be infinite.
const MAX_ITEM_COUNT: usize = 1 << 16;

/// The arguments that have not been taken yet. `None` stands for an argument's default.
pub struct Keywords<'py> {
    py: Python<'py>,
    function_name: &'static str,
    entries: Vec<(String, Bound<'py, PyAny>)>,
}

impl<'py> Keywords<'py> {
    pub fn new(function_name: &'static str, options: &Bound<'py, PyDict>) -> PyResult<Self> {
        let entries = options.iter().map(|(name, value)| Ok((name.extract()?, value)));
        Ok(Self { py: options.py(), function_name, entries: entries.collect::<PyResult<_>>()? })
    }

    pub fn py(&self) -> Python<'py> {
        self.py
    }

    /// Rejects the arguments that remain.
    pub fn finish(self) -> PyResult<()> {
        self.entries.first().map_or(Ok(()), |(name, _)| {
            let function_name = self.function_name;
            let message = format!("{function_name}() got an unexpected keyword argument '{name}'");
            Err(PyTypeError::new_err(message))
        })
    }

    pub fn take_with<T>(
        &mut self,
        name: &str,
        convert: impl FnOnce(&Bound<'py, PyAny>) -> PyResult<T>,
    ) -> PyResult<Option<T>> {
        let index = self.entries.iter().position(|(key, _)| key == name);
        let value =
            index.map(|index| self.entries.remove(index).1).filter(|value| !value.is_none());
        let convert = |value: Bound<'py, PyAny>| {
            convert(&value).map_err(|error| add_context(value.py(), name, error))
        };
        value.map(convert).transpose()
    }

    pub fn take<T: FromPyObjectOwned<'py>>(&mut self, name: &str) -> PyResult<Option<T>> {
        self.take_with(name, |value| value.extract().map_err(Into::into))
    }

    pub fn take_flag(&mut self, name: &str) -> PyResult<bool> {
        Ok(self.take(name)?.unwrap_or(false))
    }

    pub fn parse<T: FromStr<Err: Display>>(&mut self, name: &str) -> PyResult<Option<T>> {
        self.parse_with(name, str::parse)
    }

    pub fn parse_with<T, E: Display>(
        &mut self,
        name: &str,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> PyResult<Option<T>> {
        self.take_with(name, |value| parse_value(value, parse))
    }

    /// The variant of an enumeration, by its name in lower case.
    pub fn parse_variant<T: DeserializeOwned>(&mut self, name: &str) -> PyResult<Option<T>> {
        self.parse_with(name, |text| -> Result<T, value::Error> {
            T::deserialize(text.to_lowercase().into_deserializer())
        })
    }

    /// Converts each item of an iterable, or else the single value.
    pub fn take_list<T>(
        &mut self,
        name: &str,
        convert: impl Fn(&Bound<'py, PyAny>) -> PyResult<T>,
    ) -> PyResult<Vec<T>> {
        let items =
            self.take_with(name, |value| list_items(value)?.iter().map(convert).collect())?;
        Ok(items.unwrap_or_default())
    }

    pub fn take_assignments(&mut self, name: &str) -> PyResult<Vec<Assignment>> {
        Ok(self.take_with(name, list_assignments)?.unwrap_or_default())
    }
}

/// Prefixes the message of a `TypeError` or a `ValueError`, which an `OverflowError` becomes.
pub fn add_context(py: Python, context: impl Display, error: PyErr) -> PyErr {
    let message = format!("{context}: {}", error.value(py));
    if error.is_instance_of::<PyTypeError>(py) {
        PyTypeError::new_err(message)
    } else if error.is_instance_of::<PyValueError>(py)
        || error.is_instance_of::<PyOverflowError>(py)
    {
        PyValueError::new_err(message)
    } else {
        error
    }
}

pub fn parse_value<T, E: Display>(
    value: &Bound<PyAny>,
    parse: impl FnOnce(&str) -> Result<T, E>,
) -> PyResult<T> {
    let text = format_value(value)?;
    parse(&text).map_err(|error| PyValueError::new_err(format!("invalid value {text:?}: {error}")))
}

pub fn list_assignments(mapping: &Bound<PyAny>) -> PyResult<Vec<Assignment>> {
    let items: Vec<(String, Bound<PyAny>)> = mapping.cast::<PyMapping>()?.items()?.extract()?;
    let convert = |(key, value)| Ok(Assignment { key, value: format_value(&value)? });
    items.into_iter().map(convert).collect()
}

fn list_items<'py>(value: &Bound<'py, PyAny>) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let is_single = value.is_instance_of::<PyString>()
        || value.is_instance_of::<PyInt>()
        || value.is_instance_of::<PyDict>();
    let Some(Ok(iterator)) = (!is_single).then(|| value.try_iter()) else {
        return Ok(vec![value.clone()]);
    };
    let items: Vec<_> = iterator.take(MAX_ITEM_COUNT + 1).collect::<PyResult<_>>()?;
    match items.len() > MAX_ITEM_COUNT {
        true => Err(PyValueError::new_err(format!("expected at most {MAX_ITEM_COUNT} items"))),
        false => Ok(items),
    }
}

/// Joins the items of an iterable with commas.
fn format_value(value: &Bound<PyAny>) -> PyResult<String> {
    let format_item = |item: &Bound<PyAny>| {
        if item.is_instance_of::<PyBool>() {
            Ok(item.is_truthy()?.to_string())
        } else if item.is_instance_of::<PyFloat>() {
            Ok(format!("{:?}", item.extract::<f64>()?))
        } else if item.is_instance_of::<PyString>() || item.hasattr("__index__")? {
            Ok(item
                .extract::<i128>()
                .map_or_else(|_| item.to_string(), |number| number.to_string()))
        } else if let Ok(path) = item.extract::<PathBuf>() {
            Ok(path.to_string_lossy().into_owned())
        } else {
            let type_name = item.get_type().name()?;
            Err(PyTypeError::new_err(format!("expected a number or a string, got {type_name}")))
        }
    };
    Ok(list_items(value)?.iter().map(format_item).collect::<PyResult<Vec<_>>>()?.join(","))
}
