//! Measures the overhead of `wavetank exec`, and fails above its limits. Needs clang.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use clap::Parser;
use wavetank_benches::{build_wavetank, measure_min_seconds};

const DEVICE: &str = "mi210";
const LAUNCH_LIMITS_US: [(&str, f64); 2] = [("fast", 30.0), ("timed", 300.0)];
const LIVE_ALLOCATION_COUNTS: [usize; 2] = [0, 100_000];
/// Of the time under `exec` to that under `run`. It allows for the noise of a shared host.
const MAX_TIME_RATIO: f64 = 1.15;
const MAX_START_SECONDS: f64 = 1.0;
const RUN_COUNT: usize = 5;

#[derive(Parser)]
struct Args {
    /// The rocSPARSE library, from Debian's librocsparse0
    #[arg(long, default_value = "/usr/lib/x86_64-linux-gnu/librocsparse.so.0")]
    rocsparse: PathBuf,
}

struct Benchmark {
    wavetank: PathBuf,
    directory: tempfile::TempDir,
}

fn get_source_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("programs/{name}.hip"))
}

impl Benchmark {
    fn create_command(&self, subcommand: &str) -> Command {
        let mut command = Command::new(&self.wavetank);
        command.args([subcommand, "--device", DEVICE]);
        command
    }

    fn build_program(&self, name: &str, flags: &[String]) -> Result<PathBuf, Box<dyn Error>> {
        let program = self.directory.path().join(name);
        let mut build = self.create_command("build");
        build.arg(get_source_path(name)).arg("-o").arg(&program).arg("--").args(flags);
        build.status()?.success().ok_or(format!("{build:?} failed"))?;
        Ok(program)
    }

    fn create_exec_command(&self, mode: &str, program: &Path) -> Command {
        let mut command = self.create_command("exec");
        command.args(["--mode", mode, "--threads", "1", "--"]).arg(program).stderr(Stdio::null());
        command
    }

    fn measure_launches(&self) -> Result<bool, Box<dyn Error>> {
        let program = self.build_program("launches", &[])?;
        println!("mode   allocations  launch (us)  allocate, copy and free (us)");
        let mut is_within_limits = true;
        for (mode, limit_us) in LAUNCH_LIMITS_US {
            for allocation_count in LIVE_ALLOCATION_COUNTS {
                let mut command = self.create_exec_command(mode, &program);
                let output =
                    String::from_utf8(command.arg(allocation_count.to_string()).output()?.stdout)?;
                let (launch, allocation) =
                    output.trim().split_once(' ').ok_or("launches.hip failed")?;
                let (launch_us, allocation_us): (f64, f64) = (launch.parse()?, allocation.parse()?);
                println!("{mode:6} {allocation_count:11} {launch_us:12.1} {allocation_us:29.1}");
                is_within_limits &= launch_us < limit_us;
            }
        }
        Ok(is_within_limits)
    }

    fn compare_with_run(&self) -> Result<bool, Box<dyn Error>> {
        let program = self.build_program("stencil", &[])?;
        println!("\nmode   exec (s)  run (s)");
        let mut is_within_limits = true;
        for mode in ["fast", "timed"] {
            let mut run = self.create_command("run");
            run.arg(&program).args([
                "--mode",
                mode,
                "--threads",
                "1",
                "--grid",
                "4096",
                "--block",
                "256",
            ]);
            run.args(["--arg", "f32x1049088", "--arg", "f32x1048576"]);
            let [exec_seconds, run_seconds] = [self.create_exec_command(mode, &program), run]
                .map(|mut command| measure_min_seconds(&mut command, RUN_COUNT));
            println!("{mode:6} {exec_seconds:8.3} {run_seconds:8.3}");
            is_within_limits &= exec_seconds < run_seconds * MAX_TIME_RATIO;
        }
        Ok(is_within_limits)
    }

    fn measure_library_start(&self, library: &Path) -> Result<bool, Box<dyn Error>> {
        let directory = library.parent().ok_or("--rocsparse is not a file")?.display();
        let flags =
            [format!("-Wl,{},-rpath,{directory},--allow-shlib-undefined", library.display())];
        let program = self.build_program("sparse", &flags)?;
        let seconds =
            measure_min_seconds(&mut self.create_exec_command("timed", &program), RUN_COUNT);
        println!("\nA program with one rocSPARSE kernel takes {seconds:.3} s");
        Ok(seconds < MAX_START_SECONDS)
    }
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let Args { rocsparse } = Args::parse();
    let benchmark = Benchmark { wavetank: build_wavetank(), directory: tempfile::tempdir()? };
    let is_within_limits = benchmark.measure_launches()?
        & benchmark.compare_with_run()?
        & benchmark.measure_library_start(&rocsparse)?;
    Ok(if is_within_limits { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
