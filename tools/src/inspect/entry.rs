//! The static report on one kernel.

use std::{borrow::Cow, ptr};

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;
use wavetank_emu::Device;
use wavetank_isa::{
    analysis::measure_resources,
    object::{CodeObject, Resources},
    occupancy::{Demand, Launch},
    target::Target,
};

use super::{DescriptorFields, atomics, code::KernelCode, liveness};
use crate::{
    Result,
    input::{Input, KernelRef, get_dialect},
    occupancy,
};

/// The launch parameters to assume. Defaults come from the kernel and from Triton's metadata.
#[derive(Clone, Copy, Debug, Default)]
pub struct Assumptions<'a> {
    pub device: Option<&'a Device>,
    pub block: Option<u32>,
    pub lds_bytes: Option<u32>,
}

/// One kernel's part of the report.
#[derive(Serialize, JsonSchema)]
pub struct Entry<'a> {
    pub kernel: &'a str,
    pub demangled: Cow<'a, str>,
    pub target: Target,
    /// With any features, as in `gfx90a:xnack-`.
    pub target_id: String,
    pub code_bytes: u64,
    pub resources: Resources,
    pub occupancy: occupancy::Report,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<std::collections::BTreeMap<String, i64>>")]
    pub descriptor: Option<DescriptorFields<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub liveness: Option<Vec<liveness::Report>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub atomics: Option<atomics::Report<'a>>,
    /// The first word that is not a known instruction. `liveness` and `atomics` skip such words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undecoded_pc: Option<u64>,
    #[serde(skip)]
    pub kernel_ref: KernelRef<'a>,
    #[serde(skip)]
    pub demand: Demand,
}

impl<'a> Entry<'a> {
    fn new(input: &Input, kernel_ref: KernelRef<'a>, assumptions: Assumptions) -> Self {
        let (kernel, Assumptions { device, block, lds_bytes }) = (kernel_ref.kernel, assumptions);
        let demand = occupancy::apply_device(Demand::from_kernel(kernel), device);
        let triton = input.get_triton_metadata(kernel_ref);
        let block =
            block.or(triton.map(|triton| triton.get_block_size(kernel.wave_size().lane_count())));
        let (min_block, max_block) = demand.declared_block.clone().into_inner();
        let launch = Launch {
            block: block.unwrap_or(max_block).clamp(min_block, max_block),
            dynamic_lds: lds_bytes.or(triton.map(|triton| triton.shared)).unwrap_or(0),
        };
        Self {
            kernel: &kernel.name,
            demangled: kernel.demangled_name(),
            target: kernel.target(),
            target_id: kernel_ref.object.id.to_string(),
            code_bytes: kernel.code_size,
            resources: measure_resources(kernel_ref.object, kernel, launch.dynamic_lds),
            occupancy: occupancy::Report::compute(&demand, launch),
            descriptor: None,
            liveness: None,
            atomics: None,
            undecoded_pc: None,
            kernel_ref,
            demand,
        }
    }

    pub fn waves_per_simd(&self) -> f64 {
        self.occupancy.occupancy.waves_per_simd
    }
}

/// Returns an entry for each kernel of `objects` that `input` selects, in file order.
pub fn list_entries<'a>(
    input: &Input,
    objects: &'a [CodeObject<'a>],
    assumptions: Assumptions,
) -> Result<Vec<Entry<'a>>> {
    // In parallel, because finding the spills to AGPRs decodes every kernel that has AGPRs.
    let kernels = input.select_kernels(objects)?.into_par_iter();
    Ok(kernels.map(|kernel_ref| Entry::new(input, kernel_ref, assumptions)).collect())
}

/// The optional parts of an [`Entry`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Analyses {
    /// The peak of live registers and the atomics, skipped if the target cannot be decoded.
    pub overview: bool,
    pub descriptor: bool,
    /// The live registers at each instruction. An error if the target cannot be decoded.
    pub liveness: bool,
    /// An error if the target cannot be decoded.
    pub atomics: bool,
}

pub fn analyze_entries<'a>(
    input: &'a Input,
    entries: &mut [Entry<'a>],
    analyses: Analyses,
) -> Result {
    for entry in &mut *entries {
        entry.descriptor = analyses.descriptor.then_some(DescriptorFields(entry.kernel_ref.kernel));
    }
    if !(analyses.overview || analyses.liveness || analyses.atomics) {
        return Ok(());
    }
    for object_entries in
        entries.chunk_by_mut(|a, b| ptr::eq(a.kernel_ref.object, b.kernel_ref.object))
    {
        // The analyses do not depend on debug information, so an error in it is ignored.
        let lines = object_entries[0].kernel_ref.object.read_source_lines().unwrap_or_default();
        for entry in object_entries {
            let kernel = entry.kernel_ref.kernel;
            if analyses.liveness || analyses.atomics {
                get_dialect(entry.target, kernel.wave_size())?;
            }
            let Some(code) = KernelCode::decode(entry.kernel_ref, &lines) else { continue };
            entry.undecoded_pc = code.find_undecoded_pc();
            entry.liveness = (analyses.liveness || analyses.overview)
                .then(|| liveness::analyze_functions(kernel, &code, analyses.liveness));
            entry.atomics = (analyses.atomics || analyses.overview)
                .then(|| atomics::Report::analyze(entry.target, &code, input));
        }
    }
    Ok(())
}
