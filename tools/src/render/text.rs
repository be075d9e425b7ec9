//! Escaping, number formatting and layout for text reports.

use std::{
    borrow::Cow,
    fmt::Display,
    io::{self, Write},
};

use wavetank_isa::object::SourceLine;

/// Escapes control characters, including line breaks, and bidirectional formatting characters.
pub fn escape_control_characters(text: &str) -> Cow<'_, str> {
    let needs_escape =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(needs_escape) {
        return text.into();
    }
    text.chars()
        .map(|c| if needs_escape(c) { c.escape_default().to_string() } else { c.into() })
        .collect()
}

/// Applies [`escape_control_characters`] to each line of `text`, and keeps the line breaks.
pub fn escape_lines(text: &str) -> String {
    text.lines().map(escape_control_characters).collect::<Vec<_>>().join("\n")
}

/// `1234567` as "1,234,567".
pub fn format_thousands(value: impl Into<u64>) -> String {
    let mut digits = value.into().to_string();
    for comma_index in (1..digits.len().saturating_sub(2)).rev().step_by(3) {
        digits.insert(comma_index, ',');
    }
    digits
}

/// "1 wave", "2 waves".
pub fn pluralize(count: impl Into<u64>, noun: &str) -> String {
    let count = count.into();
    format!("{} {noun}{}", format_thousands(count), if count == 1 { "" } else { "s" })
}

/// "32 KiB" when that is exact, and otherwise "21,800 bytes".
pub fn format_bytes(size_bytes: impl Into<u64>) -> String {
    match size_bytes.into() {
        size_bytes if size_bytes > 0 && size_bytes % 1024 == 0 => {
            format!("{} KiB", format_thousands(size_bytes / 1024))
        }
        size_bytes => pluralize(size_bytes, "byte"),
    }
}

/// "a", "a and b", "a, b and c".
pub fn format_list(items: impl IntoIterator<Item = impl Display>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// Writes `lines` indented, with `label` in the margin of the first.
pub fn write_labelled(
    out: &mut dyn Write,
    label: &str,
    lines: impl IntoIterator<Item = impl Display>,
) -> io::Result<()> {
    let labels = std::iter::once(label).chain(std::iter::repeat(""));
    labels.zip(lines).try_for_each(|(label, line)| writeln!(out, "{label:<12}{line}"))
}

#[derive(Clone, Copy, PartialEq)]
pub enum Align {
    Left,
    Right,
}

/// Writes `rows` in columns under their headings. A left-aligned last column is not padded.
pub fn write_table(
    out: &mut dyn Write,
    columns: &[(&str, Align)],
    rows: &[Vec<String>],
) -> io::Result<()> {
    let headings: Vec<_> = columns.iter().map(|(heading, _)| heading.to_string()).collect();
    let lines = || std::iter::once(&headings).chain(rows);
    let widths: Vec<_> = (0..columns.len())
        .map(|i| lines().map(|row| row[i].chars().count()).max().unwrap_or(0))
        .collect();
    for row in lines() {
        let mut line = String::new();
        for (i, cell) in row.iter().enumerate() {
            let padding = || " ".repeat(widths[i] - cell.chars().count());
            match columns[i].1 {
                Align::Left if i + 1 == columns.len() => line += cell,
                Align::Left => line.extend([cell, &padding(), "  "]),
                Align::Right => line.extend([&padding(), cell, "  "]),
            }
        }
        writeln!(out, "{}", line.trim_end())?;
    }
    Ok(())
}

/// "kernel.hip:30": the file name without its directory, and the line number.
pub fn format_source_line(SourceLine { file, line }: &SourceLine) -> String {
    format!(
        "{}:{line}",
        escape_control_characters(file.rsplit(['/', '\\']).next().unwrap_or_default())
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_escaped() {
        assert_eq!(escape_control_characters("k\x1b[2J\n\u{202e}é"), r"k\u{1b}[2J\n\u{202e}é");
    }

    #[test]
    fn digits_are_grouped_in_threes() {
        assert_eq!(
            [0u32, 999, 1000, 123_456, 1_234_567].map(format_thousands),
            ["0", "999", "1,000", "123,456", "1,234,567"]
        );
    }
}
