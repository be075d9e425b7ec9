//! The measurements: CSV files, whose rows become cases to predict.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use wavetank_emu::Device;

pub struct Row {
    cells: HashMap<String, String>,
    /// The directory of its file.
    pub directory: PathBuf,
}

impl Row {
    /// Empty if the file has no such column.
    pub fn get_text(&self, column: &str) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }

    pub fn get_number(&self, column: &str) -> f64 {
        self.get_text(column)
            .parse()
            .unwrap_or_else(|_| panic!("{column} is not a number in {:?}", self.cells))
    }

    pub fn get_integer(&self, column: &str) -> u32 {
        self.get_number(column) as u32
    }

    /// Returns the built-in device that models the measured one.
    pub fn get_device_name(&self) -> String {
        let device = self.get_text("device");
        if let Some((_, name)) = device.strip_suffix(')').and_then(|text| text.split_once("(as ")) {
            return name.into();
        }
        match device {
            // One die of these has the same architecture, clock and memory.
            "MI250 (1 GCD)" | "MI250X (1 GCD)" => "mi210".into(),
            "RDNA2 (model not stated)" => "rx6900xt".into(),
            name => name.replace(' ', "").to_lowercase(),
        }
    }

    pub fn join_columns(&self, columns: &[&str]) -> String {
        let cells = columns.iter().map(|column| self.get_text(column));
        cells.filter(|cell| !cell.is_empty()).collect::<Vec<_>>().join(" ")
    }
}

/// The data sets whose errors are averaged together.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Group {
    Applications,
    ContendedAtomics,
    Microbenchmarks,
    /// Sets that count in no overall error.
    Other,
}

impl Group {
    /// Whether the files are in `applications/`, and their rows have `commands`.
    pub fn has_commands(self) -> bool {
        matches!(self, Self::Applications | Self::ContendedAtomics)
    }
}

/// One file of measurements.
pub struct DataSet {
    pub name: &'static str,
    /// The columns that name a curve, and those that name a point on it.
    pub series: &'static [&'static str],
    pub point: &'static [&'static str],
    pub group: Group,
    /// Whether the row with this index, among those that are not flagged, was available for fitting.
    pub is_fitted: fn(usize) -> bool,
    pub is_slow: bool,
    /// This and `predicted` return a time, in the same unit.
    pub measured: fn(&Row) -> f64,
    pub predicted: fn(&Row, &Device) -> f64,
}

impl DataSet {
    /// Reads the rows that are not flagged. A set without a file has none.
    pub fn read_rows(&self, directory: &Path) -> Result<Vec<Row>, String> {
        let directory = directory.join(if self.group.has_commands() { "applications" } else { "" });
        let path = directory.join(self.name).with_extension("csv");
        if !path.exists() {
            return Ok(Vec::new());
        }
        let rows = csv::Reader::from_path(&path)
            .and_then(|reader| reader.into_deserialize().collect::<Result<Vec<_>, _>>())
            .map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        Ok(rows
            .into_iter()
            .map(|cells| Row { cells, directory: directory.clone() })
            .filter(|row| row.join_columns(&["flag", "flags"]).is_empty())
            .collect())
    }
}
