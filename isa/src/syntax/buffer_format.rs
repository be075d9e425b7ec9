//! The `format:[...]` of a typed buffer access.

use std::fmt::Result;

use super::Printer;
use crate::buffer_format::{BufferFormat, NumberFormat, get_channels};
use crate::set::Generation;

/// 8-bit UNORM, which the assembly text omits.
const DEFAULT_FORMAT: u8 = 1;

impl Printer<'_, '_> {
    pub(super) fn write_buffer_format(&mut self, format: u8) -> Result {
        let generation = self.instruction.dialect.generation();
        match format {
            DEFAULT_FORMAT => Ok(()),
            _ if generation < Generation::Gfx10 => {
                self.write_split_format(format & 0xf, format >> 4 & 7)
            }
            0 => self.write_text(" format:[BUF_FMT_INVALID]"),
            _ => match BufferFormat::from_instruction(format, generation) {
                Some(BufferFormat { channels, number }) => {
                    let (data, number) =
                        (format_data_format(channels), format_number_format(number));
                    write!(self.out, " format:[BUF_FMT_{data}_{number}]")
                }
                None => self.write_named_value("format", format),
            },
        }
    }

    fn write_split_format(&mut self, data: u8, number: u8) -> Result {
        let reserved = |code: u8| format!("RESERVED_{code}");
        let data = (data != DEFAULT_FORMAT).then(|| match data {
            0 => "INVALID".into(),
            _ => get_channels(data).map_or_else(|| reserved(data), format_data_format),
        });
        let number = (number != 0).then(|| {
            NumberFormat::from_code(number).map_or_else(|| reserved(number), format_number_format)
        });
        let data = data.map(|name| format!("BUF_DATA_FORMAT_{name}"));
        let number = number.map(|name| format!("BUF_NUM_FORMAT_{name}"));
        self.write_list("format", data.into_iter().chain(number))
    }
}

/// The channels' widths, highest first.
fn format_data_format(channels: &[u8]) -> String {
    channels.iter().rev().map(u8::to_string).collect::<Vec<_>>().join("_")
}

fn format_number_format(number: NumberFormat) -> String {
    format!("{number:?}").to_uppercase()
}
