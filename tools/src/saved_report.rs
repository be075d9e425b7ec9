//! Reads the JSON reports that earlier commands wrote.

use std::path::Path;

use serde::Serialize;
use serde_json::Value;
use wavetank_toolchain::decode_text;

use crate::{Error, Result, input::read_file, render::SCHEMA_VERSION};

/// The form of `report` that can be embedded in another report, as a saved one can.
pub fn to_json(report: &impl Serialize) -> Value {
    serde_json::to_value(report).expect("reports are plain data")
}

/// The JSON reports that `path` holds one after another. There is at least one.
pub fn read_reports(path: &Path) -> Result<Vec<Value>> {
    let bytes = read_file(path).map_err(|error| Error::cannot_read(path, error))?;
    let text = decode_text(&bytes);
    let reports: serde_json::Result<Vec<Value>> =
        serde_json::Deserializer::from_str(&text).into_iter().collect();
    let reports =
        reports.map_err(|error| Error::cannot_read(path, format!("it is not JSON: {error}")))?;
    if reports.is_empty() {
        return Err(Error::cannot_read(path, "it is empty"));
    }
    for report in &reports {
        let cause = match report["schema"].as_u64() {
            Some(version) if version == u64::from(SCHEMA_VERSION) => continue,
            Some(version) => {
                format!("its schema is {version}, and this wavetank reads {SCHEMA_VERSION}")
            }
            None => "it has no `schema`, so it is not a report from wavetank's --json".into(),
        };
        return Err(Error::cannot_read(path, cause));
    }
    Ok(reports)
}

/// The error for a report in `path` that is not the output of `command`.
pub fn make_format_error(path: &Path, command: &str, error: serde_json::Error) -> Error {
    Error::cannot_read(path, format!("it is not a report from `{command}`: {error}"))
}
