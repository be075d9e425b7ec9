//! Predicted against measured time, for public measurements of real GPUs. See docs/accuracy.md.

mod applications;
mod benchmark;
mod checks;
mod command;
mod data;
mod plot;
mod sets;

use std::{collections::BTreeSet, error::Error, path::PathBuf, process::ExitCode};

use clap::Parser;
use rayon::prelude::*;
use wavetank_emu::Device;

use self::data::{DataSet, Group, Row};
use self::sets::FIT_INTERVAL;

/// The row indices, modulo [`FIT_INTERVAL`], that a subsampled set keeps: one fitted, one held out.
const SUBSAMPLED_RESIDUES: [usize; 2] = [0, 2];

const WORST_ROW_COUNT: usize = 10;

/// Compares the cycle model with measurements of real GPUs
#[derive(Parser)]
struct Args {
    /// The directory of CSV files
    data: PathBuf,
    /// Only the rows whose set, device, series and point, joined by spaces, hold one of these
    #[arg(long, value_name = "TEXT")]
    only: Vec<String>,
    /// Only the rows that parameters are fitted to
    #[arg(long)]
    fitting: bool,
    /// Every row; by default, the slowest sets are thinned to two rows in five
    #[arg(long)]
    all: bool,
    /// Device files to try, each on the rows of the device whose name it has
    #[arg(long, value_name = "FILE")]
    device: Vec<Device>,
    /// The executable that runs the rows' commands [default: a release build of this workspace]
    #[arg(long, value_name = "PROGRAM")]
    wavetank: Option<PathBuf>,
    /// Print every row's error
    #[arg(long)]
    rows: bool,
    /// Draw bandwidth against occupancy
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
}

struct Case {
    set: &'static DataSet,
    row: Row,
    is_fitted: bool,
}

impl Case {
    fn format_name(&self) -> String {
        let Self { set, row, .. } = self;
        format!(
            "{} {} {}",
            set.name,
            row.get_device_name(),
            row.join_columns(&[set.series, set.point].concat())
        )
    }
}

struct Outcome<'a> {
    case: &'a Case,
    device: &'a Device,
    measured: f64,
    predicted: f64,
}

impl Outcome<'_> {
    fn compute_error_percent(&self) -> f64 {
        100.0 * (self.predicted / self.measured - 1.0)
    }

    fn print_row(&self) {
        println!("{:+8.2}%  {}", self.compute_error_percent(), self.case.format_name());
    }
}

fn main() -> ExitCode {
    run_benchmark(Args::parse()).map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn iter_sets() -> impl Iterator<Item = &'static DataSet> {
    applications::SETS.iter().chain(&sets::SETS)
}

fn run_benchmark(args: Args) -> Result<(), Box<dyn Error>> {
    if let Some(path) = &args.wavetank {
        command::WAVETANK_PATH.get_or_init({
            let path = path.canonicalize()?;
            || path
        });
    }
    let mut cases = Vec::new();
    for set in iter_sets() {
        let case = |(index, row)| Case { set, row, is_fitted: (set.is_fitted)(index) };
        let is_selected = |&(index, _): &(usize, Row)| {
            args.all || !set.is_slow || SUBSAMPLED_RESIDUES.contains(&(index % FIT_INTERVAL))
        };
        cases.extend(
            set.read_rows(&args.data)?.into_iter().enumerate().filter(is_selected).map(case),
        );
    }
    cases.retain(|case| {
        args.only.is_empty() || args.only.iter().any(|text| case.format_name().contains(text))
    });
    cases.retain(|case| case.is_fitted || !args.fitting);
    let lacks_commands =
        |case: &mut Case| case.set.group.has_commands() && case.row.get_text("commands").is_empty();
    for case in cases.extract_if(.., lacks_commands) {
        println!("no commands, not predicted: {}", case.format_name());
    }
    if cases.is_empty() {
        return Err(format!("no row of {} is selected", args.data.display()).into());
    }
    let is_full_run = args.only.is_empty() && args.device.is_empty() && !args.fitting;
    let devices =
        if args.device.is_empty() { Device::iter_built_in().collect() } else { args.device };

    let pairs = devices.iter().flat_map(|device| {
        cases
            .iter()
            .filter(|case| case.row.get_device_name() == device.name)
            .map(move |case| (case, device))
    });
    let outcomes: Vec<_> = (pairs.collect::<Vec<_>>().into_par_iter().with_max_len(1))
        .map(|(case, device)| Outcome {
            case,
            device,
            measured: (case.set.measured)(&case.row),
            predicted: (case.set.predicted)(&case.row, device),
        })
        .collect();

    if args.rows {
        outcomes.iter().for_each(Outcome::print_row);
    }
    print_summary(&outcomes);
    if let Some(path) = &args.plot {
        std::fs::write(path, plot::render_plot(&outcomes)?)?;
    }
    if is_full_run {
        checks::print_checks();
    }
    Ok(())
}

fn print_summary(outcomes: &[Outcome]) {
    println!(
        "\nMean absolute error of the time\n{:<26}{:>6}{:>8}{:>8}{:>10}",
        "", "rows", "all", "fitted", "held out"
    );
    for set in iter_sets() {
        print_errors(set.name, outcomes.iter().filter(|outcome| outcome.case.set.name == set.name));
    }
    for (group, title) in
        [(Group::Applications, "all applications"), (Group::Microbenchmarks, "all microbenchmarks")]
    {
        let members = outcomes.iter().filter(|outcome| outcome.case.set.group == group);
        println!();
        for name in members.clone().map(|outcome| &outcome.device.name).collect::<BTreeSet<_>>() {
            print_errors(name, members.clone().filter(|outcome| outcome.device.name == *name));
        }
        print_errors(title, members);
    }

    let mut scored: Vec<_> =
        outcomes.iter().filter(|outcome| outcome.case.set.group != Group::Other).collect();
    println!("\nWorst rows");
    scored.sort_by(|a, b| {
        b.compute_error_percent().abs().total_cmp(&a.compute_error_percent().abs())
    });
    scored.iter().take(WORST_ROW_COUNT).for_each(|outcome| outcome.print_row());
}

fn print_errors<'a>(name: &str, outcomes: impl Iterator<Item = &'a Outcome<'a>>) {
    let all: Vec<_> = outcomes.collect();
    let (fitted, held_out): (Vec<_>, Vec<_>) =
        all.iter().partition(|outcome| outcome.case.is_fitted);
    let mean = |part: &[&Outcome]| match part.len() {
        0 => "-".into(),
        count => {
            format!(
                "{:.1}%",
                part.iter().map(|outcome| outcome.compute_error_percent().abs()).sum::<f64>()
                    / count as f64
            )
        }
    };
    if !all.is_empty() {
        println!(
            "{name:<26}{:>6}{:>8}{:>8}{:>10}",
            all.len(),
            mean(&all),
            mean(&fitted),
            mean(&held_out)
        );
    }
}
