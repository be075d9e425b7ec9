//! Times start-up, growth with the grid and with threads, wave sizes, matrix products, and the
//! commands that read a whole library.

use std::path::PathBuf;
use std::process::Command;

use clap::Parser;
use wavetank_benches::{build_wavetank, measure_min_seconds};

#[derive(Parser)]
struct Args {
    /// A HIP library for `inspect` and `disasm`, such as Debian's librocsparse
    library: Option<PathBuf>,
    /// The library's target
    #[arg(long, default_value = "gfx906")]
    target: String,
    /// Triton's `f16` matrix product in tiles of 64 x 64, from Triton's cache; repeatable
    #[arg(long, value_name = "DIRECTORY")]
    matmul: Vec<PathBuf>,
}

const LAUNCHES: [&str; 9] = [
    "run spill --grid 1",
    "run spill --grid 640 --threads 1 --mode fast",
    "run spill --grid 6400 --threads 1 --mode fast",
    "run spill --grid 640 --threads 1",
    "run spill --grid 6400 --threads 1",
    "run spill --target gfx1100 --set wave=32 --grid 6400 --threads 1 --mode fast",
    "run spill --target gfx1100 --set wave=64 --grid 6400 --threads 1 --mode fast",
    "check spill --grid 640 --threads 1",
    "sweep spill",
];

/// Long enough that start-up is negligible. Each runs in both modes, on one thread and on two.
const LARGE_LAUNCHES: [&str; 4] = [
    "spill --grid 25600",
    "latency --grid 100000",
    "private-array --grid 25600",
    "matmul --device mi210 --set size=2048 --set depth=256",
];

/// A product of two matrices of 1,024 x 1,024.
const MATMUL_ARGUMENTS: &str = "--threads 1 --grid 16,16 --arg f16x1048576:random --arg f16x1048576:random \
                      --arg f32x1048576 --arg i32:1024 --arg i32:1024 --arg i32:1024";

fn main() {
    let (args, executable) = (Args::parse(), build_wavetank());
    let print_time = |arguments: &str, input: Option<&PathBuf>| {
        let seconds = measure_min_seconds(
            Command::new(&executable).args(arguments.split(' ')).args(input),
            3,
        );
        println!("{:>9.1} ms  {arguments}", seconds * 1e3);
    };
    LAUNCHES.into_iter().for_each(|arguments| print_time(arguments, None));
    for launch in LARGE_LAUNCHES {
        for (mode, threads) in [("fast", 1), ("fast", 2), ("timed", 1), ("timed", 2)] {
            print_time(&format!("run {launch} --mode {mode} --threads {threads}"), None);
        }
    }
    for code in &args.matmul {
        println!("{}", code.display());
        for mode in ["fast", "timed"] {
            print_time(&format!("run --mode {mode} {MATMUL_ARGUMENTS}"), Some(code));
        }
    }
    if let Some(library) = &args.library {
        for command in ["inspect", "disasm"] {
            print_time(&format!("{command} --target {}", args.target), Some(library));
        }
    }
}
