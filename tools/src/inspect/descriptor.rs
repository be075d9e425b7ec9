//! Every field of a kernel's descriptor, by name.

use std::io::{self, Write};

use serde::{Serialize, ser::SerializeMap};
use wavetank_isa::object::{Field, Kernel, Word};

use crate::render::text::{format_bytes, pluralize};

const RESOURCE_WORDS: [(Word, &str); 3] = [
    (Word::Rsrc1, "compute_pgm_rsrc1"),
    (Word::Rsrc2, "compute_pgm_rsrc2"),
    (Word::Rsrc3, "compute_pgm_rsrc3"),
];

/// Serializes as a map from field names to values.
pub struct DescriptorFields<'a>(pub &'a Kernel);

impl DescriptorFields<'_> {
    /// Files leave the LDS field 0 for the hardware to fill in at launch, so it is derived here.
    fn iter_values(&self) -> impl Iterator<Item = (Field, u32)> {
        let lds_blocks =
            self.0.static_lds_bytes().div_ceil(self.0.target().lds_descriptor_granule_bytes());
        self.0.descriptor.iter_fields().map(move |(field, value)| {
            (field, if field == Field::LdsBlocks { lds_blocks } else { value })
        })
    }

    /// A relocatable object's descriptor does not hold this until it is linked.
    fn get_entry_offset(&self) -> i64 {
        self.0.entry.wrapping_sub(self.0.descriptor_address).cast_signed()
    }

    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let write_line = |out: &mut dyn Write, name: &str, value: i64, meaning: &str| {
            writeln!(out, "{}", format!("  {name:<48}{value:>7}  {meaning}").trim_end())
        };
        writeln!(out, "\nKernel descriptor at {:#x}", self.0.descriptor_address)?;
        write_line(
            out,
            "kernel_code_entry_byte_offset",
            self.get_entry_offset(),
            &format!("entry at {:#x}", self.0.entry),
        )?;
        write_line(out, "code size", self.0.code_size.cast_signed(), "bytes, from the symbol")?;
        let mut word = None;
        for (field, value) in self.iter_values() {
            if word.replace(field.word()) != Some(field.word()) {
                self.write_heading(out, field.word())?;
            }
            write_line(out, field.name(), value.into(), &self.describe_value(field, value))?;
        }
        Ok(())
    }

    fn write_heading(&self, out: &mut dyn Write, word: Word) -> io::Result<()> {
        let mut headings = RESOURCE_WORDS
            .into_iter()
            .chain([(Word::Properties, "kernel_code_properties and kernarg_preload")]);
        let Some((_, name)) = headings.find(|(candidate, _)| *candidate == word) else {
            return Ok(());
        };
        writeln!(out, "{name} = {:#010x}", self.0.descriptor.word(word))
    }

    /// Decodes `value`. Empty if the field needs no explanation.
    fn describe_value(&self, field: Field, value: u32) -> String {
        let descriptor = &self.0.descriptor;
        let select_name = |names: &[&str]| names[value as usize].to_owned();
        match field {
            Field::VgprBlocks => format!(
                "{} VGPRs asked for, {} allocated",
                descriptor.get_requested_vgpr_count(),
                descriptor.get_allocated_vgpr_count()
            ),
            Field::SgprBlocks => match descriptor.get_requested_sgpr_count() {
                Some(sgprs) => {
                    format!(
                        "{sgprs} SGPRs asked for, {} allocated",
                        descriptor.get_allocated_sgpr_count()
                    )
                }
                None => "unused: every wave has all its SGPRs".into(),
            },
            Field::FloatRoundMode32 | Field::FloatRoundMode16And64 => select_name(&[
                "to nearest even",
                "toward +infinity",
                "toward -infinity",
                "toward zero",
            ]),
            Field::FloatDenormMode32 | Field::FloatDenormMode16And64 => select_name(&[
                "flush inputs and results",
                "flush results",
                "flush inputs",
                "keep denormals",
            ]),
            Field::WgpMode => select_name(&["CU mode", "WGP mode"]),
            Field::VgprWorkItemId => select_name(&["x", "x and y", "x, y and z", "undefined"]),
            Field::LdsBlocks => format!(
                "blocks of {}, derived from the segment size",
                format_bytes(self.0.target().lds_descriptor_granule_bytes())
            ),
            Field::AccumOffset => {
                format!("AGPRs start at register {}", descriptor.accum_offset().unwrap_or(0))
            }
            Field::SharedVgprBlocks => pluralize(value * 8, "VGPR"),
            Field::InstructionPrefetch => format_bytes(value * 128),
            Field::NamedBarrierBlocks => pluralize(value * 4, "named barrier"),
            Field::KernargPreloadLength | Field::KernargPreloadOffset => "dwords".into(),
            _ => String::new(),
        }
    }
}

impl Serialize for DescriptorFields<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("kernel_code_entry_byte_offset", &self.get_entry_offset())?;
        for (word, name) in RESOURCE_WORDS {
            map.serialize_entry(name, &self.0.descriptor.word(word))?;
        }
        for (field, value) in self.iter_values() {
            map.serialize_entry(field.name(), &value)?;
        }
        map.end()
    }
}
