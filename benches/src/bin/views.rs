//! Measures the overhead of `--profile`, `--html` and `--trace` on a whole timed run.
//!
//! `cargo run --release -p wavetank-benches --bin views` fails if either of the first two adds more
//! than 50%.

use std::process::{Command, ExitCode};

use wavetank_benches::{build_wavetank, measure_min_seconds};

const LAUNCHES: [&str; 4] = [
    "spill --device mi210 --grid 2560",
    "matmul --device mi210 --set size=1024 --set depth=128",
    "cas --device mi210 --grid 256",
    "latency --device mi300x --grid 20000",
];

/// The arguments of each view, and its maximum slowdown.
const VIEWS: [(&str, f64); 4] =
    [("", 1.0), ("--profile", 1.5), ("--html page", 1.5), ("--trace trace", f64::INFINITY)];

const REPETITION_COUNT: usize = 7;

fn main() -> ExitCode {
    let (executable, directory) =
        (build_wavetank(), tempfile::tempdir().expect("a temporary directory"));
    println!("| Launch | Plain | `--profile` | `--html` | `--trace` |\n|---|---|---|---|---|");
    let mut exit_code = ExitCode::SUCCESS;
    for launch in LAUNCHES {
        // The views are interleaved, so that load on the host affects all of them equally.
        let mut min_seconds = [f64::INFINITY; VIEWS.len()];
        for (index, (view, _)) in
            VIEWS.into_iter().enumerate().cycle().take(REPETITION_COUNT * VIEWS.len())
        {
            let mut run = Command::new(&executable);
            run.current_dir(&directory).args(format!("run {launch} {view}").split_whitespace());
            min_seconds[index] = min_seconds[index].min(measure_min_seconds(&mut run, 1));
        }
        let [plain, profile, html, trace] = min_seconds;
        let [profile, html, trace] = [profile, html, trace].map(|time| time / plain);
        println!("| `{launch}` | {plain:.2} s | {profile:.2}x | {html:.2}x | {trace:.2}x |");
        if min_seconds
            .into_iter()
            .zip(VIEWS)
            .any(|(time, (_, max_slowdown))| time / plain > max_slowdown)
        {
            exit_code = ExitCode::FAILURE;
        }
    }
    exit_code
}
