//! The source line behind each address, from DWARF debug information.

use std::{collections::HashMap, fmt, ops::Range, sync::Arc};

use addr2line::gimli::{self, DwarfSections, EndianSlice, LittleEndian};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CodeObject, Error, elf::Elf, load::read_unloaded_section};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct SourceLine {
    pub file: Arc<str>,
    pub line: u32,
}

impl fmt::Display for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// A code object's line table. It is empty when there is no debug information.
#[derive(Clone, Debug, Default)]
pub struct SourceLines(Vec<(Range<u64>, SourceLine)>);

/// clang inlines an OpenCL kernel's body into a stub of the same name; that call is not in the
/// source.
const OPENCL_BODY: &[u8] = b"__clang_ocl_kern_imp_";

pub(super) type Reader<'a> = EndianSlice<'a, LittleEndian>;

type Context<'a> = addr2line::Context<Reader<'a>>;

fn with_dwarf<T>(elf: &Elf, read: impl FnOnce(&Context) -> gimli::Result<T>) -> Result<T, Error> {
    read_dwarf(elf, |dwarf| read(&Context::from_dwarf(dwarf)?))
}

pub(super) fn read_dwarf<T>(
    elf: &Elf,
    read: impl FnOnce(gimli::Dwarf<Reader>) -> gimli::Result<T>,
) -> Result<T, Error> {
    let sections = DwarfSections::load(|id| {
        read_unloaded_section(elf, id.name()).map(Option::unwrap_or_default)
    })?;
    let dwarf = sections.borrow(|section| EndianSlice::new(section, LittleEndian));
    read(dwarf).map_err(|error| Error::Malformed(format!("its debug information: {error}")))
}

/// Interns file names.
#[derive(Default)]
struct FileNames<'a>(HashMap<&'a str, Arc<str>>);

impl<'a> FileNames<'a> {
    fn get_source_line(&mut self, location: addr2line::Location<'a>) -> Option<SourceLine> {
        let (file, line) = (location.file?, location.line?);
        Some(SourceLine { file: self.0.entry(file).or_insert_with(|| file.into()).clone(), line })
    }
}

impl CodeObject<'_> {
    /// For each address, its line and then each call that it was inlined through, innermost first.
    pub fn find_inlined_lines(&self, addresses: &[u64]) -> Result<Vec<Vec<SourceLine>>, Error> {
        with_dwarf(&self.elf, |context| {
            let mut files = FileNames::default();
            let find_inline_chain = |&address: &u64| {
                let mut frames = context.find_frames(address).skip_all_loads()?;
                let (mut lines, mut inner) = (Vec::new(), None);
                while let Some(frame) = frames.next()? {
                    let name = frame.function.map(|function| function.name.slice());
                    let name = name.map(|name| name.strip_prefix(OPENCL_BODY).unwrap_or(name));
                    if name.is_some() && std::mem::replace(&mut inner, name) == name {
                        continue;
                    }
                    lines.extend(
                        frame.location.and_then(|location| files.get_source_line(location)),
                    );
                }
                Ok(lines)
            };
            addresses.iter().map(find_inline_chain).collect()
        })
    }
}

impl SourceLines {
    pub(super) fn read(elf: &Elf) -> Result<Self, Error> {
        with_dwarf(elf, |context| {
            let mut files = FileNames::default();
            let create_row = |(start, size, location): (u64, u64, _)| {
                Some((start..start.saturating_add(size), files.get_source_line(location)?))
            };
            let mut rows: Vec<_> =
                context.find_location_range(0, u64::MAX)?.filter_map(create_row).collect();
            rows.sort_by_key(|(range, _)| range.start);
            Ok(Self(rows))
        })
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The file of each row of the table, with repeats.
    pub fn iter_files(&self) -> impl Iterator<Item = &Arc<str>> {
        self.0.iter().map(|(_, line)| &line.file)
    }

    /// The line of the instruction at `address`; for inlined code, the innermost.
    pub fn find_line(&self, address: u64) -> Option<&SourceLine> {
        let (range, line) =
            self.0[..self.0.partition_point(|(range, _)| range.start <= address)].last()?;
        range.contains(&address).then_some(line)
    }
}
