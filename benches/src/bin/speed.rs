//! Compares the time of the whole `wavetank run` command, and of the Rust API, with PoCL's warm
//! launch of the same source.
//!
//! Each kernel's results are compared with PoCL's before it is timed.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use clap::Parser;
use wavetank_benches::{
    build_wavetank, capture_stdout, compute_geometric_mean, measure_min_seconds,
};
use wavetank_emu::{Argument, Buffer, Launch, Mode, Options};
use wavetank_isa::object::CodeObject;
use wavetank_oracle::{case::Case, llvm, opencl};

#[derive(Parser)]
struct Args {
    /// Kernel sources [default: those of benches/kernels, and of its held_out]
    kernels: Vec<PathBuf>,
    #[arg(long, default_value = "gfx90a")]
    target: String,
    /// Report the minimum time of this many runs
    #[arg(long, default_value_t = 5)]
    runs: usize,
    /// Use each kernel's large launch
    #[arg(long)]
    large: bool,
    /// Time only fast mode on one thread
    #[arg(long)]
    quick: bool,
    /// Also time Oclgrind, on a sample of each grid, given its liboclgrind-rt-icd.so
    #[arg(long, value_name = "LIBRARY")]
    oclgrind: Option<PathBuf>,
    /// Print the time of a warm launch on the OpenCL platform; peers are set up through the environment
    #[arg(long, hide = true)]
    peer: bool,
}

impl Args {
    fn read_case(&self, path: &Path) -> Case {
        if self.large { Case::read_large(path) } else { Case::read(path) }
    }
}

/// The heading and arguments of each timed configuration. The first is the baseline.
const COLUMNS: [(&str, &str); 5] = [
    ("fast", "run --mode fast --threads 1"),
    ("fast x2", "run --mode fast --threads 2"),
    ("timed", "run --threads 1"),
    ("timed x2", "run --threads 2"),
    ("check", "check --threads 1"),
];

/// The directory of the kernels that were not used for tuning.
const HELD_OUT_DIRECTORY: &str = "held_out";

/// Oclgrind runs the grid divided by this, and its time is scaled up.
const OCLGRIND_GRID_DIVISOR: u32 = 128;

struct Row {
    is_held_out: bool,
    pocl: f64,
    oclgrind: Option<f64>,
    /// The seconds for each column, followed by those for the API.
    times: Vec<f64>,
}

fn main() {
    let args = Args::parse();
    if args.peer {
        return println!("{}", measure_peer_launch(args.read_case(&args.kernels[0]), &args));
    }
    let kernels = Path::new(env!("CARGO_MANIFEST_DIR")).join("kernels");
    let list_all_paths = || {
        [Case::list_paths(&kernels), Case::list_paths(&kernels.join(HELD_OUT_DIRECTORY))].concat()
    };
    let paths = if args.kernels.is_empty() { list_all_paths() } else { args.kernels.clone() };
    let (executable, columns) =
        (build_wavetank(), &COLUMNS[..if args.quick { 1 } else { COLUMNS.len() }]);

    let headings: String = columns.iter().map(|(heading, _)| format!(" {heading:>9}")).collect();
    println!(
        "{:<14} {:>9}{headings} {:>9} {:>9} {:>9}",
        "ms", "PoCL", "fast API", "fast/PoCL", "M instr/s"
    );
    let rows: Vec<_> =
        paths.iter().filter_map(|path| measure_kernel(&args, &executable, path, columns)).collect();
    print_summary("times PoCL's", rows.iter().collect());
    print_summary("held out only", rows.iter().filter(|row| row.is_held_out).collect());
    for column in (0..columns.len())
        .filter(|&column| columns.get(column + 1).is_some_and(|next| next.0.ends_with("x2")))
    {
        let speedup = compute_geometric_mean(
            rows.iter().map(|row| row.times[column] / row.times[column + 1]),
        );
        println!("two threads are {speedup:.2} times as fast as one in {} mode", columns[column].0);
    }
    if args.oclgrind.is_some() {
        let speedup = compute_geometric_mean(
            rows.iter().filter_map(|row| Some(row.oclgrind? / row.times[0])),
        );
        println!("fast mode has {speedup:.0} times Oclgrind's speed");
    }
}

fn print_summary(title: &str, rows: Vec<&Row>) {
    let Some(first) = rows.first() else { return };
    let ratio =
        |column: usize| compute_geometric_mean(rows.iter().map(|row| row.times[column] / row.pocl));
    let ratios: String =
        (0..first.times.len()).map(|column| format!(" {:>9.2}", ratio(column))).collect();
    println!("{title:<14} {:>9.2}{ratios}", 1.0);
}

/// Fast mode on one thread, with the buffers in memory already, as they are for PoCL.
fn measure_api_launch(case: &Case, code: &[u8], runs: usize) -> f64 {
    let object = CodeObject::parse(code).expect("a code object");
    let kernel = object.kernels().iter().find(|kernel| kernel.name == "test").expect("the kernel");
    let axes = |sizes: &[u32]| std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(1));
    let mut launch = Launch::new(axes(&case.grid), axes(&case.block));
    launch.arguments.extend(case.arguments.iter().map(|argument| match argument {
        opencl::Argument::Buffer(bytes) => Buffer::of(bytes).expect("memory").into(),
        opencl::Argument::Value(bytes) => Argument::Value(bytes.clone()),
        &opencl::Argument::Local(bytes) => Argument::Local(bytes as u32),
    }));
    let options =
        Options { mode: Mode::Fast, threads: Some(NonZeroUsize::MIN), ..Options::default() };
    let time = |_| {
        let start = Instant::now();
        wavetank_emu::run(&object, kernel, &mut launch, &options).expect("the launch runs");
        start.elapsed().as_secs_f64()
    };
    (0..runs).map(time).fold(f64::INFINITY, f64::min)
}

fn measure_peer_launch(mut case: Case, args: &Args) -> f64 {
    let count_workgroups = |case: &Case| f64::from(case.grid.iter().product::<u32>());
    let total_count = count_workgroups(&case);
    let mut divisor = if args.oclgrind.is_some() { OCLGRIND_GRID_DIVISOR } else { 1 };
    for extent in case.grid.iter_mut().rev() {
        let factor = divisor.min(*extent);
        (*extent, divisor) = (*extent / factor, divisor / factor);
    }
    let (_, durations) = case.run_on_host(args.runs + 1);
    durations[1..].iter().min().expect("a warm launch").as_secs_f64() * total_count
        / count_workgroups(&case)
}

fn measure_kernel(
    args: &Args,
    executable: &Path,
    path: &Path,
    columns: &[(&str, &str)],
) -> Option<Row> {
    let case = Some(args.read_case(path)).filter(|case| case.supports_target(&args.target))?;
    let directory = tempfile::tempdir().expect("a temporary directory");
    let code = directory.path().join("kernel.hsaco");
    let bytes =
        llvm::compile_opencl(&args.target, &case.source, &["-O2"]).expect("clang builds it");
    fs::write(&code, &bytes).expect("the code is written");
    let launch = case.write_inputs_and_list_options(directory.path());
    let command = |arguments: &str| {
        let mut command = Command::new(executable);
        command.args(arguments.split(' ')).arg(&code).args(&launch);
        command
    };

    let report = capture_stdout(
        command("run --mode fast --json").args(case.list_save_options(directory.path())),
    );
    case.compare_outputs(&case.run_on_host(1).0, directory.path())
        .unwrap_or_else(|error| panic!("{}: {error}", case.name));
    let report: serde_json::Value = serde_json::from_str(&report).expect("a report");
    let instructions = report["instructions"]["total"].as_f64().expect("a count");

    let current_executable = env::current_exe().expect("the benchmark's path");
    let peer = |command: &mut Command| -> f64 {
        capture_stdout(command.arg("--peer").args(args.large.then_some("--large")).arg(path))
            .trim()
            .parse()
            .expect("a time")
    };
    let pocl = peer(
        Command::new(&current_executable)
            .env("POCL_MAX_PTHREAD_COUNT", "1")
            .args(["--runs", &args.runs.to_string()]),
    );
    let oclgrind = args.oclgrind.as_ref().map(|library| {
        let mut command = Command::new(&current_executable);
        command.env("OCL_ICD_VENDORS", library).env("OCLGRIND_NUM_THREADS", "1");
        peer(command.args(["--runs", "1", "--oclgrind"]).arg(library))
    });
    let commands = columns
        .iter()
        .map(|(_, arguments)| measure_min_seconds(&mut command(arguments), args.runs));
    let times: Vec<_> = commands.chain([measure_api_launch(&case, &bytes, args.runs)]).collect();

    let cells: String = times.iter().map(|time| format!(" {:>9.1}", time * 1e3)).collect();
    println!(
        "{:<14} {:>9.1}{cells} {:>9.2} {:>9.0}",
        case.name,
        pocl * 1e3,
        times[0] / pocl,
        instructions / times[0] / 1e6
    );
    let is_held_out =
        path.parent().is_some_and(|directory| directory.ends_with(HELD_OUT_DIRECTORY));
    Some(Row { is_held_out, pocl, oclgrind, times })
}
