//! The charts of `run --html`. Fast mode keeps cycle counts out of them.

use crate::support::capture_output;
use insta::assert_snapshot;

/// Returns the section of `page` under `heading`, with one element on each line.
fn extract_section(page: &str, heading: &str) -> String {
    let (_, section) = page.split_once(&format!("<h2>{heading}</h2>")).expect(heading);
    section.split_once("</section>").unwrap().0.replace("><", ">\n<")
}

#[test]
fn charts_match_snapshots() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("page.html");
    let arguments = "run far-spill --grid 1 --set array=16 --mode fast --html";
    let quoted_path = shlex::try_quote(path.to_str().unwrap()).unwrap();
    let output = capture_output(&format!("{arguments} {quoted_path}"));
    let page = std::fs::read_to_string(&path).expect(&output);
    assert_snapshot!("occupancy", extract_section(&page, "Occupancy"));
    assert_snapshot!("register_file", extract_section(&page, "Register file"));
    // Each lane stores 16 dwords of the array, and the spill slots follow from offset 64.
    assert_snapshot!("scratch", extract_section(&page, "Scratch"));
}
