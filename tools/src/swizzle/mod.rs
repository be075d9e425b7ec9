//! The address of each lane of one buffer access, computed by the emulator's addressing code.

mod diagram;

use std::collections::BTreeSet;

use serde::{Serialize, Serializer};
use wavetank_emu::BufferDescriptor;
use wavetank_isa::target::{Family, Target};

use crate::{
    Error, Result,
    input::{get_dialect, resolve_wave_size},
    render::SCHEMA_VERSION,
};

/// The maximum of a buffer instruction's 12-bit offset.
const MAX_OFFSET: u32 = 4095;

/// The valid values of [`SwizzleOptions::cache_line_bytes`].
pub const CACHE_LINE_SIZES: [u32; 4] = [32, 64, 128, 256];

#[derive(Clone, Copy, Debug)]
pub struct SwizzleOptions {
    pub target: Target,
    /// The default is the target's default wave size.
    pub lane_count: Option<u32>,
    /// The lane that the text lists. The default is the first three and the last two.
    pub lane: Option<u32>,
    /// The byte offset in each lane's data. The default is 4096, or 0 if `soffset` or
    /// `descriptor_words` is set.
    pub offset: Option<u32>,
    pub soffset: Option<u32>,
    /// Dwords per lane, from 1 to 4.
    pub dword_count: u32,
    /// The default is the scratch descriptor, at address 0.
    pub descriptor_words: Option<[u32; 4]>,
    /// The default is the line size of the target's vector cache.
    pub cache_line_bytes: Option<u32>,
}

#[derive(Serialize)]
pub struct Swizzle {
    schema: u32,
    pub target: Target,
    pub wave_size: u32,
    #[serde(skip)]
    listed_lane: Option<u32>,
    #[serde(rename = "descriptor", serialize_with = "serialize_words")]
    pub buffer: BufferDescriptor,
    /// Whether lanes are interleaved as in scratch, so that every address belongs to one lane.
    pub is_scratch: bool,
    #[serde(rename = "dwords")]
    pub dword_count: u32,
    pub line_bytes: u32,
    pub access: Access,
    /// The same access with a per-lane offset in `soffset` without scaling, where that differs.
    pub unscaled: Option<Access>,
}

#[derive(Serialize)]
pub struct Access {
    pub offset: u32,
    pub soffset: u32,
    /// For each lane, the address of each dword.
    pub addresses: Vec<Vec<u64>>,
    /// The first address of each cache line that is accessed.
    pub lines: BTreeSet<u64>,
}

/// A byte of one lane's data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FrameLocation {
    /// Without the swizzle, this can exceed the wave's last lane.
    pub lane: u64,
    pub offset: u64,
}

impl Swizzle {
    pub fn compute(options: &SwizzleOptions) -> Result<Self> {
        let SwizzleOptions { target, dword_count, .. } = *options;
        let line_bytes = options.cache_line_bytes.unwrap_or(get_vector_cache_line_bytes(target));
        if !(1..=4).contains(&dword_count) || !CACHE_LINE_SIZES.contains(&line_bytes) {
            return Err(Error::usage(format!(
                "expected dword_count from 1 to 4 and cache_line_bytes in {CACHE_LINE_SIZES:?}, got {dword_count} and {line_bytes}"
            )));
        }
        let dialect = get_dialect(target, resolve_wave_size(target, options.lane_count)?)?;
        let lane_count = dialect.wave.lane_count();
        if let Some(lane) = options.lane.filter(|&lane| lane >= lane_count) {
            return Err(Error::usage(format!(
                "expected --lane from 0 to {} in a wave of {lane_count}, got {lane}",
                lane_count - 1
            )));
        }
        let scratch = BufferDescriptor::scratch(0, dialect);
        let words = options.descriptor_words.unwrap_or(scratch.words);
        let buffer = BufferDescriptor { words, ..scratch };
        let compute_access = |(offset, soffset): (u32, u32)| {
            let list_addresses = |lane| {
                (0..dword_count)
                    .map(|dword| buffer.address(lane, 0, offset + 4 * dword, soffset))
                    .collect()
            };
            let addresses: Vec<Vec<_>> = (0..lane_count).map(list_addresses).collect();
            let bytes = addresses.iter().flatten().flat_map(|&address| [address, address + 3]);
            let lines = bytes.map(|byte| byte - byte % u64::from(line_bytes)).collect();
            Access { offset, soffset, addresses, lines }
        };

        let is_default = options.soffset.is_none() && options.descriptor_words.is_none();
        let offset = options.offset.unwrap_or(if is_default { MAX_OFFSET + 1 } else { 0 });
        let soffset = options.soffset.unwrap_or(0);
        let scale = if buffer.element_size().is_some() { buffer.index_stride() } else { 1 };
        let legalized = legalize_offsets(offset, soffset, dword_count, buffer, scale)?;
        let unscaled = match soffset {
            0 => Some((0, offset)),
            _ if legalized != (offset, soffset) => Some((0, soffset.wrapping_add(offset))),
            _ => soffset.is_multiple_of(4 * scale).then_some((offset, soffset / scale)),
        };
        let get_layout = |buffer: BufferDescriptor| {
            (buffer.element_size(), buffer.index_stride(), buffer.add_tid_enable())
        };
        Ok(Self {
            schema: SCHEMA_VERSION,
            target,
            wave_size: lane_count,
            listed_lane: options.lane,
            buffer,
            is_scratch: get_layout(buffer) == get_layout(scratch),
            dword_count,
            line_bytes,
            access: compute_access(legalized),
            unscaled: unscaled.filter(|&pair| scale > 1 && pair != legalized).map(compute_access),
        })
    }

    /// The access, then the unscaled one if there is one, each with its name in the text.
    pub fn list_accesses(&self) -> Vec<(&'static str, &Access)> {
        match &self.unscaled {
            Some(unscaled) => vec![("Right", &self.access), ("Unscaled", unscaled)],
            None => vec![("Access", &self.access)],
        }
    }

    /// Returns `None` unless the buffer is scratch, or has a contiguous record for each lane.
    pub fn locate_address(&self, address: u64) -> Option<FrameLocation> {
        let (buffer, offset) = (self.buffer, address.checked_sub(self.buffer.base())?);
        if self.is_scratch {
            let row_bytes = 4 * u64::from(self.wave_size);
            let lane = offset % row_bytes / 4;
            return Some(FrameLocation { lane, offset: offset / row_bytes * 4 + offset % 4 });
        }
        let stride = u64::from(buffer.stride());
        let has_records = buffer.element_size().is_none() && buffer.add_tid_enable() && stride > 0;
        has_records.then(|| FrameLocation { lane: offset / stride, offset: offset % stride })
    }
}

/// Returns the instruction's offset and `soffset`. If the last dword is beyond [`MAX_OFFSET`],
/// the whole elements of `offset` move to `soffset`, multiplied by `scale`.
fn legalize_offsets(
    offset: u32,
    soffset: u32,
    dword_count: u32,
    buffer: BufferDescriptor,
    scale: u32,
) -> Result<(u32, u32)> {
    if offset <= MAX_OFFSET - 4 * (dword_count - 1) {
        return Ok((offset, soffset));
    }
    let remainder = offset % buffer.element_size().unwrap_or(1);
    let new_soffset =
        (offset - remainder).checked_mul(scale).and_then(|scaled| scaled.checked_add(soffset));
    let new_soffset = new_soffset.ok_or_else(|| {
        let max_offset = (u32::MAX - soffset) / scale;
        Error::usage(format!("--offset {offset} does not fit in soffset; the most is {max_offset}"))
    })?;
    Ok((remainder, new_soffset))
}

/// From AMD's `kfd_crat.c` in Linux, and for gfx942 from ROCm Compute Profiler's metrics.
fn get_vector_cache_line_bytes(target: Target) -> u32 {
    if target.family() >= Family::Gfx942 { 128 } else { 64 }
}

fn serialize_words<S: Serializer>(
    buffer: &BufferDescriptor,
    serializer: S,
) -> std::result::Result<S::Ok, S::Error> {
    buffer.words.serialize(serializer)
}
