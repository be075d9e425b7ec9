//! Buffered `printf`: waves append records to a buffer, which the host prints after the launch.
//!
//! The buffer starts with its used size and its capacity. The formats are in the code object's
//! metadata, and show whether the records are OpenCL's or those of HIP's `-mprintf-kind=buffered`.

use std::collections::HashMap;

use wavetank_isa::object::CodeObject;

use super::format::{PackedArguments, SizedArguments, format_text, list_string_flags};
use crate::error::Error;
use crate::memory::layout::Region;
use crate::memory::{AddressSpace, AllocationKind, Buffer};
use crate::output::{OutputSink, OutputStream};

/// Most of it takes no memory until it is written. `printf` returns -1 when the buffer is full.
const BUFFER_BYTES: usize = 1 << 30;

const HEADER_BYTES: usize = 8;

/// The start of the buffer is filled with this, which shows what a wave has left unwritten.
const UNWRITTEN_DWORD: [u8; 4] = [0xa7, 0x00, 0xd3, 0xff];

/// The size of ROCm's whole buffer.
const FILLED_BYTES: usize = 4 << 20;

// The first dword of a HIP record holds its size above these flags.
const STDERR_FLAG: u32 = 1;
const HASHED_FORMAT_FLAG: u32 = 2;

pub(super) fn map_buffer(address_space: &mut AddressSpace) -> Result<(), Error> {
    let address = Region::Printf.address();
    if address_space.get_allocation(address).is_none() {
        let mut buffer =
            Buffer::map_sparse(BUFFER_BYTES).map_err(Error::from_allocation(BUFFER_BYTES))?;
        buffer[..FILLED_BYTES].as_chunks_mut().0.fill(UNWRITTEN_DWORD);
        let header = [0, (BUFFER_BYTES - HEADER_BYTES) as u32];
        buffer[..HEADER_BYTES].copy_from_slice(bytemuck::bytes_of(&header));
        address_space.map_buffer(address, AllocationKind::PrintfBuffer, buffer);
    }
    Ok(())
}

/// Prints and discards the records that a kernel of `object` has written.
pub fn flush_printf_buffer(
    object: &CodeObject,
    address_space: &mut AddressSpace,
    output: Option<OutputSink>,
) -> Result<(), Error> {
    let address = Region::Printf.address();
    let used_bytes = address_space.get_bytes(address, 4).map_or(0, read_dword) as usize;
    let Some(buffer) = (used_bytes > 0).then(|| address_space.unmap_buffer(address)).flatten()
    else {
        return Ok(());
    };
    let Some(OutputSink(write_text)) = output else { return Ok(()) };
    let formats = FormatTable::parse(&object.read_printf_formats()?);
    let mut records = &buffer[HEADER_BYTES..][..used_bytes.min(BUFFER_BYTES - HEADER_BYTES)];
    while let Some(first_dword) = records.split_off(..4).map(read_dword) {
        // A launch that faults can leave a record reserved and unwritten.
        if [0, u32::from_le_bytes(UNWRITTEN_DWORD)].contains(&first_dword) {
            continue;
        }
        let Some((stream, text)) = formats.format_record(first_dword, &mut records) else { break };
        write_text(stream, &text);
    }
    Ok(())
}

fn read_dword(bytes: &[u8]) -> u32 {
    bytemuck::pod_read_unaligned(bytes)
}

#[derive(Default)]
struct FormatTable<'a> {
    /// OpenCL's, by id: the format and the size of each argument.
    by_id: HashMap<u32, (Vec<u8>, Vec<usize>)>,
    /// HIP's, by hash.
    by_hash: HashMap<u64, &'a [u8]>,
}

impl<'a> FormatTable<'a> {
    /// Skips a malformed entry, whose records then end the output.
    fn parse(entries: &[&'a [u8]]) -> Self {
        let mut table = Self::default();
        for entry in entries {
            table.insert_entry(entry);
        }
        table
    }

    /// `entry` is `ID:COUNT:SIZE:...:FORMAT` for OpenCL, and `0:0:HASH,FORMAT` for HIP.
    fn insert_entry(&mut self, mut entry: &'a [u8]) -> Option<()> {
        let mut take_number = |delimiter: u8, radix: u32| {
            let digits = entry.split_off(..entry.iter().position(|&byte| byte == delimiter)?)?;
            entry.split_off_first();
            u64::from_str_radix(str::from_utf8(digits).ok()?, radix).ok()
        };
        let (id, argument_count) = (take_number(b':', 10)?, take_number(b':', 10)?);
        if id == 0 {
            let hash = take_number(b',', 16)?;
            self.by_hash.insert(hash, entry);
        } else {
            let sizes = (0..argument_count).map(|_| Some(take_number(b':', 10)? as u32 as usize));
            let sizes = sizes.collect::<Option<_>>()?;
            self.by_id.insert(id as u32, (unescape_format(entry), sizes));
        }
        Some(())
    }

    /// Consumes the rest of the record that starts with `first_dword`. `None` if it is malformed.
    fn format_record(
        &self,
        first_dword: u32,
        records: &mut &[u8],
    ) -> Option<(OutputStream, Vec<u8>)> {
        if let Some((format, sizes)) = self.by_id.get(&first_dword) {
            let record = records.split_off(..sizes.iter().sum())?;
            let mut arguments = split_arguments(record, sizes, &list_string_flags(format));
            return Some((OutputStream::Stdout, format_text(format, &mut arguments)));
        }
        if self.by_hash.is_empty() {
            return None;
        }
        let mut record = records.split_off(..(first_dword as usize >> 2).checked_sub(4)?)?;
        let hash = match first_dword & HASHED_FORMAT_FLAG {
            0 => None,
            _ => Some(bytemuck::pod_read_unaligned(record.split_off(..8)?)),
        };
        let mut arguments = PackedArguments(record);
        let format = match hash {
            Some(hash) => self.by_hash.get(&hash).copied().unwrap_or_default(),
            None => arguments.take_string(),
        };
        let is_stderr = first_dword & STDERR_FLAG != 0;
        let stream = if is_stderr { OutputStream::Stderr } else { OutputStream::Stdout };
        Some((stream, format_text(format, &mut arguments)))
    }
}

/// Splits an OpenCL record, whose size is the sum of `sizes`.
///
/// LLVM 22 omits the terminator of a string whose length is a multiple of 4, but counts it in
/// `sizes`. Each such string moves the later arguments, and leaves a dword unwritten at the end.
fn split_arguments<'a>(
    mut record: &'a [u8],
    sizes: &[usize],
    string_flags: &[bool],
) -> SizedArguments<'a> {
    let may_be_short = |index: usize| string_flags.get(index) == Some(&true) && sizes[index] >= 8;
    let mut candidate_count = (0..sizes.len()).filter(|&index| may_be_short(index)).count();
    let mut short_count = record.rchunks(4).take_while(|&dword| dword == UNWRITTEN_DWORD).count();
    let take_argument = |(index, &size_bytes): (usize, &usize)| {
        let is_short = may_be_short(index)
            && match &record[size_bytes - 4..size_bytes] {
                _ if short_count >= candidate_count => true,
                // The end of a longer string: text, and then padding.
                [b'\t' | b'\n' | b' '.., .., 0] => false,
                [_, .., 0] => short_count > 0,
                _ => true,
            };
        candidate_count -= usize::from(may_be_short(index));
        short_count = short_count.saturating_sub(is_short.into());
        record.split_off(..size_bytes - 4 * usize::from(is_short)).unwrap_or_default()
    };
    SizedArguments(sizes.iter().enumerate().map(take_argument).collect())
}

/// Reverses LLVM's escapes, among which there is none for the backslash.
fn unescape_format(mut escaped: &[u8]) -> Vec<u8> {
    let mut format = Vec::new();
    loop {
        let byte;
        (byte, escaped) = match escaped {
            [b'\\', b'a', rest @ ..] => (0x07, rest),
            [b'\\', b'b', rest @ ..] => (0x08, rest),
            [b'\\', b'f', rest @ ..] => (0x0c, rest),
            [b'\\', b'n', rest @ ..] => (b'\n', rest),
            [b'\\', b'r', rest @ ..] => (b'\r', rest),
            [b'\\', b'v', rest @ ..] => (0x0b, rest),
            [b'\\', b'7', b'2', rest @ ..] => (b':', rest),
            [byte, rest @ ..] => (*byte, rest),
            [] => return format,
        };
        format.push(byte);
    }
}
