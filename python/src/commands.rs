//! The commands. Each converts its keyword arguments, and then works without the GIL.

use std::{io::Write, path::PathBuf};

use pyo3::{exceptions::PyValueError, prelude::*, types::PyDict};
use wavetank_tools::{
    Error, Result,
    compare::{CandidateOverrides, ComparisonSpec, run_comparison},
    inspect::{Analyses, Filter, InspectSpec},
    occupancy::{OccupancySpec, parse_block_size},
    output_file::{OutputFile, check_outputs},
    run::{RunRequest, ViewSpec},
    sweep::{
        Analysis, Axes, Phase, SweepListener, SweepSpec, parse_block, parse_margin, run_sweep,
    },
    timeline::UnitSelection,
};

use crate::{
    boundary::{Warnings, catch_panic, convert_error, run_interruptibly},
    keywords::{Keywords, parse_value},
    rendering::{DEFAULT_ROW_COUNT, Rendering, capture_text, format_json},
    specs::{take_budgets, take_input, take_output_check, take_run, take_saves},
};

#[pyfunction]
pub fn run(py: Python, input: PathBuf, options: &Bound<PyDict>) -> PyResult<Rendering> {
    let (mut keywords, warnings) = (Keywords::new("run", options)?, Warnings::new());
    let input = take_input(&mut keywords, input, &warnings)?;
    let (spec, arrays) = take_run(&mut keywords, input, false)?;
    let (trace_path, trace_units) = (keywords.take("trace")?, keywords.parse("trace_units")?);
    if trace_units.is_some() && trace_path.is_none() {
        return Err(PyValueError::new_err("trace_units needs trace"));
    }
    let request = RunRequest {
        spec,
        is_checked: keywords.take_flag("check")?,
        saves: take_saves(&mut keywords, &arrays)?,
        output: Some(crate::boundary::OUTPUT_SINK),
        views: ViewSpec {
            has_profile: keywords.take_flag("profile")?,
            html_path: keywords.take("html")?,
            trace: trace_path.map(|path| {
                (
                    path,
                    trace_units.unwrap_or(UnitSelection::Listed(vec![
                        std::ops::RangeInclusive::new(0, 0),
                    ])),
                )
            }),
        },
    };
    let row_count = keywords.take("top")?.unwrap_or(DEFAULT_ROW_COUNT);
    keywords.finish()?;
    let result = run_interruptibly(py, || request.execute());
    warnings.issue(py)?;
    Ok(Rendering::from_run(result?, row_count))
}

#[pyfunction]
pub fn inspect(py: Python, input: PathBuf, options: &Bound<PyDict>) -> PyResult<Rendering> {
    let (mut keywords, warnings) = (Keywords::new("inspect", options)?, Warnings::new());
    let spec = InspectSpec {
        input: take_input(&mut keywords, input, &warnings)?,
        device: keywords.parse("device")?,
        block: keywords.parse_with("block", parse_block_size)?,
        lds_bytes: keywords.take("lds")?,
        filter: Filter {
            has_spills: keywords.take_flag("spills")?,
            has_scratch: keywords.take_flag("scratch")?,
            has_cas_loop: keywords.take_flag("cas")?,
            below_waves_per_simd: keywords.take("below")?,
        },
        sort_key: keywords.parse_variant("sort")?,
        max_kernel_count: keywords.take("top")?,
        analyses: Analyses {
            overview: keywords.take_flag("explain")?,
            descriptor: keywords.take_flag("descriptor")?,
            liveness: keywords.take_flag("liveness")?,
            atomics: keywords.take_flag("atomics")?,
        },
        budgets: take_budgets(&mut keywords)?,
        budget_path: keywords.take("budgets")?,
    };
    keywords.finish()?;
    let rendering = run_in_new_pool(py, || {
        spec.inspect_with(|inspection| {
            let json = format_json(&inspection.to_json())?;
            let text = capture_text(|out| inspection.write_text(out))?;
            Ok(Rendering::new(json, text, None, inspection.has_failed()))
        })
    });
    warnings.issue(py).and(rendering)
}

#[pyfunction]
pub fn occupancy(options: &Bound<PyDict>) -> PyResult<Rendering> {
    let mut keywords = Keywords::new("occupancy", options)?;
    let spec = OccupancySpec {
        target: keywords.parse("target")?,
        device: keywords.parse("device")?,
        lane_count: keywords.take("wave")?,
        is_cu_mode: keywords.take_flag("cu_mode")?,
        vgprs: keywords.take("vgprs")?.unwrap_or(0),
        agprs: keywords.take("agprs")?.unwrap_or(0),
        sgprs: keywords.take("sgprs")?.unwrap_or(0),
        dynamic_lds_bytes: keywords.take("lds")?.unwrap_or(0),
        static_lds_bytes: keywords.take("static_lds")?.unwrap_or(0),
        scratch_bytes: keywords.take("scratch")?.unwrap_or(0),
        block: keywords.parse_with("block", parse_block_size)?,
        is_block_exact: keywords.take_flag("exact_block")?,
    };
    let table_resource = keywords.parse_variant("table")?;
    keywords.finish()?;
    if spec.is_block_exact && spec.block.is_none() {
        return Err(PyValueError::new_err("exact_block needs block"));
    }
    catch_panic(|| {
        let calculation = spec.calculate()?;
        let (json, text) = match table_resource.map(|resource| calculation.compute_table(resource))
        {
            Some(table) => (format_json(&table), capture_text(|out| table.write_text(out))),
            None => {
                (format_json(&calculation.report), capture_text(|out| calculation.write_text(out)))
            }
        };
        Ok(Rendering::new(json?, text?, None, false))
    })
}

#[pyfunction]
pub fn sweep(py: Python, input: PathBuf, options: &Bound<PyDict>) -> PyResult<Rendering> {
    let (mut keywords, warnings) = (Keywords::new("sweep", options)?, Warnings::new());
    let input = take_input(&mut keywords, input, &warnings)?;
    let (run, _arrays) = take_run(&mut keywords, input, true)?;
    let axes = Axes {
        waves: keywords.parse("waves")?,
        macros: keywords.take_assignments("define")?,
        blocks: keywords.take_list("blocks", |block| parse_value(block, parse_block))?,
        devices: keywords.take_list("devices", |device| parse_value(device, str::parse))?,
    };
    if !axes.devices.is_empty() && run.simulation.device.is_some() {
        return Err(PyValueError::new_err("device cannot be used with devices"));
    }
    let (output_check, shard) = (take_output_check(&mut keywords)?, keywords.parse("shard")?);
    let margin = keywords.parse_with("margin", parse_margin)?;
    let page = Page(keywords.take("html")?);
    keywords.finish()?;
    let spec = SweepSpec { run, axes, output_check, shard: shard.unwrap_or_default() };
    let formats = run_interruptibly(py, || {
        let sweep = run_sweep(spec, &page)?;
        let shard_json = shard.map(|_| format_json(&sweep));
        let analysis = Analysis::new(sweep, margin);
        let json = shard_json.unwrap_or_else(|| format_json(&analysis))?;
        let text = capture_text(|out| analysis.write_text(out))?;
        Ok((json, text, capture_text(|out| analysis.write_html(out))?, analysis.has_failed()))
    });
    warnings.issue(py)?;
    page.save(formats?)
}

#[pyfunction]
pub fn compare(py: Python, a: PathBuf, b: PathBuf, options: &Bound<PyDict>) -> PyResult<Rendering> {
    let (mut keywords, warnings) = (Keywords::new("compare", options)?, Warnings::new());
    let input = take_input(&mut keywords, a, &warnings)?;
    let (baseline, _arrays) = take_run(&mut keywords, input, true)?;
    let spec = ComparisonSpec {
        baseline,
        candidate_path: b,
        overrides: CandidateOverrides {
            clang_flags: keywords.take("flags_b")?,
            clang: keywords.take("clang_b")?,
            parameters: keywords.take_assignments("set_b")?,
            kernel: keywords.take("kernel_b")?,
            device: keywords.parse("device_b")?,
        },
        output_check: take_output_check(&mut keywords)?,
    };
    let page = Page(keywords.take("html")?);
    keywords.finish()?;
    let formats = run_in_new_pool(py, || {
        let report = run_comparison(spec, |paths| page.on_inputs_resolved(paths))?;
        let text = capture_text(|out| report.write_text(out))?;
        let html = capture_text(|out| report.write_html(out))?;
        Ok((format_json(&report.json)?, text, html, report.has_failed))
    });
    warnings.issue(py)?;
    page.save(formats?)
}

/// Describes each limit of the `budget` option that one of `launches` exceeds.
#[pyfunction]
pub fn find_violations(
    launches: Vec<Py<Rendering>>,
    options: &Bound<PyDict>,
) -> PyResult<Vec<String>> {
    let budgets = take_budgets(&mut Keywords::new("find_violations", options)?)?;
    catch_panic(|| {
        let mut messages = Vec::new();
        for budget in &budgets {
            for run in launches.iter().filter_map(|launch| launch.get().get_run()) {
                let violations = budget.check_launch(&run.outcome.report)?;
                messages.extend(violations.iter().map(ToString::to_string));
            }
        }
        Ok(messages)
    })
}

/// In the child of a `fork`, rayon's global pool would have no threads.
fn run_in_new_pool<T: Send>(py: Python, work: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
    run_interruptibly(py, || {
        rayon::ThreadPoolBuilder::new().build().map_err(Error::usage)?.install(work)
    })
}

/// The `html` option of a sweep or a comparison.
struct Page(Option<PathBuf>);

impl Page {
    fn save(
        self,
        (json, text, html, has_failed): (String, String, String, bool),
    ) -> PyResult<Rendering> {
        if let Some(path) = &self.0 {
            let write = |file: OutputFile| file.write(|out| out.write_all(html.as_bytes()));
            OutputFile::new(path).and_then(write).map_err(convert_error)?;
        }
        Ok(Rendering::new(json, text, Some(html), has_failed))
    }
}

impl SweepListener for Page {
    fn on_phase_start(&self, _: Phase, _: usize) {}
    fn on_item_complete(&self) {}
    fn on_phase_end(&self) {}

    fn on_inputs_resolved(&self, input_paths: &[PathBuf]) -> Result {
        check_outputs(self.0.as_deref().map(|path| ("--html", path)), input_paths)
    }
}
