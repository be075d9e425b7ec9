//! Validates the options, runs the program and writes its report.

use std::{
    fs,
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
};

use wavetank_emu::{Device, Mode};
use wavetank_isa::target::TargetId;
use wavetank_tools::{
    Error, Result,
    capture::CaptureOptions,
    input::{Executable, InputFiles, ProgramSpec, is_program_source, resolve_target},
    launch::read_simd_level,
    program::{ProgramOptions, ProgramOutcome, ProgramReport, Recording},
    render::write_json,
    validation::{Budget, read_budget_file},
};

use super::{Args, loader, status_line::StatusLine, supervisor::supervise_program};
use crate::{
    ExitStatus,
    input::print_warning,
    output::{OutputFile, check_outputs},
};

pub fn run_command(args: &Args) -> Result<ExitStatus> {
    let (program, arguments) = args.command.split_first().expect("PROGRAM is required");
    let program = Path::new(program);
    let budgets = args.load_budgets()?;
    let target = resolve_target(args.target, args.device.as_ref().map(|device| device.target))?;
    let prepare_file = |path: &Option<PathBuf>| path.as_deref().map(OutputFile::new).transpose();
    let (json_file, html_file) = (prepare_file(&args.report)?, prepare_file(&args.html)?);
    let source_files = InputFiles::default();
    let source = Some(program).filter(|path| is_program_source(path));
    let executable = source.map(|path| build_source(path, target, &source_files)).transpose()?;
    args.check_output_paths(source_files.list_paths())?;
    let status_line = StatusLine::open();
    let options =
        ProgramOptions { counts_workgroups: status_line.is_some(), ..args.to_options(source)? };

    let recording = Recording::create(options)?;
    let mut command = Command::new(executable.as_ref().map_or(program, Executable::path));
    command.args(arguments);
    recording.configure_command(&mut command);
    let (exit_code, signal) = loader::configure_command(&mut command, recording.directory())
        .and_then(|()| supervise_program(command, &recording, status_line))
        .map_err(|error| make_start_error(program, error))?;

    let command = args.command.iter().map(|word| word.to_string_lossy().into()).collect();
    let report = recording.build_report(ProgramOutcome { command, exit_code, signal }, &budgets)?;
    let json_result = write_file(json_file, |out| write_json(out, &report));
    let html_result = write_file(html_file, |out| report.write_html(out));
    let mut summary = b"\n".to_vec();
    report.write_summary(&mut summary)?;
    // A closed standard error must not change the exit code.
    _ = io::stderr().write_all(&summary);
    json_result.and(html_result).map(|()| get_exit_status(&report))
}

impl Args {
    /// `source` is the program, if it is built from source.
    fn to_options(&self, source: Option<&Path>) -> Result<ProgramOptions> {
        // The program's processes read it again.
        read_simd_level()?;
        Ok(ProgramOptions {
            device: self.device.clone(),
            target: self.target.map(|id| id.target),
            mode: self.mode.into(),
            check: self.check,
            thread_count: self.threads,
            max_instruction_count: self.max_instructions,
            kernel_patterns: self.kernel.clone(),
            capture: self
                .capture
                .as_deref()
                .map(|path| self.prepare_capture(path, source))
                .transpose()?,
            counts_workgroups: false,
        })
    }

    fn prepare_capture(&self, directory: &Path, source: Option<&Path>) -> Result<CaptureOptions> {
        let directory = fs::create_dir_all(directory)
            .and_then(|()| tempfile::tempfile_in(directory))
            .and_then(|_| std::path::absolute(directory))
            .map_err(|error| {
                Error::usage(format!("cannot write in {}: {error}", directory.display()))
            })?;
        let launches = self.capture_launches.clone().unwrap_or_default();
        let source = source.map(std::path::absolute).transpose()?;
        Ok(CaptureOptions { directory, launches, source })
    }

    fn load_budgets(&self) -> Result<Vec<Budget>> {
        let mut budgets = self.budget.clone();
        if let Some(path) = &self.budgets {
            budgets.extend(read_budget_file(path)?);
        }
        match budgets.iter().find_map(Budget::find_timing_key) {
            Some(key) if Mode::from(self.mode) == Mode::Fast => {
                Err(Error::usage(format!("the budget {key} needs --mode timed or estimate")))
            }
            _ => Ok(budgets),
        }
    }

    /// The program's arguments count as inputs, since it may read them as files.
    fn check_output_paths(&self, mut input_paths: Vec<PathBuf>) -> Result {
        input_paths.extend(self.command.iter().map(PathBuf::from));
        input_paths.extend(self.budgets.clone());
        input_paths.extend(self.device.as_ref().and_then(Device::path).map(PathBuf::from));
        let outputs = [("--report", &self.report), ("--html", &self.html)];
        let outputs =
            outputs.into_iter().filter_map(|(option, path)| Some((option, path.as_deref()?)));
        check_outputs(outputs, &input_paths)
    }
}

fn build_source(path: &Path, target: Option<TargetId>, files: &InputFiles) -> Result<Executable> {
    let spec = ProgramSpec {
        inputs: vec![path.into()],
        target,
        warning_handler: Some(Arc::new(print_warning)),
        files: files.clone(),
        ..ProgramSpec::default()
    };
    spec.build_executable()
}

fn make_start_error(program: &Path, error: io::Error) -> Error {
    let name = program.display();
    let hint = if error.kind() == io::ErrorKind::NotFound
        && program.components().count() == 1
        && program.is_file()
    {
        format!("; it is not on PATH, so write ./{name}")
    } else {
        String::new()
    };
    Error::usage(format!("cannot run {name}: {error}{hint}"))
}

fn write_file(
    file: Option<OutputFile>,
    write_contents: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result {
    let Some(file) = file else { return Ok(()) };
    file.write(|file| {
        let mut out = BufWriter::new(file);
        write_contents(&mut out).and_then(|()| out.flush())
    })
}

/// An unimplemented function takes precedence, because it can be the cause of a finding.
fn get_exit_status(report: &ProgramReport) -> ExitStatus {
    match report.outcome.exit_code {
        _ if !report.unsupported.is_empty() || report.has_internal_error => ExitStatus::Unsupported,
        _ if report.has_failed() => ExitStatus::CheckFailed,
        0 if report.has_option_error => ExitStatus::UsageError,
        0 => ExitStatus::Success,
        exit_code => ExitStatus::Program(exit_code),
    }
}
