use std::{
    io::{self, BufWriter, Write},
    process::ExitCode,
};

use clap::Parser;
use wavetank::{Cli, Error, ExitStatus, IgnoreBrokenPipe};
#[cfg(has_hip_runtime)]
use wavetank_hip as _;
use wavetank_tools::render::text::escape_lines;

/// The linker names no program interpreter in a shared library. See `build.rs`.
#[cfg(has_hip_runtime)]
#[allow(unsafe_code)]
#[used]
// SAFETY: the section holds only this C string, as the ELF specification requires.
#[unsafe(link_section = ".interp")]
static PROGRAM_INTERPRETER: [u8; INTERPRETER_PATH.len()] =
    *INTERPRETER_PATH.as_bytes().first_chunk().unwrap();
#[cfg(has_hip_runtime)]
const INTERPRETER_PATH: &str = concat!(env!("PROGRAM_INTERPRETER"), "\0");

fn main() -> ExitCode {
    let command = Cli::parse().command;
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    #[cfg(unix)]
    let result = wavetank::with_signal_cleanup(|| command.run(&mut out));
    #[cfg(not(unix))]
    let result = command.run(&mut out);
    let flushed = IgnoreBrokenPipe(out).flush();
    match result.and_then(|status| Ok(flushed.map(|()| status)?)) {
        Ok(status) => ExitCode::from(status.to_code()),
        Err(Error::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(error) => {
            // If this stream is closed too, only the exit code reports the error.
            _ = writeln!(io::stderr(), "error: {}", escape_lines(&error.to_string()));
            ExitCode::from(ExitStatus::from_error(&error).to_code())
        }
    }
}
