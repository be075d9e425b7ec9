//! `run --html`.

use std::{fs, process::Command};

use crate::{CommandExt, TestDirectory, assert_contains_all, make_cli_command, make_tool_command};

const SECTIONS: [&str; 5] =
    [">Occupancy<", ">Register file<", ">Wave timeline<", ">Scratch<", ">Code<"];

fn render_page(command: &mut Command, directory: &TestDirectory, exit_code: i32) -> String {
    command.arg("--html").arg(directory.path("page.html")).expect_exit_code(exit_code);
    fs::read_to_string(directory.path("page.html")).unwrap()
}

fn render_launch_page(launch: &str, exit_code: i32) -> String {
    render_page(&mut make_cli_command(&format!("run {launch}")), &TestDirectory::new(), exit_code)
}

#[test]
fn page_has_every_section_and_no_external_resources() {
    let page = render_launch_page("spill --grid 2 --set budget=40", 0);
    assert_contains_all(&page, &SECTIONS);
    // gfx900 has 256 VGPRs in granules of 4.
    assert_contains_all(
        &page,
        &["256 VGPRs, given out 4 at a time. It holds 6 waves of 40, which leaves 16"],
    );
    assert_contains_all(
        &page,
        &["no finding", ">40: a limit<", "<path class=\"scratch\" d=\"M", " spill\">"],
    );
    for reference in ["http", "src=", "href=", "url(", "@import", "<script"] {
        assert!(!page.replace("http-equiv", "").contains(reference), "{reference}");
    }
}

#[test]
fn page_opens_with_the_limit_and_then_the_hottest_rows() {
    let page = render_launch_page("spill --device mi210 --grid 2 --set budget=40", 0);
    let offsets = [
        "class=\"headline\">Registers spill to scratch; ",
        "mi210 is validated",
        "<details>",
        "Instructions, hottest first",
        "<h2>Occupancy<",
    ]
    .map(|text| page.find(text).expect(text));
    assert!(offsets.is_sorted(), "{offsets:?}");
}

#[test]
fn page_is_written_after_a_fault_and_in_fast_mode() {
    assert_contains_all(
        &render_launch_page("spill --grid 1 --max-instructions 99", 1),
        &["at fault", "hang"],
    );
    assert_contains_all(&render_launch_page("spill --grid 1 --max-instructions 0", 1), &SECTIONS);
    assert_contains_all(
        &render_launch_page("cas --grid 1 --mode fast", 0),
        &["Fast mode has no time", "uses no scratch"],
    );
}

#[test]
fn frame_chart_separates_private_arrays_from_spills() {
    let page = render_launch_page("far-spill --grid 1 --set array=16 --mode fast", 0);
    // 256 lanes store 16 dwords each, and the spill slots come after them.
    assert_contains_all(&page, &[">0 to 63<", "16 rows: 16 KiB stored", ">64 to 67<"]);
}

#[test]
fn page_size_is_bounded_for_long_launches() {
    let measure_page_bytes = |grid| {
        render_launch_page(&format!("latency --set waves=1 --set work=1 --grid {grid}"), 0).len()
    };
    let (short, long) = (measure_page_bytes(64), measure_page_bytes(2048));
    assert!(long < 2 * short && long < 100_000, "{short} and {long} bytes");
}

#[test]
fn unwritable_path_is_rejected_before_the_run() {
    let directory = TestDirectory::new();
    let mut command =
        make_cli_command("run spill --grid 1 --save 1=out.bin --html missing/page.html");
    assert_contains_all(
        &command.current_dir(directory.path("")).expect_exit_code(2),
        &["cannot write missing/page.html"],
    );
    assert!(!directory.path("out.bin").exists());
}

#[test]
#[ignore = "needs LLVM 22 and Chromium"]
fn browser_renders_source_and_names_as_text() {
    let directory = TestDirectory::new();
    let source = "kernel void k(global int *data) {
        data[0] = 7; // </td></table><img src=x><script>alert(1)</script>
    }";
    let mut command = make_cli_command("run --target gfx90a --grid 1 --block 1 --arg i32x1");
    render_page(command.arg(directory.write_file("<i>k.cl", source)), &directory, 0);

    let mut browser = make_tool_command(
        "chromium",
        "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
         --disable-component-update --disable-sync --dump-dom",
    );
    if make_tool_command("id", "-u").expect_success().trim() == "0" {
        browser.arg("--no-sandbox");
    }
    browser.arg(format!("--user-data-dir={}", directory.path("profile").display()));
    let document = browser.arg(directory.path("page.html")).expect_success();
    assert_contains_all(&document, &SECTIONS);
    assert_contains_all(&document, &["&lt;img src=x&gt;&lt;script&gt;", "&lt;i&gt;k.cl:2"]);
    // Once in the table of hot lines, and again in the listing.
    let (hotspots, _) = document.split_once("<h2>Occupancy<").unwrap();
    assert_contains_all(hotspots, &["data[0] = 7;"]);
    assert!(!document.contains("<img") && !document.contains("<script"));
    assert_eq!(document.matches("<svg").count(), 5);
}
