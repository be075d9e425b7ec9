//! A swizzle as text: sample lanes of the scaled and unscaled accesses, then a memory map of each.

use std::{
    collections::BTreeMap,
    io::{self, Write},
};

use super::{Access, FrameLocation, Swizzle};
use crate::render::text::{Align, pluralize, write_table};

/// The bytes in one row of a map.
const MAP_ROW_BYTES: u64 = 64;

impl Swizzle {
    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{}\n", format_heading(self))?;
        let accesses = self.list_accesses();
        write_lane_table(out, self, &accesses)?;
        for (name, access) in accesses {
            let lines = pluralize(access.lines.len() as u64, "cache line");
            writeln!(
                out,
                "\n{name}: {}, in {lines} of {} bytes",
                format_operands(access),
                self.line_bytes
            )?;
            write_memory_map(out, self, access)?;
        }
        let dword_legend = if self.dword_count > 1 { ", and a, b, c, d its dwords" } else { "" };
        writeln!(out, "\nA number is a lane{dword_legend}; * is several; > starts a cache line.")
    }
}

fn format_heading(Swizzle { target, wave_size, buffer, is_scratch, .. }: &Swizzle) -> String {
    let layout = match buffer.element_size() {
        Some(element) => {
            format!("{} records interleaved {element} bytes at a time", buffer.index_stride())
        }
        None => "not swizzled".into(),
    };
    let index =
        if buffer.add_tid_enable() { "a record for each lane" } else { "one record for all lanes" };
    let (base, stride) = (buffer.base(), buffer.stride());
    let mut heading =
        format!("{target}, wave{wave_size}: base {base:#x}, stride {stride}, {layout}, {index}");
    if !buffer.is_bound() {
        heading += "\nword 3 has format 0 or an image type, so no access reaches these addresses";
    }
    if *is_scratch {
        heading += &format!(
            "\naddress = base + soffset + offset / 4 * {} + lane * 4 + offset % 4",
            4 * wave_size
        );
        if target.has_architected_flat_scratch() {
            heading += &format!(
                "\n{target} spills with scratch_*, which has this layout but no soffset to scale"
            );
        }
    }
    heading
}

fn format_operands(access: &Access) -> String {
    format!("soffset {:#x}, offset {}", access.soffset, access.offset)
}

fn write_lane_table(
    out: &mut dyn Write,
    swizzle: &Swizzle,
    accesses: &[(&str, &Access)],
) -> io::Result<()> {
    let last_lane = swizzle.wave_size as usize - 1;
    let mut rows = Vec::new();
    let lanes = match swizzle.listed_lane {
        Some(lane) => vec![lane as usize],
        None => vec![0, 1, 2, last_lane - 1, last_lane],
    };
    for lane in lanes {
        for dword in 0..swizzle.dword_count as usize {
            let cells = accesses
                .iter()
                .map(|(_, access)| describe_address(swizzle, access.addresses[lane][dword]));
            rows.push([lane.to_string(), dword.to_string()].into_iter().chain(cells).collect());
        }
    }
    let mut columns = vec![("Lane", Align::Right), ("Dword", Align::Right)];
    columns.extend(accesses.iter().map(|&(name, _)| (name, Align::Left)));
    write_table(out, &columns, &rows)
}

/// Formats `address`, with its lane and frame offset if it has them.
fn describe_address(swizzle: &Swizzle, address: u64) -> String {
    match swizzle.locate_address(address) {
        Some(FrameLocation { lane, offset }) => {
            format!("{address:#x} = byte {offset} of lane {lane}")
        }
        None => format!("{address:#x}"),
    }
}

fn write_memory_map(out: &mut dyn Write, swizzle: &Swizzle, access: &Access) -> io::Result<()> {
    let row_bytes = MAP_ROW_BYTES.min(swizzle.line_bytes.into());
    let mut cells = BTreeMap::new();
    for (lane, addresses) in access.addresses.iter().enumerate() {
        for (letter, address) in ('a'..).zip(addresses) {
            let name =
                if swizzle.dword_count > 1 { format!("{lane}{letter}") } else { lane.to_string() };
            cells.entry(address / 4).and_modify(|cell| *cell = "*".into()).or_insert(name);
        }
    }
    let width = if swizzle.dword_count > 1 { 4 } else { 3 };
    for &line in &access.lines {
        for row in (line..line + u64::from(swizzle.line_bytes)).step_by(row_bytes as usize) {
            write!(out, "{} {row:#08x} ", if row == line { '>' } else { ' ' })?;
            for dword in row / 4..(row + row_bytes) / 4 {
                write!(out, "{:>width$}", cells.get(&dword).map_or(".", String::as_str))?;
            }
            writeln!(out)?;
        }
    }
    Ok(())
}
