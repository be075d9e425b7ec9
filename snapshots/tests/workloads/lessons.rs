//! The transcripts in the documentation match the command output.
//!
//! In a `console` block, each line that starts with `$ wavetank` is a command, which may be piped
//! through `grep -e TEXT ... [-m COUNT]`. `UPDATE_LESSONS=1` rewrites the output in place.

use std::{
    env, fs,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use wavetank_lessons::{Lesson, build_lessons};

use crate::support::capture_output;

mod claims;

static LESSONS: LazyLock<Vec<Lesson>> = LazyLock::new(|| build_lessons().unwrap());

fn run_pipeline(command: &str) -> String {
    let Some((command, filter)) = command.split_once(" | grep ") else {
        return capture_output(command);
    };
    let tokens: Vec<_> = filter.split_whitespace().collect();
    let (mut patterns, mut max_line_count) = (Vec::new(), usize::MAX);
    for option in tokens.chunks(2) {
        match *option {
            ["-e", pattern] => patterns.push(pattern),
            ["-m", lines] => max_line_count = lines.parse().unwrap(),
            _ => panic!("grep {filter}: only -e TEXT and -m COUNT are supported"),
        }
    }
    let output = capture_output(command);
    let matching =
        output.lines().filter(|line| patterns.iter().any(|pattern| line.contains(pattern)));
    let matching: String = matching.take(max_line_count).map(|line| format!("{line}\n")).collect();
    assert!(!matching.is_empty(), "grep {filter} finds nothing in:\n{output}");
    matching
}

fn regenerate_page(page: &str) -> String {
    let (mut regenerated, mut in_console) = (String::new(), false);
    for line in page.lines() {
        let command = line.strip_prefix("$ wavetank ").filter(|_| in_console);
        if !in_console || command.is_some() || line == "```" {
            regenerated.extend([line, "\n"]);
        }
        regenerated.extend(command.map(run_pipeline));
        in_console = line == "```console" || in_console && line != "```";
    }
    regenerated
}

fn get_docs_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs").join(name)
}

fn read_page(name: &str) -> String {
    fs::read_to_string(get_docs_path(name)).unwrap_or_default().replace("\r\n", "\n")
}

/// Compares the page `name` with `source`, after inserting the output of its commands.
fn assert_page_is_current(name: &str, source: &str) {
    assert!(source.contains("```console\n$ wavetank"), "{name} has no wavetank command");
    let (page, regenerated) = (read_page(name), regenerate_page(source));
    if env::var_os("UPDATE_LESSONS").is_some() {
        return fs::write(get_docs_path(name), regenerated).unwrap();
    }
    let changed =
        page.lines().zip(regenerated.lines()).find(|(documented, actual)| documented != actual);
    assert!(
        page == regenerated,
        "{name} is out of date at {changed:#?}\nRun: UPDATE_LESSONS=1 cargo test -p wavetank-snapshots lessons"
    );
}

#[test]
fn markdown_lessons_are_up_to_date() {
    for lesson in LESSONS.iter() {
        assert_page_is_current(&format!("lessons/{}.md", lesson.name()), &lesson.to_markdown());
    }
}

#[test]
fn workload_reference_is_up_to_date() {
    assert_page_is_current("workloads.md", &read_page("workloads.md"));
}

#[test]
fn documented_rust_examples_match_their_source_files() {
    let (_, example) = include_str!("custom_kernel.rs").split_once("\n\n").unwrap();
    assert!(include_str!("../../../docs/snapshots.md").contains(example));
    let (_, workload) =
        include_str!("../../../workloads/src/catalog/granule.rs").split_once("\n\n").unwrap();
    assert!(include_str!("../../../docs/workloads.md").contains(workload));
}
