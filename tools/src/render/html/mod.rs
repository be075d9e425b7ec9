//! Self-contained HTML pages: no script and no network, with light and dark themes.
//!
//! maud escapes whatever is spliced into markup, so names and source stay text.

mod chart;

use std::io::{self, Write};

use maud::{DOCTYPE, Markup, PreEscaped, html};

pub use self::chart::{Axis, Chart, Point};
use super::text::{Align, escape_control_characters};

/// Makes the browser block scripts and network access.
const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";

/// Writes a whole page, with `title` as its heading.
pub fn write_page(out: &mut dyn Write, title: &str, body: Markup) -> io::Result<()> {
    let title = escape_control_characters(title);
    let body = html! {
        h1 { (title) }
        (body)
        footer { "wavetank " (env!("CARGO_PKG_VERSION")) }
    };
    let page = format_document(&title, CONTENT_SECURITY_POLICY, include_str!("page.css"), body);
    out.write_all(page.as_bytes())
}

/// A self-contained HTML document. `styles` is inserted without escaping.
pub fn format_document(title: &str, security_policy: &str, styles: &str, body: Markup) -> String {
    let document = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(security_policy);
                title { (title) }
                style { (PreEscaped(styles)) }
            }
            body { (body) }
        }
    };
    document.into_string() + "\n"
}

pub fn render_section(heading: &str, body: Markup) -> Markup {
    html! { section { h2 { (heading) } (body) } }
}

/// The result box at the top of a page.
pub fn render_banner(is_failure: bool, body: Markup) -> Markup {
    html! { div.verdict.fault[is_failure] { (body) } }
}

/// The sentence that a page opens with, from a `clause` in lower case.
pub fn render_headline(clause: &str) -> Markup {
    let clause = escape_control_characters(clause);
    let (initial, rest) = clause.split_at(clause.ceil_char_boundary(1));
    html! {
        p.headline {
            (initial.to_uppercase())
            @for (index, part) in rest.split('`').enumerate() {
                @if index % 2 == 0 { (part) } @else { code { (part) } }
            }
            "."
        }
    }
}

/// The counterpart of [`super::text::write_table`].
pub fn render_table(columns: &[(&str, Align)], rows: &[Vec<String>]) -> Markup {
    html! {
        div.scroll { table {
            tr { @for (heading, align) in columns { th.number[*align == Align::Right] { (heading) } } }
            @for row in rows {
                tr { @for (cell, (_, align)) in row.iter().zip(columns) {
                    td.number[*align == Align::Right] { (cell) }
                } }
            }
        } }
    }
}
