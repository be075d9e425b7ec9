//! The `.json` that Triton writes beside a `.hsaco`, which holds what the code object does not.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde::Deserialize;
use wavetank_isa::{
    object::{Kernel, Parameter, ValueKind},
    target::TargetId,
};
use wavetank_toolchain::decode_text;

use super::triton_ir::{read_llvm_parameters, read_mlir_parameters};
use crate::{Error, Result};

#[derive(Clone, Debug, Deserialize)]
pub struct TritonMetadata {
    /// The kernel that the file describes.
    pub name: Option<String>,
    /// The processor, which its LLVM IR does not name.
    pub(super) arch: Option<String>,
    pub num_warps: u32,
    /// The bytes of LDS, all of them dynamic.
    pub shared: u32,
    global_scratch_size: Option<u64>,
    profile_scratch_size: Option<u64>,
    pub(super) triton_version: Option<String>,
    pub(super) enable_fp_fusion: Option<bool>,
    /// The code object or the source that the `.json` lies beside.
    #[serde(skip)]
    pub(super) code_path: PathBuf,
    /// The `.json`, and the files beside it that have been read.
    #[serde(skip)]
    pub paths: Vec<PathBuf>,
    #[serde(skip)]
    mlir_parameters: Option<Vec<Parameter>>,
    #[serde(skip)]
    llvm_parameters: Option<Vec<Parameter>>,
}

/// One for global scratch, from Triton 3.3, and one for profile scratch, from Triton 3.5.
const MAX_SCRATCH_POINTER_COUNT: usize = 2;

impl TritonMetadata {
    /// Reads the `.json` with the stem of `code_path`. One that another tool wrote is ignored.
    pub(super) fn load_sidecar(code_path: &Path) -> Result<Option<Self>> {
        let path = code_path.with_extension("json");
        if !path.is_file() {
            return Ok(None);
        }
        let bytes = fs::read(&path).map_err(|error| Error::cannot_read(&path, error))?;
        let text = decode_text(&bytes);
        if !text.contains("\"num_warps\"") {
            return Ok(None);
        }
        let mut triton: Self = serde_json::from_str(&text).map_err(|error| {
            Error::cannot_read(&path, format!("it is not valid Triton metadata: {error}"))
        })?;
        let find_ir_paths = |extensions: &[&str]| -> Vec<_> {
            extensions
                .iter()
                .map(|extension| code_path.with_extension(extension))
                .filter(|path| path.is_file())
                .collect()
        };
        let (mlir_paths, llvm_paths) =
            (find_ir_paths(&["ttir", "ttgir", "source"]), find_ir_paths(&["llir"]));
        if let Some(name) = &triton.name {
            triton.mlir_parameters =
                mlir_paths.iter().find_map(|path| read_mlir_parameters(path, name));
            triton.llvm_parameters =
                llvm_paths.iter().find_map(|path| read_llvm_parameters(path, name));
        }
        triton.code_path = code_path.into();
        triton.paths = [vec![path, code_path.into()], mlir_paths, llvm_paths].concat();
        Ok(Some(triton))
    }

    pub(super) fn parse_target(&self) -> Option<TargetId> {
        self.arch.as_ref()?.parse().ok()
    }

    pub(super) fn describes_kernel(&self, kernel: &Kernel) -> bool {
        self.name.as_ref().is_none_or(|name| *name == kernel.name)
    }

    /// The work-items in a workgroup, for a kernel whose waves have `lane_count` lanes.
    pub fn get_block_size(&self, lane_count: u32) -> u32 {
        self.num_warps.saturating_mul(lane_count)
    }

    /// The parameters that the user wrote. The kernel's remaining ones are scratch pointers.
    pub fn get_parameters(&self, kernel: &Kernel) -> Vec<Parameter> {
        let declared: Vec<_> = kernel.metadata.iter_explicit_args().collect();
        let trailing_pointers = declared.iter().rev().take(MAX_SCRATCH_POINTER_COUNT);
        let max_scratch_count = trailing_pointers
            .take_while(|argument| argument.value_kind == ValueKind::GlobalBuffer)
            .count();
        let possible_counts = declared.len() - max_scratch_count..=declared.len();
        if let Some(parameters) = &self.mlir_parameters
            && possible_counts.contains(&parameters.len())
        {
            return parameters.clone();
        }
        let llvm_parameters = self.llvm_parameters.clone();
        let mut parameters = llvm_parameters
            .filter(|parameters| parameters.len() == declared.len())
            .unwrap_or_default();
        let scratch_count = self.count_scratch_pointers().min(max_scratch_count);
        parameters.resize(declared.len() - scratch_count, Parameter::default());
        parameters
    }

    /// What the launcher of this file's version appends, even where the file omits the size.
    fn count_scratch_pointers(&self) -> usize {
        let components = self.triton_version.iter().flat_map(|version| version.split('.'));
        let version: Vec<u32> = components.map_while(|component| component.parse().ok()).collect();
        if self.profile_scratch_size.is_some() {
            2
        } else {
            usize::from(self.global_scratch_size.is_some() || version[..] >= [3, 3][..])
        }
    }

    /// The bytes for each workgroup behind each scratch pointer. A pointer is null if its size is 0.
    pub fn get_scratch_sizes(&self) -> [u64; MAX_SCRATCH_POINTER_COUNT] {
        [self.global_scratch_size, self.profile_scratch_size].map(Option::unwrap_or_default)
    }
}
