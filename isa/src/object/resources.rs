//! The registers, LDS and scratch that a kernel uses.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Field, Kernel};

/// What a kernel uses, under the definitions of the compiler's resource remarks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Resources {
    /// Without AGPRs.
    pub vgprs: u32,
    pub agprs: u32,
    /// With VCC and the other special registers.
    pub sgprs: u32,
    /// A wave's share of the VGPR file, with AGPRs in the same file and any padding.
    pub allocated_vgprs: u32,
    pub allocated_sgprs: u32,
    /// Static LDS, plus dynamic LDS where a launch gives it.
    pub lds_bytes: u32,
    pub scratch_bytes_per_lane: u32,
    pub dynamic_stack: Option<bool>,
    pub vgpr_spills: Option<u32>,
    pub sgpr_spills: Option<u32>,
    /// The AGPRs that hold spilled VGPRs. No file records it, so it is `None` for a kernel with
    /// AGPRs until `analysis::measure_resources` has read the code.
    #[schemars(skip_serializing_if = "Option::is_none")]
    pub vgpr_spills_to_agprs: Option<u32>,
    pub upper_bounds: UpperBounds,
}

/// The register counts that the file holds only in rounded form.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct UpperBounds {
    pub vgprs: bool,
    pub agprs: bool,
    pub sgprs: bool,
}

impl Resources {
    /// VGPR spills to scratch and to AGPRs together.
    pub fn count_all_vgpr_spills(&self) -> Option<u32> {
        let (recorded, in_agprs) = (self.vgpr_spills?, self.vgpr_spills_to_agprs?);
        // Without scratch, those that the compiler recorded are among the spills to AGPRs.
        Some(match self.scratch_bytes_per_lane {
            0 => recorded.max(in_agprs),
            _ => recorded.saturating_add(in_agprs),
        })
    }
}

impl Kernel {
    /// The kernel's resources when it is launched with `dynamic_lds` bytes.
    pub fn get_resources(&self, dynamic_lds: u32) -> Resources {
        let (descriptor, metadata) = (&self.descriptor, &self.metadata);
        let recorded_agprs = if self.target().has_agprs() { metadata.agpr_count } else { Some(0) };
        let agprs = recorded_agprs.unwrap_or(descriptor.get_allocated_agpr_count());
        let (vgprs, is_exact) = self.count_arch_vgprs(recorded_agprs);
        Resources {
            vgprs,
            agprs,
            sgprs: metadata
                .sgpr_count
                .or(descriptor.get_requested_sgpr_count())
                .unwrap_or(descriptor.get_allocated_sgpr_count()),
            allocated_vgprs: descriptor.get_allocated_vgpr_count(),
            allocated_sgprs: descriptor.get_allocated_sgpr_count(),
            lds_bytes: self.static_lds_bytes().saturating_add(dynamic_lds),
            scratch_bytes_per_lane: descriptor.get(Field::PrivateSegmentFixedSize),
            dynamic_stack: if self.uses_dynamic_stack() {
                Some(true)
            } else {
                metadata.uses_dynamic_stack
            },
            vgpr_spills: metadata.vgpr_spill_count,
            sgpr_spills: metadata.sgpr_spill_count,
            vgpr_spills_to_agprs: (agprs == 0).then_some(0),
            upper_bounds: UpperBounds {
                vgprs: !is_exact,
                agprs: recorded_agprs.is_none(),
                sgprs: metadata.sgpr_count.is_none(),
            },
        }
    }

    /// The VGPRs without AGPRs, and whether that is exact. The metadata only has the two combined.
    fn count_arch_vgprs(&self, agprs: Option<u32>) -> (u32, bool) {
        let target = self.target();
        let allocated = self.descriptor.get_allocated_arch_vgpr_count();
        let Some(combined) = self.metadata.vgpr_count else {
            return (allocated.min(self.descriptor.get_requested_vgpr_count()), false);
        };
        let Some(agprs) = agprs else { return (combined.min(allocated), false) };
        match self.recorded_vgpr_count {
            Some(vgprs) if target.combine_vgpr_counts(vgprs, agprs) == combined => (vgprs, true),
            _ if agprs == 0 => (combined, true),
            _ if target.has_unified_vgpr_file() => (combined.saturating_sub(agprs), false),
            _ => (combined, combined > agprs),
        }
    }
}
