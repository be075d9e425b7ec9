//! The options that name an input, which is a built-in workload or a file.
//!
//! ```no_run
//! # fn example(args: wavetank::input::Args) -> wavetank::Result {
//! let input = args.open()?;
//! let objects = input.objects()?;
//! let kernel = input.kernel(&objects)?;
//! # Ok(()) }
//! ```

use std::{
    ffi::OsString,
    io::{self, Write},
    num::NonZeroUsize,
    path::PathBuf,
    sync::Arc,
};

use wavetank_emu::Device;
use wavetank_isa::target::{Target, TargetId};
use wavetank_tools::{
    Result,
    input::{Assignment, Input, InputSpec},
    launch_file,
    render::text::escape_lines,
};

#[derive(Clone, Debug, clap::Args)]
#[group(id = "input-options")]
pub struct Args {
    /// A built-in workload's name, or a code object, offload bundle, HIP program or library, Triton .hsaco or cache directory, .cl, .hip, .cu, .ll or .s source, or .toml launch file
    pub input: PathBuf,
    /// A workload's parameter; `wavetank workloads` lists them
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<Assignment>,
    /// A kernel's mangled or demangled name, or a glob
    #[arg(long, value_name = "NAME")]
    pub kernel: Option<String>,
    /// Take the Nth of the kernels that match, from 1, where names repeat
    #[arg(long, value_name = "N")]
    pub nth: Option<NonZeroUsize>,
    /// The chip to build for or to take from a bundle, such as gfx90a or gfx90a:xnack- [default for a workload: gfx900]
    #[arg(long)]
    pub target: Option<TargetId>,
    /// The clang that builds sources [default: one on PATH or in ROCm]
    #[arg(long, value_name = "PROGRAM")]
    pub clang: Option<PathBuf>,
    /// Flags for clang, such as -O1 or -DTILE=16
    #[arg(last = true, value_name = "CLANG_FLAGS")]
    pub clang_flags: Vec<OsString>,
}

impl Args {
    pub fn open(&self) -> Result<Input> {
        self.open_for(None)
    }

    /// Opens the input for `--target`, or else for `device_target`.
    pub fn open_for(&self, device_target: Option<Target>) -> Result<Input> {
        launch_file::open_input(self.to_spec(), device_target)
    }

    pub(crate) fn to_spec(&self) -> InputSpec {
        InputSpec {
            path: self.input.clone(),
            parameters: self.set.clone(),
            kernel: self.kernel.clone(),
            nth: self.nth,
            target: self.target,
            clang: self.clang.clone(),
            clang_flags: self.clang_flags.clone(),
            warning_handler: Some(Arc::new(print_warning)),
            ..InputSpec::default()
        }
    }
}

pub(crate) fn print_warning(warning: &str) {
    // A closed standard error must not fail the build.
    _ = writeln!(io::stderr(), "{}", escape_lines(warning));
}

/// `--device`, for commands that run nothing.
#[derive(Clone, Debug, clap::Args)]
pub struct DeviceArgs {
    /// A GPU, such as mi210, in place of --target
    #[arg(long)]
    device: Option<Device>,
}

impl DeviceArgs {
    pub fn device(&self) -> Option<&Device> {
        self.device.as_ref()
    }

    pub fn target(&self) -> Option<Target> {
        self.device.as_ref().map(|device| device.target)
    }
}
