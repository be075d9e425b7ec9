//! One run of a program, as the process that starts it sees it.

use std::{fs, io, path::Path, process::Command};

use wavetank_toolchain::temporary::TemporaryPath;

use super::{
    ProgramOptions, ProgramOutcome, ProgramReport, Progress,
    analysis::analyze_records,
    process_status::read_progress,
    records::{DIRECTORY_VARIABLE, RecordDirectory, encode_record},
};
use crate::{Error, Result, validation::Budget};

/// Owns the private directory in which the processes of a program record their launches.
pub struct Recording {
    options: ProgramOptions,
    directory: RecordDirectory,
    _temporary: TemporaryPath,
}

impl Recording {
    pub fn create(options: ProgramOptions) -> Result<Self> {
        let create = || -> io::Result<Self> {
            let temporary = TemporaryPath::create_directory()?;
            // The program can change its working directory.
            let directory = RecordDirectory(std::path::absolute(temporary.path())?);
            directory.create_layout()?;
            let mut buffer = Vec::new();
            encode_record(&options, &mut buffer)?;
            fs::write(directory.get_options_path(), buffer)?;
            Ok(Self { options, directory, _temporary: temporary })
        };
        create().map_err(|error| {
            Error::usage(format!("cannot create a temporary directory for the records: {error}"))
        })
    }

    pub fn directory(&self) -> &Path {
        &self.directory.0
    }

    /// Makes [`Recorder::from_environment`](super::Recorder::from_environment) join this recording,
    /// in the process of `command` and in its descendants.
    pub fn configure_command(&self, command: &mut Command) {
        command.env(DIRECTORY_VARIABLE, self.directory());
    }

    pub fn read_progress(&self) -> io::Result<Progress> {
        read_progress(&self.directory)
    }

    /// Merges the records of all processes, analyzes each kernel's code, and applies `budgets`.
    pub fn build_report(
        &self,
        outcome: ProgramOutcome,
        budgets: &[Budget],
    ) -> Result<ProgramReport> {
        let mut report = analyze_records(&self.directory, &self.options, outcome)
            .map_err(|error| Error::cannot_read(self.directory(), error))?;
        report.apply_budgets(budgets);
        Ok(report)
    }
}
