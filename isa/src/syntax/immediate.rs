//! The immediates of scalar instructions, most of which pack several named fields.

use std::fmt::Result;

use super::Printer;
use super::symbolic_names::{get_hardware_register_name, get_message_name};
use crate::instruction::WaitField;
use crate::set::Generation::*;
use crate::set::InstructionSet;
use crate::table::Immediate;

impl Printer<'_, '_> {
    pub(super) fn write_immediate(&mut self) -> Result {
        let value = self.instruction.modifiers.immediate;
        let kind = match self.instruction.op.spec().immediate {
            None => return Ok(()),
            Some(Immediate::Optional) if value == 0 => return Ok(()),
            Some(kind) => kind,
        };
        self.write_separator()?;
        match kind {
            Immediate::Number => self.write_integer(value),
            Immediate::Hex => write!(self.out, "{value:#x}"),
            Immediate::Optional | Immediate::Branch => write!(self.out, "{value}"),
            Immediate::Waitcnt => self.write_waitcnt(value),
            Immediate::Depctr => self.write_dependency_counters(value),
            Immediate::Delay => self.write_delay(value),
            Immediate::Hwreg => self.write_hardware_register(value),
            Immediate::Message => self.write_message(value),
            Immediate::GprIdx => self.write_indexed_operands(value),
            Immediate::Version => self.write_version(value),
        }
    }

    fn write_integer(&mut self, value: u16) -> Result {
        if value <= 64 { write!(self.out, "{value}") } else { write!(self.out, "{value:#x}") }
    }

    /// `name(value)` for each counter below its maximum, or for all if there is none.
    fn write_counters(&mut self, counters: &[(&str, u8, u8)]) -> Result {
        let all = counters.iter().all(|(_, value, maximum)| value == maximum);
        let printed = counters.iter().filter(|(_, value, maximum)| all || value != maximum);
        self.write_joined(" ", printed.map(|(name, value, _)| format_call(name, value)))
    }

    fn write_waitcnt(&mut self, value: u16) -> Result {
        let [vector, export, lds] =
            WaitField::get_waitcnt_fields(self.instruction.dialect.generation());
        let counter = |name, limit: WaitField| {
            (
                name,
                limit.decode_limit(value).unwrap_or(limit.get_max_value()),
                limit.get_max_value(),
            )
        };
        self.write_counters(&[
            counter("vmcnt", vector),
            counter("expcnt", export),
            counter("lgkmcnt", lds),
        ])
    }

    fn write_dependency_counters(&mut self, value: u16) -> Result {
        let counter = |name, low: u16, maximum: u8| (name, (value >> low) as u8 & maximum, maximum);
        let counters = [
            counter("depctr_hold_cnt", 7, 1),
            counter("depctr_sa_sdst", 0, 1),
            counter("depctr_va_vdst", 12, 15),
            counter("depctr_va_sdst", 9, 7),
            counter("depctr_va_ssrc", 8, 1),
            counter("depctr_va_vcc", 1, 1),
            counter("depctr_vm_vsrc", 2, 7),
        ];
        let has_hold = self.instruction.dialect.set >= InstructionSet::Gfx1030;
        let (counters, reserved) =
            if has_hold { (&counters[..], 0x60) } else { (&counters[1..], 0xe0) };
        if value & reserved == 0 {
            self.write_counters(counters)
        } else {
            write!(self.out, "{value:#x}")
        }
    }

    fn write_delay(&mut self, value: u16) -> Result {
        #[rustfmt::skip]
        const DEPENDENCIES: &[&str] = &[
            "VALU_DEP_1", "VALU_DEP_2", "VALU_DEP_3", "VALU_DEP_4",
            "TRANS32_DEP_1", "TRANS32_DEP_2", "TRANS32_DEP_3", "FMA_ACCUM_CYCLE_1",
            "SALU_CYCLE_1", "SALU_CYCLE_2", "SALU_CYCLE_3",
        ];
        const SKIPS: &[&str] = &["NEXT", "SKIP_1", "SKIP_2", "SKIP_3", "SKIP_4"];
        let part = |name, field: u16, names: &[&'static str], invalid| {
            let index = usize::from(field).checked_sub(1)?;
            Some(format_call(name, names.get(index).copied().unwrap_or(invalid)))
        };
        let parts = [
            part("instid0", value & 15, DEPENDENCIES, "/* invalid instid value */"),
            part("instskip", value >> 4 & 7, SKIPS, "/* invalid instskip value */"),
            part("instid1", value >> 7 & 15, DEPENDENCIES, "/* invalid instid value */"),
        ];
        if parts.iter().all(Option::is_none) {
            return self.write_text("0");
        }
        self.write_joined(" | ", parts.into_iter().flatten())
    }

    fn write_hardware_register(&mut self, value: u16) -> Result {
        let (id, offset, width) = (value & 63, value >> 6 & 31, (value >> 11) + 1);
        match get_hardware_register_name(id, self.instruction.dialect.set) {
            Some(name) => write!(self.out, "hwreg(HW_REG_{name}")?,
            None => write!(self.out, "hwreg({id}")?,
        }
        if (offset, width) != (0, 32) {
            write!(self.out, ", {offset}, {width}")?;
        }
        self.write_text(")")
    }

    fn write_message(&mut self, value: u16) -> Result {
        const GEOMETRY: [&str; 4] = ["NOP", "CUT", "EMIT", "EMIT_CUT"];
        const SYSTEM: [&str; 4] = ["ECC_ERR_INTERRUPT", "REG_RD", "HOST_TRAP_ACK", "TTRACE_PC"];
        let set = self.instruction.dialect.set;
        let (id, operation, stream) = match set.generation() {
            Gfx11 | Gfx12 => (value & 0xff, 0, 0),
            _ => (value & 15, usize::from(value >> 4 & 7), value >> 8 & 3),
        };
        match (get_message_name(id, set), operation, stream) {
            (Some(name @ ("GS" | "GS_DONE")), 1..=3, _) => {
                write!(self.out, "sendmsg(MSG_{name}, GS_OP_{}, {stream})", GEOMETRY[operation])
            }
            (Some("GS_DONE"), 0, 0) => self.write_text("sendmsg(MSG_GS_DONE, GS_OP_NOP)"),
            (Some("SYSMSG"), 1..=4, 0) if operation != 3 || set.generation() == Gfx8 => {
                write!(self.out, "sendmsg(MSG_SYSMSG, SYSMSG_OP_{})", SYSTEM[operation - 1])
            }
            (Some(name), 0, 0) if !matches!(name, "GS" | "SYSMSG") => {
                write!(self.out, "sendmsg(MSG_{name})")
            }
            _ if id | (operation as u16) << 4 | stream << 8 == value => {
                write!(self.out, "sendmsg({id}, {operation}, {stream})")
            }
            _ => write!(self.out, "{value}"),
        }
    }

    fn write_indexed_operands(&mut self, value: u16) -> Result {
        if value > 15 {
            return write!(self.out, "{value:#x}");
        }
        let names = (0..).zip(["SRC0", "SRC1", "SRC2", "DST"]);
        self.write_text("gpr_idx(")?;
        self.write_joined(
            ",",
            names.filter(|(bit, _)| value >> bit & 1 != 0).map(|(_, name)| name),
        )?;
        self.write_text(")")
    }

    fn write_version(&mut self, value: u16) -> Result {
        if value & 0x1f00 != 0 {
            return self.write_integer(value);
        }
        let flags = (13..).zip(["W64", "W32", "MDP"]).filter(|(bit, _)| value >> bit & 1 != 0);
        let mut text = match value & 0xff {
            0 => "UC_VERSION_GFX7".into(),
            4 => "UC_VERSION_GFX10".into(),
            6 => "UC_VERSION_GFX11".into(),
            9 => "UC_VERSION_GFX12".into(),
            number => number.to_string(),
        };
        for (index, (_, flag)) in flags.enumerate() {
            let (open, close) = if index == 0 { ("", "") } else { ("(", ")") };
            text = format!("{open}{text}{close}|UC_VERSION_{flag}_BIT");
        }
        self.write_text(&text)
    }
}

/// `name(argument)`
fn format_call(name: &str, argument: impl std::fmt::Display) -> impl std::fmt::Display {
    std::fmt::from_fn(move |out| write!(out, "{name}({argument})"))
}
