//! The labelled lines that summarize a report.

use std::io::{self, Write};

use maud::{Markup, html};

use super::{
    html::render_banner,
    text::{escape_control_characters, write_labelled},
};

/// Labels with their lines. A label with no lines is omitted.
pub struct Summary(pub Vec<(&'static str, Vec<String>)>);

impl Summary {
    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        self.0.iter().try_for_each(|(label, lines)| {
            write_labelled(out, label, lines.iter().map(|line| escape_control_characters(line)))
        })
    }

    pub fn render_html(&self, is_failure: bool) -> Markup {
        render_banner(is_failure, self.render_table())
    }

    pub fn render_table(&self) -> Markup {
        html! {
            table { @for (label, lines) in self.0.iter().filter(|(_, lines)| !lines.is_empty()) {
                tr { th { (label) } td { @for line in lines {
                    div { (escape_control_characters(line)) }
                } } }
            } }
        }
    }
}
