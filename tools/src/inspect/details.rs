//! The text section of one kernel, below the table.

use std::io::{self, Write};

use wavetank_isa::object::Resources;

use super::{Entry, liveness};
use crate::{
    occupancy::explain::{describe_configuration, write_explanation},
    render::text::{escape_control_characters, pluralize, write_labelled},
};

/// Writes the analyses that `entry` holds, preceded by its occupancy if `explain_occupancy`.
pub fn write_details(
    out: &mut dyn Write,
    entry: &Entry,
    explain_occupancy: bool,
) -> io::Result<()> {
    let configuration =
        describe_configuration(&entry.demand, Some(entry.occupancy.occupancy.block));
    writeln!(out, "\n{}: {configuration}", escape_control_characters(&entry.demangled))?;
    if explain_occupancy {
        writeln!(out)?;
        write_labelled(out, "Spills", describe_agpr_spills(&entry.resources))?;
        write_explanation(out, &entry.demand, &entry.occupancy)?;
    }
    if let Some(reports) = &entry.liveness {
        writeln!(out)?;
        liveness::write_reports(out, reports)?;
    }
    if let Some(atomics) = &entry.atomics {
        atomics.write_text(out)?;
    }
    if let Some(pc) = entry.undecoded_pc {
        writeln!(
            out,
            "The word at {pc:#x} is not a known instruction, so these may be incomplete."
        )?;
    }
    entry.descriptor.as_ref().map_or(Ok(()), |fields| fields.write_text(out))
}

fn describe_agpr_spills(used: &Resources) -> Option<String> {
    let spill_count = used.vgpr_spills_to_agprs.filter(|&spill_count| spill_count > 0)?;
    Some(format!("{} spilled to AGPRs (inferred from the code)", pluralize(spill_count, "VGPR")))
}
