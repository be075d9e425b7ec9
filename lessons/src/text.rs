//! Converts a lesson's source to Markdown for the docs, or to HTML for its page.
//!
//! A source is Markdown whose first two paragraphs are the title and a question, with these
//! conventions:
//!
//! | Source | Page | Docs |
//! |---|---|---|
//! | `{{name}}` | a result of the emulator | the same |
//! | a block quote | an answer that can be revealed | the same |
//! | a task list, with the correct item checked | the buttons of the prediction | a list |
//! | a `figure` code block of commands | the interactive figure | a `console` block |
//! | a link to `#control=value&...` | sets the figure's controls | its text |

use pulldown_cmark::{Options, Parser, html::push_html};

const FIGURE_FENCE: &str = "```figure\n";

pub struct Text {
    pub title: String,
    pub question: String,
    body: String,
}

impl Text {
    /// Panics if `source` has a placeholder that `values` lacks.
    pub fn new(source: &str, values: &[(&str, String)]) -> Self {
        // A checkout can have CRLF line endings.
        let source = values.iter().fold(source.replace('\r', ""), |source, (name, value)| {
            source.replace(&format!("{{{{{name}}}}}"), value)
        });
        assert_eq!(source.lines().find(|line| line.contains("{{")), None, "unknown placeholder");
        let [title, question, body] = source.splitn(3, "\n\n").collect::<Vec<_>>()[..] else {
            panic!("expected a title, a question and a body in {source:?}");
        };
        let title = title.trim_start_matches("# ").into();
        Self { title, question: question.into(), body: convert_quotes_to_details(body) }
    }

    pub fn to_markdown(&self, name: &str) -> String {
        let Self { title, question, body } = self;
        let figure_note = format!(
            "`wavetank lessons -o DIRECTORY` writes this lesson with an interactive figure, as\n\
             `{name}.html`. These commands give some of its results:\n\n```console\n"
        );
        let body = convert_choices(&remove_state_links(body), |text, _| text.into());
        format!(
            "<!-- Generated from lessons/text/{name}.md. -->\n# {title}\n\n**{question}**\n\n{}",
            body.replace(FIGURE_FENCE, &figure_note)
        )
    }

    /// Returns the HTML that precedes the figure, and the HTML that follows it.
    pub fn to_html(&self) -> [String; 2] {
        let body = convert_choices(&self.body.replace(".md)", ".html)"), |text, is_correct| {
            format!(r#"<button type="button" data-correct="{is_correct}">{text}</button>"#)
        });
        let (before, after) = body
            .split_once(FIGURE_FENCE)
            .and_then(|(before, rest)| Some((before, rest.split_once("```\n")?.1)))
            .expect("a lesson has a figure block");
        [before, after].map(render_sections)
    }
}

/// Puts each second-level heading and its text in a `section`, whose id is the heading's first word.
fn render_sections(markdown: &str) -> String {
    let mut html = String::new();
    for (index, section) in markdown.split("\n## ").enumerate() {
        let parse_into = |html: &mut String, markdown: &str| {
            push_html(html, Parser::new_ext(markdown, Options::ENABLE_SMART_PUNCTUATION));
        };
        if index == 0 {
            parse_into(&mut html, section);
            continue;
        }
        let id = section.split_whitespace().next().unwrap_or_default().to_lowercase();
        html += &format!(r#"<section id="{id}">"#);
        parse_into(&mut html, &format!("## {section}"));
        html += "</section>";
    }
    html
}

fn convert_quotes_to_details(markdown: &str) -> String {
    let is_quoted = |line: &&str| line.trim_start().starts_with("> ");
    let lines: Vec<_> = markdown.lines().collect();
    let mut converted = String::new();
    for block in lines.chunk_by(|first, second| is_quoted(first) == is_quoted(second)) {
        let text = block.join("\n") + "\n";
        if !is_quoted(&block[0]) {
            converted += &text;
            continue;
        }
        let indent = &text[..text.len() - text.trim_start().len()];
        let unquoted: String = block.iter().map(|line| line.replacen("> ", "", 1) + "\n").collect();
        converted += &format!(
            "{indent}<details><summary>Answer</summary>\n\n{unquoted}\n{indent}</details>\n"
        );
    }
    converted
}

/// `format_choice` takes the text of a task list's item, and whether it is checked.
fn convert_choices(markdown: &str, format_choice: impl Fn(&str, bool) -> String) -> String {
    let convert_line = |line: &str| match line.split_at_checked("- [x] ".len()) {
        Some((marker @ ("- [x] " | "- [ ] "), text)) => {
            format!("- {}\n", format_choice(text, marker.contains('x')))
        }
        _ => format!("{line}\n"),
    };
    markdown.lines().map(convert_line).collect()
}

fn remove_state_links(markdown: &str) -> String {
    let mut parts = markdown.split("](#");
    let mut converted = String::from(parts.next().unwrap_or_default());
    for part in parts {
        converted.remove(converted.rfind('[').expect("a link starts with ["));
        converted += part.split_once(')').expect("a link ends with )").1;
    }
    converted
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = "# Title\r\n\r\nWhy?\r\n\r\nSee [two](2-spills.md).\n\n## Predict\n\n\
        - [ ] `a`\n- [x] {{count}}\n\n> Try [one](#waves=1).\n\n\
        ```figure\n$ wavetank devices\n```\n\n## Exercises\n\n1. How?\n\n   > So,\n   > 2 > 1.\n";

    fn parse_source() -> Text {
        Text::new(SOURCE, &[("count", "7".into())])
    }

    #[test]
    fn markdown_has_commands_and_does_not_mark_the_correct_choice() {
        let markdown = parse_source().to_markdown("1-title");
        for expected in [
            "# Title\n\n**Why?**\n\nSee [two](2-spills.md).",
            "- `a`\n- 7\n\n<details><summary>Answer</summary>\n\nTry one.\n\n</details>\n",
            "```console\n$ wavetank devices\n```\n",
            "   <details><summary>Answer</summary>\n\n   So,\n   2 > 1.\n\n   </details>\n",
        ] {
            assert!(markdown.contains(expected), "{expected:?} is not in {markdown}");
        }
    }

    #[test]
    fn html_has_buttons_and_links_and_no_commands() {
        let [before, after] = parse_source().to_html();
        for expected in [
            r#"<a href="2-spills.html">two</a>"#,
            r#"<section id="predict"><h2>Predict</h2>"#,
            r#"data-correct="false"><code>a</code></button>"#,
            r#"data-correct="true">7</button>"#,
            r##"<a href="#waves=1">one</a>"##,
        ] {
            assert!(before.contains(expected), "{expected:?} is not in {before}");
        }
        assert!(after.starts_with(r#"<section id="exercises">"#), "{after}");
    }

    #[test]
    #[should_panic = "unknown placeholder"]
    fn placeholder_without_a_value_panics() {
        Text::new(SOURCE, &[]);
    }
}
