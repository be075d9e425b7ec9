//! `wavetank build`: compiles and links a HIP program.

use std::{
    ffi::OsString,
    io::Write,
    path::{Path, PathBuf},
    sync::Arc,
};

use wavetank_isa::target::TargetId;
use wavetank_tools::{
    Result,
    input::{InputFiles, ProgramSpec, resolve_target, set_executable},
    render::text::escape_control_characters,
};

use crate::{
    input::{DeviceArgs, print_warning},
    output::{OutputFile, check_outputs},
};

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  wavetank build main.hip util.cpp -o app --device mi300x
  wavetank build *.hip -o app -- -Iinclude -fgpu-rdc --offload-arch=gfx90a,gfx1100")]
pub struct Args {
    /// Sources (.hip, .cu, .cpp, .c), objects and libraries
    #[arg(required = true, value_name = "SOURCE")]
    inputs: Vec<PathBuf>,
    /// The program to write
    #[arg(long, short, value_name = "PROGRAM")]
    output: PathBuf,
    /// The chip to build for, besides those of --offload-arch [default: gfx90a]
    #[arg(long)]
    target: Option<TargetId>,
    #[command(flatten)]
    device: DeviceArgs,
    /// The clang that builds sources [default: one on PATH or in ROCm]
    #[arg(long, value_name = "PROGRAM")]
    clang: Option<PathBuf>,
    /// Flags for clang, such as -Iinclude, -DTILE=16, -lm or -c
    #[arg(last = true, value_name = "FLAGS")]
    clang_flags: Vec<OsString>,
}

pub fn run_command(args: &Args, out: &mut dyn Write) -> Result {
    let spec = ProgramSpec {
        inputs: args.inputs.clone(),
        target: resolve_target(args.target, args.device.target())?,
        clang: args.clang.clone(),
        clang_flags: args.clang_flags.clone(),
        warning_handler: Some(Arc::new(print_warning)),
        files: InputFiles::default(),
    };
    spec.files.add_paths(&args.inputs);
    spec.files.add_paths(args.device.device().and_then(|device| device.path()));
    let check_output = || check_outputs([("--output", &*args.output)], &spec.files.list_paths());
    check_output()?;
    let bytes = spec.build()?;
    // Only now are the headers and libraries known.
    check_output()?;

    let has_flag = |flag: &str| args.clang_flags.iter().any(|actual| actual == flag);
    OutputFile::new(&args.output)?.write(|file| {
        file.write_all(&bytes)?;
        if has_flag("-c") { Ok(()) } else { set_executable(file) }
    })?;
    if !has_flag("-c") && !has_flag("-shared") && args.output.is_file() {
        let path = Path::new(".").join(&args.output).components().collect::<PathBuf>();
        let path = path.to_string_lossy();
        let path = shlex::try_quote(&path).unwrap_or_else(|_| path.clone());
        writeln!(
            out,
            "Built {0}. Without ROCm it needs wavetank as its libamdhip64:\nwavetank exec -- {0}",
            escape_control_characters(&path)
        )?;
    }
    Ok(())
}
