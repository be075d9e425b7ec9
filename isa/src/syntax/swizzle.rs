//! The lane pattern in the offset of `ds_swizzle_b32`.

use std::fmt::Result;

use super::{Printer, iter_bit_fields};
use crate::set::Generation;

impl Printer<'_, '_> {
    pub(super) fn write_swizzle(&mut self, pattern: u16) -> Result {
        let is_gfx9_or_later = self.instruction.dialect.generation() >= Generation::Gfx9;
        match pattern {
            0 => Ok(()),
            1..0x8000 => {
                self.write_bitmask_swizzle(pattern & 31, pattern >> 5 & 31, pattern >> 10 & 31)
            }
            0x8000..0x8100 => {
                self.write_text(" offset:swizzle(QUAD_PERM,")?;
                self.write_joined(",", iter_bit_fields(pattern, 2, 4))?;
                self.write_text(")")
            }
            0xc000..0xe000 if is_gfx9_or_later => {
                let (direction, lanes) = (pattern >> 10 & 1, pattern >> 5 & 31);
                write!(self.out, " offset:swizzle(ROTATE,{direction},{lanes})")
            }
            0xe000.. if is_gfx9_or_later => {
                write!(self.out, " offset:swizzle(FFT,{})", pattern & 31)
            }
            _ => self.write_named_value("offset", pattern),
        }
    }

    /// Each lane reads lane `(lane & and | or) ^ xor`.
    fn write_bitmask_swizzle(&mut self, and: u16, or: u16, xor: u16) -> Result {
        let (is_xor_only, group_size) = (and == 31 && or == 0 && xor != 0, 32 - and);
        self.write_text(" offset:swizzle(")?;
        if is_xor_only && xor.is_power_of_two() {
            write!(self.out, "SWAP,{xor})")
        } else if is_xor_only && (xor + 1).is_power_of_two() {
            write!(self.out, "REVERSE,{})", xor + 1)
        } else if group_size > 1 && group_size.is_power_of_two() && or < group_size && xor == 0 {
            write!(self.out, "BROADCAST,{group_size},{or})")
        } else {
            // Each bit is cleared, preserved, inverted or set.
            let (from_zero, from_one) = (or ^ xor, (and | or) ^ xor);
            let get_symbol_index =
                |bit: u16| usize::from((from_zero >> bit & 1) << 1 | from_one >> bit & 1);
            self.write_text("BITMASK_PERM,\"")?;
            self.write_joined(
                "",
                (0..5).rev().map(|bit| ['0', 'p', 'i', '1'][get_symbol_index(bit)]),
            )?;
            self.write_text("\")")
        }
    }
}
