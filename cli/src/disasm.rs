//! `wavetank disasm`: a listing in llvm-objdump's layout.

use std::io::Write;

use wavetank_tools::{
    Result,
    disasm::{DisassemblyOptions, write_disassembly},
};

use crate::input;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: input::Args,
    #[command(flatten)]
    device: input::DeviceArgs,
    /// Show C++ names as they are written in the source
    #[arg(long, short = 'C')]
    demangle: bool,
}

pub fn run_command(args: &Args, out: &mut dyn Write) -> Result {
    let input = args.input.open_for(args.device.target())?;
    let options = DisassemblyOptions {
        selected_kernels_only: args.input.kernel.is_some() || args.input.nth.is_some(),
        demangle: args.demangle,
    };
    write_disassembly(out, &input, options)
}
