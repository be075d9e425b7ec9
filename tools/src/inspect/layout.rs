//! Fits the table of kernels into a terminal's width.

use std::{
    collections::HashMap,
    io::{self, Write},
};

use super::names::{shorten_names, truncate_labels};
use crate::render::{
    text::{Align, write_table},
    wrap::MAX_LINE_WIDTH,
};

/// A table that is too wide omits these columns if all of its rows agree in them.
const OPTIONAL_HEADINGS: [&str; 3] = ["Target", "Block", "AGPRs"];
const ROW_INDENT: &str = "  ";

/// The last column is the kernel's demangled name.
pub(super) struct KernelTable {
    pub columns: Vec<(&'static str, Align)>,
    /// There is at least one.
    pub rows: Vec<Vec<String>>,
}

impl KernelTable {
    /// Writes the first layout that fits: the whole table, one with short names, one without its
    /// constant columns, or one with each name above its rows.
    pub fn write_fitted(mut self, out: &mut dyn Write) -> io::Result<()> {
        if self.fits_width(MAX_LINE_WIDTH)? {
            return write_table(out, &self.columns, &self.rows);
        }
        let name_index = self.columns.len() - 1;
        let names: Vec<_> = self.rows.iter().map(|row| row[name_index].clone()).collect();
        let labels = shorten_names(names.iter().map(String::as_str));
        let labels = truncate_labels(&labels, MAX_LINE_WIDTH);
        for (row, name) in self.rows.iter_mut().zip(&names) {
            row[name_index].clone_from(&labels[name.as_str()]);
        }
        let constants =
            if self.fits_width(MAX_LINE_WIDTH)? { Vec::new() } else { self.remove_constants() };
        if self.fits_width(MAX_LINE_WIDTH)? {
            write_table(out, &self.columns, &self.rows)?;
        } else {
            self.write_grouped(out)?;
        }
        if !constants.is_empty() {
            writeln!(out, "In every row: {}.", constants.join(", "))?;
        }
        if labels.iter().any(|(name, label)| name != label) {
            writeln!(out, "Names are shortened; --csv and --json have them whole.")?;
        }
        Ok(())
    }

    fn format_lines(&self) -> io::Result<Vec<String>> {
        let mut text = Vec::new();
        write_table(&mut text, &self.columns, &self.rows)?;
        Ok(String::from_utf8_lossy(&text).lines().map(String::from).collect())
    }

    fn fits_width(&self, width: usize) -> io::Result<bool> {
        Ok(self.format_lines()?.iter().all(|line| line.chars().count() <= width))
    }

    fn remove_column(&mut self, index: usize) -> Vec<String> {
        self.columns.remove(index);
        self.rows.iter_mut().map(|row| row.remove(index)).collect()
    }

    /// Returns the heading and the value of each removed column.
    fn remove_constants(&mut self) -> Vec<String> {
        let remove_constant = |heading: &str| {
            let index = self.columns.iter().position(|column| column.0 == heading)?;
            let is_constant = self.rows.iter().all(|row| row[index] == self.rows[0][index]);
            is_constant.then(|| format!("{heading} {}", self.remove_column(index)[0]))
        };
        OPTIONAL_HEADINGS.into_iter().filter_map(remove_constant).collect()
    }

    /// The rows of one name are adjacent, at the position of the first.
    fn write_grouped(mut self, out: &mut dyn Write) -> io::Result<()> {
        let names = self.remove_column(self.columns.len() - 1);
        // A target ID with features can leave too little space for the other columns.
        let has_targets = self.columns[0].0 == OPTIONAL_HEADINGS[0];
        let targets = (has_targets && !self.fits_width(MAX_LINE_WIDTH - ROW_INDENT.len())?)
            .then(|| self.remove_column(0));
        let lines = self.format_lines()?;
        writeln!(out, "{ROW_INDENT}{}", lines[0])?;

        let mut first_indices = HashMap::new();
        let mut rows: Vec<_> = (names.iter().enumerate())
            .map(|(index, name)| (*first_indices.entry(name).or_insert(index), index))
            .collect();
        rows.sort_unstable();
        for (first_index, index) in rows {
            if index == first_index {
                writeln!(out, "{}", names[index])?;
            }
            if let Some(targets) = &targets {
                writeln!(out, "{ROW_INDENT}{}", targets[index])?;
            }
            writeln!(out, "{ROW_INDENT}{}", lines[index + 1])?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_name_stands_above_its_rows() {
        let [first, second] = ["b", "a"].map(|letter| letter.repeat(95));
        let rows = [["gfx900", "64", &first], ["gfx900", "64", &second], ["gfx942", "64", &first]];
        let table = KernelTable {
            columns: vec![
                ("Target", Align::Left),
                ("Block", Align::Right),
                ("Kernel", Align::Left),
            ],
            rows: rows.iter().map(|row| row.map(String::from).to_vec()).collect(),
        };
        let mut text = Vec::new();
        table.write_fitted(&mut text).unwrap();
        assert_eq!(
            String::from_utf8(text).unwrap(),
            format!(
                "  Target\n{first}\n  gfx900\n  gfx942\n{second}\n  gfx900\nIn every row: Block 64.\n"
            )
        );
    }
}
