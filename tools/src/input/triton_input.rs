//! Opens the inputs that come from Triton's cache.

use std::{path::PathBuf, sync::Arc};

use wavetank_isa::target::{Target, TargetId};
use wavetank_toolchain::{Language, Source};

use super::{Input, InputSpec, Reader, TritonMetadata, triton_backend, triton_llvm};
use crate::Result;

/// How to build Triton's `.llir`.
#[derive(Clone, Debug, Default)]
pub struct TritonOptions {
    /// The interpreter that has Triton. Defaults to a `python3` beside the executable or on PATH.
    pub python: Option<PathBuf>,
    pub waves_per_eu: Option<u32>,
}

impl InputSpec {
    /// If the input is a directory of Triton's cache, replaces it with the selected kernel's
    /// `.llir`, which can be rebuilt, or else with its `.hsaco`.
    pub(crate) fn select_cache_entry(&mut self, device_target: Option<Target>) -> Result {
        if super::is_workload(&self.path) || !self.path.is_dir() {
            return Ok(());
        }
        let input = self.open(device_target)?;
        let objects = input.objects()?;
        if let Some(metadata) = input.get_triton_metadata(input.kernel(&objects)?) {
            let ir_path = metadata.code_path.with_extension("llir");
            self.path = if ir_path.is_file() { ir_path } else { metadata.code_path.clone() };
            self.nth = None;
        }
        Ok(())
    }

    /// Uses Triton's own code generator, unless an option asks for clang or for another target, or
    /// the Triton that wrote `ir` is not installed.
    pub(super) fn build_triton_ir(
        &self,
        ir: &str,
        metadata: &TritonMetadata,
        target: Option<TargetId>,
    ) -> Result<Input> {
        let ir = match self.triton.waves_per_eu {
            Some(wave_count) => &triton_llvm::set_waves_per_eu(ir, wave_count),
            None => ir,
        };
        let original_target = metadata.parse_target();
        let target = target.or(original_target);
        if self.clang.is_none()
            && self.clang_flags.is_empty()
            && target == original_target
            && let Some(code_object) =
                triton_backend::build_code_object(ir, metadata, self.triton.python.as_deref())?
        {
            let input = self.load_binary(&Reader::Memory(code_object), target)?;
            return Ok(Input { language: Some(Language::Ir), ..input });
        }
        let bytes = triton_llvm::downgrade_ir(ir).into_bytes();
        self.build_source(&Arc::new(Source::new(self.path.clone(), Language::Ir, bytes)), target)
    }
}
