//! Fits text to a terminal's width.

use std::io::{self, Write};

use super::text::{Align, escape_control_characters, write_labelled};

pub const MAX_LINE_WIDTH: usize = 100;
/// The margin of [`write_labelled`].
const LABEL_WIDTH: usize = 12;
const CONTINUATION_INDENT: &str = "  ";
pub(crate) const ELLIPSIS: &str = "...";
/// A table exceeds its width rather than shorten its last column below this.
const MIN_COLUMN_WIDTH: usize = 16;

/// Writes `lines` escaped, and broken at spaces to fit [`MAX_LINE_WIDTH`]. They have a margin unless
/// `label` is empty. A word that is longer than a line, such as a path, stays whole.
pub fn write_wrapped(
    out: &mut dyn Write,
    label: &str,
    lines: impl IntoIterator<Item = impl AsRef<str>>,
) -> io::Result<()> {
    let width = MAX_LINE_WIDTH - if label.is_empty() { 0 } else { LABEL_WIDTH };
    let mut lines = (lines.into_iter())
        .flat_map(|line| wrap_line(&escape_control_characters(line.as_ref()), width));
    if label.is_empty() {
        lines.try_for_each(|line| writeln!(out, "{line}"))
    } else {
        write_labelled(out, label, lines)
    }
}

fn wrap_line(text: &str, width: usize) -> Vec<String> {
    let (mut lines, mut line) = (Vec::new(), String::new());
    for word in text.split_inclusive(' ') {
        let is_too_long = line.chars().count() + word.trim_end().chars().count() > width;
        if is_too_long && !line.trim().is_empty() {
            lines.push(line.trim_end().to_owned());
            line = CONTINUATION_INDENT.into();
        }
        line += word;
    }
    lines.push(line);
    lines
}

/// Shortens `text` to `width` characters. It keeps both ends, since the instances of a template
/// differ at the end.
pub fn elide_middle(text: &str, width: usize) -> String {
    let characters: Vec<_> = text.chars().collect();
    if characters.len() <= width {
        return text.into();
    }
    let kept_count = width.saturating_sub(ELLIPSIS.len());
    let suffix = &characters[characters.len() - kept_count / 3..];
    let prefix = &characters[..kept_count - suffix.len()];
    prefix.iter().copied().chain(ELLIPSIS.chars()).chain(suffix.iter().copied()).collect()
}

/// The width that [`super::text::write_table`] can give the last column within [`MAX_LINE_WIDTH`].
pub fn compute_last_column_width(columns: &[(&str, Align)], rows: &[Vec<String>]) -> usize {
    let get_column_width = |index: usize| {
        let widths = rows.iter().map(|row| row[index].chars().count());
        widths.fold(columns[index].0.len(), usize::max) + "  ".len()
    };
    let used_width: usize = (0..columns.len() - 1).map(get_column_width).sum();
    MAX_LINE_WIDTH.saturating_sub(used_width).max(MIN_COLUMN_WIDTH)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_break_at_spaces_and_keep_long_words() {
        assert_eq!(wrap_line("ab cd ef 0123456789 g", 5), ["ab cd", "  ef", "  0123456789", "  g"]);
        assert_eq!(wrap_line("  > a  b", 8), ["  > a  b"]);
    }

    #[test]
    fn elision_keeps_both_ends() {
        assert_eq!(elide_middle("reduce<float, 256>", 12), "reduce...56>");
        assert_eq!(elide_middle("reduce<é>", 9), "reduce<é>");
    }
}
