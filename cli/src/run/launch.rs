//! The options that give the dimensions and the arguments of a launch.

use std::path::PathBuf;

use wavetank_tools::launch::{ArgumentSpec, Extent, LaunchSpec};

#[derive(Clone, Debug, clap::Args)]
#[group(id = "launch-options")]
pub struct Args {
    /// Workgroups along each axis [default for a workload: its own]
    #[arg(long, value_name = "X[,Y[,Z]]")]
    pub grid: Option<Extent>,
    /// Work-items in a workgroup along each axis [default: a workload's own, or what the kernel requires]
    #[arg(long, value_name = "X[,Y[,Z]]")]
    pub block: Option<Extent>,
    /// Dynamic LDS for each workgroup
    #[arg(long, value_name = "BYTES")]
    pub lds: Option<u32>,
    /// Stack for each lane, for a kernel with a dynamic stack [default: 1024]
    #[arg(long, value_name = "BYTES")]
    pub stack: Option<u32>,
    /// Build this source in place of a launch file's input, as for a captured launch
    #[arg(long, value_name = "FILE")]
    pub source: Option<PathBuf>,
    /// One for each explicit argument, in order [default for a workload: its own]
    ///
    /// u32:7, f32:1.5    a scalar: u8 i8 u16 i16 u32 i32 u64 i64 f16 bf16 f32 f64
    /// f32x1024          a buffer of zeros; add :iota, :random or :VALUE to fill it
    /// @in.npy, @in.bin  a buffer from a NumPy or raw file
    /// local:2048        an OpenCL local pointer to so many bytes
    /// bytes:07000000    a structure by value, in hexadecimal
    /// null              a null pointer
    #[arg(long = "arg", value_name = "SPEC", verbatim_doc_comment)]
    pub arguments: Vec<ArgumentSpec>,
}

impl From<&Args> for LaunchSpec {
    fn from(args: &Args) -> Self {
        Self {
            grid: args.grid,
            block: args.block,
            dynamic_lds_bytes: args.lds,
            stack_bytes: args.stack,
            arguments: args.arguments.clone(),
            source: args.source.clone(),
            capture: None,
        }
    }
}
