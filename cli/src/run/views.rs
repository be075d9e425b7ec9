//! The profile, HTML report and trace options of a run.

use std::{num::NonZeroUsize, path::PathBuf};

use wavetank_tools::{run::ViewSpec, timeline::UnitSelection};

#[derive(Clone, Debug, clap::Args)]
#[group(id = "view-options")]
pub struct Args {
    /// Show what each loop, source line and instruction cost, hottest first
    #[arg(long)]
    pub profile: bool,
    /// The rows in each of the profile's tables; --json has them all
    #[arg(long, value_name = "N", default_value = "10", requires = "profile")]
    pub top: NonZeroUsize,
    /// Write the report as one self-contained page, with pictures and the code's heat
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Write the waves' timeline as a trace that Perfetto opens, such as run.pftrace
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,
    /// The compute units to trace: numbers and ranges such as 0-3,8, or all
    #[arg(long, value_name = "LIST", default_value = "0", requires = "trace")]
    pub trace_units: UnitSelection,
}

impl Args {
    pub fn to_spec(&self) -> ViewSpec {
        ViewSpec {
            has_profile: self.profile,
            html_path: self.html.clone(),
            trace: self.trace.clone().map(|path| (path, self.trace_units.clone())),
        }
    }
}
