//! A report in each of its formats.

use std::{io, num::NonZeroUsize, sync::LazyLock};

use pyo3::{prelude::*, types::PyType};
use serde::Serialize;
use wavetank_tools::{Result, run::RunResult};

use crate::boundary::catch_panic;

/// The default of `top`: the rows in each of a profile's tables.
pub const DEFAULT_ROW_COUNT: NonZeroUsize = NonZeroUsize::new(10).unwrap();

type LazyRun = LazyLock<RunResult, Box<dyn FnOnce() -> RunResult + Send>>;
/// The arguments of [`Rendering::new`].
type State = (String, String, Option<String>, bool);

enum Content {
    /// Building and formatting a report takes longer than a small launch, so both are deferred.
    Run {
        result: Box<LazyRun>,
        row_count: NonZeroUsize,
    },
    Formatted {
        json: String,
        text: String,
        html: Option<String>,
    },
}

#[pyclass(frozen, module = "wavetank._native")]
pub struct Rendering {
    content: Content,
    #[pyo3(get)]
    has_failed: bool,
    /// Only for a run.
    #[pyo3(get)]
    has_findings: bool,
}

impl Rendering {
    pub fn from_run(result: RunResult, row_count: NonZeroUsize) -> Self {
        let (has_failed, has_findings) =
            (result.has_failed(), !result.outcome.report.findings.is_empty());
        Self { has_failed, ..Self::from_lazy_run(move || result, row_count, has_findings) }
    }

    pub fn from_lazy_run(
        build_result: impl FnOnce() -> RunResult + Send + 'static,
        row_count: NonZeroUsize,
        has_findings: bool,
    ) -> Self {
        let result = Box::new(LazyRun::new(Box::new(build_result)));
        Self { content: Content::Run { result, row_count }, has_failed: has_findings, has_findings }
    }

    pub fn get_run(&self) -> Option<&RunResult> {
        match &self.content {
            Content::Run { result, .. } => Some(result),
            Content::Formatted { .. } => None,
        }
    }
}

#[pymethods]
impl Rendering {
    #[new]
    pub fn new(json: String, text: String, html: Option<String>, has_failed: bool) -> Self {
        Self { content: Content::Formatted { json, text, html }, has_failed, has_findings: false }
    }

    fn format_json(&self) -> PyResult<String> {
        catch_panic(|| match &self.content {
            Content::Run { result, .. } => format_json(&result.to_json()),
            Content::Formatted { json, .. } => Ok(json.clone()),
        })
    }

    fn format_text(&self) -> PyResult<String> {
        catch_panic(|| match &self.content {
            Content::Run { result, row_count } => {
                capture_text(|out| result.write_text(out, *row_count))
            }
            Content::Formatted { text, .. } => Ok(text.clone()),
        })
    }

    fn format_html(&self) -> PyResult<Option<String>> {
        catch_panic(|| match &self.content {
            Content::Run { result, .. } => {
                capture_text(|out| result.write_page(out, None)).map(Some)
            }
            Content::Formatted { html, .. } => Ok(html.clone()),
        })
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyType>, State)> {
        let state =
            (self.format_json()?, self.format_text()?, self.format_html()?, self.has_failed);
        Ok((py.get_type::<Self>(), state))
    }
}

pub fn format_json(report: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string(report).map_err(io::Error::from)?)
}

pub fn capture_text<E: Into<wavetank_tools::Error>>(
    write: impl FnOnce(&mut dyn io::Write) -> std::result::Result<(), E>,
) -> Result<String> {
    let mut bytes = Vec::new();
    write(&mut bytes).map_err(Into::into)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
