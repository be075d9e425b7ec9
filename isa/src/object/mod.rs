//! AMDHSA code objects, v4 to v6, linked or relocatable.
//!
//! Every address is relative to the start of the object's [`Image`].

pub mod container;
mod descriptor;
mod elf;
mod error;
mod kernel;
mod lines;
mod load;
mod metadata;
mod resources;
mod signature;
mod symbols;

use std::{collections::HashMap, ops::Range, sync::OnceLock};

use object::{LittleEndian as LE, read::elf::SectionHeader};

pub use self::{
    descriptor::{Descriptor, Field, FieldOverflow, Word},
    error::Error,
    kernel::Kernel,
    lines::{SourceLine, SourceLines},
    load::{Image, MAX_IMAGE_BYTES},
    metadata::{AddressSpace, Argument, KernelMetadata, Metadata, ValueKind},
    resources::{Resources, UpperBounds},
    signature::{Parameter, ScalarType},
    symbols::{Function, Variable, demangle},
};
use self::{
    elf::Elf,
    symbols::{Definitions, DescriptorSymbol},
};
use crate::target::{Target, TargetId};

/// An unloaded section that lists every spill store and reload instruction of a code object, each
/// by its address as a little-endian `u64`, in any order. An empty section says there are none.
pub const SPILLS_SECTION: &str = ".wavetank.spills";

/// One ELF file of GPU code, borrowed from its bytes.
pub struct CodeObject<'a> {
    pub target: Target,
    /// The target, with the feature settings that the code requires.
    pub id: TargetId,
    /// 4, 5 or 6.
    pub version: u8,
    elf: Elf<'a>,
    kernels: Vec<Kernel>,
    functions: Vec<Function<'a>>,
    /// The image at base 0, which the analyses of all the kernels share.
    relocated: OnceLock<Vec<u8>>,
}

/// An executable section, before relocation.
#[derive(Clone, Copy, Debug)]
pub struct CodeSection<'a> {
    pub name: &'a str,
    pub address: u64,
    pub bytes: &'a [u8],
}

impl<'a> CodeObject<'a> {
    /// Reads a bare code object. [`container::Contents`] finds those in bundles and host programs.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        let header = elf::parse_header(bytes)?;
        let (version, id) = elf::identify_code_object(header)?;
        let elf = Elf::parse(header, bytes)?;
        let Definitions { functions, descriptors, vgpr_counts } = Definitions::read(&elf);
        // Where functions share a name, the lowest address wins.
        let addresses: HashMap<_, _> =
            functions.iter().rev().map(|function| (function.name, function.address)).collect();
        let mut object = Self {
            target: id.target,
            id,
            version,
            elf,
            kernels: Vec::new(),
            functions,
            relocated: OnceLock::new(),
        };

        let mut metadata_by_symbol: HashMap<_, _> = object
            .read_metadata()?
            .into_iter()
            .map(|kernel| (kernel.symbol.clone(), kernel))
            .collect();
        for symbol in descriptors {
            let function_address = addresses.get(symbol.kernel).copied();
            let mut kernel = object.read_kernel(
                &symbol,
                function_address,
                metadata_by_symbol.remove(symbol.name),
            )?;
            kernel.recorded_vgpr_count = vgpr_counts.get(symbol.kernel).copied();
            object.kernels.push(kernel);
        }
        if let Some(symbol) = metadata_by_symbol.keys().min() {
            return Err(Error::Malformed(format!(
                "its metadata names {symbol:?}, which it does not define"
            )));
        }
        object.kernels.sort_by_key(|kernel| kernel.entry);
        Ok(object)
    }

    /// Sorted by address.
    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    /// Kernels and called functions alike, sorted by address.
    pub fn functions(&self) -> &[Function<'a>] {
        &self.functions
    }

    /// The function whose code includes `address`.
    pub fn find_function(&self, address: u64) -> Option<&Function<'a>> {
        let before = &self.functions[..self.functions.partition_point(|f| f.address <= address)];
        before.last().filter(|function| address - function.address < function.size_bytes)
    }

    /// The image addresses of the data symbol `name`, if the object defines it.
    pub fn find_variable(&self, name: &str) -> Option<Range<u64>> {
        self.iter_variables().find(|variable| variable.name == name).map(|variable| variable.range)
    }

    /// In the order of the symbol table.
    pub fn iter_variables(&self) -> impl Iterator<Item = Variable<'a>> {
        symbols::iter_variables(&self.elf)
    }

    /// The ELF file.
    pub fn bytes(&self) -> &'a [u8] {
        self.elf.bytes
    }

    /// Up to `size` bytes at `address`, before relocation.
    pub fn get_bytes(&self, address: u64, size: u64) -> &'a [u8] {
        let rest = self.elf.get_bytes_from(address).unwrap_or_default();
        rest.get(..size as usize).unwrap_or(rest)
    }

    pub fn iter_code_sections(&self) -> impl Iterator<Item = CodeSection<'a>> {
        let code = self.elf.iter_allocated_sections().filter(|(_, section)| elf::is_code(section));
        code.map(|(address, section)| {
            let name = self.elf.sections.section_name(LE, section).unwrap_or_default();
            let bytes = self.get_bytes(address, section.sh_size(LE));
            CodeSection { name: str::from_utf8(name).unwrap_or_default(), address, bytes }
        })
    }

    /// Whether the object is not linked yet, so that its code still has relocations.
    pub fn is_relocatable(&self) -> bool {
        self.elf.relocatable
    }

    /// Lays out code and data, relocated as if the image's first byte were at `base`.
    pub fn load_image(&self, base: u64) -> Result<Image, Error> {
        load::load_image_at(&self.elf, base)
    }

    /// The `size` bytes at `address` after relocation; `None` if the object cannot be loaded.
    pub(crate) fn get_relocated_bytes(&self, address: u64, size: u64) -> Option<&[u8]> {
        let load_bytes = || self.load_image(0).map(|image| image.bytes).unwrap_or_default();
        self.relocated.get_or_init(load_bytes).get(address as usize..)?.get(..size as usize)
    }

    /// The sorted addresses in [`SPILLS_SECTION`], or `None` when the object does not have one.
    pub fn read_marked_spills(&self) -> Option<Vec<u64>> {
        let section = load::read_unloaded_section(&self.elf, SPILLS_SECTION).ok()??;
        let mut addresses: Vec<_> =
            section.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
        addresses.sort_unstable();
        Some(addresses)
    }

    /// Reads the line table. Keep it to look up more than one address.
    pub fn read_source_lines(&self) -> Result<SourceLines, Error> {
        SourceLines::read(&self.elf)
    }

    /// A linked object has one note per input object.
    fn read_metadata(&self) -> Result<Vec<KernelMetadata>, Error> {
        let notes = self.parse_metadata_notes::<Metadata>()?;
        Ok(notes.into_iter().flat_map(|note| note.kernels).collect())
    }

    fn read_kernel(
        &self,
        symbol: &DescriptorSymbol,
        function_address: Option<u64>,
        metadata: Option<KernelMetadata>,
    ) -> Result<Kernel, Error> {
        let (name, descriptor_address) = (symbol.kernel, symbol.address);
        let create_missing_error =
            |subject| Error::Malformed(format!("the {subject} of kernel {name:?} is missing"));
        let bytes = self.elf.get_bytes_from(descriptor_address).and_then(<[u8]>::first_chunk);
        let descriptor = Descriptor::from_bytes(
            self.target,
            *bytes.ok_or_else(|| create_missing_error("descriptor"))?,
        );
        let entry = if self.elf.relocatable {
            // The descriptor's offset is still a relocation against the function's symbol.
            function_address.ok_or_else(|| create_missing_error("code"))?
        } else {
            descriptor_address.wrapping_add_signed(descriptor.entry_offset())
        };
        let code_size = match self.find_function(entry) {
            Some(function) => function.size_bytes - (entry - function.address),
            None => {
                self.elf.get_bytes_from(entry).ok_or_else(|| create_missing_error("code"))?.len()
                    as u64
            }
        };
        let metadata = metadata.unwrap_or_else(|| KernelMetadata {
            name: name.to_owned(),
            kernarg_segment_size: descriptor.get(Field::KernargSize),
            ..KernelMetadata::default()
        });
        let name = name.to_owned();
        Ok(Kernel {
            name,
            entry,
            code_size,
            descriptor_address,
            descriptor,
            metadata,
            recorded_vgpr_count: None,
        })
    }
}
