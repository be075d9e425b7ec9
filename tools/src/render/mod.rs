//! Building blocks of text, HTML and JSON reports.

pub mod html;
mod summary;
pub mod text;
pub mod units;
pub mod wrap;

use std::io::{self, Write};

pub use self::summary::Summary;

/// The version of the JSON reports' format: the value of their `schema` key.
pub const SCHEMA_VERSION: u32 = 1;

/// Writes `report` as indented JSON, followed by a newline.
pub fn write_json(out: &mut dyn Write, report: &impl serde::Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, report)?;
    writeln!(out)
}
