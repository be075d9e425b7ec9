//! The ELF level of a code object: its header, and an address for each section and symbol.

use object::{
    LittleEndian as LE, ReadRef, SectionIndex, SymbolIndex,
    elf::{self, FileHeader64, SectionHeader64, Sym64},
    read::elf::{FileHeader, SectionHeader, SectionTable, Sym, SymbolTable},
};

use super::{
    Error,
    error::{check_bounds, get_checked_slice},
};
use crate::target::{Target, TargetId};

pub(super) type Header = FileHeader64<LE>;
pub(super) type Section = SectionHeader64<LE>;
pub(super) type Symbols<'a> = SymbolTable<'a, Header>;

pub(super) const MAGIC: &[u8] = b"\x7fELF";
const OS_HSA: u8 = 64;

/// The header of any 64-bit little-endian ELF file.
pub(super) fn parse_header(bytes: &[u8]) -> Result<&Header, Error> {
    if !bytes.starts_with(MAGIC) {
        return Err(Error::NotGpuCode("it is not an ELF file".into()));
    }
    get_checked_slice(bytes, 0, size_of::<Header>() as u64, "its ELF header")?;
    let header = Header::parse(bytes).ok().filter(|header| header.is_little_endian());
    header.ok_or_else(|| {
        Error::NotGpuCode("it is an ELF file, but not a 64-bit little-endian one".into())
    })
}

pub(super) fn is_amdgpu(header: &Header) -> bool {
    header.e_machine(LE) == elf::EM_AMDGPU
}

pub(super) fn get_target(header: &Header) -> Option<Target> {
    Target::from_elf_flags(header.e_flags(LE).0)
}

/// Describes the file by its target machine, for error messages.
pub(super) fn describe_file(header: &Header) -> String {
    let machine = match header.e_machine(LE) {
        elf::EM_AMDGPU => get_target(header).map_or("an AMD GPU", Target::name).to_owned(),
        elf::EM_X86_64 => "x86-64".to_owned(),
        elf::EM_AARCH64 => "AArch64".to_owned(),
        elf::EM_CUDA => "an NVIDIA GPU".to_owned(),
        other => format!("machine {}", other.0),
    };
    format!("ELF file for {machine}")
}

/// Linkers put the section table last, so this detects a truncated file.
pub(super) fn parse_sections<'a, R: ReadRef<'a>>(
    header: &Header,
    bytes: R,
) -> Result<SectionTable<'a, Header, R>, Error> {
    let table_size = u64::from(header.e_shnum(LE)) * size_of::<Section>() as u64;
    let file_size = bytes.len().unwrap_or(0);
    check_bounds(
        file_size,
        header.e_shoff(LE),
        table_size,
        &format!("this {}", describe_file(header)),
    )?;
    Ok(header.sections(LE, bytes)?)
}

pub(super) fn is_allocated(section: &Section) -> bool {
    section.sh_flags(LE).contains(elf::SHF_ALLOC)
}

pub(super) fn is_code(section: &Section) -> bool {
    is_allocated(section) && section.sh_flags(LE).contains(elf::SHF_EXECINSTR)
}

/// The code object version and target, if wavetank reads such files.
pub(super) fn identify_code_object(header: &Header) -> Result<(u8, TargetId), Error> {
    if !is_amdgpu(header) {
        return Err(Error::NotGpuCode(format!("it is an {}", describe_file(header))));
    }
    let ident = header.e_ident();
    if ident.os_abi.0 != OS_HSA {
        let abi = match ident.os_abi.0 {
            65 => "the PAL ABI",
            66 => "the Mesa ABI",
            _ => "an ABI other than HSA",
        };
        return Err(Error::Unsupported(format!("{abi} (it is an {})", describe_file(header))));
    }
    match (ident.abi_version.saturating_add(2), get_target(header)) {
        (version @ ..=3, target) => Err(Error::TooOld { version, target }),
        (version @ 7.., _) => Err(Error::Unsupported(format!("code object v{version}"))),
        (version, Some(target)) => Ok((version, TargetId::new(target, header.e_flags(LE).0))),
        (_, None) => {
            let machine = header.e_flags(LE).0 & 0xff;
            Err(Error::Unsupported(format!("the AMD GPU with ELF machine number {machine:#x}")))
        }
    }
}

pub(super) struct Elf<'a> {
    pub bytes: &'a [u8],
    pub sections: SectionTable<'a, Header>,
    pub symbols: Symbols<'a>,
    pub relocatable: bool,
    /// The image address of each section, by index; 0 for sections that are not loaded.
    addresses: Vec<u64>,
    /// The address and bytes of each loaded section that has any, sorted by address.
    contents: Vec<(u64, &'a [u8])>,
}

impl<'a> Elf<'a> {
    pub fn parse(header: &Header, bytes: &'a [u8]) -> Result<Self, Error> {
        let sections = parse_sections(header, bytes)?;
        if sections.is_empty() {
            return Err(Error::Unsupported("an ELF layout without section headers".into()));
        }
        let mut symbols = sections.symbols(LE, bytes, elf::SHT_SYMTAB)?;
        if symbols.is_empty() {
            symbols = sections.symbols(LE, bytes, elf::SHT_DYNSYM)?;
        }
        let relocatable = header.e_type(LE) == elf::ET_REL;
        let addresses = if relocatable {
            assign_section_addresses(&sections)?
        } else {
            sections.iter().map(|section| section.sh_addr(LE)).collect()
        };
        let mut elf =
            Self { bytes, sections, symbols, relocatable, addresses, contents: Vec::new() };
        let contents = elf.iter_allocated_sections().filter_map(|(address, section)| {
            Some((address, section.data(LE, bytes).ok().filter(|data| !data.is_empty())?))
        });
        elf.contents = contents.collect();
        elf.contents.sort_by_key(|&(address, _)| address);
        Ok(elf)
    }

    /// The sections that are loaded, each with its address.
    pub fn iter_allocated_sections(&self) -> impl Iterator<Item = (u64, &'a Section)> {
        let sections = self.addresses.iter().copied().zip(self.sections.iter());
        sections.filter(|(_, section)| is_allocated(section))
    }

    pub fn get_section_address(&self, index: SectionIndex) -> Option<u64> {
        self.addresses.get(index.0).copied()
    }

    /// The symbol's address in the image, if a section defines it.
    pub fn get_symbol_address(
        &self,
        table: &Symbols,
        index: SymbolIndex,
        symbol: &Sym64<LE>,
    ) -> Option<u64> {
        let section = table.symbol_section(LE, symbol, index).ok()??;
        let start = if self.relocatable { self.get_section_address(section)? } else { 0 };
        start.checked_add(symbol.st_value(LE))
    }

    /// The file's bytes from `address` to the end of the section that holds it.
    pub fn get_bytes_from(&self, address: u64) -> Option<&'a [u8]> {
        let index = self.contents.partition_point(|&(start, _)| start <= address).checked_sub(1)?;
        let (start, data) = self.contents[index];
        data.get((address - start) as usize..).filter(|rest| !rest.is_empty())
    }
}

/// Lays out a relocatable object's sections consecutively, so that `.text` keeps address 0.
fn assign_section_addresses(sections: &SectionTable<Header>) -> Result<Vec<u64>, Error> {
    let mut end = 0u64;
    let mut assign_address = |section: &Section| {
        let start = end.checked_next_multiple_of(section.sh_addralign(LE).max(1))?;
        end = start.checked_add(section.sh_size(LE))?;
        Some(start)
    };
    let addresses = sections
        .iter()
        .map(|section| if is_allocated(section) { assign_address(section) } else { Some(0) });
    addresses
        .collect::<Option<_>>()
        .ok_or_else(|| Error::Malformed("its sections overflow the address space".into()))
}
