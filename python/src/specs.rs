//! The keyword arguments that several commands share, as the library's specifications.

use std::{collections::BTreeMap, ffi::OsString, path::PathBuf};

use pyo3::{
    exceptions::{PyTypeError, PyValueError},
    prelude::*,
    types::{PyDict, PyFloat, PyInt, PyList, PyString, PyTuple},
};
use wavetank_tools::{
    input::{InputSpec, TritonOptions},
    launch::{
        ArgumentSpec, ArrayFile, HostArgument, LaunchSpec, RunSpec, SimulationSpec, read_simd_level,
    },
    outputs::Tolerance,
    run::Save,
    validation::{Budget, NonNegative, OutputCheck},
};

use crate::{
    array::{Array, is_array, is_numpy_scalar},
    boundary::{Warnings, convert_error},
    interrupt::IS_INTERRUPTED,
    keywords::{Keywords, add_context, list_assignments, parse_value},
    ranges::merge_ranges,
};

/// The arrays behind a [`RunSpec`]'s arguments, by index. They must outlive its launches.
pub type Arrays = BTreeMap<usize, Py<Array>>;

pub fn take_input(
    keywords: &mut Keywords,
    path: PathBuf,
    warnings: &Warnings,
) -> PyResult<InputSpec> {
    let python = keywords.py().import("sys")?.getattr("executable")?.extract()?;
    Ok(InputSpec {
        path,
        parameters: keywords.take_assignments("set")?,
        kernel: keywords.take("kernel")?,
        nth: keywords.take("nth")?,
        target: keywords.parse("target")?,
        clang: keywords.take("clang")?,
        clang_flags: keywords
            .take_list("clang_flags", |flag| Ok(OsString::from(flag.extract::<PathBuf>()?)))?,
        triton: TritonOptions { python, ..TritonOptions::default() },
        warning_handler: Some(warnings.handler.clone()),
        ..InputSpec::default()
    })
}

/// All but `warm`, which needs a launch that can be repeated.
pub fn take_simulation(keywords: &mut Keywords) -> PyResult<SimulationSpec> {
    Ok(SimulationSpec {
        device: keywords.parse("device")?,
        mode: keywords.parse_variant("mode")?,
        thread_count: keywords.take("threads")?,
        max_instruction_count: keywords.take("max_instructions")?,
        simd_level: read_simd_level().map_err(convert_error)?,
        cancel: Some(&IS_INTERRUPTED),
        ..SimulationSpec::default()
    })
}

/// With `is_copied`, each launch gets its own copy of the arrays.
pub fn take_run(
    keywords: &mut Keywords,
    input: InputSpec,
    is_copied: bool,
) -> PyResult<(RunSpec, Arrays)> {
    let arguments = keywords.take_with("args", |values| convert_arguments(values, is_copied))?;
    let (arguments, arrays) = arguments.unwrap_or_default();
    let launch = LaunchSpec {
        grid: keywords.parse("grid")?,
        block: keywords.parse("block")?,
        dynamic_lds_bytes: keywords.take("lds")?,
        stack_bytes: keywords.take("stack")?,
        arguments,
        source: keywords.take("source")?,
        ..LaunchSpec::default()
    };
    let simulation =
        SimulationSpec { is_warm: keywords.take_flag("warm")?, ..take_simulation(keywords)? };
    Ok((RunSpec { input, launch, simulation }, arrays))
}

fn convert_arguments(
    values: &Bound<PyAny>,
    is_copied: bool,
) -> PyResult<(Vec<ArgumentSpec>, Arrays)> {
    let py = values.py();
    // Iterating over an array would pass its rows.
    if !values.is_instance_of::<PyList>() && !values.is_instance_of::<PyTuple>() {
        let type_name = values.get_type().name()?;
        return Err(PyTypeError::new_err(format!("expected a list or a tuple, got {type_name}")));
    }
    let (mut specs, mut arrays) = (Vec::new(), Arrays::new());
    for (index, value) in values.try_iter()?.enumerate() {
        let value = value?;
        let mut convert = || match convert_by_value(&value)? {
            Some(spec) => Ok(spec),
            None => {
                arrays.insert(index, Array::from_source(&value)?);
                Ok(ArgumentSpec::Null)
            }
        };
        specs.push(convert().map_err(|error| add_context(py, format!("argument {index}"), error))?);
    }
    let layouts: Vec<_> =
        arrays.iter().map(|(&index, array)| (index, &array.get().layout)).collect();
    let (ranges, range_indices) = merge_ranges(&layouts);
    for ((&index, array), range_index) in arrays.iter().zip(range_indices) {
        let (array, range) = (array.get(), &ranges[range_index]);
        #[allow(unsafe_code)]
        // SAFETY: the range is a union of overlapping arrays, which the caller keeps alive.
        let mut argument = unsafe {
            HostArgument::new(range.addresses.clone(), range.is_read_only, array.to_header(py)?)
        };
        argument.owner_index = range.argument_index;
        argument.offset_bytes = array.layout.address - range.addresses.start;
        argument.is_copied = is_copied;
        specs[index] = ArgumentSpec::Host(argument);
    }
    Ok((specs, arrays))
}

/// `None` for an array.
fn convert_by_value(value: &Bound<PyAny>) -> PyResult<Option<ArgumentSpec>> {
    Ok(Some(if value.is_none() {
        ArgumentSpec::Null
    } else if value.is_instance_of::<PyInt>() {
        ArgumentSpec::Number(value.extract::<i128>()?.to_string())
    } else if value.is_instance_of::<PyFloat>() {
        ArgumentSpec::Number(format!("{:?}", value.extract::<f64>()?))
    } else if value.is_instance_of::<PyString>() {
        parse_value(value, str::parse)?
    } else if is_numpy_scalar(value)? {
        let item = value.call_method0("item")?;
        let is_number = item.is_instance_of::<PyInt>() || item.is_instance_of::<PyFloat>();
        return if is_number { convert_by_value(&item) } else { Ok(None) };
    } else if is_array(value)? {
        return Ok(None);
    } else if let Ok(path) = value.extract::<PathBuf>() {
        ArgumentSpec::File(ArrayFile::new(path))
    } else {
        let type_name = value.get_type().name()?;
        return Err(PyTypeError::new_err(format!(
            "expected an array, a number, None, a path or a string such as \"f32x64\", got {type_name}"
        )));
    }))
}

pub fn take_saves(keywords: &mut Keywords, arrays: &Arrays) -> PyResult<Vec<Save>> {
    let paths: BTreeMap<usize, PathBuf> = keywords.take("save")?.unwrap_or_default();
    let convert = |(argument_index, path)| {
        let Some(layout) = arrays.get(&argument_index).map(|array| &array.get().layout) else {
            return Ok(Save { argument_index, path });
        };
        let overlapping_arrays =
            arrays.values().map(|other| &other.get().layout.addresses).filter(|other| {
                other.start < layout.addresses.end && layout.addresses.start < other.end
            });
        match layout.is_dense() && overlapping_arrays.count() <= 1 {
            true => Ok(Save { argument_index, path }),
            false => Err(PyValueError::new_err(format!(
                "save: argument {argument_index} is strided or overlaps another; it changes in place, so use numpy.save"
            ))),
        }
    };
    paths.into_iter().map(convert).collect()
}

pub fn take_output_check(keywords: &mut Keywords) -> PyResult<OutputCheck> {
    let mut take_tolerance = |name| {
        let convert = |value: &Bound<PyAny>| {
            NonNegative::try_from(value.extract::<f64>()?).map_err(PyValueError::new_err)
        };
        PyResult::Ok(keywords.take_with(name, convert)?.unwrap_or_default().0)
    };
    let (relative, absolute) =
        (take_tolerance("tolerance")?, take_tolerance("absolute_tolerance")?);
    Ok(OutputCheck {
        tolerance: Tolerance { relative, absolute },
        ignored_arguments: keywords.take_list("ignore_arg", |index| index.extract())?,
    })
}

/// Each is a string in the syntax of `--budget`, or a dictionary with the keys of a budget file.
pub fn take_budgets(keywords: &mut Keywords) -> PyResult<Vec<Budget>> {
    keywords.take_list("budget", |budget| {
        if !budget.is_instance_of::<PyDict>() {
            return parse_value(budget, str::parse);
        }
        let mut limits = list_assignments(budget)?;
        let pattern = limits.extract_if(.., |limit| limit.key == "kernel").next();
        let pattern = pattern.map_or("*".into(), |pattern| pattern.value);
        let limits: Vec<_> =
            limits.iter().map(|limit| format!("{}={}", limit.key, limit.value)).collect();
        format!("{pattern}:{}", limits.join(",")).parse().map_err(PyValueError::new_err)
    })
}
