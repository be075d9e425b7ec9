//! `wavetank occupancy`: the calculator, and its tables.

use std::io::Write;

use wavetank_isa::target::TargetId;
use wavetank_tools::{
    Result,
    occupancy::{OccupancySpec, Resource, parse_block_size},
    render::write_json,
};

use crate::input::DeviceArgs;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The chip, such as gfx942 or gfx11-generic
    #[arg(long)]
    target: Option<TargetId>,
    #[command(flatten)]
    device: DeviceArgs,
    /// Lanes in a wave, 32 or 64 [default: 32 from gfx10, else 64]
    #[arg(long, value_name = "LANES")]
    wave: Option<u32>,
    /// From gfx10, hold each workgroup on one CU and not on a WGP, as -mcumode does
    #[arg(long)]
    cu_mode: bool,
    /// VGPRs, without AGPRs
    #[arg(long, value_name = "N", default_value_t)]
    vgprs: u32,
    /// AGPRs
    #[arg(long, value_name = "N", default_value_t)]
    agprs: u32,
    /// SGPRs, with VCC and the other special ones (the compiler's TotalSGPRs)
    #[arg(long, value_name = "N", default_value_t)]
    sgprs: u32,
    /// Dynamic LDS for each workgroup, which the compiler cannot see
    #[arg(long, value_name = "BYTES", default_value_t)]
    lds: u32,
    /// LDS that the kernel declares
    #[arg(long, value_name = "BYTES", default_value_t)]
    static_lds: u32,
    /// Scratch for each lane (the compiler's ScratchSize)
    #[arg(long, value_name = "BYTES", default_value_t)]
    scratch: u64,
    /// Work-items in a workgroup, and the kernel's declared bound [default: a wave for each SIMD]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = parse_block_size)]
    block: Option<u32>,
    /// The kernel declares exactly this block, as with reqd_work_group_size, not just a bound
    #[arg(long, requires = "block")]
    exact_block: bool,
    /// List the least and most of a resource for each occupancy
    #[arg(long, value_name = "RESOURCE", num_args = 0..=1, default_missing_value = "vgprs", ignore_case = true)]
    table: Option<TableResource>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum TableResource {
    Vgprs,
    Sgprs,
    Lds,
}

impl From<TableResource> for Resource {
    fn from(resource: TableResource) -> Self {
        match resource {
            TableResource::Vgprs => Self::Vgprs,
            TableResource::Sgprs => Self::Sgprs,
            TableResource::Lds => Self::Lds,
        }
    }
}

pub fn run_command(args: &Args, out: &mut dyn Write) -> Result {
    let spec = OccupancySpec {
        target: args.target,
        device: args.device.device().cloned(),
        lane_count: args.wave,
        is_cu_mode: args.cu_mode,
        vgprs: args.vgprs,
        agprs: args.agprs,
        sgprs: args.sgprs,
        dynamic_lds_bytes: args.lds,
        static_lds_bytes: args.static_lds,
        scratch_bytes: args.scratch,
        block: args.block,
        is_block_exact: args.exact_block,
    };
    let calculation = spec.calculate()?;
    Ok(match (args.table.map(|resource| calculation.compute_table(resource.into())), args.json) {
        (Some(table), true) => write_json(out, &table),
        (Some(table), false) => table.write_text(out),
        (None, true) => write_json(out, &calculation.report),
        (None, false) => calculation.write_text(out),
    }?)
}
