//! Lays a code object out in memory and applies its relocations.

use std::{borrow::Cow, collections::HashMap, ops::Range};

use object::{
    LittleEndian as LE, SymbolIndex, elf,
    read::elf::{Rela, SectionHeader, Sym},
};

use super::{
    Error,
    elf::{Elf, Section, Symbols, is_allocated, is_code},
};

/// The maximum combined size of a code object's code and global variables.
pub const MAX_IMAGE_BYTES: u64 = 1 << 30;

/// A loaded code object. An address in the code object is an index into `bytes`.
#[derive(Clone, Debug)]
pub struct Image {
    pub bytes: Vec<u8>,
    /// The parts of `bytes` that hold instructions.
    pub code: Vec<Range<u64>>,
}

/// The relocation types of `AMDGPUUsage`, without their `R_AMDGPU_` prefix.
mod kind {
    pub const NONE: u32 = 0;
    pub const ABS32_LO: u32 = 1;
    pub const ABS32_HI: u32 = 2;
    pub const ABS64: u32 = 3;
    pub const REL32: u32 = 4;
    pub const REL64: u32 = 5;
    pub const ABS32: u32 = 6;
    pub const GOTPCREL: u32 = 7;
    pub const GOTPCREL32_LO: u32 = 8;
    pub const GOTPCREL32_HI: u32 = 9;
    pub const REL32_LO: u32 = 10;
    pub const REL32_HI: u32 = 11;
    pub const RELATIVE64: u32 = 13;
    pub const REL16: u32 = 14;
}

pub(super) fn load_image_at(elf: &Elf, base: u64) -> Result<Image, Error> {
    let get_extent =
        |(start, section): (u64, &Section)| start..start.saturating_add(section.sh_size(LE));
    let size =
        elf.iter_allocated_sections().map(|section| get_extent(section).end).max().unwrap_or(0);
    if size > MAX_IMAGE_BYTES {
        return Err(Error::TooLarge {
            subject: "its image in memory",
            size_bytes: size,
            max_bytes: MAX_IMAGE_BYTES,
        });
    }
    let mut bytes = vec![0; size.next_multiple_of(8) as usize];
    for (start, section) in elf.iter_allocated_sections() {
        let data = section.data(LE, elf.bytes)?;
        bytes[start as usize..][..data.len()].copy_from_slice(data);
    }

    let mut linker = Linker { elf, base, bytes, got: HashMap::new() };
    for table in elf.sections.iter() {
        if !elf.relocatable {
            // A linked object keeps its static relocations only as a record, in unloaded tables.
            if is_allocated(table) {
                linker.apply_relocations(table, 0)?;
            }
        } else if elf.sections.section(table.info_link(LE)).is_ok_and(is_allocated) {
            linker.apply_relocations(
                table,
                elf.get_section_address(table.info_link(LE)).unwrap_or(0),
            )?;
        }
    }
    let code = elf
        .iter_allocated_sections()
        .filter(|(_, section)| is_code(section))
        .map(get_extent)
        .collect();
    Ok(Image { bytes: linker.bytes, code })
}

/// A section that is not loaded, such as `.debug_line`, with the addresses in it resolved.
pub(super) fn read_unloaded_section<'a>(
    elf: &Elf<'a>,
    name: &str,
) -> Result<Option<Cow<'a, [u8]>>, Error> {
    let Some((index, section)) = elf.sections.section_by_name(LE, name.as_bytes()) else {
        return Ok(None);
    };
    if section.sh_flags(LE).contains(elf::SHF_COMPRESSED) {
        return Err(Error::Unsupported(format!("a compressed {name} section")));
    }
    let data = section.data(LE, elf.bytes)?;
    if !elf.relocatable {
        return Ok(Some(data.into()));
    }
    let mut linker = Linker { elf, base: 0, bytes: data.to_vec(), got: HashMap::new() };
    for table in elf.sections.iter().filter(|table| table.info_link(LE) == index) {
        linker.apply_relocations(table, 0)?;
    }
    Ok(Some(linker.bytes.into()))
}

struct Linker<'a> {
    elf: &'a Elf<'a>,
    base: u64,
    bytes: Vec<u8>,
    /// The global offset table that a relocatable object lacks: each value and its slot's address.
    got: HashMap<u64, u64>,
}

impl Linker<'_> {
    /// Applies `table`, if it holds relocations, to the section that begins at `start`.
    fn apply_relocations(&mut self, table: &Section, start: u64) -> Result<(), Error> {
        if [elf::SHT_REL, elf::SHT_RELR, elf::SHT_CREL].contains(&table.sh_type(LE)) {
            return Err(Error::Unsupported("relocations in a form other than RELA".into()));
        }
        let Some((relocations, link)) = table.rela(LE, self.elf.bytes)? else { return Ok(()) };
        let symbols = self.elf.sections.symbol_table_by_index(LE, self.elf.bytes, link)?;
        for relocation in relocations {
            let symbol = relocation
                .symbol(LE, false)
                .map_or(Ok(0), |index| self.resolve_symbol(&symbols, index))?;
            let offset = start.wrapping_add(relocation.r_offset(LE));
            self.apply_relocation(
                relocation.r_type(LE, false).0,
                offset,
                symbol,
                relocation.r_addend(LE),
            )?;
        }
        Ok(())
    }

    fn resolve_symbol(&self, symbols: &Symbols, index: SymbolIndex) -> Result<u64, Error> {
        let symbol = symbols.symbol(index)?;
        match self.elf.get_symbol_address(symbols, index, symbol) {
            Some(address) => Ok(self.base.wrapping_add(address)),
            None if symbol.is_absolute(LE) => Ok(symbol.st_value(LE)),
            None if symbol.is_weak() => Ok(0),
            None => {
                let name = String::from_utf8_lossy(symbols.symbol_name(LE, symbol)?);
                Err(Error::UndefinedSymbol(super::demangle(&name).into_owned()))
            }
        }
    }

    fn apply_relocation(
        &mut self,
        kind: u32,
        offset: u64,
        symbol: u64,
        addend: i64,
    ) -> Result<(), Error> {
        use kind::*;
        let target_address = match kind {
            GOTPCREL | GOTPCREL32_LO | GOTPCREL32_HI => self.get_got_address(symbol),
            RELATIVE64 => self.base,
            _ => symbol,
        };
        let absolute = target_address.wrapping_add_signed(addend);
        let relative = absolute.wrapping_sub(self.base.wrapping_add(offset));
        let (value, width) = match kind {
            NONE => return Ok(()),
            ABS32 | ABS32_LO => (absolute, 4),
            ABS32_HI => (absolute >> 32, 4),
            ABS64 | RELATIVE64 => (absolute, 8),
            REL32 | REL32_LO | GOTPCREL | GOTPCREL32_LO => (relative, 4),
            REL32_HI | GOTPCREL32_HI => (relative >> 32, 4),
            REL64 => (relative, 8),
            REL16 => (relative.wrapping_sub(4) >> 2, 2),
            _ => return Err(Error::Unsupported(format!("relocation type {kind}"))),
        };
        let field = self.bytes.get_mut(offset as usize..).and_then(|rest| rest.get_mut(..width));
        let create_range_error =
            || Error::Malformed(format!("a relocation at {offset:#x} is outside its sections"));
        field.ok_or_else(create_range_error)?.copy_from_slice(&value.to_le_bytes()[..width]);
        Ok(())
    }

    fn get_got_address(&mut self, value: u64) -> u64 {
        *self.got.entry(value).or_insert_with(|| {
            let slot = self.base.wrapping_add(self.bytes.len() as u64);
            self.bytes.extend(value.to_le_bytes());
            slot
        })
    }
}
