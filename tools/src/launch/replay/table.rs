//! The `[capture]` table of a launch file.

use std::{fmt, path::PathBuf};

use serde::Deserialize;
use wavetank_emu::{AllocationInfo, DevicePointer, MemoryKind};

use crate::{launch::ElementType, toml_file::Parsed};

/// Its paths are relative to the launch file.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CaptureTable {
    /// The build that was captured, to which the addresses of the variables refer.
    pub code_object: PathBuf,
    pub module_address: u64,
    pub heap_bytes: u64,
    #[serde(default)]
    pub cooperative: bool,
    /// The size of a grid whose last workgroups are partial.
    pub work_items: Option<[u32; 3]>,
    /// The program's source, which may define the kernel.
    pub source: Option<PathBuf>,
    #[serde(default)]
    pub buffers: Vec<BufferEntry>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum BufferKind {
    #[default]
    Device,
    Host,
    Registered,
    Heap,
    /// The image of another module than the kernel's.
    Module,
    /// A variable in the kernel's module.
    Variable,
}

/// An allocation or a module variable.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct BufferEntry {
    pub kind: BufferKind,
    /// The symbol of a variable, unless the code object is stripped of it.
    pub name: Option<String>,
    /// The number by which findings name an allocation.
    #[serde(rename = "allocation")]
    pub ordinal: Option<u64>,
    pub address: u64,
    pub host_address: Option<u64>,
    #[serde(rename = "bytes")]
    pub size_bytes: u64,
    #[serde(default, rename = "read_only")]
    pub is_read_only: bool,
    #[serde(default, rename = "freed")]
    pub is_freed: bool,
    /// Never written by a capture. It overrides the type of the parameters that point here.
    #[serde(rename = "type")]
    pub element_type: Option<Parsed<ElementType>>,
    /// Without it, an allocation holds zeros and a variable its initial value.
    pub file: Option<PathBuf>,
    /// The position of the contents in a `file` that holds several buffers.
    pub offset: Option<u64>,
}

impl BufferEntry {
    pub fn from_allocation(info: &AllocationInfo, is_freed: bool) -> Self {
        let kind = match info.kind {
            MemoryKind::Device => BufferKind::Device,
            MemoryKind::Host => BufferKind::Host,
            MemoryKind::Registered => BufferKind::Registered,
            MemoryKind::Heap => BufferKind::Heap,
            MemoryKind::Module => BufferKind::Module,
        };
        let AllocationInfo { base, size_bytes, ordinal, host_address, is_read_only, .. } = *info;
        let address = base.0;
        Self {
            kind,
            ordinal,
            address,
            host_address,
            size_bytes,
            is_read_only,
            is_freed,
            ..Self::default()
        }
    }

    /// `None` for a variable.
    pub fn to_allocation(&self) -> Option<AllocationInfo> {
        let kind = match self.kind {
            BufferKind::Device => MemoryKind::Device,
            BufferKind::Host => MemoryKind::Host,
            BufferKind::Registered => MemoryKind::Registered,
            BufferKind::Heap => MemoryKind::Heap,
            BufferKind::Module => MemoryKind::Module,
            BufferKind::Variable => return None,
        };
        let Self { address, size_bytes, ordinal, host_address, is_read_only, .. } = *self;
        let base = DevicePointer(address);
        Some(AllocationInfo { base, size_bytes, kind, ordinal, host_address, is_read_only })
    }

    /// Registered memory has a second address.
    pub fn iter_addresses(&self) -> impl Iterator<Item = u64> {
        std::iter::once(self.address).chain(self.host_address.filter(|&host| host != self.address))
    }
}

/// As an inline table. A TOML serializer would write the addresses in decimal, unlike findings.
impl fmt::Display for BufferEntry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quote = |text: &str| toml::Value::from(text).to_string();
        let format_address = |address: u64| format!("{address:#x}");
        let fields = [
            ("kind", Some(quote(&format!("{:?}", self.kind).to_lowercase()))),
            ("name", self.name.as_deref().map(quote)),
            ("allocation", self.ordinal.map(|ordinal| ordinal.to_string())),
            ("address", Some(format_address(self.address))),
            ("host_address", self.host_address.map(format_address)),
            ("bytes", Some(self.size_bytes.to_string())),
            ("read_only", self.is_read_only.then(|| "true".into())),
            ("freed", self.is_freed.then(|| "true".into())),
            ("file", self.file.as_ref().map(|path| quote(&path.to_string_lossy()))),
            ("offset", self.offset.map(|offset| offset.to_string())),
        ];
        let fields =
            fields.into_iter().filter_map(|(key, value)| Some(format!("{key} = {}", value?)));
        write!(f, "{{ {} }}", fields.collect::<Vec<_>>().join(", "))
    }
}
