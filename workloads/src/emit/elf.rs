//! Writes the shared object that a GPU runtime loads: "ELF Code Object" in LLVM's `AMDGPUUsage`.

use object::{
    Endianness,
    build::elf::{Builder, Dynamic, SectionData, SectionId, Symbol},
    elf,
};
use wavetank_isa::{
    object::{Descriptor, Metadata, SPILLS_SECTION},
    set::{Generation, InstructionSet},
    target::Target,
};

use super::encode::Code;
use crate::Error;

const PAGE_BYTES: u64 = 0x1000;
/// Instructions are prefetched up to this far past the last one.
const PREFETCH_BYTES: usize = 1024;

pub fn write_code_object(
    name: &str,
    code: &Code,
    mut descriptor: Descriptor,
    metadata: &Metadata,
) -> Result<Vec<u8>, Error> {
    use SectionData as Data;
    let mut file = Builder::new(Endianness::Little, true);
    write_header(&mut file, descriptor.target());

    let mut padded = code.bytes.clone();
    padded.resize(padded.len() + PREFETCH_BYTES, 0);
    let tags = [elf::DT_SYMTAB, elf::DT_STRTAB, elf::DT_STRSZ, elf::DT_HASH];
    let mut table: Vec<_> = tags.into_iter().map(|tag| Dynamic::Auto { tag }).collect();
    table.push(Dynamic::Integer {
        tag: elf::DT_SYMENT,
        val: size_of::<elf::Sym64<Endianness>>() as u64,
    });

    let (none, read) = (elf::SectionFlags::default(), elf::SHF_ALLOC);
    let mut add = |name: &'static str, kind, flags, align, data| {
        let section = file.sections.add();
        (section.name, section.sh_type, section.sh_flags) = (name.into(), kind, flags);
        (section.sh_addralign, section.data) = (align, data);
        section.id()
    };
    let bytes = |bytes: Vec<u8>| Data::Data(bytes.into());
    let notes = add(".note", elf::SHT_NOTE, read, 4, Data::Note(build_note(metadata)?.into()));
    let symbols = add(".dynsym", elf::SHT_DYNSYM, read, 8, Data::DynamicSymbol);
    let hash = add(".hash", elf::SHT_HASH, read, 4, Data::Hash);
    let strings = add(".dynstr", elf::SHT_STRTAB, read, 1, Data::DynamicString);
    let rodata = add(".rodata", elf::SHT_PROGBITS, read, 64, bytes(vec![0; Descriptor::SIZE]));
    let text = add(".text", elf::SHT_PROGBITS, read | elf::SHF_EXECINSTR, 256, bytes(padded));
    let dynamic = add(".dynamic", elf::SHT_DYNAMIC, read | elf::SHF_WRITE, 8, Data::Dynamic(table));
    let spills = add(SPILLS_SECTION, elf::SHT_PROGBITS, none, 8, bytes(Vec::new()));
    add(".symtab", elf::SHT_SYMTAB, none, 8, Data::Symbol);
    add(".shstrtab", elf::SHT_STRTAB, none, 1, Data::SectionString);
    add(".strtab", elf::SHT_STRTAB, none, 1, Data::String);

    let exported = [
        Export { name: name.into(), kind: elf::STT_FUNC, section: text, size: code.bytes.len() },
        Export {
            name: format!("{name}.kd"),
            kind: elf::STT_OBJECT,
            section: rodata,
            size: Descriptor::SIZE,
        },
    ];
    let dynamic_symbols = exported.each_ref().map(|export| {
        let symbol = file.dynamic_symbols.add();
        export.fill_symbol(symbol, 0);
        symbol.id()
    });
    file.hash_bucket_count = 1;
    assign_addresses(&mut file, &[notes, symbols, hash, strings, rodata], text, dynamic);

    for (export, id) in exported.iter().zip(dynamic_symbols) {
        let address = file.sections.get(export.section).sh_addr;
        export.fill_symbol(file.dynamic_symbols.get_mut(id), address);
        export.fill_symbol(file.symbols.add(), address);
    }
    let entry = file.sections.get(text).sh_addr;
    descriptor.set_entry_offset((entry - file.sections.get(rodata).sh_addr) as i64);
    file.sections.get_mut(rodata).data = bytes(descriptor.to_bytes().into());
    file.sections.get_mut(spills).data = bytes(
        code.spill_offsets.iter().flat_map(|offset| (entry + offset).to_le_bytes()).collect(),
    );

    let mut output = Vec::new();
    file.write(&mut output)?;
    Ok(output)
}

fn write_header(file: &mut Builder, target: Target) {
    const HSA: u8 = 64;
    const XNACK_ANY: u32 = 0x100;
    const SRAMECC_ANY: u32 = 0x400;
    const FIRST_GENERIC_VERSION: u32 = 1 << 24;
    let features = match target.instruction_set() {
        Some(InstructionSet::Gfx900 | InstructionSet::Gfx904) => XNACK_ANY,
        Some(set) if set.generation() == Generation::Gfx9 => XNACK_ANY | SRAMECC_ANY,
        _ => 0,
    };
    // Generic targets need code object v6; more runtimes accept v5.
    let (version, generic) = if target.is_generic() { (6, FIRST_GENERIC_VERSION) } else { (5, 0) };
    let header = &mut file.header;
    (header.os_abi, header.abi_version) = (elf::OsAbi(HSA), version - 2);
    (header.e_type, header.e_machine) = (elf::ET_DYN, elf::EM_AMDGPU);
    header.e_flags = elf::FileFlags(target.elf_flags() | features | generic);
}

/// Assigns an address to every loaded section. The first of `read_only` must be the note section.
fn assign_addresses(
    file: &mut Builder,
    read_only: &[SectionId],
    text: SectionId,
    dynamic: SectionId,
) {
    let loaded = [
        (elf::PF_R, read_only),
        (elf::PF_R | elf::PF_X, &[text]),
        (elf::PF_R | elf::PF_W, &[dynamic]),
    ];
    let auxiliary = [
        (elf::PT_DYNAMIC, elf::PF_R | elf::PF_W, dynamic),
        (elf::PT_NOTE, elf::PF_R, read_only[0]),
    ];
    file.set_section_sizes();
    file.load_align = PAGE_BYTES;
    file.header.e_phoff = size_of::<elf::FileHeader64<Endianness>>() as u64;
    let table_bytes =
        (loaded.len() + auxiliary.len()) * size_of::<elf::ProgramHeader64<Endianness>>();
    let mut headers = Some(file.header.e_phoff + table_bytes as u64);
    for (flags, sections) in loaded {
        let segment = file.segments.add_load_segment(flags, PAGE_BYTES);
        if let Some(bytes) = headers.take() {
            (segment.p_filesz, segment.p_memsz) = (bytes, bytes);
        }
        for &section in sections {
            segment.append_section(file.sections.get_mut(section));
        }
    }
    for (kind, flags, section) in auxiliary {
        let (segment, section) = (file.segments.add(), file.sections.get_mut(section));
        (segment.p_type, segment.p_flags, segment.p_align) = (kind, flags, section.sh_addralign);
        segment.append_section(section);
    }
}

struct Export {
    name: String,
    kind: elf::SymbolType,
    section: SectionId,
    size: usize,
}

impl Export {
    fn fill_symbol<const DYNAMIC: bool>(&self, symbol: &mut Symbol<DYNAMIC>, address: u64) {
        symbol.name = self.name.clone().into_bytes().into();
        symbol.set_st_info(elf::STB_GLOBAL, self.kind);
        (symbol.section, symbol.st_value, symbol.st_size) =
            (Some(self.section), address, self.size as u64);
    }
}

fn build_note(metadata: &Metadata) -> Result<Vec<u8>, Error> {
    let (owner, kind) = Metadata::NOTE;
    let (owner, contents) = ([owner, b"\0"].concat(), rmp_serde::to_vec_named(metadata)?);
    let mut note = [owner.len() as u32, contents.len() as u32, kind].map(u32::to_le_bytes).concat();
    for part in [owner, contents] {
        note.extend(part);
        note.resize(note.len().next_multiple_of(4), 0);
    }
    Ok(note)
}
