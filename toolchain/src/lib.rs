//! Builds a source into a code object, or several into a program, with clang. The build goes through
//! assembly, whose comments mark the spills, and is cached. Where AMD's HIP headers and device
//! libraries are not installed, it uses those in `device/`.
//!
//! ```no_run
//! use wavetank_toolchain::{BuildLog, BuildOptions, Language, Source};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let source = Source::new("add.hip".into(), Language::Hip, std::fs::read("add.hip")?);
//! let options = BuildOptions { target: "gfx942".parse().ok(), ..BuildOptions::default() };
//! let code_object = source.build(&options, &mut BuildLog::default())?.code_object;
//! # Ok(()) }
//! ```

mod assembly;
mod built_in;
mod cache;
mod clang;
mod device_library;
mod diagnostics;
mod driver;
mod error;
mod file;
mod flags;
mod implicit_header;
mod includes;
mod installation;
mod language;
mod log;
mod platform;
mod program;
mod provenance;
mod step;
pub mod temporary;

pub use self::{
    diagnostics::AtomicRemark,
    driver::{BuildOptions, BuildOutput, Source},
    error::Error,
    file::{decode_text, get_parent_directory},
    language::Language,
    log::BuildLog,
    program::{DEFAULT_PROGRAM_TARGET, build_program},
    provenance::Provenance,
};
