//! Compiles and links a whole HIP program.

mod command_line;
mod compile;
mod link;

use std::path::PathBuf;

use rayon::prelude::*;

use self::command_line::CommandLine;
pub use self::command_line::DEFAULT_PROGRAM_TARGET;
use crate::{
    clang::Clang, driver::BuildOptions, error::Result, language::Language, log::BuildLog,
    platform::Platform,
};

/// Builds `inputs`, which are sources, objects and libraries, into the bytes of an executable. With
/// `-shared` or `-c` among the flags, they are those of a shared library or an object.
pub fn build_program(
    inputs: &[PathBuf],
    options: &BuildOptions,
    log: &mut BuildLog,
) -> Result<Vec<u8>> {
    let command_line = &CommandLine::parse(inputs, options)?;
    let clang = &Clang::new(options.clang.as_deref())?;
    log.input_paths.push(clang.program.clone());
    // All sources get the same headers, since the ABI differs between versions of HIP.
    let result = Platform::try_each(
        clang,
        Language::Hip,
        &command_line.compile_flags,
        log,
        |platform, log| {
            let build =
                ProgramBuild { command_line, platform, clang_program: clang.program.clone() };
            let mut objects = build.compile_sources(log)?;
            if command_line.is_compile_only {
                return Ok(Ok(objects.remove(0)));
            }
            match build.link_objects(&objects, log) {
                // Only a missing function of the device libraries is a reason to try others.
                Err(error) if error.get_diagnostics().is_some_and(|text| text.contains("__oc")) => {
                    Err(error)
                }
                result => Ok(result),
            }
        },
    );
    result.flatten()
}

/// One attempt to build a program.
struct ProgramBuild<'a> {
    command_line: &'a CommandLine,
    platform: &'a Platform,
    clang_program: PathBuf,
}

impl ProgramBuild<'_> {
    fn compile_sources(&self, log: &mut BuildLog) -> Result<Vec<Vec<u8>>> {
        let outputs: Vec<_> = (self.command_line.sources.par_iter())
            .map(|source| {
                let mut log = BuildLog::default();
                self.compile_source(source, &mut log).map(|object| (object, log))
            })
            .collect::<Result<_>>()?;
        let merge_log = |(object, source_log): (_, BuildLog)| {
            log.input_paths.extend(source_log.input_paths);
            for warning in source_log.warnings {
                // The host's and each target's compilation often give the same warnings.
                if !log.warnings.contains(&warning) {
                    log.warnings.push(warning);
                }
            }
            object
        };
        Ok(outputs.into_iter().map(merge_log).collect())
    }
}
