//! The options that select a report's format.

use std::path::PathBuf;

use wavetank_tools::Result;
pub use wavetank_tools::output_file::{IgnoreBrokenPipe, OutputFile, check_outputs};

/// The report formats of a sweep or a comparison, besides text.
#[derive(Clone, Debug, clap::Args)]
pub struct FormatArgs {
    /// Print the report as JSON
    #[arg(long)]
    pub json: bool,
    /// Also write the report as a web page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

impl FormatArgs {
    /// Rejects a page that cannot be written, or that would replace another file of the command.
    pub fn check_outputs(&self, input_paths: &[PathBuf]) -> Result {
        check_outputs(self.html.as_deref().map(|path| ("--html", path)), input_paths)
    }

    pub fn prepare_html_file(&self) -> Result<Option<OutputFile>> {
        self.html.as_deref().map(OutputFile::new).transpose()
    }
}
