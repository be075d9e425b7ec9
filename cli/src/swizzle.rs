//! `wavetank swizzle`: the address of each lane of one buffer access.

use std::{io::Write, num::ParseIntError};

use wavetank_isa::target::TargetId;
use wavetank_tools::{
    Result,
    input::resolve_target,
    render::write_json,
    swizzle::{CACHE_LINE_SIZES, Swizzle, SwizzleOptions},
};
use wavetank_workloads::Workload;

use crate::input;

#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  wavetank swizzle --offset 4092 --dwords 2\n  wavetank swizzle --target gfx1030 --offset 4096\n  wavetank swizzle --descriptor 0,0x100000,64,0x800000 --offset 4"
)]
pub struct Args {
    /// Bytes into each lane's data; past 4095 they move to soffset [default: 4096, or 0 with --soffset or --descriptor]
    #[arg(long, value_name = "BYTES", value_parser = parse_number)]
    offset: Option<u32>,
    /// The scalar offset, which is added after the swizzle
    #[arg(long, value_name = "BYTES", value_parser = parse_number)]
    soffset: Option<u32>,
    /// The lane whose address is listed [default: the first three and the last two]
    #[arg(long)]
    lane: Option<u32>,
    /// The dwords that each lane moves
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=4))]
    dwords: u32,
    /// The four dwords of a buffer descriptor [default: the scratch descriptor, at address 0]
    #[arg(long, value_name = "W0,W1,W2,W3", value_parser = parse_descriptor)]
    descriptor: Option<[u32; 4]>,
    /// The chip whose descriptor format applies [default: gfx900]
    #[arg(long)]
    target: Option<TargetId>,
    #[command(flatten)]
    device: input::DeviceArgs,
    /// Lanes in a wave, 32 or 64 [default: the target's usual]
    #[arg(long, value_name = "LANES")]
    wave: Option<u32>,
    /// Bytes in a cache line [default: 64, or 128 from gfx942 and gfx10]
    #[arg(long, value_name = "BYTES", value_parser = parse_line_bytes)]
    line: Option<u32>,
    /// Print the addresses as JSON
    #[arg(long)]
    json: bool,
}

fn parse_number(text: &str) -> std::result::Result<u32, ParseIntError> {
    let text = text.trim().to_ascii_lowercase();
    text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u32::from_str_radix(digits, 16))
}

fn parse_descriptor(text: &str) -> std::result::Result<[u32; 4], &'static str> {
    let words: Option<Vec<_>> = text.split(',').map(|word| parse_number(word).ok()).collect();
    words
        .and_then(|words| words.try_into().ok())
        .ok_or("give four 32-bit numbers, with commas between them")
}

fn parse_line_bytes(text: &str) -> std::result::Result<u32, &'static str> {
    let bytes = parse_number(text).ok().filter(|bytes| CACHE_LINE_SIZES.contains(bytes));
    bytes.ok_or("the choices are 32, 64, 128 and 256")
}

pub fn run_command(args: &Args, out: &mut dyn Write) -> Result {
    let target_id = resolve_target(args.target, args.device.target())?;
    let swizzle = Swizzle::compute(&SwizzleOptions {
        target: target_id.map_or(Workload::default_target(), |id| id.target),
        lane_count: args.wave,
        lane: args.lane,
        offset: args.offset,
        soffset: args.soffset,
        dword_count: args.dwords,
        descriptor_words: args.descriptor,
        cache_line_bytes: args.line,
    })?;
    Ok(if args.json { write_json(out, &swizzle) } else { swizzle.write_text(out) }?)
}
