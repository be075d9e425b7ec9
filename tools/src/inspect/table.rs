//! One row for each kernel, as a table or as CSV.

use std::{
    borrow::Cow,
    io::{self, Write},
};

use serde::Serialize;
use wavetank_isa::object::UpperBounds;

use super::{Entry, layout::KernelTable};
use crate::{
    occupancy::explain::get_limiter_name,
    render::text::{Align::*, escape_control_characters, format_thousands, pluralize},
};

const AGPR_SPILLS_HEADING: &str = "To AGPRs";

/// `total_count` is the number of kernels in `file` before filtering.
pub fn write_kernel_table(
    out: &mut dyn Write,
    file: &str,
    total_count: usize,
    entries: &[Entry],
) -> io::Result<()> {
    let filtered_prefix = if entries.len() < total_count {
        format!("{} of ", format_thousands(entries.len() as u64))
    } else {
        String::new()
    };
    writeln!(out, "{file}: {filtered_prefix}{}", pluralize(total_count as u64, "kernel"))?;
    if entries.is_empty() {
        return Ok(());
    }
    let mut columns = vec![
        ("Target", Left),
        ("Block", Right),
        ("VGPRs", Right),
        ("AGPRs", Right),
        ("SGPRs", Right),
        ("LDS", Right),
        ("Scratch", Right),
        ("Spills V/S", Right),
        (AGPR_SPILLS_HEADING, Right),
        ("Waves", Right),
        ("LLVM", Right),
        ("Limit", Left),
        ("Kernel", Left),
    ];
    let has_entry = |predicate: fn(&Entry) -> bool| entries.iter().any(predicate);
    let has_agpr_spills = has_entry(|entry| entry.resources.vgpr_spills_to_agprs > Some(0));
    if !has_agpr_spills {
        columns.retain(|&(heading, _)| heading != AGPR_SPILLS_HEADING);
    }
    let rows: Vec<_> =
        entries.iter().map(|entry| format_table_row(entry, has_agpr_spills)).collect();
    writeln!(out)?;
    KernelTable { columns, rows }.write_fitted(out)?;

    if has_agpr_spills {
        writeln!(out, "{AGPR_SPILLS_HEADING} counts the VGPRs that are spilled to AGPRs.")?;
    }
    if has_entry(|entry| entry.resources.upper_bounds != UpperBounds::default()) {
        writeln!(out, "<= marks a count that the file holds only in rounded form.")?;
    }
    if has_entry(|entry| entry.resources.vgpr_spills.is_none()) {
        writeln!(out, "? marks a count that the file does not hold.")?;
    }
    if has_entry(|entry| entry.kernel_ref.kernel.uses_dynamic_stack()) {
        writeln!(out, "+ marks scratch that a dynamic stack adds to.")?;
    }
    Ok(())
}

fn format_table_row(entry: &Entry, has_agpr_spills: bool) -> Vec<String> {
    let (used, occupancy) = (&entry.resources, &entry.occupancy.occupancy);
    let format_bounded = |count: u32, is_upper_bound| {
        if is_upper_bound { format!("<={count}") } else { count.to_string() }
    };
    let format_optional = |count: Option<u32>| count.map_or("?".into(), |count| count.to_string());
    let is_full = occupancy.waves_per_simd == f64::from(occupancy.wave_slots_per_simd);
    let mut cells = vec![
        entry.target_id.clone(),
        occupancy.block.to_string(),
        format_bounded(used.vgprs, used.upper_bounds.vgprs),
        format_bounded(used.agprs, used.upper_bounds.agprs),
        format_bounded(used.sgprs, used.upper_bounds.sgprs),
        used.lds_bytes.to_string(),
        format!(
            "{}{}",
            used.scratch_bytes_per_lane,
            if used.dynamic_stack == Some(true) { "+" } else { "" }
        ),
        format!("{}/{}", format_optional(used.vgpr_spills), format_optional(used.sgpr_spills)),
    ];
    cells.extend(has_agpr_spills.then(|| format_optional(used.vgpr_spills_to_agprs)));
    cells.extend([
        occupancy.waves_per_simd.to_string(),
        occupancy.compiler_waves_per_simd.to_string(),
        if is_full { "-".into() } else { format_limiters(entry) },
        escape_control_characters(&entry.demangled).into_owned(),
    ]);
    cells
}

fn format_limiters(entry: &Entry) -> String {
    entry
        .occupancy
        .occupancy
        .limiters
        .iter()
        .copied()
        .map(get_limiter_name)
        .collect::<Vec<_>>()
        .join(", ")
}

/// A count that the file does not hold exactly is left empty.
#[derive(Default, Serialize)]
struct CsvRow<'a> {
    kernel: Cow<'a, str>,
    demangled: Cow<'a, str>,
    target: &'a str,
    wave_size: u32,
    block: u32,
    vgprs: Option<u32>,
    agprs: Option<u32>,
    sgprs: Option<u32>,
    allocated_vgprs: u32,
    lds_bytes: u32,
    scratch_bytes_per_lane: u32,
    dynamic_stack: Option<bool>,
    vgpr_spills: Option<u32>,
    sgpr_spills: Option<u32>,
    code_bytes: u64,
    waves_per_simd: f64,
    compiler_waves_per_simd: u32,
    limited_by: String,
    vgpr_spills_to_agprs: Option<u32>,
}

pub fn write_csv(out: &mut dyn Write, entries: &[Entry]) -> io::Result<()> {
    // The writer takes the headings from the first row, so a placeholder row is written and dropped.
    let headings = to_csv([CsvRow::default()], true)?;
    out.write_all(headings.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default())?;
    out.write_all(&to_csv(entries.iter().map(build_csv_row), false)?)
}

fn to_csv<'a>(
    rows: impl IntoIterator<Item = CsvRow<'a>>,
    has_headers: bool,
) -> io::Result<Vec<u8>> {
    let mut writer = csv::WriterBuilder::new().has_headers(has_headers).from_writer(Vec::new());
    rows.into_iter().try_for_each(|row| writer.serialize(row))?;
    writer.into_inner().map_err(|error| error.into_error())
}

fn build_csv_row<'a>(entry: &'a Entry) -> CsvRow<'a> {
    let (used, occupancy) = (&entry.resources, &entry.occupancy.occupancy);
    CsvRow {
        kernel: escape_formula(entry.kernel),
        demangled: escape_formula(&entry.demangled),
        target: &entry.target_id,
        wave_size: occupancy.wave_size,
        block: occupancy.block,
        vgprs: (!used.upper_bounds.vgprs).then_some(used.vgprs),
        agprs: (!used.upper_bounds.agprs).then_some(used.agprs),
        sgprs: (!used.upper_bounds.sgprs).then_some(used.sgprs),
        allocated_vgprs: used.allocated_vgprs,
        lds_bytes: used.lds_bytes,
        scratch_bytes_per_lane: used.scratch_bytes_per_lane,
        dynamic_stack: used.dynamic_stack,
        vgpr_spills: used.vgpr_spills,
        sgpr_spills: used.sgpr_spills,
        code_bytes: entry.code_bytes,
        waves_per_simd: occupancy.waves_per_simd,
        compiler_waves_per_simd: occupancy.compiler_waves_per_simd,
        limited_by: format_limiters(entry),
        vgpr_spills_to_agprs: used.vgpr_spills_to_agprs,
    }
}

/// Keeps a spreadsheet from evaluating `name` as a formula.
fn escape_formula(name: &str) -> Cow<'_, str> {
    let name = escape_control_characters(name);
    if name.trim_start().starts_with(['=', '+', '-', '@']) {
        format!("'{name}").into()
    } else {
        name
    }
}
