//! Finds the code objects in a file: offload bundles, host programs and libraries, and archives.
//!
//! The bundle formats are those of clang's `ClangOffloadBundler` document.

mod compression;
mod header_reader;
mod region;

use std::{
    collections::BTreeSet,
    io::{Read, Seek},
    ops::Range,
};

use object::{
    LittleEndian as LE, ReadCache, ReadRef,
    read::{
        archive::ArchiveFile,
        elf::{FileHeader, SectionHeader},
    },
};

pub use self::compression::MAX_BUNDLE_BYTES;
use self::{
    compression::{COMPRESSED_BUNDLE_MAGIC, decompress_bundle},
    header_reader::HeaderReader,
    region::Region,
};
use super::{Error, elf};
use crate::target::TargetId;

/// Enough for an ELF header, and for the magic number of every format.
const HEADER_BYTES: u64 = size_of::<elf::Header>() as u64;
/// How much padding or compressed data is read at a time.
const CHUNK_BYTES: u64 = 8 << 10;

const BUNDLE_MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const ARCHIVE_MAGIC: &[u8] = b"!<arch>\n";

/// Whether `file` starts as one of the formats that [`Contents::of`] reads.
pub fn is_binary(file: &[u8]) -> bool {
    [elf::MAGIC, BUNDLE_MAGIC, COMPRESSED_BUNDLE_MAGIC, ARCHIVE_MAGIC]
        .iter()
        .any(|magic| file.starts_with(magic))
}

/// One code object of a file.
#[derive(Clone, Debug)]
pub struct BundleEntry {
    pub id: TargetId,
    storage: Storage,
}

#[derive(Clone, Debug)]
enum Storage {
    InFile(Range<usize>),
    Decompressed(Vec<u8>),
}

impl BundleEntry {
    /// The bytes of the code object. `file` is the file that contains the entry.
    pub fn get_bytes<'a>(&'a self, file: &'a [u8]) -> &'a [u8] {
        match &self.storage {
            Storage::InFile(range) => &file[range.clone()],
            Storage::Decompressed(bytes) => bytes,
        }
    }

    /// The range that [`Self::get_bytes`] reads, unless the entry was compressed. A caller that
    /// copies the code object out of the file sets this to the range of the copy.
    pub fn file_range_mut(&mut self) -> Option<&mut Range<usize>> {
        match &mut self.storage {
            Storage::InFile(range) => Some(range),
            Storage::Decompressed(_) => None,
        }
    }
}

/// The code objects of a file, and what else it holds.
#[derive(Debug, Default)]
pub struct Contents {
    /// The requested code objects, in file order.
    pub entries: Vec<BundleEntry>,
    /// The target of every code object, requested or not.
    pub targets: BTreeSet<TargetId>,
    /// Names of the entries that are not machine code for a known AMD GPU, such as bitcode.
    pub unsupported_entries: BTreeSet<String>,
}

impl Contents {
    /// Reads only headers, and copies only requested code objects that are compressed.
    pub fn of(file: &[u8], is_requested: impl Fn(TargetId) -> bool) -> Result<Self, Error> {
        Self::scan_file(Region::new(file)?, &is_requested)
    }

    /// [`Self::of`] for a file that is not in memory, of which it reads only what it needs.
    pub fn read(
        file: impl Read + Seek,
        is_requested: impl Fn(TargetId) -> bool,
    ) -> Result<Self, Error> {
        Self::scan_file(Region::new(&ReadCache::new(file))?, &is_requested)
    }

    fn scan_file<'a>(
        file: Region<impl ReadRef<'a>>,
        is_requested: &dyn Fn(TargetId) -> bool,
    ) -> Result<Self, Error> {
        let mut scanner = Scanner { is_requested, contents: Self::default() };
        let prefix = file.read_prefix(HEADER_BYTES)?;
        if prefix.starts_with(ARCHIVE_MAGIC) {
            scanner.scan_archive(file)?;
        } else if prefix.starts_with(elf::MAGIC) {
            scanner.scan_elf(file)?;
        } else {
            scanner.scan_bundles(file)?;
        }
        let Self { targets, unsupported_entries, .. } = &scanner.contents;
        if targets.is_empty() {
            return Err(Error::NotGpuCode(if !unsupported_entries.is_empty() {
                let names =
                    unsupported_entries.iter().map(String::as_str).collect::<Vec<_>>().join(", ");
                format!("it holds no machine code for a known AMD GPU, only {names}")
            } else if let Ok(header) = elf::parse_header(prefix) {
                format!("it is an {} with no .hip_fatbin section", elf::describe_file(header))
            } else {
                "it holds no code objects".into()
            }));
        }
        Ok(scanner.contents)
    }
}

struct Scanner<'a> {
    is_requested: &'a dyn Fn(TargetId) -> bool,
    contents: Contents,
}

impl Scanner<'_> {
    fn scan_archive<'a>(&mut self, file: Region<impl ReadRef<'a>>) -> Result<(), Error> {
        for member in ArchiveFile::parse(file)?.members() {
            let (offset, size) = member?.file_range();
            let bytes = file.slice(offset, size, "this archive")?;
            if bytes.read_prefix(HEADER_BYTES)?.starts_with(elf::MAGIC) {
                self.scan_elf(bytes)?;
            }
        }
        Ok(())
    }

    fn scan_elf<'a>(&mut self, bytes: Region<impl ReadRef<'a>>) -> Result<(), Error> {
        let header = elf::parse_header(bytes.read_prefix(HEADER_BYTES)?)?;
        if elf::is_amdgpu(header) {
            let (_, id) = elf::identify_code_object(header)?;
            return self.add_entry(id, bytes, false);
        }
        let sections = elf::parse_sections(header, bytes)?;
        for section in sections.iter() {
            match sections.section_name(LE, section)? {
                b".hip_fatbin" => {
                    let (offset, size) = section.file_range(LE).unwrap_or_default();
                    self.scan_bundles(bytes.slice(offset, size, "its .hip_fatbin section")?)?
                }
                name if name == b".llvm.offloading" || name.starts_with(BUNDLE_MAGIC) => {
                    self.contents
                        .unsupported_entries
                        .insert("device code that is not linked yet (-fgpu-rdc)".into());
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Scans consecutive bundles, which zeros may separate.
    fn scan_bundles<'a>(&mut self, mut rest: Region<impl ReadRef<'a>>) -> Result<(), Error> {
        while rest.size > 0 {
            let chunk = rest.read_prefix(CHUNK_BYTES)?;
            let padding_bytes = chunk.iter().take_while(|&&byte| byte == 0).count();
            if padding_bytes > 0 {
                rest.advance(padding_bytes as u64);
            } else if chunk.starts_with(COMPRESSED_BUNDLE_MAGIC) {
                self.scan_bundle(Region::new(&decompress_bundle(&mut rest)?[..])?, true)?;
            } else {
                rest.advance(self.scan_bundle(rest, false)?);
            }
        }
        Ok(())
    }

    /// Returns the size of the bundle that `bytes` starts with.
    fn scan_bundle<'a>(
        &mut self,
        bytes: Region<impl ReadRef<'a>>,
        is_decompressed: bool,
    ) -> Result<u64, Error> {
        if !bytes.read_prefix(HEADER_BYTES)?.starts_with(BUNDLE_MAGIC) {
            return Err(Error::Malformed(
                "it has other bytes where an offload bundle should start".into(),
            ));
        }
        let mut header = HeaderReader { bytes, offset: BUNDLE_MAGIC.len() as u64 };
        let mut end = 0;
        for _ in 0..header.read_integer(8)? {
            let (offset, size, name_size) =
                (header.read_integer(8)?, header.read_integer(8)?, header.read_integer(8)?);
            let name = String::from_utf8_lossy(header.read_bytes(name_size)?);
            let entry =
                bytes.slice(offset, size, &format!("the offload bundle's entry {name:?}"))?;
            end = end.max(offset + size);
            let prefix = entry.read_prefix(HEADER_BYTES)?;
            let code = elf::parse_header(prefix).ok().filter(|header| elf::is_amdgpu(header));
            match code.and_then(|header| {
                Some(TargetId::new(elf::get_target(header)?, header.e_flags(LE).0))
            }) {
                Some(id) => self.add_entry(id, entry, is_decompressed)?,
                None if name.starts_with("host-") => {}
                None if prefix.starts_with(b"BC") => {
                    _ = self
                        .contents
                        .unsupported_entries
                        .insert(format!("LLVM bitcode for {name:?}"))
                }
                None => _ = self.contents.unsupported_entries.insert(format!("{name:?}")),
            }
        }
        Ok(end.max(header.offset))
    }

    fn add_entry<'a>(
        &mut self,
        id: TargetId,
        bytes: Region<impl ReadRef<'a>>,
        is_decompressed: bool,
    ) -> Result<(), Error> {
        self.contents.targets.insert(id);
        if (self.is_requested)(id) {
            let storage = if is_decompressed {
                Storage::Decompressed(bytes.read_prefix(bytes.size)?.to_vec())
            } else {
                Storage::InFile(bytes.file_range())
            };
            self.contents.entries.push(BundleEntry { id, storage });
        }
        Ok(())
    }
}
