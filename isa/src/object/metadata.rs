//! The MessagePack note in which the compiler describes each kernel and its arguments.
//!
//! The keys are those of "Code Object V5 Metadata" in LLVM's `AMDGPUUsage`.

use object::{LittleEndian as LE, read::elf::SectionHeader};
use serde::{Deserialize, Serialize};

use super::{CodeObject, Error, load::read_unloaded_section};
use crate::target::MAX_WORKGROUP_SIZE;

/// The whole note.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Metadata {
    #[serde(rename = "amdhsa.version")]
    pub version: Vec<u32>,
    #[serde(rename = "amdhsa.target", skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    #[serde(rename = "amdhsa.kernels")]
    pub kernels: Vec<KernelMetadata>,
}

impl Metadata {
    /// The owner and type of the ELF note that holds it.
    pub const NOTE: (&[u8], u32) = (b"AMDGPU", 32);
}

/// The part of the note for `printf`. Its strings need not be UTF-8.
#[derive(Deserialize)]
struct PrintfMetadata<'a> {
    #[serde(rename = "amdhsa.printf", default, borrow)]
    formats: Vec<&'a [u8]>,
}

impl<'a> CodeObject<'a> {
    /// The strings of the `.comment` section, in which compilers and linkers name themselves.
    pub fn read_comments(&self) -> Vec<String> {
        let section =
            read_unloaded_section(&self.elf, ".comment").ok().flatten().unwrap_or_default();
        let comments = section.split(|&byte| byte == 0).filter(|bytes| !bytes.is_empty());
        comments.map(|bytes| String::from_utf8_lossy(bytes).into_owned()).collect()
    }

    /// The entries of `amdhsa.printf`, each `ID:COUNT:SIZE:...:FORMAT`.
    pub fn read_printf_formats(&self) -> Result<Vec<&'a [u8]>, Error> {
        let notes = self.parse_metadata_notes::<PrintfMetadata>()?;
        Ok(notes.into_iter().flat_map(|note| note.formats).collect())
    }

    pub(super) fn parse_metadata_notes<T: Deserialize<'a>>(&self) -> Result<Vec<T>, Error> {
        let mut parsed = Vec::new();
        for section in self.elf.sections.iter() {
            let Some(mut notes) = section.notes(LE, self.elf.bytes)? else { continue };
            while let Some(note) = notes.next()? {
                if (note.name(), note.n_type(LE).0) == Metadata::NOTE {
                    parsed.push(rmp_serde::from_slice(note.desc()).map_err(|error| {
                        Error::Malformed(format!("its metadata cannot be read: {error}"))
                    })?);
                }
            }
        }
        Ok(parsed)
    }
}

/// The metadata of one kernel. Assembly sources may omit any key.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct KernelMetadata {
    #[serde(rename = ".name")]
    pub name: String,
    /// The symbol of the kernel's descriptor.
    #[serde(rename = ".symbol")]
    pub symbol: String,
    #[serde(rename = ".language", skip_serializing_if = "Option::is_none")]
    pub language: Option<String>,
    #[serde(rename = ".args")]
    pub args: Vec<Argument>,
    #[serde(rename = ".kernarg_segment_size")]
    pub kernarg_segment_size: u32,
    #[serde(rename = ".kernarg_segment_align")]
    pub kernarg_segment_align: u32,
    #[serde(rename = ".group_segment_fixed_size")]
    pub group_segment_fixed_size: u32,
    #[serde(rename = ".private_segment_fixed_size")]
    pub private_segment_fixed_size: u32,
    #[serde(rename = ".wavefront_size")]
    pub wavefront_size: u32,
    #[serde(rename = ".max_flat_workgroup_size", skip_serializing_if = "Option::is_none")]
    pub max_flat_workgroup_size: Option<u32>,
    #[serde(rename = ".reqd_workgroup_size", skip_serializing_if = "Option::is_none")]
    pub required_workgroup_size: Option<[u32; 3]>,
    /// 1 when the kernel assumes that the grid is a whole number of workgroups.
    #[serde(rename = ".uniform_work_group_size", skip_serializing_if = "Option::is_none")]
    pub uniform_workgroup_size: Option<u32>,
    /// Absent before code object v5.
    #[serde(rename = ".uses_dynamic_stack", skip_serializing_if = "Option::is_none")]
    pub uses_dynamic_stack: Option<bool>,
    #[serde(rename = ".sgpr_count", skip_serializing_if = "Option::is_none")]
    pub sgpr_count: Option<u32>,
    /// Includes the AGPRs: their sum with padding in a unified file, or else the maximum.
    #[serde(rename = ".vgpr_count", skip_serializing_if = "Option::is_none")]
    pub vgpr_count: Option<u32>,
    #[serde(rename = ".agpr_count", skip_serializing_if = "Option::is_none")]
    pub agpr_count: Option<u32>,
    #[serde(rename = ".sgpr_spill_count", skip_serializing_if = "Option::is_none")]
    pub sgpr_spill_count: Option<u32>,
    #[serde(rename = ".vgpr_spill_count", skip_serializing_if = "Option::is_none")]
    pub vgpr_spill_count: Option<u32>,
}

impl KernelMetadata {
    /// The arguments that the user passes, in order.
    pub fn iter_explicit_args(&self) -> impl Iterator<Item = &Argument> {
        self.args.iter().filter(|arg| !arg.value_kind.is_hidden())
    }

    /// The block that the kernel must be launched with. Zeros in the note mean that there is none.
    pub fn get_required_block(&self) -> Option<[u32; 3]> {
        self.required_workgroup_size.filter(|block| !block.contains(&0))
    }

    /// The maximum workgroup size that the kernel may be launched with.
    pub fn get_max_workgroup_size(&self) -> u32 {
        self.max_flat_workgroup_size
            .filter(|&size| size > 0)
            .unwrap_or(MAX_WORKGROUP_SIZE)
            .min(MAX_WORKGROUP_SIZE)
    }
}

/// A kernel's argument, and its bytes in the kernarg segment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Argument {
    #[serde(rename = ".name", skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(rename = ".type_name", skip_serializing_if = "Option::is_none")]
    pub type_name: Option<String>,
    #[serde(rename = ".offset")]
    pub offset: u32,
    #[serde(rename = ".size")]
    pub size: u32,
    #[serde(rename = ".value_kind")]
    pub value_kind: ValueKind,
    #[serde(rename = ".address_space", skip_serializing_if = "Option::is_none")]
    pub address_space: Option<AddressSpace>,
    /// The alignment of the LDS behind a [`ValueKind::DynamicSharedPointer`].
    #[serde(rename = ".pointee_align", skip_serializing_if = "Option::is_none")]
    pub pointee_align: Option<u32>,
    /// Whether an OpenCL kernel declares the pointee as `const`.
    #[serde(rename = ".is_const", skip_serializing_if = "Option::is_none")]
    pub is_const: Option<bool>,
    /// `read_only` or `write_only`, where the compiler has found a buffer to be so.
    #[serde(rename = ".actual_access", skip_serializing_if = "Option::is_none")]
    pub actual_access: Option<String>,
}

impl Argument {
    /// With no name and no type.
    pub fn new(value_kind: ValueKind, offset: u32, size: u32) -> Self {
        Self {
            name: None,
            type_name: None,
            offset,
            size,
            value_kind,
            address_space: None,
            pointee_align: None,
            is_const: None,
            actual_access: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ValueKind {
    ByValue,
    GlobalBuffer,
    DynamicSharedPointer,
    Sampler,
    Image,
    Pipe,
    Queue,
    HiddenBlockCountX,
    HiddenBlockCountY,
    HiddenBlockCountZ,
    HiddenGroupSizeX,
    HiddenGroupSizeY,
    HiddenGroupSizeZ,
    HiddenRemainderX,
    HiddenRemainderY,
    HiddenRemainderZ,
    HiddenGlobalOffsetX,
    HiddenGlobalOffsetY,
    HiddenGlobalOffsetZ,
    HiddenGridDims,
    HiddenPrintfBuffer,
    HiddenHostcallBuffer,
    HiddenMultigridSyncArg,
    HiddenHeapV1,
    HiddenDefaultQueue,
    HiddenCompletionAction,
    HiddenDynamicLdsSize,
    HiddenPrivateBase,
    HiddenSharedBase,
    HiddenQueuePtr,
    HiddenNone,
    /// A kind from a newer compiler. Every kind added since code object v3 has been a hidden one.
    #[serde(other)]
    Unknown,
}

impl ValueKind {
    /// Whether the runtime, not the user, supplies the value.
    pub fn is_hidden(self) -> bool {
        use ValueKind::*;
        !matches!(
            self,
            ByValue | GlobalBuffer | DynamicSharedPointer | Sampler | Image | Pipe | Queue
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AddressSpace {
    Private,
    Global,
    Constant,
    Local,
    Generic,
    Region,
}
