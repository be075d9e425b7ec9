//! Self-contained web pages, with their styles, scripts and data inline.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::{figure::Topic, lesson::Lesson, topics::TOPICS};

const INDEX_FILE_NAME: &str = "index.html";

/// Makes the browser block all network access.
const CONTENT_SECURITY_POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

const STYLES: [&str; 5] = [
    include_str!("../web/page.css"),
    include_str!("../web/figure.css"),
    include_str!("../web/controls.css"),
    include_str!("../web/marks.css"),
    include_str!("../web/panels.css"),
];

/// The modules that a lesson's script can import, each after its own imports.
const SHARED_MODULES: [&str; 6] = [
    include_str!("../web/dom.js"),
    include_str!("../web/controls.js"),
    include_str!("../web/clock.js"),
    include_str!("../web/prediction.js"),
    include_str!("../web/chart.js"),
    include_str!("../web/figure.js"),
];

/// The index is first.
pub fn list_file_names() -> Vec<String> {
    std::iter::once(INDEX_FILE_NAME.into()).chain(TOPICS.iter().map(get_file_name)).collect()
}

/// Returns the contents of each file in [`list_file_names`].
pub fn render_pages(lessons: &[Lesson]) -> Vec<String> {
    let pages = (0..lessons.len()).map(|index| render_lesson(lessons, index));
    std::iter::once(render_index(lessons)).chain(pages).collect()
}

fn get_file_name(topic: &Topic) -> String {
    format!("{}.html", topic.name)
}

fn render_index(lessons: &[Lesson]) -> String {
    let title = "How a GPU runs your kernel";
    let body = html! {
        main {
            header {
                p.label { "wavetank lessons" }
                h1 { (title) }
                p.question { "Registers, spills, latency and atomics, with figures that you can operate." }
            }
            p {
                "Each lesson takes about ten minutes. You predict a result, test it with the controls, "
                "and read why. You need to know what a GPU kernel is, but no assembly language."
            }
            ol.cards { @for lesson in lessons { li { (render_card(lesson)) } } }
            p {
                "The numbers come from wavetank, an emulator that runs AMD GPU machine code, and each "
                "figure gives the command that repeats it. Counts and addresses are exact. Cycles come "
                "from a model that is fitted to measurements of real GPUs, so trust their trend more "
                "than their last digits."
            }
        }
    };
    render_document(title, body)
}

fn render_card(lesson: &Lesson) -> Markup {
    html! {
        a.card href=(get_file_name(lesson.topic)) {
            svg viewBox="0 0 60 40" aria-hidden="true" {
                @for (class, path) in lesson.topic.icon { path class=(class) d=(path) {} }
            }
            span { strong { (lesson.text.title) } (lesson.text.question) }
        }
    }
}

fn render_lesson(lessons: &[Lesson], index: usize) -> String {
    let Lesson { topic, text, figure } = &lessons[index];
    let [before_figure, after_figure] = text.to_html();
    let modules = SHARED_MODULES.into_iter().chain([topic.script]);
    let body = html! {
        nav aria-label="Lessons" {
            a href=(INDEX_FILE_NAME) { "wavetank lessons" }
            ol { @for (linked_index, lesson) in lessons.iter().enumerate() {
                li {
                    a href=(get_file_name(lesson.topic)) title=(lesson.text.title)
                        aria-current=[(linked_index == index).then_some("page")] { (linked_index + 1) }
                }
            } }
        }
        main {
            header { h1 { (text.title) } p.question { (text.question) } }
            (PreEscaped(before_figure))
            (figure.render())
            (PreEscaped(after_figure))
            @if let Some(next) = lessons.get(index + 1) {
                section { h2 { "Next" } (render_card(next)) }
            }
        }
        script #data type="application/json" {
            (PreEscaped(figure.data.to_string().replace('<', "\\u003c")))
        }
        script type="module" { @for module in modules { (PreEscaped(remove_imports(module))) } }
    };
    render_document(&text.title, body)
}

/// The modules of a page are concatenated into one, where each sees the others' declarations.
fn remove_imports(module: &str) -> String {
    let mut is_in_import = false;
    let lines = module.lines().filter(|line| {
        let is_removed = is_in_import || line.starts_with("import ");
        is_in_import = is_removed && !line.ends_with(';');
        !is_removed
    });
    lines.flat_map(|line| [line, "\n"]).collect()
}

fn render_document(title: &str, body: Markup) -> String {
    let document = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(CONTENT_SECURITY_POLICY);
                title { (title) }
                style { (PreEscaped(STYLES.concat())) }
            }
            body {
                (PreEscaped(include_str!("../web/patterns.svg")))
                (body)
                footer { "Generated by wavetank " (env!("CARGO_PKG_VERSION")) }
            }
        }
    };
    document.into_string() + "\n"
}
