//! `wavetank sweep` and `wavetank merge`.

use std::{io::Write, path::PathBuf, sync::Mutex, time::Duration};

use indicatif::{ProgressBar, ProgressStyle};
use wavetank_emu::Device;
use wavetank_tools::{
    Result,
    input::Assignment,
    launch::Extent,
    render::write_json,
    sweep::{
        Analysis, Axes, Phase, Shard, Sweep, SweepListener, SweepSpec, WaveSelection, merge_shards,
        parse_block, parse_margin, run_sweep,
    },
};

use crate::{ExitStatus, input, output::FormatArgs, run::Setup, tolerance};

#[derive(Clone, Debug, clap::Args)]
#[command(mut_arg("set", |set| set.value_name("KEY=VALUES").help("A workload's parameter, with one value or several; `wavetank workloads` lists them")))]
#[command(after_help = "\
With nothing else to vary, it rebuilds under each VGPR budget that gives another occupancy.
VALUES is a list such as 8,16,32, or a range such as 1..8 or 32..128:16.
--block and --device take one value; to try several, use --blocks and --devices.

Examples:
  wavetank sweep spill --device mi210
  wavetank sweep matmul --set tile=2,4,8 --devices mi210,mi300x
  wavetank sweep launch.toml -D TILE=8,16 --waves all
  wavetank sweep k.hip --device mi210 --grid 832 --block 256 --arg f32x212992:random")]
pub struct Args {
    #[command(flatten)]
    input: input::Args,
    #[command(flatten)]
    setup: Setup,
    #[command(flatten)]
    outputs: tolerance::Args,
    /// Run only part I of N, from 1, and print JSON for `wavetank merge`
    #[arg(long, value_name = "I/N", conflicts_with = "html")]
    shard: Option<Shard>,
    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    axes: AxisArgs,
}

/// How the results are shown.
#[derive(Clone, Debug, clap::Args)]
struct ReportArgs {
    /// Points this near to the fastest are too close to call [default: the model's error]
    #[arg(long, value_name = "PERCENT", value_parser = parse_margin)]
    margin: Option<f64>,
    #[command(flatten)]
    formats: FormatArgs,
}

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "What to vary (also --set KEY=VALUES)")]
struct AxisArgs {
    /// Waves per SIMD to aim for [default: all, when nothing else varies]
    #[arg(long, value_name = "all|VALUES")]
    waves: Option<WaveSelection>,
    /// A macro of a source, as in TILE=8,16 or TILE=8..32:8
    #[arg(long, short = 'D', value_name = "NAME=VALUES")]
    define: Vec<Assignment>,
    /// Block sizes, as in 64,256 or 8x8,16x16; the grid follows, to keep the work-items
    #[arg(long, value_name = "SIZES", value_delimiter = ',', value_parser = parse_block)]
    blocks: Vec<Extent>,
    /// GPUs, as in mi210,mi300x
    #[arg(long, value_name = "NAMES", value_delimiter = ',', conflicts_with = "device")]
    devices: Vec<Device>,
}

#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  parallel 'wavetank sweep spill --shard {}/4 > part{}.json' ::: 1 2 3 4\n  wavetank merge part?.json"
)]
pub struct MergeArgs {
    /// What `sweep --shard` printed, in any order; a file may hold several
    #[arg(required = true, value_name = "FILE")]
    shards: Vec<PathBuf>,
    #[command(flatten)]
    report: ReportArgs,
}

pub fn run_command(args: &Args, out: &mut dyn Write) -> Result<ExitStatus> {
    let AxisArgs { waves, define, blocks, devices } = args.axes.clone();
    let spec = SweepSpec {
        run: args.setup.to_spec(args.input.to_spec())?,
        axes: Axes { waves, macros: define, blocks, devices },
        output_check: args.outputs.to_check(),
        shard: args.shard.unwrap_or_default(),
    };
    let listener =
        Listener { formats: &args.report.formats, bar: Mutex::new(ProgressBar::hidden()) };
    let sweep = run_sweep(spec, &listener)?;
    if args.shard.is_none() {
        return args.report.write_report(sweep, out);
    }
    // Only the merge reports a failed check, so that a scheduler retries only shards that failed to run.
    write_json(out, &sweep)?;
    Ok(ExitStatus::Success)
}

pub fn run_merge_command(args: &MergeArgs, out: &mut dyn Write) -> Result<ExitStatus> {
    args.report.formats.check_outputs(&args.shards)?;
    args.report.write_report(merge_shards(&args.shards)?, out)
}

impl ReportArgs {
    fn write_report(&self, sweep: Sweep, out: &mut dyn Write) -> Result<ExitStatus> {
        let analysis = Analysis::new(sweep, self.margin);
        if let Some(file) = self.formats.prepare_html_file()? {
            file.write(|out| analysis.write_html(out))?;
        }
        if self.formats.json {
            write_json(out, &analysis)?;
        } else {
            analysis.write_text(out)?;
        }
        Ok(ExitStatus::from_check(analysis.has_failed()))
    }
}

/// Draws a progress bar if standard error is a terminal, and checks the output paths.
struct Listener<'a> {
    formats: &'a FormatArgs,
    bar: Mutex<ProgressBar>,
}

impl Listener<'_> {
    fn lock_bar(&self) -> std::sync::MutexGuard<'_, ProgressBar> {
        self.bar.lock().expect("no thread panics with the lock")
    }
}

impl SweepListener for Listener<'_> {
    fn on_phase_start(&self, phase: Phase, item_count: usize) {
        let style = ProgressStyle::with_template("{wide_bar} {pos} of {len} {msg}, {elapsed}");
        let bar = ProgressBar::new(item_count as u64).with_message(match phase {
            Phase::Build => "builds",
            Phase::Run => "points",
        });
        bar.set_style(style.expect("the template is valid"));
        bar.enable_steady_tick(Duration::from_millis(250));
        *self.lock_bar() = bar;
    }

    fn on_item_complete(&self) {
        self.lock_bar().inc(1);
    }

    fn on_phase_end(&self) {
        self.lock_bar().finish_and_clear();
    }

    fn on_inputs_resolved(&self, input_paths: &[PathBuf]) -> Result {
        self.formats.check_outputs(input_paths)
    }
}
